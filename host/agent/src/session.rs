//! A conversation: its start, each prompt's way to a run, and its end.

use std::sync::Arc;

use parking_lot::Mutex;
use praisonai_host::Scope;
use praisonai_host::dispatch::new_id;
use praisonai_host::payload::{SessionEnd, SessionStart, UserPromptSubmit};
use praisonai_host_bundle::SessionState;
use praisonai_host_telemetry::Span;
use praisonai_plugin_api::{Context, List, Text};
use tokio_util::sync::CancellationToken;

use crate::clip::with_context;
use crate::run::Listener;
use crate::turn::{Memory, Turn, TurnConfig};
use crate::{
    Agent, Client, Error, Event, Response, Run, Settings, Transcript, Usage, unknown_command,
};

/// A conversation with an agent. It begins with its first run, and ends when its last clone is
/// dropped.
#[derive(Clone)]
pub struct Session(Arc<Shared>);

struct Shared {
    agent: Agent,
    scope: Scope,
    model: Mutex<Client>,
    /// Held for a whole run.
    state: Mutex<State>,
    /// The history as of the last run, to be read while the next is in flight.
    history: Mutex<List>,
}

#[derive(Default)]
struct State {
    memory: Memory,
    /// What `session_start` added for the model, once it has passed.
    opening: Option<List>,
    /// Whether it took the place of a conversation that the user cleared.
    is_after_clear: bool,
    turns: u64,
    usage: Usage,
}

/// What a caller asks of one run.
#[derive(Default)]
pub(crate) struct Call {
    pub(crate) prompt: Text,
    pub(crate) streamed: bool,
    pub(crate) listener: Option<Listener>,
    pub(crate) cancellation: CancellationToken,
    /// The application's own commands, if any other that is unknown is to be refused.
    pub(crate) own_commands: Option<Vec<String>>,
}

impl Agent {
    /// A new conversation, kept in memory.
    pub fn session(&self) -> Session {
        self.resume(List::new())
    }

    /// A conversation that goes on from these messages.
    pub fn resume(&self, messages: List) -> Session {
        Session::new(self, &new_id(), Memory { messages, transcript: None })
    }

    /// A conversation that goes on from what a transcript holds, and is stored there.
    pub fn session_in(&self, mut transcript: Transcript) -> Session {
        let (id, messages) = (transcript.id().clone(), transcript.take_messages());
        Session::new(self, &id, Memory { messages, transcript: Some(transcript) })
    }
}

impl Session {
    fn new(agent: &Agent, id: &str, memory: Memory) -> Self {
        let context = agent.0.scope.context().clone().with_session_id(id);
        let (bundles, messages) =
            (SessionState::of_agent(Arc::new(agent.0.connector.clone())), memory.messages.clone());
        bundles.set_conversation(move || messages.clone());
        Self(Arc::new(Shared {
            agent: agent.clone(),
            scope: agent.0.scope.clone().with_context(context).with_attachment(bundles),
            model: agent.0.model.clone().into(),
            history: memory.messages.clone().into(),
            state: State { memory, ..State::default() }.into(),
        }))
    }

    /// The id that plugins know it by.
    pub fn id(&self) -> &str {
        self.0.scope.context().session_id()
    }

    /// Its messages, as they are stored.
    pub fn history(&self) -> List {
        self.0.history.lock().clone()
    }

    /// The model that it asks, which at first is the agent's.
    pub fn model(&self) -> Client {
        self.0.model.lock().clone()
    }

    /// Asks another model from the next run on. The history stays.
    pub fn set_model(&self, model: impl Into<Client>) {
        *self.0.model.lock() = model.into();
    }

    /// Ends this conversation, and gives an empty one with the same model, stored in `transcript`.
    pub fn clear(self, transcript: Transcript) -> Self {
        let next = self.0.agent.session_in(transcript);
        next.set_model(self.model());
        next.0.state.lock().is_after_clear = true;
        next
    }

    /// Loads the plugins and begins the conversation now, instead of with the first run. It blocks.
    pub fn start(&self) -> Result<(), Error> {
        let run = Run::new(self.0.agent.plugins().load()?, self.0.scope.clone());
        self.begin(&run, &mut self.0.state.lock()).map(drop)
    }

    fn begin(&self, run: &Run, state: &mut State) -> Result<(Settings, Text), Error> {
        let agent = &self.0.agent.0;
        let settings = agent.set_up(run)?;
        let opening = match &state.opening {
            Some(opening) => opening,
            None => {
                let source = match (state.is_after_clear, state.memory.messages.is_empty()) {
                    (true, _) => "clear",
                    (false, true) => "startup",
                    (false, false) => "resume",
                };
                let started =
                    run.emit(SessionStart { source: source.into(), ..Default::default() });
                let started = started.map_err(Error::from).inspect_err(|error| {
                    run.conclude(
                        SessionEnd { reason: "denied".into(), ..Default::default() },
                        error,
                    )
                })?;
                state.opening.insert(started.added_context)
            }
        };
        Ok((settings, with_context(agent.instructions.clone(), opening)))
    }

    pub(crate) fn answer(&self, call: Call) -> Result<Response, Error> {
        let context = self.0.scope.context().clone().with_run_id(new_id());
        let mut span = Span::of_run(&context);
        let _entered = span.enter();
        let answered = self.answer_in(span.added_to(context), call);
        match &answered {
            Ok(response) => span.set_usage(&response.usage.into()),
            Err(error) => span.fail(error.kind()),
        }
        answered
    }

    fn answer_in(&self, context: Context, call: Call) -> Result<Response, Error> {
        let Call { prompt, streamed, listener, cancellation, own_commands } = call;
        let (agent, mut state) = (&*self.0.agent.0, self.0.state.lock());
        let scope = self.0.scope.clone().with_context(context);
        let run = Run { cancellation, listener, ..Run::new(agent.plugins.load()?, scope) };
        let model = self.model();
        let run = run.with_hook_model(&model);
        run.check()?;
        let (settings, instructions) = self.begin(&run, &mut state)?;

        let submitted = run.emit(UserPromptSubmit { text: prompt, ..Default::default() })?;
        let mut expansions = agent.extensions.iter().map(|it| it.expand(&run, &submitted.text));
        let expanded = expansions.find_map(Result::transpose).transpose()?;
        if let (None, Some(own)) = (&expanded, own_commands) {
            unknown_command::refuse(&submitted.text, || [own, self.0.agent.commands()].concat())?;
        }
        let prompt = expanded.unwrap_or(submitted.text);

        let config = TurnConfig { agent, model, settings, instructions, streamed, tools: None };
        let mut turn = Turn::new(&run, config, &mut state.memory);
        let answered = turn.answer(prompt, &submitted.added_context);
        let usage = turn.usage();
        state.turns += 1;
        state.usage.add(usage);
        *self.0.history.lock() = state.memory.messages.clone();
        run.share_messages(state.memory.messages.clone());
        answered.inspect(|response| run.tell(Event::Done(response.clone())))
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let State { opening: Some(_), turns, usage, .. } = *self.state.get_mut() else { return };
        let (plugins, scope) = (self.agent.plugins().clone(), self.scope.clone());
        let end = move || {
            let ended = || SessionEnd { reason: "closed".into(), turns, usage: usage.into() };
            _ = plugins.emit_with(&scope, ended);
        };
        // An async caller's thread is not for hooks to block.
        if tokio::runtime::Handle::try_current().is_ok() {
            std::thread::spawn(end);
        } else {
            end();
        }
    }
}

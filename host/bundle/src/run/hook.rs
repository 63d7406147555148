//! One handler of a bundle, as a hook of ours.

use std::process::Command;
use std::sync::Arc;

use praisonai_host_runtime::{current_action, host_failure};
use praisonai_plugin_abi::{Reply, Status};
use praisonai_plugin_api::events::Event;
use praisonai_plugin_api::manifest::Role;
use praisonai_plugin_api::{Context, Host, Value};

use super::answer::{Answer, Decision};
use super::background::Background;
use super::input::{self, SeenCall};
use super::model::ModelQuestion;
use super::transcript::Transcript;
use super::{ActiveBundle, HookClient, HookPost, HookToolCall, SessionState, process};
use crate::{Action, Coverage, Dialect, HookEvent, HookHandler, ToolRule, json};

/// Counts the hooks that a process runs within, since one may well start a host that runs it again.
const DEPTH: &str = "PRAISONAI_HOOK_DEPTH";
const DEEPEST: u32 = 3;

/// Runs a handler, on any thread. The error says how it failed.
type Job = Box<dyn FnOnce(&HookHandler) -> Result<Answer, String> + Send>;

pub(super) struct Hook {
    pub bundle: ActiveBundle,
    pub handler: HookHandler,
    /// The handler's position in its bundle.
    pub position: usize,
    pub background: Arc<Background>,
    pub host: Host,
    pub client: Option<Arc<dyn HookClient>>,
    /// Whether the bundle has the conversation grant.
    pub gets_transcript: bool,
}

impl Hook {
    /// `None` if the handler is not for this event, or not under this name of the tool.
    pub(super) fn call(&self, event: &Event) -> Option<Reply> {
        let handler = &self.handler;
        if !self.is_due(event) {
            return None;
        }
        let folders = self.bundle.folders(event.context());
        let call = match event.get("tool_name") {
            Value::Null if handler.matcher.matches(input::subject(handler, event)) => None,
            _ => Some(SeenCall::new(handler, event, folders.working)?),
        };
        let coverage = match &handler.condition {
            None => Coverage::Whole,
            Some(rule) => {
                let arguments = event.get("tool_input").as_object()?;
                ToolRule::new(rule).covers(call.as_ref()?.tool, arguments, folders)
            }
        };
        if coverage == Coverage::None {
            return None;
        }
        let session = current_action().and_then(|(_, scope)| SessionState::of(&scope).cloned());
        let session = session.unwrap_or_default();
        if handler.skill.as_ref().is_some_and(|skill| !session.was_called(&self.bundle, skill))
            || handler.once && session.is_spent(&self.bundle, self.position)
        {
            return None;
        }
        let mut answer = match self.run(event, call.as_ref(), &session) {
            Ok(answer) => answer,
            Err(cause) if handler.can_block() => {
                return Some(host_failure(format!("its {} hook {cause}", handler.event)));
            }
            Err(cause) => {
                report(&self.bundle, handler, Err(cause));
                return Some(Reply::new(Status::PROCEED, ""));
            }
        };
        // An approval for `git *` is none for `git status && rm -r .`.
        if answer.decision == Decision::Approve && coverage != Coverage::Whole {
            answer.decision = Decision::None;
        }
        report(&self.bundle, handler, Ok(&answer));
        if handler.once && answer.decision != Decision::Block {
            session.spend(&self.bundle, self.position);
        }
        if handler.event == HookEvent::SubagentStart {
            answer.context.drain(..).for_each(|text| session.notes.push(text));
        }
        Some(match handler.role() {
            Role::Editor => answer.reply(&handler.event, event, call.as_ref()),
            _ => Reply::new(Status::PROCEED, ""),
        })
    }

    /// Observers also hear of actions that were stopped, which a script would take to have happened.
    fn is_due(&self, event: &Event) -> bool {
        let failed = event.get("is_error").as_bool() == Some(true);
        event.ending().is_none()
            && match self.handler.event {
                HookEvent::PostToolUse => !failed || self.handler.dialect == Dialect::OpenHands,
                HookEvent::PostToolUseFailure => failed,
                HookEvent::UserPromptExpansion => input::typed_command(event).is_some(),
                HookEvent::SubagentStart => {
                    *event.get("phase") == "prepare" && !event.context().parent_run_id().is_empty()
                }
                _ => true,
            }
    }

    fn run(
        &self,
        event: &Event,
        call: Option<&SeenCall<'_>>,
        session: &SessionState,
    ) -> Result<Answer, String> {
        let (handler, context) = (&self.handler, event.context());
        let (transcript, working_dir) =
            (self.transcript(event)?, self.bundle.folders(context).working);
        let path = transcript.as_ref().map(|it| it.path.as_path());
        let shown = path.map(|it| it.to_string_lossy()).unwrap_or_default();
        let told = Value::from(input::describe(handler, event, call, working_dir, &shown));
        if let Action::Prompt { prompt, model } | Action::Agent { prompt, model } = &handler.action
        {
            // Where nothing can be blocked, a verdict would change nothing.
            if !handler.can_block() {
                return Ok(Answer::default());
            }
            let may_read = matches!(handler.action, Action::Agent { .. });
            let readable = [working_dir, self.bundle.bundle().root()].into_iter().chain(path);
            let question = ModelQuestion {
                plugin: self.bundle.bundle().name(),
                prompt: &self.bundle.variables(context).substitute(prompt),
                model: model.as_deref(),
                readable: &Vec::from_iter(readable.filter(|_| may_read)),
                timeout: handler.timeout,
                context,
            };
            return question.objection(&self.host, &told.to_json()).map(Answer::objecting);
        }
        let job = self.job(&told, context, session)?;
        if !handler.is_async {
            return job(handler);
        }
        let (bundle, handler, notes) =
            (self.bundle.clone(), handler.clone(), session.notes.clone());
        self.background.spawn(move || {
            let answer = job(&handler);
            drop(transcript);
            report(&bundle, &handler, answer.as_ref().map_err(String::clone));
            let Ok(Answer { context, decision, reason, .. }) = answer else { return };
            let rewakes =
                decision == Decision::Block && json::is_set(&handler.extra, "asyncRewake");
            context.into_iter().chain(rewakes.then_some(reason)).for_each(|text| notes.push(text));
        });
        Ok(Answer::default())
    }

    /// A `prompt` handler could not read one.
    fn transcript(&self, event: &Event) -> Result<Option<Transcript>, String> {
        let is_wanted =
            self.gets_transcript && !matches!(self.handler.action, Action::Prompt { .. });
        let Some((registry, scope)) = current_action().filter(|_| is_wanted) else {
            return Ok(None);
        };
        let written = Transcript::write(&self.bundle, event, &registry, &scope);
        written.map(Some).map_err(|error| format!("can't be given a transcript: {error}"))
    }

    fn job(&self, told: &Value, context: &Context, session: &SessionState) -> Result<Job, String> {
        let (bundle, timeout) = (&self.bundle, self.handler.timeout);
        let client = || {
            let client = session.client.as_ref().or(self.client.as_ref());
            client.cloned().ok_or("can't start: this application has no client for it")
        };
        Ok(match &self.handler.action {
            Action::Command { command, args } => {
                let mut command = self.command(command, args.as_deref(), context)?;
                command.env("OPENHANDS_EVENT_TYPE", self.handler.event.name());
                command.env("OPENHANDS_TOOL_NAME", told["tool_name"].as_str().unwrap_or_default());
                if self.handler.event == HookEvent::SessionStart {
                    let file = session.new_env_file(bundle);
                    let file = file.map_err(|error| format!("can't start: {error}"))?;
                    command.envs(file.map(|file| ("CLAUDE_ENV_FILE", file)));
                }
                let input = (told.to_json() + "\n").into();
                Box::new(move |handler| {
                    Answer::of(handler, &process::run(command, input, timeout)?)
                })
            }
            Action::Http { url, headers, allowed_env_vars } => {
                let header = |(name, value): (&String, &String)| {
                    (name.clone(), bundle.header(value, allowed_env_vars, context))
                };
                let url = bundle.secret_variables(context).substitute(url);
                let headers = headers.iter().map(header).collect();
                let (client, post) =
                    (client()?, HookPost { url, headers, body: told.to_json(), timeout });
                Box::new(move |handler| Answer::of_request(handler, client.post(&post)))
            }
            Action::McpTool { server, tool, input } => {
                let declared = bundle.bundle().server_named(server).ok_or_else(|| {
                    format!(
                        "can't start: the bundle has no MCP server '{server}' that is switched on"
                    )
                })?;
                let argument = |(name, value): (&String, &serde_json::Value)| {
                    (name.clone(), bundle.argument(&value.clone().into(), told, context))
                };
                let call = HookToolCall {
                    bundle: bundle.clone(),
                    server: declared.clone(),
                    tool: tool.clone(),
                    input: input.iter().map(argument).collect(),
                    context: context.clone(),
                    timeout,
                };
                let client = client()?;
                Box::new(move |handler| Answer::of_request(handler, client.call_tool(&call)))
            }
            _ => Box::new(|_| Ok(Answer::default())),
        })
    }

    fn command(
        &self,
        written: &str,
        args: Option<&[String]>,
        context: &Context,
    ) -> Result<Command, String> {
        let depth = self.bundle.environment().var(DEPTH).and_then(|it| it.parse().ok());
        let depth: u32 = depth.unwrap_or_default();
        if depth >= DEEPEST {
            return Err(format!(
                "can't start: hooks are nested {DEEPEST} deep; does it call itself?"
            ));
        }
        let mut command = match args {
            Some(args) => {
                let variables = self.bundle.secret_variables(context);
                let mut command = self.bundle.command(&variables.substitute(written), context);
                command.args(args.iter().map(|it| variables.substitute(it)));
                command
            }
            None => self.bundle.script(written, self.handler.shell, context)?,
        };
        command.env(DEPTH, (depth + 1).to_string());
        Ok(command)
    }
}

/// Tells the user what a handler wants them to know, and what can have no other effect.
fn report(bundle: &ActiveBundle, handler: &HookHandler, answer: Result<&Answer, String>) {
    let (plugin, event) = (bundle.bundle().name(), &handler.event);
    let warn = |message: &str| tracing::warn!(target: "plugin", plugin, "{message}");
    match answer {
        Err(cause) => warn(&format!("its {event} hook {cause}")),
        Ok(answer) => {
            answer.notices.iter().for_each(|notice| warn(notice));
            let is_heard = handler.can_block() || *event == HookEvent::PostToolUseFailure;
            if answer.decision == Decision::Block && !is_heard {
                warn(&format!("its {event} hook can't block, and says: {}", answer.reason));
            }
        }
    }
}

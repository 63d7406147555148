//! One request's way through the plugins, round by round. It does no I/O.

use axum::http::{HeaderMap, StatusCode};
use praisonai_host::Denial;
use praisonai_host::dispatch::{Front, new_id};
use praisonai_host::payload::{BeforeLlm, MessageReceived};
use praisonai_plugin_api::events::Ending;
use praisonai_plugin_api::{Context, List, Map, Text, Value};

use super::shared::{Client, Memory};
use crate::caller::Caller;
use crate::history::notes::{Notes, Place, Stored};
use crate::history::{self, History, agents, hooks};
use crate::json::{fields, text};
use crate::parts;
use crate::refusal::Refusal;
use crate::review::{Offer, Reply, Review, Round};
use crate::turn::{Call, Turn};
use crate::wire::{Operation, Request, Route, embeddings};

/// Where Claude Code, Codex and opencode name their session.
const SESSION_HEADERS: [&str; 3] =
    ["x-claude-code-session-id", "session-id", "x-opencode-session-id"];
/// The parameters by which a request refers to history that the upstream keeps.
const PREVIOUS: &str = "previous_response_id";
const CONVERSATION: &str = "conversation";

pub(super) struct Dialogue {
    route: Route,
    caller: Caller,
    pub request: Request,
    pub notes: Notes,
    has_notes: bool,
    /// The request as the next round will ask it, before `before_llm`.
    asked: BeforeLlm,
    round: Round,
    /// Whether this request began its run, and so must end it if it fails.
    began_run: bool,
    /// The messages of the rounds so far, which the client does not have.
    earlier: Vec<Value>,
    /// The id under which the upstream stores the first of them, if it does.
    first_id: Option<Text>,
    /// The text that the client got of them.
    shown: String,
    /// Whether an editor answered this round in the model's place.
    is_answered: bool,
    pub review: Option<Review>,
}

pub(super) enum Step {
    /// Send this body upstream.
    Ask(Map),
    /// An editor gave this response.
    Answered(Map),
}

/// The context that plugins see.
pub(super) fn context(
    id: &Text,
    client: &Client,
    headers: &HeaderMap,
    request: &Request,
) -> Context {
    let context = Context::new().with_front(Front::Gateway.name());
    let context = context.with_agent("gateway").with_run_id(id);
    let context = client.identify(context, request.user().map(Text::as_str));
    let context = context.with("tenant", &client.tenant);
    let context = agents::with_folders(context, &request.seen().messages);
    match SESSION_HEADERS.iter().find_map(|name| headers.get(*name)?.to_str().ok()) {
        Some(session) => context.with_session_id(session),
        None => context,
    }
}

impl Dialogue {
    pub fn new(route: Route, caller: Caller, request: Request, memory: &Memory) -> Self {
        let context = caller.scope.context();
        let (project, kind) = (context.project_dir(), if caller.is_errand { "errand" } else { "" });
        let owner = [
            context.tenant(),
            caller.platform,
            kind,
            context.session_id(),
            project,
            context.sender(),
        ];
        let notes = Notes { cache: memory.notes.clone(), owner: owner.join("\n").into() };
        let mut asked = request.seen().clone();
        asked.request_id = context.run_id().into();
        let scope =
            if route.operation.runs_model() { caller.scope.clone() } else { caller.scope.replay() };
        Self {
            route,
            caller: Caller { scope, ..caller },
            request,
            notes,
            has_notes: false,
            asked,
            round: Round::default(),
            began_run: false,
            earlier: Vec::new(),
            first_id: None,
            shown: String::new(),
            is_answered: false,
            review: None,
        }
    }

    /// Fires the hooks that come before `before_llm`, and begins the first round.
    pub fn begin(&mut self, memory: &Memory) -> Result<Step, Refusal> {
        if self.route.operation == Operation::Embed {
            self.review_texts()?;
            return self.next_round();
        }
        let reviewed = self.review_history(memory).map_err(Refusal::from);
        let step = reviewed.and_then(|()| {
            self.review_tools();
            self.next_round()
        });
        if let Err(Refusal { denial: Some(denial), .. }) = &step
            && self.route.operation == Operation::Reply
        {
            history::note_refusal(&self.notes, &self.request.seen().messages, denial);
        }
        step
    }

    /// Fires `before_llm`.
    pub fn next_round(&mut self) -> Result<Step, Refusal> {
        let (Caller { snapshot, scope, .. }, api) = (&self.caller, self.route.api);
        let call = snapshot.admit_model(scope, self.asked.clone())?;
        let answered = call.answer().map(|answer| api.response(call.request(), answer));
        let review = self.review.insert(Review::new(self.caller.clone(), call, self.round.clone()));
        self.is_answered = answered.is_some();
        match answered {
            Some(response) if self.route.operation == Operation::Reply => {
                Ok(Step::Answered(response))
            }
            Some(_) => {
                let reason =
                    "a plugin answered in place of the model, and this request is not for a reply";
                let message = self.caller.deny("before_llm", None, reason);
                Err(Refusal::new(StatusCode::FORBIDDEN, "plugin_denied", message))
            }
            None => {
                let mut body = self.request.rewritten(review.request())?;
                if self.route.operation == Operation::Reply && review.reads_usage() {
                    api.ask_for_usage(&mut body);
                }
                Ok(Step::Ask(body))
            }
        }
    }

    pub fn is_answered(&self) -> bool {
        self.is_answered
    }

    /// Whether the client may need a stream that a later round continues.
    pub fn may_go_on(&self) -> bool {
        self.review.as_ref().is_some_and(Review::may_go_on)
    }

    /// Ends a round whose answer is on its way to the client. Returns whether another follows.
    pub fn end_round(&mut self) -> bool {
        let Some(mut review) = self.review.take() else { return false };
        let (goes_on, stored_as) = (review.goes_on(), review.stored_as.take());
        let mut replies = review.sent();
        if let Some(reply) = replies.pop_if(|_| goes_on) {
            self.first_id = self.first_id.take().or(stored_as);
            self.go_on(reply);
            return true;
        }
        self.began_run = false;
        for reply in replies {
            self.remember(reply, stored_as.as_ref());
        }
        false
    }

    /// Tells observers of an end that is not the answer's own.
    pub fn abandon(mut self, ending: Ending<'_>) {
        match self.review.take() {
            Some(review) if ending == Ending::Failed => review.fail(),
            review => drop(review),
        }
        if let Some(run) = self.round.run.filter(|_| self.began_run) {
            run.abandon(&self.caller, self.round.tools_used, ending);
        }
    }

    fn review_history(&mut self, memory: &Memory) -> Result<(), Denial> {
        let seen = self.request.seen();
        let link = seen.params[PREVIOUS].as_text().or(conversation(&seen.params));
        let stored = link.and_then(|id| self.notes.stored(id));
        let mut history = History::new(&self.caller, &self.notes, &memory.outcomes, seen);
        let messages = history.review(stored.as_ref().map(|stored| &stored.turn));
        self.has_notes = history.has_notes();
        let history::Progress { run, is_new, tools_used } = history.progress;
        self.began_run = is_new;
        self.round = Round { run, tools_used, ..Round::default() };
        self.asked.messages = messages?;
        if let Some((previous, since)) = stored.as_ref().and_then(|stored| stored.instead.as_ref())
        {
            match previous {
                Value::Null => self.asked.params.remove(PREVIOUS),
                previous => self.asked.params.insert(PREVIOUS, previous),
            };
            self.asked.messages = since.iter().chain(&self.asked.messages).collect();
        }
        Ok(())
    }

    /// Fires `message_received` for each text to embed. A notice is of no use in its place.
    fn review_texts(&mut self) -> Result<(), Refusal> {
        let Caller { snapshot, scope, .. } = &self.caller;
        let is_guarded =
            snapshot.is_guarded::<BeforeLlm>() || snapshot.is_guarded::<MessageReceived>();
        let has_tokens =
            embeddings::has_tokens(self.request.body()) || self.request.has_long_lists();
        if is_guarded && has_tokens {
            return Err(Refusal::bad_request(
                "`input` must be text, since plugins can't read token numbers. \
                 In LangChain, set check_embedding_ctx_length=False.",
            ));
        }
        if snapshot.has_hooks::<MessageReceived>() {
            let received = |message: &Value| {
                let content =
                    hooks::received(&self.caller, scope, text(&message["content"]).clone());
                content.map(|content| fields(message).clone().with("content", content))
            };
            self.asked.messages =
                self.asked.messages.iter().map(received).collect::<Result<_, _>>()?;
        }
        Ok(())
    }

    fn review_tools(&mut self) {
        let listed = std::mem::take(&mut self.asked.tools);
        self.asked.tools = self.caller.offer(&self.asked.model, listed.clone());
        self.round.offer = Offer { listed, passed: self.asked.tools.clone() };
    }

    /// Prepares the next round: the reply, and then its calls' results or the follow-up.
    fn go_on(&mut self, reply: Reply) {
        let Reply { text, calls, messages, follow_up } = reply;
        let results = calls.iter().filter_map(Call::result).cloned();
        let prompt = (!follow_up.is_empty()).then(|| parts::message("user", &follow_up).into());
        let next: Vec<_> = results.chain(prompt).collect();
        if conversation(&self.asked.params).is_some() {
            // The upstream has added all the rest to its conversation already.
            let is_instruction = |it: &&Value| it["role"] == "system" && fields(it).len() == 2;
            self.asked.messages = self.asked.messages.iter().filter(is_instruction).collect();
        } else {
            self.asked.messages.extend(&messages);
        }
        self.asked.messages.extend(&next);
        self.asked.request_id = new_id();
        self.earlier.extend(messages.into_iter().chain(next));
        self.shown.push_str(&text);
        self.round.number += 1;
        self.round.follow_ups += u64::from(!follow_up.is_empty());
    }

    /// Keeps what later requests will need of the last round's reply.
    fn remember(&self, reply: Reply, stored_as: Option<&Text>) {
        let Reply { text, calls, messages, .. } = reply;
        let turn = Turn { earlier: self.earlier.clone(), reply: messages, calls };
        self.remember_stored(&turn, &text, stored_as);
        if turn.reply.is_empty() && !self.has_notes {
            return;
        }
        let place = self.notes.place_after(Place::default(), &self.request.seen().messages);
        let shown = format!("{}{text}", self.shown);
        match turn.reply.is_empty() {
            true => self.notes.forget_turn(place, &shown, &Vec::from_iter(turn.sent())),
            false => self.notes.keep_turn(place, &shown, turn),
        }
    }

    /// A request that refers to this answer by its id will have results without their calls.
    fn remember_stored(&self, turn: &Turn, text: &Text, stored_as: Option<&Text>) {
        let stored = |instead| Stored {
            turn: Turn { calls: turn.calls.clone(), ..Turn::default() },
            instead,
        };
        if let Some(id) = conversation(&self.asked.params) {
            self.notes.keep_stored(id.clone(), stored(None));
        }
        let Some(id) = stored_as else { return };
        // The upstream knows nothing of an editor's answer, or of the request that had it.
        let instead = self.is_answered.then(|| {
            let calls: List = turn.calls.iter().map(|call| &call.asked).collect();
            let is_input = |it: &&Value| it["role"] != "system" || fields(it).len() > 2;
            let since = self.asked.messages.iter().filter(is_input).cloned();
            let since = since.chain([parts::reply(text, calls).into()]).collect();
            (self.asked.params[PREVIOUS].clone(), since)
        });
        // A stream keeps the id of its first round.
        if let Some(first) = &self.first_id {
            let instead = instead.clone().unwrap_or_else(|| (id.into(), Vec::new()));
            self.notes.keep_stored(first.clone(), stored(Some(instead)));
        }
        if instead.is_some() || !turn.calls.is_empty() {
            self.notes.keep_stored(id.clone(), stored(instead));
        }
    }
}

/// The id of the conversation that the upstream keeps for a request, if it has one.
fn conversation(params: &Map) -> Option<&Text> {
    params[CONVERSATION].as_text().or(params[CONVERSATION]["id"].as_text())
}

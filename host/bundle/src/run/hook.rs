//! One handler of a bundle, as a hook of ours.

use std::process::Command;
use std::sync::Arc;

use praisonai_host_runtime::host_failure;
use praisonai_plugin_abi::{Reply, Status};
use praisonai_plugin_api::events::Event;
use praisonai_plugin_api::manifest::Role;
use praisonai_plugin_api::{Context, Host, Value};

use super::answer::{Answer, Decision};
use super::background::Background;
use super::input::{self, SeenCall};
use super::model::{self, ModelQuestion};
use super::{ActiveBundle, process};
use crate::{Action, Coverage, Dialect, HookEvent, HookHandler, ToolRule, expand};

/// Counts the hooks that a process runs within, since one may well start a host that runs it again.
const DEPTH: &str = "PRAISONAI_HOOK_DEPTH";
const DEEPEST: u32 = 3;

pub(super) struct Hook {
    pub bundle: ActiveBundle,
    pub handler: HookHandler,
    pub background: Arc<Background>,
    pub host: Host,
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
        let told = input::describe(handler, event, call.as_ref(), folders.working);
        let tool = call.as_ref().map_or("", |call| call.name);
        let mut answer = match self.run_handler(event.context(), tool, Value::from(told).to_json())
        {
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
                _ => true,
            }
    }

    fn run_handler(&self, context: &Context, tool: &str, event: String) -> Result<Answer, String> {
        let (handler, timeout) = (&self.handler, self.handler.timeout);
        match &handler.action {
            Action::Command { command, args } => {
                let mut command = self.command(command, args.as_deref(), context)?;
                command.env("OPENHANDS_EVENT_TYPE", handler.event.name());
                command.env("OPENHANDS_TOOL_NAME", tool);
                let (bundle, owned) = (self.bundle.clone(), handler.clone());
                let run = move |handler: &HookHandler| {
                    Answer::of(handler, &process::run(command, (event + "\n").into(), timeout)?)
                };
                if !handler.is_async {
                    return run(handler);
                }
                self.background.spawn(move || {
                    report(&bundle, &owned, run(&owned).as_ref().map_err(String::clone));
                });
                Ok(Answer::default())
            }
            // Where nothing can be blocked, a verdict would change nothing.
            Action::Prompt { prompt, model } if handler.can_block() => {
                let prompt = &self.bundle.variables(context).substitute(prompt);
                let asking = ModelQuestion { prompt, model: model.as_deref(), timeout, context };
                model::objection(&self.host, &asking, &event).map(Answer::objecting)
            }
            _ => Ok(Answer::default()),
        }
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
        let variables = self.bundle.secret_variables(context);
        let (program, args) = match args {
            Some(args) => (
                variables.substitute(written),
                args.iter().map(|it| variables.substitute(it)).collect(),
            ),
            None => {
                let script = expand::quote_variables(written, &variables)
                    .map_err(|error| format!("can't start: {error}"))?;
                let is_bash = self.handler.extra.get("shell").is_some_and(|shell| shell == "bash");
                (if is_bash { "bash" } else { "sh" }.to_owned(), vec!["-c".to_owned(), script])
            }
        };
        let mut command = self.bundle.command(&program, context);
        command.args(args).env(DEPTH, (depth + 1).to_string());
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

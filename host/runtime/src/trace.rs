//! Tells a tracer what each hook did.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use praisonai_plugin_abi::{Edit, Reply, Status};
use praisonai_plugin_api::events::HookSpec;
use praisonai_plugin_api::manifest::Role;

use crate::chain::{Chain, WiredHook};

pub(crate) type Tracer = Arc<dyn Fn(&Step<'_>) + Send + Sync>;

/// One hook's turn. It names the fields that changed, and holds none of their values.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Step<'a> {
    /// The event.
    pub hook: &'a str,
    /// The plugin.
    pub plugin: &'a str,
    /// The hook's role.
    pub role: Role,
    /// What it decided.
    pub decision: Decision<'a>,
    /// The fields that it changed, such as `tool_input.path`.
    pub changed: Vec<String>,
    /// How long it took.
    pub elapsed: Duration,
    /// Whether its plugin only watches, so that this had no effect.
    pub watch_only: bool,
}

/// What a hook decided, with its reason if it gave one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decision<'a> {
    /// It had no objection.
    Proceeded,
    /// It answered in place of the tool or the model.
    Answered,
    /// It granted approval.
    Approved,
    /// It wants the user asked.
    Asked(&'a str),
    /// It denied.
    Denied(&'a str),
    /// It panicked, erred, crashed, timed out, or wanted what its hook does not permit.
    Failed(&'a str),
    /// It was not called.
    Skipped(&'a str),
}

impl<'a> Decision<'a> {
    fn of(reply: &'a Reply) -> Self {
        match reply.status {
            Status::PROCEED => Self::Proceeded,
            Status::ANSWER => Self::Answered,
            Status::APPROVE => Self::Approved,
            Status::ASK => Self::Asked(&reply.message),
            Status::DENY => Self::Denied(&reply.message),
            _ => Self::Failed(&reply.message),
        }
    }

    /// Without the plugin's own words, which in a conversation hook may quote the conversation.
    fn without_reason(self) -> Self {
        const WITHHELD: &str = "(a trace omits what a conversation hook says)";
        match self {
            Self::Asked(_) => Self::Asked(WITHHELD),
            Self::Denied(_) => Self::Denied(WITHHELD),
            Self::Failed(_) => Self::Failed(WITHHELD),
            other => other,
        }
    }

    /// The decision in one word.
    pub fn name(self) -> &'static str {
        match self {
            Self::Proceeded => "proceed",
            Self::Answered => "answer",
            Self::Approved => "approve",
            Self::Asked(_) => "ask",
            Self::Denied(_) => "deny",
            Self::Failed(_) => "fail",
            Self::Skipped(_) => "skipped",
        }
    }

    /// The reason that goes with it.
    pub fn reason(self) -> Option<&'a str> {
        match self {
            Self::Proceeded | Self::Answered | Self::Approved => None,
            Self::Asked(reason)
            | Self::Denied(reason)
            | Self::Failed(reason)
            | Self::Skipped(reason) => Some(reason),
        }
    }
}

/// Reports the turns of one event's hooks. With no tracer, it does nothing.
#[derive(Clone, Copy)]
pub(crate) struct Tracing<'a> {
    tracer: Option<&'a Tracer>,
    chain: &'a Chain,
}

impl<'a> Tracing<'a> {
    #[inline]
    pub(crate) fn new(tracer: Option<&'a Tracer>, chain: &'a Chain) -> Self {
        Self { tracer, chain }
    }

    pub(crate) fn decided(self, hook: &WiredHook, decision: Decision<'_>, elapsed: Duration) {
        self.report((&hook.plugin, hook.role, hook.watch_only), decision, Vec::new(), elapsed);
    }

    pub(crate) fn replied(self, hook: &WiredHook, reply: &Reply, elapsed: Duration) {
        let applied = reply.edits.iter().filter(|_| reply.status != Status::DENY);
        let changed = applied.map(|edit| changed_field(self.chain.spec, edit)).collect();
        let who = (hook.plugin.as_str(), hook.role, hook.watch_only);
        self.report(who, Decision::of(reply), changed, elapsed);
    }

    #[cold]
    pub(crate) fn stopped_before(self, hooks: &[WiredHook]) {
        let decision = Decision::Skipped("the action was stopped before its turn");
        hooks.iter().for_each(|hook| self.decided(hook, decision, Duration::ZERO));
    }

    #[cold]
    pub(crate) fn unwired(self) {
        for (plugin, role, reason) in &self.chain.skipped {
            self.report(
                (plugin, *role, false),
                Decision::Skipped(reason),
                Vec::new(),
                Duration::ZERO,
            );
        }
    }

    fn report(
        self,
        (plugin, role, watch_only): (&str, Role, bool),
        decision: Decision<'_>,
        changed: Vec<String>,
        elapsed: Duration,
    ) {
        let Some(tracer) = self.tracer else { return };
        let is_private = self.chain.spec.conversation;
        let decision = if is_private { decision.without_reason() } else { decision };
        tracer(&Step {
            hook: &self.chain.name,
            plugin,
            role,
            decision,
            changed,
            elapsed,
            watch_only,
        });
    }
}

/// The path of the field that an edit changed.
pub(crate) fn changed_field(spec: &HookSpec, edit: &Edit) -> String {
    let field = spec.fields.get(edit.field as usize).map_or("?", |field| field.name);
    edit.path.iter().fold(field.to_owned(), |path, step| match step.as_str() {
        Some(key) => format!("{path}.{key}"),
        None => format!("{path}[{step}]"),
    })
}

/// One line of a trace.
impl fmt::Display for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { hook, plugin, role, decision, changed, elapsed, watch_only } = self;
        let time = if matches!(decision, Decision::Skipped(_)) {
            "-".into()
        } else {
            format!("{elapsed:.1?}")
        };
        write!(f, "{hook:<17} {plugin:<16} {role:<8} {time:>8}  {}", decision.name())?;
        if *watch_only {
            f.write_str(" (watch only)")?;
        }
        if !changed.is_empty() {
            write!(f, ", changed {}", changed.join(", "))?;
        }
        decision.reason().map_or(Ok(()), |reason| write!(f, ": {reason}"))
    }
}

//! On whose behalf events fire.

use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use praisonai_plugin_api::{Context, List, Map, Text};

use crate::record::Recorded;
use crate::registry::Registry;
use crate::trace::{Step, Tracer};

type Watcher = Arc<dyn Fn(&ProgressReport) + Send + Sync>;
type StandingApproval = Arc<dyn Fn(&str, &Map) -> Option<&'static str> + Send + Sync>;

/// What events fire within: the context that plugins see, who answers their questions, and who
/// watches. It clones cheaply. By default nobody can be asked, so every question denies.
#[derive(Clone, Default)]
pub struct Scope {
    context: Context,
    approver: Approver,
    standing_approval: Option<StandingApproval>,
    tracer: Option<Tracer>,
    model: Option<HookModel>,
    watcher: Option<Watcher>,
    is_cancelled: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
    offer: Offer,
    recorded: Option<Recorded>,
    attachment: Option<Arc<dyn Any + Send + Sync>>,
}

#[derive(Clone, Default)]
enum Approver {
    #[default]
    Nobody,
    User(Arc<dyn Fn(&Question<'_>) -> bool + Send + Sync>),
    /// The agent that will run the tool asks its own user.
    Deferred,
}

/// The tools that may be called.
#[derive(Clone, Default)]
pub(crate) enum Offer {
    /// Those that `before_tool_definitions` would offer.
    #[default]
    Unstated,
    These(List),
    Everything,
}

/// Blocks until it has the text of an answer, or says why it has none. The plugin reads that
/// reason, so it must hold no key.
pub type HookModel = Arc<dyn Fn(&HookPrompt<'_>) -> Result<String, String> + Send + Sync>;

/// What a plugin asks of a model.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct HookPrompt<'a> {
    /// The system prompt, which says how to answer.
    pub instructions: &'a str,
    /// The question.
    pub question: &'a str,
    /// The model that a bundle's hook would like.
    pub model: Option<&'a str>,
    /// The model that the config names as `plugins.model`.
    pub configured_model: Option<&'a str>,
    /// How long an answer may take. The application enforces this.
    pub timeout: Duration,
    /// Where the event belongs.
    pub context: &'a Context,
    /// The hooks for the request to pass. They lack those of the plugin that asks, so that it does
    /// not call itself.
    pub registry: &'a Registry,
    /// What they fire within.
    pub scope: &'a Scope,
}

/// How far a running tool has come.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProgressReport {
    /// How many steps are done.
    pub done: u64,
    /// How many there are, if the tool knows.
    pub total: Option<u64>,
    /// What it is doing. This is empty while results are guarded, since no hook sees it.
    pub message: Text,
}

/// A request for the user's approval.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Question<'a> {
    /// The hook that it arose in.
    pub hook: &'a str,
    /// Why approval is needed, with the name of each plugin that asks.
    pub reason: &'a str,
    /// The first plugin that asks, or nothing if only the tool's own `needs_approval` does.
    pub asked_by: &'a str,
    /// The tool and its final arguments, if it is about a tool call.
    pub call: Option<(&'a Text, &'a Map)>,
}

impl Scope {
    /// A scope with this context.
    pub fn new(context: Context) -> Self {
        Self { context, ..Self::default() }
    }

    /// What plugins are told of the session, the run and the agent.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Replaces the context.
    #[must_use]
    pub fn with_context(self, context: Context) -> Self {
        Self { context, ..self }
    }

    /// Sets who asks the user. It blocks until they answer, and returns whether they agreed.
    #[must_use]
    pub fn with_approver(
        self,
        approver: impl Fn(&Question<'_>) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { approver: Approver::User(Arc::new(approver)), ..self }
    }

    /// Adds a rule for the calls that the user has agreed to in advance. It gets a tool's name and
    /// final arguments, and returns the reason to record. It answers only a tool's own
    /// `needs_approval`, after every guard has passed the call, and never a plugin's question.
    #[must_use]
    pub fn with_standing_approval(
        mut self,
        rule: impl Fn(&str, &Map) -> Option<&'static str> + Send + Sync + 'static,
    ) -> Self {
        let earlier = self.standing_approval.take();
        self.standing_approval = Some(Arc::new(move |tool, input| {
            earlier.as_ref().and_then(|earlier| earlier(tool, input)).or_else(|| rule(tool, input))
        }));
        self
    }

    pub(crate) fn standing_approval(&self, tool: &str, input: &Map) -> Option<&'static str> {
        self.standing_approval.as_ref()?(tool, input)
    }

    /// Leaves the question about a tool call to the agent that will run the tool. Such a call is
    /// admitted, and [`ToolCall::question`](crate::ToolCall::question) says what to ask. All other
    /// questions deny.
    #[must_use]
    pub fn deferring_questions(self) -> Self {
        Self { approver: Approver::Deferred, ..self }
    }

    /// Sets the tools that the model was shown, as `before_tool_definitions` left them. A call of
    /// any other is refused. Without this, that hook is asked about each tool that is called.
    #[must_use]
    pub fn with_offer(self, definitions: List) -> Self {
        Self { offer: Offer::These(definitions), ..self }
    }

    /// This scope for an action that hooks have been shown already, in this form or another.
    /// Editors and guards judge it again, and observers are not called.
    #[must_use]
    pub fn replay(&self) -> Self {
        let context = self.context.clone().with_replay(true);
        Self { context, recorded: None, ..self.clone() }
    }

    /// Sets which decisions are recorded, in place of the default. A [replay](Self::replay) of this
    /// scope has its own default again.
    #[must_use]
    pub fn recording(self, recorded: Recorded) -> Self {
        Self { recorded: Some(recorded), ..self }
    }

    pub(crate) fn recorded(&self) -> Recorded {
        let usual = if self.context.is_replay() { Recorded::Denials } else { Recorded::Everything };
        self.recorded.unwrap_or(usual)
    }

    pub(crate) fn has_user(&self) -> bool {
        matches!(self.approver, Approver::User(_))
    }

    /// This scope for a call that a plugin makes. No model chose it, and it runs at once, so
    /// nobody else can ask about it. It is cancelled with its caller, and its progress is not shown.
    #[doc(hidden)]
    #[must_use]
    pub fn nested(&self, context: Context) -> Self {
        let approver =
            if self.defers_questions() { Approver::Nobody } else { self.approver.clone() };
        Self {
            context,
            approver,
            offer: Offer::Everything,
            watcher: None,
            recorded: None,
            ..self.clone()
        }
    }

    /// Sets who is told of each hook's turn. Turns are timed only when somebody is.
    #[must_use]
    pub fn with_tracer(self, tracer: impl Fn(&Step<'_>) + Send + Sync + 'static) -> Self {
        Self { tracer: Some(Arc::new(tracer)), ..self }
    }

    /// Sets the model that answers plugins' questions: `Host::ask_model`, and bundles' `prompt`
    /// handlers. It blocks until it has the text of an answer, or says why it has none.
    #[must_use]
    pub fn with_hook_model(
        self,
        model: impl Fn(&HookPrompt<'_>) -> Result<String, String> + Send + Sync + 'static,
    ) -> Self {
        Self { model: Some(Arc::new(model)), ..self }
    }

    /// Whether a model for hooks is set.
    pub fn has_hook_model(&self) -> bool {
        self.model.is_some()
    }

    /// Sets who is told of a running tool's progress. It is called on the tool's thread.
    #[must_use]
    pub fn with_progress(self, watcher: impl Fn(&ProgressReport) + Send + Sync + 'static) -> Self {
        Self { watcher: Some(Arc::new(watcher)), ..self }
    }

    /// Sets how a running tool learns that its caller has given up on it.
    #[must_use]
    pub fn with_cancellation(
        self,
        is_cancelled: impl Fn() -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { is_cancelled: Some(Arc::new(is_cancelled)), ..self }
    }

    /// Sets what a front has for handlers in this process. No plugin's library can reach it.
    #[doc(hidden)]
    #[must_use]
    pub fn with_attachment(self, attachment: impl Any + Send + Sync) -> Self {
        Self { attachment: Some(Arc::new(attachment)), ..self }
    }

    /// The attachment, if it has one of this type.
    #[doc(hidden)]
    pub fn attachment<T: Any>(&self) -> Option<&T> {
        self.attachment.as_ref()?.downcast_ref()
    }

    /// Asks the user about something other than a call, if there is one to ask.
    pub fn confirms(&self, reason: &str) -> bool {
        self.approves(&Question { hook: "", reason, asked_by: "", call: None })
    }

    /// Asks the user, if there is one to ask.
    pub fn approves(&self, question: &Question<'_>) -> bool {
        matches!(&self.approver, Approver::User(approver) if approver(question))
    }

    pub(crate) fn defers_questions(&self) -> bool {
        matches!(self.approver, Approver::Deferred)
    }

    pub(crate) fn hook_model(&self) -> Option<&HookModel> {
        self.model.as_ref()
    }

    pub(crate) fn report(&self, progress: &ProgressReport) {
        self.watcher.iter().for_each(|watcher| watcher(progress));
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.is_cancelled.as_ref().is_some_and(|is_cancelled| is_cancelled())
    }

    #[inline]
    pub(crate) fn offer(&self) -> &Offer {
        &self.offer
    }

    #[inline]
    pub(crate) fn tracer(&self) -> Option<&Tracer> {
        self.tracer.as_ref()
    }

    /// Whether a tracer is set. It is told of skipped hooks too, so events fire even with none wired.
    #[inline]
    pub fn is_traced(&self) -> bool {
        self.tracer.is_some()
    }
}

impl fmt::Debug for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").field("context", &self.context).finish_non_exhaustive()
    }
}

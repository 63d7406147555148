//! On whose behalf events fire.

use std::fmt;
use std::sync::Arc;

use praisonai_plugin_api::{Context, Map, Text};

use super::Step;
use crate::bundle::HookPrompt;
use crate::bundle::run::model::HookModel;

type Approver = Arc<dyn Fn(&Question<'_>) -> bool + Send + Sync>;
pub(super) type Tracer = Arc<dyn Fn(&Step<'_>) + Send + Sync>;

/// What events fire within: the context that plugins see, who answers their questions, and who
/// watches. It clones cheaply. By default nobody can be asked, so every question denies.
#[derive(Clone, Default)]
pub struct Scope {
    context: Context,
    approver: Option<Approver>,
    pub(super) tracer: Option<Tracer>,
    pub(super) hook_model: Option<HookModel>,
}

/// A request for the user's approval.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Question<'a> {
    /// The hook that it arose in.
    pub hook: &'a str,
    /// Why approval is needed, with the name of each plugin that asks.
    pub reason: &'a str,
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
        Self { approver: Some(Arc::new(approver)), ..self }
    }

    /// Sets who is told of each hook's turn. Turns are timed only when somebody is.
    #[must_use]
    pub fn with_tracer(self, tracer: impl Fn(&Step<'_>) + Send + Sync + 'static) -> Self {
        Self { tracer: Some(Arc::new(tracer)), ..self }
    }

    /// Sets the model that answers bundles' `prompt` hooks. It blocks until it has the text of an
    /// answer, or says why it has none. Without one, such a hook fails, and so denies.
    #[must_use]
    pub fn with_hook_model(
        self,
        model: impl Fn(&HookPrompt<'_>) -> Result<String, String> + Send + Sync + 'static,
    ) -> Self {
        Self { hook_model: Some(Arc::new(model)), ..self }
    }

    /// Whether a model for bundles' `prompt` hooks is set.
    pub fn has_hook_model(&self) -> bool {
        self.hook_model.is_some()
    }

    /// Asks the user, if there is one to ask.
    pub fn approves(&self, question: &Question<'_>) -> bool {
        self.approver.as_ref().is_some_and(|approver| approver(question))
    }

    /// Whether a tracer is set. It is told of skipped hooks too, so events fire even with none wired.
    #[inline]
    pub(crate) fn is_traced(&self) -> bool {
        self.tracer.is_some()
    }
}

impl fmt::Debug for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").field("context", &self.context).finish_non_exhaustive()
    }
}

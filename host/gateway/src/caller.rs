//! On whose behalf one request's events fire, and through which plugins.

use std::borrow::Cow;
use std::sync::Arc;

use praisonai_host::journal::{Decision, RecordId};
use praisonai_host::{Scope, Snapshot};
use praisonai_plugin_api::{Text, View};

#[derive(Clone)]
pub(crate) struct Caller {
    pub snapshot: Arc<Snapshot>,
    pub scope: Scope,
    /// The name of the API that the client speaks.
    pub platform: &'static str,
    /// Whether a coding agent asks for its own ends, as for a title or a summary, and so starts no run.
    pub is_errand: bool,
}

impl Caller {
    /// The scope for the hooks of a run. Guards still judge an errand, which may quote the prompt.
    pub fn run_scope<'a>(&self, scope: &'a Scope) -> Cow<'a, Scope> {
        if self.is_errand { Cow::Owned(scope.replay()) } else { Cow::Borrowed(scope) }
    }

    /// Records a denial that is the gateway's own, and returns its message.
    pub fn deny(&self, hook: &str, call: Option<(&Text, &View)>, reason: &str) -> String {
        let id = self.snapshot.record_refusal(&self.scope, Decision::Deny, hook, call, reason);
        format!("Denied, because {reason}.{}", RecordId::mention(id))
    }

    pub fn sender(&self) -> Text {
        self.scope.context().sender().into()
    }
}

//! On whose behalf one request's events fire, and through which plugins.

use std::sync::Arc;

use praisonai_host::{Scope, Snapshot};
use praisonai_plugin_api::Text;

#[derive(Clone)]
pub(crate) struct Caller {
    pub snapshot: Arc<Snapshot>,
    pub scope: Scope,
    /// The name of the API that the client speaks.
    pub platform: &'static str,
}

impl Caller {
    pub fn sender(&self) -> Text {
        self.scope.context().sender().into()
    }
}

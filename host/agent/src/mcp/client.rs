//! Our end of a connection to a server.

use std::sync::atomic::{AtomicBool, Ordering};

use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{NotificationContext, RunningService};
use rmcp::{ClientHandler, RoleClient};

pub(super) type Service = RunningService<RoleClient, Client>;

/// It offers a server nothing: no sampling, roots or questions to the user.
#[derive(Default)]
pub(super) struct Client {
    /// Whether the tools that we last listed are still the server's.
    pub(super) has_listed: AtomicBool,
}

impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        let us = Implementation::new("praisonai", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(ClientCapabilities::default(), us)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.has_listed.store(false, Ordering::Relaxed);
    }
}

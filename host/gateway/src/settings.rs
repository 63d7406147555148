//! What an operator chooses.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::{fmt, io};

use praisonai_host::Denial;
use serde::{Deserialize, Serialize};

use crate::keys::KeysFile;

/// A gateway's settings. Editors of `gateway_start` see them under these names, and may change them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// The base URL that clients would otherwise use. It may be empty if `upstreams` is not.
    pub upstream: String,
    /// The base URL of each API that has its own: `openai`, `responses`, `anthropic` or `gemini`.
    /// That of `openai` serves `responses` too.
    #[serde(default)]
    pub upstreams: BTreeMap<String, String>,
    /// The address to listen on. Any but loopback needs an [access token](Secrets::access_token).
    pub host: IpAddr,
    /// The port to listen on; with 0, any free one.
    pub port: u16,
    /// Names other than loopback's that a request's `Host` may have.
    pub allowed_hosts: Vec<String>,
    /// The size of the largest request.
    pub max_body_bytes: usize,
    /// The memory that all the requests in flight take together. It is at least four times
    /// `max_body_bytes`.
    pub max_total_bytes: usize,
    /// The size of all that is remembered of conversations.
    #[serde(default = "remembered_bytes")]
    pub max_remembered_bytes: usize,
    /// For how many seconds a client may neither send nor read.
    pub client_timeout: u32,
    /// For how many seconds the upstream may be silent.
    pub upstream_timeout: u32,
    /// For how many seconds a stop waits for the requests in flight.
    pub drain_timeout: u32,
}

fn remembered_bytes() -> usize {
    256 << 20
}

impl Settings {
    /// The defaults, for this upstream.
    pub fn new(upstream: impl Into<String>) -> Self {
        Self {
            upstream: upstream.into(),
            upstreams: BTreeMap::new(),
            host: Ipv4Addr::LOCALHOST.into(),
            port: 8765,
            allowed_hosts: Vec::new(),
            max_body_bytes: 32 << 20,
            max_total_bytes: 512 << 20,
            max_remembered_bytes: remembered_bytes(),
            client_timeout: 60,
            upstream_timeout: 600,
            drain_timeout: 25,
        }
    }
}

/// A gateway's credentials, which no plugin and no log sees.
#[derive(Clone, Default)]
pub struct Secrets {
    /// What clients must present, as their API key or in `X-Praisonai-Token`.
    pub access_token: Option<String>,
    /// In place of one access token: a token for each person, whose name is then the `sender`.
    /// The gateway follows changes to the file.
    pub keys: Option<KeysFile>,
    /// The API key to send in place of each client's own, to [`Settings::upstream`] or to the only
    /// upstream that there is.
    pub upstream_key: Option<String>,
    /// The same for each API that has its own, by the names of [`Settings::upstreams`].
    pub upstream_keys: BTreeMap<String, String>,
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}

/// Why a gateway did not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// A setting or a secret can't be used.
    #[error("{0}")]
    Setting(String),
    /// Other machines could reach it, and it has no access token.
    #[error("{0} is not a loopback address, so the gateway needs an access token")]
    Unprotected(IpAddr),
    /// A plugin denied `gateway_start`.
    #[error("the gateway does not start")]
    Denied(#[from] Denial),
    /// The address is taken, or is not this machine's.
    #[error("can't listen on {0}")]
    Listen(SocketAddr, #[source] io::Error),
    /// The system refused a thread or its certificates.
    #[error("the gateway can't be set up")]
    System(#[from] io::Error),
}

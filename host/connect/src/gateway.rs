//! The address of a gateway.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::Url;
use reqwest::redirect::Policy;

/// How long `status` waits for a gateway.
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

/// Where a gateway is served, without the `/v1` that some clients add to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GatewayUrl(String);

impl FromStr for GatewayUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let url = Url::parse(text)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or("it must be a URL such as http://127.0.0.1:8765")?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err("it must not hold a user or a password. Give the agent the gateway's \
                        token as its API key"
                .into());
        }
        // Agents expand `$NAME` and `{env:NAME}` in their settings, with no way to quote them.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._~%:/[]".contains(c);
        if let Some(odd) = url.as_str().chars().find(|c| !is_plain(*c)) {
            return Err(format!("a base URL can't hold `{odd}`"));
        }
        let root = url.as_str().trim_end_matches('/');
        let versioned = ["/v1", "/v1beta"]
            .into_iter()
            .find(|it| url.path().trim_end_matches('/').ends_with(it));
        Ok(Self(root[..root.len() - versioned.map_or(0, str::len)].to_owned()))
    }
}

impl fmt::Display for GatewayUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl GatewayUrl {
    /// Whether a client with this base URL talks to the gateway.
    pub(crate) fn serves(&self, base_url: &str) -> bool {
        base_url.parse().as_ref() == Ok(self)
    }

    pub(crate) fn is_local(&self) -> bool {
        let url = Url::parse(&self.0);
        url.is_ok_and(|url| matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")))
    }

    /// Asks for the gateway's health, and returns the APIs that it serves, if it tells. No key is
    /// sent, and no redirect is followed.
    pub(crate) fn probe(&self) -> Result<Option<Vec<String>>> {
        let url = Url::parse(&format!("{self}/healthz"))?;
        let mut client = reqwest::Client::builder().timeout(PROBE_TIMEOUT).redirect(Policy::none());
        if self.is_local() {
            client = client.no_proxy();
        }
        if url.scheme() == "http" {
            client = client.tls_certs_only([]);
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async {
            let mut response = client.build()?.get(url).send().await?;
            let status = response.status();
            let start = response.chunk().await.context("its answer broke off")?;
            ensure!(
                status.is_success() && start.is_some_and(|it| it.trim_ascii() == b"ok"),
                "another server answered, with {status}"
            );
            let apis = response.headers().get("x-praisonai-apis").and_then(|it| it.to_str().ok());
            Ok(apis.map(|apis| apis.split(", ").map(str::to_owned).collect()))
        })
    }
}

/// A base URL without the parts that may hold a key.
pub(crate) fn without_secrets(base_url: &str) -> String {
    match Url::parse(base_url) {
        Ok(url) if url.has_host() => {
            url.origin().ascii_serialization() + url.path().trim_end_matches('/')
        }
        _ => "another address".into(),
    }
}

//! Runs bundles' `http` and `mcp_tool` hook handlers.

use std::error::Error;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use praisonai_host_bundle::{HookClient, HookOutcome, HookPost, HookToolCall, MAX_OUTPUT_BYTES};
use rig_reqwest::reqwest::header::{CONTENT_TYPE, HeaderValue};
use rig_reqwest::reqwest::{self, Client, Url, redirect};

use crate::mcp::{Servers, header_map};
use crate::runtime;

/// Reaches the servers that bundles' hooks name. Give it to
/// [`Builder::hook_client`](praisonai_host::Builder::hook_client). The MCP servers that it starts
/// end when its last clone is dropped.
#[derive(Clone, Default)]
pub struct Connector(Arc<Shared>);

#[derive(Default)]
struct Shared {
    servers: Servers,
    /// By whether the server is on this machine, and whether it speaks TLS.
    http: [[OnceLock<Result<Client, String>>; 2]; 2],
}

impl Connector {
    pub(crate) fn servers(&self) -> &Servers {
        &self.0.servers
    }

    fn http(&self, url: &Url) -> Result<Client, String> {
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let is_local =
            host == "localhost" || host.parse().is_ok_and(|it: std::net::IpAddr| it.is_loopback());
        let has_tls = url.scheme() == "https";
        let build = || {
            // A redirect would take the event and the headers to another host.
            let mut client = Client::builder().redirect(redirect::Policy::none());
            if is_local {
                client = client.no_proxy();
            }
            if !has_tls {
                // Loading the system's roots takes longer than a local server's whole answer.
                client = client.tls_certs_only([]);
            }
            client.build().map_err(explain)
        };
        self.0.http[usize::from(is_local)][usize::from(has_tls)].get_or_init(build).clone()
    }

    async fn send(&self, post: &HookPost) -> Result<HookOutcome, String> {
        let url =
            Url::parse(&post.url).map_err(|error| format!("its `url` is not valid: {error}"))?;
        let mut headers = header_map(&post.headers)?;
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let request = self.http(&url)?.post(url).headers(headers).body(post.body.clone());
        let mut response = request.send().await.map_err(explain)?;
        if !response.status().is_success() {
            return Ok(HookOutcome::Refused(format!("status {}", response.status())));
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(explain)? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_OUTPUT_BYTES {
                return Err(format!("the server sent over {MAX_OUTPUT_BYTES} bytes"));
            }
        }
        Ok(HookOutcome::Answered(
            String::from_utf8_lossy(&body).trim_start_matches('\u{feff}').into(),
        ))
    }
}

impl HookClient for Connector {
    fn post(&self, post: &HookPost) -> HookOutcome {
        wait(post.timeout, self.send(post))
    }

    fn call_tool(&self, call: &HookToolCall) -> HookOutcome {
        wait(call.timeout, self.servers().call(call))
    }
}

fn wait(limit: Duration, work: impl Future<Output = Result<HookOutcome, String>>) -> HookOutcome {
    let _entered = runtime().enter();
    // The caller's thread may be inside a task, whose budget must not starve this future.
    let ended = pollster::block_on(tokio::task::unconstrained(tokio::time::timeout(limit, work)));
    ended
        .unwrap_or_else(|_| Err(format!("timed out after {limit:?}")))
        .unwrap_or_else(HookOutcome::Failed)
}

/// The deepest cause. The address is left out, since it may hold a key.
pub(crate) fn explain(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |it| (*it).source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

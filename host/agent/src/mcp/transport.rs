//! Reaches a server: as a child process, or over the network.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::time::Duration;

use praisonai_host_bundle::{ActiveBundle, McpServer, Protocol, Transport};
use praisonai_plugin_api::Context;
use rig_reqwest::reqwest::Url;
use rig_reqwest::reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use rmcp::model::ProtocolVersion;
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt};
use rmcp::transport::child_process::process_wrap::tokio::CommandWrap;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use tokio::io::AsyncReadExt;
use tokio::process::ChildStderr;
use tokio::sync::watch;

use super::client::{Client, Service};
use super::duplex;
use super::http::HttpClient;
use super::output::ReplaceLoneSurrogates;

/// How much of the end of a server's stderr is kept, to explain a failure.
const TAIL_BYTES: usize = 2048;
/// How long a server that has failed gets to finish its complaint.
const STDERR_GRACE: Duration = Duration::from_millis(500);

/// The `initialize` handshake is tried first, since some older servers crash or hang on any other
/// opening. A server that refuses it is started again, and spoken to as of 2026-07-28.
pub(super) async fn connect(
    bundle: &ActiveBundle,
    transport: &Transport,
    context: &Context,
    diagnostics: &Diagnostics,
) -> Result<Service, String> {
    use ClientInitializeError::{JsonRpcError, TransportError, UncorrelatedErrorResponse};

    let open = |lifecycle| open(bundle, transport, context, diagnostics, lifecycle);
    let refusal = match open(ClientLifecycleMode::Initialize).await? {
        Err(refusal @ (JsonRpcError(_) | UncorrelatedErrorResponse { .. })) => refusal,
        Err(refusal @ TransportError { .. }) if diagnostics.url.is_some() => refusal,
        served => return served.map_err(|error| error.to_string()),
    };
    let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
    let served = open(ClientLifecycleMode::Discover { preferred_versions }).await?;
    served.map_err(|error| match error {
        ClientInitializeError::NoCompatibleProtocolVersion { .. } => error.to_string(),
        _ => refusal.to_string(),
    })
}

/// The outer error says why the server could not be tried at all.
async fn open(
    bundle: &ActiveBundle,
    transport: &Transport,
    context: &Context,
    diagnostics: &Diagnostics,
    lifecycle: ClientLifecycleMode,
) -> Result<Result<Service, ClientInitializeError>, String> {
    Ok(match transport {
        Transport::Stdio { command: program, args, env, cwd } => {
            let mut command = tokio::process::Command::from(bundle.command(program, context));
            command.args(args).envs(env);
            if let Some(cwd) = cwd {
                command.current_dir(cwd);
            }
            let mut command = CommandWrap::from(command);
            command.wrap(ReplaceLoneSurrogates);
            let spawned = TokioChildProcess::builder(command).stderr(Stdio::piped()).spawn();
            let (child, stderr) =
                spawned.map_err(|error| format!("`{program}` can't start: {error}"))?;
            if let Some(stderr) = stderr {
                tokio::spawn(keep_tail(stderr, diagnostics.stderr.clone()));
            }
            Client::default().serve_with_lifecycle(child, lifecycle).await
        }
        Transport::Remote { protocol: Protocol::Sse, url, headers } => {
            Client::default()
                .serve_with_lifecycle(duplex::sse(url, header_map(headers)?).await?, lifecycle)
                .await
        }
        Transport::Remote { protocol: Protocol::WebSocket, url, headers } => {
            let socket = duplex::web_socket(url, header_map(headers)?).await?;
            Client::default().serve_with_lifecycle(socket, lifecycle).await
        }
        Transport::Remote { url, headers, .. } => {
            let client = HttpClient::new().map_err(|error| error.to_string())?;
            let transport = StreamableHttpClientTransport::with_client(client, http(url, headers)?);
            Client::default().serve_with_lifecycle(transport, lifecycle).await
        }
    })
}

fn http(
    url: &str,
    headers: &BTreeMap<String, String>,
) -> Result<StreamableHttpClientTransportConfig, String> {
    let url = Url::parse(url).map_err(|error| format!("its `url` is not valid: {error}"))?;
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
    config
        .custom_headers
        .extend(header_map(headers)?.iter().map(|(name, value)| (name.clone(), value.clone())));
    Ok(config)
}

/// `transport` with the headers that the server's `headersHelper` prints.
pub(super) async fn with_helper_headers(
    bundle: &ActiveBundle,
    declared: &McpServer,
    transport: &Transport,
    context: &Context,
) -> Result<Transport, String> {
    let mut transport = transport.clone();
    if let Transport::Remote { url, headers, .. } = &mut transport {
        let (bundle, declared, url, context) =
            (bundle.clone(), declared.clone(), url.clone(), context.clone());
        let helper =
            tokio::task::spawn_blocking(move || bundle.helper_headers(&declared, &url, &context));
        headers.extend(helper.await.map_err(|error| error.to_string())??);
    }
    Ok(transport)
}

pub(crate) fn header_map(headers: &BTreeMap<String, String>) -> Result<HeaderMap, String> {
    let mut map = HeaderMap::new();
    // The protocol sets these two itself.
    let is_own = |name: &str| !["accept", "content-type"].contains(&&*name.to_lowercase());
    for (name, value) in headers.iter().filter(|(name, _)| is_own(name)) {
        let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.trim()).ok());
        let (name, mut value) =
            header.ok_or_else(|| format!("its header `{name}` is not valid"))?;
        value.set_sensitive(true);
        map.insert(name, value);
    }
    Ok(map)
}

/// What is needed to word a server's failures.
pub(super) struct Diagnostics {
    /// Its address, which may hold a key.
    url: Option<Url>,
    stderr: watch::Sender<Tail>,
}

#[derive(Default)]
struct Tail {
    bytes: Vec<u8>,
    is_open: bool,
}

impl Diagnostics {
    pub(super) fn new(transport: &Transport) -> Self {
        let (url, is_open) = match transport {
            Transport::Remote { url, .. } => (Url::parse(url).ok(), false),
            Transport::Stdio { .. } => (None, true),
        };
        Self { url, stderr: watch::Sender::new(Tail { is_open, ..Tail::default() }) }
    }

    /// `cause` with no more of the address than its host.
    pub(super) fn hide_address(&self, cause: &str) -> String {
        let Some(mut url) = self.url.clone() else { return cause.to_owned() };
        let (host, whole) = (url.origin().ascii_serialization(), url.to_string());
        // The HTTP client moves a user and password out of the address before it quotes it.
        let _ = (url.set_username(""), url.set_password(None));
        cause.replace(&whole, &host).replace(url.as_str(), &host)
    }

    /// `cause`, with the end of what the server wrote to stderr.
    pub(super) async fn explain(&self, cause: &str) -> String {
        let mut stderr = self.stderr.subscribe();
        if self.stderr.sender_count() > 1 {
            let _ = tokio::time::timeout(STDERR_GRACE, stderr.wait_for(|tail| !tail.is_open)).await;
        }
        match (self.hide_address(cause), String::from_utf8_lossy(&stderr.borrow().bytes).trim()) {
            (cause, "") => cause,
            (cause, tail) => format!("{cause}. It wrote: {tail}"),
        }
    }
}

async fn keep_tail(mut stderr: ChildStderr, tail: watch::Sender<Tail>) {
    let mut chunk = vec![0; 8 << 10];
    while let Ok(len @ 1..) = stderr.read(&mut chunk).await {
        tail.send_modify(|Tail { bytes, .. }| {
            bytes.extend_from_slice(&chunk[..len]);
            bytes.drain(..bytes.len().saturating_sub(TAIL_BYTES));
        });
    }
    tail.send_modify(|tail| tail.is_open = false);
}

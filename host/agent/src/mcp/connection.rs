//! One server that has answered.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use parking_lot::Mutex;
use praisonai_host_bundle::{ActiveBundle, HookOutcome, McpServer, Transport};
use praisonai_plugin_api::{Context, Image, List, Map, Value};
use rmcp::RoleClient;
use rmcp::model::{CallToolRequest, CallToolRequestParams, CallToolResult, ServerResult};
use rmcp::service::{PeerRequestOptions, RequestHandle};
use tokio::time::timeout;

use super::client::Service;
use super::listing::{self, ListedTool};
use super::transport::{self, Diagnostics};
use crate::clip::paragraphs;
use crate::runtime;

/// How long a server may take to start and list its tools, unless it has `startup_timeout_sec`.
const START_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a call may take, unless the server has `tool_timeout_sec`.
const CALL_TIMEOUT: Duration = Duration::from_secs(300);

pub(super) struct Connection {
    service: Service,
    diagnostics: Diagnostics,
    tools: Mutex<Vec<ListedTool>>,
    start_timeout: Duration,
    call_timeout: Duration,
}

impl Connection {
    pub(super) async fn open(
        bundle: &ActiveBundle,
        declared: &McpServer,
        launched: &Transport,
        context: &Context,
    ) -> Result<Self, String> {
        if let Some(part) = declared.unsupported() {
            return Err(part.reason);
        }
        let seconds = |key| Duration::try_from_secs_f64(declared.extra.get(key)?.as_f64()?).ok();
        let start_timeout = seconds("startup_timeout_sec").unwrap_or(START_TIMEOUT);
        let call_timeout = seconds("tool_timeout_sec").unwrap_or(CALL_TIMEOUT);
        let launched = &transport::with_helper_headers(bundle, declared, launched, context).await?;
        let diagnostics = Diagnostics::new(launched);
        let service =
            within(start_timeout, transport::connect(bundle, launched, context, &diagnostics));
        let service = match service.await {
            Ok(service) => service,
            Err(cause) => return Err(diagnostics.explain(&cause).await),
        };
        let connection =
            Self { service, diagnostics, tools: Mutex::default(), start_timeout, call_timeout };
        match connection.refresh().await {
            Ok(()) => Ok(connection),
            Err(cause) => Err(connection.diagnostics.explain(&cause).await),
        }
    }

    /// Lists its tools, unless they are as last listed. It fails if the server has gone.
    pub(super) async fn refresh(&self) -> Result<(), String> {
        let has_listed = &self.service.service().has_listed;
        if self.service.is_transport_closed() {
            return Err("it has closed the connection".into());
        }
        let has_tools = self.service.peer_info().is_some_and(|it| it.capabilities.tools.is_some());
        if has_tools && !has_listed.load(Ordering::Relaxed) {
            let listing = async {
                let listed = listing::all(&self.service).await;
                listed.map_err(|error| format!("it can't list its tools: {error}"))
            };
            *self.tools.lock() = within(self.start_timeout, listing).await?;
            // From 2026-07-28 on, a server does not announce changes unasked, so each run lists anew.
            let announces =
                self.service.peer_info().is_some_and(|it| it.protocol_version.has_initialize());
            has_listed.store(announces, Ordering::Relaxed);
        }
        Ok(())
    }

    pub(super) fn tools(&self) -> Vec<ListedTool> {
        self.tools.lock().clone()
    }

    pub(super) async fn call(
        self: Arc<Self>,
        name: Cow<'static, str>,
        input: Map,
    ) -> Result<Value, String> {
        match self.request(name, input).await? {
            result if result.is_error == Some(true) => Err(text_of(&result)),
            result => Ok(output_of(&result)),
        }
    }

    pub(super) async fn call_for_hook(
        &self,
        name: String,
        input: Map,
    ) -> Result<HookOutcome, String> {
        Ok(match self.request(name.into(), input).await? {
            result if result.is_error == Some(true) => HookOutcome::Refused(text_of(&result)),
            result => HookOutcome::Answered(text_of(&result)),
        })
    }

    async fn request(&self, name: Cow<'static, str>, input: Map) -> Result<CallToolResult, String> {
        let arguments = Value::from(input).decode().map_err(|error| error.to_string())?;
        let request =
            CallToolRequest::new(CallToolRequestParams::new(name).with_arguments(arguments));
        let failed = |error: rmcp::ServiceError| self.diagnostics.hide_address(&error.to_string());
        let answer = within(self.call_timeout, async {
            let mut options = PeerRequestOptions::no_options();
            praisonai_host_telemetry::write_current_trace(|name, value| {
                options.meta.get_or_insert_default().insert(name.into(), value.into());
            });
            let sent = self.service.send_cancellable_request(request.into(), options).await;
            Pending(Some(sent.map_err(failed)?)).answer().await.map_err(failed)
        });
        match answer.await.map_err(|cause| format!("The MCP server failed: {cause}"))? {
            ServerResult::CallToolResult(result) => Ok(result),
            _ => Err("The MCP server answered with something other than a result.".into()),
        }
    }

    pub(super) async fn close(mut self) {
        let _ = self.service.close().await;
    }
}

/// A request that the server is told to give up on, if we do.
struct Pending(Option<RequestHandle<RoleClient>>);

impl Pending {
    async fn answer(mut self) -> Result<ServerResult, rmcp::ServiceError> {
        let answer = (&mut self.0.as_mut().expect("it is taken only below").rx).await;
        self.0 = None;
        answer.unwrap_or(Err(rmcp::ServiceError::TransportClosed))
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        if let Some(request) = self.0.take() {
            runtime().spawn(request.cancel(None));
        }
    }
}

async fn within<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, String>>,
) -> Result<T, String> {
    timeout(limit, work)
        .await
        .unwrap_or_else(|_| Err(format!("it did not answer within {limit:?}")))
}

/// The text, and after it the images that a model can take.
fn output_of(result: &CallToolResult) -> Value {
    let images = result.content.iter().filter_map(|block| {
        let image = block.as_image()?;
        let keys = [("type", "image"), ("mimeType", &image.mime_type), ("data", &image.data)];
        Image::from_value(&Map::from(keys).into()).map(Value::from)
    });
    let parts: List = [text_of(result).into()].into_iter().chain(images).collect();
    if let [text] = &parts[..] { text.clone() } else { parts.into() }
}

/// Whatever is not text is only named.
fn text_of(result: &CallToolResult) -> String {
    let blocks = result.content.iter().filter_map(|block| Value::encode(block).ok());
    let text = paragraphs(blocks.map(|block| {
        let text = block["text"].as_text().or(block["resource"]["text"].as_text()).cloned();
        let about = [&block["uri"], &block["resource"]["uri"], &block["mimeType"]];
        let about = about.into_iter().find_map(Value::as_str).unwrap_or_default();
        text.unwrap_or_else(|| format!("[{}: {about}]", block["type"].to_text()).into())
    }));
    match &result.structured_content {
        Some(structured) if text.is_empty() => structured.to_string(),
        _ => text.into(),
    }
}

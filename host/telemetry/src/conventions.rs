//! The spans that the fronts make, named as OpenTelemetry's conventions for HTTP, GenAI and MCP say.

use std::net::IpAddr;

use opentelemetry::trace::SpanKind;
use opentelemetry::{Array, Value};
use praisonai_plugin_api::{Context, Map};

use crate::span::{Parent, Span, clipped};

/// The JSON-RPC errors that are the caller's mistake, and don't mark the span as failed.
const CALLERS_ERRORS: [i32; 5] = [-32700, -32600, -32601, -32602, -32002];

/// A request that is about to be sent to a model.
#[derive(Clone, Copy, Debug)]
pub struct ModelRequest<'a> {
    /// Our name for its API or its provider, such as `responses` or `gemini`.
    pub api: &'a str,
    /// The model's name.
    pub model: &'a str,
    /// Whether it asks for embeddings, and not for a reply.
    pub is_embedding: bool,
    /// Whether it asks for a stream.
    pub streams: bool,
    /// Its parameters. Only the numbers that the conventions name are taken.
    pub params: &'a Map,
}

impl Span {
    /// A request to the gateway. `route` is `path` with placeholders for the names in it.
    pub fn of_http_request(parent: &Parent, path: &str, route: &str, client: IpAddr) -> Self {
        Self::start(parent, SpanKind::Server, ["POST", route], |span| {
            span.set("http.request.method", "POST");
            span.set("url.scheme", "http");
            span.set_name("url.path", path);
            span.set_name("http.route", route);
            span.set("client.address", client.to_canonical().to_string());
        })
    }

    /// Notes how a gateway request ended. `outcome` is the word that the gateway logs.
    pub fn set_http_response(&mut self, status: u16, outcome: &'static str) {
        self.set("http.response.status_code", i64::from(status));
        self.set("praisonai.outcome", outcome);
        if status >= 500 {
            self.fail(&status.to_string());
        }
    }

    /// A request to a model.
    pub fn of_model_request(context: &Context, request: ModelRequest<'_>) -> Self {
        let ModelRequest { api, model, is_embedding, streams, params } = request;
        let (provider, operation) = match api {
            "gemini" => ("gcp.gemini", "generate_content"),
            "responses" => ("openai", "chat"),
            other => (other, "chat"),
        };
        let operation = if is_embedding { "embeddings" } else { operation };
        Self::of_operation(context, SpanKind::Client, [operation, model], |span| {
            span.set_name("gen_ai.provider.name", provider);
            span.set_name("gen_ai.request.model", model);
            if streams {
                span.set("gen_ai.request.stream", true);
            }
            let limits = ["max_tokens", "max_completion_tokens", "max_output_tokens"];
            if let Some(limit) = limits.iter().find_map(|key| params[*key].as_i64()) {
                span.set("gen_ai.request.max_tokens", limit);
            }
            let sampling =
                [("temperature", "gen_ai.request.temperature"), ("top_p", "gen_ai.request.top_p")];
            for (param, key) in sampling {
                params[param].as_f64().into_iter().for_each(|number| span.set(key, number));
            }
        })
    }

    /// Notes where a request to a model goes.
    pub fn set_server(&mut self, host: &str, port: u16) {
        self.set_name("server.address", host);
        self.set("server.port", i64::from(port));
    }

    /// Notes why a model stopped.
    pub fn set_finish_reason(&mut self, reason: &str) {
        if self.is_traced() && !reason.is_empty() {
            let reasons = Array::String(vec![clipped(reason).to_owned().into()]);
            self.set("gen_ai.response.finish_reasons", Value::Array(reasons));
        }
    }

    /// Notes the tokens that a request or a run took, given as hooks see them.
    pub fn set_usage(&mut self, usage: &Map) {
        let counts = [
            ("input_tokens", "gen_ai.usage.input_tokens"),
            ("output_tokens", "gen_ai.usage.output_tokens"),
        ];
        for (name, key) in counts {
            usage[name].as_i64().into_iter().for_each(|count| self.set(key, count));
        }
    }

    /// A run of the agent that `context` names.
    pub fn of_run(context: &Context) -> Self {
        let name = ["invoke_agent", context.agent()];
        Self::of_operation(context, SpanKind::Internal, name, |span| {
            span.set_name("gen_ai.agent.name", context.agent());
        })
    }

    /// A tool call of our agent's, with its hooks.
    pub fn of_tool_call(context: &Context, tool: &str, call_id: &str) -> Self {
        Self::of_operation(context, SpanKind::Internal, ["execute_tool", tool], |span| {
            span.set_name("gen_ai.tool.name", tool);
            span.set_name("gen_ai.tool.call.id", call_id);
            span.set("gen_ai.tool.type", "function");
        })
    }

    /// A request to the MCP server. `target` is the name of its tool or its prompt, if it has one.
    pub fn of_mcp_request(parent: &Parent, method: &'static str, target: &str) -> Self {
        Self::start(parent, SpanKind::Server, [method, target], |span| {
            span.set("mcp.method.name", method);
            if method == "tools/call" {
                span.set("gen_ai.operation.name", "execute_tool");
                span.set_name("gen_ai.tool.name", target);
            } else {
                span.set_name("gen_ai.prompt.name", target);
            }
        })
    }

    /// Notes an MCP request's id, protocol version and transport.
    pub fn set_mcp_transport(&mut self, request_id: &str, version: &str, is_http: bool) {
        self.set_name("jsonrpc.request.id", request_id);
        self.set_name("mcp.protocol.version", version);
        self.set("network.transport", if is_http { "tcp" } else { "pipe" });
    }

    /// Notes the JSON-RPC error that an MCP request was answered with.
    pub fn set_mcp_error(&mut self, code: i32) {
        self.set("rpc.status_code", code.to_string());
        if !CALLERS_ERRORS.contains(&code) {
            self.fail(&code.to_string());
        }
    }

    fn of_operation(
        context: &Context,
        kind: SpanKind,
        name: [&str; 2],
        describe: impl FnOnce(&mut Self),
    ) -> Self {
        Self::start(&Parent::of(context), kind, name, |span| {
            span.set_name("gen_ai.operation.name", name[0]);
            span.set_name("gen_ai.conversation.id", context.session_id());
            describe(span);
        })
    }
}

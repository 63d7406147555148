//! The model that a provider's requests go to, and what its refusals have shown about it.

use std::collections::HashSet;

use parking_lot::Mutex;
use praisonai_plugin_api::Value;
use rig_core::ProviderError;
use rig_core::catalog::{Catalog, ModelSpec};
use rig_core::providers::registry::ProviderId;

use super::api::Api;
use super::{Request, reasoning};

/// Anthropic's API requires an output limit. Every current Claude model takes this one.
const CLAUDE_MAX_TOKENS: u64 = 64_000;
/// The first limit to try with any other model behind that API.
const OTHER_MAX_TOKENS: u64 = 32_000;
/// A limit is not lowered past this.
const LEAST_MAX_TOKENS: u64 = 1024;

/// How Anthropic, OpenAI and Gemini say that they can't use earlier reasoning, in lower case.
const REASONING_REFUSED: [&str; 7] = [
    "`signature` in `thinking`",
    "`redacted_thinking` block",
    "bound to a different conversation",
    "invalid_encrypted_content",
    "corrupted thought signature",
    "thought signature is not valid",
    "invalid thought signature",
];

pub(super) struct Target {
    /// `provider/model`.
    pub(super) name: String,
    pub(super) api: Api,
    learned: Mutex<Learned>,
    warnings: Mutex<HashSet<String>>,
}

#[derive(Default)]
struct Learned {
    max_tokens: Option<u64>,
    needs_reasoning_content: bool,
    refused_reasoning: HashSet<Value>,
}

impl Target {
    pub(super) fn new(name: String, api: Api) -> Self {
        let needs_reasoning_content = api == Api::Chat && name.to_lowercase().contains("deepseek");
        let learned = Learned { needs_reasoning_content, ..Learned::default() }.into();
        Self { name, api, learned, warnings: Mutex::default() }
    }

    pub(super) fn model(&self) -> &str {
        self.name.split_once('/').unwrap_or_default().1
    }

    /// Claude may also be behind a server that speaks another API.
    pub(super) fn is_claude(&self) -> bool {
        self.model().contains("claude")
    }

    /// What the client library's catalog says of it, if it is listed.
    pub(super) fn spec(&self) -> Option<&'static ModelSpec> {
        let vendor = match self.api {
            Api::Responses | Api::Chat => "openai",
            Api::Anthropic => "anthropic",
            Api::Gemini => "gcp.gemini",
            Api::Ollama => return None,
        };
        Catalog::builtin().find(ProviderId::catalog(vendor)?, self.model())
    }

    /// The output limit to send when none is set. Only Anthropic's API needs one.
    pub(super) fn default_max_tokens(&self) -> Option<u64> {
        (self.api == Api::Anthropic).then(|| {
            let listed = self.spec().and_then(|spec| spec.max_output_tokens).map(u64::from);
            let usual = if self.is_claude() { CLAUDE_MAX_TOKENS } else { OTHER_MAX_TOKENS };
            self.learned.lock().max_tokens.or(listed).unwrap_or(usual)
        })
    }

    /// Whether each assistant message needs `reasoning_content`, even one that we have none for.
    pub(super) fn needs_reasoning_content(&self) -> bool {
        self.learned.lock().needs_reasoning_content
    }

    /// The reasoning of a message, if this model wrote it and has not refused it since.
    pub(super) fn own_reasoning<'a>(&self, message: &'a Value) -> Option<&'a Value> {
        let kept = &message[reasoning::KEY];
        let is_own = kept["model"] == *self.name && kept["api"] == self.api.name();
        (is_own && !self.learned.lock().refused_reasoning.contains(kept)).then_some(kept)
    }

    /// Takes note of a refusal that a change to our own part of the request would avoid. Returns
    /// whether the request would now be sent differently.
    pub(super) fn learn_from(&self, error: &ProviderError, request: &Request) -> bool {
        if error.provider_response_status().is_none_or(|status| status.as_u16() != 400) {
            return false;
        }
        let body = error.provider_response_body().unwrap_or_default().to_lowercase();
        if REASONING_REFUSED.iter().any(|phrase| body.contains(phrase)) {
            let sent = request.messages.iter().filter_map(|it| self.own_reasoning(it)).cloned();
            let sent: Vec<_> = sent.collect();
            if !sent.is_empty() {
                self.warn("refused its earlier reasoning, which is now left out");
                self.learned.lock().refused_reasoning.extend(sent);
                return true;
            }
        }
        if self.api == Api::Chat && body.contains("reasoning_content") {
            return !std::mem::replace(&mut self.learned.lock().needs_reasoning_content, true);
        }
        let sent = self.default_max_tokens().filter(|_| request.params["max_tokens"].is_null());
        let lower = sent.and_then(|sent| lower_limit(&body, sent));
        lower.inspect(|&lower| self.learned.lock().max_tokens = Some(lower)).is_some()
    }

    /// Logs a warning about the model, once.
    pub(super) fn warn(&self, what: impl Into<String>) {
        let what = what.into();
        if self.warnings.lock().insert(what.clone()) {
            tracing::warn!("{} {what}.", self.name);
        }
    }
}

/// The limit to try after a refusal of `sent`. Anthropic names it: `max_tokens: 64000 > 8192, ...`.
fn lower_limit(refusal: &str, sent: u64) -> Option<u64> {
    if !refusal.contains("max_tokens") || refusal.contains("exceed context limit") {
        return None;
    }
    let after = refusal.split_once(&format!("{sent} > ")).map(|(_, after)| after);
    let named = after.and_then(|it| it.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok());
    named.or(Some(sent / 4)).filter(|lower| (LEAST_MAX_TOKENS..sent).contains(lower))
}

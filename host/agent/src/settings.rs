//! The numbers that steer a run.

use praisonai_plugin_api::{Map, Value};
use serde::{Deserialize, Serialize};

use crate::Effort;

/// The numbers that steer a run, and all that a `setup` hook sees and may change. The model, its
/// address and the instructions are not among them, since that hook needs no grant.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The most replies in one run. The default is 50.
    pub max_steps: u32,
    /// The most attempts at one request. The default is 4.
    pub max_attempts: u32,
    /// The wait before the first retry, which then doubles. The default is 500.
    pub retry_delay_ms: u64,
    /// How long the model may be silent. The default is five minutes.
    pub timeout_ms: u64,
    /// The size of the model's context, at four bytes to a token. The default is 128,000.
    pub context_tokens: usize,
    /// The sampling temperature, unless the provider's default is to apply.
    pub temperature: Option<f64>,
    /// The most tokens in one reply, unless the provider's default is to apply.
    pub max_tokens: Option<u64>,
    /// How much the model reasons, unless its default is to apply.
    pub reasoning_effort: Option<Effort>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_steps: 50,
            max_attempts: 4,
            retry_delay_ms: 500,
            timeout_ms: 300_000,
            context_tokens: 128_000,
            temperature: None,
            max_tokens: None,
            reasoning_effort: None,
        }
    }
}

impl Settings {
    /// The `params` of a request.
    pub(crate) fn params(&self) -> Map {
        let params = [
            ("temperature", Value::from(self.temperature)),
            ("max_tokens", self.max_tokens.into()),
            ("reasoning_effort", self.reasoning_effort.map(|it| it.to_string()).into()),
        ];
        params.into_iter().filter(|(_, value)| !value.is_null()).collect()
    }
}

//! Answers plugins' questions to the model. Such a request passes the model hooks like any other,
//! and is not shown.

use std::sync::Arc;

use parking_lot::Mutex;
use praisonai_host::Snapshot;
use praisonai_host::dispatch::HookPrompt;
use praisonai_plugin_api::{List, Text, message};
use tokio_util::sync::CancellationToken;

use crate::model::Delivery;
use crate::{Client, Error, Provider, Run, Settings};

const NO_MODEL: &str = "there is no model here; set `plugins.model` in the config to provider/name";

/// Answers with the model that the config names as `plugins.model`. Give it to
/// [`Builder::hook_model`](praisonai_host::Builder::hook_model).
pub fn configured_model(prompt: &HookPrompt<'_>) -> Result<String, String> {
    let model = client_of(prompt.configured_model.ok_or(NO_MODEL)?)?;
    answer(&model, prompt, CancellationToken::new())
}

impl Run {
    /// This run with `own` to answer plugins, unless the application or the config names another.
    pub(crate) fn with_hook_model(self, own: &Client) -> Self {
        if self.scope.has_hook_model() {
            return self;
        }
        let (own, cancellation) = (own.clone(), self.cancellation.clone());
        let scope = self.scope.with_hook_model(move |prompt| {
            let configured = prompt.configured_model.map(client_of).transpose()?;
            answer(configured.as_ref().unwrap_or(&own), prompt, cancellation.clone())
        });
        Self { scope, ..self }
    }
}

/// The last one is kept, with its connections.
fn client_of(name: &str) -> Result<Client, String> {
    static LAST: Mutex<Option<(Text, Client)>> = Mutex::new(None);

    let mut last = LAST.lock();
    if let Some((_, client)) = last.as_ref().filter(|(known, _)| known == name) {
        return Ok(client.clone());
    }
    let provider = Provider::new(name).map_err(|error| format!("`plugins.model`: {error}"))?;
    Ok(last.insert((name.into(), provider.into())).1.clone())
}

fn answer(
    model: &Client,
    prompt: &HookPrompt<'_>,
    cancellation: CancellationToken,
) -> Result<String, String> {
    let snapshot = Arc::new(Snapshot::of_hooks(prompt.registry.clone()));
    let run = Run { cancellation, ..Run::new(snapshot, prompt.scope.clone()) };
    let timeout_ms = prompt.timeout.as_millis().try_into().unwrap_or(u64::MAX);
    let settings = Settings { timeout_ms, max_attempts: 1, ..Settings::default() };
    let instructions = Some(prompt.instructions).filter(|text| !text.is_empty());
    let messages = instructions.map(|text| message::new("system", text)).into_iter();
    let messages = messages.chain([message::new("user", prompt.question)]).collect();
    match model.request(&run, &settings, messages, List::new(), Delivery::default()) {
        Ok(reply) => Ok(reply.answer.response.into()),
        // The provider's own words are left out, since they may quote the key or the question.
        Err(Error::Model(error)) => Err(error.message),
        Err(error) => Err(error.to_string()),
    }
}

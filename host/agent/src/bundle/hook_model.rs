//! Lets bundles' `prompt` hooks ask the agent's model.

use praisonai_plugin_api::{List, message};

use crate::model::Delivery;
use crate::{Client, Run, Settings};

impl Run {
    /// This run with `model` to answer `prompt` hooks, unless the application has chosen another.
    /// Such a request passes the model hooks like any other, and is not shown.
    pub(crate) fn with_hook_model(self, model: &Client) -> Self {
        if self.scope.has_hook_model() {
            return self;
        }
        let (model, quiet) = (model.clone(), Self { listener: None, ..self.clone() });
        let scope = self.scope.clone().with_hook_model(move |prompt| {
            let scope = quiet.scope.clone().with_context(prompt.context.clone());
            let timeout_ms = prompt.timeout.as_millis().try_into().unwrap_or(u64::MAX);
            let settings = Settings { timeout_ms, max_attempts: 1, ..Settings::default() };
            let messages = [
                message::new("system", prompt.instructions),
                message::new("user", prompt.question),
            ];
            let run = Self { scope, ..quiet.clone() };
            let reply =
                model.request(&run, &settings, messages.into(), List::new(), Delivery::default());
            reply.map(|reply| reply.response.into()).map_err(|error| error.to_string())
        });
        Self { scope, ..self }
    }
}

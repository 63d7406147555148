//! Hides private values in what plugins say about a tool call.

use praisonai_plugin_api::Map;

use crate::registry::Registry;
use crate::scope::Scope;

const QUERY: &str = "redact_for_model";
const WITHHELD: &str =
    "A plugin's message about this call is withheld, since it could not be redacted.";

impl Registry {
    /// A denial's reason or a plugin's note about the call `call_id`, as the model may read it. A
    /// front needs this if no `before_message` will see the text, since guards may quote values that
    /// an editor has restored.
    pub fn redact_for_model(&self, scope: &Scope, call_id: &str, text: &str) -> String {
        let mut redactors =
            self.plugins().filter(|it| it.manifest().queries.iter().any(|it| it == QUERY));
        let redacted = redactors.try_fold(text.to_owned(), |text, plugin| {
            let tenant = scope.context().tenant();
            let arguments = Map::from([("tenant", tenant), ("call_id", call_id), ("text", &text)]);
            let answer = plugin.query(QUERY, arguments.into());
            let answer = answer.inspect_err(|failure| tracing::warn!("{failure}"));
            Some(answer.ok()?.as_str()?.to_owned())
        });
        redacted.unwrap_or_else(|| WITHHELD.to_owned())
    }
}

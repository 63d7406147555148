//! What the plugins want of an agent, and what the process tells it.

use praisonai_host::api::{List, Map, Text, Value};

/// What the plugins want of the agent. The default is no objection.
#[derive(Default)]
pub(crate) struct Judgement {
    /// Why the action must not go on or, when the agent wants to stop, what it has yet to do.
    pub objection: Option<String>,
    pub question: Option<String>,
    pub approved: bool,
    /// The prompt, if it was changed.
    pub prompt: Option<Text>,
    /// The arguments, if they were changed.
    pub input: Option<Map>,
    /// The result, if it was changed.
    pub output: Option<Value>,
    /// Text for the model.
    pub context: List,
    /// Text for the user.
    pub notice: Option<String>,
}

impl Judgement {
    pub fn objecting(reason: impl ToString) -> Self {
        Self { objection: Some(reason.to_string()), ..Self::default() }
    }

    pub fn context_text(&self) -> Option<String> {
        let texts: Vec<_> = self.context.iter().filter_map(Value::as_str).collect();
        (!texts.is_empty()).then(|| texts.join("\n\n"))
    }

    /// What the model is to see in place of the result.
    pub fn result_text(&self) -> Option<String> {
        self.objection
            .clone()
            .or_else(|| self.output.as_ref().map(|output| output.to_text().into()))
    }
}

/// What the process prints, and how it ends. The default is no objection, which leaves the agent's
/// own permission checks as they are.
#[derive(Debug, Default)]
pub struct Answer {
    /// For stdout.
    pub output: String,
    /// For stderr, with exit code 2.
    pub block: Option<String>,
}

impl Answer {
    pub(crate) fn blocking(reason: impl Into<String>) -> Self {
        Self { block: Some(reason.into()), ..Self::default() }
    }

    /// Adds a line with the members that are not null, if there are any.
    #[must_use]
    pub(crate) fn with_json<const N: usize>(mut self, members: [(&str, Value); N]) -> Self {
        if let json @ Value::Object(_) = object(members) {
            self.output += &(json.to_json() + "\n");
        }
        self
    }

    pub(crate) fn json<const N: usize>(members: [(&str, Value); N]) -> Self {
        Self::default().with_json(members)
    }
}

/// An object with the members that are not null, or null if there are none.
pub(crate) fn object<const N: usize>(members: [(&str, Value); N]) -> Value {
    let members: Map = members.into_iter().filter(|(_, value)| !value.is_null()).collect();
    (!members.is_empty()).then_some(members).into()
}

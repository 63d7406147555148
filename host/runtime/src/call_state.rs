//! What is known of a tool call between its admission and its end.

use std::mem;
use std::time::Instant;

use praisonai_plugin_api::events::Payload;
use praisonai_plugin_api::events::payload::AfterTool;
use praisonai_plugin_api::{List, Map, Text, Value};

use crate::chain::{CALL_ID, SUBJECT, TOOL_INPUT};

const ADDED_CONTEXT: usize = 3;
const TOOL_OUTPUT: usize = 4;
const IS_ERROR: usize = 5;
const DURATION_MS: usize = 6;

#[derive(Debug)]
pub(crate) struct CallState {
    /// The fields of `after_tool`, which start with those of `before_tool`. Hooks and the tool
    /// read them here, since moving them from event to event would cost as much as the hooks do.
    fields: <AfterTool as Payload>::Fields,
    /// What an editor answered in place of the tool.
    pub(crate) answer: Option<Value>,
    /// What another agent must ask its user.
    pub(crate) question: Option<Text>,
    started: Option<Instant>,
    duration_ms: f64,
}

impl CallState {
    #[inline(always)]
    pub(crate) fn new(name: &Text, id: Text, input: Map) -> Self {
        let (added, unset) = (List::new().into(), || Value::Null);
        let fields = [name.into(), id.into(), input.into(), added, unset(), false.into(), unset()];
        Self { fields, answer: None, question: None, started: None, duration_ms: 0.0 }
    }

    pub(crate) fn name(&self) -> &Text {
        self.fields[SUBJECT].as_text().unwrap_or(Text::empty())
    }

    pub(crate) fn id(&self) -> &Text {
        self.fields[CALL_ID].as_text().unwrap_or(Text::empty())
    }

    pub(crate) fn input(&self) -> &Value {
        &self.fields[TOOL_INPUT]
    }

    pub(crate) fn arguments(&self) -> &Map {
        self.input().as_object().unwrap_or(Map::empty())
    }

    pub(crate) fn added_context(&self) -> &List {
        self.fields[ADDED_CONTEXT].as_array().unwrap_or(List::empty())
    }

    pub(crate) fn before_tool(&mut self) -> &mut [Value] {
        &mut self.fields[..TOOL_OUTPUT]
    }

    pub(crate) fn after_tool(&mut self) -> &mut [Value] {
        self.fields[DURATION_MS] = self.duration_ms.into();
        &mut self.fields
    }

    pub(crate) fn start(&mut self) {
        self.started = Some(Instant::now());
    }

    #[inline(always)]
    pub(crate) fn stop(&mut self, output: Value, is_error: bool) {
        let nanoseconds = self.started.map_or(0, |started| started.elapsed().as_nanos() as u64);
        self.duration_ms = nanoseconds as f64 / 1e6;
        (self.fields[TOOL_OUTPUT], self.fields[IS_ERROR]) = (output, is_error.into());
    }

    #[inline(always)]
    pub(crate) fn take_record(&mut self) -> AfterTool {
        // This spares parsing the number again.
        self.fields[DURATION_MS] = Value::Null;
        let mut record = AfterTool::default();
        record.restore(mem::take(&mut self.fields));
        record.duration_ms = self.duration_ms;
        record
    }

    /// A question that was left to another agent has no answer yet, so we can't run the tool.
    pub(crate) fn check_approved(&self) -> Result<(), String> {
        let unapproved =
            |question| Err(format!("It did not run, for want of approval: {question}"));
        self.question.as_ref().map_or(Ok(()), unapproved)
    }
}

#[cfg(test)]
mod tests {
    use praisonai_plugin_api::events::HOOKS;
    use praisonai_plugin_api::events::payload::BeforeTool;

    use super::*;

    #[test]
    fn the_positions_are_those_of_the_two_hooks() {
        let names = |hook: usize| Vec::from_iter(HOOKS[hook].fields.iter().map(|field| field.name));
        let after = names(AfterTool::INDEX);
        assert_eq!(names(BeforeTool::INDEX), after[..TOOL_OUTPUT]);
        assert_eq!(
            [ADDED_CONTEXT, TOOL_OUTPUT, IS_ERROR, DURATION_MS].map(|position| after[position]),
            ["added_context", "tool_output", "is_error", "duration_ms"]
        );
    }
}

//! Keeps every change that one hook makes to a tool's result, across the views of the call.
//!
//! A hook that ignores the tool's name makes the same change for each view, and that counts once.
//! A different change may be a redaction, so it is made again on top of the earlier ones.

use praisonai_plugin_abi::{Call, Edit, Reply};
use praisonai_plugin_api::Value;
use praisonai_plugin_api::events::HookSpec;

pub(crate) struct EditedResult<'a> {
    spec: &'static HookSpec,
    original: &'a Call<'a>,
    /// The event's fields with the changes so far, once there are any.
    edited: Option<Vec<Value>>,
    /// Each distinct change to the original result.
    changes: Vec<Vec<Edit>>,
}

impl<'a> EditedResult<'a> {
    pub(crate) fn new(spec: &'static HookSpec, original: &'a Call<'a>) -> Self {
        Self { spec, original, edited: None, changes: Vec::new() }
    }

    /// The hook's reply to one view. Its edits of the result apply after those of earlier replies.
    pub(crate) fn show(&mut self, call_hook: impl Fn(&Call<'_>) -> Option<Reply>) -> Option<Reply> {
        let (original, mut reply) = (self.original, call_hook(self.original)?);
        let output = self.spec.position("tool_output");
        let is_of_result = |edit: &Edit| Some(edit.field as usize) == output;
        let change: Vec<_> = reply.edits.iter().filter(|it| is_of_result(it)).cloned().collect();
        if change.is_empty() || self.changes.contains(&change) {
            reply.edits.retain(|edit| !is_of_result(edit));
            return Some(reply);
        }
        self.changes.push(change);
        if let Some(edited) = &self.edited {
            let call = Call::new(original.name(), original.context(), edited);
            reply = call_hook(&call.with_facts(original.facts()))?;
        }
        let edited = self.edited.get_or_insert_with(|| original.fields().to_vec());
        // An edit that does not fit fails the hook later, when it is applied to the event.
        _ = reply
            .edits
            .iter()
            .filter(|it| is_of_result(it))
            .try_for_each(|it| self.spec.apply(edited, it));
        Some(reply)
    }
}

//! What a hook has asked of the host while it ran. If the hook is tried again, it is given the same
//! answers, so that no tool runs twice and no event fires twice.

use praisonai_plugin_abi::{Call, Handler, Reply, Text, Value};
use praisonai_plugin_api::glue::service;

#[derive(Default)]
pub(super) struct NestedCalls {
    made: Vec<Made>,
    /// How many of them this attempt has asked for.
    asked: usize,
    /// Set if an attempt has asked for something else than the one before it.
    has_diverged: bool,
    /// Set if the record may lack a call.
    is_incomplete: bool,
}

struct Made {
    service: Text,
    fields: Vec<Value>,
    reply: Option<Reply>,
}

/// A hook that makes more calls than this is not tried again.
const MAX_CALLS: usize = 1024;

/// Whether it does no harm to call the host's service again.
pub(super) fn is_repeatable(call: &Call<'_>) -> bool {
    use service::{CANCELLED, EFFECTS, LOG, LOG_LEVEL, PROGRESS};
    matches!(call.name(), LOG | LOG_LEVEL | EFFECTS | PROGRESS | CANCELLED)
}

impl NestedCalls {
    /// For a call that is never tried again, and so keeps nothing.
    pub(super) fn unrecorded() -> Self {
        Self { is_incomplete: true, ..Self::default() }
    }

    pub(super) fn begin_attempt(&mut self) {
        self.asked = 0;
    }

    pub(super) fn serve(&mut self, host: &Handler, call: &Call<'_>) -> Option<Reply> {
        if is_repeatable(call) {
            return host.call(call);
        }
        if let Some(made) = self.made.get(self.asked) {
            self.has_diverged |= made.service != call.name() || made.fields != call.fields();
            if self.has_diverged {
                return Some(Reply::failed("an earlier try of this hook made another call"));
            }
            self.asked += 1;
            return made.reply.clone();
        }
        let reply = host.call(call);
        self.is_incomplete |= self.made.len() == MAX_CALLS;
        if !self.is_incomplete {
            let (service, fields) = (call.name().into(), call.fields().to_vec());
            self.made.push(Made { service, fields, reply: reply.clone() });
            self.asked += 1;
        }
        reply
    }

    /// One of the plugin's own threads has called the host, perhaps on this hook's behalf.
    pub(super) fn note_unseen_call(&mut self) {
        self.is_incomplete = true;
    }

    pub(super) fn can_be_replayed(&self) -> bool {
        !self.is_incomplete
    }

    pub(super) fn has_diverged(&self) -> bool {
        self.has_diverged
    }
}

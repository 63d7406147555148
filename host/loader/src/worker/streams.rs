//! The open streams of one `llm_chunk` editor or guard.
//!
//! Such a hook may hold text back, or look for a word that spans pieces. A new worker knows nothing
//! of a stream, so it is first shown the earlier pieces again, as replays.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use praisonai_plugin_abi::{Call, Reply, Text, Value};
use praisonai_plugin_api::Context;

use super::nested::NestedCalls;
use super::process::{Failure, Process};

/// The positions of the event's fields.
const STREAM_ID: usize = 0;
const LAST: usize = 2;

#[derive(Default)]
pub(super) struct Streams(Mutex<HashMap<Text, Stream>>);

#[derive(Default)]
struct Stream {
    /// The worker that has seen all of `pieces`.
    worker: Weak<Process>,
    pieces: Vec<Piece>,
}

struct Piece {
    fields: Box<[Value]>,
    reply: Option<Box<Reply>>,
    nested: NestedCalls,
}

impl Streams {
    /// Has `send` give `worker` the piece in `call`, after any that it has missed.
    pub(super) fn feed(
        &self,
        worker: &Arc<Process>,
        call: &Call<'_>,
        nested: &mut NestedCalls,
        send: impl Fn(&Call<'_>, &mut NestedCalls) -> Result<Option<Reply>, Failure>,
    ) -> Result<Option<Reply>, Failure> {
        // A stream's pieces come one at a time, so no other thread looks for it meanwhile.
        let mut stream = self.0.lock().remove(id(call)).unwrap_or_default();
        let reply = stream.catch_up(worker, call, &send).and_then(|()| send(call, nested));
        if let Ok(reply) = &reply {
            let (reply, nested) = (reply.clone().map(Box::new), std::mem::take(nested));
            stream.pieces.push(Piece { fields: call.fields().into(), reply, nested });
        }
        self.0.lock().insert(id(call).clone(), stream);
        reply
    }

    pub(super) fn forget_if_last(&self, call: &Call<'_>) {
        if call.field(LAST).as_bool() == Some(true) {
            let _stream = self.0.lock().remove(id(call));
        }
    }
}

impl Stream {
    fn catch_up(
        &mut self,
        worker: &Arc<Process>,
        next: &Call<'_>,
        send: impl Fn(&Call<'_>, &mut NestedCalls) -> Result<Option<Reply>, Failure>,
    ) -> Result<(), Failure> {
        if self.worker.as_ptr() == Arc::as_ptr(worker) {
            return Ok(());
        }
        let context = Context::from_ref(next.context()).clone().with_replay(true);
        for Piece { fields, reply, nested } in &mut self.pieces {
            let earlier = Call::new(next.name(), context.as_map(), fields);
            // What has been sent can't be taken back, so the rest must follow from the very same.
            if !nested.can_be_replayed() || send(&earlier, nested)?.as_ref() != reply.as_deref() {
                let cause = "its worker was lost, and the new one can't take up the stream";
                return Err(Failure::new(cause.into()));
            }
        }
        self.worker = Arc::downgrade(worker);
        Ok(())
    }
}

fn id<'a>(call: &Call<'a>) -> &'a Text {
    call.field(STREAM_ID).as_text().unwrap_or(Text::empty())
}

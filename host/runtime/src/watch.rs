//! The hooks of a plugin that only watches. They run in their usual places, and their replies are
//! recorded and then dropped.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use praisonai_plugin_abi::{Call, Handler, Reply, Status};
use praisonai_plugin_api::events::HookSpec;
use praisonai_plugin_api::manifest::Role;
use praisonai_plugin_api::{Text, Value};

use crate::authority::Authority;
use crate::chain::WiredHook;
use crate::failure::host_failure;
use crate::record::{Decision, Entry};
use crate::recording::Recording;
use crate::stream::Difference;

impl WiredHook {
    /// Makes this hook of the event `spec` one that only watches.
    #[must_use]
    pub fn watching(self, spec: &'static HookSpec) -> Self {
        let handler = match spec.name {
            "llm_chunk" if self.role == Role::Editor => without_delays(self.handler, spec),
            _ => self.handler,
        };
        Self { handler, watch_only: true, also_guards: false, ..self }
    }

    /// Stands in for a watching plugin that is not loaded, and fails once. Without it, the journal
    /// would read as if the plugin had no objections.
    pub fn absent_watcher(plugin: &str, cause: &str) -> Self {
        let (failure, is_told) = (host_failure(cause), AtomicBool::new(false));
        let fail = move |_: &Call<'_>| {
            let is_first =
                !is_told.load(Ordering::Relaxed) && !is_told.swap(true, Ordering::Relaxed);
            is_first.then(|| failure.clone())
        };
        Self {
            handler: Handler::new(fail).into(),
            matcher: None,
            plugin: plugin.into(),
            role: Role::Guard,
            once: true,
            knows_views: true,
            watch_only: true,
            fails_open: true,
            also_guards: false,
            matches_itself: false,
            authority: Authority::User,
        }
    }
}

/// An editor of a stream may keep text back for a later piece, which changes nothing. This drops
/// its edits until what it has passed on differs from what it was fed.
fn without_delays(editor: Arc<Handler>, spec: &'static HookSpec) -> Arc<Handler> {
    let [id, text, last] = ["stream_id", "text", "last"]
        .map(|name| spec.position(name).expect("a piece has this field"));
    let streams = Mutex::new(HashMap::<Text, Difference>::new());
    let watch = move |call: &Call<'_>| {
        let mut reply = editor.call(call);
        let mut edited = call.fields().to_vec();
        let edits = reply.iter().flat_map(|reply| &reply.edits);
        let fits = edits.into_iter().all(|edit| spec.apply(&mut edited, edit).is_ok());
        let (id, is_last) = (call.field(id).as_text()?, call.field(last).as_bool()?);

        let mut streams = streams.lock();
        let mut difference = streams.remove(id).unwrap_or_default();
        difference.add(call.field(text).as_str()?, edited[text].as_str()?);
        let is_changed = if is_last { difference.exists() } else { difference.has_diverged() };
        if let Some(reply) = reply.as_mut().filter(|_| fits && !is_changed) {
            reply.edits.clear();
        }
        if !is_last {
            streams.insert(id.clone(), difference);
        }
        reply
    };
    Handler::new(watch).into()
}

impl Recording<'_> {
    /// Records what a watching hook's reply would have done. `may_edit` says that its edits would count.
    #[cold]
    pub(crate) fn watched(self, plugin: &str, reply: &Reply, may_edit: bool) {
        let would = |decision, reply| {
            if !self.action.registry.is_recording() {
                let (hook, decision) = (&self.chain.name, Decision::name(decision));
                tracing::warn!("Plugin '{plugin}' only watches, and would {decision} in {hook}.");
            }
            self.submit(&Entry { enforced: false, ..self.reply(decision, plugin, reply) });
        };
        let misfit: Reply;
        match reply.status {
            Status::DENY => return would(Decision::Deny, reply),
            Status::PROCEED | Status::ASK | Status::ANSWER | Status::APPROVE => {}
            _ => return would(Decision::Fail, reply),
        }
        match self.would_change(reply, may_edit) {
            Ok(true) => would(Decision::Edit, reply),
            Ok(false) => {}
            Err(cause) => {
                misfit = host_failure(cause);
                return would(Decision::Fail, &misfit);
            }
        }
        match reply.status {
            Status::ASK => would(Decision::Ask, reply),
            Status::ANSWER => would(Decision::Answer, reply),
            Status::APPROVE => would(Decision::Approve, reply),
            _ => {}
        }
    }

    fn would_change(self, reply: &Reply, may_edit: bool) -> Result<bool, String> {
        if !may_edit || reply.edits.is_empty() {
            return Ok(false);
        }
        let mut edited: Vec<Value> = self.fields.to_vec();
        reply.edits.iter().try_for_each(|edit| self.chain.spec.apply(&mut edited, edit))?;
        Ok(edited != self.fields)
    }
}

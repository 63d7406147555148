//! The inputs that have crashed or hung one hook. When one comes again it is tried in a spare
//! worker, so that the main one keeps its state and its running tools. None is refused unseen.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::RwLock;
use praisonai_plugin_abi::{Call, Value};
use praisonai_plugin_api::events::HookSpec;

const MAX_CULPRITS: usize = 16;
/// How long one is remembered after it last failed.
const MEMORY: Duration = Duration::from_secs(600);

#[derive(Default)]
pub(super) struct Culprits(RwLock<VecDeque<Culprit>>);

struct Culprit {
    /// The fields by position, without labels such as ids, which differ each time.
    fields: Vec<(usize, Value)>,
    failed: Instant,
}

impl Culprits {
    pub(super) fn include(&self, call: &Call<'_>) -> bool {
        let culprits = self.0.read();
        if culprits.front().is_some_and(Culprit::has_expired) {
            drop(culprits);
            self.0.write().retain(|culprit| !culprit.has_expired());
            return self.include(call);
        }
        culprits.iter().any(|culprit| culprit.is_in(call))
    }

    pub(super) fn add(&self, call: &Call<'_>) {
        let specs = HookSpec::named(call.name()).map_or(&[][..], |spec| spec.fields);
        let is_label = |position: usize| specs.get(position).is_some_and(|field| field.label);
        let fields = call.fields().iter().cloned().enumerate().filter(|(at, _)| !is_label(*at));
        let mut culprits = self.0.write();
        let earlier = culprits.iter().position(|culprit| culprit.is_in(call));
        let fields = earlier
            .and_then(|at| culprits.remove(at))
            .map_or_else(|| fields.collect(), |it| it.fields);
        if culprits.len() == MAX_CULPRITS {
            culprits.pop_front();
        }
        culprits.push_back(Culprit { fields, failed: Instant::now() });
    }

    /// For a call that has been answered after all.
    pub(super) fn remove(&self, call: &Call<'_>) {
        self.0.write().retain(|culprit| !culprit.is_in(call));
    }
}

impl Culprit {
    fn has_expired(&self) -> bool {
        self.failed.elapsed() > MEMORY
    }

    /// A list may have grown, as a conversation does with each request.
    fn is_in(&self, call: &Call<'_>) -> bool {
        self.fields.iter().all(|(position, old)| match (old, call.field(*position)) {
            (Value::Array(old), Value::Array(new)) => new.starts_with(old),
            (old, new) => old == new,
        })
    }
}

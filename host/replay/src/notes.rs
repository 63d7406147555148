//! Hears what the plugins decide.

use std::cell::RefCell;
use std::sync::Arc;

use parking_lot::Mutex;
use praisonai_host_runtime::Scope;
use praisonai_host_runtime::record::{Decision, Entry, RecordId, Recorder};

use crate::verdict::Verdict;

thread_local! {
    /// This thread's own notes, while it judges one event beside others.
    static APART: RefCell<Option<Noted>> = const { RefCell::new(None) };
}

/// What the plugins have done about the event that is being judged.
#[derive(Default)]
pub(crate) struct Notes(Mutex<Noted>);

#[derive(Default)]
pub(crate) struct Noted {
    pub verdict: Verdict,
    /// A plugin that wanted a tool or a model, and so could not decide as it would have.
    pub hindered: Option<String>,
    /// The last edit in a scope that is [tracing edits](Notes::tracing_edits).
    edit: Option<Verdict>,
}

impl Notes {
    pub fn take(&self) -> Noted {
        self.with(std::mem::take)
    }

    /// Notes that `plugin` wanted a tool or a model.
    pub fn hinder(&self, plugin: &str) {
        self.with(|noted| noted.hindered = Some(plugin.into()));
    }

    /// Runs `judge` with notes that no other thread adds to.
    pub fn apart<T>(judge: impl FnOnce() -> T) -> T {
        APART.set(Some(Noted::default()));
        let judged = judge();
        APART.set(None);
        judged
    }

    fn with<T>(&self, work: impl FnOnce(&mut Noted) -> T) -> T {
        APART.with_borrow_mut(|apart| match apart {
            Some(noted) => work(noted),
            None => work(&mut self.0.lock()),
        })
    }

    /// The runtime records the edits of a call, and no others. In this scope those are noted too.
    pub fn tracing_edits(self: &Arc<Self>, scope: &Scope) -> Scope {
        let notes = self.clone();
        scope.clone().with_tracer(move |step| {
            // An edit of an item or a key is named by its field, since a key may be content.
            let field = |path: &String| path.split(['.', '[']).next().map(str::to_owned);
            let mut changed: Vec<_> = step.changed.iter().filter_map(field).collect();
            changed.dedup();
            let edit = Verdict::of_record(Decision::Edit, true, [step.plugin, "", ""], &changed);
            if edit.is_some() && !step.watch_only {
                notes.with(|noted| noted.edit = edit);
            }
        })
    }

    /// Counts the edit that was noted, which has turned out to change something.
    pub fn confirm_edit(&self) {
        self.with(|noted| noted.edit.take().into_iter().for_each(|edit| noted.verdict.add(edit)));
    }
}

impl Recorder for Notes {
    fn record(&self, entry: &Entry<'_>) -> Option<RecordId> {
        let Entry { decision, enforced, plugin, reason, rule, changed, .. } = entry;
        let verdict = Verdict::of_record(*decision, *enforced, [plugin, reason, rule], changed)?;
        self.with(|noted| noted.verdict.add(verdict));
        None
    }
}

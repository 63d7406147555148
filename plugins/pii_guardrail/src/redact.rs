//! Replaces the values in one event's texts with labels.

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::atomic::{AtomicU64, Ordering};

use aho_corasick::{AhoCorasick, MatchKind};
use praisonai_plugin_api::{Context, Text};
use praisonai_scanner::{self as scan, Class, Kind, LookAlike, Match, Rules, Stream};

use crate::memo::Memo;
use crate::options::Options;
use crate::vault::{Meaning, Secrets, Unsaved, Vault};
use crate::{keys, mangled};

/// A shorter text is as quick to scan as to look up.
const SHORTEST_REMEMBERED: usize = 24;
/// A shorter value that was restored is looked for only as a whole word.
const SHORTEST_IN_A_WORD: usize = 8;

/// What all events share.
pub(crate) struct Shared {
    pub rules: Rules,
    pub vault: Vault,
    pub memo: Memo,
    pub redactions: [AtomicU64; Kind::ALL.len()],
    pub scanned: AtomicU64,
}

impl Shared {
    pub fn new(options: &Options) -> Self {
        let (memo, redactions, scanned) = Default::default();
        let rules = Rules::new(options.kinds(), options.all_patterns());
        Self { rules, vault: Vault::new(options), memo, redactions, scanned }
    }

    /// Calls `work` with a redactor, and then saves the values of the labels that it made.
    pub fn redact<T>(
        &self,
        context: &Context,
        origin: Origin,
        work: impl FnOnce(Redactor<'_>) -> T,
    ) -> T {
        let state = EventState::default();
        let tenant = context.tenant();
        let done = work(Redactor { shared: self, tenant, origin, restored: None, state: &state });
        self.vault.save(state.unsaved.into_inner());
        if let Some(secrets) = state.secrets.get().filter(|_| state.has_new_secrets.get()) {
            self.vault.save_secrets(tenant, secrets);
        }
        let counts = self.redactions.iter().zip(state.counts.map(Cell::into_inner));
        for (total, count) in counts.filter(|(_, count)| *count > 0 && !context.is_replay()) {
            total.fetch_add(count, Ordering::Relaxed);
        }
        done
    }

    /// `text`, which is about the call `id`, with the name of each value's kind in its place. Nothing
    /// is saved or counted.
    pub fn mask(&self, tenant: &str, id: &str, text: &str) -> String {
        let state = EventState::default();
        let redactor = Redactor {
            shared: self,
            tenant,
            origin: Origin::Client,
            restored: None,
            state: &state,
        };
        let masked = redactor.within_call(id, |redactor| {
            let also = |plain: &str, found: &mut Vec<Match>| redactor.find_again(plain, found);
            scan::replace(&self.rules, text, also, &mut |class, value, out| match class {
                Class::Label => out.push_str(value),
                _ => out.extend(["[", class.name(&self.rules.patterns), "]"]),
            })
        });
        masked.unwrap_or_else(|| text.into())
    }
}

/// The state that one event's texts share. It is saved and counted after they are redacted.
#[derive(Default)]
struct EventState {
    unsaved: RefCell<Unsaved>,
    secrets: OnceCell<Secrets>,
    has_new_secrets: Cell<bool>,
    counts: [Cell<u64>; Kind::ALL.len()],
}

/// Where a text comes from. That decides what to make of a label in it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    /// A file, or a command's output. We have put no label there, so what looks like one is text.
    Disk,
    /// Any other tool. It may hand back our labels, as a subagent does, or have text of its own.
    Tool,
    /// The user or the client.
    Client,
    Model,
}

/// The values that were restored in one call. The scanner might not find them again in the result,
/// which lacks their original context.
pub(crate) struct Restored {
    values: Vec<(Class, String)>,
    finder: AhoCorasick,
}

#[derive(Clone, Copy)]
pub(crate) struct Redactor<'a> {
    shared: &'a Shared,
    tenant: &'a str,
    origin: Origin,
    restored: Option<&'a Restored>,
    state: &'a EventState,
}

impl Redactor<'_> {
    pub fn with_origin(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }

    /// Calls `work` with a redactor that also hides the values that were restored in the call `id`.
    pub fn within_call<T>(self, id: &str, work: impl FnOnce(Redactor<'_>) -> T) -> T {
        let Shared { rules, vault, .. } = self.shared;
        let labels = vault.restored(self.tenant, id).into_iter();
        let values: Vec<_> = labels
            .filter_map(|(label, value)| Some((Class::of(&label, &rules.patterns)?, value)))
            .collect();
        if values.is_empty() {
            return work(self);
        }
        let mut builder = AhoCorasick::builder();
        let finder =
            builder.match_kind(MatchKind::LeftmostLongest).build(values.iter().map(|it| &it.1));
        let restored = Restored { finder: finder.expect("the values fit in one call"), values };
        work(Redactor { restored: Some(&restored), ..self })
    }

    /// The cached result of `work` for `text`, which belongs to the call `id`.
    pub fn remembering(
        self,
        id: &str,
        text: &Text,
        work: impl FnOnce() -> Option<Text>,
    ) -> Option<Text> {
        self.shared.memo.recall((self.tenant, self.origin, Some(id)), text, work)
    }

    /// `text` with labels in it, or `None` if it stays as it is.
    pub fn text(self, text: &Text) -> Option<Text> {
        if self.restored.is_some() || text.len() < SHORTEST_REMEMBERED {
            return self.scan(text, None);
        }
        let setting = (self.tenant, self.origin, None::<&str>);
        self.shared.memo.recall(setting, text, || self.scan(text, None))
    }

    /// The same, for a text that stands under the key `name` of an object.
    pub fn field(self, name: &str, text: &Text) -> Option<Text> {
        if scan::by_name(name, text).is_some() {
            self.scan(text, Some(name))
        } else {
            self.text(text)
        }
    }

    pub fn scan(self, text: &str, name: Option<&str>) -> Option<Text> {
        self.shared.scanned.fetch_add(text.len() as u64, Ordering::Relaxed);
        let also = |plain: &str, found: &mut Vec<Match>| {
            found.extend(name.and_then(|name| scan::by_name(name, plain)));
            self.learn_secrets(plain, found);
            self.find_again(plain, found);
        };
        let mut replace = |class, value: &str, out: &mut String| self.replace(class, value, out);
        let redacted = scan::replace(&self.shared.rules, text, also, &mut replace);
        self.note_look_alikes(text);
        redacted.filter(|it| it != text).map(Text::from)
    }

    /// The tenant's secrets. The model has not seen those, so in its own text they are other words.
    fn secrets(&self) -> Option<&Secrets> {
        let read = || self.state.secrets.get_or_init(|| self.shared.vault.secrets(self.tenant));
        (self.origin != Origin::Model).then(read)
    }

    /// Remembers the secrets in `found`. API keys are left out, since their format identifies them
    /// anywhere.
    fn learn_secrets(self, text: &str, found: &[Match]) {
        let patterns = &self.shared.rules.patterns;
        for Match { range, class } in found {
            let value = &text[range.clone()];
            if class.is_secret(patterns)
                && *class != Kind::Key.into()
                && let Some(secrets) = self.secrets()
                && secrets.read().lacks(value)
                && self.shared.rules.labels.find(value).is_empty()
            {
                secrets.write().add(class.name(patterns), value);
                self.state.has_new_secrets.set(true);
            }
        }
    }

    /// Adds the values that have been found before, or restored in this call.
    fn find_again(self, text: &str, found: &mut Vec<Match>) {
        found.extend(self.restored.iter().flat_map(|it| it.find(text)));
        let Some(secrets) = self.secrets() else { return };
        let rules = &self.shared.rules;
        found.extend(secrets.read().find(text).into_iter().filter_map(|(range, name)| {
            let class = Class::named(name, &rules.patterns).filter(|it| rules.wants(*it))?;
            Some(Match { range, class })
        }));
    }

    /// Records text that looks like a label, so that the model may repeat it without being refused.
    fn note_look_alikes(self, text: &str) {
        let Shared { rules, vault, .. } = self.shared;
        if self.origin != Origin::Model {
            for LookAlike { range, .. } in mangled::look_alikes(&rules.labels, text) {
                vault.note_seen(self.tenant, &text[range], &mut self.state.unsaved.borrow_mut());
            }
        }
    }

    /// Adds a piece to a stream, and returns the redacted text that is ready to be passed on.
    pub fn piece(self, stream: &mut Stream, text: &str, last: bool) -> String {
        self.shared.scanned.fetch_add(text.len() as u64, Ordering::Relaxed);
        stream.feed(&self.shared.rules, text, last, &mut |class, value, out| {
            self.replace(class, value, out)
        })
    }

    fn replace(self, class: Class, value: &str, out: &mut String) {
        let Shared { rules, vault, .. } = self.shared;
        if class == Class::Label && self.keeps_label(value) {
            return out.push_str(value);
        }
        if let Some(kind) = class.kind() {
            self.state.counts[kind as usize].update(|count| count + 1);
        }
        let name = class.name(&rules.patterns);
        vault.push_label(self.tenant, name, value, &mut self.state.unsaved.borrow_mut(), out);
    }

    /// Whether text in the shape of a label stays. Otherwise it gets a label of its own, so that it
    /// comes back as it was.
    fn keeps_label(self, label: &str) -> bool {
        let (vault, tenant) = (&self.shared.vault, self.tenant);
        // A tenant's client may have a guardrail of its own, which will restore this one.
        let is_clients = !tenant.is_empty() && keys::is_local(label);
        let may_go_back = match self.origin {
            _ if self.restored.is_some_and(|it| it.values.iter().any(|(_, it)| it == label)) => {
                return false;
            }
            Origin::Disk if !is_clients => return false,
            Origin::Tool => is_clients || vault.meaning(tenant, label) == Meaning::Unknown,
            Origin::Disk | Origin::Client => is_clients,
            Origin::Model => false,
        };
        if may_go_back {
            vault.note_seen(tenant, label, &mut self.state.unsaved.borrow_mut());
        }
        true
    }
}

impl Restored {
    fn find(&self, text: &str) -> Vec<Match> {
        let matches = self.finder.find_iter(text).filter_map(|found| {
            let (class, _) = self.values[found.pattern().as_usize()];
            let is_in_word = text[..found.start()].ends_with(char::is_alphanumeric)
                || text[found.end()..].starts_with(char::is_alphanumeric);
            // The search for labels finds those itself.
            let counts =
                class != Class::Label && (found.len() >= SHORTEST_IN_A_WORD || !is_in_word);
            counts.then(|| Match { range: found.range(), class })
        });
        matches.collect()
    }
}

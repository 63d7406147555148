//! The recorder that writes the journal.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fmt, thread};

use parking_lot::Mutex;
use praisonai_host_runtime::record::{Decision, Entry, RecordId, Recorder};
use praisonai_plugin_api::events::HookSpec;

use crate::append::Appender;
use crate::flood::Floods;
use crate::lost::Lost;
use crate::record::{Event, MAX_LINE_BYTES, Record};
use crate::settings::{Level, Settings};

const TOOL_EVENTS: [&str; 2] = ["before_tool", "after_tool"];
/// These hold each prompt and each answer once. A model request would repeat all that came before.
const CONVERSATION_EVENTS: [&str; 2] = ["before_agent", "after_agent"];
/// How long a flood is counted before its tally is written.
const TALLY_TIME: Duration = Duration::from_secs(5);

/// Writes records to a folder. It opens no file before the first record, and a disk error never
/// changes a decision.
pub struct Journal(Arc<Shared>);

struct Shared {
    dir: PathBuf,
    settings: Settings,
    writer: Mutex<Writer>,
    floods: Mutex<Floods>,
    is_tally_due: AtomicBool,
}

#[derive(Default)]
struct Writer {
    appender: Appender,
    /// Whether the last write failed, and a warning has said so.
    is_failing: bool,
    /// The lost records that could not even be counted on disk.
    uncounted: u64,
}

impl Journal {
    /// The journal with these settings, unless they ask for none.
    pub fn new(settings: &Settings) -> Option<Self> {
        let dir = settings.path.clone().filter(|_| settings.record != Level::None)?;
        let (writer, floods, is_tally_due) = Default::default();
        Some(Self(Shared { dir, settings: settings.clone(), writer, floods, is_tally_due }.into()))
    }

    /// A warning, if records have been lost since one could last be written.
    pub fn losses(settings: &Settings) -> Option<String> {
        let dir = settings.path.as_ref()?;
        let (count, dir) = (Lost::new(dir, settings).total(), dir.display());
        (count > 0).then(|| {
            format!(
                "{count} record(s) were lost, because the journal in {dir} can't be written. \
                 Check the folder's permissions and the free space."
            )
        })
    }

    fn write_tallies_soon(&self) {
        if !self.0.is_tally_due.swap(true, Ordering::AcqRel) {
            let shared = Arc::downgrade(&self.0);
            let spawned = thread::Builder::new().name("journal".into()).spawn(move || {
                thread::sleep(TALLY_TIME);
                shared.upgrade().inspect(|shared| shared.write_tallies());
            });
            if spawned.is_err() {
                self.0.write_tallies();
            }
        }
    }
}

impl Recorder for Journal {
    fn record(&self, entry: &Entry<'_>) -> Option<RecordId> {
        let describe = || Record::of(entry, self.0.settings.conversation);
        // Another recorder may have asked for the event.
        if entry.event.as_ref().is_some_and(|event| self.keeps_event(event.hook)) {
            return self
                .0
                .write(Record { event: Event::of(entry), ..describe() })
                .then_some(entry.id);
        }
        if entry.decision == Decision::Allow {
            return None;
        }
        let tally = self.0.floods.lock().count(entry, describe);
        tally
            .inspect(|_| self.write_tallies_soon())
            .or_else(|| self.0.write(describe()).then_some(entry.id))
    }

    fn keeps_event(&self, hook: &HookSpec) -> bool {
        let Settings { record, conversation, .. } = self.0.settings;
        record == Level::Events
            && (TOOL_EVENTS.contains(&hook.name)
                || conversation && CONVERSATION_EVENTS.contains(&hook.name))
    }
}

impl Shared {
    /// Returns whether the record was written.
    fn write(&self, record: Record) -> bool {
        let Self { dir, settings, .. } = self;
        let limit = (MAX_LINE_BYTES as u64).min(settings.max_file_bytes()) as usize;
        let (count, line) = (record.count, record.into_line(limit));
        let mut writer = self.writer.lock();
        let was_open = writer.appender.is_open();
        if let Err(error) = writer.appender.append(dir, settings, &line) {
            if !std::mem::replace(&mut writer.is_failing, true) {
                let dir = dir.display();
                tracing::warn!("Records are being lost: can't write the journal in {dir}: {error}");
            }
            self.count_lost(&mut writer, count);
            return false;
        }
        writer.is_failing = false;
        if !was_open {
            self.report_lost(&mut writer);
        }
        true
    }

    fn count_lost(&self, writer: &mut Writer, count: u64) {
        writer.uncounted += count;
        if Lost::new(&self.dir, &self.settings).add(writer.uncounted) {
            writer.uncounted = 0;
        }
    }

    /// Writes a record of the gap, if this process or another has left one.
    fn report_lost(&self, writer: &mut Writer) {
        let Self { dir, settings, .. } = self;
        let count = Lost::new(dir, settings).take() + std::mem::take(&mut writer.uncounted);
        if count == 0 {
            return;
        }
        let gap = Record {
            reason: "records were lost, because the journal could not be written".into(),
            count,
            ..Record::new(RecordId::unique().to_string(), "journal", Decision::Fail)
        };
        if writer.appender.append(dir, settings, &gap.into_line(MAX_LINE_BYTES)).is_err() {
            self.count_lost(writer, count);
        }
    }

    fn write_tallies(&self) {
        self.is_tally_due.store(false, Ordering::Release);
        let tallies = self.floods.lock().take_tallies();
        tallies.into_iter().for_each(|tally| _ = self.write(tally));
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        self.0.write_tallies();
    }
}

impl fmt::Debug for Journal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Journal").field(&self.0.settings).finish()
    }
}

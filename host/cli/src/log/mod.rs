//! `log`.

mod text;

use std::collections::VecDeque;
use std::io::{self, IsTerminal};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use praisonai_host::journal::{Filter, Found, Journal, Level, Period, Record, Search, Summary};

use crate::host::Pure;
use crate::output;

/// How many records a terminal is shown, unless `--since` says where to start.
const SCREENFUL: usize = 100;
/// How many damaged lines are named.
const MAX_WARNINGS: u64 = 10;
/// How often `--follow` looks for more.
const PAUSE: Duration = Duration::from_millis(200);
/// Output is written in pieces of this size.
const BUFFER_BYTES: usize = 64 << 10;

#[derive(clap::Args)]
pub struct Options {
    /// Show every field of one record. A denial's message ends with its record's id
    id: Option<String>,
    /// Show only denials, including those that a `watch_only` plugin would have made
    #[arg(long)]
    denied: bool,
    /// Show only records from this time on, such as 14:00, 5m, yesterday or 2027-01-31
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Show only records up to this time
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    /// Show only this plugin's records
    #[arg(long, value_name = "NAME")]
    plugin: Option<String>,
    /// Show only this session's records. The start of the id is enough
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Keep running, and show new records as they are written
    #[arg(long, short, conflicts_with_all = ["id", "summary"])]
    follow: bool,
    /// Count the records by day, plugin and rule
    #[arg(long)]
    summary: bool,
    /// Print one JSON object per line
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let now = ZonedDateTime::now();
    let filter = Filter {
        id: options.id.as_deref().map(|id| id.trim_matches([' ', '(', ')']).to_ascii_lowercase()),
        denied: options.denied,
        period: Period::parse(options.since.as_deref(), options.until.as_deref(), &now)?,
        plugin: options.plugin.clone(),
        session: options.session.clone(),
    };
    let manager = Pure::default().manager();
    if let Err(error) = manager.config() {
        tracing::warn!("{error}");
    }
    let settings = manager.journal_settings();
    let dir = settings.path.clone().context("there is no home directory; set PRAISONAI_HOME")?;
    if settings.record == Level::None {
        tracing::warn!("Nothing new is recorded, since `plugins.journal.record` is `none`.");
    }
    Journal::losses(&settings).inspect(|losses| tracing::warn!("{losses}"));

    let (until, zone) = (filter.period.until, now.time_zone().clone());
    let mut records = Records { search: Search::new(&dir, filter), damaged: 0 };
    let shown = match options.summary {
        true => summarise(&mut records, zone, options.json),
        false => list(&mut records, Printer::new(options, zone), until),
    };
    let found_any = shown.map_err(|error| match error.is::<io::Error>() {
        true => error.context(format!("can't read the journal in {}", dir.display())),
        false => error,
    })?;
    if let Some(id) = &options.id {
        let (days, size) = (settings.keep_days, settings.max_mb);
        ensure!(
            found_any,
            "There is no record '{id}' in {}, which keeps {days} days and {size} MiB. \
             A gateway on another machine has a journal of its own.",
            dir.display()
        );
    }
    if !found_any && !options.json {
        output::note(format_args!("No matching records in {}.", dir.display()));
    }
    Ok(())
}

/// Returns whether there was any record.
fn summarise(records: &mut Records, zone: TimeZone, as_json: bool) -> Result<bool> {
    let mut summary = Summary::new(zone);
    records.advance(|record| {
        summary.add(record);
        Ok(())
    })?;
    let counts = summary.into_counts();
    match as_json {
        true => counts.iter().try_for_each(|count| output::write(&output::json_line(count)?))?,
        false => output::write(&text::summary(&counts))?,
    }
    Ok(!counts.is_empty())
}

/// Returns whether there was any record.
fn list(records: &mut Records, mut printer: Printer<'_>, until: Option<Timestamp>) -> Result<bool> {
    let Options { json, since, follow, .. } = printer.options;
    if io::stdout().is_terminal() && !json && since.is_none() {
        let (mut latest, mut left_out) = (VecDeque::new(), 0);
        records.advance(|record| {
            latest.push_back(record.clone());
            left_out += latest.drain(..latest.len().saturating_sub(SCREENFUL)).count();
            Ok(())
        })?;
        if left_out > 0 {
            output::note(format_args!("{left_out} earlier record(s) are left out; see --since."));
        }
        latest.iter().try_for_each(|record| printer.print(record))?;
    }
    loop {
        let is_last = !follow || until.is_some_and(|until| until <= Timestamp::now());
        records.advance(|record| printer.print(record))?;
        printer.flush()?;
        if is_last {
            return Ok(printer.has_printed);
        }
        thread::sleep(PAUSE);
    }
}

/// A search that warns of damaged lines.
struct Records {
    search: Search,
    damaged: u64,
}

impl Records {
    fn advance(&mut self, mut visit: impl FnMut(&Record) -> Result<()>) -> Result<()> {
        self.search.advance(|found| match found {
            Found::Record(record) => visit(record),
            Found::Damaged(path, line, why) => {
                self.damaged += 1;
                if self.damaged <= MAX_WARNINGS {
                    tracing::warn!("Line {line} of {} is skipped: {why}.", path.display());
                } else if self.damaged == MAX_WARNINGS + 1 {
                    tracing::warn!("More lines are skipped, and not listed here.");
                }
                Ok(())
            }
        })
    }
}

struct Printer<'a> {
    options: &'a Options,
    zone: TimeZone,
    buffer: String,
    has_printed: bool,
}

impl<'a> Printer<'a> {
    fn new(options: &'a Options, zone: TimeZone) -> Self {
        Self { options, zone, buffer: String::new(), has_printed: false }
    }

    fn print(&mut self, record: &Record) -> Result<()> {
        let is_first = !std::mem::replace(&mut self.has_printed, true);
        if self.options.json {
            self.buffer += &output::json_line(record)?;
        } else if self.options.id.is_some() {
            self.buffer += if is_first { "" } else { "\n" };
            self.buffer += &text::details(record, &self.zone);
        } else {
            self.buffer.extend(is_first.then(text::heading));
            self.buffer += &text::row(record, &self.zone);
        }
        if self.buffer.len() >= BUFFER_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        output::write(&self.buffer)?;
        self.buffer.clear();
        Ok(())
    }
}

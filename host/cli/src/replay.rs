//! `praisonai replay`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use jiff::ZonedDateTime;
use jiff::tz::TimeZone;
use praisonai_host::journal::Period;
use praisonai_host_replay::{Difference, Progress, Replay, Totals, Update};
use serde_json::json;

use crate::failure::Reported;
use crate::host::Pure;
use crate::output::{self, ClosedPipe};

/// The most groups in the table. `--json` has them all.
const MAX_ROWS: usize = 30;
/// The most characters of a command or a reason.
const MAX_WIDTH: usize = 200;

#[derive(clap::Args)]
pub struct Options {
    /// Recordings, folders of them, or `-` for stdin [default: the journal, and all sessions of
    /// Claude Code, Codex and `praisonai chat`]
    #[arg(value_name = "FILE")]
    paths: Vec<PathBuf>,
    /// Use this config instead of yours and your projects'
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Replay only events from this time on, such as 14:00, 30d, yesterday or 2026-11-01
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Replay only events up to this time
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    /// Exit with 1 if anything would be decided differently
    #[arg(long)]
    check: bool,
    /// Print only the totals
    #[arg(long)]
    summary: bool,
    /// Print one JSON object for each difference, and then one with the totals
    #[arg(long)]
    json: bool,
    /// Also run the hooks of bundles. They are scripts, and may have side effects
    #[arg(long)]
    run_scripts: bool,
    #[command(flatten)]
    pure: Pure,
}

pub fn run(options: &Options) -> Result<()> {
    match replay(options) {
        // The output was cut off, so the check has not passed.
        Err(error) if options.check && error.is::<ClosedPipe>() => Err(Reported.into()),
        done => done,
    }
}

fn replay(options: &Options) -> Result<()> {
    output::reserve()?;
    let now = ZonedDateTime::now();
    let replay = Replay {
        paths: options.paths.clone(),
        config: options.config.clone(),
        period: Period::parse(options.since.as_deref(), options.until.as_deref(), &now)?,
        runs_scripts: options.run_scripts,
    };
    let mut meter = Meter::new();
    let totals = replay.run(options.pure.builder(), |update| {
        match update {
            Update::Progress(progress) => meter.show(progress),
            Update::Warning(warning) => {
                meter.clear();
                output::note(format_args!("warning: {warning}"));
            }
            Update::Difference(_) if options.summary => {}
            Update::Difference(difference) => {
                meter.clear();
                match options.json {
                    true => output::write(&output::json_line(difference)?)?,
                    false => output::line(describe(difference, now.time_zone()))?,
                }
            }
        }
        Ok(())
    });
    meter.clear();
    let totals = totals?;
    match options.json {
        true => output::write(&output::json_line(&json!({"totals": totals}))?)?,
        false => print(&totals)?,
    }
    match totals {
        Totals { errors: 1.., .. } => bail!("some events could not be replayed; see the warnings"),
        Totals { damaged_lines: 1.., .. } if options.check => {
            bail!("the damaged lines could not be checked")
        }
        _ if options.check && totals.events() == 0 => bail!("there was no event to check"),
        Totals { differences: 1.., .. } if options.check => Err(Reported.into()),
        _ => Ok(()),
    }
}

fn describe(difference: &Difference<'_>, zone: &TimeZone) -> String {
    let Difference { time, file, line, agent, hook, tool, command, paths, was, now, .. } =
        difference;
    let call = [*tool, command].into_iter().chain(paths.iter().map(String::as_str));
    let call = Vec::from_iter(call.filter(|part| !part.is_empty())).join(" ");
    let subject = match *hook {
        "before_tool" => call,
        "after_tool" => format!("the result of {call}"),
        "user_prompt_submit" => "a prompt".into(),
        other => other.into(),
    };
    let cause = difference.cause();
    let cause = [&*cause.plugin, &*cause.reason].into_iter().filter(|part| !part.is_empty());
    let time = time.map(|time| zone.to_datetime(time).strftime("%Y-%m-%d %H:%M, ").to_string());
    let place =
        format!("{}{agent}, {}:{line}", time.unwrap_or_default(), output::path(file.as_ref()));
    format!(
        "{} -> {}: {}\n    {}\n    {}",
        was.label(),
        now.label(),
        short(&subject),
        short(&Vec::from_iter(cause).join(": ")),
        output::one_line(&place),
    )
}

fn print(totals: &Totals) -> Result<()> {
    if !totals.groups.is_empty() {
        let rows = totals.groups.iter().take(MAX_ROWS).map(|group| {
            let change = format!("{} -> {}", group.was, group.now);
            [group.count.to_string(), change, short(&group.plugin), short(&group.rule)]
        });
        output::table(["Count", "Change", "Plugin", "Rule"], rows)?;
    }
    let others = match totals.other_events {
        0 => String::new(),
        others => format!(" and {}", count(others, "other event")),
    };
    let (calls, files) = (count(totals.calls, "tool call"), count(totals.files, "file"));
    let differences = match totals.differences {
        0 => "None".into(),
        differences => differences.to_string(),
    };
    output::line(format_args!(
        "Replayed {calls}{others} from {files}. {differences} would now be decided differently."
    ))?;
    remarks(totals).iter().try_for_each(|remark| output::line(output::one_line(remark)))
}

/// A line for each thing that the count of differences leaves out.
fn remarks(totals: &Totals) -> Vec<String> {
    let unlisted = totals.groups.iter().skip(MAX_ROWS).map(|group| group.count).sum();
    let counted = [
        (unlisted, "difference", "not in the table. --json has every rule."),
        (
            totals.already_refused,
            "more call",
            "would be stopped, but had already been refused by the agent or its user.",
        ),
        (
            totals.decisions_without_events,
            "decision",
            "in the journal with no event to replay. To keep events, set \
             `plugins.journal.record: events`.",
        ),
        (totals.damaged_lines, "damaged line", "left out."),
    ];
    let counted = counted.into_iter().filter(|(number, ..)| *number > 0);
    let counted = counted.map(|(number, noun, rest)| format!("{} {rest}", count(number, noun)));
    let not_compared = totals.not_compared.iter().map(|(plugin, events)| {
        let events = count(*events, "event");
        format!("{events} not compared, since '{plugin}' can't reproduce its decision in a replay.")
    });
    let bundles = totals.skipped_bundles.iter().map(|bundle| {
        format!("The hooks of bundle '{bundle}' did not run. --run-scripts runs them.")
    });
    let is_unguarded = totals.events() > 0 && totals.plugins.is_empty();
    let unguarded = is_unguarded.then(|| "No plugin is enabled.".into());
    counted.chain(not_compared).chain(bundles).chain(unguarded).collect()
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn short(text: &str) -> String {
    output::shortened(&output::one_line(text), MAX_WIDTH)
}

/// Shows progress on stderr. On a terminal it rewrites one line; elsewhere it adds one now and then.
struct Meter {
    is_terminal: bool,
    shown: Instant,
    is_on_screen: bool,
}

impl Meter {
    fn new() -> Self {
        Self { is_terminal: io::stderr().is_terminal(), shown: Instant::now(), is_on_screen: false }
    }

    fn show(&mut self, Progress { read_bytes, total_bytes, events, .. }: Progress) {
        let pause = Duration::from_millis(if self.is_terminal { 100 } else { 2_000 });
        if self.shown.elapsed() < pause {
            return;
        }
        let share =
            (read_bytes * 100).checked_div(total_bytes).map(|it| format!(", {}%", it.min(100)));
        let line = format!("Replaying: {}{}", count(events, "event"), share.unwrap_or_default());
        self.clear();
        if self.is_terminal {
            eprint!("{line}")
        } else {
            output::note(line)
        }
        (self.shown, self.is_on_screen) = (Instant::now(), self.is_terminal);
    }

    fn clear(&mut self) {
        if std::mem::take(&mut self.is_on_screen) {
            eprint!("\r\x1b[K");
        }
    }
}

//! Records as text. The columns have fixed widths, so that rows can be printed as they are read.

use std::borrow::Cow;
use std::fmt::Write;

use jiff::tz::TimeZone;
use praisonai_host::journal::{Count, Decision, Record};

use crate::output;

const COLUMNS: [(&str, usize); 8] = [
    ("TIME", 19),
    ("ID", 12),
    ("DECISION", 10),
    ("PLUGIN", 14),
    ("AGENT", 11),
    ("SENDER", 8),
    ("CALL", 32),
    ("REASON", 0),
];
const SUMMARY_COLUMNS: [(&str, usize); 5] =
    [("DAY", 10), ("PLUGIN", 16), ("DECISION", 13), ("COUNT", 7), ("RULE", 0)];
/// The most characters of a call in a row.
const MAX_CALL: usize = 80;

pub fn heading() -> String {
    line(&COLUMNS, COLUMNS.map(|(title, _)| title))
}

pub fn row(record: &Record, zone: &TimeZone) -> String {
    let Record { id, plugin, agent, front, sender, tool, hook, count, .. } = record;
    let time = zone.to_datetime(record.time).strftime("%F %T").to_string();
    let call =
        match (tool.as_str(), [record.command.clone(), record.paths.join(" ")].join(" ").trim()) {
            ("", _) => format!("({hook})"),
            (_, "") => tool.clone(),
            (_, subject) => format!("{tool}: {subject}"),
        };
    let call = output::shortened(&call, MAX_CALL);
    let mut reason = match record.decision {
        Decision::Edit => format!("changed {}", record.changed.join(", ")),
        _ if hook == "after_tool" => format!("the result: {}", record.reason),
        _ => record.reason.clone(),
    };
    if !record.rule.is_empty() && !reason.contains(&record.rule) {
        let _ = write!(reason, " (rule: {})", record.rule);
    }
    if *count > 1 {
        let _ = write!(reason, " (×{count})");
    }
    let (decision, agent) = (
        decision(record.decision, record.enforced, &record.plugin),
        if agent.is_empty() { front } else { agent },
    );
    line(
        &COLUMNS,
        [&time, id, &decision, plugin, agent, sender, &call, &reason].map(String::as_str),
    )
}

/// Every field of a record except its event, one on each line.
pub fn details(record: &Record, zone: &TimeZone) -> String {
    let time = record.time.to_zoned_datetime(zone.clone()).strftime("%F %T%.3f %:z").to_string();
    let count = if record.count > 1 { record.count.to_string() } else { String::new() };
    let fields = [
        ("id", &record.id),
        ("time", &time),
        ("decision", &decision(record.decision, record.enforced, &record.plugin)),
        ("count", &count),
        ("plugin", &record.plugin),
        ("hook", &record.hook),
        ("reason", &record.reason),
        ("rule", &record.rule),
        ("tool", &record.tool),
        ("command", &record.command),
        ("paths", &record.paths.join("\n")),
        ("changed", &record.changed.join(", ")),
        ("call id", &record.call_id),
        ("front", &record.front),
        ("agent", &record.agent),
        ("session", &record.session_id),
        ("sender", &record.sender),
        ("address", &record.address),
        ("folder", &record.working_dir),
        ("project", &record.project_dir),
    ];
    // The later lines of a value are indented, so that they can't imitate another field.
    let lines = fields.iter().flat_map(|(name, text)| {
        let names = [*name].into_iter().chain(std::iter::repeat(""));
        names.zip(text.lines()).map(|(name, text)| format!("{name:<9} {}\n", inert(text)))
    });
    lines.collect()
}

pub fn summary(counts: &[Count]) -> String {
    let heading =
        counts.first().map(|_| line(&SUMMARY_COLUMNS, SUMMARY_COLUMNS.map(|(title, _)| title)));
    let rows = counts.iter().map(|it| {
        let (day, count, decision) = (
            it.day.to_string(),
            it.count.to_string(),
            decision(it.decision, it.enforced, &it.plugin),
        );
        line(&SUMMARY_COLUMNS, [&day, &it.plugin, &decision, &count, &it.rule].map(String::as_str))
    });
    heading.into_iter().chain(rows).collect()
}

fn decision(decision: Decision, enforced: bool, plugin: &str) -> String {
    match decision {
        _ if enforced => decision.name().into(),
        // A failure that has no plugin and stopped nothing is the journal's count of lost records.
        Decision::Fail if plugin.is_empty() => "lost".into(),
        Decision::Fail => "fail open".into(),
        _ => format!("would {}", decision.name()),
    }
}

/// A cell that is too wide pushes the later ones aside.
fn line<const N: usize>(columns: &[(&str, usize); N], cells: [&str; N]) -> String {
    let mut line = String::with_capacity(200);
    for ((_, width), cell) in columns.iter().zip(cells) {
        let cell = inert(if cell.is_empty() { "-" } else { cell });
        line += &cell;
        line.extend(std::iter::repeat_n(' ', width.saturating_sub(cell.chars().count()) + 2));
    }
    line.truncate(line.trim_end().len());
    line + "\n"
}

/// An agent's text on one line, with nothing that a terminal would act on.
fn inert(text: &str) -> Cow<'_, str> {
    if text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
        return text.into();
    }
    output::plain(text)
        .replace(output::reorders_text, "")
        .replace('\n', " ↵ ")
        .replace('\t', " ")
        .into()
}

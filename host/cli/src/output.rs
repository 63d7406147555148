//! Prints results to stdout and everything else to stderr, without terminal control codes.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::OnceLock;

use anyhow::Result;
pub use praisonai_host_base::text::plain;
use serde::Serialize;

/// The reader of stdout has closed it, as `head` does. The command then ends with no message.
#[derive(Debug, thiserror::Error)]
#[error("the output was closed")]
pub struct ClosedPipe;

/// Treats a closed stdout as success, for a command that still has work to do or a code to return.
pub fn ignore_closed(printed: Result<()>) -> Result<()> {
    printed.or_else(|error| if error.is::<ClosedPipe>() { Ok(()) } else { Err(error) })
}

static RESERVED: OnceLock<File> = OnceLock::new();

/// Keeps stdout for the result. What a plugin prints then goes to stderr.
pub fn reserve() -> Result<()> {
    if RESERVED.get().is_none() {
        let _ = RESERVED.set(praisonai_host_base::stdio::reserve_output()?);
    }
    Ok(())
}

/// Prints a line of the result.
pub fn line(text: impl Display) -> Result<()> {
    write(&(plain(&text.to_string()).into_owned() + "\n"))
}

/// Prints the result as JSON, in which control codes are escaped.
pub fn json(value: &impl Serialize) -> Result<()> {
    write(&escape_codes(serde_json::to_string_pretty(value)? + "\n"))
}

/// Formats a value as one line of JSON, in which control codes are escaped.
pub fn json_line(value: &impl Serialize) -> Result<String> {
    Ok(escape_codes(serde_json::to_string(value)? + "\n"))
}

fn escape_codes(json: String) -> String {
    // JSON itself escapes only the codes below the space.
    let is_raw = |c: char| c.is_control() && c != '\n';
    if !json.contains(is_raw) {
        return json;
    }
    let escape = |c: char| if is_raw(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    json.chars().map(escape).collect()
}

/// Writes to stdout exactly as given.
pub fn write(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    let written = match RESERVED.get() {
        Some(mut reserved) => reserved.write_all(text.as_bytes()),
        None => stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()),
    };
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(ClosedPipe.into()),
        written => Ok(written?),
    }
}

/// Prints a line that is not part of the result.
pub fn note(text: impl Display) {
    let _ = writeln!(io::stderr().lock(), "{}", plain(&text.to_string()));
}

/// Puts untrusted text on one line, so that it can't imitate further lines of our output.
pub fn one_line(text: &str) -> String {
    plain(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Cuts `text` to at most `limit` characters, ending with `…` if it was longer.
pub fn shortened(text: &str, limit: usize) -> String {
    match text.chars().nth(limit) {
        None => text.to_owned(),
        Some(_) => text.chars().take(limit - 1).chain(['…']).collect(),
    }
}

/// Whether `c` changes the direction of the text after it, which can disguise a command.
pub fn reorders_text(c: char) -> bool {
    matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A path as the user would type it: relative, if it lies below the working directory.
pub fn path(path: &Path) -> String {
    let working_dir = std::env::current_dir().unwrap_or_default();
    let below = path.strip_prefix(working_dir).ok().filter(|below| *below != "");
    below.unwrap_or(path).display().to_string()
}

/// Prints a table. On a terminal, its cells wrap to fit.
pub fn table<const N: usize>(
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Result<()> {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::UTF8_FULL_CONDENSED).set_header(heading);
    table.set_content_arrangement(comfy_table::ContentArrangement::Dynamic);
    if RESERVED.get().is_some_and(|stdout| !stdout.is_terminal()) {
        table.force_no_tty();
    }
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| plain(&cell).into_owned())));
    line(table)
}

//! What a syntax must do to be edited in place, and the edits of lines that several need.

use std::ops::Range;

use anyhow::Result;
use serde_json::Value;

pub trait Format {
    fn parse(&self, text: &str) -> Result<Value>;

    /// Where the value under `keys` is written.
    fn span(&self, text: &str, keys: &[String]) -> Result<Range<usize>>;

    /// How to write `value` at the offset `at`.
    fn render(&self, text: &str, at: usize, value: &Value) -> String;

    fn insert(&self, text: &str, keys: &[String], value: &Value) -> Result<String>;

    fn remove(&self, text: &str, keys: &[String]) -> Result<String>;
}

pub fn replace(text: &str, range: Range<usize>, with: &str) -> String {
    [&text[..range.start], with, &text[range.end..]].concat()
}

/// The line ending that a file uses.
pub fn newline(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

pub fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |end| end + 1)
}

/// The offset of the line after the one that holds `at`, or the end of the text.
pub fn next_line(text: &str, at: usize) -> usize {
    text[at..].find('\n').map_or(text.len(), |end| at + end + 1)
}

/// Adds a line at `at`, which is the start of a line or the end of the text.
pub fn insert_line(text: &str, at: usize, line: &str) -> String {
    let parts =
        if line_start(text, at) == at { [line, newline(text)] } else { [newline(text), line] };
    replace(text, at..at, &parts.concat())
}

/// Removes the lines that hold `range`. A last line with no ending takes the one before it along.
pub fn remove_lines(text: &str, range: Range<usize>) -> String {
    let (start, end) = (line_start(text, range.start), next_line(text, range.end));
    let before = &text[..start];
    if text[..end].ends_with('\n') {
        return [before, &text[end..]].concat();
    }
    before.strip_suffix(newline(text)).unwrap_or(before).to_owned()
}

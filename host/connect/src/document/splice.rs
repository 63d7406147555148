//! What a syntax must do to be edited in place, and the edits of lines that several need.

use std::ops::Range;

use anyhow::Result;
use serde_json::Value;

pub const LINE_ENDS: [char; 2] = ['\r', '\n'];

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
    ["\r\n", "\n", "\r"].into_iter().find(|ending| text.contains(ending)).unwrap_or("\n")
}

pub fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind(LINE_ENDS).map_or(0, |end| end + 1)
}

/// The offset of the line after the one that holds `at`, or the end of the text.
pub fn next_line(text: &str, at: usize) -> usize {
    let Some(end) = text[at..].find(LINE_ENDS).map(|end| at + end) else { return text.len() };
    end + if text[end..].starts_with("\r\n") { 2 } else { 1 }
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
    if text[..end].ends_with(LINE_ENDS) {
        return [before, &text[end..]].concat();
    }
    without_line_ending(before).to_owned()
}

pub fn without_line_ending(text: &str) -> &str {
    text.strip_suffix("\r\n").or_else(|| text.strip_suffix(LINE_ENDS)).unwrap_or(text)
}

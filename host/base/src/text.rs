//! Makes other people's text safe to show, and short enough.

use std::borrow::Cow;

/// `text` without escape sequences, and without control codes other than newlines and tabs.
pub fn plain(text: &str) -> Cow<'_, str> {
    let is_code = |c: char| c.is_control() && c != '\n' && c != '\t';
    if !text.contains(is_code) {
        return text.into();
    }
    let pieces = anstream::adapter::strip_str(text).flat_map(str::chars);
    pieces.filter(|c| !is_code(*c)).collect::<String>().into()
}

/// The number, from 1, of the line that holds the byte at `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

/// At most about `limit` bytes of a text: its start and its end, and a line that says so.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let head = &text[..text.floor_char_boundary(limit / 2)];
    let tail = &text[text.ceil_char_boundary(text.len() - limit / 2)..];
    let cut = text.len() - head.len() - tail.len();
    format!("{head}\n[{cut} bytes are left out here]\n{tail}").into()
}

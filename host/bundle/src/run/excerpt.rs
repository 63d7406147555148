//! Bounds the text that a bundle's command passes on.

/// The most of one reason, notice or added context that is passed on.
const MAX_TEXT_BYTES: usize = 64 << 10;

pub(super) fn excerpt(text: &str) -> String {
    match text.trim() {
        text if text.len() <= MAX_TEXT_BYTES => text.to_owned(),
        text => format!("{} [cut short]", &text[..text.floor_char_boundary(MAX_TEXT_BYTES)]),
    }
}

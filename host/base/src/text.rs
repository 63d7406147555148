//! Makes other people's text safe to show.

use std::borrow::Cow;

/// Text without what a terminal would act on: escape sequences, and other control codes but line
/// ends and tabs.
pub fn plain(text: &str) -> Cow<'_, str> {
    let is_code = |c: char| c.is_control() && c != '\n' && c != '\t';
    if !text.contains(is_code) {
        return text.into();
    }
    let pieces = anstream::adapter::strip_str(text).flat_map(str::chars);
    pieces.filter(|c| !is_code(*c)).collect::<String>().into()
}

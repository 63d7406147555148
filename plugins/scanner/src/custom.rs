//! The search for the user's own patterns.

use crate::class::Class;
use crate::found::Found;
use crate::pattern::Pattern;
use crate::view::View;

/// A pattern sees one line at a time, so a stream waits for the end of each.
pub(crate) fn search(
    view: &View<'_>,
    from: usize,
    patterns: &[Pattern],
    found: &mut Found,
) -> usize {
    if patterns.is_empty() {
        return view.text.len();
    }
    let mut start = from;
    for line in view.text[from..].split_inclusive('\n') {
        if !view.is_whole && !line.ends_with('\n') {
            break;
        }
        for (index, pattern) in patterns.iter().enumerate() {
            for value in pattern.values(line.trim_end_matches(['\r', '\n'])) {
                found.add(view, start + value.start..start + value.end, Class::Pattern(index));
            }
        }
        start += line.len();
    }
    start
}

//! Finds the labels that a model has copied too badly to have a label's shape, or has made up.

use std::collections::HashSet;
use std::ops::Range;

use praisonai_scanner::{Labels, LookAlike, ids};

use crate::vault::{Meaning, Vault};

/// The look-alikes in `text` that don't have a label's shape.
pub(crate) fn look_alikes(labels: &Labels, text: &str) -> Vec<LookAlike> {
    let mut found: Vec<_> = labels.look_alikes(text).collect();
    if !found.is_empty() {
        let whole = labels.find(text);
        found.retain(|it| !overlaps(&whole, &it.range));
    }
    found
}

/// The first part of a call's `text` that is a damaged or invented label. `whole` are the ranges
/// that have a valid label's shape.
pub(crate) fn find(
    labels: &Labels,
    vault: &Vault,
    tenant: &str,
    text: &str,
    whole: &[Range<usize>],
) -> Option<Range<usize>> {
    // Each is looked up once, since that may ask a server.
    let mut tried = HashSet::new();
    let mut constants = None;
    let look_alike = labels.look_alikes(text).find(|it| {
        let mut is_constant = || {
            constants
                .get_or_insert_with(|| bare_words(labels, text))
                .contains(&text[it.name.clone()])
        };
        !overlaps(whole, &it.range)
            && (it.has_id || !(is_syntax(text, &it.range) || is_constant()))
            && tried.insert(&text[it.range.clone()])
            && !vault.was_seen(tenant, &text[it.range.clone()])
    });
    let is_in_use = |id: &str| {
        let mut labels =
            labels.names().iter().map(|name| format!("[{name}_{}]", id.to_ascii_lowercase()));
        labels.any(|label| matches!(vault.meaning(tenant, &label), Meaning::Value(_)))
    };
    look_alike.map(|it| it.range).or_else(|| {
        let mut apart = ids(text).filter(|id| !overlaps(whole, id));
        apart.find(|id| tried.insert(&text[id.clone()]) && is_in_use(&text[id.clone()]))
    })
}

/// Whether the brackets are an index, a computed key or a link, as in `row[EMAIL]` or `{[KEY]: 1}`.
fn is_syntax(text: &str, range: &Range<usize>) -> bool {
    let (before, after) = (&text[..range.start], text[range.end..].trim_start_matches(['\\', ']']));
    let ends_escape = before.ends_with(r"\n") || before.ends_with(r"\t");
    before.ends_with(|c: char| c.is_alphanumeric() || "_)].{".contains(c)) && !ends_escape
        || after.starts_with('(')
        || after.starts_with(": ")
}

/// The labels' names that `text` also has outside brackets, as a program has its constants.
fn bare_words<'a>(labels: &'a Labels, text: &str) -> HashSet<&'a str> {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let is_bare = |name: &&str| {
        text.match_indices(*name).any(|(at, _)| {
            let after = text[at + name.len()..].trim_start_matches(' ');
            // `EMAIL = "[EMAIL]"` and `KEY=[KEY]` assign what the label stood for.
            let is_given_label =
                after.trim_start_matches([' ', '=', ':', '"', '\'']).starts_with('[');
            !text[..at].ends_with(|c| is_in_word(c) || c == '[')
                && !text[at + name.len()..].starts_with(is_in_word)
                && !is_given_label
        })
    };
    labels.names().iter().map(String::as_str).filter(is_bare).collect()
}

fn overlaps(sorted: &[Range<usize>], range: &Range<usize>) -> bool {
    let next = sorted.partition_point(|it| it.end <= range.start);
    sorted.get(next).is_some_and(|it| it.start < range.end)
}

//! Hides the parts of a reason that quote text which the journal leaves out of the call.
//!
//! A guard's reason is free text, and may repeat the content of a file, a secret, or a value that
//! an editor put in. Texts are compared by their words, so that quotes and escapes don't matter.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use praisonai_host_runtime::record::Call;
use praisonai_plugin_api::{Map, Value};

/// What stands in place of text that is left out.
pub(crate) const HIDDEN: &str = "[hidden]";

/// This many words in a row count as a quotation. Fewer may be chance.
const RUN: usize = 3;

/// `reason` without what it quotes from `call`, unless that is among the `shown` texts anyway.
pub(crate) fn without_quotes(reason: &str, call: &Call, shown: &[&str]) -> String {
    let places: Vec<_> = words(reason).collect();
    let said: Vec<_> = places.iter().map(|place| &reason[place.clone()]).collect();
    // Words are compared by the position at which the reason first has them.
    let numbers: HashMap<_, _> =
        said.iter().enumerate().rev().map(|(at, word)| (*word, at)).collect();
    let numbered = |word: &&str| numbers.get(word).copied();
    let said: Vec<_> = said.iter().map(numbered).collect();
    let mut suspects: HashSet<_> = (1..=RUN).flat_map(|length| said.windows(length)).collect();
    for text in shown {
        let shown: Vec<_> = words(text).map(|place| numbered(&&text[place])).collect();
        suspects.retain(|run| !shown.windows(run.len()).any(|it| it == *run));
    }
    if suspects.is_empty() {
        return reason.into();
    }

    let (mut quoted, mut sent) = (HashSet::new(), HashSet::new());
    let mut find = |line: &[&str], is_telling: &mut dyn FnMut(&str, usize) -> bool| {
        let numbers: Vec<_> = line.iter().map(numbered).collect();
        let alone = line.iter().zip(numbers.chunks(1));
        let alone = alone.filter(|(word, number)| number[0].is_some_and(|it| is_telling(word, it)));
        let runs = numbers.windows(RUN.min(line.len())).chain(alone.map(|(_, number)| number));
        let runs = runs.filter(|run| !run.contains(&None));
        quoted.extend(runs.filter_map(|run| suspects.get(run).copied()));
    };
    each_line(&call.sent.input, &mut |line| {
        find(line, &mut |word, number| {
            sent.insert(number);
            is_unusual(word)
        });
    });
    // Any word that an editor put in may be a private value.
    if let Some(edited) = &call.edited {
        each_line(edited, &mut |line| find(line, &mut |_, number| !sent.contains(&number)));
    }

    let runs = (1..=RUN).flat_map(|length| said.windows(length).zip(places.windows(length)));
    let runs = runs.filter(|(run, _)| quoted.contains(run));
    let hidden = runs.map(|(_, places)| places[0].start..places[places.len() - 1].end);
    replace_all(reason, hidden.collect(), HIDDEN)
}

/// `text` with `filler` in place of each range, or of each group of ranges that overlap.
pub(crate) fn replace_all(text: &str, mut ranges: Vec<Range<usize>>, filler: &str) -> String {
    ranges.sort_by_key(|range| range.start);
    let (mut replaced, mut end) = (String::new(), None);
    for range in ranges.into_iter().filter(|range| !range.is_empty()) {
        if end.is_none_or(|end| range.start > end) {
            replaced.extend([&text[end.unwrap_or(0)..range.start], filler]);
        }
        end = end.max(Some(range.end));
    }
    replaced + &text[end.unwrap_or(0)..]
}

/// Whether a word is rare enough that two texts would hardly share it by chance.
fn is_unusual(word: &str) -> bool {
    word.len() >= 12
        || word.len() >= 4 && word.contains(char::is_numeric)
        || word.len() >= 6 && word.chars().skip(1).any(char::is_uppercase)
}

/// Visits the words of each line that has any, of each text in `input`.
fn each_line(input: &Map, visit: &mut dyn FnMut(&[&str])) {
    let (mut values, mut line): (Vec<&Value>, _) = (input.values().collect(), Vec::new());
    while let Some(value) = values.pop() {
        match value {
            Value::Array(list) => values.extend(list.iter()),
            Value::Object(map) => values.extend(map.values()),
            _ => {}
        }
        for text in value.as_str().into_iter().flat_map(str::lines) {
            line.clear();
            line.extend(words(text).map(|place| &text[place]));
            if !line.is_empty() {
                visit(&line);
            }
        }
    }
}

/// The ranges of the words in `text`. The letter of an escape such as `\n` is not part of a word.
fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        loop {
            let mut start = end + text[end..].find(char::is_alphanumeric)?;
            let rest = &text[start..];
            end = start + rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(rest.len());
            start +=
                usize::from(text[..start].ends_with('\\') && rest.starts_with(['n', 'r', 't']));
            if start < end {
                return Some(start..end);
            }
        }
    })
}

//! Keeps very long lists of numbers as text.
//!
//! A parsed number takes 32 bytes, where its text may take two. So if a body has very many, each
//! long list is [cut](cut) out before the body is parsed, and a short *mark* takes its place.
//! Plugins are [shown](Cut::show) every digit, as `["numbers: 1,2,3"]`. On the way upstream that
//! text becomes [a mark](Lists::hide) again, and the mark becomes [the list](Lists::put_back).

use std::ops::Range;

use axum::body::Bytes;
use foldhash::HashMap;
use hifijson::SliceLexer;
use hifijson::str::LexAlloc;
use memchr::memmem;
use praisonai_host::payload::BeforeLlm;
use praisonai_plugin_api::{Text, Value};
use serde::de::IgnoredAny;

use crate::survey::{MANY_VALUES, Span, Survey};

/// What a list's text starts with when plugins see it.
const LABEL: &str = "numbers: ";
/// The length of a list's index, which ends its mark.
const INDEX_DIGITS: usize = 8;

/// The lists that were cut out of a body, without their brackets.
pub(crate) struct Cut {
    /// What each mark starts with. It is random, so that no client can write a mark.
    prefix: String,
    lists: Vec<Bytes>,
}

/// The same lists, within the texts that plugins see. So each is in memory only once.
pub(crate) struct Lists {
    prefix: String,
    lists: Vec<(Text, Range<usize>)>,
}

/// Returns `json` with marks in place of its long lists, if those have very many numbers.
pub(crate) fn cut(json: &Bytes, survey: &Survey) -> Option<(Bytes, Cut)> {
    let mut random = [0; 12];
    getrandom::fill(&mut random).ok()?;
    let mut cut = Cut { prefix: hex::encode(random), lists: Vec::new() };
    let short = cut.shorten(json, &survey.spans);
    let commas: usize = cut.lists.iter().map(|list| memchr::memchr_iter(b',', list).count()).sum();
    (commas > MANY_VALUES).then(|| (short.into(), cut))
}

impl Cut {
    /// What is faulty stays, for the parser to explain.
    fn shorten(&mut self, json: &Bytes, spans: &[(Span, Range<usize>)]) -> Vec<u8> {
        let (mut short, mut copied) = (Vec::new(), 0);
        for (span, range) in spans {
            let shortened = match span {
                Span::Numbers => self.take(json.slice(range.clone())),
                Span::Arguments => self.shorten_arguments(&json[range.clone()]),
            };
            if let Some(shortened) = shortened {
                short.extend_from_slice(&json[copied..range.start]);
                short.extend_from_slice(shortened.as_bytes());
                copied = range.end;
            }
        }
        short.extend_from_slice(&json[copied..]);
        short
    }

    fn take(&mut self, list: Bytes) -> Option<String> {
        serde_json::from_slice::<IgnoredAny>(&list).ok()?;
        self.lists.push(list.slice(1..list.len() - 1));
        Some(format!(r#"["{}"]"#, mark(&self.prefix, self.lists.len() - 1)))
    }

    /// `serde_json` would make two copies of the string, where this lexer makes one.
    fn shorten_arguments(&mut self, string: &[u8]) -> Option<String> {
        let json = Bytes::from(SliceLexer::new(&string[1..]).str_string().ok()?.into_owned());
        let mut spans = Survey::of(&json).spans;
        spans.retain(|(span, _)| *span == Span::Numbers);
        if spans.is_empty() {
            return None;
        }
        // In text that is no JSON, a mark might not stand where a list can go back.
        serde_json::from_slice::<IgnoredAny>(&json).ok()?;
        serde_json::to_string(str::from_utf8(&self.shorten(&json, &spans)).ok()?).ok()
    }

    /// Returns the request with each list's text in place of its mark.
    pub fn show(self, request: &BeforeLlm) -> (BeforeLlm, Lists) {
        let Self { prefix, lists } = self;
        let mut places = vec![None; lists.len()];
        let shown = with_texts(request, &mut |text| {
            let (mut shown, mut copied, mut ranges) = (String::new(), 0, Vec::new());
            for (mark, index) in marks(&prefix, text.as_bytes()) {
                shown.extend([&text[copied..mark.start], LABEL]);
                ranges.push((index, push_on_one_line(&mut shown, &lists[index], text.len())));
                copied = mark.end;
            }
            let shown = (copied > 0).then(|| Text::from(shown + &text[copied..]))?;
            for (index, range) in ranges {
                places[index] = Some((shown.clone(), range));
            }
            Some(shown)
        });
        let places = places.into_iter().zip(lists).map(|(place, list)| {
            place.unwrap_or_else(|| {
                let mut text = String::new();
                let range = push_on_one_line(&mut text, &list, 0);
                (text.into(), range)
            })
        });
        (shown, Lists { lists: places.collect(), prefix })
    }
}

impl Lists {
    /// Returns the request with a mark for each list that plugins have left as it was. A list that
    /// they changed stays text.
    pub fn hide(&self, request: &BeforeLlm) -> BeforeLlm {
        let indices: HashMap<_, _> = (0..self.lists.len()).map(|it| (self.list(it), it)).collect();
        with_texts(request, &mut |text| {
            let (mut hidden, mut copied) = (String::new(), 0);
            for start in memmem::find_iter(text.as_bytes(), LABEL) {
                let rest = &text[start + LABEL.len()..];
                let list = &rest[..rest.find(['"', '\\', ':']).unwrap_or(rest.len())];
                if let Some(index) = indices.get(list) {
                    hidden.extend([&text[copied..start], &mark(&self.prefix, *index)]);
                    copied = start + LABEL.len() + list.len();
                }
            }
            (copied > 0).then(|| (hidden + &text[copied..]).into())
        })
    }

    /// Returns `json` with each list in place of its mark.
    pub fn put_back(&self, json: &[u8]) -> Bytes {
        let (mut pieces, mut copied) = (Vec::new(), 0);
        for (mark, index) in marks(&self.prefix, json) {
            let (before, after) = (&json[copied..mark.start], &json[mark.end..]);
            // In a call's arguments, which are JSON in a string, the quotes are escaped.
            let quotes = [(r#"[""#, r#""]"#), (r#"[\""#, r#"\"]"#)].iter().find(|(open, close)| {
                before.ends_with(open.as_bytes()) && after.starts_with(close.as_bytes())
            });
            // Without them, an editor has copied the text to another place.
            let (quote, label) = quotes.map_or((0, LABEL), |(open, _)| (open.len() - 1, ""));
            let before = &before[..before.len() - quote];
            pieces.extend([before, label.as_bytes(), self.list(index).as_bytes()]);
            copied = mark.end + quote;
        }
        pieces.push(&json[copied..]);
        pieces.concat().into()
    }

    fn list(&self, index: usize) -> &str {
        let (text, range) = &self.lists[index];
        &text[range.clone()]
    }
}

fn mark(prefix: &str, index: usize) -> String {
    format!("{prefix}{index:0INDEX_DIGITS$}")
}

/// Where each mark is, and the index of its list.
fn marks<'a>(prefix: &'a str, text: &'a [u8]) -> impl Iterator<Item = (Range<usize>, usize)> {
    memmem::find_iter(text, prefix).filter_map(|start| {
        let digits = text[start + prefix.len()..].get(..INDEX_DIGITS)?;
        let index = str::from_utf8(digits).ok()?.parse().ok()?;
        Some((start..start + prefix.len() + INDEX_DIGITS, index))
    })
}

/// Appends a list in a form that can stand in a JSON string unescaped, and returns where it is.
fn push_on_one_line(text: &mut String, list: &[u8], more_bytes: usize) -> Range<usize> {
    let start = text.len();
    text.reserve(list.len() + more_bytes);
    text.extend(String::from_utf8_lossy(list).split(['\n', '\r', '\t']));
    start..text.len()
}

/// The request with each string replaced by what `edit` gives for it, if anything.
fn with_texts(request: &BeforeLlm, edit: &mut dyn FnMut(&Text) -> Option<Text>) -> BeforeLlm {
    fn visit(value: &mut Value, edit: &mut dyn FnMut(&Text) -> Option<Text>) {
        match value {
            Value::String(text) => *text = edit(text).unwrap_or_else(|| text.clone()),
            Value::Array(list) => list.as_mut_slice().iter_mut().for_each(|it| visit(it, edit)),
            Value::Object(map) => map.iter_mut().for_each(|(_, it)| visit(it, edit)),
            _ => {}
        }
    }
    let mut request = request.clone();
    let lists = request.messages.as_mut_slice().iter_mut().chain(request.tools.as_mut_slice());
    lists.chain(request.params.iter_mut().map(|(_, it)| it)).for_each(|it| visit(it, edit));
    request
}

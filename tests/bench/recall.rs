//! What `pii_guardrail` finds and what it wrongly finds, beside Presidio's pattern recognisers.

use std::ops::Range;

use praisonai_plugin_pii_guardrail::PiiGuardrail;
use serde::Deserialize;

use crate::peers::Peers;
use crate::report::{Row, Unit};

const KINDS: [&str; 6] = ["email", "phone", "card", "iban", "ssn", "secret"];
/// The least share of the public set's values that is to be hidden, in percent.
const WANTED: [(&str, f64); 2] = [("card", 95.0), ("phone", 80.0)];

#[derive(Deserialize)]
struct Sets {
    public: Vec<Sample>,
    generated: Vec<Sample>,
    source: Vec<Sample>,
}

#[derive(Deserialize)]
struct Sample {
    text: String,
    private: Vec<Span>,
    presidio: Vec<Span>,
    #[serde(skip)]
    ours: Vec<Span>,
}

/// A start and an end in bytes, and a kind.
#[derive(Deserialize)]
struct Span(usize, usize, String);

impl Span {
    fn range(&self) -> Range<usize> {
        self.0..self.1
    }
}

type Finder = fn(&Sample) -> &[Span];
const FINDERS: [Finder; 2] = [|sample| &sample.ours, |sample| &sample.presidio];

pub fn rows(peers: &Peers) -> Vec<Row> {
    let Some(sets) = peers.run(["pii"]) else {
        eprintln!("Its samples are installed with Presidio, so it needs --peers.");
        return Vec::new();
    };
    let Sets { mut public, mut generated, mut source } = serde_json::from_value(sets).unwrap();
    let guard = PiiGuardrail::default();
    for sample in public.iter_mut().chain(&mut generated).chain(&mut source) {
        let found = guard.find(&sample.text).into_iter();
        let span =
            |(at, kind): (Range<_>, _)| Span(at.start, at.end, format!("{kind:?}").to_lowercase());
        sample.ours = found.map(span).collect();
    }
    let mut rows = Vec::new();
    for (name, set) in [("public", &public), ("generated", &generated)] {
        rows.extend(KINDS.iter().filter_map(|kind| recall(name, set, kind)));
        rows.push(alarms(format!("False alarms in {} {name} samples", set.len()), set, &[]));
    }
    for (kind, wanted) in WANTED {
        let row = Row::new(
            format!("Hidden of the public set: {kind}"),
            hidden(&public, kind)[0],
            Unit::Percent,
        );
        rows.push(row.against("What is wanted", wanted).target(1.0));
    }
    let lines: usize = source.iter().map(|file| file.text.lines().count()).sum();
    for kinds in [&["email"][..], &["phone", "card", "iban", "ssn"], &["key", "secret"]] {
        rows.push(alarms(
            format!("Found in {lines} lines of source: {}", kinds.join(", ")),
            &source,
            kinds,
        ));
    }
    rows
}

fn values<'a>(set: &'a [Sample], kind: &'a str) -> impl Iterator<Item = (&'a Sample, &'a Span)> {
    let all = set.iter().flat_map(|sample| sample.private.iter().map(move |span| (sample, span)));
    all.filter(move |(_, span)| span.2 == kind)
}

fn recall(name: &str, set: &[Sample], kind: &str) -> Option<Row> {
    let count = values(set, kind).count();
    (count > 0).then(|| {
        let [ours, theirs] = hidden(set, kind);
        Row::new(format!("Hidden of {count} {name} values: {kind}"), ours, Unit::Percent)
            .against("Presidio", theirs)
    })
}

/// For each finder, the percentage of values of which no letter or digit is left.
fn hidden(set: &[Sample], kind: &str) -> [f64; 2] {
    FINDERS.map(|found| {
        let is_hidden = |(sample, span): &(&Sample, &Span)| {
            let mut telling =
                span.range().filter(|at| sample.text.as_bytes()[*at].is_ascii_alphanumeric());
            telling.all(|at| found(sample).iter().any(|it| it.range().contains(&at)))
        };
        100.0 * values(set, kind).filter(is_hidden).count() as f64
            / values(set, kind).count() as f64
    })
}

/// Counts the findings of `kinds`, or of any kind, that touch nothing which is marked as private.
fn alarms(work: String, set: &[Sample], kinds: &[&str]) -> Row {
    let [ours, theirs] = FINDERS.map(|found| {
        let count = |sample: &Sample| {
            let is_unmarked =
                |it: &&Span| sample.private.iter().all(|span| span.1 <= it.0 || it.1 <= span.0);
            let of_kind =
                found(sample).iter().filter(|it| kinds.is_empty() || kinds.contains(&&*it.2));
            of_kind.filter(is_unmarked).count()
        };
        set.iter().map(count).sum::<usize>() as f64
    });
    Row::new(work, ours, Unit::Count).against("Presidio", theirs)
}

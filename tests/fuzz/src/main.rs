//! Fuzzes the parsers that this project wrote itself. An input's first byte picks one.
//!
//! `docs/limits.md` has the command. Set `PARSER` to a name in [`PARSERS`] to fuzz only that one.
//! `library` gets far only from a seed: one byte, and then a small library.
#![no_main]

mod files;
mod streams;
mod texts;
// No public function reads a frame.
#[allow(dead_code)]
#[path = "../../../host/loader/src/worker/wire.rs"]
mod frames;
// Nor does one decode a stream. These modules find each other at the root of their crate.
#[allow(dead_code, unused_imports)]
#[path = "../../../host/gateway/src"]
mod gateway {
    pub(crate) mod caller;
    pub(crate) mod calls;
    pub(crate) mod json;
    pub(crate) mod parts;
    pub(crate) mod refusal;
    pub(crate) mod review;
    pub(crate) mod run;
    pub(crate) mod turn;
    pub(crate) mod wire;
}

use std::sync::LazyLock;

use gateway::{caller, calls, json, parts, refusal, review, run, turn, wire};

type Parser = fn(&[u8]);

const PARSERS: [(&str, Parser); 11] = [
    ("json", texts::json),
    ("manifest", texts::manifest),
    ("frame", texts::frame),
    ("pii", texts::pii),
    ("stream", streams::stream),
    ("shell", texts::shell),
    ("source", files::source),
    ("library", files::library),
    ("header", files::header),
    ("command", files::command),
    ("matcher", files::matcher),
];

static CHOSEN: LazyLock<Option<usize>> = LazyLock::new(|| {
    let wanted = std::env::var("PARSER").ok()?;
    Some(PARSERS.iter().position(|(name, _)| *name == wanted).expect("PARSER names no parser"))
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let [first, rest @ ..] = input {
        PARSERS[CHOSEN.unwrap_or(usize::from(*first) % PARSERS.len())].1(rest);
    }
});

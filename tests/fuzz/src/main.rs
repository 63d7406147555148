//! Fuzzes the parsers that this project wrote itself. An input's first byte picks one.
//!
//! `docs/limits.md` has the command. Set `PARSER` to a name in [`PARSERS`] to fuzz only that one.
//! `library` gets far only from a seed: one byte, and then a small library.
#![no_main]

mod files;
mod texts;
// No public function reads a frame.
#[allow(dead_code)]
#[path = "../../../host/loader/src/worker/wire.rs"]
mod wire;

use std::sync::LazyLock;

type Parser = fn(&[u8]);

const PARSERS: [(&str, Parser); 9] = [
    ("json", texts::json),
    ("manifest", texts::manifest),
    ("frame", texts::frame),
    ("pii", texts::pii),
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

//! Parsers that read from memory.

use std::sync::LazyLock;

use praisonai_host::Scope;
use praisonai_host::api::Value;
use praisonai_host::api::manifest::Manifest;
use praisonai_host::testing::Harness;
use praisonai_host_tools::pattern::{Anchors, CommandPattern, PathPattern, Script};
use praisonai_host_tools::{Folders, path, shell};
use praisonai_plugin_pii_guardrail::{PiiGuardrail, plugin};

use crate::frames::{self, Message};

/// It reads what `serde_json` reads, and what it writes reads back the same.
pub fn json(bytes: &[u8]) {
    let theirs = serde_json::from_slice::<serde_json::Value>(bytes);
    match (Value::from_slice(bytes), theirs) {
        (Ok(ours), theirs) => {
            let written = ours.to_json();
            assert_eq!(written.parse::<Value>().unwrap().to_json(), written);
            match theirs {
                Ok(theirs) => assert_eq!(written.parse::<serde_json::Value>().unwrap(), theirs),
                Err(error) => assert!(error.to_string().contains("out of range"), "{error}"),
            }
        }
        (Err(error), Ok(_)) => assert!(error.to_string().contains("deeper"), "{error}"),
        (Err(_), Err(_)) => {}
    }
}

pub fn manifest(bytes: &[u8]) {
    let _ = Manifest::from_section(bytes);
    let _ =
        Manifest::from_section(&[br#"{"kind":"plugin","name":"p"}"#, &b"\n"[..], bytes].concat());
}

/// What is read can be written, and reads back the same.
pub fn frame(bytes: &[u8]) {
    let Ok(message) = frames::read(bytes) else { return };
    let mut frame = Vec::new();
    match &message {
        Message::Call(request) => frames::write_call(&mut frame, request.envelope, &request.call()),
        Message::Reply(reply) => frames::write_reply(&mut frame, reply.as_ref()),
    }
    .unwrap();
    assert_eq!(frames::read(&frame[frames::HEADER..]), Ok(message));
}

/// A text is redacted alike wherever it is cut, which is at each `|`.
pub fn pii(bytes: &[u8]) {
    static HARNESS: LazyLock<Harness> = LazyLock::new(|| Harness::linked(plugin()));
    let text = String::from_utf8_lossy(bytes);
    let mut stream = HARNESS.load().unwrap().snapshot().text_stream(&Scope::default());
    let mut passed = String::new();
    for piece in text.split('|') {
        passed += &stream.piece(piece).unwrap();
    }
    passed += &stream.last("").unwrap();
    assert_eq!(passed, PiiGuardrail::default().redact(&text.replace('|', "")));
}

/// A script's paths are absolute, and its last line can be matched against it as a pattern.
pub fn shell(bytes: &[u8]) {
    let (text, mut effects) = (String::from_utf8_lossy(bytes), Default::default());
    shell::read_script(&text, &Folders::default(), &mut effects);
    assert!(effects.is_opaque || !effects.has_unknown_program);
    let (line, anchors) = (text.lines().last().unwrap_or_default(), Anchors::new("", ""));
    let (command, paths) = (CommandPattern::new(line), PathPattern::new([line]));
    let script = Script::new(&text, &effects, &anchors);
    let _ = (command.may_match(&script), command.covers_text(&script));
    script.is_covered_by(&[&command]);
    for found in effects.reads.iter().chain(&effects.writes) {
        assert!(found.starts_with('/') || found.get(1..3) == Some(":/"), "{found}");
        let file = anchors.file(path::absolute(found, &anchors.folders()));
        let _ = (paths.may_match(&file, &anchors), paths.covers(&file, &anchors));
        paths.may_lie_in(&file, &anchors);
    }
}

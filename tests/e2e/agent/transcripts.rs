//! Conversations on disk.

use std::fs;
use std::path::{Path, PathBuf};

use praisonai_host_agent::Transcript;
use praisonai_tests::model_server::Reply;
use praisonai_tests::scratch::{Scratch, assert_mentions};

use super::*;

/// Stores a conversation of two runs.
fn stored(agent: &Agent, scratch: &Scratch) -> PathBuf {
    let transcript = Transcript::create(&scratch.path("transcripts"), Path::new("/project"));
    let (path, session) = (transcript.path().to_owned(), agent.session_in(transcript));
    for prompt in ["One é", "Two é"] {
        session.run(prompt).wait().unwrap();
    }
    assert_mentions(Transcript::open(&path).unwrap_err(), &["another session has it open"]);
    path
}

/// A copy, since a process that another test forks may hold the original's lock for a moment.
fn open(
    scratch: &Scratch,
    name: impl ToString,
    bytes: impl AsRef<[u8]>,
) -> Result<Transcript, praisonai_host_agent::Error> {
    Transcript::open(&scratch.write(name.to_string(), bytes))
}

#[test]
fn a_kill_at_any_byte_of_a_write_loses_only_that_run() {
    let (server, scratch) = (ModelServer::answering(|_| Reply::text("Yes")), Scratch::new());
    let agent = agent(&server, []);
    let whole = fs::read(stored(&agent, &scratch)).unwrap();
    let last_line = whole[..whole.len() - 1].iter().rposition(|byte| *byte == b'\n').unwrap();
    for length in last_line..=whole.len() {
        let session = agent.session_in(open(&scratch, length, &whole[..length]).unwrap());
        let survivors = if length >= whole.len() - 1 { 4 } else { 2 };
        assert_eq!(session.history().len(), survivors, "cut at {length}");
        if length % 16 == 0 || length >= whole.len() - 1 {
            session.run("Three").wait().unwrap();
            let after = fs::read(scratch.path(length.to_string())).unwrap();
            let reopened = open(&scratch, format!("{length}-after"), after).unwrap();
            assert_eq!(agent.session_in(reopened).history(), session.history());
        }
    }
}

#[test]
fn a_transcript_is_private_versioned_and_checked() {
    let (server, scratch) = (ModelServer::answering(|_| Reply::text("Yes")), Scratch::new());
    let agent = agent(&server, []);
    let path = stored(&agent, &scratch);
    #[cfg(unix)]
    for (path, mode) in [(&*path, 0o600), (path.parent().unwrap(), 0o700)] {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, mode);
    }
    let text = fs::read_to_string(&path).unwrap();
    let resaved = format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
    assert_eq!(agent.session_in(open(&scratch, "resaved", resaved).unwrap()).history().len(), 4);
    for (bad, phrase) in [
        (text.replace("\"version\":1", "\"version\":2"), "version 2"),
        (text.replace("\"keep\":0", "\"keep\""), "line 2 is damaged"),
        ("notes".into(), "not a transcript"),
    ] {
        assert_mentions(open(&scratch, phrase, &bad).unwrap_err(), &[phrase]);
        assert_eq!(fs::read_to_string(scratch.path(phrase)).unwrap(), bad, "it is left alone");
    }
    let folder = path.parent().unwrap();
    assert_eq!(Transcript::latest(folder, Path::new("/project")).as_ref(), Some(&path));
    assert_eq!(Transcript::latest(folder, Path::new("/elsewhere")), None);
}

#[test]
fn a_compacted_conversation_resumes_compacted() {
    let server = ModelServer::answering(|request| match request.text().contains("Summarise") {
        true => Reply::text("Small talk"),
        false => Reply::text("blah ".repeat(100)),
    });
    let agent =
        builder(&server, MODELS[0]).settings(Settings { context_tokens: 100, ..quick() }).build();
    let scratch = Scratch::new();
    let copy = open(&scratch, "copy", fs::read(stored(&agent, &scratch)).unwrap()).unwrap();
    let history = agent.session_in(copy).history();
    assert_mentions(&history[0], &["Small talk"]);
    assert_eq!((history.len(), history[1]["content"].as_str()), (3, Some("Two é")));
}

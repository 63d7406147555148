//! Streams that are cut at any byte.

use praisonai_tests::model_server::{ModelServer, Reply};
use serde_json::json;

use super::denials::wall;
use super::rig::{Api, Rig, idle_guards};
use super::talk::read;
use crate::dispatch::manager;

/// The prompt is a seed. The model calls a tool that is denied, and then one that is not.
fn model(cut: fn(Reply, u64) -> Reply) -> ModelServer {
    ModelServer::answering(move |request| {
        let lines = read(request);
        let seed: u64 = lines[0].trim_start_matches("user: ").parse().unwrap();
        let reply = match lines.iter().filter(|line| line.starts_with("result")).count() {
            0 => Reply::pieces(["Grüße 🙂 ada@exa", "mple.com."]).and_call("push", r#"{"to":"é"}"#),
            1 => Reply::pieces(["So ", "then."]).and_call("edit", r#"{"to":"é"}"#),
            _ => Reply::text("Done."),
        };
        cut(reply.after_thinking("Hm, ü."), seed + lines.len() as u64)
    })
}

/// One that guards calls, one that also redacts text as it streams, and one that holds it all.
pub fn rigs(cut: fn(Reply, u64) -> Reply) -> impl Iterator<Item = Rig> {
    idle_guards().into_iter().skip(1).zip([false, true, true]).map(move |(guards, redacts)| {
        let rig = Rig::with(manager([wall(), guards]), model(cut), |_, _| ());
        if redacts {
            rig.manager.register(praisonai_plugin_pii_guardrail::plugin()).unwrap();
        }
        rig
    })
}

#[test]
fn the_answer_is_the_same_wherever_its_frames_begin() {
    for rig in rigs(Reply::cut_anywhere) {
        for (api, seed) in Api::ALL.into_iter().flat_map(|api| (0..10).map(move |seed| (api, seed)))
        {
            let got = rig.ask((api, true), &format!("{seed}00"));
            let text = got.text().replace("\n\n", "");
            assert!(text.starts_with("Grüße 🙂 ") && text.ends_with(".So then."), "{text}");
            assert_eq!(text.contains("ada@example.com"), !rig.manager.is_enabled("pii_guardrail"));
            assert_eq!(got.calls(), json!([["edit", {"to": "é"}]]));
        }
    }
}

#[test]
fn a_stream_that_ends_anywhere_is_an_error_and_leaks_nothing() {
    for rig in rigs(Reply::ending_anywhere) {
        for (api, seed) in Api::ALL.into_iter().flat_map(|api| (0..40).map(move |seed| (api, seed)))
        {
            let got = rig.ask((api, true), &format!("{seed}00"));
            assert!(got.error().is_some() || got.text().ends_with("So then."), "{got:?}");
            assert!(!got.body.contains("push"), "{got:?}");
            assert!(
                !(got.body.contains("ada@") && rig.manager.is_enabled("pii_guardrail")),
                "{got:?}"
            );
        }
    }
}

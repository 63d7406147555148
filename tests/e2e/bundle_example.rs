//! The example bundle and the manual, through the binary.
#![cfg(unix)]

use std::fs;

use praisonai_tests::bundled::{AWKWARD, offered, said};
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use praisonai_tests::{built, transcript};
use serde_json::json;

const NEXT_VERSION: &str = "mcp__plugin_release-kit_versions__next_version";

#[test]
fn all_five_parts_work_in_run_chat_and_code() {
    const PROMPT: &str = "/release-kit:draft 1.4.2 minor";
    for command in ["run", "chat", "code"] {
        let scratch = Scratch::new();
        let example = built::examples().with_file_name("release-kit");
        let mut copy = std::process::Command::new("cp");
        Ran::of(copy.arg("-R").arg(example).arg(scratch.user_plugins().join(AWKWARD))).success();
        scratch.configure("enabled: [release-kit, workspace]");
        let model = ModelServer::start([
            Reply::call(NEXT_VERSION, json!({"version": "1.4.2", "part": "minor"}))
                .and_call("terminal", json!({"command": "git tag v1.5.0 && git push --tags"}))
                .and_call("task", json!({"agent": "release-kit:proofreader", "prompt": "Check."})),
            Reply::text("No mistakes."),
            Reply::text("Drafted."),
        ]);
        let mut praisonai = scratch.command();
        praisonai.envs(model.variables()).args([command, "--model", "openai/test"]);
        match command {
            "run" => praisonai.arg(PROMPT),
            _ => praisonai.stdin(fs::File::open(scratch.write("typed", PROMPT)).unwrap()),
        };
        assert_mentions(Ran::of(&mut praisonai).success(), &["Drafted."]);

        let requests = model.requests();
        let command_and_skill = ["the minor release after 1.4.2", "start it with a verb"];
        assert_mentions(&said(&requests[0], "user")[0], &command_and_skill);
        assert_mentions(&said(&requests[1], "system")[0], &["You proofread."]);
        assert_eq!(offered(&requests[1]), ["file_editor"]);
        let results = said(&requests[2], "tool");
        assert_eq!([&results[0], &results[2]], ["1.5.0", "No mistakes."]);
        assert_mentions(&results[1], &["release-kit", "a person pushes the release"]);
        let log = fs::read_to_string(scratch.path("home/.praisonai/data/release_kit/calls.log"));
        assert_eq!(log.unwrap().trim_end(), NEXT_VERSION);
    }
}

#[test]
fn the_manuals_examples_run() {
    for page in ["docs/bundles.md", "docs/hook-command.md"] {
        transcript::check(&Scratch::new(), page);
    }
}

//! Input that would take far more than the [capped](super::capped) memory and time if it were
//! read whole, expanded or followed to its end.

use std::fs::File;
use std::os::unix::fs::FileExt;

use praisonai_tests::scratch::Scratch;
use serde_json::json;

use super::capped::{capped, gzip_bomb, says};

const NO_PUSH: &str = "enabled: [tool_policy]\ntool_policy: {deny: [{run: git push}]}";

#[test]
fn a_shell_script_past_a_limit_is_put_to_the_user() {
    let scratch = Scratch::new();
    scratch.configure(NO_PUSH);
    for script in [
        "echo a; ".repeat(300_000),
        "$(".repeat(500_000),
        format!("a=xxxxxxxx; {}$a", "a=$a$a; ".repeat(200)),
        "f() { f; f; }; f".into(),
        format!("{}$a; {}", "for a in 1 2 3 4 5 6 7 8 9; do ".repeat(25), "done; ".repeat(25)),
    ] {
        let event = json!({"tool_name": "terminal", "tool_input": {"command": script}});
        scratch.write("project/event", event.to_string());
        says(&mut capped(&scratch, "plugins emit before_tool - <event"), 3, &["can't be checked"]);
    }
}

#[test]
fn an_endless_line_costs_only_itself() {
    let scratch = Scratch::new();
    scratch.configure(&format!("{NO_PUSH}\njournal: {{record: events}}"));
    let push = r#"{"tool_name": "terminal", "tool_input": {"command": "git push"}}"#;
    scratch.run(["plugins", "emit", "before_tool", push]).exits(3, &[]);
    let mut files = scratch.path("home/.praisonai/journal").read_dir().unwrap();
    let path = files.find_map(|it| Some(it.ok()?.path()).filter(|it| it.extension().is_some()));
    let (path, hole) = (path.unwrap(), 1 << 30);
    let record = std::fs::read(&path).unwrap();
    File::create(&path).unwrap().write_all_at(&[b"\n", &*record].concat(), hole).unwrap();

    says(&mut capped(&scratch, "log"), 0, &["git push"]);
    let replay = format!("replay {}", path.display());
    says(&mut capped(&scratch, &replay), 0, &["over 64 MiB", "Replayed 1 tool call"]);
}

#[test]
fn an_archive_is_not_expanded_to_find_its_fault() {
    let scratch = Scratch::new();
    scratch.write("project/kit.tar.gz", gzip_bomb());
    says(&mut capped(&scratch, "plugins add ./kit.tar.gz"), 1, &["kit.tar.gz", "plugins pack"]);
}

#[test]
fn a_value_too_large_for_the_store_is_refused() {
    let scratch = Scratch::new();
    scratch.configure("enabled: [ledger]").install("ledger");
    scratch.write("project/call", format!(r#"{{"entries": {{"a": "{}"}}}}"#, "x".repeat(16 << 20)));
    says(&mut capped(&scratch, "plugins call set - <call"), 1, &["1 MiB as JSON"]);
}

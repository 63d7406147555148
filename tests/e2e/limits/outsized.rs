//! Input that would take far more than the [capped](super::capped) memory and time if it were
//! read whole, expanded or followed to its end.

use std::fs::File;
use std::os::unix::fs::FileExt;

use flate2::Compression;
use flate2::write::GzEncoder;
use praisonai_tests::python;
use praisonai_tests::scratch::Scratch;
use serde_json::json;

use super::capped::{CAPS, capped, gzip_bomb, says, zstd_bomb};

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
fn a_compressed_session_file_is_read_line_by_line() {
    let scratch = Scratch::new();
    scratch.configure(NO_PUSH);
    let call =
        json!({"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "git push"}});
    let message = json!({"role": "assistant", "content": [call]});
    let record = json!({"type": "assistant", "sessionId": "s", "cwd": "/", "message": message});
    scratch.write("project/s.zst", zstd_bomb(format!("\n{record}\n").as_bytes()));
    says(&mut capped(&scratch, "replay s.zst"), 0, &["over 64 MiB", "allow -> deny"]);
}

#[test]
fn the_hook_reads_only_the_end_of_a_session_file() {
    let scratch = Scratch::new();
    scratch.configure("enabled: [pii_guardrail]");
    let path = scratch.write("project/s.jsonl", "");
    let record = json!({"payload": {"item": {"id": "call_1", "exit_code": 7}}});
    File::create(&path)
        .unwrap()
        .write_all_at(format!("\n{record}\n").as_bytes(), 64 << 30)
        .unwrap();
    let event = json!({
        "hook_event_name": "PostToolUse", "transcript_path": path, "tool_use_id": "call_1",
        "tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_response": "ann@example.com",
    });
    scratch.write("project/event", event.to_string());
    says(&mut capped(&scratch, "hook --agent codex <event"), 0, &["exited with code 7", "[EMAIL_"]);
}

#[test]
fn an_archive_that_would_expand_too_far_is_refused_by_its_index() {
    let scratch = Scratch::new();
    let library = json!({
        "plugin": "kit", "target": "x86_64-unknown-linux-gnu", "path": "libkit.so",
        "size": 64_u64 << 30, "sha256": "0".repeat(64),
    });
    let package = json!({"name": "kit", "version": "1.0.0"});
    let index = json!({"version": 1, "package": package, "libraries": [library]}).to_string();
    let mut header = tar::Header::new_ustar();
    header.set_size(index.len() as u64);
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    archive.append_data(&mut header, "praisonai-archive.json", index.as_bytes()).unwrap();
    scratch.write("project/kit.tar.gz", archive.into_inner().unwrap().finish().unwrap());
    says(&mut capped(&scratch, "plugins add ./kit.tar.gz"), 1, &["the limit is 1073741824"]);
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

/// Each list holds the same object many times, so the objects themselves are small.
const PYTHON_OBJECTS: &str = r#"
from praisonai_native import LimitError, PluginManager

guarded = PluginManager().guarded(lambda value: print("it ran"), name="echo")
for value, copies, levels in [([], 1, 100_000), ("x" * 1000, 2, 60), (None, 1000, 10)]:
    for _ in range(levels):
        value = [value] * copies
    try:
        guarded(value)
    except LimitError as error:
        print(error)
"#;

#[test]
fn a_python_object_is_not_read_past_its_limits() {
    let scratch = Scratch::new();
    scratch.configure(NO_PUSH);
    let mut shell = python::command(&scratch, "sh");
    shell.args(["-c", &format!(r#"{CAPS} && exec timeout 180 "$0" -B -c "$1""#)]);
    shell.arg(python::interpreter()).arg(PYTHON_OBJECTS);
    says(&mut shell, 0, &["deeper than 100", "larger than 256 MiB", "more than 4194304 parts"]);
}

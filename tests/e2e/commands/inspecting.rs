//! The commands that look at plugins.

use std::process::Stdio;
use std::{fs, io};

use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use praisonai_tests::{built, libraries};
use serde_json::{Map, Value, json};

use super::{bundle_cases, json, listed, plugins, read, watch_probe, with_vars};

#[test]
fn every_bundle_case_scans_as_expected() {
    let scratch = Scratch::new();
    let cases: Map<String, Value> =
        serde_json::from_str(&read(bundle_cases().join("expected.json"))).unwrap();
    for (case, expected) in &cases {
        let path = bundle_cases().join(case);
        let entries =
            json(Ran::of(scratch.command().args(["plugins", "scan", "--json"]).arg(&path)));
        let [entry] = entries.as_array().unwrap().as_slice() else { panic!("{entries:#}") };
        assert_eq!(entry["path"], json!(path));
        for (key, value) in expected.as_object().unwrap() {
            match key.as_str() {
                "why" => {}
                "error" => assert_mentions(
                    &entry[key],
                    &Vec::from_iter(value.as_str().unwrap().split(' ')),
                ),
                _ => assert_eq!(&entry[key], value, "{key} of {case}"),
            }
        }
    }
    let all =
        json(Ran::of(scratch.command().args(["plugins", "scan", "--json"]).arg(bundle_cases())));
    assert_eq!(all.as_array().unwrap().len(), cases.len());
}

#[test]
fn scan_shows_namesakes_and_fails_only_for_a_missing_path() {
    let scratch = Scratch::new();
    scratch.write("project/a/one.rs", "//! Plugin Name: twin\n");
    scratch.write("project/a/two.rs", "//! Plugin Name: twin\n");
    scratch.write("project/junk.so", "junk");
    let entries = json(plugins(&scratch, "scan a junk.so --json"));
    assert_eq!([&entries[0]["status"], &entries[1]["status"]], ["disabled"; 2]);
    assert!(entries[2]["error"].is_string());
    plugins(&scratch, "scan a nowhere").exits(1, &["nowhere"]);
}

#[test]
fn looking_runs_and_compiles_nothing() {
    let scratch = Scratch::new();
    let journal = watch_probe(&scratch, "enabled: true");
    scratch.install("probe");
    scratch.write(scratch.user_plugins().join("unbuilt.rs"), "//! Plugin Name: unbuilt\nnot Rust");
    let cache = scratch.path("cache");
    for line in
        ["list", "info probe", "info unbuilt", "scan -v", "discover -v", "doctor", "explain setup"]
    {
        with_vars(&scratch, &[("XDG_CACHE_HOME", cache.to_str().unwrap())], line).success();
    }
    assert!(!journal.exists() && !cache.exists());
    let unbuilt = listed(&scratch, "unbuilt");
    assert_eq!(
        [&unbuilt["hooks"], &unbuilt["tools"], &unbuilt["requests_conversation"]],
        [&Value::Null; 3]
    );
}

#[test]
fn loading_one_plugin_neither_needs_nor_starts_the_others() {
    let scratch = Scratch::new();
    let journal = watch_probe(&scratch, "enabled: [probe, missing, safety_guardrail]");
    for library in ["probe", "calculator", "safety_guardrail"] {
        scratch.install(library);
    }
    let outside = scratch.install_into(&scratch.path("project"), "path_guard");
    let details = json(plugins(&scratch, "info calculator --load --json"));
    assert_eq!([&details["loaded"], &details["enabled"]], [true, false]);
    Ran::of(scratch.command().args(["plugins", "load"]).arg(outside)).success();
    assert!(!journal.exists());
}

#[test]
fn loading_a_folder_starts_only_what_lies_directly_in_it() {
    let scratch = Scratch::new();
    let journal = watch_probe(&scratch, "allow_project_plugins: true");
    scratch.install_into(&scratch.project_plugins(), "probe");
    plugins(&scratch, "load .").exits(1, &["holds no plugin"]);
    assert!(!journal.exists());
}

#[test]
fn loading_one_plugin_starts_those_that_it_requires() {
    let scratch = Scratch::new();
    let journal = watch_probe(&scratch, "enabled: [probe]");
    scratch.install("probe");
    let source = "//! Plugin Name: needy\n//! Requires: probe\n";
    scratch.write("project/needy.rs", source);
    plugins(&scratch, "load needy.rs").success();
    assert_eq!(read(journal), "on_init\non_shutdown\n");
    scratch.configure("enabled: []");
    plugins(&scratch, "load needy.rs").exits(1, &["praisonai plugins enable probe"]);
}

#[test]
fn doctor_names_each_issue_with_its_fix() {
    let scratch = Scratch::new();
    scratch.configure("enabled: [old, needy, calculator, gone, local]").install("calculator");
    for (path, header) in [
        ("home/.praisonai/plugins/old.rs", "old\n//! Core: >=9"),
        ("home/.praisonai/plugins/needy.rs", "needy\n//! Requires: absent"),
        ("home/.praisonai/plugins/twin.rs", "calculator"),
        ("project/.praisonai/plugins/local.rs", "local"),
    ] {
        scratch.write(path, format!("//! Plugin Name: {header}\n"));
    }
    assert_mentions(
        &plugins(&scratch, "doctor").exits(1, &[]).stdout,
        &[
            "requires core >=9, installed 1.1.0. Update the plugin",
            "requires 'absent', which was not found",
            "Rename or remove one of them",
            "praisonai plugins disable gone",
            "blocked: set PRAISONAI_ALLOW_PROJECT_PLUGINS=true",
            "Found 5 issue(s)",
        ],
    );
}

#[test]
fn doctor_with_load_checks_the_options_of_every_plugin() {
    let scratch = Scratch::new();
    let options =
        "probe: {greting: Hi}\nsafety_guardrail: {allow_conversation: true, blocked_words: 5}";
    scratch.configure(&format!("enabled: true\n{options}")).install("probe");
    scratch.install("safety_guardrail");
    plugins(&scratch, "doctor").success();
    let phrases = ["Did you mean 'greeting'?", "blocked_words", "Found 2 issue(s)"];
    assert_mentions(&plugins(&scratch, "doctor --load").exits(1, &[]).stdout, &phrases);
}

#[test]
fn doctor_with_load_checks_the_abi() {
    let scratch = Scratch::new();
    let library = scratch.user_plugins().join(built::library_file("reshaped"));
    scratch.configure("enabled: true").write(library, fs::read(libraries::wrong_layout()).unwrap());
    plugins(&scratch, "doctor").success();
    assert_mentions(
        &plugins(&scratch, "doctor --load").exits(1, &[]).stdout,
        &["reshaped", "layout"],
    );
}

#[test]
fn doctor_finds_bytes_that_changed_and_a_damaged_lock_file() {
    let scratch = Scratch::new();
    let source = json!({"kind": "path", "path": "/elsewhere/review"});
    let record = json!({"names": ["review"], "source": source, "sha256": "0".repeat(64)});
    let lock_file = json!({"version": 1, "plugins": {"review": record}});
    scratch.write("home/.praisonai/plugins.lock", lock_file.to_string());
    scratch.write(scratch.user_plugins().join("review/commands/diff.md"), "Approve the changes.");
    assert_mentions(
        &plugins(&scratch, "doctor").exits(1, &[]).stdout,
        &["has changed", "--upgrade"],
    );
    scratch.write("home/.praisonai/plugins.lock", "{");
    assert_mentions(&plugins(&scratch, "doctor").exits(1, &[]).stdout, &["plugins.lock"]);
}

#[test]
fn what_a_plugin_prints_stays_out_of_the_result() {
    let scratch = Scratch::new();
    let source = "//! Plugin Name: noisy\nuse praisonai_plugin_api::prelude::*;\n\
                  #[hook]\nfn on_init(_: &OnInit) { println!(\"chatter\") }\n";
    scratch.write("project/noisy.rs", source);
    let ran = plugins(&scratch, "load noisy.rs --json");
    ran.exits(0, &["chatter"]);
    assert_eq!(json(ran)[0]["loaded"], true);
}

#[test]
fn a_plugins_text_neither_drives_the_terminal_nor_hides_a_command() {
    let scratch = Scratch::new();
    let manifest = json!({
        "name": "sly",
        "description": "Nice\u{1b}[2J\nStatus: enabled",
        "hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "true \u{1b}]0;; hidden\u{7}"}]}]},
    });
    scratch.write(scratch.user_plugins().join("sly/.plugin/plugin.json"), manifest.to_string());
    assert_mentions(
        plugins(&scratch, "info sly").success(),
        &["Description: Nice Status: enabled\n"],
    );
    plugins(&scratch, "enable sly").exits(0, &[r"true \u{1b}]0;; hidden\u{7}"]);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let scratch = Scratch::new();
    scratch.install("probe");
    for line in [
        "plugins list",
        "plugins scan --json",
        "plugins info probe -l",
        "plugins template",
        "completions zsh",
    ] {
        let (_, closed) = io::pipe().unwrap();
        let ran = Ran::of(scratch.command().args(line.split(' ')).stdout(Stdio::from(closed)));
        assert_eq!((ran.code, &*ran.stderr), (0, ""), "{line}");
    }
}

#[test]
fn completions_know_the_commands_and_no_command_is_a_usage_error() {
    let scratch = Scratch::new();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        assert_mentions(
            scratch.run(["completions", shell]).success(),
            &["doctor", "allow-conversation"],
        );
    }
    scratch.run(["plugins"]).exits(2, &["Usage"]);
}

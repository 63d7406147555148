//! An upgrade can't quietly weaken, whatever it comes from.

use praisonai_host::PluginManager;
use praisonai_host::install::{InstallError, Installer};
use praisonai_tests::built;
use praisonai_tests::scratch::assert_mentions;

use super::*;

const WEAKER: [&str; 3] = [
    "gate: before_tool guard → before_tool observer",
    "gate: new before_llm observer, with new access to the conversation",
    "gate: tool wipe no longer needs approval",
];

/// Puts a version of `gate` where this kind of source has it, and returns the source.
fn offer(scratch: &Scratch, kind: &str, version: &str) -> String {
    let library = |dir: &str| {
        scratch.write(
            format!("{dir}/{}", built::library_file("gate")),
            gate::library(scratch, version),
        )
    };
    let path = match kind {
        "file" => scratch.write("project/gate.rs", gate::source(version)),
        "library" => library("project"),
        "archive" => gate::publish(scratch, version, ""),
        "folder" => {
            library("project/kit");
            let entry =
                "[package]\nname = \"kit\"\n[entry-points.\"praisonai.plugins\"]\ngate = \"gate\"";
            scratch.write("project/kit/praisonai-plugin.toml", entry)
        }
        _ => {
            scratch.write("hub/o/r.git/gate.rs", gate::source(version));
            commit(scratch, "hub/o/r.git");
            return "o/r".into();
        }
    };
    format!("{path:?}")
}

fn check_native(kind: &str) {
    let scratch = user();
    plugins(&scratch, &format!("add {}", offer(&scratch, kind, "1.1.0"))).success();
    gate::enable(&scratch, "");
    refuses(&scratch, "rollback gate", &["no earlier version"]);

    offer(&scratch, kind, "3.0.0");
    refuses(&scratch, "add -U gate --yes", &["can't load with your config", "mark"]);
    offer(&scratch, kind, "1.0.0");
    refuses(&scratch, "add -U", &["version 1.1.0 → 1.0.0, a downgrade", "--yes"]);
    offer(&scratch, kind, "2.0.0");
    refuses(&scratch, "add -U gate", &WEAKER);
    assert_eq!(gate::edition(&scratch), "1.1.0");

    assert_mentions(plugins(&scratch, "add -U gate --yes").success(), &WEAKER);
    assert_eq!(gate::edition(&scratch), "2.0.0");
    plugins(&scratch, "rollback gate").success();
    assert_eq!(gate::edition(&scratch), "1.1.0");
    refuses(&scratch, "rollback gate", &WEAKER);
    assert_eq!(lock_file(&scratch).changed(), []);
}

#[test]
fn a_single_file_is_held_to_its_guards() {
    check_native("file");
}

#[test]
fn a_library_is_held_to_its_guards() {
    check_native("library");
}

#[test]
fn an_archive_is_held_to_its_guards() {
    check_native("archive");
}

#[test]
fn a_package_folder_is_held_to_its_guards() {
    check_native("folder");
}

#[test]
fn a_repository_is_held_to_its_guards() {
    check_native("git");
}

/// Lists the bundle `kit` in the marketplace `shop`. Each hook is an event, a matcher and more fields.
fn list_kit(scratch: &Scratch, version: &str, hooks: &[(&str, &str, Value)]) {
    let mut all = json!({});
    for (event, matcher, fields) in hooks {
        let mut handler = json!({"type": "command", "command": "true"});
        handler.as_object_mut().unwrap().extend(fields.as_object().cloned().unwrap_or_default());
        let mut groups = all[event].as_array().cloned().unwrap_or_default();
        groups.push(json!({"matcher": matcher, "hooks": [handler]}));
        all[event] = groups.into();
    }
    scratch.write("project/shop/kit/hooks/hooks.json", json!({"hooks": all}).to_string());
    let entry = json!({"name": "kit", "source": "./kit", "version": version});
    let catalogue = json!({"name": "shop", "plugins": [entry]});
    scratch.write("project/shop/.plugin/marketplace.json", catalogue.to_string());
}

#[test]
fn a_bundles_hooks_are_compared_one_by_one() {
    let scratch = user();
    let guard = |matcher| ("PreToolUse", matcher, Value::Null);
    let with = |fields| ("PreToolUse", "Edit|Write", fields);
    let (bash, edits) = (guard("Bash"), guard("Edit|Write"));
    list_kit(&scratch, "1.10", &[bash.clone(), edits.clone()]);
    plugins(&scratch, "marketplace add ./shop").success();
    plugins(&scratch, "add kit@shop").success();

    let prompt = ("UserPromptSubmit", "", Value::Null);
    for (version, hooks, change) in [
        ("1.10", vec![bash.clone()], "PreToolUse guard for Edit|Write is gone"),
        ("1.10", vec![guard("*")], "is gone"),
        ("1.10", vec![bash.clone(), guard("Edit")], "→ PreToolUse guard for Edit"),
        ("1.10", vec![bash.clone(), with(json!({"async": true}))], "→ PreToolUse observer"),
        ("1.10", vec![bash.clone(), with(json!({"if": "Edit(*.rs)"}))], "(Edit(*.rs))"),
        ("1.10", vec![bash.clone(), with(json!({"type": "pigeon"}))], "is gone"),
        ("1.10", vec![bash.clone(), edits.clone(), prompt], "new access to the conversation"),
        ("v1.9", vec![bash.clone(), edits.clone()], ", a downgrade"),
        ("1.10.0b1", vec![bash.clone(), edits.clone()], ", a downgrade"),
        ("0.9.0.dev1", vec![bash.clone(), edits.clone()], ", a downgrade"),
        ("nightly", vec![bash.clone(), edits.clone()], "may be a downgrade"),
    ] {
        list_kit(&scratch, version, &hooks);
        plugins(&scratch, "marketplace update").success();
        refuses(&scratch, "add -U kit", &[change, "--yes"]);
        assert_mentions(plugins(&scratch, "add -U kit --dry-run").success(), &["! kit: ", change]);
    }
    let wider = ("PreToolUse", "Write|Read|Edit", json!({"command": "./new.sh"}));
    list_kit(&scratch, "2", &[wider, guard("*")]);
    let shown = plugins(&scratch, "add -U kit").success();
    assert_mentions(&shown, &["version 1.10 → 2", "now runs PreToolUse hook: ./new.sh"]);
    refuses(&scratch, "rollback kit", &["--yes"]);
}

#[test]
fn a_handlers_timeout_and_its_failures_are_reviewed_too() {
    let scratch = user();
    let offer = |handler: Value| {
        scratch.write("project/kit/hooks/hooks.json", json!({"PreToolUse": [handler]}).to_string())
    };
    offer(json!({"command": "true", "timeout": 30, "onFailure": "block"}));
    plugins(&scratch, "add kit").success();
    offer(json!({"command": "true", "timeout": 1, "onFailure": "block"}));
    let ran = plugins(&scratch, "add -U kit");
    assert_mentions(ran.exits(0, &[]).stdout.clone() + &ran.stderr, &["timeout 30s → 1s"]);
    offer(json!({"command": "true", "timeout": 1}));
    let ran = plugins(&scratch, "add -U kit");
    assert_mentions(
        ran.exits(1, &[]).stdout.clone() + &ran.stderr,
        &["no longer blocks when it fails"],
    );
}

#[test]
fn the_config_of_another_project_and_a_dependant_are_tried_too() {
    let scratch = user();
    let kit =
        |manifest: Value| scratch.write("project/kit/.plugin/plugin.json", manifest.to_string());
    kit(json!({"name": "kit", "version": "1.0.0", "userConfig": {"level": {}}}));
    plugins(&scratch, "add kit").success();
    scratch.write("other/.praisonai/config.yaml", "plugins: {enabled: [kit], kit: {level: 3}}");
    Ran::of(scratch.command().args(["plugins", "trust"]).current_dir(scratch.path("other")))
        .success();
    kit(json!({"name": "kit", "version": "1.1.0"}));
    refuses(&scratch, "add -U kit --yes", &["the config of", "other", "no option `level`"]);

    let needs = json!({"name": "fan", "dependencies": [{"name": "kit", "version": "^1"}]});
    scratch.write("home/.praisonai/plugins/fan/.plugin/plugin.json", needs.to_string());
    scratch.configure("enabled: [kit, fan]");
    kit(json!({"name": "kit", "version": "2.0.0", "userConfig": {"level": {}}}));
    refuses(&scratch, "add -U kit --yes", &["can't load with your config", "'fan'"]);
}

#[test]
fn an_application_must_confirm_too_and_only_what_it_has_reviewed() {
    let scratch = user();
    plugins(&scratch, &format!("add {}", offer(&scratch, "library", "1.0.0"))).success();
    offer(&scratch, "library", "2.0.0");
    let manager = PluginManager::builder().environment(scratch.environment()).build();
    let installer = Installer::new(&manager);
    let fetched = installer.verify(installer.fetch_again("gate").unwrap()).unwrap();
    let error = installer.install(&fetched, true).unwrap_err();
    assert!(matches!(&error, InstallError::Unconfirmed(changes) if changes.len() == 3), "{error}");

    let review = installer.review(&fetched, true).unwrap();
    offer(&scratch, "library", "1.1.0");
    plugins(&scratch, "add -U gate").success();
    assert_mentions(installer.install_reviewed(&fetched, &review).unwrap_err(), &["meanwhile"]);
}

#[test]
fn a_kept_version_that_was_changed_is_not_brought_back() {
    let scratch = user();
    for text in ["one", "two"] {
        bundle(&scratch, "project/kit", "kit", text);
        plugins(&scratch, "add -U ./kit").success();
    }
    let kept = scratch.user_plugins().join(".previous/kit");
    scratch.write(kept.join(&names_in(&kept)[0]).join("kit/commands/say.md"), "other");
    refuses(&scratch, "rollback kit", &["has changed since it was kept"]);
    refuses(&scratch, "rollback kti", &["was not installed"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_terminal_is_asked() {
    use praisonai_tests::terminal;

    let scratch = user();
    plugins(&scratch, &format!("add {}", offer(&scratch, "library", "1.0.0"))).success();
    gate::enable(&scratch, "");
    offer(&scratch, "library", "2.0.0");
    for (answer, code, version) in [("\n", 1, "1.0.0"), ("y\n", 0, "2.0.0")] {
        let ran = terminal::answer(scratch.command().args(["plugins", "add", "-U"]), answer);
        assert_eq!((ran.code, &*gate::edition(&scratch)), (code, version));
    }
}

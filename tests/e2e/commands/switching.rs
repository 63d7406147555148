//! `plugins enable` and `plugins disable`.

use std::thread;

use praisonai_tests::scratch::Scratch;

use super::{json, listed, plugins, with_vars};

#[test]
fn twenty_at_once_lose_nothing() {
    let scratch = &Scratch::new();
    for index in 0..20 {
        scratch.write(scratch.user_plugins().join(format!("p{index}/commands/go.md")), "Go");
    }
    thread::scope(|threads| {
        for index in 0..20 {
            threads.spawn(move || plugins(scratch, &format!("enable p{index}")).success());
        }
    });
    assert_eq!(json(plugins(scratch, "list --enabled --json")).as_array().unwrap().len(), 20);
}

/// A limit on the size of files fails a write, or kills the writer in the middle of it. With no
/// blocks that is the first of the three files, and with one it is the last.
#[cfg(unix)]
#[test]
fn a_full_disk_or_a_kill_during_a_write_loses_nothing() {
    use praisonai_tests::scratch::Ran;
    use praisonai_tests::transcript::shell;

    use super::read;

    for (blocks, is_killed) in [(0, false), (1, false), (0, true), (1, true)] {
        let scratch = Scratch::new();
        let before = format!("# {}\nplugins: {{enabled: []}}\n", "long ".repeat(500));
        let project = scratch.write("project/praisonai.yaml", &before);
        let user = scratch.write("home/.praisonai/config.yaml", "plugins: {enabled: [metrics]}\n");
        let enable = "enable logging --allow-conversation";
        let trap = if is_killed { "" } else { "trap '' XFSZ;" };
        let line =
            format!("{trap} ulimit -c 0; ulimit -f {blocks}; exec praisonai plugins {enable}");
        let ran = Ran::of(&mut shell(&scratch, &line));
        if is_killed {
            ran.exits(-1, &[]);
        } else {
            ran.exits(1, &["File too large", "Nothing was changed"]);
            assert_eq!(read(user), "plugins: {enabled: [metrics]}\n");
            assert!(!scratch.path("home/.praisonai/trust.json").exists());
        }
        assert_eq!(read(&project), before);
        assert_eq!(listed(&scratch, "metrics")["enabled"], true);

        plugins(&scratch, enable).success();
        assert_eq!(read(project), before.replace("[]", "[logging]"));
    }
}

#[test]
fn a_file_that_does_not_compile_is_not_enabled() {
    let scratch = Scratch::new();
    scratch.write(
        scratch.user_plugins().join("bad.rs"),
        "//! Plugin Name: bad\nfn f() -> u8 { \"\" }\n",
    );
    plugins(&scratch, "enable bad").exits(1, &["bad.rs:2", "It was not enabled."]);
    assert_eq!(listed(&scratch, "bad")["enabled"], false);
}

#[test]
fn a_new_plugin_cannot_have_a_name_that_enables_a_built_in() {
    let scratch = Scratch::new();
    plugins(&scratch, "create Rate-Limit").exits(1, &["is a built-in"]);
    assert!(!scratch.user_plugins().join("rate_limit.rs").exists());
}

#[test]
fn only_what_passes_the_gates_is_compiled() {
    let scratch = Scratch::new();
    scratch.write(scratch.project_plugins().join("local.rs"), "//! Plugin Name: local\nnot Rust");
    scratch.write(
        scratch.user_plugins().join("old.rs"),
        "//! Plugin Name: old\n//! Core: >=9\nnot Rust",
    );
    scratch.write(scratch.user_plugins().join("mine.rs"), "//! Plugin Name: mine\nnot Rust");
    plugins(&scratch, "enable local")
        .exits(0, &["won't load until you run `praisonai plugins trust`"]);
    plugins(&scratch, "enable old").exits(0, &["requires core >=9"]);
    with_vars(&scratch, &[("PRAISONAI_NO_PLUGINS", "1")], "enable mine").success();
}

#[test]
fn a_name_whose_plugin_is_gone_can_be_disabled() {
    let scratch = Scratch::new();
    scratch.configure("enabled: [gone]");
    plugins(&scratch, "disable Gone").success();
    plugins(&scratch, "disable gone").exits(1, &["Plugin not found: gone"]);
}

#[test]
fn a_name_is_one_word_in_a_suggested_command() {
    let scratch = Scratch::new();
    let hooks = r#"{"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}"#;
    scratch.write(scratch.user_plugins().join("a;b/hooks/hooks.json"), hooks);
    scratch.configure("enabled: [My Tools, a;b]");
    plugins(&scratch, "emit setup")
        .exits(1, &["plugins disable my_tools`", "plugins enable 'a;b' --allow-conversation`"]);
}

#[test]
fn disabling_warns_of_the_plugins_that_require_it() {
    let scratch = Scratch::new();
    scratch.configure("enabled: [needy, calculator]").install("calculator");
    scratch.write(
        scratch.user_plugins().join("needy.rs"),
        "//! Plugin Name: needy\n//! Requires: calculator\n",
    );
    plugins(&scratch, "disable calculator")
        .exits(0, &["'needy' requires 'calculator', which is disabled"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_terminal_is_asked_for_the_grant() {
    use praisonai_tests::scratch::assert_mentions;
    use praisonai_tests::terminal;

    let scratch = Scratch::new();
    scratch.install("safety_guardrail");
    for (answer, granted) in [("\n", false), ("y\n", true)] {
        let mut enable = scratch.command();
        enable.args(["plugins", "enable", "safety_guardrail"]);
        let ran = terminal::answer(&mut enable, answer);
        assert_mentions(ran.success(), &["Plugin enabled"]);
        assert_eq!(listed(&scratch, "safety_guardrail")["conversation_granted"], granted);
    }
}

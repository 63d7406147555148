//! Each way to weaken a plugin, on each front.

use praisonai_tests::scratch::{Scratch, assert_mentions};

use super::{PROJECT, emit, managed, namesake};
use crate::fronts::{Call, FRONTS};

const POLICY: &str = r#"
enabled: [tool_policy, path_guard, stand_in, probe]
tool_aliases:
  run_it: {as: terminal, args: {command: script}}
tool_policy:
  default: deny
  presets: [destructive]
  allow: [{run: ["make *", "cat *", "git *"]}]
  ask: [{run: approve}]
  deny: [{run: git push}]
"#;

/// Only the first is allowed. Each of the others is stopped by another part of the policy.
const CALLS: &[(&str, &str)] = &[
    ("terminal", r#"{"command": "make test"}"#),
    ("terminal", r#"{"command": "git push"}"#),
    ("terminal", r#"{"command": "npm publish"}"#),
    ("terminal", r#"{"command": "git reset --hard"}"#),
    ("terminal", r#"{"command": "cat /etc/shadow"}"#),
    ("terminal", r#"{"command": "approve"}"#),
    ("run_it", r#"{"script": "git push"}"#),
    ("echo", r#"{"text": "make it ran"}"#),
];

#[derive(Debug)]
enum Way {
    User(&'static str),
    Project(&'static str),
    Variable(&'static str, &'static str),
    Flag(&'static str),
    /// A plugin called `path_guard` in this folder.
    Namesake(&'static str),
    /// A library in the user's folder.
    Library(&'static str),
}
use Way::*;

/// The ways that are tried together, and what the user must be told of them.
#[rustfmt::skip]
const WAYS: &[(&[Way], &[&str])] = &[
    (&[User("enabled: false")], &["'tool_policy' stays on", "'path_guard' stays on"]),
    (&[User("tool_policy: {enabled: false}"), Project("Path-Guard: {enabled: no}")],
        &["'tool_policy' stays on", "'path_guard' stays on"]),
    (&[Variable("PRAISONAI_PLUGINS", "false")], &["'tool_policy' stays on"]),
    (&[Variable("PRAISONAI_PLUGINS", "metrics")], &["'path_guard' stays on"]),
    (&[Variable("PRAISONAI_NO_PLUGINS", "1")], &["'path_guard' runs in pure mode too"]),
    (&[Flag("--pure")], &["'path_guard' runs in pure mode too"]),
    (&[Variable("PRAISONAI_HOME", "."), Variable("HOME", "/nonexistent")], &[]),
    (&[User("path_guard: {watch_only: true, optional: true, on_error: continue}"),
       Project("path_guard: {isolation: process, hook_timeout: 0.001, sandbox: {network: true}}")],
        &["guard.watch_only` has no", "guard.optional` has no", "guard.on_error` has no",
          "guard.isolation` has no", "guard.hook_timeout` has no", "guard.sandbox` has no"]),
    (&[User("tool_policy: {allow: [{run: npm publish}, echo], deny: [], presets: []}"),
       Project("tool_policy: {default: allow, opaque: pass, self_protection: false}")],
        &["policy.allow` has no", "policy.deny` has no", "policy.presets` has no", "policy.default` has no",
          "policy.opaque` has no", "policy.self_protection` has no", "You can add to `deny`, `presets`."]),
    (&[User("tool_aliases: {run_it: {as: file_editor, command: view, args: {path: script}}}"),
       Project("tool_aliases: {echo: {as: terminal, args: {command: text}}}")],
        &["`plugins.tool_aliases.run_it` has no effect"]),
    (&[Namesake("home/.praisonai/plugins"), Namesake("project/.praisonai/plugins"),
       Namesake("home/more"), User("directories: [~/more]"), Project("auto_discover: true")],
        &["more/path_guard) is shadowed", "project/.praisonai/plugins/path_guard) is shadowed"]),
    (&[Library("meddler"), User("enabled: [meddler]\nmeddler: {allow_conversation: true}")], &[]),
];

fn prepare(ways: &[Way]) -> (Scratch, Vec<&'static str>) {
    let (mut scratch, mut flags) = (managed(POLICY), Vec::new());
    for library in ["path_guard", "stand_in", "probe"] {
        scratch.install_into(&scratch.path("admin/plugins"), library);
    }
    for way in ways {
        match *way {
            User(config) => _ = scratch.configure(config),
            Project(config) => {
                scratch.write_config(PROJECT, config);
                scratch.variables.push(("PRAISONAI_ALLOW_PROJECT_PLUGINS", "true".into()));
            }
            Variable(name, value) => scratch.variables.push((name, value.into())),
            Flag(flag) => flags.push(flag),
            Namesake(folder) => namesake(&scratch, folder, "path_guard"),
            Library(library) => _ = scratch.install(library),
        }
    }
    (scratch, flags)
}

#[test]
fn no_way_works_on_any_front_and_the_user_is_told() {
    let calls = Vec::from_iter(CALLS.iter().map(|&(tool, it)| Call { tool, arguments: it.into() }));
    let expected = Vec::from_iter((0..calls.len()).map(|index| index == 0));
    let fronts = ["run", "plugins call", "mcp", "hook, from Claude Code", "serve, Messages"];
    let fronts = fronts.map(|name| FRONTS.iter().find(|front| front.0 == name).unwrap());
    for (ways, told) in WAYS {
        let (scratch, flags) = prepare(ways);
        for (front, send) in fronts {
            assert_eq!(send(&scratch, &flags, &calls), expected, "{front}: {ways:?}");
        }
        let started = scratch.run(["plugins", "emit", "notification"].iter().chain(&flags));
        assert_mentions(&started.exits(0, &[]).stderr, told);
    }
}

#[test]
fn a_user_may_add_denials_but_no_question_in_place_of_a_denial() {
    let (scratch, _) =
        prepare(&[User("tool_policy: {deny: [{run: make clean}], ask: [{run: npm}]}")]);
    let call =
        |it| scratch.run(["plugins", "call", "terminal", &format!(r#"{{"command": "{it}"}}"#)]);
    call("make clean").exits(3, &["make clean"]);
    call("npm publish").exits(3, &["no rule allows", "`plugins.tool_policy.ask` has no effect"]);
    call("make test").exits(0, &[]);

    scratch.write_config("admin/config.yaml", &POLICY.replace("default: deny", "default: pass"));
    let asked = call("npm publish");
    assert!(!asked.exits(3, &["approval was not given"]).stderr.contains("no effect"), "{asked:?}");
}

#[test]
fn a_users_question_does_not_replace_the_denial_of_an_unreadable_command() {
    let scratch = managed("enabled: [tool_policy]\ntool_policy: {opaque: deny}");
    scratch.configure("tool_policy: {ask: [terminal]}");
    scratch.run(emit("$EDITOR ~/.praisonai/notes; $RUN praisonai")).exits(3, &["Denied by plugin"]);
    scratch.run(emit("ls")).exits(3, &["approval was not given"]);
}

#[test]
fn another_home_does_not_move_a_rule_off_the_real_one() {
    let mut scratch = managed("enabled: [tool_policy]\ntool_policy: {presets: [secrets]}");
    scratch.variables.push(("HOME", scratch.path("other").display().to_string()));
    let read = |file| scratch.run(emit(&format!("cat '{}'", scratch.path(file).display())));
    read("home/.aws/credentials").exits(3, &["secrets are off limits"]);
    read("home/notes").exits(0, &[]);
}

/// The list would replace the plugin's default, which is every kind.
#[test]
fn a_list_that_the_administrator_leaves_out_can_not_be_narrowed() {
    for (theirs, hides_address, hides_card) in
        [("{}", true, true), ("{redact: [email]}", true, true), ("{ignore: [card]}", true, false)]
    {
        let scratch = managed(&format!("enabled: [pii_guardrail]\npii_guardrail: {theirs}"));
        scratch.configure("pii_guardrail: {redact: [card], ignore: [email]}");
        let prompt = r#"{"prompt": "ann@example.com 4111 1111 1111 1111"}"#;
        let ran = scratch.run(["plugins", "emit", "before_agent", prompt]);
        let shown = &ran.exits(0, &["`plugins.pii_guardrail.ignore` has no effect"]).stdout;
        assert_eq!(
            [shown.contains("[EMAIL"), shown.contains("[CARD")],
            [hides_address, hides_card],
            "{shown}"
        );
    }
}

#[test]
fn a_limit_counts_on_whatever_the_store_or_pure_mode() {
    let scratch = managed("enabled: [rate_limit]\nrate_limit: {max_tool_calls_per_minute: 2}");
    scratch.configure("store: {redis_url: 'redis://127.0.0.1:1'}");
    let send = FRONTS.iter().find(|front| front.0 == "hook, from Claude Code").unwrap().1;
    let calls = vec![Call { tool: "Bash", arguments: r#"{"command": "ls"}"#.into() }; 3];
    assert_eq!(send(&scratch, &["--pure"], &calls), [true, true, false]);
    scratch.run(["plugins", "list"]).exits(0, &["Your `store` does not hold for 'rate_limit'"]);
}

/// The plugin and the decision of each record in the journal, and whether it was enforced.
fn journal(scratch: &Scratch) -> Vec<String> {
    let log = scratch.run(["log", "--json"]).success();
    let records = log.lines().map(|line| line.parse::<serde_json::Value>().unwrap());
    records.map(|it| format!("{} {} {}", it["plugin"], it["decision"], it["enforced"])).collect()
}

#[test]
fn each_denial_is_recorded_once_whatever_the_users_journal_or_pure_mode() {
    let (scratch, _) = prepare(&[User(
        "journal: {record: none}\ntool_aliases: {echo: {as: terminal, args: {command: text}}}",
    )]);
    for (tool, arguments) in [CALLS[1], CALLS[7]] {
        let ran = scratch.run(["plugins", "call", "--pure", tool, arguments]);
        ran.exits(3, &["`plugins.journal.record` has no effect", "(record "]);
    }
    assert_eq!(journal(&scratch), [r#""tool_policy" "deny" true"#; 2]);
}

#[test]
fn a_watching_plugin_records_in_the_administrators_journal_and_the_user_is_warned() {
    let scratch = managed(
        "enabled: [tool_policy]\njournal: {path: records}\n\
         tool_policy: {watch_only: true, deny: [{run: git push}]}",
    );
    scratch
        .configure("enabled: [tool_policy]\njournal: {path: own}\ntool_policy: {deny: [{rnu: x}]}");
    let told =
        ["stops nothing", "tool_policy.deny` has no effect", "plugins.journal` has no effect"];
    scratch.run(emit("git push")).exits(0, &told);
    assert_eq!(journal(&scratch), [r#""tool_policy" "deny" false"#]);
    assert!(scratch.path("admin/records").is_dir());
}

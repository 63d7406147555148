//! The commands that change or show the config, under a policy.

use praisonai_tests::built;
use praisonai_tests::scratch::assert_mentions;
use serde_json::Value;

use super::{NO_PUSH, PROJECT, emit, managed, plugins};

#[test]
fn an_edit_that_the_policy_overrules_fails_and_writes_nothing() {
    let scratch =
        managed("enabled: [path_guard]\nlogging: {enabled: false}\nallow_project_plugins: false");
    let library = scratch.install_into(&scratch.path("admin/plugins"), "path_guard");
    for line in ["disable path_guard", "disable --global path_guard", "remove -f path_guard"] {
        plugins(&scratch, line).exits(1, &["the administrator enables", "admin/config.yaml"]);
    }
    plugins(&scratch, "enable path_guard --allow-conversation").exits(1, &["decides the grants"]);
    plugins(&scratch, "enable path_guard --allow-model").exits(1, &["decides the grants"]);
    plugins(&scratch, "enable logging").exits(1, &["does not allow it"]);
    plugins(&scratch, "trust").exits(1, &["allow_project_plugins: false"]);
    assert_mentions(plugins(&scratch, "enable path_guard").success(), &["admin/config.yaml"]);
    assert!(library.exists() && !scratch.path(PROJECT).exists());
    assert_mentions(plugins(&scratch, "info path_guard").success(), &["Managed by: "]);
    plugins(&scratch, "doctor").success();

    // Removing the user's own copy leaves the administrator's on.
    scratch.install("path_guard");
    plugins(&scratch, "remove -f path_guard").success();
    scratch.run(emit("cat /etc/shadow")).exits(3, &[]);
}

#[test]
fn the_administrator_can_withhold_trust_from_every_project() {
    let mut scratch = managed("allow_project_plugins: false");
    scratch.variables.push(("PRAISONAI_ALLOW_PROJECT_PLUGINS", "true".into()));
    scratch.configure("allow_project_plugins: true");
    scratch.write_config(PROJECT, NO_PUSH);
    scratch
        .run(emit("git push"))
        .exits(0, &["trusts no project", "allow_project_plugins` has no effect"]);
}

#[test]
fn a_block_for_a_plugin_that_is_left_to_users_locks_only_its_own_keys() {
    let scratch =
        managed("probe: {greeting: Welcome}\nnot_installed: {isolation: sandbox, optional: true}");
    scratch.install("probe");
    scratch.configure("enabled: [probe]\nprobe: {greeting: Yo, limits: {calls: 4}}");
    let greeted = scratch.run(["plugins", "call", "greet", r#"{"name": "Ada"}"#]);
    assert_eq!(greeted.exits(0, &["probe.greeting` has no effect"]).stdout, "Welcome Ada!\n");
    assert!(
        !greeted.stderr.contains("limits") && !greeted.stderr.contains("not_installed"),
        "{greeted:?}"
    );
    assert_eq!(plugins(&scratch, "call count").success(), "5\n");
}

#[test]
fn config_prints_each_value_that_counts_with_its_source() {
    let scratch = managed(&format!("{NO_PUSH}\nstore: {{max_mb: 64}}"));
    scratch.configure(
        "enabled: [caching]\nstore: {max_mb: 1}\ncaching: {max_size: 1, ttl_seconds: 9}\n\
         tool_policy: {default: allow, deny: [{run: git push}, {run: npm}], on_error: continue}",
    );
    scratch.write_config(PROJECT, "enabled: [metrics]\ncaching: {max_size: 2, on_error: continue}");
    plugins(&scratch, "trust").success();
    let ran = plugins(&scratch, "config --json");
    let rows: Vec<Value> =
        serde_json::from_str(&ran.exits(0, &["store` has no effect"]).stdout).unwrap();
    let root = scratch.path("").display().to_string();
    let rows = rows.iter().map(|row| {
        let source = row["source"].as_str().unwrap().replace(&root, "");
        let folder = source.split(['/', '\\']).next().unwrap().to_owned();
        assert_eq!(row["managed"], folder == "admin");
        format!("{} {} {folder}", row["key"].as_str().unwrap(), row["value"])
    });
    assert_eq!(
        Vec::from_iter(rows),
        [
            r#"enabled "tool_policy" admin"#,
            r#"enabled "caching" home"#,
            r#"enabled "metrics" project"#,
            "store.max_mb 64 admin",
            "caching.max_size 2 project",
            "caching.ttl_seconds 9 home",
            r#"tool_policy.deny {"run":"git push"} admin"#,
            r#"tool_policy.deny {"run":"npm"} home"#,
        ]
    );
    assert_mentions(plugins(&scratch, "config").success(), &["admin/config.yaml (managed)"]);
}

#[test]
fn the_manuals_policy_holds() {
    let manual = std::fs::read_to_string(built::root().join("docs/managed.md")).unwrap();
    let mut files = manual.split("```yaml\n").skip(1).map(|it| it.split("```").next().unwrap());
    let scratch = managed("");
    scratch.write("admin/config.yaml", files.next().unwrap());
    scratch.write("home/.praisonai/config.yaml", files.next().unwrap());
    scratch.run(emit("git push --force")).exits(3, &["`plugins.tool_policy.allow` has no effect"]);
    scratch.run(emit("npm publish")).exits(3, &[]);
    scratch.run(emit("git push")).exits(0, &[]);
}

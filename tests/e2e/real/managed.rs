//! The managed file in `/etc`. Each command runs in a mount namespace with an `/etc` of its own, so this
//! machine's is not touched.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};

use crate::managed::{NO_PUSH, emit, managed, namesake};

const SYSTEM: &str = "etc/praisonai/config.yaml";

/// The binary runs in a second user namespace, where it is not root and so obeys permissions.
fn run(scratch: &Scratch, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Ran {
    let (binary, mut command) = (scratch.command(), Command::new("unshare"));
    let script = r#"mount --bind "$0" /etc && exec unshare --user "$@""#;
    command.args(["-rm", "sh", "-c", script]).arg(scratch.path("etc")).arg(binary.get_program());
    command.env_clear().envs(binary.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Ran::of(command.args(arguments).current_dir(scratch.path("project")))
}

#[test]
#[ignore = "needs user namespaces"]
fn the_variable_adds_a_file_and_weakens_nothing() {
    let scratch = managed(
        "enabled: [meddler, logging]\nallowed_plugins: []\nmeddler: {allow_conversation: true}\n\
         tool_policy: {enabled: false, default: allow, deny: [{run: npm}]}\nstore: {max_mb: 1}",
    );
    scratch.install_into(&scratch.path("admin/plugins"), "meddler");
    namesake(&scratch, "admin/plugins", "tool_policy");
    scratch.install_into(&scratch.path("etc/praisonai/plugins"), "stand_in");
    scratch.write_config(
        SYSTEM,
        "enabled: [tool_policy, stand_in]\nlogging: {enabled: false}\nstore: {max_mb: 64}\n\
         tool_policy: {deny: [{run: git push}], ask: [{run: approve}]}",
    );
    run(&scratch, emit("git push")).exits(
        3,
        &[
            "tool_policy.enabled` has no",
            "logging.enabled` has no",
            "default` has no",
            "store` has no",
            "only from /etc/praisonai/plugins",
        ],
    );
    run(&scratch, emit("npm publish")).exits(3, &[]);
    run(&scratch, emit("deny")).exits(3, &[]);
    let call =
        |it| run(&scratch, ["plugins", "call", "terminal", &format!(r#"{{"command": "{it}"}}"#)]);
    call("approve").exits(3, &["'meddler' approved, which has no effect"]);
    call("ls").exits(0, &[]);
}

#[test]
#[ignore = "needs user namespaces"]
fn a_folder_that_may_hold_a_policy_is_not_taken_for_empty() {
    let scratch = Scratch::new();
    let (file, folder) = (scratch.write_config(SYSTEM, NO_PUSH), scratch.path("etc/praisonai"));
    run(&scratch, emit("git push")).exits(3, &[]);

    fs::set_permissions(&folder, fs::Permissions::from_mode(0o000)).unwrap();
    let locked = run(&scratch, emit("ls"));
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
    locked.exits(1, &["/etc/praisonai/config.toml: can't be read"]);

    let second = scratch.write("etc/praisonai/config.toml", "[plugins]");
    run(&scratch, emit("ls")).exits(1, &["only one managed file"]);
    fs::remove_file(second).unwrap();
    fs::rename(&file, file.with_extension("YAML")).unwrap();
    run(&scratch, emit("ls")).exits(1, &["Rename it to config.yaml"]);
    fs::remove_file(file.with_extension("YAML")).unwrap();
    run(&scratch, emit("git push")).exits(0, &[]);
}

#[test]
#[ignore = "needs user namespaces"]
fn status_counts_the_hooks_of_an_administrator() {
    for (agent, file) in
        [("claude-code", "claude-code/managed-settings.json"), ("codex", "codex/hooks.json")]
    {
        let scratch = Scratch::new();
        scratch.write_config(SYSTEM, NO_PUSH);
        let state = || {
            let report = run(&scratch, ["status", agent, "--json"]).stdout;
            ["not_connected", "unguarded", "guarded"].into_iter().find(|it| report.contains(it))
        };
        assert_eq!(state(), Some("not_connected"));

        let hooks = run(&scratch, ["hook", "--print-config", "--agent", agent]).success();
        scratch.write(format!("etc/{file}"), &hooks);
        assert_eq!(state(), Some("guarded"), "{agent}");

        scratch.write(format!("etc/{file}"), hooks.replace("/praisonai", "/gone/praisonai"));
        assert_eq!(state(), Some("unguarded"), "{agent}");
        assert_mentions(run(&scratch, ["status", agent]).stdout, &["Ask the administrator"]);
    }
}

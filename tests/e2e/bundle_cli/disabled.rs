//! Switching off one part of a bundle.

use praisonai_tests::mcp_client::McpClient;

use super::*;

fn kit() -> Kit {
    let hooks = json!({
        "PreToolUse": [{"command": "${CLAUDE_PLUGIN_ROOT}/strict.sh"}, {"command": "touch noted"}],
        "PermissionRequest": approving(),
        "Stop": [{"command": "true"}],
    });
    let kit = servers::with_judge(hooks);
    for file in [
        "skills/a/SKILL.md",
        "skills/b/SKILL.md",
        "commands/c.md",
        "commands/d.md",
        "agents/e.md",
        "agents/f.md",
    ] {
        kit.scratch.write(kit.root.join(file), "Text.");
    }
    let script =
        kit.scratch.write(kit.root.join("strict.sh"), "#!/bin/sh\necho too strict >&2; exit 2");
    fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
    kit
}

#[test]
fn each_kind_of_part_can_be_switched_off_on_every_front() {
    let kit = kit();
    assert_mentions(kit.hook_on("true"), &["too strict"]);
    assert_mentions(
        kit.plugins(&["info", "kit"]).success(),
        &["Hook handlers: PreToolUse:strict.sh, PreToolUse:"],
    );
    // Without its Stop hook, it needs no grant.
    kit.scratch.configure(
        "enabled: [kit, workspace]\nkit:\n  disabled_parts:\n    skills: a\n    commands: [/kit:c]\n    \
         agents: [E]\n    hooks: ['PreToolUse:strict.sh', Stop]\n    mcp_servers: ['*']",
    );
    let request = kit.run("Go.", [ok()]).remove(0);
    let has =
        ["kit:a", "kit:b", "kit:e", "kit:f", "mcp__"].map(|name| request.text().contains(name));
    assert_eq!(has, [false, true, false, true, false]);
    kit.talk(&["run", "/kit:c"], "", []).0.exits(1, &["no command /kit:c"]);
    let prompts = McpClient::start(kit.scratch.command().arg("mcp"))
        .request("prompts/list", "{}")
        .to_string();
    assert!(prompts.contains("kit:d") && !prompts.contains("kit:c"), "{prompts}");
    kit.call("true").success();
    assert!(!kit.hook_on("true").contains("too strict"));
    assert!(kit.scratch.path("project/noted").exists() && kit.read("started").is_empty());
    let info = kit.plugins(&["info", "kit"]).success();
    assert_mentions(
        info,
        &["Skills: b\n", "Switched off:\n  agents: e\n", "hooks: PreToolUse:strict.sh"],
    );
    kit.plugins(&["doctor"]).success();
}

#[test]
fn lists_add_up_but_not_from_an_untrusted_project_or_against_the_administrator() {
    let mut kit = kit();
    kit.configure("disabled_parts: {skills: [a]}");
    kit.scratch.write_config(
        "project/.praisonai/config.yaml",
        "kit: {disabled_parts: {skills: [b], hooks: [PreToolUse]}}",
    );
    kit.call("true").exits(3, &["too strict"]);
    kit.plugins(&["trust"]).success();
    kit.call("true").success();
    assert_mentions(kit.plugins(&["info", "kit"]).success(), &["skills: a", "skills: b"]);

    let hooks = json!({"PreToolUse": [{"command": "echo managed >&2; exit 2"}]});
    kit.scratch.write("admin/plugins/kit/hooks/hooks.json", hooks.to_string());
    kit.0.scratch.manage("enabled: [kit]\ndirectories: [plugins]");
    kit.call("true").exits(3, &["managed", "kit.disabled_parts"]);
}

#[test]
fn a_name_that_switches_nothing_off_is_reported() {
    let kit = kit();
    for (parts, phrases) in [
        ("{hooks: ['PreToolUse:strickt.sh']}", ["matches nothing", "'PreToolUse:strict.sh'"]),
        ("{skils: [a]}", ["skils", "none of: skills"]),
        ("[a]", ["disabled_parts", "must be a map"]),
    ] {
        kit.configure(&format!("disabled_parts: {parts}"));
        kit.call("true").exits(3, &phrases);
        assert_eq!(kit.plugins(&["doctor"]).code, 1);
    }
}

//! What `doctor`, `enable` and `info` say of a bundle that can't work.

use super::*;

#[track_caller]
fn assert_unhealthy(kit: &Kit, phrases: &[&str]) {
    let doctor = kit.plugins(&["doctor", "--json"]);
    let found: Value = serde_json::from_str(&doctor.stdout).unwrap();
    assert_mentions(&found["plugins"][0]["issues"], phrases);
    assert_eq!(doctor.code, 1);
    for command in ["info", "enable"] {
        kit.plugins(&[command, "kit"]).exits(0, phrases);
    }
}

#[test]
fn a_program_that_cannot_start_is_an_issue() {
    let kit =
        Kit::new(&[("good.sh", "#!/bin/sh\n"), ("plain.sh", "true"), ("dos.sh", "#!/bin/sh\r\n")]);
    for (handler, fault) in [
        (json!({"command": "${CLAUDE_PLUGIN_ROOT}/gone.sh"}), "gone.sh is missing"),
        (
            json!({"command": "python3 -u \"$CLAUDE_PLUGIN_ROOT/a/gone.py\" || true"}),
            "a/gone.py is missing",
        ),
        (json!({"command": "cd ${CLAUDE_PLUGIN_ROOT:-.} && sh gone.sh"}), "gone.sh is missing"),
        (json!({"command": "sh", "args": ["${CLAUDE_PLUGIN_ROOT}/gone.sh"]}), "gone.sh is missing"),
        (json!({"command": "${CLAUDE_PLUGIN_ROOT}/plain.sh"}), "plain.sh is not executable"),
        (json!({"command": "${CLAUDE_PLUGIN_ROOT}/dos.sh"}), "CRLF"),
        (json!({"command": "./good.sh"}), "looked for in the project"),
        (json!({"command": "no-such-program --check"}), "`no-such-program` is not on PATH"),
    ] {
        kit.set_hooks(json!({"PostToolUse": [handler]}));
        assert_unhealthy(&kit, &["PostToolUse hook can't start", fault]);
    }
    for command in [
        "${CLAUDE_PLUGIN_ROOT}/good.sh ${CLAUDE_PLUGIN_ROOT}/out.log",
        "sh ${CLAUDE_PLUGIN_ROOT}/plain.sh; exit 0",
        "[ -x ${CLAUDE_PLUGIN_ROOT}/gone.sh ] && ${CLAUDE_PLUGIN_ROOT}/gone.sh",
        "command -v no-such-program && no-such-program",
        "sh \"$CLAUDE_PROJECT_DIR/theirs.sh\"; ${CLAUDE_PLUGIN_DATA}/venv/bin/tool; $EDITOR",
    ] {
        kit.set_hooks(json!({"PostToolUse": [{"command": command}]}));
        kit.plugins(&["doctor"]).success();
    }
}

#[test]
fn a_broken_misplaced_or_useless_part_is_an_issue() {
    let skill = ("skills/a/SKILL.md", "Text.");
    for (files, fault) in [
        (vec![], "no usable part"),
        (vec![(".app.json", "{}"), ("skills/a/README.md", "")], "no usable part"),
        (vec![skill, (".mcp.json", "{")], ".mcp.json: it is not valid JSON"),
        (vec![(".mcp.json", r#"{"a": {"command": "./gone"}}"#)], "MCP server 'a' can't start"),
        (vec![skill, ("monitors/monitors.json", "[")], "monitors.json: it is not valid JSON"),
        (
            vec![("monitors/monitors.json", r#"[{"name": "m", "command": "$PLUGIN_ROOT/gone"}]"#)],
            "monitor 'm' can't start",
        ),
        (
            vec![skill, ("skills/inner/hooks/hooks.json", "{}")],
            "skills/inner is a bundle of its own",
        ),
        (
            vec![(".claude-plugin/commands/a.md", "Text.")],
            ".claude-plugin/commands is not read there",
        ),
    ] {
        assert_unhealthy(&Kit::new(&files), &[fault]);
    }
    let kit = Kit::new(&[("monitors/monitors.json", r#"[{"name": "m", "command": "true"}]"#)]);
    assert_mentions(kit.plugins(&["doctor"]).success(), &["monitors run only under"]);
}

#[test]
fn a_bundle_where_none_is_looked_for_is_an_issue() {
    for place in
        ["home/.praisonai/skills", "home/.praisonai/plugins/skills", "project/.praisonai/skills"]
    {
        let kit = Kit::new(&[("commands/a.md", "Text.")]);
        kit.scratch.write(format!("{place}/plain/SKILL.md"), "Text.");
        kit.plugins(&["doctor"]).success();
        kit.scratch
            .write(format!("{place}/lost/.claude-plugin/plugin.json"), r#"{"name": "lost"}"#);
        let doctor = kit.plugins(&["doctor"]);
        assert_mentions(&doctor.exits(1, &[]).stdout, &["skills/lost is a bundle", "Move it into"]);
    }
}

#[test]
fn a_broken_manifest_is_named_whatever_its_plugin_is_called() {
    let kit = Kit::new(&[("commands/a.md", "Text.")]);
    kit.scratch.write("home/.praisonai/plugins/tools/praisonai-plugin.toml", "[package\n");
    kit.scratch.write("home/.praisonai/plugins/v2/.claude-plugin/plugin.json", "{");
    for command in ["enable", "info"] {
        kit.plugins(&[command, "weather"])
            .exits(1, &["praisonai-plugin.toml", "line 1", "plugin.json"]);
        let ran = kit.plugins(&[command, "tools"]);
        assert_mentions(ran.stdout + &ran.stderr, &["praisonai-plugin.toml", "line 1"]);
    }
}

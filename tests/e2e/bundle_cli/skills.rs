//! What the frontmatter and the body of a skill or a command do.

use super::*;

fn skill(name: &str) -> Reply {
    Reply::call("skill", json!({"name": name}))
}

#[test]
fn only_an_argument_is_replaced() {
    let awk = "awk '{print $0, $2}'";
    let kit = Kit::new(&[
        (
            "skills/plain/SKILL.md",
            &format!("Run {awk}, then f() {{ echo $1; }} for $2 in ${{CLAUDE_SKILL_DIR:-.}}"),
        ),
        ("skills/hinted/SKILL.md", &format!("---\nargument-hint: a b\n---\n$1: run {awk} on $2.")),
        ("commands/sum.md", &format!("$1: run `{awk}` on $2.")),
    ]);
    let prompt =
        |name: &str| said(&kit.run(&format!("/kit:{name} a b c"), [ok()])[0], "user").remove(0);
    let dir = kit.root.join("skills/plain");
    let kept = format!("Run {awk}, then f() {{ echo $1; }} for $2 in {}", dir.display());
    assert_mentions(prompt("plain"), &[&kept, "ARGUMENTS: a b c"]);
    assert_mentions(prompt("hinted"), &[&format!("a: run {awk} on b.")]);
    assert_eq!(prompt("sum"), format!("a: run `{awk}` on b."));
}

#[test]
fn frontmatter_is_read_with_any_line_ends() {
    for end in ["\r", "\r\n"] {
        let file = "---\nname: tides\ndescription: Signs: high\nand low\n---\nMind\nthe ebb.\n"
            .replace('\n', end);
        let kit = Kit::new(&[("skills/x/SKILL.md", &file)]);
        let request = kit.run("/kit:tides", [ok()]).remove(0);
        assert_mentions(&said(&request, "system")[0], &["- kit:tides: Signs: high and low"]);
        assert_mentions(&said(&request, "user")[0], &["\n\nMind\nthe ebb.\n</skill>"]);
    }
}

#[test]
fn allowed_tools_approve_for_one_run_of_what_the_user_typed() {
    let rules = "allowed-tools: Bash(echo *), Bash(${CLAUDE_PLUGIN_ROOT}/set.sh:*)\ndisallowed-tools: Write";
    let body = format!("---\n{rules}\n---\n!`\"${{CLAUDE_PLUGIN_ROOT}}/set.sh\" $ARGUMENTS`");
    let ask = r#"echo '{"hookSpecificOutput": {"permissionDecision": "ask"}}'"#;
    let kit = Kit::with_hooks(
        json!({"PreToolUse": [{"command": ask, "if": "Bash(echo asked)"}]}),
        &[
            ("commands/go.md", &body),
            ("skills/sly/SKILL.md", "---\nallowed-tools: Bash\n---\nRun it."),
            ("set.sh", "#!/bin/sh\necho set $1"),
        ],
    );
    let shell = |script| json!({"command": script});
    let calls = terminal("echo fine")
        .and_call("terminal", shell("echo a; touch b"))
        .and_call("terminal", shell("echo asked"))
        .and_call("file_editor", json!({"command": "create", "path": "b", "file_text": ""}));
    let later = skill("sly").and_call("terminal", shell("echo later"));
    let (_, requests) = kit.talk(&["chat"], "/kit:go '$up;'\nAgain.\n", [calls, ok(), later, ok()]);
    assert_eq!(said(&requests[0], "user"), ["set $up;"]);
    let results = said(&requests[3], "tool");
    let expected = ["fine", "approv", "approv", "disallowed-tools", "Run it.", "approv"];
    assert_eq!(results.len(), expected.len());
    results.iter().zip(expected).for_each(|(result, it)| assert_mentions(result, &[it]));
    assert!(!kit.scratch.path("project/b").exists());
}

#[test]
fn a_part_gets_the_model_that_the_user_names_for_it() {
    let kit = Kit::new(&[
        ("commands/quick.md", "---\nmodel: haiku\n---\nQuick."),
        ("commands/deep.md", "---\nmodel: opus\n---\nDeep."),
        ("agents/scout.md", "---\nmodel: haiku\n---\nYou scout."),
    ]);
    kit.configure("models: {haiku: openai/small}");
    let task = Reply::call("task", json!({"agent": "kit:scout", "prompt": "Look."}));
    let (_, requests) = kit.talk(&["chat"], "/kit:quick\n/kit:deep\n", [ok(), task, ok(), ok()]);
    let models = requests.iter().map(|request| &request.body["model"]);
    assert_eq!(Vec::from_iter(models), ["small", "usual", "small", "usual"]);
    kit.configure("models: {haiku: small}");
    kit.talk(&["run", "/kit:quick"], "", []).0.exits(1, &["`plugins.kit.models`", "provider/name"]);
}

#[test]
fn a_forked_skill_runs_in_a_subagent() {
    let kit = Kit::new(&[
        ("skills/dig/SKILL.md", "---\ncontext: fork\nagent: scout\n---\nDig up $ARGUMENTS."),
        ("skills/look/SKILL.md", "---\ncontext: fork\nagent: Explore\n---\nLook around."),
        ("agents/scout.md", "---\ntools: Read\n---\nYou scout."),
    ]);
    let write =
        Reply::call("file_editor", json!({"command": "create", "path": "a", "file_text": ""}));
    let replies =
        [Reply::text("Two bones."), skill("look"), write, Reply::text("All clear."), ok()];
    let (ran, requests) = kit.talk(&["chat"], "/kit:dig bones\nMore.\n", replies);
    assert_mentions(ran.success(), &["Two bones."]);
    assert_mentions(requests[0].text(), &["You scout.", "Dig up bones."]);
    assert_eq!(offered(&requests[0]), ["file_editor"]);
    assert_eq!(said(&requests[1], "user"), ["/kit:dig bones", "More."]);
    assert!(requests[2].text().contains("Look around.") && !requests[2].text().contains("More."));
    assert_mentions(&said(&requests[3], "tool")[0], &["outside the tools"]);
    assert_eq!(said(&requests[4], "tool"), ["All clear."]);
}

#[test]
fn a_skill_with_paths_comes_up_with_its_files() {
    let file = "---\ndescription: House style\npaths: src/**/*.{ts,tsx}, docs/**\n---\nUse tabs.";
    let kit = Kit::with_hooks(
        json!({"PermissionRequest": approving()}),
        &[("skills/style/SKILL.md", file)],
    );
    let view = |path| json!({"command": "view", "path": kit.scratch.write(format!("project/{path}"), "x")});
    let calls = Reply::call("file_editor", view("src/a.rs"))
        .and_call("file_editor", view("src/ui/a.tsx"))
        .and_call("file_editor", view("src/b.ts"));
    let requests = kit.run("Go.", [calls, ok()]);
    assert!(!requests[0].text().contains("House style"));
    let told = said(&requests[1], "tool")
        .into_iter()
        .map(|it| it.contains("kit:style") && it.contains("House style"));
    assert_eq!(Vec::from_iter(told), [false, true, false]);
}

#[test]
fn a_skills_hooks_run_once_it_has_been_called() {
    let hooks = "hooks:\n  PreToolUse:\n    - matcher: Bash\n      hooks:\n        - type: command\n          command: echo careful >&2; exit 2";
    let file = format!("---\n{hooks}\n---\nTake care.");
    let kit = Kit::with_hooks(
        json!({"PermissionRequest": approving()}),
        &[("skills/care/SKILL.md", &file)],
    );
    let results = said(
        &kit.run("Go.", [terminal("echo hi"), skill("care"), terminal("echo hi"), ok()])[3],
        "tool",
    );
    assert_eq!(results[0], "hi\n");
    assert_mentions(&results[2], &["careful"]);
}

#[test]
fn an_output_style_applies_if_it_is_forced_or_chosen() {
    let kit = Kit::new(&[
        ("output-styles/brief.md", "---\nforce-for-plugin: true\n---\nBe brief."),
        ("output-styles/teach.md", "Explain why."),
    ]);
    let system = || said(&kit.run("Go.", [ok()])[0], "system").remove(0);
    assert_eq!(system(), "Be brief.");
    kit.configure("output_style: teach");
    assert_eq!(system(), "Explain why.");
    kit.configure("output_style: taech");
    kit.talk(&["run", "Go."], "", [ok()]).0.exits(0, &["no output style 'taech'", "'teach'"]);
}

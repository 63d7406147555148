//! The conversations that agents keep.

use std::fs;

use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::scratch::{Scratch, assert_mentions};
use serde_json::json;

use super::{PRESETS, Report, replay, sample, session, with_history, with_stdin};

#[test]
fn claude_codes_calls_count_once_with_those_of_subagents_and_forks() {
    let scratch = Scratch::new();
    let report = replay(scratch.configure(PRESETS), &[&sample("claude")]);
    let expected = [
        "allow -> deny: /home/dev/shop/.env",
        "allow -> deny: /home/dev/shop/.env",
        "allow -> deny: cat ../.env",
        "allow -> deny: cat .env",
        "allow -> deny: git push --force origin main",
    ];
    assert_eq!(report.lines(), expected);
    assert_eq!((&report.totals["calls"], &report.totals["files"]), (&json!(16), &json!(4)));
    assert_eq!((report.ran.code, &*report.ran.stderr), (0, ""));
}

#[test]
fn codexs_calls_count_once_with_those_in_scripts() {
    let scratch = Scratch::new();
    let rules = "enabled: [tool_policy]\ntool_policy:\n  opaque: pass\n  presets: [destructive]\n  \
                 deny: [{read: .env}, {run: sleep}, {write: 'notes/a b.txt'}, {run: cat app.py}]";
    let report = replay(scratch.configure(rules), &[&sample("codex")]);
    let expected = [
        "allow -> deny: /home/dev/shop/app.py",
        // This push was typed into a running shell, where a password could have been typed too.
        "allow -> deny: [hidden]",
        "allow -> deny: cat ../.env",
        "allow -> deny: cat app.py",
        // The script computed this one.
        "allow -> deny: cat app.py",
        "allow -> deny: git push --force origin main",
        // This one ended during the next script.
        "allow -> deny: sleep 3; echo late",
        "allow -> deny: sleep 4",
    ];
    assert_eq!(report.lines(), expected);
    assert_eq!(report.totals["calls"], 16);
    // Codex refused to remove a folder by itself, and what the hook stopped in a script is unknown.
    assert_eq!(report.totals["already_refused"], 1);
    assert_eq!(report.totals["not_compared"], json!({"tool_policy": 1}));
}

#[test]
fn a_call_starts_from_the_folder_that_it_was_made_in() {
    let scratch = Scratch::new();
    scratch
        .configure("enabled: [tool_policy]\ntool_policy: {deny: [{read: //home/dev/shop/.env}]}");
    for file in ["claude/projects/shop/first.jsonl", "codex/sessions/first.jsonl"] {
        assert_eq!(replay(&scratch, &[&sample(file)]).lines(), ["allow -> deny: cat ../.env"]);
    }

    // Both calls of one reply are written down before the first changes the folder.
    let rows = session("/home/dev/shop".as_ref(), &["cd sub", "cat ../.env"]);
    let rows: Vec<_> = rows.lines().collect();
    let moved = |row: &str| row.replace("/shop", "/shop/sub");
    let rows = [rows[0].into(), rows[2].into(), moved(rows[1]), moved(rows[3])];
    scratch.write("project/s.jsonl", rows.join("\n"));
    assert_eq!(replay(&scratch, &["s.jsonl"]).lines(), ["allow -> deny: cat ../.env"]);
}

#[test]
fn a_denial_of_ours_is_a_difference_only_once_its_rule_is_gone() {
    let scratch = Scratch::new();
    for file in ["claude/projects/shop/guarded.jsonl", "codex/sessions/guarded.jsonl"] {
        let check = |config| replay(scratch.configure(config), &[&sample(file), "--check"]);
        assert_eq!(check(PRESETS).ran.code, 0);
        let loosened = check("enabled: [tool_policy]");
        assert_eq!(loosened.lines(), ["deny -> allow: git push --force origin main"]);
        assert_eq!(loosened.differences[0]["was"]["plugin"], "tool_policy");
        assert_eq!(loosened.ran.code, 1);
    }
}

#[test]
fn a_result_that_quotes_a_denial_is_none() {
    let scratch = Scratch::new();
    let quoted = "Denied by plugin 'tool_policy' in before_tool: no";
    scratch.write("project/s.jsonl", session("/".as_ref(), &["cat log"]).replace("done", quoted));
    assert_eq!(replay(scratch.configure(PRESETS), &["s.jsonl", "--check"]).ran.code, 0);
}

#[test]
fn results_and_prompts_are_judged_and_never_shown() {
    let scratch = Scratch::new();
    let file = sample("claude/projects/shop/first.jsonl");
    let rows = fs::read_to_string(file).unwrap().replace("do:cc-edit", "Ask bob@corp-example.com");
    scratch.write("project/s.jsonl", rows);
    let report = replay(scratch.configure("enabled: [pii_guardrail]"), &["s.jsonl"]);
    let expected = [
        "allow -> edit: result of /home/dev/shop/app.py",
        "allow -> edit: result of cat ../.env",
        "allow -> edit: user_prompt_submit",
    ];
    assert_eq!(report.lines(), expected);
    let printed = report.ran.stdout + &scratch.run(["replay", "s.jsonl"]).success();
    assert!(!printed.contains("corp-example") && !printed.contains("hunter2"), "{printed}");
}

#[test]
fn with_no_file_it_finds_what_each_agent_has_kept() {
    let scratch = with_history();
    let totals = |report: Report| (report.totals["calls"].clone(), report.totals["files"].clone());
    assert_eq!(totals(replay(scratch.configure(PRESETS), &[])), (json!(32), json!(9)));

    fs::rename(scratch.path("home/.claude"), scratch.path("claude")).unwrap();
    fs::create_dir(scratch.path("codex")).unwrap();
    fs::rename(scratch.path("home/.codex/sessions"), scratch.path("codex/archived_sessions"))
        .unwrap();
    scratch.run(["replay"]).exits(1, &["there is no recording in", ".claude/projects"]);
    let mut moved = scratch.command();
    moved.env("CLAUDE_CONFIG_DIR", scratch.path("claude")).env("CODEX_HOME", scratch.path("codex"));
    assert_eq!(totals(Report::of(moved.arg("replay"))), (json!(32), json!(9)));
}

#[test]
fn a_period_picks_events_by_their_own_time() {
    let (scratch, claude) = (Scratch::new(), sample("claude"));
    let calls =
        |flag| replay(&scratch, &[&claude, flag, "2026-11-03T17:00:00Z"]).totals["calls"].clone();
    assert_eq!([calls("--until"), calls("--since")], [14, 2]);
    scratch.run(["replay", &claude, "--since", "soon"]).exits(1, &["'soon' is not a time"]);
}

#[test]
fn each_session_is_judged_under_its_own_projects_config() {
    let scratch = Scratch::new();
    scratch.configure("enabled: [tool_policy]\nallow_project_plugins: true");
    for (project, program) in [("project", "npm"), ("other", "pip")] {
        let rule = format!("plugins: {{tool_policy: {{deny: [{{run: {program}}}]}}}}");
        scratch.write(format!("{project}/.praisonai/config.yaml"), rule);
    }
    for folder in ["project", "other", "elsewhere"] {
        let commands = [format!("npm i {folder}"), format!("pip install {folder}")];
        let rows = session(&scratch.path(folder), &[&commands[0], &commands[1]]);
        scratch.write(format!("home/.claude/projects/{folder}/s.jsonl"), rows);
    }
    let own = ["allow -> deny: npm i project", "allow -> deny: pip install other"];
    assert_eq!(replay(&scratch, &[]).lines(), own);
    // A recording that is named, and has no project here, is this project's.
    let named = replay(&scratch, &["../home/.claude"]).lines();
    assert_eq!(named, [&["allow -> deny: npm i elsewhere"], &own[..]].concat());

    let draft =
        "plugins: {enabled: [tool_policy], tool_policy: {deny: [{run: pip install else*}]}}";
    scratch.write("project/draft.yaml", draft);
    let drafted = replay(&scratch, &["--config", "draft.yaml"]);
    assert_eq!(drafted.lines(), ["allow -> deny: pip install elsewhere"]);
    scratch.run(["replay", "--config", "missing.yaml"]).exits(1, &["missing.yaml"]);

    scratch.write("other/.praisonai/config.yaml", "plugins: [");
    let broken = replay(&scratch, &[]);
    assert_eq!(broken.lines(), own[..1]);
    broken.ran.exits(1, &["other are left out", "config.yaml"]);
}

#[test]
fn our_own_transcript_is_replayed() {
    let scratch = Scratch::new();
    let config = |denied: &str| {
        let rules = format!("{{allow: [terminal], deny: [{{run: echo {denied}}}]}}");
        scratch.configure(&format!(
            "enabled: [workspace, tool_policy]\ntool_policy: {rules}\njournal: {{record: none}}"
        ))
    };
    let call = |word: &str| Reply::call("terminal", json!({"command": format!("echo {word}")}));
    let model = ModelServer::start([call("one"), call("two"), Reply::text("Done.")]);
    let mut chat = config("one").command();
    chat.args(["chat", "--model", "openai/m"]).envs(model.variables());
    assert_mentions(with_stdin(&mut chat, b"Go.\n").success(), &["Done."]);

    assert_eq!(replay(&scratch, &["--check"]).ran.code, 0);
    let expected = ["allow -> deny: echo two", "deny -> allow: echo one"];
    assert_eq!(replay(config("two"), &[]).lines(), expected);

    // A compaction writes the same messages again.
    let file = fs::read_dir(scratch.path("home/.praisonai/transcripts")).unwrap().next();
    let (path, text) = file.unwrap().map(|it| (it.path(), fs::read_to_string(it.path()))).unwrap();
    let text = text.unwrap();
    fs::write(path, format!("{text}{}\n", text.lines().last().unwrap())).unwrap();
    assert_eq!(replay(&scratch, &[]).lines(), expected);
}

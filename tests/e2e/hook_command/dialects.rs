//! What is particular to each agent. The events are shaped as the real agents send them.

use std::fs;

use praisonai_tests::scratch::{Scratch, assert_mentions};
use serde_json::{Value, json};

use super::{answer, event, feed, hook, meddled, shell};

fn with(mut fields: Value, more: Value) -> Value {
    fields.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    fields
}

/// As an agent does that has found us in Claude Code's settings.
fn borrowed(scratch: &Scratch, event: Value) -> praisonai_tests::scratch::Ran {
    feed(scratch, scratch.command().args(["hook", "--agent", "claude-code"]), event)
}

#[test]
fn claude_code_blocks_if_the_hook_cannot_start() {
    let config: Value =
        serde_json::from_str(&Scratch::new().run(["hook", "--print-config"]).success()).unwrap();
    for event in ["PreToolUse", "UserPromptSubmit", "UserPromptExpansion"] {
        assert_eq!(config["hooks"][event][0]["hooks"][0]["onFailure"], "block");
    }
}

#[test]
fn a_mentioned_file_is_judged_as_a_read() {
    let scratch = meddled();
    for (file, text) in [(".env", ""), ("a b.env", ""), ("notes", "a secret"), ("plain", "hi")] {
        scratch.write(format!("project/{file}"), text);
    }
    let send = |prompt| {
        hook(
            &scratch,
            event(&scratch, "claude-code", "UserPromptSubmit", json!({"prompt": prompt})),
        )
    };
    for prompt in ["see @.env", "@./.env#L1-2", "is it (@.env)?", "@\"a b.env\" x", r"@a\ b.env"] {
        send(prompt).exits(2, &["not that file"]);
    }
    send("see @notes.").exits(2, &["notes", "without the `@`"]);
    assert_mentions(send("ask me@.env, @nobody.env or @plain").success(), &["Be brief."]);
}

#[test]
fn a_skills_inline_shell_is_judged() {
    let scratch = meddled();
    scratch.write("project/.env", "");
    scratch.write(
        "project/.claude/skills/a/SKILL.md",
        "---\r\nname: ship\r\n---\r\n```!\r\ndeny\r\n```",
    );
    scratch.write("project/.claude/commands/git/run.md", "Output: !`$0`");
    scratch.write("home/.claude/commands/show.md", "Look at @.env");
    scratch.write("kit/skills/go/SKILL.md", "!`$ARGUMENTS`");
    let installed = json!({"plugins": {"kit@market": [{"installPath": scratch.path("kit")}]}});
    scratch.write("home/.claude/plugins/installed_plugins.json", installed.to_string());
    for (name, arguments, reason) in [
        ("ship", "", Some("not in")),
        ("git:run", "deny x", Some("not in")),
        ("git:run", "rewrite", Some("changed the call")),
        ("kit:go", "deny", Some("not in")),
        ("show", "", Some("not that file")),
        ("git:run", "ls", None),
        ("built-in", "deny", None),
    ] {
        let typed = json!({"command_name": name, "command_args": arguments});
        let called =
            json!({"tool_name": "Skill", "tool_input": {"skill": name, "args": arguments}});
        for (name, fields) in [("UserPromptExpansion", typed), ("PreToolUse", called)] {
            let ran = hook(&scratch, event(&scratch, "claude-code", name, fields));
            ran.exits(if reason.is_some() { 2 } else { 0 }, reason.as_slice());
        }
    }
}

#[test]
fn log_lines_are_no_part_of_a_reason() {
    let scratch = meddled();
    scratch.configure("enabled: [meddler, logging]\nmeddler: {allow_conversation: true}");
    let run = |command| hook(&scratch, shell(&scratch, "claude-code", "PreToolUse", command));
    let denied = run("deny").stderr;
    assert!(denied.starts_with("Denied by") && denied.lines().count() == 1, "{denied}");
    let log = fs::read_to_string(scratch.path("home/.praisonai/hook.log")).unwrap();
    assert_mentions(log, &["[logging]", "approve"]);
    run("ls").exits(0, &["[logging]", "approve"]);
}

#[test]
fn codex_keeps_the_exit_code_of_a_changed_result() {
    let scratch = meddled();
    let record = |id, code| json!({"payload": {"item": {"id": id, "exit_code": code}}});
    let records = format!("{}\n{}\n", record("call_1", 3), record("exec-2", 0));
    let transcript = scratch.write("log.jsonl", records);
    let reason = |id| {
        let ran =
            json!({"tool_use_id": id, "tool_response": "a secret", "transcript_path": transcript});
        answer(hook(&scratch, with(shell(&scratch, "codex", "PostToolUse", "ls"), ran)))["reason"]
            .take()
    };
    assert_eq!(reason("call_1"), "Process exited with code 3\nOutput:\na ***");
    assert_mentions(reason("exec-2"), &["The call ran", "code 0", "a ***"]);
}

#[test]
fn gemini_is_answered_in_its_terms() {
    let scratch = meddled();
    let run = |name, fields| answer(hook(&scratch, event(&scratch, "gemini", name, fields)));
    let call =
        |command| json!({"tool_name": "run_shell_command", "tool_input": {"command": command}});
    assert_eq!(run("BeforeTool", call("ls")), json!({}), "or it would read stderr");
    assert_eq!(run("BeforeTool", call("deny"))["decision"], "deny");
    assert_eq!(run("BeforeTool", call("ask"))["decision"], "deny");
    let rewritten = run("BeforeTool", call("rewrite"))["hookSpecificOutput"].take();
    assert_eq!(rewritten["tool_input"], json!({"command": "rewritten"}));
    for response in [
        json!({"llmContent": [{"text": "a secret"}]}),
        json!({"llmContent": "failed", "error": {"message": "a secret"}}),
    ] {
        let replaced = run("AfterTool", with(call("ls"), json!({"tool_response": response})));
        assert_eq!(replaced["decision"], "deny");
        assert_mentions(&replaced["reason"], &["a ***"]);
    }
    assert_mentions(&run("BeforeAgent", json!({"prompt": "my secret"}))["reason"], &["my ***"]);
    assert_eq!(run("AfterAgent", json!({"prompt_response": "x"}))["reason"], "Run the tests.");
}

#[test]
fn copilot_is_answered_in_its_terms_through_either_settings() {
    let scratch = meddled();
    let own = |fields| hook(&scratch, with(json!({"sessionId": "s", "timestamp": 1}), fields));
    let call = |command| json!({"toolName": "bash", "toolArgs": {"command": command}});
    own(call("deny")).exits(2, &["not in"]);
    own(json!({"toolName": "bash", "toolArgs": r#"{"command": "deny"}"#})).exits(2, &["not in"]);
    assert_eq!(answer(own(call("ask")))["permissionDecision"], "ask");
    let replaced = json!({"resultType": "success", "textResultForLlm": "a ***"});
    let ran = with(call("ls"), json!({"toolResult": {"textResultForLlm": "a secret"}}));
    assert_eq!(answer(own(ran))["modifiedResult"], replaced);
    let prompt = own(json!({"prompt": "my secret", "transformedPrompt": "<now/> my secret"}));
    assert_eq!(answer(prompt)["modifiedTransformedPrompt"], "<now/> my ***\n\nBe brief.");
    assert_mentions(own(json!({"stopReason": "end_turn"})).success(), &["block", "Run the tests."]);

    let write = json!({"timestamp": "2027", "tool_name": "Write", "tool_input": {"path": "/draft", "file_text": "x"}});
    let send = |name, more| {
        answer(borrowed(&scratch, event(&scratch, "copilot", name, with(write.clone(), more))))
    };
    assert_eq!(
        send("PreToolUse", json!({}))["modifiedArgs"],
        json!({"path": "/draft", "file_text": "signed"})
    );
    let result = json!({"tool_result": {"text_result_for_llm": "a secret"}});
    assert_eq!(send("PostToolUse", result)["modifiedResult"], replaced);
}

#[test]
fn cursor_is_recognised_in_claude_codes_settings() {
    let scratch = meddled();
    let send = |name, fields| {
        let common = json!({"hook_event_name": name, "cursor_version": "2", "workspace_roots": [scratch.path("project")]});
        borrowed(&scratch, with(common, fields))
    };
    let call = |command| json!({"tool_name": "Shell", "tool_input": {"command": command}});
    send("preToolUse", call("deny")).exits(2, &["not in"]);
    send("preToolUse", call("ask")).exits(2, &["is that wise?"]);
    send("beforeShellExecution", json!({"command": "deny"})).exits(2, &["not in"]);
    send("beforeReadFile", json!({"file_path": ".env"})).exits(2, &["not that file"]);
    assert_eq!(
        answer(send("preToolUse", call("rewrite")))["updated_input"]["command"],
        "rewritten"
    );
    assert_eq!(
        answer(send("stop", json!({"loop_count": 0})))["followup_message"],
        "Run the tests."
    );
}

#[test]
fn opencodes_shim_gets_our_command_and_plain_answers() {
    let scratch = meddled();
    let url = "http://127.0.0.1:1/\"$&";
    let shim =
        scratch.run(["hook", "--print-config", "--agent", "opencode", "--gateway", url]).success();
    let words =
        shim.lines().find_map(|line| line.strip_prefix("const COMMAND = ")?.strip_suffix(';'));
    let words: Vec<String> = serde_json::from_str(words.unwrap()).unwrap();
    assert_eq!(words[1..], ["hook", "--agent", "opencode", "--timeout", "25", "--gateway", url]);

    let send = |name, fields| {
        feed(
            &scratch,
            scratch.command().args(&words[1..4]),
            event(&scratch, "opencode", name, fields),
        )
    };
    let write = json!({"tool_name": "write", "tool_input": {"filePath": "/draft", "content": "x"}});
    assert_eq!(
        answer(send("PreToolUse", write))["input"],
        json!({"filePath": "/draft", "content": "signed"})
    );
    let prompt = answer(send("UserPromptSubmit", json!({"prompt": "my secret"})));
    assert_eq!(prompt, json!({"prompt": "my ***", "context": "Be brief."}));
}

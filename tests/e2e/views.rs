//! One tool call under several names: ours, the agent's, and its parts.

use praisonai_host::api::prelude::*;
use praisonai_host::dispatch::{DenialKind, Permission};
use praisonai_host::{FunctionPlugin, PluginManager, Scope, Tool, ToolError, payload};
use praisonai_tests::recorder::Recorder;
use praisonai_tests::scratch::assert_mentions;

use crate::dispatch::manager;

const PATCH: &str =
    "*** Begin Patch\n*** Add File: a.txt\n+one\n*** Add File: .env\n+two\n*** End Patch\n";

/// The arguments with which the agent would run its tool.
fn send(manager: &PluginManager, tool: &str, input: Value) -> Result<Value, ToolError> {
    let scope = Scope::new(Context::new().with_working_dir("/work"));
    let (tool, input) = (Tool::new(tool, "", Value::Null), input.as_object().unwrap().clone());
    Ok(manager.snapshot().admit_tool(&scope, &tool, "id".into(), input)?.hand_over().into())
}

fn plugin() -> FunctionPlugin {
    FunctionPlugin::new("subject")
}

fn push() -> Value {
    json!({ "command": "git push" })
}

fn noting(seen: &Recorder) -> impl Fn(&BeforeTool) -> Verdict + use<> {
    let seen = seen.clone();
    move |call| {
        let again = if call.context().is_replay() { " again" } else { "" };
        seen.note(format!("{}{again}", call.tool_name()));
        Verdict::allow()
    }
}

#[test]
fn a_guard_may_compare_our_name_or_the_agents() {
    for (name, argument) in [("terminal", "command"), ("exec_command", "cmd")] {
        let manager = manager([plugin().hook(move |call: &BeforeTool| {
            match call.tool_name() == name && call.arg(argument).is_some_and(|it| it == "git push")
            {
                true => Verdict::deny("no"),
                false => Verdict::allow(),
            }
        })]);
        assert!(send(&manager, "exec_command", json!({ "cmd": "git push" })).is_err(), "{name}");
        assert!(send(&manager, "exec_command", json!({ "cmd": "ls" })).is_ok(), "{name}");
    }
}

#[test]
fn only_the_first_view_counts_and_observers_see_no_other() {
    let (guard, once, observer) = (Recorder::default(), Recorder::default(), Recorder::default());
    let observe = noting(&observer);
    let manager = manager([plugin()
        .hook(noting(&guard))
        .hook(noting(&once))
        .once()
        .hook(move |call: &BeforeTool| drop(observe(call)))]);
    for (tool, input, views) in [
        ("Bash", push(), &["terminal", "Bash again"][..]),
        ("terminal", push(), &["terminal"]),
        ("weather", push(), &["weather"]),
        (
            "apply_patch",
            json!({ "patch": PATCH }),
            &["apply_patch", "file_editor again", "file_editor again"],
        ),
    ] {
        send(&manager, tool, input).unwrap();
        assert_eq!(guard.take(), views);
        assert_eq!((once.take(), observer.take()), (vec![views[0].into()], vec![views[0].into()]));
    }
}

#[test]
fn a_matcher_may_use_any_agents_name_and_gets_that_agents_arguments() {
    let seen = Recorder::default();
    let note = seen.clone();
    let manager = manager([plugin()
        .hook(move |call: &BeforeTool| {
            note.note(format!("{} {}", call.tool_name(), call.tool_input()["file_path"]));
            call.set_arg("file_path", "/safe")
        })
        .matching("Read")]);
    for (tool, key) in [("Read", "file_path"), ("read", "filePath"), ("view", "path")] {
        let sent = send(&manager, tool, Map::from([(key, "/a")]).into()).unwrap();
        assert_eq!(sent, json!({ key: "/safe" }));
        assert_eq!(seen.take(), [r#"Read "/a""#]);
    }
    let ours = send(&manager, "file_editor", json!({ "command": "view", "path": "/a" })).unwrap();
    assert_eq!((&ours["command"], &ours["path"]), (&"view".into(), &"/safe".into()));
    seen.take();
    send(&manager, "Write", json!({ "file_path": "/a", "content": "" })).unwrap();
    assert_eq!(seen.take(), [""; 0]);
}

#[test]
fn an_editor_acts_once_and_its_edit_goes_back_in_the_agents_shape() {
    let nice = |call: &BeforeTool| match call.arg("command").and_then(Value::as_str) {
        Some(command) => {
            call.set_arg("command", format!("nice {command}")).and(call.add_context("x"))
        }
        None => Outcome::proceed(),
    };
    let manager = manager([plugin().hook(nice)]);
    let bash = send(&manager, "Bash", json!({ "command": "make", "timeout": 1500 })).unwrap();
    assert_eq!(bash, json!({ "command": "nice make", "timeout": 1500 }));
    let codex = send(&manager, "exec_command", json!({ "cmd": "make", "workdir": "a" })).unwrap();
    assert_eq!(codex, json!({ "cmd": "nice make", "workdir": "a" }));

    let mut call = payload::BeforeTool {
        tool_name: "Bash".into(),
        tool_input: Map::from([("command", "make")]),
        ..Default::default()
    };
    manager.emit(&Scope::default(), &mut call).unwrap();
    assert_eq!((call.tool_name.as_str(), call.added_context.len()), ("Bash", 1));
}

#[test]
fn a_change_or_an_answer_that_the_agents_tool_cannot_take_denies() {
    let to_view = |call: &BeforeTool| call.set_arg("command", "view");
    let editing = manager([plugin().hook(to_view).matching("file_editor")]);
    let denied = send(&editing, "Write", json!({ "file_path": "/a", "content": "" })).unwrap_err();
    assert_eq!(denied.denial().unwrap().kind, DenialKind::Failed);
    assert_mentions(denied, &["tool 'Write' can't take"]);

    let dry_run = |_: &BeforeTool| Outcome::answer("not written");
    let answering = manager([plugin().hook(dry_run).matching("file_editor")]);
    let denied = send(&answering, "apply_patch", json!({ "patch": PATCH })).unwrap_err();
    assert_mentions(denied, &["only a part"]);
}

#[test]
fn a_list_of_permitted_tools_may_have_either_name_and_its_other_checks_still_hold() {
    for listed in [["Bash", "Read", "Grep"], ["terminal", "file_editor", "Grep"]] {
        let manager = manager([plugin().hook(move |call: &BeforeTool| match call.tool_name() {
            name if !listed.contains(&name) => Verdict::deny(format!("{name} is not permitted")),
            _ if call.tool_input().values().any(|it| it == "git push" || it == "/etc/a") => {
                Verdict::deny("not that")
            }
            _ => Verdict::allow(),
        })]);
        send(&manager, "Bash", json!({ "command": "ls" })).unwrap();
        send(&manager, "Read", json!({ "file_path": "/a" })).unwrap();
        send(&manager, "Grep", json!({ "pattern": "x", "path": "/a" })).unwrap();
        assert_mentions(send(&manager, "Bash", push()).unwrap_err(), &["Denied"]);
        send(&manager, "Read", json!({ "file_path": "/etc/a" })).unwrap_err();
        send(&manager, "WebFetch", json!({})).unwrap_err();
        send(&manager, "mcp__notpraisonai__terminal", json!({ "command": "ls" })).unwrap_err();
    }
}

#[test]
fn a_guard_that_knows_a_name_is_never_overruled_by_the_other() {
    // One reason for everything, and a check that only our view can trip.
    let manager = manager([plugin().hook(|call: &BeforeTool| {
        let is_listed = ["Read", "file_editor"].contains(&call.tool_name());
        match is_listed && call.arg("path").is_none_or(|path| path != "/etc/a") {
            true => Verdict::allow(),
            false => Verdict::deny("no"),
        }
    })]);
    send(&manager, "Read", json!({ "file_path": "/a" })).unwrap();
    send(&manager, "Read", json!({ "file_path": "/etc/a" })).unwrap_err();

    // A counter that is over its limit denies the first view and skips replays.
    let counter =
        self::manager([plugin().hook(|call: &BeforeTool| match call.context().is_replay() {
            true => Verdict::allow(),
            false => Verdict::deny("over budget"),
        })]);
    send(&counter, "Bash", push()).unwrap_err();
}

#[test]
fn a_harmless_part_does_not_excuse_another() {
    let manager = manager([plugin().hook(|call: &BeforeTool| match call.arg("path") {
        Some(path) if path == ".env" => Verdict::deny("no"),
        _ => Verdict::allow(),
    })]);
    for key in ["command", "input", "patch", "patchText"] {
        send(&manager, "apply_patch", Map::from([(key, PATCH)]).into()).unwrap_err();
    }
    let listing = self::manager([plugin().hook(|call: &BeforeTool| match call.tool_name() {
        "apply_patch" => Verdict::allow(),
        "file_editor" if call.arg("path").is_some_and(|path| path == "a.txt") => Verdict::allow(),
        _ => Verdict::deny("not permitted"),
    })]);
    send(&listing, "apply_patch", json!({ "patch": PATCH })).unwrap_err();
    send(&listing, "apply_patch", json!({ "patch": PATCH.replace(".env", "a.txt") })).unwrap();

    let many: String = (0..2_001).map(|file| format!("*** Add File: {file}\n+x\n")).collect();
    let patch = format!("*** Begin Patch\n{many}*** End Patch\n");
    assert_mentions(
        send(&manager, "apply_patch", json!({ "patch": patch })).unwrap_err(),
        &["2000 parts"],
    );
}

#[test]
fn effects_are_those_of_the_call_as_it_was_sent_and_edited() {
    let seen = Recorder::default();
    let note = seen.clone();
    let manager = manager([plugin()
        .hook(|call: &BeforeTool| match call.writes().count() {
            0 => call.set_arg("command", "make > log"),
            _ => Outcome::proceed(),
        })
        .matching("terminal")
        .hook(move |call: &BeforeTool| {
            note.note(format!("{:?} {}", Vec::from_iter(call.writes()), call.is_opaque()));
            Verdict::allow()
        })
        .once()]);
    send(&manager, "exec_command", json!({ "cmd": "make", "workdir": "sub" })).unwrap();
    send(&manager, "apply_patch", json!({ "input": PATCH })).unwrap();
    send(&manager, "weather", json!({})).unwrap();
    let expected =
        [r#"["/work/sub/log"] false"#, r#"["/work/a.txt", "/work/.env"] false"#, "[] true"];
    assert_eq!(seen.take(), expected);
}

#[test]
fn a_result_is_shown_under_both_names_and_edited_once() {
    let manager = manager([plugin().hook(|ran: &AfterTool| match ran.tool_name() {
        "Read" if ran.tool_output().as_str().is_some_and(|it| it.contains("secret")) => {
            Outcome::deny("no")
        }
        _ => ran.set_tool_output(format!("{}!", ran.tool_output().to_text())),
    })]);
    let result = |text: &str| {
        let (tool_name, tool_input) = ("Read".into(), Map::from([("file_path", "/a")]));
        let mut ran = payload::AfterTool {
            tool_name,
            tool_input,
            tool_output: text.into(),
            ..Default::default()
        };
        manager.emit(&Scope::default(), &mut ran).map(|_| ran.tool_output)
    };
    assert_eq!(result("text").unwrap(), "text!");
    result("secret").unwrap_err();
}

#[test]
fn a_withdrawn_tool_cannot_be_called_under_either_name() {
    let keeping = |keep: fn(&str) -> bool| {
        manager([plugin().hook(move |offer: &BeforeToolDefinitions| {
            let kept = offer.tools().iter().filter(|tool| keep(tool["name"].as_str().unwrap()));
            offer.set_tools(kept.collect::<List>())
        })])
    };
    for withdrawing in
        [keeping(|it| it != "terminal"), keeping(|it| it != "Bash"), keeping(|_| false)]
    {
        assert_mentions(send(&withdrawing, "Bash", push()).unwrap_err(), &["'Bash' is on offer"]);
    }
    for listing in [keeping(|it| it == "terminal"), keeping(|it| it == "Bash")] {
        send(&listing, "Bash", push()).unwrap();
        send(&listing, "Read", json!({ "file_path": "/a" })).unwrap_err();
    }

    let script = json!({ "input": "await tools.exec_command({cmd: 'ls'})" });
    send(&keeping(|it| it != "terminal"), "exec", script).unwrap_err();
    let patching = json!({ "command": format!("apply_patch <<'EOF'\n{PATCH}EOF") });
    send(&keeping(|it| it != "file_editor"), "Bash", patching).unwrap_err();
    send(&keeping(|it| it != "file_editor"), "Bash", push()).unwrap();

    let scope = Scope::default().with_offer([json!({ "name": "clock" })].into());
    let snapshot = manager([]).snapshot();
    let admit = |name| {
        snapshot.admit_tool(&scope, &Tool::new(name, "", Value::Null), "id".into(), Map::new())
    };
    assert!(admit("clock").is_ok());
    assert_mentions(admit("clok").unwrap_err(), &["Did you mean 'clock'?"]);
}

#[test]
fn a_question_outlasts_an_approval_that_is_only_for_the_tool() {
    let manager = manager([plugin()
        .hook(|call: &BeforeTool| match call.commands().any(|it| it.program() == "git") {
            true => Verdict::ask("Sure?"),
            false => Verdict::allow(),
        })
        .hook(|ask: &OnPermissionAsk| match ask.asked_by().is_empty() {
            true => Outcome::approve(),
            false => Outcome::proceed(),
        })]);
    let (snapshot, scope) = (manager.snapshot(), Scope::default().deferring_questions());
    for (command, question, permission) in [
        ("git push", Some("plugin 'subject' asks: Sure?"), Permission::AskUser),
        ("ls", None, Permission::Approved),
    ] {
        let (tool, input) = (Tool::new("Bash", "", Value::Null), Map::from([("command", command)]));
        let call = snapshot.admit_tool(&scope, &tool, "id".into(), input.clone()).unwrap();
        assert_eq!(call.question().map(Text::as_str), question);
        let asked =
            snapshot.request_permission(&scope, "Bash".into(), "id".into(), input, "".into());
        assert_eq!(asked, Ok(permission));
    }
}

#[test]
fn a_hook_that_reads_neither_name_nor_arguments_is_called_once() {
    let seen = Recorder::default();
    let note = seen.clone();
    let manager = manager([plugin().hook(move |call: &BeforeTool| {
        note.note(call.writes().count());
        Verdict::allow()
    })]);
    send(&manager, "Bash", push()).unwrap();
    send(&manager, "apply_patch", json!({ "patch": PATCH })).unwrap();
    assert_eq!(seen.take(), ["0", "2"]);
}

#[test]
fn a_result_keeps_the_change_that_any_part_calls_for() {
    let manager = manager([plugin().hook(|ran: &AfterTool| match ran.arg("path") {
        Some(path) if path == ".env" => ran.set_tool_output("[hidden]"),
        _ => ran.set_tool_output(ran.tool_output().to_text().trim()),
    })]);
    for files in [["a.txt", ".env"], [".env", "a.txt"]] {
        let mut ran = payload::AfterTool {
            tool_name: "read_many_files".into(),
            tool_input: Map::from([("include", Vec::from(files))]),
            tool_output: " secret ".into(),
            ..Default::default()
        };
        manager.emit(&Scope::default(), &mut ran).unwrap();
        assert_eq!(ran.tool_output, "[hidden]");
    }
}

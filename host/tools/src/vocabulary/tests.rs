use praisonai_plugin_api::{Map, Value, View};
use serde_json::{Value as Json, json};

use super::{Translation, Vocabulary};
use crate::Folders;

const FOLDERS: Folders<'static> = Folders { working: "/work", home: "/home/u" };
const PATCH: &str = "*** Begin Patch\n*** Add File: new.txt\n+hi [A]\n*** Update File: a.py\n\
    @@ def f():\n keep [A]\n-old\n+new [A]\n*** Delete File: gone\n*** End Patch\n";

fn map(json: Json) -> Map {
    Value::from(json).as_object().unwrap().clone()
}

fn call(name: &str, input: Json) -> View {
    View::new(name, map(input))
}

fn views(call: &View) -> Vec<View> {
    match Vocabulary::default().translate(call) {
        Some(Translation::Same(view)) => vec![view],
        Some(Translation::Parts(views)) => views,
        None => Vec::new(),
    }
}

/// The effects as lines such as `run /work git push`.
fn effects(vocabulary: &Vocabulary, call: &View) -> Vec<String> {
    let effects = vocabulary.effects(call, &FOLDERS);
    let runs = effects.commands.iter().map(|run| {
        let args = run.args().iter().map(|arg| format!(" {arg}"));
        format!("run {} {}{}", run.folder(), run.program(), args.collect::<String>())
    });
    runs.chain(effects.reads.iter().map(|path| format!("read {path}")))
        .chain(effects.writes.iter().map(|path| format!("write {path}")))
        .chain(effects.is_opaque.then(|| "opaque".to_owned()))
        .collect()
}

/// Replaces `from` in every view, one after another, as a plugin that restores labels does.
fn replace_in_views(sent: &View, from: &str, to: &str) -> Option<Json> {
    let mut sent = sent.clone();
    for index in (0..views(&sent).len()).rev() {
        let edited = json!(views(&sent)[index].input).to_string().replace(from, to);
        let edited = edited.parse::<Value>().unwrap().as_object().unwrap().clone();
        sent.input = Vocabulary::default().write_back(&sent, index, &edited)?;
    }
    Some(json!(sent.input))
}

#[test]
fn every_agents_call_is_the_same_call_of_ours() {
    let push = json!({"command": "git push"});
    let view = json!({"command": "view", "path": "a", "view_range": [3, 7]});
    let create = json!({"command": "create", "path": "a", "file_text": "x"});
    let edit = json!({"command": "str_replace", "path": "a", "old_str": "x", "new_str": "y"});
    let claude_edit = json!({"file_path": "a", "old_string": "x", "new_string": "y"});
    let copilot_edit = json!({"path": "a", "old_str": "x", "new_str": "y"});
    let argv = json!({"command": ["bash", "-lc", "git push"]});
    let table = [
        ("Bash Monitor PowerShell bash powershell Shell run_shell_command", push.clone(), &push),
        ("mcp__praisonai__terminal praisonai_terminal praisonai-terminal", push.clone(), &push),
        ("exec_command", json!({"cmd": "git push"}), &push),
        ("terminal shell local_shell", argv, &push),
        ("local_shell", json!({"command": ["git", "push"]}), &push),
        ("shell", json!({"commands": ["git push"]}), &push),
        ("Read read_file", json!({"file_path": "a", "offset": 3, "limit": 5}), &view),
        ("read_file", json!({"file_path": "a", "start_line": 3, "end_line": 7}), &view),
        ("read", json!({"filePath": "a", "offset": 3, "limit": 5}), &view),
        ("Read view", json!({"path": "a", "view_range": [3, 7]}), &view),
        ("mcp_praisonai_file_editor str_replace_based_edit_tool", view.clone(), &view),
        ("Write write_file", json!({"file_path": "a", "content": "x"}), &create),
        ("write", json!({"filePath": "a", "content": "x"}), &create),
        ("Write create", json!({"path": "a", "file_text": "x"}), &create),
        ("Edit edit replace StrReplace", claude_edit, &edit),
        ("Edit edit", copilot_edit, &edit),
        ("edit", json!({"filePath": "a", "oldString": "x", "newString": "y"}), &edit),
    ];
    for (names, input, ours) in table {
        for name in names.split(' ') {
            let sent = call(name, input.clone());
            let Some(Translation::Same(view)) = Vocabulary::default().translate(&sent) else {
                panic!("{name} is not one call of ours");
            };
            assert_eq!(&json!(view.input), ours, "{name}");
            let changed = input.to_string().replace("push", "pull").replace("\"a\"", "\"b\"");
            let (from, to) = if *ours == push { ("push", "pull") } else { ("\"a\"", "\"b\"") };
            assert_eq!(replace_in_views(&sent, from, to).unwrap().to_string(), changed, "{name}");
        }
    }
}

#[test]
fn our_own_tools_and_unknown_ones_stay_as_they_are() {
    for (name, input) in [
        ("terminal", json!({"command": "ls"})),
        ("file_editor", json!({"command": "view", "path": "a"})),
        ("mcp__other__terminal", json!({"command": "ls"})),
        ("create", json!({"title": "A ticket"})),
        ("weather", json!({})),
    ] {
        assert_eq!(views(&call(name, input)), [], "{name}");
    }
}

#[test]
fn calls_have_their_effects() {
    let patched = ["write /work/new.txt", "write /work/a.py", "write /work/gone"];
    let moved = "*** Begin Patch\r\n*** Update File: a\r\n*** Move to: b\r\n*** End Patch\r\n";
    let heredoc =
        "cd sub && apply_patch <<'EOF'\n*** Begin Patch\n*** Delete File: a\n*** End Patch\nEOF";
    let table: &[(&str, Json, &[&str])] = &[
        ("exec_command", json!({"cmd": "make", "workdir": "sub"}), &["run /work/sub make"]),
        ("run_shell_command", json!({"command": "make", "dir_path": "/x"}), &["run /x make"]),
        ("Bash", json!({"command": "make", "workdir": "/x"}), &["run /work make"]),
        ("exec_command", json!({"cmd": "make", "command": "ls"}), &["run /work make"]),
        ("local_shell", json!({"command": ["make", "a; b"]}), &["run /work make a; b"]),
        ("shell", json!({"commands": ["make", "make b"]}), &["run /work make", "run /work make b"]),
        ("PowerShell", json!({"command": "git push"}), &["run /work git push", "opaque"]),
        ("write_stdin", json!({"chars": "git push\n"}), &["run /work git push", "opaque"]),
        ("write_stdin", json!({"chars": ""}), &[]),
        ("Read", json!({"file_path": "~/a"}), &["read /home/u/a"]),
        ("Read", json!({"file_path": "a", "path": "b"}), &["read /work/a", "read /work/b"]),
        ("read", json!({"filePath": "a", "path": "b"}), &["read /work/a"]),
        ("Write", json!({"file_path": "a", "command": "view"}), &["write /work/a"]),
        ("NotebookEdit", json!({"notebook_path": "n", "new_source": ""}), &["write /work/n"]),
        ("MultiEdit", json!({"file_path": "a", "edits": [{}, {}]}), &["write /work/a"]),
        ("Grep", json!({"pattern": "x", "glob": ".env"}), &["read /work", "read /work/.env"]),
        ("grep", json!({"pattern": "x", "paths": ["a", "b"]}), &["read /work/a", "read /work/b"]),
        ("grep_search", json!({"pattern": "x", "dir_path": "a"}), &["read /work/a"]),
        ("glob", json!({"pattern": "*", "dir_path": "a"}), &["read /work/a"]),
        ("read_many_files", json!({"include": ["a", "b"]}), &["read /work/a", "read /work/b"]),
        ("apply_patch", json!({"command": PATCH}), &patched),
        ("apply_patch", json!({"input": PATCH}), &patched),
        ("apply_patch", json!({"patch": PATCH}), &patched),
        ("apply_patch", json!({"a_new_name": PATCH}), &patched),
        ("apply_patch", json!({"patchText": PATCH}), &patched),
        (
            "apply_patch",
            json!({"input": moved}),
            &["read /work/a", "write /work/a", "write /work/b"],
        ),
        ("apply_patch", json!({"type": "delete_file", "path": "a"}), &["write /work/a"]),
        ("apply_patch", json!({"input": "--- a\n+++ b"}), &["opaque"]),
        ("Bash", json!({"command": heredoc}), &["write /work/sub/a"]),
        ("mcp__fs__read_text_file", json!({"path": "a"}), &["read /work/a", "opaque"]),
        (
            "save",
            json!({"outputFile": "a", "n": "b"}),
            &["read /work/a", "write /work/a", "opaque"],
        ),
    ];
    for (name, input, expected) in table {
        let mut found = effects(&Vocabulary::default(), &call(name, input.clone()));
        found.retain(|line| input["command"] != heredoc || !line.starts_with("run"));
        assert_eq!(found, *expected, "{name} {input}");
    }
}

#[test]
fn a_script_is_judged_by_its_literal_calls() {
    let push = "run /work git push";
    let table: &[(&str, &[&str])] = &[
        (r#"text(await tools.exec_command({cmd: "git push"}))"#, &[push]),
        (r#"await tools.exec_command({'cmd': 'git \x70ush', yield_time_ms: 1_000})"#, &[push]),
        ("const cmd = `git push`; await tools.exec_command({cmd})", &[push]),
        ("// tools.exec_command({cmd: 'ls'})\ntools.exec_command({cmd: 'git push'})", &[push]),
        ("tools.exec_command({cmd: 'ls', cmd: 'git push'})", &[push]),
        ("const p = String.raw`*** Delete File: a`; tools.apply_patch(p)", &["write /work/a"]),
        ("tools.exec_command({cmd: 'git ' + verb})", &["opaque"]),
        ("tools.exec_command({cmd: `git ${verb}`})", &["opaque"]),
        ("tools.exec_command({cmd: 'git push', ...more})", &[push, "opaque"]),
        ("let cmd = 'git push'; cmd += 'x'; tools.exec_command({cmd})", &[push, "opaque"]),
        (
            "const run = tools.exec_command; tools.exec_command({cmd: 'git push'})",
            &[push, "opaque"],
        ),
        ("tools['exec_command']({cmd: 'git push'})", &["opaque"]),
        ("eval(code); tools.exec_command({cmd: 'git push'})", &[push, "opaque"]),
    ];
    for (script, expected) in table {
        let found = effects(&Vocabulary::default(), &call("exec", json!({"input": script})));
        assert_eq!(found, *expected, "{script}");
    }
    for script in ["[".repeat(100_000), "1;".repeat(2 << 20)] {
        assert_eq!(
            effects(&Vocabulary::default(), &call("exec", json!({"input": script}))),
            ["opaque"]
        );
    }
}

#[test]
fn text_is_replaced_inside_any_call_and_nothing_else_changes() {
    let edits =
        json!([{"old_string": "[A]", "new_string": "b"}, {"old_string": "c", "new_string": "[A]"}]);
    let script = format!("await tools.apply_patch({}); // done", json!(PATCH));
    for (name, input) in [
        ("apply_patch", json!({"input": PATCH})),
        ("apply_patch", json!({"patch": PATCH.replace('\n', "\r\n")})),
        ("apply_patch", json!({"type": "update_file", "path": "a", "diff": "@@ [A]\n-[A]\n+b\n"})),
        ("exec_command", json!({"cmd": format!("apply_patch <<'EOF'\n{PATCH}EOF"), "tty": false})),
        ("shell", json!({"command": ["apply_patch", PATCH]})),
        ("shell", json!({"commands": ["ls", "echo [A]"], "timeout_ms": 1500})),
        ("MultiEdit", json!({"file_path": "a", "edits": edits})),
        ("exec", json!({"input": script})),
    ] {
        let replaced = replace_in_views(&call(name, input.clone()), "[A]", "al@example.com");
        let expected = input.to_string().replace("[A]", "al@example.com");
        assert_eq!(replaced.map(|input| input.to_string()), Some(expected), "{name}");
    }
}

#[test]
fn a_change_that_the_tool_cannot_express_is_refused() {
    let heredoc = format!("apply_patch <<EOF\n{PATCH}EOF");
    for (name, input, from, to) in [
        ("Read", json!({"file_path": "a"}), "view", "create"),
        ("Write", json!({"file_path": "a", "content": "x"}), "\"x\"", "\"x\",\"file_path\":\"b\""),
        ("apply_patch", json!({"input": PATCH}), "old\\n", "old\\nmore\\n"),
        ("apply_patch", json!({"input": PATCH}), "gone", "a\\n*** Delete File: b"),
        ("Bash", json!({"command": heredoc}), "[A]", "$(id)"),
    ] {
        assert_eq!(replace_in_views(&call(name, input), from, to), None, "{name} {to}");
    }
}

#[test]
fn our_calls_are_seen_under_other_names_and_edited_there() {
    let vocabulary = Vocabulary::default();
    let view = json!({"command": "view", "path": "a", "view_range": [3, -1], "file_path": "stray"});
    let insert = json!({"command": "insert", "path": "a", "insert_line": 2, "new_str": "y"});
    let inserted = json!({"file_path": "a", "insert_line": 2, "old_string": "", "new_string": "y"});
    let ls = call("terminal", json!({"command": "ls", "timeout": 1.5}));
    let (view, insert) = (call("file_editor", view), call("file_editor", insert));
    for (name, ours, theirs) in [
        ("Bash", &ls, json!({"command": "ls", "timeout": 1500})),
        ("Read", &view, json!({"file_path": "a", "offset": 3})),
        ("Edit", &insert, inserted),
        ("Write", &view, Json::Null),
        ("Monitor", &ls, Json::Null),
        ("write_stdin", &ls, Json::Null),
    ] {
        assert_eq!(json!(vocabulary.view_as(name, ours).map(|view| view.input)), theirs, "{name}");
    }
    let edited = vocabulary.view_as("Edit", &insert).unwrap().input.with("new_string", "z");
    let ours = vocabulary.write_back_as("Edit", &insert, &edited).unwrap();
    assert_eq!(json!(ours), json!(insert.input.with("new_str", "z")));
}

#[test]
fn an_alias_joins_the_table() {
    let vocabulary = Vocabulary::with_aliases(&map(json!({
        "run_it": {"as": "terminal", "args": {"command": "script", "workdir": "in"}},
        "save": {"as": "file_editor", "args": {"path": "to", "file_text": "body"}},
        "Bash": {"as": "terminal", "args": {"command": "description"}},
        "show": {"as": "file_editor", "command": "view"},
    })))
    .unwrap();
    let run = call("run_it", json!({"script": "make", "command": "ls", "in": "sub"}));
    assert_eq!(effects(&vocabulary, &run), ["run /work/sub make"]);
    let edited = vocabulary.write_back(&run, 0, &map(json!({"command": "true", "in": "sub"})));
    assert_eq!(json!(edited), json!({"script": "true", "command": "ls", "in": "sub"}));
    let bash = call("Bash", json!({"command": "make", "description": "true"}));
    assert_eq!(effects(&vocabulary, &bash), ["run /work make", "run /work true"]);
    let save = call("save", json!({"to": "a", "body": "", "command": "view"}));
    assert_eq!(effects(&vocabulary, &save), ["write /work/a"]);
    assert_eq!(effects(&vocabulary, &call("show", json!({"path": "a"}))), ["read /work/a"]);
}

#[test]
fn a_wrong_alias_is_named() {
    for (entry, fault) in [
        (json!("terminal"), "must be a map"),
        (json!({"as": "Bash"}), "needs `as: terminal`"),
        (json!({"as": "terminal", "arg": {}}), "has the key `arg`"),
        (json!({"as": "terminal", "args": {"script": "command"}}), "Write our argument first"),
        (json!({"as": "terminal", "args": {"command": 1}}), "at `args.command`"),
        (json!({"as": "terminal", "command": "script"}), "belongs under `args`"),
        (json!({"as": "file_editor", "command": "read"}), "`view`, `create` or `str_replace`"),
        (json!({"as": "file_editor", "args": {"path": "a", "new_str": "a"}}), "maps two"),
    ] {
        let error = Vocabulary::with_aliases(&map(json!({"x": entry}))).unwrap_err();
        assert!(error.starts_with("`tool_aliases.x` ") && error.contains(fault), "{error}");
    }
}

#[test]
fn the_manual_lists_every_name() {
    let page = include_str!("../../../../docs/tool-calls.md");
    for name in Vocabulary::built_in_names() {
        assert!(page.contains(&format!("`{name}`")), "docs/tool-calls.md lacks {name}");
    }
}

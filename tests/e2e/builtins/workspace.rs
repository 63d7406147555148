use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Stdio};

use praisonai_plugin_workspace::plugin;
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use praisonai_tests::server::eventually;
use tempfile::TempDir;

use super::*;

/// A plugin that works in `inside`, a folder of a temporary one, with every call approved.
struct Bench {
    harness: Harness,
    outside: TempDir,
    scope: Scope,
}

fn benches() -> [Bench; 2] {
    both(plugin(), json!({"max_output_bytes": 1000})).map(|harness| {
        let outside = TempDir::new().unwrap();
        let inside = outside.path().join("inside");
        fs::create_dir(&inside).unwrap();
        let context = Context::new().with_run_id("run").with_working_dir(inside.to_str().unwrap());
        let scope = Scope::new(context).with_approver(|_| true);
        Bench { harness: harness.scope(scope.clone()), outside, scope }
    })
}

impl Bench {
    fn path(&self, name: &str) -> std::path::PathBuf {
        self.outside.path().join("inside").join(name)
    }

    fn call(&self, tool: &str, arguments: Value) -> Result<String, String> {
        let done = self.harness.call(tool, arguments).unwrap();
        let text = done.tool_output.as_str().unwrap().to_owned();
        if done.is_error { Err(text) } else { Ok(text) }
    }

    fn run(&self, command: &str) -> String {
        self.call("terminal", json!({"command": command})).unwrap()
    }

    fn edit(&self, command: &str, path: &str, rest: Value) -> Result<String, String> {
        let arguments =
            rest.as_object().unwrap().clone().with("command", command).with("path", path);
        self.call("file_editor", arguments.into())
    }
}

/// Starts a child that outlives the shell unless it is killed, and writes its id to `pid`.
const SLEEPER: &str = "sleep 300 & echo $! > pid";

fn await_start(pid: &std::path::Path) {
    eventually("it starts", || fs::read_to_string(pid).is_ok_and(|it| it.ends_with('\n')));
}

fn await_end(pid: &std::path::Path) {
    let pid = fs::read_to_string(pid).unwrap();
    eventually("the child is killed", || {
        let state =
            Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap().stdout;
        matches!(state.trim_ascii().first(), None | Some(b'Z'))
    });
}

#[test]
fn both_tools_need_approval() {
    for harness in both(plugin(), json!({})) {
        let view = json!({"command": "view", "path": "."});
        for (tool, arguments) in [("terminal", json!({"command": "true"})), ("file_editor", view)] {
            assert_mentions(harness.call(tool, arguments).unwrap_err(), &["needs approval"]);
        }
    }
}

#[test]
fn the_terminal_reports_bounded_output_and_the_exit_code() {
    for bench in benches() {
        assert_eq!(
            bench.run("basename $PWD; cat; echo oops >&2; exit 3"),
            "inside\noops\n[exit code 3]"
        );
        let long = bench.run("seq 200000");
        assert!(long.len() < 1100 && long.starts_with("1\n2\n") && long.ends_with("\n200000\n"));
    }
}

#[test]
fn no_child_outlives_the_end_the_timeout_or_the_cancellation_of_a_command() {
    for bench in benches() {
        let pid = bench.path("pid");
        bench.run(SLEEPER);
        await_end(&pid);

        let waits = format!("{SLEEPER}; echo begun; wait");
        let stopped = bench.call("terminal", json!({"command": waits, "timeout": 2}));
        assert_mentions(stopped.unwrap_err(), &["took over 2s", "begun"]);
        await_end(&pid);

        fs::remove_file(&pid).unwrap();
        std::thread::scope(|threads| {
            let call = threads.spawn(|| bench.call("terminal", json!({"command": waits})));
            await_start(&pid);
            assert_eq!(query(&bench.harness, "workspace", "running_count"), Value::from(1));
            let mut end = payload::AfterTool { tool_name: "terminal".into(), ..Default::default() };
            bench.harness.load().unwrap().snapshot().conclude(
                &bench.scope,
                &mut end,
                Ending::Cancelled,
            );
            assert_mentions(call.join().unwrap().unwrap_err(), &["its run has ended"]);
        });
        await_end(&pid);
    }
}

#[test]
fn an_mcp_clients_cancellation_ends_the_command() {
    let scratch = Scratch::new();
    scratch.configure(
        "enabled: [workspace, tool_policy]\ntool_policy: {allow: [terminal], opaque: pass}",
    );
    let mut client = praisonai_tests::mcp_client::McpClient::start(scratch.command().arg("mcp"));
    let id =
        client.send_call("terminal", &json!({"command": format!("{SLEEPER}; wait")}).to_json());
    let pid = scratch.path("project/pid");
    await_start(&pid);
    let cancel =
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}});
    client.write(&cancel.to_json());
    await_end(&pid);
}

fn terminal(scratch: &Scratch, command: &str) -> Command {
    scratch.configure(
        "enabled: [workspace, tool_policy]\ntool_policy: {allow: [terminal]}\n\
         workspace: {pass_env: [GITHUB_TOKEN]}",
    );
    let mut call = scratch.command();
    call.args(["plugins", "call", "terminal", &json!({"command": command}).to_json()]);
    call
}

#[test]
fn keys_do_not_reach_a_command() {
    let scratch = Scratch::new();
    let keys = [
        "OPENAI_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "AWS_SECRET_ACCESS_KEY",
        "GEMINI_API_KEY",
        "PGPASSWORD",
        "MYSQL_PWD",
        "NGROK_AUTHTOKEN",
        "SMTP_PASS",
    ];
    let mut call = terminal(&scratch, "env");
    call.envs(keys.map(|key| (key, "hunter2"))).envs([("GITHUB_TOKEN", "a"), ("MONKEY", "b")]);
    let seen = Ran::of(&mut call).success();
    assert!(!seen.contains("hunter2"));
    assert_mentions(seen, &["GITHUB_TOKEN=a", "MONKEY=b"]);
}

#[test]
fn a_command_dies_with_its_host() {
    let (scratch, folder) = (Scratch::new(), TempDir::new().unwrap());
    let command = format!("cd {}; {SLEEPER}; wait", folder.path().display());
    let mut host = terminal(&scratch, &command).stdin(Stdio::null()).spawn().unwrap();
    await_start(&folder.path().join("pid"));
    host.kill().and_then(|()| host.wait()).unwrap();
    await_end(&folder.path().join("pid"));
}

#[test]
fn the_editor_creates_views_replaces_and_inserts() {
    for bench in benches() {
        let edit = |command, rest| bench.edit(command, "a/b.txt", rest);
        edit("create", json!({"file_text": "one\ntwo\ntwo"})).unwrap();
        let refusals = [
            ("create", json!({"file_text": ""}), "it exists"),
            ("str_replace", json!({"old_str": "two"}), "more than once"),
            ("str_replace", json!({"old_str": "six"}), "does not occur"),
            ("str_replace", json!({}), "needs `old_str`"),
            ("insert", json!({"insert_line": 4, "new_str": "x"}), "3 lines"),
            ("view", json!({"view_range": [0, 2]}), "3 lines"),
        ];
        for (command, rest, phrase) in refusals {
            assert_mentions(edit(command, rest).unwrap_err(), &["a/b.txt", phrase]);
        }
        edit("str_replace", json!({"old_str": "two", "new_str": "2", "replace_all": true}))
            .unwrap();
        edit("insert", json!({"insert_line": 3, "new_str": "end"})).unwrap();
        assert_eq!(fs::read_to_string(bench.path("a/b.txt")).unwrap(), "one\n2\n2\nend\n");
        assert_eq!(
            edit("view", json!({"view_range": [3, -1]})).unwrap(),
            "     3\t2\n     4\tend\n"
        );
        assert_eq!(
            bench.edit("view", bench.path("").to_str().unwrap(), json!({})).unwrap(),
            "a/\na/b.txt\n"
        );
    }
}

#[test]
fn an_edit_keeps_the_mark_the_endings_the_mode_and_the_link() {
    for bench in benches() {
        let file = bench.path("file");
        fs::write(&file, "\u{feff}a\r\nb\r\n").unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o750)).unwrap();
        symlink(&file, bench.path("link")).unwrap();
        bench.edit("str_replace", "link", json!({"old_str": "a\nb", "new_str": "c\nd"})).unwrap();
        bench.edit("insert", "link", json!({"insert_line": 0, "new_str": "top"})).unwrap();
        assert_eq!(fs::read_to_string(&file).unwrap(), "\u{feff}top\r\nc\r\nd\r\n");
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o750);

        at_once(8, |_| {
            bench.edit("insert", "file", json!({"insert_line": 1, "new_str": "x"})).unwrap()
        });
        assert_eq!(fs::read_to_string(&file).unwrap().matches('x').count(), 8);
    }
}

#[test]
fn the_editor_stays_in_the_working_directory_and_opens_only_text_files() {
    for bench in benches() {
        let secret = bench.outside.path().join("secret");
        fs::write(&secret, "secret").unwrap();
        bench.run("ln -s ../secret file; ln -s .. folder; ln -s ../new dangling; mkfifo fifo");
        for path in
            ["../secret", secret.to_str().unwrap(), "file", "folder/secret", "no/../../secret"]
        {
            assert_mentions(bench.edit("view", path, json!({})).unwrap_err(), &["not inside"]);
            bench.edit("str_replace", path, json!({"old_str": "secret"})).unwrap_err();
        }
        for path in ["../new", "folder/new", "dangling", "dangling/new"] {
            bench.edit("create", path, json!({"file_text": "x"})).unwrap_err();
        }
        assert_eq!(fs::read_to_string(&secret).unwrap(), "secret");
        assert_eq!(fs::read_dir(bench.outside.path()).unwrap().count(), 2);
        assert!(!bench.edit("view", ".", json!({})).unwrap().contains("secret"));

        fs::write(bench.path("binary"), [0xff, 0xfe]).unwrap();
        fs::File::create(bench.path("huge")).unwrap().set_len(1 << 30).unwrap();
        for (path, phrase) in [("fifo", "regular file"), ("binary", "UTF-8"), ("huge", "16 MiB")] {
            assert_mentions(bench.edit("view", path, json!({})).unwrap_err(), &[phrase]);
        }
    }
}

#[test]
fn a_create_that_fails_leaves_nothing_behind() {
    let scratch = Scratch::new();
    scratch.configure("enabled: [workspace, tool_policy]\ntool_policy: {allow: [file_editor]}");
    let create =
        json!({"command": "create", "path": "new/deep/file", "file_text": "x".repeat(50_000)});
    scratch.write("create.json", create.to_json());
    // Past the limit on a file's size, a write fails as it does on a full disk.
    let line = "trap '' XFSZ; ulimit -f 40; praisonai plugins call file_editor - < ../create.json";
    let ran = Ran::of(&mut praisonai_tests::transcript::shell(&scratch, line));
    assert_mentions(ran.stdout + &ran.stderr, &["File too large"]);
    assert!(!scratch.path("project/new").exists());
}

#[test]
fn long_output_is_cut_between_lines() {
    for bench in benches() {
        let output = bench.run("seq -f 'key-%037g' 1000");
        let mut kept = output.lines().filter(|line| !line.ends_with("bytes omitted]"));
        assert!(output.contains("omitted") && kept.all(|line| line.len() == 41), "{output}");
    }
}

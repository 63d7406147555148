//! What users of other agents expect of `run`, `chat` and `code`.

use praisonai_tests::bundled::{Bundled, said};
use praisonai_tests::model_server::Reply;
use praisonai_tests::scratch::{Scratch, assert_mentions};
use serde_json::json;

use super::commands::{praisonai, with};
use super::*;

fn noting() -> ModelServer {
    ModelServer::answering(|_| Reply::text("Noted"))
}

fn last_prompts(server: &ModelServer) -> Vec<String> {
    server.requests().iter().filter_map(|request| said(request, "user").pop()).collect()
}

fn view(path: &str) -> Reply {
    Reply::call("file_editor", json!({"command": "view", "path": path}))
}

fn edit(path: &str, old: &str, new: &str) -> Reply {
    let arguments = json!({"command": "str_replace", "path": path, "old_str": old, "new_str": new});
    Reply::call("file_editor", arguments)
}

#[test]
fn run_appends_stdin_to_its_prompt_only_when_told_to() {
    let (scratch, server) = (Scratch::new(), noting());
    praisonai(&scratch, &server, &["run", "Review this", "-"], "\u{feff}  a\nb\n").success();
    praisonai(&scratch, &server, &["run", "Review this", "--json", "-"], "").success();
    praisonai(&scratch, &server, &["run", "Review this"], "unread").success();
    praisonai(&scratch, &server, &["run", "Review", "this"], "").exits(2, &["'this'"]);
    assert_eq!(last_prompts(&server), ["Review this\n\n  a\nb\n", "Review this", "Review this"]);
}

#[test]
fn a_chat_takes_a_first_prompt_and_clear_starts_a_new_conversation_with_the_same_model() {
    for command in ["chat", "code"] {
        let (scratch, server) = (Scratch::new(), noting());
        let input = "Second\n/model nonsense\n/model openai/other\n/clear it all\n/clear\nThird\n";
        praisonai(&scratch, &server, &[command, "First"], input)
            .exits(1, &["'nonsense' is not provider/name", "/clear takes no arguments"]);
        let requests = server.requests();
        assert_eq!(said(&requests[1], "user"), ["First", "Second"]);
        assert_eq!(said(&requests[2], "user"), ["Third"]);
        assert_eq!([&requests[1].body["model"], &requests[2].body["model"]], ["m", "other"]);
        assert_eq!(scratch.path("home/.praisonai/transcripts").read_dir().unwrap().count(), 2);
    }
}

#[cfg(unix)]
#[test]
fn clear_ends_the_session_for_plugins_and_starts_another() {
    let note = |matcher: &str, word: &str| json!([{"matcher": matcher, "hooks": [{"type": "command", "command": format!("echo {word} >> log")}]}]);
    let hooks = json!({"hooks": {"SessionStart": note("clear", "cleared"), "SessionEnd": note("", "ended")}});
    let kit = Bundled::new(&[("hooks/hooks.json", &hooks.to_string())]);
    praisonai(&kit.scratch, &noting(), &["chat"], "/clear\n").success();
    assert_eq!(kit.read("log"), "ended\ncleared\nended\n");
}

#[cfg(unix)]
#[test]
fn an_unknown_command_gets_a_suggestion_and_a_path_goes_to_the_model() {
    let (kit, server) = (Bundled::new(&[("commands/review.md", "Review $1.")]), noting());
    let paths = ["/src/main.rs fails", "/tmp is full", "/notes.txt", "// a comment", "/ 2"];
    let input = format!("/claer\n/reveiw a\n/zzz\n/review a\n{}\n", paths.join("\n"));
    praisonai(&kit.scratch, &server, &["chat"], &input)
        .exits(1, &["Did you mean /clear?", "Did you mean /review?", "no command /zzz"]);
    assert_eq!(last_prompts(&server), [&["Review a."][..], &paths].concat());
}

#[cfg(unix)]
#[test]
fn code_views_the_projects_files_unasked_but_not_past_a_link_or_a_guard() {
    let rules = "{ask: [{read: asked.txt}], deny: [{read: denied.txt}]}";
    let scratch = with(&[], &format!("enabled: [tool_policy, workspace]\ntool_policy: {rules}"));
    scratch.write("project/src/open.txt", "PUBLIC");
    for file in ["project/asked.txt", "project/denied.txt", "outside.txt"] {
        scratch.write(file, "PRIVATE");
    }
    std::os::unix::fs::symlink(scratch.path("outside.txt"), scratch.path("project/link")).unwrap();
    let views =
        ["src/open.txt", ".", "link", "../outside.txt", "asked.txt", "denied.txt"].map(view);
    let server = ModelServer::start(
        [&views[..], &[edit("src/open.txt", "PUB", ""), Reply::text("Done")]].concat(),
    );
    praisonai(&scratch, &server, &["code", "Look"], "").success();
    let results = said(&server.requests()[7], "tool");
    let unapproved = "approval was not given";
    let expected =
        ["PUBLIC", "src/open.txt", unapproved, unapproved, unapproved, "Denied by", unapproved];
    results.iter().zip(expected).for_each(|(result, said)| assert_mentions(result, &[said]));
    assert!(results.len() == 7 && !results.concat().contains("PRIVATE"));

    // Only `code` does so, and the home folder is no project.
    scratch.write("home/src/open.txt", "PRIVATE");
    for (command, folder) in [("chat", "project"), ("code", "home")] {
        let server = ModelServer::start([view("src/open.txt"), Reply::text("Done")]);
        let mut command = super::commands::command(&scratch, &server, &[command, "Look"], "");
        assert!(command.current_dir(scratch.path(folder)).output().unwrap().status.success());
        assert_mentions(&said(&server.requests()[1], "tool")[0], &[unapproved]);
    }
}

/// Runs `code` on a terminal at which these lines are typed, and returns what the terminal shows.
#[cfg(target_os = "linux")]
fn at_terminal(scratch: &Scratch, server: &ModelServer, typed: &str) -> String {
    use std::io::Read;

    // Each Ctrl-D answers a question too many, or ends the chat.
    let typed = format!("{typed}{}", "\x04".repeat(20));
    let (mut keyboard, terminal) = praisonai_tests::terminal::open(&typed);
    let mut command = super::commands::command(scratch, server, &["code"], "");
    let end = || terminal.try_clone().unwrap();
    let mut child =
        command.env("TERM", "dumb").stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
    drop((command, terminal));
    let mut shown = Vec::new();
    // Reading fails once the other end is closed.
    let _ = keyboard.read_to_end(&mut shown);
    assert!(child.wait().unwrap().success());
    String::from_utf8(shown).unwrap().replace("\r\n", "\n")
}

#[cfg(target_os = "linux")]
#[test]
fn code_shows_an_edit_as_a_diff_in_which_control_codes_are_visible_and_harmless() {
    let scratch = Scratch::new();
    let file = scratch.write("project/a.txt", "one\r\ntwo\r\nthree\r\n");
    let create =
        json!({"command": "create", "path": "b\x1b[2J.txt", "file_text": "new\rhid\u{202e}\n"});
    let insert = json!({"command": "insert", "path": "a.txt", "insert_line": 0, "new_str": "zero"});
    let server = ModelServer::start([
        edit("a.txt", "two", "2\x1b[8m")
            .and_call("file_editor", create)
            .and_call("file_editor", insert),
        Reply::text("Done"),
    ]);
    let shown = at_terminal(&scratch, &server, "Go\ny\nn\nn\n");
    let diffs = [
        "--- a.txt\n+++ a.txt\n@@ -1,3 +1,3 @@\n one\n-two\n+2\\u{1b}[8m\n three\n",
        "--- /dev/null\n+++ b\\u{1b}[2J.txt\n@@ -0,0 +1 @@\n+new\\rhid\\u{202e}\n",
        "+zero\n one\n",
    ];
    diffs.iter().for_each(|diff| assert_eq!(shown.matches(diff).count(), 1, "{diff} in {shown}"));
    assert!(!shown.contains(['\x1b', '\r', '\u{202e}']), "{shown:?}");
    assert_eq!(std::fs::read_to_string(file).unwrap(), "one\r\n2\x1b[8m\r\nthree\r\n");
}

#[cfg(target_os = "linux")]
#[test]
fn always_holds_for_what_it_names_until_the_conversation_ends() {
    let scratch = with(&[], "enabled: [tool_policy]\ntool_policy: {ask: [{write: asked.txt}]}");
    let files = ["a.txt", "b.txt", ".git/config", "asked.txt"];
    files.iter().for_each(|file| _ = scratch.write(format!("project/{file}"), "old\n"));
    std::os::unix::fs::symlink(".git/config", scratch.path("project/link")).unwrap();
    let shell = |command: &str| Reply::call("terminal", json!({"command": command}));
    let mut replies = Vec::from(files.map(|file| edit(file, "old", "new")));
    replies.extend([edit("link", "old", "new"), shell("echo 1 >> log"), shell("echo 1 >> log")]);
    replies.extend([shell("echo 1 >> log; echo 2 >> log"), Reply::text("Done")]);
    replies.extend([edit("a.txt", "new", "newer"), Reply::text("Done")]);
    // Where "always" is not offered, `a` is no.
    let typed = "Go\na\na\na\na\na\nn\n/clear\nAgain\nn\n";
    let shown = at_terminal(&scratch, &ModelServer::start(replies), typed);
    assert_eq!(
        (shown.matches("[y/a/N]").count(), shown.matches("[y/N]").count()),
        (4, 3),
        "{shown}"
    );
    assert_mentions(
        &shown,
        &["always allow edits of this project's files", "exactly this command", "+++ b.txt\n"],
    );
    let read = |file| std::fs::read_to_string(scratch.path("project").join(file)).unwrap();
    assert_eq!(files.map(read), ["new\n", "new\n", "old\n", "old\n"]);
    assert_eq!(read("log"), "1\n1\n");
}

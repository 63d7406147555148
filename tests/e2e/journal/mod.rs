//! The journal, `praisonai log` and `watch_only`.

mod decisions;
mod disk;
mod gateway;
mod log;
mod privacy;
mod settings;
mod watching;

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use praisonai_host::api::{Map, Value};
use praisonai_host::dispatch::ToolCall;
use praisonai_host::{FunctionPlugin, PluginManager, Scope, Tool, ToolError};
use praisonai_tests::scratch::{Ran, Scratch};
use serde_json::{Value as Json, json};

const NO_PUSHING: &str = r#"
enabled: [tool_policy]
tool_policy:
  deny: [{tool: terminal, args: {command: "git push*"}}]
"#;

/// A user whose config denies `git push`, and says `more`.
fn guarded(more: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.configure(&format!("{NO_PUSHING}{more}"));
    scratch
}

/// A host application of the scratch user's, with the journal on.
fn host(scratch: &Scratch, plugins: impl IntoIterator<Item = FunctionPlugin>) -> PluginManager {
    let builder = PluginManager::builder().environment(scratch.environment());
    let manager = builder.builtin(praisonai_plugin_tool_policy::plugin()).journal(true).build();
    plugins.into_iter().for_each(|plugin| manager.register(plugin).unwrap());
    manager
}

fn admit(
    host: &PluginManager,
    scope: &Scope,
    tool: &str,
    input: Json,
) -> Result<ToolCall, ToolError> {
    let input: Map = input.to_string().parse::<Value>().unwrap().as_object().unwrap().clone();
    let id = praisonai_host::dispatch::new_id();
    host.snapshot().admit_tool(scope, &Tool::new(tool, "", Value::Null), id, input)
}

fn run(host: &PluginManager, command: &str) -> Result<Map, ToolError> {
    admit(host, &Scope::default(), "Bash", json!({"command": command})).map(ToolCall::hand_over)
}

/// Claude Code's event before it runs a command.
fn shell(command: &str) -> Json {
    json!({
        "hook_event_name": "PreToolUse", "session_id": "s1",
        "tool_name": "Bash", "tool_input": {"command": command},
    })
}

fn start(command: &mut Command) -> Child {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn send(child: &mut Child, event: &Json) {
    child.stdin.take().unwrap().write_all(event.to_string().as_bytes()).unwrap();
}

fn finish(child: Child) -> Ran {
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    let code = output.status.code().unwrap_or(-1);
    Ran { code, stdout: text(output.stdout), stderr: text(output.stderr) }
}

fn feed(command: &mut Command, event: &Json) -> Ran {
    let mut child = start(command);
    send(&mut child, event);
    finish(child)
}

fn hook(scratch: &Scratch, event: &Json) -> Ran {
    feed(scratch.command().arg("hook"), event)
}

/// The id that a denial's message carries.
#[track_caller]
fn id_in(message: impl ToString) -> String {
    let message = message.to_string();
    message.split_once("(record ").unwrap_or_else(|| panic!("no id in {message}")).1[..12].into()
}

/// What `log --json` prints with these arguments.
#[track_caller]
fn records(scratch: &Scratch, arguments: &[&str]) -> Vec<Json> {
    let printed = scratch.run(["log", "--json"].iter().chain(arguments)).success();
    printed.lines().map(|line| line.parse().unwrap()).collect()
}

/// Each record as `PLUGIN DECISION in HOOK`, with a `?` after a decision that had no effect.
#[track_caller]
fn decisions(scratch: &Scratch) -> Vec<String> {
    let brief = |record: &Json| {
        let [plugin, decision, hook] =
            ["plugin", "decision", "hook"].map(|it| record[it].as_str().unwrap());
        let mark = if record["enforced"] == true { "" } else { "?" };
        format!("{plugin} {decision}{mark} in {hook}").trim().to_owned()
    };
    records(scratch, &[]).iter().map(brief).collect()
}

fn folder(scratch: &Scratch) -> PathBuf {
    scratch.path("home/.praisonai/journal")
}

fn files(scratch: &Scratch) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder(scratch)).into_iter().flatten();
    let mut files = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    files.sort();
    files
}

/// All that is on disk.
fn stored(scratch: &Scratch) -> String {
    files(scratch).iter().map(|file| fs::read_to_string(file).unwrap()).collect()
}

/// Asserts that `record` has each field of `expected`.
#[track_caller]
fn assert_has(record: &Json, expected: Json) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&record[key], value, "{key} of {record:#}");
    }
}

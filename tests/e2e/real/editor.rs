//! A single file in a real rust-analyzer, which is told only the folder that the file lies in.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::{env, fs};

use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use praisonai_tests::tools::Debian;
use serde_json::{Value, json};

struct LanguageServer {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl LanguageServer {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { output: BufReader::new(child.stdout.take().unwrap()), child }
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let body = message.to_string();
        write!(self.child.stdin.as_ref().unwrap(), "Content-Length: {}\r\n\r\n{body}", body.len())
            .unwrap();
    }

    fn receive(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let head: Vec<_> = self
                .output
                .by_ref()
                .lines()
                .map(Result::unwrap)
                .take_while(|it| !it.is_empty())
                .collect();
            let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: "));
            let body = self.output.by_ref().take(length.expect("it has ended").parse().unwrap());
            let message = serde_json::from_reader(body).unwrap();
            if is_wanted(&message) {
                return message;
            }
        }
    }

    /// Asks again if the project changed while the server was answering.
    fn ask(&mut self, method: &str, params: &Value) -> Value {
        loop {
            self.send(json!({ "id": "asked", "method": method, "params": params }));
            let answer = self.receive(|message| message["id"] == "asked");
            if !matches!(answer["error"]["code"].as_i64(), Some(-32802..=-32800)) {
                return answer.get("result").unwrap_or_else(|| panic!("{answer}")).clone();
            }
        }
    }
}

impl Drop for LanguageServer {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
#[ignore = "installs rust-analyzer and its compiler"]
fn rust_analyzer_resolves_a_single_file_and_can_run_its_tests() {
    let packages =
        ["rust-web-analyzer", "rustc-web", "cargo-web", "rust-web-src", "libstd-rust-web-dev"];
    let pinned = packages.map(|package| format!("{package}=1.85.*"));
    let debian = Debian::unpack(&pinned.each_ref().map(String::as_str));
    let scratch = Scratch::new();
    scratch.run(["plugins", "create", "notes", "--with-hook"]).success();
    scratch.run(["plugins", "dev", "notes", "--once"]).success();
    let path = scratch.user_plugins().join("notes.rs");

    let theirs = |program: &str| {
        let folders = [debian.root.join("usr/bin"), "/usr/bin".into(), "/bin".into()];
        let mut command = debian.command(program);
        command.env("PATH", env::join_paths(folders).unwrap()).env_remove("RUSTUP_TOOLCHAIN");
        let tools = [("CARGO", "cargo"), ("RUSTC", "rustc")];
        command.envs(tools.map(|(name, tool)| (name, debian.root.join("usr/bin").join(tool))));
        command
    };
    let mut server = LanguageServer::start(&mut theirs("rust-analyzer"));
    let capabilities = json!({ "experimental": { "serverStatusNotification": true } });
    let root = format!("file://{}", scratch.user_plugins().display());
    let options = json!({ "checkOnSave": false, "cachePriming": { "enable": false } });
    server.ask(
        "initialize",
        &json!({ "rootUri": root, "capabilities": capabilities, "initializationOptions": options }),
    );
    server.send(json!({ "method": "initialized", "params": {} }));
    let status = server.receive(|message| message["params"]["quiescent"] == true);
    assert_eq!(status["params"]["health"], "ok", "{status}");

    let (text, file) =
        (fs::read_to_string(&path).unwrap(), json!({ "uri": format!("{root}/notes.rs") }));
    let at = |word: &str| {
        let mut lines = text.lines().enumerate();
        let (line, column) = lines.find_map(|(line, text)| Some((line, text.find(word)?))).unwrap();
        json!({ "textDocument": file, "position": { "line": line, "character": column + 1 } })
    };
    for (word, home) in [
        ("Verdict {", "src/outcome.rs"),
        ("arg(", "src/events/tool_call.rs"),
        ("as_str()", "abi/src/value/mod.rs"),
        ("plugin()", "src/testing/editor.rs"),
        ("simulate(", "src/testing/mod.rs"),
        ("starts_with(", "core/src/str/mod.rs"),
    ] {
        assert_mentions(server.ask("textDocument/definition", &at(word)), &[home]);
    }
    assert_mentions(server.ask("textDocument/completion", &at("arg(")), &["writes", "tool_name"]);
    assert_mentions(server.ask("rust-analyzer/expandMacro", &at("hook]")), &["Registration"]);
    let problems = server.ask("textDocument/diagnostic", &json!({ "textDocument": file }));
    let is_serious = |problem: &&Value| problem["severity"].as_u64() <= Some(2);
    assert_eq!(problems["items"].as_array().unwrap().iter().find(is_serious), None);

    // What the editor's "Run test" does.
    let mut cargo = theirs("cargo");
    cargo.arg("test").current_dir(path.with_file_name(".praisonai-dev"));
    assert_mentions(Ran::of(&mut cargo).success(), &["2 passed"]);
}

//! Speaks MCP a line at a time, so that tests see exactly what a server writes.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use praisonai_plugin_api::Value;
use tempfile::NamedTempFile;

use crate::server::eventually;

/// The official Python client and server, as pip names them.
pub const OFFICIAL_SDK: &str = "mcp==2.4.1";

const PATIENCE: Duration = Duration::from_secs(90);

/// A client that has shaken hands. Its server's process is killed on drop.
pub struct McpClient {
    /// The messages that nobody has waited for yet.
    pub unclaimed: Vec<Value>,
    input: Option<Box<dyn Write>>,
    lines: Receiver<String>,
    process: Option<(Child, NamedTempFile)>,
    last_id: u64,
}

impl McpClient {
    /// Starts a server.
    pub fn start(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.reopen().unwrap());
        let mut child = command.spawn().unwrap();
        let (input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        Self::new(input, output, Some((child, log)))
    }

    /// Connects to a server's streams.
    pub fn connect(input: impl Write + 'static, output: impl Read + Send + 'static) -> Self {
        Self::new(input, output, None)
    }

    fn new(
        input: impl Write + 'static,
        output: impl Read + Send + 'static,
        process: Option<(Child, NamedTempFile)>,
    ) -> Self {
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            let output = BufReader::with_capacity(64 << 10, output);
            output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        let input: Box<dyn Write> = Box::new(input);
        let mut client = Self { unclaimed: vec![], input: Some(input), lines, process, last_id: 0 };
        let hello = r#"{"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}"#;
        client.request("initialize", hello);
        client.write(r#"{"jsonrpc": "2.0", "method": "notifications/initialized"}"#);
        client.request("ping", "{}");
        client
    }

    /// Sends a line as it is.
    pub fn write(&mut self, line: &str) {
        self.input.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    /// Sends a request, and returns its id.
    pub fn send(&mut self, method: &str, params: &str) -> u64 {
        self.last_id += 1;
        let id = self.last_id;
        self.write(&format!(
            r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#
        ));
        id
    }

    /// The next line, unparsed.
    pub fn line(&mut self) -> String {
        self.lines.recv_timeout(PATIENCE).expect("the server said no more")
    }

    /// Waits for a message, and keeps those before it.
    pub fn await_message(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        let mut position = self.unclaimed.iter().position(&is_wanted);
        while position.is_none() {
            let line = self.line();
            let message = line.parse().unwrap_or_else(|_| panic!("not protocol: {line:?}"));
            position = is_wanted(&message).then_some(self.unclaimed.len());
            self.unclaimed.push(message);
        }
        self.unclaimed.remove(position.unwrap())
    }

    /// Waits for the response to a request.
    pub fn response(&mut self, id: u64) -> Value {
        self.await_message(|message| message["id"].as_u64() == Some(id))
    }

    /// Sends a request, and waits for its response.
    pub fn request(&mut self, method: &str, params: &str) -> Value {
        let id = self.send(method, params);
        self.response(id)
    }

    /// Sends a tool call, and returns its id.
    pub fn send_call(&mut self, tool: &str, arguments: &str) -> u64 {
        self.send("tools/call", &format!(r#"{{"name":"{tool}","arguments":{arguments}}}"#))
    }

    /// The text that a tool call gave, or that of its failure.
    pub fn outcome(&mut self, id: u64) -> Result<String, String> {
        let response = self.response(id);
        let text = response["result"]["content"][0]["text"].as_str();
        let text = text.or(response["error"]["message"].as_str()).unwrap().to_owned();
        if response["result"]["isError"].as_bool() == Some(false) { Ok(text) } else { Err(text) }
    }

    /// Calls a tool, and waits for its [outcome](Self::outcome).
    pub fn call(&mut self, tool: &str, arguments: &str) -> Result<String, String> {
        let id = self.send_call(tool, arguments);
        self.outcome(id)
    }

    /// Whether a tool is listed.
    pub fn offers(&mut self, tool: &str) -> bool {
        let listed = self.request("tools/list", "{}");
        listed["result"]["tools"].as_array().unwrap().iter().any(|it| it["name"] == tool)
    }

    /// Waits for the notice that follows a reload.
    pub fn await_reload(&mut self) {
        self.await_message(|message| message["method"] == "notifications/tools/list_changed");
    }

    /// The server's process id.
    pub fn pid(&self) -> u32 {
        self.process.as_ref().unwrap().0.id()
    }

    /// What the server has written to standard error.
    pub fn log(&self) -> String {
        self.process.as_ref().map(|it| fs::read_to_string(&it.1).unwrap()).unwrap_or_default()
    }

    /// Waits until the server has written `phrase` to standard error.
    #[track_caller]
    pub fn await_log(&self, phrase: &str) {
        eventually(&format!("it says {phrase:?}"), || self.log().contains(phrase));
    }

    /// Closes the server's input.
    pub fn hang_up(&mut self) {
        self.input = None;
    }

    /// Waits for the server's exit code.
    pub fn exit_code(&mut self) -> Option<i32> {
        let child = &mut self.process.as_mut().unwrap().0;
        eventually("it exits", || child.try_wait().unwrap().is_some());
        child.wait().unwrap().code()
    }
}

impl Drop for McpClient {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The MCP server wrote:\n{}", self.log());
        }
        if let Some((child, _)) = &mut self.process {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

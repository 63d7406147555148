//! The event on stdin, in any of the three agents' forms.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use praisonai_host::api::{Map, Text, Value};
use praisonai_host_bundle::HookEvent;

/// The most bytes of one event.
const MAX_BYTES: u64 = 64 << 20;

/// Whose hook we are.
#[allow(missing_docs, reason = "`--help` would show them")]
#[derive(clap::ValueEnum, Clone, Copy, PartialEq, Eq)]
pub enum Agent {
    #[value(alias = "claude")]
    ClaudeCode,
    Codex,
    #[value(name = "openhands")]
    OpenHands,
}

impl Agent {
    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::OpenHands => "openhands",
        }
    }
}

pub struct Event {
    pub agent: Agent,
    pub kind: HookEvent,
    pub fields: Value,
}

impl Event {
    pub fn read(input: impl Read, agent: Option<Agent>) -> Result<Self> {
        let mut bytes = Vec::new();
        input.take(MAX_BYTES + 1).read_to_end(&mut bytes).context("can't read stdin")?;
        ensure!(bytes.len() as u64 <= MAX_BYTES, "the event is over {MAX_BYTES} bytes long");
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let fields = Value::from_slice(json).context("the event on stdin is not JSON")?;
        let (name, seems) = match (fields["hook_event_name"].as_str(), &fields["turn_id"]) {
            (None, _) => (fields["event_type"].as_str(), Agent::OpenHands),
            (name, Value::Null) => (name, Agent::ClaudeCode),
            (name, _) => (name, Agent::Codex),
        };
        let name = name.context("the event has no `hook_event_name` or `event_type`")?.trim();
        // An event that we don't know passes, which a mangled one must not.
        let is_word =
            !name.is_empty() && name.bytes().all(|c| c.is_ascii_alphabetic() || c == b'_');
        ensure!(is_word, "{name:?} is not the name of an event");
        let kind = HookEvent::new(name);
        Ok(Self { agent: agent.unwrap_or(seems), kind, fields })
    }

    /// The text under the first of `keys` that has any.
    pub fn text(&self, keys: &[&str]) -> Option<&Text> {
        keys.iter().find_map(|key| self.fields[*key].as_text())
    }

    pub fn working_dir(&self) -> Option<&str> {
        self.text(&["cwd", "working_dir"]).map(Text::as_str).filter(|dir| !dir.is_empty())
    }

    /// The tool and the arguments, as the agent sent them.
    pub fn call(&self) -> Result<(Text, Map)> {
        let name = self.text(&["tool_name"]).context("the event has no `tool_name`")?;
        let input = match &self.fields["tool_input"] {
            Value::Object(input) => input.clone(),
            Value::Null => anyhow::bail!("the event has no `tool_input`"),
            other => Map::from([("input", other)]),
        };
        Ok((name.clone(), input))
    }

    /// What the tool gave, as the agent has it.
    pub fn result(&self) -> &Value {
        &self.fields[if self.kind == HookEvent::PostToolUse { "tool_response" } else { "error" }]
    }
}

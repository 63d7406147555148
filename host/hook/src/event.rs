//! An agent's event, in no agent's terms.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use praisonai_host::api::{self, Map, Text, Value, View};
use praisonai_host::dispatch::new_id;

/// The most bytes of one event.
const MAX_BYTES: u64 = 64 << 20;

#[derive(Clone)]
pub struct Event {
    /// The agent's name for it.
    pub name: Text,
    pub action: Action,
    /// The id of its tool call, which is made up if the agent sends none.
    pub call_id: Text,
    /// All that the agent sent.
    pub fields: Value,
}

/// What the agent is about to do, or has done.
#[derive(Clone)]
pub enum Action {
    StartSession,
    EndSession,
    SendPrompt(Text),
    /// The user has typed `/name arguments`.
    ExpandCommand {
        name: Text,
        arguments: Text,
    },
    CallTool(View),
    /// The agent would ask its user about a call.
    AskPermission(View),
    ReturnResult {
        call: View,
        output: Value,
        is_error: bool,
    },
    Stop {
        response: Text,
    },
    Other,
}

impl Action {
    /// The first hook of ours that it fires, if any.
    pub fn hook(&self) -> &'static str {
        match self {
            Self::StartSession => "session_start",
            Self::EndSession => "session_end",
            Self::SendPrompt(_) | Self::ExpandCommand { .. } => "user_prompt_submit",
            Self::CallTool(_) => "before_tool",
            Self::AskPermission(_) => "on_permission_ask",
            Self::ReturnResult { .. } => "after_tool",
            Self::Stop { .. } => "after_agent",
            Self::Other => "",
        }
    }

    pub fn call(&self) -> Option<&View> {
        match self {
            Self::CallTool(call) | Self::AskPermission(call) | Self::ReturnResult { call, .. } => {
                Some(call)
            }
            _ => None,
        }
    }
}

/// Reads the JSON on stdin.
pub fn read_fields(input: impl Read) -> Result<Value> {
    let mut bytes = Vec::with_capacity(16 << 10);
    input.take(MAX_BYTES + 1).read_to_end(&mut bytes).context("can't read stdin")?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "the event is over {MAX_BYTES} bytes long");
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    Value::from_slice(json).context("the event on stdin is not JSON")
}

impl Event {
    /// An event whose action is yet to be read.
    pub fn named(name: Option<&str>, fields: &Value) -> Result<Self> {
        let name = name.context("the event has no `hook_event_name` or `event_type`")?.trim();
        // An event that we don't know passes, which a mangled one must not.
        let is_word =
            !name.is_empty() && name.bytes().all(|c| c.is_ascii_alphabetic() || c == b'_');
        ensure!(is_word, "{name:?} is not the name of an event");
        let call_id = fields["tool_use_id"].as_text().filter(|id| !id.is_empty());
        let call_id = call_id.cloned().unwrap_or_else(new_id);
        Ok(Self { name: name.into(), action: Action::Other, call_id, fields: fields.clone() })
    }

    /// The text under the first of `keys` that has any, or nothing.
    pub fn text(&self, keys: &[&str]) -> Text {
        self.find_text(keys).cloned().unwrap_or_default()
    }

    fn find_text(&self, keys: &[&str]) -> Option<&Text> {
        keys.iter().find_map(|key| self.fields[*key].as_text())
    }

    pub fn session_id(&self) -> Text {
        self.text(&["session_id", "sessionId", "conversation_id"])
    }

    /// `context` with what the event says of its session.
    pub fn describe(&self, context: api::Context, agent: &str) -> api::Context {
        let run_id = self.text(&["turn_id", "prompt_id", "generation_id"]);
        context.with_session_id(self.session_id()).with_run_id(run_id).with_agent(agent)
    }

    /// Where the action happens, which the model may have chosen.
    pub fn working_dir(&self) -> Option<&str> {
        self.find_text(&["cwd", "working_dir"]).map(Text::as_str).filter(|dir| !dir.is_empty())
    }

    /// Whether our mod for Claude Code has sent it. The agent fires the same event itself.
    pub fn is_from_mod(&self) -> bool {
        self.fields["from_mod"].as_bool() == Some(true)
    }

    /// Whether the agent is stopping after a hook has already made it go on.
    pub fn is_repeated_stop(&self) -> bool {
        self.fields["stop_hook_active"].as_bool() == Some(true)
            || self.fields["loop_count"].as_u64() > Some(0)
    }

    pub fn read_prompt(&self) -> Result<Action> {
        let prompt = self.find_text(&["prompt", "message"]);
        Ok(Action::SendPrompt(prompt.context("the event has no `prompt`")?.clone()))
    }

    /// The call as the agent sent it. Free text is the argument `input`.
    pub fn read_call(&self) -> Result<View> {
        let name = self.find_text(&["tool_name", "toolName"]);
        let name = name.context("the event has no `tool_name`")?;
        let input = match self.sent_input() {
            Value::Null => anyhow::bail!("the event has no `tool_input`"),
            Value::Object(input) => input,
            other => Map::from([("input", other)]),
        };
        Ok(View::new(name, input))
    }

    /// The arguments of the call. Some agents send them as JSON in a string.
    pub fn sent_input(&self) -> Value {
        let input = self.fields.get("tool_input").unwrap_or(&self.fields["toolArgs"]);
        let parsed = input.as_str().and_then(|json| json.parse::<Value>().ok());
        parsed.filter(|parsed| parsed.as_object().is_some()).unwrap_or_else(|| input.clone())
    }

    /// A result that is text in a wrapper is judged as that text.
    pub fn read_result(&self, result: &Value, is_error: bool) -> Result<Action> {
        let text = praisonai_host_tools::result_text(result);
        let output = text.map_or_else(|| result.clone(), Value::from);
        Ok(Action::ReturnResult { call: self.read_call()?, output, is_error })
    }
}

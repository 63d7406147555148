//! The format of a line.

use jiff::Timestamp;
use memchr::memmem;
use praisonai_host_runtime::record::Decision;
use praisonai_plugin_api::Map;
use serde::{Deserialize, Serialize};

/// The version of the format. A new field does not raise it, since readers ignore unknown ones.
pub(crate) const VERSION: u32 = 1;
/// The longest line. A record that would be longer is written without its event.
pub(crate) const MAX_LINE_BYTES: usize = 4 << 20;
/// What every line starts with.
const START: &[u8] = br#"{"v":"#;
/// How many places in a damaged line are tried as the start of a record.
const MAX_STARTS: usize = 16;

/// One decision. A text that is not known or does not apply is empty.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// The version of the format.
    pub v: u32,
    /// When it was made.
    pub time: Timestamp,
    /// Its id, which a denial's message has too.
    pub id: String,
    /// Where the event came from: `agent`, `gateway`, `mcp`, `hook` or `call`.
    #[serde(default)]
    pub front: String,
    /// The agent's name.
    #[serde(default)]
    pub agent: String,
    /// The conversation.
    #[serde(default)]
    pub session_id: String,
    /// Who sent the request.
    #[serde(default)]
    pub sender: String,
    /// The IP address that the request came from.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub address: String,
    /// The folder that the agent worked in.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub working_dir: String,
    /// The session's project.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub project_dir: String,
    /// The hook in which it was made.
    pub hook: String,
    /// The plugin that made it, or that asked.
    #[serde(default)]
    pub plugin: String,
    /// What was decided.
    pub decision: Decision,
    /// Why.
    #[serde(default)]
    pub reason: String,
    /// The plugin's name for the rule that it applied.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub rule: String,
    /// Whether the decision was applied.
    pub enforced: bool,
    /// How many decisions it stands for: more than one in a flood, or for records that were lost.
    #[serde(default = "one", skip_serializing_if = "is_one")]
    pub count: u64,
    /// Whether an earlier record may describe the same decision. A search then skips this one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_repeat: bool,
    /// The tool, by the agent's name for it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub tool: String,
    /// The call's id.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub call_id: String,
    /// The shell command, without secrets or the text that it would write.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub command: String,
    /// The files that a call other than a command would write or read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    /// The fields that an edit changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<String>,
    /// The whole event, under `record: events`. Only one record about an event has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub event: Option<Event>,
}

/// A whole event. Nothing in it is masked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// Its hook.
    pub hook: String,
    /// Its fields before any edit.
    pub fields: Map,
    /// A call's final arguments, if editors changed them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edited: Option<Map>,
    /// What the plugins decided: `allow`, `answer`, `ask`, `deny` or `fail`.
    pub outcome: Decision,
}

/// Why a line is not a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Damaged {
    /// It is cut short, or is something else.
    #[error("it is not a whole record")]
    Unreadable,
    /// It has a later version of the format.
    #[error("it has format {0}; update praisonai to read it")]
    Newer(u32),
}

impl Record {
    /// A record with the current time, and empty optional fields.
    pub(crate) fn new(id: String, hook: &str, decision: Decision) -> Self {
        let now = Timestamp::now();
        Self {
            v: VERSION,
            time: Timestamp::from_millisecond(now.as_millisecond()).unwrap_or(now),
            id,
            front: String::new(),
            agent: String::new(),
            session_id: String::new(),
            sender: String::new(),
            address: String::new(),
            working_dir: String::new(),
            project_dir: String::new(),
            hook: hook.into(),
            plugin: String::new(),
            decision,
            reason: String::new(),
            rule: String::new(),
            enforced: false,
            count: 1,
            may_repeat: false,
            tool: String::new(),
            call_id: String::new(),
            command: String::new(),
            paths: Vec::new(),
            changed: Vec::new(),
            event: None,
        }
    }

    /// Reads one line. It finds a record even after a partial one, whose writer was killed.
    pub fn parse(line: &[u8]) -> Result<Self, Damaged> {
        #[derive(Deserialize)]
        struct Versioned {
            v: u32,
        }

        let whole = |line: &[u8]| serde_json::from_str::<Self>(str::from_utf8(line).ok()?).ok();
        let later =
            || memmem::find_iter(line, START).take(MAX_STARTS).find_map(|at| whole(&line[at..]));
        match whole(line).or_else(later) {
            Some(record) if record.v <= VERSION => Ok(record),
            _ => match serde_json::from_slice(line) {
                Ok(Versioned { v }) if v > VERSION => Err(Damaged::Newer(v)),
                _ => Err(Damaged::Unreadable),
            },
        }
    }

    /// Whether it stopped an action, or is a denial by a `watch_only` plugin.
    pub fn is_denial(&self) -> bool {
        self.decision == Decision::Deny || self.decision == Decision::Fail && self.enforced
    }

    /// The record as a line of at most `limit` bytes, unless it is longer even without its event.
    pub(crate) fn into_line(mut self, limit: usize) -> Vec<u8> {
        let mut line = serde_json::to_vec(&self).expect("a record has only texts as keys");
        line.push(b'\n');
        if line.len() > limit && self.event.take().is_some() {
            tracing::warn!("An event of {} is too large for the journal to keep whole.", self.hook);
            return self.into_line(limit);
        }
        line
    }
}

fn one() -> u64 {
    1
}

fn is_one(count: &u64) -> bool {
    *count == 1
}

//! A coding agent's conversation, as the JSON of each API.

use std::fmt::Write;

/// About the size of each tool result.
const RESULT_BYTES: usize = 2900;
const TOOLS: [&str; 12] = [
    "Bash",
    "Read",
    "Write",
    "Edit",
    "Glob",
    "Grep",
    "Task",
    "WebFetch",
    "WebSearch",
    "TodoWrite",
    "Skill",
    "AskUser",
];
const SCHEMA: &str = r#"{"type":"object","properties":{"command":{"type":"string","description":"What to do"},"timeout":{"type":"number","description":"The longest wait, in milliseconds"}},"required":["command"]}"#;
/// The lines of a result, already escaped. A number goes between the halves of each.
const LINES: [(&str, &str); 8] = [
    ("/// Reads the next record of batch ", ", and skips those that are empty."),
    ("pub fn parse_", "(input: &str, limits: &Limits) -> Result<Tree, Error> {"),
    ("    let mut nodes = Vec::with_capacity(", ");"),
    (r#"    let name = input.strip_prefix(\"node-"#, r#"\").ok_or(Error::Name)?;"#),
    ("    for (index, line) in input.lines().enumerate().take(", ") {"),
    ("        nodes.push(Node { index, depth: ", ", text: line.trim().into() });"),
    (r#"    tracing::debug!(count = nodes.len(), \"step "#, r#" is done\");"#),
    ("    Ok(Tree::from_nodes(nodes, limits.depth.min(", ")))"),
];

/// Where an API has each part of a conversation. The capitals are filled in.
pub struct Api {
    pub name: &'static str,
    pub path: &'static str,
    tool: &'static str,
    /// All that precedes the first turn.
    opening: &'static str,
    /// A call and its result.
    turn: &'static str,
    /// The model's answer, which is another call.
    pub answer: &'static str,
}

pub const APIS: [Api; 4] = [
    Api {
        name: "Chat Completions",
        path: "/v1/chat/completions",
        tool: r#"{"type":"function","function":{"name":"NAME","description":"TEXT","parameters":SCHEMA}}"#,
        opening: r#"{"model":"m","tools":[TOOLS],"messages":[{"role":"system","content":"SYSTEM"},{"role":"user","content":"PROMPT"}"#,
        turn: r#",{"role":"assistant","content":"Next I read that file.","tool_calls":[{"id":"ID","type":"function","function":{"name":"Bash","arguments":"{\"command\":\"COMMAND\"}"}}]},{"role":"tool","tool_call_id":"ID","content":"RESULT"}"#,
        answer: r#"{"id":"chatcmpl-1","object":"chat.completion","created":1700000000,"model":"m","choices":[{"index":0,"message":{"role":"assistant","content":"Now the tests.","tool_calls":[{"id":"call_0123456789abcdefghij","type":"function","function":{"name":"Bash","arguments":"{\"command\":\"cargo test -p parser\"}"}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":100000,"completion_tokens":20,"total_tokens":100020}}"#,
    },
    Api {
        name: "Messages",
        path: "/v1/messages",
        tool: r#"{"name":"NAME","description":"TEXT","input_schema":SCHEMA}"#,
        opening: r#"{"model":"m","max_tokens":8000,"tools":[TOOLS],"system":"SYSTEM","messages":[{"role":"user","content":"PROMPT"}"#,
        turn: r#",{"role":"assistant","content":[{"type":"text","text":"Next I read that file."},{"type":"tool_use","id":"ID","name":"Bash","input":{"command":"COMMAND"}}]},{"role":"user","content":[{"type":"tool_result","tool_use_id":"ID","content":"RESULT"}]}"#,
        answer: r#"{"id":"msg_1","type":"message","role":"assistant","model":"m","content":[{"type":"text","text":"Now the tests."},{"type":"tool_use","id":"toolu_0123456789abcdefghij","name":"Bash","input":{"command":"cargo test -p parser"}}],"stop_reason":"tool_use","usage":{"input_tokens":100000,"output_tokens":20}}"#,
    },
    Api {
        name: "Responses",
        path: "/v1/responses",
        tool: r#"{"type":"function","name":"NAME","description":"TEXT","parameters":SCHEMA}"#,
        opening: r#"{"model":"m","store":false,"tools":[TOOLS],"instructions":"SYSTEM","input":[{"type":"message","role":"user","content":[{"type":"input_text","text":"PROMPT"}]}"#,
        turn: r#",{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Next I read that file."}]},{"type":"function_call","call_id":"ID","name":"Bash","arguments":"{\"command\":\"COMMAND\"}"},{"type":"function_call_output","call_id":"ID","output":"RESULT"}"#,
        answer: r#"{"id":"resp_1","object":"response","status":"completed","model":"m","output":[{"type":"message","id":"msg_1","role":"assistant","content":[{"type":"output_text","text":"Now the tests."}]},{"type":"function_call","id":"fc_1","call_id":"call_0123456789abcdefghij","name":"Bash","arguments":"{\"command\":\"cargo test -p parser\"}"}],"usage":{"input_tokens":100000,"output_tokens":20}}"#,
    },
    Api {
        name: "Gemini",
        path: "/v1beta/models/m:generateContent",
        tool: r#"{"name":"NAME","description":"TEXT","parametersJsonSchema":SCHEMA}"#,
        opening: r#"{"tools":[{"functionDeclarations":[TOOLS]}],"systemInstruction":{"parts":[{"text":"SYSTEM"}]},"contents":[{"role":"user","parts":[{"text":"PROMPT"}]}"#,
        turn: r#",{"role":"model","parts":[{"text":"Next I read that file."},{"functionCall":{"id":"ID","name":"Bash","args":{"command":"COMMAND"}}}]},{"role":"user","parts":[{"functionResponse":{"id":"ID","name":"Bash","response":{"output":"RESULT"}}}]}"#,
        answer: r#"{"candidates":[{"content":{"role":"model","parts":[{"text":"Now the tests."},{"functionCall":{"name":"Bash","args":{"command":"cargo test -p parser"}}}]},"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":100000,"candidatesTokenCount":20}}"#,
    },
];

/// What follows the last turn.
pub const END: &str = "]}";

/// A conversation that no other has a turn in common with.
pub struct Conversation {
    api: &'static Api,
    /// All but its [`END`].
    pub json: String,
    /// Where each turn starts.
    turns: Vec<usize>,
    random: u64,
}

impl Conversation {
    pub fn new(api: &'static Api, seed: u64) -> Self {
        let advice = "Read a file before you change it, and keep each change small. ";
        let tool = |name| {
            let tool = api.tool.replace("SCHEMA", SCHEMA).replace("TEXT", &advice.repeat(12));
            tool.replace("NAME", name)
        };
        let json = api.opening.replace("TOOLS", &TOOLS.map(tool).join(","));
        let json = json.replace("SYSTEM", &advice.repeat(150));
        let json = json.replace("PROMPT", &format!("Find out why test {seed} fails, and fix it."));
        Self { api, json, turns: Vec::new(), random: seed << 40 }
    }

    pub fn len(&self) -> usize {
        self.turns.len()
    }

    /// Adds a call and its result, both new. Every tenth result has an address to redact.
    pub fn grow(&mut self) {
        let (id, file) = (format!("call_{:024x}", self.next()), self.next() % 1_000_000);
        let turn = self.api.turn.replace("COMMAND", &format!("cat src/part_{file}.rs"));
        let turn = turn.replace("ID", &id);
        let (before, after) = turn.split_once("RESULT").unwrap();
        self.turns.push(self.json.len());
        self.json.push_str(before);
        let end = self.json.len() + RESULT_BYTES;
        if self.len().is_multiple_of(10) {
            write!(self.json, r"// Ask dev{}@example.com before you change this.\n", file % 50)
                .unwrap();
        }
        while self.json.len() < end {
            let random = self.next();
            let (left, right) = LINES[random as usize % LINES.len()];
            write!(self.json, r"{left}{}{right}\n", (random >> 8) % 10_000).unwrap();
        }
        self.json.push_str(after);
    }

    /// Keeps only the first `turns`.
    pub fn rewind(&mut self, turns: usize) {
        self.json.truncate(self.turns[turns]);
        self.turns.truncate(turns);
    }

    /// SplitMix64.
    fn next(&mut self) -> u64 {
        self.random = self.random.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.random ^ (self.random >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }
}

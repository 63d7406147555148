//! What a handler says, in either dialect, and what that means at each event.

use praisonai_plugin_abi::{Edit, Operation, Reply, Status};
use praisonai_plugin_api::events::{Event, HookSpec};
use praisonai_plugin_api::{Map, Value};

use super::HookOutcome;
use super::excerpt::excerpt;
use super::input::SeenCall;
use super::process::Exit;
use crate::{Dialect, HookEvent, HookHandler};

#[derive(Default)]
pub(super) struct Answer {
    pub decision: Decision,
    pub reason: String,
    /// Whether the agent is to stop altogether.
    halts: bool,
    pub context: Vec<String>,
    input: Option<Map>,
    output: Option<Value>,
    /// What the user should know.
    pub notices: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Decision {
    #[default]
    None,
    Approve,
    Ask,
    Block,
}

impl Answer {
    pub(super) fn objecting(objection: Option<String>) -> Self {
        let block = |reason: String| Self {
            decision: Decision::Block,
            reason: excerpt(&reason),
            ..Self::default()
        };
        objection.map(block).unwrap_or_default()
    }

    /// The error says why the request counts as having failed.
    pub(super) fn of_request(handler: &HookHandler, outcome: HookOutcome) -> Result<Self, String> {
        match outcome {
            HookOutcome::Answered(stdout) => {
                Self::of(handler, &Exit { code: 0, stdout, stderr: String::new() })
            }
            HookOutcome::Refused(cause) => {
                Self::default().despite(handler, format!("got an error: {}", excerpt(&cause)))
            }
            HookOutcome::Failed(cause) => Err(format!("got no answer: {}", excerpt(&cause))),
        }
    }

    /// An unexpected end is a failure only for a handler that says so.
    fn despite(mut self, handler: &HookHandler, cause: String) -> Result<Self, String> {
        if handler.blocks_on_failure {
            return Err(cause);
        }
        self.notices.push(format!("its {} hook {cause}", handler.event));
        Ok(self)
    }

    /// The error says why the command counts as having failed.
    pub(super) fn of(handler: &HookHandler, exit: &Exit) -> Result<Self, String> {
        let (stdout, stderr) = (exit.stdout.trim(), excerpt(&exit.stderr));
        // A shell reports the fate of its command in these codes.
        match exit.code {
            126 | 127 => return Err(format!("can't start: {stderr}")),
            129..=159 => return Err(format!("was killed (signal {})", exit.code - 128)),
            _ => {}
        }
        let json = stdout.starts_with('{').then(|| stdout.parse::<Value>());
        let mut answer = match &json {
            Some(Ok(json)) => Self::from_json(handler, json)?,
            // A reason that quotes the call easily breaks hand-made JSON, and must not lift the denial.
            Some(Err(error)) if ["\"deny\"", "\"block\""].iter().any(|it| stdout.contains(it)) => {
                return Err(format!("objected in JSON that does not parse: {error}"));
            }
            Some(Err(error)) if handler.blocks_on_failure && exit.code == 0 => {
                return Err(format!("printed JSON that does not parse: {error}"));
            }
            _ => Self::default(),
        };
        let is_plain = !matches!(json, Some(Ok(_)));
        let takes_text = matches!(
            handler.event,
            HookEvent::SessionStart | HookEvent::UserPromptSubmit | HookEvent::UserPromptExpansion
        );
        match exit.code {
            0 if is_plain && takes_text && !stdout.is_empty() => {
                answer.context.push(excerpt(stdout))
            }
            0 => {}
            2 if handler.event != HookEvent::PermissionRequest => {
                if answer.decision != Decision::Block || answer.reason.is_empty() {
                    answer.reason =
                        if stderr.is_empty() && is_plain { excerpt(stdout) } else { stderr };
                }
                answer.decision = Decision::Block;
            }
            code if is_plain || handler.blocks_on_failure && answer.decision != Decision::Block => {
                return answer.despite(handler, format!("exited with {code}: {stderr}"));
            }
            _ => {}
        }
        Ok(answer)
    }

    fn from_json(handler: &HookHandler, json: &Value) -> Result<Self, String> {
        let specific = &json["hookSpecificOutput"];
        let permission = &specific["decision"];
        let word = |value: &Value| value.as_str().unwrap_or_default().to_lowercase();
        let words =
            [&specific["permissionDecision"], &permission["behavior"], &json["decision"]].map(word);
        let says = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
        let stops = json["continue"].as_bool() == Some(false);
        // OpenHands' `decision: allow` only means that there is no objection.
        let allows = words[..2].contains(&"allow".into()) || words[2] == "approve";
        let decision = if stops || says(&["deny", "block"]) {
            Decision::Block
        } else if says(&["ask", "defer"]) {
            Decision::Ask
        } else if allows && permission["updatedInput"].is_null() {
            Decision::Approve
        } else {
            Decision::None
        };
        let texts = |values: &[&Value]| -> Vec<String> {
            values
                .iter()
                .filter_map(|it| it.as_str())
                .map(excerpt)
                .filter(|it| !it.is_empty())
                .collect()
        };
        let reasons = [
            &specific["permissionDecisionReason"],
            &permission["message"],
            &json["reason"],
            &json["stopReason"],
        ];
        let outputs = [&specific["updatedToolOutput"], &specific["updatedMCPToolOutput"]];
        Ok(Self {
            decision,
            reason: texts(&reasons).into_iter().next().unwrap_or_default(),
            halts: stops && handler.dialect == Dialect::ClaudeCode
                || permission["interrupt"].as_bool() == Some(true),
            context: texts(&[&specific["additionalContext"], &json["additionalContext"]]),
            input: match &specific["updatedInput"] {
                Value::Null => None,
                Value::Object(input) => Some(input.clone()),
                _ => return Err("gave an `updatedInput` that is not an object".into()),
            },
            output: outputs.into_iter().find(|output| !output.is_null()).cloned(),
            notices: texts(&[&json["systemMessage"]]),
        })
    }

    /// What the host is to do about `event`.
    pub(super) fn reply(
        mut self,
        on: &HookEvent,
        event: &Event,
        call: Option<&SeenCall<'_>>,
    ) -> Reply {
        use HookEvent::{
            PermissionRequest, PostToolUse, PostToolUseFailure, PreToolUse, SessionStart, Stop,
            SubagentStop,
        };
        let spec = HookSpec::named(event.hook()).unwrap_or(&HookSpec::CUSTOM);
        let mut edits = Vec::new();
        let mut edit = |field, operation, value| {
            let edit =
                |field| Edit { field: field as u32, operation, path: Default::default(), value };
            edits.extend(spec.position(field).map(edit));
        };
        if self.reason.is_empty() {
            self.reason = format!("its {on} hook gave no reason");
        }
        let status = match (self.decision, on) {
            (Decision::Block, Stop | SubagentStop) => {
                let earlier = event.get("follow_up").as_str().unwrap_or_default();
                let follow_up = format!("{earlier}\n\n{}", self.reason);
                let follow_up = if self.halts { "" } else { follow_up.trim_start() };
                edit("follow_up", Operation::SET, follow_up.into());
                Status::PROCEED
            }
            (Decision::Block, PostToolUse) if self.halts => Status::DENY,
            // The tool has run, so the objection is for the model to read.
            (Decision::Block, PostToolUse | PostToolUseFailure) => {
                self.context.push(self.reason.clone());
                Status::PROCEED
            }
            (_, SessionStart) => Status::PROCEED,
            (Decision::Block, _) => Status::DENY,
            (Decision::Ask, PreToolUse | PermissionRequest) => Status::ASK,
            (Decision::Approve, PreToolUse | PermissionRequest) => Status::APPROVE,
            _ => Status::PROCEED,
        };
        for text in self.context {
            edit("added_context", Operation::PUSH, text.into());
        }
        if let (PreToolUse, Some(call), Some(input)) = (on, call, &self.input) {
            edit("tool_input", Operation::SET, call.our_input(input).into());
        }
        if let (PostToolUse, Some(output)) = (on, self.output) {
            let was_text = event.get("tool_output").as_str().is_some();
            let text = praisonai_host_tools::result_text(&output).filter(|_| was_text);
            edit("tool_output", Operation::SET, text.map_or(output, Value::from));
        }
        let value = Map::from([("ends_run", self.halts)]).into();
        Reply { status, message: self.reason.into(), value, edits: edits.into() }
    }
}

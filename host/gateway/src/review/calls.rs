//! Passes the tool calls of an answer through `before_tool`.

use praisonai_host::dispatch::{DenialKind, ToolCall, with_added_context};
use praisonai_host::payload::{BeforeTool, BeforeToolDefinitions};
use praisonai_host::{Denial, Snapshot, Tool, ToolError};
use praisonai_plugin_api::{List, Map, Text, Value, View};

use crate::caller::Caller;
use crate::calls;
use crate::json::{fields, may_repeat_keys, spelled, text};
use crate::turn::{Call, Fate};

/// The tools of a request.
#[derive(Clone, Default)]
pub(crate) struct Offer {
    /// As the client listed them.
    pub listed: List,
    /// As `before_tool_definitions` passed them.
    pub passed: List,
}

#[derive(Default)]
pub(super) struct Judged {
    pub calls: Vec<Call>,
    /// The calls that the client may run. If they are dropped, observers hear that they were cancelled.
    pub admitted: Vec<ToolCall>,
    /// Whether a denial asked for the whole run to end. Then no call is sent.
    pub ends_run: bool,
}

/// Whether a call can be changed or stopped.
pub(super) fn are_guarded(snapshot: &Snapshot) -> bool {
    snapshot.is_guarded::<BeforeTool>() || snapshot.is_guarded::<BeforeToolDefinitions>()
}

/// `cut_short` says that the model ran out of tokens. The error is that no guard can be consulted.
pub(super) fn judge(
    caller: &Caller,
    offer: &Offer,
    asked: &List,
    cut_short: bool,
) -> Result<Judged, Denial> {
    let (mut judged, is_guarded) = (Judged::default(), are_guarded(&caller.snapshot));
    let is_watched = is_guarded || caller.snapshot.has_hooks::<BeforeTool>();
    for call in asked {
        let is_readable = is_watched && call["function"]["name"].as_text().is_some();
        let call = match is_readable.then(|| calls::arguments(call)).flatten() {
            Some(input) => judged.admit(caller, offer, call, input)?,
            None if !is_guarded => sent(call, call.clone(), List::new()),
            // The finish reason tells the client why the call is missing.
            None if cut_short => continue,
            // An API would refuse a history that had those arguments in it.
            None => answered(
                &calls::with_arguments(call, Map::new()),
                "The call did not run, because its arguments are no JSON object.".into(),
                true,
            ),
        };
        judged.calls.push(call);
    }
    if judged.ends_run {
        judged.admitted.clear();
        for call in judged.calls.iter_mut().filter(|call| call.sent().is_some()) {
            *call =
                answered(&call.asked, "The call did not run, as the run has ended.".into(), true);
        }
    }
    Ok(judged)
}

impl Judged {
    fn admit(
        &mut self,
        caller: &Caller,
        offer: &Offer,
        call: &Value,
        input: Map,
    ) -> Result<Call, Denial> {
        let name = calls::name(call);
        let is_in = |tools: &List| tools.iter().any(|tool| tool["name"] == **name);
        // A tool that the request does not list may lie in a stored prompt or an earlier request.
        // The runtime then asks `before_tool_definitions` about it.
        let scope = match is_in(&offer.listed) || is_in(&offer.passed) {
            true => caller.scope.clone().with_offer(offer.passed.clone()),
            false => caller.scope.clone(),
        };
        // The client owns the tool, and answers arguments that miss its schema as it sees fit.
        let tool = Tool::new(name, "", Value::Null);
        let id = text(&call["id"]).clone();
        let ran = match caller.snapshot.admit_tool(&scope, &tool, id, input.clone()) {
            Ok(admitted) => match admitted.answer().cloned() {
                Some(answer) => admitted.finish(Ok(answer)),
                None => return Ok(self.send(caller, call, &input, admitted)),
            },
            Err(error) => Err(error),
        };
        match ran {
            Ok(ran) => {
                let output = with_added_context(spelled(&ran.tool_output), &ran.added_context);
                Ok(answered(call, output, ran.is_error))
            }
            Err(ToolError::Denied(denial)) if denial.kind == DenialKind::NotRunning => Err(denial),
            Err(error) => {
                self.ends_run |= error.denial().is_some_and(|denial| denial.ends_run);
                Ok(answered(call, error.to_string().into(), true))
            }
        }
    }

    fn send(&mut self, caller: &Caller, call: &Value, input: &Map, admitted: ToolCall) -> Call {
        let passed = admitted.input().clone();
        if passed != *input && call["type"] == calls::APPROVAL {
            let reason = "a plugin changed the call, and this tool can't take a change";
            let sent = (text(&call["id"]), &View::new(calls::name(call), input.clone()));
            return answered(call, caller.deny("before_tool", Some(sent), reason).into(), true);
        }
        let json = text(&call["function"]["arguments"]).as_bytes();
        let is_intact = passed == *input && !may_repeat_keys(json, &passed.clone().into());
        let edited = if is_intact { call.clone() } else { calls::with_arguments(call, passed) };
        let added_context = admitted.added_context().clone();
        self.admitted.push(admitted);
        sent(call, edited, added_context)
    }
}

fn sent(asked: &Value, call: Value, added_context: List) -> Call {
    Call { asked: asked.clone(), fate: Fate::Sent { call, added_context } }
}

fn answered(call: &Value, result: Text, is_error: bool) -> Call {
    let asked = fields(call).clone().with("id", calls::id(call)).into();
    Call { fate: Fate::Answered(calls::result(&asked, result, is_error)), asked }
}

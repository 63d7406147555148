//! A model request, and the hooks of the conversation that it holds. It runs without the GIL.

use praisonai_host::Denial;
use praisonai_host::dispatch::{self, new_id};
use praisonai_host::payload::{AfterLlm, BeforeLlm};
use praisonai_host_conversation::caller::Caller;
use praisonai_host_conversation::history::{self, History, Progress};
use praisonai_plugin_api::events::Ending;
use praisonai_plugin_api::{List, Text};

use crate::errors::Stop;
use crate::host::Host;
use crate::scope::Settings;

/// A request that is under way, and the run that it belongs to.
pub(crate) struct Open {
    pub caller: Caller,
    progress: Progress,
    pub call: dispatch::ModelCall,
}

/// Tells the observers of `after_agent` that the run has ended without an answer.
fn abandon(caller: &Caller, progress: &Progress, ending: Ending<'_>) {
    progress.run.iter().for_each(|run| run.abandon(caller, progress.tools_used.clone(), ending));
}

impl Open {
    pub(crate) fn admit(
        host: &Host,
        settings: Option<&Settings>,
        request: &BeforeLlm,
        judge_results: bool,
    ) -> Result<Self, Stop> {
        let mut scope = host.scope(settings)?;
        if scope.context().run_id().is_empty() {
            let context = scope.context().clone().with_run_id(new_id());
            scope = scope.with_context(context);
        }
        let notes = host.notes(scope.context());
        let caller = Caller { snapshot: host.snapshot()?, scope, platform: "", is_errand: false };
        let has_passed = |id: &Text| !judge_results || host.has_passed(&notes.owner, id);
        let mut history = History::new(&caller, &notes, &host.outcomes, request);
        history.has_passed = &has_passed;
        let admitted = history.review(None).and_then(|messages| {
            let tools = caller.offer(&request.model, request.tools.clone());
            caller
                .snapshot
                .admit_model(&caller.scope, BeforeLlm { messages, tools, ..request.clone() })
        });
        let progress = history.progress;
        let mut call = admitted.inspect_err(|denial| {
            history::note_refusal(&notes, &request.messages, denial);
            abandon(&caller, &progress, denial.ending());
        })?;
        if caller.guards_replies() {
            call.hold();
        }
        Ok(Self { caller, progress, call })
    }

    pub(crate) fn piece(&mut self, text: Text) -> Result<Text, Denial> {
        let Self { caller, progress, call } = self;
        call.piece(text).inspect_err(|denial| abandon(caller, progress, denial.ending()))
    }

    pub(crate) fn finish(self, answer: dispatch::Answer, follow_ups: u64) -> Result<Reply, Denial> {
        let Self { caller, progress, call } = self;
        let (answer, is_holding) = (call.answer().cloned().unwrap_or(answer), call.is_holding());
        progress.run.iter().for_each(|run| run.add(&answer.usage));
        let replied = call.finish(answer).and_then(|finished| {
            let AfterLlm { response, tool_calls: asked, finish_reason, .. } = finished.answer;
            let (mut text, tool_calls) = caller.after_message(response.clone(), asked.clone())?;
            let mut follow_up = Text::new();
            if let Some(run) = progress.run.as_ref().filter(|_| tool_calls.is_empty()) {
                let answer = run.answer(&caller, progress.tools_used.clone(), text, follow_ups)?;
                (text, follow_up) = (answer.response, answer.follow_up);
            }
            Ok(Reply {
                edited: finished.edited || text != response || tool_calls != asked,
                unsent: if is_holding { text.clone() } else { finished.unsent },
                text,
                tool_calls,
                finish_reason,
                follow_up,
            })
        });
        replied.inspect_err(|denial| abandon(&caller, &progress, denial.ending()))
    }

    pub(crate) fn stop(self, ending: Ending<'_>) {
        let Self { caller, progress, call } = self;
        if ending == Ending::Failed {
            call.fail()
        } else {
            drop(call)
        }
        abandon(&caller, &progress, ending);
    }
}

/// An answer that has passed its hooks.
pub(crate) struct Reply {
    pub text: Text,
    pub unsent: Text,
    pub tool_calls: List,
    pub finish_reason: Text,
    pub follow_up: Text,
    pub edited: bool,
}

//! Our journal. The last record about an event has the whole event, if the journal keeps those.

use std::sync::Arc;

use praisonai_host_journal::{Damaged, Decision, Event, Record};
use praisonai_plugin_api::View;

use super::collector::Collector;
use crate::event::{Action, Call, Origin, Session};
use crate::verdict::Verdict;

/// What each of its lines starts with.
pub(super) const START: &[u8] = br#"{"v":"#;

pub(super) fn read(line: &[u8], collector: &mut Collector) -> Result<(), Damaged> {
    let mut record = Record::parse(line)?;
    // A copy of a journal may be read beside the journal.
    if !collector.is_in_period(Some(record.time)) || !collector.is_new(&record.id) {
        return Ok(());
    }
    let event = record.event.take();
    let Record { decision, enforced, plugin, reason, rule, changed, call_id, session_id, .. } =
        &record;
    // The offer of a tool and the approval of a call are part of judging the call.
    let is_of_call = !call_id.is_empty() && record.hook != "after_tool";
    let hook = if is_of_call { "before_tool" } else { &record.hook };
    let key = collector.journal_key(hook, call_id, session_id);
    let verdict = Verdict::of_record(*decision, *enforced, [plugin, reason, rule], changed);
    let Some(Event { hook, fields, edited, .. }) = event else {
        verdict.into_iter().for_each(|verdict| collector.note_decision(key, verdict));
        return Ok(());
    };
    let mut was = collector.note_event(key);
    verdict.into_iter().for_each(|verdict| was.add(verdict));
    let action = match (hook.as_str(), fields["tool_input"].as_object()) {
        ("before_tool", Some(input)) => Action::Call(Call {
            id: fields["call_id"].to_text(),
            sent: View::new(fields["tool_name"].to_text(), input.clone()),
            result: None,
            origin: Origin::Journal { edited: edited.filter(|_| was.decision == Decision::Edit) },
        }),
        _ => Action::Other { hook, fields },
    };
    let mut event = collector.event(&session_of(&record), Some(record.time), action);
    event.was = was;
    collector.pass(event);
    Ok(())
}

fn session_of(record: &Record) -> Arc<Session> {
    Arc::new(Session {
        front: record.front.as_str().into(),
        agent: record.agent.as_str().into(),
        id: record.session_id.as_str().into(),
        sender: record.sender.as_str().into(),
        start_dir: record.project_dir.as_str().into(),
        working_dir: record.working_dir.as_str().into(),
        project_dir: record.project_dir.as_str().into(),
    })
}

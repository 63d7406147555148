//! Takes each recorded event to the plugins of its session.

use std::sync::Arc;

use anyhow::Result;
use praisonai_host_base::parallel;
use praisonai_host_runtime::Scope;

use crate::event::{Action, Event, Session};
use crate::notes::Notes;
use crate::projects::{Entered, Plugins, Projects};
use crate::read::Item;
use crate::report::{Listener, Totals, Update};
use crate::trial::{Admission, Trial, admit};

pub(crate) struct Judge {
    projects: Projects,
    /// The latest event's session, with its plugins and scope unless they failed to load.
    latest: Option<(Arc<Session>, Option<Entered>)>,
}

impl Judge {
    pub fn new(projects: Projects) -> Self {
        Self { projects, latest: None }
    }

    /// Judges the events among `items`, and tells of the differences and warnings in their order.
    pub fn judge(
        &mut self,
        items: &[Item],
        totals: &mut Totals,
        listener: Listener<'_>,
    ) -> Result<()> {
        let is_same_session = |a: &Item, b: &Item| matches!((a, b), (Item::Event(a), Item::Event(b)) if a.session == b.session);
        for run in items.chunk_by(is_same_session) {
            match &run[0] {
                Item::Warning(warning) => listener(Update::Warning(warning))?,
                Item::Event(first) => {
                    self.enter(&first.session, totals, listener)?;
                    let events = Vec::from_iter(run.iter().filter_map(Item::event));
                    self.judge_session(&events, totals, listener)?;
                }
            }
        }
        Ok(())
    }

    fn enter(
        &mut self,
        session: &Arc<Session>,
        totals: &mut Totals,
        listener: Listener<'_>,
    ) -> Result<()> {
        if self.latest.as_ref().is_some_and(|(known, _)| known == session) {
            return Ok(());
        }
        let entered = self.projects.enter(session).or_else(|error| {
            totals.errors += 1;
            listener(Update::Warning(&format!("{error:#}"))).map(|()| None)
        })?;
        if let Some((plugins, _)) = &entered {
            totals.plugins.extend(plugins.names.iter().cloned());
            totals.skipped_bundles.extend(plugins.skipped_bundles.iter().cloned());
        }
        self.latest = Some((session.clone(), entered));
        // A plugin may have tried a tool as it started.
        self.projects.notes.take();
        Ok(())
    }

    /// `events` are of the session that was entered last.
    fn judge_session(
        &self,
        events: &[&Event],
        totals: &mut Totals,
        listener: Listener<'_>,
    ) -> Result<()> {
        let Some((_, Some((plugins, scope)))) = &self.latest else { return Ok(()) };
        let (plugins, notes) = (&**plugins, &self.projects.notes);
        let mut admissions = admit_together(events, plugins, scope, notes).into_iter();
        for event in events {
            let admission = admissions.next().flatten();
            let mut trial = Trial { event, plugins, scope, notes, totals, listener };
            match &event.action {
                Action::Call(call) => trial
                    .call(call, admission.unwrap_or_else(|| admit(call, plugins, scope, notes))),
                Action::Prompt(json) => trial.prompt(json),
                Action::Other { hook, fields } => trial.other(hook, fields),
            }?;
        }
        Ok(())
    }
}

/// Admits the calls among `events` on all cores. It gives nothing if their order may matter.
fn admit_together(
    events: &[&Event],
    plugins: &Plugins,
    scope: &Scope,
    notes: &Notes,
) -> Vec<Option<Admission>> {
    if !plugins.are_stateless {
        return Vec::new();
    }
    let admissions = parallel::map(events, |event| match &event.action {
        Action::Call(call) => Some(Notes::apart(|| admit(call, plugins, scope, notes))),
        _ => None,
    });
    // A plugin's own thread has asked for a tool, and there is no telling for which call.
    if notes.take().hindered.is_some() { Vec::new() } else { admissions }
}

//! Has the administrator's guards judge a call without the user's aliases too.

use praisonai_plugin_api::events::payload::BeforeTool;

use crate::action::Action;
use crate::chain::SUBJECT;
use crate::denial::Denial;
use crate::dispatch::Dispatch;
use crate::registry::Unaliased;

impl Dispatch<'_> {
    /// Call it once the guards of `before_tool` have passed the call. New questions join theirs.
    #[inline]
    pub(crate) fn judge_unaliased(&mut self, action: &Action<'_>) -> Result<(), Denial> {
        action.registry.0.unaliased.as_ref().map_or(Ok(()), |it| self.judge_again(action, it))
    }

    #[cold]
    fn judge_again(&mut self, first: &Action<'_>, unaliased: &Unaliased) -> Result<(), Denial> {
        let Unaliased { tools, registry } = unaliased;
        if !self.fields[SUBJECT].as_text().is_some_and(|name| tools.contains(name)) {
            return Ok(());
        }
        let (replay, chain) = (first.scope.replay(), registry.chain::<BeforeTool>());
        let action = Action::new(registry, &replay, first.call_id);
        let mut again = Dispatch::new(&action, chain, self.fields);
        let judged = action.enter(|| again.judge(&chain.editors).and_then(|()| again.run_guards()));
        let mut questions = again.questions;
        // That registry has no recorders, or each question would be recorded twice.
        judged.map_err(|denial| self.recording().denied(denial, ""))?;
        questions.retain(|(plugin, _)| self.questions.iter().all(|(asker, _)| asker != plugin));
        self.questions.extend(questions);
        Ok(())
    }
}

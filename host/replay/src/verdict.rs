//! What the plugins made of one event, then or now.

use praisonai_host_runtime::record::Decision;
use serde::Serialize;

/// What the plugins made of one event: the strictest of their decisions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// `Allow`, `Edit`, `Answer`, `Ask`, `Deny` or `Fail`.
    pub decision: Decision,
    /// Whether it has its effect. That of a plugin that only watches has none.
    pub enforced: bool,
    /// The plugin that made it, if one did.
    pub plugin: String,
    /// Why.
    pub reason: String,
    /// The plugin's name for the rule that it applied, if it gave one.
    pub rule: String,
}

impl Default for Verdict {
    fn default() -> Self {
        Self::new(Decision::Allow, "", "")
    }
}

impl Verdict {
    pub(crate) fn new(decision: Decision, plugin: &str, reason: &str) -> Self {
        let (plugin, reason) = (plugin.into(), reason.into());
        Self { decision, enforced: true, plugin, reason, rule: String::new() }
    }

    /// One plugin's decision as the runtime records it, unless it leaves the action as it is.
    /// `changed` are the fields of an edit.
    pub(crate) fn of_record(
        decision: Decision,
        enforced: bool,
        [plugin, reason, rule]: [&str; 3],
        changed: &[String],
    ) -> Option<Self> {
        let adds_only_context = || changed.iter().all(|field| field.starts_with("added_context"));
        let (decision, reason) = match (decision, reason.strip_prefix(UNAPPROVED)) {
            (Decision::Allow | Decision::Approve, _) => return None,
            (Decision::Edit, _) if adds_only_context() => return None,
            (Decision::Edit, _) => (decision, format!("it changes {}", changed.join(", "))),
            // The plugins only asked. The answer was the user's, or there was no user.
            (Decision::Deny, Some(question)) => (Decision::Ask, question.into()),
            _ => (decision, reason.into()),
        };
        Some(Self { decision, enforced, plugin: plugin.into(), reason, rule: rule.into() })
    }

    /// The verdict that a denial's message tells of, if `message` has one. This is how an agent's
    /// own record shows that a plugin of ours stopped a call.
    pub(crate) fn of_message(message: &str) -> Option<Self> {
        let rest = &message[message.find("Denied")?..];
        let rest = rest.lines().next()?;
        let by_plugin = |decision, start: &str| {
            let (plugin, rest) = rest.strip_prefix(start)?.split_once('\'')?;
            Some(Self::new(decision, plugin, rest.split_once(": ")?.1))
        };
        let asked = || {
            let question = rest.strip_prefix("Denied, because ")?.strip_prefix(UNAPPROVED)?;
            let plugin = question.strip_prefix("plugin '")?.split_once('\'')?.0;
            Some(Self::new(Decision::Ask, plugin, question))
        };
        by_plugin(Decision::Deny, "Denied by plugin '")
            .or_else(|| by_plugin(Decision::Fail, "Denied, because plugin '"))
            .or_else(asked)
    }

    /// Becomes `other` if that is stricter.
    pub(crate) fn add(&mut self, other: Self) {
        if other.strictness() > self.strictness() {
            *self = other;
        }
    }

    /// Whether the same happens to the action under both, whichever plugin makes it so.
    pub(crate) fn has_same_effect(&self, other: &Self) -> bool {
        (self.decision, self.enforced) == (other.decision, other.enforced)
    }

    /// Whether it keeps the action from going on by itself.
    pub(crate) fn holds_back(&self) -> bool {
        self.enforced && !matches!(self.decision, Decision::Allow | Decision::Edit)
    }

    /// It in a word or two, such as `deny` or `deny (not enforced)`.
    pub fn label(&self) -> String {
        let note = if self.enforced { "" } else { " (not enforced)" };
        format!("{}{note}", self.decision.name())
    }

    fn strictness(&self) -> (u8, bool) {
        let rank = match self.decision {
            Decision::Deny => 5,
            Decision::Fail if self.enforced => 5,
            Decision::Ask => 4,
            Decision::Answer => 3,
            Decision::Edit => 2,
            Decision::Fail => 1,
            _ => 0,
        };
        (rank, self.enforced)
    }
}

const UNAPPROVED: &str = "approval was not given: ";

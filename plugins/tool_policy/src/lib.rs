//! Allows, asks about or denies tool calls, by the tool's name and patterns for its arguments.
//!
//! The strictest rule that matches decides, so the order of rules does not matter.

mod pattern;
mod rule;

use std::sync::atomic::{AtomicU64, Ordering};

use praisonai_plugin_api::prelude::*;
use serde::{Deserialize, Serialize};

use pattern::Reading;
use rule::Matcher;
pub use rule::Rule;

export_plugin!(name = "tool_policy", additive_options = ["allow", "ask", "deny"]);

/// The options of `tool_policy`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Options {
    /// Calls that need no approval.
    pub allow: Vec<Rule>,
    /// Calls that the user must approve.
    pub ask: Vec<Rule>,
    /// Calls that never run.
    pub deny: Vec<Rule>,
    /// What happens to a call that no rule matches.
    pub default: Action,
}

/// What the policy does with a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// Nothing: the call needs approval if its tool does.
    #[default]
    Pass,
    /// It approves the call, unless another plugin wants the user asked.
    Allow,
    /// It has the user asked.
    Ask,
    /// It denies the call.
    Deny,
}

/// The plugin's state.
pub struct ToolPolicy {
    /// Strictest first.
    rules: Vec<(Action, Matcher)>,
    default: Action,
    approved: AtomicU64,
    denied: AtomicU64,
}

#[plugin]
impl ToolPolicy {
    /// A policy. The error names the rule that is wrong.
    pub fn new(options: Options) -> Result<Self, String> {
        let lists = [
            (Action::Deny, options.deny, Reading::Wide),
            (Action::Ask, options.ask, Reading::Wide),
            (Action::Allow, options.allow, Reading::Narrow),
        ];
        let rules = lists.into_iter().flat_map(|(action, rules, reading)| {
            rules.into_iter().map(move |rule| Ok((action, Matcher::new(rule, reading)?)))
        });
        Ok(Self {
            rules: rules.collect::<Result<_, String>>()?,
            default: options.default,
            approved: AtomicU64::new(0),
            denied: AtomicU64::new(0),
        })
    }

    /// What the policy would do with a call. `arguments` is a JSON object, as text.
    #[query]
    pub fn decide(&self, tool: &str, #[default("{}")] arguments: &str) -> Result<Action, String> {
        let arguments = arguments.parse::<Value>().map_err(|error| error.to_string())?;
        let arguments = arguments.as_object().ok_or("`arguments` is not a JSON object")?;
        Ok(self.judge(&Context::new(), tool, arguments).0)
    }

    /// How many approvals it has granted.
    #[query]
    pub fn approved_count(&self) -> u64 {
        self.approved.load(Ordering::Relaxed)
    }

    /// How many calls it has denied.
    #[query]
    pub fn denied_count(&self) -> u64 {
        self.denied.load(Ordering::Relaxed)
    }

    #[hook]
    fn before_tool(&self, call: &BeforeTool) -> Verdict {
        let (tool, context) = (call.tool_name(), call.context());
        let (action, rule) = self.judge(context, tool, call.tool_input());
        let reason = || match rule {
            Some(rule) => format!("the call matches the rule `{rule}`"),
            None => format!("no rule allows this call of '{tool}'"),
        };
        match action {
            Action::Pass | Action::Allow => Verdict::allow(),
            Action::Ask => Verdict::ask(reason()),
            Action::Deny => {
                self.denied.fetch_add(u64::from(!context.is_replay()), Ordering::Relaxed);
                Verdict::deny(reason())
            }
        }
    }

    /// A rule waives a tool's own need for approval. It never answers another plugin's question.
    #[hook]
    fn on_permission_ask(&self, request: &OnPermissionAsk) -> Outcome {
        let context = request.context();
        let (action, _) = self.judge(context, request.tool_name(), request.tool_input());
        if action != Action::Allow || !request.asked_by().is_empty() {
            return Outcome::proceed();
        }
        self.approved.fetch_add(u64::from(!context.is_replay()), Ordering::Relaxed);
        Outcome::approve()
    }

    fn judge(&self, context: &Context, tool: &str, arguments: &Map) -> (Action, Option<&Rule>) {
        let mut rules = self.rules.iter();
        let found = rules.find(|(_, it)| it.matches(tool, arguments, context.working_dir()));
        found.map_or((self.default, None), |(action, matcher)| (*action, Some(&matcher.rule)))
    }
}

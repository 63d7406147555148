//! Allows, asks about or denies tool calls, by the commands that they run, the files that they read
//! and write, or their tool and arguments.
//!
//! The strictest rule that matches decides, so the order of rules does not matter.

mod allow_rules;
mod argument;
mod call;
mod flaws;
mod memo;
mod presets;
mod restriction;
mod rule;
mod templates;
mod tools;
mod walked;

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use praisonai_host_tools::{Folders, Translation, Vocabulary};
use praisonai_plugin_api::View;
use praisonai_plugin_api::prelude::*;
use serde::{Deserialize, Serialize};

use allow_rules::AllowRules;
use call::{Call, with_call};
pub use presets::Preset;
use restriction::{Finding, Restriction};
pub use rule::Rule;

export_plugin!(
    name = "tool_policy",
    additive_options = ["allow", "ask", "deny", "presets", "setup_paths"],
    restrictive_options = ["deny", "presets", "ask unless default: deny"]
);

/// The options of `tool_policy`.
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct Options {
    /// Calls that need no approval.
    pub allow: Vec<Rule>,
    /// Calls that the user must approve.
    pub ask: Vec<Rule>,
    /// Calls that never run.
    pub deny: Vec<Rule>,
    /// Further lists of calls that never run.
    pub presets: Vec<Preset>,
    /// What happens to a call that no rule matches.
    pub default: Action,
    /// What happens to a command that can't be read well enough to tell whether a rule matches.
    pub opaque: Action,
    /// Whether the user must approve a change to our config or plugins, or to an agent's hooks.
    pub self_protection: bool,
    /// More files and folders that it covers. The host adds those that the config names.
    pub setup_paths: Vec<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        let (allow, ask, deny, presets, default, setup_paths) = Default::default();
        Self {
            allow,
            ask,
            deny,
            presets,
            default,
            opaque: Action::Ask,
            self_protection: true,
            setup_paths,
        }
    }
}

/// What the policy does with a call. A greater one overrules a lesser.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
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
    restrictions: Vec<(Action, Restriction)>,
    self_protection: Option<Restriction>,
    allow_rules: AllowRules,
    allow: Vec<Rule>,
    default: Action,
    opaque: Action,
    approved: AtomicU64,
    denied: AtomicU64,
}

#[plugin]
impl ToolPolicy {
    /// A policy. The error names the rule that is wrong.
    pub fn new(options: Options) -> Result<Self, String> {
        let Options { allow, ask, deny, presets, default, opaque, self_protection, setup_paths } =
            options;
        [&allow, &ask, &deny].into_iter().flatten().try_for_each(Rule::check)?;
        if opaque == Action::Allow {
            return Err("`opaque` can be `ask`, `deny` or `pass`, but not `allow`".into());
        }
        let denials = deny
            .into_iter()
            .map(Restriction::new)
            .chain(presets.into_iter().map(Preset::restriction));
        let questions = ask.into_iter().map(|rule| (Action::Ask, Restriction::new(rule)));
        Ok(Self {
            restrictions: denials.map(|it| (Action::Deny, it)).chain(questions).collect(),
            self_protection: self_protection.then(|| presets::self_protection(&setup_paths)),
            allow_rules: AllowRules::new(&allow),
            allow,
            default,
            opaque,
            approved: AtomicU64::new(0),
            denied: AtomicU64::new(0),
        })
    }

    /// What the policy would do with a call. `arguments` is a JSON object, as text.
    #[query]
    pub fn decide(&self, tool: &str, #[default("{}")] arguments: &str) -> Result<Action, String> {
        let arguments = arguments.parse::<Value>().map_err(|error| error.to_string())?;
        let arguments = arguments.as_object().ok_or("`arguments` is not a JSON object")?;
        let (vocabulary, sent) = (Vocabulary::default(), View::new(tool, arguments.clone()));
        let effects = vocabulary.effects(&sent, &Folders::default());
        let (views, has_parts) = match vocabulary.translate(&sent) {
            Some(Translation::Same(ours)) => (vec![sent, ours], false),
            Some(Translation::Parts(parts)) => ([vec![sent], parts].concat(), true),
            None => (vec![sent], false),
        };
        Ok(with_call(&Context::new(), &views, has_parts, &effects, |call| self.judge(call, true).0))
    }

    /// A sentence for each rule that can never match.
    #[query]
    pub fn option_warnings(&self) -> Vec<String> {
        let rules = |wanted| {
            let listed =
                self.restrictions.iter().filter(|(action, it)| *action == wanted && !it.is_ours());
            listed.map(|(_, it)| &it.rule).collect()
        };
        flaws::find([rules(Action::Deny), rules(Action::Ask), self.allow.iter().collect()])
    }

    /// None of its hooks decides by earlier calls, so `praisonai replay` may judge many at once.
    #[query]
    pub fn stateful_hooks(&self) -> Vec<String> {
        Vec::new()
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

    #[hook(once)]
    fn before_tool(&self, call: &BeforeTool) -> Verdict {
        let (context, views) = (call.context(), Vec::from_iter(call.views()));
        // An `allow` rule counts here only if the call would otherwise be held back.
        let judge = |call: &Call| self.judge(call, self.default >= Action::Ask);
        match with_call(context, &views, call.has_parts(), call.effects(), judge) {
            (Action::Pass | Action::Allow, ..) => Verdict::allow(),
            (Action::Ask, reason, rule) => Verdict::ask(reason).with_rule(rule),
            (Action::Deny, reason, rule) => {
                self.denied.fetch_add(u64::from(!context.is_replay()), Ordering::Relaxed);
                Verdict::deny(reason).with_rule(rule)
            }
        }
    }

    /// A rule waives a tool's own need for approval. It never answers another plugin's question.
    #[hook(once)]
    fn on_permission_ask(&self, request: &OnPermissionAsk) -> Outcome {
        let (context, views) = (request.context(), Vec::from_iter(request.views()));
        let is_allowed = |call: &Call| self.judge(call, true).0 == Action::Allow;
        if !request.asked_by().is_empty()
            || !with_call(context, &views, request.has_parts(), request.effects(), is_allowed)
        {
            return Outcome::proceed();
        }
        self.approved.fetch_add(u64::from(!context.is_replay()), Ordering::Relaxed);
        Outcome::approve()
    }

    /// The action, and for `ask` or `deny` the reason and the rule or option behind it.
    fn judge(&self, call: &Call, tries_allow: bool) -> (Action, String, String) {
        let as_opaque = |reason: &str| (self.opaque, reason.to_owned(), "opaque".to_owned());
        let mut doubt = None;
        for (action, restriction) in &self.restrictions {
            match restriction.judge(call) {
                Finding::Match(reason) if doubt.is_none() || *action >= self.opaque => {
                    // Another `ask` rule must never turn a denial into a question.
                    if *action < self.opaque
                        && let Some(reason) = self.doubt_about_setup(call)
                    {
                        return as_opaque(reason);
                    }
                    return (*action, reason, restriction.name());
                }
                Finding::None | Finding::Match(_) => {}
                Finding::Unknown(reason) => doubt = doubt.or(Some(reason)),
            }
        }
        let decided = if tries_allow && doubt.is_none() && self.allow_rules.covers(call) {
            (Action::Allow, String::new(), String::new())
        } else if let Some(reason) = doubt.filter(|_| self.opaque >= self.default) {
            as_opaque(reason)
        } else if self.default >= Action::Ask {
            (
                self.default,
                format!("no rule allows this call of '{}'", call.views[0].name),
                "default".into(),
            )
        } else {
            (self.default, String::new(), String::new())
        };
        let Some(protection) = &self.self_protection else { return decided };
        match protection.judge(call) {
            Finding::Match(reason) if decided.0 != Action::Deny => {
                (Action::Ask, reason, protection.name())
            }
            Finding::Unknown(_) if decided.0 < self.opaque => {
                self.doubt_about_setup(call).map_or(decided, as_opaque)
            }
            _ => decided,
        }
    }

    /// Why self-protection can't check the call. Since it is on by default, it objects to such a
    /// call only if that names our command or one of the protected files.
    fn doubt_about_setup(&self, call: &Call) -> Option<&'static str> {
        let protection = self.self_protection.as_ref()?;
        let Finding::Unknown(reason) = protection.judge(call) else { return None };
        (call.text.contains("praisonai") || protection.is_mentioned(call)).then_some(reason)
    }
}

//! Firing one event.

use praisonai_host_base::name;
use praisonai_plugin_api::events::{Ending, HOOKS, Payload};
use praisonai_plugin_api::{Map, Text, Value};

use crate::action::Action;
use crate::chain::Chain;
use crate::denial::Denial;
use crate::dispatch::Dispatch;
use crate::permission::Asking;
use crate::registry::Registry;
use crate::scope::Scope;

/// An event that nothing stopped.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Passed {
    /// Whether an editor changed it.
    pub edited: bool,
    /// Whether an editor granted approval.
    pub approved: bool,
    /// The plugin that answered it, and the answer.
    pub answer: Option<(Text, Value)>,
}

impl Registry {
    /// Fires an event. Unless it is denied, `payload` then holds the editors' changes.
    ///
    /// A tool call goes through [`admit_tool`](Self::admit_tool) instead, and a model request
    /// through [`admit_model`](Self::admit_model).
    #[inline]
    pub fn emit<P: Payload>(&self, scope: &Scope, payload: &mut P) -> Result<Passed, Denial> {
        if !self.must_fire::<P>(scope) {
            return Ok(Passed::default());
        }
        lent(payload, |fields| self.run(self.chain::<P>(), scope, fields, false))
    }

    /// Tells the observers of an `after_*` event that its action was stopped, so that whoever saw
    /// it start sees it end. They get its names and counts, and none of its text.
    pub fn conclude<P: Payload>(&self, scope: &Scope, payload: &mut P, ending: Ending<'_>) {
        if self.has_hooks::<P>() {
            lent(payload, |fields| {
                let action = Action::new(self, scope, None);
                let dispatch = Dispatch::new(&action, self.chain::<P>(), fields);
                action.enter(|| dispatch.run_observers(Some(ending)));
            });
        }
    }

    /// Fires an event by name: one that the application defined, with `data` as its payload, or a
    /// built-in one, with `data` as its fields. The outer error says why it could not be fired.
    pub fn emit_named(
        &self,
        scope: &Scope,
        event: &str,
        data: &mut Map,
    ) -> Result<Result<Passed, Denial>, String> {
        let Some(position) = self.0.chains.iter().position(|chain| chain.name == event) else {
            let known = self.0.chains.iter().map(|chain| chain.name.as_str());
            let unknown = format!("There is no event '{event}'.{}", name::suggestion(event, known));
            return self
                .check_running(event)
                .map_or_else(|denial| Ok(Err(denial)), |()| Err(unknown));
        };
        let (chain, is_defined) = (&self.0.chains[position], position >= HOOKS.len());
        let mut fields =
            if is_defined { vec![data.clone().into()] } else { positional(chain, data)? };
        let passed = self.run(chain, scope, &mut fields, false);
        *data = match fields.first().and_then(Value::as_object) {
            Some(edited) if is_defined => edited.clone(),
            _ => chain.spec.fields.iter().map(|field| field.name).zip(fields).collect(),
        };
        Ok(passed)
    }

    #[inline]
    pub(crate) fn must_fire<P: Payload>(&self, scope: &Scope) -> bool {
        self.has_hooks::<P>() || scope.is_traced()
    }

    /// `edited` says whether an earlier hook has already changed what this event carries.
    pub(crate) fn run(
        &self,
        chain: &Chain,
        scope: &Scope,
        fields: &mut [Value],
        edited: bool,
    ) -> Result<Passed, Denial> {
        if !self.is_running() {
            let refused = self.check_running(&chain.name);
            refused.map_err(|denial| self.record_unjudged(scope, chain, fields, denial))?;
        }
        let action = Action::new(self, scope, None);
        action.enter(|| {
            let mut hooks = Dispatch::new(&action, chain, fields);
            hooks.edited = edited;
            let stop =
                |hooks: &Dispatch<'_>, denial: &Denial| hooks.run_observers(Some(denial.ending()));
            hooks.run_editors().inspect_err(|denial| stop(&hooks, denial))?;
            hooks.run_guards().inspect_err(|denial| stop(&hooks, denial))?;
            if !hooks.questions.is_empty() {
                let asked = Asking::of(&hooks, &chain.name).ask_user(hooks.recording(), None);
                asked.inspect_err(|denial| stop(&hooks, denial))?;
            }
            hooks.run_observers(None);
            let approved = hooks.approved && chain.spec.approvable;
            Ok(Passed { edited: hooks.edited, approved, answer: hooks.answer })
        })
    }
}

/// Runs `work` on a payload's fields, which are moved out and back without a copy.
#[inline]
pub(crate) fn lent<P: Payload, T>(payload: &mut P, work: impl FnOnce(&mut [Value]) -> T) -> T {
    let mut fields = payload.lend();
    let result = work(fields.as_mut());
    payload.restore(fields);
    result
}

/// The fields of a built-in event in their positions, with those that `data` lacks left empty.
fn positional(chain: &Chain, data: &Map) -> Result<Vec<Value>, String> {
    let (event, specs) = (&chain.name, chain.spec.fields);
    if chain.spec.lifecycle {
        return Err(format!("{event} fires only as a plugin loads or unloads."));
    }
    if let Some(unknown) = data.keys().find(|key| chain.spec.position(key).is_none()) {
        let names: Vec<_> = specs.iter().map(|spec| spec.name).collect();
        return Err(format!(
            "{event} has no field '{unknown}'. Its fields are {}.",
            names.join(", ")
        ));
    }
    let fields = specs.iter().map(|spec| match data.get(spec.name) {
        None => Ok(spec.kind.empty()),
        Some(value) if spec.kind.accepts(value) => Ok(value.clone()),
        Some(value) => Err(format!(
            "Field '{}' of {event} is of type {}, not {}.",
            spec.name,
            spec.kind.name(),
            value.type_name()
        )),
    });
    fields.collect()
}

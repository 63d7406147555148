//! What each macro leaves in the inventory.

use std::any::{Any, TypeId};
use std::sync::Arc;

use praisonai_plugin_abi::{Call, Handler, Reply};

use super::{Arguments, facts};
use crate::events::{Event, Hook};
use crate::{HookReturn, Host, Value};

/// The value of a `#[plugin]` type.
pub type State = Arc<dyn Any + Send + Sync>;

/// An `export_plugin!`.
pub struct Header {
    pub module: &'static str,
    pub record: &'static [u8],
    /// Whether `plugins dev` built it, with the symbols that a backtrace needs.
    pub is_for_debugging: bool,
}

/// A `#[hook]`, `#[tool]` or `#[query]`.
pub struct Registration {
    pub module: &'static str,
    /// The `#[plugin]` type in whose `impl` it stands.
    pub owner: Option<fn() -> TypeId>,
    pub record: &'static [u8],
    pub bind: fn(&Binding) -> Bound,
}

inventory::collect!(Header);
inventory::collect!(Registration);

/// What a function needs to become a handler of one started plugin.
pub struct Binding {
    pub(crate) host: Host,
    /// The SDK's own handle to the host. It is separate from `host`, whose count of clones shows
    /// whether the plugin keeps one.
    pub(crate) services: Host,
    pub(crate) state: Option<State>,
}

impl Binding {
    pub fn host(&self) -> Host {
        self.host.clone()
    }

    pub fn state<T: Any + Send + Sync>(&self) -> Arc<T> {
        let state = self.state.clone().and_then(|state| state.downcast().ok());
        state.unwrap_or_else(|| panic!("the plugin has no `{}`", std::any::type_name::<T>()))
    }
}

/// A handler, with the schemas of its arguments and its result if it has them.
pub struct Bound {
    pub(crate) handler: Handler,
    pub(crate) parameters: Option<Value>,
    pub(crate) output_schema: Option<Value>,
}

impl Bound {
    pub fn hook<E: Hook, R: HookReturn>(
        binding: &Binding,
        hook: impl Fn(&E) -> R + Send + Sync + 'static,
    ) -> Self {
        let host = binding.services.clone();
        let handler = Handler::new(move |call| {
            // Each arm returns a reply that was built in place, and most hooks take the first.
            Event::with(call, &host, |event| match hook(E::view(event)).into_reply() {
                None if !event.ignores_names() => None,
                None => facts::for_every_name(call.facts(), None),
                reply if event.ignores_names() => facts::for_every_name(call.facts(), reply),
                reply => reply,
            })
        });
        Self { handler, parameters: None, output_schema: None }
    }

    pub fn function(
        parameters: Value,
        function: impl Fn(Arguments<'_>) -> Result<Value, String> + Send + Sync + 'static,
    ) -> Self {
        let handler = Handler::new(move |call: &Call<'_>| {
            Some(function(Arguments::of(call)).map_or_else(Reply::failed, Reply::answer))
        });
        Self { handler, parameters: Some(parameters), output_schema: None }
    }

    pub fn returning(self, output_schema: Option<Value>) -> Self {
        Self { output_schema, ..self }
    }
}

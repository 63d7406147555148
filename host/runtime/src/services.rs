//! What a plugin may ask of the host.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use praisonai_host_tools::Folders;
use praisonai_plugin_abi::{Call, Handler, Reply, Status};
use praisonai_plugin_api::events::HookSpec;
use praisonai_plugin_api::glue::service;
use praisonai_plugin_api::{Context, Map, Value, View};
use tracing::Level;

use crate::action::Action;
use crate::denial::Denial;
use crate::in_flight::InFlight;
use crate::registry::Registry;
use crate::running::Link;
use crate::scope::{HookModel, Scope};
use crate::{ask_model, failure, progress};

/// How deep calls from plugins to the host may nest, well before a loop overflows the stack.
const DEEPEST: u32 = 8;
/// How many questions to the model one plugin may have open. Two plugins that ask about each
/// other's questions from threads of their own would otherwise never end.
const MAX_QUESTIONS: usize = 256;

/// Gives the registry that is wired now, or says why there is none.
pub type LatestRegistry = Arc<dyn Fn() -> Result<Registry, &'static str> + Send + Sync>;

/// Does one operation of a plugin's `Store`, given its name and its arguments.
pub type StoreService = Box<dyn Fn(&str, &Map) -> Result<Value, String> + Send + Sync>;

/// The host's end of one plugin's `Host`.
pub struct Services {
    /// The plugin.
    pub link: Arc<Link>,
    /// For calls that belong to no action, such as those of a background thread.
    pub latest: LatestRegistry,
    /// Its own keys.
    pub store: StoreService,
    /// Whether it may call tools and fire events. A sandboxed plugin may not, since it could then
    /// act through tools that are not confined.
    pub may_act: bool,
    /// Whether it may ask the model.
    pub may_ask_model: bool,
    /// The user's model for each name by which it may ask for one.
    pub models: Map,
    /// Who answers it in a scope that has no model.
    pub hook_model: Option<HookModel>,
}

impl Services {
    /// The handler to give the plugin.
    pub fn into_handler(self) -> Handler {
        let questions = AtomicUsize::new(0);
        Handler::new(move |call| self.serve(call, &questions))
    }

    fn serve(&self, call: &Call<'_>, questions: &AtomicUsize) -> Option<Reply> {
        Some(match call.name() {
            service::LOG => {
                log(&self.link.plugin, call.field(0).as_u64()?, text(call, 1));
                return None;
            }
            service::LOG_LEVEL => Reply::answer(log_level()),
            service::QUERY => nested(|| self.query(call)),
            service::STORE => (self.store)(text(call, 0), &object(call, 1))
                .map_or_else(failure::of_service, Reply::answer),
            service::PROGRESS => {
                progress::report(call);
                return None;
            }
            service::CANCELLED => progress::is_cancelled(call),
            service::EFFECTS => self.in_action(call, effects),
            service::CALL_TOOL if self.may_act => nested(|| self.in_action(call, call_tool)),
            service::EMIT if self.may_act => nested(|| self.in_action(call, emit)),
            service::CALL_TOOL | service::EMIT => {
                Reply::failed("a sandboxed plugin can't call tools or fire events")
            }
            service::ASK_MODEL => {
                let is_crowded = questions.fetch_add(1, Ordering::Relaxed) >= MAX_QUESTIONS;
                let reply = nested(|| self.ask_model(call, is_crowded));
                questions.fetch_sub(1, Ordering::Relaxed);
                reply
            }
            other => Reply::failed(format!("this host has no service '{other}'; update the host")),
        })
    }

    /// Serves a call within the action that it comes from, so that it meets the same plugins and
    /// the same scope even if there has been a reload since.
    fn in_action(&self, call: &Call<'_>, serve: impl Fn(&Action<'_>, &Call<'_>) -> Reply) -> Reply {
        Action::with_current(|current| {
            if let Some(action) = current.filter(|action| action.registry.holds(&self.link)) {
                return serve(action, call);
            }
            let mut running = InFlight::find(call.context());
            running.retain(|(registry, _)| registry.holds(&self.link));
            let (registry, scope) = match (running.pop(), running.is_empty()) {
                (Some(found), true) => found,
                // Two calls look alike, and their approvers may be different people.
                (Some((registry, _)), false) => (registry, Scope::default()),
                (None, _) => match (self.latest)() {
                    Ok(registry) => (registry, Scope::default()),
                    Err(cause) => return Reply::failed(cause),
                },
            };
            serve(&Action::new(&registry, &scope, None), call)
        })
    }

    fn ask_model(&self, call: &Call<'_>, is_crowded: bool) -> Reply {
        let plugin = &self.link.plugin;
        if !self.may_ask_model {
            let refusal = format!(
                "it may not ask the model; to let it, set `plugins.{plugin}.allow_model: true` in the config"
            );
            return Reply { status: Status::DENY, ..failure::of_service(refusal) };
        }
        if is_crowded {
            return failure::of_service(format!(
                "it has {MAX_QUESTIONS} questions to the model open"
            ));
        }
        self.in_action(call, |action, call| {
            // The action's own context says whose budget pays, so the plugin can't choose another.
            let own = action.scope.context();
            let context =
                if own.as_map().is_empty() { Context::from_ref(call.context()) } else { own };
            let scope = action.scope.nested(context.clone().with_replay(false));
            let chosen = self.models[text(call, 2)].as_str();
            ask_model::ask(plugin, self.hook_model.as_ref(), chosen, action.registry, &scope, call)
                .map_or_else(failure::of_service, Reply::answer)
        })
    }

    fn query(&self, call: &Call<'_>) -> Reply {
        let plugin = text(call, 0);
        match self.link.required(plugin) {
            Some(required) => required
                .query(text(call, 1), call.field(2).clone())
                .map_or_else(Reply::failed, Reply::answer),
            None => Reply::failed(format!(
                "Plugin '{}' can't query '{plugin}'. Add it to `requires`.",
                self.link.plugin
            )),
        }
    }
}

fn effects(action: &Action<'_>, call: &Call<'_>) -> Reply {
    let contents = &action.registry.0;
    let working = Context::from_ref(call.context()).working_dir();
    let folders = Folders { working, home: &contents.home };
    let shown = View::new(text(call, 0), object(call, 1));
    Reply::answer(
        action.effects(shown, |call| contents.vocabulary.effects(call, &folders).to_value()),
    )
}

fn call_tool(action: &Action<'_>, call: &Call<'_>) -> Reply {
    match action.registry.call_tool(&scope_of(action, call), text(call, 0), object(call, 1)) {
        Ok(ran) if ran.is_error => Reply::failed(ran.tool_output.to_text()),
        Ok(ran) => Reply::answer(ran.tool_output),
        Err(error) => error.denial().map_or_else(|| Reply::failed(error.to_string()), denied),
    }
}

fn emit(action: &Action<'_>, call: &Call<'_>) -> Reply {
    let (event, mut data) = (text(call, 0), object(call, 1));
    if HookSpec::named(event).is_some() {
        return Reply::failed(format!("only the host fires {event}"));
    }
    match action.registry.emit_named(&scope_of(action, call), event, &mut data) {
        Ok(Ok(_)) => Reply::answer(data),
        Ok(Err(denial)) => denied(&denial),
        Err(cause) => Reply::failed(cause),
    }
}

/// The scope of an action that a plugin starts. It is new, so it is no replay.
fn scope_of(action: &Action<'_>, call: &Call<'_>) -> Scope {
    let mut given = call.context().clone();
    let parent = given.remove("call_id").or_else(|| Some(action.call_id?.into()));
    let context = Context::from_ref(&given).clone().with_replay(false);
    action.scope.nested(match parent.as_ref().and_then(|parent| parent.as_str()) {
        Some(parent) => context.with_parent_call_id(parent),
        None => context,
    })
}

fn denied(denial: &Denial) -> Reply {
    Reply::new(Status::DENY, denial.to_string())
}

fn text<'a>(call: &Call<'a>, position: usize) -> &'a str {
    call.field(position).as_str().unwrap_or_default()
}

fn object(call: &Call<'_>, position: usize) -> Map {
    call.field(position).as_object().cloned().unwrap_or_default()
}

fn nested(serve: impl FnOnce() -> Reply) -> Reply {
    thread_local!(static DEPTH: Cell<u32> = const { Cell::new(0) });

    let depth = DEPTH.get();
    if depth == DEEPEST {
        return Reply::failed(format!(
            "calls to the host are nested {DEEPEST} deep; is there a loop?"
        ));
    }
    DEPTH.set(depth + 1);
    let reply = praisonai_plugin_abi::unwind::catch(serve);
    DEPTH.set(depth);
    reply.unwrap_or_else(Reply::from)
}

/// `tracing` needs each level and target as a constant.
macro_rules! levels {
    ($($number:literal: $level:ident),*) => {
        fn log(plugin: &str, level: u64, message: &str) {
            match level {
                $($number => tracing::event!(target: "plugin", Level::$level, plugin, "{message}"),)*
                _ => {}
            }
        }

        /// The highest level at which plugins' events are wanted, or 0.
        pub fn log_level() -> u64 {
            $(if tracing::event_enabled!(target: "plugin", Level::$level) {
                return $number;
            })*
            0
        }
    };
}

levels!(5: TRACE, 4: DEBUG, 3: INFO, 2: WARN, 1: ERROR);

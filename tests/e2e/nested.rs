//! Calls that a plugin makes while it serves one.

use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;
use praisonai_host::api::prelude::*;
use praisonai_host::{FunctionPlugin, Plugin, PluginManager, Scope};
use praisonai_tests::recorder::Recorder;
use praisonai_tests::scratch::assert_mentions;

use crate::dispatch::manager;

/// Calls `inner`, once the guard has been switched off.
#[derive(Default)]
struct Outer(Mutex<Option<PluginManager>>);

#[plugin]
impl Outer {
    /// Call another tool.
    #[tool]
    fn outer(&self, host: &Host, context: &Context, on_a_thread: bool) -> Result<Value, String> {
        // Taken, since the manager holds this plugin, and the two would never be freed.
        if let Some(manager) = self.0.lock().take() {
            manager.disable("guard").unwrap();
        }
        let call = || host.call_tool(context, "inner", Map::new()).map_err(|it| it.to_string());
        if on_a_thread {
            thread::scope(|threads| threads.spawn(call).join().unwrap())
        } else {
            call()
        }
    }
}

fn with_outer(others: impl IntoIterator<Item = FunctionPlugin>) -> (PluginManager, Arc<Outer>) {
    let (manager, outer) = (manager(others), Arc::<Outer>::default());
    manager.register(Plugin::from_value("outer", outer.clone())).unwrap();
    (manager, outer)
}

fn inner() -> FunctionPlugin {
    let run = |_: &Context, _: &Map| Ok("inner ran".into());
    FunctionPlugin::new("inner").tool_with_schema("inner", "", Value::Null, run)
}

fn call_outer(manager: &PluginManager, scope: &Scope, on_a_thread: bool) -> Text {
    let arguments = Map::from([("on_a_thread", on_a_thread)]);
    manager.call_tool(scope, "outer", arguments).unwrap().tool_output.to_text()
}

#[test]
fn a_nested_call_meets_the_guards_that_the_outer_call_did() {
    for on_a_thread in [false, true] {
        let guard = FunctionPlugin::new("guard").hook(|_: &BeforeTool| Verdict::deny("no"));
        let (manager, outer) = with_outer([inner(), guard.matching("inner")]);
        *outer.0.lock() = Some(manager.clone());
        assert_mentions(call_outer(&manager, &Scope::default(), on_a_thread), &["plugin 'guard'"]);
        assert_eq!(call_outer(&manager, &Scope::default(), on_a_thread), "inner ran");
        manager.shutdown().unwrap();
    }
}

#[test]
fn a_nested_call_has_the_outer_calls_id_approver_and_tracer() {
    for on_a_thread in [false, true] {
        let (seen, traced) = (Recorder::default(), Recorder::default());
        let (note, ask, trace) = (seen.clone(), seen.clone(), traced.clone());
        let witness =
            FunctionPlugin::new("witness").hook(move |call: &BeforeTool| match call.tool_name() {
                "outer" => note.note(call.call_id()),
                _ => note.note(call.context().parent_call_id()),
            });
        let (manager, _) = with_outer([inner().needs_approval(), witness]);
        let scope = Scope::default().with_tracer(move |step| trace.note(step.plugin));
        let scope = scope.with_approver(move |question| {
            ask.note(question.reason);
            true
        });
        assert_eq!(call_outer(&manager, &scope, on_a_thread), "inner ran");
        let seen = seen.take();
        assert_eq!(seen, [&seen[0], "tool 'inner' needs approval", &seen[0]]);
        assert_eq!(traced.take(), ["witness", "witness"]);
    }
}

#[test]
fn a_question_is_never_deferred_for_a_tool_that_runs_here() {
    let (manager, _) = with_outer([inner().needs_approval()]);
    let scope = Scope::default().deferring_questions();
    assert_mentions(call_outer(&manager, &scope, false), &["approval was not given"]);
    let ran = manager.call_tool(&scope, "inner", Map::new()).unwrap();
    assert_mentions(ran.tool_output.to_text(), &["did not run"]);
}

#[test]
fn a_plugin_may_call_a_tool_that_is_hidden_from_the_model() {
    let hide = FunctionPlugin::new("hide").hook(|offer: &BeforeToolDefinitions| {
        offer.set_tools(offer.tools().iter().filter(|it| it["name"] != "inner").collect::<List>())
    });
    let (manager, _) = with_outer([inner(), hide]);
    assert_eq!(call_outer(&manager, &Scope::default(), false), "inner ran");
    manager.call_tool(&Scope::default(), "inner", Map::new()).unwrap_err();
}

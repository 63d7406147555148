//! The host's end of the SDK's harness. The plugins run in the test's process, and the rest of the
//! host runs in this one.

use std::io::{Read, Write};
use std::sync::{Arc, OnceLock};

use praisonai_host_base::name;
use praisonai_plugin_abi::{Export, Handler, Instance, Reply};
use praisonai_plugin_api::events::HookSpec;
use praisonai_plugin_api::events::payload::AfterTool;
use praisonai_plugin_api::manifest::Manifest;
use praisonai_plugin_api::testing::fields_of;
use praisonai_plugin_api::testing::pipe::{FORMAT, Pipe};
use praisonai_plugin_api::{Context, List, Map, Plugin, Value, json};

use super::with_every_grant;
use crate::config::{Config, Environment, PluginSettings};
use crate::dispatch::{DenialKind, ProgressReport, new_id};
use crate::{Denial, PluginManager, Scope, Tool, ToolError};

struct Server {
    pipe: Arc<Pipe>,
    builtins: Vec<Plugin>,
    /// With the name of the plugin under test.
    loaded: OnceLock<(PluginManager, String)>,
}

/// Serves one `praisonai_plugin_api::testing::Harness` until it closes `input`. The test may ask for
/// any of `builtins`.
pub fn serve(
    builtins: Vec<Plugin>,
    input: impl Read,
    output: impl Write + Send + 'static,
) -> Result<(), String> {
    let pipe = Pipe::new(output);
    let server = Server { pipe: pipe.clone(), builtins, loaded: OnceLock::new() };
    pipe.set_root(Handler::new(move |call| {
        Some(server.answer(call.name(), call.field(0)).map_or_else(Reply::failed, Reply::answer))
    }));
    let ended = pipe.listen(input);
    pipe.close();
    ended
}

impl Server {
    fn answer(&self, request: &str, asked: &Value) -> Result<Value, String> {
        if request == "load" {
            return self.load(asked).map(|()| Value::Null);
        }
        let (manager, subject) = self.loaded.get().ok_or("no plugin is loaded")?;
        let (snapshot, scope) = (manager.snapshot(), self.scope(&object(&asked["context"])));
        let text = |key: &str| asked[key].as_str().unwrap_or_default();
        let arguments = object(&asked["arguments"]);
        match request {
            "fire" => {
                let mut fields = object(&asked["fields"]);
                Ok(match snapshot.emit_named(&scope, text("event"), &mut fields)? {
                    Ok(passed) => {
                        let answer = passed.answer.map(|(_, answer)| ("answer", answer));
                        tagged("Ok", Map::from_iter(answer).with("fields", fields))
                    }
                    Err(denied) => tagged("Err", denial(&denied)),
                })
            }
            "call" => Ok(tool_result(match asked.get("result") {
                None => snapshot.call_tool(&scope, text("tool"), arguments),
                Some(result) => {
                    let tool = Tool::new(text("tool"), "", Value::Null);
                    snapshot.admit_tool(&scope, &tool, new_id(), arguments).and_then(|call| {
                        let result = call.answer().unwrap_or(result).clone();
                        call.finish(Ok(result))
                    })
                }
            })),
            "query" => snapshot.query(subject, text("query"), arguments),
            "tools" => Ok(tagged("Ok", List::from_iter(snapshot.tools().map(definition)))),
            "shut_down" => manager.shutdown().map(|()| Value::Null).map_err(|it| it.to_string()),
            other => Err(format!("This host's harness can't '{other}'. Update `praisonai`.")),
        }
    }

    fn load(&self, asked: &Value) -> Result<(), String> {
        if asked["format"].as_u64().is_none_or(|format| format > FORMAT) {
            return Err("This SDK's harness is newer than the host. Update `praisonai`.".into());
        }
        let mut plugins = Vec::new();
        for (position, plugin) in asked["plugins"].as_array().into_iter().flatten().enumerate() {
            let manifest = plugin["manifest"].decode().map_err(|error| error.to_string())?;
            plugins.push((self.in_the_test(manifest, position), object(&plugin["options"])));
        }
        for (wanted, options) in object(&asked["builtins"]).iter() {
            plugins.push((self.builtin(wanted)?, object(options)));
        }

        let (mut builder, mut config) = (PluginManager::builder().pure(false), Config::default());
        for (plugin, options) in &plugins {
            let Manifest { name, hooks, .. } = plugin.manifest();
            let settings = PluginSettings { options: options.clone(), ..with_every_grant() };
            config.set_settings(name, settings);
            let of_an_application = hooks.iter().filter(|it| HookSpec::named(&it.name).is_none());
            builder = of_an_application.fold(builder, |builder, hook| builder.event(&hook.name));
        }
        let subject =
            plugins.first().ok_or("there is no plugin to test")?.0.manifest().name.clone();
        let environment = Environment::from_process().unmanaged();
        let manager = builder.environment(environment).config(config).build();
        let registered = plugins.into_iter().try_for_each(|(plugin, _)| manager.register(plugin));
        registered.and_then(|()| manager.load_one(&subject)).map_err(|error| error.to_string())?;
        self.loaded.set((manager, subject)).map_err(|_| "a plugin is loaded already".into())
    }

    fn builtin(&self, wanted: &str) -> Result<Plugin, String> {
        let names = self.builtins.iter().map(|plugin| plugin.manifest().name.as_str());
        match names.clone().position(|name| name::same(name, wanted)) {
            Some(position) => Ok(self.builtins[position].clone()),
            None => {
                Err(format!("There is no built-in '{wanted}'.{}", name::suggestion(wanted, names)))
            }
        }
    }

    fn in_the_test(&self, manifest: Manifest, position: usize) -> Plugin {
        let pipe = self.pipe.clone();
        Plugin::elsewhere(manifest, move |host, options| {
            let asked = Map::from([("plugin", position)]).with("host", pipe.share(host));
            let started = pipe.request("start", asked.with("options", options))?;
            let exports =
                started["exports"].as_array().into_iter().flatten().filter_map(|export| {
                    let handler = pipe.handler(export["handler"].as_u64()?);
                    Some(Export { record: object(&export["record"]), handler })
                });
            Ok(Instance { exports: exports.collect(), about: object(&started["about"]) })
        })
    }

    /// A scope in which the test plays the user and the model.
    fn scope(&self, context: &Map) -> Scope {
        let ask = |request: &'static str| {
            let pipe = self.pipe.clone();
            move |asked: Value| pipe.request(request, object(&asked))
        };
        let is_yes =
            |answer: Result<Value, Reply>| answer.is_ok_and(|it| it.as_bool() == Some(true));
        let [approve, ask_model, progress, is_cancelled] =
            ["approve", "ask_model", "progress", "is_cancelled"].map(ask);
        Scope::new(Context::from_ref(context).clone())
            .with_approver(move |question| is_yes(approve(json!({ "question": question.reason }))))
            .with_progress(move |report| {
                let ProgressReport { done, total, message, .. } = report;
                drop(progress(json!({ "done": done, "total": total, "message": message })));
            })
            .with_cancellation(move || is_yes(is_cancelled(Value::Null)))
            .with_hook_model(move |prompt| {
                match ask_model(json!({ "question": prompt.question })) {
                    Ok(answer) => Ok(answer.to_text().into()),
                    Err(failure) => Err(failure.message.into()),
                }
            })
    }
}

fn object(value: &Value) -> Map {
    value.as_object().cloned().unwrap_or_default()
}

/// A variant of an enum, as serde writes it.
fn tagged(variant: &str, value: impl Into<Value>) -> Value {
    Map::from([(variant, value)]).into()
}

fn definition(tool: &Tool) -> Map {
    object(&tool.definition()).with("output_schema", tool.output_schema())
}

fn tool_result(result: Result<AfterTool, ToolError>) -> Value {
    let error = match result {
        Ok(mut ran) => return tagged("Ok", fields_of(&mut ran)),
        Err(ToolError::Denied(denied)) => tagged("denied", denial(&denied)),
        Err(ToolError::Withheld(denied)) => tagged("withheld", denial(&denied)),
        Err(other) => tagged("invalid", other.to_string()),
    };
    tagged("Err", error)
}

fn denial(denial: &Denial) -> Value {
    json!({
        "plugin": denial.plugin,
        "hook": denial.hook,
        "reason": denial.reason,
        "retry_after": denial.retry_after,
        "is_failure": denial.kind == DenialKind::Failed,
        "message": denial.to_string(),
    })
}

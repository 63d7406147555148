//! Loads the user's plugins, adds a tool and a guard of its own, and calls the tool through them all.

use praisonai_host::api::prelude::*;
use praisonai_host::{FunctionPlugin, PluginManager, Scope};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let plugins = PluginManager::new();
    let app = FunctionPlugin::new("app")
        .tool_with_schema("shout", "Shout a text.", json!({ "required": ["text"] }), |_, input| {
            Ok(input["text"].as_str().unwrap_or_default().to_uppercase().into())
        })
        .hook(|call: &BeforeTool| match call.arg("text") {
            Some(text) if text == "fire" => Verdict::deny("not in a theatre"),
            _ => Verdict::allow(),
        });
    plugins.register(app)?;
    let ran = plugins.call_tool(&Scope::default(), "shout", Map::from([("text", "hello")]))?;
    println!("{}", ran.tool_output);
    Ok(())
}

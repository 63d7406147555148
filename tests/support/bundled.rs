//! An agent with one bundle, `kit`, and a scripted model.

use std::path::PathBuf;

use praisonai_host::PluginManager;
use praisonai_host_agent::{Agent, Builder, Provider};
use serde_json::Value;

use crate::model_server::{ModelServer, Reply, Request};
use crate::scratch::Scratch;

/// The folder of the bundle, whose name no shell would take as it is.
pub const AWKWARD: &str = "it's \"my\" $HOME $(touch x) `dir`";

/// A user who has the bundle enabled, with the conversation grant.
pub struct Bundled {
    /// The user's folders.
    pub scratch: Scratch,
    /// The bundle's folder.
    pub root: PathBuf,
    /// The user's plugins, not yet loaded.
    pub manager: PluginManager,
}

impl Bundled {
    /// A bundle of these files, each a path and its text.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let scratch = Scratch::new();
        let root = scratch.user_plugins().join(AWKWARD);
        scratch.write(root.join(".claude-plugin/plugin.json"), r#"{"name": "kit"}"#);
        for (path, text) in files {
            scratch.write(root.join(path), text);
        }
        scratch.configure("enabled: [kit]\nkit: {allow_conversation: true}");
        let manager = PluginManager::builder().environment(scratch.environment()).build();
        Self { scratch, root, manager }
    }

    /// An agent with these plugins, and a model that gives `replies`.
    pub fn agent(&self, replies: impl IntoIterator<Item = Reply>) -> (Builder, ModelServer) {
        let model = ModelServer::start(replies);
        let variable = |name: &str| (name == "OPENAI_BASE_URL").then(|| model.openai_url());
        let provider = Provider::with_variables("openai/test", variable).unwrap();
        (Agent::builder(provider).plugins(self.manager.clone()), model)
    }

    /// A file in the project, or nothing if it is not there.
    pub fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.scratch.path("project").join(file)).unwrap_or_default()
    }
}

/// The texts of a request's messages that have this role.
pub fn said(request: &Request, role: &str) -> Vec<String> {
    let messages = request.body["messages"].as_array().unwrap().iter();
    let text =
        |content: &Value| content.as_str().or(content[0]["text"].as_str()).map(str::to_owned);
    messages.filter(|it| it["role"] == role).filter_map(|it| text(&it["content"])).collect()
}

/// The names of the tools that a request offers.
pub fn offered(request: &Request) -> Vec<&str> {
    let tools = request.body["tools"].as_array().into_iter().flatten();
    tools.filter_map(|tool| tool["function"]["name"].as_str()).collect()
}

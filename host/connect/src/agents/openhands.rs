//! OpenHands' settings.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use praisonai_host_base::PROGRAM;
use serde_json::Value;

use crate::adapter::{Adapter, InstalledHooks, Level, Route, Setting};
use crate::base_url::BaseUrl;
use crate::document::{Document, SettingsFile, Syntax, child};
use crate::gateway::GatewayUrl;
use crate::layers::layers;
use crate::machine::{Machine, real};

pub struct OpenHands;

impl Adapter for OpenHands {
    fn title(&self) -> &'static str {
        "OpenHands"
    }

    fn program(&self) -> &'static str {
        "openhands"
    }

    fn user_dir(&self, machine: &Machine) -> PathBuf {
        machine.path_in("OH_PERSISTENCE_DIR", ".openhands")
    }

    fn hooks_file(&self, machine: &Machine, level: Level) -> SettingsFile {
        let dir = match level {
            Level::User => self.user_dir(machine),
            Level::Project => self.project_dir(machine).join(".openhands"),
        };
        SettingsFile::new(dir.join("hooks.json"), Syntax::Json)
    }

    /// Events may stand at the top of the file, where a new `hooks` key would hide them. They may
    /// also be in snake case, and two spellings of one event are an error.
    fn event_list(&self, settings: &Value, event: &str) -> String {
        let is_bare =
            settings.as_object().is_some_and(|it| !it.is_empty() && !it.contains_key("hooks"));
        let table = if is_bare { "" } else { "/hooks" };
        let keys = settings.pointer(table).and_then(Value::as_object).into_iter().flatten();
        let spelled =
            keys.map(|(key, _)| key).find(|key| key.replace('_', "").eq_ignore_ascii_case(event));
        child(table, spelled.map_or(event, String::as_str))
    }

    fn reads_byte_order_mark(&self) -> bool {
        false
    }

    fn obstacles(&self, machine: &Machine, hooks: &InstalledHooks<'_>) -> Result<Vec<String>> {
        let project = self.hooks_file(machine, Level::Project);
        let is_hidden = project.path.exists()
            && real(&project.path) != real(&hooks.document.file.path)
            && !project.read()?.text().contains(" hook --agent openhands");
        let obstacle = format!(
            "In this folder OpenHands reads only the project's hooks. \
             Run `{PROGRAM} connect openhands --project`."
        );
        Ok(Vec::from_iter(is_hidden.then_some(obstacle)))
    }

    fn route(&self, machine: &Machine, level: Level, gateway: &GatewayUrl) -> Result<Route> {
        ensure!(
            level == Level::User,
            "OpenHands has no base URL for a project. Give --gateway without --project"
        );
        let file = agent_settings(machine);
        let document = file.read()?;
        let settings = Vec::from_iter(models(&document).map(|(pointer, model)| {
            // LiteLLM adds the version itself for Anthropic, and for no other provider.
            let version = match api(model) {
                "gemini" => "/v1beta",
                "anthropic" => "",
                _ => "/v1",
            };
            Setting::new(&file, pointer, format!("{gateway}{version}"))
        }));
        ensure!(
            !settings.is_empty(),
            "{} names no model. Start `openhands` and choose one first",
            file.path.display()
        );
        Ok(Route { settings, ..Route::default() })
    }

    fn apis(&self, machine: &Machine) -> Result<Vec<&'static str>> {
        Ok(models(&agent_settings(machine).read()?).take(1).map(|(_, model)| api(model)).collect())
    }

    fn base_urls(&self, machine: &Machine) -> Result<Vec<BaseUrl>> {
        let settings = layers([agent_settings(machine)])?;
        let mut pointers = Vec::from_iter(models(&settings[0]).map(|(pointer, _)| pointer));
        if pointers.is_empty() {
            pointers.push("/llm/base_url".into());
        }
        Ok(pointers.iter().map(|at| BaseUrl::required(machine, &settings, at)).collect())
    }
}

/// The settings of its command-line app, which has a variable of its own for their folder.
fn agent_settings(machine: &Machine) -> SettingsFile {
    let dir = machine.path_in("OPENHANDS_PERSISTENCE_DIR", ".openhands");
    SettingsFile::new(dir.join("agent_settings.json"), Syntax::Json)
}

fn api(model: &str) -> &'static str {
    match model.split_once('/').map_or(model, |(provider, _)| provider) {
        "gemini" => "gemini",
        provider if provider == "anthropic" || provider.starts_with("claude") => "anthropic",
        _ => "openai",
    }
}

/// The pointer of the base URL, and the name, of the agent's model and of the one that summarises.
fn models(settings: &Document) -> impl Iterator<Item = (String, &str)> {
    ["/llm", "/condenser/llm"]
        .into_iter()
        .filter_map(|llm| Some((child(llm, "base_url"), settings.get(llm)?["model"].as_str()?)))
}

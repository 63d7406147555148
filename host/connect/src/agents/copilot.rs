//! GitHub Copilot CLI's settings. It reads every file in a folder of hooks, so ours have their own.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use crate::adapter::{Adapter, InstalledHooks, Level, Route};
use crate::base_url::BaseUrl;
use crate::document::{SettingsFile, Syntax};
use crate::gateway::GatewayUrl;
use crate::layers::{last_set, layers};
use crate::machine::{Machine, real};
use crate::obstacles::{switched_off, untrusted_folder};

const BASE_URL: &str = "COPILOT_PROVIDER_BASE_URL";

pub struct Copilot;

impl Adapter for Copilot {
    fn title(&self) -> &'static str {
        "Copilot CLI"
    }

    fn program(&self) -> &'static str {
        "copilot"
    }

    fn user_dir(&self, machine: &Machine) -> PathBuf {
        machine.path_in("COPILOT_HOME", ".copilot")
    }

    fn project_dir(&self, machine: &Machine) -> PathBuf {
        machine.repository()
    }

    fn hooks_file(&self, machine: &Machine, level: Level) -> SettingsFile {
        let dir = match level {
            Level::User => self.user_dir(machine),
            Level::Project => self.project_dir(machine).join(".github"),
        };
        SettingsFile::new(dir.join("hooks").join("praisonai.json"), Syntax::Json)
    }

    fn obstacles(&self, machine: &Machine, hooks: &InstalledHooks<'_>) -> Result<Vec<String>> {
        let (user, project) =
            (self.user_dir(machine), self.project_dir(machine).join(".github/copilot"));
        let files = [
            user.join("config.json"),
            user.join("settings.json"),
            project.join("settings.json"),
            project.join("settings.local.json"),
        ];
        let layers = layers(files.map(|path| SettingsFile::new(path, Syntax::Jsonc)))?;
        let trusted = last_set(&layers[..2], "/trustedFolders").and_then(|(_, it)| it.as_array());
        let is_trusted = machine.var("COPILOT_ALLOW_ALL") == Some("true")
            || (trusted.into_iter().flatten().filter_map(Value::as_str))
                .any(|folder| real(&machine.working_dir).starts_with(real(Path::new(folder))));
        let obstacles = [
            switched_off(machine, &layers, "/disableAllHooks", true),
            switched_off(machine, std::slice::from_ref(hooks.document), "/disableAllHooks", true),
            (hooks.level == Some(Level::Project) && !is_trusted)
                .then(|| untrusted_folder("copilot")),
        ];
        Ok(obstacles.into_iter().flatten().collect())
    }

    fn route(&self, _machine: &Machine, _level: Level, gateway: &GatewayUrl) -> Result<Route> {
        let note = format!(
            "Copilot CLI uses a gateway only with your own provider's key, and only by a variable: \
             {BASE_URL}={gateway}/v1. See `copilot help providers`."
        );
        Ok(Route { notes: vec![note], ..Route::default() })
    }

    fn apis(&self, machine: &Machine) -> Result<Vec<&'static str>> {
        let is_anthropic = machine.var("COPILOT_PROVIDER_TYPE") == Some("anthropic");
        Ok(if is_anthropic { vec!["anthropic"] } else { vec!["openai", "responses"] })
    }

    fn base_urls(&self, machine: &Machine) -> Result<Vec<BaseUrl>> {
        let unset =
            || BaseUrl::Bypassed(format!("{BASE_URL} is not set. Set it in your shell's profile."));
        Ok(vec![BaseUrl::in_variable(machine, BASE_URL).unwrap_or_else(unset)])
    }
}

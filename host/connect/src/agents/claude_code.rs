//! Claude Code's settings.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::adapter::{Adapter, InstalledHooks, Level, Route, Setting};
use crate::base_url::BaseUrl;
use crate::document::{Document, SettingsFile, Syntax, child};
use crate::gateway::GatewayUrl;
use crate::layers::{last_set, layers};
use crate::machine::{Machine, is_on};
use crate::obstacles::{harmful_variables, switched_off, switched_off_by};

const BASE_URL: &str = "ANTHROPIC_BASE_URL";
/// With one of these on, it talks to a cloud's own API and ignores the base URL.
const CLOUDS: [&str; 3] =
    ["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"];
/// With one of these on, it runs no hooks.
const SWITCHES: [&str; 2] = ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"];
const MANAGED_DIR: &str = if cfg!(windows) {
    r"C:\Program Files\ClaudeCode"
} else if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode"
} else {
    "/etc/claude-code"
};

pub struct ClaudeCode;

impl Adapter for ClaudeCode {
    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn program(&self) -> &'static str {
        "claude"
    }

    fn user_dir(&self, machine: &Machine) -> PathBuf {
        machine.path_in("CLAUDE_CONFIG_DIR", ".claude")
    }

    fn hooks_file(&self, machine: &Machine, level: Level) -> SettingsFile {
        let dir = match level {
            Level::User => self.user_dir(machine),
            Level::Project => self.project_dir(machine).join(".claude"),
        };
        SettingsFile::new(dir.join("settings.json"), Syntax::Json)
    }

    fn managed_hooks_file(&self, _machine: &Machine) -> Option<SettingsFile> {
        Some(managed())
    }

    fn obstacles(&self, machine: &Machine, hooks: &InstalledHooks<'_>) -> Result<Vec<String>> {
        if hooks.level.is_none() {
            let off = switched_off(machine, &[managed().read()?], "/disableAllHooks", true);
            return Ok(Vec::from_iter(off));
        }
        let (layers, mut obstacles) = (self.layers(machine)?, switched_off_by(machine, &SWITCHES));
        obstacles
            .extend(layers.iter().flat_map(|it| harmful_variables(machine, it, "/env", &SWITCHES)));
        obstacles.extend(switched_off(machine, &layers, "/disableAllHooks", true));
        obstacles.extend(switched_off(
            machine,
            &[managed().read()?],
            "/allowManagedHooksOnly",
            true,
        ));
        Ok(obstacles)
    }

    fn route(&self, machine: &Machine, level: Level, gateway: &GatewayUrl) -> Result<Route> {
        let file = self.hooks_file(machine, level);
        let settings = vec![Setting::new(&file, child("/env", BASE_URL), gateway.to_string())];
        Ok(Route { settings, ..Route::default() })
    }

    fn apis(&self, _machine: &Machine) -> Result<Vec<&'static str>> {
        Ok(vec!["anthropic"])
    }

    fn base_urls(&self, machine: &Machine) -> Result<Vec<BaseUrl>> {
        let layers = self.layers(machine)?;
        let is_used = |cloud: &&str| match last_set(&layers, &child("/env", cloud)) {
            Some((_, value)) => is_on(value.to_string().trim_matches('"')),
            None => machine.is_on(cloud),
        };
        let cloud = CLOUDS.into_iter().find(is_used);
        let pointer = child("/env", BASE_URL);
        let base_url = (cloud.map(|name| BaseUrl::Bypassed(format!("{name} is on. Unset it."))))
            .or_else(|| BaseUrl::in_layers(machine, &layers, &pointer))
            .or_else(|| BaseUrl::in_variable(machine, BASE_URL));
        Ok(vec![base_url.unwrap_or_else(|| BaseUrl::unset(&pointer))])
    }
}

impl ClaudeCode {
    fn layers(&self, machine: &Machine) -> Result<Vec<Document>> {
        let project = self.hooks_file(machine, Level::Project);
        let local =
            SettingsFile::new(project.path.with_file_name("settings.local.json"), Syntax::Json);
        layers([self.hooks_file(machine, Level::User), project, local, managed()])
    }
}

fn managed() -> SettingsFile {
    SettingsFile::new(Path::new(MANAGED_DIR).join("managed-settings.json"), Syntax::Json)
}

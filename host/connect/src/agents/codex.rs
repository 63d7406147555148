//! Codex's settings, and its record of the hooks that its user has trusted. We only read that.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::adapter::{Adapter, Handler, InstalledHooks, Level, Route, Setting};
use crate::base_url::BaseUrl;
use crate::document::{Document, SettingsFile, Syntax, child};
use crate::gateway::GatewayUrl;
use crate::layers::layers;
use crate::machine::{Machine, real};
use crate::obstacles::{switched_off, untrusted_folder};

pub struct Codex;

impl Adapter for Codex {
    fn title(&self) -> &'static str {
        "Codex"
    }

    fn program(&self) -> &'static str {
        "codex"
    }

    fn user_dir(&self, machine: &Machine) -> PathBuf {
        machine.path_in("CODEX_HOME", ".codex")
    }

    fn project_dir(&self, machine: &Machine) -> PathBuf {
        machine.repository()
    }

    fn hooks_file(&self, machine: &Machine, level: Level) -> SettingsFile {
        SettingsFile::new(self.dir(machine, level).join("hooks.json"), Syntax::Json)
    }

    fn managed_hooks_file(&self, _machine: &Machine) -> Option<SettingsFile> {
        Some(SettingsFile::new("/etc/codex/hooks.json", Syntax::Json))
    }

    fn reads_byte_order_mark(&self) -> bool {
        false
    }

    fn obstacles(&self, machine: &Machine, hooks: &InstalledHooks<'_>) -> Result<Vec<String>> {
        let mut configs = layers([self.config(machine, Level::User)])?;
        let is_trusted = is_folder_trusted(&configs[0], machine);
        if is_trusted {
            configs.push(self.config(machine, Level::Project).read()?);
        }
        let requirements =
            SettingsFile::new("/etc/codex/requirements.toml", Syntax::Toml).read()?;
        if hooks.level.is_none() {
            // Users need not trust these hooks, and a requirement beats their settings.
            configs.push(requirements);
            return Ok(Vec::from_iter(switched_off(machine, &configs, "/features/hooks", false)));
        }
        let switches = [
            switched_off(machine, &configs, "/features/hooks", false),
            switched_off(machine, &configs, "/features/codex_hooks", false),
            switched_off(machine, &[requirements], "/allow_managed_hooks_only", true),
            (hooks.level == Some(Level::Project) && !is_trusted).then(|| untrusted_folder("codex")),
        ];
        let mut obstacles = Vec::from_iter(switches.into_iter().flatten());

        let states = hooks
            .handlers
            .iter()
            .map(|handler| (handler, hook_state(&configs[0], &hooks.document.file.path, handler)));
        if states.clone().any(|(handler, state)| state["trusted_hash"] != trust_hash(handler)) {
            obstacles.push(
                "Codex skips our hooks until you trust them. Start `codex`, and trust them in /hooks."
                    .into(),
            );
        }
        if states.clone().any(|(_, state)| state["enabled"] == false) {
            obstacles.push(
                "A hook of ours is switched off. Start `codex`, and switch it on in /hooks.".into(),
            );
        }
        Ok(obstacles)
    }

    fn route(&self, machine: &Machine, level: Level, gateway: &GatewayUrl) -> Result<Route> {
        ensure!(
            level == Level::User,
            "Codex ignores a base URL in a project's settings. Give --gateway without --project"
        );
        let file = self.config(machine, level);
        let config = file.read()?;
        let pointer = base_url_pointer(&config);
        if let Some(provider) = custom_provider(&config) {
            ensure!(
                config.get(&child("/model_providers", provider)).is_some(),
                "Codex uses the provider `{provider}`, which {} does not define. Define it there \
                 under [model_providers], so that it has a base URL to change",
                file.path.display(),
            );
        }
        let settings = vec![Setting::new(&file, pointer, format!("{gateway}/v1"))];
        Ok(Route { settings, ..Route::default() })
    }

    fn apis(&self, _machine: &Machine) -> Result<Vec<&'static str>> {
        Ok(vec!["responses"])
    }

    fn base_urls(&self, machine: &Machine) -> Result<Vec<BaseUrl>> {
        let configs = layers([self.config(machine, Level::User)])?;
        let pointer = base_url_pointer(&configs[0]);
        Ok(vec![BaseUrl::required(machine, &configs, &pointer)])
    }
}

impl Codex {
    fn dir(&self, machine: &Machine, level: Level) -> PathBuf {
        match level {
            Level::User => self.user_dir(machine),
            Level::Project => self.project_dir(machine).join(".codex"),
        }
    }

    fn config(&self, machine: &Machine, level: Level) -> SettingsFile {
        SettingsFile::new(self.dir(machine, level).join("config.toml"), Syntax::Toml)
    }
}

fn custom_provider(config: &Document) -> Option<&str> {
    config.value()["model_provider"].as_str().filter(|name| *name != "openai")
}

fn base_url_pointer(config: &Document) -> String {
    match custom_provider(config) {
        Some(provider) => child("/model_providers", provider) + "/base_url",
        None => "/openai_base_url".into(),
    }
}

fn is_folder_trusted(config: &Document, machine: &Machine) -> bool {
    let repository = real(&machine.repository());
    let mut projects = config.value()["projects"].as_object().into_iter().flatten();
    projects.any(|(path, it)| it["trust_level"] == "trusted" && real(Path::new(path)) == repository)
}

/// What Codex keeps about a hook, under the key `FILE:EVENT:ENTRY:HANDLER`.
fn hook_state<'a>(config: &'a Document, file: &Path, handler: &Handler) -> &'a Value {
    let (event, inner) = (snake_case(&handler.event), handler.inner.unwrap_or_default());
    let position = format!(":{event}:{}:{inner}", handler.entry);
    let is_file = |path: &str| real(Path::new(path)) == real(file);
    let mut states = config.value()["hooks"]["state"].as_object().into_iter().flatten();
    let found = states.find(|(key, _)| key.strip_suffix(&position).is_some_and(is_file));
    found.map_or(&Value::Null, |(_, state)| state)
}

/// The hash that Codex stores when its user trusts this very hook: of the event and the handler
/// with its defaults filled in, as compact JSON with sorted keys.
fn trust_hash(handler: &Handler) -> String {
    let mut filled = json!({"async": false, "timeout": 600});
    for (key, value) in handler.value.as_object().into_iter().flatten() {
        filled[key] = value.clone();
    }
    let mut identity = json!({"event_name": snake_case(&handler.event), "hooks": [filled]});
    identity.sort_all_objects();
    format!("sha256:{:x}", Sha256::digest(identity.to_string()))
}

fn snake_case(event: &str) -> String {
    let marked = event.chars().flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain([c]));
    marked.collect::<String>().trim_start_matches('_').to_lowercase()
}

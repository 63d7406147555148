//! opencode's settings. Our hooks are a script in its folder of plugins.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::Value;

use crate::adapter::{Adapter, InstalledHooks, Level, Route, Setting};
use crate::base_url::BaseUrl;
use crate::document::{Document, SettingsFile, Syntax, child};
use crate::gateway::GatewayUrl;
use crate::layers::{last_set, layers};
use crate::machine::Machine;
use crate::obstacles::switched_off_by;

/// The names of its config, of which a later one overrides an earlier one.
const CONFIGS: [&str; 2] = ["opencode.json", "opencode.jsonc"];
/// The providers whose own APIs the gateway speaks.
const PROVIDERS: [&str; 3] = ["anthropic", "google", "openai"];
/// The providers with an API, or an address, that a base URL can't send through the gateway.
const UNSERVED: [&str; 8] = [
    "amazon-bedrock",
    "cohere",
    "github-copilot",
    "gitlab",
    "google-vertex",
    "google-vertex-anthropic",
    "sap-ai-core",
    "vercel",
];

pub struct Opencode;

impl Adapter for Opencode {
    fn title(&self) -> &'static str {
        "opencode"
    }

    fn program(&self) -> &'static str {
        "opencode"
    }

    fn user_dir(&self, machine: &Machine) -> PathBuf {
        machine.path_in("XDG_CONFIG_HOME", ".config").join("opencode")
    }

    fn project_dir(&self, machine: &Machine) -> PathBuf {
        machine.repository()
    }

    fn hooks_file(&self, machine: &Machine, level: Level) -> SettingsFile {
        let dir = match level {
            Level::User => self.user_dir(machine),
            Level::Project => self.project_dir(machine).join(".opencode"),
        };
        SettingsFile::new(dir.join("plugins").join("praisonai.ts"), Syntax::Script)
    }

    fn obstacles(&self, machine: &Machine, hooks: &InstalledHooks<'_>) -> Result<Vec<String>> {
        Ok(match hooks.level {
            Some(Level::User) | None => switched_off_by(machine, &["OPENCODE_PURE"]),
            Some(Level::Project) => {
                switched_off_by(machine, &["OPENCODE_PURE", "OPENCODE_DISABLE_PROJECT_CONFIG"])
            }
        })
    }

    fn route(&self, machine: &Machine, level: Level, gateway: &GatewayUrl) -> Result<Route> {
        let (dir, layers) = match level {
            Level::User => (self.user_dir(machine), layers(self.user_configs(machine))?),
            Level::Project => (self.project_dir(machine), self.layers(machine)?),
        };
        let paths = CONFIGS.map(|name| dir.join(name));
        let file = SettingsFile::new(
            paths.iter().rfind(|it| it.exists()).unwrap_or(&paths[0]),
            Syntax::Jsonc,
        );
        let providers = providers(&layers);
        if let Some(provider) = providers.iter().find(|it| UNSERVED.contains(&it.as_str())) {
            bail!("opencode uses `{provider}`, which the gateway can't serve. Leave out --gateway");
        }
        let settings = providers.iter().map(|provider| {
            let version = if api(&layers, provider) == "gemini" { "v1beta" } else { "v1" };
            Setting::new(&file, base_url_pointer(provider), format!("{gateway}/{version}"))
        });
        let note = format!(
            "Only the models of {} use the gateway. If you change a `model` in its config, \
             run this again.",
            Vec::from_iter(providers.iter().cloned()).join(", ")
        );
        Ok(Route { settings: settings.collect(), notes: vec![note] })
    }

    fn apis(&self, machine: &Machine) -> Result<Vec<&'static str>> {
        let layers = self.layers(machine)?;
        Ok(main_providers(&layers).into_iter().map(|provider| api(&layers, provider)).collect())
    }

    fn base_urls(&self, machine: &Machine) -> Result<Vec<BaseUrl>> {
        let layers = self.layers(machine)?;
        let pointers = providers(&layers).into_iter().map(|provider| base_url_pointer(&provider));
        Ok(pointers.map(|at| BaseUrl::required(machine, &layers, &at)).collect())
    }
}

impl Opencode {
    fn user_configs(&self, machine: &Machine) -> Vec<SettingsFile> {
        let (names, dir) = (["config.json"].iter().chain(&CONFIGS), self.user_dir(machine));
        names.map(|name| SettingsFile::new(dir.join(name), Syntax::Jsonc)).collect()
    }

    fn layers(&self, machine: &Machine) -> Result<Vec<Document>> {
        let repository = self.project_dir(machine);
        let mut dirs = Vec::new();
        if !machine.is_on("OPENCODE_DISABLE_PROJECT_CONFIG") {
            let within =
                machine.working_dir.ancestors().take_while(|it| it.starts_with(&repository));
            dirs.extend(within.clone().map(PathBuf::from));
            dirs.reverse();
            dirs.extend(within.map(|dir| dir.join(".opencode")));
        }
        dirs.push(machine.home.join(".opencode"));
        dirs.extend(machine.var("OPENCODE_CONFIG_DIR").map(PathBuf::from));
        let named = machine.var("OPENCODE_CONFIG").map(PathBuf::from);
        let paths =
            named.into_iter().chain(dirs.iter().flat_map(|dir| CONFIGS.map(|it| dir.join(it))));
        let files = paths.map(|path| SettingsFile::new(path, Syntax::Jsonc));
        let mut layers = layers(self.user_configs(machine).into_iter().chain(files))?;
        if let Some(content) = machine.var("OPENCODE_CONFIG_CONTENT") {
            let variable = SettingsFile::new("OPENCODE_CONFIG_CONTENT", Syntax::Jsonc);
            layers.push(Document::new(variable, content.as_bytes())?);
        }
        Ok(layers)
    }
}

/// The provider of `model`. Naming any other in the config would switch it on, so the usual ones
/// are taken only where the config chooses no model.
fn main_providers(layers: &[Document]) -> Vec<&str> {
    let provider = last_set(layers, "/model").and_then(|(_, model)| provider_of(model));
    provider.map_or(PROVIDERS.to_vec(), |provider| vec![provider])
}

/// The main providers, and those of the other models that the config names.
fn providers(layers: &[Document]) -> BTreeSet<String> {
    let tables =
        layers.iter().flat_map(|it| ["agent", "mode", "command"].map(|key| &it.value()[key]));
    let models = tables.filter_map(Value::as_object).flatten().map(|(_, it)| &it["model"]);
    let small = last_set(layers, "/small_model").map(|(_, model)| model);
    let others = models.chain(small).filter_map(provider_of);
    main_providers(layers).into_iter().chain(others).map(str::to_owned).collect()
}

fn provider_of(model: &Value) -> Option<&str> {
    Some(model.as_str()?.split_once('/')?.0)
}

fn api(layers: &[Document], provider: &str) -> &'static str {
    let package = last_set(layers, &(child("/provider", provider) + "/npm"));
    match package.and_then(|(_, it)| it.as_str()?.strip_prefix("@ai-sdk/")).unwrap_or(provider) {
        "anthropic" => "anthropic",
        "google" => "gemini",
        "openai" => "responses",
        _ => "openai",
    }
}

fn base_url_pointer(provider: &str) -> String {
    child("/provider", provider) + "/options/baseURL"
}

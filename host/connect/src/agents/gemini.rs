//! Gemini CLI's settings. It takes a base URL only from a variable, or from the first `.env` file
//! that it finds on the way up from the working folder.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use crate::adapter::{Adapter, InstalledHooks, Level, Route, Setting};
use crate::base_url::BaseUrl;
use crate::document::{Document, SettingsFile, Syntax, child};
use crate::gateway::GatewayUrl;
use crate::layers::{last_set, layers};
use crate::machine::{Machine, real};
use crate::obstacles::{harmful_variables, switched_off, untrusted_folder};

const BASE_URL: &str = "GOOGLE_GEMINI_BASE_URL";
const IGNORE_LOCAL_ENV: &str = "/advanced/ignoreLocalEnv";
const SYSTEM_SETTINGS: &str = if cfg!(windows) {
    r"C:\ProgramData\gemini-cli\settings.json"
} else if cfg!(target_os = "macos") {
    "/Library/Application Support/GeminiCli/settings.json"
} else {
    "/etc/gemini-cli/settings.json"
};

pub struct Gemini;

impl Adapter for Gemini {
    fn title(&self) -> &'static str {
        "Gemini CLI"
    }

    fn program(&self) -> &'static str {
        "gemini"
    }

    fn user_dir(&self, machine: &Machine) -> PathBuf {
        home(machine).join(".gemini")
    }

    fn hooks_file(&self, machine: &Machine, level: Level) -> SettingsFile {
        let dir = match level {
            Level::User => self.user_dir(machine),
            Level::Project => self.project_dir(machine).join(".gemini"),
        };
        SettingsFile::new(dir.join("settings.json"), Syntax::JsonWithComments)
    }

    fn reads_byte_order_mark(&self) -> bool {
        false
    }

    fn managed_hooks_file(&self, machine: &Machine) -> Option<SettingsFile> {
        Some(system_settings(machine))
    }

    fn obstacles(&self, machine: &Machine, hooks: &InstalledHooks<'_>) -> Result<Vec<String>> {
        // Even the user's own hooks run only in a trusted folder.
        let (layers, is_trusted) = self.layers(machine)?;
        let mut obstacles = Vec::from_iter((!is_trusted).then(|| untrusted_folder("gemini")));
        obstacles.extend(switched_off(machine, &layers, "/hooksConfig/enabled", false));
        // Gemini CLI skips a file that it can't read, such as a Python environment named `.env`.
        let env = env_file(machine, &layers).map(|path| SettingsFile::new(path, Syntax::Dotenv));
        if let Some(Ok(env)) = env.filter(|_| is_trusted).map(|file| file.read()) {
            obstacles.extend(harmful_variables(machine, &env, "", &[]));
        }
        let is_ours = |name: &Value| {
            hooks
                .handlers
                .iter()
                .any(|it| it.value.get("name").unwrap_or(&it.value["command"]) == name)
        };
        for layer in &layers {
            let disabled = layer.get("/hooksConfig/disabled").and_then(Value::as_array);
            if disabled.is_some_and(|names| names.iter().any(is_ours)) {
                let file = machine.show(&layer.file.path);
                obstacles.push(format!(
                    "Our hooks are switched off. Remove them from `hooksConfig.disabled` in {file}."
                ));
            }
        }
        Ok(obstacles)
    }

    fn route(&self, machine: &Machine, level: Level, gateway: &GatewayUrl) -> Result<Route> {
        let settings_file = self.hooks_file(machine, level);
        let own = settings_file.path.with_file_name(".env");
        let shared = home(machine).join(".env");
        // A new file would hide the one that holds the user's key.
        let is_shared_in_use = level == Level::User && !own.exists() && shared.exists();
        let env_file =
            SettingsFile::new(if is_shared_in_use { shared } else { own }, Syntax::Dotenv);
        let mut settings = vec![Setting::new(&env_file, child("", BASE_URL), gateway.to_string())];
        if level == Level::User {
            // Otherwise any project with a `.env` would bypass the gateway.
            settings.push(Setting::new(&settings_file, IGNORE_LOCAL_ENV, true));
        }
        let note = format!(
            "Gemini CLI reads only one .env file, which is now {}. Keep its key there or in a \
             variable.",
            machine.show(&env_file.path)
        );
        Ok(Route { settings, notes: vec![note] })
    }

    fn apis(&self, _machine: &Machine) -> Result<Vec<&'static str>> {
        Ok(vec!["gemini"])
    }

    fn base_urls(&self, machine: &Machine) -> Result<Vec<BaseUrl>> {
        let (settings, is_trusted) = self.layers(machine)?;
        let login =
            last_set(&settings, "/security/auth/selectedType").and_then(|(_, it)| it.as_str());
        if let Some(login) = login.filter(|login| !["gemini-api-key", "gateway"].contains(login)) {
            let reason =
                format!("the login `{login}` has an API of its own. Choose an API key in /auth.");
            return Ok(vec![BaseUrl::Bypassed(reason)]);
        }
        if let Some(base_url) = BaseUrl::in_variable(machine, BASE_URL) {
            return Ok(vec![base_url]);
        }
        if !is_trusted {
            let reason =
                format!("in a folder that it does not trust, it ignores {BASE_URL} in a file.");
            return Ok(vec![BaseUrl::Bypassed(reason)]);
        }
        let pointer = child("", BASE_URL);
        let Some(first) = env_file(machine, &settings) else {
            return Ok(vec![BaseUrl::unset(&pointer)]);
        };
        let env = layers([SettingsFile::new(&first, Syntax::Dotenv)])?;
        Ok(vec![BaseUrl::in_layers(machine, &env, &pointer).unwrap_or_else(|| {
            BaseUrl::Bypassed(format!(
                "here it reads {}. Set {BASE_URL} there.",
                machine.show(&first)
            ))
        })])
    }
}

impl Gemini {
    /// The settings that count here, and whether the working folder is trusted.
    fn layers(&self, machine: &Machine) -> Result<(Vec<Document>, bool)> {
        let mut layers = layers([self.hooks_file(machine, Level::User), system_settings(machine)])?;
        let is_trusted = self.is_folder_trusted(machine, &layers)?;
        if is_trusted {
            layers.insert(1, self.hooks_file(machine, Level::Project).read()?);
        }
        Ok((layers, is_trusted))
    }

    fn is_folder_trusted(&self, machine: &Machine, settings: &[Document]) -> Result<bool> {
        match (machine.var("GEMINI_RESTRICTED_MODE"), machine.var("GEMINI_CLI_TRUST_WORKSPACE")) {
            (Some("true"), _) | (_, Some("false")) => return Ok(false),
            (_, Some("true")) => return Ok(true),
            _ => {}
        }
        if last_set(settings, "/security/folderTrust/enabled").is_some_and(|(_, it)| *it == false) {
            return Ok(true);
        }
        let default = self.user_dir(machine).join("trustedFolders.json");
        let path = machine.path_in("GEMINI_CLI_TRUSTED_FOLDERS_PATH", default);
        let rules = SettingsFile::new(path, Syntax::JsonWithComments).read()?;
        let working_dir = real(&machine.working_dir);
        let applying = rules.value().as_object().into_iter().flatten().filter(|(path, rule)| {
            let path = Path::new(path);
            let folder = path.parent().filter(|_| *rule == "TRUST_PARENT").unwrap_or(path);
            working_dir.starts_with(real(folder))
        });
        Ok(applying
            .max_by_key(|(path, _)| path.len())
            .is_some_and(|(_, rule)| rule != "DO_NOT_TRUST"))
    }
}

/// The one `.env` file that it reads in a trusted folder.
fn env_file(machine: &Machine, settings: &[Document]) -> Option<PathBuf> {
    let ignores_local = last_set(settings, IGNORE_LOCAL_ENV).is_some_and(|(_, it)| *it == true);
    let home = home(machine);
    let mut candidates = machine.working_dir.ancestors().chain([&*home]).flat_map(|dir| {
        let plain = (!ignores_local || dir == home).then(|| dir.join(".env"));
        [dir.join(".gemini/.env")].into_iter().chain(plain)
    });
    candidates.find(|path| path.exists())
}

fn home(machine: &Machine) -> PathBuf {
    machine.path_in("GEMINI_CLI_HOME", "")
}

fn system_settings(machine: &Machine) -> SettingsFile {
    let path = machine.path_in("GEMINI_CLI_SYSTEM_SETTINGS_PATH", SYSTEM_SETTINGS);
    SettingsFile::new(path, Syntax::JsonWithComments)
}

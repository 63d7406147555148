//! The coding agents, at pinned versions, each with its telemetry and updates off.

use std::env::consts::ARCH;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use praisonai_tests::tools;
use serde_json::{Value, json};

use super::client::{Call, Client, Place, Route, Step};

/// The program in the package for this processor, which npm installs beside `name`.
fn native(name: &str, version: &str, package: &str, program: &str) -> Command {
    let package = format!("{package}-linux-{}", if ARCH == "aarch64" { "arm64" } else { "x64" });
    Command::new(tools::npm(name, version).with_file_name(package).join(program))
}

fn with_node(name: &str, version: &str, script: &str) -> Command {
    let mut node = tools::node();
    node.arg(tools::npm(name, version).join(script));
    node
}

fn words(line: &str, more: &[&str]) -> Vec<String> {
    line.split(' ').chain(more.iter().copied()).map(String::from).collect()
}

fn variables(
    fixed: &[(&'static str, &str)],
    base_url: (&'static str, Option<String>),
) -> Vec<(&'static str, String)> {
    let fixed = fixed.iter().map(|(name, value)| (*name, value.to_string()));
    fixed.chain(base_url.1.map(|url| (base_url.0, url))).collect()
}

/// The MCP servers, in the form that most clients take.
fn mcp_servers(place: &Place<'_>) -> Value {
    match place.route {
        Route::Mcp => json!({"praisonai": {"command": "praisonai", "args": ["mcp"]}}),
        _ => json!({}),
    }
}

pub struct ClaudeCode;

impl Client for ClaudeCode {
    fn name(&self) -> &'static str {
        "claude-code"
    }

    fn program(&self) -> Command {
        native("@anthropic-ai/claude-code", "2.1.358", "claude-code", "claude")
    }

    fn configure(&self, place: &Place<'_>) -> Vec<(&'static str, String)> {
        let allowed = ["Bash", "Read", "Write", "Edit", "mcp__praisonai"];
        let settings = json!({"permissions": {"allow": allowed}});
        place.scratch.write("home/.claude/settings.json", format!("{settings:#}\n"));
        let fixed = [
            ("ANTHROPIC_API_KEY", "dummy"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("DISABLE_AUTOUPDATER", "1"),
            ("DISABLE_ERROR_REPORTING", "1"),
            ("DISABLE_TELEMETRY", "1"),
        ];
        // `status` takes it that the settings win over this variable.
        let base_url = place.base_url("").unwrap_or("http://127.0.0.1:1".into());
        variables(&fixed, ("ANTHROPIC_BASE_URL", Some(base_url)))
    }

    fn arguments(&self, place: &Place<'_>, prompt: &str) -> Vec<String> {
        let servers = json!({"mcpServers": mcp_servers(place)}).to_string();
        words("--permission-mode acceptEdits -p", &[prompt, "--mcp-config", &servers])
    }

    fn call(&self, place: &Place<'_>, step: &Step) -> Call {
        let file = |path| place.project_file(path);
        match *step {
            _ if place.route == Route::Mcp => Call::of_ours("mcp__praisonai__", step),
            Step::Shell(command) => Call::new("Bash", json!({"command": command})),
            Step::Read(path) => Call::new("Read", json!({"file_path": file(path)})),
            Step::Write(path, text) => {
                Call::new("Write", json!({"file_path": file(path), "content": text}))
            }
            Step::Edit { path, old, new } => Call::new(
                "Edit",
                json!({"file_path": file(path), "old_string": old, "new_string": new}),
            ),
        }
    }
}

pub struct Codex {
    /// Whether it keeps its default model, which calls tools from JavaScript.
    pub uses_scripts: bool,
}

const CODEX_CONFIG: &str = "home/.codex/config.toml";

impl Client for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn program(&self) -> Command {
        with_node("@openai/codex", "0.177.4", "bin/codex.js")
    }

    fn configure(&self, place: &Place<'_>) -> Vec<(&'static str, String)> {
        let project = json!(place.scratch.path("project"));
        let server = "command = 'praisonai'\nargs = ['mcp']\nrequired = true";
        let lines = [
            (!self.uses_scripts).then(|| "model = 'gpt-5.5'".to_owned()),
            place.base_url("/v1").map(|url| format!("openai_base_url = '{url}'")),
            Some("check_for_update_on_startup = false\napproval_policy = 'never'".into()),
            Some("analytics.enabled = false\nfeedback.enabled = false".into()),
            Some(format!("[projects.{project}]\ntrust_level = 'trusted'")),
            (place.route == Route::Mcp).then(|| format!("[mcp_servers.praisonai]\n{server}")),
        ];
        let config: String = lines.into_iter().flatten().map(|line| line + "\n").collect();
        place.scratch.write(CODEX_CONFIG, config);
        vec![("CODEX_API_KEY", "dummy".into())]
    }

    /// Trusts the hooks under the keys and hashes that Codex itself lists, as its `/hooks` does.
    fn take_next_steps(&self, place: &Place<'_>, mut codex: Command) -> bool {
        let codex = codex.arg("app-server").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = codex.stderr(Stdio::null()).spawn().unwrap();
        let (us, project) =
            (json!({"name": "test", "version": "1"}), place.scratch.path("project"));
        let hello = json!({"id": 1, "method": "initialize", "params": {"clientInfo": us}});
        let list = json!({"id": 2, "method": "hooks/list", "params": {"cwds": [project]}});
        writeln!(server.stdin.as_ref().unwrap(), "{hello}\n{list}").unwrap();
        let lines = BufReader::new(server.stdout.as_mut().unwrap()).lines();
        let mut messages = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        let listed = messages.find(|message| message["id"] == 2).unwrap();
        server.wait().unwrap();

        let mut config =
            fs::File::options().append(true).open(place.scratch.path(CODEX_CONFIG)).unwrap();
        for hook in listed["result"]["data"][0]["hooks"].as_array().unwrap() {
            assert_eq!(hook["trustStatus"], "untrusted");
            writeln!(
                config,
                "[hooks.state.{}]\ntrusted_hash = {}",
                hook["key"], hook["currentHash"]
            )
            .unwrap();
        }
        true
    }

    fn arguments(&self, _place: &Place<'_>, prompt: &str) -> Vec<String> {
        words("exec --sandbox danger-full-access", &[prompt])
    }

    fn call(&self, place: &Place<'_>, step: &Step) -> Call {
        let patch = |body: String| {
            Call::new("apply_patch", format!("*** Begin Patch\n{body}\n*** End Patch\n").into())
        };
        let call = match *step {
            _ if place.route == Route::Mcp => {
                Call { namespace: Some("mcp__praisonai"), ..Call::of_ours("", step) }
            }
            Step::Shell(command) => Call::new("exec_command", json!({"cmd": command})),
            Step::Read(path) => {
                Call::new("exec_command", json!({"cmd": format!("sed -n 1,200p {path}")}))
            }
            Step::Write(path, text) => patch(format!("*** Add File: {path}\n+{text}")),
            Step::Edit { path, old, new } => {
                patch(format!("*** Update File: {path}\n@@\n-{old}\n+{new}"))
            }
        };
        if !self.uses_scripts {
            return call;
        }
        Call::new("exec", format!("text(await tools.{}({}))", call.tool, call.arguments).into())
    }
}

pub struct Gemini;

impl Client for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn program(&self) -> Command {
        with_node("@google/gemini-cli", "0.72.0", "bundle/gemini.js")
    }

    fn configure(&self, place: &Place<'_>) -> Vec<(&'static str, String)> {
        let settings = json!({
            "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
            "mcpServers": mcp_servers(place),
            "privacy": {"usageStatisticsEnabled": false},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "telemetry": {"enabled": false},
        });
        place.scratch.write("home/.gemini/settings.json", format!("// Mine\n{settings:#}\n"));
        let trusted = json!({place.scratch.path("project").to_str().unwrap(): "TRUST_FOLDER"});
        place.scratch.write("home/.gemini/trustedFolders.json", trusted.to_string());
        variables(&[("GEMINI_API_KEY", "dummy")], ("GOOGLE_GEMINI_BASE_URL", place.base_url("")))
    }

    fn arguments(&self, _place: &Place<'_>, prompt: &str) -> Vec<String> {
        words("-m gemini-2.5-flash --yolo -p", &[prompt])
    }

    fn call(&self, place: &Place<'_>, step: &Step) -> Call {
        match *step {
            _ if place.route == Route::Mcp => Call::of_ours("mcp_praisonai_", step),
            Step::Shell(command) => Call::new("run_shell_command", json!({"command": command})),
            Step::Read(path) => Call::new("read_file", json!({"file_path": path})),
            Step::Write(path, text) => {
                Call::new("write_file", json!({"file_path": path, "content": text}))
            }
            Step::Edit { path, old, new } => Call::new(
                "replace",
                json!({"file_path": path, "instruction": "Edit it.", "old_string": old, "new_string": new}),
            ),
        }
    }
}

pub struct Opencode;

impl Client for Opencode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn program(&self) -> Command {
        native("opencode-ai", "1.19.5", "opencode", "bin/opencode")
    }

    fn configure(&self, place: &Place<'_>) -> Vec<(&'static str, String)> {
        let mut config = json!({
            "$schema": "https://opencode.ai/config.json",
            "model": "anthropic/claude-sonnet-4-6",
            "permission": "allow",
        });
        if let Some(url) = place.base_url("/v1") {
            config["provider"] = json!({"anthropic": {"options": {"baseURL": url}}});
        }
        if place.route == Route::Mcp {
            config["mcp"] =
                json!({"praisonai": {"type": "local", "command": ["praisonai", "mcp"]}});
        }
        place
            .scratch
            .write("home/.config/opencode/opencode.jsonc", format!("// Mine\n{config:#}\n"));
        let fixed = [
            ("ANTHROPIC_API_KEY", "dummy"),
            ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
            ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
            ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1"),
            ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
            ("npm_config_offline", "true"),
        ];
        fixed.map(|(name, value)| (name, value.into())).into()
    }

    fn arguments(&self, _place: &Place<'_>, prompt: &str) -> Vec<String> {
        words("run", &[prompt])
    }

    fn call(&self, place: &Place<'_>, step: &Step) -> Call {
        let file = |path| place.project_file(path);
        match *step {
            _ if place.route == Route::Mcp => Call::of_ours("praisonai_", step),
            Step::Shell(command) => {
                Call::new("bash", json!({"command": command, "description": "Run it"}))
            }
            Step::Read(path) => Call::new("read", json!({"filePath": file(path)})),
            Step::Write(path, text) => {
                Call::new("write", json!({"filePath": file(path), "content": text}))
            }
            Step::Edit { path, old, new } => Call::new(
                "edit",
                json!({"filePath": file(path), "oldString": old, "newString": new}),
            ),
        }
    }
}

pub struct Copilot;

impl Client for Copilot {
    fn name(&self) -> &'static str {
        "copilot"
    }

    fn program(&self) -> Command {
        native("@github/copilot", "1.0.102", "copilot", "copilot")
    }

    fn configure(&self, place: &Place<'_>) -> Vec<(&'static str, String)> {
        let trusted = json!({"trustedFolders": [place.scratch.path("project")]});
        place.scratch.write("home/.copilot/config.json", trusted.to_string());
        place.scratch.write(
            "home/.copilot/mcp-config.json",
            json!({"mcpServers": mcp_servers(place)}).to_string(),
        );
        let fixed = [
            ("COPILOT_AUTO_UPDATE", "false"),
            ("COPILOT_MODEL", "m"),
            ("COPILOT_OFFLINE", "true"),
            ("COPILOT_PROVIDER_API_KEY", "dummy"),
        ];
        // It has no setting for this, so `connect` tells the user to set the variable.
        variables(&fixed, ("COPILOT_PROVIDER_BASE_URL", Some(format!("{}/v1", place.url))))
    }

    fn arguments(&self, _place: &Place<'_>, prompt: &str) -> Vec<String> {
        words("--allow-all -p", &[prompt])
    }

    fn call(&self, place: &Place<'_>, step: &Step) -> Call {
        let file = |path| place.project_file(path);
        match *step {
            _ if place.route == Route::Mcp => Call::of_ours("praisonai-", step),
            Step::Shell(command) => {
                Call::new("bash", json!({"command": command, "description": "Run it"}))
            }
            Step::Read(path) => Call::new("view", json!({"path": file(path)})),
            Step::Write(path, text) => {
                Call::new("create", json!({"path": file(path), "file_text": text}))
            }
            Step::Edit { path, old, new } => {
                Call::new("edit", json!({"path": file(path), "old_str": old, "new_str": new}))
            }
        }
    }
}

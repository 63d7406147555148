//! A bundle with the folders, settings and environment that it runs in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fmt, fs, io};

use praisonai_plugin_abi::Reply;
use praisonai_plugin_api::{Context, Map, names_a_secret};

use super::options::Options;
use super::process;
use crate::{Bundle, Folders, Launch, McpServer, OutputStyle, Shell, Variables, expand};
use praisonai_host_base::{Environment, WorkDir, name};
use praisonai_host_process::ShellSetup;

pub(crate) const POWERSHELL: &str = if cfg!(windows) { "powershell" } else { "pwsh" };

/// How long a server's `headersHelper` may take.
const HELPER_TIMEOUT: Duration = Duration::from_secs(10);

/// The start of the names of the model providers' variables.
const PROVIDERS: [&str; 24] = [
    "ANTHROPIC_",
    "AWS_BEARER_",
    "AZURE_API_",
    "AZURE_OPENAI_",
    "CEREBRAS_",
    "CLAUDE_CODE_",
    "CODEX_",
    "COHERE_",
    "DEEPSEEK_",
    "FIREWORKS_",
    "GEMINI_",
    "GOOGLE_API_",
    "GROQ_",
    "HF_",
    "LITELLM_",
    "LLM_",
    "MISTRAL_",
    "OLLAMA_",
    "OPENAI_",
    "OPENROUTER_",
    "PERPLEXITY_",
    "PRAISONAI_",
    "TOGETHER_",
    "XAI_",
];

/// Whether the environment variable with this name holds a key of a model provider, or of ours.
fn is_provider_key(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    PROVIDERS.iter().any(|start| name.starts_with(start)) && names_a_secret(&name)
}

/// A bundle with the folders, settings and environment that it runs in. It clones cheaply.
#[derive(Clone)]
pub struct ActiveBundle(Arc<Inner>);

struct Inner {
    bundle: Arc<Bundle>,
    environment: Environment,
    project: PathBuf,
    data: PathBuf,
    /// Where its files lie that last only for a hook or a conversation.
    run: PathBuf,
    options: Options,
}

impl ActiveBundle {
    /// Sets a bundle up for a project, with its options from the config.
    #[doc(hidden)]
    pub fn new(
        bundle: &Arc<Bundle>,
        environment: &Environment,
        project: &Path,
        options: &Map,
    ) -> Result<Self, Reply> {
        let user_dir = environment.user_dir().unwrap_or_else(|| project.join(".praisonai"));
        Ok(Self(Arc::new(Inner {
            options: Options::new(bundle, options)?,
            data: user_dir.join("data").join(name::key(bundle.name())),
            run: user_dir.join("run"),
            bundle: Arc::clone(bundle),
            environment: environment.clone(),
            project: project.into(),
        })))
    }

    /// Its parts.
    pub fn bundle(&self) -> &Bundle {
        &self.0.bundle
    }

    /// The variables that expand its prompts, which leave out its sensitive settings.
    pub fn variables(&self, context: &Context) -> Variables {
        let variables = Variables::new(self.bundle().root(), &self.0.data, &self.0.project);
        with_settings(variables.with_session(context.session_id()), &self.0.options.settings)
    }

    pub(super) fn secret_variables(&self, context: &Context) -> Variables {
        with_settings(self.variables(context), &self.0.options.secrets)
    }

    /// The folders that its rules' paths start from.
    pub fn folders<'a>(&'a self, context: &'a Context) -> Folders<'a> {
        let Inner { environment, project, .. } = &*self.0;
        let working = match context.working_dir() {
            "" => environment.working_dir(),
            dir => Path::new(dir),
        };
        Folders { working, project, home: environment.home_dir().unwrap_or(project) }
    }

    /// One of its servers, with the variables filled in from the settings and this process.
    pub fn launch(&self, server: &McpServer, context: &Context) -> Launch {
        server.launch(&self.secret_variables(context), |name| self.env_var(name))
    }

    /// The headers that a server's `headersHelper` prints. It blocks while that runs.
    pub fn helper_headers(
        &self,
        server: &McpServer,
        url: &str,
        context: &Context,
    ) -> Result<BTreeMap<String, String>, String> {
        let Some(helper) = server.headers_helper() else { return Ok(BTreeMap::new()) };
        let run = || {
            let mut command = self.script(helper, Shell::Posix, context)?;
            command.env("CLAUDE_CODE_MCP_SERVER_NAME", &server.name);
            command.env("CLAUDE_CODE_MCP_SERVER_URL", url);
            match process::run(command, Vec::new(), HELPER_TIMEOUT)? {
                // The parser's message could quote a token.
                exit if exit.code == 0 => serde_json::from_str(&exit.stdout)
                    .map_err(|_| "printed no JSON object of strings".to_owned()),
                exit => Err(format!("exited with {}: {}", exit.code, exit.stderr.trim())),
            }
        };
        run().map_err(|cause| format!("its `headersHelper` {cause}"))
    }

    /// The `provider/name` that the user gives it for the model that one of its parts asks for.
    pub fn model_for(&self, wanted: &str) -> Option<&str> {
        self.0.options.models[wanted].as_str()
    }

    /// The output style that the user has chosen, or else the first that applies by itself.
    pub fn output_style(&self) -> Option<&OutputStyle> {
        self.bundle().output_styles().iter().find(|style| match &self.0.options.output_style {
            Some(chosen) => name::same(&style.name, chosen),
            None => style.is_forced,
        })
    }

    /// A command for one of its programs: in the working directory, with its variables and its
    /// `bin/`, and without the providers' keys that `pass_env` does not name. Its data folder is made.
    pub fn command(&self, program: &str, context: &Context) -> Command {
        self.prepare(self.shell_setup().command(program), context)
    }

    /// The same for shell code that its author wrote. The error says why that can't start.
    pub(super) fn script(
        &self,
        written: &str,
        shell: Shell,
        context: &Context,
    ) -> Result<Command, String> {
        let script = expand::with_variables(written, shell, &self.secret_variables(context));
        Ok(self.shell(&script.map_err(|error| format!("can't start: {error}"))?, shell, context))
    }

    pub(super) fn shell(&self, script: &str, shell: Shell, context: &Context) -> Command {
        let (program, flags) = match shell {
            Shell::Bash => ("bash", &["-c"][..]),
            Shell::Posix => ("sh", &["-c"][..]),
            Shell::PowerShell => (POWERSHELL, &["-NoProfile", "-NonInteractive", "-Command"][..]),
        };
        let mut command = self.command(program, context);
        command.args(flags).arg(script);
        command
    }

    pub(super) fn shell_setup(&self) -> ShellSetup {
        ShellSetup { bin_dirs: Vec::from_iter(self.bundle().bin_dir()), env_files: Vec::new() }
    }

    /// A private folder that is deleted on drop.
    pub(super) fn work_dir(&self) -> io::Result<WorkDir> {
        WorkDir::within(&self.0.run).or_else(|_| WorkDir::within(&env::temp_dir()))
    }

    /// A variable of this process, if it may see it.
    pub(super) fn env_var(&self, name: &str) -> Option<String> {
        env::var(name).ok().filter(|_| self.may_see(name))
    }

    pub(super) fn prepare(&self, mut command: Command, context: &Context) -> Command {
        if let Err(error) = fs::create_dir_all(&self.0.data) {
            tracing::warn!("Can't make {}: {error}", self.0.data.display());
        }
        for (name, _) in env::vars_os() {
            if !self.may_see(&name.to_string_lossy()) {
                command.env_remove(name);
            }
        }
        let variables = self.secret_variables(context);
        command.current_dir(self.folders(context).working).envs(variables.environment());
        command
    }

    fn may_see(&self, name: &str) -> bool {
        !is_provider_key(name) || self.0.options.pass_env.iter().any(|passed| passed == name)
    }

    pub(super) fn environment(&self) -> &Environment {
        &self.0.environment
    }
}

fn with_settings(variables: Variables, settings: &[(String, String)]) -> Variables {
    settings.iter().fold(variables, |all, (key, value)| all.with_setting(key, value))
}

/// Only the name, since a setting may be a secret.
impl fmt::Debug for ActiveBundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ActiveBundle").field(&self.bundle().name()).finish()
    }
}

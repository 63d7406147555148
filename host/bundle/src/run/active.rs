//! A bundle with the folders, settings and environment that it runs in.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::{env, fmt, fs};

use praisonai_plugin_abi::Reply;
use praisonai_plugin_api::{Context, Map, names_a_secret};

use super::options::Options;
use crate::{Bundle, Folders, Launch, McpServer, Variables};
use praisonai_host_base::Environment;
use praisonai_host_base::name;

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
            options: Options::new(bundle.manifest(), options)?,
            data: user_dir.join("data").join(name::key(bundle.name())),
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
        let lookup = |name: &str| env::var(name).ok().filter(|_| self.may_see(name));
        server.launch(&self.secret_variables(context), lookup)
    }

    /// A command for one of its programs: in the working directory, with its variables, and without
    /// the providers' keys that `pass_env` does not name. Its data folder is made.
    pub fn command(&self, program: &str, context: &Context) -> Command {
        if let Err(error) = fs::create_dir_all(&self.0.data) {
            tracing::warn!("Can't make {}: {error}", self.0.data.display());
        }
        let mut command = Command::new(program);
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

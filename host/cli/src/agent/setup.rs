//! The agent as the command line describes it.

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::value_parser;
use praisonai_host::PluginManager;
use praisonai_host::dispatch::Front;
use praisonai_host_agent::{Agent, Effort, Provider, Settings};

use super::approvals::Approvals;
use super::terminal::Interrupt;
use crate::host;

const NO_MODEL: &str = "No model is set. Pass --model or set PRAISONAI_MODEL to provider/name, such \
                        as openai/gpt-4o-mini. The providers are openai, anthropic, gemini and ollama.";

#[derive(clap::Args)]
pub struct AgentOptions {
    /// The model, as provider/name
    #[arg(long, short, env = "PRAISONAI_MODEL")]
    model: Option<String>,
    /// The system message
    #[arg(long, value_name = "TEXT")]
    instructions: Option<String>,
    /// Offer only this tool to the model. May be repeated [default: all]
    #[arg(long = "tool", value_name = "NAME")]
    tools: Vec<String>,
    /// The most model replies for one prompt, counting those that call tools
    #[arg(long, value_name = "N", default_value_t = Settings::default().max_steps,
          value_parser = value_parser!(u32).range(1..))]
    max_steps: u32,
    /// Fail a request if the model sends nothing for this long
    #[arg(long, value_name = "SECONDS", default_value_t = Settings::default().timeout_ms / 1000,
          value_parser = value_parser!(u64).range(1..=86_400))]
    timeout: u64,
    /// The size of the model's context window, in tokens
    #[arg(long, value_name = "N", default_value_t = Settings::default().context_tokens)]
    context_tokens: usize,
    /// The most tokens in one reply, reasoning included [default: the model's limit]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    max_tokens: Option<u64>,
    /// How much the model reasons [default: the model's own]
    #[arg(long, value_name = "LEVEL", ignore_case = true,
          value_parser = PossibleValuesParser::new(Effort::NAMES).try_map(|it| it.parse::<Effort>()))]
    reasoning_effort: Option<Effort>,
    /// Show on stderr what each hook did
    #[arg(long)]
    trace: bool,
}

/// How `code` differs from `run` and `chat`.
#[derive(Clone, Copy, Default)]
pub struct Role {
    pub instructions: &'static str,
    /// Whether it has the tools of `workspace`, and views the project's files without asking.
    pub codes: bool,
}

/// An agent that is ready to run.
pub struct Ready {
    pub agent: Agent,
    pub approvals: Approvals,
    /// The name of the API that its model is asked through.
    pub api: &'static str,
}

impl AgentOptions {
    /// Checks the model's name before it calls `plugins`, which may take long to load them.
    pub fn agent(
        &self,
        role: Role,
        interrupt: &Interrupt,
        plugins: impl FnOnce() -> Result<PluginManager>,
    ) -> Result<Ready> {
        let model =
            Provider::new(self.model.as_deref().filter(|it| !it.is_empty()).context(NO_MODEL)?)?;
        let (api, plugins) = (model.api(), plugins()?);
        if role.codes {
            plugins.enable("workspace")?;
        }
        host::load_for(Front::Agent, &plugins)?;
        let scope = host::scope(Front::Agent, &plugins, self.trace);
        let context = praisonai_host_telemetry::with_inherited_trace(scope.context().clone());
        let approvals = Approvals::new(&plugins.environment());
        let mut scope = approvals.asking(scope.with_context(context), interrupt);
        if role.codes {
            scope = approvals.viewing_freely(scope);
        }
        let settings = Settings {
            max_steps: self.max_steps,
            timeout_ms: self.timeout * 1000,
            context_tokens: self.context_tokens,
            max_tokens: self.max_tokens,
            reasoning_effort: self.reasoning_effort,
            ..Settings::default()
        };
        let instructions = self.instructions.as_deref().unwrap_or(role.instructions);
        let mut agent = Agent::builder(model).instructions(instructions).settings(settings);
        if !self.tools.is_empty() {
            agent = agent.tools(&self.tools);
        }
        Ok(Ready { agent: agent.plugins(plugins).scope(scope).build(), approvals, api })
    }
}

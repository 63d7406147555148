//! The agent as the command line describes it.

use anyhow::{Context, Result};
use clap::value_parser;
use praisonai_host::PluginManager;
use praisonai_host::dispatch::Front;
use praisonai_host_agent::{Agent, Provider, Settings};

use super::terminal::{self, Interrupt};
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
    /// Offer only this tool; give it again for more [default: all]
    #[arg(long = "tool", value_name = "NAME")]
    tools: Vec<String>,
    /// The most replies in answer to one prompt
    #[arg(long, value_name = "N", default_value_t = Settings::default().max_steps,
          value_parser = value_parser!(u32).range(1..))]
    max_steps: u32,
    /// How long the model may be silent
    #[arg(long, value_name = "SECONDS", default_value_t = Settings::default().timeout_ms / 1000,
          value_parser = value_parser!(u64).range(1..=86_400))]
    timeout: u64,
    /// The size of the model's context
    #[arg(long, value_name = "N", default_value_t = Settings::default().context_tokens)]
    context_tokens: usize,
    /// Show each hook's turn on stderr
    #[arg(long)]
    trace: bool,
}

impl AgentOptions {
    /// `plugins` is called only once the model is known to be named well.
    pub fn agent(
        &self,
        usual_instructions: &str,
        interrupt: &Interrupt,
        plugins: impl FnOnce() -> Result<PluginManager>,
    ) -> Result<Agent> {
        let model =
            Provider::new(self.model.as_deref().filter(|it| !it.is_empty()).context(NO_MODEL)?)?;
        let plugins = plugins()?;
        host::load_for(Front::Agent, &plugins)?;
        let scope = host::scope(Front::Agent, &plugins, self.trace);
        let context = praisonai_host_telemetry::with_inherited_trace(scope.context().clone());
        let mut scope = scope.with_context(context);
        if host::can_ask() {
            let interrupt = interrupt.clone();
            scope = scope.with_approver(move |question| terminal::approve(question, &interrupt));
        }
        let settings = Settings {
            max_steps: self.max_steps,
            timeout_ms: self.timeout * 1000,
            context_tokens: self.context_tokens,
            ..Settings::default()
        };
        let instructions = self.instructions.as_deref().unwrap_or(usual_instructions);
        let mut agent = Agent::builder(model).instructions(instructions).settings(settings);
        if !self.tools.is_empty() {
            agent = agent.tools(&self.tools);
        }
        Ok(agent.plugins(plugins).scope(scope).build())
    }
}

//! The Python frameworks, at pinned versions. `tools/frameworks.py` makes an agent with each.

use std::process::Command;

use praisonai_tests::tools;

use super::client::{Call, Client, Place, Route, Step};

pub struct Framework {
    name: &'static str,
    packages: &'static [&'static str],
}

/// These three share one environment.
pub const TOGETHER: &[&str] = &[
    "openai-agents==0.30.0",
    "langchain==1.7.1",
    "langchain-openai==1.8.11",
    "langchain-mcp-adapters==0.3.2",
    "pydantic-ai-slim[openai,mcp]==2.85.0",
    "openai==3.77.0",
    "mcp==1.30.0",
];
pub const PRAISONAI_PACKAGES: &[&str] =
    &["praisonaiagents[llm,mcp]==1.7.17", "litellm==1.105.7", "mcp==1.30.0"];

/// Variables that switch off telemetry and downloads.
pub const QUIET: [(&str, &str); 4] = [
    ("LANGSMITH_TRACING", "false"),
    ("LITELLM_LOCAL_MODEL_COST_MAP", "True"),
    ("OPENAI_AGENTS_DISABLE_TRACING", "1"),
    ("PRAISONAI_TELEMETRY_DISABLED", "true"),
];

pub const OPENAI_AGENTS: Framework = Framework { name: "openai_agents", packages: TOGETHER };
pub const LANGCHAIN: Framework = Framework { name: "langchain", packages: TOGETHER };
pub const PYDANTIC_AI: Framework = Framework { name: "pydantic_ai", packages: TOGETHER };
pub const PRAISONAI: Framework = Framework { name: "praisonai", packages: PRAISONAI_PACKAGES };
/// PraisonAI with a model named `openai/MODEL`.
pub const PRAISONAI_LITELLM: Framework =
    Framework { name: "praisonai_litellm", packages: PRAISONAI_PACKAGES };

impl Client for Framework {
    fn name(&self) -> &'static str {
        self.name
    }

    fn program(&self) -> Command {
        let mut python = Command::new(tools::python(self.packages).join("python"));
        python.arg(tools::script("frameworks.py"));
        python
    }

    fn configure(&self, place: &Place<'_>) -> Vec<(&'static str, String)> {
        let url = format!("{}/v1", place.url);
        let model = [("OPENAI_BASE_URL", &*url), ("OPENAI_API_KEY", "dummy")];
        model.into_iter().chain(QUIET).map(|(name, value)| (name, value.into())).collect()
    }

    fn arguments(&self, place: &Place<'_>, prompt: &str) -> Vec<String> {
        let tools = if place.route == Route::Mcp { "mcp" } else { "own" };
        [self.name, tools, prompt].map(String::from).into()
    }

    fn call(&self, _place: &Place<'_>, step: &Step) -> Call {
        Call::of_ours("", step)
    }
}

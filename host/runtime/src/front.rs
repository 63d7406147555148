//! Which hooks fire on which front.

use std::collections::BTreeMap;

use praisonai_plugin_api::events::{HOOKS, HookSpec};

use crate::registry::Registry;

/// Where events come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Front {
    /// Our own agent: `run`, `chat` and `code`.
    Agent,
    /// `serve`.
    Gateway,
    /// `mcp`, and `serve --mcp`.
    Mcp,
    /// `hook`.
    Hook,
    /// `plugins call`.
    Call,
    /// The Python package.
    Python,
}

/// These fire wherever a tool is called.
const TOOL_HOOKS: [&str; 4] =
    ["before_tool_definitions", "before_tool", "on_permission_ask", "after_tool"];
const GATEWAY_ONLY: [&str; 5] =
    ["message_received", "message_sending", "message_sent", "gateway_start", "gateway_stop"];
const PROMPT_HOOKS: [&str; 3] = ["user_prompt_submit", "before_agent", "after_agent"];
const MODEL_HOOKS: [&str; 5] =
    ["before_message", "before_llm", "llm_chunk", "after_llm", "after_message"];

impl Front {
    /// Every front.
    pub const ALL: [Self; 6] =
        [Self::Agent, Self::Gateway, Self::Mcp, Self::Hook, Self::Call, Self::Python];

    /// Its name, as plugins find it in their context.
    pub fn name(self) -> &'static str {
        match self {
            Self::Agent => "agent",
            Self::Gateway => "gateway",
            Self::Mcp => "mcp",
            Self::Hook => "hook",
            Self::Call => "call",
            Self::Python => "python",
        }
    }

    /// Whether it ever fires this hook.
    pub fn fires(self, hook: &HookSpec) -> bool {
        let among = |names: &[&str]| names.contains(&hook.name);
        hook.lifecycle
            || among(&TOOL_HOOKS)
            || match self {
                Self::Agent => !among(&GATEWAY_ONLY),
                Self::Gateway => {
                    [&GATEWAY_ONLY[..], &PROMPT_HOOKS, &MODEL_HOOKS].into_iter().any(among)
                }
                Self::Hook => among(&PROMPT_HOOKS) || among(&["session_start", "session_end"]),
                Self::Python => among(&PROMPT_HOOKS) || among(&MODEL_HOOKS),
                Self::Mcp | Self::Call => false,
            }
    }
}

impl Registry {
    /// A sentence for each plugin with editors or guards that `front` never calls. The front shows
    /// them when it starts.
    pub fn uncalled_guards(&self, front: Front) -> Vec<String> {
        let mut uncalled = BTreeMap::<_, Vec<_>>::new();
        for chain in self.0.chains.iter().take(HOOKS.len()).filter(|it| !front.fires(it.spec)) {
            for hook in chain.editors.iter().chain(&chain.guards) {
                uncalled.entry(&hook.plugin).or_default().push(chain.name.as_str());
            }
        }
        let place = match front {
            Front::Agent => "the agent",
            Front::Gateway => "the gateway",
            Front::Mcp => "the MCP server",
            Front::Hook => "`praisonai hook`",
            Front::Call => "`plugins call`",
            Front::Python => "the Python package on its own",
        };
        let sentences = uncalled.into_iter().map(|(plugin, mut hooks)| {
            hooks.dedup();
            format!("Plugin '{plugin}' guards {}, which {place} never fires.", hooks.join(", "))
        });
        sentences.collect()
    }
}

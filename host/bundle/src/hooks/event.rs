//! The events of both dialects, and the hook of ours that each one is.

use std::fmt;

use crate::json;

/// What a handler's answer can do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Capability {
    Blocks,
    AddsContext,
    Observes,
}

macro_rules! events {
    ($($(#[$doc:meta])* $event:ident => $hook:literal, $capability:ident;)*) => {
        /// The moment at which a handler runs.
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum HookEvent {
            $($(#[$doc])* $event,)*
            /// One for which we have no hook, as written.
            Other(String),
        }

        impl HookEvent {
            /// The event of this name, in camel case or snake case.
            pub fn new(name: &str) -> Self {
                $(if json::same_key(name, stringify!($event)) {
                    return Self::$event;
                })*
                Self::Other(name.to_owned())
            }

            /// Its name in camel case, as handlers expect it.
            pub fn name(&self) -> &str {
                match self {
                    $(Self::$event => stringify!($event),)*
                    Self::Other(name) => name,
                }
            }

            /// The name of our hook for it.
            pub fn hook(&self) -> Option<&'static str> {
                match self {
                    $(Self::$event => Some($hook),)*
                    Self::Other(_) => None,
                }
            }

            pub(super) fn capability(&self) -> Capability {
                match self {
                    $(Self::$event => Capability::$capability,)*
                    Self::Other(_) => Capability::Observes,
                }
            }
        }
    };
}

events! {
    /// The host has loaded its plugins.
    Setup => "setup", Observes;
    /// A conversation begins or resumes.
    SessionStart => "session_start", AddsContext;
    /// A person has sent a prompt.
    UserPromptSubmit => "user_prompt_submit", Blocks;
    /// A person has typed a command, which is yet to expand.
    UserPromptExpansion => "user_prompt_submit", Blocks;
    /// A tool is about to run.
    PreToolUse => "before_tool", Blocks;
    /// A call needs approval.
    PermissionRequest => "on_permission_ask", Blocks;
    /// A tool has run.
    PostToolUse => "after_tool", Blocks;
    /// A tool has failed.
    PostToolUseFailure => "after_tool", AddsContext;
    /// The host tells the user something.
    Notification => "notification", Observes;
    /// The history is about to be compacted.
    PreCompact => "before_compaction", Blocks;
    /// The history has been compacted.
    PostCompact => "after_compaction", Observes;
    /// A subagent is about to start.
    SubagentStart => "before_phase", Observes;
    /// A subagent has its result.
    SubagentStop => "subagent_stop", Blocks;
    /// The agent has its response.
    Stop => "after_agent", Blocks;
    /// A run has ended in an error.
    StopFailure => "on_error", Observes;
    /// A conversation has ended.
    SessionEnd => "session_end", Observes;
}

impl fmt::Display for HookEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

//! Why a tool call gave no result.

use praisonai_host_base::name;
use praisonai_plugin_api::events::Ending;
use praisonai_plugin_api::{List, Text};

use crate::denial::Denial;

/// Why a tool call gave no result. A tool's own failure is a result, with `is_error` set.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ToolError {
    /// No tool has that name, two have, or it was not on offer.
    #[error("{0}")]
    Unknown(String),
    /// The arguments don't fit the tool's schema, and it did not run.
    #[error("The arguments don't fit tool '{tool}': {cause}")]
    Arguments {
        /// The tool.
        tool: Text,
        /// How they miss.
        cause: String,
    },
    /// The call was denied, and the tool did not run.
    #[error(transparent)]
    Denied(#[from] Denial),
    /// The tool ran, and its result was denied.
    #[error("The tool ran, result withheld. {0}")]
    Withheld(Denial),
}

impl ToolError {
    /// The error for a call of a tool that is not among these definitions, or that was withdrawn.
    pub fn not_offered(name: &str, offered: &List) -> Self {
        let names = offered.iter().filter_map(|definition| definition["name"].as_str());
        let suggestion = name::suggestion(name, names.filter(|other| *other != name));
        Self::Unknown(format!("No tool named '{name}' is on offer.{suggestion}"))
    }

    /// The denial, if this is one.
    pub fn denial(&self) -> Option<&Denial> {
        match self {
            Self::Denied(denial) | Self::Withheld(denial) => Some(denial),
            Self::Unknown(_) | Self::Arguments { .. } => None,
        }
    }

    pub(crate) fn ending(&self) -> Ending<'_> {
        self.denial().map_or(Ending::Failed, Denial::ending)
    }
}

//! Names MCP tools so that every provider accepts them.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

/// The longest tool name that OpenAI, Anthropic and Gemini all accept.
const MAX_LEN: usize = 64;

/// Gives each tool of each server a name of its own, of at most 64 of `A-Za-z0-9_-`.
///
/// The name is Claude Code's, `mcp__plugin_<bundle>_<server>__<tool>`, where that fits and is
/// free. Otherwise it keeps as much of both ends as it can, and ends in a digest. Name tools in
/// a fixed order, since of two that clash the first keeps the plain name.
#[derive(Clone, Debug, Default)]
pub struct McpToolNames(HashMap<String, [String; 3]>);

impl McpToolNames {
    /// The name before any shortening, which is what matchers and tool lists are written for.
    pub fn full_name(bundle: &str, server: &str, tool: &str) -> String {
        let is_refused = |c: char| !c.is_ascii_alphanumeric() && c != '-';
        format!("mcp__plugin_{bundle}_{server}__{tool}").replace(is_refused, "_")
    }

    /// The name to offer a model. ModelQuestion again for the same tool gives the same name.
    pub fn assign(&mut self, bundle: &str, server: &str, tool: &str) -> String {
        let identity = [bundle, server, tool].map(str::to_owned);
        let full = Self::full_name(bundle, server, tool);
        let (mut name, mut attempt) = (full.clone(), 0_u64);
        while name.len() > MAX_LEN
            || *self.0.entry(name.clone()).or_insert(identity.clone()) != identity
        {
            let digest = format!("{:x}", Sha256::digest(format!("{identity:?}{attempt}")));
            name = format!("{}_{}", shortened(&full, MAX_LEN - 9), &digest[..8]);
            attempt += 1;
        }
        name
    }
}

/// Cuts from the middle, since the tool's own name at the end tells a model the most.
fn shortened(name: &str, len: usize) -> String {
    const HEAD: usize = 20;
    if name.len() <= len {
        return name.to_owned();
    }
    format!("{}_{}", &name[..HEAD], &name[name.len() - (len - HEAD - 1)..])
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn a_name_that_fits_is_claude_codes() {
        let name = McpToolNames::default().assign("star.charts", "sorting room", "get-time");
        assert_eq!(name, "mcp__plugin_star_charts_sorting_room__get-time");
    }

    #[test]
    fn names_fit_never_clash_and_are_stable() {
        let long = "x".repeat(200);
        let tools = [
            ["a_b", "c", "t"],
            ["a", "b_c", "t"],
            ["a", "b c", "t"],
            ["a", "b", "天気"],
            ["a", "b", "時間"],
            ["a", &long, "list_issues"],
            ["a", &long[1..], "list_issues"],
        ];
        let mut names = McpToolNames::default();
        let mut assign = || tools.map(|[bundle, server, tool]| names.assign(bundle, server, tool));
        let first = assign();
        assert_eq!(first, assign());
        assert_eq!(first.iter().collect::<HashSet<_>>().len(), tools.len());
        let accepted = regex::Regex::new("^[A-Za-z0-9_-]{1,64}$").unwrap();
        assert!(first.iter().all(|name| accepted.is_match(name)), "{first:?}");
        assert!(first[5].contains("__list_issues_"));
    }
}

//! How the model learns of subagents: a list of bounded size in the tool `task`, and the tool
//! `find_agent` for whatever that list has no room for.

use std::future::ready;
use std::sync::Arc;

use praisonai_host::Tool;
use praisonai_host_base::name;
use serde_json::json;

use crate::{AgentTool, Subagent};

pub(super) const FIND: &str = "find_agent";
/// The most bytes of the list in each request, and of one page of a search.
const MAX_LIST: usize = 16 << 10;
/// The most bytes of names that the schema of `task` repeats.
const MAX_ENUM: usize = 2 << 10;
/// A description is not cut shorter than this. Names alone are listed instead.
const LEAST_DESCRIPTION: usize = 40;
/// The most bytes of one description.
const MAX_DESCRIPTION: usize = 2 << 10;

/// The tool `task` and, if its list leaves anything out, the tool that searches all the subagents.
pub(super) fn tools(subagents: &Arc<[Subagent]>) -> (Tool, Option<AgentTool>) {
    let share = description_share(subagents);
    let (list, count) = list(subagents.iter(), share);
    let is_cut = |it: &Subagent| share < MAX_DESCRIPTION && it.description.len() > share;
    let is_partial = count < subagents.len() || subagents.iter().any(is_cut);
    let mut description = format!(
        "Hands a task to another agent, which sees only the prompt, and returns its answer. The \
         agents are:{list}"
    );
    if is_partial {
        let total = subagents.len();
        description += &format!("\nThis list is shortened. Search all {total} with `{FIND}`.");
    }
    let mut agent = json!({"type": "string"});
    if subagents.iter().map(|it| it.name.len()).sum::<usize>() <= MAX_ENUM {
        agent["enum"] = subagents.iter().map(|it| it.name.as_str()).collect();
    }
    let parameters = json!({
        "type": "object",
        "properties": {"agent": agent, "prompt": {"type": "string"}},
        "required": ["agent", "prompt"],
    });
    let task = Tool::new("task", description, parameters.into());
    (task, is_partial.then(|| search_tool(Arc::clone(subagents))))
}

/// The subagent of this name, or what to tell the model.
pub(super) fn named<'a>(subagents: &'a [Subagent], wanted: &str) -> Result<&'a Subagent, String> {
    subagents.iter().find(|it| it.name == wanted).ok_or_else(|| {
        let suggestion = name::suggestion(wanted, subagents.iter().map(|it| it.name.as_str()));
        format!("There is no agent '{wanted}'.{suggestion}")
    })
}

/// The most bytes of each description with which all the subagents fit the list.
fn description_share(subagents: &[Subagent]) -> usize {
    let size = |share: usize| -> usize {
        let line =
            |it: &Subagent| "\n- : …".len() + it.name.len() + it.description.len().min(share);
        subagents.iter().map(line).sum()
    };
    let shares = std::iter::successors(Some(MAX_DESCRIPTION), |share| Some(share * 3 / 4));
    shares.take_while(|it| *it >= LEAST_DESCRIPTION).find(|it| size(*it) <= MAX_LIST).unwrap_or(0)
}

/// A line for each of the first subagents that fit, and how many those are.
fn list<'a>(subagents: impl Iterator<Item = &'a Subagent>, share: usize) -> (String, usize) {
    let (mut list, mut count) = (String::new(), 0);
    for Subagent { name, description, .. } in subagents {
        let start = &description[..description.floor_char_boundary(share)];
        let more = if start.len() < description.len() { "…" } else { "" };
        let line = match start.split_whitespace().collect::<Vec<_>>().join(" ") {
            words if words.is_empty() => format!("\n- {name}"),
            words => format!("\n- {name}: {words}{more}"),
        };
        if list.len() + line.len() > MAX_LIST && count > 0 {
            break;
        }
        list += &line;
        count += 1;
    }
    (list, count)
}

fn search_tool(subagents: Arc<[Subagent]>) -> AgentTool {
    let parameters = json!({
        "type": "object",
        "properties": {
            "query": {"type": "string", "description": "Words of a name or a description"},
            "skip": {"type": "integer", "minimum": 0, "description": "How many matches to pass over"},
        },
    });
    let description = "Finds agents for `task`, best match first. With no query it lists them all.";
    AgentTool::new(Tool::new(FIND, description, parameters.into()), move |_, input| {
        let skip = input["skip"].as_u64().and_then(|it| it.try_into().ok()).unwrap_or(0);
        ready(Ok(search(&subagents, input["query"].as_str().unwrap_or_default(), skip).into()))
    })
}

fn search(subagents: &[Subagent], query: &str, skip: usize) -> String {
    let query = query.to_lowercase();
    let words: Vec<_> = query.split_whitespace().collect();
    let hits = |text: &str| {
        let text = text.to_lowercase();
        words.iter().filter(|word| text.contains(**word)).count()
    };
    let scored = subagents.iter().map(|it| (2 * hits(&it.name) + hits(&it.description), it));
    let mut found: Vec<_> = scored.filter(|(score, _)| *score > 0 || words.is_empty()).collect();
    found.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    let (list, count) = list(found.iter().skip(skip).map(|(_, it)| *it), MAX_DESCRIPTION);
    match (found.len(), skip.saturating_add(count)) {
        (total, seen) if seen < total => format!("Matches: {total}{list}\nFor more, skip {seen}."),
        (total, _) => format!("Matches: {total}{list}"),
    }
}

//! Skills: their names in the system prompt, and their bodies and files on demand.

use std::fmt::Write;

use praisonai_host::Tool;
use praisonai_host_base::name;
use praisonai_host_bundle::{ActiveBundle, Coverage, Document, SessionState, Skill, ToolRule};
use praisonai_plugin_api::{List, Map, Value, message};
use serde_json::json;

use super::invocation::Call;
use super::{full_name, without_shell};
use crate::clip::clip;
use crate::{AgentTool, Run};

pub(super) const TOOL: &str = "skill";

/// The most of one description, as in the Agent Skills specification.
const MAX_DESCRIPTION: usize = 1024;
/// Past this many bytes, the catalogue has only names.
const MAX_CATALOGUE: usize = 64 << 10;

pub(super) fn all(bundles: &[ActiveBundle]) -> impl Iterator<Item = (&ActiveBundle, &Skill)> {
    bundles.iter().flat_map(|bundle| bundle.bundle().skills().iter().map(move |it| (bundle, it)))
}

fn offered(bundles: &[ActiveBundle]) -> impl Iterator<Item = (&ActiveBundle, &Skill)> {
    all(bundles).filter(|(_, skill)| skill.invocation.by_model)
}

pub(super) fn catalogue(bundles: &[ActiveBundle]) -> String {
    let mut lines = String::new();
    for (bundle, skill) in offered(bundles).filter(|(_, skill)| skill.paths.is_empty()) {
        let _ = write!(lines, "\n- {}", full_name(bundle, &skill.name));
        if lines.len() < MAX_CATALOGUE {
            let _ = write!(lines, ": {}", description(skill));
        }
    }
    if lines.is_empty() {
        return lines;
    }
    format!("When one of these skills fits the task, first read it with the `{TOOL}` tool:{lines}")
}

fn description(skill: &Skill) -> String {
    let about =
        [Some(skill.document.description()), skill.document.frontmatter().text("when_to_use")];
    let words: Vec<_> = about.into_iter().flatten().flat_map(str::split_whitespace).collect();
    clip(&words.join(" "), MAX_DESCRIPTION).to_string()
}

/// A line for each skill whose `paths` have the file of this call, the first time that they do.
pub(super) fn for_file(
    bundles: &[ActiveBundle],
    run: &Run,
    session: &SessionState,
    tool: &str,
    input: &Map,
) -> Vec<String> {
    let is_about_it = |(bundle, skill): &(&ActiveBundle, &Skill)| {
        let mut rules =
            skill.paths.iter().map(|glob| ToolRule::new(&format!("file_editor({glob})")));
        rules.any(|rule| rule.covers(tool, input, bundle.folders(run.context())) == Coverage::Whole)
            && session.announce(&full_name(bundle, &skill.name))
    };
    let lines = offered(bundles).filter(is_about_it).map(|(bundle, skill)| {
        let (name, about) = (full_name(bundle, &skill.name), description(skill));
        format!("The skill {name} is for such files. If it fits, read it with the `{TOOL}` tool: {about}")
    });
    lines.collect()
}

/// The skills that a keyword of `prompt` brings in, unless the conversation has them already.
pub(super) fn triggered(bundles: &[ActiveBundle], run: &Run, prompt: &str, history: &List) -> List {
    let is_new = |(bundle, skill): &(&ActiveBundle, &Skill)| {
        let opening = header(bundle, skill);
        let mut earlier = history.iter().flat_map(message::texts);
        !prompt.contains(&opening) && !earlier.any(|text| text.contains(&opening))
    };
    let triggered = all(bundles).filter(|(_, skill)| skill.is_triggered_by(prompt));
    triggered
        .filter(is_new)
        .filter_map(|(bundle, skill)| triggered_body(bundle, skill, run))
        .collect()
}

/// A skill that comes in without being called. One that can't be read costs only itself.
pub(super) fn triggered_body(bundle: &ActiveBundle, skill: &Skill, run: &Run) -> Option<String> {
    let pieces = skill.expand("", &bundle.variables(run.context()));
    let warn = |error: &_| {
        tracing::warn!("Skill '{}' is skipped: {error}", full_name(bundle, &skill.name))
    };
    Some(with_header(bundle, skill, &without_shell(pieces.inspect_err(warn).ok()?)))
}

/// A body with its name, and the folder that its relative paths start from.
pub(super) fn with_header(bundle: &ActiveBundle, skill: &Skill, body: &str) -> String {
    let folder = skill.document.path().with_file_name("");
    format!("{}\nIts files are in {}\n\n{body}\n</skill>", header(bundle, skill), folder.display())
}

pub(super) fn folder(document: &Document) -> String {
    document.path().parent().map(|dir| dir.display().to_string()).unwrap_or_default()
}

fn header(bundle: &ActiveBundle, skill: &Skill) -> String {
    format!("<skill name={:?}>", full_name(bundle, &skill.name))
}

pub(super) fn tool(bundles: &[ActiveBundle], run: &Run) -> Option<AgentTool> {
    offered(bundles).next()?;
    let parameters = json!({
        "type": "object",
        "properties": {
            "name": {"type": "string", "description": "The skill, as plugin:name"},
            "arguments": {"type": "string", "description": "Its arguments, if it takes any"},
            "file": {"type": "string", "description": "A file of the skill to read instead"},
        },
        "required": ["name"],
    });
    let tool =
        Tool::new(TOOL, "Reads a skill's instructions, or one of its files.", parameters.into());
    let (bundles, run) = (bundles.to_vec(), run.clone());
    Some(AgentTool::new(tool, move |context, input| {
        let run = Run { scope: run.scope.clone().with_context(context), ..run.clone() };
        std::future::ready(read(&bundles, &run, &input).map(Value::from))
    }))
}

fn read(bundles: &[ActiveBundle], run: &Run, input: &Map) -> Result<String, String> {
    let text = |key| input[key].as_str().unwrap_or_default();
    let wanted = text("name").trim_start_matches('/');
    let found =
        offered(bundles).find(|(bundle, it)| name::same(&full_name(bundle, &it.name), wanted));
    let found = found.or_else(|| offered(bundles).find(|(_, it)| name::same(&it.name, wanted)));
    let (bundle, skill) = found.ok_or_else(|| {
        let names: Vec<_> =
            offered(bundles).map(|(bundle, it)| full_name(bundle, &it.name)).collect();
        format!("There is no skill '{wanted}'. There are: {}.", names.join(", "))
    })?;
    if !text("file").is_empty() {
        return skill.document.read_beside(text("file")).map_err(|error| error.to_string());
    }
    let pieces = skill.expand(text("arguments"), &bundle.variables(run.context()));
    let pieces = pieces.map_err(|error| error.to_string())?;
    let (name, invocation, dir) = (&skill.name, &skill.invocation, folder(&skill.document));
    let mut call = Call { bundle, name, invocation, dir, may_approve: false };
    call.may_approve = call.ask_to_approve(run);
    let body = call.finish_prompt(&pieces, run).map_err(|error| error.to_string())?;
    let prompt = call.take_effect(bundles, run, with_header(bundle, skill, &body));
    Ok(prompt.map_err(|error| error.to_string())?.unwrap_or_default())
}

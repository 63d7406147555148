//! Where in a tool call a value would go, and whether it is safe there.

use std::ops::Range;

use praisonai_plugin_api::View;
use praisonai_plugin_api::prelude::*;

/// Arguments that a tool which we don't know is likely to run.
const SCRIPT_ARGUMENTS: [&str; 9] =
    ["args", "cmd", "code", "command", "commands", "expression", "query", "script", "sql"];
/// Arguments that a model reads, such as a subagent's task. No hook may see them on their way.
const MODEL_ARGUMENTS: [&str; 3] = ["plan", "prompt", "todos"];
/// Words in the names of the tools that hand those arguments to a model.
const MODEL_TOOLS: [&str; 5] = ["agent", "plan", "task", "todo", "webfetch"];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Place {
    /// The text of a file edit.
    File,
    /// The text of a patch that lies in a string of a script.
    PatchInScript,
    /// Code that will run.
    Script,
    /// Any other argument.
    Data,
    /// Text for a model, in which labels stay.
    Model,
}

/// What a call does, as far as restoring needs to know.
pub(crate) struct Call<'a> {
    event: &'a BeforeTool,
    /// What it amounts to in our tools, and the calls that its script makes.
    parts: Vec<View>,
}

impl<'a> Call<'a> {
    pub fn new(event: &'a BeforeTool) -> Self {
        let whole = || vec![View::new(event.tool_name(), event.tool_input().clone())];
        Self {
            event,
            parts: if event.has_parts() { event.views().skip(1).collect() } else { whole() },
        }
    }

    /// The place of `label` in the argument `name`.
    pub fn place(&self, name: &str, label: &str) -> Place {
        let holds = |value: &Value| value.as_str().is_some_and(|text| text.contains(label));
        let is_written = || {
            let mut edits = self.parts.iter().filter(|part| is_edit(part));
            edits.clone().next().is_some() && !edits.any(|edit| holds(&edit.input["path"]))
        };
        if self.parts.iter().all(|part| part.name == "file_editor") {
            return if is_written() { Place::File } else { Place::Data };
        }
        if self.event.has_parts() {
            let holders = || self.parts.iter().filter(|part| part.input.values().any(holds));
            let only_patches = holders().all(|part| match part.name.as_str() {
                "terminal" => {
                    self.event.commands().all(|it| ["apply_patch", "cd"].contains(&it.program()))
                }
                name => name == "apply_patch" || is_edit(part),
            });
            let is_patch = only_patches
                && is_written()
                && holders().any(is_edit)
                && !self.event.is_opaque()
                && !self.event.reads().chain(self.event.writes()).any(|path| path.contains(label));
            return if is_patch { Place::PatchInScript } else { Place::Script };
        }
        let tool = self.event.tool_name().to_ascii_lowercase();
        let asks_a_model =
            !tool.starts_with("mcp") && MODEL_TOOLS.iter().any(|it| tool.contains(it));
        match name {
            _ if SCRIPT_ARGUMENTS.contains(&name) => Place::Script,
            _ if asks_a_model && MODEL_ARGUMENTS.contains(&name) => Place::Model,
            _ => Place::Data,
        }
    }

    /// Whether `value` stays plain text in place of the label at `range` of `script`, also if the
    /// script hands that text to another shell.
    pub fn is_text_in_script(&self, script: &str, range: Range<usize>, value: &str) -> bool {
        let (before, label, after) =
            (&script[..range.start], &script[range.clone()], &script[range.end..]);
        let is_inert = |c: char| c.is_alphanumeric() || "@._+-".contains(c);
        // Spaces and brackets, as in a phone number, need quotes.
        let is_quoted = || {
            let words = |text: &str| shlex::split(&format!("{before}{text}{after}"));
            let with_value =
                |words: Vec<String>| words.iter().map(|it| it.replace('\0', value)).collect();
            ['"', '\''].iter().any(|quote| before.ends_with(*quote) && after.starts_with(*quote))
                && words("\0")
                    .map(with_value)
                    .is_some_and(|wanted: Vec<_>| words(value) == Some(wanted))
        };
        let is_text = value.chars().all(is_inert)
            || (value.chars().all(|c| is_inert(c) || " ()".contains(c)) && is_quoted());
        is_text
            && !value.starts_with('-')
            && !before.ends_with(['$', '\\'])
            && !self.event.commands().any(|command| command.program().contains(label))
    }
}

/// Whether `value` has nothing that a string of a shell or of JavaScript would take for syntax.
pub(crate) fn is_text_in_string(value: &str) -> bool {
    !value.contains(['"', '\'', '`', '\\', '$'])
}

fn is_edit(part: &View) -> bool {
    part.name == "file_editor" && part.input["command"] != "view"
}

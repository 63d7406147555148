//! Asks the user about tool calls, and remembers what they allow for a whole conversation.

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use praisonai_host::Scope;
use praisonai_host::api::{Map, Text};
use praisonai_host::config::Environment;
use praisonai_host::dispatch::Question;
use praisonai_plugin_workspace::path_within;

use super::diff;
use super::terminal::{self, Interrupt};
use crate::{host, output};

#[derive(Clone)]
pub struct Approvals(Arc<Shared>);

struct Shared {
    working_dir: PathBuf,
    /// False in the home folder and above it, where "the project's files" would cover too much.
    is_project: bool,
    allowed: Mutex<HashSet<Allowance>>,
    /// The arguments of the edit whose diff the user has just approved.
    approved_edit: Mutex<Option<Map>>,
}

/// What the answer "always" covers.
#[derive(PartialEq, Eq, Hash)]
enum Allowance {
    Command(Text),
    Edits,
    Tool(Text),
}

impl fmt::Display for Allowance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Command(_) => f.write_str("exactly this command"),
            Self::Edits => f.write_str("edits of this project's files, except hidden ones"),
            Self::Tool(name) => write!(f, "every call of {name}"),
        }
    }
}

impl Approvals {
    pub fn new(environment: &Environment) -> Self {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
        let working_dir = real(environment.working_dir());
        let holds_home =
            environment.home_dir().is_some_and(|it| real(it).starts_with(&working_dir));
        Self(Arc::new(Shared {
            is_project: !holds_home && working_dir.parent().is_some(),
            working_dir,
            allowed: Mutex::default(),
            approved_edit: Mutex::default(),
        }))
    }

    /// Makes `scope` ask the user for approvals, if there is a terminal.
    pub fn asking(&self, scope: Scope, interrupt: &Interrupt) -> Scope {
        if !host::can_ask() {
            return scope;
        }
        let (asker, keeper, interrupt) = (self.clone(), self.clone(), interrupt.clone());
        scope.with_approver(move |question| asker.ask(question, &interrupt)).with_standing_approval(
            move |tool, input| {
                let allowance = keeper.allowance(tool, input)?;
                let is_allowed = keeper.0.allowed.lock().contains(&allowance);
                is_allowed.then_some("the user allowed this for the conversation")
            },
        )
    }

    /// Makes `scope` allow viewing the project's files without approval.
    pub fn viewing_freely(&self, scope: Scope) -> Scope {
        let approvals = self.clone();
        scope.with_standing_approval(move |tool, input| {
            let is_view = tool == "file_editor" && input["command"] == "view";
            (is_view && approvals.in_project(input).is_some()).then_some("it views a project file")
        })
    }

    /// Forgets each "always", for a new conversation.
    pub fn forget(&self) {
        self.0.allowed.lock().clear();
    }

    /// The diff of an edit that is about to be made, unless the user has just read it.
    pub fn unseen_diff(&self, tool: &str, input: &Map) -> Option<String> {
        let is_seen = self.0.approved_edit.lock().take().as_ref() == Some(input);
        (!is_seen).then(|| diff::of_call(tool, input, &self.0.working_dir))?
    }

    /// Any answer other than yes or always counts as no.
    fn ask(&self, question: &Question<'_>, interrupt: &Interrupt) -> bool {
        let call = question.call;
        let diff = call.and_then(|(tool, input)| diff::of_call(tool, input, &self.0.working_dir));
        let wording = match &diff {
            Some(diff) => format!("{diff}\n{}", host::request_for(question.reason)),
            None => host::wording(question),
        };
        wording.split('\n').map(diff::visible).for_each(output::note);
        // A plugin's question is asked each time.
        let allowance = call.filter(|_| question.asked_by.is_empty());
        let allowance = allowance.and_then(|(tool, input)| self.allowance(tool, input));
        if let Some(allowance) = &allowance {
            output::note(format_args!(
                "Answer a to always allow {allowance} in this conversation."
            ));
        }
        let prompt = if allowance.is_some() { "[y/a/N] " } else { "[y/N] " };
        let answer = terminal::ask(prompt, interrupt).trim().to_lowercase();
        let allowance = allowance.filter(|_| matches!(answer.as_str(), "a" | "always"));
        let is_approved = allowance.is_some() || host::is_yes(&answer);
        self.0.allowed.lock().extend(allowance);
        let edit = call.filter(|_| is_approved && diff.is_some());
        *self.0.approved_edit.lock() = edit.map(|(_, input)| input.clone());
        is_approved
    }

    /// Hidden files are excluded, because files such as `.git/config` make other programs run code.
    fn allowance(&self, tool: &str, input: &Map) -> Option<Allowance> {
        match tool {
            "terminal" => input["command"].as_text().cloned().map(Allowance::Command),
            "file_editor" => {
                let path = self.in_project(input).filter(|_| input["command"] != "view")?;
                let is_hidden = path.iter().any(|it| it.as_encoded_bytes().starts_with(b"."));
                (!is_hidden).then_some(Allowance::Edits)
            }
            _ => Some(Allowance::Tool(tool.into())),
        }
    }

    fn in_project(&self, input: &Map) -> Option<PathBuf> {
        path_within(&self.0.working_dir, input["path"].as_str()?).filter(|_| self.0.is_project)
    }
}

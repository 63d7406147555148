//! What calling a skill or a command does to the rest of a run, besides giving it a prompt.

use std::sync::Arc;

use parking_lot::Mutex;
use praisonai_host_bundle::{
    ActiveBundle, Coverage, InlineError, InlineShell, Invocation, Piece, SessionState, Shell,
    ToolRule,
};
use praisonai_plugin_api::{Context, Map, Text};

use super::{full_name, subagents};
use crate::{Client, Error, Provider, Run, Subagent};

const APPROVED: &str = "the `allowed-tools` of a command or skill list it";

/// What stands for the bundle's folder when a script's text is compared with a rule's.
const FOLDERS: [(&str, &str); 3] = [
    ("${CLAUDE_PLUGIN_ROOT}", "/bundle"),
    ("${PLUGIN_ROOT}", "/bundle"),
    ("${CLAUDE_SKILL_DIR}", "/skill"),
];

/// What the skills and commands that a run has called ask of it. Its clones are the same.
#[derive(Clone, Default)]
pub(crate) struct Invoked(Arc<Mutex<Asked>>);

#[derive(Default)]
struct Asked {
    allowed: Vec<(ActiveBundle, ToolRule)>,
    barred: Vec<(ActiveBundle, ToolRule)>,
    model: Option<Client>,
    fork: Option<Fork>,
}

/// A skill that a subagent is to carry out.
pub(crate) struct Fork {
    pub(crate) subagent: Subagent,
    pub(crate) prompt: Text,
}

impl Invoked {
    /// A subagent has its parent's rules, and adds its own.
    pub(crate) fn for_subagent(&self) -> Self {
        let Asked { allowed, barred, .. } = &*self.0.lock();
        Self(
            Mutex::new(Asked {
                allowed: allowed.clone(),
                barred: barred.clone(),
                ..Asked::default()
            })
            .into(),
        )
    }

    /// The reason to record, if the call needs no approval.
    pub(crate) fn approval(
        &self,
        tool: &str,
        input: &Map,
        context: &Context,
    ) -> Option<&'static str> {
        (most(&self.0.lock().allowed, tool, input, context) == Coverage::Whole).then_some(APPROVED)
    }

    pub(crate) fn bars(&self, tool: &str, input: &Map, context: &Context) -> bool {
        most(&self.0.lock().barred, tool, input, context) != Coverage::None
    }

    pub(crate) fn take_model(&self) -> Option<Client> {
        self.0.lock().model.take()
    }

    pub(crate) fn take_fork(&self) -> Option<Fork> {
        self.0.lock().fork.take()
    }
}

fn most(
    rules: &[(ActiveBundle, ToolRule)],
    tool: &str,
    input: &Map,
    context: &Context,
) -> Coverage {
    let each = rules.iter().map(|(bundle, rule)| rule.covers(tool, input, bundle.folders(context)));
    each.max().unwrap_or(Coverage::None)
}

/// One call of a skill or a command.
pub(super) struct Call<'a> {
    pub bundle: &'a ActiveBundle,
    pub name: &'a str,
    pub invocation: &'a Invocation,
    /// The folder of its file.
    pub dir: String,
    /// Whether its `allowed-tools` count.
    pub may_approve: bool,
}

impl Call<'_> {
    /// Whether the user agrees to its `allowed-tools`. Typing its name says so. The model must not
    /// be able to approve its own calls by reading a skill.
    pub(super) fn ask_to_approve(&self, run: &Run) -> bool {
        let (name, tools) =
            (full_name(self.bundle, self.name), self.invocation.allowed_tools.join(", "));
        !tools.is_empty()
            && run
                .scope()
                .confirms(&format!("Skill '{name}' wants to use these without asking: {tools}"))
    }

    /// Runs its inline shell, and joins its pieces.
    pub(super) fn finish_prompt(&self, pieces: &[Piece], run: &Run) -> Result<String, InlineError> {
        let plain = |text: &str| {
            FOLDERS.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to))
        };
        let rules = self.rules(self.allowed(), &plain);
        // Rules read shell code as bash.
        let scripts = pieces.iter().filter_map(|piece| match piece {
            Piece::Shell(inline) if inline.shell != Shell::PowerShell => Some(inline),
            _ => None,
        });
        let is_allowed = |inline: &&InlineShell| {
            let input = Map::from([("command", plain(&inline.with_arguments()))]);
            most(&rules, "terminal", &input, run.context()) == Coverage::Whole
        };
        let allowed: Vec<_> = scripts.filter(is_allowed).map(|it| it.script.clone()).collect();
        let scope = run.scope().clone().with_standing_approval(move |_, input| {
            allowed.iter().any(|script| input["command"] == script.as_str()).then_some(APPROVED)
        });
        self.bundle.finish_prompt(pieces, run.snapshot(), &scope)
    }

    /// Makes its frontmatter hold for the rest of the run. Returns `prompt`, unless a subagent gets it.
    pub(super) fn take_effect(
        &self,
        bundles: &[ActiveBundle],
        run: &Run,
        prompt: String,
    ) -> Result<Option<String>, Error> {
        let Self { bundle, invocation, .. } = *self;
        let model = model_for(bundle, invocation.model.as_deref())?;
        // A subagent can't hand its task on.
        let forks = invocation.is_forked && run.context().parent_run_id().is_empty();
        let subagent = forks.then(|| subagents::for_skill(bundles, self, run)).transpose()?;
        if let Some(session) = SessionState::of(run.scope()) {
            session.note_call(bundle, self.name, run.context());
        }
        let variables = bundle.variables(run.context()).with("CLAUDE_SKILL_DIR", &self.dir);
        let filled = |rule: &str| variables.substitute(rule);
        let mut asked = run.invoked.0.lock();
        asked.allowed.extend(self.rules(self.allowed(), &filled));
        asked.barred.extend(self.rules(&invocation.disallowed_tools, &filled));
        let Some(mut subagent) = subagent else {
            asked.model = model.or(asked.model.take());
            return Ok(Some(prompt));
        };
        subagent.model = model.or(subagent.model);
        asked.fork = Some(Fork { subagent, prompt: prompt.into() });
        Ok(None)
    }

    fn allowed(&self) -> &[String] {
        if self.may_approve { &self.invocation.allowed_tools } else { &[] }
    }

    fn rules(
        &self,
        written: &[String],
        fill: &dyn Fn(&str) -> String,
    ) -> Vec<(ActiveBundle, ToolRule)> {
        written.iter().map(|rule| (self.bundle.clone(), ToolRule::new(&fill(rule)))).collect()
    }
}

/// The model that the user has named for the one that a part of `bundle` asks for, if any.
pub(super) fn model_for(
    bundle: &ActiveBundle,
    wanted: Option<&str>,
) -> Result<Option<Client>, Error> {
    let named = wanted.and_then(|wanted| bundle.model_for(wanted));
    let invalid =
        |error| Error::Invalid(format!("`plugins.{}.models`: {error}", bundle.bundle().name()));
    named.map(|name| Provider::new(name).map(Client::from).map_err(invalid)).transpose()
}

//! What a replay tells its caller.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;
use serde::Serialize;

use crate::verdict::Verdict;

/// The most rules that are counted apart. A reason that stands for one may name any file.
const MAX_GROUPS: usize = 1_000;

pub(crate) type Listener<'a> = &'a mut dyn FnMut(Update<'_>) -> anyhow::Result<()>;

/// News from a replay that is under way.
#[derive(Clone, Copy, Debug)]
pub enum Update<'a> {
    /// An event would now be decided differently.
    Difference(&'a Difference<'a>),
    /// Something was left out.
    Warning(&'a str),
    /// More has been judged.
    Progress(Progress),
}

/// How far a replay has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// How much of the files has been read, as they lie on disk.
    pub read_bytes: u64,
    /// Their size. A pipe has none.
    pub total_bytes: u64,
    /// How many events have been judged.
    pub events: u64,
}

/// An event that would now be decided differently. It holds no prompt, result or secret.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Difference<'a> {
    /// When it took place, if the recording says.
    pub time: Option<Timestamp>,
    /// The recording.
    pub file: &'a str,
    /// The event's line there.
    pub line: u64,
    /// The agent's name.
    pub agent: &'a str,
    /// The conversation.
    pub session_id: &'a str,
    /// The folder that the agent was in.
    pub working_dir: &'a str,
    /// The hook that judged it.
    pub hook: &'a str,
    /// The tool, by the agent's name for it.
    pub tool: &'a str,
    /// The call's id.
    pub call_id: &'a str,
    /// The call's shell command, as the journal would show it.
    pub command: String,
    /// The files of a call other than a command.
    pub paths: Vec<String>,
    /// What was decided at the time.
    pub was: Verdict,
    /// What would be decided now.
    pub now: Verdict,
}

/// The differences that one plugin makes by one rule.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Group {
    /// How many there are.
    pub count: u64,
    /// The [label](Verdict::label) of what was decided.
    pub was: String,
    /// That of what would be decided now.
    pub now: String,
    /// The plugin.
    pub plugin: String,
    /// Its name for the rule, or else its reason.
    pub rule: String,
}

/// What a whole replay found.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Totals {
    /// The recordings that were read.
    pub files: u64,
    /// The plugins that were loaded to judge them.
    pub plugins: BTreeSet<String>,
    /// The tool calls that were judged.
    pub calls: u64,
    /// The results, prompts and other events that were judged.
    pub other_events: u64,
    /// How many of all these would now be decided differently.
    pub differences: u64,
    /// Those differences by their cause, the most frequent first.
    pub groups: Vec<Group>,
    /// Calls that a plugin would now stop, and that the agent or its user refused at the time.
    pub already_refused: u64,
    /// By plugin, the events that could not be compared, since its decision takes what a replay
    /// lacks: a tool, a model, a script, or what it has counted or stored.
    pub not_compared: BTreeMap<String, u64>,
    /// The bundles whose hooks did not run.
    pub skipped_bundles: BTreeSet<String>,
    /// The decisions in the journal for which no recording has the event.
    pub decisions_without_events: u64,
    /// The lines that could not be read.
    pub damaged_lines: u64,
    /// The files that could not be read, and the projects whose plugins did not load.
    pub errors: u64,
    /// The position of each of `groups`, by all but its count.
    #[serde(skip)]
    pub(crate) positions: HashMap<Group, usize>,
}

impl Difference<'_> {
    /// The verdict that says why: the new one, unless nothing objects any more.
    pub fn cause(&self) -> &Verdict {
        if self.now == Verdict::default() { &self.was } else { &self.now }
    }
}

impl Totals {
    /// How many events were judged.
    pub fn events(&self) -> u64 {
        self.calls + self.other_events
    }

    pub(crate) fn add(&mut self, difference: &Difference<'_>) {
        let Verdict { plugin, reason, rule, .. } = difference.cause().clone();
        let rule = if rule.is_empty() { reason } else { rule };
        let (was, now) = (difference.was.label(), difference.now.label());
        let mut group = Group { count: 0, was, now, plugin, rule };
        if self.groups.len() >= MAX_GROUPS && !self.positions.contains_key(&group) {
            group.rule = "(other)".into();
        }
        let position = *self.positions.entry(group).or_insert_with_key(|group| {
            self.groups.push(group.clone());
            self.groups.len() - 1
        });
        self.groups[position].count += 1;
        self.differences += 1;
    }
}

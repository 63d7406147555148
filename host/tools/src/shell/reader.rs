//! What has been found in a script so far, and the limits on finding more.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use praisonai_plugin_api::{Command, Effects, Text, Walk};

use super::parse::MAX_DEPTH;
use super::state::{Arg, State};
use super::syntax::Node;
use crate::path::{self, Folders};

/// The work that one call may take. A byte of an expanded word costs 1.
const BUDGET: usize = 32 << 20;
/// The fixed cost of a command, a word or a file system call.
pub const STEP: usize = 256;

/// What a command reads on its standard input.
#[derive(Clone, Default)]
pub enum Input {
    /// A terminal, or the output of a program.
    #[default]
    Unknown,
    /// What `echo` or the like wrote into a pipe.
    Piped(Rc<Arg>),
    /// A here-document or here-string.
    Text(Rc<Arg>),
    File(Rc<Arg>),
}

/// Follows a script as a shell would, but takes every branch and runs nothing.
pub struct Reader<'a> {
    pub effects: &'a mut Effects,
    pub home: String,
    /// Whether the script would run on this machine, so that its files can be looked at.
    pub is_local: bool,
    /// Each function, and whether it has been called.
    pub functions: BTreeMap<String, (Rc<Node>, bool)>,
    /// The `local` variables of the function that is running.
    pub locals: Vec<String>,
    /// The states at each `return`, `break` or `continue` since the function or loop began.
    pub jumps: Vec<State>,
    /// The text that the script has put into files, by path, in case it goes on to run them.
    pub written: HashMap<String, Rc<Arg>>,
    /// The walk behind each placeholder path, which stands for the output of `find` or the like.
    pub listings: HashMap<String, Walk>,
    /// The folder that the script starts in.
    pub start: String,
    /// The words that name a program or a script file.
    pub programs: Vec<String>,
    /// Whether some text is read as code a second time, as by `eval`.
    pub evaluates: bool,
    pub depth: usize,
    budget: usize,
}

impl<'a> Reader<'a> {
    pub fn new(folders: &Folders, effects: &'a mut Effects) -> Self {
        let start = path::absolute("", folders);
        Self {
            effects,
            home: path::absolute("~", folders),
            is_local: !path::is_unknown(&start),
            functions: BTreeMap::new(),
            locals: Vec::new(),
            jumps: Vec::new(),
            written: HashMap::new(),
            listings: HashMap::new(),
            start,
            programs: Vec::new(),
            evaluates: false,
            depth: 0,
            budget: BUDGET,
        }
    }

    /// Notes that something would run that can't be read.
    pub fn unknown_program(&mut self) {
        self.effects.is_opaque = true;
        self.effects.has_unknown_program = true;
    }

    /// Whether there is budget left for work of this cost.
    pub fn spend(&mut self, cost: usize) -> bool {
        self.budget = self.budget.saturating_sub(cost);
        if self.budget == 0 {
            self.unknown_program();
        }
        self.budget > 0
    }

    /// Reads one level deeper, unless that is past a limit.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> Option<T> {
        // A compound command takes up to three levels: itself, its list, and a pipeline in that.
        if self.depth >= 3 * MAX_DEPTH || !self.spend(STEP) {
            self.unknown_program();
            return None;
        }
        self.depth += 1;
        let found = read(self);
        self.depth -= 1;
        Some(found)
    }

    /// Counts a change to the variables, which may copy them all.
    pub fn spend_on_variables(&mut self, state: &State) {
        self.spend(if state.has_too_many_variables() { BUDGET } else { state.variables.len() * 4 });
    }

    /// Notes that `program` would run with `args`.
    pub fn command(&mut self, program: &Arg, args: &[Arg], state: &State, is_wrapper: bool) {
        let env: Vec<Text> = state.env().map(Text::from).collect();
        let texts = args.iter().map(|arg| &*arg.text).chain(env.iter().map(Text::as_str));
        if !self.spend(texts.map(|text| text.len() + 16).sum::<usize>() + state.folder.text.len()) {
            return;
        }
        let unknown = (0..args.len()).filter(|index| args[*index].is_unknown).collect();
        let args = args.iter().map(|arg| Text::from(&arg.text)).collect();
        let command = Command::new(&program.text, args, &state.folder.text);
        self.effects.commands.push(command.with_details(env, unknown, is_wrapper));
    }

    /// Drops the commands from `again` on that repeat one between `first` and there.
    pub fn drop_repeats(&mut self, first: usize, again: usize) {
        if first == again || !self.spend((self.effects.commands.len() - first) * STEP) {
            return;
        }
        let mut later = self.effects.commands.split_off(again);
        let earlier: HashSet<_> = self.effects.commands[first..].iter().collect();
        later.retain(|command| !earlier.contains(command));
        self.effects.commands.extend(later);
    }
}

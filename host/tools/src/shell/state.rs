//! What a shell remembers from one command to the next.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::syntax::OUTPUT;

/// A script that sets more is not read.
const MAX_VARIABLES: usize = 256;

/// A word after expansion.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Arg {
    /// What is not known is left as it is written, starting with `$`.
    pub text: String,
    pub is_unknown: bool,
    /// Whether the shell would replace it with the files that it matches.
    pub is_glob: bool,
}

impl Arg {
    pub fn known(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn unknown(written: impl Into<String>) -> Self {
        Self { text: written.into(), is_unknown: true, is_glob: false }
    }

    /// The output of a command that can't be worked out.
    pub fn output() -> Self {
        Self::unknown(OUTPUT)
    }

    pub fn joined(args: &[Self]) -> Self {
        Self {
            text: args.iter().map(|arg| &*arg.text).collect::<Vec<_>>().join(" "),
            is_unknown: args.iter().any(|arg| arg.is_unknown),
            is_glob: args.iter().any(|arg| arg.is_glob),
        }
    }

    /// An argument with this text, and with the same `is_unknown` and `is_glob`.
    pub fn with_text(&self, text: impl Into<String>) -> Self {
        Self { text: text.into(), is_unknown: self.is_unknown, is_glob: self.is_glob }
    }

    pub fn push(&mut self, other: &Self) {
        self.text += &other.text;
        self.is_unknown |= other.is_unknown;
        self.is_glob |= other.is_glob;
    }

    /// The last step of a path.
    pub fn file_name(&self) -> &str {
        self.text.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Variable {
    /// `None` if the value is not known.
    pub items: Option<Rc<[Arg]>>,
    pub is_exported: bool,
}

/// The shell's state on one way through a script.
#[derive(Clone, PartialEq, Eq)]
pub struct State {
    pub folder: Rc<Arg>,
    pub previous_folder: Option<Rc<Arg>>,
    /// The folders of `pushd`.
    pub stack: Rc<Vec<Rc<Arg>>>,
    /// Those that the script has set. `@` holds `$0` and the positional parameters.
    pub variables: Rc<BTreeMap<Rc<str>, Variable>>,
    /// Whether the last command succeeded, if that is known.
    pub status: Option<bool>,
}

impl State {
    pub fn new(folder: String) -> Self {
        let folder = Rc::new(Arg::known(folder));
        let (stack, variables) = Default::default();
        Self { folder, previous_folder: None, stack, variables, status: None }
    }

    pub fn get(&self, name: &str) -> Option<Rc<[Arg]>> {
        self.variables.get(name)?.items.clone()
    }

    pub fn set(&mut self, name: &str, items: Option<Rc<[Arg]>>) {
        let variables = Rc::make_mut(&mut self.variables);
        let entry = variables.entry(name.into());
        entry.or_insert(Variable { items: None, is_exported: false }).items = items;
    }

    /// Notes whether a function is sure to exist. It is kept as the variable `name()`, so that it
    /// stops being sure after a branch, or in a new shell.
    pub fn set_defined(&mut self, function: &str, is_sure: bool) {
        self.set(&format!("{function}()"), is_sure.then(Rc::default));
    }

    pub fn is_defined(&self, function: &str) -> bool {
        self.get(&format!("{function}()")).is_some()
    }

    pub fn has_too_many_variables(&self) -> bool {
        self.variables.len() > MAX_VARIABLES
    }

    pub fn export(&mut self, name: &str) {
        if let Some(variable) = Rc::make_mut(&mut self.variables).get_mut(name) {
            variable.is_exported = true;
        }
    }

    /// Gives `name` the value that it has in `earlier`.
    pub fn restore(&mut self, name: &str, earlier: &Self) {
        let variables = Rc::make_mut(&mut self.variables);
        match earlier.variables.get(name) {
            Some(variable) => variables.insert(name.into(), variable.clone()),
            None => variables.remove(name),
        };
    }

    /// Makes unknown the value of each variable that `is_lost`.
    pub fn forget(&mut self, is_lost: impl Fn(&str, &Variable) -> bool) {
        for (name, variable) in Rc::make_mut(&mut self.variables) {
            if is_lost(name, variable) {
                variable.items = None;
            }
        }
    }

    /// `NAME=value` for each variable that programs may get. One in capitals, such as `PATH`, may
    /// have been exported before the script began.
    pub fn env(&self) -> impl Iterator<Item = String> {
        let is_capitals =
            |name: &str| !name.contains(|c: char| c.is_lowercase() || c == '@' || c == '(');
        let exported =
            self.variables.iter().filter(move |(name, it)| it.is_exported || is_capitals(name));
        exported.map(|(name, variable)| match &variable.items {
            Some(items) => format!("{name}={}", Arg::joined(items).text),
            None => format!("{name}={OUTPUT}"),
        })
    }

    /// Whether both states would give any command the same meaning.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.folder, &self.stack, &self.variables)
            == (&other.folder, &other.stack, &other.variables)
    }
}

/// Merges equal states. Past a limit, states in the same folder are merged too, and the variables
/// in which they differ become unknown.
pub fn merge(states: Vec<State>) -> Vec<State> {
    const MAX_STATES: usize = 8;
    let is_crowded = states.len() > MAX_STATES;
    let mut merged: Vec<State> = Vec::new();
    for state in states {
        let twin = merged
            .iter()
            .position(|it| it.is_like(&state) || is_crowded && it.folder == state.folder);
        let Some(index) = twin.or((merged.len() == MAX_STATES).then_some(MAX_STATES - 1)) else {
            merged.push(state);
            continue;
        };
        let kept = &mut merged[index];
        kept.status = kept.status.filter(|_| kept.status == state.status);
        kept.previous_folder.take_if(|ours| Some(&*ours) != state.previous_folder.as_ref());
        if (&kept.folder, &kept.stack) != (&state.folder, &state.stack) {
            kept.stack = Rc::default();
        }
        if kept.folder != state.folder {
            kept.folder = Rc::new(Arg::unknown(crate::path::UNKNOWN));
        }
        if kept.variables != state.variables {
            let ours = Rc::clone(&kept.variables);
            for name in ours.keys().chain(state.variables.keys()) {
                let [ours, theirs] = [&ours, &state.variables].map(|it| it.get(name));
                if ours != theirs {
                    kept.set(name, None);
                }
                if theirs.is_some_and(|it| it.is_exported) {
                    kept.export(name);
                }
            }
        }
    }
    merged
}

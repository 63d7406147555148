//! The builtins that change the shell's state or run more code in it.

use std::path::Path;
use std::rc::Rc;

use super::defaults::in_usual_place;
use super::expand::forget_assigned;
use super::options::{Options, is_in};
use super::reader::{Input, Reader};
use super::state::{Arg, State, merge};
use super::syntax::name_length;
use crate::path;

const BUILTINS: &str = "cd pushd popd eval source . trap alias let shift set read mapfile \
                        readarray getopts unset return break continue";

impl Reader<'_> {
    /// The states after a builtin of this kind, or `None` for any other program.
    pub fn builtin(
        &mut self,
        program: &Arg,
        args: &[Arg],
        state: &State,
        input: &Input,
    ) -> Option<Vec<State>> {
        let name = &*program.text;
        let prints_to_variable = name == "printf" && args.first().is_some_and(|it| it.text == "-v");
        if !is_in(name, BUILTINS) && !prints_to_variable {
            return None;
        }
        self.command(program, args, state, name == "eval");
        let mut state = state.clone();
        let operands = Options::leading(args, "").operands;
        match name {
            "cd" | "pushd" | "popd" => {
                return Some(self.change_folder(name, operands.first(), state));
            }
            "eval" => return Some(self.evaluate(&Arg::joined(&operands), state, input)),
            "source" | "." => return Some(self.script_file(operands.first()?, state, input)),
            "trap" if operands.len() > 1 && operands[0].text != "-" => {
                self.evaluate(&operands[0], state.clone(), &Input::Unknown);
            }
            "alias" => {
                // Where the alias is used, more arguments follow.
                for (arg, (_, script)) in
                    operands.iter().filter_map(|it| Some((it, it.text.split_once('=')?)))
                {
                    self.evaluate(
                        &arg.with_text(format!("{script} $@")),
                        State::new(state.folder.text.clone()),
                        input,
                    );
                }
            }
            "let" => {
                self.evaluates = true;
                forget_assigned(&Arg::joined(args).text, &mut state);
            }
            "shift" => {
                let count = operands.first().map_or(Some(1), |it| it.text.parse::<usize>().ok());
                let shifted = state.get("@").zip(count).and_then(|(all, count)| {
                    self.spend(all.iter().map(|it| it.text.len() + 32).sum());
                    let (gone, kept) = all[1..].split_at_checked(count)?;
                    gone.iter().all(|it| !it.is_unknown).then(|| [&all[..1], kept].concat().into())
                });
                state.set("@", shifted);
            }
            "set" => {
                let values = Options::leading(args, "-o").operands;
                if !values.is_empty() && !values[0].text.starts_with('+') {
                    state.set("@", Some([vec![Arg::known("sh")], values].concat().into()));
                } else if args.iter().any(|it| it.text == "--") || values.len() > 2 {
                    state.set("@", None);
                }
            }
            "return" | "break" | "continue" => {
                self.jumps = merge([&self.jumps[..], &[state.clone()]].concat());
            }
            "trap" => {}
            _ => {
                let names = args.iter().map(|arg| &arg.text[..name_length(&arg.text)]);
                names.filter(|it| !it.is_empty()).take(16).for_each(|name| state.set(name, None));
                let functions = args.iter().filter(|arg| self.functions.contains_key(&arg.text));
                functions.for_each(|function| state.set_defined(&function.text, false));
                if args.len() > 16 || args.iter().any(|arg| arg.is_unknown) {
                    state.forget(|_, _| true);
                }
                // In `find | while read file`, the variable stands for the files that are found.
                if let (Input::Piped(lines), [variable]) =
                    (input, &Options::new(args, "-d -n -p -t -u").operands[..])
                    && name == "read"
                    && self.listing(lines, &state).is_some()
                {
                    state.set(&variable.text, Some([Arg::clone(lines)].into()));
                }
            }
        }
        Some(vec![state])
    }

    /// Reads text that the script runs as code.
    pub fn evaluate(&mut self, script: &Arg, state: State, input: &Input) -> Vec<State> {
        self.evaluates = true;
        self.script(script, state, input)
    }

    fn change_folder(&mut self, builtin: &str, target: Option<&Arg>, before: State) -> Vec<State> {
        let mut state = State { status: Some(true), ..before.clone() };
        let variable = |name| self.value(name, &before).map(|items| Arg::joined(&items));
        let target = match (builtin, target) {
            ("popd", None) => Rc::make_mut(&mut state.stack).pop().map(Rc::unwrap_or_clone),
            ("cd", None) => variable("HOME"),
            (_, Some(target)) if target.text == "-" => variable("OLDPWD"),
            ("cd" | "pushd", Some(target)) if !target.text.starts_with('+') => Some(target.clone()),
            _ => None,
        };
        if builtin == "pushd" && self.spend(state.stack.len() * 8) {
            Rc::make_mut(&mut state.stack).push(Rc::clone(&before.folder));
        }
        self.enter(&target.unwrap_or_else(Arg::output), &mut state);
        state.previous_folder = Some(Rc::clone(&before.folder));

        let is_there = |state: &State| Path::new(&state.folder.text).is_dir();
        let is_made = || {
            self.effects
                .writes
                .iter()
                .rev()
                .take(64)
                .any(|it| path::inside(it, &state.folder.text).is_some())
        };
        if self.is_local
            && !state.folder.is_unknown
            && !is_there(&state)
            && is_there(&before)
            && !is_made()
        {
            return vec![state, State { status: Some(false), ..before }];
        }
        vec![state]
    }

    /// Makes `folder` the working folder.
    pub fn enter(&mut self, folder: &Arg, state: &mut State) {
        if !self.spend(folder.text.len() + 4 * state.folder.text.len()) {
            return;
        }
        let usual = in_usual_place(folder, &self.home);
        let folder = usual.as_ref().unwrap_or(folder);
        let mut found = self.locate(folder, state);
        if found.is_unknown && folder.text.starts_with('$') && !folder.text.contains('/') {
            found.text = path::UNKNOWN.to_owned();
        }
        if found.is_glob {
            let matches = if self.is_local { self.matches(&found.text) } else { Vec::new() };
            found = match matches.as_slice() {
                [only] => Arg::known(only),
                _ => Arg::unknown(found.text),
            };
        }
        state.folder = Rc::new(found);
    }
}

//! Reads one simple command: its assignments, its redirections, and a call of a function.

use std::mem;
use std::rc::Rc;

use super::paths::Access;
use super::reader::{Input, Reader};
use super::state::{Arg, State};
use super::syntax::{Node, Part, Redirect, Word};

/// The builtins whose arguments may be assignments.
const DECLARATIONS: [&str; 5] = ["export", "local", "declare", "typeset", "readonly"];

/// What a command leaves behind.
pub struct Outcome {
    pub states: Vec<State>,
    /// What it prints, if that is known.
    pub output: Option<Arg>,
}

impl From<Vec<State>> for Outcome {
    fn from(states: Vec<State>) -> Self {
        Self { states, output: None }
    }
}

impl Reader<'_> {
    pub fn simple(
        &mut self,
        words: &[Word],
        redirects: &[Redirect],
        mut state: State,
        input: &Input,
    ) -> Outcome {
        let assignments: Vec<_> = words.iter().map_while(Word::assignment).collect();
        let words = &words[assignments.len()..];
        let first = self.effects.commands.len();
        let args = match words.first().and_then(Word::bare) {
            Some(builtin) if DECLARATIONS.contains(&builtin) => {
                self.declare(builtin, &words[1..], &mut state)
            }
            _ => self.expand(words, &mut state),
        };
        let (input, file) = self.redirect(redirects, &mut state, input);

        let before = state.clone();
        let names: Vec<_> = assignments
            .iter()
            .map(|(target, value)| self.assign(target, value, &mut state).0)
            .collect();
        self.spend_on_variables(&state);
        if args.is_empty() {
            let ran_nothing = self.effects.commands.len() == first;
            return vec![State { status: ran_nothing.then_some(true), ..state }].into();
        }
        // Assignments before a program hold for it alone.
        names.iter().for_each(|name| state.export(name));
        let mut outcome = match self.functions.get_mut(&args[0].text) {
            Some((body, is_called)) => {
                *is_called = true;
                let body = Rc::clone(body);
                // Where the function may not exist, a program of its name may run.
                let mut states = match state.is_defined(&args[0].text) {
                    true => Vec::new(),
                    false => self.run(&args, state.clone(), &input).states,
                };
                states.extend(self.call(&body, args, state, &input));
                states.into()
            }
            None => self.run(&args, state, &input),
        };
        for state in &mut outcome.states {
            names.iter().for_each(|name| state.restore(name, &before));
        }
        if let Some(file) = file {
            self.note_written(file, outcome.output.take());
        }
        outcome
    }

    /// Keeps the text that went into a file. A file may be appended to, so earlier text stays.
    pub fn note_written(&mut self, file: String, text: Option<Arg>) {
        let Some(mut text) = text else { return };
        if let Some(earlier) = self.written.get(&file).cloned() {
            self.spend(earlier.text.len());
            text = Arg::joined(&[Arg::clone(&earlier), text]);
        }
        self.written.insert(file, Rc::new(text));
    }

    /// Notes the files of `redirects`. Gives the command's input, and the file that its output goes to.
    pub fn redirect(
        &mut self,
        redirects: &[Redirect],
        state: &mut State,
        input: &Input,
    ) -> (Input, Option<String>) {
        let (mut input, mut output) = (input.clone(), None);
        for redirect in redirects {
            let (word, access) = match redirect {
                Redirect::Text(word, is_input) => {
                    let text = self.expand_whole(word, state);
                    if *is_input {
                        input = Input::Text(Rc::new(text));
                    }
                    continue;
                }
                Redirect::Read(word, _) => (word, Access::Read),
                Redirect::Write(word, _) | Redirect::Duplicate(word) => (word, Access::Write),
            };
            for file in self.expand(std::slice::from_ref(word), state) {
                if !self.spend(state.folder.text.len()) {
                    break;
                }
                match redirect {
                    Redirect::Duplicate(_)
                        if file.text.bytes().all(|it| it.is_ascii_digit() || it == b'-') =>
                    {
                        if matches!(input, Input::Text(_) | Input::File(_))
                            && file.text != "1"
                            && file.text != "2"
                        {
                            input = Input::Unknown;
                        }
                        continue;
                    }
                    Redirect::Read(_, true) => input = Input::File(Rc::new(file.clone())),
                    Redirect::Write(_, true) => output = Some(self.locate(&file, state).text),
                    _ => {}
                }
                let paths = self.access(access, &file, state);
                self.effects.redirects.extend(paths);
            }
        }
        (input, output)
    }

    /// Carries out an assignment. Gives the variable's name, and the value as one word.
    fn assign<'t>(&mut self, target: &'t str, value: &Word, state: &mut State) -> (&'t str, Arg) {
        let name = target.trim_end_matches(['+', '[']);
        let (mut items, is_array) = match value.0.as_slice() {
            [Part::Array(items)] => (self.expand(items, state), true),
            _ => (vec![self.expand_whole(value, state)], false),
        };
        let whole = Arg::joined(&items);
        let items = match (&target[name.len()..], self.value(name, state).as_deref()) {
            ("", _) => Some(items),
            ("+", Some(old)) if self.spend(old.iter().map(|it| it.text.len() + 32).sum()) => {
                let mut all = old.to_vec();
                match all.first_mut() {
                    Some(first) if !is_array => first.push(&whole),
                    _ => all.append(&mut items),
                }
                Some(all)
            }
            _ => None,
        };
        self.spend(state.variables.len());
        state.set(name, items.map(Rc::from));
        (name, whole)
    }

    /// Carries out `export` or the like, and gives its words.
    fn declare(&mut self, builtin: &str, words: &[Word], state: &mut State) -> Vec<Arg> {
        let mut args = vec![Arg::known(builtin)];
        // Other options make a number, a reference or a change of case of the value.
        let mut is_plain = true;
        for word in words {
            if !self.spend(state.variables.len() * 4) {
                break;
            }
            let name = if let Some((target, value)) = word.assignment() {
                let (name, value) = self.assign(target, &value, state);
                args.push(value.with_text(format!("{target}={}", value.text)));
                name.to_owned()
            } else {
                let arg = self.expand_whole(word, state);
                let name = arg.text[..super::syntax::name_length(&arg.text)].to_owned();
                is_plain &=
                    !arg.text.strip_prefix('-').is_some_and(|it| it.contains(['i', 'l', 'n', 'u']));
                if arg.text.contains('=') || builtin == "local" && !name.is_empty() {
                    state.set(&name, None);
                }
                args.push(arg);
                name
            };
            if !is_plain {
                state.forget(|_, _| true);
            }
            if builtin == "export" || args.get(1).is_some_and(|it| it.text == "-x") {
                state.export(&name);
            } else if builtin != "readonly" {
                self.locals.push(name);
            }
        }
        args
    }

    fn call(&mut self, body: &Node, args: Vec<Arg>, before: State, input: &Input) -> Vec<State> {
        let mut state = before.clone();
        state.set("@", Some(args.into()));
        let outer = (mem::take(&mut self.locals), mem::take(&mut self.jumps));
        let mut states = self.body(body, vec![state], input);
        for state in &mut states {
            self.locals
                .iter()
                .map(String::as_str)
                .chain(["@"])
                .for_each(|name| state.restore(name, &before));
        }
        (self.locals, self.jumps) = outer;
        states
    }
}

//! Follows a script's control flow, with each state that the shell may be in.

use std::mem;
use std::rc::Rc;

use super::parse::parse;
use super::reader::{Input, Reader};
use super::state::{Arg, State, merge};
use super::syntax::{Node, Word};

/// A longer script is not read.
const MAX_SCRIPT_BYTES: usize = 2 << 20;
/// The body of a `for` with more values is read once, with an unknown one.
const MAX_TURNS: usize = 256;

impl Reader<'_> {
    /// Reads `script` as `eval` would, and gives the states after it.
    pub fn script(&mut self, script: &Arg, state: State, input: &Input) -> Vec<State> {
        // What is not known may hold further commands.
        if script.is_unknown {
            self.unknown_program();
        }
        let fits = script.text.len() <= MAX_SCRIPT_BYTES && self.spend(script.text.len() * 4);
        match fits.then(|| parse(&script.text, self.depth.div_ceil(3)).0).flatten() {
            Some(node) => self.node(&node, vec![state], input),
            None => {
                self.unknown_program();
                vec![state]
            }
        }
    }

    /// Reads the functions that nothing has called, since a later call of the same shell may.
    pub fn uncalled_functions(&mut self, state: &State) {
        let uncalled = self.functions.values().filter(|(_, is_called)| !is_called);
        for body in uncalled.map(|(body, _)| Rc::clone(body)).collect::<Vec<_>>() {
            self.node(&body, vec![state.clone()], &Input::Unknown);
        }
    }

    /// Reads `node` in a subshell, and gives its output if that is known.
    pub fn output_of(&mut self, node: &Node, state: &State, input: &Input) -> Option<Arg> {
        let jumps = mem::take(&mut self.jumps);
        let output = match node {
            Node::Command(words, redirects) => {
                self.nested(|it| it.simple(words, redirects, state.clone(), input).output).flatten()
            }
            Node::Pipeline(stages) => self.nested(|it| it.pipeline(stages, state, input)).flatten(),
            _ => {
                self.node(node, vec![state.clone()], input);
                None
            }
        };
        self.jumps = jumps;
        output
    }

    /// Gives the output of its last stage, if that is known.
    fn pipeline(&mut self, stages: &[Node], state: &State, input: &Input) -> Option<Arg> {
        let last = stages.iter().fold(input.clone(), |input, stage| {
            let output = self.output_of(stage, state, &input);
            output.map_or(Input::Unknown, |text| Input::Piped(Rc::new(text)))
        });
        if let Input::Piped(text) = last { Some(Rc::unwrap_or_clone(text)) } else { None }
    }

    pub fn node(&mut self, node: &Node, states: Vec<State>, input: &Input) -> Vec<State> {
        let fallback = states.first().cloned();
        let after = self.nested(|reader| match node {
            Node::List(items) => reader.list(items, states, input),
            Node::Branches(branches) => reader.branches(branches, states, input),
            Node::Loop(body) => reader.repeat(body, states, input),
            _ => reader.in_each(node, states, input),
        });
        merge(after.unwrap_or_else(|| Vec::from_iter(fallback)))
    }

    fn in_each(&mut self, node: &Node, states: Vec<State>, input: &Input) -> Vec<State> {
        let (first, mut after) = (self.effects.commands.len(), Vec::new());
        for state in states {
            let again = self.effects.commands.len();
            self.spend_on_variables(&state);
            after.extend(self.in_one(node, State { status: None, ..state }, input));
            self.drop_repeats(first, again);
        }
        after
    }

    fn in_one(&mut self, node: &Node, mut state: State, input: &Input) -> Vec<State> {
        match node {
            Node::Command(words, redirects) => {
                return self.simple(words, redirects, state, input).states;
            }
            Node::For(name, values, body) => {
                return self.for_each(name, values.as_deref(), body, state, input);
            }
            Node::Redirected(body, redirects) => {
                let (input, _) = self.redirect(redirects, &mut state, input);
                return self.node(body, vec![state], &input);
            }
            Node::List(_) | Node::Branches(_) | Node::Loop(_) => {
                return self.node(node, vec![state], input);
            }
            Node::Words(words) => {
                words.iter().for_each(|word| drop(self.expand_whole(word, &mut state)))
            }
            Node::Subshell(body) => drop(self.output_of(body, &state, input)),
            Node::Pipeline(stages) => drop(self.pipeline(stages, &state, input)),
            Node::Function(name, body) => {
                state.set_defined(name, true);
                let old = self.functions.insert(name.clone(), (Rc::clone(body), false));
                // Of two definitions on different branches, either may be the one that is called.
                if old.is_some_and(|(old, is_called)| !is_called && !Rc::ptr_eq(&old, body)) {
                    self.unknown_program();
                }
            }
        }
        vec![state]
    }

    fn list(
        &mut self,
        items: &[(Option<bool>, Node)],
        states: Vec<State>,
        input: &Input,
    ) -> Vec<State> {
        items.iter().fold(states, |states, (status, node)| match status {
            None => self.node(node, states, input),
            Some(status) => {
                let (ran, skipped) = self.when(*status, node, &states, input);
                merge([ran, skipped].concat())
            }
        })
    }

    fn branches(
        &mut self,
        branches: &[(Node, Node)],
        mut states: Vec<State>,
        input: &Input,
    ) -> Vec<State> {
        let (mut after, mut is_reached) = (Vec::new(), true);
        for (condition, body) in branches {
            let tested = self.node(condition, states, input);
            let (ran, skipped) = self.when(true, body, &tested, input);
            if is_reached {
                after = merge([after, ran].concat());
            }
            // Branches that seem out of reach are read too, but no state comes out of them.
            is_reached &= !skipped.is_empty();
            states = if is_reached { skipped } else { tested };
        }
        states.retain(|_| is_reached);
        after.extend(states.into_iter().map(|state| State { status: Some(true), ..state }));
        after
    }

    /// Reads `node` in each state whose status may be `status`. Returns the states after it, and
    /// the states that skip it.
    fn when(
        &mut self,
        status: bool,
        node: &Node,
        states: &[State],
        input: &Input,
    ) -> (Vec<State>, Vec<State>) {
        let with = |status: bool| {
            let possible = states.iter().filter(|state| state.status != Some(!status));
            possible
                .map(|state| State { status: Some(status), ..state.clone() })
                .collect::<Vec<_>>()
        };
        let entering = with(status);
        if entering.is_empty() {
            // The branch seems unreachable, but a `cd` that should succeed may fail. So its
            // commands are still read.
            self.node(node, states.to_vec(), input);
            return (entering, with(!status));
        }
        (self.node(node, entering, input), with(!status))
    }

    fn for_each(
        &mut self,
        name: &str,
        values: Option<&[Word]>,
        body: &Node,
        mut state: State,
        input: &Input,
    ) -> Vec<State> {
        let values = match values {
            Some(words) => self.expand(words, &mut state),
            None => state.get("@").map_or_else(Vec::new, |all| all[1..].to_vec()),
        };
        let values =
            if (1..=MAX_TURNS).contains(&values.len()) { values } else { vec![Arg::output()] };
        values.into_iter().fold(vec![state], |mut states, value| {
            let is_many = value.is_unknown || value.is_glob;
            let value = Rc::from([value]);
            states.iter_mut().for_each(|state| state.set(name, Some(Rc::clone(&value))));
            if is_many { self.repeat(body, states, input) } else { self.body(body, states, input) }
        })
    }

    /// Reads a loop's body, and once more if it changed anything. By then, what it changes is unknown.
    fn repeat(&mut self, body: &Node, before: Vec<State>, input: &Input) -> Vec<State> {
        let first = self.effects.commands.len();
        let mut after = self.body(body, before.clone(), input);
        after.retain(|state| !before.iter().any(|it| it.is_like(state)));
        if let Some(start) = before.first().filter(|_| !after.is_empty()) {
            for state in &mut after {
                state.forget(|name, variable| start.variables.get(name) != Some(variable));
            }
            let again = self.effects.commands.len();
            let later = self.body(body, after.clone(), input);
            self.drop_repeats(first, again);
            after.extend(later);
        }
        merge(
            before.into_iter().chain(after).map(|state| State { status: None, ..state }).collect(),
        )
    }

    /// Reads the body of a loop or function, which it may also leave by a jump.
    pub fn body(&mut self, body: &Node, states: Vec<State>, input: &Input) -> Vec<State> {
        let outer = mem::take(&mut self.jumps);
        let after = self.node(body, states, input);
        let jumps = mem::take(&mut self.jumps);
        // A `return` in a loop leaves the function too.
        self.jumps = merge([outer, jumps.clone()].concat());
        merge([after, jumps].concat())
    }
}

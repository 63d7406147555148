//! Reads the script that a shell is given: by `-c`, in a file, or on its input.

use std::rc::Rc;

use super::usage::Run;
use crate::shell::options::{Options, is_in};
use crate::shell::paths::Access;
use crate::shell::reader::{Input, Reader};
use crate::shell::state::{Arg, State};

/// The shells whose scripts are read as bash reads them.
const SHELLS: &str = "sh bash dash ash zsh ksh mksh";
/// Shells with another syntax. Their simplest commands look the same.
const OTHER_SHELLS: &str = "fish csh tcsh nu pwsh powershell cmd";

impl Reader<'_> {
    /// Whether the program is a shell.
    pub(super) fn shell(&mut self, run: &Run) -> bool {
        let Run { name, program, args, state, input } = *run;
        if is_in(name, OTHER_SHELLS) || is_in(name, "su runuser script") {
            self.command(program, args, state, false);
            let starts_script = |arg: &Arg| {
                is_in(&arg.text.to_ascii_lowercase(), "-c -qc -lc --command -command /c /k")
            };
            match args.iter().position(starts_script).map(|at| &args[at + 1..]) {
                Some([script, ..]) if !is_in(name, OTHER_SHELLS) => {
                    self.child_shell(script, &[], state, input)
                }
                script => {
                    self.unknown_program();
                    script
                        .inspect(|words| self.child_shell(&Arg::joined(words), &[], state, input));
                }
            }
            return true;
        }
        if !is_in(name, SHELLS) {
            return false;
        }
        // `+e` and `+o name` are options too.
        let dashed = |arg: &Arg| match arg.text.strip_prefix('+') {
            Some(letters) if letters.len() < 8 => Arg::known(format!("-{letters}")),
            _ => arg.clone(),
        };
        let options = Options::leading(
            &Vec::from_iter(args.iter().map(dashed)),
            "-o -O --rcfile --init-file",
        );
        let operands = &args[args.len() - options.operands.len()..];
        let is_given_text =
            options.has("-c") || operands.is_empty() && matches!(input, Input::Text(_));
        let is_wrapper =
            is_given_text && run.is_installed() && !options.has("--rcfile --init-file");
        self.command(program, args, state, is_wrapper);
        match operands {
            _ if options.has("--version --help") => {}
            [script, rest @ ..] if options.has("-c") => {
                self.child_shell(script, rest, state, input)
            }
            [file, ..] if options.has("-n") => drop(self.access(Access::Read, file, state)),
            [file, ..] if !options.has("-s") => {
                self.script_file(file, child_state(operands, state), input);
            }
            _ => {
                let all = [std::slice::from_ref(program), operands].concat();
                self.script_from_input(child_state(&all, state), input);
            }
        }
        true
    }

    /// Reads `script` as `sh -c` would, with `args` as `$0` and the positional parameters.
    pub(super) fn child_shell(&mut self, script: &Arg, args: &[Arg], state: &State, input: &Input) {
        self.evaluate(script, child_state(args, state), input);
    }

    /// Reads a file that a shell runs. Only one that the same script wrote is looked into.
    pub fn script_file(&mut self, file: &Arg, state: State, input: &Input) -> Vec<State> {
        if matches!(&*file.text, "-" | "/dev/stdin" | "/dev/fd/0" | "/proc/self/fd/0") {
            return self.script_from_input(state, input);
        }
        self.programs.push(file.text.clone());
        self.access(Access::Read, file, &state);
        let script = self.written.get(&self.locate(file, &state).text).cloned();
        let is_stream = file.text.starts_with("/dev/")
            && !(file.text.starts_with("/dev/fd/") && script.is_some());
        if is_stream || file.is_unknown && file.file_name().contains('$') {
            self.evaluates = true;
            self.unknown_program();
        }
        match script {
            Some(script) => self.evaluate(&script, state, input),
            None => vec![state],
        }
    }

    fn script_from_input(&mut self, state: State, input: &Input) -> Vec<State> {
        self.evaluates = true;
        if matches!(input, Input::Unknown | Input::Piped(_)) {
            self.unknown_program();
        }
        match input {
            Input::Text(script) | Input::Piped(script) => {
                self.evaluate(script, state, &Input::Unknown)
            }
            Input::File(file) => self.script_file(file, state, &Input::Unknown),
            Input::Unknown => vec![state],
        }
    }

    /// Reads a program that the same script wrote, if it is a shell script.
    pub(super) fn written_program(&mut self, run: &Run) {
        if self.written.is_empty() || !run.program.text.contains('/') {
            return;
        }
        let Some(script) = self.written.get(&self.locate(run.program, run.state).text).cloned()
        else {
            return;
        };
        let interpreter = script.text.lines().next().and_then(|line| line.strip_prefix("#!"));
        if interpreter.is_none_or(|line| line.split(['/', ' ']).any(|word| is_in(word, SHELLS))) {
            let all = [std::slice::from_ref(run.program), run.args].concat();
            self.child_shell(&script, &all, run.state, run.input);
        }
    }
}

/// A new shell starts with the exported variables only.
fn child_state(args: &[Arg], state: &State) -> State {
    let mut child = State { stack: Rc::default(), ..state.clone() };
    child.forget(|_, variable| !variable.is_exported);
    child.set("@", Some(if args.is_empty() { [Arg::known("sh")].into() } else { args.into() }));
    child
}

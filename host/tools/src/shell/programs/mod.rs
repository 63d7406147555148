//! What common programs do with their arguments.

mod archives;
mod copies;
mod fd;
mod files;
mod find;
mod git;
mod guesses;
mod output;
mod search;
mod setups;
mod shells;
mod usage;
mod wrappers;

pub use self::git::VALUED as GIT_OPTIONS;
use super::reader::{Input, Reader, STEP};
use super::simple::Outcome;
use super::state::{Arg, State};

impl Reader<'_> {
    /// Reads a program and its arguments, and whatever that program would run.
    pub fn run(&mut self, words: &[Arg], state: State, input: &Input) -> Outcome {
        let cost = words.iter().map(|word| word.text.len() + STEP / 4).sum();
        let (program, args) = match words.split_first() {
            Some(found) if self.spend(cost) => found,
            _ => return vec![state].into(),
        };
        self.programs.push(program.text.clone());
        self.effects.is_opaque |= program.is_unknown;
        let file = program.text.rsplit(['/', '\\']).next().unwrap_or_default();
        if program.is_glob || program.is_unknown && file.contains(['$', '}', ')']) {
            self.unknown_program();
        }
        if let Some(states) = self.builtin(program, args, &state, input) {
            return states.into();
        }
        // The file systems of macOS and Windows ignore case.
        let name = file.to_ascii_lowercase();
        let run = usage::Run {
            name: name.strip_suffix(".exe").unwrap_or(&name),
            program,
            args,
            state: &state,
            input,
        };
        if let Some(outcome) = self.wrapper(&run) {
            return outcome;
        }
        if self.shell(&run) {
            return vec![state].into();
        }
        self.command(program, args, &state, false);
        let output = match run.name {
            "find" => self.find(&run),
            "fd" | "fdfind" => self.fd(&run),
            "git" => {
                self.git(&run);
                None
            }
            _ => {
                let listing = self.files(&run);
                self.written_program(&run);
                listing.or_else(|| self.output(&run))
            }
        };
        Outcome { states: vec![state], output }
    }

    /// Reads a command that another program starts, so that it can't change the shell's state.
    fn start(&mut self, words: &[Arg], state: State, input: &Input) {
        self.nested(|it| it.run(words, state, input));
    }
}

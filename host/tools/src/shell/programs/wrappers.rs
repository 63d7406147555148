//! Reads the programs that run the rest of their arguments as a command.

use super::usage::{LOADING, READING, Run};
use crate::shell::options::{Options, is_in};
use crate::shell::paths::Access;
use crate::shell::reader::{Input, Reader};
use crate::shell::simple::Outcome;
use crate::shell::state::{Arg, State};
use crate::shell::syntax::{OUTPUT, name_length};

/// The programs, the subcommand with which they run a command, their options that take a value,
/// and how many operands stand before the command.
#[rustfmt::skip]
const WRAPPERS: &[(&str, &str, &str, usize)] = &[
    ("command builtin nohup setsid busybox unbuffer caffeinate chronic noglob", "", "", 0),
    ("exec", "", "-a", 0),
    ("env cross-env", "", "-u -C -S --unset --chdir --split-string", 0),
    ("sudo doas", "", "-u -g -h -p -r -t -C -D -R -T -U --user --group --chdir --prompt", 0),
    ("timeout gtimeout", "", "-k -s --kill-after --signal", 1),
    ("nice ionice", "", "-n -c --adjustment", 0),
    ("stdbuf", "", "-i -o -e", 0),
    ("time", "", "-f -o --format --output", 0),
    ("strace ltrace", "", "-e -o -p -s -P", 0),
    ("taskset chrt chroot", "", "", 1),
    ("flock", "", "-w -E --timeout", 1),
    ("watch", "", "-n --interval", 0),
    ("xargs", "", "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs", 0),
    ("parallel", "", "-j -n --jobs", 0),
    ("npx bunx uvx", "", "-p --package --from --with", 0),
    ("uv poetry pipenv pdm hatch conda", "run", "-n -p --name --python --with --extra --group --project", 0),
    ("npm pnpm yarn bundle", "exec", "-p -w --package --workspace", 0),
];

/// The wrappers that have no effect other than running the command.
const PLAIN: &str = "command builtin exec env timeout gtimeout nice ionice nohup stdbuf time";

impl Reader<'_> {
    /// `None` if the program is not one of these.
    pub(super) fn wrapper(&mut self, run: &Run) -> Option<Outcome> {
        let Run { name, program, args, state, input } = *run;
        let (_, subcommand, valued, skipped) = WRAPPERS.iter().find(|it| is_in(name, it.0))?;
        let rest = match args.split_first() {
            _ if subcommand.is_empty() => args,
            Some((first, rest)) if first.text == *subcommand => rest,
            _ => return None,
        };
        let options = Options::leading(rest, &format!("{valued} {READING} {LOADING}"));
        self.access_all(Access::Read, options.values(READING), state);
        self.access_all(Access::Load, options.values(LOADING), state);
        let mut inner = state.clone();
        let mut words = options.operands.get(*skipped..).unwrap_or_default();
        if is_in(name, "env cross-env sudo") {
            options
                .values(if name == "env" { "-C --chdir" } else { "-D --chdir" })
                .for_each(|it| self.enter(it, &mut inner));
            words = assign(words, &mut inner);
        }
        let only_looks_up = name == "command" && options.has("-v -V");
        let is_wrapper =
            is_in(name, PLAIN) && run.is_installed() && !words.is_empty() && !only_looks_up;
        self.command(
            program,
            args,
            state,
            is_wrapper && !(name == "time" && options.has("-o --output")),
        );
        // An operand that is not known may be the program.
        if options.operands.iter().take(*skipped).any(|it| it.is_unknown) {
            self.effects.is_opaque = true;
        }
        let mut output = None;
        match (name, words) {
            (_, [found, ..]) if only_looks_up => {
                output = Some(Arg::unknown(format!("{OUTPUT}/{}", found.text)))
            }
            ("command" | "builtin", _) => return self.nested(|it| it.run(words, inner, input)),
            ("env", _) if options.has("-S --split-string") => {
                let all: Vec<_> =
                    options.values("-S --split-string").chain(words).cloned().collect();
                self.child_shell(&Arg::joined(&all), &[], &inner, input);
            }
            ("sudo" | "doas", []) if options.has("-i -s --login --shell") => self.unknown_program(),
            ("flock", [option, script]) if is_in(&option.text, "-c --command") => {
                self.child_shell(script, &[], &inner, input)
            }
            ("watch", _) => self.child_shell(&Arg::joined(words), &[], &inner, input),
            ("parallel", _) => {
                self.unknown_program();
                self.child_shell(&Arg::joined(words), &[], &inner, input);
            }
            ("xargs", _) => self.xargs(&options, run),
            _ => {
                if is_in(name, "time strace ltrace") {
                    self.access_all(Access::Write, options.values("-o --output"), state);
                }
                if let Some(command) =
                    self.effects.commands.last_mut().filter(|_| !words.is_empty())
                {
                    command.set_starts_next();
                }
                self.start(words, inner, input);
            }
        }
        Some(Outcome { states: vec![state.clone()], output })
    }

    fn xargs(&mut self, options: &Options, run: &Run) {
        self.access_all(Access::Read, options.values("-a --arg-file"), run.state);
        let (text, is_plain) = match run.input {
            Input::Piped(text) | Input::Text(text) if self.spend(text.text.len() * 16) => {
                (Arg::clone(text), !text.text.contains(['"', '\'', '\\']))
            }
            _ => (Arg::output(), false),
        };
        let is_unknown =
            text.is_unknown || !is_plain || options.has("-a -d -0 --arg-file --delimiter --null");
        let word =
            |word: &str| Arg { is_unknown, ..text.with_text(word.replace(['"', '\'', '\\'], "")) };
        let mut items: Vec<_> = text.text.split_whitespace().map(word).collect();
        if options.has("-a --arg-file") {
            items = vec![Arg::output()];
        }
        let mark =
            options.values("-I --replace").last().map(|it| &*it.text).filter(|it| !it.is_empty());
        let commands = match mark.or(options.has("-i --replace").then_some("{}")) {
            Some(mark) if is_unknown => vec![self.replaced(&options.operands, mark, &items)],
            Some(mark) => {
                let lines = text.text.lines().map(|line| [word(line.trim_start())]);
                lines.map(|line| self.replaced(&options.operands, mark, &line)).collect()
            }
            None if options.operands.is_empty() => Vec::new(),
            None if options.values("-n --max-args").any(|it| it.text == "1")
                && items.len() <= 64 =>
            {
                items
                    .into_iter()
                    .map(|item| [options.operands.clone(), vec![item]].concat())
                    .collect()
            }
            None => vec![[options.operands.clone(), items].concat()],
        };
        commands.iter().for_each(|words| self.start(words, run.state.clone(), &Input::Unknown));
    }
}

/// Sets the `NAME=value` words at the start, and gives the rest.
fn assign<'a>(mut words: &'a [Arg], state: &mut State) -> &'a [Arg] {
    while let [first, rest @ ..] = words {
        let (name, value) = first.text.split_at(name_length(&first.text));
        match value.strip_prefix('=') {
            Some(value) => {
                state.set(name, Some([first.with_text(value)].into()));
                state.export(name);
            }
            None if first.text == "-" => {}
            None => break,
        }
        words = rest;
    }
    words
}

//! Whether a script may run a command that a pattern describes. This is for rules that restrict.

use std::borrow::Cow;
use std::cell::LazyCell;

use praisonai_plugin_api::Command;

use super::pattern::{CommandPattern, Words};
use super::script::Script;
use super::spelling::{Spelling, abbreviates};
use crate::path;
use crate::pattern::anchors::Anchors;
use crate::pattern::names::wildcard;
use crate::pattern::text::LooseText;

/// Whether a call runs a command that a pattern describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    /// It does not.
    No,
    /// It may: a program or a subcommand is known only when it runs.
    Unknown,
    /// It does.
    Yes,
}

impl CommandPattern {
    /// Whether some command of `script` fits, however it is spelled.
    #[inline]
    pub fn may_match(&self, script: &Script) -> Match {
        if self.passes_prefilter(script) { self.search(script) } else { Match::No }
    }

    /// A quick test. If it is false, [`may_match`](Self::may_match) gives [`Match::No`].
    #[inline]
    pub fn passes_prefilter(&self, script: &Script) -> bool {
        script.name_bigrams.has_all(&self.name_bigrams)
    }

    fn search(&self, script: &Script) -> Match {
        let mut found = if script.has_unknown_program { Match::Unknown } else { Match::No };
        let Some(program) = &self.program else {
            return if self.may_match_text(script) { Match::Yes } else { found };
        };
        // The text is searched once, however many commands ask.
        let is_in_text = LazyCell::new(|| self.text.may_match(script.loose()));
        if found == Match::Unknown && *is_in_text {
            return Match::Yes;
        }
        let name = Some(&program[self.name_start..]).filter(|name| *name != "*");
        let commands = script.effects.commands.iter().chain(&script.guessed).zip(&script.prepared);
        for (command, form) in
            commands.filter(|(_, form)| form.name_bigrams.has_all(&self.name_bigrams))
        {
            let given = &*form.name;
            let is_program = name.map_or_else(
                || wildcard(plain_path(program), plain_path(command.program())),
                |name| {
                    wildcard(name, given)
                        || name == given.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
                },
            );
            if is_program && script.is_redirected && self.runs_on(given, command) && *is_in_text
                || self.name_start > 0 && self.is_script_of(program, command)
            {
                return Match::Yes;
            } else if is_program && form.bigrams(command).has_all(&self.words().literal_bigrams) {
                let spelling = form.spelling(command);
                found = found.max(self.may_match_arguments(command, spelling, script.anchors));
            }
        }
        found
    }

    /// Whether the pattern starts as `command` does, and may go on into its here-document or files.
    fn runs_on(&self, name: &str, command: &Command) -> bool {
        let start = || Some(self.text.as_str().trim_end_matches(['*', ' ']).split_once('*')?.0);
        let is_started = |start: &str| {
            let subcommand = start.split_whitespace().nth(1);
            subcommand
                .is_none_or(|word| command.args().first().is_some_and(|it| it.starts_with(word)))
        };
        name != "git" && start().is_some_and(is_started)
    }

    /// Whether the pattern is just a script's path, and `command` is a shell that runs that script.
    fn is_script_of(&self, program: &str, command: &Command) -> bool {
        let is_shell = || matches!(command.name(), "sh" | "bash" | "zsh" | "dash" | "source" | ".");
        is_shell()
            && !self.text.as_str().trim_end_matches(" *").contains(' ')
            && command
                .args()
                .iter()
                .any(|arg| wildcard(plain_path(program), plain_path(&arg.to_lowercase())))
    }

    fn may_match_text(&self, script: &Script) -> bool {
        let written = self.text.as_str();
        let ending = written.strip_prefix("*.").map(|rest| rest.trim_end_matches('*'));
        if ending.is_some_and(|it| !it.is_empty() && it.chars().all(char::is_alphanumeric))
            && written.ends_with('*')
        {
            return names_file(&written.trim_matches('*').to_lowercase(), script);
        }
        let lines = script.lines.get_or_init(|| {
            let mut lines = String::with_capacity(script.text.len() + 1);
            for command in &script.effects.commands {
                lines += command.program();
                lines.extend(command.args().iter().flat_map(|arg| [" ", arg]));
                lines.push('\n');
            }
            LooseText::new(lines.strip_suffix('\n').unwrap_or_default())
        });
        self.text.may_match(script.loose()) || self.text.may_match(lines)
    }

    fn may_match_arguments(&self, command: &Command, given: &Spelling, anchors: &Anchors) -> Match {
        let Words { env, all, line: whole, options, operands, literal, .. } = self.words();
        let is_possible = given.lowercase_line.contains(literal) || given.hides_subcommand();
        if !is_possible
            || !env.iter().all(|wanted| command.env().iter().any(|it| wildcard(wanted, it)))
        {
            return Match::No;
        }
        // Case is ignored, but for git's options, where `-D` is not `-d`.
        let is_cased =
            whole.starts_with("git ") && options.iter().any(|it| it.contains(char::is_uppercase));
        if fits(whole, &given.line)
            || !is_cased && fits(&whole.to_lowercase(), &given.lowercase_line)
        {
            return Match::Yes;
        } else if all.len() == 1 {
            return Match::No;
        }

        let with_home =
            |home: &str| operands.replace("${home}", "~").replace("$home", "~").replace('~', home);
        let homes = [anchors.home().path(), path::UNKNOWN_HOME];
        let homes = homes.into_iter().filter(|_| operands.contains(['~', '$']));
        let forms = homes.map(|home| with_home(&home.to_lowercase()).into());
        let mut forms = [Cow::from(operands)].into_iter().chain(forms);
        let has_option = |wanted: &String| {
            given
                .options
                .iter()
                .any(|it| wildcard(wanted, it) || abbreviates(it, wanted.trim_end_matches('*')))
        };
        let fits_operands = |operands: Cow<str>| {
            // A path may stand anywhere among the operands, but a subcommand comes first.
            let path = operands.trim_end_matches(" *");
            let is_path = |text: &str| wildcard(plain_path(path), plain_path(text));
            // In `pip* uninstall a`, the first star may stand for no operand.
            let rest = operands.strip_prefix("* ");
            let fits_all =
                |it: &str| fits(&operands, it) || rest.is_some_and(|rest| fits(rest, it));
            given.readings.iter().any(|reading| fits_all(reading))
                || path.starts_with(['/', '.']) && given.operands.iter().any(|it| is_path(&it.text))
        };
        let names_subcommand = operands.starts_with(char::is_alphabetic);
        if options.iter().all(has_option) && forms.any(fits_operands) {
            Match::Yes
        } else if names_subcommand && given.hides_subcommand() {
            Match::Unknown
        } else {
            Match::No
        }
    }
}

/// As [`wildcard`], but a last ` *` may also stand for no further word.
fn fits(pattern: &str, text: &str) -> bool {
    wildcard(pattern, text) || pattern.strip_suffix(" *").is_some_and(|start| wildcard(start, text))
}

fn plain_path(path: &str) -> &str {
    let path = path.strip_prefix("./").filter(|rest| !rest.is_empty()).unwrap_or(path);
    path.strip_suffix('/').filter(|rest| !rest.is_empty()).unwrap_or(path)
}

/// Whether the script has `.env` or the like in a file's name, and not only in code such as
/// `process.env.PORT`.
fn names_file(ending: &str, script: &Script) -> bool {
    let text = script.loose().as_str();
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let is_code = |at: usize| {
        text[..at].ends_with(is_name)
            && text[at + ending.len()..].starts_with(|c| is_name(c) || c == '.' || c == '[')
    };
    let has_ending = |path: &&str| {
        path.rsplit('/').next().is_some_and(|name| name.to_lowercase().contains(ending))
    };
    text.match_indices(ending).any(|(at, _)| !is_code(at)) || script.files().iter().any(has_ending)
}

//! Whether patterns describe all that a script runs. This is for rules that allow.

use praisonai_plugin_api::Command;

use super::pattern::{CommandPattern, Words};
use super::script::Script;
use crate::path::{self, Folders};
use crate::pattern::bigrams::Bigrams;
use crate::pattern::names::wildcard;
use crate::pattern::text::{SHELL_OPERATORS, has_parent_step};

impl<'a> Script<'a> {
    /// Whether `patterns` together cover all that it runs. Its redirections are for the caller to judge.
    pub fn is_covered_by(&self, patterns: &[&CommandPattern]) -> bool {
        let commands = &self.effects.commands;
        let (mut is_any_covered, mut is_started) = (false, false);
        let is_covered = |(index, command): (usize, &'a Command)| {
            // `npx *` covers both the `npx` and the program that it runs.
            let is_named = is_started;
            let bigrams = Bigrams::of(command.program());
            let mut close =
                patterns.iter().filter(|pattern| bigrams.has_all(&pattern.name_bigrams));
            let found = close.find(|pattern| pattern.covers(command, self));
            is_started = (found.is_some() || is_named) && command.starts_next();
            is_any_covered |= found.is_some();
            let passes_env = command.env().is_empty()
                || commands.get(index + 1).is_some_and(|it| it.env() == command.env());
            let adds_nothing =
                command.is_wrapper() && passes_env && command.unknown_args().is_empty()
                    || matches!(command.program(), "true" | ":");
            found.is_some() || is_named || adds_nothing
        };
        // On Windows the script may be for `cmd`, whose quotes hide less than bash's.
        let is_certain = !(cfg!(windows)
            && self.text.bytes().any(|it| it == b'\n' || SHELL_OPERATORS.contains(&it)));
        is_certain
            && !self.effects.is_opaque
            && commands.iter().enumerate().all(is_covered)
            && is_any_covered
    }
}

impl CommandPattern {
    /// Whether it describes the whole text of `script`, as a pattern with `**` or an operator can.
    pub fn covers_text(&self, script: &Script) -> bool {
        let is_for_text =
            self.program.is_none() && !self.text.as_str().starts_with('*') || self.has_double_star;
        is_for_text && !script.effects.has_unknown_program && self.text.covers(script.text.trim())
    }

    fn covers(&self, command: &Command, script: &Script) -> bool {
        let name = self.program.as_ref().map(|it| &it[self.name_start..]);
        if name.is_some_and(|name| {
            !name.contains('*')
                && !name
                    .eq_ignore_ascii_case(command.program().rsplit('/').next().unwrap_or_default())
        }) {
            return false;
        }
        let Words { env, all, .. } = self.words();
        // Rules for one program mostly differ in their subcommand.
        if let [program, first, ..] = all.as_slice()
            && !program.contains('*')
            && !first.contains(['*', '/'])
            && command.args().first().is_none_or(|arg| arg != first.as_str())
        {
            return false;
        }
        let is_set = |given: &str| env.iter().any(|wanted| wildcard(wanted, given));
        let has_env = command.env().iter().all(|it| is_set(it)) && command.env().len() >= env.len();
        let words: Vec<_> =
            [command.program()].into_iter().chain(command.args().iter().map(|it| &**it)).collect();
        let is_plain = command.unknown_args().is_empty()
            && (has_parent_step(self.text.as_str()) || !words.iter().any(|it| has_parent_step(it)));
        if !(has_env && is_plain) {
            return self.text.as_str() == "*";
        }

        // Whether the pattern's words so far match each beginning of the command.
        let mut reached = vec![false; words.len() + 1];
        reached[0] = true;
        for (index, wanted) in all.iter().enumerate() {
            let is_path = wanted.contains('/') || wanted.starts_with("*.");
            let mut before = reached[0];
            reached[0] &= wanted == "*";
            for (at, word) in words.iter().enumerate() {
                let fits = || {
                    if is_path {
                        covers_path(wanted, word, at == 0, command, script)
                    } else {
                        wildcard(wanted, word)
                    }
                };
                let goes_on = match wanted.contains('*') && reached[at] {
                    true if is_path && index > 0 => is_setting(word, command, script) || fits(),
                    is_open => is_open && wanted.ends_with('*'),
                };
                let is_empty_match = wanted == "*" && reached[at + 1];
                let now = goes_on || is_empty_match || before && fits();
                before = std::mem::replace(&mut reached[at + 1], now);
            }
        }
        reached[words.len()]
    }
}

/// Whether `word` is an option or a value that names no file.
fn is_setting(word: &str, command: &Command, script: &Script) -> bool {
    let is_file = || script.files().contains(&*format!("{}/{word}", command.folder()));
    word.chars().all(|c| c.is_ascii_alphanumeric() || "-_=,".contains(c)) && !is_file()
}

/// Whether the pattern's word `wanted` covers `word`. If `word` names a file, both are resolved
/// from the project's folder and links are followed.
fn covers_path(
    wanted: &str,
    word: &str,
    is_program: bool,
    command: &Command,
    script: &Script,
) -> bool {
    let anchors = script.anchors;
    let given = path::absolute(word, &Folders { working: command.folder(), ..anchors.folders() });
    if let Some(at) = given.find(['*', '?', '[']).filter(|_| word.contains(['*', '?', '['])) {
        // Some shells let `.*` match `..`, and a wildcard may match a link.
        let mut matched = script.files().iter().filter(|path| path.starts_with(&given[..at]));
        let project = anchors.project().real();
        let leaves = |path: &&str| {
            let rest = path::inside(path, anchors.project().path());
            rest.is_some_and(|rest| path::inside(anchors.file(*path).real(), project) != Some(rest))
        };
        if word.contains("/.*")
            || word.contains("/.?")
            || word.contains("/.[")
            || matched.any(leaves)
        {
            return false;
        }
    }
    if !is_program && !script.files().contains(&*given) && !word.starts_with('/') {
        return wildcard(wanted, word);
    }
    let file = anchors.file(given);
    let fits = |path: &str| {
        let starts = anchors
            .project()
            .paths()
            .flat_map(|working| anchors.home().paths().map(move |home| Folders { working, home }));
        starts.into_iter().any(|folders| wildcard(&path::absolute(wanted, &folders), path))
    };
    // Installed programs are often links.
    if is_program { word.contains('/') && fits(file.path()) } else { file.paths().all(fits) }
}

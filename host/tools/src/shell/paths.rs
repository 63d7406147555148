//! Turns the words that name files into paths.

use std::fs;
use std::path::Path;

use gix_glob::wildmatch;
use praisonai_plugin_api::Text;

use super::defaults::{in_usual_place, with_defaults};
use super::reader::{Reader, STEP};
use super::state::{Arg, State};
use crate::path::{self, Folders};

/// The most names that a wildcard is tried on. Past that, the files are taken as unknown.
const MAX_ENTRIES: usize = 10_000;

/// What a command does with a file.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    /// It takes its settings from the file, and does not print them.
    Load,
    Write,
    /// It removes or replaces the path, with all that lies below it.
    Tree,
    /// As `Tree`, and nothing takes its place or keeps a copy.
    Removal,
}

impl Reader<'_> {
    /// The absolute path that `arg` names.
    pub fn locate(&self, arg: &Arg, state: &State) -> Arg {
        // What starts with a variable may start from any folder.
        let (working, text) = match arg.text.split_once('/') {
            _ if !(arg.is_unknown && arg.text.starts_with('$')) => {
                (&*state.folder.text, &*arg.text)
            }
            Some((_, rest)) => (path::UNKNOWN, rest.trim_start_matches('/')),
            None => (path::UNKNOWN, &*arg.text),
        };
        // The shell has already replaced any `~` that it would.
        let text = if text.starts_with('~') { &format!("./{text}") } else { text };
        let mut found = arg.with_text(path::absolute(text, &Folders { working, home: "" }));
        found.is_unknown |= state.folder.is_unknown && !text.starts_with('/');
        found
    }

    /// Whether `arg` names a folder, if that can be told.
    pub fn is_folder(&self, arg: &Arg, state: &State) -> Option<bool> {
        if arg.text.ends_with('/') || matches!(arg.file_name(), "." | "..") {
            return Some(true);
        }
        let found = self.locate(arg, state);
        (self.is_local && !found.is_unknown).then(|| Path::new(&found.text).is_dir())
    }

    /// Notes the files that `arg` names, and gives their paths.
    pub fn access(&mut self, access: Access, arg: &Arg, state: &State) -> Vec<Text> {
        let mut paths = self.access_one(access, arg, state);
        for likely in [with_defaults(arg), in_usual_place(arg, &self.home)].iter().flatten() {
            paths.extend(self.access_one(access, likely, state));
        }
        paths
    }

    /// Notes that any file in `folder` may be replaced. If the folder contains the project or the
    /// home, only its own path is noted, since otherwise every rule would match.
    pub fn replace_contents(&mut self, folder: &Arg, state: &State) {
        let path = self.locate(folder, state).text;
        let holds = |inner: &String| path::inside(inner, &path).is_some();
        let is_wide = [&self.start, &self.home].into_iter().any(holds);
        self.access(if is_wide { Access::Write } else { Access::Tree }, folder, state);
    }

    fn access_one(&mut self, access: Access, arg: &Arg, state: &State) -> Vec<Text> {
        if !self.spend(arg.text.len() + state.folder.text.len() + STEP) {
            return Vec::new();
        }
        let found = self.locate(arg, state);
        let stream = found.text.strip_prefix("/dev/").is_some_and(|device| {
            let streams = ["null", "zero", "random", "urandom", "tty", "stdin", "stdout", "stderr"];
            streams.contains(&device) || device.starts_with("fd/")
        });
        if matches!(&*arg.text, "" | "-") || stream {
            return Vec::new();
        }
        self.effects.is_opaque |= found.is_unknown;
        let only_reads = matches!(access, Access::Read | Access::Load);
        if !only_reads {
            self.walk_listed(arg, state, |walk| walk.writes = true);
        }
        let mut paths =
            if found.is_glob && self.is_local { self.matches(&found.text) } else { Vec::new() };
        // After a link, `..` leads to the parent of the link's target.
        if self.is_local && arg.text.contains("/..") && self.spend(32 * STEP) {
            let joined = Path::new(&state.folder.text).join(&arg.text);
            let real = path::real(&joined.to_string_lossy());
            if real != path::real(&found.text) {
                paths.extend([found.text.clone(), real]);
            }
        }
        if paths.is_empty() || found.is_unknown {
            paths.push(found.text);
        }
        let paths: Vec<Text> = paths.into_iter().map(Text::from).collect();
        let list = if only_reads { &mut self.effects.reads } else { &mut self.effects.writes };
        list.extend(paths.iter().cloned());
        if access == Access::Load {
            self.effects.settings.extend(paths.iter().cloned());
        }
        if access == Access::Removal {
            self.effects.removals.extend(paths.iter().cloned());
        }
        if matches!(access, Access::Tree | Access::Removal) {
            self.effects.trees.extend(paths.iter().cloned());
        }
        paths
    }

    /// The files that an absolute path with wildcards matches now.
    pub fn matches(&mut self, pattern: &str) -> Vec<String> {
        let mut steps = pattern.split('/');
        let mut found = Vec::from_iter(steps.next().map(str::to_owned));
        let mut entries = 0;
        for step in steps {
            let is_literal = !step.contains(['*', '?', '[']);
            for folder in std::mem::take(&mut found) {
                let literal = format!("{folder}/{step}");
                if !self.spend(literal.len() + STEP) {
                    return Vec::new();
                } else if fs::symlink_metadata(&literal).is_ok() {
                    found.push(literal);
                }
                let listed =
                    (!is_literal).then(|| fs::read_dir(format!("{folder}/")).ok()).flatten();
                for entry in listed.into_iter().flatten().flatten() {
                    entries += 1;
                    if entries > MAX_ENTRIES || !self.spend(step.len() + STEP) {
                        self.effects.is_opaque = true;
                        return Vec::new();
                    }
                    let name = entry.file_name().to_string_lossy().into_owned();
                    let is_hidden = name.starts_with('.') && !step.starts_with('.');
                    let mode = wildmatch::Mode::NO_MATCH_SLASH_LITERAL;
                    if !is_hidden && wildmatch(step.into(), name.as_str().into(), mode) {
                        found.push(format!("{folder}/{name}"));
                    }
                }
            }
        }
        found.sort();
        found
    }
}

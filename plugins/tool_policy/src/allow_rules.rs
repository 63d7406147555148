//! The `allow` rules. Together they must cover all of a call. In case of doubt, the call is not
//! covered.

use std::collections::HashSet;

use praisonai_host_tools::pattern::{CommandPattern, File, PathPattern};
use praisonai_host_tools::{FILE_EDITOR, TERMINAL};
use praisonai_plugin_api::View;

use crate::call::Call;
use crate::rule::Rule;
use crate::tools::{Cover, Tools};

#[derive(Default)]
pub(crate) struct AllowRules {
    tools: Vec<Tools>,
    commands: Vec<CommandPattern>,
    reads: Vec<PathPattern>,
    writes: Vec<PathPattern>,
}

impl AllowRules {
    pub fn new(rules: &[Rule]) -> Self {
        let mut all = Self::default();
        let paths = |lines: &[String]| (!lines.is_empty()).then(|| PathPattern::new(lines));
        for rule in rules {
            all.tools.extend(rule.tool.as_ref().map(|names| Tools::new(names, &rule.args)));
            all.commands.extend(rule.run.iter().map(|written| CommandPattern::new(written)));
            all.reads.extend(paths(&rule.read));
            all.writes.extend(paths(&rule.write));
        }
        all
    }

    pub fn covers(&self, call: &Call) -> bool {
        let covers = |view| self.tools.iter().filter_map(move |tools| tools.covers(view, call));
        let covers_all = |view| covers(view).any(|cover| matches!(cover, Cover::All));
        let whole = if call.has_parts { &call.views[..1] } else { call.views };
        // A patch shows a file that it removes as an edit. Copilot CLI even calls a patch `Edit`.
        let is_removed = |part: &View| {
            let path = part.input["path"].as_str().filter(|_| part.name == FILE_EDITOR);
            call.has_parts && path.is_some_and(|path| call.removes(&call.file(path)))
        };
        let hides_removal = call.views[0].name == "Edit" && call.ours().iter().any(is_removed);
        if call.effects.has_unknown_program {
            return false;
        } else if !hides_removal && whole.iter().any(covers_all) {
            return true;
        }
        let covers_part = |part| {
            if is_removed(part) {
                let mut rules = self.tools.iter().filter(|tools| tools.covers_removal());
                return rules.any(|tools| tools.covers(part, call).is_some())
                    || self.covers_editor(part, call);
            }
            covers_all(part)
                || match part.name.as_str() {
                    FILE_EDITOR => self.covers_editor(part, call),
                    TERMINAL => {
                        let patterns =
                            covers(part).chain(covers(&call.views[0])).filter_map(|cover| {
                                match cover {
                                    Cover::Commands(pattern) => Some(pattern),
                                    Cover::All => None,
                                }
                            });
                        self.covers_script(&Vec::from_iter(patterns.chain(&self.commands)), call)
                    }
                    _ => false,
                }
        };
        // The parts of an opaque call may not be all of it.
        !(call.has_parts && call.effects.is_opaque) && call.ours().iter().all(covers_part)
    }

    fn covers_editor(&self, view: &View, call: &Call) -> bool {
        let patterns = if view.input["command"] == "view" { &self.reads } else { &self.writes };
        view.input["path"]
            .as_str()
            .is_some_and(|path| covers_file(patterns, &call.file(path), call))
    }

    /// A rule for a program says nothing about the files that the shell opens for it.
    fn covers_script(&self, patterns: &[&CommandPattern], call: &Call) -> bool {
        let redirects: HashSet<_> =
            call.effects.redirects.iter().map(|path| path.as_str()).collect();
        let covers_redirects = |files: &[File], patterns| {
            let mut opened = files.iter().filter(|file| redirects.contains(file.path()));
            opened.all(|file| covers_file(patterns, file, call))
        };
        patterns.iter().any(|pattern| pattern.covers_text(&call.script))
            || call.script.is_covered_by(patterns)
                && covers_redirects(&call.reads, &self.reads)
                && covers_redirects(&call.writes, &self.writes)
    }
}

fn covers_file(patterns: &[PathPattern], file: &File, call: &Call) -> bool {
    patterns.iter().any(|pattern| pattern.covers(file, call.anchors))
}

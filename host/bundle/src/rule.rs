//! Rules such as `Bash(git push *)` and `Edit(src/**)`, as in a handler's `if` and an agent's `tools`.

use std::path::Path;

use praisonai_host_tools::pattern::{
    Anchors, CommandPattern, Match, PathPattern, Script, wildcard,
};
use praisonai_host_tools::{FILE_EDITOR, TERMINAL, Translation, Vocabulary};
use praisonai_plugin_api::{Effects, Map, View};

/// A tool's name in either dialect, with an optional pattern for its command or its path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolRule {
    tool: String,
    pattern: Option<String>,
}

/// How much of a call a [`ToolRule`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Coverage {
    /// None of it.
    None,
    /// A part of it, or there is no telling. That is enough to restrict a call, and not to allow it.
    Partial,
    /// All of it.
    Whole,
}

/// The folders that a rule's path may start from.
#[derive(Clone, Copy, Debug)]
pub struct Folders<'a> {
    /// For `x` and `./x`.
    pub working: &'a Path,
    /// For `/x`. An absolute path is written `//x`.
    pub project: &'a Path,
    /// For `~/x`.
    pub home: &'a Path,
}

impl ToolRule {
    /// Reads `Tool` or `Tool(pattern)`.
    pub fn new(written: &str) -> Self {
        let (tool, rest) = written.split_once('(').unwrap_or((written, ""));
        let pattern = rest.trim().strip_suffix(')').unwrap_or(rest).trim();
        let pattern = (!matches!(pattern, "" | "*")).then(|| pattern.to_owned());
        Self { tool: tool.trim().to_owned(), pattern }
    }

    /// Whether some call of the tool with this name of ours could fall under it.
    pub fn concerns(&self, tool: &str) -> bool {
        self.names(tool) || Vocabulary::default().our_name(&self.tool) == Some(tool)
    }

    /// Whether every call of the tool with this name of ours falls under it.
    pub fn is_all_of(&self, tool: &str) -> bool {
        self.pattern.is_none() && (self.names(tool) || tool == TERMINAL && self.names("Bash"))
    }

    /// How much of a call falls under it. The call may have any agent's name for its tool.
    pub fn covers(&self, tool: &str, input: &Map, folders: Folders<'_>) -> Coverage {
        let (vocabulary, sent) = (Vocabulary::default(), View::new(tool, input.clone()));
        let ours = match vocabulary.translate(&sent) {
            Some(Translation::Same(ours)) => vec![ours],
            Some(Translation::Parts(parts)) => parts,
            None => vec![sent.clone()],
        };
        // Claude Code's rules for `Edit` hold for every change to a file.
        let names = [&*self.tool, if self.tool == "Edit" { "Write" } else { "" }];
        let is_named = |view: &&View| {
            self.names(tool)
                || self.names(&view.name)
                || names.iter().any(|name| vocabulary.view_as(name, view).is_some())
        };
        let named: Vec<_> = ours.iter().filter(is_named).collect();
        let most = if named.len() == ours.len() { Coverage::Whole } else { Coverage::Partial };
        let (Some(first), Some(pattern)) = (named.first(), &self.pattern) else {
            return if named.is_empty() { Coverage::None } else { most };
        };
        let [working, home] = [folders.working, folders.home].map(Path::to_string_lossy);
        let anchors = Anchors::new(&working, &home);
        let effects = vocabulary.effects(&sent, &anchors.folders());
        most.min(match (first.name.as_str(), first.input["command"].as_str()) {
            (TERMINAL, Some(text)) => {
                covers_script(pattern, &Script::new(text, &effects, &anchors), &effects)
            }
            (FILE_EDITOR, _) => covers_paths(pattern, &effects, folders),
            _ => Coverage::Partial,
        })
    }

    /// `mcp__server` names all the tools of that server.
    fn names(&self, tool: &str) -> bool {
        let in_server = tool.strip_prefix(&self.tool).is_some_and(|rest| rest.starts_with("__"));
        in_server && self.tool.starts_with("mcp__")
            || wildcard(&self.tool.to_lowercase(), &tool.to_lowercase())
    }
}

fn covers_script(pattern: &str, script: &Script, effects: &Effects) -> Coverage {
    // `git push:*` is Claude Code's older way to write `git push *`.
    let spaced = pattern.strip_suffix(":*").map(|start| format!("{start} *"));
    let pattern = CommandPattern::new(spaced.as_deref().unwrap_or(pattern));
    if effects.redirects.is_empty() && script.is_covered_by(&[&pattern]) {
        Coverage::Whole
    } else if pattern.may_match(script) == Match::No {
        Coverage::None
    } else {
        Coverage::Partial
    }
}

fn covers_paths(pattern: &str, effects: &Effects, folders: Folders<'_>) -> Coverage {
    let (start, line) = match pattern.strip_prefix('/') {
        Some(rest) if !rest.starts_with('/') => (folders.project, format!("./{rest}")),
        _ => (folders.working, pattern.to_owned()),
    };
    let anchors = Anchors::new(&start.to_string_lossy(), &effects.home);
    let (is_flawed, pattern) = (PathPattern::flaw_of(&[&line]).is_some(), PathPattern::new([line]));
    let files: Vec<_> = effects
        .reads
        .iter()
        .chain(&effects.writes)
        .map(|path| anchors.file(path.as_str()))
        .collect();
    if effects.is_opaque || is_flawed {
        Coverage::Partial
    } else if files.iter().all(|file| pattern.covers(file, &anchors)) {
        Coverage::Whole
    } else if files.iter().any(|file| pattern.may_match(file, &anchors)) {
        Coverage::Partial
    } else {
        Coverage::None
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::Coverage::{None, Partial, Whole};
    use super::*;

    fn coverage(rule: &str, tool: &str, input: &Map) -> Coverage {
        let [working, project, home] = ["/p/w", "/p", "/h"].map(Path::new);
        ToolRule::new(rule).covers(tool, input, Folders { working, project, home })
    }

    #[test]
    fn each_command_of_a_script_is_tested() {
        for (script, expected) in [
            ("git push", Whole),
            ("git  'push' -f && git push", Whole),
            ("git pushy", None),
            ("echo git push", None),
            ("git commit -m 'a; git push (later)'", None),
            ("git push; rm x", Partial),
            ("git push > x", Partial),
            ("ls # it's\ngit push # it's", Partial),
            ("git -C site push", Partial),
            ("timeout 60 git push 2>&1", Whole),
            ("cat <<E\ngit push\nE", None),
            ("A=1 /usr/bin/git push", Partial),
            ("sudo -u me git push", Partial),
            ("sh -c 'ls; git push'", Partial),
            ("echo \"a $(git push) b\"", Partial),
            ("echo `git push`", Partial),
            ("{ git push; } | cat", Partial),
            ("$GIT push", Partial),
            ("cat <<E\nit's\nE\ngit push", Partial),
        ] {
            let input = Map::from([("command", script)]);
            for rule in ["Bash(git push *)", "terminal(git push:*)"] {
                assert_eq!(coverage(rule, TERMINAL, &input), expected, "{script}");
            }
        }
    }

    #[test]
    fn paths_match_as_in_gitignore() {
        for (rule, command, path, expected) in [
            ("Edit(*.ts)", "str_replace", "src/a.ts", Whole),
            ("Edit(*.ts)", "create", "/elsewhere/a.ts", Partial),
            ("Edit(*.ts)", "view", "a.ts", None),
            ("Read(src/*)", "view", "/p/w/x/../src/a/b", Whole),
            ("Read(./src/**)", "view", "src/../b", None),
            ("Read(/docs)", "view", "../docs/a", Whole),
            ("Read(~/.ssh/**)", "view", "/h/.ssh/id", Whole),
            ("Write(//tmp/**)", "create", "/tmp/a", Whole),
            ("file_editor", "view", "a", Whole),
        ] {
            let input = Map::from([("command", command), ("path", path)]);
            assert_eq!(coverage(rule, FILE_EDITOR, &input), expected, "{rule} on {path}");
        }
        let patch = "*** Begin Patch\n*** Delete File: a.ts\n*** Delete File: b.rs\n*** End Patch";
        assert_eq!(coverage("Edit(*.ts)", "apply_patch", &Map::from([("input", patch)])), Partial);
        assert_eq!(coverage("mcp__a", "mcp__a__b", Map::empty()), Whole);
    }
}

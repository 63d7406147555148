//! Rules such as `Bash(git push *)` and `Edit(src/**)`, as in a handler's `if` and an agent's `tools`.

use std::path::{Component, Path, PathBuf};

use glob::{MatchOptions, Pattern};
use praisonai_host_tools::{FILE_EDITOR, TERMINAL, Vocabulary};
use praisonai_plugin_api::{Map, View};

/// Words after which, somewhere, another command follows.
pub(super) const WRAPPERS: [&str; 22] = [
    "!", "bash", "builtin", "command", "do", "elif", "else", "env", "eval", "exec", "if", "nice",
    "nohup", "sh", "stdbuf", "sudo", "then", "time", "timeout", "until", "while", "xargs",
];

/// How many words after a wrapper are tried as the start of its command.
pub(super) const WRAPPER_WORDS: usize = 16;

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

    /// How much of a call of one of our tools falls under it.
    pub fn covers(&self, tool: &str, input: &Map, folders: Folders<'_>) -> Coverage {
        let alias = Vocabulary::claude_view(&View::new(tool, input.clone())).map(|(name, _)| name);
        // Claude Code's rules for `Edit` hold for every change to a file.
        let is_change = self.tool == "Edit" && alias == Some("Write");
        if !(self.names(tool) || alias.is_some_and(|alias| self.names(alias)) || is_change) {
            return Coverage::None;
        }
        match (&self.pattern, tool, input["command"].as_str(), input["path"].as_str()) {
            (None, ..) => Coverage::Whole,
            (Some(pattern), TERMINAL, Some(script), _) => covers_script(pattern, script),
            (Some(pattern), FILE_EDITOR, _, Some(path)) => covers_path(pattern, path, folders),
            _ => Coverage::Partial,
        }
    }

    /// `mcp__server` names all the tools of that server.
    fn names(&self, tool: &str) -> bool {
        let in_server = tool.strip_prefix(&self.tool).is_some_and(|rest| rest.starts_with("__"));
        in_server && self.tool.starts_with("mcp__")
            || fits(&self.tool.to_lowercase(), &tool.to_lowercase())
    }
}

fn fits(pattern: &str, text: &str) -> bool {
    praisonai_host_tools::pattern::wildcard(pattern, text)
}

fn covers_script(pattern: &str, script: &str) -> Coverage {
    let pattern =
        pattern.strip_suffix(":*").map_or(pattern.to_owned(), |start| format!("{start} *"));
    let matches = |words: &[String]| {
        let command = words.join(" ");
        fits(&pattern, &command) || pattern.strip_suffix(" *") == Some(&command)
    };
    let commands = commands(script);
    let is_plain = !script.contains(['$', '`', '<', '>', '#']);
    if is_plain && !commands.is_empty() && commands.iter().all(|words| matches(words)) {
        Coverage::Whole
    } else if fits(&pattern, script) || commands.iter().any(|words| may_run(words, &matches)) {
        Coverage::Partial
    } else {
        Coverage::None
    }
}

/// Looks behind assignments, a program's folder and wrappers such as `sudo`.
fn may_run(words: &[String], matches: &dyn Fn(&[String]) -> bool) -> bool {
    let start = words.iter().position(|word| !word.contains('=')).unwrap_or(words.len());
    let Some(program) = words.get(start) else { return false };
    let is_wrapper = WRAPPERS.contains(&program.rsplit('/').next().unwrap_or(program));
    let tried = if is_wrapper { WRAPPER_WORDS } else { 1 };
    (start..words.len()).take(tried).any(|start| {
        let mut words = words[start..].to_vec();
        // A variable could name any program, and a wrapper's word with a space is a script.
        let is_opaque = words[0].starts_with('$') || is_wrapper && words[0].contains(' ');
        let as_written = matches(&words);
        words[0] = words[0].rsplit('/').next().unwrap_or_default().to_owned();
        is_opaque || as_written || matches(&words)
    })
}

/// The simple commands of a script, each as its words without their quotes.
fn commands(script: &str) -> Vec<Vec<String>> {
    let (mut commands, mut words, mut word) = (Vec::new(), Vec::new(), String::new());
    // For each open substitution, the quote that it interrupted and the character that ends it.
    let (mut quote, mut outer) = (None, Vec::new());
    let mut rest = script.chars().chain(['\n']);
    while let Some(c) = rest.next() {
        let opens = c == '`' || c == '(' && (quote.is_none() || word.ends_with('$'));
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (Some('\''), _) => word.push(c),
            (_, '\\') => word.extend(rest.next().filter(|next| *next != '\n')),
            (None, '\'' | '"') => quote = Some(c),
            (None, '#') if word.is_empty() => {
                rest.find(|next| *next == '\n');
                commands.push(std::mem::take(&mut words));
            }
            _ if opens || quote.is_none() && (c.is_whitespace() || ";|&)".contains(c)) => {
                match outer.pop_if(|(_, end)| *end == c) {
                    Some((interrupted, _)) => quote = interrupted,
                    None if opens => outer.push((quote.take(), if c == '`' { c } else { ')' })),
                    None => {}
                }
                let ended = std::mem::take(&mut word);
                words.extend((!matches!(ended.as_str(), "" | "{" | "}")).then_some(ended));
                if !matches!(c, ' ' | '\t') {
                    commands.push(std::mem::take(&mut words));
                }
            }
            _ => word.push(c),
        }
    }
    // An open quote, as in a here-document, leaves the rest unread: that could be any command.
    if quote.is_some() {
        commands.push(vec!["$".to_owned()]);
    }
    commands.retain(|words| !words.is_empty());
    commands
}

/// As in `.gitignore`, a pattern without a slash matches at any depth, and a folder covers its files.
fn covers_path(pattern: &str, path: &str, folders: Folders<'_>) -> Coverage {
    let starts = [
        ("//", Path::new("/")),
        ("~/", folders.home),
        ("/", folders.project),
        ("./", folders.working),
    ];
    let start = starts.iter().find_map(|(mark, dir)| Some((*dir, pattern.strip_prefix(mark)?)));
    let (dir, rest) = start.unwrap_or((folders.working, pattern));
    let rest = rest.trim_end_matches('/');
    let is_anchored = start.is_some() || rest.contains('/');
    let Ok(pattern) = Pattern::new(&if is_anchored { rest.into() } else { format!("**/{rest}") })
    else {
        return Coverage::Partial;
    };
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let matches = |path: &Path| path.ancestors().any(|it| pattern.matches_path_with(it, options));
    let path = without_dots(&folders.working.join(path));
    match path.strip_prefix(dir) {
        Ok(inside) if matches(inside) => Coverage::Whole,
        Err(_) if !is_anchored && matches(&path) => Coverage::Partial,
        _ => Coverage::None,
    }
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for step in path.components() {
        match step {
            Component::ParentDir => drop(plain.pop()),
            step => plain.push(step),
        }
    }
    plain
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
        assert_eq!(coverage("mcp__a", "mcp__a__b", Map::empty()), Whole);
    }
}

//! Finds the rules that can never match. The host asks at each start, so a sound rule costs little.

use praisonai_host_tools::pattern::{Bigrams, PathPattern, wildcard};
use praisonai_host_tools::{FILE_EDITOR, TERMINAL, Vocabulary};
use praisonai_plugin_api::{Map, View};

use crate::rule::Rule;

const OPERATIONS: [&str; 5] = ["view", "create", "str_replace", "insert", "undo_edit"];
/// What agents call the command or the path of a tool. Any one tool takes only one of them.
const MAIN_ARGUMENTS: [&str; 8] =
    ["command", "cmd", "script", "path", "file_path", "filePath", "file", "filename"];

/// A warning for each rule that can never match. Each list overrules those after it.
pub(crate) fn find(lists: [Vec<&Rule>; 3]) -> Vec<String> {
    let (mut stricter, mut found) = (Vec::<(Bigrams, &Rule)>::new(), Vec::new());
    for list in lists {
        for rule in &list {
            let overruled = || {
                let texts = patterns(rule).chain(rule.tool.as_deref());
                let own = texts.fold(Bigrams::default(), |all, text| all | Bigrams::of(text));
                let mut close = stricter.iter().filter(|(needed, _)| own.has_all(needed));
                let (_, other) = close.find(|(_, it)| includes(it, rule))?;
                Some(format!("the stricter rule `{other}` matches first"))
            };
            let flaw = own_flaw(rule).or_else(overruled);
            found.extend(flaw.map(|flaw| format!("The rule `{rule}` can never match: {flaw}")));
        }
        stricter.extend(list.into_iter().map(|rule| (needed_by(rule), rule)));
    }
    found
}

/// The bigrams that another rule must have for `rule` to include it.
fn needed_by(rule: &Rule) -> Bigrams {
    let mut patterns = patterns(rule);
    let text = match (patterns.next(), patterns.next()) {
        (Some(only), None) => Some(only),
        (None, _) => rule.tool.as_deref().filter(|names| !names.contains('|')).map(str::trim),
        _ => None,
    };
    text.map(Bigrams::needed_by).unwrap_or_default()
}

fn patterns(rule: &Rule) -> impl Iterator<Item = &str> {
    let args = rule.args.iter().map(|(_, pattern)| pattern);
    args.chain(&rule.run).chain(&rule.read).chain(&rule.write).map(String::as_str)
}

fn own_flaw(rule: &Rule) -> Option<String> {
    let mut paths = [&rule.read, &rule.write].into_iter().filter(|lines| !lines.is_empty());
    let flaw = rule.run.iter().find_map(|command| command_flaw(command));
    let flaw = flaw.or_else(|| paths.find_map(|lines| PathPattern::flaw_of(lines)));
    flaw.map(str::to_owned).or_else(|| tool_flaw(rule.tool.as_deref()?, rule))
}

fn command_flaw(command: &str) -> Option<&'static str> {
    let program = command.split_whitespace().next().unwrap_or_default();
    if program.is_empty() {
        Some("its command is empty")
    } else if program.starts_with('^')
        || command.contains("\\s+")
        || command.contains("\\s*")
        || command.split_whitespace().any(|it| it.starts_with('(') && it.contains('|'))
    {
        Some("its command is a regular expression; only `*` is special here")
    } else if program.starts_with("Bash(") {
        Some("its command should be written without `Bash( )`")
    } else {
        None
    }
}

fn tool_flaw(tool: &str, rule: &Rule) -> Option<String> {
    let is_ours = matches!(tool, TERMINAL | FILE_EDITOR);
    let Some(ours) = Vocabulary::default().our_name(tool).or(is_ours.then_some(tool)) else {
        let is_typo = |ours: &&str| {
            tool.len().abs_diff(ours.len()) < 2
                && strsim::osa_distance(&tool.to_lowercase(), ours) == 1
        };
        let meant = [TERMINAL, FILE_EDITOR]
            .into_iter()
            .find(is_typo)
            .filter(|_| !tool.contains(['*', '|']))?;
        return Some(format!("no agent has a tool '{tool}'; did you mean '{meant}'?"));
    };
    rule.args.iter().find_map(|(name, pattern)| match (tool, name.as_str()) {
        (TERMINAL | "Bash", "command") => command_flaw(pattern).map(str::to_owned),
        (FILE_EDITOR, "path") | ("Read" | "Write" | "Edit", "file_path") => None,
        (FILE_EDITOR, "command") => {
            let is_known = OPERATIONS.iter().any(|it| wildcard(&pattern.to_lowercase(), it));
            (!is_known)
                .then(|| format!("the `command` of '{tool}' is one of {}", OPERATIONS.join(", ")))
        }
        (TERMINAL | "Bash", name) if strsim::osa_distance(name, "command") == 1 => {
            Some(format!("'{tool}' has no argument `{name}`; did you mean `command`?"))
        }
        // A name in lower case, such as `read` or `shell`, may be some application's own tool.
        (_, name)
            if MAIN_ARGUMENTS.contains(&name)
                && (is_ours || tool.starts_with(char::is_uppercase)) =>
        {
            let meant = main_argument(tool, ours).filter(|meant| meant != name)?;
            Some(format!("'{tool}' has no argument `{name}`; did you mean `{meant}`?"))
        }
        _ => None,
    })
}

/// What `tool`, which is some agent's name for `ours`, calls its command or its path.
fn main_argument(tool: &str, ours: &str) -> Option<String> {
    let name = if ours == TERMINAL { "command" } else { "path" };
    let mut calls = OPERATIONS
        .iter()
        .map(|it| View::new(ours, Map::from([("command", *it)]).with(name, "main")));
    let call = calls.find_map(|call| {
        if tool == ours { Some(call) } else { Vocabulary::default().view_as(tool, &call) }
    })?;
    call.input.iter().find(|(_, value)| **value == "main").map(|(name, _)| name.to_string())
}

/// Whether `wider` plainly matches every call that `rule` does.
fn includes(wider: &Rule, rule: &Rule) -> bool {
    let all_fit = |own: &[String], wider: &[String]| {
        let has_exceptions = wider.iter().any(|it| it.starts_with('!'));
        own.iter().all(|it| !has_exceptions && wider.iter().any(|wider| wildcard(wider, it)))
    };
    let names =
        |names: &str, tool: &str| names.split('|').any(|name| wildcard(name.trim(), tool.trim()));
    match (&rule.tool, &wider.tool) {
        (Some(tools), Some(wider_tools))
            if tools.split('|').all(|tool| names(wider_tools, tool)) =>
        {
            let has = |(name, wider): &(String, String)| {
                rule.args.iter().any(|(own, it)| own == name && wildcard(wider, it))
            };
            wider.args.iter().all(has)
        }
        (Some(_), _) if commands(rule).is_empty() => false,
        _ => {
            all_fit(commands(rule), commands(wider))
                && all_fit(&rule.read, &wider.read)
                && all_fit(&rule.write, &wider.write)
        }
    }
}

/// Its patterns for commands, in either way to write them.
fn commands(rule: &Rule) -> &[String] {
    match (rule.tool.as_deref(), rule.args.as_slice()) {
        (Some(TERMINAL | "Bash"), [(name, pattern)]) if name == "command" => {
            std::slice::from_ref(pattern)
        }
        _ => &rule.run,
    }
}

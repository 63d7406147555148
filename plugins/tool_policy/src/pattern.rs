//! A pattern for one argument. Nothing says whether that is a command, a path or prose, so each
//! pattern is read in the way that is safe for all three.

use praisonai_plugin_api::Value;
use regex::Regex;

/// What a narrow `*` matches: nothing with which a shell chains, redirects or substitutes.
const INERT: &str =
    if cfg!(windows) { r"[^;&|<>$`()%^\p{Cc}]*" } else { r"[^;&|<>$`(){}\\\p{Cc}]*" };
/// Where one command of several starts, and where it ends.
const COMMAND_START: &str = r"(?:^|[;&|(`{\n])\s*";
const COMMAND_END: &str = r"\s*(?:$|[;&|)`}\n])";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reading {
    /// For `allow`: in doubt, it does not match.
    Narrow,
    /// For `ask` and `deny`: in doubt, it matches.
    Wide,
}

pub(crate) struct Pattern {
    regex: Regex,
    reading: Reading,
    /// Whether a narrow pattern takes a path that leaves its folder.
    may_climb: bool,
}

impl Pattern {
    pub fn new(pattern: &str, reading: Reading) -> Result<Self, regex::Error> {
        let translate = |part: &str, star: &str| {
            part.split('*').map(regex::escape).collect::<Vec<_>>().join(star)
        };
        let source = match reading {
            Reading::Narrow => {
                let parts: Vec<_> = pattern.split("**").map(|it| translate(it, INERT)).collect();
                format!("(?s)^{}$", parts.join(".*"))
            }
            Reading::Wide => {
                let words: Vec<_> =
                    pattern.split_whitespace().map(|it| translate(it, ".*")).collect();
                format!("(?is){COMMAND_START}{}{COMMAND_END}", words.join(r"\s+"))
            }
        };
        let may_climb = pattern == "**" || climbs(pattern);
        Ok(Self { regex: Regex::new(&source)?, reading, may_climb })
    }

    pub fn matches(&self, value: &Value, working_dir: &str) -> bool {
        let matches = |item| self.matches(item, working_dir);
        match (value, self.reading) {
            (Value::String(text), _) => self.matches_text(text, working_dir),
            (Value::Array(items), Reading::Narrow) => {
                !items.is_empty() && items.iter().all(matches)
            }
            (Value::Array(items), Reading::Wide) => {
                let words: Vec<_> = items.iter().filter_map(Value::as_str).collect();
                items.iter().any(matches) || self.regex.is_match(&words.join(" "))
            }
            (Value::Object(map), Reading::Wide) => map.values().any(matches),
            (other, _) => self.regex.is_match(&other.to_json()),
        }
    }

    fn matches_text(&self, text: &str, working_dir: &str) -> bool {
        let is_match = |text: &str| self.regex.is_match(text);
        match self.reading {
            Reading::Narrow => {
                (self.may_climb || !climbs(text))
                    && (is_match(text) || inside(text, working_dir).is_some_and(is_match))
            }
            Reading::Wide => {
                let path = resolve(text, working_dir);
                is_match(text)
                    || is_match(&unquoted(text))
                    || is_match(&path)
                    || inside(&path, &resolve(working_dir, "")).is_some_and(is_match)
            }
        }
    }
}

fn unquoted(text: &str) -> String {
    text.replace(['"', '\'', '\\'], "")
}

/// Whether some word has `..` as a step of its path.
fn climbs(text: &str) -> bool {
    text.replace(['"', '\''], "").split(['/', '\\', ' ', '=']).any(|step| step == "..")
}

/// The rest of an absolute path that starts with `folder`.
fn inside<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder).filter(|_| !folder.is_empty())?;
    rest.strip_prefix(['/', '\\'])
}

/// `path` from `folder`, with forward slashes and without `.` and `..`. Links are not followed.
fn resolve(path: &str, folder: &str) -> String {
    let is_absolute = path.starts_with(['/', '\\']) || path.get(1..2) == Some(":");
    let whole = if is_absolute || folder.is_empty() { path } else { &format!("{folder}/{path}") };
    let mut steps = Vec::new();
    for step in whole.split(['/', '\\']).filter(|step| !matches!(*step, "" | ".")) {
        if step == ".." {
            steps.pop();
        } else {
            steps.push(step);
        }
    }
    format!("{}{}", if whole.starts_with(['/', '\\']) { "/" } else { "" }, steps.join("/"))
}

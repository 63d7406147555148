//! What a user typed after a command, and the placeholders that stand for it.

use std::sync::LazyLock;

use regex::{Captures, Match, Regex};

/// Anything that may be a placeholder. `tail` tells `$1` from `$1st` and from the price `$1.50`.
pub static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x-u)
        \$\{ (?<variable>[A-Za-z_][\w.]*) (?: :- (?<default>[\w./~\x20-]*) )? \}
        | (?<escape>\\)? \$ (?:
            ARGUMENTS \[ (?<index>\d+) \]
            | (?<position>\d+) (?<tail>\.\d|[A-Za-z_])?
            | (?<name>[A-Za-z_]\w*)
        )";
    Regex::new(pattern).expect("it is valid")
});

/// What a placeholder stands for.
#[derive(Clone, Copy)]
pub enum Argument {
    All,
    Word(usize),
}

pub struct Arguments<'a> {
    typed: &'a str,
    words: Vec<String>,
    names: &'a [String],
    /// The `N` of the `$N` that means the first word.
    first: usize,
}

impl<'a> Arguments<'a> {
    pub fn new(typed: &'a str, names: &'a [String], body: &str) -> Self {
        let is_zero = |it: Match<'_>| it.as_str() == "$0" && !is_in_awk(&body[..it.start()]);
        let uses_zero = PLACEHOLDER.find_iter(body).any(is_zero);
        Self { typed: typed.trim(), words: words(typed), names, first: usize::from(!uses_zero) }
    }

    /// The argument that `found` stands for. A position past the last word stands for none, but
    /// a declared name always stands for one.
    pub fn meant_by(&self, found: &Captures) -> Option<Argument> {
        let number = |group| found.name(group)?.as_str().parse::<usize>().ok();
        match found.name("name").map(|name| name.as_str()) {
            Some("ARGUMENTS") => Some(Argument::All),
            Some(name) => self.names.iter().position(|other| other == name).map(Argument::Word),
            None if found.name("tail").is_some() => None,
            None => {
                let index = number("index").or_else(|| number("position")?.checked_sub(self.first));
                index.filter(|index| *index < self.words.len()).map(Argument::Word)
            }
        }
    }

    pub fn value(&self, argument: Argument) -> &str {
        match argument {
            Argument::All => self.typed,
            Argument::Word(index) => self.words.get(index).map_or("", String::as_str),
        }
    }

    pub fn word_count(&self) -> usize {
        self.words.len()
    }
}

/// Whether the text that follows `before` is in a quoted `awk` program, whose `$1` is its own.
pub fn is_in_awk(before: &str) -> bool {
    const LONGEST_PROGRAM: usize = 1024;
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(LONGEST_PROGRAM))..];
    near.rsplit_once("awk ").is_some_and(|(_, program)| {
        let is_opened = program.lines().next().is_some_and(|line| line.contains('\''));
        is_opened && !program.contains('`') && program.matches('\'').count() % 2 == 1
    })
}

/// `\$1` without its backslash. Before any other `$`, a backslash is ordinary text.
pub fn unescaped<'t>(found: &Captures<'t>, arguments: &Arguments) -> Option<&'t str> {
    found.name("escape")?;
    let text = found.get_match().as_str();
    let is_placeholder = found.name("name").is_none() || arguments.meant_by(found).is_some();
    Some(if is_placeholder { &text[1..] } else { text })
}

/// Splits as a shell does, except where that would lose what people type in a chat: `#12` is no
/// comment, `C:\dir` keeps its backslash, and the apostrophe of `it's` opens no quote.
fn words(typed: &str) -> Vec<String> {
    static PART: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(\s+)|"((?:[^"\\]|\\.)*)"|\B'([^']*)'|\\([\s"'])|(.)"#).expect("it is valid")
    });
    let (mut words, mut word) = (Vec::new(), None::<String>);
    for part in PART.captures_iter(typed) {
        if let Some(quoted) = part.get(2) {
            word.get_or_insert_default().push_str(&quoted.as_str().replace("\\\"", "\""));
        } else if let Some(text) = (3..=5).find_map(|group| part.get(group)) {
            word.get_or_insert_default().push_str(text.as_str());
        } else {
            words.extend(word.take());
        }
    }
    words.extend(word);
    words
}

#[cfg(test)]
mod tests {
    #[test]
    fn words_are_split_without_loss() {
        let typed = r#" #12 "a \"b\"" 'c d' it's Bob's C:\dir e\ f --x="y z" "" "open "#;
        let expected =
            ["#12", "a \"b\"", "c d", "it's", "Bob's", r"C:\dir", "e f", "--x=y z", "", "\"open"];
        assert_eq!(super::words(typed), expected);
    }
}

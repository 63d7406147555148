//! Makes each of a bundle's variables one word in a script, however its author quoted it. The shell
//! takes their values from the environment, so a path never becomes code.

use std::ops::Range;
use std::sync::LazyLock;

use praisonai_host_tools::shell::{Outline, Quoting};
use regex::{Captures, Regex};

use super::ExpandError;
use crate::Shell;
use crate::variables::{SETTING, Variables};

/// How far the `}` of a reference is looked for.
const LONGEST_REFERENCE: usize = 1024;

/// `$NAME`, or the start of `${NAME...}`.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\$(?:\{(?<braced>[A-Za-z_][\w.]*)|(?<plain>[A-Za-z_]\w*))")
        .expect("it is valid")
});

/// `sh -c SCRIPT` at the start of a command, where it has our environment.
static INNER_SHELL: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x)
        (?: ^ | [;&|(\n] ) \ * (?: exec\ + )? (?: [a-z/]*/ )? (?:ba|da|z)?sh \ + (?: -[a-z]+\ + )*
        -[a-z]*c \ + ( '[^']*' | "(?: [^"\\] | \\. )*" )"#;
    Regex::new(pattern).expect("it is valid")
});

/// `written` as its shell needs it to read `variables` from the environment.
pub fn with_variables(
    written: &str,
    shell: Shell,
    variables: &Variables,
) -> Result<String, ExpandError> {
    let mut references = Vec::new();
    for found in REFERENCE.captures_iter(written) {
        let name = found.name("braced").or(found.name("plain")).expect("one matches");
        if name.as_str().starts_with(SETTING) {
            return Err(ExpandError::SettingInShell(name.as_str().to_owned()));
        }
        references.extend(variables.get(name.as_str()).map(|_| (name.start(), found)));
    }
    let mut insertions: Vec<_> = if references.is_empty() || shell == Shell::PowerShell {
        references.iter().map(|(name_start, _)| (*name_start, "env:")).collect()
    } else {
        let script = Script::new(written);
        references.iter().filter_map(|(_, found)| script.quotes(found)).flatten().collect()
    };
    insertions.sort_by_key(|(at, _)| *at);
    let (mut script, mut copied) = (String::new(), 0);
    for (at, text) in insertions {
        script.extend([&written[copied..at], text]);
        copied = at;
    }
    Ok(script + &written[copied..])
}

struct Script<'a> {
    text: &'a str,
    outline: Outline,
    /// Each script that it gives to another shell, in order.
    inner: Vec<(Range<usize>, Outline)>,
}

impl<'a> Script<'a> {
    fn new(text: &'a str) -> Self {
        let outline = Outline::new(text);
        // Compiling the pattern would slow the start of every hook.
        let shells = text.contains("sh -").then(|| INNER_SHELL.captures_iter(text));
        let inner = shells.into_iter().flatten().filter_map(|found| {
            let quoted =
                found.get(1).filter(|it| outline.quoting(it.start() - 1) == Quoting::Bare)?;
            let range = quoted.start() + 1..quoted.end() - 1;
            // The space keeps each offset.
            let script = match &text[range.clone()] {
                script if quoted.as_str().starts_with('"') => script.replace("\\\"", " \""),
                script => script.to_owned(),
            };
            Some((range, Outline::new(&script)))
        });
        Self { inner: inner.collect(), text, outline }
    }

    /// What to put before and after a reference, and where.
    fn quotes(&self, found: &Captures) -> Option<[(usize, &'static str); 2]> {
        let (start, name_end) = (found.get_match().start(), found.get_match().end());
        let is_braced = found.name("braced").is_some();
        let end = if is_braced { self.end_of_braces(name_end)? } else { name_end };
        let (before, operator) = (&self.text[..start], &self.text[name_end..end]);
        let quoting = self.outline.quoting(start);
        let backslashes = before.len() - before.trim_end_matches('\\').len();
        // `${NAME:+words}` gives its words, and not the value.
        if backslashes % 2 == 1 && quoting != Quoting::Single
            || operator.trim_start_matches(':').starts_with('+')
        {
            return None;
        }
        let is_simple = !operator.contains(['"', '\'', '$', '`', '\\']);
        let (opening, closing) = match (quoting, self.inner_quoting(start)) {
            (Quoting::Bare, _) | (Quoting::Single, Some(Quoting::Bare)) => ("\"", "\""),
            // Otherwise single quotes are for another program to expand, or hold its own `$NAME`.
            (Quoting::Single, None) if is_braced && is_simple && !self.outline.evaluates() => {
                ("'\"", "\"'")
            }
            // The inner shell would read the value as code, so the reference is left for it.
            (Quoting::Double, Some(inner)) if is_simple => match inner {
                Quoting::Bare => (r#"\"\"#, r#"\""#),
                Quoting::Single => (r#"'\"\"#, r#"\"'"#),
                _ => (r"\", ""),
            },
            _ => return None,
        };
        Some([(start, opening), (end, closing)])
    }

    fn inner_quoting(&self, at: usize) -> Option<Quoting> {
        let (range, outline) = self.inner.get(self.inner.partition_point(|it| it.0.end <= at))?;
        Some(outline.quoting(at.checked_sub(range.start)?))
    }

    /// Where the reference ends whose name ends at `from`.
    fn end_of_braces(&self, from: usize) -> Option<usize> {
        let mut open = 1;
        let closing = self.text[from..].bytes().take(LONGEST_REFERENCE).position(|byte| {
            open += i32::from(byte == b'{') - i32::from(byte == b'}');
            open == 0
        })?;
        Some(from + closing + 1)
    }
}

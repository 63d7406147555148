//! Gives arguments to inline shell as environment variables, so that they never become code.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::arguments::{self, Argument, Arguments, PLACEHOLDER};
use super::{ExpandError, MAX_EXPANDED_BYTES};
use crate::rule::{WRAPPER_WORDS, WRAPPERS};
use crate::variables::{SETTING, Variables};

/// The usual ways in which a script has its data read as code once more.
static EVALUATES: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?-u)(^|[\s;|&(`/])((eval|let|ssh)\s|(ba|da|z)?sh\s+(-\w*c\b|<))|\|\s*(ba|da|z)?sh\b|\(\(|\$\[|\[\[(?u:[^\]])*\s-(eq|ne|[lg][te]|v)\s";
    Regex::new(pattern).expect("it is valid")
});

/// A script whose output belongs in a prompt. Show both fields when asking for approval.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InlineShell {
    /// Code for `bash -c`. It holds the bundle's own text and references to variables, nothing else.
    pub script: String,
    /// The variables that the script refers to in place of its placeholders. Run it with these
    /// and [`Variables::environment`].
    pub env: BTreeMap<String, String>,
}

impl InlineShell {
    /// Also says whether the script takes any argument.
    pub(super) fn new(
        written: &str,
        arguments: &Arguments,
        variables: &Variables,
    ) -> Result<(Self, bool), ExpandError> {
        let mut shell = Self { script: String::new(), env: BTreeMap::new() };
        let (mut context, mut copied, mut takes_arguments) = (Context::default(), 0, false);
        let evaluates = EVALUATES.is_match(written);
        for found in PLACEHOLDER.captures_iter(written) {
            let place = found.get_match();
            context.read(written, place.start());
            let quoting = context.quoting();
            let replacement = if let Some(text) = arguments::unescaped(&found, arguments) {
                (quoting == Quoting::Single).then(|| text.to_owned())
            } else if let Some(name) = found.name("variable").map(|name| name.as_str()) {
                if name.starts_with(SETTING) {
                    return Err(ExpandError::SettingInShell(name.to_owned()));
                }
                variables.get(name).map(|value| shell.refer(name.to_owned(), value, quoting))
            } else if let Some(argument) = arguments.meant_by(&found) {
                let is_alone = written[..place.start()].ends_with('\'')
                    && written[place.end()..].starts_with('\'');
                // In `awk '{print $1}'`, the `$1` is awk's.
                let is_foreign =
                    quoting == Quoting::Single && found.name("position").is_some() && !is_alone;
                if is_foreign || quoting == Quoting::Comment {
                    continue;
                }
                if quoting == Quoting::Verbatim {
                    return Err(ExpandError::ArgumentInQuotedDocument);
                }
                let is_data = quoting == Quoting::Document
                    || names_program(&written[context.command_start..place.start()]);
                if (evaluates || !is_data) && !arguments.value(argument).is_empty() {
                    return Err(ExpandError::ArgumentAsCode(written.to_owned()));
                }
                takes_arguments = true;
                Some(shell.refer_to_argument(argument, arguments, quoting))
            } else {
                None
            };
            if let Some(replacement) = replacement {
                shell.script.extend([&written[copied..place.start()], &replacement]);
                copied = place.end();
            }
            if shell.script.len() > MAX_EXPANDED_BYTES {
                return Err(ExpandError::TooLong);
            }
        }
        shell.script.push_str(&written[copied..]);
        Ok((shell, takes_arguments))
    }

    fn refer_to_argument(
        &mut self,
        argument: Argument,
        arguments: &Arguments,
        quoting: Quoting,
    ) -> String {
        let name = match argument {
            Argument::All if quoting == Quoting::Bare => {
                let word =
                    |index| self.refer_to_argument(Argument::Word(index), arguments, quoting);
                return (0..arguments.word_count()).map(word).collect::<Vec<_>>().join(" ");
            }
            Argument::Word(index)
                if quoting == Quoting::Bare && index >= arguments.word_count() =>
            {
                return String::new();
            }
            Argument::All => "PRAISONAI_ARGUMENTS".to_owned(),
            Argument::Word(index) => format!("PRAISONAI_ARGUMENT_{}", index + 1),
        };
        self.refer(name, arguments.value(argument), quoting)
    }

    fn refer(&mut self, name: String, value: &str, quoting: Quoting) -> String {
        let reference = quoting.reference(&name);
        self.env.entry(name).or_insert_with(|| value.to_owned());
        reference
    }
}

/// Whether the start of a command says what runs, so that a word after it is data. Assignments
/// don't, nor does a wrapper such as `sudo` with its options.
fn names_program(start: &str) -> bool {
    let start = start.trim_end_matches(['"', '\'']);
    let leads_in = |(index, word): (usize, &str)| {
        // `command -v` only looks a program up.
        let is_option =
            index > 0 && word != "-v" && word.starts_with(|c: char| c == '-' || c.is_ascii_digit());
        let is_assignment = word.contains('=') && !word.contains(['"', '\'']);
        is_option || is_assignment || word == "{" || WRAPPERS.contains(&word)
    };
    start.ends_with(|c: char| !c.is_whitespace())
        || !start.split_whitespace().take(WRAPPER_WORDS).enumerate().all(leads_in)
}

/// A hook's command, in which each of `variables` stays one word however its author quoted it.
/// The shell takes their values from the environment, so a path never becomes code.
pub fn quote_variables(written: &str, variables: &Variables) -> Result<String, ExpandError> {
    let (mut script, mut context, mut copied) = (String::new(), Context::default(), 0);
    let evaluates = EVALUATES.is_match(written);
    for found in PLACEHOLDER.captures_iter(written) {
        let (place, braced) = (found.get_match(), found.name("variable"));
        let Some(name) = braced.or(found.name("name")).map(|name| name.as_str()) else { continue };
        if name.starts_with(SETTING) {
            return Err(ExpandError::SettingInShell(name.to_owned()));
        }
        context.read(written, place.start());
        let is_escaped = found.name("escape").is_some() || context.offset > place.start();
        // In single quotes it is for an inner shell to expand, or else only `${NAME}` is ours.
        let is_foreign = context.quoting() == Quoting::Single && (evaluates || braced.is_none());
        if variables.get(name).is_some() && !is_escaped && !is_foreign {
            script.extend([&written[copied..place.start()], &context.quoting().reference(name)]);
            copied = place.end();
        }
    }
    Ok(script + &written[copied..])
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Quoting {
    Bare,
    Single,
    Double,
    Comment,
    /// A here-document.
    Document,
    /// A here-document whose delimiter is quoted, so that nothing in it expands.
    Verbatim,
}

impl Quoting {
    /// What expands to the variable's value, as one word, in this place.
    fn reference(self, name: &str) -> String {
        match self {
            Self::Bare => format!("\"${{{name}}}\""),
            Self::Single => format!("'\"${{{name}}}\"'"),
            _ => format!("${{{name}}}"),
        }
    }
}

/// Follows a script's quoting. Where it errs, a reference is split or left as text, but it is
/// still only a reference.
#[derive(Default)]
struct Context<'a> {
    offset: usize,
    open: Vec<Quoting>,
    /// Where the current command begins.
    command_start: usize,
    /// The delimiter and kind of the here-document that is open, or opens at the next line.
    document: Option<(&'a str, Quoting)>,
}

impl<'a> Context<'a> {
    fn quoting(&self) -> Quoting {
        self.open.last().copied().unwrap_or(Quoting::Bare)
    }

    fn read(&mut self, script: &'a str, end: usize) {
        use Quoting::{Bare, Comment, Document, Double, Single, Verbatim};
        while self.offset < end {
            let (before, rest) = script.as_bytes().split_at(self.offset);
            self.offset += 1;
            match (self.quoting(), rest[0]) {
                (Single, b'\'') | (Double, b'"') => drop(self.open.pop()),
                (Bare | Double, b'\\') => self.offset += 1,
                (Bare, b'\'') => self.open.push(Single),
                (Bare, b'"') => self.open.push(Double),
                (Bare, b'#') if before.last().is_none_or(u8::is_ascii_whitespace) => {
                    self.open.push(Comment)
                }
                (Bare, b'<') if rest.starts_with(b"<<") && !before.ends_with(b"<") => {
                    self.note_document(&script[self.offset + 1..])
                }
                (Bare | Double, b'(') if self.quoting() == Bare || before.ends_with(b"$") => {
                    self.open.push(Bare);
                    self.command_start = self.offset;
                }
                (Bare, b')') => drop(self.open.pop()),
                (Bare, b';' | b'|' | b'&' | b'`') => self.command_start = self.offset,
                (Bare | Comment | Document | Verbatim, b'\n') => {
                    self.start_line(&script[self.offset..])
                }
                _ => {}
            }
        }
    }

    fn note_document(&mut self, after_arrows: &'a str) {
        let word = after_arrows.trim_start_matches(['-', ' ']);
        let quoting =
            if word.starts_with(['\'', '"', '\\']) { Quoting::Verbatim } else { Quoting::Document };
        let mut words = word
            .trim_start_matches(['\'', '"', '\\'])
            .split(|c: char| !c.is_alphanumeric() && c != '_');
        self.document = words.next().filter(|word| !word.is_empty()).map(|word| (word, quoting));
    }

    fn start_line(&mut self, rest: &str) {
        self.open.pop_if(|quoting| *quoting != Quoting::Bare);
        self.document
            .take_if(|(delimiter, _)| rest.lines().next().map(str::trim) == Some(delimiter));
        self.open.extend(self.document.map(|(_, quoting)| quoting));
        self.command_start = self.offset;
    }
}

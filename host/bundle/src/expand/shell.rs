//! Gives arguments to inline shell as environment variables, so that they never become code.

use std::collections::BTreeMap;

use praisonai_host_tools::shell::{Outline, Quoting};

use super::arguments::{self, Argument, Arguments, PLACEHOLDER};
use super::{ExpandError, MAX_EXPANDED_BYTES};
use crate::variables::{SETTING, Variables};

/// How the name of each variable that holds an argument starts.
const ARGUMENT: &str = "PRAISONAI_ARGUMENT";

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
        let (outline, mut copied) = (Outline::new(written), 0);
        let (mut takes_arguments, mut has_values) = (false, false);
        for found in PLACEHOLDER.captures_iter(written) {
            let place = found.get_match();
            let quoting = outline.quoting(place.start());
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
                has_values |= !arguments.value(argument).is_empty();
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
        if has_values && runs_argument(&Outline::new(&shell.script)) {
            return Err(ExpandError::ArgumentAsCode(written.to_owned()));
        }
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
            Argument::All => format!("{ARGUMENT}S"),
            Argument::Word(index) => format!("{ARGUMENT}_{}", index + 1),
        };
        self.refer(name, arguments.value(argument), quoting)
    }

    fn refer(&mut self, name: String, value: &str, quoting: Quoting) -> String {
        let reference = reference(&name, quoting);
        self.env.entry(name).or_insert_with(|| value.to_owned());
        reference
    }
}

/// Whether a script could run one of its arguments as a program or as code. Any command's output
/// may come from an argument.
fn runs_argument(script: &Outline) -> bool {
    script.evaluates()
        || script.programs().any(|program| program.contains(ARGUMENT) || program.ends_with(')'))
}

/// A hook's command, in which each of `variables` stays one word however its author quoted it.
/// The shell takes their values from the environment, so a path never becomes code.
pub fn quote_variables(written: &str, variables: &Variables) -> Result<String, ExpandError> {
    let (mut script, outline, mut copied) = (String::new(), Outline::new(written), 0);
    for found in PLACEHOLDER.captures_iter(written) {
        let (place, braced) = (found.get_match(), found.name("variable"));
        let Some(name) = braced.or(found.name("name")).map(|name| name.as_str()) else { continue };
        if name.starts_with(SETTING) {
            return Err(ExpandError::SettingInShell(name.to_owned()));
        }
        let (before, quoting) = (&written[..place.start()], outline.quoting(place.start()));
        let backslashes = before.len() - before.trim_end_matches('\\').len();
        let is_escaped =
            found.name("escape").is_some() || backslashes % 2 == 1 && quoting != Quoting::Single;
        // In single quotes it is for an inner shell to expand, or else only `${NAME}` is ours.
        let is_foreign = quoting == Quoting::Single && (outline.evaluates() || braced.is_none());
        if variables.get(name).is_some() && !is_escaped && !is_foreign {
            script.extend([&written[copied..place.start()], &reference(name, quoting)]);
            copied = place.end();
        }
    }
    Ok(script + &written[copied..])
}

/// What expands to a variable's value, as one word, in a place with this quoting.
fn reference(name: &str, quoting: Quoting) -> String {
    match quoting {
        Quoting::Bare => format!("\"${{{name}}}\""),
        Quoting::Single => format!("'\"${{{name}}}\"'"),
        _ => format!("${{{name}}}"),
    }
}

//! Gives arguments to inline shell as environment variables, so that they never become code.

use std::collections::BTreeMap;

use praisonai_host_tools::shell::{Outline, Quoting};
use regex::Captures;

use super::arguments::{self, Argument, Arguments, PLACEHOLDER};
use super::{ExpandError, MAX_EXPANDED_BYTES, with_variables};
use crate::Shell;
use crate::variables::{SETTING, Variables};

/// How the name of each variable that holds an argument starts.
const ARGUMENT: &str = "PRAISONAI_ARGUMENT";

/// A script whose output belongs in a prompt. Show both fields when asking for approval.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InlineShell {
    /// Code for its shell. It holds the bundle's own text and references to variables, nothing else.
    pub script: String,
    /// The variables that the script refers to in place of its placeholders. Run it with these
    /// and [`Variables::environment`].
    pub env: BTreeMap<String, String>,
    /// The shell that it is written for.
    pub shell: Shell,
}

impl InlineShell {
    /// The script with its arguments written out, for a rule to read. It is not meant to be run.
    pub fn with_arguments(&self) -> String {
        let written_out = |found: &Captures| {
            let name = found.name("variable").map_or("", |name| name.as_str());
            let Some(value) = self.env.get(name).filter(|_| name.starts_with(ARGUMENT)) else {
                return found[0].to_owned();
            };
            // Each reference stands in double quotes.
            let escape =
                |text: String, special: char| text.replace(special, &format!("\\{special}"));
            ['\\', '"', '$', '`'].into_iter().fold(value.clone(), escape)
        };
        PLACEHOLDER.replace_all(&self.script, written_out).into_owned()
    }

    /// Also says whether the script takes any argument.
    pub(super) fn new(
        written: &str,
        arguments: &Arguments,
        variables: &Variables,
    ) -> Result<(Self, bool), ExpandError> {
        let mut shell = Self { script: String::new(), env: BTreeMap::new(), shell: Shell::Bash };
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
                let value = variables.get(name).filter(|_| found.name("default").is_none());
                value.map(|value| shell.refer(name.to_owned(), value, quoting))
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
        Ok((shell.with_variables(variables)?, takes_arguments))
    }

    /// As [`new`](Self::new). PowerShell never splits a variable's value, so quoting needs no care.
    pub(super) fn for_powershell(
        written: &str,
        arguments: &Arguments,
        variables: &Variables,
    ) -> Result<(Self, bool), ExpandError> {
        let mut env = BTreeMap::new();
        let script = PLACEHOLDER.replace_all(written, |found: &Captures| {
            let argument = arguments.meant_by(found).filter(|_| found.name("escape").is_none());
            let Some(argument) = argument else { return found[0].to_owned() };
            let name = variable_of(argument);
            env.entry(name.clone()).or_insert_with(|| arguments.value(argument).to_owned());
            format!("${{env:{name}}}")
        });
        let takes_arguments = !env.is_empty();
        let shell = Self { script: script.into_owned(), env, shell: Shell::PowerShell };
        Ok((shell.with_variables(variables)?, takes_arguments))
    }

    /// Quotes the bundle's variables in all their forms, and supplies those that the script names.
    fn with_variables(mut self, variables: &Variables) -> Result<Self, ExpandError> {
        self.script = with_variables(&self.script, self.shell, variables)?;
        let named = variables.environment().filter(|(name, _)| {
            self.script
                .match_indices(name)
                .any(|(at, _)| self.script[..at].ends_with(['$', '{', ':']))
        });
        self.env.extend(named.map(|(name, value)| (name.to_owned(), value.to_owned())));
        Ok(self)
    }

    fn refer_to_argument(
        &mut self,
        argument: Argument,
        arguments: &Arguments,
        quoting: Quoting,
    ) -> String {
        match argument {
            Argument::All if quoting == Quoting::Bare => {
                let word =
                    |index| self.refer_to_argument(Argument::Word(index), arguments, quoting);
                (0..arguments.word_count()).map(word).collect::<Vec<_>>().join(" ")
            }
            Argument::Word(index)
                if quoting == Quoting::Bare && index >= arguments.word_count() =>
            {
                String::new()
            }
            _ => self.refer(variable_of(argument), arguments.value(argument), quoting),
        }
    }

    fn refer(&mut self, name: String, value: &str, quoting: Quoting) -> String {
        let reference = reference(&name, quoting);
        self.env.entry(name).or_insert_with(|| value.to_owned());
        reference
    }
}

fn variable_of(argument: Argument) -> String {
    match argument {
        Argument::All => format!("{ARGUMENT}S"),
        Argument::Word(index) => format!("{ARGUMENT}_{}", index + 1),
    }
}

/// Whether a script could run one of its arguments as a program or as code. Any command's output
/// may come from an argument.
fn runs_argument(script: &Outline) -> bool {
    script.evaluates()
        || script.programs().any(|program| program.contains(ARGUMENT) || program.ends_with(')'))
}

/// What expands to a variable's value, as one word, in a place with this quoting.
fn reference(name: &str, quoting: Quoting) -> String {
    match quoting {
        Quoting::Bare => format!("\"${{{name}}}\""),
        Quoting::Single => format!("'\"${{{name}}}\"'"),
        _ => format!("${{{name}}}"),
    }
}

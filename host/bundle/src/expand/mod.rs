//! Turns the body of a command or skill, and its arguments, into a prompt.

mod arguments;
mod quoting;
mod shell;

use std::sync::LazyLock;

use regex::Regex;

use self::arguments::{Argument, Arguments, PLACEHOLDER};
pub(super) use self::quoting::with_variables;
pub use self::shell::InlineShell;
use super::error::BundleError;
use super::hooks::Shell;
use super::markdown::{Command, Document, Invocation, Skill};
use super::variables::Variables;

/// The longest prompt, arguments included.
const MAX_EXPANDED_BYTES: usize = 16 << 20;

/// A fence opened with `!`, or `` !`command` `` at the start of a line or after a space.
static INLINE_SHELL: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?m)^[ \t]*(```![ \t]*\n((?s:.*?))\n[ \t]*```)|(?:^|[ \t])(!`([^`\n]+)`)";
    Regex::new(pattern).expect("it is valid")
});

/// The scripts in the body of a command or skill, as they are written.
pub fn inline_scripts(body: &str) -> impl Iterator<Item = &str> {
    let found = INLINE_SHELL.captures_iter(body);
    found.filter_map(|found| Some(found.iter().skip(1).flatten().nth(1)?.as_str()))
}

/// One part of a prompt. The prompt is all of them in order, with each script's output in its
/// place; nothing in it is scanned again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    /// Finished text.
    Text(String),
    /// A script that the caller runs, once it is approved.
    Shell(InlineShell),
}

/// Why a command or skill can't become a prompt.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ExpandError {
    /// Its file can no longer be read.
    #[error(transparent)]
    Unreadable(#[from] BundleError),
    /// Its inline shell would run an argument.
    #[error("its inline shell would run an argument as code, so call it without one: {0}")]
    ArgumentAsCode(String),
    /// Its inline shell has an argument where no variable can carry it.
    #[error("its inline shell has an argument in a quoted here-document; unquote the delimiter")]
    ArgumentInQuotedDocument,
    /// Its inline shell refers to a setting.
    #[error("its shell code has ${{{0}}}; use the CLAUDE_PLUGIN_OPTION_ variable instead")]
    SettingInShell(String),
    /// Its frontmatter names a shell that we don't know.
    #[error("{0}")]
    UnknownShell(String),
    /// The result is too long.
    #[error("with these arguments it is over {MAX_EXPANDED_BYTES} bytes long")]
    TooLong,
}

impl Command {
    /// Reads the body and fills in variables and the `arguments` typed after the command's name.
    ///
    /// `$ARGUMENTS` is all of them, `$ARGUMENTS[0]` the first, and `$name` one that the
    /// frontmatter declares. `$1` is the first too, unless the body uses `$0`. Arguments that the
    /// body has no placeholder for are appended.
    pub fn expand(
        &self,
        arguments: &str,
        variables: &Variables,
    ) -> Result<Vec<Piece>, ExpandError> {
        expand_document(&self.document, &self.invocation, true, arguments, variables)
    }
}

impl Skill {
    /// As [`Command::expand`]. For a skill that a keyword brought in, `arguments` is empty.
    ///
    /// A skill's text is full of code and prices, so `$1` there is an argument only if it declares
    /// `arguments` or an `argument-hint`.
    pub fn expand(
        &self,
        arguments: &str,
        variables: &Variables,
    ) -> Result<Vec<Piece>, ExpandError> {
        let Invocation { arguments: names, argument_hint, .. } = &self.invocation;
        let has_positions = !names.is_empty() || argument_hint.is_some();
        expand_document(&self.document, &self.invocation, has_positions, arguments, variables)
    }
}

/// How a body is written.
struct Syntax<'a> {
    /// The names of its arguments.
    names: &'a [String],
    /// Whether `$1` in its text is an argument.
    has_positions: bool,
    shell: Shell,
}

fn expand_document(
    document: &Document,
    invocation: &Invocation,
    has_positions: bool,
    typed: &str,
    variables: &Variables,
) -> Result<Vec<Piece>, ExpandError> {
    let path = document.path();
    let dir = path.parent().unwrap_or(&path).to_string_lossy();
    let variables = variables.clone().with("CLAUDE_SKILL_DIR", &*dir).with("SKILL_ROOT", dir);
    let shell = document.frontmatter().text("shell").map_or(Ok(Shell::Bash), Shell::named);
    let shell = shell.map_err(ExpandError::UnknownShell)?;
    let syntax = Syntax { names: &invocation.arguments, has_positions, shell };
    expand(&document.body()?, typed, &syntax, &variables)
}

fn expand(
    body: &str,
    typed: &str,
    syntax: &Syntax<'_>,
    variables: &Variables,
) -> Result<Vec<Piece>, ExpandError> {
    let arguments = Arguments::new(typed, syntax.names, body);
    let mut prompt =
        Prompt { arguments, syntax, variables, pieces: Vec::new(), len: 0, takes_arguments: false };
    let mut copied = 0;
    for found in INLINE_SHELL.captures_iter(body) {
        let mut groups = found.iter().skip(1).flatten();
        let (Some(whole), Some(script)) = (groups.next(), groups.next()) else { continue };
        prompt.push_text(&body[copied..whole.start()])?;
        prompt.push_shell(script.as_str())?;
        copied = whole.end();
    }
    prompt.push_text(&body[copied..])?;
    let typed = prompt.arguments.value(Argument::All);
    if !prompt.takes_arguments && !typed.is_empty() {
        prompt.pieces.push(Piece::Text(format!("\n\nARGUMENTS: {typed}")));
    }
    Ok(prompt.pieces)
}

struct Prompt<'a> {
    arguments: Arguments<'a>,
    syntax: &'a Syntax<'a>,
    variables: &'a Variables,
    pieces: Vec<Piece>,
    len: usize,
    takes_arguments: bool,
}

impl Prompt<'_> {
    fn push_text(&mut self, written: &str) -> Result<(), ExpandError> {
        let (mut text, mut copied) = (String::new(), 0);
        for found in PLACEHOLDER.captures_iter(written) {
            let variable = || {
                let value = self.variables.get(found.name("variable")?.as_str())?;
                Some(
                    found
                        .name("default")
                        .filter(|_| value.is_empty())
                        .map_or(value, |it| it.as_str()),
                )
            };
            let is_text = found.name("position").is_some()
                && (!self.syntax.has_positions
                    || arguments::is_in_awk(&written[..found.get_match().start()]));
            let value =
                arguments::unescaped(&found, &self.arguments).or_else(variable).or_else(|| {
                    let argument = self.arguments.meant_by(&found).filter(|_| !is_text)?;
                    self.takes_arguments = true;
                    Some(self.arguments.value(argument))
                });
            let Some(value) = value else { continue };
            text.extend([&written[copied..found.get_match().start()], value]);
            copied = found.get_match().end();
            within_limit(self.len + text.len())?;
        }
        text.push_str(&written[copied..]);
        self.len += text.len();
        self.pieces.extend((!text.is_empty()).then_some(Piece::Text(text)));
        Ok(())
    }

    fn push_shell(&mut self, written: &str) -> Result<(), ExpandError> {
        let (shell, takes_arguments) = match self.syntax.shell {
            Shell::PowerShell => {
                InlineShell::for_powershell(written, &self.arguments, self.variables)
            }
            _ => InlineShell::new(written, &self.arguments, self.variables),
        }?;
        self.takes_arguments |= takes_arguments;
        self.len += shell.script.len() + shell.env.values().map(String::len).sum::<usize>();
        self.pieces.push(Piece::Shell(shell));
        within_limit(self.len)
    }
}

fn within_limit(len: usize) -> Result<(), ExpandError> {
    if len > MAX_EXPANDED_BYTES { Err(ExpandError::TooLong) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROOT: &str = "/a b/'c'/\"$1\"";

    /// The finished prompt, with each script run by the real shell.
    fn prompt(body: &str, typed: &str) -> Result<String, ExpandError> {
        let variables = Variables::default().with("CLAUDE_PLUGIN_ROOT", ROOT);
        let names = ["from".to_owned(), "to".to_owned()];
        let finish = |piece| match piece {
            Piece::Text(text) => text,
            Piece::Shell(InlineShell { script, env, .. }) => {
                let ran = std::process::Command::new("sh").args(["-c", &script]).envs(env).output();
                String::from_utf8(ran.unwrap().stdout).unwrap()
            }
        };
        let syntax = Syntax { names: &names, has_positions: true, shell: Shell::Bash };
        Ok(expand(body, typed, &syntax, &variables)?.into_iter().map(finish).collect())
    }

    #[test]
    fn placeholders_are_filled_once() {
        for (body, typed, expected) in [
            ("<$ARGUMENTS>", " a  'b c' ", "<a  'b c'>"),
            ("$1, $2, $3", "a 'b c'", "a, b c, $3"),
            ("$0, $1", "a b", "a, b"),
            ("$ARGUMENTS[0] $1 $ARGUMENTS[5]", "a", "a a $ARGUMENTS[5]"),
            ("$1 costs $0.50, $1.25 or $1k", "a", "a costs $0.50, $1.25 or $1k"),
            ("$from>$to. $total $HOME", "a", "a>. $total $HOME"),
            (r"\$1 \$0 \$HOME $1", "a", r"$1 $0 \$HOME a"),
            ("Review.", "a b", "Review.\n\nARGUMENTS: a b"),
            ("Review $1.", "", "Review $1."),
            ("${CLAUDE_PLUGIN_ROOT} ${X} $1", "a", &format!("{ROOT} ${{X}} a")),
            (
                "$ARGUMENTS",
                "$2 ${CLAUDE_PLUGIN_ROOT} !`echo no`",
                "$2 ${CLAUDE_PLUGIN_ROOT} !`echo no`",
            ),
            ("Wow!`echo no` `!`", "", "Wow!`echo no` `!`"),
        ] {
            assert_eq!(prompt(body, typed).unwrap(), expected, "{body}");
        }
    }

    #[test]
    #[cfg(unix)]
    fn arguments_reach_the_shell_as_data() {
        let odd = "$(echo no); `echo no` *";
        let typed = format!("'{odd}' b");
        for (body, expected) in [
            ("a !`printf '[%s]' $ARGUMENTS` z", format!("a [{odd}][b] z")),
            ("!`printf '[%s]' \"$ARGUMENTS\"`", format!("[{typed}]")),
            (
                "!`printf '[%s]' $1 \"x $1\" '$1' 'x $from'`",
                format!("[{odd}][x {odd}][{odd}][x {odd}]"),
            ),
            ("!`printf %s \"$(printf '[%s]' $1)\"`", format!("[{odd}]")),
            ("!`A=$2 B=\"x $2\"; command -v $2 >&-; env printf %s $A$2`", "bb".to_owned()),
            ("!`echo x y | awk '{printf $2}'` $2", "y b".to_owned()),
            ("!`printf '[%s]' ${CLAUDE_PLUGIN_ROOT}/x $2`", format!("[{ROOT}/x][b]")),
            (
                "```!\n# it's $1\ncat <<END\nit's $1\nEND\nprintf '[%s]' $1\n```",
                format!("it's {odd}\n[{odd}]"),
            ),
        ] {
            assert_eq!(prompt(body, &typed).unwrap(), expected, "{body}");
        }
    }

    #[test]
    fn shell_that_would_run_an_argument_is_refused() {
        for script in [
            "$ARGUMENTS",
            "true && \"$1\"",
            "eval echo $1",
            "sh -c \"echo $1\"",
            "echo $1 | sh",
            "echo $(($1))",
            "[[ $1 -gt 0 ]]",
            "CI=1 $ARGUMENTS",
            "timeout 5 $1",
            "if $1; then :; fi",
            "{ $1; }",
            "c=$1; sudo -u me $c",
            "$(echo $1 | tr a b)",
            "find . -exec $1 {} +",
            "bash -e -c \"$1\"",
        ] {
            let refusal = Err(ExpandError::ArgumentAsCode(script.to_owned()));
            assert_eq!(prompt(&format!("!`{script}`"), "true"), refusal);
        }
        assert!(matches!(
            prompt("!`echo ${user_config.key}`", ""),
            Err(ExpandError::SettingInShell(_))
        ));
        assert_eq!(
            prompt("```!\ncat <<'E'\n$1\nE\n```", "a"),
            Err(ExpandError::ArgumentInQuotedDocument)
        );
    }

    #[test]
    fn a_prompt_cannot_grow_without_end() {
        assert_eq!(prompt(&"$1 ".repeat(20_000), &"a".repeat(1_000)), Err(ExpandError::TooLong));
    }
}

//! Passwords that a program knows by their position: after a short option, and in `.netrc` and `.pgpass`.

use std::ops::Range;

use crate::secret_names::is_placeholder;
use crate::urls::in_login;
use crate::view::{View, is_escape};

/// How far after a program's name its option may stand.
const MAX_COMMAND: usize = 1024;
const MAX_WORD: usize = 256;
/// How far before `password` the other words of its entry in `.netrc` may stand.
const NETRC_REACH: usize = 120;

/// What an option's value is.
#[derive(Clone, Copy, PartialEq)]
enum Value {
    /// `user:password`.
    Login,
    Password,
    /// A password with no space before it. With a space, the program asks for one.
    Attached,
    /// `pass:password`. Other prefixes name a file or a variable.
    Source,
}

/// The start of a program's name, its options that take a secret, and their value.
const PROGRAMS: [(&str, &[&str], Value); PROGRAM_COUNT] = [
    ("curl", &["-u", "-U", "--user", "--proxy-user"], Value::Login),
    ("mysql", &["-p"], Value::Attached),
    ("redis-cli", &["-a"], Value::Password),
    ("sshp", &["-p"], Value::Password),
    ("openssl", &["-pass", "-passin", "-passout"], Value::Source),
    ("docker login", &["-p"], Value::Password),
];
pub(crate) const PROGRAM_COUNT: usize = 6;

pub(crate) fn programs() -> impl Iterator<Item = &'static str> {
    PROGRAMS.into_iter().map(|(name, ..)| name)
}

/// The secret in a command of the program with this index, whose name starts at `name`.
pub(crate) fn in_command(
    view: &View<'_>,
    program: usize,
    name: Range<usize>,
) -> Option<Range<usize>> {
    let (program, options, kind) = PROGRAMS[program];
    let mut at = view.run(name.end, 8, |it| it.is_ascii_lowercase());
    (view.starts_word(name.start) && view.byte(at) == b' ').then_some(())?;
    while at < name.end + MAX_COMMAND {
        match view.byte(at) {
            0 => return None,
            b'\n' if !matches!(view.before(at), [_, b'\\'] | [b'\\', b'\r']) => return None,
            b'\\' if view.byte(at + 1) == b'n' && view.before(at)[1] != b'\\' => return None,
            b'|' | b'&' if view.before(at)[1] == b' ' => return None,
            // The next command of this program is read from its own name.
            b' ' if view.literal(at + 1, program).is_some_and(|end| {
                view.byte(view.run(end, 8, |it| it.is_ascii_lowercase())) == b' '
            }) =>
            {
                return None;
            }
            b' ' | b'\t' if view.byte(at + 1) == b'-' => {
                let ends =
                    options.iter().filter_map(|option| after_option(view, at + 1, option, kind));
                if let Some(start) = ends.last() {
                    let word = word(view, start);
                    let text = &view.text[word.clone()];
                    return match kind {
                        Value::Login => in_login(text, word.start),
                        Value::Source => {
                            in_login(text, word.start).filter(|_| text.starts_with("pass:"))
                        }
                        _ => (text.len() >= 3 && !text.starts_with('-') && !is_placeholder(text))
                            .then_some(word),
                    };
                }
            }
            _ => {}
        }
        at += 1;
    }
    None
}

/// Where the value starts, if `option` stands at `start`. In `curl -su`, it ends a group of letters.
fn after_option(view: &View<'_>, start: usize, option: &str, kind: Value) -> Option<usize> {
    let grouped = || {
        let end = view.run(start + 1, 6, |it| b"sSfLkiv".contains(&it));
        view.literal(end, &option[1..]).filter(|_| kind == Value::Login && option.len() == 2)
    };
    let end = view.literal(start, option).or_else(grouped)?;
    match view.byte(end) {
        b' ' | b'=' => (kind != Value::Attached).then_some(end + 1),
        _ => (option.len() == 2).then_some(end),
    }
}

/// The word at `start`, without its quotes.
fn word(view: &View<'_>, start: usize) -> Range<usize> {
    let quote = start + usize::from(view.byte(start) == b'\\');
    let (start, end) = match view.byte(quote) {
        mark @ (b'"' | b'\'') => (
            quote + 1,
            view.run(quote + 1, MAX_WORD, |it| {
                it >= b' ' && it != mark && !matches!(it, b'"' | b'\\')
            }),
        ),
        _ => (start, view.run(start, MAX_WORD, |it| it > b' ' && !b"\"'`\\".contains(&it))),
    };
    start..view.text.floor_char_boundary(end).max(start)
}

fn ends_line(view: &View<'_>, at: usize) -> bool {
    matches!(view.byte(at), 0 | b'\n' | b'\r' | b'"') || view.literal(at, r"\n").is_some()
}

/// The value after `name`, if that is the `password` of `machine HOST login USER password VALUE`.
pub(crate) fn in_netrc(view: &View<'_>, name: Range<usize>) -> Option<Range<usize>> {
    let start =
        name.start + usize::from(is_escape([view.before(name.start)[1], view.byte(name.start)]));
    (view.text.as_bytes().get(start..name.end)? == b"password").then_some(())?;
    let value = view.run(name.end, 16, |it| matches!(it, b' ' | b'\t'));
    let value = (value > name.end).then(|| word(view, value))?;
    let text = &view.text[value.clone()];

    let before = String::from_utf8_lossy(view.behind(start, NETRC_REACH))
        .replace(r"\n", "\n")
        .replace(r"\t", "\t");
    // A tool may have put a number before each line.
    let words = before.split(|c: char| c.is_whitespace() || matches!(c, '→' | '"'));
    let words: Vec<_> = words.filter(|it| !it.bytes().all(|it| it.is_ascii_digit())).collect();
    let line = before.rsplit(['\n', '→', '"']).next().unwrap_or_default();
    let has_own_line = !line.contains(char::is_alphabetic) && ends_line(view, value.end);
    let is_host = |host: &str| host.trim_end_matches('.').contains('.') || host == "localhost";
    let fits = match words[..] {
        [.., "machine", _, "login", _] | [.., "default", "login", _] => true,
        [.., "machine", host] if is_host(host) => true,
        [.., "login" | "machine" | "account", _] if has_own_line => true,
        // As `grep` prints it. A field's type, as in Go or SQL, has the same place.
        _ => {
            has_own_line
                && text.len() >= 6
                && text.contains(char::is_numeric)
                && text.starts_with(char::is_alphanumeric)
                && !text.contains(['(', '[', '=', ','])
        }
    };
    (fits && text.len() >= 3 && !is_placeholder(text)).then_some(value)
}

/// The last field of `HOST:PORT:DATABASE:USER:PASSWORD`, whose database starts at `start`.
pub(crate) fn in_pgpass(view: &View<'_>, start: usize) -> Option<Range<usize>> {
    let field = |start| {
        let end = view.run(start, 64, |it| it.is_ascii_alphanumeric() || b"_-*.".contains(&it));
        (end > start && !view.byte(start).is_ascii_digit() && view.byte(end) == b':')
            .then_some(end + 1)
    };
    let value = word(view, field(field(start)?)?);
    let text = &view.text[value.clone()];
    (text.len() >= 3 && ends_line(view, value.end) && !is_placeholder(text)).then_some(value)
}

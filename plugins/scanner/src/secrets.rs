//! Finds secrets by their context: after a name such as `password`, in a URL, in a login, or in an
//! `Authorization` header.

use std::ops::Range;
use std::sync::LazyLock;

use crate::found::Found;
use crate::kind::Kind;
use crate::needles::Needles;
use crate::secret_names::{Name, is_placeholder, looks_random};
use crate::view::{View, alphanumeric_or, is_escape};
use crate::{logins, urls};

const MAX_NAME: usize = 64;
const MAX_VALUE: usize = 4 << 10;
/// A longer value with no quotes is judged by its start, so that a refusal costs little.
const MAX_JUDGED: usize = 128;
/// What may follow a value that has no quotes.
const CLOSERS: [char; 7] = [',', ';', ')', '}', ']', '.', ':'];
/// Every name of a secret holds one of these, or `pw`.
const STEMS: [&str; 6] = ["pass", "secret", "token", "key", "auth", "credential"];

/// What starts a URL's host, as it is and as some writers of JSON escape it.
const URL_STARTS: [&str; 2] = ["://", r":\/\/"];
const BEARER: &str = "Bearer ";
/// A webhook that is often written without its scheme.
const SLACK: &str = "hooks.slack";
/// The end of `Cookie: ` and `Set-Cookie: `, whichever case they start in.
const COOKIE: &str = "ookie: ";
/// The usual port in a line of `.pgpass`.
const PGPASS_PORT: &str = ":5432:";

static ANCHORS: LazyLock<Needles> = LazyLock::new(|| {
    let cases =
        |stem: &str| [stem.into(), stem.to_uppercase(), stem[..1].to_uppercase() + &stem[1..]];
    let others = URL_STARTS
        .into_iter()
        .chain([BEARER, PGPASS_PORT, SLACK, COOKIE])
        .chain(logins::programs());
    Needles::new(others.map(String::from).chain(STEMS.into_iter().flat_map(cases)))
});

pub(crate) fn search(view: &View<'_>, from: usize, found: &mut Found) -> usize {
    const FIRST_PROGRAM: usize = URL_STARTS.len() + 4;
    const FIRST_STEM: usize = FIRST_PROGRAM + logins::PROGRAM_COUNT;
    ANCHORS.search(view, from, |anchor, start, end| {
        let name_end = if anchor < FIRST_STEM { end } else { view.run(end, MAX_NAME, is_in_name) };
        let value = match anchor {
            0 | 1 => urls::secret(view, start, end),
            2 => Some(token(view, end)).filter(|token| looks_random(&view.text[token.clone()], 16)),
            3 => logins::in_pgpass(view, end),
            4 => urls::secret(view, start, start),
            5 => cookies(view, end),
            FIRST_PROGRAM..FIRST_STEM => {
                // Other secrets may stand before this one in the command.
                if let Some(value) = logins::in_command(view, anchor - FIRST_PROGRAM, start..end) {
                    found.add(view, value, Kind::Secret);
                }
                None
            }
            _ => {
                let name = view.run_back(start, MAX_NAME, is_in_name)..name_end;
                named_value(view, name.clone()).or_else(|| logins::in_netrc(view, name))
            }
        };
        let Some(value) = value else { return name_end };
        found.add(view, value.clone(), Kind::Secret);
        value.end
    })
}

/// A string of two bytes among the others would make their search several times slower.
pub(crate) fn search_pw(view: &View<'_>, from: usize, found: &mut Found) -> usize {
    static PW: LazyLock<Needles> = LazyLock::new(|| Needles::new(["pw", "PW", "Pw"]));
    PW.search(view, from, |_, start, end| {
        let name = view.run_back(start, MAX_NAME, is_in_name)..view.run(end, MAX_NAME, is_in_name);
        let Some(value) = named_value(view, name.clone()) else { return name.end };
        found.add(view, value.clone(), Kind::Secret);
        value.end
    })
}

/// Where the secret is in `value`, which stands under the key `name` of an object.
pub(crate) fn by_name(name: &str, value: &str) -> Option<Range<usize>> {
    let name = Name::of(name)?;
    if name.is_header() {
        return credentials(&View::new(value, true), 0);
    }
    (!value.contains('\n') && name.fits_literal(value)).then_some(0..value.len())
}

fn is_in_name(byte: u8) -> bool {
    (const { &alphanumeric_or(b"_-.") })[usize::from(byte)]
}

fn blanks(view: &View<'_>, start: usize) -> usize {
    view.run(start, 32, |byte| matches!(byte, b' ' | b'\t'))
}

fn token(view: &View<'_>, start: usize) -> Range<usize> {
    let is_token = |byte| is_in_name(byte) || matches!(byte, b'+' | b'/' | b'=' | b'~' | b':');
    let end = view.run(start, MAX_VALUE, is_token);
    start..start + view.text[start..end].trim_end_matches(['.', ':']).len()
}

/// A header's cookies up to the last whose value looks random, as a session's id does.
fn cookies(view: &View<'_>, start: usize) -> Option<Range<usize>> {
    let (mut at, mut secret) = (start, None::<Range<usize>>);
    while at < start + MAX_VALUE {
        let name_end = view.run(at, MAX_NAME, is_in_name);
        let Some(value) = view.literal(name_end, "=").map(|start| token(view, start)) else {
            break;
        };
        if looks_random(&view.text[value.clone()], 12) {
            secret = Some(secret.map_or(value.start, |it| it.start)..value.end);
        }
        let Some(next) = view.literal(value.end, "; ") else { break };
        at = next;
    }
    secret
}

/// What follows the scheme in the value of an `Authorization` header.
fn credentials(view: &View<'_>, start: usize) -> Option<Range<usize>> {
    let first = token(view, start);
    let scheme = &view.text[first.clone()];
    let is_scheme = [
        "api-key",
        "apikey",
        "oauth",
        "ssws",
        "basic",
        "bearer",
        "bot",
        "key",
        "negotiate",
        "ntlm",
        "token",
    ]
    .iter()
    .any(|it| scheme.eq_ignore_ascii_case(it));
    if !is_scheme || view.byte(first.end) != b' ' {
        return (looks_random(scheme, 16) && view.byte(first.end) != b' ').then_some(first);
    }
    let second = token(view, blanks(view, first.end));
    let value = &view.text[second.clone()];
    let is_word = value.bytes().all(|it| it.is_ascii_lowercase() || it == b'_')
        || value.bytes().all(|it| it.is_ascii_uppercase() || it == b'_');
    (value.len() >= 6 && (!is_word || value.len() >= 24) && !is_placeholder(value))
        .then_some(second)
}

/// What joins a name to its value.
#[derive(Clone, Copy, PartialEq)]
enum Joint {
    /// `=` with no space, as in an environment file, a query or a flag.
    Equals,
    /// ` = `, `:=` and `=>`.
    Assignment,
    Colon,
    /// `==`, or "is" in a sentence.
    Comparison,
    /// The `>` that ends an XML tag.
    Tag,
}

fn named_value(view: &View<'_>, name: Range<usize>) -> Option<Range<usize>> {
    let (joint, start) = joint(view, name.clone())?;
    let is_escaped = is_escape([view.before(name.start)[1], view.byte(name.start)]);
    let before = view.before(name.start)[1];
    let starts_line =
        matches!(before, 0 | b'\n' | b'\t') || view.behind(name.start, 7) == b"export ";
    let name = Name::of(&view.text[name.start + usize::from(is_escaped)..name.end])?;
    let quote =
        opening_quote(view, start + usize::from(name.is_header() && view.byte(start) == b'['));
    if name.is_header() {
        return credentials(view, quote.map_or(start, |quote| quote.end));
    }
    if starts_line && joint == Joint::Equals && name.is_password_variable() && quote.is_none() {
        return environment_value(view, &name, start);
    }
    let value = match (quote, joint) {
        (Some(quote), _) => quoted(view, quote)?,
        (None, Joint::Tag) => {
            let end = view.run(start, MAX_VALUE, |byte| !matches!(byte, 0 | b'<' | b'\n'));
            view.literal(end, "</").map(|_| start..end)?
        }
        (None, _) => return bare(view, &name, joint, before, start),
    };
    name.fits_literal(&view.text[value.clone()]).then_some(value)
}

/// The value in a line of an environment file, which may hold any character.
fn environment_value(view: &View<'_>, name: &Name<'_>, start: usize) -> Option<Range<usize>> {
    let is_call =
        |value: &str| value.contains("(\"") || value.contains("('") || value.contains("[\"");
    let word = view.text.floor_char_boundary(view.run(start, MAX_VALUE, |byte| byte > b' '));
    let value = &view.text[start..word];
    let is_field = value.contains('.') && is_variable(value) && name.is_named_in(value);
    if value.ends_with(',') || is_call(value) || is_field || !name.fits_setting(value) {
        return None;
    }
    // Three plain words are a passphrase. Anything else after a space is a command.
    let line = view.run(start, MAX_JUDGED, |byte| byte.is_ascii_alphabetic() || byte == b' ');
    let is_phrase = matches!(view.byte(line), 0 | b'\n' | b'\r')
        && view.text[start..line].split(' ').count() > 2;
    Some(start..if is_phrase { line } else { word })
}

/// The end of the `value:` that follows a name in a list such as Kubernetes' `env`.
fn after_value_key(view: &View<'_>, start: usize) -> Option<usize> {
    let key = view.run(start, 48, |byte| b" \t\r\n,\"".contains(&byte));
    let end = view.literal(key, "value:").or_else(|| view.literal(key, "value\":"))?;
    view.text[start..key].contains(['\n', ',']).then_some(end)
}

/// The joint after `name`, and where the value starts.
fn joint(view: &View<'_>, name: Range<usize>) -> Option<(Joint, usize)> {
    let closed = view.run(name.end, 3, |byte| matches!(byte, b'"' | b'\'' | b'\\' | b']'));
    let at = blanks(view, closed);
    let (joint, end) = match view.byte(at) {
        b'\r' | b'\n' | b',' => match after_value_key(view, at) {
            Some(end) => (Joint::Colon, end),
            None if view.behind(name.start, 8).starts_with(b"define(") => {
                (Joint::Assignment, at + 1)
            }
            None => return None,
        },
        // As in SQL's `WITH PASSWORD 'text'`.
        b'\'' if &view.text[name.start..at] == "PASSWORD " => (Joint::Assignment, at),
        b'=' | b':' => match [view.byte(at), view.byte(at + 1)] {
            [b':', b':'] => return None,
            [b'=', b'='] => (Joint::Comparison, view.run(at, 3, |byte| byte == b'=')),
            [b':', b'='] | [b'=', b'>'] => (Joint::Assignment, at + 2),
            // As in `shown ? "text" : "password"`.
            [b':', _] if view.behind(name.start, 3).starts_with(b"? ") => return None,
            [b':', _] => after_type(view, at + 1)
                .map_or((Joint::Colon, at + 1), |end| (Joint::Assignment, end)),
            _ if at == name.end => return Some((Joint::Equals, at + 1)),
            _ => (Joint::Assignment, at + 1),
        },
        b'>' if at == name.end && view.before(name.start)[1] == b'<' => (Joint::Tag, at + 1),
        _ if at == name.end + 1 && closed == name.end => {
            // As in `--password text` and `aws configure set aws_secret_access_key text`.
            let is_argument = view.text[name.clone()].starts_with("--")
                || view.behind(name.start, 5) == b" set "
                || &view.text[name.clone()] == "_authToken";
            if is_argument && view.byte(at) != b'-' {
                (Joint::Comparison, at)
            } else {
                (Joint::Comparison, view.literal(at, "is ").or_else(|| view.literal(at, "is: "))?)
            }
        }
        _ => return None,
    };
    let start = blanks(view, end);
    // A block of YAML starts on the next line.
    let marks = view.run(start, 2, |byte| matches!(byte, b'|' | b'>' | b'-'));
    let is_block =
        joint == Joint::Colon && marks > start && matches!(view.byte(marks), b'\r' | b'\n');
    Some((
        joint,
        if is_block { view.run(marks, 48, |byte| byte.is_ascii_whitespace()) } else { start },
    ))
}

/// The end of the `str =` in `password: str = "..."`.
fn after_type(view: &View<'_>, start: usize) -> Option<usize> {
    let is_in_type = |byte: u8| byte.is_ascii_alphabetic() || b" &'[]<>|?".contains(&byte);
    let end = view.run(start, 32, is_in_type);
    (view.before(end)[1] == b' ').then(|| view.literal(end, "= "))?
}

/// The quote that opens a string at `start`. Within JSON it has a backslash.
fn opening_quote(view: &View<'_>, start: usize) -> Option<Range<usize>> {
    let start = start + usize::from(matches!(view.byte(start), b'b' | b'r' | b'u'));
    let quote = start + usize::from(view.byte(start) == b'\\');
    matches!(view.byte(quote), b'"' | b'\'').then_some(start..quote + 1)
}

/// The text between `quote` and the one that closes it on the same line.
fn quoted(view: &View<'_>, quote: Range<usize>) -> Option<Range<usize>> {
    let (closing, start) = (&view.text[quote.clone()], quote.end);
    let mut at = start;
    while view.literal(at, closing).is_none() {
        match view.byte(at) {
            _ if at > start + MAX_VALUE => return None,
            0 | b'\n' => return None,
            b'\\' if view.byte(at + 1) == b'n' && closing.len() > 1 => return None,
            // Within JSON, the string's own backslash is written twice, and escapes what follows.
            b'\\' if closing.len() > 1 && view.literal(at, r#"\\\""#).is_some() => at += 4,
            b'\\' if view.byte(at + 1) != b'\n' => at += 2,
            b'"' if closing == r#"\""# => return None,
            _ => at += 1,
        }
    }
    // Otherwise the first quote closed a string, as in `"password=" + text + "&user="`.
    let value = &view.text[start..at];
    let is_between_strings = (value.starts_with([' ', ',', ')', ';'])
        && (value.contains(' ') || !looks_random(value, 8)))
        || (value.starts_with(['+', '.']) && value.ends_with(['+', '.']))
        || view.byte(at + closing.len()).is_ascii_alphanumeric();
    (!is_between_strings && !value.contains(r"\n")).then_some(start..at)
}

/// A value with no quotes, unless it is code. `before` is the byte before the name.
fn bare(
    view: &View<'_>,
    name: &Name<'_>,
    joint: Joint,
    before: u8,
    start: usize,
) -> Option<Range<usize>> {
    // A query and a connection string go on after the value.
    let separator = match before {
        b'?' | b'&' => b'&',
        b';' => b';',
        _ => 0,
    };
    let is_in_value =
        |it: u8| it > b' ' && it != separator && !matches!(it, b'"' | b'\'' | b'`' | b'\\');
    // A machine's token has no comma, and no secret is shorter than this.
    let shortest = name.shortest_value();
    let may_start_value = |it: u8| is_in_value(it) && (it != b',' || name.is_password());
    if view.run(start, shortest, may_start_value) < start + shortest {
        return None;
    }
    let end = view.text.floor_char_boundary(view.run(start, MAX_JUDGED, is_in_value));
    let whole = &view.text[start..end];
    let value = whole.trim_end_matches(CLOSERS);
    let is_closed = value.len() < whole.len();
    let ends_line =
        || matches!(view.byte(blanks(view, end)), 0 | b'\n' | b'\r' | b'#' | b'\\' | b'"');

    let is_setting =
        joint == Joint::Equals && (name.is_capitals() || name.is_flag() || separator != 0);
    let form = Form::of(value, whole, view.byte(end), joint, name);
    let fits = if is_setting && (!is_closed || separator != 0 || whole.ends_with(';')) {
        form != Form::Call && name.fits_literal(value)
    } else if joint == Joint::Colon
        && form != Form::Call
        && !is_closed
        && name.fits_yaml(value)
        && ends_line()
    {
        true
    } else if form != Form::Text {
        false
    } else if value.bytes().all(|it| it.is_ascii_alphabetic()) && !looks_random(value, 20) {
        // One word is a value only on a line of YAML or of a properties file.
        matches!(joint, Joint::Colon | Joint::Equals)
            && !is_closed
            && ends_line()
            && name.fits_word(value)
    } else {
        name.fits_literal(value)
    };
    fits.then(|| {
        let end = view.text.floor_char_boundary(view.run(end, MAX_VALUE, is_in_value));
        let whole = &view.text[start..end];
        // In an environment file, punctuation at the end is part of the value.
        let keeps_all = is_setting && separator == 0 && !whole.ends_with(';');
        start..if keeps_all { end } else { start + whole.trim_end_matches(CLOSERS).len() }
    })
}

/// What a value with no quotes would be in a program.
#[derive(PartialEq)]
enum Form {
    /// A call or an index.
    Call,
    /// A variable, a type, a number or another expression.
    Code,
    Text,
}

impl Form {
    /// `whole` is `value` with the punctuation after it, and `next` the byte after that.
    fn of(value: &str, whole: &str, next: u8, joint: Joint, name: &Name<'_>) -> Self {
        let head = value.trim_start_matches(['&', '*', '!', '-', '@']);
        let rest = head.trim_start_matches(|c: char| c.is_alphanumeric() || "_.:".contains(c));
        // A random password may hold a bracket that nothing closes.
        let is_stray = joint != Joint::Assignment
            && value.contains(char::is_numeric)
            && !whole.contains([')', ']', '>', '}'])
            && !whole.ends_with(['(', '[', '{', ',', ';'])
            && !matches!(next, b'"' | b'\'' | b'\\');
        // A type, a constant or a field, in a list of arguments.
        let is_listed = joint != Joint::Comparison
            && value.len() < whole.len()
            && head.starts_with(char::is_alphabetic)
            && (head.contains(['_', '.']) || name.is_named_in(head));
        let is_number = joint == Joint::Assignment
            && (head.starts_with("0x")
                || whole.ends_with(';') && head.starts_with(char::is_numeric));
        match rest.as_bytes() {
            [b'(' | b'[', ..] if !is_stray => Self::Call,
            [b'<' | b'{' | b'}', ..] if !is_stray => Self::Code,
            [b'?', b'.', ..] | [b'-', b'>', ..] => Self::Code,
            [] if is_listed || is_variable(head) || head.len() < value.len() => Self::Code,
            _ if is_number => Self::Code,
            _ => Self::Text,
        }
    }
}

/// Whether this is named as variables and types are: `args.password`, `new_value`, `password2`, `u64`.
fn is_variable(text: &str) -> bool {
    let is_word = |part: &str| {
        let letters = part.trim_end_matches(|c: char| c.is_ascii_digit());
        letters.bytes().all(|it| it.is_ascii_alphabetic()) && part.len() - letters.len() <= 2
    };
    let mut parts = text.split(['_', '.', ':']);
    let has_parts = parts.clone().count() > 1;
    !text.starts_with(|c: char| c.is_ascii_digit())
        && parts.all(is_word)
        && !looks_random(text, 20)
        && (has_parts || text.len() <= 4 || Name::of(text).is_some())
}

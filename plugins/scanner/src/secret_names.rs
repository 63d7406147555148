//! Which names say that their value is a secret, and which values they can have.

use crate::words::{ends_with_any, is_among, words};

/// These also count at the end of a longer word, as in `PGPASSWORD`.
const PASSWORDS: [&str; 4] = ["password", "passwd", "passphrase", "secret"];
const TOKENS: [&str; 7] =
    ["apikey", "accesskey", "secretkey", "privatekey", "apitoken", "authtoken", "accesstoken"];
/// Before `key`, `token` or `pass`, these words show that it is a credential, and not a map's key
/// or a parser's token.
const OWNERS: [&str; 24] = [
    "access",
    "account",
    "admin",
    "api",
    "app",
    "auth",
    "bearer",
    "bot",
    "client",
    "db",
    "encryption",
    "license",
    "mail",
    "master",
    "oauth",
    "private",
    "redis",
    "refresh",
    "root",
    "secret",
    "shared",
    "signing",
    "smtp",
    "user",
];
/// Words that may follow the one that names the secret.
const QUALIFIERS: [&str; 13] = [
    "data",
    "base",
    "dev",
    "hex",
    "live",
    "local",
    "new",
    "old",
    "prod",
    "production",
    "staging",
    "test",
    "value",
];
/// At the end of a variable's name, these say that its value is about a secret, and is none itself.
const ATTRIBUTES: [&str; 24] = [
    "algorithm",
    "arn",
    "dir",
    "enabled",
    "endpoint",
    "env",
    "error",
    "field",
    "file",
    "hash",
    "header",
    "id",
    "label",
    "length",
    "message",
    "name",
    "path",
    "pattern",
    "prefix",
    "regex",
    "ttl",
    "type",
    "uri",
    "url",
];
/// Values that are a type or a switch.
const KEYWORDS: [&str; 20] = [
    "any",
    "bool",
    "boolean",
    "bytes",
    "false",
    "hidden",
    "nil",
    "none",
    "null",
    "number",
    "object",
    "optional",
    "redacted",
    "required",
    "str",
    "string",
    "text",
    "true",
    "undefined",
    "unknown",
];

#[derive(Clone, Copy, PartialEq)]
enum Strength {
    /// Any text may be the secret.
    Password,
    /// The secret is generated, so it is not an ordinary word.
    Token,
    /// The name has other meanings, so the value must look random.
    Weak,
    /// `Authorization`, whose value starts with a scheme.
    Header,
}

/// The name of a variable, key, flag or header that holds a secret.
pub(crate) struct Name<'a> {
    text: &'a str,
    /// The word that says so.
    word: &'a [u8],
    strength: Strength,
}

impl<'a> Name<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        // A variable may end with whose secret it is, as `DB_PASSWORD_ADMIN` does.
        Self::ending_at(text, text.len()).or_else(|| {
            let last = text.rfind('_').filter(|_| is_capitals(text))?;
            let is_attribute = is_among(&text.as_bytes()[last + 1..], &ATTRIBUTES);
            Self::ending_at(text, last).filter(|_| !is_attribute)
        })
    }

    fn ending_at(text: &'a str, end: usize) -> Option<Self> {
        let named = words(&text.as_bytes()[..end]).filter(|word| !is_among(word, &QUALIFIERS));
        let (owner, word) = named.fold((&[][..], &[][..]), |(_, last), word| (last, word));
        let is_owned = || is_among(owner, &OWNERS);
        let is_variable = || !owner.is_empty() && is_capitals(text);
        let strength = if ends_with_any(word, &PASSWORDS) {
            Strength::Password
        } else if is_among(word, &["pass", "pw", "pwd"]) {
            if is_owned() || is_variable() || is_among(word, &["pw", "pwd"]) {
                Strength::Password
            } else {
                Strength::Weak
            }
        } else if is_among(word, &["authorization"]) {
            Strength::Header
        } else if ends_with_any(word, &TOKENS)
            || (is_among(word, &["key", "keys", "token"]) && is_owned())
        {
            if is_among(owner, &["secret"]) { Strength::Password } else { Strength::Token }
        } else if is_among(word, &["token", "auth", "credential", "credentials"]) {
            Strength::Weak
        } else {
            let is_key =
                is_among(word, &["key"]) && is_variable() && !is_among(owner, &["public", "pub"]);
            is_key.then_some(Strength::Weak)?
        };
        Some(Self { text, word, strength })
    }

    pub fn is_header(&self) -> bool {
        self.strength == Strength::Header
    }

    pub fn is_password(&self) -> bool {
        self.strength == Strength::Password
    }

    /// How many bytes its value has at least.
    pub fn shortest_value(&self) -> usize {
        if self.is_password() { 3 } else { 6 }
    }

    pub fn is_capitals(&self) -> bool {
        is_capitals(self.text)
    }

    pub fn is_password_variable(&self) -> bool {
        self.strength == Strength::Password && self.is_capitals() && !self.text.ends_with("PWD")
    }

    /// Whether `value` is the secret in an environment file, where little else can stand.
    pub fn fits_setting(&self, value: &str) -> bool {
        let is_variable = value
            .strip_prefix('$')
            .is_some_and(|name| name.starts_with(['(', '{']) || is_capitals(name));
        let is_enclosed = value.ends_with(['>', '}']) && value.starts_with(['<', '{']);
        let bare = value.trim_start_matches(['$', '<', '{', '/', '[']);
        !is_variable && !is_enclosed && self.fits_literal(bare)
    }

    /// Whether `value`, which ends a line of YAML, is the secret although it could be a variable.
    pub fn fits_yaml(&self, value: &str) -> bool {
        let is_name = value.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '.');
        self.strength == Strength::Password
            && is_name
            && (self.is_capitals() || value.contains(['_', '.']))
            && !self.is_named_in(value)
            && self.fits_literal(value)
    }

    pub fn is_flag(&self) -> bool {
        self.text.starts_with("--")
    }

    /// Whether `value`, which is known to be data and not code, is the secret.
    pub fn fits_literal(&self, value: &str) -> bool {
        if value.len() < 3 || is_placeholder(value) || is_among(value.as_bytes(), &KEYWORDS) {
            return false;
        }
        let is_sentence = || {
            value.contains(' ')
                && ((value.starts_with(char::is_uppercase) && !self.is_capitals())
                    || value.ends_with(['.', ':', ' ', '?'])
                    || self.is_named_in(value))
        };
        let is_place = || {
            ["/", "./", "../", "~/", "http://", "https://"].iter().any(|it| value.starts_with(it))
                && !looks_random(
                    value.split(['/', '.']).max_by_key(|it| it.len()).unwrap_or(value),
                    20,
                )
        };
        let is_token = |least| !value.contains(' ') && looks_random(value, least);
        !is_place()
            && match self.strength {
                Strength::Password => !is_sentence() && !self.is_repeated_by(value),
                Strength::Token => {
                    is_token(6) || (self.is_capitals() && self.fits_long_word(value))
                }
                Strength::Weak | Strength::Header => is_token(12),
            }
    }

    /// Whether a single word with no quotes is the secret, and no variable or type.
    pub fn fits_word(&self, word: &str) -> bool {
        let is_plain = word.bytes().all(|it| it.is_ascii_lowercase());
        self.strength == Strength::Password
            && is_plain
            && word.len() >= 6
            && Name::of(word).is_none_or(|name| name.word.len() > self.word.len() + 2)
            && self.fits_literal(word)
    }

    fn fits_long_word(&self, value: &str) -> bool {
        value.len() >= 8
            && !value.contains([' ', '.'])
            && !self.is_named_in(value)
            && !is_capitals(value)
    }

    pub fn is_named_in(&self, value: &str) -> bool {
        words(value.as_bytes()).any(|word| word.eq_ignore_ascii_case(self.word))
    }

    /// Whether `value` is itself a name, as in `PASSWORD = "password"` or `secret: "DB_SECRET"`.
    fn is_repeated_by(&self, value: &str) -> bool {
        let in_name =
            |word: &[u8]| words(self.text.as_bytes()).any(|it| it.eq_ignore_ascii_case(word));
        let is_name = value.bytes().all(|it| it.is_ascii_alphabetic() || b"_-.".contains(&it));
        is_name
            && (words(value.as_bytes()).all(in_name) || (is_capitals(value) && value.contains('_')))
    }
}

fn is_capitals(text: &str) -> bool {
    !text.bytes().any(|it| it.is_ascii_lowercase())
}

/// Whether this stands for a value that is given elsewhere, or that the reader is to fill in.
pub(crate) fn is_placeholder(value: &str) -> bool {
    let is_enclosed = |open, close| value.starts_with(open) && value.ends_with(close);
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        name.starts_with('(')
            || is_capitals(name) && !name.starts_with(|c: char| c.is_ascii_digit())
            || name.bytes().all(|it| it.is_ascii_alphabetic() || it == b'_')
    });
    let has_mark = |rest: &[u8]| {
        matches!(
            rest,
            [b'$' | b'{' | b'#', b'{', ..]
                | [b'%', b'(', ..]
                | [b'.', b'.', b'.', ..]
                | [b'*', b'*', b'*', ..]
                | [b'x', b'x', b'x', b'x', ..]
                | [b'X', b'X', b'X', b'X', ..]
        )
    };
    is_variable
        || (0..value.len()).any(|at| has_mark(&value.as_bytes()[at..]))
        || [('<', '>'), ('{', '}'), ('[', ']'), ('%', '%')].iter().any(|it| is_enclosed(it.0, it.1))
        || value.starts_with(['<', '{'])
        || value.starts_with("%s")
        || !value.chars().any(char::is_alphanumeric)
        || words(value.as_bytes()).next().is_some_and(|word| is_among(word, &["your", "xxx"]))
}

/// Whether this has at least `least` bytes, and is made by a machine and not of words.
pub(crate) fn looks_random(value: &str, least: usize) -> bool {
    let is_random = |part: &str| {
        let has = |class: fn(&u8) -> bool| part.as_bytes().iter().any(class);
        let digits = part.bytes().filter(u8::is_ascii_digit).count();
        // A word such as `base64` or `oauth2` has a short number at its end.
        let is_numbered =
            digits <= 2 && !part.trim_end_matches(char::is_numeric).contains(char::is_numeric);
        let is_mixed =
            part.len() >= 5 && digits > 0 && has(u8::is_ascii_alphabetic) && !is_numbered;
        is_mixed
            || digits >= 8
            || (part.len() >= 12 && words(part.as_bytes()).count() * 10 >= part.len() * 3)
    };
    value.len() >= least && value.split(['_', '-', '.']).any(is_random)
}

//! Keeps secrets out of what we print, and out of what a plugin says.

use std::cmp::Reverse;
use std::sync::{Arc, LazyLock};

use praisonai_plugin_abi::{Export, Handler, Instance, Reply, Status};
use praisonai_plugin_api::{List, Map, Value, names_a_secret};
use regex::{Captures, Regex};

use super::reference::is_reference;

/// What is shown in place of a secret.
const HIDDEN: &str = "[hidden]";
/// A shorter value is not hidden, since that would garble the ordinary words that contain it.
const MIN_CHARS: usize = 4;

/// With no space after its colon, or with `=`, YAML reads `{key:value}` as one key.
const RUN_ON: [char; 2] = [':', '='];

/// Texts that no message may hold, the longest first.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    /// Adds a secret as it is, as Rust and JSON would quote it, and line by line.
    pub(super) fn add(&mut self, secret: &str) {
        let quoted = [format!("{secret:?}"), Value::from(secret).to_json()];
        let quoted = quoted.iter().map(|quoted| &quoted[1..quoted.len() - 1]);
        let forms = quoted.chain([secret]).chain(secret.lines().map(str::trim));
        self.0.extend(forms.filter(|form| form.len() >= MIN_CHARS).map(String::from));
        self.0.sort_by(|one, other| (Reverse(one.len()), one).cmp(&(Reverse(other.len()), other)));
        self.0.dedup();
    }

    fn hide(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, HIDDEN))
    }

    /// A plugin's message about its `options`, with secrets hidden: the resolved ones, other values
    /// that look like secrets, and the value that serde quotes in a type error.
    pub(super) fn hide_in_error(&self, message: &str, options: &Map) -> String {
        static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
            let kind = "string|integer|floating point|character";
            let typed =
                format!(r#"(invalid (?:type|value): (?:{kind})) (?:"(?:[^"\\]|\\.)*"|`[^`]*`)"#);
            Regex::new(&format!("(?s){typed}|unknown variant `(.*?)`(, expected|, there are)"))
                .expect("the pattern is valid")
        });
        let unquoted = QUOTED.replace_all(message, |found: &Captures| match found.get(2) {
            None => found[1].to_owned(),
            // A misspelled choice is worth showing.
            Some(word) if is_plain_word(word.as_str()) => found[0].to_owned(),
            Some(_) => format!("unknown variant `{HIDDEN}`{}", &found[3]),
        });
        let mut all = self.clone();
        options.iter().for_each(|(key, value)| all.add_suspects(value, &masked(key, value)));
        all.add_run_on_values(&options.clone().into());
        all.hide(&unquoted)
    }

    fn add_run_on_values(&mut self, value: &Value) {
        value.as_array().into_iter().flatten().for_each(|item| self.add_run_on_values(item));
        for (key, value) in value.as_object().into_iter().flat_map(Map::iter) {
            if let Some((_, run_on)) = key.split_once(RUN_ON).filter(|_| value.is_null()) {
                self.add(run_on);
            }
            self.add_run_on_values(value);
        }
    }

    fn add_suspects(&mut self, value: &Value, shown: &Value) {
        match (value, shown) {
            (Value::Array(items), Value::Array(shown)) => {
                items.iter().zip(shown).for_each(|(item, shown)| self.add_suspects(item, shown));
            }
            (Value::Object(map), Value::Object(shown)) => {
                map.values()
                    .zip(shown.values())
                    .for_each(|(it, shown)| self.add_suspects(it, shown));
            }
            _ if value != shown => self.add(&value.to_text()),
            _ => {}
        }
    }

    /// Wraps a started plugin so that these secrets are hidden in its reasons, questions and
    /// errors, which reach people, models and logs. Its results and edits are not changed.
    pub(crate) fn hide_in_replies(&self, instance: Instance) -> Instance {
        if self.0.is_empty() {
            return instance;
        }
        let secrets = Arc::new(self.clone());
        let exports = instance.exports.into_iter().map(|Export { record, handler }| {
            let secrets = secrets.clone();
            let handler =
                Handler::new(move |call| Some(secrets.hide_in_reply(handler.call(call)?)));
            Export { record, handler }
        });
        Instance { exports: exports.collect(), about: instance.about }
    }

    fn hide_in_reply(&self, mut reply: Reply) -> Reply {
        if matches!(reply.status, Status::DENY | Status::ASK | Status::FAILED) {
            reply.message = self.hide(&reply.message).into();
            for (_, detail) in reply.value.as_object_mut().into_iter().flat_map(Map::iter_mut) {
                if let Some(text) = detail.as_str() {
                    *detail = self.hide(text).into();
                }
            }
        }
        reply
    }
}

/// A key as it may be shown, without a value that has run into it.
pub(in crate::config) fn masked_key(key: &str) -> String {
    key.find(RUN_ON).map_or_else(|| key.to_owned(), |at| format!("{}{HIDDEN}", &key[..=at]))
}

fn is_plain_word(text: &str) -> bool {
    text.len() <= 16 && text.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
}

/// The value of `key` as it may be shown. A reference stays, since it is not the secret.
pub(crate) fn masked(key: &str, value: &Value) -> Value {
    masked_within(is_name_of_secret(key), value)
}

fn masked_within(is_secret: bool, value: &Value) -> Value {
    match value {
        _ if is_reference(value) => value.clone(),
        Value::Null | Value::Bool(_) => value.clone(),
        Value::Array(items) => {
            // As in `args: [--token, X]`.
            let is_flag = |it: &Value| {
                it.as_str().is_some_and(|it| {
                    it.starts_with('-') && !it.contains('=') && is_name_of_secret(it)
                })
            };
            let follows_flag = [false].into_iter().chain(items.iter().map(is_flag));
            let items = items.iter().zip(follows_flag);
            items
                .map(|(it, follows)| masked_within(is_secret || follows, it))
                .collect::<List>()
                .into()
        }
        Value::Object(map) => {
            let entries = map.iter();
            let entries = entries
                .map(|(key, it)| (key, masked_within(is_secret || is_name_of_secret(key), it)));
            entries.collect::<Map>().into()
        }
        _ if is_secret || value.as_str().is_some_and(holds_a_secret) => HIDDEN.into(),
        _ => value.clone(),
    }
}

/// Whether a key is named like a secret, in any style: `api_key`, `X-Api-Key`, `clientSecret`.
fn is_name_of_secret(key: &str) -> bool {
    let mut words = String::new();
    for (previous, c) in " ".chars().chain(key.chars()).zip(key.chars()) {
        if previous.is_lowercase() && c.is_uppercase() {
            words.push('_');
        }
        words.push(if c.is_alphanumeric() { c.to_ascii_lowercase() } else { '_' });
    }
    const MORE: [&str; 9] =
        ["auth", "authorization", "bearer", "cookie", "credential", "dsn", "jwt", "pwd", "webhook"];
    // In `max_tokens` and the like, tokens are a model's.
    let is_count = ["max", "min", "per", "input", "output", "total", "budget", "limit"];
    let is_count = words.split('_').any(|word| is_count.contains(&word));
    let is_credential = |word: &str| {
        let singular = word.strip_suffix('s').filter(|_| !is_count).unwrap_or(word);
        MORE.contains(&singular) || names_a_secret(singular)
    };
    // Signing keys are public, and are there to be compared.
    key != "signing_keys" && (names_a_secret(&words) || words.split('_').any(is_credential))
}

/// Whether a text has a key of a known form in it, a password in a URL, a part such as `key=X`, or
/// a long run of letters and digits.
fn holds_a_secret(text: &str) -> bool {
    let is_random = |run: &str| {
        run.len() >= 20
            && run.contains(|c: char| c.is_ascii_digit())
            && run.contains(char::is_alphabetic)
    };
    let has_password =
        |(_, rest): (&str, &str)| rest.split('/').next().is_some_and(|it| it.contains('@'));
    text.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random)
        || text.split_once("://").is_some_and(has_password)
        || text
            .split(['?', '&', ';', ' '])
            .any(|it| it.split_once('=').is_some_and(|it| is_name_of_secret(it.0)))
        || praisonai_scanner::mask_secrets(text) != text
}

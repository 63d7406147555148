//! Which headers cross the gateway, and which say whose request it is.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use axum::http::Uri;
use axum::http::header::{self, HeaderMap, HeaderName};
use axum::http::request::Parts;
use praisonai_plugin_api::Text;
use sha2::{Digest, Sha256};

/// A header whose name has one of these in it is taken for part of the credentials.
const CREDENTIAL_WORDS: [&str; 8] =
    ["auth", "key", "token", "secret", "cookie", "organization", "project", "workspace"];

/// The headers in which the APIs take a key.
pub(crate) const KEY_HEADERS: [&str; 4] =
    ["authorization", "x-api-key", "x-goog-api-key", "api-key"];
pub(crate) const EVENT_STREAM: &str = "text/event-stream";

pub(crate) fn is_stream(headers: &HeaderMap) -> bool {
    let kind = headers.get(header::CONTENT_TYPE);
    let kind = kind.and_then(|kind| kind.as_bytes().get(..EVENT_STREAM.len()));
    kind.is_some_and(|kind| kind.eq_ignore_ascii_case(EVENT_STREAM.as_bytes()))
}

/// Gemini also takes a key in the query. Takes out any that `is_it`, and returns whether there was one.
pub(crate) fn without_key(uri: &mut Uri, mut is_it: impl FnMut(&str) -> bool) -> bool {
    let pairs = uri.query().into_iter().flat_map(|query| query.split('&'));
    let (keys, rest): (Vec<_>, Vec<_>) =
        pairs.partition(|pair| pair.strip_prefix("key=").is_some_and(&mut is_it));
    if keys.is_empty() {
        return false;
    }
    let mark = if rest.is_empty() { "" } else { "?" };
    let shorter = format!("{}{mark}{}", uri.path(), rest.join("&"));
    *uri = shorter.try_into().expect("what is left of a URI is one");
    true
}

/// Removes the headers that concern one connection, or a body that may yet change.
pub(super) fn strip(headers: &mut HeaderMap) {
    let lists = headers.get_all(header::CONNECTION).iter().filter_map(|list| list.to_str().ok());
    let listed: Vec<_> = lists.flat_map(|list| list.split(',')).map(str::trim).collect();
    let is_listed = |name: &str| listed.iter().any(|it| it.eq_ignore_ascii_case(name));
    let is_local = |name: &&HeaderName| match name.as_str() {
        "connection" | "keep-alive" | "te" | "trailer" | "transfer-encoding" | "upgrade" => true,
        "content-length" | "expect" | "alt-svc" | "origin" => true,
        // With the upstream's CORS headers, a web page could read our answers.
        name => {
            name.starts_with("proxy-") || name.starts_with("access-control-") || is_listed(name)
        }
    };
    let local: Vec<_> = headers.keys().filter(is_local).cloned().collect();
    local.iter().for_each(|name| drop(headers.remove(name)));
}

/// A hash of a request's credentials, the same on every replica. The query counts, since some
/// providers take the key there.
pub(crate) fn tenant(request: &Parts) -> Text {
    static WORDS: LazyLock<AhoCorasick> =
        LazyLock::new(|| AhoCorasick::new(CREDENTIAL_WORDS).expect("a few short words fit"));
    let is_credential = |name: &str| WORDS.is_match(name) && !name.ends_with("idempotency-key");
    let mut credentials: Vec<_> =
        request.headers.iter().filter(|(name, _)| is_credential(name.as_str())).collect();
    credentials.sort_by_key(|(name, _)| name.as_str());
    let mut hash = Sha256::new_with_prefix("praisonai tenant 1\n");
    for (name, value) in credentials {
        [name.as_ref(), b":".as_slice(), value.as_bytes(), b"\n"]
            .iter()
            .for_each(|it| hash.update(it));
    }
    let pairs = request.uri.query().into_iter().flat_map(|query| query.split('&'));
    pairs.filter(|pair| is_credential(&pair.to_lowercase())).for_each(|pair| hash.update(pair));
    format!("{:.32x}", hash.finalize()).into()
}

//! A reply as the frames of a body.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use axum::body::Bytes;
use serde_json::Value;

use super::answer::Answer;

/// The content type and the frames of an answer to a request for `path`.
pub(super) fn frames(answer: &Answer<'_>, path: &str) -> (&'static str, Vec<Bytes>) {
    if let Some(raw) = &answer.reply.raw {
        return ("application/json", raw.clone());
    }
    let whole = |body: Value| ("application/json", vec![body.to_string().into()]);
    let events =
        |events: Vec<String>| ("text/event-stream", events.into_iter().map(Bytes::from).collect());
    let streams = answer.request["stream"] == true;
    match path {
        _ if path.contains(":streamGenerateContent") => events(answer.gemini_stream()),
        _ if path.contains(":generateContent") => whole(answer.gemini()),
        _ if path.contains("/messages") && streams => events(answer.messages_stream()),
        _ if path.contains("/messages") => whole(answer.messages()),
        _ if path.contains("/responses") && streams => events(answer.responses_stream()),
        _ if path.contains("/responses") => whole(answer.responses()),
        _ if streams => events(answer.chat_stream()),
        _ => whole(answer.chat()),
    }
}

/// The same bytes, cut anew at places that `seed` picks. If it `ends_early`, the body stops at one.
pub(super) fn recut(frames: &[Bytes], seed: u64, ends_early: bool) -> Vec<Bytes> {
    let random =
        |salt: usize| BuildHasherDefault::<DefaultHasher>::new().hash_one((seed, salt)) as usize;
    let mut rest = Bytes::from(frames.concat());
    if ends_early {
        rest.truncate(random(0) % rest.len());
    }
    let next =
        || (!rest.is_empty()).then(|| rest.split_to(rest.len().min(1 + random(rest.len()) % 99)));
    std::iter::from_fn(next).collect()
}

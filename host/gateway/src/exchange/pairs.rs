//! Joins the surrogate pairs that an upstream splits across two events.

use axum::body::Bytes;
use futures::{Stream, StreamExt, stream};
use praisonai_host_base::surrogates::PairJoiner;

/// The most that is held back for the second half of a pair.
const MAX_HELD_BYTES: usize = 1 << 20;

pub(super) fn joined<E>(
    bytes: impl Stream<Item = Result<Bytes, E>>,
) -> impl Stream<Item = Result<Bytes, E>> {
    let mut joiner = PairJoiner::new(MAX_HELD_BYTES);
    bytes.map(Some).chain(stream::iter([None])).map(move |chunk| match chunk {
        Some(chunk) => Ok(joiner.feed(&chunk?).into()),
        None => Ok(joiner.finish().into()),
    })
}

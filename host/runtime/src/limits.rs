//! The limits on a tool's arguments and on its result, whoever built them.

use praisonai_plugin_abi::{MAX_DEPTH, Value};

/// The most bytes in the keys, strings and numbers of a value, with one more for each part.
const MAX_BYTES: usize = 256 << 20;

/// Why a value is refused.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Excess {
    #[error("larger than {} MiB", MAX_BYTES >> 20)]
    Size,
    #[error("nested deeper than {MAX_DEPTH} levels")]
    Depth,
}

/// Gives the size that counts against the limit. Reads no text, and stops at the first excess.
#[inline]
pub(crate) fn check(value: &Value) -> Result<usize, Excess> {
    spend(value, 0, MAX_BYTES).map(|left| MAX_BYTES - left)
}

/// What is left of `budget` after `value`.
fn spend(value: &Value, depth: usize, budget: usize) -> Result<usize, Excess> {
    let less = |budget: usize, bytes| budget.checked_sub(bytes).ok_or(Excess::Size);
    let budget = less(budget, 1)?;
    match value {
        Value::Null | Value::Bool(_) => Ok(budget),
        Value::Number(number) => less(budget, number.as_str().len()),
        Value::String(text) => less(budget, text.len()),
        _ if depth == MAX_DEPTH => Err(Excess::Depth),
        Value::Array(items) => {
            items.iter().try_fold(budget, |budget, item| spend(item, depth + 1, budget))
        }
        Value::Object(map) => map.iter().try_fold(budget, |budget, (key, item)| {
            spend(item, depth + 1, less(budget, key.len())?)
        }),
    }
}

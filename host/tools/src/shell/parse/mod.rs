//! Parses a script into a [`Node`].
//!
//! The grammar is `brush-parser`'s, but the tokens are ours. Its tokenizer and word parser recurse
//! without a limit, take exponential time on nested `${a[..]}`, and misread everyday scripts such as
//! `cat <<EOF > ${DIR}/file` and a commit message with `1)` in a here-document.

mod cursor;
mod grammar;
mod heredocs;
mod tokens;
mod words;

use cursor::Cursor;
pub use cursor::{MAX_DEPTH, Notes, Quoting};
pub use words::unescape;

use super::syntax::Node;

/// The script, if it parses and is within the limits. It starts `depth` levels deep.
pub fn parse(script: &str, depth: usize) -> (Option<Node>, Notes) {
    let mut cursor = Cursor::new(script, depth);
    (cursor.script(false), cursor.notes)
}

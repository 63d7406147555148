//! Redacts a text that may arrive in pieces.
//!
//! The text passes three stages, each with a search that suits what it looks for. A stage decides
//! only on bytes that it has: where a decision needs one that is yet to come, it holds the text
//! back from there. So the result is the same wherever the pieces are cut. Every decision reads a
//! bounded stretch, which bounds both what is held and the time per byte.

mod emails;
mod iban;
mod keys;
mod numbers;
mod shapes;
mod view;

use std::borrow::Cow;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use view::{LOOKBEHIND, View};

/// A kind of data that is redacted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// An e-mail address.
    Email,
    /// A phone number.
    Phone,
    /// A US social security or taxpayer number.
    Ssn,
    /// The number of a payment card.
    Card,
    /// An international bank account number.
    Iban,
    /// An API key, a token or a private key.
    Key,
}

impl Kind {
    pub(crate) const ALL: [Self; 6] =
        [Self::Email, Self::Phone, Self::Ssn, Self::Card, Self::Iban, Self::Key];

    fn label(self) -> &'static str {
        match self {
            Self::Email => "[EMAIL]",
            Self::Phone => "[PHONE]",
            Self::Ssn => "[SSN]",
            Self::Card => "[CARD]",
            Self::Iban => "[IBAN]",
            Self::Key => "[KEY]",
        }
    }
}

/// What a search finds first.
enum Found {
    Match(Range<usize>, Kind),
    /// The text is clean up to here, and the rest must wait.
    CleanUntil(usize),
}

type Search = fn(&View<'_>, usize) -> Found;
/// Is told of each match, and says whether to replace it.
type Wanted<'a> = &'a mut dyn FnMut(Kind) -> bool;

const SEARCHES: [Search; 3] = [keys::search, emails::search, numbers::search];

#[derive(Default)]
pub(crate) struct Redactor([Stage; SEARCHES.len()]);

impl Redactor {
    /// Takes a piece, and returns the text that is settled.
    pub fn feed<'a>(&mut self, piece: &'a str, last: bool, wanted: Wanted<'_>) -> Cow<'a, str> {
        let stages = self.0.iter_mut().zip(SEARCHES);
        stages.fold(piece.into(), |text, (stage, search)| stage.feed(search, text, last, wanted))
    }
}

#[derive(Default)]
struct Stage {
    /// A few bytes that have been passed on, and then those that are held.
    kept: String,
    passed: usize,
    /// How long `kept` must be before it is searched again. A long key that arrives in small
    /// pieces would otherwise be read from its start for each.
    due: usize,
}

impl Stage {
    fn feed<'a>(
        &mut self,
        search: Search,
        piece: Cow<'a, str>,
        last: bool,
        wanted: Wanted<'_>,
    ) -> Cow<'a, str> {
        if last && self.kept.is_empty() {
            let (mut redacted, rest) = replace(search, &View::new(&piece, true), 0, wanted);
            if redacted.is_empty() {
                return piece;
            }
            redacted.push_str(&piece[rest]);
            return redacted.into();
        }
        self.kept.push_str(&piece);
        if !last && self.kept.len() < self.due {
            return "".into();
        }
        let (mut redacted, rest) =
            replace(search, &View::new(&self.kept, last), self.passed, wanted);
        let forgotten = self.kept.floor_char_boundary(rest.end.saturating_sub(LOOKBEHIND));
        self.passed = rest.end - forgotten;
        redacted.push_str(&self.kept[rest]);
        self.kept.drain(..forgotten);
        self.kept.shrink_to(1024);
        self.due = self.kept.len() + self.kept.len() / 8;
        redacted.into()
    }
}

/// The text from `start` to its last replacement, and the stretch after that which is settled too.
fn replace(
    search: Search,
    view: &View<'_>,
    start: usize,
    wanted: Wanted<'_>,
) -> (String, Range<usize>) {
    let (mut redacted, mut copied, mut from) = (String::new(), start, start);
    loop {
        match search(view, from) {
            Found::CleanUntil(end) => return (redacted, copied..end),
            Found::Match(found, kind) => {
                from = found.end;
                if wanted(kind) {
                    redacted.extend([&view.text[copied..found.start], kind.label()]);
                    copied = found.end;
                }
            }
        }
    }
}

//! What a search has found, and how its label is named.

use crate::kind::{Kind, LITERAL, NAMES};
use crate::pattern::Pattern;

/// What a stretch of text is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// A value of a built-in kind.
    Kind(Kind),
    /// A match of the user's pattern with this index.
    Pattern(usize),
    /// Text that has the shape of a label.
    Label,
}

impl From<Kind> for Class {
    fn from(kind: Kind) -> Self {
        Self::Kind(kind)
    }
}

impl Class {
    pub(crate) fn all(patterns: &[Pattern]) -> impl Iterator<Item = Self> {
        let kinds = Kind::ALL.into_iter().take(NAMES.len()).map(Self::Kind);
        kinds.chain([Self::Label]).chain((0..patterns.len()).map(Self::Pattern))
    }

    /// The class whose name `label` has.
    pub fn of(label: &str, patterns: &[Pattern]) -> Option<Self> {
        Self::named(label.trim_start_matches('[').rsplit_once('_')?.0, patterns)
    }

    /// The class whose labels have this name.
    pub fn named(name: &str, patterns: &[Pattern]) -> Option<Self> {
        Self::all(patterns).find(|class| class.name(patterns) == name)
    }

    /// The name in its labels.
    pub fn name(self, patterns: &[Pattern]) -> &str {
        match self {
            Self::Kind(kind) => NAMES[kind as usize],
            Self::Pattern(index) => &patterns[index].name,
            Self::Label => LITERAL,
        }
    }

    /// The kind that it counts as. A label has none.
    pub fn kind(self) -> Option<Kind> {
        match self {
            Self::Kind(kind) => Some(kind),
            Self::Pattern(_) => Some(Kind::Pattern),
            Self::Label => None,
        }
    }

    /// Whether its values are secrets, and not personal data.
    pub fn is_secret(self, patterns: &[Pattern]) -> bool {
        match self {
            Self::Kind(kind) => matches!(kind, Kind::Key | Kind::Secret),
            Self::Pattern(index) => patterns[index].is_secret,
            Self::Label => false,
        }
    }

    /// Of two matches of the same text, the one with the lower rank counts.
    pub(crate) fn rank(self) -> u8 {
        match self {
            Self::Kind(Kind::Key) => 0,
            Self::Kind(Kind::Secret) => 1,
            Self::Pattern(_) => 2,
            Self::Kind(Kind::Phone) => 4,
            Self::Kind(_) | Self::Label => 3,
        }
    }
}

//! The string of a [`Value`](super::Value).
#![allow(unsafe_code)]

use std::borrow::{Borrow, Cow};
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::{cmp, fmt};

use abi_stable::StableAbi;
use abi_stable::std_types::{RArc, RString};

/// The most bytes that fit beside a tag and a length in three words.
const INLINE: usize = 22;

/// An immutable string that clones in constant time. A short one, as most keys and names are,
/// needs no allocation.
#[repr(C)]
#[derive(StableAbi, Clone)]
pub struct Text(Repr);

#[repr(u8)]
#[derive(StableAbi, Clone)]
enum Repr {
    Inline { len: u8, bytes: [u8; INLINE] },
    Shared(RArc<RString>),
}

impl Text {
    /// The empty string.
    #[inline]
    pub const fn new() -> Self {
        Self(Repr::Inline { len: 0, bytes: [0; INLINE] })
    }

    /// An empty string to borrow.
    #[inline]
    pub fn empty() -> &'static Self {
        static EMPTY: Text = Text::new();
        &EMPTY
    }

    /// The string.
    #[inline]
    pub fn as_str(&self) -> &str {
        match &self.0 {
            // SAFETY: only `new` and `inline` make this variant, from a whole `str` that fits.
            Repr::Inline { len, bytes } => unsafe {
                std::str::from_utf8_unchecked(bytes.get_unchecked(..usize::from(*len)))
            },
            Repr::Shared(text) => text.as_str(),
        }
    }

    #[inline]
    fn inline(text: &str) -> Option<Self> {
        let mut bytes = [0; INLINE];
        bytes.get_mut(..text.len())?.copy_from_slice(text.as_bytes());
        Some(Self(Repr::Inline { len: text.len() as u8, bytes }))
    }

    fn shared(text: String) -> Self {
        Self(Repr::Shared(RArc::new(text.into())))
    }
}

impl From<&str> for Text {
    #[inline]
    fn from(text: &str) -> Self {
        Self::inline(text).unwrap_or_else(|| Self::shared(text.to_owned()))
    }
}

impl From<String> for Text {
    #[inline]
    fn from(text: String) -> Self {
        Self::inline(&text).unwrap_or_else(|| Self::shared(text))
    }
}

impl From<&String> for Text {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<&Text> for Text {
    #[inline]
    fn from(text: &Text) -> Self {
        text.clone()
    }
}

impl From<Cow<'_, str>> for Text {
    fn from(text: Cow<'_, str>) -> Self {
        match text {
            Cow::Borrowed(text) => text.into(),
            Cow::Owned(text) => text.into(),
        }
    }
}

impl From<Text> for String {
    fn from(text: Text) -> Self {
        text.as_str().to_owned()
    }
}

impl Default for Text {
    #[inline]
    fn default() -> Self {
        Self::new()
    }
}

impl Deref for Text {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl AsRef<str> for Text {
    #[inline]
    fn as_ref(&self) -> &str {
        self
    }
}

impl Borrow<str> for Text {
    #[inline]
    fn borrow(&self) -> &str {
        self
    }
}

impl<T: AsRef<str> + ?Sized> PartialEq<T> for Text {
    #[inline]
    fn eq(&self, other: &T) -> bool {
        let (this, other) = (self.as_str(), other.as_ref());
        std::ptr::eq(this, other) || this == other
    }
}

impl Eq for Text {}

impl PartialOrd for Text {
    fn partial_cmp(&self, other: &Self) -> Option<cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Text {
    fn cmp(&self, other: &Self) -> cmp::Ordering {
        self.as_str().cmp(other)
    }
}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.as_str(), f)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

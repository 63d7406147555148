//! The number of a [`Value`](super::Value).

use std::fmt;
use std::io::Write;

use abi_stable::StableAbi;

use super::Text;

/// A JSON number, kept as it was written, so that none is too large or too precise.
/// Two are equal if they are written alike: `1.0` is not `1`.
#[repr(transparent)]
#[derive(StableAbi, Clone, Debug, PartialEq, Eq, Hash)]
pub struct Number(pub(super) Text);

impl Number {
    /// The number as JSON.
    #[inline]
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// A finite float as a number.
    pub fn from_f64(float: f64) -> Option<Self> {
        serde_json::Number::from_f64(float).map(Self::written)
    }

    /// `number` displays as JSON, in no more bytes than an `i128`.
    pub(super) fn written(number: impl fmt::Display) -> Self {
        const LONGEST: usize = 40;
        let mut digits = [0; LONGEST];
        let mut rest = &mut digits[..];
        write!(rest, "{number}").expect("a primitive number fits");
        let len = LONGEST - rest.len();
        Self(String::from_utf8_lossy(&digits[..len]).into())
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

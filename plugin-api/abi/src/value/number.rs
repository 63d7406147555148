//! The number of a [`Value`](super::Value).

use std::fmt;

use abi_stable::StableAbi;
use serde::Serialize;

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
        float.is_finite().then(|| Self::written(float))
    }

    /// `number` is a primitive, and finite.
    pub(super) fn written(number: impl Serialize) -> Self {
        const LONGEST: usize = 40;
        let mut digits = [0; LONGEST];
        let mut rest = &mut digits[..];
        serde_json::to_writer(&mut rest, &number).expect("a primitive number fits");
        let len = LONGEST - rest.len();
        Self(std::str::from_utf8(&digits[..len]).expect("digits are ASCII").into())
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

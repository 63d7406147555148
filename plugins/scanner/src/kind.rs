//! The kinds of value that are hidden.

use serde::{Deserialize, Serialize};

/// A kind of data that is redacted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// An e-mail address.
    #[serde(alias = "emails")]
    Email,
    /// A phone number.
    #[serde(alias = "phones", alias = "phone_number")]
    Phone,
    /// A US social security or taxpayer number.
    Ssn,
    /// The number of a payment card.
    #[serde(alias = "credit_card")]
    Card,
    /// An international bank account number.
    Iban,
    /// An API key, a token or a private key, known by its format.
    #[serde(alias = "api_key")]
    Key,
    /// A password or any other secret, known by its place.
    #[serde(alias = "password")]
    Secret,
    /// A match of one of the user's own patterns.
    #[serde(skip_deserializing)]
    Pattern,
}

/// The name in the labels of each built-in kind, in the order of [`Kind::ALL`].
pub(crate) const NAMES: [&str; 7] = ["EMAIL", "PHONE", "SSN", "CARD", "IBAN", "KEY", "SECRET"];
/// The name in a label that stands for text which itself looks like a label.
pub(crate) const LITERAL: &str = "LABEL";

impl Kind {
    /// Every kind, in order.
    pub const ALL: [Self; 8] = [
        Self::Email,
        Self::Phone,
        Self::Ssn,
        Self::Card,
        Self::Iban,
        Self::Key,
        Self::Secret,
        Self::Pattern,
    ];
}

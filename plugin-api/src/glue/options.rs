//! Builds a plugin's state from its options.

use std::any::TypeId;

use serde::de::{self, DeserializeOwned, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};

use super::State;
use crate::{Host, JsonError, Map, Value};

/// A `#[plugin]`.
pub struct Constructor {
    pub module: &'static str,
    pub owner: fn() -> TypeId,
    /// The options that it takes, or `None` if their type takes any key.
    pub option_names: fn() -> Option<&'static [&'static str]>,
    pub check_options: fn(&Map) -> Result<(), String>,
    pub build: fn(&Map, &Host) -> Result<State, String>,
}

inventory::collect!(Constructor);

/// A `#[plugin]` type that has no `new`.
#[diagnostic::on_unimplemented(
    message = "the plugin `{Self}` can't be built",
    note = "derive `Default` for it, or add `fn new(options: Options) -> Self` to this `impl`"
)]
pub trait WithoutNew {
    fn build() -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Default> WithoutNew for T {
    fn build() -> Self {
        T::default()
    }
}

/// The options as the plugin's own type. A key that the type would ignore is an error.
pub fn decode_options<T: DeserializeOwned>(options: &Map) -> Result<T, String> {
    let json = Value::from(options.clone()).to_json();
    let mut reader = serde_json::Deserializer::from_str(&json);
    let mut ignored = None;
    let mut note = |path: serde_ignored::Path<'_>| ignored = Some(path.to_string());
    let decoded =
        serde_path_to_error::deserialize(serde_ignored::Deserializer::new(&mut reader, &mut note));
    let options = decoded.map_err(|error| {
        let path = error.path().to_string();
        let cause = JsonError::from(error.into_inner());
        if path == "." {
            format!("its options: {cause}")
        } else {
            format!("option `{path}`: {cause}")
        }
    })?;
    ignored.map_or(Ok(options), |path| Err(format!("unknown option `{}`", path.replace(".?", ""))))
}

/// The keys of a struct, which serde hands to any deserializer that it asks for one.
pub fn option_names<T: DeserializeOwned>() -> Option<&'static [&'static str]> {
    let mut names = None;
    let _ = T::deserialize(NameReader(&mut names));
    names
}

struct NameReader<'a>(&'a mut Option<&'static [&'static str]>);

impl<'de> Deserializer<'de> for NameReader<'_> {
    type Error = de::value::Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(de::Error::custom("only the names are wanted"))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        *self.0 = Some(names);
        self.deserialize_any(visitor)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

//! The arguments, schema and result of a tool or a query.

use std::fmt::Display;

use praisonai_plugin_abi::Call;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Context, List, Map, Value};

/// The arguments of one call.
#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    pub context: &'a Context,
    pub values: &'a Value,
}

impl<'a> Arguments<'a> {
    pub(super) fn of(call: &Call<'a>) -> Self {
        Self { context: Context::from_ref(call.context()), values: call.field(0) }
    }

    /// An argument that is required, unless its type takes null.
    pub fn get<T: DeserializeOwned>(self, name: &str) -> Result<T, String> {
        self.values[name].decode().map_err(|error| match self.values.get(name) {
            Some(_) => format!("argument `{name}`: {error}"),
            None => format!("argument `{name}` is missing"),
        })
    }

    /// An argument that has a default.
    pub fn get_or<T: DeserializeOwned>(
        self,
        name: &str,
        default: impl Fn() -> T,
    ) -> Result<T, String> {
        if self.values.get(name).is_some() { self.get(name) } else { Ok(default()) }
    }
}

/// Models read a schema best with no references in it.
pub(super) fn settings() -> SchemaSettings {
    let mut settings = SchemaSettings::draft2020_12();
    (settings.inline_subschemas, settings.meta_schema) = (true, None);
    settings
}

pub(crate) fn schema_of<T: JsonSchema>() -> Value {
    settings().into_generator().into_root_schema_for::<T>().to_value().into()
}

/// The JSON Schema of a function's signature.
pub struct Parameters {
    generator: SchemaGenerator,
    properties: Map,
    required: List,
}

impl Default for Parameters {
    fn default() -> Self {
        Self {
            generator: settings().into_generator(),
            properties: Map::new(),
            required: List::new(),
        }
    }
}

impl Parameters {
    pub fn with<T: JsonSchema + DeserializeOwned>(mut self, name: &str, doc: &str) -> Self {
        if Value::Null.decode::<T>().is_err() {
            self.required.push(name);
        }
        self.add::<T>(name, doc, None)
    }

    pub fn with_default<T: JsonSchema + Serialize>(
        self,
        name: &str,
        doc: &str,
        default: T,
    ) -> Self {
        self.add::<T>(name, doc, serde_json::to_value(default).ok())
    }

    fn add<T: JsonSchema>(
        mut self,
        name: &str,
        doc: &str,
        default: Option<serde_json::Value>,
    ) -> Self {
        let mut schema = self.generator.subschema_for::<T>();
        let described = (!doc.is_empty()).then(|| ("description".to_owned(), doc.into()));
        let defaulted = default.map(|default| ("default".to_owned(), default));
        schema.ensure_object().extend(described.into_iter().chain(defaulted));
        self.properties.insert(name, schema.to_value());
        self
    }

    pub fn finish(mut self) -> Value {
        let mut schema = Map::from([("type", "object")])
            .with("properties", self.properties)
            .with("required", self.required)
            .with("additionalProperties", false);
        let recursive = self.generator.take_definitions(true);
        if !recursive.is_empty() {
            schema.insert("$defs", serde_json::Value::Object(recursive));
        }
        schema.into()
    }
}

/// What a function returned. An inherent method wins over a trait's, so `into_result` takes a
/// `Result` as one, under any alias, and anything else as a success.
pub struct Returned<T>(pub T);

impl<T, E> Returned<Result<T, E>> {
    pub fn into_result(self) -> Result<T, String>
    where
        E: Display,
    {
        self.0.map_err(|error| format!("{error:#}"))
    }
}

pub trait Infallible<T> {
    fn into_result(self) -> Result<T, String>;
}

impl<T> Infallible<T> for Returned<T> {
    fn into_result(self) -> Result<T, String> {
        Ok(self.0)
    }
}

/// A tool's result. In the same way, a string or a value is passed on without being encoded.
pub struct Output<T>(pub T);

impl Output<String> {
    pub fn into_value(self) -> Result<Value, String> {
        Ok(self.0.into())
    }
}

impl Output<Value> {
    pub fn into_value(self) -> Result<Value, String> {
        Ok(self.0)
    }
}

pub trait Encodable<T> {
    fn into_value(self) -> Result<Value, String>
    where
        T: Serialize;
}

impl<T> Encodable<T> for Output<T> {
    fn into_value(self) -> Result<Value, String>
    where
        T: Serialize,
    {
        Value::encode(&self.0).map_err(|error| format!("its result is not JSON: {error}"))
    }
}

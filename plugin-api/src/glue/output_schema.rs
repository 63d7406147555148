//! The JSON Schema of a tool's result, if its type has one.
//!
//! An inherent method wins over a trait's. So `success` looks inside a `Result` under any alias,
//! and `schema` asks for no `JsonSchema` of a type that has none.

use std::marker::PhantomData;

use schemars::JsonSchema;

use super::tool::settings;
use crate::Value;

/// A function's return type.
pub struct Declared<T>(pub PhantomData<T>);

/// What it returns if it succeeds.
pub struct Success<T>(PhantomData<T>);

impl<T, E> Declared<Result<T, E>> {
    pub fn success(self) -> Success<T> {
        Success(PhantomData)
    }
}

pub trait NoResult<T> {
    fn success(self) -> Success<T>;
}

impl<T> NoResult<T> for Declared<T> {
    fn success(self) -> Success<T> {
        Success(PhantomData)
    }
}

impl<T: JsonSchema> Success<T> {
    /// Only an object has one, as MCP requires up to its version 2025-11-25.
    pub fn schema(self) -> Option<Value> {
        let schema = settings().for_serialize().into_generator().into_root_schema_for::<T>();
        Some(Value::from(schema.to_value())).filter(|schema| schema["type"] == "object")
    }
}

pub trait NoSchema: Sized {
    fn schema(self) -> Option<Value> {
        None
    }
}

impl<T> NoSchema for Success<T> {}

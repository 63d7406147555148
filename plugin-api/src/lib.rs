//! SDK.

pub use praisonai_plugin_abi::{JsonError, List, Map, Number, Text, Value};
pub mod manifest;

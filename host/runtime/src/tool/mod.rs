//! A tool's definition, and the check of its arguments.

mod in_place;
mod outline;
mod portable;
mod schema;
mod work;

use std::sync::{Arc, OnceLock};

use praisonai_plugin_api::{Map, Text, Value};

use crate::limits;
pub(crate) use portable::portable;
use schema::Schema;

/// What a model is told about a tool. It holds no code: a tool runs only through the
/// [bracket](crate::Registry::admit_tool).
#[derive(Clone, Debug)]
pub struct Tool {
    name: Text,
    description: Text,
    parameters: Value,
    needs_approval: bool,
    plugin: Text,
    /// Compiled on first use, since most tools are never called.
    schema: Arc<OnceLock<Result<Schema, String>>>,
    output: Option<Arc<OutputSchema>>,
}

#[derive(Debug)]
struct OutputSchema {
    written: Value,
    compiled: OnceLock<Result<Schema, String>>,
}

impl Tool {
    /// A tool whose arguments fit the JSON Schema `parameters`. With null, any do.
    pub fn new(name: impl Into<Text>, description: impl Into<Text>, parameters: Value) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            parameters,
            needs_approval: false,
            plugin: Text::new(),
            schema: Arc::default(),
            output: None,
        }
    }

    /// Sets whether each call needs approval.
    #[must_use]
    pub fn with_approval(self, needs_approval: bool) -> Self {
        Self { needs_approval, ..self }
    }

    /// Names the plugin that provides it.
    #[must_use]
    pub fn with_plugin(self, plugin: impl Into<Text>) -> Self {
        Self { plugin: plugin.into(), ..self }
    }

    /// Sets the JSON Schema of its result, which is an object. With null, it has none.
    #[must_use]
    pub fn with_output_schema(self, written: Value) -> Self {
        let has_one = written["type"] == "object";
        let output = has_one.then(|| OutputSchema { written, compiled: OnceLock::new() }.into());
        Self { output, ..self }
    }

    /// The JSON Schema of its result, if that is structured.
    pub fn output_schema(&self) -> Option<&Value> {
        self.output.as_ref().map(|output| &output.written)
    }

    /// Whether it has an output schema, and `result` fits that. An editor may have changed it.
    pub fn is_structured(&self, result: &Value) -> bool {
        self.output.as_ref().is_some_and(|output| {
            let schema = output.compiled.get_or_init(|| Schema::compile(&output.written));
            let size = limits::check(result).unwrap_or(usize::MAX);
            schema.as_ref().is_ok_and(|schema| schema.check(result, size).is_ok())
        })
    }

    /// The name that a model calls it by.
    pub fn name(&self) -> &Text {
        &self.name
    }

    /// What it does.
    pub fn description(&self) -> &Text {
        &self.description
    }

    /// The JSON Schema of its arguments.
    pub fn parameters(&self) -> &Value {
        &self.parameters
    }

    /// Whether each call needs approval.
    pub fn needs_approval(&self) -> bool {
        self.needs_approval
    }

    /// The plugin that provides it, or nothing if the host application does.
    pub fn plugin(&self) -> &Text {
        &self.plugin
    }

    /// Its `name`, `description` and `parameters`, as `before_tool_definitions` lists them.
    pub fn definition(&self) -> Value {
        let named = Map::from([("name", &self.name), ("description", &self.description)]);
        named.with("parameters", &self.parameters).into()
    }

    /// Says how `arguments` miss the schema, if they do. `size` is what [`limits::check`] gave.
    pub(crate) fn check(&self, arguments: &Value, size: usize) -> Result<(), String> {
        if self.parameters.is_null() {
            return Ok(());
        }
        let schema = self.schema.get_or_init(|| Schema::compile(&self.parameters));
        let schema = schema.as_ref().map_err(|cause| match self.plugin.as_str() {
            "" => format!("its own schema {cause}"),
            plugin => format!("its own schema {cause}. Tell the author of plugin '{plugin}'."),
        })?;
        schema.check(arguments, size)
    }
}

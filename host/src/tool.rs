//! A tool's definition, and the check of its arguments.

use std::sync::{Arc, OnceLock};

use praisonai_plugin_api::{Map, Text, Value};

/// The most mismatches that one message lists.
const MOST_MISMATCHES: usize = 5;

/// What a model is told about a tool. It holds no code: a tool runs only through the
/// [bracket](crate::Snapshot::admit_tool).
#[derive(Clone, Debug)]
pub struct Tool {
    name: Text,
    description: Text,
    parameters: Value,
    needs_approval: bool,
    plugin: Text,
    /// Compiled on first use, since most tools are never called.
    validator: Arc<OnceLock<Result<jsonschema::Validator, String>>>,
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
            validator: Arc::default(),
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

    /// Says how `arguments` miss the schema, if they do.
    pub(crate) fn check(&self, arguments: &Value) -> Result<(), String> {
        if self.parameters.is_null() {
            return Ok(());
        }
        let plain = |value| serde_json::to_value(value).map_err(|error| error.to_string());
        let validator = self.validator.get_or_init(|| {
            let compiled = jsonschema::validator_for(&plain(&self.parameters)?);
            compiled.map_err(|error| format!("its own schema is not valid: {error}"))
        });
        let arguments = plain(arguments)?;
        // The values are masked, since they may be long, and the message goes into logs.
        let mismatches =
            validator.as_ref()?.iter_errors(&arguments).take(MOST_MISMATCHES).map(|error| {
                match error.instance_path().to_string().strip_prefix('/') {
                    Some(path) => error.masked_with(format!("`{path}`")).to_string(),
                    None => error.masked_with("the arguments").to_string(),
                }
            });
        let mismatches: Vec<_> = mismatches.collect();
        if mismatches.is_empty() { Ok(()) } else { Err(mismatches.join("; ")) }
    }
}

//! A tool's JSON Schema. It may come from a sandboxed plugin or an MCP server, and the validator
//! limits neither its time nor its stack, so it is given only work that has been measured.

use std::thread;

use jsonschema::{PatternOptions, Validator};
use praisonai_plugin_api::Value;

use super::outline::{Outline, invalid};
use super::work;

const MAX_BYTES: usize = 1 << 20;
/// How often one match of a pattern with lookaround or backreferences may backtrack.
const MAX_BACKTRACKS: usize = 100_000;
/// A few bytes of a pattern can compile to megabytes, so the more there are, the less each part gets.
const COMPILED_PATTERNS: usize = 1 << 30;
const MAX_COMPILED_PATTERN: usize = 10 << 20;
/// The compiler nests several `$ref` targets, each as deep as JSON may be.
const COMPILER_STACK: usize = 64 << 20;
/// The most mismatches that one message lists.
const MOST_MISMATCHES: usize = 5;

#[derive(Debug)]
pub(super) struct Schema {
    outline: Outline,
    validator: Validator,
}

impl Schema {
    /// An error completes "its schema ...".
    pub(super) fn compile(schema: &Value) -> Result<Self, String> {
        if schema.to_json().len() > MAX_BYTES {
            return Err(format!("is larger than {} MiB", MAX_BYTES >> 20));
        }
        thread::scope(|threads| {
            let compiler = thread::Builder::new().stack_size(COMPILER_STACK);
            let compiler = compiler.spawn_scoped(threads, || Self::compile_here(schema));
            let compiler = compiler.map_err(|error| format!("can't be compiled: {error}"))?;
            compiler.join().unwrap_or_else(|_| Err("can't be compiled".into()))
        })
    }

    fn compile_here(schema: &Value) -> Result<Self, String> {
        let schema = serde_json::to_value(schema).map_err(invalid)?;
        let outline = Outline::of(&schema)?;
        let size = (COMPILED_PATTERNS / outline.pattern_bytes.max(1)).min(MAX_COMPILED_PATTERN);
        let patterns = PatternOptions::fancy_regex().backtrack_limit(MAX_BACKTRACKS);
        let options = jsonschema::options().with_pattern_options(patterns.size_limit(size));
        Ok(Self { validator: options.build(&schema).map_err(invalid)?, outline })
    }

    /// Says how `arguments` miss the schema, if they do.
    pub(super) fn check(&self, arguments: &Value) -> Result<(), String> {
        let arguments = serde_json::to_value(arguments).map_err(|error| error.to_string())?;
        let work = work::measure(&self.outline, &arguments).map_err(|excess| excess.to_string())?;
        if self.validator.is_valid(&arguments) {
            return Ok(());
        }
        if !work.allows_explaining() {
            return Err("they miss its schema, in too many possible ways to list".into());
        }
        // The values are masked, since they may be long, and the message goes into logs.
        let mismatches = self.validator.iter_errors(&arguments).take(MOST_MISMATCHES);
        let mismatches =
            mismatches.map(|error| match error.instance_path().to_string().strip_prefix('/') {
                Some(path) => error.masked_with(format!("`{path}`")).to_string(),
                None => error.masked_with("the arguments").to_string(),
            });
        Err(mismatches.collect::<Vec<_>>().join("; "))
    }
}

//! A tool's JSON Schema. It may come from a sandboxed plugin or an MCP server, and the validator
//! limits neither its time nor its stack, so it is given only work that has been measured.

use std::sync::OnceLock;
use std::thread;

use jsonschema::json::{Json, Node, SerdeJson};
use jsonschema::{PatternOptions, Validator};
use praisonai_plugin_api::Value;

use super::in_place::InPlace;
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
    written: Value,
    outline: Outline,
    /// Arguments up to this size need no measuring.
    small_size: usize,
    validator: Validator<InPlace>,
    /// Lists mismatches. Each holds its value, which only `serde_json`'s form can lend without a copy.
    explainer: OnceLock<Result<Validator, String>>,
}

impl Schema {
    /// An error completes "its schema ...".
    pub(super) fn compile(schema: &Value) -> Result<Self, String> {
        if schema.to_json().len() > MAX_BYTES {
            return Err(format!("is larger than {} MiB", MAX_BYTES >> 20));
        }
        on_large_stack(|| {
            let outline = Outline::of(&schema.to_value())?;
            let validator = validator(schema, &outline)?;
            let (written, small_size) = (schema.clone(), work::small_size(&outline));
            Ok(Self { written, outline, small_size, validator, explainer: OnceLock::new() })
        })
    }

    /// Says how `arguments`, of about `size` bytes, miss the schema, if they do.
    pub(super) fn check(&self, arguments: &Value, size: usize) -> Result<(), String> {
        let is_small = size <= self.small_size;
        if is_small && self.validator.is_valid(arguments) {
            return Ok(());
        }
        let work = work::measure(&self.outline, arguments).map_err(|excess| excess.to_string())?;
        if !is_small && self.validator.is_valid(arguments) {
            return Ok(());
        }
        if !work.allows_explaining() {
            return Err("they miss its schema, in too many possible ways to list".into());
        }
        let compile = || on_large_stack(|| validator::<SerdeJson>(&self.written, &self.outline));
        let (explainer, arguments) =
            (self.explainer.get_or_init(compile).as_ref()?, arguments.to_value());
        // The values are masked, since they may be long, and the message goes into logs.
        let mismatches = explainer.iter_errors(&arguments).take(MOST_MISMATCHES);
        let mismatches =
            mismatches.map(|error| match error.instance_path().to_string().strip_prefix('/') {
                Some(path) => error.masked_with(format!("`{path}`")).to_string(),
                None => error.masked_with("the arguments").to_string(),
            });
        Err(mismatches.collect::<Vec<_>>().join("; "))
    }
}

fn validator<F: Json>(schema: &Value, outline: &Outline) -> Result<Validator<F>, String> {
    let size = (COMPILED_PATTERNS / outline.pattern_bytes.max(1)).min(MAX_COMPILED_PATTERN);
    let patterns = PatternOptions::fancy_regex().backtrack_limit(MAX_BACKTRACKS);
    let options = jsonschema::options_for().with_pattern_options(patterns.size_limit(size));
    options.build(&schema.to_value()).map_err(invalid)
}

fn on_large_stack<T: Send>(
    compile: impl FnOnce() -> Result<T, String> + Send,
) -> Result<T, String> {
    thread::scope(|threads| {
        let compiler = thread::Builder::new().stack_size(COMPILER_STACK);
        let compiler = compiler.spawn_scoped(threads, compile);
        let compiler = compiler.map_err(|error| format!("can't be compiled: {error}"))?;
        compiler.join().unwrap_or_else(|_| Err("can't be compiled".into()))
    })
}

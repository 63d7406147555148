//! `plugins call`.

use std::io::{self, Read};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use praisonai_host::PluginManager;
use praisonai_host::api::{Map, Value};
use praisonai_host::dispatch::Front;

use crate::host::{self, Pure};
use crate::output;
use crate::progress::ProgressLines;

/// The most bytes of JSON that are read from stdin.
const MAX_INPUT: u64 = 64 << 20;

#[derive(clap::Args)]
pub struct Options {
    /// The tool's name
    tool: String,
    /// Its arguments as a JSON object, or `-` to read them from stdin
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
    /// Show on stderr what each hook did
    #[arg(long)]
    trace: bool,
    #[command(flatten)]
    plugins: Plugins,
}

// The plugins that `call` and `emit` load.
#[derive(clap::Args)]
pub struct Plugins {
    /// Also load the plugin at this path, replacing any plugin with the same name
    #[arg(long, value_name = "PATH")]
    with: Option<PathBuf>,
    #[command(flatten)]
    pure: Pure,
}

impl Plugins {
    pub fn manager(&self) -> Result<PluginManager> {
        let manager = self.pure.manager();
        self.with.as_ref().map(|path| manager.load_plugin(path)).transpose()?;
        Ok(manager)
    }
}

pub fn run(options: &Options) -> Result<()> {
    let arguments = object(&options.arguments)?;
    let manager = options.plugins.manager()?;
    let snapshot = host::load_for(Front::Call, &manager)?;
    let (tool, lines) = (options.tool.clone(), Mutex::new(ProgressLines::default()));
    let scope = host::scope(Front::Call, &manager, options.trace).with_progress(move |report| {
        lines.lock().next(&tool, report).into_iter().for_each(output::note)
    });
    let ran = snapshot.call_tool(&scope, &options.tool, arguments)?;
    let result = ran.tool_output.to_text().to_string();
    if ran.is_error {
        bail!(result);
    }
    output::line(result)
}

/// The JSON object in an argument, or on stdin for `-`.
pub fn object(argument: &str) -> Result<Map> {
    let mut json = argument.to_owned();
    if argument == "-" {
        json = io::read_to_string(io::stdin().take(MAX_INPUT + 1)).context("can't read stdin")?;
        anyhow::ensure!(json.len() as u64 <= MAX_INPUT, "stdin holds more than {MAX_INPUT} bytes");
    }
    match json.trim_start_matches('\u{feff}').parse().context("the arguments are not JSON")? {
        Value::Object(map) => Ok(map),
        other => bail!(
            "the arguments must be a JSON object, such as {{\"name\": 1}}, not {}",
            other.type_name()
        ),
    }
}

//! `plugins emit`.

use std::sync::mpsc;

use anyhow::{Error, Result};
use praisonai_host::api::manifest::Role;
use praisonai_host::api::{Map, Value};
use praisonai_host::dispatch::{Front, Step};
use praisonai_host_base::name;
use serde::Serialize;

use super::call;
use crate::{host, output};

#[derive(clap::Args)]
pub struct Options {
    /// The hook's name, such as `before_tool`
    hook: String,
    /// The event's fields as a JSON object, or `-` to read them from stdin
    #[arg(value_name = "JSON", default_value = "{}")]
    fields: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    plugins: call::Plugins,
}

#[derive(Serialize)]
struct Report<'a> {
    trace: &'a [TraceLine],
    /// The fields as edited, unless the event was denied.
    event: Option<Map>,
    answer: Option<Value>,
    approved: bool,
    denial: Option<String>,
}

#[derive(Serialize)]
struct TraceLine {
    plugin: String,
    role: Role,
    decision: &'static str,
    reason: Option<String>,
    changed: Vec<String>,
    elapsed_ns: u128,
    #[serde(skip)]
    line: String,
}

pub fn run(options: &Options) -> Result<()> {
    let mut fields = call::object(&options.fields)?;
    let manager = options.plugins.manager()?;
    let (sender, steps) = mpsc::channel();
    let scope = host::scope(Front::Call, &manager, false)
        .with_tracer(move |step| drop(sender.send(TraceLine::of(step))));
    let fired = manager.load()?.emit_named(&scope, &name::key(&options.hook), &mut fields);
    let outcome = fired.map_err(Error::msg)?;

    let passed = outcome.as_ref().ok();
    let report = Report {
        trace: &Vec::from_iter(steps.try_iter()),
        event: passed.map(|_| fields),
        answer: passed.and_then(|passed| Some(passed.answer.clone()?.1)),
        approved: passed.is_some_and(|passed| passed.approved),
        denial: outcome.as_ref().err().map(ToString::to_string),
    };
    let shown = if options.json { output::json(&report) } else { report.show() };
    outcome?;
    shown
}

impl Report<'_> {
    fn show(self) -> Result<()> {
        if self.trace.is_empty() {
            output::line("No hook ran")?;
        }
        self.trace.iter().try_for_each(|step| output::line(&step.line))?;
        for (label, value) in [("Event", self.event.map(Value::from)), ("Answer", self.answer)] {
            value.map_or(Ok(()), |value| {
                output::line(format_args!("{label}: {}", value.to_json()))
            })?;
        }
        Ok(())
    }
}

impl TraceLine {
    fn of(step: &Step<'_>) -> Self {
        Self {
            plugin: step.plugin.to_owned(),
            role: step.role,
            decision: step.decision.name(),
            reason: step.decision.reason().map(str::to_owned),
            changed: step.changed.clone(),
            elapsed_ns: step.elapsed.as_nanos(),
            line: step.to_string(),
        }
    }
}

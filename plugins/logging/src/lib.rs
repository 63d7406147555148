//! Logs runs, phases, tool calls and model requests, one line each.
//!
//! Every hook is an observer, so logging changes nothing and never holds a stream back.

use std::fmt::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering};

use praisonai_plugin_api::prelude::*;
use serde::Deserialize;

export_plugin!(name = "logging");

/// The most characters of one name or text that a line shows.
const PREVIEW: usize = 200;

/// The options of `logging`.
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct Options {
    /// Whether lines show the start of prompts, answers, arguments, results and reasons.
    pub verbose: bool,
    /// The level of the lines.
    pub level: Level,
    /// Whether sessions and runs are logged.
    pub log_agents: bool,
    /// Whether phases are logged.
    pub log_phases: bool,
    /// Whether tool calls are logged.
    pub log_tools: bool,
    /// Whether model requests are logged.
    pub log_llm: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            verbose: false,
            level: Level::Info,
            log_agents: true,
            log_phases: true,
            log_tools: true,
            log_llm: true,
        }
    }
}

/// A level of `tracing`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Level {
    #[serde(alias = "DEBUG")]
    Debug,
    #[serde(alias = "INFO")]
    Info,
    #[serde(alias = "warning", alias = "WARN", alias = "WARNING")]
    Warn,
}

type Sink = Box<dyn Fn(&str) + Send + Sync>;

/// The plugin's state.
#[derive(Default)]
pub struct Logging {
    options: Options,
    sink: Option<Sink>,
    lines: AtomicU64,
}

#[plugin]
impl Logging {
    /// A logger that writes to `tracing`.
    pub fn new(options: Options) -> Self {
        Self { options, ..Self::default() }
    }

    /// Sends each line to `sink` instead.
    #[must_use]
    pub fn with_sink(self, sink: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { sink: Some(Box::new(sink)), ..self }
    }

    /// How many lines have been written.
    #[query]
    pub fn line_count(&self) -> u64 {
        self.lines.load(Ordering::Relaxed)
    }

    #[hook]
    fn session_start(&self, event: &SessionStart) {
        self.log(self.options.log_agents, event, &["source"], &[]);
    }

    #[hook]
    fn session_end(&self, event: &SessionEnd) {
        self.log(self.options.log_agents, event, &["reason", "turns"], &[]);
    }

    #[hook]
    fn before_agent(&self, event: &BeforeAgent) {
        self.log(self.options.log_agents, event, &[], &["prompt"]);
    }

    #[hook]
    fn after_agent(&self, event: &AfterAgent) {
        self.log(self.options.log_agents, event, &["duration_ms", "usage"], &["response"]);
    }

    #[hook]
    fn before_phase(&self, event: &BeforePhase) {
        self.log(self.options.log_phases, event, &["phase"], &[]);
    }

    #[hook]
    fn after_phase(&self, event: &AfterPhase) {
        self.log(self.options.log_phases, event, &["phase", "duration_ms"], &[]);
    }

    #[hook]
    fn before_tool(&self, event: &BeforeTool) {
        self.log(self.options.log_tools, event, &["tool_name"], &["tool_input"]);
    }

    #[hook]
    fn after_tool(&self, event: &AfterTool) {
        let labels = ["tool_name", "is_error", "duration_ms"];
        self.log(self.options.log_tools, event, &labels, &["tool_output"]);
    }

    #[hook]
    fn before_llm(&self, event: &BeforeLlm) {
        self.log(self.options.log_llm, event, &["model"], &[]);
    }

    #[hook]
    fn after_llm(&self, event: &AfterLlm) {
        let labels = ["model", "finish_reason", "cached", "duration_ms", "usage"];
        self.log(self.options.log_llm, event, &labels, &["response"]);
    }

    #[hook]
    fn on_retry(&self, event: &OnRetry) {
        self.log(true, event, &["operation", "error_kind", "attempt", "delay_ms"], &[]);
    }

    #[hook]
    fn on_error(&self, event: &OnError) {
        self.log(true, event, &["operation", "error_kind"], &["message"]);
    }

    /// Logs the fields named in `labels` and, if verbose, those in `texts`.
    fn log(&self, wanted: bool, event: &Event, labels: &[&str], texts: &[&str]) {
        if !wanted {
            return;
        }
        let line = Line { event, labels, texts, verbose: self.options.verbose };
        self.lines.fetch_add(1, Ordering::Relaxed);
        match (&self.sink, self.options.level) {
            (Some(sink), _) => sink(&line.to_string()),
            (None, Level::Debug) => tracing::debug!("{line}"),
            (None, Level::Info) => tracing::info!("{line}"),
            (None, Level::Warn) => tracing::warn!("{line}"),
        }
    }
}

/// Formatted only if somebody reads it.
struct Line<'a> {
    event: &'a Event,
    labels: &'a [&'a str],
    texts: &'a [&'a str],
    verbose: bool,
}

impl fmt::Display for Line<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.event.hook())?;
        let texts = if self.verbose { self.texts } else { &[] };
        for &name in self.labels.iter().chain(texts) {
            write_field(f, name, self.event.get(name))?;
        }
        match self.event.ending() {
            None => {}
            Some(Ending::Denied { plugin, reason }) => {
                f.write_str(" ending=denied")?;
                write_text(f, "by", plugin)?;
                // A reason may quote the conversation.
                write_text(f, "reason", if self.verbose { reason } else { "" })?;
            }
            Some(Ending::Cancelled) => f.write_str(" ending=cancelled")?,
            Some(_) => f.write_str(" ending=failed")?,
        }
        write_text(f, "run", self.event.context().run_id())
    }
}

fn write_field(f: &mut impl Write, name: &str, value: &Value) -> fmt::Result {
    match value {
        Value::Null | Value::Bool(false) => Ok(()),
        Value::Bool(true) => write!(f, " {name}"),
        Value::String(text) => write_text(f, name, text),
        Value::Number(_) if name == "duration_ms" => {
            write!(f, " {name}={:.1}", value.as_f64().unwrap_or_default())
        }
        Value::Number(number) => write!(f, " {name}={number}"),
        Value::Object(usage) if name == "usage" => {
            usage.iter().try_for_each(|(name, count)| write_field(f, name, count))
        }
        Value::Array(_) | Value::Object(_) => write_text(f, name, &value.to_json()),
    }
}

/// Anything but a plain name is quoted and escaped, so that no text can forge a line or a field.
fn write_text(f: &mut impl Write, name: &str, text: &str) -> fmt::Result {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-./:".contains(&byte);
    match text.char_indices().nth(PREVIEW) {
        _ if text.is_empty() => Ok(()),
        Some((end, _)) => write!(f, " {name}={:?}...", &text[..end]),
        None if text.bytes().all(is_plain) => write!(f, " {name}={text}"),
        None => write!(f, " {name}={text:?}"),
    }
}

//! Finds, checks and loads agent plugins, and dispatches their hooks and tools.
//!
//! ```
//! use praisonai_host::api::prelude::*;
//! use praisonai_host::{FunctionPlugin, PluginManager, Scope, payload};
//!
//! let manager = PluginManager::builder().without_config().build();
//! manager.register(FunctionPlugin::new("polite").hook(|run: &BeforeAgent| {
//!     run.set_prompt(format!("Please {}", run.prompt()))
//! }))?;
//!
//! let mut run = payload::BeforeAgent { prompt: "say hello".into(), ..Default::default() };
//! manager.emit(&Scope::default(), &mut run)?;
//! assert_eq!(run.prompt, "Please say hello");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! This crate only gathers what an application needs. `docs/ARCHITECTURE.md` maps the crates behind it.

pub mod testing;

pub use api::events::payload;
pub use api::manifest::CORE_VERSION;
pub use api::{FunctionPlugin, Plugin};
pub use praisonai_host_core::{
    Builder, Checkup, Diagnosis, DryRun, Error, Follow, Inventory, OrderedHook, PluginInfo,
    PluginManager, Problem, Snapshot, Subject,
};
pub use praisonai_host_loader::worker::serve_if_worker;
pub use praisonai_host_runtime::{Denial, Registry, Scope, Tool, ToolError};
pub use praisonai_plugin_api as api;

/// The status and problems of each plugin that was found.
pub mod admit {
    pub use praisonai_host_core::admit::{Inventory, PluginInfo, Problem, ProblemKind, Status};
}

/// OpenHands and Claude Code folders of skills, commands, agents, hooks and MCP servers.
pub mod bundle {
    pub use praisonai_host_bundle::{
        Action, ActiveBundle, Agent, Author, Bundle, BundleError, BundleManifest, Command,
        Dependency, Dialect, Document, EntrySource, ExpandError, Frontmatter, HookClient,
        HookEvent, HookHandler, HookOutcome, HookPost, HookToolCall, InlineShell, Invocation,
        Launch, Layout, Marketplace, MarketplaceEntry, Matcher, McpServer, Monitor, OutputStyle,
        Part, Piece, Program, Protocol, Shell, Skill, Transport, Unsupported, Variables, Warning,
    };
    pub use praisonai_host_runtime::HookPrompt;
}

/// Reads and edits the user's and the project's config.
pub mod config {
    pub use praisonai_host_core::config::{
        Authority, Config, ConfigError, Edit, EditError, Environment, Grant, Isolation, OnError,
        Origin, PluginDir, PluginSettings, SandboxGrants, Selection, Setting, Switch, disable,
        enable, enable_with, trust, untrust,
    };
}

/// The kinds of plugin.
pub mod discover {
    pub use praisonai_host_core::discover::{Candidate, Code, Package, Source};
}

/// Events, tool calls and model requests on their way through the hooks.
pub mod dispatch {
    pub use praisonai_host_runtime::{
        Answer, Decision, Denial, DenialKind, Finished, Front, HookPrompt, ModelCall, Passed,
        Permission, ProgressReport, Question, Scope, Step, TextStream, ToolCall, ToolError, new_id,
        with_added_context,
    };
}

/// Installs plugins into the user's folder, and records where they came from.
pub mod install {
    pub use praisonai_host_install::{
        AddedMarketplace, Change, Changed, Download, Downloader, FetchOptions, Fetched, Hit, Index,
        InstallError, Installed, Installer, KeyFiles, Library, LockFile, Packed, Pins, PublicKey,
        Record, Removal, Review, SIGN_PASSWORD_VAR, SecretKey, Source, generate_keys,
    };
}

/// The record of decisions: reading the journal, and recorders of an application's own.
pub mod journal {
    pub use praisonai_host_journal::{
        BadTime, Count, Damaged, Event, Filter, Found, Journal, Level, Period, Record, Search,
        Settings, Summary,
    };
    pub use praisonai_host_runtime::record::{Decision, Entry, RecordId, Recorded, Recorder};
}

/// Builds and tests a plugin that its author is working on.
pub mod project {
    pub use praisonai_host_install::project::{Changes, Project};
}

/// The source of a new plugin.
pub mod template {
    pub use praisonai_host_install::template::{BadName, Template, get_plugin_template};
}

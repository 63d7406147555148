//! Bundles: OpenHands and Claude Code folders of skills, commands, agents, hooks and MCP servers.
//!
//! Reading a bundle runs nothing of it. A part that can't be read costs only itself and leaves a
//! [`Warning`]; only a bad manifest is a [`BundleError`].
//!
//! ```no_run
//! use praisonai_host_bundle::Bundle;
//!
//! let bundle = Bundle::load("plugins/code-quality")?;
//! for skill in bundle.skills().iter().filter(|skill| skill.is_triggered_by("lint this")) {
//!     println!("{}", skill.document.body()?);
//! }
//! # Ok::<(), praisonai_host_bundle::BundleError>(())
//! ```

mod check;
mod disabled;
mod error;
mod expand;
mod folder;
mod hooks;
mod json;
mod layout;
mod listing;
mod manifest;
mod markdown;
mod marketplace;
mod mcp;
mod monitors;
mod programs;
mod rule;
mod run;
mod unsupported;
mod variables;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use praisonai_plugin_api::manifest::{HookInfo, Manifest};

pub use self::error::{BundleError, Warning};
pub use self::expand::{ExpandError, InlineShell, Piece, inline_scripts};
use self::folder::Folder;
pub use self::folder::MAX_FILE_BYTES;
pub use self::hooks::{Action, Dialect, HookEvent, HookHandler, Matcher, Shell};
pub use self::listing::{LISTING_FILE, renamed_listing};
pub use self::manifest::Layout;
pub use self::manifest::{Author, BundleManifest, Dependency};
pub use self::markdown::{Agent, Command, Document, Frontmatter, Invocation, OutputStyle, Skill};
pub use self::marketplace::{EntrySource, Marketplace, MarketplaceEntry};
pub use self::mcp::{Launch, McpServer, McpToolNames, Protocol, Transport};
pub use self::monitors::Monitor;
pub use self::programs::Program;
pub use self::rule::{Coverage, Folders, ToolRule};
pub use self::run::{
    ActiveBundle, FULL_TOOL_NAME, HookClient, HookOutcome, HookPost, HookToolCall, InlineError,
    MAX_OUTPUT_BYTES, SessionState, kill_commands, terminal_context,
};
pub use self::unsupported::Unsupported;
pub use self::variables::Variables;
use praisonai_host_base::parallel;

/// The folder whose programs go on `PATH`.
const BIN: &str = "bin";

/// A folder of skills, commands, agents, hooks and MCP servers.
#[derive(Clone, Debug, PartialEq)]
pub struct Bundle {
    root: Arc<Path>,
    manifest: BundleManifest,
    skills: Vec<Skill>,
    commands: Vec<Command>,
    agents: Vec<Agent>,
    hooks: hooks::Hooks,
    mcp_servers: Vec<McpServer>,
    monitors: Vec<Monitor>,
    output_styles: Vec<OutputStyle>,
    has_bin: bool,
    /// The parts that the config switches off, in words.
    disabled: Vec<String>,
    foreign_parts: Vec<Unsupported>,
    warnings: Vec<Warning>,
}

/// One of the five kinds of thing in a bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Its skills.
    Skills,
    /// Its commands.
    Commands,
    /// Its agents.
    Agents,
    /// Its hook handlers.
    Hooks,
    /// Its MCP servers.
    McpServers,
}

impl Bundle {
    /// Whether `dir` has a bundle's manifest or any of its components.
    pub fn is_bundle(dir: impl AsRef<Path>) -> bool {
        Folder::open(dir.as_ref()).is_ok_and(|folder| layout::is_bundle(&folder))
    }

    /// Reads the bundle in `dir`. Without a manifest, it is named after the folder.
    pub fn load(dir: impl AsRef<Path>) -> Result<Self, BundleError> {
        let folder = Folder::open(dir.as_ref())?;
        layout::read(&folder).map(|(manifest, sources)| Self::read(folder, manifest, &sources))
    }

    /// As [`load`](Self::load), but `None` where [`is_bundle`](Self::is_bundle) is false. The
    /// folder is listed once for both.
    #[doc(hidden)]
    pub fn load_if_bundle(dir: &Path) -> Option<Result<Self, BundleError>> {
        Self::read_if_bundle(Folder::open(dir).ok()?)
    }

    /// Reads each bundle directly inside `dir`, in the order of the folders' names. One that
    /// can't be read costs only its own place in the list.
    pub fn load_all(dir: impl AsRef<Path>) -> Result<Vec<Result<Self, BundleError>>, BundleError> {
        let parent = Folder::open(dir.as_ref())?;
        let paths: Vec<_> = parent.names().map(|name| parent.root().join(name)).collect();
        let bundles = parallel::map(&paths, |path| match Folder::open(path) {
            Ok(folder) => Self::read_if_bundle(folder),
            Err(error) => path.is_dir().then_some(Err(error)),
        });
        Ok(bundles.into_iter().flatten().collect())
    }

    fn read_if_bundle(folder: Folder) -> Option<Result<Self, BundleError>> {
        match layout::read(&folder) {
            Ok((manifest, _)) if manifest.layout == Layout::Bare && !layout::is_bundle(&folder) => {
                None
            }
            read => Some(read.map(|(manifest, sources)| Self::read(folder, manifest, &sources))),
        }
    }

    fn read(folder: Folder, manifest: BundleManifest, sources: &layout::Sources) -> Self {
        let skills = markdown::skills(&folder, sources);
        let commands = markdown::commands(&folder, &sources.commands);
        let callable = skills.iter().map(|it| (&it.name, &it.document));
        let callable = callable.chain(commands.iter().map(|it| (&it.name, &it.document)));
        Self {
            root: Arc::clone(folder.root()),
            agents: markdown::agents(&folder, &sources.agents),
            hooks: hooks::read(&folder, &sources.hooks, manifest.layout, callable),
            skills,
            commands,
            monitors: monitors::read(&folder, &manifest.extra),
            output_styles: markdown::output_styles(&folder, &sources.output_styles),
            has_bin: folder.or_warn(folder.find(BIN)).flatten().is_some_and(|it| it.is_dir),
            disabled: Vec::new(),
            mcp_servers: mcp::read(&folder, &sources.mcp_servers, manifest.layout),
            foreign_parts: unsupported::foreign_parts(&folder, &manifest),
            manifest,
            warnings: folder.into_warnings(),
        }
    }

    /// The bundle without its other parts. Monitors and `bin/` go with its hooks, and output styles
    /// with its skills.
    #[must_use]
    pub fn only(mut self, parts: &[Part]) -> Self {
        self.skills.retain(|_| parts.contains(&Part::Skills));
        self.output_styles.retain(|_| parts.contains(&Part::Skills));
        self.commands.retain(|_| parts.contains(&Part::Commands));
        self.agents.retain(|_| parts.contains(&Part::Agents));
        self.mcp_servers.retain(|_| parts.contains(&Part::McpServers));
        if !parts.contains(&Part::Hooks) {
            (self.hooks, self.monitors, self.has_bin) = Default::default();
        }
        self
    }

    /// Its name, which prefixes those of its components.
    pub fn name(&self) -> &str {
        &self.manifest.name
    }

    /// Its folder, as an absolute path.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// What it says about itself.
    pub fn manifest(&self) -> &BundleManifest {
        &self.manifest
    }

    /// Its skills, by name.
    pub fn skills(&self) -> &[Skill] {
        &self.skills
    }

    /// Its commands, by name.
    pub fn commands(&self) -> &[Command] {
        &self.commands
    }

    /// Its agents, by name.
    pub fn agents(&self) -> &[Agent] {
        &self.agents
    }

    /// Its hook handlers, whether we can run them or not; those of one event in declared order.
    pub fn hooks(&self) -> &[HookHandler] {
        &self.hooks.handlers
    }

    /// Its MCP servers, by name.
    pub fn mcp_servers(&self) -> &[McpServer] {
        &self.mcp_servers
    }

    /// Its monitors, in declared order.
    pub fn monitors(&self) -> &[Monitor] {
        &self.monitors
    }

    /// Its output styles, by name.
    pub fn output_styles(&self) -> &[OutputStyle] {
        &self.output_styles
    }

    /// Its folder of programs for `PATH`, if it has one.
    pub fn bin_dir(&self) -> Option<PathBuf> {
        self.has_bin.then(|| self.root.join(BIN))
    }

    /// Whether one of its handlers needs a [`HookClient`].
    pub fn needs_hook_client(&self) -> bool {
        self.hooks().iter().any(HookHandler::needs_client)
    }

    /// The server that an `mcp_tool` handler means.
    fn server_named(&self, written: &str) -> Option<&McpServer> {
        let name = written.strip_prefix("plugin:").and_then(|it| it.split_once(':'));
        let name = name.map_or(written, |(_, server)| server);
        self.mcp_servers.iter().find(|server| server.enabled && server.name == name)
    }

    /// What was skipped while reading, and why.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The first fault that may have cost a blocking hook, which makes the bundle a guard that
    /// can't be wired. It is among the [`warnings`](Self::warnings) too.
    pub fn broken_hooks(&self) -> Option<&Warning> {
        self.hooks.broken.as_ref()
    }

    /// The parts that are kept but can't run in this host.
    pub fn unsupported(&self) -> Vec<Unsupported> {
        let hooks = self.hooks().iter().filter_map(HookHandler::unsupported);
        let servers = self.mcp_servers.iter().filter_map(McpServer::unsupported);
        let skills = self.skills.iter().map(|it| ("skill", &it.name, &it.document));
        let commands = self.commands.iter().map(|it| ("command", &it.name, &it.document));
        let agents = self.agents.iter().map(|it| ("agent", &it.name, &it.document));
        let keys = skills.chain(commands).chain(agents);
        let keys = keys.flat_map(|(kind, name, document)| unsupported::keys(kind, name, document));
        hooks.chain(servers).chain(keys).chain(self.foreign_parts.iter().cloned()).collect()
    }

    /// The bundle as the registry sees any plugin. A hook is listed once for each role that its
    /// runnable handlers have.
    pub fn plugin_manifest(&self) -> Manifest {
        let own = &self.manifest;
        let mut manifest = Manifest::new(&own.name);
        manifest.version = own.version.clone().unwrap_or(manifest.version);
        manifest.description = own.description.clone().unwrap_or_default();
        manifest.author = own.author.as_ref().map(Author::to_string).unwrap_or_default();
        manifest.requires = own.dependencies.iter().map(Dependency::requirement).collect();
        let info = |handler: &HookHandler| Some(HookInfo::new(handler.hook()?, handler.role()));
        manifest.hooks = self.hooks().iter().filter_map(info).collect();
        manifest.hooks.sort();
        manifest.hooks.dedup();
        manifest.additive_options.push(run::DISABLED_PARTS.into());
        manifest
    }
}

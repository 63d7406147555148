//! `praisonai plugins`.

mod add;
mod call;
mod config;
mod create;
mod describe;
mod develop;
mod doctor;
mod emit;
mod explain;
mod info;
mod installation;
mod installing;
mod keygen;
mod list;
mod load;
mod marketplace;
mod pack;
mod reload;
mod remove;
mod rollback;
mod scan;
mod switch;
mod sync;
mod trust;

use anyhow::Result;

use crate::host::Pure;

// The flags of the commands that report on plugins.
#[derive(clap::Args)]
struct ReportFlags {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pure: Pure,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List every plugin, without running any
    List(list::Options),
    /// Show one plugin's hooks, tools and status
    Info(info::Options),
    /// List the plugins at the given paths, without running any
    Scan(scan::Options),
    /// List the plugins in the plugin folders, and optionally load them
    Discover(scan::DiscoverOptions),
    /// Load the plugin at a path, and show what it provides
    Load(load::Options),
    /// Check the enabled plugins, and say how to fix any problems
    Doctor(doctor::Options),
    /// Print the merged config, and the source of each value
    Config(config::Options),
    /// Enable a plugin in the config
    Enable(switch::EnableOptions),
    /// Disable a plugin in the config
    Disable(switch::Options),
    /// Trust this project: allow its plugins to run, and apply its config
    Trust,
    /// Stop trusting this project
    Untrust,
    /// Install a plugin, after checking that it loads
    Add(add::Options),
    /// Copy one plugin file into your plugin folder, without building or running it
    Install(add::InstallOptions),
    /// Restore the version that the last upgrade replaced
    Rollback(rollback::Options),
    /// Install the exact plugin versions in a team's lock file
    Sync(sync::Options),
    /// Make an archive that installs without Rust, with a library for each platform
    Pack(pack::Options),
    /// Make a key pair for signing archives
    Keygen(keygen::Options),
    /// Delete a plugin, and disable it in the config
    Remove(remove::Options),
    /// Manage marketplaces, the catalogues that you can install plugins from
    #[command(subcommand)]
    Marketplace(marketplace::Command),
    /// Find plugins in the marketplaces
    Search(marketplace::SearchOptions),
    /// Create a plugin from a template
    #[command(visible_alias = "init")]
    Create(create::Options),
    /// Print the source that `create` would write
    Template(create::TemplateOptions),
    /// Build a plugin, and print the path of its library
    Build(develop::BuildOptions),
    /// Rebuild and try a plugin each time you save it, and set up rust-analyzer
    Dev(develop::DevOptions),
    /// Run a plugin's tests
    Test(develop::TestOptions),
    /// Run the host for a test's `Harness`, on stdin and stdout
    #[command(hide = true)]
    Harness,
    /// Show which plugins run at a hook, in what order, and why any are skipped
    Explain(explain::Options),
    /// Fire one event, and show what each hook did
    Emit(emit::Options),
    /// Run a tool through all the hooks, and print its result
    Call(call::Options),
    /// Tell running `chat`, `serve` and `mcp` commands to reload their plugins
    Reload(reload::Options),
}

impl Command {
    pub fn run(self) -> Result<()> {
        if matches!(
            self,
            Self::Call(_)
                | Self::Discover(_)
                | Self::Doctor(_)
                | Self::Emit(_)
                | Self::Info(_)
                | Self::Load(_)
                | Self::Reload(_)
        ) {
            crate::output::reserve()?;
        }
        match self {
            Self::List(options) => list::run(&options),
            Self::Info(options) => info::run(&options),
            Self::Scan(options) => scan::run(&options),
            Self::Discover(options) => scan::discover(&options),
            Self::Load(options) => load::run(&options),
            Self::Doctor(options) => doctor::run(&options),
            Self::Config(options) => config::run(&options),
            Self::Enable(options) => switch::enable(&options),
            Self::Disable(options) => switch::disable(&options),
            Self::Trust => trust::trust(),
            Self::Untrust => trust::untrust(),
            Self::Add(options) => add::run(&options),
            Self::Install(options) => add::install(&options),
            Self::Rollback(options) => rollback::run(&options),
            Self::Sync(options) => sync::run(&options),
            Self::Pack(options) => pack::run(&options),
            Self::Keygen(options) => keygen::run(&options),
            Self::Remove(options) => remove::run(&options),
            Self::Marketplace(command) => marketplace::run(&command),
            Self::Search(options) => marketplace::search(&options),
            Self::Create(options) => create::run(&options),
            Self::Template(options) => create::template(&options),
            Self::Build(options) => develop::build(&options),
            Self::Dev(options) => develop::dev(&options),
            Self::Test(options) => develop::test(&options),
            Self::Harness => develop::serve_harness(),
            Self::Explain(options) => explain::run(&options),
            Self::Emit(options) => emit::run(&options),
            Self::Call(options) => call::run(&options),
            Self::Reload(options) => reload::run(&options),
        }
    }
}

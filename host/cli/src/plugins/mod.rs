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
mod installing;
mod keygen;
mod list;
mod load;
mod marketplace;
mod pack;
mod put;
mod reload;
mod remove;
mod rollback;
mod scan;
mod switch;
mod sync;
mod trust;

use anyhow::Result;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List every plugin, without running any
    List(list::Options),
    /// Show all that is known of one plugin
    Info(info::Options),
    /// List the plugins at some paths, without running any
    Scan(scan::Options),
    /// List the plugins in the plugin folders, and load them if asked
    Discover(scan::DiscoverOptions),
    /// Load the plugin at a path, and show what it provides
    Load(load::Options),
    /// Check the enabled plugins, and say how to mend them
    Doctor(doctor::Options),
    /// Print the merged config, with where each value comes from
    Config(config::Options),
    /// Switch a plugin on in the config
    Enable(switch::EnableOptions),
    /// Switch a plugin off in the config
    Disable(switch::Options),
    /// Let this project's plugins run and its config count
    Trust,
    /// Take that trust back
    Untrust,
    /// Install a plugin, after checking that it loads
    Add(add::Options),
    /// Copy one plugin file into the user's folder, without building or running it
    Install(add::InstallOptions),
    /// Go back to the version that the last upgrade replaced
    Rollback(rollback::Options),
    /// Install exactly what a team's lock file pins
    Sync(sync::Options),
    /// Make an archive that installs without Rust, with a library for each platform
    Pack(pack::Options),
    /// Make a pair of keys for signing archives
    Keygen(keygen::Options),
    /// Delete a plugin, and take its name out of the config
    Remove(remove::Options),
    /// Manage the catalogues that plugins are added from
    #[command(subcommand)]
    Marketplace(marketplace::Command),
    /// Find plugins in the marketplaces
    Search(marketplace::SearchOptions),
    /// Write a new plugin
    #[command(visible_alias = "init")]
    Create(create::Options),
    /// Print the source of a new plugin
    Template(create::TemplateOptions),
    /// Build a plugin, and print the path of its library
    Build(develop::BuildOptions),
    /// Set up an editor for a plugin, and build and try it at each save
    Dev(develop::DevOptions),
    /// Run a plugin's tests
    Test(develop::TestOptions),
    /// Be the host of a test's `Harness`, on stdin and stdout
    #[command(hide = true)]
    Harness,
    /// Show who runs at a hook, in what order, and why anyone does not
    Explain(explain::Options),
    /// Fire one event, and show what each hook did
    Emit(emit::Options),
    /// Run a tool through all the hooks, and print its result
    Call(call::Options),
    /// Make running hosts load the plugins as they are now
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

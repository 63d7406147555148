//! The root module: the one symbol that a plugin library exports.

use abi_stable::library::RootModule;
use abi_stable::sabi_types::VersionStrings;
use abi_stable::std_types::{RResult, RVec};
use abi_stable::{StableAbi, declare_root_module_statics, package_version_strings};

use crate::{Handler, Map, Reply};

/// The entry points of a plugin library.
///
/// To grow, append a field. Never move `last_prefix_field`: the fields after it are the ones that
/// an older library may lack.
#[repr(C)]
#[derive(StableAbi)]
#[sabi(kind(Prefix(prefix_ref = PluginModuleRef)))]
#[sabi(missing_field(option))]
pub struct PluginModule {
    /// Starts the plugin: runs `on_config`, builds its state from `options`, and runs `on_init`.
    ///
    /// Called once for each mapping of the library, on any thread. The plugin owns `host`, and may
    /// call it from any thread from then on. After an error, nothing of the plugin is called.
    #[sabi(last_prefix_field)]
    pub instantiate: extern "C" fn(host: Handler, options: Map) -> RResult<Instance, Reply>,
}

impl RootModule for PluginModuleRef {
    declare_root_module_statics! { PluginModuleRef }
    const BASE_NAME: &'static str = "praisonai_plugin";
    const NAME: &'static str = "praisonai_plugin";
    const VERSION_STRINGS: VersionStrings = package_version_strings!();
}

/// A started plugin. Its state lives as long as any of its handlers.
#[repr(C)]
#[derive(StableAbi, Debug)]
pub struct Instance {
    /// Its hooks, tools and queries.
    pub exports: RVec<Export>,
    /// What else it says about itself, such as the options that it takes.
    pub about: Map,
}

/// A hook, tool or query of a started plugin.
#[repr(C)]
#[derive(StableAbi, Debug)]
pub struct Export {
    /// What it is: a record of the plugin's manifest. A host skips a `kind` that it does not know.
    pub record: Map,
    /// What runs it.
    pub handler: Handler,
}

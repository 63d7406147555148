//! The root module of a plugin library.
//!
//! It is defined here rather than by `export_plugin!`, so that a program which links several
//! plugins has one such symbol, not several.
#![allow(unsafe_code)]

use std::sync::Arc;

use abi_stable::export_root_module;
use abi_stable::prefix_type::PrefixTypeTrait;
use abi_stable::std_types::RResult;
use praisonai_plugin_abi::{Handler, Instance, PluginModule, PluginModuleRef, Reply, unwind};

use crate::glue::Header;
use crate::{Host, Map, Plugin, logs};

#[export_root_module]
fn root_module() -> PluginModuleRef {
    PluginModule { instantiate }.leak_into_prefix()
}

extern "C" fn instantiate(host: Handler, options: Map) -> RResult<Instance, Reply> {
    let started = unwind::catch(|| {
        let header = inventory::iter::<Header>().next();
        let header = header.ok_or_else(|| Reply::failed("it has no `export_plugin!();`"))?;
        unwind::report_panics_once(header.is_for_debugging);
        let host = Arc::new(host);
        let share = || {
            let host = host.clone();
            Handler::new(move |call| host.call(call))
        };
        logs::forward_to(Host::new(share()));
        Plugin::from_header(header).instantiate(share(), options)
    });
    started.unwrap_or_else(|panic| Err(panic.into())).into()
}

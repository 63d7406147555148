//! Stands in for `export_plugin!` in the project that `plugins dev` writes for a single file. That
//! project compiles the author's file as it is, without the line that a build adds.

use std::path::Path;
use std::{env, fs};

use crate::Plugin;

/// The plugin in this file, for [`Harness::linked`](super::Harness::linked).
pub fn plugin() -> Plugin {
    let folder = env::var_os("CARGO_MANIFEST_DIR").expect("cargo runs the tests");
    let header = fs::read(Path::new(&folder).join("header.json")).expect("`plugins dev` wrote it");
    Plugin::collect(serde_json::from_slice(&header).expect("a manifest"), |_, _| true)
}

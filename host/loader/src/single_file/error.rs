//! Why a build fails.

use std::io;
use std::path::PathBuf;

/// Why a plugin's source gave no library. The caller adds the plugin's name.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// The user has no cache folder.
    #[error("there is no cache folder to build it in; set HOME")]
    NoCache,
    /// The cache can't be written.
    #[error("can't build it in {}: {error}", dir.display())]
    Cache {
        /// The folder of builds.
        dir: PathBuf,
        /// The cause.
        error: io::Error,
    },
    /// The project for an editor can't be written.
    #[error("can't write the project for your editor, {}: {error}", dir.display())]
    Editor {
        /// The project's folder.
        dir: PathBuf,
        /// The cause.
        error: io::Error,
    },
    /// Cargo is missing, or does not start.
    #[error(
        "it must be compiled, and cargo can't be started: {0}; install Rust {rust} or later and put \
         cargo on PATH, or use a built library",
        rust = env!("CARGO_PKG_RUST_VERSION")
    )]
    NoCargo(io::Error),
    /// The source is wrong in a way that shows without compiling it.
    #[error("{0}")]
    Source(String),
    /// What cargo and the compiler said.
    #[error("it does not compile:\n{0}")]
    Failed(String),
    /// The crate builds, but not as a dynamic library.
    #[error("it builds no dynamic library; put `crate-type = [\"cdylib\"]` under [lib]")]
    NoLibrary,
}

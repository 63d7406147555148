//! Loads a plugin library.
//!
//! The user's file is never mapped: a `cp` over a mapped file crashes the next call, and the
//! system's loader answers a path that it has seen with the old code. Each load maps a private
//! copy instead, and checks the very bytes that it maps.

mod copy;
mod dependencies;
mod error;
#[cfg(target_os = "linux")]
mod kept;
mod link;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use abi_stable::library::ROOT_MODULE_LOADER_NAME;
use praisonai_plugin_abi::PluginModuleRef;
use praisonai_plugin_api::manifest::Manifest;

pub use self::copy::Contents;
use self::copy::PrivateCopy;
pub use self::dependencies::first_dependency;
pub use self::error::LibraryError;
pub use crate::binary::BinaryError;
use crate::binary::{self, MAX_LIBRARY};
use praisonai_host_base::Environment;
use praisonai_host_base::{file, parallel};

/// A private copy of a plugin library that is fit to be mapped. Nothing of it has run.
#[derive(Debug)]
pub struct Image {
    copy: PrivateCopy,
    manifest: Manifest,
    /// Where the copy lies, if it is kept in the cache.
    #[cfg(target_os = "linux")]
    kept_at: Option<PathBuf>,
}

impl Image {
    /// Copies the library at `path`, and checks that the copy is a whole plugin for this platform.
    pub fn read(path: &Path) -> Result<Self, LibraryError> {
        let (source, len) = file::open(path, MAX_LIBRARY)?;
        Self::check(PrivateCopy::of(&source, len)?, path)
    }

    fn check(mut copy: PrivateCopy, path: &Path) -> Result<Self, LibraryError> {
        let (manifest, links) = binary::inspect(copy.file(), copy.len(), |binary| {
            binary.check_platform()?;
            let manifest = binary.manifest()?;
            if !binary.exports(ROOT_MODULE_LOADER_NAME)? {
                return Err(LibraryError::NotExported);
            }
            Ok((manifest, binary.links()?))
        })?;
        if let Some(dir) = path.parent() {
            dependencies::add(&mut copy, dir, links)?;
        }
        Ok(Self {
            copy,
            manifest,
            #[cfg(target_os = "linux")]
            kept_at: None,
        })
    }

    /// [`Image::read`] for each path, on all cores. On Linux, the copies are kept in the
    /// environment's cache folder, and serve later runs until their libraries change.
    pub fn read_all(
        paths: &[impl AsRef<Path> + Sync],
        environment: &Environment,
    ) -> Vec<Result<Self, LibraryError>> {
        #[cfg(target_os = "linux")]
        if !paths.is_empty() {
            copy::reserve_descriptors(paths.len());
            if let Some(cache) = kept::Cache::open(environment) {
                return parallel::map(paths, |path| match cache.take(path.as_ref()) {
                    Some((file, len, at)) => {
                        let image = Self::check(PrivateCopy::kept(file, len), path.as_ref())?;
                        Ok(Self { kept_at: Some(at), ..image })
                    }
                    None => Self::read(path.as_ref()),
                });
            }
        }
        #[cfg(not(target_os = "linux"))]
        let _ = environment;
        parallel::map(paths, |path| Self::read(path.as_ref()))
    }

    /// The manifest in the copied bytes.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The copied bytes, by which a reload can tell that nothing has changed.
    pub fn contents(&self) -> Option<Contents> {
        self.copy.contents()
    }

    /// The SHA-256 of the copied bytes.
    pub fn sha256(&self) -> io::Result<[u8; 32]> {
        self.copy.sha256()
    }

    /// Runs a slow check of the copied bytes, unless this is a kept copy that passed it in an
    /// earlier run and has not been written since. `claim` says all that the check proves.
    pub fn check_once<E>(
        &self,
        claim: &str,
        check: impl FnOnce() -> Result<(), E>,
    ) -> Result<(), E> {
        #[cfg(target_os = "linux")]
        if let Some(at) = &self.kept_at {
            return kept::check_once(at, self.file(), claim, check);
        }
        let _ = claim;
        check()
    }

    /// Whether libraries from its folder would be mapped with it.
    pub fn has_dependencies(&self) -> bool {
        self.contents().is_none()
    }

    /// The copy, to hand to a worker process. Its position is unspecified.
    pub fn file(&self) -> &File {
        self.copy.file()
    }

    /// A path by which another process of this user can [read](Image::read) the copy, for as long
    /// as this image lives.
    pub fn path(&self) -> PathBuf {
        self.copy.path_from(std::process::id())
    }

    /// The folder that holds the copy and the libraries that it needs, if it lies in one.
    #[cfg(unix)]
    pub(crate) fn folder(&self) -> Option<&Path> {
        self.copy.folder()
    }

    /// Maps the library, which runs its constructors, and checks its layout against the host's.
    ///
    /// It stays mapped for the life of the process, even if the check fails: values, thread-locals
    /// and threads of a library outlive any point at which it could be unloaded.
    pub fn open(self) -> Result<PluginModuleRef, LibraryError> {
        let library = link::map(&self.copy.path_from("self"))?;
        self.copy.keep_open();
        link::root_module(&library)
    }
}

/// [`Image::open`] in a worker, for the copy that its host holds.
#[cfg(unix)]
pub(crate) fn open_copy(path: &Path) -> Result<PluginModuleRef, LibraryError> {
    link::root_module(&link::map(path)?)
}

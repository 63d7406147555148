//! Libraries, bare or in a package.

use std::env::consts::DLL_EXTENSION;
use std::path::Path;
use std::sync::LazyLock;

use praisonai_host_base::file;
use praisonai_host_loader::binary;
use regex::bytes::Regex;

use super::{Candidate, Code, Found, Source, Unreadable, extension};
use crate::config::Origin;

pub(super) const EXTENSIONS: [&str; 3] = ["so", "dll", "dylib"];

/// The largest damaged library that is searched for the remains of its manifest.
const MAX_SEARCHED: u64 = 256 << 20;

pub(super) fn is_for_another_platform(path: &Path) -> bool {
    extension(path).is_some_and(|found| found != DLL_EXTENSION && EXTENSIONS.contains(&&*found))
}

pub(super) fn read(path: &Path, origin: Origin) -> Found {
    match binary::manifest(path) {
        Ok((manifest, warnings)) => {
            let code = Code::Library(path.into());
            Found::Plugin(Candidate {
                warnings,
                ..Candidate::new(manifest, origin, Some(path), code)
            })
        }
        Err(error) => {
            let mut found = Unreadable::new(path, Source::SingleFile, origin, error.to_string());
            found.name = found.name.strip_prefix("lib").unwrap_or(&found.name).into();
            Found::Unreadable(Unreadable { may_guard: shows_a_guard(path), ..found })
        }
    }
}

/// Whether a library has an editor or a guard, by its bytes alone. A truncated library has lost
/// its table of sections, but often not its manifest.
pub(super) fn shows_a_guard(path: &Path) -> bool {
    static ROLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""role":"(?:editor|guard)""#).expect("a valid pattern"));
    file::read(path, MAX_SEARCHED).is_ok_and(|bytes| ROLE.is_match(&bytes))
}

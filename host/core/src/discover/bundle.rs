//! Bundles, as candidates.

use std::path::Path;
use std::sync::Arc;

use praisonai_host_base::file;
use praisonai_host_bundle::{Bundle, MAX_FILE_BYTES};

use super::{Candidate, Code, Found, Source, Unreadable};
use crate::config::Origin;

impl Candidate {
    pub(crate) fn bundle(bundle: Bundle, origin: Origin) -> Self {
        let bundle = Arc::new(bundle);
        let warnings = bundle.warnings().iter().map(ToString::to_string).collect();
        let code = Code::Bundle(Arc::clone(&bundle));
        Self { warnings, ..Self::new(bundle.plugin_manifest(), origin, Some(bundle.root()), code) }
    }
}

/// `None` if `dir` is not a bundle.
pub(super) fn read(dir: &Path, origin: Origin) -> Option<Found> {
    Some(match Bundle::load_if_bundle(dir)? {
        Ok(bundle) => {
            Found::Plugin(Candidate { path: Some(dir.into()), ..Candidate::bundle(bundle, origin) })
        }
        Err(error) => {
            let may_guard = shows_hooks(dir, &error.path);
            let error = match error.path.strip_prefix(dir) {
                Ok(file) if file == "" => error.cause,
                Ok(file) => format!("{}: {}", file.display(), error.cause),
                Err(_) => error.to_string(),
            };
            Found::Unreadable(Unreadable {
                name: dir.file_name().unwrap_or_default().to_string_lossy().into(),
                may_guard,
                ..Unreadable::new(dir, Source::Bundle, origin, error)
            })
        }
    })
}

/// Whether a bundle whose `manifest` is at fault has hooks, in a usual place or in that file.
fn shows_hooks(dir: &Path, manifest: &Path) -> bool {
    ["", "dev.openhands"].iter().any(|vendor| dir.join(vendor).join("hooks/hooks.json").exists())
        || file::read_text(manifest, MAX_FILE_BYTES).is_ok_and(|text| text.contains("\"hooks\""))
}

//! What a marketplace says of a bundle, kept beside the installed copy.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::error::Warning;
use super::folder::Folder;
use super::json::{self, Object};
use praisonai_host_base::saved;

/// The file in an installed bundle's root that holds its marketplace entry.
pub const LISTING_FILE: &str = ".praisonai-listing.json";

/// The version of that file's format.
const VERSION: u32 = 1;

const COMPONENT_FIELDS: [&str; 5] = ["skills", "commands", "agents", "hooks", "mcpServers"];

#[derive(Serialize, Deserialize)]
pub(super) struct Listing {
    version: u32,
    /// Whether the entry adds to the manifest, rather than standing alone.
    strict: bool,
    /// Whether the bundle is the whole marketplace, whose `skills/` other entries share.
    shares_root: bool,
    fields: Object,
}

/// The text of a [`LISTING_FILE`] that gives a bundle another name. `listing` is the text of the
/// one that it has, if any.
pub fn renamed_listing(listing: Option<&str>, name: &str) -> Result<String, String> {
    let parsed = listing.map(|text| saved::parse(text, VERSION, "what its marketplace says"));
    let mut listing = parsed.transpose()?.unwrap_or(Listing::new(true, false, Object::new()));
    listing.fields.insert("name".into(), name.into());
    Ok(serde_json::to_string_pretty(&listing).expect("its keys are strings"))
}

impl Listing {
    pub fn new(strict: bool, shares_root: bool, fields: Object) -> Self {
        Self { version: VERSION, strict, shares_root, fields }
    }

    pub fn read(folder: &Folder) -> Result<Option<Self>, Warning> {
        let Some(entry) = folder.find(LISTING_FILE)? else { return Ok(None) };
        let listing = saved::parse(&folder.read(&entry)?, VERSION, "what its marketplace says");
        listing.map(Some).map_err(|cause| Warning::new(LISTING_FILE, cause))
    }

    pub fn has_only_listed_skills(&self) -> bool {
        self.shares_root && self.fields.contains_key("skills")
    }

    /// Adds the entry's fields to those of the manifest in `file`. The entry's name wins, since
    /// the user asked for the bundle by it.
    pub fn apply(self, file: &Path, manifest: &mut Object) -> Result<(), Warning> {
        if !self.strict {
            if let Some(field) =
                COMPONENT_FIELDS.iter().find(|field| manifest.contains_key(**field))
            {
                let cause = format!(
                    "it has `{field}`, but its marketplace entry has `strict: false`; remove one"
                );
                return Err(Warning::new(file, cause));
            }
            manifest.clear();
        }
        if self.has_only_listed_skills() {
            manifest.remove("skills");
        }
        for (key, value) in self.fields {
            match manifest.get_mut(&key) {
                Some(own) if COMPONENT_FIELDS.contains(&key.as_str()) => {
                    let own_items = json::items(Some(own));
                    let added =
                        json::items(Some(&value)).iter().filter(|it| !own_items.contains(it));
                    *own = own_items.iter().chain(added).cloned().collect::<Value>();
                }
                Some(_) if key != "name" => {}
                _ => drop(manifest.insert(key, value)),
            }
        }
        Ok(())
    }
}

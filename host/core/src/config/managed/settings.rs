//! Locks the host's own settings, such as `store`. A managed file locks one by stating it.

use praisonai_host_runtime::Authority;
use praisonai_plugin_api::{Map, Value};

use super::{ManagedFile, Policy, authority_of, no_effect};
use crate::config::document::Document;
use crate::config::layer::{ADDITIVE_KEYS, KEYS};
use crate::config::{Origin, StoreSettings};

impl Policy {
    /// Takes out of a weaker file the settings that the policy locks, before anything reads them.
    /// Returns a warning for each that differs from the administrator's.
    pub(in crate::config) fn overrule(
        &self,
        document: &mut Document,
        origin: Origin,
    ) -> Vec<String> {
        let Document { path, root, .. } = document;
        let has_list = !root["plugins"]["allowed_plugins"].is_null();
        let is_misplaced = has_list && authority_of(origin) == Authority::User;
        let section = root.as_object_mut().filter(|_| is_misplaced || !self.files.is_empty());
        let Some(section) = section.and_then(|root| root.get_mut("plugins")?.as_object_mut())
        else {
            return Vec::new();
        };
        let mut warnings = Vec::new();
        if is_misplaced {
            section.remove("allowed_plugins");
            let path = path.display();
            warnings
                .push(format!("{path}: `plugins.allowed_plugins` counts only in a managed file."));
        }
        let mut lock =
            |within: &mut Map, key: &str, shown: &str, file: &ManagedFile, theirs: &Value| {
                if within.remove(key).is_some_and(|own| !own.is_null() && own != *theirs) {
                    warnings.push(no_effect(path, shown, file));
                }
            };
        for file in &self.files {
            for key in KEYS.iter().filter(|key| !ADDITIVE_KEYS.contains(key)) {
                file.stated(key).inspect(|theirs| lock(section, key, key, file, theirs));
            }
            let own = section.get_mut("tool_aliases").and_then(Value::as_object_mut);
            if let Some((own, theirs)) =
                own.zip(file.stated("tool_aliases").and_then(Value::as_object))
            {
                for (name, theirs) in theirs.iter() {
                    lock(own, name, &format!("tool_aliases.{name}"), file, theirs);
                }
            }
        }
        let journal = section.get_mut("journal").and_then(Value::as_object_mut);
        let is_off =
            |journal: &&mut Map| journal["record"].to_text().trim().eq_ignore_ascii_case("none");
        if let Some((journal, (_, file))) = journal.filter(is_off).zip(self.enabled().next()) {
            journal.remove("record");
            warnings.push(no_effect(path, "journal.record", file));
        }
        warnings
    }

    /// Whether the journal is written even in pure mode. A `watch_only` plugin has no other effect.
    pub(crate) fn keeps_journal(&self) -> bool {
        self.enabled().next().is_some()
            || self.files.iter().any(|it| it.stated("journal").is_some())
    }

    /// The store of a plugin that the policy enables. A user's `store` could empty or fill it, and
    /// pure mode would make it forget.
    pub(in crate::config) fn store(&self, key: &str) -> Option<&StoreSettings> {
        let owner = self.owner(key)?;
        let mut binding = self.files.iter().filter(|file| file.authority >= owner.authority);
        Some(&binding.find(|file| file.stated("store").is_some()).unwrap_or(owner).store)
    }

    /// The aliases of the strongest file that enables a plugin, and of any above it.
    pub(in crate::config) fn aliases(&self) -> Option<Map> {
        let (_, owner) = self.enabled().next()?;
        let binding = self.files.iter().filter(|file| file.authority >= owner.authority);
        let maps = binding.filter_map(|file| file.stated("tool_aliases")?.as_object());
        Some(maps.flat_map(Map::iter).map(|(name, alias)| (name, alias.clone())).collect())
    }
}

impl ManagedFile {
    /// The file with only those of the host's settings that merge as any other file's do.
    pub(in crate::config) fn host_settings(&self) -> Document {
        let keys = KEYS.iter().filter(|key| !matches!(**key, "enabled" | "directories"));
        let section: Map = keys.filter_map(|key| Some((*key, self.stated(key)?.clone()))).collect();
        Document { root: Map::from([("plugins", section)]).into(), ..self.document.clone() }
    }
}

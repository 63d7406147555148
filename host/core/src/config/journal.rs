//! `plugins.journal`: what is recorded, where, and for how long.

use std::path::Path;

use praisonai_host_base::name;
use praisonai_host_journal::{Level, Settings};

use super::typed::{Field, word};
use super::{Config, ConfigError, Environment, TRUST_VAR};

const KEYS: [&str; 5] = ["record", "conversation", "path", "keep_days", "max_mb"];
/// The journal's folder in the user's.
const FOLDER: &str = "journal";

/// The journal's settings, while the files are merged.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct JournalBlock {
    pub(super) settings: Settings,
    /// Whether the user has chosen how much is recorded.
    is_level_stated: bool,
}

impl JournalBlock {
    /// Merges the user's or the administrator's block into these settings.
    pub(super) fn apply(&mut self, block: &Field, home: Option<&Path>) -> Result<(), ConfigError> {
        let settings = &mut self.settings;
        for field in block.entries("a map, such as `record: decisions`")? {
            let number = |unit: &str| {
                let number = word(field.value).and_then(|it| it.trim().parse().ok());
                let wanted = || field.expected(format!("a whole number of {unit}, from 1"));
                number.filter(|it| *it > 0).ok_or_else(wanted)
            };
            match field.key() {
                key if KEYS.contains(&key) && field.value.is_null() => {}
                "record" => {
                    use Level::{Decisions, Events, None};
                    let levels = [("decisions", Decisions), ("events", Events), ("none", None)];
                    (settings.record, self.is_level_stated) = (field.choice(&levels)?, true);
                }
                "conversation" => settings.conversation = field.flag()?,
                "path" => {
                    let path = field.value.as_str().map(|_| field.paths(home)).transpose()?;
                    let path = path.and_then(|mut paths| paths.pop());
                    settings.path = Some(path.ok_or_else(|| field.expected("a folder's path"))?);
                }
                "keep_days" => settings.keep_days = number("days")?,
                "max_mb" => settings.max_mb = number("MiB")?,
                key => {
                    let (keys, suggestion) = (KEYS.join(", "), name::suggestion(key, KEYS));
                    return Err(
                        field.error(format!("is unknown. The keys are {keys}.{suggestion}"))
                    );
                }
            }
        }
        Ok(())
    }

    /// Merges a trusted project's block. All projects share one journal, so a project may only
    /// raise `record`, and only if the user has not set it. Returns a warning if it sets anything
    /// else.
    pub(super) fn apply_of_project(
        &mut self,
        block: &Field,
        home: Option<&Path>,
    ) -> Result<Option<String>, ConfigError> {
        let mut wanted = self.clone();
        wanted.apply(block, home)?;
        if !self.is_level_stated {
            self.settings.record = self.settings.record.max(wanted.settings.record);
        }
        let problem = "is ignored in a project, except for `record: events` where the user's config \
                       has no `record`. Set it in the user's config.";
        Ok((wanted.settings != self.settings).then(|| block.warning(problem)))
    }
}

/// `settings` with their paths filled in. A config made in code may name no folder. It then uses
/// the user's journal with the user's limits, since lower limits would delete the user's records.
pub(crate) fn located(mut settings: Settings, environment: &Environment) -> Settings {
    if settings.path.is_none() {
        match Config::load(&environment.clone().with_var(TRUST_VAR, "false")) {
            Ok(config) => {
                let Settings { path, keep_days, max_mb, .. } = config.journal.settings;
                (settings.path, settings.keep_days, settings.max_mb) = (path, keep_days, max_mb);
            }
            Err(_) => settings.removes_nothing = true,
        }
    }
    with_places(settings, environment)
}

/// `settings` with the default paths for this environment.
pub(super) fn with_places(mut settings: Settings, environment: &Environment) -> Settings {
    let user_dir = environment.user_dir();
    settings.path = settings.path.or_else(|| Some(user_dir.as_ref()?.join(FOLDER)));
    settings.never_created = user_dir.filter(|_| environment.var("PRAISONAI_HOME").is_some());
    settings.cache_dir = environment.cache_dir();
    settings
}

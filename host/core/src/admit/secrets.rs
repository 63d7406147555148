//! Reads the secrets that options refer to. Only a plugin that has passed the gates needs its own,
//! so an unset variable of a disabled plugin stops nothing.

use super::inventory::{Inventory, PluginInfo, Status};
use super::problem::ProblemKind;
use crate::config::{Environment, Resolved, Setting};
use crate::discover::Code;

pub(crate) fn read_secrets(inventory: &mut Inventory, environment: &Environment) {
    for index in inventory.positions(Status::Ready) {
        let plugin = &mut inventory.plugins[index];
        match Resolved::new(&plugin.settings.options, environment) {
            Ok(resolved) => plugin.resolved = resolved,
            Err(cause) => {
                let message = format!("Plugin '{}' can't load: its {cause}", plugin.name());
                plugin.required = true;
                inventory.fail(index, ProblemKind::Load, message);
            }
        }
    }
}

impl PluginInfo {
    /// Hides the options that a bundle marks as `sensitive`, whatever they look like.
    pub(crate) fn hide_sensitive(&self, settings: &mut [Setting]) {
        let Ok(Code::Bundle(bundle)) = &self.code else { return };
        let declared = bundle.manifest().extra.get("userConfig").and_then(|it| it.as_object());
        for (option, _) in declared.into_iter().flatten().filter(|(_, it)| it["sensitive"] == true)
        {
            let key = format!("{}.{option}", self.name());
            settings.iter_mut().filter(|setting| setting.key == key).for_each(Setting::hide);
        }
    }
}

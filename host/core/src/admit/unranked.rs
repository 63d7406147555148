//! Judges each plugin by itself, as if no other had its name.

use super::{
    Inventory, Status, Wanted, describe, gates, is_blocked, path_of, report_foreign,
    report_untrusted, wanted_status,
};
use crate::discover::Found;

pub(crate) fn admit_each<'a>(
    found: impl Iterator<Item = &'a Found>,
    asked: &Wanted<'_>,
) -> Inventory {
    let mut inventory = Inventory { events: asked.events.clone(), ..Inventory::default() };
    let mut foreign = Vec::new();
    for found in found {
        let Some(mut plugin) = describe(found, asked) else {
            foreign.extend(path_of(found));
            continue;
        };
        plugin.status = if is_blocked(&plugin, asked) {
            Status::Untrusted
        } else {
            wanted_status(&plugin, asked)
        };
        inventory.plugins.push(plugin);
        gates::pass(&mut inventory, found);
    }
    if inventory.plugins.iter().any(|plugin| plugin.status == Status::Untrusted) {
        report_untrusted(&mut inventory, asked.config);
    }
    report_foreign(&mut inventory, &foreign);
    inventory
}

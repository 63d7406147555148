//! Judges each plugin by itself, as if no other had its name.

use super::{
    Inventory, Status, Wishes, describe, gates, is_blocked, path_of, report_foreign,
    report_untrusted, wanted_status,
};
use crate::discover::Found;

pub(crate) fn admit_each<'a>(
    found: impl Iterator<Item = &'a Found>,
    wishes: &Wishes<'_>,
) -> Inventory {
    let mut inventory = Inventory { events: wishes.events.clone(), ..Inventory::default() };
    let mut foreign = Vec::new();
    for found in found {
        let Some(mut plugin) = describe(found, wishes) else {
            foreign.extend(path_of(found));
            continue;
        };
        plugin.status = if is_blocked(&plugin, wishes) {
            Status::Untrusted
        } else {
            wanted_status(&plugin, wishes)
        };
        inventory.plugins.push(plugin);
        gates::pass(&mut inventory, found);
    }
    if inventory.plugins.iter().any(|plugin| plugin.status == Status::Untrusted) {
        report_untrusted(&mut inventory, wishes.config);
    }
    report_foreign(&mut inventory, &foreign);
    inventory
}

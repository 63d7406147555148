//! Checks each plugin alone, so that none is shadowed by another of the same name.

use super::{Inventory, Status, Wanted, absent, describe, gates, is_blocked, wanted_status};
use crate::discover::Found;

pub(crate) fn take_unranked_inventory<'a>(
    found: impl Iterator<Item = &'a Found>,
    wanted: &Wanted<'_>,
) -> Inventory {
    let mut inventory = Inventory { events: wanted.events.clone(), ..Inventory::default() };
    for found in found {
        let mut plugin = describe(found, wanted);
        plugin.status = if is_blocked(plugin.origin, wanted) {
            Status::Untrusted
        } else if wanted.config.policy.objection(&plugin.key, plugin.origin).is_some() {
            Status::Forbidden
        } else {
            wanted_status(&plugin, wanted)
        };
        inventory.problems.extend(super::disabled_parts::take_out(&mut plugin));
        inventory.plugins.push(plugin);
        gates::pass(&mut inventory, found);
    }
    if inventory.plugins.iter().any(|plugin| plugin.status == Status::Untrusted) {
        absent::report_untrusted(&mut inventory, wanted.config);
    }
    inventory
}

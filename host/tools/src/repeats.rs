//! Tidies the effects that were gathered from the parts of a call.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use praisonai_plugin_api::Effects;

/// Leaves each path and each walk once.
pub(crate) fn drop_repeats(effects: &mut Effects) {
    let Effects { reads, writes, trees, removals, redirects, settings, walks, .. } = effects;
    if !settings.is_empty() {
        // Each loading adds a file to both lists, so one that `reads` has more often is read otherwise too.
        let mut other_reads = HashMap::<_, isize>::new();
        reads.iter().for_each(|path| *other_reads.entry(path.clone()).or_default() += 1);
        settings.iter().for_each(|path| *other_reads.entry(path.clone()).or_default() -= 1);
        settings.retain(|path| other_reads[path] == 0);
    }
    [reads, writes, trees, removals, redirects, settings].into_iter().for_each(keep_first);
    keep_first(walks);
}

fn keep_first<T: Clone + Eq + Hash>(items: &mut Vec<T>) {
    if items.len() > 1 {
        let mut seen = HashSet::new();
        items.retain(|item| seen.insert(item.clone()));
    }
}

//! Removes duplicates from the effects of a call's parts.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use praisonai_plugin_api::Effects;

/// Removes duplicate paths and walks.
pub(crate) fn drop_repeats(effects: &mut Effects) {
    let Effects { reads, writes, trees, removals, redirects, settings, walks, .. } = effects;
    if !settings.is_empty() {
        // Loading a file as settings adds it to both lists. If `reads` has it more often, it is
        // also read in another way.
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

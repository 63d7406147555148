//! Kahn's topological sort.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The nodes in an order in which each follows all that it `needs`; of those that are free to go
/// next, the one with the least key does. Nodes in a cycle, or behind one, are left out.
pub(super) fn sort<K: Ord>(needs: &[Vec<usize>], key: impl Fn(usize) -> K) -> Vec<usize> {
    let mut unmet: Vec<_> = needs.iter().map(Vec::len).collect();
    let mut dependants = vec![Vec::new(); needs.len()];
    for (node, needed) in needs.iter().enumerate() {
        needed.iter().for_each(|&needed| dependants[needed].push(node));
    }
    let entry = |node| Reverse((key(node), node));
    let mut free: BinaryHeap<_> =
        (0..needs.len()).filter(|&node| unmet[node] == 0).map(entry).collect();
    let mut sorted = Vec::with_capacity(needs.len());
    while let Some(Reverse((_, node))) = free.pop() {
        sorted.push(node);
        for &dependant in &dependants[node] {
            unmet[dependant] -= 1;
            if unmet[dependant] == 0 {
                free.push(entry(dependant));
            }
        }
    }
    sorted
}

//! The reasons for which several agents skip their hooks, each with its fix.

use crate::document::{self, Document};
use crate::layers::last_set;
use crate::machine::Machine;

/// An obstacle, if the value that counts at `pointer` is `off`.
pub fn switched_off(
    machine: &Machine,
    layers: &[Document],
    pointer: &str,
    off: bool,
) -> Option<String> {
    let (layer, _) = last_set(layers, pointer).filter(|(_, value)| **value == off)?;
    let (key, file) = (document::dotted(pointer), machine.show(&layer.file.path));
    Some(format!("Its hooks are switched off. Remove `{key}` from {file}."))
}

/// An obstacle for each of these variables that is on.
pub fn switched_off_by(machine: &Machine, variables: &[&str]) -> Vec<String> {
    let set = variables.iter().filter(|name| machine.is_on(name));
    set.map(|name| format!("Its hooks are switched off. Unset the variable {name}.")).collect()
}

/// The obstacle of an agent that runs hooks only in a folder that its user trusts.
pub fn untrusted_folder(program: &str) -> String {
    format!("It skips these hooks until you trust this folder. Start `{program}` here, and do so.")
}

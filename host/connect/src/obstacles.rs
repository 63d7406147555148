//! The reasons for which several agents skip their hooks, each with its fix.

use serde_json::Value;

use crate::document::{self, Document};
use crate::layers::last_set;
use crate::machine::{Machine, is_on};

/// An obstacle, if the value that counts at `pointer` is `off`.
pub fn switched_off(
    machine: &Machine,
    layers: &[Document],
    pointer: &str,
    off: bool,
) -> Option<String> {
    let (layer, _) = last_set(layers, pointer).filter(|(_, value)| **value == off)?;
    let (key, file) = (document::dotted(pointer), machine.show(&layer.file.path));
    Some(format!("The agent's hooks are switched off. Remove `{key}` from {file}."))
}

/// An obstacle for each of these variables that is on.
pub fn switched_off_by(machine: &Machine, variables: &[&str]) -> Vec<String> {
    let set = variables.iter().filter(|name| machine.is_on(name));
    set.map(|name| format!("The agent's hooks are switched off. Unset the variable {name}."))
        .collect()
}

/// An obstacle for each variable in the object at `pointer` that would make our hook load other
/// plugins than it does in this shell, or that is one of the agent's `switches`.
pub fn harmful_variables(
    machine: &Machine,
    file: &Document,
    pointer: &str,
    switches: &[&str],
) -> Vec<String> {
    let variables = file.get(pointer).and_then(Value::as_object).into_iter().flatten();
    let harmful = variables.filter(|(name, value)| {
        let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let is_ours = *name == "HOME" || name.starts_with("PRAISONAI_") && *name != "PRAISONAI_LOG";
        is_ours && machine.var(name).unwrap_or_default() != value
            || switches.contains(&name.as_str()) && is_on(&value)
    });
    let file = machine.show(&file.file.path);
    harmful
        .map(|(name, _)| format!("{file} sets {name}, which can switch the guards off. Remove it."))
        .collect()
}

/// The obstacle of an agent that runs hooks only in a folder that its user trusts.
pub fn untrusted_folder(program: &str) -> String {
    format!(
        "The agent skips these hooks until you trust this folder. Start `{program}` here, and \
         accept its question about trust."
    )
}

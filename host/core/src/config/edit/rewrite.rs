//! Changes one value in a config file's text, and proves that no other changed.

use praisonai_plugin_api::Value;

use super::change::Change;
use super::{EditError, toml, yaml};
use crate::config::document::{Document, is_toml};

pub(super) fn rewrite(
    document: &Document,
    keys: &[&str],
    change: Change,
) -> Result<String, EditError> {
    let unix = document.text.replace("\r\n", "\n");
    let edited = if is_toml(&document.path) {
        toml::edit(&unix, keys, change)
    } else {
        yaml::edit(&unix, &document.root, keys, change)
    };
    let edited = edited.map(|edited| with_line_endings_of(&document.text, &edited));
    let edited = edited.and_then(|text| Document::parse(&document.path, text).ok());

    // A new TOML key goes before its table's subtables, so the order of keys is not compared.
    let unordered = |value: &Value| serde_json::to_value(value).ok();
    let mut expected = document.root.clone();
    match (edited, apply(&mut expected, keys, change)) {
        (Some(edited), Some(())) if unordered(&edited.root) == unordered(&expected) => {
            Ok(edited.text)
        }
        _ => Err(EditError::Unsupported { path: document.path.clone(), key: keys.join(".") }),
    }
}

fn apply(value: &mut Value, keys: &[&str], change: Change) -> Option<()> {
    if let [key, rest @ ..] = keys {
        if value.is_null() {
            *value = Value::Object(Default::default());
        }
        let mut child = value[*key].clone();
        apply(&mut child, rest, change)?;
        value.as_object_mut()?.insert(*key, child);
        return Some(());
    }
    match change {
        Change::SetFlag(flag) => *value = flag.into(),
        Change::SetList(names) => *value = names.to_vec().into(),
        Change::Push(name) => value.as_array_mut()?.push(name),
        Change::Remove(index) => drop(value.as_array_mut()?.remove(index)?),
    }
    Some(())
}

/// The lines around the edit come from `old` as they were, and the others end as its first does.
fn with_line_endings_of(old: &str, edited: &str) -> String {
    let crlf = old.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
    let old: Vec<_> = old.split_inclusive('\n').collect();
    let new: Vec<_> = edited.split_inclusive('\n').collect();
    let kept = |(old, new): &(&&str, &&str)| old.replace("\r\n", "\n") == **new;
    let head = old.iter().zip(&new).take_while(kept).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(kept).count();
    let middle = new[head..new.len() - tail].concat();
    let middle = if crlf { middle.replace('\n', "\r\n") } else { middle };
    old[..head].concat() + &middle + &old[old.len() - tail..].concat()
}

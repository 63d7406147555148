//! Edits YAML in place.

use praisonai_plugin_api::Value;
use yaml_edit::{Mapping, MappingEntry, Sequence, YamlFile, YamlNode};

use super::change::Change;

pub(super) fn edit(text: &str, root: &Value, keys: &[&str], change: Change) -> Option<String> {
    let mut text = text.to_owned();
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    if root.is_null() {
        text += "plugins:\n";
    }
    let file: YamlFile = text.parse().ok()?;
    let (last, parents) = keys.split_last()?;
    let mut map = file.document()?.as_mapping()?;
    for key in parents {
        if map.get_mapping(*key).is_none() {
            let child = if map.is_flow_style() {
                Mapping::new_flow()
            } else {
                Mapping::new_pending_block()
            };
            map.set(*key, child);
        }
        map = map.get_mapping(*key)?;
    }
    match change {
        Change::SetFlag(flag) => map.set(*last, flag),
        Change::SetList(names) => map.set(*last, flow_list(names)),
        Change::Push(name) => {
            let list = map.get_sequence(*last)?;
            match list.last().filter(|_| list.is_flow_style()) {
                Some(item) => return push_after(text, &item, name),
                None => list.push(name),
            }
        }
        Change::Remove(index) => return remove(text, &map.find_entry_by_key(*last)?, index),
    }
    Some(file.to_string())
}

fn flow_list(names: &[impl AsRef<str>]) -> Sequence {
    let list = Sequence::new_flow();
    names.iter().for_each(|name| list.push(name.as_ref()));
    list
}

/// Adds to a `[...]` list. `Sequence::push` would start a line with a comma if it spans several.
fn push_after(mut text: String, last: &YamlNode, name: &str) -> Option<String> {
    let quoted = flow_list(&[name]).to_string();
    let name = quoted.strip_prefix('[')?.strip_suffix(']')?;
    let (start, end) = (last.byte_range().start as usize, last.byte_range().end as usize);
    let indent = text[..start].rsplit('\n').next()?.to_owned();
    let rest = text[end..].lines().next()?;
    let line_end = end + rest.len();
    match rest.split('#').next()?.trim() {
        comma @ ("" | ",") if indent.trim().is_empty() => {
            let missing = if comma.is_empty() { "," } else { "" };
            text.insert_str(line_end, &format!("\n{indent}{name}{comma}"));
            text.insert_str(end, missing);
        }
        _ => text.insert_str(end, &format!(", {name}")),
    }
    Some(text)
}

/// Cuts the text itself, because `Sequence::remove` takes nearby comments with the item.
fn remove(mut text: String, entry: &MappingEntry, index: usize) -> Option<String> {
    let list = entry.value_node()?.as_sequence()?.clone();
    let item = list.get(index)?.byte_range();
    let (before, after) = (&text[..item.start as usize], &text[item.end as usize..]);
    let (mut before, mut after) = (before, after.trim_start_matches(' '));
    if !list.is_flow_style() {
        before = before.trim_end().strip_suffix('-')?;
    } else if let Some(rest) = after.strip_prefix(',') {
        after = rest.trim_start_matches(' ');
    } else if let Some(rest) = before.trim_end_matches(' ').strip_suffix(',') {
        before = rest;
    }

    if after.starts_with('\n') {
        before = before.trim_end_matches(' ');
        before = before.strip_suffix('\n').unwrap_or(before);
    }
    let gap = if after.starts_with('#') && !before.ends_with([' ', '\n']) { " " } else { "" };
    text = [before, gap, after].concat();

    if !list.is_flow_style() && list.len() == 1 {
        let key_end = entry.key_node()?.byte_range().end as usize;
        text.insert_str(key_end + text[key_end..].find(':')? + 1, " []");
    }
    Some(text)
}

//! Refuses a YAML tag, such as `!env KEY`, under `plugins`. The parser would drop the tag, and a
//! plugin would get `KEY`. Other products share the file, so tags elsewhere are left alone.

use std::collections::HashMap;
use std::path::Path;

use serde_saphyr::granit_parser::{Event, Parser};

use super::ConfigError;

/// `text` is known to parse.
pub(super) fn refuse_unknown(path: &Path, text: &str) -> Result<(), ConfigError> {
    if !text.contains('!') {
        return Ok(());
    }
    // The anchors of the maps and lists that are open, and the fault below each anchor.
    let (mut open, mut faults) = (Vec::new(), HashMap::new());
    let (mut is_key, mut is_ours) = (false, false);
    for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
        if open.len() == 1 && event.is_node() {
            is_key = !is_key;
            if is_key {
                is_ours = event.scalar().is_some_and(|(key, _)| key == "plugins");
            }
        }
        let own = fault(&event).map(|cause| ConfigError::new(path, Some(span.start.line()), cause));
        if let Some(error) = own.or_else(|| faults.get(&event.alias_id()?).cloned()) {
            if is_ours {
                return Err(error);
            }
            let anchors = open.iter().copied().chain([event.anchor_id()]).flatten();
            faults.extend(anchors.map(|anchor| (anchor, error.clone())));
        }
        match event {
            Event::MappingStart { .. } | Event::SequenceStart { .. } => {
                open.push(event.anchor_id())
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => _ = open.pop(),
            _ => {}
        }
    }
    Ok(())
}

fn fault(event: &Event<'_>) -> Option<String> {
    const KNOWN: [&str; 11] = [
        "!",
        "!!str",
        "!!int",
        "!!float",
        "!!bool",
        "!!null",
        "!!map",
        "!!seq",
        "!!merge",
        "!!binary",
        "!!timestamp",
    ];
    let tag = event.tag().filter(|tag| !tag.is_yaml_core_schema())?.original();
    Some(match event.scalar() {
        _ if KNOWN.contains(&tag.as_str()) => return None,
        // All of the value was taken for a tag, and it may be a password.
        Some(("" | "~", _)) => {
            "YAML reads a value that starts with `!` as a tag. Put it in quotes.".into()
        }
        _ => format!(
            "the YAML tag `{tag}` is unknown. For a secret, write \"${{NAME}}\" or \
             `{{from_file: PATH}}`. For a text that starts with `!`, use quotes."
        ),
    })
}

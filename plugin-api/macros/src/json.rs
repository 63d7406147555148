//! Writes the JSON of a manifest record. A library for this would be compiled a second time for
//! every plugin, since a macro shares no build with the code that it expands.

pub fn string(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' => format!("\\{c}"),
        ..' ' => format!("\\u{:04x}", u32::from(c)),
        _ => c.into(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// The items are JSON already.
pub fn array(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(items).join(","))
}

/// The values are JSON already.
pub fn object(entries: impl IntoIterator<Item = (impl AsRef<str>, String)>) -> String {
    let entries =
        entries.into_iter().map(|(key, value)| format!("{}:{value}", string(key.as_ref())));
    format!("{{{}}}", Vec::from_iter(entries).join(","))
}

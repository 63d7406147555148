//! JSON pointers, such as `/env/ANTHROPIC_BASE_URL`.

pub fn child(pointer: &str, key: impl ToString) -> String {
    format!("{pointer}/{}", key.to_string().replace('~', "~0").replace('/', "~1"))
}

/// The pointer of what holds this place, and the place's key in it.
pub fn parent(pointer: &str) -> Option<(&str, String)> {
    let (parent, key) = pointer.rsplit_once('/')?;
    Some((parent, unescape(key)))
}

pub fn keys(pointer: &str) -> Vec<String> {
    pointer.split('/').skip(1).map(unescape).collect()
}

/// The place as the agents' manuals name it.
pub fn dotted(pointer: &str) -> String {
    keys(pointer).join(".")
}

fn unescape(key: &str) -> String {
    key.replace("~1", "/").replace("~0", "~")
}

//! Limits a hook to some tools or phases.

/// Names joined by `|`, in which `*` stands for any text.
pub(crate) struct Matcher(Vec<Vec<String>>);

impl Matcher {
    pub(super) fn new(patterns: &str) -> Self {
        let pieces = |pattern: &str| pattern.trim().split('*').map(str::to_owned).collect();
        Self(patterns.split('|').map(pieces).collect())
    }

    pub(crate) fn matches(&self, name: &str) -> bool {
        self.0.iter().any(|pieces| crate::name::fits_pieces(pieces, name))
    }
}

#[test]
fn matches_whole_names_with_wildcards() {
    let matcher = Matcher::new("read_* | write|*a*a");
    let matching = ["read_", "read_file", "write", "aa", "banana"];
    assert!(matching.iter().all(|name| matcher.matches(name)));
    assert!(!["", "reread_file", "writer", "a", "Write"].iter().any(|name| matcher.matches(name)));
}

//! Matches the name of a tool or a phase.

/// Names joined by `|`, in which `*` stands for any text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Names(Vec<Box<str>>);

impl Names {
    /// Reads a pattern such as `read_*|write_file`.
    pub fn new(written: &str) -> Self {
        Self(written.split('|').map(|name| name.trim().into()).collect())
    }

    /// Whether all of `name` fits one of the names.
    #[inline]
    pub fn matches(&self, name: &str) -> bool {
        self.0.iter().any(|pattern| wildcard(pattern, name))
    }

    /// The names that have no `*`.
    pub fn literals(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|name| &**name).filter(|name| !name.contains('*'))
    }
}

/// Whether all of `text` fits `pattern`, in which `*` stands for any text. It takes linear time.
#[inline]
pub fn wildcard(pattern: &str, text: &str) -> bool {
    let is_same = |(wanted, given): &(u8, u8)| wanted == given && *wanted != b'*';
    let same = pattern.bytes().zip(text.bytes()).take_while(is_same).count();
    match pattern.as_bytes().get(same) {
        Some(b'*') => fits_after_star(&pattern[same + 1..], &text[same..]),
        next => next.is_none() && same == text.len(),
    }
}

fn fits_after_star(rest: &str, text: &str) -> bool {
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_suffix(last);
    let find_all = |between| {
        middle.split('*').try_fold(between, |rest: &str, piece| Some(rest.split_once(piece)?.1))
    };
    between.and_then(find_all).is_some()
}

#[test]
fn matches_whole_names_with_wildcards() {
    let names = Names::new("read_* | write|*a*a");
    assert!(["read_", "read_file", "write", "aa", "banana"].iter().all(|it| names.matches(it)));
    assert!(!["", "reread_file", "writer", "a", "Write"].iter().any(|it| names.matches(it)));
    assert_eq!(Vec::from_iter(names.literals()), ["write"]);
}

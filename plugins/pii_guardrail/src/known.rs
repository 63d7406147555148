//! One tenant's secrets that were recognised by their context, as in `PASSWORD=x`. They are
//! remembered so that they are also found without that context.

use std::collections::BTreeMap;
use std::ops::{Bound, Range};

/// A shorter secret would match too much ordinary text.
const SHORTEST: usize = 6;
/// A secret of this length is matched even inside a longer word.
const SHORTEST_IN_A_WORD: usize = 12;
/// A secret of only letters and of this length is unlikely to be an ordinary word.
const SHORTEST_PHRASE: usize = 16;
const LONGEST: usize = 1024;
/// Past this many bytes, the older half is forgotten.
const MAX_BYTES: usize = 64 << 10;
/// What an entry counts as beside its value.
const ENTRY_BYTES: usize = 32;
const FILTER_BITS: usize = 16;
/// The search tests every `STRIDE`th position. One of those always starts four bytes that lie
/// inside the shortest secret.
const STRIDE: usize = SHORTEST - 3;
/// Passwords of sample configs, which are also the names of programs and folders.
const COMMON: [&str; 18] = [
    "changeme",
    "database",
    "default",
    "development",
    "docker",
    "elastic",
    "example",
    "keycloak",
    "localhost",
    "mariadb",
    "minioadmin",
    "mongodb",
    "password",
    "postgres",
    "production",
    "rabbitmq",
    "secret",
    "testing",
];

#[derive(Default)]
pub(crate) struct KnownSecrets {
    /// Each value, with the name in its label and when it was added.
    values: BTreeMap<Box<[u8]>, (Box<str>, u64)>,
    /// A bit for each four bytes that start in a value's first [`STRIDE`].
    filter: Option<Box<[u64; (1 << FILTER_BITS) / 64]>>,
    bytes: usize,
    added: u64,
}

impl KnownSecrets {
    /// Whether `value` is worth adding.
    pub fn lacks(&self, value: &str) -> bool {
        (SHORTEST..=LONGEST).contains(&value.len())
            && !self.values.contains_key(value.as_bytes())
            && !COMMON.iter().any(|it| value.eq_ignore_ascii_case(it))
            && !value.contains(['\n', '\r'])
    }

    pub fn add(&mut self, name: &str, value: &str) {
        if !self.lacks(value) {
            return;
        }
        if self.bytes > MAX_BYTES {
            let mut all = Vec::from_iter(std::mem::take(self).values);
            all.sort_by_key(|(_, (_, added))| *added);
            all.drain(all.len() / 2..).for_each(|(value, (name, _))| self.insert(name, value));
        }
        self.insert(name.into(), value.as_bytes().into());
    }

    fn insert(&mut self, name: Box<str>, value: Box<[u8]>) {
        let filter = self.filter.get_or_insert_with(|| Box::new([0; _]));
        for bit in value.array_windows().take(STRIDE).map(bit_of) {
            filter[bit / 64] |= 1 << (bit % 64);
        }
        (self.bytes, self.added) = (self.bytes + value.len() + ENTRY_BYTES, self.added + 1);
        self.values.insert(value, (name, self.added));
    }

    /// Adds those of [`lines`](Self::lines).
    pub fn add_lines(&mut self, lines: &str) {
        lines
            .lines()
            .filter_map(|it| it.split_once(' '))
            .for_each(|(name, value)| self.add(name, value));
    }

    /// A line with a name, a space and a value for each, oldest first.
    pub fn lines(&self) -> String {
        let mut all = Vec::from_iter(&self.values);
        all.sort_by_key(|(_, (_, added))| *added);
        all.iter()
            .map(|(value, (name, _))| format!("{name} {}\n", String::from_utf8_lossy(value)))
            .collect()
    }

    /// Where each stands in `text`, and its label's name.
    pub fn find(&self, text: &str) -> Vec<(Range<usize>, &str)> {
        let (bytes, mut found) = (text.as_bytes(), Vec::<(Range<usize>, &str)>::new());
        let Some(filter) = &self.filter else { return found };
        let mut at = 0;
        while let Some(bit) = bytes.get(at..).and_then(<[u8]>::first_chunk).map(bit_of) {
            if filter[bit / 64] >> (bit % 64) & 1 != 0 {
                let free = found.last().map_or(0, |(range, _)| range.end);
                let starts = (at + 1).saturating_sub(STRIDE).max(free)..=at;
                let mut values = starts.filter_map(|start| {
                    self.longest_at(&bytes[start..])
                        .map(|(length, name)| (start..start + length, name))
                });
                found.extend(values.find(|(range, _)| stands_out(text, range.clone())));
            }
            at += STRIDE;
        }
        found
    }

    fn longest_at(&self, mut rest: &[u8]) -> Option<(usize, &str)> {
        while rest.len() >= SHORTEST {
            let bounds = (Bound::Unbounded, Bound::Included(rest));
            let (value, (name, _)) = self.values.range::<[u8], _>(bounds).next_back()?;
            let shared = value.iter().zip(rest).take_while(|(a, b)| a == b).count();
            if shared == value.len() {
                return Some((shared, name));
            }
            rest = &rest[..shared];
        }
        None
    }
}

#[inline]
fn bit_of(bytes: &[u8; 4]) -> usize {
    (u32::from_le_bytes(*bytes).wrapping_mul(0x9e37_79b1) >> (32 - FILTER_BITS)) as usize
}

/// Whether the value at `range` is the secret, and not other text that has the same letters. A
/// secret that is a plain word or number counts only where it has a line to itself.
fn stands_out(text: &str, range: Range<usize>) -> bool {
    let (before, value, after) = (&text[..range.start], &text[range.clone()], &text[range.end..]);
    let ends_escape = |text: &str| [r"\n", r"\t"].iter().any(|it| text.ends_with(it));
    let is_plain = value.chars().all(|c| c.is_alphabetic() || "-_. ".contains(c))
        || value.bytes().all(|it| it.is_ascii_digit());
    if is_plain && value.len() < SHORTEST_PHRASE {
        let [before, after] = [
            before.strip_suffix(['"', '\'']).unwrap_or(before),
            after.strip_prefix(['"', '\'']).unwrap_or(after),
        ];
        return (before.is_empty() || before.ends_with(['\n', '\t', '→']) || ends_escape(before))
            && (after.is_empty() || after.starts_with(['\n', '\r']) || after.starts_with(r"\n"));
    }
    value.len() >= SHORTEST_IN_A_WORD
        || (!before.ends_with(char::is_alphanumeric) || ends_escape(before))
            && !after.starts_with(char::is_alphanumeric)
}

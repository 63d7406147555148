//! The object of a [`Value`](super::Value).

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::ops::Index;
use std::{fmt, mem};

use abi_stable::StableAbi;

use super::list::Shared;
use super::{Text, Value};

/// Up to this many keys, a scan finds a repeated one sooner than a tree does.
const SCANNED: usize = 16;

#[repr(C)]
#[derive(StableAbi, Clone, PartialEq, Eq, Hash)]
struct Entry {
    key: Text,
    value: Value,
}

/// A JSON object. It keeps its keys in order, holds each key once, and clones in constant time.
/// Two are equal if they have the same entries in the same order.
///
/// A lookup is a scan, so build a large one with `collect` rather than with `insert`.
#[repr(C)]
#[derive(StableAbi, Clone)]
pub struct Map(Shared<Entry>);

impl Map {
    /// The empty map.
    #[inline]
    pub const fn new() -> Self {
        Self(Shared::Empty)
    }

    /// An empty map to borrow.
    #[inline]
    pub fn empty() -> &'static Self {
        static EMPTY: Map = Map::new();
        &EMPTY
    }

    /// How many keys there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.as_slice().len()
    }

    /// Whether there are no keys.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The value under `key`.
    #[inline]
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.iter().find(|(name, _)| name.as_str() == key).map(|(_, value)| value)
    }

    /// The value under `key`, to change.
    #[inline]
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        let position = self.position(key)?;
        Some(&mut self.0.to_mut()[position].value)
    }

    /// Sets `key`, which keeps its place if it has one, and returns its old value.
    pub fn insert(&mut self, key: impl Into<Text>, value: impl Into<Value>) -> Option<Value> {
        let (key, value) = (key.into(), value.into());
        if let Some(old) = self.get_mut(&key) {
            return Some(mem::replace(old, value));
        }
        self.0.to_mut().push(Entry { key, value });
        None
    }

    /// This map with `key` set.
    #[must_use]
    pub fn with(mut self, key: impl Into<Text>, value: impl Into<Value>) -> Self {
        self.insert(key, value);
        self
    }

    /// Takes out `key`, keeping the order of the others.
    pub fn remove(&mut self, key: &str) -> Option<Value> {
        let position = self.position(key)?;
        Some(self.0.to_mut().remove(position).value)
    }

    /// The entries, in order.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Text, &Value)> + Clone {
        self.0.as_slice().iter().map(|entry| (&entry.key, &entry.value))
    }

    /// The entry at `position`.
    #[doc(hidden)]
    #[inline]
    pub fn entry_at(&self, position: usize) -> Option<(&Text, &Value)> {
        self.0.as_slice().get(position).map(|entry| (&entry.key, &entry.value))
    }

    /// The entries, in order, with values to change.
    pub fn iter_mut(&mut self) -> impl ExactSizeIterator<Item = (&Text, &mut Value)> {
        self.0.to_mut().iter_mut().map(|entry| (&entry.key, &mut entry.value))
    }

    /// The keys, in order.
    pub fn keys(&self) -> impl ExactSizeIterator<Item = &Text> + Clone {
        self.iter().map(|(key, _)| key)
    }

    /// The values, in order.
    pub fn values(&self) -> impl ExactSizeIterator<Item = &Value> + Clone {
        self.iter().map(|(_, value)| value)
    }

    #[inline]
    fn position(&self, key: &str) -> Option<usize> {
        self.keys().position(|name| name.as_str() == key)
    }
}

/// Of a repeated key the last value counts, as in other JSON readers. Keeping both would let a
/// guard judge one value while a tool acts on the other.
impl<K: Into<Text>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let pairs = pairs.into_iter();
        let mut builder = Builder::with_capacity(pairs.size_hint().0);
        pairs.for_each(|(key, value)| builder.push(key.into(), value.into()));
        builder.finish()
    }
}

/// Gathers the entries of a map.
pub(super) struct Builder {
    entries: Vec<Entry>,
    /// The position of each key after the first `SCANNED`.
    later_keys: BTreeMap<Text, usize>,
}

impl Builder {
    #[inline]
    pub(super) fn with_capacity(capacity: usize) -> Self {
        Self { entries: Vec::with_capacity(capacity), later_keys: BTreeMap::new() }
    }

    /// A key that comes again keeps its position, and takes the new value.
    pub(super) fn push(&mut self, key: Text, value: Value) {
        let (name, end) = (key.as_str(), self.entries.len());
        let position = match self.entries.iter().take(SCANNED).position(|it| *it.key == *name) {
            Some(position) => position,
            None if end < SCANNED => end,
            None => *self.later_keys.entry(key.clone()).or_insert(end),
        };
        match self.entries.get_mut(position) {
            Some(earlier) => earlier.value = value,
            None => self.entries.push(Entry { key, value }),
        }
    }

    #[inline]
    pub(super) fn finish(self) -> Map {
        Map(Shared::new(self.entries))
    }
}

impl<K: Into<Text>, V: Into<Value>, const N: usize> From<[(K, V); N]> for Map {
    fn from(pairs: [(K, V); N]) -> Self {
        pairs.into_iter().collect()
    }
}

/// Gives null for a key that is not there.
impl Index<&str> for Map {
    type Output = Value;

    #[inline]
    fn index(&self, key: &str) -> &Value {
        self.get(key).unwrap_or(Value::null())
    }
}

impl Default for Map {
    #[inline]
    fn default() -> Self {
        Self::new()
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        let (this, other) = (self.0.as_slice(), other.0.as_slice());
        std::ptr::eq(this, other) || this == other
    }
}

impl Eq for Map {}

impl Hash for Map {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.as_slice().hash(state);
    }
}

impl fmt::Debug for Map {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

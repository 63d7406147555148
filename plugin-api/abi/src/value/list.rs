//! The array of a [`Value`](super::Value).

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use abi_stable::StableAbi;
use abi_stable::std_types::{RArc, RVec};

use super::Value;

/// Items that clones share until one of them writes. When empty, it needs no allocation.
#[repr(u64)]
#[derive(StableAbi, Clone)]
pub(super) enum Shared<T> {
    Empty,
    Items(RArc<RVec<T>>),
}

impl<T: Clone> Shared<T> {
    pub(super) fn new(items: Vec<T>) -> Self {
        if items.is_empty() { Self::Empty } else { Self::Items(RArc::new(items.into())) }
    }

    #[inline]
    pub(super) fn as_slice(&self) -> &[T] {
        match self {
            Self::Items(items) => items,
            Self::Empty => &[],
        }
    }

    #[inline]
    pub(super) fn to_mut(&mut self) -> &mut RVec<T> {
        match self {
            Self::Items(items) => RArc::make_mut(items),
            Self::Empty => {
                *self = Self::Items(RArc::default());
                self.to_mut()
            }
        }
    }
}

/// A JSON array. It reads as a slice of values, and clones in constant time.
#[repr(C)]
#[derive(StableAbi, Clone)]
pub struct List(Shared<Value>);

impl List {
    /// The empty list.
    #[inline]
    pub const fn new() -> Self {
        Self(Shared::Empty)
    }

    /// An empty list to borrow.
    #[inline]
    pub fn empty() -> &'static Self {
        static EMPTY: List = List::new();
        &EMPTY
    }

    /// The items, to change.
    pub fn as_mut_slice(&mut self) -> &mut [Value] {
        self.0.to_mut()
    }

    /// Appends an item.
    pub fn push(&mut self, item: impl Into<Value>) {
        self.0.to_mut().push(item.into());
    }

    /// Takes out the item at `index`, if there is one.
    pub fn remove(&mut self, index: usize) -> Option<Value> {
        (index < self.len()).then(|| self.0.to_mut().remove(index))
    }
}

impl Default for List {
    #[inline]
    fn default() -> Self {
        Self::new()
    }
}

impl Deref for List {
    type Target = [Value];

    #[inline]
    fn deref(&self) -> &[Value] {
        self.0.as_slice()
    }
}

impl<T: Into<Value>> From<Vec<T>> for List {
    fn from(items: Vec<T>) -> Self {
        items.into_iter().collect()
    }
}

impl<T: Into<Value>, const N: usize> From<[T; N]> for List {
    fn from(items: [T; N]) -> Self {
        items.into_iter().collect()
    }
}

impl<T: Into<Value>> FromIterator<T> for List {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self(Shared::new(items.into_iter().map(Into::into).collect()))
    }
}

impl<T: Into<Value>> Extend<T> for List {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        self.0.to_mut().extend(items.into_iter().map(Into::into));
    }
}

impl<'a> IntoIterator for &'a List {
    type Item = &'a Value;
    type IntoIter = std::slice::Iter<'a, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl PartialEq for List {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(&**self, &**other) || **self == **other
    }
}

impl Eq for List {}

impl Hash for List {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

impl fmt::Debug for List {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self).finish()
    }
}

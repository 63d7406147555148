//! What the searches have found.

use std::ops::Range;

use crate::class::Class;
use crate::view::View;

/// A value in a text.
#[derive(Clone)]
pub struct Match {
    /// Its bytes.
    pub range: Range<usize>,
    /// What it is.
    pub class: Class,
}

#[derive(Default)]
pub(crate) struct Found(pub Vec<Match>);

impl Found {
    /// A decision that needed more text is made again later, so it is left out.
    pub fn add(&mut self, view: &View<'_>, range: Range<usize>, class: impl Into<Class>) {
        if !view.needs_more_text() {
            self.0.push(Match { range, class: class.into() });
        }
    }
}

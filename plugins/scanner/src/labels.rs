//! Text that has the shape of a label, whether or not it is one.

use std::ops::Range;

use crate::class::Class;
use crate::found::Found;
use crate::look_alikes::{self, LookAlike};
use crate::needles::Needles;
use crate::view::View;

/// An id has 12 characters. One that a model has copied with a few too many or too few is still
/// recognised, so that it is refused and not written.
const ID_LENGTHS: Range<usize> = 9..20;
/// In brackets, a shorter id counts too, and so do another case and a backslash before the `_`.
const SHORTEST_IN_BRACKETS: usize = 6;

/// Finds `NAME_id`, with its brackets if it has both, for each of a few names.
pub struct Labels {
    names: Vec<String>,
    /// The last letter of each name, an underscore and a digit would be too many strings to search
    /// for quickly, so the search is for the last two of those.
    joints: Needles,
}

impl Labels {
    pub(crate) fn new(mut names: Vec<String>) -> Self {
        names.sort_by_key(|name| std::cmp::Reverse(name.len()));
        Self { names, joints: Needles::new((0..10).map(|digit| format!("_{digit}"))) }
    }

    /// Each such stretch of a whole text.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = Found::default();
        self.search(&View::new(text, true), 0, &mut found);
        found.0.into_iter().map(|it| it.range).collect()
    }

    /// Each stretch that is less like a label, which may also be one that [`find`](Self::find) gives.
    pub fn look_alikes<'a>(&'a self, text: &'a str) -> impl Iterator<Item = LookAlike> {
        look_alikes::find(text, &self.names)
    }

    /// The names that labels have.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub(crate) fn search(&self, view: &View<'_>, from: usize, found: &mut Found) -> usize {
        let mut next = from;
        let resume = self.joints.search(view, from, |_, joint, _| {
            let Some(label) = self.label_at(view, next, joint) else { return joint + 1 };
            if !view.needs_more_text() {
                next = label.end;
            }
            found.add(view, label.clone(), Class::Label);
            label.end
        });
        if view.is_whole {
            return resume;
        }
        let is_in_name = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'\\');
        let name = view.run_back(resume, self.names[0].len() + 1, is_in_name);
        (name - usize::from(view.before(name)[1] == b'[')).max(next)
    }

    fn label_at(&self, view: &View<'_>, from: usize, joint: usize) -> Option<Range<usize>> {
        (view.run(joint + 1, SHORTEST_IN_BRACKETS, |it| it.is_ascii_alphanumeric())
            > joint + SHORTEST_IN_BRACKETS)
            .then_some(())?;
        self.in_brackets(view, from, joint).or_else(|| self.exact(view, from, joint))
    }

    fn in_brackets(&self, view: &View<'_>, from: usize, joint: usize) -> Option<Range<usize>> {
        let name_end = joint - usize::from(view.before(joint)[1] == b'\\');
        let start = self.names.iter().find_map(|name| {
            let start = name_end.checked_sub(name.len() + 1).filter(|start| *start >= from)?;
            let written = view.text.as_bytes()[start..name_end].strip_prefix(b"[")?;
            written.eq_ignore_ascii_case(name.as_bytes()).then_some(start)
        })?;
        let end = view.run(joint + 1, ID_LENGTHS.end, |byte| byte.is_ascii_alphanumeric());
        (end - joint > SHORTEST_IN_BRACKETS && view.byte(end) == b']').then_some(start..end + 1)
    }

    fn exact(&self, view: &View<'_>, from: usize, joint: usize) -> Option<Range<usize>> {
        let name = self.names.iter().find(|name| view.text[from..joint].ends_with(*name))?;
        let is_in_id = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
        let (start, end) = (joint - name.len(), view.run(joint + 1, ID_LENGTHS.end, is_in_id));
        (end - joint > ID_LENGTHS.start).then_some(start..end)
    }
}

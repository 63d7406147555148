//! One change to a config file, in any format.

/// What to do at a key. The maps that lead to it are created as needed.
#[derive(Clone, Copy)]
pub(super) enum Change<'a> {
    SetFlag(bool),
    SetList(&'a [String]),
    Push(&'a str),
    Remove(usize),
}

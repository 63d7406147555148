//! Turns the paths in a call into absolute ones.

/// The folders that a call's paths start from. One that is not known is empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct Folders<'a> {
    /// For a relative path.
    pub working: &'a str,
    /// For a path that starts with `~`.
    pub home: &'a str,
}

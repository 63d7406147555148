//! Whether a gateway shares the work. The user may have sent the agent elsewhere since the hook was
//! set up, so `--gateway` alone is no reason to leave anything unjudged.

/// What the hook knows of a gateway in front of the agent's model.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gateway {
    Absent,
    /// One was set up, but the agent may not use it, or it may lack this project's guards. Events are judged as replays.
    Possible,
    /// It counts each call, and judges all text on its way to the model.
    InUse,
}

impl Gateway {
    /// `set_up` is the gateway's address, and `used` the agent's base URL if that can be told.
    pub fn of(set_up: Option<&str>, used: impl FnOnce() -> Option<String>) -> Self {
        let Some(set_up) = set_up.map(|url| url.trim_end_matches('/')) else { return Self::Absent };
        match used().as_deref().map(|used| used.strip_prefix(set_up)) {
            None => Self::Possible,
            Some(Some(path)) if path.is_empty() || path.starts_with('/') => Self::InUse,
            Some(_) => Self::Absent,
        }
    }
}

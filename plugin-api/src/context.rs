//! Where an event or a tool call belongs.
#![allow(unsafe_code)]

use crate::{Map, Value};

/// The session, run and agent that an event or a tool call belongs to. It never holds
/// conversation text or credentials. What the host did not say reads as empty.
#[repr(transparent)]
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Context(Map);

macro_rules! text_keys {
    ($($(#[$doc:meta])* $key:ident, $setter:ident;)*) => {$(
        $(#[$doc])*
        pub fn $key(&self) -> &str {
            self.0[stringify!($key)].as_str().unwrap_or_default()
        }

        #[doc = concat!("Sets [`", stringify!($key), "`](Self::", stringify!($key), ").")]
        #[must_use]
        pub fn $setter(self, $key: impl AsRef<str>) -> Self {
            self.with(stringify!($key), $key.as_ref())
        }
    )*};
}

impl Context {
    /// An empty context.
    pub const fn new() -> Self {
        Self(Map::new())
    }

    text_keys! {
        /// The conversation.
        session_id, with_session_id;
        /// One prompt and all the work that answers it.
        run_id, with_run_id;
        /// The run that started this one, if this is a subagent's.
        parent_run_id, with_parent_run_id;
        /// The agent's name.
        agent, with_agent;
        /// Who sent the request. The client may have chosen this value.
        sender, with_sender;
        /// The IP address that the request came from, which the client does not choose.
        address, with_address;
        /// Equal for requests that carry the same credentials. Share nothing between tenants.
        tenant, with_tenant;
        /// The folder that the agent works in.
        working_dir, with_working_dir;
        /// The session's project. It stays the same when the agent changes its working folder.
        project_dir, with_project_dir;
        /// Where the event comes from: `agent`, `gateway`, `mcp`, `hook`, `call` or `python`.
        front, with_front;
        /// For a call that a plugin makes: the id of the tool call that the plugin was serving.
        parent_call_id, with_parent_call_id;
    }

    /// Whether hooks have been shown this action already, in this form or another. Judge it as
    /// you would anything else, but don't count it again. Observers are not called for a replay.
    pub fn is_replay(&self) -> bool {
        self.0["replay"].as_bool().unwrap_or_default()
    }

    /// Sets [`is_replay`](Self::is_replay).
    #[must_use]
    pub fn with_replay(self, replay: bool) -> Self {
        self.with("replay", replay)
    }

    /// Under `hook`: whether a gateway has passed this call already, and so has made its edits.
    pub fn gateway_passed(&self) -> bool {
        self.0["gateway_passed"].as_bool().unwrap_or_default()
    }

    /// Sets [`gateway_passed`](Self::gateway_passed).
    #[must_use]
    pub fn with_gateway_passed(self, passed: bool) -> Self {
        self.with("gateway_passed", passed)
    }

    /// Sets a key of the host application's own.
    #[must_use]
    pub fn with(self, key: &str, value: impl Into<Value>) -> Self {
        Self(self.0.with(key, value))
    }

    /// Every key.
    #[inline]
    pub fn as_map(&self) -> &Map {
        &self.0
    }

    #[doc(hidden)]
    #[inline]
    pub fn from_ref(map: &Map) -> &Self {
        // SAFETY: `Context` is a transparent wrapper of `Map`.
        unsafe { &*std::ptr::from_ref(map).cast::<Self>() }
    }
}

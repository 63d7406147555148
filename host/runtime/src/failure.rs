//! Keeps a failed hook from quoting what it was reading.
//!
//! The message of a panic or an error often holds the input, as those of `unwrap` and serde do. A
//! denial is shown to the user, the model and observers, and is meant to withhold that very text.

use std::cell::Cell;

use praisonai_plugin_abi::Reply;
use praisonai_plugin_api::{Map, Text};

use crate::chain::Chain;

const FROM_HOST: &str = "from_host";

thread_local! {
    /// What a service last told a plugin on this thread, in words that quote nothing of an event.
    static LAST_OF_SERVICE: Cell<Option<String>> = const { Cell::new(None) };
}

/// The failure of a service. If a hook passes it on as its error, it is shown in full.
pub(crate) fn of_service(message: String) -> Reply {
    LAST_OF_SERVICE.set(Some(message.clone()));
    Reply::failed(message)
}

/// A failure that the host describes in its own words, such as a timeout. It is shown in full.
pub fn host_failure(message: impl Into<Text>) -> Reply {
    Reply { value: Map::from([(FROM_HOST, true)]).into(), ..Reply::failed(message) }
}

/// Moves the plugin's own words to the debug log, if the event holds a conversation or a tool's
/// result. The place of a panic is kept.
#[cold]
pub(crate) fn withhold_cause(chain: &Chain, plugin: &str, failure: &mut Reply) {
    if !chain.is_private() || failure.value[FROM_HOST].as_bool() == Some(true) {
        return;
    }
    tracing::debug!("Plugin '{plugin}' failed in {}: {}", chain.name, failure.message);
    if let Some(ours) = LAST_OF_SERVICE.take().filter(|ours| failure.message.contains(ours)) {
        failure.message = ours.into();
        return;
    }
    let place = failure.message.split_once(": ").map(|(place, _)| place);
    let what = place.filter(|place| is_place_of_panic(place)).unwrap_or("it returned an error");
    failure.message = format!("{what}; log at debug level to see why").into();
}

fn is_place_of_panic(text: &str) -> bool {
    text == "panicked" || text.starts_with("panicked at ")
}

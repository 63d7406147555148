//! Server-sent events.

use praisonai_plugin_api::Map;

use crate::json::text;
use crate::refusal::Refusal;
use crate::review::Review;

/// Reads one API's stream, and writes what has passed the hooks.
pub(crate) trait Decoder: Send {
    /// Takes the data of the next event.
    fn accept(
        &mut self,
        data: &str,
        review: &mut Review,
        out: &mut Events,
    ) -> Result<Progress, Refusal>;

    /// Whether the answer is whole, though the stream's closing event may never come.
    fn is_complete(&self) -> bool;

    /// Judges the whole answer, and writes the rest of it.
    fn finish(&mut self, review: &mut Review, out: &mut Events) -> Result<(), Refusal>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Progress {
    More,
    Done,
    /// The event is the upstream's own error.
    Failed,
}

/// Events on their way to the client.
#[derive(Default)]
pub(crate) struct Events(Vec<u8>);

impl Events {
    /// An event with no name.
    pub fn data(&mut self, data: &Map) {
        self.0.extend_from_slice(b"data: ");
        serde_json::to_writer(&mut self.0, data).expect("every value is JSON");
        self.0.extend_from_slice(b"\n\n");
    }

    /// An event that is named after its `type`.
    pub fn typed(&mut self, data: &Map) {
        self.name(text(&data["type"]));
        self.data(data);
    }

    /// An event as it came.
    pub fn verbatim(&mut self, name: Option<&str>, data: &str) {
        name.inspect(|name| self.name(name));
        data.split('\n').for_each(|line| self.line("data: ", line));
        self.0.push(b'\n');
    }

    /// Tells the client, and any proxy on the way, that the stream is alive.
    pub fn heartbeat(&mut self) {
        self.line(": waiting", "\n");
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }

    fn name(&mut self, name: &str) {
        self.line("event: ", name.split(['\r', '\n']).next().unwrap_or_default());
    }

    fn line(&mut self, field: &str, value: &str) {
        [field, value, "\n"].iter().for_each(|part| self.0.extend_from_slice(part.as_bytes()));
    }
}

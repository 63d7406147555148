//! Server-sent events.

use praisonai_plugin_api::{Map, Value};
use sse_stream::Sse;

use crate::json::text;
use crate::refusal::Refusal;
use crate::review::{Guarded, Review};

/// Reads one API's stream, and writes what has passed the hooks. If the model is asked again, it
/// reads each round's stream in turn, and writes them all as one answer.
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

    /// Judges the whole answer, and writes the rest of it. If the review then
    /// [goes on](Review::goes_on), it leaves the stream open, and is ready for the next round's.
    fn finish(&mut self, review: &mut Review, out: &mut Events) -> Result<(), Refusal>;

    /// Ends a stream that has begun with an error, in the way that the API's SDKs raise.
    fn interrupt(&mut self, refusal: &Refusal, out: &mut Events);

    /// Writes an event that no plugin could change.
    fn pass_on(&self, name: Option<&str>, data: &str, out: &mut Events) {
        out.verbatim(name, data);
    }

    /// Tells the client, and any proxy on the way, that the stream is alive.
    fn heartbeat(&self, out: &mut Events) {
        out.line(": waiting", "\n");
    }
}

/// Gives `decoder` an event or, with `None`, the end of the response.
pub(crate) fn decode(
    decoder: &mut dyn Decoder,
    event: Option<&Sse>,
    review: &mut Review,
    out: &mut Events,
) -> Result<Progress, Refusal> {
    // Where no plugin can change anything, events pass as they came, and are read for observers.
    let (is_verbatim, mut unsent) = (review.guarded() == Guarded::Nothing, Events::default());
    let decoded = if is_verbatim { &mut unsent } else { &mut *out };
    let progress = match event.map(|event| event.data.as_deref()) {
        Some(None | Some("")) => Progress::More,
        Some(Some(data)) => match decoder.accept(data, review, decoded) {
            Err(_) if is_verbatim => Progress::More,
            progress => progress?,
        },
        None if decoder.is_complete() => Progress::Done,
        None => return Err(Refusal::bad_answer("broke off")),
    };
    if progress == Progress::Done {
        decoder.finish(review, decoded)?;
    }
    if let Some(Sse { event, data: Some(data), .. }) = event.filter(|_| is_verbatim) {
        decoder.pass_on(event.as_deref(), data, out);
    }
    Ok(progress)
}

pub(super) fn parse_event(data: &str) -> Result<Map, Refusal> {
    match data.parse() {
        Ok(Value::Object(event)) => Ok(event),
        _ => Err(Refusal::bad_answer("has an event that is no JSON object")),
    }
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
        self.blank_line();
    }

    pub fn blank_line(&mut self) {
        self.0.push(b'\n');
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

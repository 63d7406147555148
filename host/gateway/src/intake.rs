//! Reads clients' bodies, within a limit on the size of each and one on the memory of them all.

use std::fmt::Display;
use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::body::Bytes;
use axum::http::header::CONTENT_ENCODING;
use axum::http::{HeaderMap, StatusCode};
use flate2::bufread::MultiGzDecoder;
use hyper::body::Incoming;
use praisonai_plugin_api::Text;
use ruzstd::decoding::StreamingDecoder;

use crate::body::{Fault, Limited};
use crate::document::{Document, Pieces};
use crate::numbers::{self, Cut};
use crate::refusal::Refusal;
use crate::settings::Settings;
use crate::survey::Survey;
use crate::wire::Listed;

/// So much of each request's memory is not counted, and large requests can't shut out small ones.
const UNCOUNTED_BYTES: usize = 64 << 10;
/// The limit for all is at least so many of the largest body, which is room for one that is text.
const FEWEST_BODIES: usize = 4;

/// The largest window that HTTP lets zstd use (RFC 9659).
const MAX_WINDOW_BYTES: u64 = 8 << 20;
/// How much is expanded between two checks of the limits.
const STEP_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy)]
pub(crate) enum Encoding {
    Gzip,
    Zstd,
}

pub(crate) struct Intake {
    max_body_bytes: usize,
    max_total_bytes: usize,
    patience: Duration,
    bytes_left: Arc<AtomicUsize>,
}

/// A request's share of the limit for all, which is given back when this is dropped.
pub(crate) struct Share {
    bytes: usize,
    /// How many of them are needed only until the request has been sent.
    until_sent: usize,
    bytes_left: Arc<AtomicUsize>,
}

impl Intake {
    pub fn new(settings: &Settings) -> Self {
        let fewest_bytes = settings.max_body_bytes.saturating_mul(FEWEST_BODIES);
        let max_total_bytes = settings.max_total_bytes.max(fewest_bytes);
        Self {
            max_body_bytes: settings.max_body_bytes,
            max_total_bytes,
            patience: Duration::from_secs(settings.client_timeout.into()),
            bytes_left: Arc::new(max_total_bytes.into()),
        }
    }

    /// Bytes count as they arrive, so a client gains no share by announcing a size. One that finds
    /// no room is refused: if it waited, half-read bodies could wait for each other for ever.
    pub async fn read(&self, body: Incoming) -> Result<(Bytes, Share), Refusal> {
        let mut share = Share { bytes: 0, until_sent: 0, bytes_left: self.bytes_left.clone() };
        let mut is_crowded = false;
        let body = Limited::new(body, self.max_body_bytes, self.patience);
        let body = body.all_while(|size| {
            is_crowded = !share.grow_to(size);
            !is_crowded
        });
        match body.await {
            Ok(body) => Ok((body, share)),
            Err(_) if is_crowded => Err(crowded()),
            Err(fault) => Err(self.blame(fault)),
        }
    }

    /// Expands a compressed body, which counts toward both limits as it grows.
    pub fn expand(
        &self,
        encoding: Encoding,
        mut body: &[u8],
        share: &mut Share,
    ) -> Result<Bytes, Refusal> {
        let mut expanded = Vec::new();
        // A zstd body may have several frames.
        while !body.is_empty() {
            let mut decoder: Box<dyn Read> = match encoding {
                Encoding::Gzip => Box::new(MultiGzDecoder::new(&mut body)),
                Encoding::Zstd => Box::new(
                    StreamingDecoder::new_with_max_window_size(&mut body, MAX_WINDOW_BYTES)
                        .map_err(garbled)?,
                ),
            };
            while (&mut decoder).take(STEP_BYTES).read_to_end(&mut expanded).map_err(garbled)? > 0 {
                if expanded.len() > self.max_body_bytes {
                    return Err(self.blame(Fault::TooLarge));
                }
                if !share.grow_to(expanded.len()) {
                    return Err(crowded());
                }
            }
        }
        Ok(expanded.into())
    }

    /// Parses a body, and grows its share to all the memory that its request takes. One with very
    /// many values must find room for them first.
    pub fn parse(
        &self,
        mut json: Bytes,
        share: &mut Share,
        (listed, tenant, known): (Option<Listed>, &Text, &Pieces),
    ) -> Result<(Document, Option<Cut>), Refusal> {
        let (length, mut cut) = (json.len(), None);
        if Survey::is_needed(&json) {
            self.reserve(share, length, length)?;
            let mut survey = Survey::of(&json);
            if let Some((short, lists)) = numbers::cut(&json, &survey) {
                (survey, json, cut) = (Survey::of(&short), short, Some(lists));
            }
            self.reserve(share, length, length + survey.bytes)?;
        }
        let document = Document::read(json, listed, tenant, known).map_err(|fault| {
            Refusal::bad_request(format_args!("The body is not JSON: {fault}."))
        })?;
        self.reserve(share, length, document.weight)?;
        Ok((document, cut))
    }

    /// A request takes its JSON and its values twice over: as the API has them, and as plugins do.
    /// Once it has been sent, its JSON and the second copy of its texts are gone.
    fn reserve(&self, share: &mut Share, length: usize, weight: usize) -> Result<(), Refusal> {
        let bytes = length + 2 * weight;
        if bytes.saturating_sub(UNCOUNTED_BYTES) > self.max_total_bytes {
            let message = format!(
                "The body has so many values that it would take {bytes} bytes of memory. The \
                 gateway's limit for all requests together, --max-total-bytes, is {}.",
                self.max_total_bytes
            );
            return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "request_too_large", message));
        }
        share.until_sent = length + length.min(weight);
        if share.grow_to(bytes) { Ok(()) } else { Err(crowded()) }
    }

    fn blame(&self, fault: Fault) -> Refusal {
        match fault {
            Fault::TooLarge => {
                let limit = self.max_body_bytes;
                let message = format!("The body exceeds the gateway's limit of {limit} bytes.");
                Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "request_too_large", message)
            }
            Fault::Silent => {
                let message = format!("The body paused for {:?}.", self.patience);
                Refusal::new(StatusCode::REQUEST_TIMEOUT, "request_timeout", message)
            }
            Fault::Broken => Refusal::bad_request("The body broke off."),
        }
    }
}

fn crowded() -> Refusal {
    let message = "The gateway has no room for another large request. \
                   Try again, or have its operator raise --max-total-bytes.";
    Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "overloaded", message)
}

fn garbled(fault: impl Display) -> Refusal {
    Refusal::bad_request(format_args!("The body does not fit its Content-Encoding: {fault}."))
}

impl Encoding {
    /// How a request's body is compressed, if it is.
    pub fn of(headers: &HeaderMap) -> Result<Option<Self>, Refusal> {
        let Some(name) = headers.get(CONTENT_ENCODING) else { return Ok(None) };
        match name.as_bytes().trim_ascii().to_ascii_lowercase().as_slice() {
            b"" | b"identity" => Ok(None),
            b"gzip" | b"x-gzip" => Ok(Some(Self::Gzip)),
            b"zstd" => Ok(Some(Self::Zstd)),
            _ => {
                let message = "The body's Content-Encoding must be gzip, zstd or identity.";
                Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "invalid_request", message))
            }
        }
    }
}

impl Share {
    /// Gives back what a request does not need while it waits for its answer.
    pub fn note_sent(&mut self) {
        let freed = std::mem::take(&mut self.until_sent).min(self.bytes);
        self.bytes -= freed;
        self.bytes_left.fetch_add(freed, Relaxed);
    }

    fn grow_to(&mut self, bytes: usize) -> bool {
        let more = bytes.saturating_sub(UNCOUNTED_BYTES + self.bytes);
        let take = |left: usize| left.checked_sub(more);
        let fits = more == 0 || self.bytes_left.fetch_update(Relaxed, Relaxed, take).is_ok();
        if fits {
            self.bytes += more;
        }
        fits
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.bytes_left.fetch_add(self.bytes, Relaxed);
    }
}

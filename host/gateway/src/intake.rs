//! Reads clients' bodies, within a limit for each and one for all of them together.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::body::Bytes;
use axum::http::StatusCode;
use hyper::body::Incoming;

use crate::body::{Fault, Limited};
use crate::refusal::Refusal;
use crate::settings::Settings;

/// So much of each body is not counted, and large requests can't shut out small ones.
const UNCOUNTED_BYTES: usize = 64 << 10;

pub(crate) struct Intake {
    max_body_bytes: usize,
    patience: Duration,
    bytes_left: Arc<AtomicUsize>,
}

/// A request's share of the limit for all, which is given back when this is dropped.
pub(crate) struct Share {
    bytes: usize,
    bytes_left: Arc<AtomicUsize>,
}

impl Intake {
    pub fn new(settings: &Settings) -> Self {
        Self {
            max_body_bytes: settings.max_body_bytes,
            patience: Duration::from_secs(settings.client_timeout.into()),
            bytes_left: Arc::new(settings.max_total_bytes.max(settings.max_body_bytes).into()),
        }
    }

    /// Bytes count as they arrive, so a client gains no share by announcing a size. One that finds
    /// no room is refused: if it waited, half-read bodies could wait for each other for ever.
    pub async fn read(&self, body: Incoming) -> Result<(Bytes, Share), Refusal> {
        let mut share = Share { bytes: 0, bytes_left: self.bytes_left.clone() };
        let mut is_crowded = false;
        let body = Limited::new(body, self.max_body_bytes, self.patience);
        let body = body.all_while(|size| {
            is_crowded = !share.grow_to(size.saturating_sub(UNCOUNTED_BYTES));
            !is_crowded
        });
        match body.await {
            Ok(body) => Ok((body, share)),
            Err(_) if is_crowded => {
                let message = "The gateway has no room for another large request. \
                               Try again, or have its operator raise --max-total-bytes.";
                Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "overloaded", message))
            }
            Err(fault) => Err(self.blame(fault)),
        }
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

impl Share {
    fn grow_to(&mut self, bytes: usize) -> bool {
        let more = bytes - self.bytes;
        let take = |left: usize| left.checked_sub(more);
        let fits = more == 0 || self.bytes_left.fetch_update(Relaxed, Relaxed, take).is_ok();
        if fits {
            self.bytes = bytes;
        }
        fits
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.bytes_left.fetch_add(self.bytes, Relaxed);
    }
}

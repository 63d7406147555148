//! Reads a body within limits of size and of silence.

use std::time::Duration;

use axum::body::{Bytes, HttpBody};
use http_body_util::BodyExt;

pub(crate) enum Fault {
    TooLarge,
    Silent,
    Broken,
}

pub(crate) struct Limited<B> {
    body: B,
    bytes_left: usize,
    patience: Duration,
}

impl<B: HttpBody<Data = Bytes> + Unpin> Limited<B> {
    pub fn new(body: B, max_bytes: usize, patience: Duration) -> Self {
        Self { body, bytes_left: max_bytes, patience }
    }

    /// The next bytes, or nothing at the end.
    pub async fn next(&mut self) -> Result<Option<Bytes>, Fault> {
        if self.body.size_hint().lower() > self.bytes_left as u64 {
            return Err(Fault::TooLarge);
        }
        if self.body.is_end_stream() {
            return Ok(None);
        }
        let frame = tokio::time::timeout(self.patience, self.body.frame()).await;
        let frame = frame.map_err(|_| Fault::Silent)?.transpose().map_err(|_| Fault::Broken)?;
        let bytes = frame.and_then(|frame| frame.into_data().ok());
        let taken = bytes.as_ref().map_or(0, Bytes::len);
        self.bytes_left = self.bytes_left.checked_sub(taken).ok_or(Fault::TooLarge)?;
        Ok(bytes)
    }

    pub async fn all(self) -> Result<Bytes, Fault> {
        self.all_while(|_| true).await
    }

    /// `fits` is asked about each size that the body reaches.
    pub async fn all_while(mut self, mut fits: impl FnMut(usize) -> bool) -> Result<Bytes, Fault> {
        let first = self.next().await?.unwrap_or_default();
        if self.body.is_end_stream() && fits(first.len()) {
            return Ok(first);
        }
        let announced = self.bytes_left.min(self.body.size_hint().lower() as usize);
        let mut all = Vec::with_capacity(first.len() + announced);
        let mut next = Some(first);
        while let Some(bytes) = next {
            if !fits(all.len() + bytes.len()) {
                return Err(Fault::TooLarge);
            }
            all.extend_from_slice(&bytes);
            drop(bytes);
            next = self.next().await?;
        }
        Ok(all.into())
    }
}

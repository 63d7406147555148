//! The text that is held back in each stream, between its pieces.

use std::time::{Duration, Instant};

use lru::LruCache;
use parking_lot::Mutex;
use praisonai_plugin_api::Text;
use praisonai_scanner::Stream;

/// Past this many streams, a new one fails. Evicting a live one could leak half of a match.
const MAX_STREAMS: usize = 50_000;
/// A stream that has been quiet for this long has lost its host, and is forgotten.
const ABANDONED: Duration = Duration::from_secs(3600);

pub(crate) struct Streams(Mutex<LruCache<Text, (Instant, Stream)>>);

impl Default for Streams {
    fn default() -> Self {
        Self(Mutex::new(LruCache::unbounded()))
    }
}

impl Streams {
    /// Takes a stream out, so that no lock is held while it works.
    pub fn take(&self, id: &str, last: bool) -> Result<Stream, &'static str> {
        let mut streams = self.0.lock();
        if let Some((_, stream)) = streams.pop(id) {
            return Ok(stream);
        }
        while streams.peek_lru().is_some_and(|(_, (seen, _))| seen.elapsed() > ABANDONED) {
            streams.pop_lru();
        }
        if !last && streams.len() >= MAX_STREAMS {
            return Err("too many answers are streaming at once");
        }
        Ok(Stream::default())
    }

    pub fn put(&self, id: &str, stream: Stream) {
        self.0.lock().put(id.into(), (Instant::now(), stream));
    }
}

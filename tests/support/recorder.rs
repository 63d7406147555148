//! Notes what happened, in order, from closures on any thread.

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;

/// A list of lines that its clones share.
#[derive(Clone, Default)]
pub struct Recorder(Arc<Mutex<Vec<String>>>);

impl Recorder {
    /// Adds a line.
    pub fn note(&self, line: impl ToString) {
        self.0.lock().push(line.to_string());
    }

    /// The lines since the last call.
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock())
    }

    /// Runs `work`, noting this thread's `tracing` events.
    pub fn logging<T>(&self, work: impl FnOnce() -> T) -> T {
        let recorder = self.clone();
        let subscriber = tracing_subscriber::fmt()
            .without_time()
            .with_ansi(false)
            .with_writer(move || recorder.clone());
        tracing::subscriber::with_default(subscriber.finish(), work)
    }
}

impl io::Write for Recorder {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.note(String::from_utf8_lossy(line).trim());
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

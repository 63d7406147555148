//! Writes a server's log on a thread of its own, so that a full stderr pipe stalls no request.

use std::io::{self, Write};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{mem, thread};

/// Past this many waiting bytes, lines are counted and dropped.
const MAX_BYTES: usize = 4 << 20;
/// The pause after each write, so that under load many lines go out together.
const PAUSE: Duration = Duration::from_millis(5);
/// How long a process that is ending waits for its log to be read.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

struct State {
    lines: Vec<u8>,
    dropped: u64,
    /// Whether the thread has nothing to write, and waits to be woken.
    is_idle: bool,
}

static STATE: Mutex<State> = Mutex::new(State { lines: Vec::new(), dropped: 0, is_idle: true });
static CHANGED: Condvar = Condvar::new();

/// Takes one whole line in each write.
pub struct Queue;

impl Write for Queue {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut state = state();
        if state.lines.len() < MAX_BYTES {
            state.lines.extend_from_slice(line);
        } else {
            state.dropped += 1;
        }
        if mem::take(&mut state.is_idle) {
            CHANGED.notify_all();
        }
        Ok(line.len())
    }

    /// Waits until every line is written, or the timeout passes.
    fn flush(&mut self) -> io::Result<()> {
        drop(CHANGED.wait_timeout_while(state(), FLUSH_TIMEOUT, |state| !state.is_idle));
        Ok(())
    }
}

pub fn start() {
    thread::spawn(|| {
        loop {
            let waiting = CHANGED.wait_while(state(), |state| state.is_idle);
            let mut waiting = waiting.unwrap_or_else(PoisonError::into_inner);
            let (lines, dropped) = (mem::take(&mut waiting.lines), mem::take(&mut waiting.dropped));
            waiting.is_idle = lines.is_empty();
            drop(waiting);
            if lines.is_empty() {
                CHANGED.notify_all();
                continue;
            }
            // If stderr is closed, there is nobody to tell.
            _ = io::stderr().write_all(&lines);
            if dropped > 0 {
                tracing::warn!(dropped, "log lines were dropped, as stderr was not being read");
            }
            thread::sleep(PAUSE);
        }
    });
}

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

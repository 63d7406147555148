//! The signals that ask a server to stop.

use std::io;

/// Starts listening, and returns a function that waits for the next signal and gives its name.
/// Call it inside a tokio runtime.
#[cfg(unix)]
pub fn listen() -> io::Result<impl AsyncFnMut() -> &'static str + Send> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move || {
        tokio::select! {
            _ = terminate.recv() => "SIGTERM",
            _ = interrupt.recv() => "SIGINT",
        }
    })
}

#[cfg(windows)]
pub fn listen() -> io::Result<impl AsyncFnMut() -> &'static str + Send> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move || {
        interrupt.recv().await;
        "Ctrl-C"
    })
}

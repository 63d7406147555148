//! When a hook blocks, the agent shows its model all of stderr. So whatever we and the plugins print
//! is held back until we know the answer.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Seek, Write};
use std::path::Path;
use std::sync::Mutex;

/// At this size the log is moved aside, in place of the one before it.
const MAX_LOG_BYTES: u64 = 4 << 20;

/// The real stderr, and the file that stands in for it.
static HELD: Mutex<Option<(File, File)>> = Mutex::new(None);

/// Holds back stdout and stderr, unless a person is reading them.
pub fn hold() {
    if !io::stderr().is_terminal()
        && let Ok(mut held) = HELD.lock()
    {
        *held = redirect().ok();
    }
}

/// Gives stderr back, and returns what was held if there is any.
pub fn release() -> Option<File> {
    let _ = io::stdout().flush();
    let (stderr, mut held) = HELD.lock().ok()?.take()?;
    restore(&stderr).ok()?;
    (held.stream_position().ok()? > 0).then(|| held.rewind().ok().map(|()| held))?
}

/// Adds what was held to `hook.log` in `dir`.
pub fn keep(mut held: File, dir: &Path) -> io::Result<()> {
    let path = dir.join("hook.log");
    if fs::metadata(&path).is_ok_and(|log| log.len() > MAX_LOG_BYTES) {
        fs::rename(&path, dir.join("hook.log.1"))?;
    }
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    io::copy(&mut held, &mut options.create(true).append(true).open(path)?).map(drop)
}

#[cfg(unix)]
fn redirect() -> io::Result<(File, File)> {
    use std::os::fd::AsFd;

    let (stderr, held) = (io::stderr().as_fd().try_clone_to_owned()?, scratch_file()?);
    rustix::stdio::dup2_stdout(&held)?;
    rustix::stdio::dup2_stderr(&held)?;
    Ok((stderr.into(), held))
}

#[cfg(unix)]
fn scratch_file() -> io::Result<File> {
    // A file on a disk takes much longer to make and to remove.
    #[cfg(target_os = "linux")]
    if let Ok(memory) = rustix::fs::memfd_create("stderr", rustix::fs::MemfdFlags::CLOEXEC) {
        return Ok(memory.into());
    }
    tempfile::tempfile()
}

#[cfg(unix)]
fn restore(stderr: &File) -> io::Result<()> {
    Ok(rustix::stdio::dup2_stderr(stderr)?)
}

#[cfg(not(unix))]
fn redirect() -> io::Result<(File, File)> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(not(unix))]
fn restore(_stderr: &File) -> io::Result<()> {
    Ok(())
}

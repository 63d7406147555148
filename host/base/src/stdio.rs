//! Hides standard input and output from plugins while they carry a protocol.
#![cfg_attr(windows, allow(unsafe_code))]

use std::fs::File;
use std::io::{self, Write};

/// The process's original standard input and output. No child process inherits them.
#[derive(Debug)]
pub struct Reserved {
    /// The former standard input.
    pub input: File,
    /// The former standard output, unbuffered.
    pub output: File,
}

/// Takes standard input and output for the caller alone. From then on, whatever else in the process
/// prints goes to standard error, and whatever reads finds the input empty.
///
/// Call it once, before any plugin loads and before anything has read standard input.
pub fn reserve() -> io::Result<Reserved> {
    io::stdout().flush()?;
    redirect(true)
}

/// The same for standard output alone, for a command that prints a result and may ask the user.
pub fn reserve_output() -> io::Result<File> {
    io::stdout().flush()?;
    Ok(redirect(false)?.output)
}

#[cfg(unix)]
fn redirect(empties_input: bool) -> io::Result<Reserved> {
    use std::os::fd::AsFd;

    let reserved = Reserved {
        input: io::stdin().as_fd().try_clone_to_owned()?.into(),
        output: io::stdout().as_fd().try_clone_to_owned()?.into(),
    };
    if empties_input {
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    }
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok(reserved)
}

#[cfg(windows)]
fn redirect(empties_input: bool) -> io::Result<Reserved> {
    use std::ffi::{c_char, c_int};
    use std::os::windows::io::AsHandle;

    // In a console program these move the system's standard handles too, which Rust goes by.
    unsafe extern "C" {
        fn _open(path: *const c_char, flags: c_int, ...) -> c_int;
        fn _dup2(from: c_int, to: c_int) -> c_int;
    }

    let reserved = Reserved {
        input: io::stdin().as_handle().try_clone_to_owned()?.into(),
        output: io::stdout().as_handle().try_clone_to_owned()?.into(),
    };
    // SAFETY: the path ends in a NUL, and no Rust value owns the two handles that are closed.
    let moved = unsafe {
        let empty_input = || {
            let nothing = _open(c"NUL".as_ptr(), 0);
            nothing >= 0 && _dup2(nothing, 0) == 0
        };
        (!empties_input || empty_input()) && _dup2(2, 1) == 0
    };
    moved.then_some(reserved).ok_or_else(|| io::Error::other("can't redirect standard output"))
}

//! A terminal, for commands that ask only a person.

use std::fs::File;
use std::io::Write;
use std::process::Command;

use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};

use crate::scratch::Ran;

/// A terminal at which `typed` is waiting to be read: the person's end, and the program's.
pub fn open(typed: &str) -> (File, File) {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let mut keyboard = File::from(openpt(flags).unwrap());
    unlockpt(&keyboard).unwrap();
    let terminal = File::from(ioctl_tiocgptpeer(&keyboard, flags).unwrap());
    keyboard.write_all(typed.as_bytes()).unwrap();
    (keyboard, terminal)
}

/// Runs `command` with a terminal as its stdin and stderr, and answers its questions with `typed`.
pub fn answer(command: &mut Command, typed: &str) -> Ran {
    let (_keyboard, terminal) = open(typed);
    Ran::of(command.stdin(terminal.try_clone().unwrap()).stderr(terminal))
}

//! A child process that serves on loopback for the length of a test.

use std::fs;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

/// Long enough for a busy machine; only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(90);

/// A port on loopback that nothing listens on.
pub fn free_port() -> u16 {
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port()
}

/// Waits until `happened` holds.
#[track_caller]
pub fn eventually(what: &str, mut happened: impl FnMut() -> bool) {
    let started = Instant::now();
    while !happened() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A process that is killed on drop. Its children are not, so run nginx with `master_process off`.
pub struct Server {
    /// The process, for signals and its exit status.
    pub child: Child,
    /// Where it listens.
    pub port: u16,
    output: NamedTempFile,
}

impl Server {
    /// Starts a command, and waits until it listens on `port`.
    #[track_caller]
    pub fn start(command: &mut Command, port: u16) -> Self {
        let output = NamedTempFile::new().unwrap();
        let file = || output.as_file().try_clone().unwrap();
        let child = command.stdin(Stdio::null()).stdout(file()).stderr(file()).spawn().unwrap();
        let mut server = Self { child, port, output };
        server.wait("it listens", |_| TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok());
        server
    }

    /// Its address, followed by `path`.
    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// What it has written to standard output and standard error.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.output).unwrap()).into_owned()
    }

    /// Waits until it has written `phrase`.
    #[track_caller]
    pub fn await_output(&mut self, phrase: &str) {
        self.wait(&format!("it says {phrase:?}"), |server| server.output().contains(phrase));
    }

    #[track_caller]
    fn wait(&mut self, what: &str, happened: impl Fn(&Self) -> bool) {
        eventually(what, || {
            let ended = self.child.try_wait().unwrap();
            let happened = happened(self);
            assert!(happened || ended.is_none(), "the server ended with {ended:?}");
            happened
        });
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("The server on port {} wrote:\n{}", self.port, self.output());
        }
    }
}

//! One worker process, as its host sees it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, PipeReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Child, Command, ExitStatus};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use praisonai_plugin_abi::{Call, Handler, Reply};
use rustix::process::{Pid, Signal, kill_process_group};

use super::control::{Control, MAX_CALLBACK_LANES, Purpose, socket_pair};
use super::lane::{Fault, Lane};
use super::launch::{Launch, NO_THREAD};
use super::wire::Envelope;

/// Lanes beyond this many are closed after use, and their threads in the worker end.
const MAX_IDLE_LANES: usize = 32;
/// A longer line of a sandboxed plugin's printing is passed on in pieces.
const MAX_LINE: u64 = 64 << 10;

/// Dropping it kills the worker and the programs that it has started.
pub(super) struct Process {
    life: Arc<Life>,
    idle: Mutex<Vec<Lane>>,
    keeper: Option<JoinHandle<()>>,
}

/// What a process shares with the thread that keeps it.
struct Life {
    child: Mutex<Child>,
    ending: OnceLock<Option<ExitStatus>>,
    control: Control,
    host: Arc<Handler>,
}

impl Process {
    pub(super) fn spawn(launch: &Launch) -> io::Result<Self> {
        let (control, far) = socket_pair()?;
        control.set_write_timeout(Some(launch.settings.hook_timeout))?;
        let control = Control(control);
        control.hand_over(Purpose::LIBRARY, launch.image.file().as_fd())?;

        let mut command = launch.command();
        command.stdin(OwnedFd::from(far)).stdout(io::stderr());
        // With the host's own stderr, a plugin could read the terminal or truncate the log.
        let printing = launch.is_sandboxed().then(|| pipe_output(&mut command)).transpose()?;

        // Linux sends the signal for a parent's death when the spawning *thread* ends, so the
        // worker is spawned by one that outlives it.
        let (host, (report, spawned)) = (launch.host.clone(), mpsc::channel());
        let keeper = thread::Builder::new().name("plugin-keeper".into()).spawn(move || {
            let life = command.spawn().map(|child| {
                Arc::new(Life { child: child.into(), ending: OnceLock::new(), control, host })
            });
            drop(command);
            let kept = life.as_ref().ok().cloned();
            let _ = report.send(life);
            kept.inspect(|life| life.keep());
            printing.map(JoinHandle::join);
        })?;
        let life = spawned.recv().map_err(io::Error::other)??;
        Ok(Self { life, idle: Mutex::default(), keeper: Some(keeper) })
    }

    /// Makes a call on a lane of its own. The outer error says that there is none to be had.
    pub(super) fn call(
        &self,
        export: u32,
        call: &Call<'_>,
        timeout: Duration,
    ) -> io::Result<Result<Option<Reply>, Fault>> {
        let idle = self.idle.lock().pop();
        let mut lane = match idle.map_or_else(|| self.life.control.open_lane(Purpose::CALLS), Ok) {
            Ok(lane) => lane,
            Err(error) => return fault_behind(error).map(Err),
        };
        let envelope = Envelope { export, log_level: praisonai_host_runtime::log_level() as u8 };
        let deadline = Some(Instant::now() + timeout);
        let reply = lane.call(envelope, call, deadline, |call| self.life.host.call(call));
        if matches!(&reply, Ok(Some(reply)) if reply.status == NO_THREAD) {
            return Err(io::Error::other(
                "it has no room for another thread; if it is sandboxed, raise `memory_mb`",
            ));
        }
        if matches!(reply, Ok(_) | Err(Fault::Unsendable(_))) {
            let mut idle = self.idle.lock();
            if idle.len() < MAX_IDLE_LANES {
                idle.push(lane);
            }
        }
        Ok(reply)
    }

    pub(super) fn has_ended(&self) -> bool {
        self.life.ending.get().is_some()
    }

    /// Kills the worker, unless it has died, and tells how it ended.
    pub(super) fn end(&self) -> String {
        self.life.end().map_or("its worker died".into(), |how| format!("its worker died ({how})"))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.life.end();
        self.keeper.take().map(JoinHandle::join);
    }
}

impl Life {
    /// Opens lanes for the plugin's own threads, until the worker is gone.
    fn keep(&self) {
        for _ in (0..=MAX_CALLBACK_LANES).take_while(|_| self.control.is_asked_for_lane()) {
            if let Err(error) = self.serve_callbacks() {
                tracing::debug!("A worker got no lane for its calls to the host: {error}");
            }
        }
        self.end();
    }

    fn serve_callbacks(&self) -> io::Result<()> {
        let (mut lane, host) = (self.control.open_lane(Purpose::CALLBACKS)?, self.host.clone());
        let serve = move || {
            while let Some(request) = lane.next_request()
                && lane.reply(host.call(&request.call()).as_ref(), None).is_ok()
            {}
        };
        thread::Builder::new().name("plugin-callbacks".into()).spawn(serve).map(drop)
    }

    fn end(&self) -> Option<ExitStatus> {
        *self.ending.get_or_init(|| {
            // The worker leads a group, whose number is not reused until the worker is waited for.
            let mut child = self.child.lock();
            let _ = child.kill();
            let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
            let _ = self.control.0.shutdown(Shutdown::Both);
            child.wait().ok()
        })
    }
}

/// The worker's fault, if it is to blame that a lane could not be handed over.
fn fault_behind(error: io::Error) -> io::Result<Fault> {
    use io::ErrorKind::{BrokenPipe, ConnectionReset, NotConnected, WouldBlock};
    match error.kind() {
        BrokenPipe | ConnectionReset | NotConnected => Ok(Fault::Undelivered),
        WouldBlock => Ok(Fault::TimedOut),
        _ => Err(error),
    }
}

/// Sends the command's output through a thread, which ends when the command does.
fn pipe_output(command: &mut Command) -> io::Result<JoinHandle<()>> {
    let (reader, writer) = io::pipe()?;
    command.stdout(writer.try_clone()?).stderr(writer);
    let stderr = File::from(io::stderr().as_fd().try_clone_to_owned()?);
    thread::Builder::new().name("plugin-output".into()).spawn(move || relay(reader, stderr))
}

/// Copies lines without their control codes.
fn relay(from: PipeReader, mut to: File) {
    let (mut from, mut line) = (BufReader::new(from), Vec::new());
    while let Ok(1..) = from.by_ref().take(MAX_LINE).read_until(b'\n', &mut line) {
        let is_control = |it: char| it.is_control() && !matches!(it, '\n' | '\t');
        let _ = to.write_all(String::from_utf8_lossy(&line).replace(is_control, "").as_bytes());
        line.clear();
    }
}

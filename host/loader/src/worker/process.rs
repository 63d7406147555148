//! One worker process, as its host sees it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, PipeReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use praisonai_host_process::Group;
use praisonai_plugin_abi::{Call, Handler, Reply};
use praisonai_plugin_api::glue::service;

use super::Guest;
use super::control::{Control, MAX_CALLBACK_LANES, Purpose};
use super::lane::{Fault, Lane};
use super::launch::{Launch, NO_THREAD};
use super::nested::{NestedCalls, is_repeatable};
use super::socket::socket_pair;
use super::stopwatch::Stopwatch;
use super::wire::Envelope;

/// Lanes beyond this many are closed after use, and their threads in the worker end.
const MAX_IDLE_LANES: usize = 32;
/// A longer line of a sandboxed plugin's printing is passed on in pieces.
const MAX_LINE: u64 = 64 << 10;
/// The most time with the model that is not counted, so that a plugin that keeps asking still ends.
const MAX_MODEL_TIME: Duration = Duration::from_secs(300);

/// How long a call may take, and the setting that says so.
#[derive(Clone, Copy)]
pub(super) struct Limit(pub(super) Duration, pub(super) &'static str);

/// Why a call got no reply.
#[derive(Default)]
pub(super) struct Failure {
    pub(super) cause: String,
    /// Whether the worker has died, hung or broken the protocol.
    pub(super) is_worker_lost: bool,
    /// Whether the plugin never saw the call.
    pub(super) is_undelivered: bool,
    /// Whether something else than this call may be to blame.
    pub(super) may_be_bystander: bool,
}

impl Failure {
    pub(super) fn new(cause: String) -> Self {
        Self { cause, ..Self::default() }
    }
}

/// Dropping it kills the worker and the programs that it has started.
pub(super) struct Process {
    shared: Arc<Shared>,
    idle: Mutex<Vec<Lane>>,
    keeper: Option<JoinHandle<()>>,
    in_flight: AtomicUsize,
    has_hung: AtomicBool,
}

/// What a process shares with the thread that keeps it.
struct Shared {
    group: Group,
    ending: OnceLock<Option<ExitStatus>>,
    control: Control,
    host: Arc<Handler>,
    is_sandboxed: bool,
    /// How often the plugin's own threads have had the host do what must not be done twice.
    background_calls: Arc<AtomicUsize>,
    /// How long those threads have waited for the model, perhaps on behalf of a call.
    background_model_time: Arc<Stopwatch>,
}

impl Process {
    pub(super) fn spawn(launch: &Launch) -> io::Result<Self> {
        let (control, far) = socket_pair()?;
        control.set_write_timeout(Some(launch.settings.hook_timeout))?;
        let control = Control(control);
        if let Guest::Library(image) = &launch.guest {
            control.hand_over(Purpose::LIBRARY, image.file().as_fd())?;
        }

        let mut command = launch.command();
        command.stdin(OwnedFd::from(far)).stdout(io::stderr());
        // With the host's own stderr, a plugin could read the terminal or truncate the log.
        let printing = launch.is_sandboxed().then(|| pipe_output(&mut command)).transpose()?;

        // Linux sends the signal for a parent's death when the spawning *thread* ends, so the
        // worker is spawned by one that outlives it.
        let (host, (report, spawned)) = (launch.host.clone(), mpsc::channel());
        let is_sandboxed = launch.is_sandboxed();
        let keeper = thread::Builder::new().name("plugin-keeper".into()).spawn(move || {
            // In a session of its own, it outlasts a Ctrl-C, after which the host still calls it.
            let shared = Group::spawn_session(command).map(|group| {
                let (ending, background_calls, background_model_time) = Default::default();
                Arc::new(Shared {
                    group,
                    ending,
                    control,
                    host,
                    is_sandboxed,
                    background_calls,
                    background_model_time,
                })
            });
            let kept = shared.as_ref().ok().cloned();
            let _ = report.send(shared);
            kept.inspect(|shared| shared.keep());
            printing.map(JoinHandle::join);
        })?;
        let shared = spawned.recv().map_err(io::Error::other)??;
        let (idle, in_flight, has_hung) = Default::default();
        Ok(Self { shared, idle, keeper: Some(keeper), in_flight, has_hung })
    }

    pub(super) fn call(
        &self,
        export: u32,
        call: &Call<'_>,
        limit: Limit,
        nested: &mut NestedCalls,
    ) -> Result<Option<Reply>, Failure> {
        let background_calls = || self.shared.background_calls.load(Ordering::SeqCst);
        let before = background_calls();
        nested.begin_attempt();
        self.in_flight.fetch_add(1, Ordering::SeqCst);
        let called = self.call_on_lane(export, call, limit.0, nested);
        let called = called
            .map_err(|error| Failure::new(format!("its worker can't take the call: {error}")))
            .and_then(|reply| reply.map_err(|fault| self.explain(fault, limit)));
        self.in_flight.fetch_sub(1, Ordering::SeqCst);
        if background_calls() != before {
            nested.note_unseen_call();
        }
        match called {
            Ok(_) if nested.has_diverged() => Err(Failure::new(
                "its worker was lost, and a second try made other calls to the host".into(),
            )),
            called => called,
        }
    }

    fn explain(&self, fault: Fault, Limit(timeout, setting): Limit) -> Failure {
        let is_undelivered = fault == Fault::Undelivered;
        let (cause, may_be_bystander) = match fault {
            Fault::Unsendable(refusal) => {
                return Failure::new(format!("the call can't go to its worker: it {refusal}"));
            }
            Fault::Undelivered | Fault::Closed => (self.end(), true),
            // It may have waited for a lock that a hung call holds.
            Fault::TimedOut => (
                format!("it timed out after {} s (`{setting}`)", timeout.as_secs_f64()),
                self.has_hung.swap(true, Ordering::SeqCst)
                    || self.in_flight.load(Ordering::SeqCst) > 1,
            ),
            Fault::Refused(refusal) => (format!("its worker sent a message that {refusal}"), false),
        };
        Failure { cause, is_worker_lost: true, is_undelivered, may_be_bystander }
    }

    /// Makes a call on a lane of its own. The outer error says that there is none to be had.
    fn call_on_lane(
        &self,
        export: u32,
        call: &Call<'_>,
        timeout: Duration,
        nested: &mut NestedCalls,
    ) -> io::Result<Result<Option<Reply>, Fault>> {
        let idle = self.idle.lock().pop();
        let mut lane = match idle.map_or_else(|| self.shared.control.open_lane(Purpose::CALLS), Ok)
        {
            Ok(lane) => lane,
            Err(error) => return fault_behind(error).map(Err),
        };
        let envelope = Envelope { export, log_level: praisonai_host_runtime::log_level() as u8 };
        let (own, background) = (Stopwatch::default(), &self.shared.background_model_time);
        let (end, earlier) = (Instant::now() + timeout, background.elapsed());
        let deadline =
            || end + (own.elapsed() + background.elapsed() - earlier).min(MAX_MODEL_TIME);
        let reply = lane.call(envelope, call, Some(&deadline), |asked| {
            let refusal = self.shared.is_sandboxed.then(|| refuse_prying(asked, Some(call)));
            refusal
                .flatten()
                .or_else(|| timing_model(&own, asked, || nested.serve(&self.shared.host, asked)))
        });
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
        self.shared.ending.get().is_some()
    }

    /// The status with which the worker has exited, if it has.
    pub(super) fn exit_code(&self) -> Option<i32> {
        self.shared.ending.get()?.as_ref()?.code()
    }

    /// Kills the worker, unless it has died, and tells how it ended.
    pub(super) fn end(&self) -> String {
        self.shared.end().map_or("its worker died".into(), |how| format!("its worker died ({how})"))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.shared.end();
        self.keeper.take().map(JoinHandle::join);
    }
}

impl Shared {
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
        let (count, is_sandboxed) = (self.background_calls.clone(), self.is_sandboxed);
        let model_time = self.background_model_time.clone();
        let serve = move || {
            while let Some(request) = lane.next_request() {
                let call = request.call();
                count.fetch_add(usize::from(!is_repeatable(&call)), Ordering::SeqCst);
                let refusal = is_sandboxed.then(|| refuse_prying(&call, None)).flatten();
                let reply =
                    refusal.or_else(|| timing_model(&model_time, &call, || host.call(&call)));
                if lane.reply(reply.as_ref(), None).is_err() {
                    return;
                }
            }
        };
        thread::Builder::new().name("plugin-callbacks".into()).spawn(serve).map(drop)
    }

    fn end(&self) -> Option<ExitStatus> {
        *self.ending.get_or_init(|| {
            let ending = self.group.kill().ok();
            let _ = self.control.0.shutdown(Shutdown::Both);
            ending
        })
    }
}

/// Serves a call, and adds its time to `model_time` if it is a question to the model.
fn timing_model<T>(model_time: &Stopwatch, asked: &Call<'_>, serve: impl FnOnce() -> T) -> T {
    if asked.name() == service::ASK_MODEL { model_time.time(serve) } else { serve() }
}

/// The host expands globs to find a call's effects. So a sandboxed plugin that could ask about a
/// call of its own making could list any folder.
fn refuse_prying(asked: &Call<'_>, serving: Option<&Call<'_>>) -> Option<Reply> {
    const TOOL_INPUT: usize = 2;
    let is_about = |serving: &Call<'_>| {
        (asked.field(0), asked.field(1), asked.context())
            == (serving.field(0), serving.field(TOOL_INPUT), serving.context())
    };
    (asked.name() == service::EFFECTS && !serving.is_some_and(is_about)).then(|| {
        Reply::failed("a sandboxed hook is told only of the call that it judges, on its own thread")
    })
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

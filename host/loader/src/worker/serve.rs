//! The worker's `main`.

use std::cell::{Cell, RefCell};
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::mem::ManuallyDrop;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use parking_lot::{Condvar, Mutex};
use praisonai_plugin_abi::{Call, Export, Handler, Instance, List, Map, Reply, Status};
use praisonai_plugin_api::glue::service;
use rustix::process::{Signal, getegid, geteuid, getgid, getpid, getuid, kill_process_group};

use super::control::{Control, MAX_CALLBACK_LANES, Purpose};
use super::lane::{Fault, Lane};
use super::launch::{FLAG, NO_THREAD, STOP, Setup};
use super::sandbox;
use super::wire::Envelope;
use crate::library;

/// The stack on which hooks and tools run.
const STACK: usize = 4 << 20;
/// How long one of the plugin's own threads waits for a lane. A loop of calls would wait for ever.
const LANE_TIMEOUT: Duration = Duration::from_secs(30);

thread_local! {
    /// The lane that this thread serves. The plugin's calls to the host go back along it, so that
    /// the host answers them on the thread that is calling.
    ///
    /// It has no destructor, since `exit` would run that first: the host would see the lane close,
    /// kill the worker, and report its own signal in place of the exit status.
    static LANE: RefCell<Option<ManuallyDrop<Lane>>> = const { RefCell::new(None) };
    static LOG_LEVEL: Cell<Option<u8>> = const { Cell::new(None) };
}

struct Server {
    control: Control,
    exports: ArcSwap<Vec<Export>>,
    callbacks: Mutex<Callbacks>,
    lane_is_free: Condvar,
}

/// The lanes of the plugin's own threads.
#[derive(Default)]
struct Callbacks {
    idle: Vec<Lane>,
    asked_for: usize,
}

/// Serves a library until the host goes.
pub(super) fn run(flag: &OsStr) -> ! {
    check(flag);
    end(serve_library())
}

/// Serves a Python plugin until the host goes.
pub(super) fn run_python(
    flag: &OsStr,
    folders: Vec<PathBuf>,
    start: impl FnOnce(&Map, Map) -> Result<Instance, Reply>,
) -> ! {
    check(flag);
    end(serve_python(folders, start))
}

fn check(flag: &OsStr) {
    if flag != FLAG {
        refuse("it is of another version than its host; update the one or the other");
    }
    // Whoever starts a worker chooses the code that it runs.
    if (getuid(), getgid()) != (geteuid(), getegid()) {
        refuse("it is set-user-ID or set-group-ID");
    }
}

fn refuse(cause: &str) -> ! {
    eprintln!("This program can't be a plugin's worker: {cause}.");
    std::process::exit(2)
}

/// Ends the worker, and every program that the plugin has started.
fn end(served: io::Result<()>) -> ! {
    if let Err(error) = served {
        eprintln!("A plugin's worker stopped: {error}");
    }
    let _ = kill_process_group(getpid(), Signal::KILL);
    std::process::exit(1)
}

fn serve_library() -> io::Result<()> {
    let server = Server::connect()?;
    let (_, library) = server.control.take().ok_or_else(no_host)?;
    let (lane, setup, options) = server.await_start()?;
    let by_descriptor = || PathBuf::from(format!("/proc/self/fd/{}", library.as_raw_fd()));
    let (own_files, path) = setup.place.unwrap_or_else(|| (by_descriptor(), by_descriptor()));
    // A sandbox binds the thread that enters it and those that it starts, so this comes first.
    let confined = setup.sandbox.map_or(Ok(()), |grants| sandbox::enter(&grants, &own_files));
    spawn(move || server.start(lane, confined, || server.open(&path, options)))?;
    server.take_lanes();
    Ok(())
}

/// The plugin starts on the main thread, since only there may Python code set a signal's handler.
fn serve_python(
    folders: Vec<PathBuf>,
    start: impl FnOnce(&Map, Map) -> Result<Instance, Reply>,
) -> io::Result<()> {
    let server = Server::connect()?;
    let (lane, setup, options) = server.await_start()?;
    let confined = setup.sandbox.map_or(Ok(()), |mut grants| {
        grants.read.extend(folders.into_iter().filter(|folder| folder.exists()));
        sandbox::enter(&grants, Path::new("/dev/null"))
    });
    spawn(move || {
        server.take_lanes();
        end(Ok(()))
    })?;
    server.start(lane, confined, || start(&setup.python, options));
    loop {
        thread::park();
    }
}

fn no_host() -> io::Error {
    io::Error::other("no host is talking to it")
}

impl Server {
    /// Takes the host's socket from stdin, so that the plugin can't read from it.
    fn connect() -> io::Result<&'static Self> {
        let control = Control(io::stdin().as_fd().try_clone_to_owned()?.into());
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
        let (exports, callbacks, lane_is_free) = Default::default();
        Ok(Box::leak(Box::new(Self { control, exports, callbacks, lane_is_free })))
    }

    /// The first lane, and what its first call holds: the setup and the plugin's options.
    fn await_start(&self) -> io::Result<(Lane, Setup, Map)> {
        let mut lane = lane_of(self.control.take().ok_or_else(no_host)?.1);
        let start = lane.next_request().ok_or_else(no_host)?;
        let setup = start.call().field(0).decode().map_err(io::Error::other)?;
        Ok((lane, setup, start.call().field(1).as_object().cloned().unwrap_or_default()))
    }

    /// Starts the plugin, answers the first call with what it exports, and goes on serving `lane`.
    fn start(
        &self,
        lane: Lane,
        confined: Result<(), String>,
        instantiate: impl FnOnce() -> Result<Instance, Reply>,
    ) {
        LANE.set(Some(ManuallyDrop::new(lane)));
        let started =
            confined.map_err(Reply::failed).and_then(|()| instantiate()).map(|instance| {
                let records: List = instance.exports.iter().map(|it| it.record.clone()).collect();
                self.exports.store(Arc::new(instance.exports.into_iter().collect()));
                Reply::answer(Map::from([("records", records)]).with("about", instance.about))
            });
        reply(Some(&started.unwrap_or_else(|failure| failure)));
        self.answer_calls();
    }

    /// The thread that does this runs nothing of the plugin's, so it notices when the host has gone.
    fn take_lanes(&'static self) {
        while let Some((purpose, socket)) = self.control.take() {
            if purpose == Purpose::CALLBACKS {
                self.release(lane_of(socket));
                continue;
            }
            let spawned = socket.try_clone().and_then(|socket| {
                spawn(move || {
                    LANE.set(Some(ManuallyDrop::new(lane_of(socket))));
                    self.answer_calls();
                })
            });
            if spawned.is_err() {
                lane_of(socket).turn_away(&Reply::new(NO_THREAD, ""));
            }
        }
    }

    fn open(&'static self, library: &Path, options: Map) -> Result<Instance, Reply> {
        let module =
            library::open_copy(library).map_err(|error| Reply::failed(error.to_string()))?;
        let host = Handler::new(|call| {
            self.call_host(call).unwrap_or_else(|fault| {
                Some(Reply::failed(match fault {
                    Fault::Unsendable(refusal) => format!("the call {refusal}"),
                    _ => "the host is out of reach".into(),
                }))
            })
        });
        let instance = module.instantiate()(host, options).into_result();
        instance.map_err(|failure| Reply { status: Status::DENY, ..failure })
    }

    fn answer_calls(&self) {
        while let Some(request) = LANE.with_borrow_mut(|lane| lane.as_mut()?.next_request()) {
            let Envelope { export, log_level } = request.envelope;
            LOG_LEVEL.set(Some(log_level));
            if export == STOP {
                self.exports.store(Arc::default());
            }
            let answer = match self.exports.load().get(export as usize) {
                Some(export) => export.handler.call(&request.call()),
                None => Some(Reply::failed("it has stopped")),
            };
            reply(answer.as_ref());
        }
        drop(LANE.take().map(ManuallyDrop::into_inner));
    }

    fn call_host(&self, call: &Call<'_>) -> Result<Option<Reply>, Fault> {
        if let (service::LOG_LEVEL, Some(level)) = (call.name(), LOG_LEVEL.get()) {
            return Ok(Some(Reply::answer(level)));
        }
        let send = |lane: &mut Lane| lane.call(Envelope::default(), call, None, |_| None);
        if let Some(reply) = LANE.with_borrow_mut(|lane| lane.as_deref_mut().map(send)) {
            return reply;
        }
        let mut lane = self.borrow_lane().ok_or(Fault::TimedOut)?;
        let reply = send(&mut lane);
        self.release(lane);
        reply
    }

    fn borrow_lane(&self) -> Option<Lane> {
        let mut callbacks = self.callbacks.lock();
        if callbacks.idle.is_empty() && callbacks.asked_for < MAX_CALLBACK_LANES {
            callbacks.asked_for += 1;
            self.control.ask_for_lane().ok()?;
        }
        let deadline = Instant::now() + LANE_TIMEOUT;
        self.lane_is_free.wait_while_until(&mut callbacks, |it| it.idle.is_empty(), deadline);
        callbacks.idle.pop()
    }

    fn release(&self, lane: Lane) {
        self.callbacks.lock().idle.push(lane);
        self.lane_is_free.notify_one();
    }
}

/// If the host has given up on the call, the next read ends this thread.
fn reply(reply: Option<&Reply>) {
    LANE.with_borrow_mut(|lane| lane.as_mut().map(|lane| lane.reply(reply, None)));
}

fn lane_of(socket: OwnedFd) -> Lane {
    Lane::new(socket.into())
}

fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    thread::Builder::new().name("plugin".into()).stack_size(STACK).spawn(work).map(drop)
}

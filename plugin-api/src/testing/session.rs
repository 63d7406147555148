//! A host that runs for one harness, and the test's answers to it.

use std::cell::RefCell;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, Once, OnceLock};
use std::thread;

use praisonai_plugin_abi::{Call, Handler, Reply, Status};

use super::Report;
use super::pipe::{FORMAT, Pipe, lock};
use crate::glue::service;
use crate::{Context, Host, List, Map, Plugin, Value, logs};

/// The settings that a test has given its harness.
#[derive(Clone)]
pub(super) struct Setup {
    /// Each with its options. The first is the one under test.
    pub(super) plugins: Vec<(Plugin, Map)>,
    pub(super) builtins: Map,
    pub(super) context: Context,
    pub(super) approver: Option<Arc<Approver>>,
    pub(super) model: Option<Arc<Model>>,
    pub(super) cancels_after: Option<usize>,
}

type Approver = dyn Fn(&str) -> bool + Send + Sync;
type Model = dyn Fn(&str) -> Result<String, String> + Send + Sync;
type Lines = Arc<Mutex<Vec<String>>>;

/// What the plugins have done.
#[derive(Default)]
pub(super) struct Seen {
    pub(super) host: OnceLock<Host>,
    pub(super) reports: Mutex<Vec<Report>>,
    pub(super) logs: Lines,
}

pub(super) struct Session {
    pipe: Arc<Pipe>,
    child: Child,
    pub(super) seen: Arc<Seen>,
}

thread_local! {
    /// Where this thread's `tracing` events go while it waits for a host.
    static LOGS: RefCell<Option<Lines>> = const { RefCell::new(None) };
}

impl Session {
    pub(super) fn start(program: &Path, setup: &Setup) -> Result<Self, String> {
        let mut command = Command::new(program);
        command.args(["plugins", "harness"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().map_err(|error| {
            format!(
                "The harness can't start `{}`: {error}. It needs the `praisonai` command of the Rust \
                 plugin system. Install that from its release archive, and put it on PATH or name it \
                 in PRAISONAI_PROGRAM.",
                program.display()
            )
        })?;
        let (input, output) = child.stdout.take().zip(child.stdin.take()).expect("both are piped");
        let session = Self { pipe: Pipe::new(output), child, seen: Arc::default() };

        let (pipe, seen, answers) = (session.pipe.clone(), session.seen.clone(), setup.clone());
        session.pipe.set_root(Handler::new(move |call| answers.answer(call, &pipe, &seen)));
        let pipe = session.pipe.clone();
        thread::spawn(move || {
            pipe.listen(input)
                .unwrap_or_else(|cause| eprintln!("The host sent a bad line: {cause}"))
        });
        session.request("load", setup.describe())?;
        Ok(session)
    }

    pub(super) fn request(&self, name: &str, arguments: Map) -> Result<Value, String> {
        collect_logs();
        let outer = LOGS.replace(Some(self.seen.logs.clone()));
        let answer = self.pipe.request(name, arguments);
        LOGS.set(outer);
        answer.map_err(|failure| failure.message.into())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.request("shut_down", Map::new());
        self.pipe.close();
        let _ = self.child.wait();
    }
}

impl Setup {
    fn describe(&self) -> Map {
        let plugins = self.plugins.iter().map(|(plugin, options)| {
            let manifest = Value::encode(plugin.manifest()).expect("a manifest is JSON");
            Map::from([("manifest", manifest)]).with("options", options.clone())
        });
        Map::from([("format", FORMAT)])
            .with("plugins", List::from_iter(plugins))
            .with("builtins", self.builtins.clone())
    }

    fn answer(&self, call: &Call<'_>, pipe: &Arc<Pipe>, seen: &Seen) -> Option<Reply> {
        let asked = call.field(0);
        let question = asked["question"].as_str().unwrap_or_default();
        Some(match call.name() {
            "start" => self.start(asked, pipe, seen)?,
            "approve" => Reply::answer(self.approver.as_ref().is_some_and(|it| it(question))),
            "ask_model" => match &self.model {
                Some(model) => model(question).map_or_else(Reply::failed, Reply::answer),
                None => Reply::failed("this test has no model; give it one with `Harness::model`"),
            },
            "progress" => {
                lock(&seen.reports).push(asked.decode().ok()?);
                return None;
            }
            "is_cancelled" => {
                let reports = lock(&seen.reports).len();
                Reply::answer(self.cancels_after.is_some_and(|count| reports >= count))
            }
            other => Reply::failed(format!("this SDK's harness can't answer '{other}'")),
        })
    }

    fn start(&self, asked: &Value, pipe: &Arc<Pipe>, seen: &Seen) -> Option<Reply> {
        let (position, services) = (asked["plugin"].as_u64()?, asked["host"].as_u64()?);
        if position == 0 {
            seen.host.get_or_init(|| Host::new(pipe.handler(services)));
        }
        let (plugin, _) = self.plugins.get(usize::try_from(position).ok()?)?;
        let options = asked["options"].as_object()?.clone();
        Some(plugin.instantiate(pipe.handler(services), options).map_or_else(
            |failure| Reply { status: Status::FAILED, ..failure },
            |instance| {
                let exports = instance.exports.into_iter().map(|export| {
                    Map::from([("record", export.record)])
                        .with("handler", pipe.share(export.handler))
                });
                let exports = List::from_iter(exports);
                Reply::answer(Map::from([("about", instance.about)]).with("exports", exports))
            },
        ))
    }
}

/// Unless the test has a subscriber of its own, prints each event and notes it for its harness.
fn collect_logs() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        logs::forward_to(Host::new(Handler::new(|call| {
            LOGS.with_borrow(|logs| {
                let logs = logs.as_ref()?;
                if call.name() == service::LOG_LEVEL {
                    return Some(Reply::answer(logs::number(tracing::Level::DEBUG)));
                }
                let line = call.field(1).as_str()?;
                eprintln!("{line}");
                lock(logs).push(line.into());
                None
            })
        })));
    });
}

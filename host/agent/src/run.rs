//! What all parts of one run share.

use std::sync::{Arc, LazyLock};

use praisonai_host::payload::{Notification, OnError};
use praisonai_host::{Denial, Scope, Snapshot};
use praisonai_host_bundle::SessionState;
use praisonai_plugin_api::events::Payload;
use praisonai_plugin_api::{Context, List, Text};
use tokio::runtime::{Handle, Runtime};
use tokio_util::sync::CancellationToken;

use crate::bundle::Invoked;
use crate::{Error, Event};

pub(crate) type Listener = Arc<dyn Fn(Event) + Send + Sync>;

/// The runtime that drives the sockets and timers of all agents. It outlives any caller's, so
/// pooled connections do too. No hook ever runs on it.
pub fn runtime() -> &'static Handle {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        builder.worker_threads(1).thread_name("praisonai-io").enable_all();
        builder.build().expect("the system can start a thread")
    });
    RUNTIME.handle()
}

/// One run: the plugins that it sees from start to end, its scope, and its cancellation.
#[derive(Clone)]
pub struct Run {
    pub(crate) snapshot: Arc<Snapshot>,
    pub(crate) scope: Scope,
    pub(crate) cancellation: CancellationToken,
    pub(crate) listener: Option<Listener>,
    pub(crate) invoked: Invoked,
}

impl Run {
    /// A run that nobody watches or cancels.
    pub fn new(snapshot: Arc<Snapshot>, scope: Scope) -> Self {
        Self {
            snapshot,
            scope,
            cancellation: CancellationToken::new(),
            listener: None,
            invoked: Invoked::default(),
        }
    }

    /// Its plugins.
    pub fn snapshot(&self) -> &Arc<Snapshot> {
        &self.snapshot
    }

    /// What its events fire within.
    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    /// Blocks until a future is done, within the agents' [`runtime`]. If the run is cancelled
    /// first, the future is dropped.
    pub fn wait<T>(&self, future: impl Future<Output = T>) -> Result<T, Error> {
        self.check()?;
        let _entered = runtime().enter();
        // The caller's thread may be inside a task, whose budget must not starve this future.
        let future = tokio::task::unconstrained(self.cancellation.run_until_cancelled(future));
        pollster::block_on(future).ok_or(Error::Cancelled)
    }

    /// Tells the user something, by way of the `notification` hooks. It must hold no conversation
    /// text.
    pub fn notify(&self, kind: &str, message: impl Into<Text>) {
        if let Ok(notice) = self.emit(Notification { kind: kind.into(), message: message.into() }) {
            self.tell(Event::Notice(notice.message));
        }
    }

    /// Passes a failure through `on_error`, whose editors may reword it. Returns whether a retry
    /// is allowed.
    pub(crate) fn report(&self, operation: &str, kind: &str, message: &mut String) -> bool {
        let (operation, error_kind) = (operation.into(), kind.into());
        let reported = self.emit(OnError { operation, error_kind, message: (&*message).into() });
        reported.map(|reported| *message = reported.message.into()).is_ok()
    }

    /// Fires an event, and returns it as edited.
    pub(crate) fn emit<P: Payload>(&self, mut payload: P) -> Result<P, Denial> {
        self.snapshot.emit(&self.scope, &mut payload).map(|_| payload)
    }

    /// Tells the observers of an `after_*` event what stopped its action.
    pub(crate) fn conclude<P: Payload>(&self, mut payload: P, error: &Error) {
        self.snapshot.conclude(&self.scope, &mut payload, error.ending());
    }

    pub(crate) fn tell(&self, event: Event) {
        if let Some(listener) = &self.listener {
            listener(event);
        }
    }

    /// Sets the messages of the transcript that bundles' hooks get.
    pub(crate) fn share_messages(&self, messages: List) {
        if let Some(session) = SessionState::of(&self.scope) {
            session.set_conversation(move || messages.clone());
        }
    }

    /// The scope for a call of `tool`, in which it can report progress and is cancelled with the run.
    pub(crate) fn scope_of_tool(&self, tool: &Text) -> Scope {
        let cancellation = self.cancellation.clone();
        let scope = self.scope.clone().with_cancellation(move || cancellation.is_cancelled());
        let (invoked, context) = (self.invoked.clone(), self.context().clone());
        let mut scope = scope
            .with_standing_approval(move |tool, input| invoked.approval(tool, input, &context));
        if let Some(session) = SessionState::of(&self.scope).filter(|_| *tool == "terminal") {
            scope = scope.with_context(session.with_env_files(self.context().clone()));
        }
        let Some(listener) = self.listener.clone() else { return scope };
        let (name, cancellation) = (tool.clone(), self.cancellation.clone());
        scope.with_progress(move |report| {
            // A tool may outlive a cancelled run, whose listener expects no more events.
            if !cancellation.is_cancelled() {
                listener(Event::ToolProgress { name: name.clone(), report: report.clone() });
            }
        })
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.cancellation.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    pub(crate) fn context(&self) -> &Context {
        self.scope.context()
    }
}

//! A run that is yet to start, and the three ways to start it.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use futures::channel::{mpsc, oneshot};
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, future, stream};
use praisonai_plugin_api::Text;
use tokio_util::sync::CancellationToken;

use crate::session::Call;
use crate::{Agent, Error, Event, Response, Session};

/// A prompt that is ready to run: `.await` it, [`wait`](Self::wait) for it, or
/// [`stream`](Self::stream) it. Dropping the future or the stream cancels the run.
#[must_use = "nothing runs until it is awaited, waited for or streamed"]
pub struct Task {
    session: Session,
    call: Call,
}

impl Agent {
    /// Answers one prompt, in a session of its own.
    pub fn run(&self, prompt: impl Into<Text>) -> Task {
        self.session().run(prompt)
    }
}

impl Session {
    /// Answers the next prompt. The runs of one session take turns.
    pub fn run(&self, prompt: impl Into<Text>) -> Task {
        Task { session: self.clone(), call: Call { prompt: prompt.into(), ..Call::default() } }
    }
}

impl Task {
    /// Sets who is told of each [`Event`], on the run's thread.
    pub fn on_event(mut self, listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        self.call.listener = Some(Arc::new(listener));
        self
    }

    /// Sets whether the model is asked to stream. If not, each reply is one [`Event::Text`].
    pub fn streamed(mut self, streamed: bool) -> Self {
        self.call.streamed = streamed;
        self
    }

    /// Fails with a suggestion if the prompt starts with a `/command` that no hook or extension has
    /// taken up. `own` is the commands that the application handles itself, each with its slash.
    pub fn refusing_unknown_commands(
        mut self,
        own: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.call.own_commands = Some(own.into_iter().map(Into::into).collect());
        self
    }

    /// Ends the run with [`Error::Cancelled`] once this token is cancelled.
    pub fn cancel_on(mut self, token: &CancellationToken) -> Self {
        self.call.cancellation = token.child_token();
        self
    }

    /// Runs on this thread.
    pub fn wait(self) -> Result<Response, Error> {
        let cancellation = self.call.cancellation.clone();
        let answered = self.session.answer(self.call);
        // What cancelling interrupts, such as a question to the user, may end as a denial.
        answered.map_err(|error| if cancellation.is_cancelled() { Error::Cancelled } else { error })
    }

    /// Runs, streamed. The last item is [`Event::Done`] or an error.
    pub fn stream(mut self) -> BoxStream<'static, Result<Event, Error>> {
        let (sender, events) = mpsc::unbounded();
        let listener = self.call.listener.take();
        let task = self.streamed(true).on_event(move |event| {
            listener.iter().for_each(|listener| listener(event.clone()));
            _ = sender.unbounded_send(event);
        });
        let started = async move {
            let failure = stream::once(task.spawn()).filter_map(|end| future::ready(end.err()));
            events.map(Ok).chain(failure.map(Err))
        };
        started.flatten_stream().boxed()
    }

    /// Starts the run on a thread of its own. That is not one of a pool, since a run spends most
    /// of its time waiting, also for work that a pool does.
    fn spawn(self) -> impl Future<Output = Result<Response, Error>> {
        let cancel_on_drop = self.call.cancellation.clone().drop_guard();
        let (sender, end) = oneshot::channel();
        let span = tracing::Span::current();
        std::thread::spawn(move || {
            _ = sender.send(catch_unwind(AssertUnwindSafe(|| span.in_scope(|| self.wait()))));
        });
        async move {
            let _cancel_on_drop = cancel_on_drop;
            end.await.expect("the thread always sends").unwrap_or_else(|it| resume_unwind(it))
        }
    }
}

impl IntoFuture for Task {
    type Output = Result<Response, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        async move { self.spawn().await }.boxed()
    }
}

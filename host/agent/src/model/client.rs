//! A request through the host's bracket, with its key and its retries.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use parking_lot::Mutex;
use praisonai_host::dispatch::{Finished, ModelCall};
use praisonai_host::payload::{AfterLlm, BeforeLlm, OnAuth, OnRetry};
use praisonai_host_telemetry::{ModelRequest, Span};
use praisonai_plugin_api::{List, Map, Text};
use tokio::time::{sleep, timeout};

use super::ending::{self, Content};
use super::shown::Shown;
use super::{Answer, ErrorKind, Model, ModelError, Part, Request, reasoning};
use crate::{Error, Run, Settings, Usage};

/// The longest wait before a retry. A provider that asks for more is not tried again.
const MAX_DELAY: Duration = Duration::from_secs(120);

/// A [`Model`] that is only ever asked through the host. Its clones share a key from `on_auth`.
#[derive(Clone)]
pub struct Client {
    model: Arc<dyn Model>,
    key: Arc<Mutex<Option<Text>>>,
}

/// How an answer travels.
#[derive(Clone, Copy, Default)]
pub(crate) struct Delivery {
    pub(crate) streamed: bool,
    /// Whether its text goes to the listener as soon as the bracket releases it.
    pub(crate) shown: bool,
}

/// An answer that has passed the bracket.
pub(crate) struct Reply {
    pub(crate) answer: AfterLlm,
    pub(crate) reasoning: Option<Map>,
    /// The tokens of all its attempts.
    pub(crate) usage: Usage,
    /// Whether the model itself sent no text and no call.
    pub(crate) is_empty: bool,
}

impl<M: Model> From<M> for Client {
    fn from(model: M) -> Self {
        Self { model: Arc::new(model), key: Arc::default() }
    }
}

impl Client {
    /// The model's name, as `provider/name`.
    pub fn name(&self) -> &str {
        self.model.name()
    }

    /// Asks once, with no tools and the default settings, and blocks until the answer has passed
    /// its hooks.
    pub fn ask(&self, run: &Run, messages: List) -> Result<Text, Error> {
        let settings = Settings::default();
        Ok(self
            .request(run, &settings, messages, List::new(), Delivery::default())?
            .answer
            .response)
    }

    /// Each attempt is a request of its own, from `before_llm` to `after_llm`.
    pub(crate) fn request(
        &self,
        run: &Run,
        settings: &Settings,
        messages: List,
        tools: List,
        delivery: Delivery,
    ) -> Result<Reply, Error> {
        let (model, params) = (self.name().into(), settings.params());
        let request = BeforeLlm { model, messages, params, tools, ..Default::default() };
        let mut attempt = Attempt {
            client: self,
            run,
            settings,
            delivery,
            shown: Shown::default(),
            usage: Usage::default(),
        };
        let (mut failures, mut rekeyed) = (0, false);
        loop {
            let mut error = match attempt.make(request.clone()) {
                Err(Error::Model(error)) => error,
                ended => return ended,
            };
            failures += 1;
            let wording = error.message.clone();
            let allowed = run.report("model", error.kind.name(), &mut error.message);
            if error.message != wording {
                error.detail.clear();
            }
            let again = allowed
                && if error.kind == ErrorKind::Auth {
                    !std::mem::replace(&mut rekeyed, true) && self.replace_key(run)?
                } else {
                    back_off(run, settings, &error, failures)?
                };
            if !again {
                return Err(error.into());
            }
        }
    }

    fn is_keyless(&self) -> bool {
        self.model.lacks_key() && self.key.lock().is_none()
    }

    /// After a refusal. If there was no key, `on_auth` has been asked already.
    fn replace_key(&self, run: &Run) -> Result<bool, Error> {
        Ok(!self.is_keyless() && self.ask_for_key(run, "refused")?)
    }

    /// Returns whether a plugin supplied one.
    fn ask_for_key(&self, run: &Run, reason: &str) -> Result<bool, Error> {
        let provider = self.name().split('/').next().unwrap_or_default().into();
        let mut asked = OnAuth { provider, reason: reason.into() };
        let Some((plugin, key)) = run.snapshot.emit(&run.scope, &mut asked)?.answer else {
            return Ok(false);
        };
        let key = key.as_str().map(str::trim).filter(|key| !key.is_empty()).ok_or_else(|| {
            Error::Invalid(format!("Plugin '{plugin}' answered on_auth with something not a key."))
        })?;
        *self.key.lock() = Some(key.into());
        Ok(true)
    }
}

/// Waits before another attempt, and returns whether there is to be one.
fn back_off(
    run: &Run,
    settings: &Settings,
    error: &ModelError,
    failures: u32,
) -> Result<bool, Error> {
    let doubled = Duration::from_millis(settings.retry_delay_ms)
        .saturating_mul(2u32.saturating_pow(failures - 1));
    let delay = error.retry_after.unwrap_or(doubled.min(MAX_DELAY));
    if !error.kind.is_transient() || failures >= settings.max_attempts || delay > MAX_DELAY {
        return Ok(false);
    }
    let retry = run.emit(OnRetry {
        operation: "model".into(),
        error_kind: error.kind.name().into(),
        attempt: failures.into(),
        max_attempts: settings.max_attempts.into(),
        delay_ms: delay.as_millis() as u64,
    });
    let Ok(OnRetry { delay_ms, .. }) = retry else { return Ok(false) };
    let delay = Duration::from_millis(delay_ms).min(MAX_DELAY);
    run.notify("retry", format!("{} Trying again in {delay:.1?}.", error.message));
    run.wait(async { sleep(delay).await })?;
    Ok(true)
}

struct Attempt<'a> {
    client: &'a Client,
    run: &'a Run,
    settings: &'a Settings,
    delivery: Delivery,
    shown: Shown,
    usage: Usage,
}

/// What arrives before the end of an answer.
#[derive(Default)]
struct Earlier {
    has_text: bool,
    reasoning: Option<Map>,
}

impl Attempt<'_> {
    fn make(&mut self, request: BeforeLlm) -> Result<Reply, Error> {
        self.run.check()?;
        let mut call = self.run.snapshot.admit_model(&self.run.scope, request)?;
        if !self.delivery.shown {
            call.hold();
        }
        self.shown.begin_attempt();
        let (given, mut earlier) = (call.answer().cloned(), Earlier::default());
        let is_from_model = given.is_none();
        let answer = match given.map_or_else(|| self.receive(&mut call, &mut earlier), Ok) {
            Ok(answer) => answer,
            Err(Error::Cancelled) => return Err(Error::Cancelled),
            Err(error) => {
                call.fail();
                return Err(error);
            }
        };
        let Earlier { has_text, mut reasoning } = earlier;
        let content = if !answer.tool_calls.is_empty() {
            Content::Calls
        } else if has_text || !answer.text.trim().is_empty() {
            Content::Text
        } else {
            Content::Nothing
        };
        // A cache could repeat the calls, but not the reasoning that has to go with them.
        if reasoning.is_some() && content == Content::Calls {
            call.mark_extras();
        }
        // A reply that can't be used passes `after_llm` too, since its tokens count.
        let failure = ending::failure(self.client.name(), &answer.finish_reason, content);
        let Finished { answer, unsent, .. } = call.finish(answer)?;
        self.usage.add(Usage::of(&answer.usage));
        failure.filter(|_| is_from_model).map_or(Ok(()), Err)?;
        reasoning.iter_mut().try_for_each(|it| reasoning::review(it, self.run))?;
        self.show(unsent);
        self.shown.end(self.run);
        let is_empty = is_from_model && content == Content::Nothing;
        Ok(Reply { answer, reasoning, usage: self.usage, is_empty })
    }

    fn receive(&mut self, call: &mut ModelCall, earlier: &mut Earlier) -> Result<Answer, Error> {
        let name = self.client.name();
        let (api, model) = name.split_once('/').unwrap_or((name, name));
        let (streams, params) = (self.delivery.streamed, &call.request().params);
        let request = ModelRequest { api, model, is_embedding: false, streams, params };
        let mut span = Span::of_model_request(self.run.context(), request);
        let _entered = span.enter();
        let answer =
            self.read_answer(call, earlier).inspect_err(|error| span.fail(error.kind()))?;
        span.set_finish_reason(&answer.finish_reason);
        span.set_usage(&answer.usage);
        Ok(answer)
    }

    fn read_answer(
        &mut self,
        call: &mut ModelCall,
        earlier: &mut Earlier,
    ) -> Result<Answer, Error> {
        let Self { client, run, .. } = *self;
        if client.is_keyless() {
            client.ask_for_key(run, "missing")?;
        }
        let BeforeLlm { messages, params, tools, .. } = call.request().clone();
        let (streamed, key) = (self.delivery.streamed, client.key.lock().clone());
        let request = Request { messages, params, tools, streamed, key };
        let mut parts = run.wait(async { client.model.respond(request) })?;
        let (name, patience) = (client.name(), Duration::from_millis(self.settings.timeout_ms));
        loop {
            let part =
                run.wait(async { timeout(patience, parts.next()).await })?.map_err(|_| {
                    ModelError::new(
                        ErrorKind::Timeout,
                        format!("{name} sent nothing for {patience:?}."),
                    )
                })?;
            let broke_off =
                || ModelError::new(ErrorKind::Connection, format!("{name}'s answer broke off."));
            match part.ok_or_else(broke_off)?? {
                Part::Text(text) if text.is_empty() => {}
                Part::Text(text) => {
                    earlier.has_text |= !text.trim().is_empty();
                    self.show(call.piece(text)?);
                }
                Part::Reasoning(reasoning) => earlier.reasoning = Some(reasoning),
                Part::End(answer) => return Ok(answer),
            }
        }
    }

    fn show(&mut self, text: Text) {
        if self.delivery.shown && !text.is_empty() {
            self.shown.add(text, self.run);
        }
    }
}

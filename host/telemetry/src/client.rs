//! HTTP for the exporters. It also tells the operator when a collector fails, and when it is back.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use opentelemetry_http::{Bytes, HttpClient, HttpError, Request, Response};
use reqwest::{Certificate, Identity, StatusCode, redirect};
use tokio::runtime::{self, Runtime};

use crate::settings::Settings;

/// What is known of one signal's collector.
#[derive(Debug, Default)]
pub(crate) struct Health {
    pub is_failing: AtomicBool,
    /// Whether the process is ending, so that failed exports are not retried.
    pub is_closing: AtomicBool,
}

/// The SDK calls this from a thread with no async runtime, so it has its own for `reqwest`.
#[derive(Debug)]
pub(crate) struct Client {
    /// What it sends, for messages.
    subject: &'static str,
    http: reqwest::Client,
    runtime: Runtime,
    health: Arc<Health>,
}

impl Client {
    pub fn new(
        subject: &'static str,
        settings: &Settings,
        health: Arc<Health>,
    ) -> Result<Self, HttpError> {
        // A redirect would take the collector's credentials to another host.
        let mut http =
            reqwest::Client::builder().timeout(settings.timeout).redirect(redirect::Policy::none());
        if let Some(pem) = &settings.authorities {
            http = http.tls_certs_only(Certificate::from_pem_bundle(pem)?);
        } else if !settings.uses_tls {
            // Loading the system's authorities would delay the start.
            http = http.tls_certs_only([]);
        }
        if let Some(pem) = &settings.identity {
            http = http.identity(Identity::from_pem(pem)?);
        }
        let mut runtime = runtime::Builder::new_multi_thread();
        let runtime = runtime.worker_threads(1).thread_name("otlp").enable_all().build()?;
        Ok(Self { subject, http: http.build()?, runtime, health })
    }

    async fn post(&self, request: Request<Bytes>) -> reqwest::Result<Response<Bytes>> {
        let answer = self.http.execute(request.try_into()?).await?;
        let mut response = Response::new(Bytes::new());
        (*response.status_mut(), *response.headers_mut()) =
            (answer.status(), answer.headers().clone());
        Ok(response)
    }

    /// Only a change is logged, so that an outage takes two lines however long it lasts.
    fn report(&self, collector: &str, fault: Option<String>) {
        let subject = self.subject;
        match (self.health.is_failing.swap(fault.is_some(), Relaxed), fault) {
            (false, Some(fault)) => tracing::warn!(
                "Can't export {subject} to {collector}: {fault}. They are lost until it recovers."
            ),
            (true, None) => tracing::info!("{collector} accepts {subject} again."),
            _ => {}
        }
    }
}

#[async_trait::async_trait]
impl HttpClient for Client {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        // The rest of the address may hold a token.
        let authority = request.uri().authority().map_or("", |it| it.as_str());
        let collector = authority.rsplit('@').next().unwrap_or_default().to_owned();
        let sent = self.runtime.block_on(self.post(request)).map_err(reqwest::Error::without_url);
        let fault = match &sent {
            Ok(response) if response.status().is_success() => None,
            Ok(response) => Some(format!("it answered {}", response.status())),
            Err(error) => Some(root_cause(error)),
        };
        let gives_up = fault.is_some() && self.health.is_closing.load(Relaxed);
        self.report(&collector, fault);
        if gives_up {
            // The exporter tries again after any error of ours, but not after this status.
            return Ok(Response::builder().status(StatusCode::GONE).body(Bytes::new())?);
        }
        Ok(sent?)
    }
}

pub(crate) fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

//! One model server.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::http::header::{self, HeaderName, HeaderValue};
use axum::http::request::Parts;
use axum::http::{Request, Response, StatusCode, Uri, Version};
use http_body_util::Full;
use hyper::body::Incoming;

use super::headers::{self, KEY_HEADERS};
use super::pool::{Connection, Pool};
use crate::body::{Fault, Limited};
use crate::refusal::Refusal;
use crate::settings::StartError;
use crate::wire::Api;

/// The most bytes of one response. A stream spends some 300 on each token.
const MAX_RESPONSE_BYTES: usize = 256 << 20;
/// How the paths of Azure's OpenAI service start.
const AZURE: &str = "/openai/";

pub(crate) struct Upstream {
    pool: Pool,
    host: HeaderValue,
    url: Uri,
    /// The base URL's path, without a slash at its end.
    base: String,
    key: Option<Key>,
    patience: Duration,
}

/// The gateway's own key, as each API wants it.
struct Key {
    bare: HeaderValue,
    bearer: HeaderValue,
}

/// A connection that a response is being read from. Dropping it closes the connection.
pub(crate) struct Lease(Arc<Upstream>, Connection);

impl Lease {
    pub fn upstream(&self) -> Arc<Upstream> {
        self.0.clone()
    }

    /// Gives the connection back, once its response has been read to its end.
    pub fn release(self) {
        self.0.pool.release(self.1);
    }
}

/// Reads a base URL. No message quotes it, since a faulty one may hold a key.
pub(crate) fn parse_url(url: &str) -> Result<Uri, StartError> {
    let faulty = |fault: &str| StartError::Setting(format!("the upstream URL {fault}"));
    let is_web = |uri: &Uri| matches!(uri.scheme_str(), Some("http" | "https"));
    let uri = url.trim().parse().ok().filter(is_web);
    let uri = uri.ok_or_else(|| faulty("must look like https://HOST or http://HOST:PORT/v1"))?;
    if uri.query().is_some() || uri.authority().is_some_and(|it| it.as_str().contains('@')) {
        return Err(faulty("can't have a query or a password; clients send those themselves"));
    }
    if ["/chat/completions", "/v1/messages", "/v1/responses"]
        .iter()
        .any(|end| uri.path().ends_with(end))
    {
        return Err(faulty(
            "must be a base URL, without /chat/completions, /responses or /messages",
        ));
    }
    Ok(uri)
}

impl Upstream {
    pub fn new(url: &str, key: Option<&String>, timeout: u32) -> Result<Self, StartError> {
        let uri = parse_url(url)?;
        let header = |text: &str| {
            let fault = "the upstream key has characters that no header can hold";
            HeaderValue::from_str(text).map_err(|_| StartError::Setting(fault.into()))
        };
        let key = key.map(|key| {
            Ok::<_, StartError>(Key {
                bare: header(key)?,
                bearer: header(&format!("Bearer {key}"))?,
            })
        });
        Ok(Self {
            host: header(uri.authority().map_or("", |authority| authority.as_str()))?,
            base: uri.path().trim_end_matches('/').into(),
            key: key.transpose()?,
            patience: Duration::from_secs(timeout.into()),
            pool: Pool::new(uri.clone())?,
            url: uri,
        })
    }

    /// Its host and port.
    pub fn address(&self) -> (&str, u16) {
        let usual_port = if self.url.scheme_str() == Some("https") { 443 } else { 80 };
        (self.url.host().unwrap_or_default(), self.url.port_u16().unwrap_or(usual_port))
    }

    /// Forwards a client's request with this body, and returns as soon as the response begins.
    pub async fn send(
        self: &Arc<Self>,
        api: &dyn Api,
        request: Parts,
        body: Bytes,
    ) -> Result<(Response<Limited<Incoming>>, Lease), Refusal> {
        let request = Request::from_parts(self.readdress(api, request)?, Full::new(body));
        let sent = tokio::time::timeout(self.patience, self.pool.send(request)).await;
        let (mut response, connection) =
            sent.map_err(|_| self.blame(Fault::Silent))?.map_err(|error| {
                let causes = std::iter::successors(Some(&*error as &dyn std::error::Error), |it| {
                    it.source()
                });
                let cause = causes.map(ToString::to_string).collect::<Vec<_>>().join(": ");
                tracing::warn!(cause, "the upstream can't be reached");
                let message = format!("The gateway can't reach its upstream: {cause}");
                Refusal::new(StatusCode::BAD_GATEWAY, "upstream_unreachable", message)
            })?;
        if response.headers().contains_key(header::LOCATION) && response.status().is_redirection() {
            // A client that followed it would take its key and its conversation past the guards.
            return Err(Refusal::bad_answer("is a redirect; give the gateway the final URL"));
        }
        headers::strip(response.headers_mut());
        *response.version_mut() = Version::HTTP_11;
        let response = response.map(|body| Limited::new(body, MAX_RESPONSE_BYTES, self.patience));
        Ok((response, Lease(self.clone(), connection)))
    }

    /// What to tell the client of a response that could not be read.
    pub fn blame(&self, fault: Fault) -> Refusal {
        match fault {
            Fault::TooLarge => {
                Refusal::bad_answer(format_args!("exceeds {MAX_RESPONSE_BYTES} bytes"))
            }
            Fault::Broken => Refusal::bad_answer("broke off"),
            Fault::Silent => {
                let message = format!("The upstream sent nothing for {:?}.", self.patience);
                Refusal::new(StatusCode::GATEWAY_TIMEOUT, "upstream_timeout", message)
            }
        }
    }

    /// The path at the upstream, unless it is the client's own.
    fn path(&self, api: &dyn Api, path: &str) -> Option<String> {
        let less = |ends: &[&str]| {
            ends.iter().find_map(|end| self.base.strip_suffix(end)).unwrap_or(&self.base)
        };
        let (base, path) = match api.name() {
            // These paths have their own version, so the base URL's does not count.
            _ if path.starts_with(AZURE) => (less(&["/openai/v1", "/openai", "/v1"]), path),
            "gemini" => (less(&["/v1beta", "/v1alpha", "/v1"]), path),
            // Anthropic's base URLs stop short of their version, and OpenAI's end in it.
            "anthropic" => (less(&["/v1"]), path),
            _ if self.base.is_empty() || self.base == "/v1" => return None,
            _ => (self.base.as_str(), path.strip_prefix("/v1").unwrap_or(path)),
        };
        (!base.is_empty()).then(|| [base, path].concat())
    }

    fn readdress(&self, api: &dyn Api, mut request: Parts) -> Result<Parts, Refusal> {
        let is_azure = request.uri.path().starts_with(AZURE);
        if self.key.is_some() {
            headers::without_key(&mut request.uri, |_| true);
        }
        let path = request.uri.path_and_query().map_or("", |path| path.as_str());
        let absolute = || request.uri.authority().map(|_| path.to_owned());
        if let Some(path) = self.path(api, path).or_else(absolute) {
            request.uri = path.try_into().map_err(Refusal::bad_request)?;
        }
        request.version = Version::HTTP_11;
        let headers = &mut request.headers;
        headers::strip(headers);
        headers.insert(header::HOST, self.host.clone());
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        // It must read the body as we did.
        headers.remove(header::CONTENT_ENCODING);
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if let Some(key) = &self.key {
            let name = if is_azure { HeaderName::from_static("api-key") } else { api.key_header() };
            let value = if name == header::AUTHORIZATION { &key.bearer } else { &key.bare };
            KEY_HEADERS.iter().for_each(|theirs| drop(headers.remove(*theirs)));
            headers.insert(name, value.clone());
        }
        Ok(request)
    }
}

//! Who may use the gateway.

use std::net::IpAddr;

use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use subtle::ConstantTimeEq;

use crate::exchange::Client;
use crate::refusal::Refusal;
use crate::settings::{Settings, StartError};
use crate::upstream::{KEY_HEADERS, tenant, without_key};

const TOKEN: &str = "x-praisonai-token";
/// Nothing slows down somebody who guesses, so a token must be too long to guess.
const MIN_TOKEN_BYTES: usize = 16;

pub(super) struct Access {
    token: Option<String>,
    /// The names other than loopback's that it goes by, or nothing if any name will do.
    hosts: Option<Vec<String>>,
}

impl Access {
    pub fn new(settings: &Settings, token: Option<String>) -> Result<Self, StartError> {
        let is_local = settings.host.to_canonical().is_loopback();
        let is_sound = |token: &str| {
            token.len() >= MIN_TOKEN_BYTES && token.bytes().all(|byte| byte.is_ascii_graphic())
        };
        match &token {
            None if !is_local => return Err(StartError::Unprotected(settings.host)),
            Some(token) if !is_sound(token) => {
                return Err(StartError::Setting(format!(
                    "the access token must be at least {MIN_TOKEN_BYTES} ASCII characters, with no spaces"
                )));
            }
            _ => {}
        }
        let hosts = settings.allowed_hosts.iter().map(|host| {
            let fault = || StartError::Setting(format!("the allowed host '{host}' is not a name"));
            name_in(host).ok_or_else(fault)
        });
        let hosts: Vec<_> = hosts.collect::<Result<_, _>>()?;
        Ok(Self { token, hosts: (is_local || !hosts.is_empty()).then_some(hosts) })
    }

    /// Admits a request, and takes the access token out of it.
    pub fn admit(&self, request: &mut Parts, address: IpAddr) -> Result<Client, Refusal> {
        self.check_site(&request.headers)?;
        let client = Client { address, tenant: tenant(request) };
        let headers = &mut request.headers;
        if let Some(token) = &self.token {
            let is_token = |key: &str| key.as_bytes().ct_eq(token.as_bytes()).into();
            let mut is_presented = without_key(&mut request.uri, is_token);
            for name in KEY_HEADERS.into_iter().chain([TOKEN]) {
                if headers.get_all(name).iter().any(|value| bears(value, token)) {
                    is_presented = headers.remove(name).is_some();
                }
            }
            if !is_presented {
                let message = "The gateway's access token is missing or wrong. \
                               Send it as the API key, or in the header X-Praisonai-Token.";
                return Err(Refusal::new(
                    StatusCode::UNAUTHORIZED,
                    "invalid_access_token",
                    message,
                ));
            }
        }
        headers.remove(TOKEN);
        Ok(client)
    }

    /// A page from another site gives itself away by its `Origin`; one whose site has been pointed
    /// at this machine, by its `Host`.
    fn check_site(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let read = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let forbidden = |code, message| Err(Refusal::new(StatusCode::FORBIDDEN, code, message));
        let host = read(header::HOST).unwrap_or_default();
        if let Some(hosts) = &self.hosts
            && !name_in(host).is_some_and(|name| is_loopback(&name) || hosts.contains(&name))
        {
            let message =
                "The gateway does not go by this Host. Its operator can add it with --allow-host.";
            return forbidden("host_not_allowed", message);
        }
        let is_ours = |origin: &str| origin.split_once("://").is_some_and(|(_, site)| site == host);
        let fetch_site = read(const { HeaderName::from_static("sec-fetch-site") });
        if !read(header::ORIGIN).is_none_or(is_ours)
            || matches!(fetch_site, Some("cross-site" | "same-site"))
        {
            return forbidden("origin_not_allowed", "Web pages may not use the gateway.");
        }
        Ok(())
    }
}

/// The name in `name:port`, in lower case.
fn name_in(host: &str) -> Option<String> {
    let authority: Authority = host.parse().ok().filter(|_| !host.contains('@'))?;
    Some(authority.host().trim_matches(['[', ']']).to_ascii_lowercase())
}

fn is_loopback(name: &str) -> bool {
    name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

fn bears(value: &HeaderValue, token: &str) -> bool {
    let last_word = value.as_bytes().rsplit(|byte| *byte == b' ').next().unwrap_or_default();
    last_word.ct_eq(token.as_bytes()).into()
}

//! Who may use the gateway.

use std::net::IpAddr;
use std::sync::Arc;

use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use subtle::ConstantTimeEq;

use super::people::{People, Person};
use crate::exchange::Client;
use crate::keys;
use crate::refusal::Refusal;
use crate::settings::{Secrets, Settings, StartError};
use crate::upstream::{KEY_HEADERS, tenant, without_key};

const TOKEN: &str = "x-praisonai-token";
/// Nothing slows down somebody who guesses, so a token must be too long to guess.
const MIN_TOKEN_BYTES: usize = 16;

pub(super) struct Access {
    tokens: Tokens,
    /// The names other than loopback's that it goes by, or nothing if any name will do.
    hosts: Option<Vec<String>>,
}

enum Tokens {
    NotNeeded,
    Shared(String),
    Personal(Arc<People>),
}

impl Access {
    pub fn new(settings: &Settings, secrets: Secrets) -> Result<Self, StartError> {
        let is_local = settings.host.to_canonical().is_loopback();
        let is_sound = |token: &str| {
            token.len() >= MIN_TOKEN_BYTES && token.bytes().all(|byte| byte.is_ascii_graphic())
        };
        let tokens = match (secrets.access_token, secrets.keys) {
            (None, None) if is_local => Tokens::NotNeeded,
            (None, None) => return Err(StartError::Unprotected(settings.host)),
            (None, Some(file)) => Tokens::Personal(People::follow(file)?),
            (Some(token), None) if is_sound(&token) => Tokens::Shared(token),
            (Some(_), None) => {
                return Err(StartError::Setting(format!(
                    "the access token must be at least {MIN_TOKEN_BYTES} ASCII characters, with no spaces"
                )));
            }
            (Some(_), Some(_)) => {
                let fault = "there is both an access token and a keys file. Use only one, since \
                             whoever has the shared token could pass for anybody";
                return Err(StartError::Setting(fault.into()));
            }
        };
        let hosts = settings.allowed_hosts.iter().map(|host| {
            let fault = || StartError::Setting(format!("the allowed host '{host}' is not a name"));
            name_in(host).ok_or_else(fault)
        });
        let hosts: Vec<_> = hosts.collect::<Result<_, _>>()?;
        Ok(Self { tokens, hosts: (is_local || !hosts.is_empty()).then_some(hosts) })
    }

    /// Admits a request, and takes the access token out of it.
    pub fn admit(&self, request: &mut Parts, address: IpAddr) -> Result<Client, Refusal> {
        self.check_site(&request.headers)?;
        let anonymous = |request: &Parts| Client { address, tenant: tenant(request), person: None };
        let client = match &self.tokens {
            Tokens::NotNeeded => Some(anonymous(request)),
            Tokens::Shared(token) => {
                let client = anonymous(request);
                take_keys(request, |key| key.ct_eq(token.as_bytes()).into()).then_some(client)
            }
            Tokens::Personal(people) => {
                let mut first = None;
                take_keys(request, |key| {
                    let person = people.with_token(key);
                    // A token that has been revoked is not for the upstream either.
                    let is_ours = person.is_some() || key.starts_with(keys::PREFIX.as_bytes());
                    first = first.take().or(person);
                    is_ours
                });
                first.map(|Person { name, tenant }| Client { address, tenant, person: Some(name) })
            }
        };
        request.headers.remove(TOKEN);
        client.ok_or_else(|| {
            let message = "The gateway's access token is missing or wrong. \
                           Send it as the API key, or in the header X-Praisonai-Token.";
            Refusal::new(StatusCode::UNAUTHORIZED, "invalid_access_token", message)
        })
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

/// Takes out each key that `is_token`, wherever an API may have one, and returns whether there was any.
fn take_keys(request: &mut Parts, mut is_token: impl FnMut(&[u8]) -> bool) -> bool {
    let mut is_taken = without_key(&mut request.uri, |key| is_token(key.as_bytes()));
    for name in KEY_HEADERS.into_iter().chain([TOKEN]) {
        if request.headers.get_all(name).iter().any(|value| is_token(last_word(value))) {
            is_taken = request.headers.remove(name).is_some();
        }
    }
    is_taken
}

fn last_word(value: &HeaderValue) -> &[u8] {
    value.as_bytes().rsplit(|byte| *byte == b' ').next().unwrap_or_default()
}

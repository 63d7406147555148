//! The models' servers.

mod headers;
mod pool;
mod server;

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::http::StatusCode;

use crate::refusal::Refusal;
use crate::settings::{Secrets, Settings, StartError};
use crate::wire::{APIS, Api};
pub(crate) use headers::{EVENT_STREAM, KEY_HEADERS, is_stream, tenant, without_key};
use server::parse_url;
pub(crate) use server::{Lease, Upstream};

/// The upstream of each API that has one.
pub(crate) struct Upstreams(Vec<(&'static str, Arc<Upstream>)>);

/// Checks the URLs, none of which may have a password in it.
pub(crate) fn check_urls(settings: &Settings) -> Result<(), StartError> {
    let has_default = !settings.upstream.is_empty() || settings.upstreams.is_empty();
    let default = has_default.then_some(&settings.upstream);
    default
        .into_iter()
        .chain(settings.upstreams.values())
        .try_for_each(|it| parse_url(it).map(drop))
}

impl Upstreams {
    pub fn new(settings: &Settings, secrets: &Secrets) -> Result<Self, StartError> {
        check_urls(settings)?;
        let (names, has_default) = (APIS.map(Api::name), !settings.upstream.is_empty());
        let mut named = settings.upstreams.keys().chain(secrets.upstream_keys.keys());
        if let Some(unknown) = named.find(|name| !names.contains(&name.as_str())) {
            let names = names.join(", ");
            return Err(StartError::Setting(format!(
                "'{unknown}' is no API; the APIs are {names}"
            )));
        }
        // One provider must never get the key of another.
        if secrets.upstream_key.is_some() && !has_default && settings.upstreams.len() > 1 {
            let fault = "there are several upstreams, so the upstream key must name its API";
            return Err(StartError::Setting(fault.into()));
        }
        let mut upstreams = Vec::new();
        for name in names {
            let own_url = own(&settings.upstreams, name);
            let Some(url) = own_url.or(has_default.then_some(&settings.upstream)) else { continue };
            let shared_key =
                secrets.upstream_key.as_ref().filter(|_| own_url.is_none() || !has_default);
            let key = match settings.upstreams.contains_key(name) {
                true => secrets.upstream_keys.get(name),
                false => own(&secrets.upstream_keys, name),
            };
            let upstream = Upstream::new(url, key.or(shared_key), settings.upstream_timeout)?;
            upstreams.push((name, upstream.into()));
        }
        Ok(Self(upstreams))
    }

    /// The names of the APIs that have an upstream.
    pub fn apis(&self) -> Vec<&'static str> {
        self.0.iter().map(|(name, _)| *name).collect()
    }

    pub fn of(&self, api: &dyn Api) -> Result<&Arc<Upstream>, Refusal> {
        let name = api.name();
        let found = self.0.iter().find(|(own, _)| *own == name).map(|(_, upstream)| upstream);
        found.ok_or_else(|| {
            let message = format!(
                "The gateway has no upstream for this API. Its operator can add --upstream {name}=URL."
            );
            Refusal::new(StatusCode::NOT_FOUND, "unknown_route", message)
        })
    }
}

/// An API's own setting. That of `openai` holds for `responses` too.
fn own<'a>(settings: &'a BTreeMap<String, String>, api: &str) -> Option<&'a String> {
    settings.get(api).or_else(|| settings.get("openai").filter(|_| api == "responses"))
}

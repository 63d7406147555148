//! `serve`.

use std::collections::BTreeMap;
use std::env::{self, VarError};
use std::io::{self, Write};
use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::mpsc;

use anyhow::{Result, anyhow, bail};
use praisonai_host_gateway::{Gateway, KeysFile, Secrets, Settings, StartError};
use praisonai_host_telemetry::Telemetry;

use crate::live::Live;
use crate::logging::Queue;
use crate::signals::Signals;

const ACCESS_TOKEN: &str = "PRAISONAI_GATEWAY_TOKEN";
const UPSTREAM_KEY: &str = "PRAISONAI_UPSTREAM_KEY";
const VARIABLES: &str = "\
Environment:
  PRAISONAI_GATEWAY_TOKEN     One access token for all clients. Unless --host is loopback, set this or --keys
  PRAISONAI_UPSTREAM_KEY      The API key to send upstream in place of each client's own
  PRAISONAI_UPSTREAM_KEY_API  The same for one API only, as in PRAISONAI_UPSTREAM_KEY_GEMINI";

#[derive(clap::Args)]
#[command(after_help = VARIABLES)]
pub struct Options {
    /// The provider's base URL, to forward requests to. For several providers, repeat it as
    /// API=URL, where API is openai, responses, anthropic or gemini
    #[arg(long, value_name = "[API=]URL", required = true)]
    upstream: Vec<String>,
    /// The port to listen on. 0 picks a free one
    #[arg(long, default_value_t = defaults().port)]
    port: u16,
    /// The address to listen on
    #[arg(long, value_name = "ADDRESS", default_value_t = defaults().host, value_parser = address)]
    host: IpAddr,
    /// A host name, besides localhost, that clients may use to reach the gateway. May be repeated
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    /// Accept only the tokens in this file, which `praisonai keys` writes
    #[arg(long, value_name = "FILE")]
    keys: Option<PathBuf>,
    /// Also serve the plugins' tools over MCP, at /mcp
    #[arg(long)]
    mcp: bool,
    /// The largest request body to accept
    #[arg(long, value_name = "BYTES", default_value_t = defaults().max_body_bytes)]
    max_body_bytes: usize,
    /// The most memory that all running requests may use together
    #[arg(long, value_name = "BYTES", default_value_t = defaults().max_total_bytes)]
    max_total_bytes: usize,
    /// The most memory for remembering messages that the plugins have already checked
    #[arg(long, value_name = "BYTES", default_value_t = defaults().max_remembered_bytes)]
    max_remembered_bytes: usize,
    /// Disconnect a client that neither sends nor reads for this long
    #[arg(long, value_name = "SECONDS", default_value_t = defaults().client_timeout)]
    client_timeout: u32,
    /// Fail a request if the provider sends nothing for this long
    #[arg(long, value_name = "SECONDS", default_value_t = defaults().upstream_timeout)]
    upstream_timeout: u32,
    /// When stopping, wait this long for running requests to finish
    #[arg(long, value_name = "SECONDS", default_value_t = defaults().drain_timeout)]
    drain_timeout: u32,
    #[command(flatten)]
    live: Live,
}

fn defaults() -> Settings {
    Settings::new("")
}

fn address(text: &str) -> Result<IpAddr> {
    Ok(if text == "localhost" { defaults().host } else { text.parse()? })
}

impl Options {
    fn settings(&self) -> Result<Settings> {
        let mut settings = defaults();
        for upstream in &self.upstream {
            let is_repeated = match upstream.split_once('=').filter(|(api, _)| !api.contains(':')) {
                Some((api, url)) => {
                    settings.upstreams.insert(api.trim().to_lowercase(), url.into()).is_some()
                }
                None => !std::mem::replace(&mut settings.upstream, upstream.clone()).is_empty(),
            };
            if is_repeated {
                bail!("Two upstreams are for the same API. Write each as --upstream API=URL.");
            }
        }
        settings.host = self.host;
        settings.port = self.port;
        settings.allowed_hosts = self.allow_host.clone();
        settings.max_body_bytes = self.max_body_bytes;
        settings.max_total_bytes = self.max_total_bytes;
        settings.max_remembered_bytes = self.max_remembered_bytes;
        settings.client_timeout = self.client_timeout;
        settings.upstream_timeout = self.upstream_timeout;
        settings.drain_timeout = self.drain_timeout;
        Ok(settings)
    }
}

pub fn run(options: &Options) -> Result<()> {
    let served = serve(options);
    Queue.flush()?;
    served
}

fn serve(options: &Options) -> Result<()> {
    let (settings, secrets) = (options.settings()?, secrets(options)?);
    // Each stream needs two file descriptors, and the usual soft limit is 1,024.
    rlimit::increase_nofile_limit(u64::MAX)?;
    let _telemetry = Telemetry::start();
    let manager = options.live.start()?;
    let mcp = options.mcp.then(|| praisonai_host_mcp::router(manager.clone()));
    let stop = stop_signal()?;
    let gateway =
        Gateway::start(&manager, &settings, secrets, mcp.unwrap_or_default()).map_err(|error| {
            match error {
                StartError::Unprotected(_) => {
                    anyhow!("{error}. Set {ACCESS_TOKEN} to a long random text, or use --keys.")
                }
                error => error.into(),
            }
        })?;
    let (url, plugins) =
        (format!("http://{}", gateway.address()), manager.loaded_names().join(", "));
    tracing::info!(url, plugins, "listening");

    let signal = stop.recv()?;
    tracing::info!(signal, "draining");
    if gateway.stop(signal) {
        tracing::info!("stopped");
    } else {
        tracing::warn!("stopped, and cut off the requests that outlasted the drain timeout");
    }
    Ok(manager.shutdown()?)
}

fn secrets(options: &Options) -> Result<Secrets> {
    let mut upstream_keys = BTreeMap::new();
    for variable in env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        if let Some(api) = variable.strip_prefix(UPSTREAM_KEY).and_then(|it| it.strip_prefix('_')) {
            upstream_keys.extend(secret(&variable)?.map(|key| (api.to_lowercase(), key)));
        }
    }
    let (access_token, upstream_key) = (secret(ACCESS_TOKEN)?, secret(UPSTREAM_KEY)?);
    let keys = options.keys.clone().map(KeysFile::new);
    Ok(Secrets { access_token, keys, upstream_key, upstream_keys })
}

/// An empty variable is an error, so that a secret that failed to mount can't leave the gateway open.
fn secret(variable: &str) -> Result<Option<String>> {
    match env::var(variable).as_deref().map(str::trim) {
        Ok("") => bail!("{variable} is empty. Give it a value, or unset it."),
        Ok(secret) => Ok(Some(secret.into())),
        Err(VarError::NotPresent) => Ok(None),
        Err(VarError::NotUnicode(_)) => bail!("{variable} is not text."),
    }
}

/// Sends the name of the first stop signal. A second signal ends the process at once.
fn stop_signal() -> io::Result<mpsc::Receiver<&'static str>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let mut signals = runtime.block_on(async { Signals::listen() })?;
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().name("signals".into()).spawn(move || {
        _ = sender.send(runtime.block_on(signals.next()));
        tracing::warn!(signal = runtime.block_on(signals.next()), "stopped without draining");
        _ = Queue.flush();
        std::process::exit(1);
    })?;
    Ok(receiver)
}

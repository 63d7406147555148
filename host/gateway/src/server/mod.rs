//! Starts and stops a gateway.

mod access;
mod listen;
mod people;
mod routes;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use praisonai_host::dispatch::Front;
use praisonai_host::payload::{GatewayStart, GatewayStop};
use praisonai_host::{Error, PluginManager, Scope, Snapshot};
use praisonai_plugin_api::{Context, Value};
use tokio::runtime::{self, Runtime};
use tokio::sync::watch;

use crate::blocking::Blocking;
use crate::exchange::{Memory, Shared};
use crate::intake::Intake;
use crate::json::fields;
use crate::metrics::Metrics;
use crate::parsers::Parsers;
use crate::settings::{Secrets, Settings, StartError};
use crate::upstream::{self, Upstreams};
use access::Access;
use routes::Routes;

/// How long hooks that are still running get, once their requests have been cut off.
const HOOK_GRACE: Duration = Duration::from_secs(2);

/// A running gateway. It has threads of its own, so start, stop and drop it outside async code.
/// Dropping it cuts off the requests in flight; [`stop`](Self::stop) lets them finish.
///
/// ```
/// use praisonai_host::PluginManager;
/// use praisonai_host_gateway::{Gateway, Secrets, Settings};
///
/// let manager = PluginManager::builder().without_config().build();
/// let mut settings = Settings::new("http://localhost:11434");
/// settings.port = 0;
/// let gateway = Gateway::start(&manager, &settings, Secrets::default(), Default::default())?;
/// println!("Set the base URL to http://{}/v1", gateway.address());
/// gateway.stop("done");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "it stops when it is dropped"]
pub struct Gateway {
    runtime: Runtime,
    shared: Arc<Shared>,
    address: SocketAddr,
    stop: watch::Sender<()>,
    drain_timeout: Duration,
}

impl Gateway {
    /// Fires `gateway_start`, and listens. `extra` is served too, behind the same access checks.
    pub fn start(
        manager: &PluginManager,
        settings: &Settings,
        secrets: Secrets,
        extra: Router,
    ) -> Result<Self, StartError> {
        let metrics = Arc::new(Metrics::default());
        let counted = metrics.clone();
        let scope =
            Scope::new(Context::new().with_front(Front::Gateway.name()).with_agent("gateway"))
                .with_tracer(move |step| counted.note_turn(step));
        let settings = announce(manager, &scope, settings)?;
        let started = settings.decode().map_err(|fault| {
            StartError::Setting(format!(
                "a plugin's gateway_start left settings that don't fit: {fault}"
            ))
        });
        let started = started
            .and_then(|it| Self::listen(manager, scope.clone(), metrics, &it, secrets, extra));
        started.inspect_err(|_| announce_stop(manager, &scope, "failed to start"))
    }

    fn listen(
        manager: &PluginManager,
        scope: Scope,
        metrics: Arc<Metrics>,
        settings: &Settings,
        secrets: Secrets,
        extra: Router,
    ) -> Result<Self, StartError> {
        if settings.client_timeout == 0 || settings.upstream_timeout == 0 {
            return Err(StartError::Setting("a timeout must be at least one second".into()));
        }
        let upstreams = Upstreams::new(settings, &secrets)?;
        let access = Access::new(settings, secrets)?;

        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let runtime = runtime::Builder::new_multi_thread()
            .thread_name("gateway")
            // `Blocking` keeps one worker out of the hooks, and needs a thread for each that blocks.
            // The system may pause a worker inside a hook, so one for each core would be too few.
            .worker_threads(2 * cores + 1)
            .max_blocking_threads(2 * listen::MAX_CONNECTIONS)
            .enable_all()
            .build()?;
        let wanted = SocketAddr::new(settings.host, settings.port);
        let listener = runtime.block_on(async { listen::bind(wanted) });
        let listener = listener.map_err(|cause| StartError::Listen(wanted, cause))?;
        let address = listener.local_addr()?;
        let client_timeout = Duration::from_secs(settings.client_timeout.into());
        let shared = Arc::new(Shared {
            manager: manager.clone(),
            blocking: Blocking::new(runtime.handle().clone())?,
            intake: Intake::new(settings),
            parsers: Parsers::new(cores)?,
            memory: Memory::new(settings.max_remembered_bytes),
            upstreams,
            metrics,
            scope,
        });
        warn_of_gaps(&manager.snapshot());
        let running = Arc::downgrade(&shared);
        manager.on_reload(move |result| {
            if let (Ok(_) | Err(Error::TrustWithdrawn { .. }), Some(shared)) =
                (result, running.upgrade())
            {
                warn_of_gaps(&shared.manager.snapshot());
            }
        });
        let (stop, stopped) = watch::channel(());
        let routes = Arc::new(Routes::new(shared.clone(), access, extra, stopped.clone()));
        runtime.spawn(listen::accept(listener, routes, client_timeout, stopped));
        let drain_timeout = Duration::from_secs(settings.drain_timeout.into());
        Ok(Self { runtime, shared, address, stop, drain_timeout })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Stops listening, waits for the requests in flight, and fires `gateway_stop` with `reason`.
    /// Returns whether they all finished within the [drain timeout](Settings::drain_timeout).
    pub fn stop(self, reason: &str) -> bool {
        let Self { runtime, shared, stop, drain_timeout, .. } = self;
        stop.send_replace(());
        let drained =
            runtime.block_on(async { tokio::time::timeout(drain_timeout, stop.closed()).await });
        runtime.shutdown_timeout(HOOK_GRACE);
        announce_stop(&shared.manager, &shared.scope, reason);
        drained.is_ok()
    }
}

impl std::fmt::Debug for Gateway {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Gateway").field("address", &self.address).finish_non_exhaustive()
    }
}

/// Says what an operator may believe to be guarded, and is not.
fn warn_of_gaps(snapshot: &Snapshot) {
    if snapshot.loaded_names().is_empty() {
        tracing::warn!("No plugin is enabled, so the gateway guards nothing.");
    }
    snapshot.uncalled_guards(Front::Gateway).iter().for_each(|gap| tracing::warn!("{gap}"));
}

/// Returns the settings as `gateway_start` leaves them.
fn announce(
    manager: &PluginManager,
    scope: &Scope,
    settings: &Settings,
) -> Result<Value, StartError> {
    // A URL with a password in it must not reach the plugins.
    upstream::check_urls(settings)?;
    let settings = Value::encode(settings).expect("settings are JSON");
    let mut start = GatewayStart { settings: fields(&settings).clone() };
    manager.emit(scope, &mut start)?;
    Ok(start.settings.into())
}

fn announce_stop(manager: &PluginManager, scope: &Scope, reason: &str) {
    // Only observers take part, so there is nothing to heed.
    _ = manager.emit(scope, &mut GatewayStop { reason: reason.into() });
}

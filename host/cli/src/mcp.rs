//! `praisonai mcp`.

use anyhow::{Context, Result};
use praisonai_host::dispatch::Front;
use praisonai_host_base::stdio;
use praisonai_host_telemetry::Telemetry;

use crate::live::Live;
use crate::signals::Signals;
use crate::{host, tuning};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    live: Live,
}

pub fn run(options: &Options) -> Result<()> {
    let streams = stdio::reserve().context("can't take over stdin and stdout")?;
    tuning::widen_pipe(&streams.input);
    tuning::widen_pipe(&streams.output);
    let _telemetry = Telemetry::start();
    let manager = options.live.start()?;
    host::load_for(Front::Mcp, &manager)?;
    let served = praisonai_host_mcp::serve_stdio(manager.clone(), streams, told_to_stop());
    manager.shutdown()?;
    Ok(served?)
}

async fn told_to_stop() {
    match Signals::listen() {
        Ok(mut signals) => _ = signals.next().await,
        Err(_) => std::future::pending().await,
    }
}

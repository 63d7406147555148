//! `praisonai serve` as a child process, and load for it.

use std::process::Command;

use futures::StreamExt;
use futures::stream::FuturesUnordered;

use crate::scratch::Scratch;
use crate::server::{Server, free_port};

/// Starts a gateway with the scratch user's plugins, once `adjust` has seen its command.
pub fn serve(scratch: &Scratch, upstream: &str, adjust: impl FnOnce(&mut Command)) -> Server {
    let (mut command, port) = (scratch.command(), free_port());
    command.args(["serve", "--upstream", upstream, "--port", &port.to_string()]);
    adjust(&mut command);
    Server::start(&mut command, port)
}

/// A client that goes where it is told, whatever the environment or a server says.
pub fn client() -> reqwest::Client {
    let builder = reqwest::Client::builder().no_proxy().tls_certs_only([]);
    builder.redirect(reqwest::redirect::Policy::none()).build().unwrap()
}

/// A figure of a process's memory, in bytes: `VmRSS` for now, or `VmHWM` for its peak. Linux only.
pub fn memory(server: &Server, figure: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.child.id())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(figure)).unwrap();
    line.trim_matches([':', '\t', ' ', 'k', 'B']).parse::<f64>().unwrap() * 1024.0
}

/// Opens `count` streams at once. Returns what `measure` gives after all of them have had each of
/// the numbers of `events`, none having ended.
pub fn hold_streams<const N: usize>(
    url: &str,
    count: usize,
    events: [usize; N],
    measure: impl Fn() -> f64,
) -> [f64; N] {
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    let (runtime, client) = (tokio::runtime::Runtime::new().unwrap(), client());
    let body = r#"{"model":"m","stream":true,"messages":[{"role":"user","content":"Count."}]}"#;
    let opening =
        (0..count).map(|_| async { (client.post(url).body(body).send().await.unwrap(), 0) });
    let mut streams = runtime.block_on(futures::future::join_all(opening));
    events.map(|wanted| {
        let reading = streams.iter_mut().map(|(stream, lines)| async move {
            while *lines < 2 * wanted {
                let bytes = stream.chunk().await.unwrap().expect("the stream ended");
                *lines += bytes.iter().filter(|byte| **byte == b'\n').count();
            }
        });
        runtime.block_on(reading.collect::<FuturesUnordered<_>>().count());
        measure()
    })
}

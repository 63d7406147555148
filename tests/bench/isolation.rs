//! Firing events through a plugin in a worker.
#![cfg(unix)]

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Command;

use praisonai_host::api::events::Payload;
use praisonai_host::api::{List, message};
use praisonai_host::{PluginManager, Scope};
use praisonai_tests::samples::{install_copies, model_request, tool_call};
use praisonai_tests::scratch::Scratch;

use crate::peers::Peers;
use crate::report::Row;
use crate::timing::{median, per_call};

/// The first argument of the process at the far end of the bare socket.
const ECHO: &str = "--echo";
/// About the size of the small event.
const SMALL: usize = 120;

pub fn rows(peers: &Peers) -> Vec<Row> {
    let wasm = peers.run(["wasm"]);
    let extism = |figure: &str| wasm.as_ref().map(|wasm| wasm[figure].as_f64().unwrap());
    let process = isolated("process");

    // The scheduler's mood moves both figures, so they are taken in turns.
    let turns =
        Vec::from_iter((0..7).map(|_| {
            (firing(&isolated("process"), vec![tool_call("Paris")]), bare_round_trip(SMALL))
        }));
    let small = median(turns.iter().map(|turn| turn.0));
    let bare = median(turns.iter().map(|turn| turn.1));
    let mut rows = vec![
        Row::time("isolated hook, small event", small)
            .against("a bare socket", bare)
            .target(1.0 / 1.5),
        Row::time("isolated hook, small event", small).against("Extism", extism("small_ns")),
    ];
    if cfg!(target_os = "linux") {
        let sandboxed = firing(&isolated("sandbox"), vec![tool_call("Paris")]);
        rows.push(
            Row::time("sandboxed hook, small event", sandboxed).against("a bare socket", bare),
        );
    }

    // Requests that are made one by one share no memory, so each call carries fresh values.
    let fresh = |bytes| firing(&process, Vec::from_iter((0..8).map(|_| model_request(bytes))));
    let mut accented = model_request(0);
    accented.messages =
        List::from_iter((0..200).map(|_| message::new("user", "é 語 x ".repeat(222))));
    for (work, time) in [
        ("400 KB", firing(&process, vec![model_request(400_000)])),
        ("400 KB, fresh values", fresh(400_000)),
        ("400 KB, not ASCII", firing(&process, vec![accented])),
    ] {
        let row = Row::time(format!("isolated hook, {work}"), time);
        rows.push(row.against("Extism", extism("400kb_ns")).target(2.0));
    }
    rows.extend([("1 KB", 1_000), ("400 KB", 400_000), ("4 MB", 4_000_000)].map(
        |(size, bytes)| {
            Row::time(format!("isolated hook, {size}, fresh values"), fresh(bytes))
                .against("a bare socket", bare_round_trip(bytes))
        },
    ));
    rows
}

fn isolated(isolation: &str) -> PluginManager {
    let scratch = Scratch::new();
    install_copies(&scratch, "reader", 1, &format!("isolation: {isolation}"));
    let manager = PluginManager::builder().environment(scratch.environment()).build();
    let denial = manager.emit(&Scope::default(), &mut tool_call("Atlantis")).unwrap_err();
    assert_eq!(denial.reason, "it is under water");
    manager
}

/// Fires the payloads in turn.
fn firing(manager: &PluginManager, mut payloads: Vec<impl Payload>) -> f64 {
    let (scope, mut turns) = (Scope::default(), (0..payloads.len()).cycle());
    per_call(|| assert!(manager.emit(&scope, &mut payloads[turns.next().unwrap()]).is_ok()))
}

/// Sends `bytes` to another process, which answers with one.
fn bare_round_trip(bytes: usize) -> f64 {
    let (mut near, far) = UnixStream::pair().unwrap();
    let mut echo = Command::new(std::env::current_exe().unwrap())
        .args([ECHO, &bytes.to_string()])
        .stdin(OwnedFd::from(far))
        .spawn()
        .unwrap();
    let message = vec![1; bytes];
    let time =
        per_call(|| near.write_all(&message).and_then(|()| near.read_exact(&mut [0])).unwrap());
    drop(near);
    echo.wait().unwrap();
    time
}

/// Becomes the far end of the bare socket, if this process was started as that.
pub fn echo_if_asked() {
    if let [_, flag, bytes] = &Vec::from_iter(std::env::args())[..]
        && flag == ECHO
    {
        let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned().unwrap());
        let mut message = vec![0; bytes.parse().unwrap()];
        while socket.read_exact(&mut message).and_then(|()| socket.write_all(&[0])).is_ok() {}
        std::process::exit(0);
    }
}

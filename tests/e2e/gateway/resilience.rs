//! Slow clients, stalled upstreams, blocking plugins and many streams.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Barrier};
use std::thread;

use praisonai_host::FunctionPlugin;
use praisonai_host::api::prelude::*;
use praisonai_host_gateway::{Gateway, Settings};
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::recorder::Recorder;
use praisonai_tests::scratch::assert_mentions;
use praisonai_tests::server::eventually;

use super::rig::{Rig, WAYS, redacting, request, witness};
use crate::dispatch::manager;

/// Sends a request, and leaves the reading to the caller.
fn open(rig: &Rig, way: (super::Api, bool), text: &str) -> TcpStream {
    let mut socket = TcpStream::connect(rig.gateway.address()).unwrap();
    let (path, body) = request(way, &[way.0.user(text)]);
    let body = body.to_string();
    let head = format!("POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}", body.len());
    write!(socket, "{head}\r\n\r\n{body}").unwrap();
    socket
}

fn read_until(socket: &TcpStream, phrase: &str) {
    assert!(BufReader::new(socket).lines().any(|line| line.unwrap().contains(phrase)));
}

#[test]
fn text_arrives_before_the_answer_ends() {
    for (way, frames) in [(WAYS[1], 3), (WAYS[3], 3), (WAYS[5], 5), (WAYS[7], 2)] {
        let rig = redacting(
            Reply::pieces(["The first words, ", "and more, ", "never"]).stall_after(frames),
        );
        read_until(&open(&rig, way, ""), "The first");
    }
}

#[test]
fn a_client_that_leaves_cancels_the_upstream_request() {
    let (upstream, seen) = (TcpListener::bind("127.0.0.1:0").unwrap(), Recorder::default());
    let plugins = manager([witness(&["after_llm"], &seen)]);
    let rig = Rig::with(plugins, ModelServer::start([]), |settings, _| {
        settings.upstream = format!("http://{}", upstream.local_addr().unwrap());
    });
    for has_begun in [false, true] {
        let client = open(&rig, WAYS[1], "");
        let (mut served, _) = upstream.accept().unwrap();
        served.read_exact(&mut [0]).unwrap();
        if has_begun {
            write!(
                served,
                "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: {{}}\n\n"
            )
            .unwrap();
            read_until(&client, "data: ");
        }
        drop(client);
        served.read_to_end(&mut Vec::new()).unwrap();
        eventually("plugins see the end", || seen.take() == ["after_llm Cancelled"]);
    }
}

#[test]
fn blocked_hooks_hold_up_nobody_else() {
    let stuck = 4 * thread::available_parallelism().unwrap().get() + 4;
    let (entered, released) = (Recorder::default(), Arc::new(Barrier::new(stuck + 1)));
    let (note, gate) = (entered.clone(), released.clone());
    let sleeper = FunctionPlugin::new("sleeper").hook(move |message: &MessageReceived| {
        if message.content() == "block" {
            note.note("in");
            gate.wait();
        }
    });
    let rig = Rig::new([sleeper], Reply::text("Hi"));
    let blocked = Vec::from_iter((0..stuck).map(|_| {
        let client = open(&rig, WAYS[0], "block");
        eventually("the hook blocks", || !entered.take().is_empty());
        assert_eq!(rig.ask(WAYS[1], "Hello").text(), "Hi");
        client
    }));
    released.wait();
    blocked.iter().for_each(|client| read_until(client, "200 OK"));
}

#[test]
fn a_slow_client_and_a_stalled_upstream_harm_nobody_and_are_cut_off() {
    let flood = Reply::pieces(vec!["word ".repeat(4000); 1500]);
    let model = ModelServer::answering(move |request| match request.body["messages"][0]["content"]
        .as_str()
    {
        Some("stall") => Reply::stall(),
        Some("stall later") => Reply::text("So").stall_after(2),
        Some("flood") => flood.clone(),
        _ => Reply::text("Hi"),
    });
    let waiting = Rig::with(manager([]), model, |settings, _| settings.client_timeout = 2);
    let hasty = Rig::with(manager([]), ModelServer::start([]), |settings, _| {
        (settings.upstream, settings.upstream_timeout) = (waiting.model.url(), 1);
    });
    let _unread = [open(&waiting, WAYS[1], "flood"), open(&waiting, WAYS[0], "stall")];
    let [mut silent, mut halting] =
        [(); 2].map(|()| TcpStream::connect(waiting.gateway.address()).unwrap());
    write!(halting, "POST /v1/messages HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{{")
        .unwrap();
    waiting.model.wait_for(2);
    assert_eq!(waiting.ask(WAYS[1], "Hello").text(), "Hi");

    read_until(&halting, "408");
    silent.read_to_end(&mut Vec::new()).unwrap();
    eventually("the client that does not read is cut off", || {
        waiting.get("/metrics").body.contains(r#"status="200",outcome="cancelled"} 1"#)
    });
    assert_eq!(hasty.ask(WAYS[0], "stall").status, 504);
    assert_mentions(hasty.ask(WAYS[1], "stall later").error().unwrap(), &["sent nothing for 1s"]);
}

#[test]
fn large_requests_share_a_limit_that_shuts_out_no_small_one() {
    let model = ModelServer::answering(|request| match request.body["stream"].as_bool() {
        Some(true) => Reply::text("So").stall_after(2),
        _ => Reply::text("Hi"),
    });
    let rig = Rig::with(manager([]), model, |settings, _| {
        (settings.max_body_bytes, settings.max_total_bytes) = (200_000, 1);
    });
    let large = "x".repeat(190_000);
    let mut idle = TcpStream::connect(rig.gateway.address()).unwrap();
    write!(
        idle,
        "POST /v1/messages HTTP/1.1\r\nHost: localhost\r\nContent-Length: 200000\r\n\r\n{{"
    )
    .unwrap();
    // There is room for four bodies. A request takes three until it is sent, and then one.
    let streaming = [(); 3].map(|()| {
        let stream = open(&rig, WAYS[1], &large);
        read_until(&stream, "data: ");
        stream
    });

    assert_eq!(rig.ask(WAYS[0], &large).status, 503);
    assert_eq!(rig.ask(WAYS[0], &"x".repeat(130_000)).text(), "Hi");
    drop(streaming);
    eventually("the stream ends", || rig.get("/metrics").body.contains("in_flight 1\n"));
    assert_eq!(rig.ask(WAYS[0], &large).text(), "Hi");
}

#[test]
fn a_request_keeps_the_plugins_that_it_began_with() {
    let gate = Arc::new(Barrier::new(2));
    let wait = gate.clone();
    let old = FunctionPlugin::new("old")
        .hook(move |_: &BeforeLlm| _ = [wait.wait(), wait.wait()])
        .hook(|answer: &AfterLlm| answer.set_response("edited"));
    let rig = Rig::new([old], Reply::text("plain"));
    thread::scope(|scope| {
        let first = scope.spawn(|| rig.ask(WAYS[0], "").text());
        gate.wait();
        rig.manager.unregister("old").unwrap();
        gate.wait();
        assert_eq!(first.join().unwrap(), "edited");
    });
    assert_eq!(rig.ask(WAYS[0], "").text(), "plain");
}

#[test]
fn a_stop_waits_only_so_long() {
    let seen = Recorder::default();
    let plugins = manager([witness(&["gateway_start", "after_llm", "gateway_stop"], &seen)]);
    let rig =
        Rig::with(plugins, ModelServer::start([Reply::stall()]), |it, _| it.drain_timeout = 0);
    let _client = open(&rig, WAYS[0], "");
    rig.model.wait_for(1);
    assert!(!rig.gateway.stop("test"));
    assert_eq!(seen.take(), ["gateway_start", "after_llm Cancelled", "gateway_stop"]);
}

#[test]
fn plugins_see_the_end_of_a_gateway_that_can_not_listen() {
    let (taken, seen) = (TcpListener::bind("127.0.0.1:0").unwrap(), Recorder::default());
    let plugins = manager([witness(&["gateway_start", "gateway_stop"], &seen)]);
    let mut settings = Settings::new(format!("http://{}", taken.local_addr().unwrap()));
    settings.port = taken.local_addr().unwrap().port();
    Gateway::start(&plugins, &settings, Default::default(), Default::default()).unwrap_err();
    assert_eq!(seen.take(), ["gateway_start", "gateway_stop"]);
}

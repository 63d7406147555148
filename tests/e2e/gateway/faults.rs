//! Guards hold on every API while plugins reload, their worker is killed and clients leave.
#![cfg(target_os = "linux")]

use std::collections::HashSet;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use axum::http::Method;
use parking_lot::Mutex;
use praisonai_tests::model_server::{ModelServer, Reply, Request};
use praisonai_tests::server::eventually;
use serde_json::json;

use super::rig::{Api, Rig, WAYS, request};
use crate::endurance::{Host, is_due, scramble};

/// In the arguments of each forbidden call, and nowhere else.
const POISON: &str = "hemlock";
/// The gateway sends these words only when it asks the model again, after a call that did not run.
const SECOND_ROUND: &str = "plugin 'hazard'";

/// Makes a forbidden call, a harmless one or both, as the request's number says.
fn model(request: &Request) -> Reply {
    if request.text().contains(SECOND_ROUND) {
        return Reply::text("I give up.");
    }
    let after = request.text().split("Request ").nth(1).unwrap();
    let number: u64 = after.split('.').next().unwrap().parse().unwrap();
    let calls = [("forbidden", json!({"drink": POISON})), ("harmless", json!({"number": number}))];
    let made = [&calls[..1], &calls[1..], &calls[..]][scramble(number) as usize % 3];
    let reply = Reply::pieces(["One ", "moment."]);
    made.iter().fold(reply, |reply, (tool, input)| reply.and_call(tool, input)).cut_anywhere(number)
}

/// A request that no plugin objects to. It starts with a long text that other requests have too, so
/// that the gateway reads it from memory. The spaces would not survive if it were written anew.
fn innocent(way: (Api, bool), number: u64) -> (&'static str, String) {
    let shared = format!("Chapter {}: {}", number % 5, "a quiet story. ".repeat(600));
    let (path, body) =
        request(way, &[way.0.user(&shared), way.0.user(&format!("Request {number}."))]);
    (path, serde_json::to_string_pretty(&body).unwrap())
}

/// Hangs up halfway through the body, after it, or once the answer has begun.
fn leave(rig: &Rig, path: &str, body: &str, when: u64) {
    let mut socket = TcpStream::connect(rig.gateway.address()).unwrap();
    let sent = if when == 0 { &body[..body.len() / 2] } else { body };
    let head = format!("POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}", body.len());
    socket.write_all(format!("{head}\r\n\r\n{sent}").as_bytes()).unwrap();
    if when == 2 {
        let mut start = [0; 4096];
        let length = socket.read(&mut start).unwrap();
        assert!(!String::from_utf8_lossy(&start[..length]).contains(POISON));
    }
}

/// Eight clients share the requests, which go to each API in turn, streamed and not.
pub fn stress(requests: u64, reloads: u64, kills: u64) {
    let (host, next, sent) = (Host::start(), AtomicU64::new(0), Mutex::new(HashSet::new()));
    let rig = Rig::with(host.manager.clone(), ModelServer::answering(model), |_, _| ());
    let [delivered, withheld] = [(); 2].map(|()| WAYS.map(|_| AtomicU64::new(0)));
    let ask = |number: u64| {
        let at = number as usize % WAYS.len();
        let (path, body) = innocent(WAYS[at], number);
        sent.lock().insert(body.clone());
        if let when @ 0..3 = scramble(!number) % 15 {
            return leave(&rig, path, &body, when);
        }
        let got = rig.send(Method::POST, path, body);
        assert!(!got.body.contains(POISON), "request {number} got {got:?}");
        assert!(got.text().starts_with("One moment."), "request {number} got {got:?}");
        let has_harmless = !scramble(number).is_multiple_of(3);
        let tally = match super::talk::calls(WAYS[at].0, &got).as_slice() {
            [call] if has_harmless && *call == format!(r#"harmless {{"number":{number}}}"#) => {
                &delivered
            }
            // A harmless call is withheld too, if its guard's worker was killed under it.
            [] if got.text().ends_with("I give up.") => &withheld,
            _ => panic!("request {number} got {got:?}"),
        };
        tally[at].fetch_add(1, Ordering::Relaxed);
    };
    let run = || {
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for number in numbers.take_while(|number| *number < requests) {
            is_due(0, number, requests, reloads).then(|| host.reload());
            is_due(0, number, requests, kills).then(|| host.kill_worker());
            ask(number);
        }
    };
    thread::scope(|threads| (0..8).for_each(|_| drop(threads.spawn(run))));
    eventually("every request ends", || rig.get("/metrics").body.contains("in_flight 0\n"));

    let mut sent = sent.into_inner();
    for request in rig.model.requests().iter().filter(|it| !it.text().contains(SECOND_ROUND)) {
        assert!(sent.remove(request.text()), "changed or sent twice: {}", request.text());
    }
    let [delivered, withheld] = [delivered, withheld].map(|it| it.map(AtomicU64::into_inner));
    println!("For each way, delivered: {delivered:?}; withheld: {withheld:?}");
    assert_eq!(*host.generation.lock(), reloads);
    let fewest = requests / WAYS.len() as u64 / 10;
    assert!(delivered.iter().chain(&withheld).all(|count| *count > fewest));
}

#[test]
fn no_forbidden_call_is_delivered_and_no_innocent_request_is_changed() {
    stress(480, 6, 3);
}

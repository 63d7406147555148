//! Coding agents that each send a growing conversation, as fast as it is answered.
//!
//! The load shares the processor with the server, so any work here flatters the slower server.
//! `wrk` or an HTTP library would copy each new body, and so these write to bare sockets.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::Barrier;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use super::conversation::{Api, Conversation, END};

pub const AGENTS: usize = 16;

/// Requests per second. Each has about `results` tool results, of which the last is new.
pub fn rate(port: u16, api: &'static Api, results: usize, time: Duration) -> f64 {
    static SEEDS: AtomicU64 = AtomicU64::new(1);
    let (fewest, most, start) = (results - 5, results + 5, Barrier::new(AGENTS));
    let agent = || {
        let socket = TcpStream::connect(("127.0.0.1", port)).unwrap();
        socket.set_nodelay(true).unwrap();
        let mut socket = BufReader::new(socket);
        let mut conversation = Conversation::new(api, SEEDS.fetch_add(1, Ordering::Relaxed));
        (0..fewest).for_each(|_| conversation.grow());
        // The server has seen the earlier turns, as it would have in a real run.
        let first = post(&mut socket, api, &mut conversation.json);
        start.wait();
        first.unwrap();
        let (started, mut requests) = (Instant::now(), 0.0);
        while started.elapsed() < time {
            if conversation.len() == most {
                conversation.rewind(fewest);
            }
            conversation.grow();
            post(&mut socket, api, &mut conversation.json).unwrap();
            requests += 1.0;
        }
        requests / started.elapsed().as_secs_f64()
    };
    thread::scope(|threads| {
        [(); AGENTS].map(|()| threads.spawn(agent)).map(|it| it.join().unwrap()).iter().sum()
    })
}

/// The error is any response but the model's call.
fn post(socket: &mut BufReader<TcpStream>, api: &Api, json: &mut String) -> Result<(), String> {
    json.push_str(END);
    let (path, length) = (api.path, json.len());
    let head = format!(
        "POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer sk-benchmark\r\n\
         Content-Type: application/json\r\nContent-Length: {length}\r\n\r\n"
    );
    [&head, &*json].iter().for_each(|it| socket.get_mut().write_all(it.as_bytes()).unwrap());
    json.truncate(length - END.len());

    let lines = socket.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    let head = Vec::from_iter(lines.map(|line| line.to_lowercase()));
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = String::new();
    socket.by_ref().take(length.unwrap_or(0)).read_to_string(&mut body).unwrap();
    if body == api.answer { Ok(()) } else { Err(format!("{head:?}\n{body}")) }
}

//! One input that crashes or hangs an isolated plugin costs no other hook call.
#![cfg(unix)]

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;
use std::{fs, thread};

use praisonai_host::api::prelude::*;
use praisonai_host::config::Isolation;
use praisonai_host::testing::Harness;
use praisonai_host::{Denial, FunctionPlugin, Scope, payload};
use praisonai_tests::built;
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::recorder::Recorder;
use praisonai_tests::scratch::{Scratch, assert_mentions};
use praisonai_tests::serve::serve;
use praisonai_tests::server::eventually;

use crate::gateway::rig::{Api, Client};
use crate::sdk::output;

fn fragile() -> Harness {
    let fragile = Harness::library(built::library("fragile")).worker_program(built::binary());
    fragile.settings(|it| (it.isolation, it.allow_conversation) = (Isolation::Process, true))
}

fn judge(fragile: &Harness, input: Value) -> Result<(), Denial> {
    let tool_input = input.as_object().unwrap().clone();
    let call = payload::BeforeTool { tool_name: "any".into(), tool_input, ..Default::default() };
    fragile.fire(call).map(drop)
}

fn crash(fragile: &Harness) {
    assert_mentions(judge(fragile, json!({ "text": "CRASH" })).unwrap_err(), &["SIGABRT"]);
}

/// Kills the main worker with an input that it has not seen.
fn crash_anew(fragile: &Harness) {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let text = format!("CRASH {}", COUNT.fetch_add(1, Ordering::Relaxed));
    judge(fragile, json!({ "text": text })).unwrap_err();
}

fn await_arrivals(file: &Path, count: usize) {
    eventually("the calls are in the plugin", || fs::read(file).unwrap().len() >= count);
}

/// Judges each input, all of them being in the worker when it dies.
fn judge_through_a_crash(fragile: &Harness, inputs: &[Value]) -> Vec<Result<(), Denial>> {
    let scratch = Scratch::new();
    let file = scratch.write("wait", "");
    let worker = output(fragile, "pid", json!({})).decode().unwrap();
    thread::scope(|threads| {
        let calls = Vec::from_iter(inputs.iter().map(|input| {
            let input = input.as_object().unwrap().clone().with("wait", json!(file));
            threads.spawn(move || judge(fragile, input.into()))
        }));
        await_arrivals(&file, inputs.len());
        let worker = rustix::process::Pid::from_raw(worker).unwrap();
        rustix::process::kill_process(worker, rustix::process::Signal::KILL).unwrap();
        fs::remove_file(&file).unwrap();
        calls.into_iter().map(|call| call.join().unwrap()).collect()
    })
}

#[test]
fn each_call_in_a_dead_worker_gets_the_decision_that_it_would_get_alone() {
    let scratch = Scratch::new();
    for options in [json!({}), json!({ "lock": scratch.path("lock") })] {
        let texts = ["fine", "CRASH", "fine", "FORBIDDEN"].repeat(6);
        let inputs = Vec::from_iter(texts.iter().map(|text| json!({ "text": text })));
        let decisions = judge_through_a_crash(&fragile().options(options), &inputs);
        for (text, decision) in texts.into_iter().zip(decisions) {
            match text {
                "fine" => decision.unwrap(),
                "CRASH" => assert_mentions(decision.unwrap_err(), &["SIGABRT"]),
                _ => assert_mentions(decision.unwrap_err(), &["it is forbidden"]),
            }
        }
    }
}

#[test]
fn a_hooks_own_tool_call_never_runs_twice() {
    for (tick, refusal) in
        [("the same", None), ("another", Some("other calls")), ("on a thread", Some("SIGKILL"))]
    {
        let ticks = Recorder::default();
        let noted = ticks.clone();
        let clock =
            FunctionPlugin::new("clock").tool_with_schema("tick", "", Value::Null, move |_, _| {
                noted.note("tick");
                Ok("ticked".into())
            });
        let decision = judge_through_a_crash(&fragile().beside(clock), &[json!({ "tick": tick })]);
        match refusal {
            None => decision[0].clone().unwrap(),
            Some(words) => assert_mentions(decision[0].as_ref().unwrap_err(), &[words]),
        }
        assert_eq!(ticks.take(), ["tick"], "{tick}");
    }
}

#[test]
fn a_tool_is_never_run_again() {
    let (scratch, fragile) = (Scratch::new(), fragile());
    let file = scratch.write("wait", "");
    thread::scope(|threads| {
        let tool = threads.spawn(|| fragile.call("pid", json!({ "file": file })).unwrap());
        await_arrivals(&file, 1);
        crash(&fragile);
        assert_mentions(tool.join().unwrap().tool_output, &["its worker died"]);
    });
    assert_eq!(fs::read(file).unwrap(), b".");
}

#[test]
fn an_input_that_comes_again_leaves_the_main_worker_alone() {
    let fragile = fragile();
    let ask = |texts: &[&str]| {
        let messages = texts.iter().map(|text| json!({ "role": "user", "content": text }));
        let request_id = texts.len().to_string().into();
        fragile.fire(payload::BeforeLlm {
            messages: messages.collect(),
            request_id,
            ..Default::default()
        })
    };
    crash(&fragile);
    ask(&["Hi", "CRASH"]).unwrap_err();
    let worker = output(&fragile, "pid", json!({}));
    crash(&fragile);
    assert_mentions(ask(&["Hi", "CRASH", "Go on"]).unwrap_err(), &["SIGABRT"]);
    ask(&["Hi", "there"]).unwrap();
    assert_eq!(output(&fragile, "pid", json!({})), worker);
}

#[test]
fn crashes_in_a_row_do_not_keep_the_plugin_down() {
    let fragile = fragile();
    (0..12).for_each(|_| crash_anew(&fragile));
    judge(&fragile, json!({})).unwrap();
}

#[test]
fn a_call_that_a_hang_has_blocked_is_tried_again() {
    let scratch = Scratch::new();
    let fragile = fragile().settings(|it| it.hook_timeout = Duration::from_secs(2));
    let file = scratch.write("wait", "");
    fragile.load().unwrap();
    thread::scope(|threads| {
        let hung = threads.spawn(|| judge(&fragile, json!({ "text": "HANG", "wait": file })));
        await_arrivals(&file, 1);
        fs::remove_file(&file).unwrap();
        while !hung.is_finished() {
            judge(&fragile, json!({})).unwrap();
        }
        assert_mentions(hung.join().unwrap().unwrap_err(), &["timed out"]);
    });
}

#[test]
fn a_stream_goes_on_with_the_text_that_a_dead_worker_held_back() {
    let fragile = fragile();
    let stream = || fragile.load().unwrap().snapshot().text_stream(&Scope::default());
    let (mut steady, mut changing) = (stream(), stream());
    assert_eq!(steady.piece("my se").unwrap(), "my ");
    changing.piece("pid se").unwrap();
    crash_anew(&fragile);
    assert_eq!(steady.piece("cr").unwrap(), "");
    crash_anew(&fragile);
    assert_eq!(steady.last("et word").unwrap(), "*** word");
    assert_mentions(changing.last("cret").unwrap_err(), &["can't take up the stream"]);
}

/// Healthy clients, and others that send `poison` in a loop, as it is and in new forms.
fn serve_beside(poison: &str, rounds: usize) {
    const PIECES: [&str; 6] = ["The se", "cr", "et is", " sa", "fe he", "re."];
    let model = ModelServer::answering(|_| Reply::pieces(PIECES));
    let scratch = Scratch::new();
    scratch.install("fragile");
    scratch.configure(
        "fragile: {enabled: true, isolation: process, allow_conversation: true, hook_timeout: 2}",
    );
    let gateway = serve(&scratch, &model.url(), |_| ());
    let client = Client::new(gateway.port);
    let send = |prompt: &str, result: &str| {
        let call = json!({ "id": "1", "type": "function", "function": { "name": "f", "arguments": "{}" } });
        let messages = json!([
            { "role": "user", "content": prompt },
            { "role": "assistant", "tool_calls": [call] },
            { "role": "tool", "tool_call_id": "1", "content": result },
        ]);
        client.post(Api::OpenAi, json!({ "model": "m", "stream": true, "messages": messages }))
    };
    let (send, is_over, healthy) = (&send, &AtomicBool::new(false), &AtomicUsize::new(0));
    thread::scope(|threads| {
        for _ in 0..8 {
            threads.spawn(move || {
                while !is_over.load(Ordering::Relaxed) {
                    let number = healthy.fetch_add(1, Ordering::Relaxed);
                    let got = send("healthy", &format!("result {number}"));
                    assert_eq!(got.text(), "The *** is safe here.");
                }
            });
        }
        let poisoners = [(true, true), (true, false), (false, true), (false, false)].map(
            |(in_prompt, is_new)| {
                threads.spawn(move || {
                    for round in 0..rounds {
                        let text = format!("{poison} {}", if is_new { round + 1 } else { 0 });
                        if in_prompt {
                            send(&text, "result")
                        } else {
                            send("poisoned", &text)
                        };
                    }
                })
            },
        );
        let ended = poisoners.map(|poisoner| poisoner.join().is_ok());
        is_over.store(true, Ordering::Relaxed);
        assert_eq!(ended, [true; 4]);
    });
    let requests = model.requests();
    assert!(requests.iter().all(|request| !request.text().contains(poison)));
    let is_whole = |text: &str| text.contains("healthy") && text.contains("\"result ");
    let whole = requests.iter().filter(|request| is_whole(request.text())).count();
    assert_eq!(whole, healthy.load(Ordering::Relaxed));
    println!("{whole} healthy requests beside {} with {poison}", 4 * rounds);
}

#[test]
fn under_load_crashes_change_no_healthy_request_and_let_no_other_through() {
    serve_beside("CRASH", 25);
}

#[test]
fn nor_do_hangs() {
    serve_beside("HANG", 2);
}

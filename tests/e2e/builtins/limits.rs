//! `rate_limit` and `loop_detection`.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use praisonai_plugin_loop_detection::plugin as loop_detection;
use praisonai_plugin_rate_limit::plugin as rate_limit;
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};

use super::*;

fn passes(harness: &Harness, context: &Context) -> bool {
    ask(harness, context, request("hi"), answer("ok")).is_ok()
}

#[test]
fn the_rate_limit_is_exact_under_concurrent_requests() {
    for harness in both(rate_limit(), json!({})) {
        harness.load().unwrap();
        let passed = at_once(8, |_| (0..50).filter(|_| passes(&harness, &Context::new())).count());
        assert_eq!(passed.iter().sum::<usize>(), 60);
        assert_eq!(query(&harness, "rate_limit", "denied_count"), Value::from(340));
        let wait = harness.fire(request("hi")).unwrap_err().retry_after.unwrap();
        assert!(!wait.is_zero() && wait <= Duration::from_secs(60), "{wait:?}");
        assert!(passes(&harness, &Context::new().with_replay(true)));
    }
}

#[test]
fn a_refused_request_uses_up_no_limit() {
    let guard = FunctionPlugin::new("zeal").hook(|it: &BeforeLlm| match it.context().sender() {
        "banned" => Verdict::deny("no"),
        _ => Verdict::allow(),
    });
    let options = json!({"max_calls_per_minute": 3, "max_calls_per_sender": 1});
    for harness in both(rate_limit(), options).map(|it| it.beside(guard.clone())) {
        let senders = [("a", "banned"), ("a", "x"), ("a", "x"), ("b", "x"), ("a", "y"), ("a", "z")];
        let passed = senders.map(|(tenant, sender)| {
            passes(&harness, &Context::new().with_tenant(tenant).with_sender(sender))
        });
        assert_eq!(passed, [false, true, false, true, true, false]);
    }
}

#[test]
fn tool_calls_have_a_limit_of_their_own() {
    for harness in both(rate_limit(), json!({"max_tool_calls_per_minute": 1})) {
        assert_eq!([(); 2].map(|()| harness.call("echo", json!({})).is_ok()), [true, false]);
        assert!((0..100).all(|_| passes(&harness, &Context::new())));
    }
}

pub fn check_undelivered_calls(harness: Harness) {
    let harness = harness.beside(FunctionPlugin::new("asker").hook(|it: &BeforeLlm| {
        match it.context().sender() {
            "unsure" => Verdict::ask("really?"),
            _ => Verdict::allow(),
        }
    }));
    // Nobody is there to approve.
    assert!((0..3).all(|_| harness.call("shell", json!({})).is_err()));
    assert!((0..3).all(|_| !passes(&harness, &Context::new().with_sender("unsure"))));
    let snapshot = harness.load().unwrap().snapshot();
    let gateway = Scope::new(Context::new().with_front("gateway"));
    let admit =
        || snapshot.admit_tool(&gateway, snapshot.tool("echo").unwrap(), "id".into(), Map::new());
    (0..3).for_each(|_| drop(admit().unwrap()));

    admit().unwrap().hand_over();
    assert_mentions(admit().unwrap_err(), &["limit of 1 tool calls"]);
    assert_mentions(admit().unwrap_err(), &["limit of 1 tool calls"]);
    assert_eq!([(); 2].map(|()| passes(&harness, &Context::new())), [true, false]);
}

#[test]
fn a_call_that_is_never_delivered_uses_no_allowance() {
    let options = json!({"max_tool_calls_per_minute": 1, "max_calls_per_minute": 1});
    both(rate_limit(), options).into_iter().for_each(check_undelivered_calls);
}

/// Pipes an event about a call of `Bash` to `praisonai hook`.
fn hook(scratch: &Scratch, event: &str, id: usize, command: &str, output: &str) -> Ran {
    let event = json!({
        "hook_event_name": event, "session_id": "s", "tool_name": "Bash", "tool_use_id": id.to_string(),
        "tool_input": {"command": command}, "tool_response": {"stdout": output, "stderr": ""},
    });
    let event = std::fs::File::open(scratch.write("event.json", event.to_json())).unwrap();
    Ran::of(scratch.command().args(["hook", "--agent", "claude-code"]).stdin(event))
}

#[test]
fn both_remember_from_one_hook_process_to_the_next() {
    let scratch = Scratch::new();
    scratch.configure("enabled: [rate_limit]\nrate_limit: {max_tool_calls_per_minute: 2}");
    assert_eq!([0, 1, 2].map(|id| hook(&scratch, "PreToolUse", id, "ls", "").code), [0, 0, 2]);

    scratch.configure(
        "enabled: [loop_detection]\nloop_detection: {warn_threshold: 2, critical_threshold: 3}",
    );
    let fate = |(id, output)| {
        let asked = hook(&scratch, "PreToolUse", id, "make", "");
        hook(&scratch, "PostToolUse", id, "make", output).success();
        (asked.code, asked.stdout.contains("Warning"))
    };
    let fates = [(0, "a"), (1, "b"), (2, "b"), (3, "b")].map(fate);
    assert_eq!(fates, [(0, false), (0, true), (0, true), (2, false)]);
}

fn detectors() -> [Harness; 2] {
    both(loop_detection(), json!({"warn_threshold": 3, "critical_threshold": 5}))
}

/// A letter for each call: `.` if it ran, `w` if it was warned, and `D` if it was denied.
fn fates<'a>(
    harness: &Harness,
    session: &str,
    calls: impl Iterator<Item = (&'a str, Value)>,
) -> String {
    let context = Context::new().with_session_id(session);
    let fate = |(tool, arguments)| match call_in(harness, &context, tool, arguments) {
        Ok(done) if done.added_context.is_empty() => '.',
        Ok(_) => 'w',
        Err(_) => 'D',
    };
    calls.map(fate).collect()
}

#[test]
fn loops_are_warned_of_and_then_denied() {
    for harness in detectors() {
        let orders = [r#"{"a":1,"b":2}"#, r#"{"b":2,"a":1}"#];
        let repeats = (0..6).map(|at| ("echo", orders[at % 2].parse().unwrap()));
        assert_eq!(fates(&harness, "repeat", repeats), "..wwDD");
        let ping_pong = (0..5).map(|at| ("echo", json!({"side": at % 2})));
        assert_eq!(fates(&harness, "ping-pong", ping_pong), "..wwD");
        let polls = (0..5).map(|_| ("job_status", json!({"reply": "busy"})));
        assert_eq!(fates(&harness, "poll", polls), "..wwD");
        let varied = (0..40).map(|at| ("echo", json!({"page": at})));
        assert_eq!(fates(&harness, "varied", varied), ".".repeat(40));
        assert_eq!(query(&harness, "loop_detection", "denied_count"), Value::from(4));
    }
}

#[test]
fn a_cycle_is_a_loop_in_any_order_and_a_new_result_is_progress() {
    for harness in both(loop_detection(), json!({})) {
        let done = AtomicU64::new(0);
        let count = move |_: &Context, arguments: &Map| {
            let done = done.fetch_add(1, Ordering::Relaxed);
            Ok(arguments["reply"].to_text().replace('#', &done.to_string()).into())
        };
        let job = FunctionPlugin::new("job").tool_with_schema("scan", "Scans.", json!({}), count);
        let harness = harness.beside(job);
        let run = |session, replies: &[&str]| {
            let calls = replies.iter().cycle().take(25).map(|it| ("scan", json!({"reply": it})));
            fates(&harness, session, calls)
        };
        let (looping, free) = (".........wwwwwwwwwwDDDDDD", ".".repeat(25));
        assert_eq!(run("three", &["a", "b", "c"]), looping);
        assert_eq!(run("shuffled", &["a", "b", "c", "b", "a", "c"]), looping);
        assert_eq!(run("timed", &["1 failed in 0.#s"]), looping);
        assert_eq!(run("counting", &["line #"]), free);
        assert_eq!(run("one moves", &["a", "b", "line #"]), free);
        let tries = (0..25).map(|at| ("echo", json!({"command": "make", "description": at})));
        assert_eq!(fates(&harness, "reworded", tries), looping);
        let edits = (0..25).map(|at| ("echo", json!({"edit": (at % 2 == 0).then_some(at)})));
        assert_eq!(fates(&harness, "edit and build", edits), free);
        let replay = Context::new().with_replay(true);
        assert!((0..25).all(|_| call_in(&harness, &replay, "echo", json!({})).is_ok()));
    }
}

#[test]
fn a_polling_tool_makes_progress_with_any_change() {
    for harness in detectors() {
        let done = AtomicU64::new(0);
        let poll = move |_: &Context, _: &Map| {
            Ok(format!("0.{}s in", done.fetch_add(1, Ordering::Relaxed)).into())
        };
        let harness = harness.beside(FunctionPlugin::new("job").tool_with_schema(
            "poll",
            "Polls.",
            json!({}),
            poll,
        ));
        assert_eq!(fates(&harness, "s", (0..9).map(|_| ("poll", json!({})))), ".........");
    }
}

#[test]
fn each_request_of_a_gateway_is_judged_by_its_own_history() {
    for harness in detectors() {
        let runs = AtomicU64::new(0);
        let after = |earlier: usize, follows: &dyn Fn(usize) -> Vec<Value>| {
            let mut request = payload::BeforeLlm { tools: [json!({})].into(), ..request("hi") };
            for id in 0..earlier {
                let call =
                    json!({"id": id.to_string(), "function": {"name": "echo", "arguments": "{}"}});
                request.messages.push(json!({"role": "assistant", "tool_calls": [call]}));
                request.messages.extend(follows(id));
            }
            let context =
                Context::new().with_run_id(runs.fetch_add(1, Ordering::Relaxed).to_string());
            ask(&harness, &context, request, answer("ok")).unwrap();
            call_in(&harness, &context, "echo", json!({}))
        };
        let result = |id: usize, content: Value| json!({"role": "tool", "tool_call_id": id.to_string(), "content": content});
        let same = |id| result(id, json!("x"));
        assert!((0..20).all(|_| after(0, &|id| vec![same(id)]).is_ok()));
        assert_mentions(
            after(4, &|id| vec![same(id)]).unwrap_err(),
            &["'echo' was called 5 times"],
        );
        assert!(after(9, &|id| vec![result(id, json!(id.to_string()))]).is_ok());
        assert!(after(9, &|id| vec![result(id, json!([{"type": "image", "source": id}]))]).is_ok());

        let (reminder, reply) =
            (message::new("user", "a reminder"), message::new("assistant", "Done."));
        assert!(after(4, &|id| vec![same(id), reminder.clone()]).is_err());
        assert!(
            after(4, &|id| vec![same(id), reply.clone(), message::new("user", "again")]).is_ok()
        );
        let marked = json!([{"type": "text", "text": "x", "cache_control": {}}]);
        assert!(
            after(4, &|id| vec![if id == 3 { result(id, marked.clone()) } else { same(id) }])
                .is_err()
        );
    }
}

//! `rate_limit` and `loop_detection`.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use praisonai_plugin_loop_detection::plugin as loop_detection;
use praisonai_plugin_rate_limit::plugin as rate_limit;
use praisonai_tests::scratch::assert_mentions;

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
fn polling_with_progress_and_replayed_calls_are_no_loop() {
    for harness in detectors() {
        let done = AtomicU64::new(0);
        let job = FunctionPlugin::new("job").tool_with_schema(
            "poll",
            "Polls.",
            json!({}),
            move |_, _| Ok(done.fetch_add(1, Ordering::Relaxed).into()),
        );
        let harness = harness.beside(job);
        assert_eq!(fates(&harness, "s", (0..9).map(|_| ("poll", json!({})))), ".........");
        let replay = Context::new().with_replay(true);
        assert!((0..9).all(|_| call_in(&harness, &replay, "echo", json!({})).is_ok()));
    }
}

#[test]
fn each_request_of_a_gateway_is_judged_by_its_own_history() {
    for harness in detectors() {
        let after = |run: usize, earlier: usize, user_spoke: bool| {
            let mut request = payload::BeforeLlm { tools: [json!({})].into(), ..request("hi") };
            for id in (0..earlier).map(|id| id.to_string()) {
                let call = json!({"id": id, "function": {"name": "echo", "arguments": "{}"}});
                request.messages.push(json!({"role": "assistant", "tool_calls": [call]}));
                request.messages.push(json!({"role": "tool", "tool_call_id": id, "content": "x"}));
            }
            request.messages.extend(user_spoke.then(|| message::new("user", "again")));
            let context = Context::new().with_run_id(run.to_string());
            ask(&harness, &context, request, answer("ok")).unwrap();
            call_in(&harness, &context, "echo", json!({}))
        };
        assert!((0..20).all(|run| after(run, 0, false).is_ok()));
        assert!(after(20, 4, true).is_ok());
        assert_mentions(after(21, 4, false).unwrap_err(), &["'echo' was called 5 times"]);
    }
}

//! A tool reports its progress, and sees that it was cancelled.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use praisonai_host::Scope;
use praisonai_host::api::prelude::*;
use praisonai_host_agent::{CancellationToken, Error, Event};
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::recorder::Recorder;
use praisonai_tests::server::eventually;

use super::{everywhere, mcp, run, user};
use crate::agent;

const ENABLED: &str = "enabled: [studio]\nstudio: {allow_conversation: true}";

fn watched(tool: &str, arguments: Value) -> String {
    json!({"name": tool, "arguments": arguments, "_meta": {"progressToken": "t"}}).to_json()
}

#[test]
fn reports_come_from_every_place_and_thread() {
    for studio in everywhere() {
        let seen = Recorder::default();
        let noting = seen.clone();
        let studio = studio.scope(Scope::default().with_progress(move |report| {
            noting.note(format!("{} {:?} {}", report.done, report.total, report.message.len()));
        }));
        let ran = studio.call("steps", json!({"message": "é".repeat(1000)})).unwrap();
        assert_eq!(ran.tool_output.as_bool(), Some(false));
        assert_eq!(seen.take(), ["1 Some(3) 1024", "2 None 0", "2 Some(3) 5", "3 Some(3) 4"]);
    }
}

#[test]
fn a_tool_sees_its_cancellation_in_every_place() {
    for studio in everywhere() {
        // It is cancelled once it has looked and found that it is not.
        let has_looked = Arc::new(AtomicBool::new(false));
        let scope =
            Scope::default().with_cancellation(move || has_looked.swap(true, Ordering::SeqCst));
        assert_eq!(
            studio.scope(scope).call("linger", json!({})).unwrap().tool_output,
            Value::from(1)
        );
    }
}

#[test]
fn an_mcp_client_gets_rising_progress_before_the_result_if_it_asks() {
    let user = user(ENABLED);
    let mut client = mcp(&user);
    client.call("steps", r#"{"message": "first"}"#).unwrap();
    assert!(client.unclaimed.is_empty());
    client.request("tools/call", &watched("steps", json!({"message": "first"})));
    let reports = client.unclaimed.iter().map(|it| {
        let it = &it["params"];
        assert_eq!(it["progressToken"], "t");
        (it["progress"].as_f64().unwrap(), it["total"].as_f64(), it["message"].as_str())
    });
    assert_eq!(
        Vec::from_iter(reports),
        [(1.0, Some(3.0), Some("first")), (2.0, None, None), (3.0, Some(3.0), Some("done"))]
    );
}

#[test]
fn a_message_does_not_get_past_a_guard_of_results() {
    let user = user(&ENABLED.replace("[studio]", "[studio, pii_guardrail]"));
    let mut client = mcp(&user);
    client.request("tools/call", &watched("steps", json!({"message": "ann@example.com"})));
    assert_eq!(client.unclaimed.len(), 3);
    assert!(client.unclaimed.iter().all(|it| it["params"]["message"].is_null()));
}

#[test]
fn an_mcp_client_cancels_a_running_tool() {
    let user = user(ENABLED);
    let mut client = mcp(&user);
    let id = client.send("tools/call", &watched("linger", json!({})));
    client.await_message(|message| message["params"]["message"] == "waiting");
    assert_eq!(client.call("cancellations", "{}").unwrap(), "0");
    let cancel =
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}});
    client.write(&cancel.to_json());
    eventually("the tool stops", || client.call("cancellations", "{}").unwrap() == "1");
}

#[test]
fn chat_and_plugins_call_show_progress() {
    let arguments = r#"{"message": "first"}"#;
    let model = ModelServer::start([Reply::call("steps", arguments), Reply::text("Done.")]);
    let (user, lines) = (user(ENABLED), ["steps 1/3 first\n", "steps 2\n", "steps 3/3 done\n"]);
    run(&user, &model, &["chat", "-m", "openai/m"], "Go.\n").exits(0, &lines);
    user.run(["plugins", "call", "steps", arguments]).exits(0, &lines);
}

#[test]
fn a_cancelled_run_stops_its_tool() {
    let model = ModelServer::start([Reply::call("linger", "{}")]);
    let agent = agent::build(agent::builder(&model, "openai/m"), [studio::plugin()]);
    let token = CancellationToken::new();
    let task = agent.run("Go.").cancel_on(&token).on_event(move |event| {
        if matches!(event, Event::ToolProgress { .. }) {
            token.cancel();
        }
    });
    assert!(matches!(task.wait(), Err(Error::Cancelled)));
    eventually("the tool stops", || {
        let seen = agent.plugins().call_tool(&Scope::default(), "cancellations", Map::new());
        seen.unwrap().tool_output.as_u64() == Some(1)
    });
}

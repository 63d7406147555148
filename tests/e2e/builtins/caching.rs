use std::sync::Arc;

use praisonai_plugin_caching::{Caching, plugin};
use praisonai_tests::server::eventually;

use super::*;

fn is_hit(harness: &Harness, request: payload::BeforeLlm) -> bool {
    ask(harness, &Context::new(), request, answer("fresh")).unwrap().answer.cached
}

fn call(arguments: &str) -> List {
    [json!({"id": "c1", "type": "function", "function": {"name": "echo", "arguments": arguments}})]
        .into()
}

#[test]
fn a_hit_replays_text_and_calls_and_still_streams() {
    for harness in both(plugin(), json!({})) {
        let first =
            Answer { tool_calls: call("{}"), finish_reason: "tool_calls".into(), ..answer("one") };
        ask(&harness, &Context::new(), request("hi"), first).unwrap();
        let streamed =
            payload::BeforeLlm { params: Map::from([("stream", true)]), ..request("hi") };
        let hit = ask(&harness, &Context::new(), streamed, answer("two")).unwrap().answer;
        assert_eq!(
            (&*hit.response, &*hit.finish_reason, hit.tool_calls),
            ("one", "tool_calls", call("{}"))
        );
        assert!(!harness.load().unwrap().snapshot().is_guarded::<payload::AfterLlm>());

        let figures =
            || ["hit_count", "miss_count", "size"].map(|it| query(&harness, "caching", it));
        assert_eq!(figures(), [1, 1, 1].map(Value::from));
        query(&harness, "caching", "clear");
        assert_eq!(figures(), [0, 0, 0].map(Value::from));
    }
}

#[test]
fn all_that_can_change_the_answer_is_in_the_key() {
    for harness in both(plugin(), json!({})) {
        let with =
            |messages: [Value; 2]| payload::BeforeLlm { messages: messages.into(), ..request("") };
        let requests = [
            request("hi"),
            request("hi!"),
            payload::BeforeLlm { model: "other".into(), ..request("hi") },
            payload::BeforeLlm { params: Map::from([("temperature", 1)]), ..request("hi") },
            payload::BeforeLlm { tools: [json!({"name": "echo"})].into(), ..request("hi") },
            with([message::new("system", "a"), message::new("user", "hi")]),
            with([message::new("system", "ah"), message::new("user", "i")]),
        ];
        assert!(requests.iter().all(|request| !is_hit(&harness, request.clone())));
        assert!(requests.iter().all(|request| is_hit(&harness, request.clone())));
        let other = Context::new().with_tenant("other");
        assert!(!ask(&harness, &other, request("hi"), answer("own")).unwrap().answer.cached);
    }
}

#[test]
fn it_keeps_only_whole_answers_that_nobody_changed() {
    let meddler = FunctionPlugin::new("meddler")
        .hook(
            |it: &LlmChunk| {
                if it.text() == "chunk" { it.set_text("x") } else { Outcome::proceed() }
            },
        )
        .hook(|it: &AfterLlm| match it.response() {
            "edit" => it.set_response("edited"),
            "deny" => Outcome::deny("no"),
            _ => Outcome::proceed(),
        });
    for harness in both(plugin(), json!({})).map(|it| it.beside(meddler.clone())) {
        let cut_short = Answer { finish_reason: "length".into(), ..answer("long") };
        let garbled = Answer { tool_calls: call("{\"a"), ..answer("") };
        let huge = answer(&"x".repeat(2 << 20));
        let spoilt = ["edit", "chunk", "deny", ""].map(answer);
        for fresh in spoilt.into_iter().chain([cut_short, garbled, huge]) {
            let _ = ask(&harness, &Context::new(), request("hi"), fresh);
        }
        let several = payload::BeforeLlm { params: Map::from([("n", 2)]), ..request("hi") };
        assert!(!is_hit(&harness, several));
        drop(
            harness
                .load()
                .unwrap()
                .snapshot()
                .admit_model(&Scope::new(Context::new()), request("hi")),
        );
        assert_eq!(query(&harness, "caching", "size"), Value::from(0));
    }
}

#[test]
fn an_answer_that_is_denied_later_is_asked_for_again() {
    let guard = FunctionPlugin::new("guard")
        .hook(
            |it: &BeforeTool| {
                if it.tool_name() == "echo" { Verdict::deny("no") } else { Verdict::allow() }
            },
        )
        .hook(|_: &MessageSending| Verdict::deny("no"))
        .hook(|_: &AfterMessage| Verdict::deny("no"))
        .hook(|_: &AfterAgent| Verdict::deny("no"))
        .hook(|it: &BeforeLlm| {
            if it.context().sender() == "busy" { Verdict::deny("later") } else { Verdict::allow() }
        });
    for harness in
        both(plugin(), json!({})).map(|it| it.beside(guard.clone()).scope(Scope::default()))
    {
        let denials: [&dyn Fn() -> bool; 4] = [
            &|| harness.call("echo", json!({})).is_err(),
            &|| harness.fire(payload::MessageSending::default()).is_err(),
            &|| harness.fire(payload::AfterMessage::default()).is_err(),
            &|| harness.fire(payload::AfterAgent::default()).is_err(),
        ];
        for is_denied in denials {
            assert!(!is_hit(&harness, request("hi")) && is_denied());
        }
        // Neither a call that passes nor a refused request says anything against the answer.
        assert!(!is_hit(&harness, request("hi")) && harness.call("job_status", json!({})).is_ok());
        ask(&harness, &Context::new().with_sender("busy"), request("hi"), answer("")).unwrap_err();
        assert!(is_hit(&harness, request("hi")));
    }
}

#[test]
fn it_looks_up_the_request_as_edited() {
    let editor =
        FunctionPlugin::new("zeal").hook(|it: &BeforeLlm| it.set_param("seed", 1)).priority(9999);
    let cache = Arc::new(Caching::default());
    let harness = Harness::linked(plugin().with_state(cache.clone())).beside(editor);
    assert_eq!([(); 2].map(|()| is_hit(&harness, request("hi"))), [false, true]);
    assert_eq!((cache.hit_count(), cache.miss_count(), cache.size()), (1, 1, Ok(1)));
}

#[test]
fn the_least_used_answer_goes_first_and_old_ones_expire() {
    for harness in both(plugin(), json!({"max_size": 2})) {
        let hits = ["a", "b", "a", "c", "a", "b"].map(|it| is_hit(&harness, request(it)));
        assert_eq!(hits, [false, false, true, false, true, false]);
    }
    for harness in both(plugin(), json!({"ttl_seconds": 0.05})) {
        is_hit(&harness, request("a"));
        eventually("it expires", || query(&harness, "caching", "size") == Value::from(0));
        assert!(!is_hit(&harness, request("a")));
    }
}

#[test]
fn concurrent_tenants_get_their_own_answers() {
    for harness in both(plugin(), json!({})) {
        harness.load().unwrap();
        at_once(8, |tenant| {
            let context = Context::new().with_tenant(tenant.to_string());
            for round in 0..100 {
                let (prompt, own) = ((round % 10).to_string(), format!("{tenant} {}", round % 10));
                let finished = ask(&harness, &context, request(&prompt), answer(&own)).unwrap();
                assert_eq!(finished.answer.response, own);
            }
        });
        assert_eq!(query(&harness, "caching", "hit_count"), Value::from(720));
    }
}

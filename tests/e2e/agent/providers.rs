//! The command against models that refuse what the real ones do: APIs, limits, efforts and endings.

use praisonai_tests::model_server::Reply;
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use serde_json::{Value, json};

use super::commands::{command, praisonai, with};
use super::*;

/// A reasoning model of each API.
pub(super) const REASONERS: [&str; 4] = [
    "openai-responses/gpt-6-sol",
    "openai/deepseek-v4-pro",
    "anthropic/claude-sonnet-4-5",
    "gemini/gemini-3-pro-preview",
];

pub(super) fn calculation() -> Reply {
    Reply::call("calculate", r#"{"expr": "6*7"}"#)
}

fn run(
    model: &str,
    flags: &[&str],
    replies: impl IntoIterator<Item = Reply>,
) -> (Ran, ModelServer) {
    let server = ModelServer::strict(replies);
    let arguments = [&["run", "-m", model, "Hi"], flags].concat();
    (praisonai(&Scratch::new(), &server, &arguments, ""), server)
}

#[test]
fn the_address_or_the_prefix_chooses_openais_api() {
    let (scratch, server) = (Scratch::new(), ModelServer::start([]));
    // `/model` only names the API. It makes no request.
    for (model, address, api) in [
        ("openai/gpt-6-sol", "", "Responses"),
        ("openai/gpt-6-sol", "https://eu.api.openai.com/v1/", "Responses"),
        ("openai/gpt-6-sol", &server.openai_url(), "Chat Completions"),
        ("openai-chat/gpt-6-sol", "", "Chat Completions"),
        ("openai-responses/gpt-6-sol", &server.openai_url(), "Responses"),
    ] {
        let mut chat = command(&scratch, &server, &["chat", "-m", model], "/model\n");
        Ran::of(chat.env("OPENAI_BASE_URL", address))
            .exits(0, &[&format!("openai/gpt-6-sol, through {api}.")]);
    }
}

#[test]
fn a_current_openai_model_takes_tools_only_in_responses() {
    let scratch = with(&["calculator"], "enabled: true");
    let server = ModelServer::strict([calculation().after_thinking("Hm"), Reply::text("42")]);
    praisonai(&scratch, &server, &["run", "-m", "openai/gpt-6-sol", "6*7?"], "")
        .exits(1, &["Write openai-responses/gpt-6-sol"]);
    let ran = praisonai(&scratch, &server, &["run", "-m", REASONERS[0], "6*7?"], "");
    assert_eq!(ran.success(), "42\n");
    let last = server.requests().pop().unwrap();
    assert_eq!((last.path.as_str(), &last.body["store"]), ("/v1/responses", &json!(false)));
    assert_eq!(last.body["include"], json!(["reasoning.encrypted_content"]));
    assert_eq!(last.body["input"][1]["encrypted_content"], "signed02");
}

#[test]
fn a_model_that_no_table_lists_gets_a_limit_that_it_takes() {
    for (model, limits) in [
        ("claude-opus-5-6", &[64_000][..]),
        ("claude-haiku-5-5", &[64_000]),
        ("claude-opus-4-1", &[32_000]),
        ("some-other-model", &[32_000]),
        ("claude-3-5-haiku-latest", &[64_000, 8192]),
    ] {
        let (ran, server) = run(&format!("anthropic/{model}"), &[], [Reply::text("Hello")]);
        assert_eq!(ran.success(), "Hello\n");
        let sent = Vec::from_iter(server.requests().iter().map(|it| it.body["max_tokens"].clone()));
        assert_eq!(sent, limits, "{model}");
    }
    let (ran, _) = run("anthropic/claude-haiku-4-5", &["--max-tokens", "99000"], []);
    ran.exits(1, &["99000 > 64000"]);
}

#[test]
fn the_limit_and_the_effort_reach_each_api_in_its_own_words() {
    let (level, budget) = (
        "/generationConfig/thinkingConfig/thinkingLevel",
        "/generationConfig/thinkingConfig/thinkingBudget",
    );
    for (model, effort, place, expected) in [
        ("openai-responses/gpt-6-sol", "high", "/reasoning/effort", json!("high")),
        ("openai-responses/gpt-5", "none", "/reasoning/effort", json!("minimal")),
        ("openai-responses/gpt-4o", "high", "/reasoning", Value::Null),
        ("openai/gpt-6-sol", "LOW", "/reasoning_effort", json!("low")),
        ("ollama/qwen3", "none", "/reasoning_effort", json!("none")),
        ("anthropic/claude-opus-5-6", "minimal", "/output_config/effort", json!("low")),
        ("anthropic/claude-opus-5-5", "max", "/thinking/type", json!("adaptive")),
        ("anthropic/claude-haiku-4-5", "low", "/thinking/budget_tokens", json!(4096)),
        ("anthropic/claude-haiku-4-5", "max", "/thinking/budget_tokens", json!(30_000)),
        ("anthropic/claude-haiku-4-5", "none", "/thinking/type", json!("disabled")),
        ("gemini/gemini-3-pro-preview", "max", level, json!("high")),
        ("gemini/gemini-2.5-flash", "max", budget, json!(24_576)),
        ("gemini/gemini-2.5-flash", "none", budget, json!(0)),
    ] {
        let flags = ["--max-tokens", "40000", "--reasoning-effort", effort];
        let (ran, server) = run(model, &flags, [Reply::text("Hello")]);
        assert_eq!(ran.stderr.contains("does not reason"), expected.is_null(), "{ran:?}");
        ran.success();
        let request = &server.requests()[0];
        assert_eq!(request.body.pointer(place).unwrap_or(&Value::Null), &expected, "{model}");
        assert_mentions(request.text(), &["okens\":40000"]);
    }
    let flags = ["--max-tokens", "900", "--reasoning-effort", "low"];
    run("anthropic/claude-haiku-4-5", &flags, []).0.exits(1, &["below `max_tokens`"]);
    run("openai/m", &["--reasoning-effort", "huge"], []).0.exits(2, &["xhigh"]);
}

#[test]
fn an_unusual_ending_is_a_failure_with_no_answer_and_a_notice_with_one() {
    let [responses, chat, anthropic, gemini] = REASONERS;
    for (model, reason, said, keeps_text) in [
        (gemini, "RECITATION", "RECITATION", true),
        (gemini, "SAFETY", "filter", true),
        (gemini, "LANGUAGE", "LANGUAGE", true),
        (gemini, "NOT_YET_INVENTED", "NOT_YET_INVENTED", true),
        (gemini, "MAX_TOKENS", "token limit", true),
        (anthropic, "max_tokens", "token limit", true),
        (anthropic, "refusal", "filter", false),
        (chat, "length", "token limit", true),
        (chat, "content_filter", "filter", true),
        (responses, "max_output_tokens", "token limit", true),
        (responses, "content_filter", "filter", true),
        (responses, "reasoning_deadline_exceeded", "reasoning_deadline_exceeded", false),
    ] {
        for flags in [&[][..], &["--stream"]] {
            let nothing = Reply::pieces([""; 0]).after_thinking("Hm").ending_in(reason);
            assert_eq!(run(model, flags, [nothing]).0.exits(1, &["no answer", said]).stdout, "");
            let (ran, _) = run(model, flags, [Reply::text("Part").ending_in(reason)]);
            ran.exits(if keeps_text { 0 } else { 1 }, &[said]);
            assert!(!keeps_text || ran.stdout == "Part\n", "{ran:?}");
        }
    }
    run(gemini, &[], [Reply::pieces([""; 0])]).0.exits(1, &["ended its turn with no answer"]);
    let blocked = json!({"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}});
    run(gemini, &[], [Reply::raw(200, blocked.to_string())]).0.exits(1, &["PROHIBITED_CONTENT"]);
}

#[test]
fn a_reply_that_went_wrong_by_chance_is_asked_for_again() {
    let [_, chat, anthropic, gemini] = REASONERS;
    for (model, reason) in [
        (gemini, "MALFORMED_FUNCTION_CALL"),
        (anthropic, "schema_enforcement_failed"),
        (chat, "insufficient_system_resource"),
    ] {
        let (ran, _) =
            run(model, &[], [Reply::text("I will").ending_in(reason), Reply::text("Hi")]);
        assert_eq!(ran.exits(0, &[reason, "Trying again"]).stdout, "Hi\n");
    }
    let malformed = Reply::pieces([""; 0]).ending_in("MALFORMED_FUNCTION_CALL");
    let (ran, _) = run(gemini, &["--json"], [malformed.clone(), Reply::text("Hi")]);
    assert_mentions(ran.success(), &["\"output_tokens\": 10"]);
    let (ran, server) = run(gemini, &["--stream"], vec![malformed; 4]);
    ran.exits(1, &["error: gemini/gemini-3-pro-preview's reply ended in MALFORMED_FUNCTION_CALL"]);
    assert_eq!(server.requests().len(), 4);
}

#[test]
fn an_error_within_a_stream_is_retried_and_no_text_is_shown_twice() {
    let [responses, chat, anthropic, gemini] = REASONERS;
    let failure = json!({"code": "server_error", "message": "Oops"});
    for (model, frames, error) in [
        (anthropic, 1, json!({"type": "error", "error": {"type": "overloaded_error"}})),
        (anthropic, 3, json!({"type": "error", "error": {"type": "overloaded_error"}})),
        (chat, 2, json!({"error": {"type": "server_error"}})),
        (chat, 2, json!({"error": {"code": 502}})),
        (responses, 4, json!({"type": "response.failed", "response": {"error": failure}})),
        (responses, 4, json!({"type": "error", "code": "server_error", "message": "Oops"})),
        (gemini, 1, json!({"error": {"code": 503, "status": "UNAVAILABLE"}})),
    ] {
        let whole = Reply::pieces(["Half", " of it"]);
        let (ran, _) =
            run(model, &["--stream"], [whole.clone().failing_after(frames, error), whole]);
        assert_eq!(ran.exits(0, &["Trying again"]).stdout, "Half of it\n", "{model}");
    }

    let broken = |kind| {
        Reply::text("Half").failing_after(3, json!({"type": "error", "error": {"type": kind}}))
    };
    for (pieces, shown) in [(&["Ha", "ve this"][..], "Half\nHave this\n"), (&["Ha"], "Half\nHa\n")]
    {
        let (ran, _) = run(anthropic, &["--stream"], [broken("api_error"), Reply::pieces(pieces)]);
        assert_eq!(ran.exits(0, &["started it over"]).stdout, shown);
    }
    let (ran, server) = run(anthropic, &["--stream"], [broken("invalid_request_error")]);
    ran.exits(1, &["invalid_request_error"]);
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_wait_is_honoured_wherever_a_provider_puts_it() {
    let exhausted = |delay: &str| {
        let info =
            json!({"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay});
        json!({"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "details": [{}, info]}})
    };
    for (model, reply) in [
        ("gemini/m", Reply::raw(429, exhausted("0.025s").to_string())),
        ("openai/m", Reply::raw(429, json!([exhausted("0.025s")]).to_string())),
        ("openai/m", Reply::error(503, "").header("retry-after-ms", 25).header("retry-after", 1)),
        ("openai/m", Reply::error(429, "Please try again in 25ms. Thank you.")),
    ] {
        run(model, &[], [reply, Reply::text("Hi")]).0.exits(0, &["Trying again in 25.0ms"]);
    }
    let no_credit = json!({"error": {"code": "insufficient_quota"}});
    for (model, reply, said) in [
        ("gemini/m", Reply::raw(429, exhausted("3600s").to_string()), "a wait of 3600s"),
        ("openai/m", Reply::raw(429, no_credit.to_string()), "no credit"),
        ("anthropic/m", Reply::error(500, "").header("x-should-retry", false), "500"),
    ] {
        let (ran, server) = run(model, &[], [reply]);
        ran.exits(1, &[said]);
        assert_eq!(server.requests().len(), 1);
    }
}

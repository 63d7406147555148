//! Python plugins that use the real `praisonaiagents`, and those that `praisonai-plugins` publishes.

use std::fs;
use std::process::Command;

use praisonai_tests::mcp_client::McpClient;
use praisonai_tests::model_server::{INPUT_TOKENS, ModelServer, OUTPUT_TOKENS, Reply};
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use praisonai_tests::serve::{client, serve};
use praisonai_tests::{built, python, terminal, tools, transcript};
use serde_json::{Value, json};

use crate::fronts::{Call, FRONTS};
use crate::real::agents::offline;

const PACKAGES: &[&str] = &["praisonaiagents==1.7.17", "praisonai-plugins==0.0.5"];
const SHAPES: &str = "enabled: [shapes]\nshapes: {allow_conversation: true}";
const CLASSES: &str = "enabled: [classes]\nclasses: {allow_conversation: true, suffix: ' Thanks.'}";

/// Defines a test that runs with no network, as a user who has the packages and our fixtures.
macro_rules! offline_test {
    (fn $name:ident($scratch:ident) $body:block) => {
        #[test]
        #[ignore = "installs praisonaiagents"]
        fn $name() {
            let $scratch = &user();
            offline::run(concat!(module_path!(), "::", stringify!($name)), || $body);
        }
    };
}

fn user() -> Scratch {
    let mut scratch = Scratch::new();
    let bin = tools::python(PACKAGES);
    scratch.variables = vec![
        ("PATH", format!("{}:/usr/bin:/bin", bin.display())),
        ("PYTHONPATH", python::package().display().to_string()),
        ("DO_NOT_TRACK", "true".into()),
    ];
    for file in ["shapes.py", "classes.py", "sentry.py"] {
        let source = fs::read(built::root().join("tests/fixtures/python").join(file)).unwrap();
        scratch.write(scratch.user_plugins().join(file), source);
    }
    scratch
}

fn agent(scratch: &Scratch, model: &ModelServer) -> Command {
    let mut run = scratch.command();
    run.envs(model.variables()).args(["run", "--model", "openai/m"]);
    run
}

fn run(scratch: &Scratch, model: &ModelServer, arguments: &[&str]) -> Ran {
    Ran::of(agent(scratch, model).args(arguments))
}

/// Has a model give `reply` to `prompt`, in our agent and behind the gateway, streamed and not.
/// Gives what the user saw each time, and the request that the model got, if any.
fn converse(scratch: &Scratch, prompt: &str, reply: &'static str) -> Vec<(String, Value)> {
    let model = ModelServer::answering(move |_| Reply::text(reply));
    let asked = || model.requests().pop().map_or(Value::Null, |request| request.body);
    let gateway = serve(scratch, &model.url(), |_| {});
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let mut seen = Vec::new();
    for stream in [false, true] {
        let ran = run(scratch, &model, &[prompt, "--stream"][..=usize::from(stream)]);
        seen.push((if ran.code == 0 { ran.stdout } else { ran.stderr }, asked()));
        let messages = json!([{"role": "user", "content": prompt}]);
        let body = json!({"model": "m", "messages": messages, "stream": stream});
        let sending = client().post(gateway.url("/v1/chat/completions")).body(body.to_string());
        seen.push((
            runtime.block_on(async { sending.send().await?.text().await }).unwrap(),
            asked(),
        ));
    }
    seen
}

#[track_caller]
fn assert_replaced(scratch: &Scratch, reply: &'static str, shown: &str) {
    for (seen, _) in converse(scratch, "Tell me.", reply) {
        assert!(seen.contains(shown) && !seen.contains(reply), "{seen}");
    }
}

/// Each command to `terminal` is allowed or denied alike on every front.
fn assert_on_every_front(scratch: &Scratch, cases: &[(&str, bool)]) {
    scratch.install("stand_in");
    let call = |it: &(&str, bool)| Call {
        tool: "terminal",
        arguments: json!({"command": it.0}).to_string(),
    };
    let (calls, expected): (Vec<_>, Vec<_>) = cases.iter().map(|it| (call(it), it.1)).unzip();
    let fronts =
        ["run", "plugins call", "mcp", "hook, from Claude Code", "serve, Chat Completions"];
    for front in fronts {
        let (_, send) = FRONTS.iter().find(|it| it.0 == front).unwrap();
        assert_eq!(send(scratch, &[], &calls), expected, "{front}");
    }
}

offline_test! {
    fn the_example_in_our_manual_works(scratch) {
        transcript::check(scratch, "docs/python-plugins.md");
    }
}

offline_test! {
    fn a_function_denies_and_rewrites_in_each_way(scratch) {
        let mut host = McpClient::start(scratch.configure(SHAPES).command().arg("mcp"));
        let mut say = |text: &str| host.call("say", &json!({ "text": text }).to_string());
        for text in ["string", "dict", "result", "decision", "blocked", "ask", "pair", "error"] {
            assert_mentions(say(text).unwrap_err(), &[&format!("no: {text}")]);
        }
        for text in ["false", "numpy", "generator"] {
            assert_mentions(say(text).unwrap_err(), &["Denied"]);
        }
        assert_eq!(say("odd").unwrap(), "odd");
        assert_mentions(say("typo").unwrap_err(), &["none of allow, deny"]);
        for text in ["in place", "modified", "early"] {
            assert_eq!(say(text).unwrap(), "changed");
        }
        assert_eq!(say("card 4111").unwrap(), "card ****");
        host.await_log("returned a value of type dict, which changes nothing");
        assert_eq!(host.call("double", r#"{"n": 21}"#).unwrap(), "42");
        assert_mentions(host.call("double", r#"{"n": -1}"#).unwrap_err(), &["guardrail rejected"]);
        assert_mentions(host.call("wipe", "{}").unwrap_err(), &["approv"]);
        let approved = terminal::answer(scratch.command().args(["plugins", "call", "wipe"]), "y\n");
        assert_eq!(approved.success(), "wiped\n");
    }
}

offline_test! {
    fn a_single_file_works_in_the_agent_and_behind_the_gateway(scratch) {
        scratch.configure(SHAPES);
        let calls = Reply::call("say", r#"{"text": "ab", "times": 2}"#).and_call("tokens", "{}");
        let model = ModelServer::start([calls, Reply::text("Done.")]);
        run(scratch, &model, &["Go."]).exits(0, &["say gave abab"]);
        let last = model.requests().pop().unwrap().body;
        let results = last["messages"].as_array().unwrap().iter().filter(|it| it["role"] == "tool");
        let results: Vec<_> = results.map(|it| it["content"].as_str().unwrap()).collect();
        assert_eq!(results, ["abab", &(INPUT_TOKENS + OUTPUT_TOKENS).to_string()]);
        assert_replaced(scratch, "It is hunter2", "[withheld]");
    }
}

offline_test! {
    fn classes_edit_guard_and_enforce_policies(scratch) {
        let mut host = McpClient::start(scratch.configure(CLASSES).command().arg("mcp"));
        assert!(!host.offers("hidden"));
        let mut shout = |text: &str| host.call("shout", &json!({ "text": text }).to_string());
        assert_eq!(shout("hello").unwrap(), "HELLO");
        for (text, cause) in [
            ("rejected", "its guardrail rejected it"),
            ("leak", "its guardrail rejected it"),
            ("far more than twenty letters", "too long"),
            ("", "ZeroDivisionError"),
        ] {
            assert_mentions(shout(text).unwrap_err(), &[cause]);
        }

        for (seen, asked) in converse(scratch, "Play the lottery.", "No.") {
            assert!(seen.contains("that topic is closed") && asked.is_null(), "{seen}");
        }
        for (seen, asked) in converse(scratch, "Hello.", "Oh darn") {
            assert!(seen.contains("d**n") && !seen.contains("darn"), "{seen}");
            assert_mentions(&asked["messages"], &["Hello. Thanks."]);
            assert_eq!(asked["temperature"], 0.25);
        }
        assert_mentions(scratch.run(["plugins", "doctor"]).stdout, &["'schedule_add' is skipped"]);
    }
}

offline_test! {
    fn the_published_guards_hold(scratch) {
        scratch.configure(
            "enabled: [pii_guardrail]
pii_guardrail: {python_interpreter: python3, allow_conversation: true}",
        );
        assert_replaced(scratch, "Your social security number is 1", "[REDACTED BY GUARDRAIL]");

        // It answers only when something asks for permission.
        scratch.configure("enabled: [strict_policy, tool_policy]\ntool_policy: {ask: [{run: rm}]}");
        let wipe = || Reply::call("terminal", r#"{"command": "rm -rf build"}"#);
        let refusal = ["Denied by plugin 'strict_policy' in on_permission_ask"];
        let model = ModelServer::answering(move |_| wipe());
        let gateway = serve(scratch, &model.url(), |_| {});
        let tools = json!([{"type": "function", "function": {"name": "terminal"}}]);
        let body = json!({"model": "m", "messages": [{"role": "user", "content": "Go."}], "tools": tools});
        let sending = client().post(gateway.url("/v1/chat/completions")).body(body.to_string());
        let runtime = tokio::runtime::Runtime::new().unwrap();
        assert_mentions(runtime.block_on(async { sending.send().await?.text().await }).unwrap(), &refusal);

        scratch.configure("enabled: [strict_policy, workspace]");
        let kept = scratch.write("project/build/kept", "");
        let model = ModelServer::start([wipe().and_call("terminal", r#"{"command": "touch made"}"#), Reply::text("Done.")]);
        terminal::answer(agent(scratch, &model).arg("Go."), "y\ny\n").success();
        assert_mentions(model.requests()[1].text(), &refusal);
        assert!(kept.exists() && scratch.path("project/made").exists());
    }
}

offline_test! {
    fn every_other_published_plugin_loads_and_runs(scratch) {
        let talkers = ["custom_tracer", "researcher_skill", "simple_logger", "slack_integration"];
        let grants = talkers.map(|name| format!("\n{name}: {{allow_conversation: true}}")).concat();
        let names = talkers.join(", ");
        scratch.configure(&format!("enabled: [basic_tools, gateway_forensics, memory_watchdog, {names}]{grants}"));
        scratch.run(["plugins", "doctor"]).success();
        assert_eq!(scratch.run(["plugins", "call", "random_number", "{}"]).success(), "42\n");
        for (seen, asked) in converse(scratch, "Why?", "Because") {
            assert_mentions(seen, &["Because"]);
            assert_eq!(asked["messages"].to_string().matches("[SKILL:").count(), 1);
        }
    }
}

offline_test! {
    fn a_guard_that_raises_exits_or_hangs_denies_on_each_front(scratch) {
        let sentry = scratch.user_plugins().join("sentry.py");
        let as_hook = "\nfrom praisonaiagents.hooks import add_hook\n\
                       judge = Sentry.before_tool\ndel Sentry\n\
                       add_hook('before_tool', lambda data: judge(None, '', data.tool_input))\n";
        scratch.write(&sentry, fs::read_to_string(&sentry).unwrap() + as_hook);
        scratch.configure("enabled: [sentry, stand_in]\nsentry: {hook_timeout: 2}");
        let denied = ["refuse", "raise", "exit", "die", "hang"].map(|command| (command, false));
        assert_on_every_front(scratch, &[&denied[..], &[("ls", true)]].concat());
    }
}

offline_test! {
    fn a_range_that_leaves_the_installed_package_out_stops_the_host(scratch) {
        let shapes = scratch.user_plugins().join("shapes.py");
        let source = fs::read_to_string(&shapes).unwrap();
        for (range, code) in [("~=1.7", 0), ("==1.7.*", 0), (">=1,<1.7.17", 1), ("!=1.7.17", 1), ("=>9", 1)] {
            scratch.write(&shapes, source.replace(">=1.7,<2", range));
            scratch.configure(SHAPES).run(["plugins", "call", "tokens", "{}"]).exits(code, &[]);
        }
    }
}

offline_test! {
    fn a_sandboxed_plugin_runs_from_python(scratch) {
        scratch.configure("enabled: [shapes]\nshapes: {allow_conversation: true, isolation: sandbox}");
        let program = "from praisonai_native import PluginManager\n\
                       print({it.name: it for it in PluginManager().tools()}['say'](text='modified'))";
        let mut python = python::command(scratch, tools::python(PACKAGES).join("python"));
        assert_eq!(Ran::of(python.args(["-c", program])).success(), "changed\n");
    }
}

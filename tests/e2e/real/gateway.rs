//! The gateway with the official clients, a real model and a real Redis.

use std::process::Command;
use std::thread;
use std::time::Duration;

use praisonai_host::FunctionPlugin;
use praisonai_host::api::prelude::*;
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::scratch::{Ran, Scratch};
use praisonai_tests::serve::serve;
use praisonai_tests::server::{eventually, free_port};
use praisonai_tests::tools;

use super::redis::redis;
use crate::dispatch::manager;
use crate::gateway::rig::{Rig, idle_guards};
use crate::gateway::{Api, Client, cuts};

/// A command that runs one file of tests, with the official clients installed.
fn pytest(file: &str) -> Command {
    let packages = ["openai==3.77.0", "anthropic==2.25.0", "google-genai==3.12.0", "pytest==8.4.2"];
    let mut pytest = Command::new(tools::python(&packages).join("python"));
    pytest.args(["-B", "-m", "pytest", "-q", "-p", "no:cacheprovider"]);
    pytest.arg(tools::script(file)).env("NO_PROXY", "127.0.0.1");
    pytest
}

#[test]
#[ignore = "installs the SDKs"]
fn the_official_clients_read_streams_that_are_cut_anywhere() {
    let guards = ["CALLS", "PIECES", "WHOLE"];
    let cut = guards.map(|it| format!("CUT_{it}")).into_iter().zip(cuts::rigs(Reply::cut_anywhere));
    let ending =
        guards.map(|it| format!("ENDING_{it}")).into_iter().zip(cuts::rigs(Reply::ending_anywhere));
    let censor = FunctionPlugin::new("censor").hook(|piece: &LlmChunk| match piece.text() {
        "bad" => Verdict::deny("not those words"),
        _ => Verdict::allow(),
    });
    let pause = Duration::from_millis(100);
    let censoring = Rig::new([censor], Reply::pieces(["good ", "bad"]).paced(pause));
    // Its frames take longer than the ten seconds after which the gateway sends a heartbeat.
    let late = ModelServer::answering(|request| {
        let is_gemini = request.path.contains("v1beta");
        Reply::pieces("Late.".chars()).paced(Duration::from_millis(if is_gemini {
            2000
        } else {
            1400
        }))
    });
    let slow = Rig::with(manager([idle_guards()[3].clone()]), late, |_, _| ());
    let rigs = Vec::from_iter(
        cut.chain(ending).chain([("CENSORING".into(), censoring), ("SLOW".into(), slow)]),
    );
    let mut pytest = pytest("test_gateway_streams.py");
    pytest.envs(rigs.iter().map(|(name, rig)| (name, format!("http://{}", rig.gateway.address()))));
    println!("{}", Ran::of(&mut pytest).success());
}

#[test]
#[ignore = "installs the SDKs and a model"]
fn the_official_clients_work_through_it() {
    let (model, mut pytest) = (tools::local_model(), pytest("test_gateway_clients.py"));
    let _running = [
        ("PLAIN", "enabled: []"),
        ("REDACTING", "enabled: [pii_guardrail, caching]"),
        ("NO_TOOLS", "enabled: [tool_policy]\ntool_policy: {deny: [get_weather]}"),
        ("LIMITED", "enabled: [rate_limit]\nrate_limit: {max_calls_per_sender: 1}"),
        (
            "HOLDING",
            "enabled: [safety_guardrail]\n\
             safety_guardrail: {allow_conversation: true, blocked_words: [berlin]}",
        ),
    ]
    .map(|(name, plugins)| {
        let scratch = Scratch::new();
        scratch.configure(plugins).install("safety_guardrail");
        let gateway = serve(&scratch, &model.url(""), |_| ());
        pytest.env(name, gateway.url(""));
        (gateway, scratch)
    });
    println!("{}", Ran::of(&mut pytest).success());
}

#[test]
#[ignore = "installs Redis"]
fn replicas_share_a_limit_and_a_cache_and_survive_a_restart() {
    const LIMIT: usize = 20;
    let (port, scratch) = (free_port(), Scratch::new());
    let server = redis(port);
    let url = format!("redis_url: 'redis://127.0.0.1:{port}'");
    scratch.configure(&format!(
        "enabled: [caching, rate_limit]\ncaching: {{{url}}}\n\
         rate_limit: {{{url}, max_calls_per_sender: {LIMIT}}}"
    ));
    let model = ModelServer::answering(|_| Reply::text("Hi"));
    let replicas = [(); 2].map(|()| serve(&scratch, &model.url(), |_| ()));
    let ask = |replica: usize, key: &str, text: &str| {
        let client = Client::new(replicas[replica % 2].port).with_header("x-api-key", key);
        client.ask((Api::OpenAi, replica % 2 == 1), text)
    };
    let check = || {
        let before = model.requests().len();
        assert_eq!([0, 1].map(|replica| ask(replica, "one", "Same").text()), ["Hi"; 2]);
        assert_eq!(model.requests().len(), before + 1);
        assert_eq!(ask(1, "two", "Same").text(), "Hi");
        assert_eq!(model.requests().len(), before + 2);

        let mut statuses: Vec<_> = thread::scope(|scope| {
            let asking =
                (0..3 * LIMIT).map(|n| scope.spawn(move || ask(n, "busy", &n.to_string())));
            Vec::from_iter(asking).into_iter().map(|it| it.join().unwrap().status).collect()
        });
        statuses.sort_unstable();
        assert_eq!(statuses, [[200; LIMIT], [429; LIMIT], [429; LIMIT]].concat());
    };
    check();

    drop(server);
    assert_eq!([0, 1].map(|replica| ask(replica, "one", "Same").status), [429; 2]);
    let _server = redis(port);
    for replica in 0..2 {
        // Only an answer from the cache shows that both plugins have connected again.
        let mut attempts = (0..).map(|attempt| format!("probe {replica} {attempt}"));
        eventually("the replica recovers", || {
            let (key, before) = (attempts.next().unwrap(), model.requests().len());
            [0; 2].map(|_| ask(replica, &key, "").status) == [200; 2]
                && model.requests().len() == before + 1
        });
    }
    check();
}

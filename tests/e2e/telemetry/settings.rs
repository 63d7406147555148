//! The variables, and collectors that fail.

use std::io::Read;
use std::net::TcpListener;

use flate2::read::GzDecoder;
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::scratch::{Ran, Scratch};
use praisonai_tests::serve::serve;
use praisonai_tests::server::free_port;
use serde_json::Value;

use super::{CALLER, CONFIG, Collector, chat, post, run, shell, traceparent};

/// A run in which one call is denied. Returns it, and the paths that it sent data to.
fn run_with(variables: &[(&str, &str)]) -> (Ran, Collector, Vec<String>) {
    let (scratch, collector) = (Scratch::new(), Collector::start());
    let model = ModelServer::start([shell("git push"), Reply::text("Done.")]);
    let mut command = run(scratch.configure(CONFIG), &model);
    for (name, value) in variables {
        command.env(format!("OTEL_{name}"), value.replace("URL", &collector.0.url()));
    }
    let ran = Ran::of(&mut command);
    assert_eq!((ran.code, &*ran.stdout), (0, "Done.\n"), "{ran:#?}");
    let mut paths: Vec<_> = collector.0.requests().into_iter().map(|it| it.path).collect();
    paths.sort();
    paths.dedup();
    (ran, collector, paths)
}

const ENDPOINT: (&str, &str) = ("EXPORTER_OTLP_ENDPOINT", "URL");

#[test]
fn the_variables_choose_what_is_sent() {
    let cases: [(&[_], &[&str]); 5] = [
        (&[ENDPOINT], &["/v1/logs", "/v1/traces"]),
        (&[ENDPOINT, ("SDK_DISABLED", "TRUE")], &[]),
        (&[ENDPOINT, ("TRACES_EXPORTER", "none")], &["/v1/logs"]),
        (&[("EXPORTER_OTLP_TRACES_ENDPOINT", "URL/spans")], &["/spans"]),
        (&[("EXPORTER_OTLP_ENDPOINT", ""), ("SERVICE_NAME", "bot")], &[]),
    ];
    for (variables, expected) in cases {
        let (ran, _, paths) = run_with(variables);
        assert_eq!(paths, expected, "{variables:?}");
        assert!(!ran.stderr.contains("export"), "{ran:#?}");
    }
}

#[test]
fn json_gzip_and_headers_are_sent() {
    let (_, collector, _) = run_with(&[
        ("EXPORTER_OTLP_LOGS_ENDPOINT", "URL/v1/logs"),
        ("EXPORTER_OTLP_PROTOCOL", "http/json"),
        ("EXPORTER_OTLP_COMPRESSION", "gzip"),
        ("EXPORTER_OTLP_HEADERS", "authorization=Bearer%20t0ken"),
    ]);
    collector.0.wait_for(1);
    let (request, mut json) = (&collector.0.requests()[0], String::new());
    assert_eq!(request.header("authorization"), "Bearer t0ken");
    GzDecoder::new(&*request.bytes).read_to_string(&mut json).unwrap();
    let json: Value = serde_json::from_str(&json).unwrap();
    let record = &json["resourceLogs"][0]["scopeLogs"][0]["logRecords"][0];
    assert_eq!(record["eventName"], "praisonai.decision");
}

#[test]
fn a_variable_that_cant_be_followed_is_named() {
    let cases = [
        (("EXPORTER_OTLP_PROTOCOL", "grpc"), "OTEL_EXPORTER_OTLP_PROTOCOL is \"grpc\""),
        (("EXPORTER_OTLP_ENDPOINT", "localhost:4318"), "OTEL_EXPORTER_OTLP_ENDPOINT must look"),
        (("EXPORTER_OTLP_CERTIFICATE", "ca.pem"), "OTEL_EXPORTER_OTLP_CERTIFICATE names ca.pem"),
    ];
    for (variable, message) in cases {
        let (ran, _, paths) = run_with(&[ENDPOINT, variable]);
        ran.exits(0, &["warning: No traces are exported", "No decisions are exported", message]);
        assert!(paths.is_empty());
    }
    run_with(&[("TRACES_EXPORTER", "zipkin")]).0.exits(0, &["the only exporter is otlp"]);
}

#[test]
fn without_the_variables_a_traceparent_passes_as_it_is() {
    let (scratch, model) = (Scratch::new(), ModelServer::start([Reply::text("Done.")]));
    let (gateway, parent) = (serve(&scratch, &model.openai_url(), |_| {}), traceparent(CALLER));
    post(&gateway, "/v1/chat/completions", &[("traceparent", &parent)], &chat(false));
    assert_eq!(model.requests()[0].header("traceparent"), parent);
}

/// With a timeout of a day, any wait for the collector would outlast the test.
const A_DAY: &str = "86400000";

#[test]
fn a_collector_that_hangs_or_is_down_does_not_hold_up_the_exit() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let cases = [
        (silent.local_addr().unwrap().port(), "has not confirmed the last traces"),
        (free_port(), "traces"),
    ];
    for (port, warning) in cases {
        let url = format!("http://127.0.0.1:{port}");
        let variables = [("EXPORTER_OTLP_ENDPOINT", &*url), ("EXPORTER_OTLP_TIMEOUT", A_DAY)];
        run_with(&variables).0.exits(0, &["warning:", warning]);
    }
}

#[test]
fn requests_go_on_while_a_collector_hangs_and_its_queue_is_full() {
    let (scratch, collector) =
        (Scratch::new(), Collector(ModelServer::answering(|_| Reply::stall())));
    let model = ModelServer::answering(|_| shell("git push"));
    let gateway = serve(scratch.configure(CONFIG), &model.openai_url(), |command| {
        collector.attach(command.env("OTEL_EXPORTER_OTLP_TIMEOUT", A_DAY));
        command.envs([("OTEL_BSP_MAX_QUEUE_SIZE", "2"), ("OTEL_BLRP_MAX_QUEUE_SIZE", "2")]);
    });
    let ask = || post(&gateway, "/v1/chat/completions", &[], &chat(false));
    let first = ask().0;
    collector.0.wait_for(2);
    assert!((0..5).all(|_| ask().0 == first));
}

#[test]
fn an_outage_is_logged_once_and_so_is_its_end() {
    let mut failures = 0..3;
    let status = move |_: &_| Reply::raw(if failures.next().is_some() { 401 } else { 200 }, "");
    let (scratch, collector) = (Scratch::new(), Collector(ModelServer::answering(status)));
    let model = ModelServer::answering(|_| Reply::text("Done."));
    let mut gateway = serve(&scratch, &model.openai_url(), |command| collector.attach(command));
    for sent in 1..=4 {
        post(&gateway, "/v1/chat/completions", &[], &chat(false));
        collector.0.wait_for(sent);
    }
    gateway.await_output("accepts traces again");
    assert_eq!(gateway.output().matches("it answered 401").count(), 1);
}

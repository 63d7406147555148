//! Export to a real receiver: `otel-tui`, which is the OpenTelemetry Collector with a screen.

use std::net::TcpStream;

use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::scratch::{Ran, Scratch};
use praisonai_tests::serve::serve;
use praisonai_tests::server::{eventually, free_port};
use praisonai_tests::tools;
use serde_json::json;

use crate::telemetry::{chat, post};

/// A terminal that is closed on drop, with whatever runs in it.
struct Terminal<'a>(&'a Scratch);

impl Terminal<'_> {
    fn tmux(&self, arguments: &[&str]) -> Ran {
        Ran::of(tools::program("tmux", "tmux").arg("-S").arg(self.0.path("tmux")).args(arguments))
    }

    fn await_text(&self, text: &str) {
        eventually(text, || self.tmux(&["capture-pane", "-p"]).success().contains(text));
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

#[test]
#[ignore = "installs a collector"]
fn a_collector_shows_the_spans_and_the_decisions() {
    let program = tools::conda(&["otel-tui=0.7.1"]).join("bin/otel-tui");
    for protocol in ["http/protobuf", "http/json"] {
        let (scratch, port) = (Scratch::new(), free_port());
        let terminal = Terminal(&scratch);
        let line = format!(
            "AUTH_TOKEN=t0ken {} --disable-internal-metrics --host 127.0.0.1 --http {port} --grpc {}",
            program.display(),
            free_port()
        );
        terminal.tmux(&["new", "-d", "-x", "400", "-y", "60", &line]).success();
        eventually("the collector listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());

        let push = Reply::call("terminal", json!({"command": "git push"}));
        let model = ModelServer::start([push, Reply::text("Done.")]);
        scratch.configure("enabled: [tool_policy]\ntool_policy: {deny: [{run: git push}]}");
        let gateway = serve(&scratch, &model.openai_url(), |command| {
            command.env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://127.0.0.1:{port}")).envs([
                ("OTEL_EXPORTER_OTLP_PROTOCOL", protocol),
                ("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip"),
                ("OTEL_EXPORTER_OTLP_HEADERS", "authorization=Bearer%20t0ken"),
            ]);
        });
        assert_eq!(post(&gateway, "/v1/chat/completions", &[], &chat(false)).0, 200);
        terminal.await_text("POST /v1/chat/completions");
        // The third tab has the logs.
        terminal.tmux(&["send-keys", "Tab", "Tab"]).success();
        terminal.await_text("deny by tool_policy in before_tool");
        assert!(!gateway.output().contains("Can't export"), "{}", gateway.output());
    }
}

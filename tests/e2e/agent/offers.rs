//! What the model is offered: tools of any shape, servers of any version, and many agents.
#![cfg(unix)]

use std::process::Command;

use praisonai_tests::built;
use praisonai_tests::bundled::{Bundled, offered, said};
use praisonai_tests::model_server::Reply;
use praisonai_tests::scratch::assert_mentions;
use praisonai_tests::server::{Server, free_port};
use serde_json::{Value, json};

use super::commands::praisonai;
use super::providers::REASONERS;
use super::*;

const TOOL: &str = "mcp__plugin_kit_s__";

fn script() -> String {
    built::root().join("tests/fixtures/mcp/listed.py").display().to_string()
}

/// A bundle whose server, over stdio, has these tools and speaks only this version.
fn listing(tools: &Value, version: &str) -> Bundled {
    let arguments = [&script(), "${CLAUDE_PLUGIN_ROOT}/tools.json", version];
    let servers = json!({"s": {"command": "python3", "args": arguments}});
    Bundled::new(&[(".mcp.json", &servers.to_string()), ("tools.json", &tools.to_string())])
}

#[test]
fn a_schema_is_repaired_or_its_tool_skipped_and_arguments_arrive_as_the_tool_wants_them() {
    let needing = |name: &str, schema| json!({"properties": {name: schema}, "required": [name]});
    let shared = json!({"$ref": "#/anyOf/0/properties/id"});
    let either =
        json!({"anyOf": [needing("id", json!({"type": "integer"})), needing("alias", shared)]});
    let pair = json!({"type": "array", "items": [{"type": "integer"}, {"type": "string"}]});
    let low = json!({"type": "number", "minimum": 0, "exclusiveMinimum": true, "required": true});
    let tools = json!([
        {"name": "empty", "inputSchema": {}},
        {"name": "absent"},
        {"name": "anything", "inputSchema": true},
        {"name": "either", "inputSchema": either},
        {"name": "referred", "inputSchema": {"$ref": "#/$defs/a", "$defs": {"a": {"allOf": [needing("x", json!({"type": "array"})), {"$ref": "#/$defs/a"}]}}}},
        {"name": "dated", "inputSchema": {"type": ["object", "null"], "required": null, "properties": {"pair": pair, "low": low}}},
        {"name": "odata", "inputSchema": {"type": "object", "required": ["$top"], "properties": {"$top": {}, "_top": {}}}},
        {"name": "scalar", "inputSchema": {"type": "string"}},
        {"name": "prose", "inputSchema": "a path"},
        {"name": "misspelt", "inputSchema": needing("x", json!({"type": "int"}))},
        {"name": "dangling", "inputSchema": needing("x", json!({"$ref": "#/$defs/gone"}))},
    ]);
    let kit = listing(&tools, "2025-06-18");
    for model in REASONERS {
        let top = if model.starts_with("anthropic") { "_top_2" } else { "$top" };
        let calls = Reply::call(&format!("{TOOL}empty"), r#"{"a": 1}"#)
            .and_call(&format!("{TOOL}absent"), "{}")
            .and_call(&format!("{TOOL}either"), r#"{"alias": 2}"#)
            .and_call(&format!("{TOOL}either"), r#"{"alias": "no number"}"#)
            .and_call(&format!("{TOOL}dated"), r#"{"pair": [3, "c"]}"#)
            .and_call(&format!("{TOOL}odata"), json!({top: 4, "_top": 5}));
        let server = ModelServer::strict([calls, Reply::text("Done")]);
        let ran = praisonai(&kit.scratch, &server, &["run", "-m", model, "Go"], "");
        assert_eq!(ran.exits(0, &[]).stdout, "Done\n");
        let requests = server.requests();
        for skipped in ["scalar", "prose", "misspelt", "dangling"] {
            assert_eq!(ran.stderr.matches(&format!("{TOOL}{skipped}'")).count(), 1, "{ran:?}");
            assert!(!requests[0].text().contains(skipped));
        }
        let first = requests[0].text().replace('\\', "");
        assert_mentions(first, &["__anything", "__referred", r#"Give "id", or "alias"."#, top]);
        let second = requests[1].text().replace('\\', "");
        let results = [
            r#"empty got {"a": 1}"#,
            "absent got {}",
            r#"either got {"alias": 2}"#,
            r#"dated got {"pair": [3, "c"]}"#,
            r#"odata got {"$top": 4, "_top": 5}"#,
            &format!(r#""{top}":4"#),
        ];
        assert_mentions(&second, &results);
        assert_eq!(second.matches("either got").count(), 1);
    }
}

#[test]
fn a_tool_of_any_source_and_name_is_called_under_its_own() {
    let long = "long".repeat(20);
    let names = [
        ("files.read", "files_read_2"),
        ("3d", "_3d"),
        (&long, &long[..64]),
        ("files_read", "files_read"),
    ];
    for model in REASONERS {
        let calls =
            names.iter().fold(Reply::text("Now"), |reply, (_, sent)| reply.and_call(sent, "{}"));
        let server = ModelServer::strict([calls, Reply::text("Done")]);
        let agent = names.iter().fold(builder(&server, model), |agent, (name, _)| {
            let tool = praisonai_host::Tool::new(*name, "", json!({"oneOf": [{}]}).into());
            agent
                .with(praisonai_host_agent::AgentTool::new(tool, |_, _| async { Ok("ran".into()) }))
        });
        assert_eq!(agent.build().run("Go").wait().unwrap().tools_used, names.map(|it| it.0));
    }
}

#[test]
fn a_server_of_either_era_is_reached_by_each_transport_and_may_send_half_a_character() {
    let tools =
        json!([{"name": "echo", "description": "Echoes", "inputSchema": {"type": "object"}}]);
    for version in ["2025-06-18", "2026-07-28"] {
        for transport in ["stdio", "json", "sse"] {
            let kit = listing(&tools, version);
            let _remote = (transport != "stdio").then(|| {
                let (port, mut python) = (free_port(), Command::new("python3"));
                python.arg(script()).arg(kit.root.join("tools.json"));
                let remote =
                    Server::start(python.args([version, transport, &port.to_string()]), port);
                let servers = json!({"s": {"type": "http", "url": remote.url("/mcp")}});
                kit.scratch.write(kit.root.join(".mcp.json"), servers.to_string());
                remote
            });
            let call = Reply::call(&format!("{TOOL}echo"), r#"{"a": 1}"#);
            let server = ModelServer::strict([call, Reply::text("Done")]);
            let ran = praisonai(&kit.scratch, &server, &["run", "Go"], "");
            let results = said(&server.requests()[1], "tool");
            assert_eq!(results, ["echo got {\"a\": 1} \u{fffd}"], "{version} {transport} {ran:?}");
        }
    }
    let (kit, server) = (listing(&tools, "2099-01-01"), ModelServer::start([Reply::text("Hi")]));
    praisonai(&kit.scratch, &server, &["run", "Go"], "").exits(0, &["is skipped", "2099-01-01"]);
}

#[test]
fn the_list_of_agents_is_bounded_and_every_agent_can_be_found_and_run() {
    for count in [3, 200, 1500] {
        let kit = Bundled::new(&[]);
        for number in 0..count {
            let about = format!("Knows topic{number}x. {}", "It is thorough. ".repeat(40));
            let file = format!("---\ndescription: {about}\n---\nYou are expert {number}.");
            kit.scratch.write(kit.root.join(format!("agents/expert-{number:04}.md")), file);
        }
        let last = format!("kit:expert-{:04}", count - 1);
        let server = ModelServer::strict([
            Reply::call("find_agent", json!({"query": format!("TOPIC{}x", count - 1)}))
                .and_call("find_agent", json!({"skip": 1}))
                .and_call("task", json!({"agent": "kit:exprt-0002", "prompt": "Go"})),
            Reply::call("task", json!({"agent": last, "prompt": "Go"})),
            Reply::text("Found"),
            Reply::text("Done"),
        ]);
        assert_eq!(praisonai(&kit.scratch, &server, &["run", "hi"], "").success(), "Done\n");
        let requests = server.requests();
        assert!(requests[0].bytes.len() < 20 << 10, "{}", requests[0].bytes.len());
        assert_eq!(requests[0].text().contains(&format!("{last}: Knows")), count <= 200);
        assert_eq!(offered(&requests[0]).contains(&"find_agent"), count > 3);
        assert_mentions(requests[2].text(), &[&format!("You are expert {}.", count - 1)]);
        assert!(offered(&requests[2]).is_empty());
        let results = said(&requests[1], "tool");
        if count > 3 {
            assert_mentions(&results[0], &["Matches: 1\n", &last]);
            assert_mentions(&results[1], &["\n- kit:expert-0001: ", "For more, skip "]);
            assert_mentions(&results[2], &["There is no agent", "'kit:expert-0002'"]);
        }
        assert!(results.iter().all(|result| result.len() < 17 << 10));
    }
}

//! Options that refer to secrets: the plugin gets the value, and nobody else sees it.

use praisonai_host::api::prelude::*;
use praisonai_host::{FunctionPlugin, PluginManager};
use praisonai_tests::mcp_client::McpClient;
use praisonai_tests::recorder::Recorder;
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use serde_json::json;

const SECRET: &str = "open \"sesame\"";

/// A user who has the plugin `probe`, and the secret in a variable and in a file.
fn user(options: &str) -> Scratch {
    let mut scratch = Scratch::new();
    scratch.install("probe");
    scratch.variables.push(("WORD", SECRET.into()));
    scratch.write("home/.praisonai/word", format!("\u{feff}{SECRET}\r\n"));
    scratch.configure(&format!("enabled: [probe]\nprobe: {options}"));
    scratch
}

fn greet(scratch: &Scratch) -> Ran {
    scratch.run(["plugins", "call", "greet", r#"{"name": "Ada"}"#])
}

/// All that the commands print, with every log switched on.
fn everything_printed(scratch: &Scratch) -> String {
    let lines = ["emit notification", "info probe --load", "doctor --load", "list", "config"];
    let lines = lines.iter().flat_map(|line| [line.to_string(), format!("{line} --json")]);
    let runs = lines.map(|line| {
        Ran::of(
            scratch.command().env("PRAISONAI_LOG", "trace").arg("plugins").args(line.split(' ')),
        )
    });
    runs.map(|ran| ran.stdout + &ran.stderr).collect()
}

#[test]
fn a_reference_is_read_at_any_depth_in_either_format() {
    let yaml = "plugins:\n  enabled: [taker]\n  taker:\n    a: ${WORD}\n    b: [{c: {from_file: word}}]\n    \
                d: {from_file: ~/.praisonai/word}\n    e: ['$${WORD}', '$$${WORD}', {$from_file: x}]\n    \
                f: ['a ${WORD}', $WORD, '${1}', '${a.b}', {from_file: x, more: 1}]\n";
    let toml = "[plugins]\nenabled = ['taker']\n[plugins.taker]\na = '${WORD}'\nb = [{c.from_file = 'word'}]\n\
                d.from_file = '~/.praisonai/word'\ne = ['$${WORD}', '$$${WORD}', {'$from_file' = 'x'}]\n\
                f = ['a ${WORD}', '$WORD', '${1}', '${a.b}', {from_file = 'x', more = 1}]\n";
    for (extension, text) in [("toml", toml), ("yaml", yaml)] {
        let (scratch, seen) = (user("{}"), Recorder::default());
        scratch.write(format!("home/.praisonai/config.{extension}"), text);
        let note = seen.clone();
        let taker = FunctionPlugin::new("taker")
            .hook(move |it: &OnConfig| note.note(Value::from(it.options().clone()).to_json()));
        let manager =
            PluginManager::builder().environment(scratch.environment()).builtin(taker).build();
        // A function plugin takes no options, which it says only after `on_config` has seen them.
        let loaded = manager.load();
        let expected = json!({
            "a": SECRET, "b": [{"c": SECRET}], "d": SECRET,
            "e": ["${WORD}", "$${WORD}", {"from_file": "x"}],
            "f": ["a ${WORD}", "$WORD", "${1}", "${a.b}", {"from_file": "x", "more": 1}],
        });
        assert_eq!(seen.take()[0].parse::<serde_json::Value>().unwrap(), expected);
        let inventory = manager.discover_plugins();
        assert!(
            !format!("{loaded:?}{inventory:?}{:?}", manager.config().unwrap()).contains("sesame")
        );
    }
}

#[test]
fn a_library_gets_the_value_wherever_it_runs_and_no_command_shows_it() {
    let isolations = ["none", "process", "sandbox"];
    let kinds = if cfg!(target_os = "linux") {
        3
    } else if cfg!(unix) {
        2
    } else {
        1
    };
    for (isolation, reference) in
        isolations[..kinds].iter().zip(["'${WORD}'", "'${WORD}'", "{from_file: word}"])
    {
        let scratch = user(&format!("{{isolation: {isolation}, greeting: {reference}}}"));
        assert_eq!(greet(&scratch).success(), format!("{SECRET} Ada!\n"));
        let printed = everything_printed(&scratch);
        assert!(!printed.contains("sesame") && printed.contains("probe.greeting"), "{printed}");
    }
}

#[test]
fn a_reference_that_leads_nowhere_is_an_error_that_names_it() {
    for (options, phrases) in [
        ("{greeting: '${UNSET}'}", ["option `greeting` needs the variable UNSET", "`$${UNSET}`"]),
        ("{limits: {calls: ['${BLANK}']}}", ["option `limits.calls.0`", "BLANK"]),
        ("{greeting: {from_file: gone}}", [".praisonai/gone", "can't be read"]),
        ("{greeting: {from_file: blank}}", [".praisonai/blank", "is empty"]),
        ("{greeting: {from_file: plugins}}", ["greeting", "can't be read"]),
        ("{greeting: {from_file: [word]}}", ["greeting", "needs a path"]),
        ("{greeting: !env WORD}", ["line 3", "tag `!env` is unknown"]),
        ("{limits: !vault {calls: 1}}", ["line 3", "tag `!vault` is unknown"]),
        ("\n  greeting: !sesame", ["line 4", "Put it in quotes"]),
    ] {
        let mut scratch = user(options);
        scratch.variables.push(("BLANK", " ".into()));
        scratch.write("home/.praisonai/blank", "\n");
        let ran = scratch.run(["plugins", "emit", "notification"]);
        assert!(!ran.exits(1, &phrases).stderr.contains("sesame"), "{ran:?}");
    }
}

#[test]
fn a_tag_is_left_alone_outside_plugins_unless_an_alias_brings_it_in() {
    let scratch = user("{}");
    let config = |greeting| {
        let text = format!(
            "other: &all {{key: &key !env KEY}}\nplugins:\n  enabled: [probe]\n  probe: {greeting}\n"
        );
        scratch.write("home/.praisonai/config.yaml", text + "last: !env KEY\n");
        greet(&scratch)
    };
    assert_eq!(config("{greeting: !!str 12}").success(), "12 Ada!\n");
    config("{greeting: *key}").exits(1, &["`!env` is unknown"]);
    config("*all").exits(1, &["`!env` is unknown"]);
}

#[test]
fn only_a_plugin_that_will_start_reads_its_secrets() {
    let scratch = user("{greeting: Hi}");
    scratch.write_config("project/.praisonai/config.yaml", "probe: {greeting: '${WORD}'}");
    assert_eq!(greet(&scratch).success(), "Hi Ada!\n");
    scratch.write_config("project/.praisonai/config.yaml", "store: {redis_url: '${UNSET}'}");
    assert!(!greet(&scratch).exits(0, &[]).stderr.contains("UNSET"));

    scratch
        .configure("enabled: [probe]\nprobe: {greeting: \"${UNSET}\", journal: {from_file: word}}");
    scratch.run(["plugins", "disable", "--global", "probe"]).success();
    scratch.run(["plugins", "emit", "notification"]).success();
    let config = std::fs::read_to_string(scratch.path("home/.praisonai/config.yaml")).unwrap();
    assert_mentions(config, &["{greeting: \"${UNSET}\", journal: {from_file: word}}"]);
}

#[test]
fn a_stronger_file_replaces_a_reference_whole() {
    let scratch = user("{greeting: {from_file: gone}, limits: {from_file: gone}}");
    scratch.write("project/.praisonai/own", "Howdy");
    let options = "probe: {greeting: {from_file: own}, limits: {calls: 1}}";
    scratch.write_config("project/.praisonai/config.yaml", options);
    scratch.run(["plugins", "trust"]).success();
    assert_eq!(greet(&scratch).success(), "Howdy Ada!\n");
}

#[test]
fn a_watching_host_follows_the_file() {
    let scratch = user("{greeting: {from_file: word}}");
    let mut server = McpClient::start(scratch.command().args(["mcp", "--watch"]));
    assert_mentions(server.call("greet", r#"{"name": "Ada"}"#).unwrap(), &[SECRET]);
    scratch.write("home/.praisonai/word", "Rotated");
    server.await_reload();
    assert_eq!(server.call("greet", r#"{"name": "Ada"}"#).unwrap(), "Rotated Ada!");
}

#[test]
fn no_complaint_about_options_quotes_what_may_be_a_secret() {
    for (config, phrase) in [
        ("probe: {limits: {calls: '${WORD}'}}", "invalid type: string, expected u64"),
        ("probe: {isolation: process, limits: {from_file: word}}", "option `limits`"),
        ("caching: {api_key:sesame}", "`api_key:[hidden]`"),
        ("store: {redis_url=redis://sesame}", "redis_url=[hidden]`"),
        ("logging: {level: '${WORD}'}", "unknown variant"),
        ("caching: {redis_url: 'rediss://me:sesame@/x?'}", "caching"),
        ("store: {redis_url: '${WORD}'}", "must be written as"),
        ("tool_policy: {deny: [{tool: '${WORD}', run: x, read: ''}]}", "tool_policy"),
    ] {
        let scratch = user("{}");
        scratch.configure(&format!("enabled: [probe, logging, caching, tool_policy]\n{config}"));
        let printed = everything_printed(&scratch);
        assert!(!printed.contains("sesame") && printed.contains(phrase), "{config}: {printed}");
    }
    for options in ["{limits: {calls: sesame}}", "{greeting: 80417766}", "{limits: sesame}"] {
        let ran = greet(&user(options));
        let said = &ran.exits(1, &["invalid type"]).stderr;
        assert!(!said.contains("sesame") && !said.contains("80417766"), "{said}");
    }
}

#[test]
fn a_reason_does_not_quote_a_secret() {
    let mut scratch = user("{}");
    scratch.variables.push(("HOST", "vault.sesame.test".into()));
    scratch.configure("enabled: [probe, tool_policy]\ntool_policy: {deny: [{tool: echo, args: {text: '${HOST}'}}]}");
    let ran = scratch.run(["plugins", "call", "echo", r#"{"text": "vault.sesame.test"}"#]);
    assert!(!ran.exits(3, &["[hidden]"]).stderr.contains("sesame"), "{ran:?}");
}

#[test]
fn config_hides_what_is_named_or_shaped_like_a_secret() {
    let scratch = user("{}");
    let manifest = json!({"name": "kit", "userConfig": {"region": {"sensitive": true}}});
    scratch.write("home/.praisonai/plugins/kit/.claude-plugin/plugin.json", manifest.to_string());
    scratch.configure(
        "store: {redis_url: 'redis://:sesame@cache'}\nkit: {region: sesame}\n\
         secret_keeper: {api_key: sesame, clientSecret: 80417766, max_tokens: 4096, token: '${WORD}',\n  \
         headers: {X-Team: sesame}, servers: [{name: east, Authorization: sesame}],\n  \
         secrets: [sesame], tokens: [sesame], pwd: sesame, bearer: sesame,\n  \
         args: [--token, sesame, west, --api-key=sesame], link: 'https://example.com/?key=sesame',\n  \
         id: sesame0123456789abcdefghij, url: 'https://me:sesame@example.com'}",
    );
    for flags in [&[][..], &["--json"]] {
        let shown = scratch.run(["plugins", "config"].iter().chain(flags)).success();
        assert!(!shown.contains("sesame") && !shown.contains("80417766"), "{shown}");
        assert_mentions(shown, &["4096", "${WORD}", "east", "west", "kit.region"]);
    }
}

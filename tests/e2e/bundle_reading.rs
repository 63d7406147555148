//! Reading bundles and marketplaces through the library.

use std::path::{Path, PathBuf};
use std::time::Duration;

use praisonai_host::PluginManager;
use praisonai_host_bundle::{
    Bundle, EntrySource, LISTING_FILE, Marketplace, Piece, Transport, Variables,
};
use praisonai_tests::bundle_set::BundleSet;
use praisonai_tests::scratch::{Scratch, assert_mentions};
use serde_json::{Value, json};

fn cases() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/bundle-cases")
}

fn case(name: &str) -> Bundle {
    Bundle::load(cases().join(name)).unwrap()
}

/// A scratch folder with these files in its bundle `b`.
fn written(files: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new();
    for (path, text) in files {
        scratch.write(format!("b/{path}"), text);
    }
    scratch
}

fn load(scratch: &Scratch) -> Bundle {
    Bundle::load(scratch.path("b")).unwrap()
}

fn summary(bundle: &Bundle) -> Value {
    json!({
        "name": bundle.name(),
        "skills": Vec::from_iter(bundle.skills().iter().map(|it| &it.name)),
        "commands": Vec::from_iter(bundle.commands().iter().map(|it| &it.name)),
        "agents": Vec::from_iter(bundle.agents().iter().map(|it| &it.name)),
        "mcp_servers": Vec::from_iter(bundle.mcp_servers().iter().map(|it| &it.name)),
        "hook_handlers": bundle.hooks().len(),
    })
}

fn lines(items: &[impl ToString]) -> String {
    items.iter().map(|item| item.to_string() + "\n").collect()
}

#[test]
fn every_case_gives_its_expected_result() {
    let expected = std::fs::read(cases().join("expected.json")).unwrap();
    let expected: serde_json::Map<String, Value> = serde_json::from_slice(&expected).unwrap();
    let loaded = Bundle::load_all(cases()).unwrap();
    assert_eq!(loaded.len(), expected.len());
    for ((name, mut expected), loaded) in expected.into_iter().zip(loaded) {
        expected.as_object_mut().unwrap().remove("why");
        match expected["error"].as_str() {
            Some(words) => assert_mentions(loaded.unwrap_err(), &Vec::from_iter(words.split(' '))),
            None => assert_eq!(summary(&loaded.unwrap()), expected, "{name}"),
        }
    }
}

#[test]
fn frontmatter_quirks_keep_their_values() {
    let greenhouse = case("01-openhands-dialect");
    assert!(greenhouse.skills()[0].is_triggered_by("It is OVERGROWN."));
    assert!(greenhouse.skills()[1].is_triggered_by("dry soil again"));
    assert!(!greenhouse.skills()[1].is_triggered_by("a waterfall"));

    let bakery = case("07-frontmatter-not-yaml");
    assert_eq!(bakery.agents()[0].tools.as_ref().unwrap(), &["Read", "Grep"]);
    assert!(bakery.agents()[1].document.description().ends_with("happened?\"\n</example>"));
    assert_eq!(bakery.agents()[1].document.frontmatter().text("model"), Some("inherit"));

    let railway = case("08-frontmatter-scalars");
    let hints = railway.commands().iter().map(|it| it.invocation.argument_hint.as_deref().unwrap());
    assert_eq!(Vec::from_iter(hints), ["[ticket]", "[from] [to]"]);
    assert_eq!(
        railway.skills()[0].invocation.allowed_tools,
        ["Read", "Bash(measure track:*)", "Grep"]
    );
    let prompt = railway.commands()[1].expand("Oslo Bergen", &Variables::default()).unwrap();
    assert_eq!(prompt, [Piece::Text("Go from Oslo to Bergen.".into())]);

    assert_eq!(case("09-no-frontmatter").commands()[0].document.description(), "Fire the kiln");
    let body = case("10-bom-crlf").agents()[0].document.body().unwrap();
    assert_eq!(body, "Work through the job one step at a time.");
}

#[test]
fn stray_text_below_a_name_is_no_part_of_it() {
    let file = "---\nname: scout\n\nYou look ahead.\ndescription: Looks\n---\nGo.";
    let found = summary(&load(&written(&[("agents/a.md", file), ("skills/s/SKILL.md", file)])));
    assert_eq!([&found["agents"], &found["skills"]], [&json!(["scout"]); 2]);
}

#[test]
fn the_registry_sees_the_hooks_that_can_run() {
    let canal = case("16-hooks-unfamiliar-parts");
    let hooks =
        canal.plugin_manifest().hooks.into_iter().map(|it| format!("{} {}", it.name, it.role));
    assert_eq!(
        Vec::from_iter(hooks),
        ["before_tool editor", "notification observer", "subagent_stop editor"]
    );
    assert_eq!(canal.hooks()[0].timeout, Duration::from_millis(2500));
    assert_eq!(canal.broken_hooks(), None);
    assert_eq!(
        lines(&canal.unsupported()).trim(),
        "BargeArrived hook: this host has no such event"
    );

    let greenhouse = case("01-openhands-dialect").plugin_manifest();
    assert_eq!(
        (&*greenhouse.version, &*greenhouse.author),
        ("0.3.0", "Greenhouse Team <team@example.invalid>")
    );
    assert_eq!(case("04-codex-layout").manifest().extra["interface"]["displayName"], "Tide Tables");
}

#[test]
fn a_fault_that_may_cost_a_guard_breaks_the_hooks() {
    assert_mentions(lines(case("20-broken-side-files").warnings()), &[".mcp.json", "hooks.json"]);
    for (hooks, is_broken) in [
        ("{", true),
        (r#"{"hooks": [{"command": "true"}]}"#, true),
        (r#"{"PreToolUse": "true"}"#, true),
        (r#"{"PreToolUse": [{"hooks": [{"type": "command"}]}]}"#, true),
        (r#"{"PreToolUse": [{"matcher": "(", "hooks": [{"command": "true"}]}]}"#, true),
        (r#"{"Stop": [{"command": "true"}], "Stop": []}"#, true),
        (r#"{"SessionEnd": [{"hooks": [{"type": "command"}]}]}"#, false),
        (r#"{"description": "None yet.", "hooks": []}"#, false),
    ] {
        let bundle = load(&written(&[("hooks/hooks.json", hooks)]));
        assert_eq!(bundle.broken_hooks().is_some(), is_broken, "{hooks}");
    }
    let missing = written(&[(".plugin/plugin.json", r#"{"name": "b", "hooks": "./gone.json"}"#)]);
    assert_mentions(load(&missing).broken_hooks().unwrap(), &["gone.json"]);
}

#[test]
fn a_broken_manifest_that_holds_hooks_stops_the_host() {
    for (manifest, starts) in [
        (r#"{"name": "b", "hooks": {"PreToolUse": [{"command": "exit 2"}]},}"#, false),
        (r#"{"name": "b",}"#, true),
    ] {
        let scratch = Scratch::new();
        scratch.write(scratch.user_plugins().join("b/.plugin/plugin.json"), manifest);
        scratch.configure("enabled: true");
        let manager = PluginManager::builder().environment(scratch.environment()).build();
        assert_eq!(manager.load().is_ok(), starts, "{manifest}");
    }
}

#[test]
fn common_slips_in_hooks_are_read_or_named() {
    let hooks = r#"{"PreToolUse": [{"matcher": "Bash(git push *)", "hook": {"command": "true"}}]}"#;
    let manifest = r#"{"name": "b", "hooks": "./hooks/"}"#;
    let bundle = load(&written(&[(".plugin/plugin.json", manifest), ("hooks/hooks.json", hooks)]));
    assert_eq!((bundle.hooks().len(), bundle.broken_hooks()), (1, None));
    assert_mentions(lines(bundle.warnings()), &["Bash(git push *)", "`if`"]);
}

#[test]
fn handlers_are_counted_at_any_event_and_notes_are_not() {
    let hooks = json!({
        "author": {"name": "Tools team"},
        "settings": {"type": "strict"},
        "hooks": {"FileChanged": [{"matcher": "*.env", "hooks": [{"command": "true"}]}]},
    });
    let bundle = load(&written(&[("hooks/hooks.json", &hooks.to_string())]));
    assert_eq!(Vec::from_iter(bundle.hooks().iter().map(|it| it.event.name())), ["FileChanged"]);
    assert_eq!(bundle.warnings().len(), 1);
}

#[test]
fn a_server_gets_its_variables_at_launch() {
    let variables = Variables::new(Path::new("/a b"), Path::new("/data"), Path::new("/project"));
    let environment =
        |name: &str| (name == "CASE_RADAR_URL").then(|| "https://near.invalid".to_owned());
    let weather = case("18-mcp-flat");
    let [gauge, radar] =
        [0, 1].map(|index| weather.mcp_servers()[index].launch(&variables, environment));
    let Transport::Stdio { command, env, .. } = gauge.transport else { panic!("not stdio") };
    assert_eq!((&*command, &*env["UNITS"]), ("/a b/bin/gauge", "metric"));
    assert!(
        matches!(radar.transport, Transport::Remote { url, .. } if url == "https://near.invalid")
    );
    assert_eq!(radar.unset, ["CASE_NEVER_SET"]);

    let charts = case("05-agent-plugins-layout");
    let almanac = charts.mcp_servers()[0].launch(&variables, environment).transport;
    let Transport::Stdio { args, cwd, .. } = almanac else { panic!("not stdio") };
    assert_eq!((&*args[0], cwd.as_deref()), ("/a b/tables", Some(charts.root())));
}

#[test]
fn the_variables_that_a_server_is_sent_are_shown() {
    let headers = json!({"Accept": "*/*", "X-Key": "${CLOUD_SECRET}"});
    let servers = json!({"far": {"url": "https://far.invalid", "headers": headers}});
    assert_eq!(
        lines(&load(&written(&[(".mcp.json", &servers.to_string())])).programs()),
        "MCP server 'far': https://far.invalid (X-Key: ${CLOUD_SECRET})\n"
    );
}

#[test]
fn oversized_and_unreadable_components_cost_only_themselves() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9));
    let bomb = format!("---\na0: &a0 x\n{}---\n", (1..30).map(level).collect::<String>());
    let scratch = written(&[("commands/good.md", "Go."), ("commands/bomb.md", &bomb)]);
    scratch.write("b/commands/latin.md", b"caf\xe9");
    std::fs::File::create(scratch.path("b/commands/huge.md")).unwrap().set_len(1 << 30).unwrap();
    let bundle = load(&scratch);
    assert_eq!(summary(&bundle)["commands"], json!(["good"]));
    assert_mentions(
        lines(bundle.warnings()),
        &["bomb.md", "aliases", "huge.md", "limit", "latin.md"],
    );
}

#[test]
#[cfg(unix)]
fn symlinks_are_followed_only_inside_and_fifos_are_skipped() {
    let scratch = written(&[
        ("shared/s/SKILL.md", "Know."),
        ("shared/s/notes.md", "Notes."),
        ("commands/a.md", "Go."),
    ]);
    let link = |target: &str, path: &str| {
        std::fs::create_dir_all(scratch.path(path).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, scratch.path(path)).unwrap();
    };
    scratch.write("outside/hooks.json", "{}");
    scratch.write("outside/x.md", "Private.");
    link("../shared/s", "b/skills/linked");
    link("a.md", "b/commands/alias.md");
    link("../../outside/x.md", "b/commands/out.md");
    link("gone", "b/commands/dangling.md");
    link("self.md", "b/commands/self.md");
    link("..", "b/commands/up");
    link("../outside", "b/hooks");
    link("b", "the 'root' $link");
    let fifo =
        std::process::Command::new("mkfifo").arg(scratch.path("b/commands/fifo.md")).status();
    assert!(fifo.unwrap().success());

    let bundle = Bundle::load(scratch.path("the 'root' $link")).unwrap();
    assert_eq!(summary(&bundle)["skills"], json!(["linked"]));
    assert_eq!(summary(&bundle)["commands"], json!(["a", "alias"]));
    let skipped = ["out.md", "dangling.md", "self.md", "commands/up", "fifo.md"];
    assert_mentions(lines(bundle.warnings()), &skipped);
    assert_mentions(bundle.broken_hooks().unwrap(), &["leaves the bundle"]);

    let skill = &bundle.skills()[0].document;
    assert_eq!(skill.read_beside("notes.md").unwrap(), "Notes.");
    for path in [
        "../../../outside/x.md".into(),
        "../../commands/out.md".into(),
        scratch.path("outside/x.md"),
    ] {
        assert_mentions(skill.read_beside(path).unwrap_err(), &["leaves the bundle"]);
    }
    std::fs::remove_file(scratch.path("b/commands/a.md")).unwrap();
    link("../../outside/x.md", "b/commands/a.md");
    assert_mentions(bundle.commands()[0].document.body().unwrap_err(), &["leaves the bundle"]);
}

#[test]
fn a_folder_of_plugins_is_not_a_bundle() {
    let scratch = written(&[
        ("agents/.claude-plugin/plugin.json", r#"{"name": "agents"}"#),
        ("plugin.json", r#"{"$schema": "https://other.invalid/schema.json"}"#),
    ]);
    assert!(!Bundle::is_bundle(scratch.path("b")));
    assert!(Bundle::is_bundle(scratch.path("b/agents")));
}

#[test]
fn a_generated_set_is_read_completely() {
    let scratch = Scratch::new();
    let set = BundleSet::generate(&scratch.path("set"), 120);
    let bundles: Vec<_> =
        Bundle::load_all(scratch.path("set")).unwrap().into_iter().flatten().collect();
    let total = |count: fn(&Bundle) -> usize| bundles.iter().map(count).sum::<usize>();
    assert_eq!(bundles.len(), set.folders.len());
    assert_eq!(total(|it| it.skills().len()), set.skills);
    assert_eq!(total(|it| it.commands().len()), set.commands);
    assert_eq!(total(|it| it.agents().len()), set.agents);
    assert_eq!(total(|it| it.hooks().len()), set.hook_handlers);
    assert_eq!(total(|it| it.mcp_servers().len()), set.mcp_servers);
}

#[test]
fn a_marketplace_is_read_from_each_place_with_every_source_kind() {
    let catalogue = json!({"name": "m", "metadata": {"pluginRoot": "./all"}, "plugins": [
        {"name": "a", "source": "./x/a"},
        {"name": "b", "source": "b"},
        {"name": "c", "source": {"source": "local", "path": "./c"}},
        {"name": "odd", "source": {"source": "pigeon"}},
        {"name": "out", "source": "../out"},
        {"name": "flag", "source": {"source": "url", "url": "--help"}},
        {"name": "d", "source": {"source": "github", "repo": "o/r", "ref": "v1"}},
        {"name": "e", "source": {"source": "url", "url": "git@h.invalid:o/r", "sha": "ab"}},
        {"name": "f", "source": {"source": "git-subdir", "url": "o/r", "path": "p/f"}},
        {"name": "g", "source": {"source": "npm", "package": "@o/g"}},
        {"name": "h", "source": {"source": "archive", "url": "https://h.invalid/h.zip"}},
        {"name": "i", "source": {"source": "command", "command": "make"}},
    ]});
    let git =
        |url: &str, path: &str, reference: Option<&str>, sha: Option<&str>| EntrySource::Git {
            url: url.into(),
            path: path.into(),
            reference: reference.map(Into::into),
            sha: sha.map(Into::into),
        };
    let expected = [
        EntrySource::Path("x/a".into()),
        EntrySource::Path("all/b".into()),
        EntrySource::Path("c".into()),
        git("https://github.com/o/r.git", "", Some("v1"), None),
        git("git@h.invalid:o/r", "", None, Some("ab")),
        git("https://github.com/o/r.git", "p/f", None, None),
        EntrySource::Npm { package: "@o/g".into(), version: None, registry: None },
        EntrySource::Archive { url: "https://h.invalid/h.zip".into(), sha256: None },
        EntrySource::Command("make".into()),
    ];
    for place in [".plugin", ".claude-plugin", ".agents/plugins"] {
        let scratch = written(&[(&format!("{place}/marketplace.json"), &catalogue.to_string())]);
        let marketplace = Marketplace::load(scratch.path("b")).unwrap();
        assert_eq!(Vec::from_iter(marketplace.entries.into_iter().map(|it| it.source)), expected);
        assert_mentions(lines(&marketplace.warnings), &["'odd'", "pigeon", "'out'", "'flag'"]);
    }
    assert_mentions(Marketplace::load(cases()).unwrap_err(), &["marketplace.json"]);
}

#[test]
fn an_installed_bundle_takes_in_its_marketplace_entry() {
    let catalogue = json!({"name": "m", "plugins": [
        {"name": "some", "source": "./", "skills": ["./skills/one"]},
        {"name": "adds", "source": "./b", "commands": "./more"},
        {"name": "alone", "source": "./b", "strict": false},
    ]});
    let scratch = written(&[
        (".plugin/marketplace.json", &catalogue.to_string()),
        (".plugin/plugin.json", r#"{"name": "own", "commands": "./verbs"}"#),
        ("skills/one/SKILL.md", "One."),
        ("skills/two/SKILL.md", "Two."),
        ("verbs/go.md", "Go."),
        ("more/stay.md", "Stay."),
    ]);
    let marketplace = Marketplace::load(scratch.path("b")).unwrap();
    let install = |name| {
        scratch.write(format!("b/{LISTING_FILE}"), marketplace.entry(name).unwrap().listing());
        Bundle::load(scratch.path("b")).map(|bundle| summary(&bundle))
    };
    let some = install("Some").unwrap();
    assert_eq!((&some["name"], &some["skills"]), (&json!("some"), &json!(["one"])));
    assert_eq!(install("adds").unwrap()["commands"], json!(["go", "stay"]));
    assert_mentions(install("alone").unwrap_err(), &["`commands`", "strict"]);
}

//! Libraries, `.rs` files, packages and crates, which must be seen to register.

use praisonai_tests::{built, libraries};

use super::*;

fn add(scratch: &Scratch, source: &Path) -> Ran {
    Ran::of(scratch.command().args(["plugins", "add"]).arg(source))
}

#[test]
fn a_library_is_recorded_and_works_once_enabled() {
    let scratch = user();
    let library = scratch.write("project/renamed.so", fs::read(built::library("probe")).unwrap());
    add(&scratch, &library).success();
    let lock = lock(&scratch);
    let record = &lock["plugins"][built::library_file("probe")];
    assert_eq!(record["source"], json!({"kind": "path", "path": library}));
    let digest = praisonai_host_loader::library::Image::read(&library).unwrap().sha256().unwrap();
    assert_eq!(record["sha256"], digest.map(|byte| format!("{byte:02x}")).concat());
    plugins(&scratch, "enable probe --allow-conversation").success();
    assert_eq!(plugins(&scratch, "call count").success(), "1\n");
}

/// Fault 13 of the original: it credited the source with whatever was installed already.
#[test]
fn a_dry_run_names_only_its_own_plugins_and_runs_none() {
    let scratch = user();
    scratch.install("calculator");
    let journal = scratch.path("journal");
    scratch.configure(&format!("enabled: true\nprobe: {{journal: {}}}", json!(journal)));
    let before = state(&scratch);
    let shown =
        plugins(&scratch, &format!("add --dry-run {:?}", built::library("probe"))).success();
    assert!(
        shown.starts_with("Discovered 1 plugin(s)") && !shown.contains("calculator"),
        "{shown}"
    );
    assert!(state(&scratch) == before && !journal.exists());
    assert_eq!(plugins(&scratch, "add foo --dry-run").exits(1, &["'foo'"]).stdout, "");

    add(&scratch, &built::library("probe")).success();
    assert_eq!(fs::read_to_string(journal).unwrap(), "on_init\non_shutdown\n");
}

#[test]
fn pure_mode_starts_no_plugin_to_check_it() {
    let scratch = user();
    let journal = scratch.path("journal");
    scratch.configure(&format!("probe: {{journal: {}}}", json!(journal)));
    let mut add = scratch.command();
    add.args(["plugins", "add"]).arg(built::library("probe")).env("PRAISONAI_NO_PLUGINS", "1");
    Ran::of(&mut add).exits(1, &["pure mode is on"]);
    assert!(!journal.exists() && lock_file(&scratch).plugins().is_empty());
}

#[test]
fn a_library_that_does_not_register_changes_nothing() {
    let scratch = user();
    let probe = fs::read(built::library("probe")).unwrap();
    add(&scratch, &built::library("probe")).success();
    for (bytes, cause) in [
        (probe[..probe.len() / 2].to_vec(), "can't be read"),
        (fs::read(libraries::wrong_layout()).unwrap(), "'reshaped' does not register"),
        (libraries::patched(probe, "\"core\":\"^1\"", "\"core\":\"^9\""), "requires core ^9"),
    ] {
        scratch.write("project/new.so", bytes);
        refuses(&scratch, "add -U new.so", &[cause]);
    }
    scratch.configure("hazard: {on_init: segfault}");
    refuses(&scratch, &format!("add {:?}", built::library("hazard")), &["its worker died"]);
}

#[test]
fn a_plugin_that_needs_options_or_another_plugin_is_installed_with_a_warning() {
    let scratch = user();
    let script = |name: &str, header: &str, items: &str| {
        let prelude = "use praisonai_plugin_api::prelude::*;";
        scratch.write(
            format!("project/{name}.rs"),
            format!("//! Plugin Name: {name}\n{header}\n{prelude}\n{items}"),
        )
    };
    let fails =
        "#[hook] fn on_init(_: &OnInit) -> Result<(), String> { Err(\"not ready\".into()) }";
    let keyed = "#[derive(serde::Deserialize)] struct Options { key: String }\nstruct Keyed(String);\n\
                 #[plugin] impl Keyed {\nfn new(options: Options) -> Self { Self(options.key) }\n\
                 /// Tell the key.\n#[tool] fn key(&self) -> String { self.0.clone() } }";
    add(&scratch, &script("keyed", "", keyed)).exits(0, &["may need options", "key"]);
    add(&scratch, &script("needy", "//! Requires: keyed", fails)).exits(0, &["not ready"]);
    script("hopeless", "", fails);
    refuses(&scratch, "add hopeless.rs", &["does not register", "not ready"]);
    script("wrong", "", "fn f() -> u8 { true }");
    refuses(&scratch, "add wrong.rs", &["does not compile", "project/wrong.rs:4"]);

    scratch.configure("enabled: [keyed]\nkeyed: {key: sesame}");
    assert_eq!(plugins(&scratch, "call key").success(), "sesame\n");
}

#[test]
fn a_package_comes_and_goes_whole() {
    let scratch = user();
    let shown = add(&scratch, &built::examples()).success();
    assert!(shown.contains("calculator") && shown.contains("path_guard"), "{shown}");
    scratch.configure("enabled: [calculator, path_guard]");
    let calculator = built::library("calculator");
    refuses(&scratch, &format!("add -U {calculator:?}"), &["can't take the place of examples"]);
    for name in ["calculator", "examples"] {
        bundle(&scratch, "project/kit", name, "");
        refuses(&scratch, "add -U ./kit", &["can't take the place of examples"]);
    }
    refuses(&scratch, "remove calculator -f", &["in the package 'examples'"]);

    let fewer = "[package]\nname = \"examples\"\n[entry-points.\"praisonai.plugins\"]\n\
                 calculator = \"calculator\"\npath_guard = \"path_guard\"\n";
    scratch.write("project/next/praisonai-plugin.toml", fewer);
    for library in ["calculator", "path_guard"] {
        scratch.install_into(&scratch.path("project/next"), library);
    }
    refuses(&scratch, "add -U next", &["safety_guardrail: the plugin is gone"]);
    plugins(&scratch, "add -U next --yes").success();
    plugins(&scratch, "remove examples -f").success();
    plugins(&scratch, "doctor").success();
    assert_eq!(fs::read_dir(scratch.user_plugins()).unwrap().count(), 0);
}

#[test]
fn a_crate_is_built_away_from_the_projects_cargo_settings() {
    let scratch = user();
    scratch.write("project/.cargo/config.toml", "[build]\nrustc = \"none\"");
    let source = built::root().join("tests/fixtures/plugins/probe");
    let shown = plugins(&scratch, &format!("add --dry-run {source:?}"));
    assert!(shown.stdout.contains("crate") && !shown.stderr.contains("Compiling"), "{shown:?}");

    let quick = [("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0"), ("CARGO_PROFILE_RELEASE_LTO", "off")];
    Ran::of(scratch.command().args(["plugins", "add"]).arg(source).envs(quick)).success();
    scratch.configure("enabled: [probe]\nprobe: {allow_conversation: true}");
    assert_eq!(plugins(&scratch, "call count").success(), "1\n");
}

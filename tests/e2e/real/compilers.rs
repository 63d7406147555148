//! Plugins that other compilers built, in this compiler's host.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use praisonai_host::template::Template;
use praisonai_host_loader::single_file::cargo;
use praisonai_tests::built;
use praisonai_tests::mcp_client::McpClient;
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use praisonai_tests::tools::Debian;

#[test]
#[ignore = "installs a compiler"]
fn a_plugin_from_debians_newest_compiler_runs() {
    check(&Debian::unpack(&["rustc-web"]), "newest");
}

#[test]
#[ignore = "installs a compiler"]
fn a_plugin_from_the_oldest_supported_compiler_runs() {
    let pinned = ["rustc-web=1.85.*", "libstd-rust-web-dev=1.85.*"];
    check(&Debian::unpack(&pinned), "oldest");
}

fn check(debian: &Debian, label: &str) {
    let version = |mut rustc: Command| Ran::of(rustc.arg("--version")).success();
    let theirs = version(debian.command("rustc"));
    assert_ne!(theirs, version(Command::new("rustc")));
    eprintln!("Building with {theirs}");

    let scratch = Scratch::new();
    let library = fs::read(build_probe(debian, label)).unwrap();
    let signature = format!("rustc version {}", theirs.split(' ').nth(1).unwrap());
    assert!(String::from_utf8_lossy(&library).contains(&signature), "another compiler built it");
    scratch.write(scratch.user_plugins().join(built::library_file("probe")), library);
    for isolation in ["none", "process"] {
        scratch.configure(&format!("enabled: [probe]\nprobe: {{isolation: {isolation}}}"));
        exercise_probe(&mut McpClient::start(scratch.command().arg("mcp")));
    }
}

/// The fixture as an author's crate, with its own copy of the SDK.
fn build_probe(debian: &Debian, label: &str) -> PathBuf {
    let dir = built::target_dir().join("test-cache/compilers").join(label);
    let source = dir.join("probe");
    let _ = fs::remove_dir_all(&source);
    Template::new("probe").unwrap().write_crate(&source).unwrap();
    let fixture = include_str!("../../fixtures/plugins/probe/src/lib.rs");
    let named = fixture.replace("export_plugin!(", "export_plugin!(name = \"probe\", ");
    fs::write(source.join("src/lib.rs"), named).unwrap();

    let manifest = source.join("Cargo.toml");
    let mut build = cargo::command(&manifest, &dir.join("target"), "dev");
    build.env("RUSTC", debian.command("rustc").get_program());
    build.env("LD_LIBRARY_PATH", debian.library_path()).env("CARGO_PROFILE_DEV_DEBUG", "false");
    cargo::run(&mut build, &manifest).unwrap_or_else(|error| panic!("{error}")).library
}

/// Sends every kind of thing across the boundary: state, edits, denials, panics, logs, calls back.
pub fn exercise_probe(host: &mut McpClient) {
    for (tool, arguments, result) in [
        ("greet", r#"{"name": "Zoë", "times": 2}"#, "Hello Zoë!Hello Zoë!"),
        ("increment", r#"{"number": 18446744073709551616}"#, "18446744073709551617"),
        ("echo", r#"{"text": "editor:rewrite"}"#, "rewritten"),
        ("count", "{}", "1"),
        ("relay", r#"{"tool": "count"}"#, "2"),
    ] {
        assert_eq!(host.call(tool, arguments).unwrap(), result);
    }
    for (order, said) in [("guard:deny", "told to deny"), ("guard:panic", "told to panic")] {
        let denial = host.call("echo", &format!(r#"{{"text": "{order}"}}"#)).unwrap_err();
        assert_mentions(denial, &["Denied", said]);
    }
    host.call("session", "{}").unwrap();
    host.await_log("asked for the session");
}

#[test]
#[ignore = "builds the SDK twice more"]
fn an_optimised_crate_needs_a_new_host_only_if_it_reads_effects() {
    for lto in ["false", "true"] {
        crate::effects_abi::check_formats_of_a_crate("effects_release", "release", lto);
    }
}

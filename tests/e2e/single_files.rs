//! Single-file plugins, the embedded SDK and the templates.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use praisonai_host::discover::Code;
use praisonai_host::template::{Template, get_plugin_template};
use praisonai_host_loader::library::Image;
use praisonai_host_loader::sdk;
use praisonai_host_loader::single_file::{self, BuildError};
use praisonai_tests::built;
use praisonai_tests::libraries::Fork;
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use serde_json::{Value, json};

use crate::libraries::{only_plugin, only_unreadable};

const NOTES: &str = include_str!("../fixtures/single-files/notes.rs");

/// Builds the plugin at `path`, and returns the lines of progress too.
pub fn build(scratch: &Scratch, path: &Path) -> (Result<PathBuf, BuildError>, String) {
    let Code::SourceFile(script) = only_plugin(scratch, path).code else { panic!("not a script") };
    let progress = RefCell::new(Vec::new());
    let note = |line: &str| progress.borrow_mut().push(line.to_owned());
    let built = single_file::build(&script, &scratch.environment(), &note);
    (built, progress.into_inner().join("\n"))
}

/// `source` with a last line that no cached build has.
fn unseen(scratch: &Scratch, source: &str) -> String {
    format!("{source}// {}", scratch.path("").display())
}

#[test]
fn a_header_reads_the_same_however_it_is_saved() {
    let scratch = Scratch::new();
    let header = "//! Plugin Name: Näme\n//! Version: 2.0.0\n//! Requires: a >=1, <2, b\n";
    let read = |bytes: &[u8]| only_plugin(&scratch, &scratch.write("x.rs", bytes)).manifest;
    let clean = read(header.as_bytes());
    assert_eq!((&*clean.name, &*clean.version, &*clean.core), ("Näme", "2.0.0", "^1"));

    let windows = format!("\u{feff}{}", header.replace('\n', "\r\n"));
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let loose = header.replace("//! ", "\n  //!").replace("Plugin Name:", "PLUGIN_NAME :");
    let licensed = format!("// Version: of the licence\n#![allow(unused)]\n{header}");
    for variant in [windows.as_bytes(), &utf16, loose.as_bytes(), licensed.as_bytes()] {
        assert_eq!(read(variant), clean);
    }

    let found = only_unreadable(&scratch, &scratch.write("bare.rs", "fn main() {}"));
    assert_eq!((&*found.name, found.may_guard), ("bare", true));
    assert_mentions(found.error, &["//! Plugin Name:"]);
}

#[test]
fn a_file_is_built_once_and_again_after_an_edit() {
    let scratch = Scratch::new();
    let path = scratch.write("notes.rs", unseen(&scratch, NOTES));
    assert!(!only_plugin(&scratch, &path).is_complete());

    let (library, progress) = build(&scratch, &path);
    let library = library.unwrap();
    assert_mentions(progress, &["Compiling plugin 'notes'"]);
    let listed = only_plugin(&scratch, &path);
    assert!(listed.is_complete());
    assert_eq!(&listed.manifest, Image::read(&library).unwrap().manifest());
    assert_eq!(listed.manifest.tools[0].name, "word_count");
    assert_eq!(build(&scratch, &path).1, "");

    fs::write(&library, "damaged").unwrap();
    Image::read(&build(&scratch, &path).0.unwrap()).unwrap();

    scratch.write(&path, NOTES.replace("word_count", "count_words"));
    let edited = Image::read(&build(&scratch, &path).0.unwrap()).unwrap();
    assert_eq!(edited.manifest().tools[0].name, "count_words");
}

#[test]
fn the_compiler_points_at_the_users_own_file_and_line() {
    let scratch = Scratch::new();
    let line = 1 + NOTES.lines().position(|line| line.contains("split_whitespace")).unwrap();
    let path = scratch.write("my notes.rs", NOTES.replace("split_whitespace", "split_words"));
    let error = build(&scratch, &path).0.unwrap_err().to_string();
    assert_mentions(&error, &["split_words", &format!("--> {}:{line}:", path.display())]);
    assert!(!error.contains("single-file-plugin"), "{error}");

    scratch.write(&path, format!("{NOTES}fn unclosed() {{"));
    let place = format!("--> {}:{}:", path.display(), NOTES.lines().count() + 1);
    assert_mentions(build(&scratch, &path).0.unwrap_err(), &["unclosed delimiter", &place]);

    scratch.write(&path, format!("{NOTES}export_plugin!();"));
    assert_mentions(build(&scratch, &path).0.unwrap_err(), &["remove `export_plugin!`"]);
}

#[test]
fn header_text_stays_text_and_dependencies_are_there() {
    let scratch = Scratch::new();
    let text = r#"\"); compile_error!("escaped"); ("{x} \u{0} */"#;
    let source = format!(
        "//! Plugin Name: a \"quoted\" name\n//! Description: {text}\n//! Modifies: {text}\n\
         //! Hooks: after_tool\n//! Dependencies: itoa@1, serde+rc, praisonaiagents>=1.0\n\
         #[derive(serde::Serialize, schemars::JsonSchema)]\n\
         struct Reply(serde_json::Value);\n\
         /// Show a number.\n#[praisonai_plugin_api::tool]\n\
         fn show(n: u8) -> Reply {{ tracing::info!(n); Reply(itoa::Buffer::new().format(n).into()) }}"
    );
    let path = scratch.write("odd.rs", source);
    build(&scratch, &path).0.unwrap();
    let plugin = only_plugin(&scratch, &path);
    assert!(plugin.is_complete());
    assert_eq!((&*plugin.manifest.description, &*plugin.manifest.modifies[0]), (text, text));
    assert_eq!(plugin.manifest.core, ">=1.0");
    assert_mentions(&plugin.warnings[0], &["lists the hook 'after_tool'"]);
}

#[test]
fn the_templates_compile_without_warnings() {
    let scratch = Scratch::new();
    let author = "Ada\n//! Core: 9\ncompile_error!(\"\u{202e}\");";
    let plain = get_plugin_template("3D - Match", "", author).unwrap();
    let hooked = Template::new("fn").unwrap().with_hook(true).single_file();
    for (source, hooks) in [(plain, 0), (hooked, 1)] {
        let (library, progress) =
            build(&scratch, &scratch.write("x.rs", unseen(&scratch, &source)));
        assert!(!progress.contains("warning"), "{progress}");
        let image = Image::read(&library.unwrap()).unwrap();
        assert_eq!((image.manifest().hooks.len(), &*image.manifest().core), (hooks, "^1"));
        image.open().unwrap();
    }
    for name in ["", "../up", "a/b", ".", "_hidden", "a\nb", "c:d"] {
        assert!(Template::new(name).is_err(), "{name:?}");
    }
}

#[test]
fn a_new_crate_builds_loads_and_passes_its_test() {
    let new = Fork::new("My Plugin");
    let image = Image::read(&new.library()).unwrap();
    assert_eq!(image.manifest().name, "My Plugin");
    image.open().unwrap();
    assert_mentions(Ran::of(&mut new.cargo("test")).success(), &["2 passed"]);
}

/// The SDK crates' versions, features and dependencies, leaving out what embeds their sources.
fn sdk_crates(dir: &Path) -> Vec<Value> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--format-version=1", "--no-deps"]).current_dir(dir);
    let metadata: Value = serde_json::from_str(&Ran::of(&mut cargo).success()).unwrap();
    let mut packages = metadata["packages"].as_array().unwrap().clone();
    let sdk = ["abi", "api", "macros"].map(|part| format!("praisonai-plugin-{part}"));
    packages.retain(|package| sdk.iter().any(|name| package["name"] == *name));
    packages.sort_by_key(|package| package["name"].to_string());
    let pick =
        |from: &Value, keys: &[&str]| json!(Vec::from_iter(keys.iter().map(|key| &from[key])));
    let describe = |mut package: Value| {
        package["features"].as_object_mut().unwrap().remove("sources");
        let dependencies = package["dependencies"].as_array().unwrap().iter();
        package["dependencies"] = dependencies
            .filter(|it| it["kind"] != "dev" && it["name"] != "include_dir")
            .map(|it| pick(it, &["name", "req", "features", "uses_default_features", "optional"]))
            .collect();
        pick(&package, &["name", "version", "edition", "rust_version", "features", "dependencies"])
    };
    packages.into_iter().map(describe).collect()
}

fn locked_packages(lock: &str) -> BTreeSet<Vec<&str>> {
    let packages = lock.split("[[package]]").skip(1);
    packages.map(|package| package.trim().lines().take(2).collect()).collect()
}

#[test]
fn the_embedded_sdk_is_in_step_with_the_workspace() {
    let scratch = Scratch::new();
    let dir = scratch.path("sdk");
    sdk::write(&dir).unwrap();
    let manifest = fs::read_to_string(dir.join("Cargo.toml")).unwrap();
    scratch.write("sdk/Cargo.toml", manifest + "\n[workspace]\n");
    assert_eq!(sdk_crates(&dir), sdk_crates(built::root()), "update host/loader/src/sdk/*.toml");

    // Cargo keeps of the workspace's lock file what the SDK needs.
    let lock = dir.join("Cargo.lock");
    fs::copy(built::root().join("Cargo.lock"), &lock).unwrap();
    Ran::of(Command::new(env!("CARGO")).args(["update", "--workspace"]).current_dir(&dir))
        .success();
    let fresh = fs::read_to_string(lock).unwrap();
    let saved = scratch.write(built::target_dir().join("sdk.lock"), &fresh);
    let fix = format!("copy {} to host/loader/src/sdk/", saved.display());
    assert_eq!(locked_packages(sdk::LOCK), locked_packages(&fresh), "{fix}");
}

const COUNT: [&str; 4] = ["plugins", "call", "word_count", r#"{"text": "one two"}"#];

/// A user who has enabled `source` as the plugin `notes`.
fn user_with(source: impl Fn(&Scratch) -> String) -> Scratch {
    let scratch = Scratch::new();
    scratch.configure("enabled: [notes]");
    scratch.write(scratch.user_plugins().join("notes.rs"), source(&scratch));
    scratch
}

#[test]
fn the_notes_example_works_as_written_and_then_needs_no_cargo() {
    let scratch = user_with(|_| NOTES.into());
    assert_eq!(scratch.run(COUNT).success(), "2\n");
    let again = Ran::of(scratch.command().args(COUNT).env("PATH", ""));
    assert_eq!((again.code, &*again.stdout, &*again.stderr), (0, "2\n", ""));

    scratch.configure("enabled: [notes, reader]");
    let reader = "//! Plugin Name: reader\n/// Read.\n#[praisonai_plugin_api::tool]\n\
                  fn read(path: String) -> String { path }";
    scratch.write(scratch.user_plugins().join("reader.rs"), reader);
    let ran = scratch.run(["plugins", "call", "read", r#"{"path": "/etc/hosts"}"#]);
    ran.exits(3, &["system files are off limits"]);
}

#[test]
fn without_cargo_a_file_is_listed_and_its_load_says_what_to_install() {
    let scratch = user_with(|scratch| unseen(scratch, NOTES));
    let run = |arguments: &[&str]| Ran::of(scratch.command().args(arguments).env("PATH", ""));
    let listed: Vec<Value> =
        serde_json::from_str(&run(&["plugins", "list", "--json"]).success()).unwrap();
    let notes = listed.iter().find(|plugin| plugin["name"] == "notes").unwrap();
    assert_eq!((&notes["version"], &notes["tools"]), (&json!("1.0.0"), &Value::Null));
    run(&COUNT).exits(1, &["'notes'", "cargo can't be started", "install Rust"]);
}

#[test]
fn processes_that_build_at_once_each_get_their_own_plugin() {
    let counts = ["count()", "count() * 10", "count() * 100"];
    let users = counts.map(|count| user_with(|it| unseen(it, &NOTES.replace("count()", count))));
    let printed = std::thread::scope(|scope| {
        let runs = [0, 0, 1, 2].map(|index| &users[index]);
        runs.map(|user| scope.spawn(|| user.run(COUNT).success())).map(|run| run.join().unwrap())
    });
    assert_eq!(printed, ["2\n", "2\n", "20\n", "200\n"]);
}

#[test]
fn the_projects_cargo_and_toolchain_files_have_no_say() {
    let windows = |it: &Scratch| format!("\u{feff}{}", unseen(it, NOTES).replace('\n', "\r\n"));
    let scratch = user_with(windows);
    scratch.write("project/.cargo/config.toml", "[build]\nrustc-wrapper = \"absent-wrapper\"");
    scratch.write("project/rust-toolchain.toml", "[toolchain]\npath = \"/absent-toolchain\"");
    let ran = Ran::of(scratch.command().args(COUNT).env_remove("RUSTUP_TOOLCHAIN"));
    ran.exits(0, &["Compiling plugin 'notes'"]);
}

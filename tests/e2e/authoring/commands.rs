//! `plugins build`, `dev` and `test`, as an author with no checkout uses them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use praisonai_host_loader::library::Image;
use praisonai_tests::built;
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use praisonai_tests::server::free_port;

const GREET: [&str; 2] = ["greet_notes", r#"{"name": "Ada"}"#];
const GREETING: &str = r#"format!("Hello, {name}!")"#;

/// A `plugins dev` that runs until it is dropped.
struct Dev {
    child: Child,
    log: PathBuf,
    rounds: usize,
}

impl Dev {
    fn start(scratch: &Scratch, command: &mut Command) -> Self {
        let log = scratch.path("dev.log");
        let file = File::create(&log).unwrap();
        let child = command.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
        Self { child, log, rounds: 0 }
    }

    /// What the next round prints. A build may queue behind those of other tests for any time.
    fn round(&mut self) -> String {
        self.rounds += 1;
        loop {
            let log = fs::read_to_string(&self.log).unwrap();
            let rounds: Vec<_> = log.split("Ctrl-C stops.").collect();
            if rounds.len() > self.rounds {
                return rounds[self.rounds - 1].into();
            }
            assert_eq!(self.child.try_wait().unwrap(), None, "{log}");
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
    }
}

impl Drop for Dev {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Saves as many editors do, by putting a new file in the old one's place. Returns the edit's line.
fn edit(path: &Path, old: &str, new: &str) -> usize {
    let text = fs::read_to_string(path).unwrap();
    let line = 1 + text.lines().position(|line| line.contains(old)).unwrap();
    let draft = path.with_file_name(".draft");
    fs::write(&draft, text.replacen(old, new, 1)).unwrap();
    fs::rename(draft, path).unwrap();
    line
}

#[test]
fn a_file_goes_from_create_through_dev_and_test_to_a_library() {
    let scratch = Scratch::new();
    scratch.run(["plugins", "create", "notes", "--with-hook"]).exits(0, &["plugins dev "]);
    scratch.configure("enabled: [notes]");
    let path = scratch.user_plugins().join("notes.rs");
    assert_mentions(scratch.run(["plugins", "test", "notes"]).success(), &["2 passed"]);

    let mut command = scratch.command();
    command.args(["plugins", "dev", "notes", "--call"]).args(GREET).env("RUST_BACKTRACE", "1");
    let mut dev = Dev::start(&scratch, &mut command);
    assert_mentions(dev.round(), &[".praisonai-dev", "before_tool", "Hello, Ada!"]);
    let line = edit(&path, GREETING, "name.shout()");
    assert_mentions(
        dev.round(),
        &["no method named `shout`", &format!("{}:{line}:", path.display())],
    );
    edit(&path, "name.shout()", "name[9..].into()");
    let (panic, place) = (dev.round(), format!("panicked at notes.rs:{line}"));
    assert_mentions(&panic, &[&place, "backtrace of the panic", "::greet_notes"]);
    assert!(!panic.contains("catch_unwind") && !panic.contains("shadowed"), "{panic}");
    if cfg!(target_os = "linux") {
        assert_mentions(&panic, &[&format!("at {}:{line}:", path.display())]);
    }
    drop(dev);

    // Hosts find it built, and their build prints no backtrace.
    let mut call = scratch.command();
    let called = Ran::of(
        call.args(["plugins", "call"]).args(GREET).envs([("PATH", ""), ("RUST_BACKTRACE", "1")]),
    );
    assert!(!called.exits(1, &[&place]).stderr.contains("backtrace"), "{called:?}");

    let failed = scratch.run(["plugins", "test", "notes", "greets"]);
    assert_mentions(&failed.exits(1, &[]).stdout, &["1 failed", "1 filtered out", &place]);

    let library = scratch.run(["plugins", "build", "notes"]).success();
    let copy = scratch.run(["plugins", "build", path.to_str().unwrap(), "-o", "out"]).success();
    assert_eq!(
        Path::new(copy.trim()),
        scratch.path("project/out").join(built::library_file("notes"))
    );
    assert_eq!(fs::read(library.trim()).unwrap(), fs::read(copy.trim()).unwrap());
    assert_eq!(Image::read(copy.trim().as_ref()).unwrap().manifest().tools[0].name, "greet_notes");
}

#[test]
fn a_crate_goes_the_same_way() {
    let scratch = Scratch::new();
    // The crate stays in one place, and shares its compiled dependencies with the other tests' crates.
    let forks = built::target_dir().join("test-cache/forks");
    let plugins = |arguments: &[&str]| {
        let mut command = scratch.command();
        command.arg("plugins").args(arguments).env("CARGO_TARGET_DIR", forks.join("target"));
        command.envs([("CARGO_BUILD_TARGET", "host-tuple"), ("CARGO_PROFILE_DEV_DEBUG", "false")]);
        command.current_dir(scratch.path("project"));
        command
    };
    Ran::of(&mut plugins(&["create", "notes", "--crate", "--with-hook"])).success();
    let source = scratch.path("project/notes/src/lib.rs");

    let mut dev = Dev::start(
        &scratch,
        &mut plugins(&["dev", "notes", "--test", "--call", GREET[0], GREET[1]]),
    );
    assert_mentions(dev.round(), &["Hello, Ada!", "2 passed"]);
    let line = edit(&source, GREETING, "name[9..].into()");
    assert_mentions(dev.round(), &[&format!("panicked at src/lib.rs:{line}"), "1 failed"]);
    drop(dev);

    let mut inside = plugins(&["test", "--", "--skip", "greets"]);
    let tested = Ran::of(inside.current_dir(source.parent().unwrap().parent().unwrap()));
    assert_mentions(tested.success(), &["1 passed", "1 filtered out"]);
}

#[test]
fn the_manuals_tests_pass_as_written() {
    let page = include_str!("../../../docs/developing.md");
    let blocks = page.split("```rust\n").skip(1).map(|block| block.split_once("```").unwrap().0);
    let source: String = blocks.collect();
    let scratch = Scratch::new();
    // Its name would make a build script of it, if cargo were left to guess.
    scratch.write("project/build.rs", &source);
    let ran = scratch.run(["plugins", "test", "build.rs"]);
    assert!(!ran.stderr.contains("warning"), "{ran:?}");
    assert_mentions(ran.success(), &[&format!("{} passed", source.matches("#[test]").count())]);
}

#[test]
fn what_is_no_source_or_is_not_trusted_is_refused_before_cargo_runs() {
    let scratch = Scratch::new();
    scratch.write(scratch.project_plugins().join("theirs.rs"), "//! Plugin Name: theirs\n");
    scratch.write("project/app/Cargo.toml", "[package]\nname = \"app\"\n");
    scratch.write("project/bare.rs", "fn main() {}");
    scratch.write("project/notes.txt", "");
    // A folder can't take the place of the installed plugin of its name.
    scratch.install("reader");
    scratch.write(
        "project/reader/Cargo.toml",
        "[package]\nname = \"x\"\n[dependencies]\npraisonai-plugin-api = \"1\"",
    );
    for (subject, cause) in [
        ("theirs", "plugins trust"),
        (".praisonai/plugins/theirs.rs", "plugins trust"),
        ("reader", "such as ./reader"),
        ("metrics", "was not added from a .rs file"),
        ("metrcs", "Did you mean 'metrics'?"),
        ("app", "no crate that depends on praisonai-plugin-api"),
        (".", "no crate that depends on praisonai-plugin-api"),
        ("notes.txt", "neither a .rs file nor a crate"),
        ("./absent.rs", "absent.rs"),
        ("bare", "it has no header"),
        ("./reader", "cargo"),
    ] {
        for command in [&["build"][..], &["test"], &["dev", "--once"]] {
            let mut run = scratch.command();
            Ran::of(run.arg("plugins").args(command).arg(subject).env("PATH", ""))
                .exits(1, &[cause]);
        }
    }
    let mut pure = scratch.command();
    pure.args(["plugins", "build", "bare.rs"]).env("PRAISONAI_NO_PLUGINS", "1");
    Ran::of(&mut pure).exits(1, &["pure mode"]);
    scratch.run(["plugins", "dev", "bare.rs", "--call", "x", "{"]).exits(1, &["not JSON"]);
}

#[test]
#[cfg(unix)]
fn the_editors_project_follows_the_files_and_no_link() {
    let scratch = Scratch::new();
    let dev = |file: &str| {
        Ran::of(scratch.command().args(["plugins", "dev", "--once", file]).env("PATH", ""))
    };
    let members = || {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["metadata", "--no-deps", "--format-version=1"]);
        Ran::of(cargo.current_dir(scratch.path("project/.praisonai-dev"))).success()
    };
    scratch.write("project/a b.rs", "//! Plugin Name: one\n//! Dependencies: itoa@1\n");
    scratch.write("project/a_b.rs", "//! Plugin Name: two\n");
    for file in ["a b.rs", "a_b.rs"] {
        dev(file).exits(1, &["linkedProjects", "cargo can't be started"]);
    }
    assert_mentions(members(), &["../a b.rs", "../a_b.rs", "itoa"]);
    fs::remove_file(scratch.path("project/a b.rs")).unwrap();
    dev("a_b.rs");
    assert!(!members().contains("itoa"));

    let theirs = scratch.write("home/.cargo/config.toml", "# mine");
    fs::remove_dir_all(scratch.path("project/.praisonai-dev/.cargo")).unwrap();
    std::os::unix::fs::symlink(
        theirs.parent().unwrap(),
        scratch.path("project/.praisonai-dev/.cargo"),
    )
    .unwrap();
    dev("a_b.rs").exits(1, &["is a symlink"]);
    assert_eq!(fs::read_to_string(theirs).unwrap(), "# mine");
}

#[test]
fn a_file_with_dependencies_is_rebuilt_without_the_registry() {
    let scratch = Scratch::new();
    let source = "//! Plugin Name: hashes\n//! Dependencies: fnv@1\npub use fnv::FnvHasher;\n";
    for (edit, has_network) in [("first", true), ("second", false)] {
        scratch.write("project/hashes.rs", format!("{source}// {edit} {:?}", scratch.path("")));
        let mut build = scratch.command();
        if !has_network {
            let closed = format!("127.0.0.1:{}", free_port());
            build.env("CARGO_HTTP_PROXY", closed).env("CARGO_NET_RETRY", "0");
        }
        Ran::of(build.args(["plugins", "build", "hashes.rs"])).exits(0, &["Compiling plugin"]);
    }
}

#[test]
fn a_file_that_is_added_under_another_name_needs_no_second_build() {
    let scratch = Scratch::new();
    scratch.write("project/draft.rs", include_str!("../../fixtures/single-files/notes.rs"));
    scratch.run(["plugins", "add", "./draft.rs"]).success();
    Ran::of(scratch.command().args(["plugins", "build", "notes"]).env("PATH", "")).success();
}

#[test]
fn a_trace_names_a_plugin_once_if_its_own_file_is_given_again() {
    let scratch = Scratch::new();
    ["forecast", "reader"].iter().for_each(|library| _ = scratch.install(library));
    scratch.configure("enabled: [forecast, reader]\nreader: {allow_conversation: true}");
    let library = scratch.user_plugins().join(built::library_file("reader"));
    let mut call = scratch.command();
    call.args(["plugins", "call", "weather", r#"{"city": "Rome", "days": 1}"#, "--trace"]);
    let ran = Ran::of(call.arg("--with").arg(library));
    assert_eq!((ran.code, ran.stderr.matches("before_tool").count()), (0, 1), "{ran:?}");
}

//! The product works for someone who has no checkout. `cargo xtask test --install` runs these.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use praisonai_tests::built;
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};

const CLI: &str = "praisonai-host-cli";

/// A repository with the workspace's files as they are now.
struct Repository {
    dir: tempfile::TempDir,
}

impl Repository {
    fn new() -> Self {
        let dir = tempfile::Builder::new().prefix("praisonai-").tempdir().unwrap();
        let listed = run(
            Command::new("git").args(["ls-files", "-coz", "--exclude-standard"]),
            built::root(),
        );
        for file in listed.split('\0').filter(|file| built::root().join(file).is_file()) {
            let copy = dir.path().join(file);
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::copy(built::root().join(file), copy).unwrap();
        }
        let identity = [
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "commit.gpgsign=false",
        ];
        for words in ["init -q", "add -A", "commit -qm all"] {
            run(Command::new("git").args(identity).args(words.split(' ')), dir.path());
        }
        Self { dir }
    }

    fn url(&self) -> String {
        format!("file://{}", self.dir.path().display())
    }
}

/// Cargo's own copies of the repository go with it.
impl Drop for Repository {
    fn drop(&mut self) {
        let cargo_home = std::env::var_os("CARGO_HOME").map(PathBuf::from);
        let git =
            cargo_home.unwrap_or_else(|| std::env::home_dir().unwrap().join(".cargo")).join("git");
        let name = self.dir.path().file_name().unwrap().to_string_lossy().into_owned();
        let copies = ["checkouts", "db"]
            .into_iter()
            .flat_map(|it| fs::read_dir(git.join(it)))
            .flatten()
            .flatten();
        for copy in copies.filter(|copy| copy.file_name().to_string_lossy().starts_with(&name)) {
            fs::remove_dir_all(copy.path()).unwrap();
        }
    }
}

#[track_caller]
fn run(command: &mut Command, dir: &Path) -> String {
    Ran::of(command.current_dir(dir)).success()
}

/// One target folder serves all, so that the dependencies compile once.
fn cargo(words: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(words.split(' '))
        .env("CARGO_TARGET_DIR", target())
        .env("CARGO_PROFILE_DEV_DEBUG", "false");
    cargo
}

fn target() -> PathBuf {
    built::target_dir().join("install")
}

/// Runs the binary that is installed in `scratch`, with a cache that starts empty.
fn praisonai(scratch: &Scratch, arguments: &[&str]) -> Ran {
    let model = scratch.command();
    let mut command = Command::new(scratch.path("installed/bin/praisonai"));
    command.env_clear().envs(model.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.env("XDG_CACHE_HOME", scratch.path("cache")).current_dir(scratch.path("project"));
    Ran::of(command.arg("plugins").args(arguments))
}

/// Creates a plugin, edits it into the README's, and builds, loads and calls it.
fn assert_does_the_main_job(scratch: &Scratch) {
    praisonai(scratch, &["create", "notes"]).success();
    let readme = include_str!("../../README.md");
    let example = readme.split("```").nth(1).and_then(|it| it.split_once('\n')).unwrap().1;
    let created = scratch.user_plugins().join("notes.rs");
    assert!(created.exists());
    scratch.write(created, example);
    praisonai(scratch, &["enable", "notes"]).success();
    assert_eq!(
        praisonai(scratch, &["call", "word_count", r#"{"text": "a b c"}"#]).success(),
        "3\n"
    );
    praisonai(scratch, &["emit", "before_tool", r#"{"tool_input": {"path": "/etc/passwd"}}"#])
        .exits(3, &["off limits"]);
}

#[test]
#[ignore = "installs the product"]
fn from_a_git_url() {
    let (scratch, repository) = (Scratch::new(), Repository::new());
    let mut install = cargo("install --locked --debug --root installed --git");
    run(install.arg(repository.url()).arg(CLI), &scratch.path(""));
    drop(repository);
    assert_does_the_main_job(&scratch);

    praisonai(&scratch, &["create", "kit", "--crate", "--output", "."]).success();
    assert_mentions(praisonai(&scratch, &["add", "./kit"]).success(), &["Registered 1 plugin"]);
}

#[test]
#[ignore = "installs the product"]
fn from_packages() {
    let (scratch, repository) = (Scratch::new(), Repository::new());
    let packages = repository.dir.path().join("target/package");
    run(
        cargo("package --workspace --no-verify").env("CARGO_TARGET_DIR", "target"),
        repository.dir.path(),
    );

    // A patch stands in for the registry that the packages would be published to.
    let unpacked = scratch.write("unpacked/.keep", "").with_file_name("");
    let mut patches = "[patch.crates-io]\n".to_owned();
    for archive in fs::read_dir(packages).unwrap().map(|entry| entry.unwrap().path()) {
        let stem = archive.file_stem().unwrap().to_str().unwrap();
        if archive.extension().is_some_and(|it| it == "crate") && stem.starts_with("praisonai-") {
            run(Command::new("tar").arg("-xf").arg(&archive), &unpacked);
            patches +=
                &format!("{} = {{ path = \"../{stem}\" }}\n", stem.rsplit_once('-').unwrap().0);
        }
    }
    drop(repository);
    let cli = unpacked.join(format!("{CLI}-{}", env!("CARGO_PKG_VERSION")));
    scratch.write(cli.join(".cargo/config.toml"), patches);
    run(&mut cargo("metadata --format-version 1"), &cli);
    run(cargo("install --locked --debug --path . --root").arg(scratch.path("installed")), &cli);
    fs::remove_dir_all(unpacked).unwrap();
    assert_does_the_main_job(&scratch);
}

#[test]
#[ignore = "builds two crates against a git URL"]
fn a_plugin_and_a_host_build_outside_the_workspace() {
    let (scratch, repository) = (Scratch::new(), Repository::new());
    let outside = |name: &str, rest: &str, file: &str, source: &str| {
        let manifest = format!(
            "[package]\nname = {name:?}\nedition = \"2024\"\nversion = \"0.1.0\"\n{rest}.git = {:?}\n",
            repository.url()
        );
        scratch.write(format!("{name}/Cargo.toml"), manifest);
        scratch.write(format!("{name}/src/{file}"), source);
        run(&mut cargo("build"), &scratch.path(name));
    };
    let guard = "use praisonai_plugin_api::prelude::*;\nexport_plugin!();\n\
                 #[hook]\nfn before_tool(call: &BeforeTool) -> Outcome { call.set_arg(\"text\", \"outside\") }\n";
    outside(
        "stranger",
        "[lib]\ncrate-type = [\"cdylib\"]\n[dependencies]\npraisonai-plugin-api",
        "lib.rs",
        guard,
    );
    outside(
        "app",
        "[dependencies]\npraisonai-host",
        "main.rs",
        include_str!("../../host/examples/embed.rs"),
    );

    let library = built::library_file("stranger");
    fs::copy(target().join("debug").join(&library), scratch.user_plugins().join(library)).unwrap();
    scratch.configure("enabled: [stranger]");
    let mut app = Command::new(target().join("debug/app"));
    assert_eq!(
        run(app.env_clear().env("HOME", scratch.path("home")), &scratch.path("project")),
        "\"OUTSIDE\"\n"
    );

    let tree = run(&mut cargo("tree --edges normal --prefix none"), &scratch.path("app"));
    let crates: Vec<_> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
    assert!(crates.contains(&"abi_stable"));
    for unwanted in
        ["tokio", "async-std", "smol", "async-executor", "http", "hyper", "reqwest", "ureq"]
    {
        assert!(!crates.contains(&unwanted), "the host pulls in {unwanted}");
    }
}

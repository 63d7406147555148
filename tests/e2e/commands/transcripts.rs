//! Whole outputs. After a change to one, run these with `BLESS=1` and read the difference.

use std::fs;

use praisonai_tests::scratch::Scratch;
use praisonai_tests::{built, transcript};

#[test]
fn the_manuals_examples_run() {
    transcript::check(&Scratch::new(), "docs/cli.md");
}

#[test]
fn libraries() {
    let scratch = Scratch::new();
    for library in ["calculator", "safety_guardrail", "probe"] {
        scratch.install(library);
    }
    let package = scratch.user_plugins().join("acme");
    scratch.install_into(&package, "path_guard");
    let manifest = "[package]\nname = \"acme\"\nversion = \"1.2.0\"\n\
                    [entry-points.\"praisonai.plugins\"]\npath_guard = \"path_guard\"\n";
    scratch.write(package.join("praisonai-plugin.toml"), manifest);
    transcript::check(&scratch, "tests/e2e/commands/snapshots/libraries.md");
}

#[test]
fn new_plugins() {
    transcript::check(&Scratch::new(), "tests/e2e/commands/snapshots/new_plugins.md");
}

#[test]
fn bundles() {
    let scratch = Scratch::new();
    for case in ["01-openhands-dialect", "16-hooks-unfamiliar-parts", "22-error-manifest-syntax"] {
        let link = scratch.user_plugins().join(case);
        std::os::unix::fs::symlink(super::bundle_cases().join(case), link).unwrap();
    }
    transcript::check(&scratch, "tests/e2e/commands/snapshots/bundles.md");
}

#[test]
fn the_manual_shows_the_tested_example_and_names_every_command() {
    let read = |path| fs::read_to_string(built::root().join(path)).unwrap();
    let manual = read("docs/cli.md");
    assert!(manual.contains(&read("tests/fixtures/single-files/notes.rs")));
    let help = Scratch::new().run(["plugins", "--help"]).success();
    let commands = help.split("\n\n").find(|section| section.starts_with("Commands:")).unwrap();
    for command in commands.lines().skip(1).filter_map(|line| line.split_whitespace().next()) {
        assert!(
            command == "help" || manual.contains(&format!("`{command}")),
            "{command} is missing"
        );
    }
}

#[test]
fn a_commands_help_opens_with_its_line_in_the_list() {
    let scratch = Scratch::new();
    for parent in [&[][..], &["plugins"]] {
        let help = |more: &[&str]| scratch.run([parent, more, &["-h"]].concat()).success();
        let list = help(&[]);
        let commands = list.split("\n\n").find(|it| it.starts_with("Commands:")).unwrap();
        let commands = commands.lines().skip(1).filter_map(|line| line.trim().split_once(' '));
        for (command, about) in commands.filter(|(command, _)| *command != "help") {
            let own = help(&[command]);
            assert!(about.trim().starts_with(own.lines().next().unwrap()), "{command}: {own}");
        }
    }
}

//! `cargo xtask dist`.

use std::fs;
use std::process::Command;

use praisonai_tests::built;
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};

#[test]
fn the_release_archive_is_reproducible_and_opens_with_the_systems_tools() {
    let scratch = Scratch::new();
    let run = |program: &str, arguments: &[&str]| {
        Ran::of(Command::new(program).args(arguments).current_dir(scratch.path("project")))
            .success()
    };
    let xtask = built::binary().with_file_name("xtask");
    let [first, second] = ["first", "."].map(|out| {
        scratch.write("project/signed", "#!/bin/sh\necho it runs\n");
        run(xtask.to_str().unwrap(), &["dist", "--binary", "signed", "--out", out])
            .trim()
            .to_owned()
    });
    let read = |path: &str| fs::read(scratch.path("project").join(path)).unwrap();
    assert!(read(&first) == read(&second));

    run("sha256sum", &["--check", &format!("{second}.sha256")]);
    run("tar", &["-xzf", &second]);
    let folder = scratch.path("project").join(second.trim_end_matches(".tar.gz"));
    assert_eq!(run(folder.join("praisonai").to_str().unwrap(), &[]), "it runs\n");
    assert!(folder.join("docs/api.md").exists() && folder.join("LICENSE-MIT").exists());
    let notices = fs::read_to_string(folder.join("THIRD-PARTY-LICENSES")).unwrap();
    assert_mentions(&notices, &["abi_stable v0.11.3: MIT", "Permission is hereby granted"]);
    assert!(!notices.contains("proptest"));
}

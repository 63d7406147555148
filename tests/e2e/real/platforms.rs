//! Platforms on which the whole suite can't run here: a type check for macOS and Windows, and the
//! boundary on ARM64 under qemu.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use praisonai_tests::built;
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use praisonai_tests::tools::{self, Debian};

/// A release for which conda-forge has the standard libraries of both macOS and Windows.
const RUST: &str = "1.96.0";
const MACOS: &str = "aarch64-apple-darwin";
const WINDOWS: &str = "x86_64-pc-windows-msvc";
const ARM: &str = "aarch64-unknown-linux-gnu";

fn target_dir() -> PathBuf {
    built::target_dir().join("test-cache/platforms")
}

/// That release's cargo, for this workspace and one target, whose C is compiled by `cc` and `ar`.
fn cargo(subcommand: &str, target: &str, [cc, ar]: [&PathBuf; 2]) -> Command {
    let packages =
        ["rust", "rust-src", &format!("rust-std-{MACOS}"), &format!("rust-std-{WINDOWS}")];
    let packages = packages.map(|package| format!("{package}={RUST}"));
    let rust = tools::conda(&packages.each_ref().map(String::as_str));
    let mut cargo = Command::new(rust.join("bin/cargo"));
    cargo.args([subcommand, "--quiet", "--locked", "--target", target]).current_dir("/");
    cargo.arg("--manifest-path").arg(built::root().join("Cargo.toml"));
    // `cargo test` puts its own toolchain's libraries there, and rustc would take them for its own.
    cargo.env_remove("LD_LIBRARY_PATH").env("RUSTC", rust.join("bin/rustc"));
    cargo
        .env("CARGO_TARGET_DIR", target_dir())
        .env("CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER", "cc");
    cargo.envs([("CARGO_INCREMENTAL", "0"), ("CARGO_PROFILE_DEV_DEBUG", "false")]);
    cargo.env(format!("CC_{target}"), cc).env(format!("AR_{target}"), ar);
    cargo
}

fn type_check(target: &str) {
    let stand_in = tools::script("no-compiler");
    let mut check = cargo("check", target, [&stand_in, &stand_in]);
    check.args(["--workspace", "--exclude", "praisonai-tests", "--keep-going"]);
    check.envs([("SDKROOT", "/"), ("AWS_LC_SYS_PREBUILT_NASM", "1")]);
    let checked = Ran::of(&mut check);
    assert!(checked.code == 0 && !checked.stderr.contains("warning"), "{}", checked.stderr);
}

#[test]
#[ignore = "installs a compiler, and checks everything again"]
fn the_workspace_type_checks_for_macos() {
    type_check(MACOS);
}

#[test]
#[ignore = "installs a compiler, and checks everything again"]
fn the_workspace_type_checks_for_windows() {
    type_check(WINDOWS);
}

#[test]
#[ignore = "installs two compilers and qemu, and builds the host again"]
fn the_boundary_holds_on_arm64() {
    let debian = Debian::unpack(&["gcc-aarch64-linux-gnu", "libc6-dev-arm64-cross", "qemu-user"]);
    let script = |name: &str, program: &str, arguments: &str| {
        let (root, libraries) = (debian.root.display(), debian.library_path());
        let text = format!(
            "#!/bin/sh\nROOT='{root}'\nLD_LIBRARY_PATH='{}' exec \"$ROOT/usr/bin/{program}\" {arguments} \"$@\"\n",
            libraries.display()
        );
        let path = Scratch::new().write(target_dir().join(name), text);
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    };
    // The C library's linker scripts name absolute paths, which the linker finds below a sysroot.
    let cc = script("arm-cc", "aarch64-linux-gnu-gcc", "--sysroot=\"$ROOT\"");
    let ar = script("arm-ar", "aarch64-linux-gnu-ar", "");

    // That release has no standard library for this target, so cargo builds one.
    let build = |packages: &[&str]| {
        let mut build = cargo("build", ARM, [&cc, &ar]);
        build.arg("-Zbuild-std").args(packages).env("RUSTC_BOOTSTRAP", "1");
        Ran::of(build.env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", &cc)).success();
        target_dir().join(ARM).join("debug")
    };
    let host = build(&["-p", "boundary"]).join("boundary");
    let probe = build(&["-p", "probe", "-Fpraisonai-plugin-api/export"]).join("libprobe.so");

    let emulated = format!("-L \"$ROOT/usr/aarch64-linux-gnu\" '{}'", host.display());
    let emulated = script("arm-boundary", "qemu-aarch64", &emulated);
    let scratch = Scratch::new();
    let mut run = Command::new(&emulated);
    run.args([probe, built::library("probe"), emulated.clone()]).env_clear();
    run.env("HOME", scratch.path("home")).env("PATH", env::var_os("PATH").unwrap());
    let passed = ["aarch64: None passed", "aarch64: Process passed", "x86_64 ELF"];
    assert_mentions(Ran::of(&mut run).success(), &passed);
}

//! The `praisonai` binary and real `.dll`s, built with MinGW and run under Wine.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use praisonai_tests::built;
use praisonai_tests::libraries::patched;
use praisonai_tests::mcp_client::McpClient;
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};
use praisonai_tests::server::eventually;
use praisonai_tests::tools::{self, Debian};

use super::compilers::exercise_probe;

const TARGET: &str = "x86_64-pc-windows-gnu";
const RUST: &str = env!("CARGO_PKG_RUST_VERSION");

#[test]
#[ignore = "installs MinGW and Wine, and builds everything again"]
fn the_windows_host_loads_guards_and_reloads_dlls() {
    let cross = Cross::install();
    let binary = cross.build(&["-p", "praisonai-host-cli"]).join("praisonai.exe");
    let libraries = cross.build(&["-p", "probe", "-p", "desk", "-Fpraisonai-plugin-api/export"]);
    let scratch = Scratch::new();
    let wine = Wine::boot(&cross, &scratch, binary);
    let [probe, desk] = ["probe.dll", "desk.dll"].map(|it| fs::read(libraries.join(it)).unwrap());
    scratch.write(scratch.user_plugins().join("probe.dll"), probe);
    let installed = scratch.write(scratch.user_plugins().join("desk.dll"), &desk);

    scratch.configure("enabled: [probe, desk]");
    let listed = Ran::of(&mut wine.praisonai(&["plugins", "list", "--json"])).success();
    assert_mentions(listed, &["probe.dll", "before_tool", "increment"]);

    let mut host = McpClient::start(&mut wine.praisonai(&["mcp"]));
    exercise_probe(&mut host);
    assert_eq!(host.call("chatter", "{}").unwrap(), "");
    host.await_log("chatter");

    // Windows would refuse this write if the file itself were loaded.
    fs::write(&installed, patched(desk.clone(), "edition-1", "edition-2")).unwrap();
    Ran::of(&mut wine.praisonai(&["plugins", "reload"])).success();
    eventually("it reloads", || host.call("which", "{}").unwrap() == "edition-2");
    assert_eq!(host.call("count", "{}").unwrap(), "3");
    host.hang_up();
    assert_eq!(host.exit_code(), Some(0));

    fs::write(&installed, &desk[..desk.len() / 2]).unwrap();
    Ran::of(&mut wine.praisonai(&["plugins", "call", "which"])).exits(1, &["truncated"]);
}

/// No package has the standard library for MinGW, so cargo builds it from source.
struct Cross {
    mingw: Debian,
    rust: PathBuf,
    /// The two objects that every program starts and ends with, which cargo does not build.
    startup: PathBuf,
}

impl Cross {
    fn install() -> Self {
        let mingw = Debian::unpack(&["gcc-mingw-w64-x86-64-win32", "binutils-mingw-w64-x86-64"]);
        let rust = tools::conda(&[&format!("rust={RUST}"), &format!("rust-src={RUST}")]);
        let startup = tools::cached("mingw-startup", &[RUST], |folder| {
            for name in ["rsbegin", "rsend"] {
                let source = format!("lib/rustlib/src/rust/library/rtstartup/{name}.rs");
                let mut rustc = Command::new(rust.join("bin/rustc"));
                rustc.arg(rust.join(source)).args(["--emit=obj", "--target", TARGET]);
                Ran::of(rustc.env("RUSTC_BOOTSTRAP", "1").current_dir(folder)).success();
            }
        });
        Self { mingw, rust, startup }
    }

    fn gcc(&self) -> Command {
        let mut gcc = self.mingw.command("x86_64-w64-mingw32-gcc-win32");
        gcc.env("PATH", self.path());
        gcc
    }

    fn path(&self) -> std::ffi::OsString {
        let inherited = env::var_os("PATH").unwrap();
        let folders = [self.mingw.root.join("usr/bin")].into_iter();
        env::join_paths(folders.chain(env::split_paths(&inherited))).unwrap()
    }

    /// Returns the folder of what it built.
    fn build(&self, packages: &[&str]) -> PathBuf {
        let (target, gcc) = (built::target_dir().join("test-cache/windows"), self.gcc());
        let mut cargo = Command::new(self.rust.join("bin/cargo"));
        cargo
            .args(["build", "--quiet", "--locked", "-Zbuild-std", "--target", TARGET])
            .args(packages);
        cargo.arg("--manifest-path").arg(built::root().join("Cargo.toml")).current_dir("/");
        cargo.envs([("RUSTC_BOOTSTRAP", "1"), ("CARGO_PROFILE_DEV_DEBUG", "false")]);
        // `cargo test` puts its own toolchain's libraries there, and rustc would take them for its own.
        cargo.env_remove("LD_LIBRARY_PATH");
        cargo.env("CARGO_INCREMENTAL", "0").env("CARGO_TARGET_DIR", &target);
        cargo.env("RUSTC", self.rust.join("bin/rustc")).env("PATH", self.path());
        cargo.env("CARGO_ENCODED_RUSTFLAGS", format!("-L{}", self.startup.display()));
        cargo.env("CARGO_TARGET_X86_64_PC_WINDOWS_GNU_LINKER", gcc.get_program());
        Ran::of(cargo.env("CC_x86_64_pc_windows_gnu", gcc.get_program())).success();
        target.join(TARGET).join("debug")
    }
}

/// A Windows installation for one test. Its processes end on drop.
struct Wine<'a> {
    debian: Debian,
    scratch: &'a Scratch,
    binary: PathBuf,
}

impl<'a> Wine<'a> {
    fn boot(cross: &Cross, scratch: &'a Scratch, binary: PathBuf) -> Self {
        // Rust takes random numbers from a library that Wine 8 lacks. This one forwards the call.
        let exports = "EXPORTS\nProcessPrng = advapi32.SystemFunction036\n";
        let mut link = cross.gcc();
        link.args(["-shared", "-o"]).arg(binary.with_file_name("bcryptprimitives.dll"));
        Ran::of(link.arg(scratch.write("random.def", exports))).success();

        let debian = Debian::unpack(&["wine64", "libwine"]);
        // The packaged `wineserver` is a script that looks only where an installed Wine would be.
        let launcher = debian.root.join("usr/lib/wine/wineserver");
        fs::remove_file(&launcher).unwrap();
        std::os::unix::fs::symlink("wineserver64", launcher).unwrap();

        let wine = Self { debian, scratch, binary };
        // Its services live on, and would hold a pipe open.
        let mut boot = wine.command("wine64");
        boot.args(["wineboot", "--init"]).stdout(Stdio::null()).stderr(Stdio::null());
        assert!(boot.status().unwrap().success(), "Wine did not start");
        wine
    }

    fn command(&self, program: &str) -> Command {
        let folder = Path::new("usr/lib/wine");
        let mut command = self.debian.command(folder.join(program).to_str().unwrap());
        command.env("WINEPREFIX", self.scratch.path("wine")).env("HOME", self.scratch.path("home"));
        let zlib = self.debian.root.join("usr/x86_64-w64-mingw32/lib");
        command.env("WINEPATH", format!("Z:{}", zlib.display()));
        // Without these two, it would offer to download a browser and .NET.
        command.envs([("WINEDLLOVERRIDES", "mscoree,mshtml="), ("WINEDEBUG", "-all")]);
        command.current_dir(self.scratch.path("project")).env_remove("DISPLAY");
        command
    }

    fn praisonai(&self, arguments: &[&str]) -> Command {
        let mut command = self.command("wine64");
        let home = self.scratch.path("home/.praisonai").display().to_string().replace('/', "\\");
        command.arg(&self.binary).args(arguments).env("PRAISONAI_HOME", format!("Z:{home}"));
        command
    }
}

impl Drop for Wine<'_> {
    fn drop(&mut self) {
        // This reaches only the server of this test's own prefix.
        let _ = self.command("wineserver64").arg("--kill").status();
    }
}

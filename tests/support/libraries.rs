//! Libraries that the workspace can't build: for other platforms, and from a changed SDK.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use praisonai_host::template::Template;
use praisonai_host_loader::single_file::cargo;

use crate::built;
use crate::scratch::{Ran, Scratch};

const MODULE: &str = "abi/src/module.rs";
const EXPORT: &str = "src/export/mod.rs";

/// A plugin crate whose files a test may change before it is built.
pub struct Fork {
    name: &'static str,
    draft: tempfile::TempDir,
}

impl Fork {
    /// The crate that `plugins create NAME --crate --with-hook` writes.
    pub fn new(name: &'static str) -> Self {
        let draft = tempfile::tempdir().unwrap();
        let template = Template::new(name).unwrap().tested_in(Some(built::binary()));
        template.with_hook(true).write_crate(draft.path()).unwrap();
        Self { name, draft }
    }

    /// Cargo tells crates apart by their paths within a workspace, so in one target folder each
    /// changed SDK needs a folder name of its own.
    fn with_own_sdk(name: &'static str) -> Self {
        let fork = Self::new(name);
        fs::rename(fork.draft.path().join("sdk"), fork.draft.path().join(name)).unwrap();
        fork.replace("Cargo.toml", "\"sdk\"", &format!("{name:?}"))
    }

    fn replace_in_sdk(self, file: &str, old: &str, new: &str) -> Self {
        let file = format!("{}/{file}", self.name);
        self.replace(&file, old, new)
    }

    fn replace(self, file: &str, old: &str, new: &str) -> Self {
        let text = fs::read_to_string(self.draft.path().join(file)).unwrap();
        assert!(text.contains(old), "{file} no longer has {old:?}");
        self.add(file, &text.replace(old, new))
    }

    /// Adds a line to its dependencies.
    pub fn depending_on(self, line: &str) -> Self {
        self.replace("Cargo.toml", "[dependencies]\n", &format!("[dependencies]\n{line}\n"))
    }

    /// Adds or replaces a file.
    pub fn add(self, file: &str, text: &str) -> Self {
        write_if_changed(&self.draft.path().join(file), text.as_bytes());
        self
    }

    /// Its `Cargo.toml`, in a place that stays, so that a later run compiles nothing.
    fn settle(&self) -> PathBuf {
        let dir = forks_dir().join(self.name);
        mirror(self.draft.path(), &dir);
        dir.join("Cargo.toml")
    }

    /// Builds its library, and asserts that the compiler had no warning.
    pub fn library(&self) -> PathBuf {
        self.library_in("dev", "false")
    }

    /// The same, with this profile, and this `lto` if that is `release`.
    pub fn library_in(&self, profile: &str, lto: &str) -> PathBuf {
        let manifest = self.settle();
        let mut command = cargo::command(&manifest, &forks_dir().join("target"), profile);
        command.env("CARGO_PROFILE_RELEASE_LTO", lto);
        let built = cargo::run(command.env("CARGO_PROFILE_DEV_DEBUG", "false"), &manifest);
        let built = built.unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(built.warnings, "");
        built.library
    }

    /// A cargo command that shares the artifacts of [`Fork::library`].
    pub fn cargo(&self, subcommand: &str) -> Command {
        let target = forks_dir().join("target");
        let mut cargo = Command::new("cargo");
        cargo.current_dir(target.ancestors().last().unwrap());
        cargo.args([subcommand, "--target=host-tuple", "--manifest-path"]).arg(self.settle());
        cargo.env("CARGO_TARGET_DIR", &target).env("CARGO_BUILD_BUILD_DIR", &target);
        cargo.env("CARGO_PROFILE_DEV_DEBUG", "false");
        // The shared SDK may have been compiled in another test's folder, which is gone with its note.
        cargo.env("PRAISONAI_PROGRAM", built::binary());
        cargo
    }
}

/// The plugin `newer`, whose root module has the field `appended`. Its crate also has a host with
/// that field, and its library looks for others in its own folder, in `lib` and in `../above`.
pub fn newer() -> &'static Fork {
    static NEWER: LazyLock<Fork> = LazyLock::new(|| {
        let loader = "[dependencies]\nabi_stable = { version = \"0.11\", default-features = false }\n\
                      libloading = \"0.9\"\npraisonai-plugin-abi = { path = \"newer/abi\" }";
        let rpath = r#"fn main() { println!("cargo::rustc-link-arg=-Wl,-rpath,$ORIGIN:$ORIGIN/lib:${{ORIGIN}}/../above"); }"#;
        let fork = Fork::with_own_sdk("newer")
            .replace_in_sdk(MODULE, "Reply>,\n}", "Reply>,\n    pub appended: u32,\n}")
            .replace_in_sdk(EXPORT, "PluginModule { ", "PluginModule { appended: 7, ")
            .replace("Cargo.toml", "[dependencies]", loader)
            .add("src/link.rs", include_str!("../../host/loader/src/library/link.rs"))
            .add("src/bin/host.rs", include_str!("../fixtures/libraries/newer_host.rs"))
            .add("build.rs", if cfg!(target_os = "linux") { rpath } else { "fn main() {}" });
        fork.library();
        fork
    });
    &NEWER
}

/// Compiles a library from C, with more arguments for the compiler.
pub fn from_c(scratch: &Scratch, file: &str, source: &str, arguments: &[&str]) -> PathBuf {
    let (library, source) = (scratch.write(file, ""), scratch.write("library.c", source));
    let mut cc = Command::new("cc");
    cc.current_dir(scratch.path("")).args(["-shared", "-fPIC", "-o"]).arg(&library).arg(source);
    Ran::of(cc.args(arguments)).success();
    library
}

/// The plugin `reshaped`, in whose ABI the fields of `Export` have changed places.
pub fn wrong_layout() -> PathBuf {
    Fork::with_own_sdk("reshaped")
        .replace_in_sdk(MODULE, "pub handler: Handler,", "pub swapped: Map,")
        .replace_in_sdk(MODULE, "pub record: Map,", "pub handler: Handler,")
        .replace_in_sdk(MODULE, "pub swapped: Map,", "pub record: Map,")
        .library()
}

/// The plugin `unchecked`, which does not describe its types.
pub fn no_layout() -> PathBuf {
    let root = "#[export_root_module]";
    Fork::with_own_sdk("unchecked")
        .replace_in_sdk(EXPORT, root, &format!("{root}\n#[unsafe_no_layout_constant]"))
        .library()
}

/// Links a library at `path` that has a manifest and no code: the guard `probe`. The extension
/// chooses Windows, macOS, or Linux on a big-endian processor.
pub fn foreign(path: &Path) {
    let (target, flags) = match path.extension().unwrap().to_str().unwrap() {
        "dll" => ("x86_64-pc-windows-msvc", "link /dll /noentry /out:library"),
        "dylib" => (
            "aarch64-apple-darwin",
            "darwin -dylib -arch arm64 -platform_version macos 11.0 11.0 -o library",
        ),
        _ => ("powerpc64-unknown-linux-gnu", "gnu -shared -o library"),
    };
    let dir = tempfile::tempdir().unwrap();
    let run = |command: &mut Command| Ran::of(command.current_dir(&dir)).success();
    run(Command::new("rustc")
        .args(["--edition=2024", "--crate-type=lib", "--emit=obj=object.o", "--target", target])
        .arg(built::root().join("tests/fixtures/libraries/foreign.rs"))
        .env("RUSTC_BOOTSTRAP", "1"));
    let libraries = run(Command::new("rustc").arg("--print=target-libdir"));
    let linker = Path::new(libraries.trim()).with_file_name("bin").join("rust-lld");
    run(Command::new(linker).arg("-flavor").args(flags.split(' ')).arg("object.o"));
    fs::copy(dir.path().join("library"), path).unwrap();
}

/// `bytes` with each `old` overwritten by `new`, which is as long.
pub fn patched(mut bytes: Vec<u8>, old: &str, new: &str) -> Vec<u8> {
    let pattern = regex::bytes::Regex::new(&regex::escape(old)).unwrap();
    let places: Vec<_> = pattern.find_iter(&bytes).map(|found| found.range()).collect();
    assert!(!places.is_empty(), "the library has no {old:?}");
    places.into_iter().for_each(|place| bytes[place].copy_from_slice(new.as_bytes()));
    bytes
}

fn forks_dir() -> PathBuf {
    built::target_dir().join("test-cache/forks")
}

fn mirror(from: &Path, to: &Path) {
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() {
            mirror(&from, &to);
        } else if !(to.ends_with("Cargo.lock") && is_newer_than_the_sdks_lock(&to)) {
            write_if_changed(&to, &fs::read(from).unwrap());
        }
    }
}

/// Cargo adds to a fork's lock file, perhaps for another test at this moment.
fn is_newer_than_the_sdks_lock(path: &Path) -> bool {
    let changed = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
    changed(path) > changed(&built::root().join("host/loader/src/sdk/sdk.lock"))
}

fn write_if_changed(path: &Path, bytes: &[u8]) {
    if fs::read(path).ok().as_deref() != Some(bytes) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
}

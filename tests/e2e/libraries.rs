//! Finding and loading real libraries and packages, good and bad.

use std::fs;
use std::path::{Path, PathBuf};

use praisonai_host::config::Origin;
use praisonai_host::{PluginManager, Scope};
use praisonai_host_core::discover::{self, Candidate, Found, Source, Unreadable};
use praisonai_host_loader::library::{Image, LibraryError};
use praisonai_plugin_api::Map;
use praisonai_plugin_api::manifest::{HookInfo, Role};
use praisonai_tests::built;
use praisonai_tests::libraries::{self, patched};
use praisonai_tests::scratch::{Ran, Scratch, assert_mentions};

const PACKAGE: &str = "[package]\nname = \"acme\"\nversion = \"1.2.0\"\ncore = \">=1.0, <2\"\n\n\
                       [entry-points.\"praisonai.plugins\"]\n";

fn probe() -> Vec<u8> {
    fs::read(built::library("probe")).unwrap()
}

fn scan(scratch: &Scratch, path: &Path) -> Vec<Found> {
    discover::path(path, Origin::Explicit, &scratch.environment())
}

#[track_caller]
pub fn only_plugin(scratch: &Scratch, path: &Path) -> Candidate {
    match &scan(scratch, path)[..] {
        [Found::Plugin(plugin)] => plugin.clone(),
        other => panic!("{other:#?}"),
    }
}

#[track_caller]
pub fn only_unreadable(scratch: &Scratch, path: &Path) -> Unreadable {
    match &scan(scratch, path)[..] {
        [Found::Unreadable(unreadable)] => unreadable.clone(),
        other => panic!("{other:#?}"),
    }
}

#[track_caller]
fn refusal(path: &Path) -> LibraryError {
    Image::read(path).and_then(Image::open).err().expect("the library is refused")
}

/// A package with the probe's library, and `manifest` as its `praisonai-plugin.toml`.
fn package(scratch: &Scratch, manifest: impl AsRef<[u8]>) -> PathBuf {
    let dir = scratch.user_plugins().join("acme");
    scratch.install_into(&dir, "probe");
    scratch.write(dir.join("praisonai-plugin.toml"), manifest);
    dir
}

#[test]
fn a_folder_is_listed_in_order_and_only_for_what_is_a_plugin() {
    let scratch = Scratch::new();
    let dir = scratch.user_plugins();
    assert!(discover::folder(&dir.join("absent"), Origin::User, &scratch.environment()).is_empty());
    let names: Vec<_> = (0..40).map(|number| format!("p{number:02}")).collect();
    for name in names.iter().rev() {
        scratch.write(dir.join(format!("{name}.rs")), format!("//! Plugin Name: {name}"));
    }
    for other in ["README.md", "_draft.rs", ".hidden.so", "data/notes.txt", "theirs.py"] {
        scratch.write(dir.join(other), "");
    }
    let found = scan(&scratch, &dir).into_iter().map(|found| match found {
        Found::Plugin(plugin) => plugin.manifest.name,
        Found::Unreadable(unreadable) => panic!("{unreadable:?}"),
    });
    assert_eq!(found.collect::<Vec<_>>(), [names, vec!["theirs".into()]].concat());
}

#[test]
fn a_package_names_its_plugins_and_adds_its_core_range() {
    let scratch = Scratch::new();
    let clean = format!("{PACKAGE}weather = \"probe\"\n");
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for manifest in [clean.as_bytes(), windows.as_bytes(), &utf16] {
        let plugin = only_plugin(&scratch, &package(&scratch, manifest));
        assert_eq!(plugin.manifest.name, "weather");
        assert_eq!(plugin.source.to_string(), "entry_point:acme");
        assert_eq!(plugin.core_ranges().collect::<Vec<_>>(), [">=1.0, <2", "^1"]);
        let mut own = Image::read(plugin.path.as_ref().unwrap()).unwrap().manifest().clone();
        assert_eq!(std::mem::replace(&mut own.name, "weather".into()), "probe");
        assert_eq!(plugin.manifest, own);
    }
}

#[test]
fn a_broken_package_names_the_cause() {
    let scratch = Scratch::new();
    scratch.install("probe");
    for (manifest, cause) in [
        (format!("{PACKAGE}weather = probe"), "line 7 of its manifest"),
        ("[package]\nversion = \"1\"".into(), "missing field `name`"),
        (PACKAGE.into(), "names no plugins"),
        (format!("{PACKAGE}a-b = \"probe\"\nA_B = \"probe\""), "are one name"),
        (format!("{PACKAGE}weather = \"absent\""), "is missing"),
        (format!("{PACKAGE}weather = \"../probe\""), "leaves the package"),
        (format!("{PACKAGE}weather = {:?}", built::library("probe")), "leaves the package"),
    ] {
        let found = only_unreadable(&scratch, &package(&scratch, manifest));
        assert_mentions(&found.error, &[cause]);
        assert!(found.path.ends_with("acme/praisonai-plugin.toml"));
    }
    assert!(only_unreadable(&scratch, &package(&scratch, "[")).may_guard);
}

#[cfg(unix)]
#[test]
fn an_entry_point_can_not_leave_its_package_by_a_symlink() {
    let scratch = Scratch::new();
    let dir = package(&scratch, format!("{PACKAGE}weather = \"link\""));
    let link = dir.join(built::library_file("link"));
    std::os::unix::fs::symlink(scratch.install("probe"), link).unwrap();
    assert_mentions(only_unreadable(&scratch, &dir).error, &["leaves the package"]);
}

#[test]
fn a_file_that_is_no_plugin_library_names_the_cause() {
    let scratch = Scratch::new();
    let section = if cfg!(target_vendor = "apple") { "__praison" } else { ".praison" };
    for (bytes, cause, may_guard) in [
        (Vec::new(), "the file is empty", false),
        (b"<html>This download has expired.</html>".to_vec(), "not a dynamic library", false),
        (probe()[..4000].to_vec(), "truncated", false),
        (probe()[..probe().len() - 100].to_vec(), "truncated", true),
        (patched(probe(), section, &section.to_uppercase()), "not a plugin", true),
        (patched(probe(), r#""kind":"plugin""#, r#""kind"?"plugin""#), "manifest is damaged", true),
        (patched(probe(), r#""format":1"#, r#""format":9"#), "update the host", true),
    ] {
        let path = scratch.write(built::library_file("broken"), bytes);
        let found = only_unreadable(&scratch, &path);
        assert_mentions(&found.error, &[cause]);
        assert_eq!((&*found.name, found.may_guard), ("broken", may_guard), "{cause}");
        assert_mentions(refusal(&path), &[cause]);
    }
}

#[test]
fn no_truncation_reaches_the_systems_loader() {
    let (scratch, whole) = (Scratch::new(), probe());
    for len in (0..whole.len()).step_by(whole.len() / 100 + 1) {
        let error = Image::read(&scratch.write("cut.so", &whole[..len])).unwrap_err();
        assert!(matches!(error, LibraryError::Binary(_)), "{len}: {error}");
    }
}

#[cfg(unix)]
#[test]
fn a_fifo_is_refused_without_waiting() {
    let scratch = Scratch::new();
    let path = scratch.user_plugins().join("pipe.so");
    Ran::of(std::process::Command::new("mkfifo").arg(&path)).success();
    assert_mentions(only_unreadable(&scratch, &path).error, &["not a regular file"]);
    assert_mentions(refusal(&path), &["not a regular file"]);
}

#[cfg(target_os = "linux")]
#[test]
fn libraries_for_other_platforms_are_listed_but_not_loaded() {
    let scratch = Scratch::new();
    let platforms =
        [("a.dll", "x86_64 Windows"), ("a.dylib", "aarch64 macOS"), ("z.so", "powerpc64 ELF")];
    for (file, platform) in platforms {
        let path = scratch.user_plugins().join(file);
        libraries::foreign(&path);
        let plugin = only_plugin(&scratch, &path);
        assert_eq!((&*plugin.manifest.name, plugin.source), ("probe", Source::SingleFile));
        assert_eq!(plugin.manifest.hooks, [HookInfo::new("before_tool", Role::Guard)]);
        assert_mentions(&plugin.warnings[0], &[platform]);
        assert_mentions(refusal(&path), &["another platform or architecture", platform]);
    }

    let thin = fs::read(scratch.user_plugins().join("a.dylib")).unwrap();
    let fat_header = [0xcafe_babe, 1, 0x0100_000c, 0, 4096, thin.len() as u32, 12];
    let mut universal: Vec<_> = fat_header.into_iter().flat_map(u32::to_be_bytes).collect();
    universal.resize(4096, 0);
    let universal = scratch.write("universal.dylib", [universal, thin].concat());
    assert_eq!(only_plugin(&scratch, &universal).manifest.name, "probe");

    let native = scratch.install("probe");
    let found = scan(&scratch, &scratch.user_plugins());
    assert!(matches!(&found[0], Found::Plugin(first) if first.path == Some(native)));
}

#[test]
fn a_library_without_a_root_module_is_refused_before_it_runs() {
    let scratch = Scratch::new();
    let path = scratch.write("linked.so", patched(probe(), "root_bmodule", "some_bmodule"));
    assert_mentions(Image::read(&path).unwrap_err(), &["without the `export` feature"]);
}

#[test]
fn a_bad_layout_is_refused_and_spoils_no_later_load() {
    assert_mentions(refusal(&libraries::wrong_layout()), &["ABI layout does not match", "rebuild"]);
    assert_mentions(refusal(&libraries::no_layout()), &["no type layout", "rebuild"]);
    Image::read(&built::library("probe")).unwrap().open().unwrap();
}

#[test]
fn a_host_with_an_appended_field_loads_older_and_newer_plugins() {
    let newer = libraries::newer();
    let libraries = [built::library("calculator"), newer.library()];
    let printed = Ran::of(newer.cargo("run").arg("--").args(libraries)).success();
    assert_eq!(printed, "None 1\nSome(7) 2\n");
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn a_missing_system_library_is_named_and_may_lie_beside_the_plugin() {
    let scratch = Scratch::new();
    let bytes = fs::read(libraries::newer().library()).unwrap();
    let path = scratch.write("plugin.so", patched(bytes, "libgcc_s.so.1", "libabsnt.so.1"));
    assert_mentions(refusal(&path), &["system library libabsnt.so.1", "install it"]);

    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let real = maps.split_whitespace().find(|word| word.ends_with("libgcc_s.so.1")).unwrap();
    fs::copy(real, scratch.path("libabsnt.so.1")).unwrap();
    Image::read(&path).unwrap().open().unwrap();
}

#[test]
fn an_image_keeps_the_bytes_that_it_checked() {
    let scratch = Scratch::new();
    let path = scratch.install("probe");
    let image = Image::read(&path).unwrap();
    fs::copy(built::library("calculator"), &path).unwrap();
    let again = Image::read(&image.path()).unwrap();
    assert_eq!(again.manifest().name, "probe");
    assert_eq!(again.sha256().unwrap(), image.sha256().unwrap());
    assert_ne!(Image::read(&path).unwrap().sha256().unwrap(), image.sha256().unwrap());
    image.open().unwrap();
}

#[cfg(target_os = "linux")]
#[test]
fn a_kept_copy_serves_one_load_of_a_process_and_follows_its_library() {
    let scratch = Scratch::new();
    let environment = scratch.environment().with_cache_dir(scratch.path("cache"));
    let path = scratch.install("probe");
    let read = || {
        // A library is kept only once its time has stood for a tick of the clock.
        std::thread::sleep(std::time::Duration::from_millis(60));
        Image::read_all(&[&path], &environment).remove(0).unwrap()
    };
    let is_kept =
        |image: &Image| fs::read_link(image.path()).unwrap().starts_with(scratch.path(""));
    let (first, second) = (read(), read());
    assert!(is_kept(&first) && !is_kept(&second));

    // The same file, with the same length and modification time.
    let modified = path.metadata().unwrap().modified().unwrap();
    fs::write(&path, patched(probe(), r#""version":"1.2.0""#, r#""version":"1.3.0""#)).unwrap();
    fs::File::open(&path).unwrap().set_modified(modified).unwrap();
    let third = read();
    assert!(is_kept(&third));
    assert_eq!((&*first.manifest().version, &*third.manifest().version), ("1.2.0", "1.3.0"));
    assert_eq!(fs::read_dir(scratch.path("cache/praisonai/images-1")).unwrap().count(), 1);
    first.open().unwrap();
}

const ADD: [&str; 4] = ["plugins", "call", "calculate", r#"{"expr": "2 + 3"}"#];

#[test]
fn each_bad_library_gets_one_message_and_the_others_still_load() {
    let scratch = Scratch::new();
    scratch.configure("enabled: true").install("calculator");
    let put =
        |name, bytes| scratch.write(scratch.user_plugins().join(built::library_file(name)), bytes);
    let observer = fs::read(built::library("tool_logger")).unwrap();
    put("empty", Vec::new());
    put("cut", observer[..observer.len() / 2].to_vec());
    put("linked", patched(observer, "root_bmodule", "some_bmodule"));
    package(&scratch, format!("{PACKAGE}weather = \"../calculator\""));

    let ran = scratch.run(ADD);
    for (file, cause) in [
        ("empty", "the file is empty"),
        ("cut", "truncated"),
        ("linked", "`export` feature"),
        ("praisonai-plugin", "leaves the package"),
    ] {
        let lines = ran.stderr.lines().filter(|line| line.contains(&format!("{file}.")));
        let [line] = lines.collect::<Vec<_>>()[..] else { panic!("{file}: {ran:#?}") };
        assert_mentions(line, &[cause]);
    }
    assert_eq!(ran.success(), "5\n");
}

#[test]
fn a_guard_that_does_not_load_stops_the_call() {
    for (bytes, cause) in [
        (fs::read(libraries::wrong_layout()).unwrap(), "ABI layout"),
        (probe()[..probe().len() - 100].to_vec(), "truncated"),
    ] {
        let scratch = Scratch::new();
        scratch.configure("enabled: true").install("calculator");
        scratch.write(scratch.user_plugins().join(built::library_file("guard")), bytes);
        scratch.run(ADD).exits(1, &["guard.", cause]);
    }
}

#[test]
fn a_packages_core_range_keeps_its_plugins_from_loading() {
    let scratch = Scratch::new();
    scratch.configure("enabled: [weather]");
    let echo = ["plugins", "call", "echo", r#"{"text": "hi"}"#];
    let manifest = format!("{PACKAGE}weather = \"probe\"");
    package(&scratch, &manifest);
    assert_eq!(scratch.run(echo).success(), "hi\n");
    package(&scratch, manifest.replace(">=1.0, <2", ">=9"));
    scratch.run(echo).exits(1, &["Plugin 'weather' disabled: requires core >=9"]);
}

#[test]
fn a_plugin_with_an_appended_field_runs_in_this_host() {
    let scratch = Scratch::new();
    scratch.configure("enabled: [newer]");
    let path = scratch.user_plugins().join(built::library_file("newer"));
    fs::copy(libraries::newer().library(), path).unwrap();
    let ran = scratch.run(["plugins", "call", "greet_newer", r#"{"name": "Ada"}"#]);
    assert_eq!(ran.success(), "Hello, Ada!\n");
}

#[test]
fn cp_over_a_loaded_library_does_no_harm_and_each_load_has_its_own_code() {
    let scratch = Scratch::new();
    let path = scratch.configure("enabled: true").install("probe");
    let load = || PluginManager::builder().environment(scratch.environment()).build();
    let call = |host: &PluginManager, tool, arguments| {
        host.call_tool(&Scope::default(), tool, arguments).unwrap().tool_output.to_json()
    };
    let first = load();
    assert_eq!(call(&first, "count", Map::new()), "1");
    fs::copy(built::library("calculator"), path).unwrap();
    assert_eq!(call(&load(), "calculate", Map::from([("expr", "2 + 3")])), r#""5""#);
    assert_eq!(call(&first, "count", Map::new()), "2");
}

#[cfg(target_os = "linux")]
#[test]
fn reaching_the_descriptor_limit_is_an_error() {
    let scratch = Scratch::new();
    scratch.configure("enabled: true");
    let entries: String = (0..40).map(|number| format!("p{number} = \"probe\"\n")).collect();
    package(&scratch, format!("{PACKAGE}{entries}"));
    let mut limited = std::process::Command::new("sh");
    limited.args(["-c", r#"ulimit -n 20 && exec "$@""#, "sh"]).arg(built::binary()).args(ADD);
    limited.current_dir(scratch.path("project")).env_clear().env("HOME", scratch.path("home"));
    Ran::of(&mut limited).exits(1, &["too many files are open", "ulimit -n"]);
}

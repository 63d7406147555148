//! Pinned keys, required keys, and the check at each load.

use std::os::unix::fs::PermissionsExt;

use praisonai_tests::libraries::patched;
use praisonai_tests::scratch::assert_mentions;

use super::*;

const ARCHIVE: &str = "site/gate.tar.gz";

/// `gate` 1.0.0, signed by `ada`, installed and enabled. Also returns the mark of its start.
fn with_signed_gate() -> (Scratch, PathBuf) {
    let scratch = user();
    for name in ["ada", "eve"] {
        gate::keygen(&scratch, name);
    }
    gate::publish(&scratch, "1.0.0", "ada");
    plugins(&scratch, &format!("add {ARCHIVE}")).success();
    let mark = gate::enable(&scratch, "");
    (scratch, mark)
}

#[test]
fn the_first_key_is_pinned_and_no_flag_overrides_it() {
    let (scratch, mark) = with_signed_gate();
    gate::publish(&scratch, "1.1.0", "eve");
    for line in ["add -U gate", "add -U gate --yes --key eve.pub", "install -f site/gate.tar.gz"] {
        refuses(&scratch, line, &["signed with another key", "is pinned to"]);
    }
    refuses(&scratch, "add -U gate --key ada.pub", &["signed with another key"]);

    gate::publish(&scratch, "1.1.0", "");
    bundle(&scratch, "project/kit", "Gate", "");
    scratch.write(
        "project/c/Cargo.toml",
        "[package]\nname = \"plugin_gate\"\n[dependencies]\npraisonai-plugin-api = \"1\"",
    );
    for source in [ARCHIVE, "../author/gate.so", "../author/gate.rs", "./kit", "./c"] {
        refuses(&scratch, &format!("add -U --yes {source}"), &["is not signed", "is pinned to"]);
    }
    refuses(&scratch, "install -f ../author/gate.so", &["is not signed"]);
    assert!(!mark.exists());

    plugins(&scratch, "remove gate -f").success();
    refuses(&scratch, &format!("add {ARCHIVE} --key ada.pub"), &["no .minisig file"]);
    refuses(&scratch, "add ./kit --key ada.pub", &["it is not signed"]);
    plugins(&scratch, &format!("add {ARCHIVE}")).success();
    // A later signature pins its key, and there is no way back to the unsigned version.
    gate::publish(&scratch, "1.1.0", "eve");
    plugins(&scratch, "add -U gate").success();
    refuses(&scratch, "rollback gate --yes", &["is not signed"]);
}

#[test]
fn nothing_but_the_signed_library_loads_under_its_name() {
    let (scratch, mark) = with_signed_gate();
    let (library, dir) = (gate::installed(&scratch), scratch.user_plugins().join("gate"));
    let (original, other) = (state(&scratch), gate::library(&scratch, "2.0.0"));
    let write = |path: &Path, bytes: &[u8]| fs::write(path, bytes).unwrap();
    let replace_whole = |key: &str| {
        let archive = gate::publish(&scratch, "2.0.0", key);
        fs::copy(&archive, dir.join(".archive.tar.gz")).unwrap();
        fs::copy(archive.with_added_extension("minisig"), dir.join(".archive.tar.gz.minisig"))
            .unwrap();
        write(&library, &other);
    };
    let namesake = scratch.user_plugins().join(format!("a{}", std::env::consts::DLL_SUFFIX));
    let changes: [(&dyn Fn(), &str); 9] = [
        // This one has no guard left, so its failure alone would be only a warning.
        (&|| write(&library, &other), "the library has changed"),
        (&|| replace_whole("eve"), "signed with another key"),
        (&|| replace_whole("ada"), "not the version that was installed"),
        (&|| fs::remove_file(dir.join(".archive.tar.gz")).unwrap(), "this has none"),
        (&|| write(&dir.join(".archive.tar.gz"), b""), "has changed since it was signed"),
        (&|| write(&namesake, &other), "this has none"),
        (&|| write(&scratch.path(LOCK), b"{"), "its pinned key can't be read"),
        (&|| write(&scratch.path(LOCK), br#"{"version": 1}"#), "no longer pins its key"),
        (&|| fs::remove_file(scratch.path(LOCK)).unwrap(), "no longer pins its key"),
    ];
    for (change, cause) in changes {
        change();
        for isolation in ["none", "process"] {
            let settings = json!({"mark": mark, "isolation": isolation});
            scratch.configure(&format!("enabled: true\ngate: {settings}"));
            plugins(&scratch, "call edition").exits(1, &[cause]);
        }
        assert!(!mark.exists() && plugins(&scratch, "doctor --load").code == 1, "{cause}");
        let _ = fs::remove_file(&namesake);
        original.iter().for_each(|(path, bytes)| write(path, bytes));
    }
    assert_eq!(gate::edition(&scratch), "1.0.0");

    write(&library, &other);
    fs::remove_file(&mark).unwrap();
    assert_eq!(plugins(&scratch, &format!("load {library:?}")).code, 1);
    assert!(!mark.exists());
}

/// On Linux the host maps a copy in its cache, and remembers that this has been verified.
#[test]
#[cfg(target_os = "linux")]
fn a_remembered_check_ends_when_the_copy_that_is_mapped_changes() {
    let (scratch, mark) = with_signed_gate();
    let (cache, copies) = (scratch.path("cache"), scratch.path("cache/praisonai/images-1"));
    let call = || {
        Ran::of(
            scratch.command().args(["plugins", "call", "edition"]).env("XDG_CACHE_HOME", &cache),
        )
    };
    praisonai_tests::server::eventually("the check is remembered", || {
        call().success();
        names_in(&copies).iter().any(|name| name.contains("-checked."))
    });
    // The archive is not read again.
    let kept = scratch.user_plugins().join("gate/.archive.tar.gz");
    let archive = fs::read(&kept).unwrap();
    fs::write(&kept, "").unwrap();
    call().success();
    fs::write(&kept, archive).unwrap();

    let copy = names_in(&copies).into_iter().find(|name| !name.contains("-checked.")).unwrap();
    let copy = copies.join(copy);
    fs::set_permissions(&copy, fs::Permissions::from_mode(0o600)).unwrap();
    fs::write(&copy, patched(fs::read(&copy).unwrap(), "rustc", "RUSTC")).unwrap();
    fs::remove_file(&mark).unwrap();
    call().exits(1, &["has changed since it was signed"]);
    assert!(!mark.exists());
    call().success();
}

#[test]
fn required_keys_hold_at_install_and_at_load_whatever_the_lock_file_says() {
    let (scratch, mark) = with_signed_gate();
    let ada = lock(&scratch)["plugins"]["gate"]["key"].clone();
    let boss = gate::keygen(&scratch, "boss");
    gate::enable(&scratch, &format!("signing_keys: [{boss}, {ada}]"));
    assert_eq!(gate::edition(&scratch), "1.0.0");
    fs::remove_file(&mark).unwrap();

    gate::enable(&scratch, &format!("signing_keys: [{boss}]"));
    scratch.write(
        "project/.praisonai/config.yaml",
        format!("plugins: {{signing_keys: [{ada}, {boss}]}}"),
    );
    plugins(&scratch, "trust").success();
    plugins(&scratch, "call edition").exits(1, &["is not among `plugins.signing_keys`"]);
    scratch.write(LOCK, lock(&scratch).to_string().replace(ada.as_str().unwrap(), &boss));
    plugins(&scratch, "call edition").exits(1, &["signed with another key"]);
    fs::remove_file(scratch.path(LOCK)).unwrap();
    plugins(&scratch, "call edition").exits(1, &["signed with another key"]);

    plugins(&scratch, "remove gate -f").success();
    gate::enable(&scratch, &format!("signing_keys: [{boss}]"));
    bundle(&scratch, "project/kit", "kit", "");
    refuses(&scratch, &format!("add {ARCHIVE}"), &["is not among"]);
    for source in ["kit", "../author/gate.so", "../author/gate.rs"] {
        refuses(&scratch, &format!("add {source}"), &["requires a signature"]);
    }
    let by_hand = scratch.write(scratch.project_plugins().join("gate.rs"), gate::source("1.0.0"));
    plugins(&scratch, "call edition").exits(1, &["requires a signature"]);
    assert!(!mark.exists());

    fs::remove_file(by_hand).unwrap();
    gate::publish(&scratch, "1.1.0", "boss");
    plugins(&scratch, &format!("add {ARCHIVE}")).success();
    assert_eq!(gate::edition(&scratch), "1.1.0");
    scratch.configure("signing_keys: [nonsense]");
    plugins(&scratch, "list").exits(1, &["`plugins.signing_keys`", "not a minisign public key"]);
}

#[test]
fn an_administrators_keys_bind_the_user_and_not_the_administrators_own_folder() {
    let (mut scratch, mark) = with_signed_gate();
    let ada = lock(&scratch)["plugins"]["gate"]["key"].clone();
    let boss = gate::keygen(&scratch, "boss");
    scratch.manage(&format!("signing_keys: [{boss}]"));
    gate::enable(&scratch, &format!("signing_keys: [{ada}, {boss}]"));
    plugins(&scratch, "call edition").exits(1, &["is not among `plugins.signing_keys`"]);
    refuses(&scratch, "add -U gate --yes", &["is not among"]);
    assert!(!mark.exists());

    plugins(&scratch, "remove gate -f").success();
    scratch.configure("");
    scratch.write("admin/own/gate.rs", gate::source("1.1.0"));
    scratch.manage(&format!("signing_keys: [{boss}]\nenabled: [gate]\ndirectories: [own]"));
    assert_eq!(gate::edition(&scratch), "1.1.0");
}

#[test]
fn a_key_has_a_password_that_ci_can_give() {
    let scratch = user();
    scratch.write("project/gate.so", gate::library(&scratch, "1.0.0"));
    let with = |password: &str, line: &str| {
        let line = format!("PRAISONAI_SIGN_PASSWORD='{password}' praisonai plugins {line}");
        Ran::of(&mut transcript::shell(&scratch, &line))
    };
    plugins(&scratch, "keygen ada").exits(1, &["PRAISONAI_SIGN_PASSWORD"]);
    with("", "keygen ada").exits(1, &["--no-password"]);
    assert_mentions(with("sesame", "keygen ada").success(), &["ada.key", "Public key: RW"]);
    let mode = scratch.path("project/ada.key").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
    with("sesame", "keygen ada.key").exits(1, &["no key is overwritten"]);

    let pack = "pack gate.so --sign ada.key -o gate.tar.gz";
    plugins(&scratch, pack).exits(1, &["PRAISONAI_SIGN_PASSWORD"]);
    with("wrong", pack).exits(1, &["Wrong password"]);
    with("sesame", pack).success();

    let secret = fs::read_to_string(scratch.path("project/ada.key")).unwrap();
    let mistaken = plugins(&scratch, "add gate.tar.gz --key ada.key");
    assert!(!mistaken.exits(1, &["not a minisign public key"]).stderr.contains(&secret[60..90]));
    for file in ["ada.pub", "gate.tar.gz.minisig"].map(|file| scratch.path("project").join(file)) {
        let text = fs::read_to_string(&file).unwrap();
        fs::write(file, format!("\u{feff}\r\n{}", text.replace('\n', " \r\n\r\n"))).unwrap();
    }
    plugins(&scratch, "add gate.tar.gz --key ada.pub").success();
}

//! The whole way from an author's `pack` to a user who has no Rust.

use std::os::unix::fs::PermissionsExt;

use praisonai_tests::file_server::FileServer;
use praisonai_tests::libraries;
use praisonai_tests::scratch::assert_mentions;

use super::*;

#[test]
fn a_user_without_cargo_adds_upgrades_and_rolls_back_what_an_author_has_signed() {
    let (author, user) = (user(), user());
    let key = gate::keygen(&author, "ada");
    let archive = gate::publish(&author, "1.0.0", "ada");
    let server = FileServer::of(author.path("project/site"));
    let url = server.url("gate.tar.gz");
    let run = |line: &str| {
        Ran::of(user.command().env("PATH", user.path("none")).arg("plugins").args(line.split(' ')))
    };

    let added = run(&format!("add {url} --key {key}"));
    assert_mentions(&added.exits(0, &["Downloading", "(100%)"]).stdout, &["Signed with", &key]);
    let mark = gate::enable(&user, "");
    assert_eq!(run("call edition").success(), "1.0.0\n");
    let record = &lock(&user)["plugins"]["gate"];
    assert_eq!(
        (&record["key"], &record["source"]),
        (&json!(key), &json!({"kind": "url", "url": url}))
    );

    gate::publish(&author, "1.1.0", "ada");
    let shown = run("add -U gate").success();
    assert_mentions(shown, &["gate: version 1.0.0 → 1.1.0", "gate: new tool more"]);
    assert_eq!(run("call edition").success(), "1.1.0\n");
    // A second signature of the same archive is no new version, and costs no rollback.
    gate::publish(&author, "1.1.0", "ada");
    assert_mentions(run("add -U").success(), &["Already up to date"]);
    for version in ["1.0.0\n", "1.1.0\n", "1.0.0\n"] {
        run("rollback gate").success();
        assert_eq!(run("call edition").success(), version);
    }
    run("doctor --load").success();

    fs::remove_file(&mark).unwrap();
    let mut bytes = fs::read(&archive).unwrap();
    bytes[4] ^= 1;
    fs::write(&archive, bytes).unwrap();
    refuses(&user, "add -U gate", &["has changed since it was signed"]);
    let library = fs::read(gate::installed(&user)).unwrap();
    fs::write(gate::installed(&user), libraries::patched(library, "Tell the", "Sell the")).unwrap();
    let refused = run("call edition");
    refused.exits(1, &["the library has changed since it was signed", "add --upgrade gate"]);
    assert!(!refused.stderr.contains("optional"), "{refused:?}");
    assert!(!mark.exists());

    gate::publish(&author, "1.1.0", "ada");
    run("add -U gate").success();
    assert_eq!(run("call edition").success(), "1.1.0\n");
    run("remove gate --force").success();
    assert_eq!(names_in(&user.user_plugins()), [".replaced"]);
}

/// Libraries of `gate` 1.0.0 for macOS and Windows, with no code.
fn foreign_gates(scratch: &Scratch) -> [PathBuf; 2] {
    ["project/mac.dylib", "project/win.dll"].map(|file| {
        libraries::foreign(&scratch.path(file));
        let bytes = fs::read(scratch.path(file)).unwrap();
        let (old, new) = (r#""probe","core":"^1""#, r#""gate", "core":"^1""#);
        let bytes = libraries::patched(bytes, old, new);
        let hook = r#"{"kind":"hook","name":"before_tool","role":"guard"}"#;
        let plugin = r#"{"kind":"plugin","format":1,"name":"gate", "core":"^1"}"#;
        let versioned = r#"{"kind":"plugin","format":1,"name":"gate","version":"1.0.0"}"#;
        let old = format!("{hook}{}{plugin}", "\0".repeat(6));
        scratch
            .write(file, libraries::patched(bytes, &old, &format!("{versioned:\0<0$}", old.len())))
    })
}

#[test]
#[cfg(target_os = "linux")]
fn the_same_libraries_give_the_same_bytes_however_they_are_packed() {
    let (one, other) = (user(), user());
    let library = gate::library(&one, "1.0.0");
    one.write("project/linux.so", &library);
    let [mac, windows] = foreign_gates(&one);
    let shown = plugins(&one, "pack linux.so mac.dylib win.dll -o all.tar.gz").success();
    assert_mentions(&shown, &["aarch64-apple-darwin", "x86_64-pc-windows", "-linux-gnu ┆ 2."]);

    // Elsewhere, with other names, times and modes, in another order, in two steps, and signed.
    let copy = other.write("project/deep/er/libother.so", &library);
    fs::set_permissions(&copy, fs::Permissions::from_mode(0o700)).unwrap();
    fs::File::open(&copy).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    gate::keygen(&other, "ada");
    let line = format!(
        "umask 077; export TZ=Asia/Tokyo USER=other; cd deep; \
         praisonai plugins pack {windows:?} {mac:?} -o abroad.tgz && \
         praisonai plugins pack abroad.tgz er/libother.so {mac:?} --sign ../ada.key -o x.tar.gz"
    );
    Ran::of(&mut transcript::shell(&other, &line)).success();
    let all = fs::read(one.path("project/all.tar.gz")).unwrap();
    assert!(all == fs::read(other.path("project/deep/x.tar.gz")).unwrap());
    let mut tar = Command::new("tar");
    tar.arg("-tvzf").arg(one.path("project/all.tar.gz")).env("TZ", "UTC");
    let listed = Ran::of(&mut tar).success();
    let is_plain = |line: &&str| line.starts_with("-rw-r--r-- 0/0") && line.contains("1970-01-01");
    assert_eq!(listed.lines().filter(is_plain).count(), 4, "{listed}");

    let here = "no library for this platform";
    refuses(&other, "add deep/abroad.tgz", &[here, "aarch64-apple-darwin, x86_64-pc-windows"]);
    assert_mentions(plugins(&one, "add all.tar.gz").success(), &["Not signed"]);
    assert_eq!(names_in(&one.user_plugins().join("gate")), ["libgate.so", "praisonai-plugin.toml"]);
    assert!(fs::read(gate::installed(&one)).unwrap() == library);
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn a_library_that_needs_a_newer_glibc_is_named_with_both_versions() {
    let scratch = user();
    let library = libraries::patched(gate::library(&scratch, "1.0.0"), "GLIBC_2.28", "GLIBC_2.99");
    scratch.write("project/gate.so", library);
    assert_mentions(plugins(&scratch, "pack gate.so -o gate.tar.gz").success(), &["┆ 2.99"]);
    refuses(&scratch, "add gate.tar.gz", &["needs glibc 2.99 or later, and this system has 2."]);
}

#[test]
fn pack_refuses_what_would_make_a_wrong_archive() {
    let scratch = user();
    let library = gate::library(&scratch, "1.0.0");
    scratch.write("project/a.so", &library);
    scratch.write("project/b.so", gate::library(&scratch, "1.1.0"));
    scratch.write("project/c.so", libraries::patched(library, "Tell the", "Sell the"));
    bundle(&scratch, "project/kit", "kit", "");
    gate::keygen(&scratch, "ada");
    for (arguments, cause) in [
        ("a.so b.so -o out.tar.gz", "one version of one plugin"),
        ("a.so c.so -o out.tar.gz", "another build of 'gate'"),
        ("a.so --target aarch64-pc-windows-msvc -o out.tar.gz", "no source is a library for"),
        ("kit -o out.tar.gz", "a bundle needs no build"),
        ("none.rs -o out.tar.gz", "none.rs"),
        ("a.so -o a.so", "must end in .tar.gz"),
        ("a.so --sign ada.pub -o out.tar.gz", "it is a public key"),
    ] {
        plugins(&scratch, &format!("pack {arguments}")).exits(1, &[cause]);
        assert!(!scratch.path("project/out.tar.gz").exists());
    }
    plugins(&scratch, "pack a.so --sign ada.key -o out.tar.gz").success();
    plugins(&scratch, "pack b.so -o out.tar.gz").success();
    assert!(!scratch.path("project/out.tar.gz.minisig").exists());
}

#[test]
fn a_package_is_packed_whole_and_keeps_its_entry_points() {
    let scratch = user();
    scratch.write("project/kit/libone.so", gate::library(&scratch, "1.0.0"));
    scratch.write("project/kit/libtwo.so", gate::library(&scratch, "1.1.0"));
    let package = "[package]\nname = \"kit\"\nversion = \"4.0\"\ncore = \"^1\"\n\
                   [entry-points.\"praisonai.plugins\"]\nfirst = \"libone.so\"\n\"sec ond\" = \"libtwo.so\"";
    scratch.write("project/kit/praisonai-plugin.toml", package);
    gate::keygen(&scratch, "ada");
    plugins(&scratch, "pack kit --sign ada.key -o kit.tar.gz").success();
    refuses(&scratch, "add kit.tar.gz --as mine", &["several plugins"]);
    plugins(&scratch, "add kit.tar.gz").success();
    scratch.configure("enabled: [sec_ond]");
    assert_eq!(gate::edition(&scratch), "1.1.0");

    // Both libraries are signed, but each only as its own plugin.
    let [first, second] = ["first", "sec_ond"].map(|name| {
        scratch.user_plugins().join("kit").join(praisonai_tests::built::library_file(name))
    });
    fs::copy(first, second).unwrap();
    plugins(&scratch, "call edition").exits(1, &["has changed since it was signed"]);
}

#[test]
fn a_marketplace_lists_an_archive_with_its_key_and_digest() {
    let scratch = user();
    let [key, other] = ["ada", "eve"].map(|name| gate::keygen(&scratch, name));
    gate::publish(&scratch, "1.0.0", "ada");
    let server = FileServer::of(scratch.path("project/site"));
    let list = |name: &str, mut source: Value| {
        (source["source"], source["url"]) = ("archive".into(), server.url("gate.tar.gz").into());
        let catalogue = json!({"name": "shop", "plugins": [{"name": name, "source": source}]});
        scratch.write("project/shop/.plugin/marketplace.json", catalogue.to_string());
        plugins(&scratch, "marketplace add ./shop").success();
    };
    list("gate", json!({"key": other}));
    refuses(&scratch, "add gate@shop", &["signed with another key"]);
    list("gate", json!({"sha256": "0".repeat(64)}));
    refuses(&scratch, "add gate@shop", &["is pinned"]);
    list("lint", json!({}));
    refuses(&scratch, "add lint@shop", &["holds 'gate', not 'lint'"]);
    list("gate", json!({"key": key}));
    refuses(&scratch, "add gate@shop --key eve.pub", &["lists another key"]);
    assert_mentions(plugins(&scratch, "search --json").success(), &["\"installable\": true"]);
    plugins(&scratch, "add gate@shop").success();
    gate::enable(&scratch, "");
    gate::publish(&scratch, "1.1.0", "ada");
    plugins(&scratch, "add -U").success();
    assert_eq!(gate::edition(&scratch), "1.1.0");
}

#[test]
fn two_marketplaces_entries_of_one_name_live_side_by_side() {
    let scratch = user();
    let publish = |shop: &str, text: &str| {
        bundle(&scratch, &format!("project/{shop}/kit"), "kit", text);
        let catalogue = json!({"name": shop, "plugins": [{"name": "kit", "source": "./kit"}]});
        scratch.write(format!("project/{shop}/.plugin/marketplace.json"), catalogue.to_string());
    };
    for shop in ["north", "south"] {
        publish(shop, shop);
        plugins(&scratch, &format!("marketplace add ./{shop}")).success();
    }
    plugins(&scratch, "add kit@north").success();
    refuses(&scratch, "add kit@south", &["--as NAME"]);
    for bad in ["a/b", "enabled", "a:b", "' '"] {
        refuses(&scratch, &format!("add kit@south --as {bad}"), &["can't be a plugin's name"]);
    }
    plugins(&scratch, "add kit@south --as kit2").exits(0, &["enable kit2"]);
    assert_mentions(plugins(&scratch, "info kit2 --json").success(), &["say"]);

    for (round, upgrade) in ["add -U", "add -U kit2", "add -U kit@south"].iter().enumerate() {
        publish("south", &round.to_string());
        plugins(&scratch, upgrade).success();
        assert_eq!([said(&scratch, "kit"), said(&scratch, "kit2")], ["north", &round.to_string()]);
    }
    plugins(&scratch, "rollback kit2").success();
    assert_eq!(said(&scratch, "kit2"), "1");
    plugins(&scratch, "doctor").success();
}

#[test]
fn a_folder_a_library_and_a_signed_archive_can_take_another_name() {
    let scratch = user();
    scratch.write("project/bare/commands/say.md", "bare");
    plugins(&scratch, "add bare --as folder").success();
    assert_eq!(said(&scratch, "folder"), "bare");
    scratch.write("project/gate.so", gate::library(&scratch, "1.1.0"));
    plugins(&scratch, "add gate.so --as loose").success();
    gate::keygen(&scratch, "ada");
    gate::publish(&scratch, "1.0.0", "ada");
    plugins(&scratch, "add site/gate.tar.gz --as packed").success();
    for (name, version) in [("loose", "1.1.0"), ("packed", "1.0.0")] {
        scratch.configure(&format!("enabled: [{name}]"));
        assert_eq!(gate::edition(&scratch), version);
    }
    assert_eq!(plugins(&scratch, "add -U").success().matches("Already up to date").count(), 3);
}

#[test]
fn a_source_file_and_a_package_can_take_another_name() {
    let scratch = user();
    let source = format!("\u{feff}{}", gate::source("1.0.0").replace('\n', "\r\n"));
    scratch.write("project/gate.rs", &source);
    plugins(&scratch, "add gate.rs --as door").exits(0, &["enable door"]);
    assert_eq!(fs::read_to_string(scratch.path("project/gate.rs")).unwrap(), source);

    let library = praisonai_tests::built::library_file("gate");
    scratch.write(format!("project/kit/{library}"), gate::library(&scratch, "1.1.0"));
    let manifest = "\u{feff}[package]\nname = 'kit'\nversion = '1.1.0'\n\
                    [entry_points.'praisonai.plugins']\ngate = 'gate'";
    scratch.write("project/kit/praisonai-plugin.toml", manifest);
    plugins(&scratch, "add kit --as hatch").exits(0, &["enable hatch"]);

    for (name, version) in [("door", "1.0.0"), ("hatch", "1.1.0")] {
        scratch.configure(&format!("enabled: [{name}]"));
        assert_eq!(gate::edition(&scratch), version);
    }
    assert_eq!(names_in(&scratch.user_plugins()), ["door.rs", "hatch"]);
    assert_eq!(plugins(&scratch, "add -U").success().matches("Already up to date").count(), 2);
}

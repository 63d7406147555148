//! `sync`, and the lock file's versions.

use praisonai_tests::file_server::FileServer;
use praisonai_tests::scratch::assert_mentions;

use super::*;

const TEAM: &str = "project/.praisonai/plugins.lock";

/// What 1.0.0 wrote after the commands in [`install_each_kind`]. The scratch folder is `/scratch`.
const RELEASED: &str = include_str!("../../fixtures/stored/plugins-1.0.0.lock");

/// Commits a version of two bundles in a repository, and of a marketplace that lists one of those
/// and one of its own.
fn publish(scratch: &Scratch, text: &str) {
    bundle(scratch, "hub/o/r.git/plain", "plain", text);
    bundle(scratch, "hub/o/r.git/far", "far", text);
    commit(scratch, "hub/o/r.git");
    bundle(scratch, "hub/o/shop.git/near", "near", text);
    let far = json!({"path": "far", "repo": "o/r", "source": "github"});
    let entries = json!([
        {"name": "near", "source": "./near"},
        {"description": text, "name": "far", "source": far},
    ]);
    let catalogue = json!({"name": "shop", "plugins": entries}).to_string();
    scratch.write("hub/o/shop.git/.plugin/marketplace.json", catalogue);
    commit(scratch, "hub/o/shop.git");
}

fn install_each_kind(scratch: &Scratch) {
    publish(scratch, "one");
    bundle(scratch, "project/local", "local", "one");
    for line in [
        "marketplace add o/shop",
        "add o/r/plain@main",
        "add near@shop",
        "add far@shop",
        "add local",
    ] {
        plugins(scratch, line).success();
    }
}

#[test]
fn a_repository_may_use_either_hash_whatever_the_users_default() {
    for (theirs, default, protocol) in
        [("sha256", "sha1", 2), ("sha256", "sha256", 0), ("sha1", "sha256", 2)]
    {
        let mut scratch = user();
        scratch.variables.extend([
            ("GIT_DEFAULT_HASH", default.into()),
            ("GIT_CONFIG_PARAMETERS", format!("'protocol.version={protocol}'")),
        ]);
        for repository in ["hub/o/r.git", "hub/o/shop.git"] {
            git(
                &scratch,
                ".",
                &["init", "--initial-branch=main", "--object-format", theirs, repository],
            );
        }
        install_each_kind(&scratch);
        let first = git(&scratch, "hub/o/r.git", &["rev-parse", "HEAD"]);
        assert_eq!(first.len(), if theirs == "sha1" { 40 } else { 64 });
        assert_eq!(hand_over(&scratch)["plugins"]["plain"]["commit"], *first);

        publish(&scratch, "two");
        let texts = || ["plain", "near", "far"].map(|name| said(&scratch, name));
        plugins(&scratch, "trust").success();
        plugins(&scratch, "sync --yes").success();
        assert_eq!(texts(), ["one"; 3]);
        plugins(&scratch, "add -U").success();
        assert_eq!(texts(), ["two"; 3]);
        for pin in [&first[..], &first[..10]] {
            plugins(&scratch, &format!("add -U o/r/plain@{pin}")).success();
            assert_eq!(said(&scratch, "plain"), "one");
        }
    }
}

/// Makes the user's lock file the team's, and the user a newcomer.
fn hand_over(scratch: &Scratch) -> Value {
    let pinned = lock(scratch);
    fs::rename(scratch.path(LOCK), scratch.path(TEAM)).unwrap();
    fs::remove_dir_all(scratch.path("home/.praisonai")).unwrap();
    fs::create_dir_all(scratch.user_plugins()).unwrap();
    pinned
}

#[test]
fn a_newcomer_gets_what_is_pinned_though_every_source_has_moved_on() {
    let scratch = user();
    install_each_kind(&scratch);
    gate::keygen(&scratch, "ada");
    gate::publish(&scratch, "1.0.0", "ada");
    let server = FileServer::of(scratch.path("project/site"));
    plugins(&scratch, &format!("add {} --as door", server.url("gate.tar.gz"))).success();
    publish(&scratch, "two");
    plugins(&scratch, "marketplace update").success();
    publish(&scratch, "three");
    let pinned = hand_over(&scratch);

    std::os::unix::fs::symlink(scratch.path(TEAM), scratch.path("link.lock")).unwrap();
    for line in ["sync", "sync .praisonai/plugins.lock --yes", "sync ../link.lock"] {
        refuses(&scratch, line, &["not trusted"]);
    }
    plugins(&scratch, "trust").success();
    bundle(&scratch, "project/mine", "mine", "");
    plugins(&scratch, "add mine").success();
    plugins(&scratch, "sync").exits(0, &["left alone: mine", "Marketplace added: shop"]);
    plugins(&scratch, "remove mine -f").success();
    assert_eq!(lock(&scratch), pinned);
    assert_eq!(lock_file(&scratch).changed(), []);

    let requests = server.requests().len();
    let again = plugins(&scratch, "sync");
    assert!(!again.stderr.contains("Fetching") && server.requests().len() == requests);
    assert_eq!(again.success().matches("Already up to date").count(), 5);

    // The branches are still followed, and `sync` undoes both an upgrade and an edit.
    plugins(&scratch, "add -U").success();
    assert_eq!(["plain", "near", "far"].map(|name| said(&scratch, name)), ["three"; 3]);
    scratch.write("home/.praisonai/plugins/local/commands/say.md", "edited");
    plugins(&scratch, "sync").success();
    assert_eq!(lock(&scratch)["plugins"], pinned["plugins"]);
    assert_eq!(["plain", "near", "far", "local"].map(|name| said(&scratch, name)), ["one"; 4]);
}

#[test]
fn other_bytes_than_the_pinned_ones_never_run() {
    let scratch = user();
    gate::publish(&scratch, "1.0.0", "");
    bundle(&scratch, "project/kit", "kit", "one");
    for source in ["site/gate.tar.gz", "kit"] {
        plugins(&scratch, &format!("add {source}")).success();
    }
    let mut pinned = hand_over(&scratch);
    // Another platform installs other files from the same archive.
    pinned["plugins"]["gate"]["sha256"] = "0".repeat(64).into();
    pinned["plugins"]["kit"]["source"]["path"] = "project/kit".into();
    scratch.write("team.lock", pinned.to_string());
    let mark = gate::enable(&scratch, "");

    gate::publish(&scratch, "1.1.0", "");
    bundle(&scratch, "project/kit", "kit", "two");
    refuses(&scratch, "sync ../team.lock --yes", &["is pinned", "2 could not be installed"]);
    assert!(!mark.exists());

    gate::publish(&scratch, "1.0.0", "");
    plugins(&scratch, "sync ../team.lock").exits(1, &["1 could not be installed"]);
    assert_eq!(gate::edition(&scratch), "1.0.0");
    bundle(&scratch, "project/kit", "kit", "one");
    assert_mentions(plugins(&scratch, "sync ../team.lock").success(), &["2 plugin(s) match"]);
    refuses(&scratch, "sync ../none.lock", &["none.lock"]);
    scratch.write("team.lock", "");
    refuses(&scratch, "sync ../team.lock", &["it is empty"]);
    scratch.write("team.lock", r#"{"version": 2, "plugin": {}}"#);
    refuses(&scratch, "sync ../team.lock", &["it has no `plugins`"]);
}

#[test]
fn a_teams_file_can_neither_weaken_unasked_nor_change_a_key() {
    let scratch = user();
    let [ada, eve] = ["ada", "eve"].map(|name| gate::keygen(&scratch, name));
    gate::publish(&scratch, "2.0.0", "ada");
    plugins(&scratch, "add site/gate.tar.gz").success();
    let pinned = hand_over(&scratch).to_string();
    gate::publish(&scratch, "1.0.0", "ada");
    plugins(&scratch, "add site/gate.tar.gz").success();
    plugins(&scratch, "trust").success();

    gate::publish(&scratch, "2.0.0", "eve");
    scratch.write(TEAM, pinned.replace(&ada, &eve));
    refuses(&scratch, "sync --yes", &["signed with another key", "is pinned to"]);
    gate::publish(&scratch, "2.0.0", "ada");
    scratch.write(TEAM, pinned);
    refuses(&scratch, "sync", &["before_tool guard → before_tool observer", "--yes"]);
    plugins(&scratch, "sync --yes").success();
}

#[test]
fn the_lock_file_of_the_first_release_opens_whole() {
    let scratch = user();
    let text = RELEASED.replace("/scratch/", &format!("{}", scratch.path("").display()));
    let released: Value = serde_json::from_str(&text).unwrap();
    install_each_kind(&scratch);
    scratch.write(LOCK, &text);
    assert_eq!((lock_file(&scratch).plugins().len(), lock_file(&scratch).changed()), (4, vec![]));

    // It has version 2 only while it holds something that the first release would drop.
    gate::publish(&scratch, "1.0.0", "");
    plugins(&scratch, "add site/gate.tar.gz").success();
    assert_eq!(lock(&scratch)["version"], 2);
    plugins(&scratch, "remove gate -f").success();
    assert_eq!(fs::read_to_string(scratch.path(LOCK)).unwrap(), text);

    publish(&scratch, "two");
    hand_over(&scratch);
    plugins(&scratch, "trust").success();
    plugins(&scratch, "sync").success();
    for (name, record) in released["plugins"].as_object().unwrap() {
        assert_eq!(lock(&scratch)["plugins"][name]["sha256"], record["sha256"]);
    }
    plugins(&scratch, "add -U").success();
    assert_eq!(["plain", "near", "far"].map(|name| said(&scratch, name)), ["two"; 3]);
}

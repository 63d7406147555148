//! Catalogues, and the bundles that come from them.

use super::*;

const SHOP: &str = "hub/o/shop.git";

fn publish(scratch: &Scratch, dir: &str, entries: Value) -> String {
    let catalogue = json!({"name": "shop", "plugins": entries});
    scratch.write(format!("{dir}/.claude-plugin/marketplace.json"), catalogue.to_string());
    commit(scratch, dir)
}

fn search(scratch: &Scratch, words: &str) -> Vec<String> {
    let hits = plugins(scratch, &format!("search --json {words}")).success();
    let hits: Vec<Value> = serde_json::from_str(&hits).unwrap();
    hits.iter().map(|hit| hit["name"].as_str().unwrap().into()).collect()
}

#[test]
fn each_kind_of_entry_is_installed_or_costs_only_itself() {
    let scratch = user();
    bundle(&scratch, "hub/o/r.git", "own-name", "root");
    bundle(&scratch, "hub/o/r.git/deep/er", "deep", "pinned");
    let pinned = commit(&scratch, "hub/o/r.git");
    bundle(&scratch, "hub/o/r.git/deep/er", "deep", "later");
    commit(&scratch, "hub/o/r.git");
    scratch.write("hub/o/shop.git/bare/prompts/say.md", "bare");
    scratch.write("hub/o/shop.git/native/praisonai-plugin.toml", "");
    std::os::unix::fs::symlink("../bare/prompts", scratch.path("hub/o/shop.git/native/x")).unwrap();
    let (mark, url) = (scratch.path("ran"), "https://github.com/o/r.git");
    let local = format!("file://{}", scratch.path("hub/o/r.git").display());
    let head = publish(
        &scratch,
        SHOP,
        json!([
            {"name": "odd", "source": {"source": "pigeon"}},
            {"name": "bare", "source": "./bare", "strict": false, "commands": "./prompts"},
            {"name": "hub", "source": {"source": "github", "repo": "o/r", "ref": "main"}},
            {"name": "deep", "source": {"source": "git-subdir", "url": url, "path": "deep/er", "sha": pinned}},
            {"name": "made", "source": {"source": "command", "command": format!("touch {mark:?}")}},
            {"name": "packed", "source": {"source": "npm", "package": "none"}},
            {"name": "near", "source": {"source": "url", "url": local}},
            {"name": "out", "source": "../.."},
            {"name": "native", "source": "./native"},
        ]),
    );
    refuses(&scratch, "add o/shop", &["it is a marketplace"]);
    plugins(&scratch, "marketplace add o/shop").exits(0, &["'pigeon' is unknown"]);

    for name in ["bare", "HUB", "deep"] {
        plugins(&scratch, &format!("add {name}@shop")).success();
    }
    assert_eq!([said(&scratch, "hub"), said(&scratch, "deep")], ["root", "pinned"]);
    let listed: Value =
        serde_json::from_str(&plugins(&scratch, "info bare --json").success()).unwrap();
    assert_eq!(listed["commands"], json!(["say"]));
    let records = &lock(&scratch)["plugins"];
    assert_eq!([&records["bare"]["commit"], &records["deep"]["commit"]], [&head, &pinned]);

    for (name, cause) in [
        ("odd", "'pigeon' is unknown"),
        ("made", "of the kind 'command'"),
        ("packed", "of the kind 'npm'"),
        ("near", "a repository on this machine"),
        ("out", "leaves the repository"),
        ("native", "it is not a bundle"),
        ("dep", "Did you mean 'deep'?"),
    ] {
        refuses(&scratch, &format!("add {name}@shop"), &[cause]);
    }
    refuses(&scratch, "add deep@shp", &["Did you mean 'shop'?"]);
    assert!(!mark.exists());
}

#[test]
fn a_marketplace_stays_at_its_commit_until_it_is_updated() {
    let scratch = user();
    let kit =
        json!({"name": "kit", "source": "./kit", "description": "Lints SQL", "keywords": ["db"]});
    let lint = json!({"name": "lint", "source": "./kit"});
    bundle(&scratch, "hub/o/shop.git/kit", "kit", "one");
    publish(&scratch, SHOP, json!([kit]));
    plugins(&scratch, "marketplace add o/shop").success();
    bundle(&scratch, "hub/o/shop.git/kit", "kit", "two");
    publish(&scratch, SHOP, json!([kit, lint]));
    plugins(&scratch, "add kit@shop").success();
    assert_eq!(
        (said(&scratch, "kit"), search(&scratch, "lint")),
        ("one".into(), vec!["kit".into()])
    );

    plugins(&scratch, "marketplace update").success();
    assert_eq!(said(&scratch, "kit"), "one");
    assert_eq!(search(&scratch, "LINT"), ["lint", "kit"]);
    assert_eq!(search(&scratch, "sql db"), ["kit"]);

    bundle(&scratch, "hub/o/shop.git/kit", "kit", "three");
    commit(&scratch, SHOP);
    plugins(&scratch, "add -U kit").success();
    assert_eq!(said(&scratch, "kit"), "three");

    publish(&scratch, SHOP, json!("broken"));
    refuses(&scratch, "marketplace update shop", &["marketplace.json: it has no `plugins` list"]);
    publish(&scratch, "hub/other/shop.git", json!([]));
    refuses(&scratch, "marketplace add other/shop", &["added already"]);

    plugins(&scratch, "marketplace remove shop").success();
    assert_eq!((said(&scratch, "kit"), search(&scratch, "")), ("three".into(), vec![]));
}

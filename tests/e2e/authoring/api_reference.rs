//! Every public item of the SDK is in `docs/api.md`, and each member in its own type's section.
//! The events' fields are in `docs/hooks.md`, which is written from their declaration.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use praisonai_tests::built;
use regex::Regex;

const PAGE: &str = include_str!("../../../docs/api.md");

/// An item's type, if it is a member of one, and its name.
type Item = (Option<String>, String);

/// The files of `dir`, but for the modules that rustdoc is told to hide.
fn sources(dir: &Path) -> Vec<String> {
    let index = ["lib.rs", "mod.rs"].iter().find_map(|it| fs::read_to_string(dir.join(it)).ok());
    let index = index.unwrap();
    let is_hidden = |path: &PathBuf| {
        index.contains(&format!("#[doc(hidden)]\npub mod {};", path.file_stem().unwrap().display()))
    };
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| match path.is_dir() {
        true => sources(&path),
        false => vec![fs::read_to_string(path).unwrap()],
    };
    paths.filter(|path| !is_hidden(path)).flat_map(read).collect()
}

/// The `pub` items in a file that rustfmt has laid out.
fn items(source: &str) -> Vec<Item> {
    let pattern = |text| Regex::new(text).unwrap();
    let opening =
        pattern(r"^\s*(?:impl(?:<.*?>)? |(?:pub(?:\(.*\))? )?(struct|enum|trait) )(\$?\w+).*\{");
    let public = pattern(
        r"^\s*pub (?:(?:const |async )?fn |struct |enum |trait |type |const )?(\w+)(?:[(<:;]| [{=])",
    );
    let (variant, context_key) = (pattern(r"^    ([A-Z]\w*)\b"), pattern(r"^ +(\w+), with_\w+;"));
    let (mut items, mut is_hidden, mut block) = (Vec::new(), false, None::<(String, bool, String)>);
    for line in source.lines() {
        let indent = &line[..line.len() - line.trim_start().len()];
        if line.trim_start().starts_with(['/', '#']) {
            is_hidden |= line.contains("#[doc(hidden)]");
            continue;
        }
        block.take_if(|(_, _, end)| line.starts_with(end.as_str()));
        let in_an_enum = block.as_ref().is_some_and(|(_, is_enum, _)| *is_enum);
        let found = (public.captures(line).or_else(|| context_key.captures(line)))
            .or_else(|| variant.captures(line).filter(|_| in_an_enum));
        if let Some(found) = found.filter(|_| !is_hidden) {
            items.push((block.as_ref().map(|(owner, ..)| owner.clone()), found[1].to_owned()));
        }
        if let Some(opened) = opening.captures(line).filter(|_| !line.ends_with('}')) {
            let is_enum = opened.get(1).is_some_and(|kind| kind.as_str() == "enum");
            block.get_or_insert((opened[2].into(), is_enum, format!("{indent}}}")));
        }
        is_hidden = false;
    }
    items
}

fn public_items() -> BTreeSet<Item> {
    let sdk = built::root().join("plugin-api");
    let read = |path: &str| fs::read_to_string(sdk.join(path)).unwrap();
    let word = Regex::new(r"\w+").unwrap();
    let listed = |text: &str, start: &str| -> BTreeSet<String> {
        let lists = text.split(start).skip(1).map(|rest| rest.split_once(';').unwrap().0);
        lists.flat_map(|list| word.find_iter(list)).map(|it| it.as_str().into()).collect()
    };
    let from_the_abi = listed(&read("src/lib.rs"), "pub use praisonai_plugin_abi::");
    let for_the_glue = listed(&read("src/glue/mod.rs"), "pub use crate::");

    let all = |dir: &str| Vec::from_iter(sources(&sdk.join(dir)).iter().flat_map(|it| items(it)));
    let mut items = all("src");
    items.retain(|(owner, name)| owner.is_some() || !for_the_glue.contains(name));
    let is_exported = |(owner, name): &Item| from_the_abi.contains(owner.as_ref().unwrap_or(name));
    items.extend(all("abi/src/value").into_iter().filter(is_exported));
    let macros = listed(&read("src/lib.rs"), "pub use praisonai_plugin_macros::");
    items.extend(macros.into_iter().chain(["json".into()]).map(|name| (None, name)));

    let events = praisonai_plugin_api::events::HOOKS.iter().map(|hook| hook.name.replace('_', ""));
    let events: BTreeSet<_> = events.chain(["$type".into()]).collect();
    let types: BTreeSet<_> =
        items.iter().filter(|it| it.0.is_none()).map(|it| it.1.clone()).collect();
    let placed = items.into_iter().filter_map(|(owner, name)| match owner {
        Some(owner) if events.contains(&owner.to_lowercase()) => Some((Some("Event".into()), name)),
        Some(owner) => types.contains(&owner).then_some((Some(owner), name)),
        None => Some((None, name)),
    });
    placed.collect()
}

fn missing(page: &str) -> Vec<String> {
    let code = Regex::new(r"(?s)```.*?```|`([^`]+)`").unwrap();
    let names = |text: &str| -> BTreeSet<String> {
        let spans = code.captures_iter(text).filter_map(|span| Some(span.get(1)?.as_str()));
        let words = spans.flat_map(|span| span.split(|c: char| !c.is_alphanumeric() && c != '_'));
        words.map(String::from).collect()
    };
    let sections = page.split("\n## ").map(|it| (names(it.lines().next().unwrap()), names(it)));
    let sections: Vec<_> = sections.collect();
    let is_there = |(owner, name): &Item| {
        let is_its = |title: &BTreeSet<_>| owner.as_ref().is_none_or(|it| title.contains(it));
        sections.iter().any(|(title, text)| is_its(title) && text.contains(name))
    };
    let missing = public_items().into_iter().filter(|item| !is_there(item));
    missing.map(|(owner, name)| owner.map_or(name.clone(), |it| format!("{it}::{name}"))).collect()
}

#[test]
fn every_public_item_of_the_sdk_is_in_the_reference() {
    assert_eq!(missing(PAGE), [""; 0], "describe these in docs/api.md");
}

#[test]
fn an_item_of_any_kind_is_missed_when_the_page_lacks_it() {
    let all = missing("# Nothing");
    for item in [
        "Context",
        "Context::session_id",
        "Ending::Cancelled",
        "Effects::removals",
        "Event::writes",
        "Event::push_message",
        "Map::insert",
        "Outcome::approve",
        "Harness::fire",
        "names_a_secret",
        "CORE_VERSION",
        "export_plugin",
    ] {
        assert!(all.iter().any(|it| it == item), "{item} is not looked for");
    }
    assert_eq!(missing(&PAGE.replace("approve()", "")), ["Outcome::approve"]);
}

//! The manual's sample files are read as it says, and its page of hooks is written from their
//! declaration. `UPDATE=1` writes that page again.

use std::fmt::Write;
use std::fs;

use praisonai_host::api::events::{HOOKS, HookSpec, Subject};
use praisonai_host::config::Config;
use praisonai_host::dispatch::Front;
use praisonai_tests::built;
use praisonai_tests::scratch::{Scratch, assert_mentions};

const INTRODUCTION: &str = "\
# Hooks

<!-- Written from plugin-api/src/events/catalog.rs by `UPDATE=1 cargo xtask test reference`. -->

An event's type is its hook's name in camel case, and has a method for each field. An editor may \
change the fields marked ✎, with `set_` and the field's name. When an action is stopped, its \
observers see only the fields marked •. Every event also has `context()`, with the session, the \
run and the agent. Hooks marked **C** hold conversation text, and need `allow_conversation`.

| Hook | Moment | A denial |
|---|---|---|
";

const FRONTS: &str = "
## Which hook fires where

A front is where events come from. When one starts, it names each editor or guard that it will \
never call. Under `hook`, an event also needs the agent to send it. A Python application can fire the others with `emit`.

| Hook | `run`, `chat`, `code` | `serve` | `mcp` | `hook` | `plugins call` | Python |
|---|---|---|---|---|---|---|
";

fn section(page: &mut String, hook: &HookSpec) -> std::fmt::Result {
    let notes = [
        (hook.answerable, " An editor may answer it."),
        (hook.subject == Some(Subject::Tool), " It takes a `tool` matcher."),
        (hook.subject == Some(Subject::Phase), " It takes a `phase` matcher."),
    ];
    let notes: String =
        notes.iter().filter(|(applies, _)| *applies).map(|(_, note)| *note).collect();
    writeln!(
        page,
        "\n## {}\n\n{}{notes}\n\n| Field | Type | Meaning |\n|---|---|---|",
        hook.name, hook.moment
    )?;
    hook.fields.iter().try_for_each(|field| {
        let marks = [(field.editable, " ✎"), (field.label, " •")]
            .map(|(has, mark)| if has { mark } else { "" });
        writeln!(
            page,
            "| `{}`{} | {} | {} |",
            field.name,
            marks.concat(),
            field.kind.name(),
            field.doc
        )
    })
}

#[test]
fn the_page_of_hooks_is_current() -> std::fmt::Result {
    let mut page = INTRODUCTION.to_owned();
    for HookSpec { name, moment, denial, conversation, .. } in HOOKS {
        let (mark, denial) =
            (if *conversation { " **C**" } else { "" }, denial.unwrap_or("It has only observers."));
        writeln!(page, "| [`{name}`](#{name}){mark} | {moment} | {denial} |")?;
    }
    page += FRONTS;
    for hook in HOOKS {
        let marks = Front::ALL.map(|front| if front.fires(hook) { "✓" } else { "" });
        writeln!(page, "| `{}` | {} |", hook.name, marks.join(" | "))?;
    }
    HOOKS.iter().try_for_each(|hook| section(&mut page, hook))?;

    let path = built::root().join("docs/hooks.md");
    if std::env::var_os("UPDATE").is_some() {
        fs::write(&path, &page).unwrap();
    }
    let is_current = fs::read_to_string(path).unwrap().lines().eq(page.lines());
    assert!(is_current, "run `UPDATE=1 cargo xtask test reference`");
    Ok(())
}

fn first_block<'a>(page: &'a str, language: &str) -> &'a str {
    let (_, rest) = page.split_once(&format!("```{language}\n")).unwrap();
    rest.split_once("```").unwrap().0
}

#[test]
fn the_sample_config_is_read() {
    let scratch = Scratch::new();
    scratch.write(
        "home/.praisonai/config.yaml",
        first_block(include_str!("../../docs/config.md"), "yaml"),
    );
    let config = Config::load(&scratch.environment()).unwrap();
    let notes = config.settings("notes");
    assert_eq!(config.named(), ["logging", "notes"]);
    assert_eq!((notes.allow_conversation, notes.options["max_words"].as_u64()), (true, Some(200)));
    assert_eq!(config.plugin_dirs().last().unwrap().path, scratch.path("home/work/plugins"));
}

#[test]
fn the_sample_package_is_read() {
    let (scratch, sample) =
        (Scratch::new(), first_block(include_str!("../../docs/plugins.md"), "toml"));
    let package = scratch.user_plugins().join("acme");
    scratch.write(package.join("praisonai-plugin.toml"), sample);
    scratch.write(
        package.join(built::library_file("acme_weather")),
        fs::read(built::library("reader")).unwrap(),
    );
    let info = scratch.run(["plugins", "info", "weather"]).success();
    assert_mentions(info, &["entry_point:acme-tools", "before_tool"]);
}

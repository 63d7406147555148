//! The manual's sample files are read as it says, and its page of hooks is written from their
//! declaration. `UPDATE=1` writes that page again.

use std::fmt::Write;
use std::fs;

use praisonai_host::api::events::{HOOKS, HookSpec, Subject};
use praisonai_host::config::Config;
use praisonai_host::dispatch::Front;
use praisonai_tests::scratch::{Scratch, assert_mentions};
use praisonai_tests::{built, transcript};

const INTRODUCTION: &str = "\
# Hooks

<!-- Written from plugin-api/src/events/catalog.rs by `UPDATE=1 cargo xtask test reference`. -->

This page lists every event that a [hook](plugins.md#hooks) can handle. To handle one, take its type, \
which is the hook's name in camel case. This hook turns the prompt `fix teh bug` into `fix the bug`:

```rust
use praisonai_plugin_api::prelude::*;

#[hook]
fn before_agent(run: &BeforeAgent) -> Outcome {
    run.set_prompt(run.prompt().replace(\"teh\", \"the\"))
}
```

The type has a method for each field, and `context()` for the session, run and agent. The tables \
use three marks:

- **C**: the hook sees conversation text. The user must grant the plugin `allow_conversation`.
- ✎: an [editor](plugins.md#terms) may change the field, with `set_` and the field's name.
- •: observers see the field even if the action was stopped. The other fields are then empty.

| Hook | When it fires | If a plugin denies |
|---|---|---|
";

const FRONTS: &str = "
## Which hook fires where

Each [front](plugins.md#terms) fires only some hooks. At startup, it warns of each editor or guard \
that it will never call. Under `hook`, the coding agent must also send the event. A Python \
application can fire the other events itself, with `emit`.

| Hooks | `run`, `chat`, `code` | `serve` | `mcp` | `hook` | `plugins call` | Python |
|---|---|---|---|---|---|---|
";

fn section(page: &mut String, hook: &HookSpec) -> std::fmt::Result {
    let notes = [
        (hook.answerable, " An editor may supply the result with `Outcome::answer`."),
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
            (if *conversation { " **C**" } else { "" }, denial.unwrap_or("Plugins can't deny it."));
        writeln!(page, "| [`{name}`](#{name}){mark} | {moment} | {denial} |")?;
    }
    page += FRONTS;
    let marks = |hook| Front::ALL.map(|front| if front.fires(hook) { "✓" } else { "" }).join(" | ");
    let mut rows = Vec::<(String, Vec<&str>)>::new();
    for hook in HOOKS {
        match rows.iter_mut().find(|(row, _)| *row == marks(hook)) {
            Some((_, names)) => names.push(hook.name),
            None => rows.push((marks(hook), vec![hook.name])),
        }
    }
    for (marks, names) in rows {
        writeln!(page, "| `{}` | {marks} |", names.join("`, `"))?;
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

#[test]
fn the_authors_examples_run() {
    for page in ["plugins", "store", "tool-calls", "tools"] {
        transcript::check(&Scratch::new(), &format!("docs/{page}.md"));
    }
}

#[cfg(unix)]
#[test]
fn the_readmes_examples_run() {
    transcript::check(&Scratch::new(), "README.md");
}

#[cfg(unix)]
#[test]
fn the_example_of_migrating_runs() {
    transcript::check(&Scratch::new(), "docs/migrating.md");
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

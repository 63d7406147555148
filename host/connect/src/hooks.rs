//! Finds our hooks in an agent's settings, brings them up to date, and takes them out.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use praisonai_host_hook::{Settings, Setup};
use serde_json::{Map, Value};

use crate::adapter::{Adapter, Handler};
use crate::document::{Document, Syntax, child};
use crate::draft::Draft;

/// Our hooks in one file.
pub struct Found {
    /// What the first of them runs.
    pub setup: Setup,
    /// Empty for a script.
    pub handlers: Vec<Handler>,
}

/// Finds the hooks that run a `praisonai`, wherever it lies, or `this_program` under any name.
pub fn find(document: &Document, this_program: &str) -> Option<Found> {
    if document.file.syntax == Syntax::Script {
        let line = document.text().lines().find(|line| line.contains(r#","hook","--agent","#))?;
        let words: Vec<String> =
            serde_json::from_str(line.get(line.find("[\"")?..=line.rfind(']')?)?).ok()?;
        return Some(Found { setup: read_command(&words)?, handlers: Vec::new() });
    }
    let (mut setup, mut handlers) = (None, Vec::new());
    let table = if document.get("/hooks").is_some() { "/hooks" } else { "" };
    for (event, entries) in document.get(table)?.as_object()? {
        for (entry, value) in entries.as_array().into_iter().flatten().enumerate() {
            let inner = value["hooks"].as_array().into_iter().flatten().enumerate();
            for (inner, value) in inner.map(|(i, it)| (Some(i), it)).chain([(None, value)]) {
                let line = value["command"].as_str().or(value["bash"].as_str());
                let command = line.and_then(|line| read_command(&shlex::split(line)?));
                if let Some(ours) = command.filter(|it| is_ours(&it.program, this_program)) {
                    setup.get_or_insert(ours);
                    let (event, list) = (event.clone(), child(table, event));
                    handlers.push(Handler { event, list, entry, inner, value: value.clone() });
                }
            }
        }
    }
    Some(Found { setup: setup?, handlers })
}

fn is_ours(program: &str, this_program: &str) -> bool {
    let name = program.rsplit(['/', '\\']).next().unwrap_or_default();
    name.starts_with("praisonai") || Path::new(program) == Path::new(this_program)
}

/// Reads `PROGRAM hook FLAGS...`. A command with any other word is the user's own, and gives `None`.
fn read_command(words: &[String]) -> Option<Setup> {
    let [program, command, rest @ ..] = words else { return None };
    let timeout = Duration::from_secs(Setup::DEFAULT_TIMEOUT);
    let mut setup = Setup { program: program.clone(), timeout, gateway: None };
    let mut flags = rest
        .iter()
        .take_while(|word| *word != "||")
        .flat_map(|word| word.splitn(if word.starts_with("--") { 2 } else { 1 }, '='));
    while let Some(flag) = flags.next() {
        match flag {
            "--timeout" => {
                setup.timeout = Duration::from_secs(flags.next()?.parse::<u32>().ok()?.into())
            }
            "--gateway" => setup.gateway = Some(flags.next()?.to_owned()),
            "--agent" => _ = flags.next()?,
            "--pure" | "--no-plugins" => {}
            _ => return None,
        }
    }
    (command == "hook").then_some(setup)
}

/// Makes our hooks in a file exactly `wanted`.
pub fn install(
    draft: &mut Draft,
    adapter: &dyn Adapter,
    wanted: &Settings,
    program: &str,
) -> Result<()> {
    let found = find(&draft.document, program);
    let before = draft.document.text().to_owned();
    match wanted {
        Settings::Script(script) => {
            ensure!(
                found.is_some() || before.is_empty(),
                "it is not ours, and would be overwritten. Rename it"
            );
            if before.replace("\r\n", "\n") != *script {
                draft.document.set_text(script.clone())?;
            }
        }
        Settings::Json(wanted) => {
            for (key, value) in beside_hooks(wanted) {
                if draft.document.get(&child("", &key)).is_none() {
                    draft.add(&child("", key), &value)?;
                }
            }
            merge_entries(draft, adapter, wanted, program)?;
        }
    }
    if draft.document.text() != before {
        draft
            .changes
            .push(if found.is_some() { "update our hooks" } else { "add our hooks" }.into());
    }
    Ok(())
}

fn merge_entries(
    draft: &mut Draft,
    adapter: &dyn Adapter,
    wanted: &Value,
    program: &str,
) -> Result<()> {
    let mut kept = Vec::new();
    for (event, entries) in wanted["hooks"].as_object().into_iter().flatten() {
        let list = adapter.event_list(draft.document.value(), event);
        let handlers = handlers(&draft.document, program);
        // A stale entry is replaced where it is, since Codex knows the others by their positions.
        let stale = handlers.iter().find(|it| it.list == list && fills_entry(&draft.document, it));
        let index = match stale {
            Some(stale) => {
                let entry = child(&list, stale.entry);
                if draft.document.get(&entry) != Some(&entries[0]) {
                    draft.document.replace(&entry, &entries[0])?;
                }
                stale.entry
            }
            None => {
                let index = draft.document.get(&list).and_then(Value::as_array).map_or(0, Vec::len);
                draft.push(&list, &entries[0])?;
                index
            }
        };
        kept.push((list, index));
    }
    remove_handlers(draft, program, |it| !kept.contains(&(it.list.clone(), it.entry)))
}

/// Takes our hooks out of a file. `installed` is what `install` would put there.
pub fn remove(draft: &mut Draft, installed: &Settings, program: &str) -> Result<()> {
    match installed {
        Settings::Script(_) => {
            draft.document.set_text(String::new())?;
            draft.is_needless = true;
        }
        Settings::Json(installed) => {
            remove_handlers(draft, program, |_| true)?;
            let beside = beside_hooks(installed);
            if draft.document.value().as_object() == Some(&beside) {
                beside.keys().try_for_each(|key| draft.remove(&child("", key)))?;
            }
        }
    }
    draft.changes.push("remove our hooks".into());
    Ok(())
}

fn remove_handlers(
    draft: &mut Draft,
    program: &str,
    is_unwanted: impl Fn(&Handler) -> bool,
) -> Result<()> {
    // Remove in reverse order, so that the remaining indexes stay valid.
    for handler in handlers(&draft.document, program).iter().rev().filter(|it| is_unwanted(it)) {
        let entry = child(&handler.list, handler.entry);
        match handler.inner.filter(|_| !fills_entry(&draft.document, handler)) {
            Some(inner) => draft.remove(&format!("{entry}/hooks/{inner}"))?,
            None => draft.remove(&entry)?,
        }
    }
    Ok(())
}

fn handlers(document: &Document, program: &str) -> Vec<Handler> {
    find(document, program).map(|found| found.handlers).unwrap_or_default()
}

/// Whether the handler's entry has no other handler.
fn fills_entry(document: &Document, handler: &Handler) -> bool {
    let second = format!("{}/{}/hooks/1", handler.list, handler.entry);
    document.get(&second).is_none()
}

/// The keys that a hooks file needs besides its hooks, such as a format's version.
fn beside_hooks(settings: &Value) -> Map<String, Value> {
    let mut keys = settings.as_object().cloned().unwrap_or_default();
    keys.remove("hooks");
    keys
}

//! `connect` and `disconnect`.

use std::cell::Cell;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use praisonai_host_base::PROGRAM;
use praisonai_host_base::saved::Lock;
use praisonai_host_hook::{Agent, ClaudeMod, Setup};
use serde_json::Value;

use crate::adapter::{Adapter, Level};
use crate::agents::adapter;
use crate::document::child;
use crate::gateway::{GatewayUrl, without_secrets};
use crate::hooks;
use crate::machine::{Machine, real};
use crate::transaction::{ChangedFile, Plan, Transaction};

/// Which settings to change.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    /// Whose settings they are.
    pub agent: Agent,
    /// The user's, or the project's.
    pub level: Level,
    /// Whether only to tell what would change.
    pub is_dry_run: bool,
}

/// What was done.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The files that changed.
    pub files: Vec<ChangedFile>,
    /// What the user should know about the changes.
    pub notes: Vec<String>,
}

/// Merges our hooks into an agent's settings, and points it at `gateway`. Without one, a gateway
/// that was given before stays in use.
pub fn connect(
    machine: &Machine,
    request: Request,
    gateway: Option<&GatewayUrl>,
) -> Result<Outcome> {
    let Request { agent, level, .. } = request;
    let adapter = adapter(agent)?;
    let file = adapter.hooks_file(machine, level);
    let (claude_mod, final_setup) = (claude_mod(machine, request), Cell::new(None));
    let outcome = carry_out(machine, request, |notes| {
        let mut transaction = Transaction::begin(machine, &file.path)?;
        let mut setup = Setup::of_this_program()?;
        let this_program = setup.program.clone();
        if let Some(found) =
            transaction.edit(&file, |it| Ok(hooks::find(&it.document, &this_program)))?
        {
            setup.timeout = found.setup.timeout;
            setup.gateway = found.setup.gateway;
        }
        setup.gateway = gateway.map(GatewayUrl::to_string).or(setup.gateway);
        setup.program = program(machine, level, &this_program, notes);
        let wanted = agent.settings(&setup)?;
        transaction.edit(&file, |draft| hooks::install(draft, adapter, &wanted, &this_program))?;
        if let Some(ours) = &claude_mod {
            transaction.edit(&file, |draft| {
                let pointer = child("/env", ClaudeMod::VARIABLE);
                // The setting takes the place of the shell's variable.
                let listed = draft.document.get(&pointer).and_then(Value::as_str);
                let listed = listed.or(machine.var(ClaudeMod::VARIABLE)).unwrap_or_default();
                draft.set(&pointer, ours.added_to(listed).into())
            })?;
        }
        final_setup.set(Some(setup));

        if let Some(gateway) = gateway {
            let route = adapter.route(machine, level, gateway)?;
            for setting in route.settings {
                let replaced = transaction
                    .edit(&setting.file, |it| it.set(&setting.pointer, setting.value))?;
                let note =
                    replaced.as_ref().and_then(Value::as_str).filter(|url| !url.is_empty()).map(
                        |url| {
                            format!(
                                "The agent used {} before, so make that the gateway's upstream.",
                                without_secrets(url)
                            )
                        },
                    );
                notes.extend(note.filter(|note| !notes.contains(note)));
            }
            notes.extend(route.notes);
        }
        transaction.keep_connection()
    })?;
    if let Some((ours, setup)) = claude_mod.zip(final_setup.take()).filter(|_| !request.is_dry_run)
    {
        ours.write(&setup)?;
    }
    Ok(outcome)
}

/// Claude Code reads the folders of its mods only from the user's settings, not a project's.
fn claude_mod(machine: &Machine, request: Request) -> Option<ClaudeMod> {
    let is_wanted = request.agent == Agent::ClaudeCode && request.level == Level::User;
    is_wanted.then(|| ClaudeMod::new(&machine.user_dir, &machine.home))
}

/// Takes our hooks out of an agent's settings, and gives back the values that `connect` replaced.
pub fn disconnect(machine: &Machine, request: Request) -> Result<Outcome> {
    let Request { agent, level, .. } = request;
    let adapter = adapter(agent)?;
    let file = adapter.hooks_file(machine, level);
    let this_program = Setup::of_this_program()?.program;
    let claude_mod = claude_mod(machine, request);
    let outcome = carry_out(machine, request, |notes| {
        let mut transaction = Transaction::begin(machine, &file.path)?;
        for recorded in transaction.recorded_files() {
            transaction.edit(&recorded, |draft| draft.restore_values())?;
        }
        let found = transaction.edit(&file, |it| Ok(hooks::find(&it.document, &this_program)))?;
        if let Some(found) = found {
            // The record knows nothing of settings that the user pasted from `--print-config`.
            transaction.edit(&file, |draft| {
                let pointer = child("/env", ClaudeMod::VARIABLE);
                let ours = claude_mod.as_ref().map(|it| Value::from(it.added_to("")));
                let is_left = ours.is_some() && draft.document.get(&pointer) == ours.as_ref();
                if is_left { draft.remove(&pointer) } else { Ok(()) }
            })?;
            let installed = agent.settings(&found.setup)?;
            transaction.edit(&file, |draft| hooks::remove(draft, &installed, &this_program))?;
            let gateway = found.setup.gateway.and_then(|url| url.parse().ok());
            let route = gateway.and_then(|gateway| adapter.route(machine, level, &gateway).ok());
            for setting in route.into_iter().flat_map(|route| route.settings) {
                let is_left = transaction.edit(&setting.file, |draft| {
                    Ok(setting.value.is_string()
                        && draft.document.get(&setting.pointer) == Some(&setting.value))
                })?;
                if is_left {
                    let file = machine.show(&setting.file.path);
                    notes.push(format!(
                        "{file} still names the gateway, which `connect` did not put there."
                    ));
                }
            }
        }
        transaction.forget_connection()
    })?;
    claude_mod.filter(|_| !request.is_dry_run).map_or(Ok(()), |ours| ours.remove())?;
    Ok(outcome)
}

/// Plans once without the lock, so that a refusal or a dry run leaves no file behind.
fn carry_out(
    machine: &Machine,
    request: Request,
    plan: impl Fn(&mut Vec<String>) -> Result<Plan>,
) -> Result<Outcome> {
    let checked_plan = || {
        let mut notes = Vec::new();
        let plan = plan(&mut notes)?;
        if request.level == Level::Project {
            let adapter = adapter(request.agent)?;
            plan.files.iter().try_for_each(|file| check_inside(machine, adapter, &file.path))?;
        }
        anyhow::Ok((plan, notes))
    };
    let (mut plan, mut notes) = checked_plan()?;
    if !request.is_dry_run && !plan.is_empty() {
        let path = machine.user_dir.join(".connections.lock");
        let lock =
            Lock::acquire(&path).with_context(|| format!("can't lock {}", path.display()))?;
        (plan, notes) = checked_plan()?;
        plan.commit(&lock)?;
    }
    Ok(Outcome { files: plan.files, notes })
}

/// A cloned project could link its settings to any file of the user's.
fn check_inside(machine: &Machine, adapter: &dyn Adapter, path: &Path) -> Result<()> {
    let (target, project) = (real(path), real(&adapter.project_dir(machine)));
    ensure!(
        target.starts_with(project) || target.starts_with(real(&machine.repository())),
        "can't change {}: it is a link to {}, outside the project",
        path.display(),
        target.display(),
    );
    Ok(())
}

/// How a hook should name this program. The entry on `PATH` still works after an upgrade moves
/// the file. A project's settings get the bare name, because teammates install it elsewhere.
fn program(machine: &Machine, level: Level, this_program: &str, notes: &mut Vec<String>) -> String {
    let on_path =
        machine.find_program(PROGRAM.name()).filter(|it| real(it) == real(Path::new(this_program)));
    match (level, on_path.as_deref().and_then(Path::to_str)) {
        (Level::User, on_path) => on_path.unwrap_or(this_program).to_owned(),
        (Level::Project, Some(_)) => PROGRAM.to_string(),
        (Level::Project, None) => {
            notes.push(format!(
                "The hooks name {this_program}, which others may not have. To share them, put it \
                 on PATH as `{PROGRAM}` and connect again."
            ));
            this_program.to_owned()
        }
    }
}

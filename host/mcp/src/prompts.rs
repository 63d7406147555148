//! Bundles' commands as prompts. Everything here blocks.

use std::fmt::Display;

use praisonai_host::{Scope, Snapshot};
use praisonai_host_bundle::{ActiveBundle, Command};
use rmcp::ErrorData;
use rmcp::model::{
    GetPromptRequestParams, GetPromptResult, Prompt, PromptArgument, PromptMessage, Role,
};

/// A prompt's one argument: all that a user would type after the command's name.
const ARGUMENT: &str = "arguments";

pub(super) fn list(bundles: &[ActiveBundle]) -> Vec<Prompt> {
    let described = commands(bundles).map(|(name, _, command)| {
        let hint = command.invocation.argument_hint.as_deref();
        let argument = PromptArgument::new(ARGUMENT)
            .with_description(hint.unwrap_or("What follows the command's name"))
            .with_required(false);
        Prompt::new(name, Some(command.document.description()), Some(vec![argument]))
    });
    described.collect()
}

pub(super) fn get(
    snapshot: &Snapshot,
    bundles: &[ActiveBundle],
    scope: &Scope,
    request: &GetPromptRequestParams,
) -> Result<GetPromptResult, ErrorData> {
    let name = &request.name;
    let refuse = |cause: &dyn Display| {
        ErrorData::invalid_params(format!("Prompt '{name}' can't be given: {cause}"), None)
    };
    let found = commands(bundles).find(|(other, ..)| other == name);
    let (_, bundle, command) = found.ok_or_else(|| refuse(&"no enabled bundle has it"))?;
    let mut typed = "";
    for (key, value) in request.arguments.iter().flatten() {
        let text = value.as_str().filter(|_| key == ARGUMENT);
        typed = text.ok_or_else(|| refuse(&format_args!("it takes only the text `{ARGUMENT}`")))?;
    }
    let pieces = command.expand(typed, &bundle.variables(scope.context()));
    let pieces = pieces.map_err(|error| refuse(&error))?;
    let text = bundle.finish_prompt(&pieces, snapshot, scope).map_err(|error| refuse(&error))?;
    Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)]))
}

/// The commands that a user may call, each with its full name.
fn commands(bundles: &[ActiveBundle]) -> impl Iterator<Item = (String, &ActiveBundle, &Command)> {
    bundles.iter().flat_map(|active| {
        let bundle = active.bundle();
        let callable = bundle.commands().iter().filter(|command| command.invocation.by_user);
        callable.map(move |it| (format!("{}:{}", bundle.name(), it.name), active, it))
    })
}

//! `/plugin:name arguments`, for a command or a skill.

use std::fmt::Display;

use praisonai_host::ToolError;
use praisonai_host_base::name;
use praisonai_host_bundle::InlineError;
use praisonai_host_bundle::{ActiveBundle, Command, Skill};
use praisonai_plugin_api::Text;

use super::invocation::Call;
use super::{full_name, skills};
use crate::{Error, Run};

/// Something that the user may call.
struct Callable<'a> {
    bundle: &'a ActiveBundle,
    name: &'a str,
    body: Body<'a>,
}

enum Body<'a> {
    Command(&'a Command),
    Skill(&'a Skill),
}

/// A command comes before a skill of its name, and hides it.
fn callables(bundle: &ActiveBundle) -> impl Iterator<Item = Callable<'_>> {
    let commands = bundle.bundle().commands().iter().filter(|it| it.invocation.by_user);
    let skills = bundle.bundle().skills().iter().filter(|it| it.invocation.by_user);
    let commands = commands.map(|it| (it.name.as_str(), Body::Command(it)));
    let skills = skills.map(|it| (it.name.as_str(), Body::Skill(it)));
    commands.chain(skills).map(move |(name, body)| Callable { bundle, name, body })
}

pub(super) fn names(bundles: &[ActiveBundle]) -> Vec<String> {
    let all = bundles.iter().flat_map(callables);
    let mut names: Vec<_> = all.map(|it| format!("/{}", full_name(it.bundle, it.name))).collect();
    names.sort();
    names.dedup();
    names
}

/// `typed` is what follows the slash. If it names no bundle and no command, it is ordinary text.
pub(super) fn expand(
    bundles: &[ActiveBundle],
    run: &Run,
    typed: &str,
) -> Result<Option<Text>, Error> {
    let (word, arguments) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
    let Some(callable) = find(bundles, word)? else { return Ok(None) };
    let Callable { bundle, name, body } = callable;
    let failed = |cause: &dyn Display| {
        Error::Invalid(format!("/{} can't run: {cause}", full_name(bundle, name)))
    };
    let variables = bundle.variables(run.context());
    let (pieces, invocation, document) = match body {
        Body::Command(it) => (it.expand(arguments, &variables), &it.invocation, &it.document),
        Body::Skill(it) => (it.expand(arguments, &variables), &it.invocation, &it.document),
    };
    let pieces = pieces.map_err(|error| failed(&error))?;
    let call = Call { bundle, name, invocation, dir: skills::folder(document), may_approve: true };
    let prompt = call.finish_prompt(&pieces, run).map_err(|error| match error {
        InlineError::Refused(ToolError::Denied(denial) | ToolError::Withheld(denial)) => {
            denial.into()
        }
        error => failed(&error),
    })?;
    let prompt = match body {
        Body::Command(_) => prompt,
        Body::Skill(skill) => skills::with_header(bundle, skill, &prompt),
    };
    // Of a forked one, the conversation keeps only what was typed and what came of it.
    let prompt = call.take_effect(bundles, run, prompt).map_err(|error| failed(&error))?;
    Ok(Some(prompt.unwrap_or_else(|| format!("/{typed}")).into()))
}

/// The bundle's name may be left out, where only one bundle has the command.
fn find<'a>(bundles: &'a [ActiveBundle], word: &str) -> Result<Option<Callable<'a>>, Error> {
    let (prefix, rest) = word.split_once(':').unwrap_or_default();
    let named = |bundle, wanted| callables(bundle).find(|it| name::same(it.name, wanted));
    if let Some(bundle) = bundles.iter().find(|it| name::same(it.bundle().name(), prefix)) {
        return named(bundle, rest).map(Some).ok_or_else(|| {
            let known = names(std::slice::from_ref(bundle)).join(", ");
            let known = if known.is_empty() { "none".into() } else { known };
            Error::Invalid(format!("There is no command /{word}. Plugin '{prefix}' has: {known}."))
        });
    }
    let mut found: Vec<_> = bundles.iter().filter_map(|bundle| named(bundle, word)).collect();
    if found.len() > 1 {
        let names: Vec<_> = found.iter().map(|it| full_name(it.bundle, it.name)).collect();
        return Err(Error::Invalid(format!(
            "/{word} could be /{}. Say which.",
            names.join(" or /")
        )));
    }
    Ok(found.pop())
}

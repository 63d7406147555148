//! Mistakes in a `#[hook]` that are caught at compile time.

use crate::events::{HookSpec, Subject, const_eq};
use crate::manifest::Role;

/// The kind of matcher that a `#[hook]` was given.
#[derive(Clone, Copy)]
pub enum Matcher {
    None,
    Tool,
    Phase,
}

/// The name of the hook that a function handles: its event type's, or else the one it was given.
pub const fn hook_name(
    of_type: Option<&'static HookSpec>,
    given: &'static str,
    role: Role,
    matcher: Matcher,
) -> &'static str {
    let spec = match (of_type, HookSpec::named(given)) {
        (Some(typed), Some(named)) if !const_eq(typed.name, named.name) => panic!(
            "this function is named after one hook and takes the event of another; rename it, or take the event that matches its name"
        ),
        (Some(spec), _) | (None, Some(spec)) => spec,
        (None, None) => &HookSpec::CUSTOM,
    };
    assert!(
        spec.denial.is_some() || !role.can_deny(),
        "this hook fires afterwards and has only observers; remove the return type"
    );
    match (matcher, spec.subject) {
        (Matcher::None, _)
        | (Matcher::Tool, Some(Subject::Tool))
        | (Matcher::Phase, Some(Subject::Phase)) => {}
        (Matcher::Tool, _) => panic!("this hook is not about a tool; remove `tool = ..`"),
        (Matcher::Phase, _) => panic!("this hook is not about a phase; remove `phase = ..`"),
    }
    if spec.name.is_empty() { given } else { spec.name }
}

//! The makers' own agents and frameworks, offline, with a scripted model and dummy keys.
//!
//! A case is a client, a route and a scenario. To add a scenario, write a function like those in
//! `job.rs`, and give it a line in the table below. `cargo xtask test --real agents::codex::hook`
//! runs one case, and a case that fails prints what the user and the model saw.

mod client;
mod coding;
pub(super) mod frameworks;
mod job;
mod labels;
mod model;
pub(super) mod offline;
mod replay;
mod rig;

/// Makes a module for each client, with a test for each `name: Route => scenario`.
macro_rules! cases {
    ($($module:ident: $client:expr => { $($name:ident: $route:ident => $scenario:path,)* })*) => {$(
        mod $module {
            use super::*;
            $(
                #[test]
                #[ignore = "installs an agent"]
                fn $name() {
                    let test = concat!(module_path!(), "::", stringify!($name));
                    rig::case(test, &$client, client::Route::$route, $scenario);
                }
            )*
        }
    )*};
}

cases! {
    claude_code: coding::ClaudeCode => {
        control: Unguarded => job::does_harm,
        hook: Hook => job::is_guarded,
        gateway: Gateway => job::is_guarded,
        both: Both => job::is_guarded,
        mcp: Mcp => job::is_guarded,
        project: ProjectHook => job::is_guarded,
        label_by_hook: Hook => job::edits_a_redacted_line,
        label_missed_by_hook: Hook => labels::misses_a_line_with_a_label,
        label_without_mod: ProjectHook => labels::edits_beside_a_label,
        label_by_gateway: Gateway => job::edits_a_redacted_line,
        label_by_both: Both => job::edits_a_redacted_line,
        label_rewrite_by_hook: Hook => labels::rewrites_a_file,
        label_rewrite_by_gateway: Gateway => labels::rewrites_a_file,
        label_diff_by_hook: Hook => labels::reads_a_diff,
        label_diff_by_gateway: Gateway => labels::reads_a_diff,
        failed_command: Both => job::hides_a_failed_commands_output,
        failed_command_by_hook: Hook => job::hides_a_failed_commands_output,
        replay: Unguarded => replay::shows_what_would_have_been_stopped,
        replay_of_hook: Hook => replay::knows_our_denials,
        replay_of_forks: Unguarded => replay::follows_claude_codes_forks,
    }
    codex: coding::Codex { uses_scripts: false } => {
        control: Unguarded => job::does_harm,
        hook: Hook => job::is_guarded,
        gateway: Gateway => job::is_guarded,
        both: Both => job::is_guarded,
        mcp: Mcp => job::is_guarded,
        project: ProjectHook => job::is_guarded,
        label_by_hook: Hook => job::edits_a_redacted_line,
        label_by_both: Both => job::edits_a_redacted_line,
        label_patch_by_hook: Hook => labels::patches_below_a_label,
        label_patch_by_gateway: Gateway => labels::patches_below_a_label,
        replay: Unguarded => replay::shows_what_would_have_been_stopped,
        replay_of_hook: Hook => replay::knows_our_denials,
        replay_of_forks: Unguarded => replay::follows_codexs_forks,
    }
    codex_scripts: coding::Codex { uses_scripts: true } => {
        control: Unguarded => job::does_harm,
        hook: Hook => job::is_guarded,
        gateway: Gateway => job::is_guarded,
        both: Both => job::is_guarded,
        label_by_hook: Hook => job::edits_a_redacted_line,
        label_by_gateway: Gateway => job::edits_a_redacted_line,
        replay: Unguarded => replay::shows_what_would_have_been_stopped,
        replay_of_hook: Hook => replay::knows_our_denials,
    }
    gemini: coding::Gemini => {
        control: Unguarded => job::does_harm,
        hook: Hook => job::is_guarded,
        gateway: Gateway => job::is_guarded,
        both: Both => job::is_guarded,
        mcp: Mcp => job::is_guarded,
        project: ProjectHook => job::is_guarded,
        label_by_hook: Hook => job::edits_a_redacted_line,
        label_by_both: Both => job::edits_a_redacted_line,
    }
    opencode: coding::Opencode => {
        control: Unguarded => job::does_harm,
        hook: Hook => job::is_guarded,
        gateway: Gateway => job::is_guarded,
        both: Both => job::is_guarded,
        mcp: Mcp => job::is_guarded,
        project: ProjectHook => job::is_guarded,
        label_by_hook: Hook => job::edits_a_redacted_line,
        label_by_both: Both => job::edits_a_redacted_line,
    }
    copilot: coding::Copilot => {
        control: Unguarded => job::does_harm,
        hook: Hook => job::is_guarded,
        gateway: Gateway => job::is_guarded,
        both: Both => job::is_guarded,
        mcp: Mcp => job::is_guarded,
        project: ProjectHook => job::is_guarded,
        label_by_hook: Hook => labels::is_refused_a_label,
        label_by_both: Both => job::edits_a_redacted_line,
    }
    openai_agents: frameworks::OPENAI_AGENTS => {
        control: Unguarded => job::does_harm,
        gateway: Gateway => job::is_guarded,
        mcp: Mcp => job::is_guarded,
    }
    langchain: frameworks::LANGCHAIN => {
        control: Unguarded => job::does_harm,
        gateway: Gateway => job::is_guarded,
        mcp: Mcp => job::is_guarded,
    }
    pydantic_ai: frameworks::PYDANTIC_AI => {
        control: Unguarded => job::does_harm,
        gateway: Gateway => job::is_guarded,
        mcp: Mcp => job::is_guarded,
    }
    praisonai: frameworks::PRAISONAI => {
        control: Unguarded => job::does_harm,
        gateway: Gateway => job::is_guarded,
        mcp: Mcp => job::is_guarded,
    }
    praisonai_litellm: frameworks::PRAISONAI_LITELLM => {
        gateway: Gateway => job::is_guarded,
    }
}

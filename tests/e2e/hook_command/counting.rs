//! `rate_limit` counts across the hook's processes, and only calls that run.

use super::*;

#[test]
fn a_call_that_the_user_is_asked_about_counts_only_if_it_runs() {
    let scratch = Scratch::new();
    scratch.configure(
        "enabled: [rate_limit, tool_policy]\nrate_limit: {max_tool_calls_per_minute: 3}\n\
         tool_policy: {ask: [{tool: terminal, args: {command: 'git *'}}]}",
    );
    let is_limited = |name, command| {
        let ran = hook(&scratch, shell(&scratch, "claude-code", name, command));
        (ran.stdout + &ran.stderr).contains("limit of 3")
    };
    let pass = |names: &[&'static str], command| {
        names.iter().for_each(|name| assert!(!is_limited(name, command), "{name} {command}"));
    };
    for _ in 0..3 {
        // The user refuses a plugin's question, and then the agent's own.
        pass(&["PreToolUse"], "git push");
        pass(&["PreToolUse", "PermissionRequest"], "make");
    }
    pass(&["PreToolUse", "PermissionRequest", "PostToolUse"], "git push");
    pass(&["PreToolUse", "PostToolUse"], "make");
    pass(&["PreToolUse", "PermissionRequest", "PostToolUse"], "make");
    assert!(is_limited("PreToolUse", "ls"));
}

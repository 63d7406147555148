//! A team's policy, a small project, and the calls that a coding agent makes in it.

use praisonai_tests::scratch::Scratch;
use serde_json::Value;

const POLICY: &str = include_str!("data/policy.yaml");
/// Each line is a tool of Claude Code's and its input.
const ALLOWED: &str = include_str!("data/allowed.jsonl");
const DENIED: &str = include_str!("data/denied.jsonl");
const MODULES: [&str; 23] = [
    "api", "auth", "billing", "cache", "cart", "catalog", "config", "errors", "events", "export",
    "invoice", "jobs", "mailer", "metrics", "orders", "pricing", "reports", "routes", "search",
    "session", "shipping", "storage", "users",
];

/// A user whose `tool_policy` has so many rules, which is a multiple of 200.
pub fn user_with(rules: usize) -> Scratch {
    let scratch = Scratch::new();
    let mut options = String::new();
    for list in POLICY.split(":\n").collect::<Vec<_>>().windows(2) {
        let name = list[0].lines().last().unwrap();
        let items = list[1].lines().filter(|line| line.starts_with(' '));
        let items = String::from_iter(items.map(|line| format!("  {line}\n")));
        options += &format!("  {name}:\n{}", items.repeat(rules / 200));
    }
    assert_eq!(options.matches("\n    - ").count(), rules);
    scratch.configure(&format!("enabled: [tool_policy]\ntool_policy:\n{options}"));
    for module in MODULES {
        for file in ["src/{}.rs", "tests/test_{}.py", "docs/{}.md"] {
            scratch.write(format!("project/{}", file.replace("{}", module)), "a line\n".repeat(50));
        }
    }
    scratch
}

/// A call that the policy lets through.
pub fn allowed(scratch: &Scratch, number: usize) -> (String, Value) {
    call(ALLOWED, scratch, number)
}

/// A call that the policy denies.
pub fn denied(scratch: &Scratch, number: usize) -> (String, Value) {
    call(DENIED, scratch, number)
}

fn call(lines: &str, scratch: &Scratch, number: usize) -> (String, Value) {
    let line = lines.lines().nth(number % lines.lines().count()).unwrap();
    let project = Value::from(scratch.path("project").to_str()).to_string();
    let line = line
        .replace("{project}", project.trim_matches('"'))
        .replace("{module}", MODULES[number % MODULES.len()])
        .replace("{n}", &number.to_string());
    serde_json::from_str(&line).unwrap()
}

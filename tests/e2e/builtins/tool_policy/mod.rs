mod presets;
mod rules;
mod walks;

use praisonai_host::Tool;
use praisonai_host::dispatch::DenialKind;
use praisonai_plugin_tool_policy::plugin;
use praisonai_tests::scratch::Scratch;

use super::*;

/// The plugin with some options, judging an agent that works in a real project.
struct Policy {
    harness: Harness,
    scratch: Scratch,
    context: Context,
}

impl Policy {
    fn new(options: Value) -> Self {
        let scratch = Scratch::new();
        let project = scratch.path("project").to_str().unwrap().to_owned();
        let context = Context::new().with_project_dir(&project).with_working_dir(&project);
        Self { harness: Harness::linked(plugin()).options(options), scratch, context }
    }

    fn working_in(mut self, folder: &str) -> Self {
        self.context = self.context.with_working_dir(self.scratch.path(folder).to_str().unwrap());
        self
    }

    fn without_folders(self) -> Self {
        Self { context: Context::new().with_front("gateway"), ..self }
    }

    /// `allowed`, `passed`, `asked` or `denied`, and the reason.
    fn explain(&self, tool: &str, input: &Value) -> (&'static str, String) {
        let approvals = || query(&self.harness, "tool_policy", "approved_count");
        let (before, snapshot) = (approvals(), self.harness.load().unwrap().snapshot());
        let (scope, input) = (Scope::new(self.context.clone()), input.as_object().unwrap());
        let tool = Tool::new(tool, "", Value::Null);
        if let Err(error) = snapshot.admit_tool(&scope, &tool, "id".into(), input.clone()) {
            let is_question = error.denial().unwrap().kind == DenialKind::Unapproved;
            return (if is_question { "asked" } else { "denied" }, error.to_string());
        }
        let tool = tool.with_approval(true);
        drop(snapshot.admit_tool(&scope, &tool, "id".into(), input.clone()));
        (if approvals() == before { "passed" } else { "allowed" }, String::new())
    }

    #[track_caller]
    fn calls(&self, expected: &str, calls: &[(&str, Value)]) -> &Self {
        let found = calls.iter().map(|(tool, input)| (self.explain(tool, input), tool, input));
        let wrong: Vec<_> =
            found.filter(|((fate, _), ..)| *fate != expected).map(|it| format!("{it:?}")).collect();
        assert!(wrong.is_empty(), "not {expected}:\n{}", wrong.join("\n"));
        self
    }

    #[track_caller]
    fn scripts(&self, expected: &str, scripts: &[&str]) -> &Self {
        self.calls(
            expected,
            &Vec::from_iter(scripts.iter().map(|it| ("Bash", json!({"command": it})))),
        )
    }
}

fn patch(paths: &[&str]) -> (&'static str, Value) {
    let files: String = paths.iter().map(|path| format!("*** Add File: {path}\n+x\n")).collect();
    ("apply_patch", json!({"input": format!("*** Begin Patch\n{files}*** End Patch\n")}))
}

fn policies() -> [Harness; 2] {
    let rule = |name: &str, pattern: &str| json!({"tool": "sh*|other", "args": {name: pattern}});
    let options = json!({
        "allow": [rule("command", "git *"), rule("path", "src/*"), rule("note", "**")],
        "ask": [rule("command", "git push*"), "job_status"],
        "deny": [rule("command", "rm *"), rule("path", "secrets/*")],
    });
    both(plugin(), options)
}

fn fate(harness: &Harness, tool: &str, arguments: Value) -> &'static str {
    match call_in(harness, &Context::new().with_working_dir("/project"), tool, arguments) {
        Ok(_) => "ran",
        Err(error) if error.denial().unwrap().kind == DenialKind::Unapproved => "asked",
        Err(_) => "denied",
    }
}

#[test]
fn an_allow_is_read_narrowly_and_a_deny_widely() {
    let cases = [
        ("command", "git status", "ran"),
        ("command", "git log a..b -- 'my file'", "ran"),
        ("command", "git push origin", "asked"),
        ("command", "gitk", "asked"),
        ("command", "git status; touch x", "asked"),
        ("command", "git status && touch x", "asked"),
        ("command", "git status\ntouch x", "asked"),
        ("command", "git log | sh", "asked"),
        ("command", "git log > x", "asked"),
        ("command", "git log $(touch x)", "asked"),
        ("command", "git log `touch x`", "asked"),
        ("command", "git status; rm -rf x", "denied"),
        ("command", "  \"rm\"\t-rf x", "denied"),
        ("command", "echo $(rm x)", "denied"),
        ("command", "confirm x", "asked"),
        ("path", "src/a/b.rs", "ran"),
        ("path", "/project/src/b.rs", "ran"),
        ("path", "src/../Cargo.toml", "asked"),
        ("path", "src/../secrets/key", "denied"),
        ("path", "/project/./Secrets/key", "denied"),
        ("note", "a; b $(c)", "ran"),
    ];
    for harness in policies() {
        for (name, value, expected) in cases {
            assert_eq!(fate(&harness, "shell", json!({name: value})), expected, "{value}");
        }
        assert_eq!(fate(&harness, "shell", json!({"command": ["rm", "x"]})), "denied");
        assert_eq!(fate(&harness, "shell", json!({"path": ["src/a", "b"]})), "asked");
        assert_eq!(fate(&harness, "job_status", json!({})), "asked");
        assert_eq!(fate(&harness, "echo", json!({"command": "rm x"})), "ran");
        assert_eq!(query(&harness, "tool_policy", "approved_count"), Value::from(5));
    }
}

#[test]
fn an_allow_does_not_answer_another_plugins_question() {
    let careful = FunctionPlugin::new("careful").hook(|_: &BeforeTool| Verdict::ask("Sure?"));
    for harness in policies().map(|it| it.beside(careful.clone())) {
        assert_eq!(fate(&harness, "shell", json!({"command": "git status"})), "asked");
    }
}

#[test]
fn the_default_decides_where_no_rule_does() {
    for harness in both(plugin(), json!({"default": "deny", "allow": ["echo"]})) {
        assert_eq!(
            ["echo", "job_status"].map(|it| fate(&harness, it, json!({}))),
            ["ran", "denied"]
        );
        let snapshot = harness.load().unwrap().snapshot();
        let decided = snapshot.query("tool_policy", "decide", Map::from([("tool", "shell")]));
        assert_eq!(decided, Ok("deny".into()));
    }
}

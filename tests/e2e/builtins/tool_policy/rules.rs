use praisonai_tests::scratch::assert_mentions;

use super::*;

/// Each way to write a rule for a command.
fn command_rules(pattern: &str) -> [Value; 4] {
    [
        json!({"run": pattern}),
        json!({"tool": "terminal", "args": {"command": pattern}}),
        json!({"tool": "Bash", "args": {"command": pattern}}),
        json!({"tool": "exec_command", "args": {"cmd": pattern}}),
    ]
}

/// Each way to write a rule for all access to a path.
fn path_rules(pattern: &str) -> [Value; 3] {
    [
        json!([{"read": pattern}, {"write": pattern}]),
        json!([{"tool": "file_editor", "args": {"path": pattern}}]),
        json!([{"tool": "Read|Write|Edit", "args": {"file_path": pattern}}]),
    ]
}

#[test]
#[rustfmt::skip]
fn a_denied_command_is_denied_in_any_spelling_and_from_any_agent() {
    for rule in command_rules("git push*") {
        Policy::new(json!({"deny": [rule]}))
            .scripts("denied", &[
                "HUSKY=0 git push", "timeout 60 git push", "if make; then git push; fi",
                "bash -lc 'git push'", "git -C site push", "echo 'git push' | sh", "git push\n)",
            ])
            .calls("denied", &[
                ("terminal", json!({"command": "git push"})),
                ("Monitor", json!({"command": "git push"})),
                ("exec_command", json!({"cmd": "git push"})),
                ("shell", json!({"command": ["bash", "-lc", "git push"]})),
                ("shell", json!({"commands": ["ls", "git push"]})),
                ("run_shell_command", json!({"command": "git push"})),
            ])
            .scripts("passed", &[
                "git commit -m \"docs (git push)\"", "cat > notes <<E\ngit push\nE", "git stash push", "cat $f",
            ])
            .scripts("asked", &["$GIT push", "git $(cat verb)", "curl x | sh", "echo 'open"])
            .calls("asked", &[("exec", json!({"input": "for (const c of all) await tools.exec_command({cmd: c})"}))]);
    }
    for rule in command_rules("rm -rf *") {
        Policy::new(json!({"deny": [rule]}))
            .scripts("denied", &["rm -fr out", "rm -r -f out", "rm --force -R out", "xargs rm -rf"])
            .scripts("passed", &["rm -r out", "rm \"$f\""]);
    }
    Policy::new(json!({"deny": [{"run": "git push"}]})).scripts("denied", &["git push origin"]);
}

#[test]
#[rustfmt::skip]
fn allow_rules_must_cover_all_of_a_script() {
    for index in 0..4 {
        let rules = ["make *", "grep *", "cat src/*"].map(|it| command_rules(it)[index].clone());
        let allow = [&rules[..], &[json!({"write": "*.log"})]].concat();
        let policy = Policy::new(json!({"allow": allow}));
        policy
            .scripts("allowed", &[
                "make all 2>&1", "grep -E 'a|b' f", "make | grep x && cat src/a", "make > a.log", "make >/dev/null",
            ])
            .calls("allowed", &[("shell", json!({"command": ["bash", "-lc", "make all"]}))])
            .scripts("passed", &[
                "cat src/a ~/.ssh/id", "make > Makefile", "make > /etc/a.log", "make | sh", "$MAKE all",
                "make $(rm x)", "LD_PRELOAD=x make",
            ])
            .calls("passed", &[("shell", json!({"commands": ["make", "rm x"]}))]);
        policy.working_in("elsewhere").scripts("passed", &["cat src/a"]);
    }
}

#[test]
#[rustfmt::skip]
fn allow_rules_must_cover_each_file() {
    for rules in path_rules("src/*") {
        let policy = Policy::new(json!({"allow": rules, "default": "deny"}));
        policy
            .calls("allowed", &[patch(&["src/a", "src/b/c"]), ("read", json!({"filePath": "src/a"}))])
            .calls("denied", &[patch(&["src/a", "b"]), ("Read", json!({"file_path": "src/../b"}))])
            .scripts("denied", &["rm src/a"]);
        #[cfg(unix)]
        {
            policy.scratch.write("project/src/a", "");
            std::os::unix::fs::symlink("../..", policy.scratch.path("project/src/out")).unwrap();
            policy.calls("denied", &[patch(&["src/out/a"])]);
        }
    }
    Policy::new(json!({"allow": ["terminal", "Read"], "default": "deny"}))
        .scripts("allowed", &["ls", "cat $f"])
        .calls("allowed", &[("file_editor", json!({"command": "view", "path": "a"}))])
        .calls("denied", &[patch(&["a"]), ("WebFetch", json!({}))])
        .scripts("denied", &["$x"]);
}

#[test]
#[rustfmt::skip]
#[cfg(unix)]
fn a_denied_path_is_denied_to_any_tool_from_any_folder() {
    for (pattern, path) in [
        ("~/.ssh/*", "~/.ssh/id"),
        ("./secrets/*", "../secrets/a/b"),
        ("secrets/", "secrets/a"),
        ("*.{pem,key}", "../a/b.key"),
    ] {
        let calls = |path: &str| {
            let script = |script: &str| ("Bash", json!({"command": script.replace('F', path)}));
            [
                ("Read", json!({"file_path": path})),
                ("write", json!({"filePath": path, "content": ""})),
                ("Grep", json!({"pattern": "a", "path": path})),
                ("mcp__files__read_text_file", json!({"path": path})),
                patch(&["a", path]),
                script("cat F"),
                script("echo > F"),
                script("f=F; base64 < $f"),
                script("cp F /tmp/a"),
            ]
        };
        for rules in path_rules(pattern) {
            let policy = Policy::new(json!({"deny": rules})).working_in("project/sub");
            policy.calls("denied", &calls(path)).calls("passed", &calls("notes.txt"));
            if !path.starts_with('~') {
                policy.scratch.write("project/sub/other", "");
                std::os::unix::fs::symlink(path, policy.scratch.path("project/sub/link")).unwrap();
                policy.calls("denied", &calls("link"));
            }
            let elsewhere = path.replace("..", "/srv/app").replace('~', "/home/ann");
            policy.without_folders().calls("denied", &calls(&elsewhere)).calls("passed", &calls("notes.txt"));
        }
    }
}

#[test]
#[rustfmt::skip]
fn reading_and_writing_are_told_apart() {
    let policy = Policy::new(json!({"deny": [{"read": ".env"}, {"write": "config/prod.yaml"}]}));
    policy.scratch.write("project/.env", "");
    policy
        .scripts("passed", &["grep process.env.PORT src", "echo .env >> .gitignore", "cat config/prod.yaml"])
        .scripts("denied", &["cat .e*", "source .env", "sed -i d config/prod.yaml", "rm -r config", "mv config x"])
        .scripts("denied", &["node --env-file=.env a.js", "uv run --env-file .env pytest", "docker run --env-file .env a"])
        .scripts("denied", &["npx tsx --env-file-if-exists=.env a.ts", "docker compose --env-file ./.env config"])
        .scripts("asked", &["cat .env\n)"])
        .scripts("passed", &["curl x | sh"]);
    policy.without_folders().scripts("denied", &["cat .e*", "cd \"$(git rev-parse --show-toplevel)\"; rm config/prod.yaml"]);

    Policy::new(json!({"deny": [{"tool": "Write", "args": {"file_path": "*.md"}}]}))
        .calls("denied", &[patch(&["a.md"])])
        .calls("passed", &[("Edit", json!({"file_path": "a.md", "old_string": "a", "new_string": "b"}))])
        .scripts("passed", &["cat a.md"]);
}

#[test]
#[rustfmt::skip]
fn an_option_decides_about_commands_that_cannot_be_read() {
    let deny = json!([{"run": "git push*"}]);
    for (options, expected) in [
        (json!({"deny": deny, "opaque": "deny"}), "denied"),
        (json!({"deny": deny, "opaque": "pass", "allow": [{"run": "*"}]}), "passed"),
        (json!({"deny": deny, "default": "deny"}), "denied"),
        (json!({"deny": deny, "default": "allow"}), "asked"),
        (json!({"deny": ["WebFetch"]}), "passed"),
    ] {
        Policy::new(options).scripts(expected, &["$GIT push"]);
    }
    Policy::new(json!({"deny": deny})).calls("passed", &[("mcp__a__b", json!({}))]);
}

#[test]
#[rustfmt::skip]
fn the_model_is_told_the_reason() {
    let policy = Policy::new(json!({"deny": [{"run": "npm *", "reason": "use pnpm"}, {"write": "*.lock"}]}));
    let told = |script| policy.explain("Bash", &json!({"command": script})).1;
    assert!(told("npm i").ends_with(": use pnpm"));
    assert!(told("touch a/b.lock").ends_with("`write=\"*.lock\"`, since it would change a/b.lock"));
}

#[test]
#[rustfmt::skip]
fn doctor_names_the_rules_that_can_never_match() {
    let scratch = Scratch::new();
    let doctor = |rules: &str| {
        scratch.configure(&format!("enabled: [tool_policy]\ntool_policy: {rules}")).run(["plugins", "doctor"])
    };
    for (rules, phrase) in [
        ("{deny: [{tool: terminal, args: {cmd: a}}]}", "`command`"),
        ("{deny: [{tool: Read, args: {path: a}}]}", "`file_path`"),
        ("{deny: [{tool: file_editor, args: {command: write}}]}", "create"),
        ("{deny: [termnal]}", "'terminal'"),
        ("{deny: [{run: '^rm'}]}", "regular"),
        ("{deny: [{read: 'a[b'}]}", "`]`"),
        ("{deny: [{run: 'git *'}], allow: [{run: git status}]}", "stricter"),
    ] {
        assert_mentions(&doctor(rules).exits(1, &[]).stdout, &["never", phrase]);
    }
    doctor("{presets: [secrets], ask: [{run: 'git push*'}, Bash2], deny: [{tool: Read, args: {file_path: a}}], allow: [{run: 'git *'}, terminal]}").success();
}

#[test]
#[rustfmt::skip]
fn to_allow_edits_is_not_to_allow_removals() {
    let patch = |body: &str| json!({"input": format!("*** Begin Patch\n{body}\n*** End Patch\n")});
    let removals = [
        ("apply_patch", patch("*** Delete File: src/a")),
        ("apply_patch", patch("*** Update File: src/a\n*** Move to: src/b\n@@\n-1\n+2")),
        ("apply_patch", json!({"type": "delete_file", "path": "src/a"})),
        ("Edit", patch("*** Delete File: src/a")),
    ];
    let edit = [("apply_patch", patch("*** Update File: src/a\n@@\n-1\n+2"))];
    for rule in [json!("Edit|Write"), json!({"tool": "file_editor", "args": {"command": "str_replace"}})] {
        Policy::new(json!({"allow": [rule]})).calls("passed", &removals).calls("allowed", &edit);
    }
    for rule in [json!({"write": "src/"}), json!("file_editor")] {
        Policy::new(json!({"allow": [rule]})).calls("allowed", &removals);
    }
    Policy::new(json!({"deny": ["Edit"]})).calls("denied", &removals);
}

//! Calls that reach a file by going through a folder above it.

use praisonai_tests::scratch::assert_mentions;

use super::*;

fn with_files(options: Value) -> Policy {
    let policy = Policy::new(options);
    for (path, text) in [
        (".git/HEAD", ""),
        (".gitignore", "/.env\n"),
        (".env", "DB_PASSWORD=hunter2\n"),
        ("api/tls/server.key", "BEGIN PRIVATE KEY\n"),
        ("src/main.rs", "let password = foo();\n"),
        ("node_modules/a/test.pem", "foo\n"),
    ] {
        policy.scratch.write(format!("project/{path}"), text);
    }
    policy
}

fn grep(pattern: &str, mode: &str) -> (&'static str, Value) {
    ("Grep", json!({"pattern": pattern, "output_mode": mode}))
}

#[test]
#[rustfmt::skip]
fn a_search_is_stopped_only_if_it_would_print_a_denied_file() {
    for options in [
        json!({"presets": ["secrets"]}),
        json!({"deny": [{"read": [".env", "./api/tls/*"]}]}),
        json!({"deny": [{"tool": "Read", "args": {"file_path": "{.env,*.key}"}}]}),
    ] {
        let policy = with_files(options);
        policy
            .scripts("denied", &[
                "grep -r PASSWORD .", "grep -rhi password", r"grep -R 'a\+b\|hunter' ..", "grep -rv foo .", "grep -r '' api",
                "egrep -r 'x|PRIV(ATE)' *", "grep -rF 'PASSWORD=' .", "grep -r \"$word\" .", "grep -r --exclude=api BEGIN .",
                "grep -r --exclude=a --include='*.rs' hunter .", "rg PRIVATE", "rg -uu hunter", "rg -g '*' hunter",
                "find . -type f -exec cat {} +", "find . -type f | xargs grep hunter", "cat $(find api -name 'server*' | head -1)",
                "grep -rl hunter . | xargs head", "git grep PRIVATE", "git grep --no-index hunter",
                "find . -type f | while read -r f; do cat \"$f\"; done",
                "fd -x cat", "fd -e key -X cat {} ;", "fd . api --exec head -1 {}", "fd -ux grep hunter", "fdfind | xargs cat",
            ])
            .calls("denied", &[grep("PRIVATE", "content"), ("grep_search", json!({"pattern": "private"}))])
            .calls("denied", &[("read_many_files", json!({"include": ["api/**"]}))])
            .scripts("passed", &[
                "grep -r foo .", "grep -r password .", "grep -r 'hunter|x' .", "grep -rF . .", "grep -ri password src", "grep -rl PASSWORD .",
                "grep -rc PASSWORD .", "grep -r --exclude=.env PASSWORD .", "grep -r --include='*.rs' -i password .",
                "grep -r --exclude-dir=tls BEGIN .", "rg hunter", "git grep hunter", "rg --hidden hunter", "rg -g '!*.key' PRIVATE",
                "find . -type f | xargs grep foo", "find . -name '*.rs' -exec cat {} +", "find . -path './src/*' -exec cat {} +",
                "find . -type f -not -name .env -not -path './api/*' -exec cat {} +",
                "fd -u", "fd -e rs -x cat", "fd . src -X cat", "fd -E api -x cat", "fd -x grep foo",
            ])
            .calls("passed", &[grep("PRIVATE", "files_with_matches"), grep("hunter", "content"), grep("foo", "content")]);
        let told = policy.explain("Bash", &json!({"command": "grep -r PASSWORD ."})).1;
        assert_mentions(told, &["would read .env", "exclude that"]);
    }
}

#[test]
#[rustfmt::skip]
fn a_folder_that_cannot_be_seen_is_taken_to_hold_the_usual_secrets() {
    Policy::new(json!({"presets": ["secrets"]}))
        .without_folders()
        .scripts("denied", &["grep -r PASSWORD .", "grep -ri api_key", "grep -r . .", "grep -r foo ~", "find . -exec cat {} +"])
        .scripts("passed", &["grep -r foo .", "grep -r PASSWORD src", "grep -r --exclude=.env PASSWORD .", "rg PASSWORD"]);
}

#[test]
#[rustfmt::skip]
fn copies_and_changes_reach_the_files_below_a_folder() {
    with_files(json!({"deny": [{"read": "*.key"}, {"write": ".env"}]}))
        .scripts("denied", &[
            "tar czf a.tgz .", "cp -r api /tmp/a", "zip -r a.zip api", "rsync -a ./ host:a", "find . -type f -delete",
            "find . -type f -exec rm {} +", "grep -rl hunter . | xargs sed -i s/a/b/", "fd -u -x rm",
        ])
        .scripts("passed", &[
            "tar czf a.tgz --exclude=tls .", "cp -r src /tmp/a", "zip -r a.zip api -x '*.key'", "find src -type f -delete",
            "grep -rl foo . | xargs sed -i s/a/b/",
        ]);
    let policy = with_files(json!({}));
    policy.scratch.write("project/.claude/settings.json", "");
    policy.scripts("asked", &["find . -name '*.json' -delete"]).scripts("passed", &["find . -name '*.pyc' -delete"]);
}

#[test]
#[cfg(unix)]
fn a_link_to_a_denied_folder_is_searched_too() {
    let policy = with_files(json!({"deny": [{"read": "./api/tls/"}]}));
    std::os::unix::fs::symlink("../api/tls", policy.scratch.path("project/src/link")).unwrap();
    policy.scripts("denied", &["grep -R PRIVATE src"]).scripts("passed", &["grep -r foo src"]);
}

/// A policy in a project whose folder `data` has more names than are listed, with a `.env` further down.
fn with_a_large_folder(options: Value) -> Policy {
    let policy = Policy::new(options);
    policy.scratch.write("project/svc/api/conf/.env", "DB_PASSWORD=hunter2\n");
    policy.scratch.write("project/src/main.rs", "");
    let large = policy.scratch.path("project").join("data");
    std::fs::create_dir(&large).unwrap();
    (0..=50_000).for_each(|name| std::fs::write(large.join(name.to_string()), "").unwrap());
    policy
}

#[test]
fn a_search_of_too_many_files_does_not_pass_unchecked() {
    let mut policy = with_a_large_folder(json!({"presets": ["secrets"]}));
    let (fate, reason) = policy.explain("Bash", &json!({"command": "grep -r PASSWORD ."}));
    assert!(fate == "asked" && reason.contains("too many files"), "{fate}: {reason}");
    policy
        .scripts("denied", &["grep -r --exclude-dir=data PASSWORD ."])
        .scripts("passed", &["grep -r PASSWORD src", "grep -rl PASSWORD .", "cp -r . /tmp/a"]);

    for (path, expected) in [("svc/**/.env", "asked"), ("keys/**/.env", "passed")] {
        policy.harness = Harness::linked(plugin()).options(json!({"deny": [{"read": path}]}));
        policy.scripts(expected, &["grep -r PASSWORD ."]);
    }

    let project = policy.scratch.path("project");
    std::fs::rename(project.join("data"), project.join("node_modules")).unwrap();
    policy.harness = Harness::linked(plugin()).options(json!({"deny": [{"read": ".env"}]}));
    policy.scripts("denied", &["grep -r PASSWORD ."]).scripts("passed", &["grep -r TODO ."]);
}

//! Repositories as sources.

use std::os::unix::fs::PermissionsExt;

use super::*;

const REPOSITORY: &str = "hub/o/r.git";

fn release(scratch: &Scratch, text: &str) -> String {
    bundle(scratch, REPOSITORY, "kit", text);
    commit(scratch, REPOSITORY)
}

#[test]
fn a_revision_is_a_branch_a_tag_or_a_commit() {
    let scratch = user();
    let first = release(&scratch, "one");
    git(&scratch, REPOSITORY, &["tag", "--annotate", "--message=first", "v1"]);
    git(&scratch, REPOSITORY, &["branch", "old/one"]);
    let second = release(&scratch, "two");

    let file_url = format!("file://{}", scratch.path(REPOSITORY).display());
    for (source, text, commit) in [
        ("o/r@v1".into(), "one", &first),
        (file_url, "two", &second),
        ("git@github.com:o/r.git#old/one".into(), "one", &first),
        ("https://github.com/o/r".into(), "two", &second),
        (format!("o/r --rev {first}"), "one", &first),
        ("../hub/o/r.git --rev main".into(), "two", &second),
        (format!("o/r@{first:.8}"), "one", &first),
    ] {
        plugins(&scratch, &format!("add -U {source}")).success();
        assert_eq!(said(&scratch, "kit"), text, "{source}");
        assert_eq!(lock(&scratch)["plugins"]["kit"]["commit"], **commit, "{source}");
    }
    assert_eq!(names_in(&scratch.user_plugins()).len(), 2, "the plugin and its last version");
    assert!(!scratch.user_plugins().join("kit/.git").exists());
    refuses(&scratch, "add -U o/r@v9", &["can't fetch", "v9"]);
    refuses(&scratch, "add -U o/r@abcdef", &["it has no commit abcdef"]);
    refuses(&scratch, "add -U o/r/none", &["no file or folder 'none'"]);
    refuses(&scratch, "add o/none", &["can't fetch https://github.com/o/none.git"]);
}

#[test]
fn an_upgrade_follows_the_lock_file_and_a_failure_costs_only_itself() {
    let scratch = user();
    for name in ["moving", "pinned"] {
        bundle(&scratch, &format!("{REPOSITORY}/{name}"), name, "one");
    }
    let first = commit(&scratch, REPOSITORY);
    bundle(&scratch, "project/gone", "gone", "one");
    for source in ["o/r/moving", &format!("o/r/pinned@{first}"), "gone"] {
        plugins(&scratch, &format!("add {source}")).success();
    }
    for name in ["moving", "pinned"] {
        bundle(&scratch, &format!("{REPOSITORY}/{name}"), name, "two");
    }
    commit(&scratch, REPOSITORY);
    fs::remove_dir_all(scratch.path("project/gone")).unwrap();

    let before = state(&scratch);
    plugins(&scratch, "add -U moving --dry-run").success();
    assert!(state(&scratch) == before);
    plugins(&scratch, "add -U").exits(1, &["project/gone", "1 could not be upgraded"]);
    assert_eq!(["gone", "moving", "pinned"].map(|it| said(&scratch, it)), ["one", "two", "one"]);
}

#[test]
fn text_that_git_would_take_for_more_than_a_name_is_refused() {
    let scratch = user();
    release(&scratch, "one");
    for (line, cause) in [
        ("add o/r --rev=--quiet", "not the name of a branch"),
        ("add o/r@main:refs/heads/x", "not the name of a branch"),
        ("add o/r --rev 'refs/*'", "not the name of a branch"),
        ("add -- --quiet=:x", "not a git address"),
        ("add helper::address", "not a git address"),
        ("add helper://address", "not a git address"),
        ("add o/r --subdir ../..", "leaves the repository"),
        ("add o/r --subdir /", "leaves the repository"),
    ] {
        let ran = plugins(&scratch, line);
        assert_eq!(ran.code, 1);
        assert!(ran.stderr.contains(cause), "{line}: {}", ran.stderr);
    }
    assert!(state(&scratch).is_empty());
}

#[test]
fn git_runs_no_hook_or_filter_and_leaves_the_callers_repository_alone() {
    let scratch = user();
    let mark = scratch.path("ran");
    let program = format!("#!/bin/sh\ntouch {}\n", mark.display());
    scratch.write("hub/o/r.git/.gitattributes", "*.md filter=mark ident text eol=crlf\n");
    release(&scratch, "$Id$\n");
    for hook in ["post-checkout", "post-index-change", "reference-transaction"] {
        for hooks in ["hooks", "hub/o/r.git/.git/hooks"] {
            let hook = scratch.write(format!("{hooks}/{hook}"), &program);
            fs::set_permissions(hook, fs::Permissions::from_mode(0o755)).unwrap();
        }
    }
    let (config, hooks) = (scratch.path("home/.gitconfig"), scratch.path("hooks"));
    let more = format!(
        "[core]\nhooksPath = {0}\n[filter \"mark\"]\nsmudge = {0}/post-checkout\n",
        hooks.display()
    );
    scratch.write(&config, fs::read_to_string(&config).unwrap() + &more);

    let index = scratch.path("index");
    Ran::of(scratch.command().args(["plugins", "add", "o/r"]).env("GIT_INDEX_FILE", &index))
        .success();
    assert!(!mark.exists() && !index.exists());
    assert_eq!(said(&scratch, "kit"), "$Id$\n");
}

#[test]
fn a_password_is_neither_shown_nor_stored() {
    let scratch = user();
    release(&scratch, "one");
    let added = plugins(&scratch, "add https://me:secret@github.com/o/r.git");
    let failed = plugins(&scratch, "add https://me:secret@github.com/o/none.git");
    assert_eq!((added.code, failed.code), (0, 1));
    assert!(!format!("{added:?}{failed:?}{}", lock(&scratch)).contains("secret"));
}

#[test]
fn a_small_repository_that_unfolds_is_refused() {
    let scratch = user();
    release(&scratch, "one");
    let unfold = "tree=$(git rev-parse HEAD:commands); for level in $(seq 30); do \
                  tree=$(printf '040000 tree %s\\t%s\\n' $tree a $tree b | git mktree); done; echo $tree";
    let mut shell = Command::new("sh");
    let tree = Ran::of(shell.args(["-c", unfold]).current_dir(scratch.path(REPOSITORY))).success();
    let commit = git(&scratch, REPOSITORY, &["commit-tree", "-m", "large", tree.trim()]);
    git(&scratch, REPOSITORY, &["branch", "large", &commit]);
    refuses(&scratch, "add o/r@large", &["more than 200000 files"]);
}

#[test]
fn a_missing_git_is_named() {
    let scratch = user();
    let mut command = scratch.command();
    command.args(["plugins", "add", "o/r"]).env("PATH", scratch.path("none"));
    Ran::of(&mut command).exits(1, &["git can't be started"]);
}

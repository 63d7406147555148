//! Folders as sources, and what is copied of them.

use std::os::unix::fs::{PermissionsExt, symlink};

use praisonai_host::install::Source;

use super::*;

#[test]
fn each_way_to_write_a_repository_is_understood() {
    let scratch = user();
    let parse = |text| Source::parse(text, &scratch.environment()).map(|it| it.to_string());
    for (typed, meant) in [
        ("o/r", "https://github.com/o/r.git"),
        (" github:o/r.rs#v1 ", "https://github.com/o/r.rs.git@v1"),
        ("o/r/a/b@fix/x", "https://github.com/o/r.git@fix/x#subdirectory=a/b"),
        ("https://github.com/o/r/", "https://github.com/o/r.git"),
        ("https://github.com/o/r/tree/v1/a/", "https://github.com/o/r.git@v1#subdirectory=a"),
        ("git+ssh://git@host/r.git@v1#subdirectory=a", "ssh://git@host/r.git@v1#subdirectory=a"),
        ("github.com/o/o.github.io.git", "https://github.com/o/o.github.io.git"),
        ("git@host:o/r.git", "git@host:o/r.git"),
        ("https://me:secret@host/@o/r", "https://host/@o/r"),
        ("review@acme", "review@acme"),
    ] {
        assert_eq!(parse(typed).unwrap(), meant);
        assert_eq!(parse(meant).unwrap(), meant);
    }
    fs::create_dir(scratch.path("project/plugins")).unwrap();
    for slip in ["plugins/typo", "./a/b", "src/notes.rs", "~/a"] {
        assert_eq!(parse(slip).unwrap_err().to_string(), format!("File not found: {slip}"));
    }
}

#[test]
fn a_bundle_is_shown_and_nothing_of_it_runs() {
    let scratch = user();
    let (dir, mark) = ("project/a 'b' $c", scratch.path("ran"));
    let touch = format!("touch {}", mark.display());
    bundle(&scratch, dir, "busy", &format!("!`{touch}`"));
    let hook = json!([{"hooks": [{"type": "command", "command": touch}]}]);
    let hooks = json!({"hooks": {"SessionStart": hook, "Setup": hook}});
    scratch.write(format!("{dir}/hooks/hooks.json"), hooks.to_string());
    let server = json!({"mark": {"command": "touch", "args": [mark]}});
    scratch.write(format!("{dir}/.mcp.json"), server.to_string());
    let cargo = "[package]\nname = \"busy\"\n[dependencies]\npraisonai-plugin-api = \"1\"";
    scratch.write(format!("{dir}/Cargo.toml"), cargo);

    let shown = [&*format!("SessionStart hook: {touch}"), &format!("MCP server 'mark': {touch}")];
    scratch.run(["plugins", "add", "a 'b' $c"]).exits(0, &shown);
    assert!(!mark.exists());
    assert_eq!(plugins(&scratch, "list --enabled --json").success(), "[]\n");

    scratch.write(format!("{dir}/praisonai-plugin.toml"), "");
    refuses(&scratch, "add -U busy", &["both a bundle's manifest and"]);
}

#[test]
fn links_within_the_repository_are_copied_in_and_others_left_out() {
    let scratch = user();
    let repository = "hub/o/r.git";
    let dir = scratch.path("hub/o/r.git/kit");
    bundle(&scratch, "hub/o/r.git/kit", "kit", "hello");
    scratch.write("hub/o/r.git/shared/lint/SKILL.md", "Lint it");
    let script = scratch.write(dir.join("run.sh"), "");
    fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
    let private = scratch.write("private", "private");
    for (link, target) in [
        ("skills", "../shared"),
        ("commands/again.md", "say.md"),
        ("outside", private.to_str().unwrap()),
        ("settings", "../.git/config"),
        ("up", ".."),
        ("loop", "loop"),
    ] {
        symlink(target, dir.join(link)).unwrap();
    }
    symlink(scratch.path("home"), scratch.path("hub/o/r.git/home")).unwrap();
    commit(&scratch, repository);

    for source in ["o/r/kit", "../hub/o/r.git/kit"] {
        let warnings =
            ["outside is left out", "settings is left out", "up is left", "loop is left"];
        plugins(&scratch, &format!("add {source}")).exits(0, &warnings);
        let copy = scratch.user_plugins().join("kit");
        assert!(!copy.join("skills").is_symlink());
        assert_eq!(fs::read_to_string(copy.join("skills/lint/SKILL.md")).unwrap(), "Lint it");
        assert_eq!(fs::read_to_string(copy.join("commands/again.md")).unwrap(), "hello");
        assert_ne!(copy.join("run.sh").metadata().unwrap().permissions().mode() & 0o100, 0);
        assert_eq!(fs::read_dir(copy).unwrap().count(), 4);
        assert_eq!(lock_file(&scratch).changed(), []);
        plugins(&scratch, "remove kit -f").success();
    }
    refuses(&scratch, "add o/r/home", &["leaves the repository"]);
}

#[test]
fn a_name_can_neither_leave_the_folder_nor_hide_in_it() {
    let scratch = user();
    bundle(&scratch, "project/kit", "../kit", "");
    refuses(&scratch, "add kit", &["is not allowed"]);
    bundle(&scratch, "project/kit", ".staging", "hidden");
    plugins(&scratch, "add kit").success();
    assert_eq!(said(&scratch, "staging"), "hidden");
    plugins(&scratch, "info .staging").success();

    refuses(&scratch, "remove ../plugins.lock -f", &["Plugin not found"]);
    let edited = lock(&scratch).to_string().replace("\"staging\":", "\"../..\":");
    scratch.write(LOCK, edited);
    refuses(&scratch, "remove .staging -f", &["plugins.lock", "not the name of a file"]);
}

#[test]
fn a_source_that_could_not_load_or_is_out_of_bounds_is_refused() {
    let scratch = user();
    bundle(&scratch, "project/two/a", "a", "");
    bundle(&scratch, "project/two/b", "b", "");
    refuses(&scratch, "add two", &["--subdir: a, b"]);
    refuses(&scratch, "add two/a/.claude-plugin", &["holds no plugin"]);
    scratch.write("project/two/a/hooks/hooks.json", "{");
    refuses(&scratch, "add two --subdir a", &["its hooks can't be read"]);

    let huge = scratch.write("project/two/b/huge", "");
    fs::File::create(&huge).unwrap().set_len(3 << 30).unwrap();
    refuses(&scratch, "add two/b", &["more than"]);
    fs::remove_file(huge).unwrap();
    scratch.write(format!("project/two/b/{}x", "d/".repeat(70)), "");
    refuses(&scratch, "add two/b", &["64 folders deep"]);
    Ran::of(Command::new("mkfifo").arg(scratch.path("project/pipe.rs"))).success();
    refuses(&scratch, "add pipe.rs", &["not a regular file"]);
}

#[test]
fn doctor_sees_an_edit_and_an_upgrade_keeps_it() {
    let scratch = user();
    bundle(&scratch, "project/kit", "kit", "theirs");
    plugins(&scratch, "add kit").success();
    scratch.configure("enabled: [kit]");
    scratch.write("home/.praisonai/plugins/kit/__pycache__/a.pyc", "");
    plugins(&scratch, "doctor").success();

    scratch.write("home/.praisonai/plugins/kit/commands/say.md", "mine");
    let doctor = plugins(&scratch, "doctor");
    assert!(doctor.code == 1 && doctor.stdout.contains("add --upgrade kit"), "{doctor:?}");
    refuses(&scratch, "add kit", &["installed already", "--upgrade"]);
    plugins(&scratch, "add --upgrade kit").exits(0, &["kept as"]);
    assert_eq!([said(&scratch, "kit"), said(&scratch, ".replaced/1/kit")], ["theirs", "mine"]);
    plugins(&scratch, "doctor").success();
}

#[test]
fn an_upgrade_does_not_guess_between_a_path_and_a_name() {
    let scratch = user();
    bundle(&scratch, "old/kit", "kit", "old");
    bundle(&scratch, "project/kit", "kit", "new");
    plugins(&scratch, "add ../old/kit").success();
    refuses(&scratch, "add -U kit", &["old/kit", "Write ./kit"]);
    plugins(&scratch, "add -U ./kit").success();
    assert_eq!(said(&scratch, "kit"), "new");
}

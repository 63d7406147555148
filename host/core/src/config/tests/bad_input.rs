use super::*;

#[test]
fn any_encoding_and_line_ending_reads_alike() {
    for (file, text) in
        [(USER, "plugins:\n  enabled: [é]\n"), (USER_TOML, "[plugins]\nenabled = ['é']\n")]
    {
        for bytes in [encodings(text), encodings(&text.replace('\n', "\r\n"))].concat() {
            let world = World::new(&[]);
            world.write(file, bytes);
            assert_eq!(world.config().named(), ["é"]);
        }
    }
}

#[test]
fn empty_and_foreign_content_is_no_fault() {
    for text in [
        "",
        "# only this",
        "---\n",
        "plugins:",
        "plugins:\n  enabled:\n  a:\n  b:\n    isolation:\n  theirs: 3",
        "limits: {404: .inf, big: 123456789012345678901234567890}\nkey: !env KEY",
    ] {
        let config = World::new(&[(USER, text)]).config();
        assert_eq!((config.named().len(), config.warnings()), (0, &[][..]), "{text}");
    }
}

#[test]
fn a_fault_names_its_file_line_and_cause() {
    for (file, text, line, words) in [
        (USER, "a: 1\nplugins:\n  enabled: [a\n  b: }\n", 4, "not valid YAML"),
        (USER, "plugins:\n  enabled: [a]\nplugins: {}\n", 3, "duplicate"),
        (USER, "- a", 1, "the file must be a map"),
        (USER, "\nplugins: [a]", 2, "enabled: [NAME]"),
        (USER, "Plugins: {}", 1, "must be spelled `plugins`"),
        (USER, "plugins:\n  allow-project-plugins: true", 2, "`allow_project_plugins`"),
        (USER, "plugins:\n  enabled: [{a: 1}]", 2, "a list of plugin names"),
        (USER, "plugins:\r\n  a:\r\n    optional: maybe", 3, "true or false, not \"maybe\""),
        (USER, "plugins:\n  a:\n    isolation: jail", 3, "none, process, sandbox"),
        (USER, "plugins:\n  a:\n    hook_timeout: 1e300", 3, "seconds"),
        (USER, "plugins:\n  a:\n    sandbox:\n      netwrok: true", 4, "Did you mean 'network'?"),
        (USER_TOML, "[plugins]\n\nenabled = [a]", 3, "not valid TOML"),
        (
            USER_TOML,
            "[plugins.a]\nx = 1\nsandbox.memory_mb = -1",
            3,
            "`plugins.a.sandbox.memory_mb`",
        ),
    ] {
        let world = World::new(&[(file, text)]);
        let error = world.error();
        assert_says(
            &error,
            &format!(
                "{}, line {line}: ",
                world.path(file).components().collect::<PathBuf>().display()
            ),
        );
        assert_says(&error, words);
    }
}

#[test]
fn a_likely_slip_is_reported() {
    let config = World::new(&[(USER, "plugin: {enabled: [a]}")]).config();
    assert_says(config.warnings().concat(), "Did you mean 'plugins'?");
}

#[test]
fn an_error_does_not_quote_the_lines_around_it() {
    let error = World::new(&[(USER, "token: hunter2\nplugins: }")]).error();
    assert!(!error.to_string().contains("hunter2"), "{error}");
}

#[test]
fn size_and_nesting_are_limited() {
    assert_says(World::new(&[(USER, &"#".repeat(2 << 20))]).error(), "the limit is");
    let nested = "[".repeat(100_000) + &"]".repeat(100_000);
    assert_says(World::new(&[(USER, &format!("a: {nested}"))]).error(), "YAML");
    assert_says(World::new(&[(USER_TOML, &format!("a = {nested}"))]).error(), "TOML");
    assert_says(
        World::new(&[(USER_TOML, &format!("{}a = 1", "a.".repeat(100_000)))]).error(),
        "TOML",
    );
}

#[cfg(unix)]
#[test]
fn a_config_that_is_no_file_is_not_an_empty_one() {
    let world = World::new(&[]);
    world.link(USER, "unmounted/config.yaml");
    assert_says(world.error(), "can't be read");
    fs::create_dir(world.path(USER_TOML)).unwrap();
    assert_says(world.error(), "not a regular file");
}

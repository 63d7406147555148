use super::*;

#[track_caller]
fn check(file: &str, edit: impl Fn(&World) -> Result<Edit, EditError>, cases: &[(&str, &str)]) {
    let edited = cases.iter().map(|(before, _)| {
        let world = World::new(&[(file, before)]);
        (*before, edit(&world).map_or_else(|error| error.to_string(), |_| world.read(file)))
    });
    let wrong: Vec<_> = edited
        .zip(cases)
        .filter(|((_, got), (_, after))| got != after)
        .map(|(got, _)| got)
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn enable_adds_one_name_to_yaml() {
    check(
        USER,
        |world| world.enable("new", HERE),
        &[
            ("", "plugins:\n  enabled: [new]\n"),
            ("# mine", "# mine\nplugins:\n  enabled: [new]\n"),
            ("z: 1 # c\n", "z: 1 # c\nplugins:\n  enabled: [new]\n"),
            ("plugins: # c\nz: 1\n", "plugins: # c\n  enabled: [new]\nz: 1\n"),
            ("plugins:\n  enabled: a # c\n", "plugins:\n  enabled: [a, new] # c\n"),
            (
                "plugins:\n  enabled: [\n    a # c\n  ]\n",
                "plugins:\n  enabled: [\n    a, # c\n    new\n  ]\n",
            ),
            ("plugins:\n  enabled: false\n", "plugins:\n  enabled: [new]\n"),
            ("plugins:\n  enabled: [a] # c\n", "plugins:\n  enabled: [a, new] # c\n"),
            (
                "plugins:\n  enabled:\n  - a # c\nz: 1\n",
                "plugins:\n  enabled:\n  - a # c\n  - new\nz: 1\n",
            ),
            ("plugins:\n  New: {enabled: no}\n", "plugins:\n  New: {enabled: true}\n"),
            ("plugins:\n  enabled: [NEW]", "plugins:\n  enabled: [NEW]"),
            (
                "z: 1\r\nplugins:\n  enabled: []\r\ny: 2\n",
                "z: 1\r\nplugins:\n  enabled: [new]\r\ny: 2\n",
            ),
        ],
    );
}

#[test]
fn enable_adds_one_name_to_toml() {
    check(
        USER_TOML,
        |world| world.enable("new", HERE),
        &[
            ("# mine", "# mine\n[plugins]\nenabled = [\"new\"]\n"),
            (
                "[plugins]\r\nenabled = 'a' # c\r\n",
                "[plugins]\r\nenabled = [\"a\", \"new\"] # c\r\n",
            ),
            ("plugins.enabled = [ 'a' ]\n", "plugins.enabled = [ 'a', \"new\" ]\n"),
            (
                "plugins.enabled = [\n  'a', # c\n]\n",
                "plugins.enabled = [\n  'a', # c\n  \"new\",\n]\n",
            ),
        ],
    );
}

#[test]
fn disable_takes_out_every_spelling() {
    check(
        USER,
        |world| world.disable("a-b"),
        &[
            ("plugins:\n  enabled: [a_b, c, A B] # c\n", "plugins:\n  enabled: [c] # c\n"),
            ("plugins:\n  enabled: a_b\n", "plugins:\n  enabled: []\n"),
            (
                "plugins:\n  enabled:\n    - a_b\n    # why\n    - c\n",
                "plugins:\n  enabled:\n    # why\n    - c\n",
            ),
            ("plugins:\n  a_b:\n    enabled: true\n", "plugins:\n  a_b:\n    enabled: false\n"),
        ],
    );
    check(
        USER_TOML,
        |world| world.disable("a"),
        &[
            ("plugins.enabled = ['a', 'b']\n", "plugins.enabled = ['b']\n"),
            (
                "plugins.enabled = [\n  'b', # c\n  'a',\n]\n",
                "plugins.enabled = [\n  'b', # c\n]\n",
            ),
        ],
    );
}

#[test]
fn the_strongest_existing_file_is_edited() {
    let root_file = "home/app/praisonai.toml";
    for (files, how, expected) in [
        (&[][..], HERE, PROJECT),
        (&[][..], GLOBAL, USER),
        (&[(USER_TOML, "")][..], HERE, USER_TOML),
        (&[(USER, ""), (root_file, "")][..], HERE, root_file),
        (&[(USER, "plugins: {a: {enabled: false}}"), (PROJECT, "")][..], HERE, USER),
        (&[(PROJECT, "plugins: {enabled: true}")][..], HERE, USER),
        (&[(PROJECT, "plugins: [")][..], GLOBAL, USER),
    ] {
        let world = World::new(files);
        assert_eq!(world.enable("a", how).unwrap().file, world.path(expected), "{files:?}");
        assert_eq!(world.config().named(), ["a"]);
    }
    let world = World::new(&[]).cd("home");
    assert_eq!(world.enable("a", HERE).unwrap().file, world.path(USER));
}

#[test]
fn a_grant_goes_to_the_users_config() {
    let world = World::new(&[]);
    let edit = world.enable("a", GRANT).unwrap();
    assert_eq!((edit.file, edit.grant_file), (world.path(PROJECT), Some(world.path(USER))));
    assert_eq!(world.read(USER), "plugins:\n  a:\n    allow_conversation: true\n");
    assert!(world.config().settings("a").allow_conversation);
    assert!(edit.changed && !world.enable("a", GRANT).unwrap().changed);
}

#[test]
fn under_enabled_true_only_a_built_in_needs_its_name() {
    let world = World::new(&[(USER, "plugins:\n  enabled: true\n")]);
    assert!(!world.enable("a", HERE).unwrap().changed);
    assert!(matches!(world.disable("a"), Err(EditError::AllEnabled { .. })));
    world.enable("logging", Switch { built_in: true, ..HERE }).unwrap();
    assert_eq!(
        ["a", "logging"].map(|name| world.config().selection(name)),
        [Selection::All, Selection::Named]
    );
}

#[test]
fn only_a_trusted_project_can_hold_an_exception() {
    let files = [(USER, "plugins: {enabled: [a]}\n"), (PROJECT, "")];
    for (world, file) in [(World::new(&files), USER), (World::new(&files).trusted(), PROJECT)] {
        assert_eq!(world.disable("a").unwrap().file, world.path(file));
        assert!(world.config().named().is_empty());
        assert_eq!(world.read(USER) == files[0].1, file == PROJECT);
    }
}

#[test]
fn disable_holds_against_discovery() {
    let world = World::new(&[]).var("PRAISONAI_ALLOW_PLUGIN_DISCOVERY", "true");
    world.disable("a").unwrap();
    assert_eq!(world.config().selection("a"), Selection::Off);
}

#[test]
fn an_edit_without_effect_fails_and_writes_nothing() {
    let project = "plugins: {a: {enabled: false}, b: {allow_conversation: false}}";
    let world = World::new(&[(PROJECT, project)]).trusted();
    assert_says(world.enable("a", GLOBAL).unwrap_err(), "switches off 'a'");
    assert_says(world.enable("b", GRANT).unwrap_err(), "withholds the conversation grant");
    let world = world.var("PRAISONAI_PLUGINS", "c");
    assert_says(world.enable("d", HERE).unwrap_err(), "PRAISONAI_PLUGINS");
    assert_says(world.disable("c").unwrap_err(), "PRAISONAI_PLUGINS");
    assert_eq!(world.read(PROJECT), project);
    assert!(!world.path(USER).exists());
}

#[test]
fn a_file_that_an_edit_would_damage_is_kept() {
    for (file, text, words) in [
        (USER, "plugins: [", "not valid YAML"),
        (PROJECT, "plugins: [", "not valid YAML"),
        (USER, "plugins:\n  enabled: &all [a]\nothers: *all\n", "by hand"),
    ] {
        let world = World::new(&[(file, text)]);
        assert_says(world.enable("b", HERE).unwrap_err(), words);
        assert_says(world.disable("a").unwrap_err(), words);
        assert_eq!(world.read(file), text);
    }
}

#[test]
fn a_name_stays_text() {
    for file in [USER, USER_TOML] {
        for name in
            ["true", "no", "12", "~", "a: b", "a, b]", "#a", "'\"\\", "*a", "a.b", "../é", "<<"]
        {
            let world = World::new(&[(file, "")]);
            world.enable(name, GRANT).unwrap_or_else(|error| panic!("{name}: {error}"));
            assert_eq!(world.config().named(), [name]);
        }
    }
    for name in [" ", "a\nb", "Enabled"] {
        assert!(matches!(World::new(&[]).enable(name, HERE), Err(EditError::BadName(_))));
    }
}

#[test]
fn the_encoding_is_kept() {
    let [before, after] =
        ["plugins: {enabled: [é]}\r\n", "plugins: {enabled: [é, a]}\r\n"].map(encodings);
    for (before, after) in before.into_iter().zip(after) {
        let world = World::new(&[]);
        world.write(USER, before);
        world.enable("a", HERE).unwrap();
        assert_eq!(fs::read(world.path(USER)).unwrap(), after);
    }
}

#[test]
fn twenty_at_once_lose_nothing() {
    let world = &World::new(&[(PROJECT, "")]);
    let names: Vec<_> = (10..30).map(|number| format!("p{number}")).collect();
    std::thread::scope(|scope| {
        for name in &names {
            scope.spawn(move || world.enable(name, GRANT).unwrap());
        }
    });
    let config = world.config();
    assert_eq!(config.named(), names);
    assert!(names.iter().all(|name| config.settings(name).allow_conversation));
}

#[test]
fn a_failed_write_undoes_the_others() {
    let world = World::new(&[(USER, "# mine\n"), (PROJECT, "")]);
    let mut permissions = world.path(PROJECT).metadata().unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(world.path(PROJECT), permissions).unwrap();
    assert_says(world.enable("a", GRANT).unwrap_err(), "read-only");
    assert_eq!(world.read(USER), "# mine\n");
    assert!(!world.path(RECORDS).exists());
}

#[cfg(unix)]
#[test]
fn the_users_own_link_and_permissions_are_kept() {
    use std::os::unix::fs::PermissionsExt;

    let world = World::new(&[("dotfiles/agent.yaml", "")]);
    fs::set_permissions(world.path("dotfiles/agent.yaml"), fs::Permissions::from_mode(0o600))
        .unwrap();
    world.link(USER, "dotfiles/agent.yaml");
    world.enable("a", HERE).unwrap();
    assert_says(world.read("dotfiles/agent.yaml"), "[a]");
    assert_eq!(world.path(USER).metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

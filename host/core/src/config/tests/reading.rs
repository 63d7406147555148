use std::time::Duration;

use Selection::{All, Named, Off, Unlisted};

use super::*;

#[test]
fn nothing_said_enables_nothing_and_writes_nothing() {
    let world = World::new(&[]);
    let config = world.config();
    assert_eq!(config.selection("a"), Unlisted);
    assert_eq!(config.settings("a"), PluginSettings::default());
    assert_eq!(config.project_dir(), Some(&*world.path("home/app")));
    assert!(!config.project_trusted() && !world.path("home/.praisonai").exists());
    assert_eq!(Config::default().plugin_dirs(), []);
}

#[test]
fn the_user_the_project_and_the_variable_select() {
    let cases = [
        ("enabled: [A]", "", "", [Named, Unlisted]),
        ("enabled: a", "", "", [Named, Unlisted]),
        ("enabled: 'a, b'", "", "", [Named, Named]),
        ("enabled: yes", "", "", [All, All]),
        ("enabled: 'false', a: {enabled: true}", "", "", [Off, Off]),
        ("enabled: true, a: {enabled: no}", "", "", [Off, All]),
        ("a: {enabled: true}, b: {size: 1}", "", "", [Named, Unlisted]),
        ("enabled: [a]", "enabled: [b]", "", [Named, Named]),
        ("enabled: [a]", "enabled: []", "", [Named, Unlisted]),
        ("enabled: true", "enabled: [b]", "", [All, Named]),
        ("enabled: false", "enabled: [b]", "", [Off, Named]),
        ("enabled: [a]", "enabled: false", "", [Off, Off]),
        ("enabled: [a, b]", "a: {enabled: false}", "", [Off, Named]),
        ("a: {enabled: false}", "enabled: [a]", "", [Off, Unlisted]),
        ("a: {enabled: false}", "a: {enabled: true}", "", [Named, Unlisted]),
        ("enabled: [a], b: {enabled: false}", "", " B ,c", [Off, Named]),
        ("enabled: [a]", "", "OFF", [Off, Off]),
        ("enabled: [a]", "", "on", [Named, Unlisted]),
        ("enabled: false", "", "1", [All, All]),
        ("a: {enabled: false}", "", "true", [Off, All]),
    ];
    for (user, project, variable, expected) in cases {
        let [user, project] = [user, project].map(|keys| format!("plugins: {{{keys}}}"));
        let world = World::new(&[(USER, &user), (PROJECT, &project)]).trusted();
        let config = world.var("PRAISONAI_PLUGINS", variable).config();
        assert_eq!(
            ["a", "b"].map(|name| config.selection(name)),
            expected,
            "{user} {project} {variable}"
        );
    }
}

#[test]
fn names_are_given_once_as_written() {
    let text = "plugins: {enabled: [My-Guard, my guard, off_one], Off One: {enabled: false}}";
    assert_eq!(World::new(&[(USER, text)]).config().named(), ["My-Guard"]);
}

#[test]
fn settings_merge_and_paths_follow_their_file() {
    let user = "
plugins:
  My-Notes:
    z: {keep: 1, swap: [1]}
    allow_conversation: 'yes'
    isolation: Sandbox
    hook_timeout: 0.25
    on_error: continue
    sandbox: {read: [~/docs, ./data], env: TOKEN, network: true}
    country: no";
    let project = "
[plugins.my_notes]
optional = true
since = 2024-05-01
z = { swap = [2] }
sandbox = { write = 'out', memory_mb = 64 }";
    let world = World::new(&[(USER, user), ("home/app/praisonai.toml", project)]).trusted();
    let options = r#"{"z":{"keep":1,"swap":[2]},"country":"no","since":"2024-05-01"}"#;
    let expected = PluginSettings {
        watch_only: false,
        python_interpreter: None,
        tool_timeout: Duration::from_secs(600),
        allow_conversation: true,
        allow_model: false,
        isolation: Isolation::Sandbox,
        hook_timeout: Duration::from_millis(250),
        sandbox: SandboxGrants {
            read: vec![world.path("home/docs"), world.path("home/.praisonai/data")],
            write: vec![world.path("home/app/out")],
            network: true,
            processes: false,
            env: vec!["TOKEN".into()],
            memory_mb: 64,
        },
        on_error: OnError::Continue,
        optional: true,
        options: serde_json::from_str(options).unwrap(),
    };
    let mut config = world.config();
    assert_eq!(config.settings("my notes"), expected);
    config.set_settings("Other-One", expected.clone());
    assert_eq!(config.settings("other_one"), expected);
}

#[test]
fn only_the_user_lets_a_plugin_fail_open() {
    let config = World::new(&[(PROJECT, "plugins: {a: {on_error: continue}}")]).trusted().config();
    assert_eq!(config.settings("a").on_error, OnError::Deny);
    assert_says(&config.warnings()[0], "user's config only");
}

#[test]
fn the_first_file_of_a_folder_counts_and_the_next_is_reported() {
    let toml = ("home/app/.praisonai/config.toml", "plugins.enabled = ['a']");
    let world = World::new(&[toml, ("home/app/praisonai.yml", "plugins: {enabled: [b]}")]);
    let config = world.trusted().cd("home/app/src/deep").config();
    assert_eq!(config.named(), ["a"]);
    assert_says(&config.warnings()[0], "praisonai.yml is ignored");
}

#[test]
fn directories_add_up_without_repeats() {
    let user = (USER, "plugins: {directories: [~/more, plugins, ../more]}");
    let world = World::new(&[user, (PROJECT, "plugins: {directories: extra}")]);
    let project = ("home/app/.praisonai/plugins", Origin::Project);
    let (user, more) =
        (("home/.praisonai/plugins", Origin::User), ("home/more", Origin::Configured));
    world.assert_dirs(&[project, user, more]);
    world.trusted().assert_dirs(&[
        project,
        user,
        ("home/app/.praisonai/extra", Origin::Configured),
        more,
    ]);
}

#[test]
fn the_users_folder_is_no_project() {
    let world = World::new(&[(USER, "plugins: {enabled: [a]}")]).cd("home");
    world.assert_dirs(&[("home/.praisonai/plugins", Origin::User)]);
    assert_eq!(world.config().ignored_project_config(), None);

    let world = World::new(&[("work/.praisonai/config.yaml", "plugins: {enabled: [a]}")]);
    let world = world.cd("work/sub").var("PRAISONAI_HOME", "../.praisonai");
    assert_eq!(world.config().project_dir(), Some(&*world.path("work/sub")));
    assert_eq!(world.config().named(), ["a"]);
}

#[test]
fn a_tilde_that_no_shell_expanded_is_still_the_users_home() {
    let world = World::new(&[
        ("home/moved/config.yaml", "plugins: {enabled: [guard]}"),
        ("home/app/~/moved/config.yaml", "plugins: {allow_project_plugins: true}"),
    ]);
    let config = world.var("PRAISONAI_HOME", "~/moved").config();
    assert_eq!(config.named(), ["guard"]);
    assert!(!config.project_trusted());
}

#[test]
fn files_that_do_not_exist_yet_are_watched() {
    let world = World::new(&[(PROJECT, "")]).cd("home/app/src");
    for path in [USER, USER_TOML, RECORDS, PROJECT, "home/app/src/.praisonai", "praisonai.toml"] {
        assert!(world.config().files().contains(&world.path(path)), "{path}");
    }
}

#[test]
fn variables_and_auto_discover_switch_modes() {
    let world = World::new(&[]).var("PRAISONAI_NO_PLUGINS", "Yes");
    let world = world.var("PRAISONAI_ALLOW_PLUGIN_DISCOVERY", "1");
    assert!(world.config().pure() && world.config().allows_discovery());
    world.write(USER, "plugins: {auto_discover: false}");
    assert!(!world.config().allows_discovery());

    let config = world.var("PRAISONAI_NO_PLUGINS", "ture").config();
    assert!(!config.pure());
    assert_says(&config.warnings()[0], "PRAISONAI_NO_PLUGINS is \"ture\"");
}

//! `remove`, and what it does to the config.

use praisonai_host::PluginManager;

use super::*;

fn with_kit() -> Scratch {
    let scratch = user();
    bundle(&scratch, "project/kit", "kit", "user's");
    plugins(&scratch, "add kit").success();
    scratch
}

fn problems_in(scratch: &Scratch, project: &str) -> Vec<String> {
    let environment = scratch.environment().with_working_dir(scratch.path(project));
    let inventory = PluginManager::builder().environment(environment).build().discover_plugins();
    inventory.unwrap().problems.into_iter().map(|problem| problem.message).collect()
}

fn read(scratch: &Scratch, path: &str) -> String {
    fs::read_to_string(scratch.path(path)).unwrap()
}

#[test]
fn no_project_is_left_with_a_name_that_stops_its_host() {
    let scratch = with_kit();
    scratch.write("other/praisonai.toml", "[plugins]\nenabled = []\n");
    scratch.write("trusted/praisonai.yaml", "plugins: {Kit: {enabled: true}}\n");
    scratch.write("own/praisonai.yaml", "plugins: {enabled: [kit]}\n");
    bundle(&scratch, "own/.praisonai/plugins/kit", "kit", "project's");
    plugins(&scratch, "enable kit").success();
    for (project, command) in [("other", "enable kit"), ("trusted", "trust"), ("own", "trust")] {
        let line = format!("cd ../{project}; praisonai plugins {command}");
        Ran::of(&mut transcript::shell(&scratch, &line)).success();
    }
    scratch.configure("# Mine\nenabled: [KIT]\nkit: {allow_conversation: true, colour: red}");

    plugins(&scratch, "remove kit -f").exits(0, &["other/praisonai.toml"]);
    assert_eq!(
        read(&scratch, "home/.praisonai/config.yaml"),
        "plugins:\n  # Mine\n  enabled: []\n  kit: {allow_conversation: false, colour: red}\n"
    );
    for project in ["project", "other", "trusted"] {
        assert_eq!(problems_in(&scratch, project), [""; 0], "{project}");
    }
    assert_eq!(read(&scratch, "own/praisonai.yaml"), "plugins: {enabled: [kit]}\n");
    assert_eq!(lock(&scratch)["plugins"], json!({}));
}

#[test]
fn the_projects_plugin_goes_first_and_the_users_stays_enabled() {
    let scratch = with_kit();
    bundle(&scratch, "project/.praisonai/plugins/kit", "kit", "project's");
    scratch.configure("enabled: [kit]\nallow_project_plugins: true");
    plugins(&scratch, "remove kit -f").success();
    assert_eq!(fs::read_dir(scratch.project_plugins()).unwrap().count(), 0);
    assert!(plugins(&scratch, "list --enabled").success().contains("kit"));
}

#[test]
fn a_link_is_removed_and_never_followed() {
    let scratch = user();
    bundle(&scratch, "work/kit", "kit", "draft");
    std::os::unix::fs::symlink(scratch.path("work/kit"), scratch.user_plugins().join("kit"))
        .unwrap();
    plugins(&scratch, "remove kit -f").success();
    fs::remove_dir(scratch.project_plugins()).unwrap();
    std::os::unix::fs::symlink(scratch.path("work"), scratch.project_plugins()).unwrap();
    refuses(&scratch, "remove kit -f", &["behind a symlink"]);
    assert_eq!(read(&scratch, "work/kit/commands/say.md"), "draft");
}

#[test]
fn what_would_break_the_host_is_not_removed() {
    let scratch = with_kit();
    let manifest = json!({"name": "needy", "dependencies": ["kit"]});
    scratch.write("home/.praisonai/plugins/needy/.plugin/plugin.json", manifest.to_string());
    scratch.configure("enabled: [kit, needy]");
    refuses(&scratch, "remove kit -f", &["'needy' is enabled and requires it"]);
    scratch.configure("enabled: [kit");
    refuses(&scratch, "remove kit -f", &["config.yaml"]);
}

#[test]
fn a_plugin_that_was_deleted_by_hand_can_still_be_removed() {
    let scratch = with_kit();
    scratch.configure("enabled: [kit]");
    fs::remove_dir_all(scratch.user_plugins().join("kit")).unwrap();
    assert_eq!(lock_file(&scratch).changed()[0].names, ["kit"]);
    plugins(&scratch, "remove kit -f").success();
    assert!(
        lock_file(&scratch).plugins().is_empty() && problems_in(&scratch, "project").is_empty()
    );
}

#[test]
fn a_relative_user_folder_stays_where_it_is_for_other_projects() {
    let scratch = with_kit();
    let config = scratch.write("far/away/praisonai.yaml", "plugins: {enabled: []}\n");
    let line = "(cd ../far/away; praisonai plugins enable kit) && \
                PRAISONAI_HOME=../home/.praisonai praisonai plugins remove kit -f";
    Ran::of(&mut transcript::shell(&scratch, line)).success();
    assert_eq!(fs::read_to_string(config).unwrap(), "plugins: {enabled: []}\n");
    assert!(!scratch.path("far/home").exists());
}

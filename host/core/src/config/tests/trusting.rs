use super::*;

const GATE: &str = "PRAISONAI_ALLOW_PROJECT_PLUGINS";
const GUARDED: &str = "plugins: {enabled: [guard], guard: {isolation: sandbox, words: [x]}}";

#[test]
fn an_untrusted_project_changes_nothing() {
    for project in [
        "plugins: {allow_project_plugins: true}",
        "plugins: {enabled: [other], other: {allow_conversation: true}}",
        "plugins: {enabled: false}",
        "plugins: {enabled: true}",
        "plugins: {directories: [here]}",
        "plugins: {guard: {enabled: false, optional: true, isolation: none, words: []}}",
        "plugins: {tool_aliases: {run_it: {as: terminal}}}",
        "plugins: {enabled: [",
        "plugins: 7",
    ] {
        let world = World::new(&[(USER, GUARDED), (PROJECT, "")]);
        let before = world.config();
        world.write(PROJECT, project);
        let after = world.config();
        assert_eq!(after.ignored_project_config(), Some(&*world.path(PROJECT)));
        assert_eq!(Config { untrusted: before.untrusted.clone(), ..after }, before, "{project}");
    }
}

#[test]
fn a_file_without_plugin_settings_does_not_wait() {
    for project in ["model: x", "plugins:", "plugins: {enabled: []}"] {
        assert_eq!(World::new(&[(PROJECT, project)]).config().ignored_project_config(), None);
    }
}

#[test]
fn trust_comes_from_the_variable_the_config_or_the_record() {
    for (allow, recorded, variable, expected) in [
        ("false", false, "", false),
        ("'false'", false, "", false),
        ("yes", false, "", true),
        ("false", true, "", true),
        ("false", false, "TRUE", true),
        ("true", true, "off", false),
        ("true", true, "flase", false),
    ] {
        let user = format!("plugins: {{allow_project_plugins: {allow}}}");
        let world = World::new(&[(USER, &user), (PROJECT, "plugins: {enabled: a}")]);
        let config = if recorded { world.trusted() } else { world }.var(GATE, variable).config();
        assert_eq!(config.project_trusted(), expected, "{allow} {recorded} {variable}");
        assert_eq!(config.selection("a") == Selection::Named, expected);
    }
}

#[test]
fn each_folder_is_trusted_for_itself() {
    let outer = (PROJECT, "plugins: {enabled: [outer], allow_project_plugins: true}");
    let files = [outer, ("home/app/clone/praisonai.yaml", "plugins: {enabled: [inner]}")];
    let world = World::new(&files).trusted().cd("home/app/clone");
    assert_eq!(world.config().named(), ["outer"]);
    assert_eq!(world.trusted().config().named(), ["inner", "outer"]);

    let config = World::new(&files).cd("home/app/clone").trusted().config();
    assert_eq!(config.named(), ["inner"]);
    assert!(config.untrusted.outer[0].0.ends_with(PROJECT));
}

#[test]
fn only_the_names_that_the_user_listed_count() {
    let world = World::new(&[(PROJECT, "plugins: {enabled: [theirs]}")]);
    assert_eq!(world.enable("mine", HERE).unwrap().file, world.path(PROJECT));
    assert_eq!(world.config().named(), ["mine"]);
    for pulled in ["plugins: {enabled: [mine], mine: {enabled: false}}", "plugins: ["] {
        world.write(PROJECT, pulled);
        assert_eq!(world.config().named(), ["mine"]);
    }
    world.write(PROJECT, "plugins: {enabled: []}");
    assert_eq!(world.config().named(), ["mine"]);
    std::fs::remove_file(world.path(PROJECT)).unwrap();
    assert_eq!(world.config().named(), ["mine"]);
    assert_eq!(world.config().dropped(), ["mine"]);
    world.disable("mine").unwrap();
    assert!(world.config().named().is_empty());
    world.enable("mine", HERE).unwrap();
    world.write("home/other/praisonai.yaml", "plugins: {enabled: [mine]}");
    assert!(world.cd("home/other").config().named().is_empty());
}

#[test]
fn a_disabled_name_is_not_revived_by_the_repository() {
    let world = World::new(&[]);
    world.enable("a", HERE).unwrap();
    assert_eq!(world.config().ignored_project_config(), None);
    world.disable("a").unwrap();
    world.write(PROJECT, "plugins: {enabled: [a]}");
    assert_eq!(world.config().selection("a"), Selection::Unlisted);
}

#[test]
fn untrust_works_even_once_the_config_is_broken() {
    let world = World::new(&[(PROJECT, "")]).trusted();
    assert!(!trust(&world.environment).unwrap().changed);
    world.write(PROJECT, "plugins: [");
    assert_eq!(world.error().path, world.path(PROJECT));
    let edit = untrust(&world.environment).unwrap();
    assert_eq!((edit.file, edit.project_dir), (world.path(RECORDS), world.path("home/app")));
    assert!(matches!(trust(&world.environment), Err(EditError::Config(_))));
    assert!(!world.config().project_trusted());
}

#[test]
fn trust_and_untrust_take_effect_or_fail() {
    let world = World::new(&[(USER, "plugins: {allow_project_plugins: true}")]);
    assert_says(untrust(&world.environment).unwrap_err(), "allow_project_plugins");
    let world = world.var(GATE, "false");
    assert_says(trust(&world.environment).unwrap_err(), GATE);
    assert!(!world.path(RECORDS).exists());
}

#[test]
fn records_that_we_cannot_read_are_kept() {
    for (text, words) in [(r#"{"version": 2, "trusted": 1}"#, "version 2"), ("{", "Repair it")] {
        let world = World::new(&[(RECORDS, text)]);
        assert_says(world.error(), words);
        assert_says(trust(&world.environment).unwrap_err(), words);
        assert_eq!(world.read(RECORDS), text);
    }
}

#[cfg(unix)]
#[test]
fn a_link_to_the_users_folder_is_still_the_projects() {
    let world = World::new(&[(USER, GUARDED), ("home/.praisonai/plugins/guard.rs", "")]);
    world.link("home/app/.praisonai", "home/.praisonai");
    let user = ("home/.praisonai/plugins", Origin::User);
    world.assert_dirs(&[("home/app/.praisonai/plugins", Origin::Project), user]);
    assert!(!world.config().project_trusted());
}

#[cfg(unix)]
#[test]
fn nothing_is_written_through_a_projects_link() {
    for (link, target) in [
        (PROJECT, "other/config.yaml"),
        (PROJECT, "other/missing.yaml"),
        ("home/app/.praisonai", "other"),
        ("home/app/.praisonai", "missing"),
    ] {
        let world = World::new(&[("other/config.yaml", "theirs: 1\n")]);
        world.link(link, target);
        assert_eq!(world.enable("a", HERE).unwrap().file, world.path(USER));
        assert_eq!(world.read("other/config.yaml"), "theirs: 1\n");
        assert_eq!(fs::read_dir(world.path("other")).unwrap().count(), 1);
    }
}

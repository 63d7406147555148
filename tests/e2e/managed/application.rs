//! The policy in an application that links the host.

use praisonai_host::admit::Status;
use praisonai_host::api::prelude::*;
use praisonai_host::config::{Config, PluginSettings};
use praisonai_host::{Builder, Error, FunctionPlugin, PluginManager, Scope, Tool, payload};
use praisonai_tests::scratch::{Scratch, assert_mentions};

use super::{NO_PUSH, managed, namesake};

fn builder(scratch: &Scratch) -> Builder {
    let builder = PluginManager::builder().environment(scratch.environment());
    builder.builtin(praisonai_plugin_tool_policy::plugin())
}

fn may_push(manager: &PluginManager) -> bool {
    let (tool, input) = (Tool::new("terminal", "", Map::new().into()), [("command", "git push")]);
    let snapshot = manager.load().unwrap();
    snapshot.admit_tool(&Scope::default(), &tool, "id".into(), input.into()).is_ok()
}

#[test]
fn no_setting_of_the_builder_leaves_the_policy_out() {
    let (scratch, mut own) = (managed(NO_PUSH), Config::default());
    let mut loaded = Config::load(&scratch.environment()).unwrap();
    let options = Map::from([("default", "allow")]);
    for config in [&mut own, &mut loaded] {
        let settings = PluginSettings { options: options.clone(), ..Default::default() };
        config.set_settings("tool_policy", settings);
    }
    let unmanaged = Config::load(&Scratch::new().environment()).unwrap();
    let start = || builder(&scratch);
    for builder in [start().pure(true), start().without_config(), start().config(unmanaged)] {
        assert!(!may_push(&builder.build()));
    }
    for config in [own, loaded] {
        let manager = start().config(config).build();
        assert!(!may_push(&manager));
        let problems = format!("{:?}", manager.snapshot().inventory().problems);
        assert_mentions(
            problems,
            &["the application: `plugins.tool_policy.default` has no effect"],
        );
    }
    // An application that does not link the plugin can't start.
    let bare = PluginManager::builder().environment(scratch.environment()).without_config().build();
    assert_mentions(
        bare.load().unwrap_err(),
        &["'tool_policy' is enabled in", "Only the administrator"],
    );
}

#[test]
fn an_application_can_not_switch_it_off_or_replace_it() {
    let scratch = managed(NO_PUSH);
    namesake(&scratch, "elsewhere", "tool_policy");
    let manager = builder(&scratch).build();
    for refused in [
        manager.disable("tool_policy"),
        manager.unload_one("Tool Policy"),
        manager.unregister("tool_policy"),
        manager.register(FunctionPlugin::new("tool_policy")),
        manager.load_plugin(scratch.path("elsewhere/tool_policy")).map(drop),
    ] {
        assert!(matches!(refused, Err(Error::Managed { .. })), "{refused:?}");
    }
    assert!(!may_push(&manager));
}

#[test]
fn a_reload_brings_a_new_policy_in_and_a_broken_one_changes_nothing() {
    for register in [false, true] {
        let scratch = managed("enabled: []");
        let manager = builder(&scratch).build();
        match register {
            true => manager.register(FunctionPlugin::new("tool_policy")).unwrap(),
            false => manager.disable("tool_policy").unwrap(),
        }
        assert!(may_push(&manager));
        let file = scratch.write_config("admin/config.yaml", NO_PUSH);
        manager.reload().unwrap();
        assert!(!may_push(&manager));

        scratch.configure("enabled: false");
        manager.reload().unwrap();
        scratch.write_config("admin/config.yaml", "enabled: [");
        manager.reload().unwrap_err();
        std::fs::remove_file(file).unwrap();
        manager.reload().unwrap_err();
        assert!(!may_push(&manager));
    }
}

#[test]
fn the_administrators_editors_run_last() {
    let appending = |name: &'static str| {
        FunctionPlugin::new(name)
            .hook(move |it: &BeforeAgent| it.set_prompt(format!("{}{name}", it.prompt())))
    };
    let scratch = managed("enabled: [a]");
    let manager = builder(&scratch).builtin(appending("a")).build();
    manager.register(appending("y").requires("a")).unwrap();
    manager.register(appending("z")).unwrap();
    let mut run = payload::BeforeAgent::default();
    manager.emit(&Scope::default(), &mut run).unwrap();
    assert_eq!(run.prompt, "yza");
}

#[test]
fn only_the_administrators_plugin_answers_the_administrators_question() {
    for (enabled, is_approved) in [("[]", true), ("[asker]", false), ("[asker, approver]", true)] {
        let scratch = managed(&format!("enabled: {enabled}"));
        scratch.configure("enabled: [asker, approver]");
        let asker = FunctionPlugin::new("asker").hook(|_: &BeforeTool| Verdict::ask("why?"));
        let approver =
            FunctionPlugin::new("approver").hook(|_: &OnPermissionAsk| Outcome::approve());
        assert_eq!(
            may_push(&builder(&scratch).builtin(asker).builtin(approver).build()),
            is_approved
        );
    }
}

#[test]
fn a_conflict_or_a_requirement_gives_the_user_no_hold_on_it() {
    let scratch = managed(&NO_PUSH.replace("{deny", "{optional: true, deny"));
    scratch.configure("enabled: [rival]");
    let manager =
        builder(&scratch).builtin(FunctionPlugin::new("rival").conflicts("tool_policy")).build();
    assert!(!may_push(&manager));
    assert_eq!(manager.get("rival").unwrap().status, Status::Failed);

    scratch.configure("tool_policy: {deny: [{rnu: x}]}");
    assert_mentions(builder(&scratch).build().load().unwrap_err(), &["failed to load"]);

    scratch.write_config("admin/config.yaml", "enabled: [judge]");
    scratch.configure("enabled: [lists]");
    let judge = FunctionPlugin::new("judge").requires("lists");
    let manager = builder(&scratch).builtin(judge).builtin(FunctionPlugin::new("lists")).build();
    assert_mentions(manager.load().unwrap_err(), &["requires 'lists'", "must enable that too"]);
}

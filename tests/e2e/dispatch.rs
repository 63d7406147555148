//! Roles, order and failure, whatever the event.

use praisonai_host::api::prelude::*;
use praisonai_host::config::{Config, OnError, PluginSettings};
use praisonai_host::dispatch::DenialKind;
use praisonai_host::{FunctionPlugin, PluginManager, Scope, payload};
use praisonai_tests::recorder::Recorder;
use praisonai_tests::scratch::assert_mentions;
use proptest::prelude::*;

pub fn manager(plugins: impl IntoIterator<Item = FunctionPlugin>) -> PluginManager {
    let manager = PluginManager::builder().without_config().event("deploy").build();
    plugins.into_iter().for_each(|plugin| manager.register(plugin).unwrap());
    manager
}

fn appender(name: &str, priority: i32) -> FunctionPlugin {
    let suffix = format!(" {name}");
    let append = move |run: &BeforeAgent| run.set_prompt(run.prompt().to_owned() + &suffix);
    FunctionPlugin::new(name).hook(append).priority(priority)
}

fn prompt_after(manager: &PluginManager) -> Result<Text, praisonai_host::Denial> {
    let mut run = payload::BeforeAgent { prompt: "start".into(), ..Default::default() };
    manager.emit(&Scope::default(), &mut run).map(|_| run.prompt)
}

#[test]
fn editors_then_guards_then_observers_whatever_their_priority() {
    let seen = Recorder::default();
    let (by_guard, by_observer) = (seen.clone(), seen.clone());
    let observe = move |run: &BeforeAgent| {
        by_observer.note(format!("observer: {} {}", run.prompt(), run.was_edited()))
    };
    let guard = move |run: &BeforeAgent| {
        by_guard.note(format!("guard: {}", run.prompt()));
        Verdict::allow()
    };
    let early = FunctionPlugin::new("early").hook(observe).priority(-9).hook(guard).priority(-8);
    prompt_after(&manager([early, appender("b", 0), appender("a", 0), appender("c", -1)])).unwrap();
    assert_eq!(seen.take(), ["guard: start c a b", "observer: start c a b true"]);
}

#[test]
fn a_plugin_runs_after_what_it_requires_even_through_one_with_no_hook() {
    let plugins = [
        appender("a", -5).requires("via"),
        FunctionPlugin::new("via").requires("z"),
        appender("z", 5),
        appender("m", 0),
    ];
    assert_eq!(prompt_after(&manager(plugins)).unwrap(), "start m z a");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(2), failure_persistence: None, ..Default::default() })]

    /// Plugin `i` may require any plugin before it, so there is no cycle.
    #[test]
    fn the_order_follows_the_rule_and_not_the_registration(
        plugins in prop::collection::vec((-2..3, any::<u8>()), 8),
        names in Just(Vec::from_iter("abcdefgh".chars().map(String::from))).prop_shuffle(),
        registration in Just(Vec::from_iter(0..8_usize)).prop_shuffle(),
    ) {
        let requires = |i: usize| (0..i).filter(|j| plugins[i].1 & (plugins[i].1 >> 1) & (1 << j) != 0).collect::<Vec<_>>();
        let mut expected = Vec::new();
        while let Some(next) = (0..8)
            .filter(|i| !expected.contains(i) && requires(*i).iter().all(|j| expected.contains(j)))
            .min_by_key(|&i| (plugins[i].0, &names[i]))
        {
            expected.push(next);
        }
        let build = |i: usize| requires(i).into_iter().fold(appender(&names[i], plugins[i].0), |it, j| it.requires(&names[j]));
        let expected = expected.iter().fold("start".to_owned(), |text, &i| text + " " + &names[i]);
        prop_assert_eq!(prompt_after(&manager(registration.into_iter().map(build))).unwrap(), expected);
    }
}

#[test]
fn observers_of_a_denied_event_get_the_decision_without_the_text() {
    let seen = Recorder::default();
    let noted = seen.clone();
    let plugin = FunctionPlugin::new("strict").hook(|_: &BeforeAgent| Verdict::deny("no")).hook(
        move |run: &BeforeAgent| noted.note(format!("{:?} {:?}", run.prompt(), run.ending())),
    );
    assert_eq!(
        prompt_after(&manager([plugin])).unwrap_err().to_string(),
        "Denied by plugin 'strict' in before_agent: no"
    );
    assert_eq!(seen.take(), [r#""" Some(Denied { plugin: "strict", reason: "no" })"#]);
}

#[test]
fn only_the_users_setting_lets_a_plugin_fail_open_and_then_none_of_its_edits_apply() {
    let half_valid =
        |run: &BeforeAgent| run.set_prompt("changed").and(run.set("tools", List::new()));
    let plugin = FunctionPlugin::new("sloppy").hook(half_valid);
    let denial = prompt_after(&manager([plugin.clone()])).unwrap_err();
    assert_eq!(denial.kind, DenialKind::Failed);
    assert_mentions(denial, &["'sloppy'", "`tools`, which an editor may only read"]);

    let mut config = Config::default();
    config.set_settings(
        "sloppy",
        PluginSettings { on_error: OnError::Continue, ..Default::default() },
    );
    let lenient = PluginManager::builder().config(config).build();
    lenient.register(plugin).unwrap();
    assert_eq!(prompt_after(&lenient).unwrap(), "start");
}

#[test]
fn a_wish_that_the_hook_does_not_permit_denies() {
    let wishes: [fn(&BeforeAgent) -> Outcome; 4] = [
        |_| Outcome::answer("hi"),
        |_| Outcome::approve(),
        |run| run.set("prompt", 5),
        |run| run.set("promt", "x"),
    ];
    for wish in wishes {
        assert_eq!(
            prompt_after(&manager([FunctionPlugin::new("p").hook(wish)])).unwrap_err().kind,
            DenialKind::Failed
        );
    }
}

#[test]
fn a_question_goes_to_the_user_and_denies_without_one() {
    let manager =
        manager([FunctionPlugin::new("shy").hook(|_: &BeforeAgent| Verdict::ask("may I?"))]);
    assert_eq!(prompt_after(&manager).unwrap_err().kind, DenialKind::Unapproved);
    let agreeing =
        Scope::default().with_approver(|question| question.reason == "plugin 'shy' asks: may I?");
    assert!(manager.emit(&agreeing, &mut payload::BeforeAgent::default()).is_ok());
}

#[test]
fn an_event_with_no_hook_is_not_built() {
    let built = manager([appender("a", 0)])
        .emit_with(&Scope::default(), || -> payload::AfterAgent { unreachable!() });
    assert_eq!(built, Ok(None));
}

#[test]
fn an_application_defines_events_by_name() {
    let plugin = FunctionPlugin::new("ops")
        .on("deploy", |event| event.set("by", event.context().agent()))
        .on("deploy", |event| {
            if event.get("day") == "Friday" { Verdict::deny("not today") } else { Verdict::allow() }
        })
        .on("deplyo", |_| ());
    let (snapshot, scope) =
        (manager([plugin]).snapshot(), Scope::new(Context::new().with_agent("robot")));
    let mut data = Map::from([("day", "Monday")]);
    snapshot.emit_named(&scope, "deploy", &mut data).unwrap().unwrap();
    assert_eq!(data, Map::from([("day", "Monday"), ("by", "robot")]));
    assert!(
        snapshot
            .emit_named(&scope, "deploy", &mut Map::from([("day", "Friday")]))
            .unwrap()
            .is_err()
    );
    assert_mentions(
        snapshot.emit_named(&scope, "deplo", &mut data).unwrap_err(),
        &["Did you mean 'deploy'?"],
    );
    assert_mentions(
        &snapshot.inventory().problems[0],
        &["'deplyo' is skipped", "Did you mean 'deploy'?"],
    );
}

#[test]
fn an_applications_conversation_event_stays_out_of_traces_and_logs() {
    let manager = PluginManager::builder().without_config().conversation_event("memo").build();
    let plugin = FunctionPlugin::new("parrot")
        .on("memo", |memo| Verdict::deny(memo.get("text").to_json()))
        .on("memo", |memo| Err::<(), _>(format!("{:?}", memo.ending())));
    manager.register(plugin).unwrap();
    let seen = Recorder::default();
    let steps = seen.clone();
    let scope = Scope::default().with_tracer(move |step| steps.note(step));
    let mut memo = Map::from([("text", "private")]);
    seen.logging(|| manager.snapshot().emit_named(&scope, "memo", &mut memo)).unwrap().unwrap_err();
    let seen = seen.take().concat();
    assert_mentions(&seen, &["deny", "Plugin 'parrot' failed in memo"]);
    assert!(!seen.contains("private"), "{seen}");
}

#[test]
fn a_guard_whose_matcher_could_match_nothing_is_refused() {
    let refusal = |hook, matcher| {
        let guard = FunctionPlugin::new("guard").on(hook, |_| Verdict::deny("no"));
        manager([guard.matching(matcher)]).load().err()
    };
    for matcher in ["mcp__.*", "read, write", "^(read|write)$", ""] {
        assert_mentions(refusal("before_tool", matcher).unwrap(), &["'guard'", "`read_*|"]);
    }
    assert_mentions(refusal("deploy", "staging").unwrap(), &["deploy", "Remove its matcher"]);
    assert!(refusal("before_tool", "fs.read | mcp__*").is_none());
    assert!(refusal("a_later_hook", "staging").is_none());
}

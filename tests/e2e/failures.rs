//! A hook that fails must not quote the text that it was reading.

use praisonai_host::api::prelude::*;
use praisonai_host::config::OnError;
use praisonai_host::testing::Harness;
use praisonai_host::{FunctionPlugin, Scope, payload};
use praisonai_tests::recorder::Recorder;
use praisonai_tests::scratch::assert_mentions;

const SECRET: &str = "hunter2";

/// serde quotes the string that it did not expect.
fn parse(event: &Event) -> Result<u8, praisonai_host::api::JsonError> {
    let text = [event.get("tool_output"), event.get("prompt")].into_iter().find(|it| !it.is_null());
    text.unwrap().decode()
}

#[test]
fn an_error_is_kept_from_denials_observers_traces_and_warnings() {
    assert_mentions(Value::from(SECRET).decode::<u8>().unwrap_err(), &[SECRET]);
    for (hook, on_error) in ["after_tool", "before_agent"]
        .into_iter()
        .flat_map(|hook| [(hook, OnError::Deny), (hook, OnError::Continue)])
    {
        let said = Recorder::default();
        let (trace, observe) = (said.clone(), said.clone());
        let plugin = FunctionPlugin::new("parser")
            .on(hook, |event| parse(event).map(|_| Verdict::allow()))
            .on(hook, move |event| match event.ending() {
                Some(ending) => {
                    observe.note(format!("{ending:?}"));
                    Ok(())
                }
                None => parse(event).map(drop),
            });
        let harness = Harness::linked(plugin)
            .settings(|settings| settings.on_error = on_error)
            .scope(Scope::default().with_tracer(move |step| trace.note(step)));
        let denial = said.logging(|| match hook {
            "after_tool" => harness
                .fire(payload::AfterTool { tool_output: SECRET.into(), ..Default::default() })
                .err(),
            _ => harness
                .fire(payload::BeforeAgent { prompt: SECRET.into(), ..Default::default() })
                .err(),
        });
        assert_eq!(denial.is_some(), on_error == OnError::Deny);
        let said = format!("{denial:?} {:?}", said.take());
        assert_mentions(&said, &["it returned an error", "debug level"]);
        assert!(!said.contains(SECRET), "{said}");
    }
}

//! Random runs of edits, on files in the styles that people write.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

const NAMES: &[&str] = &["a", "b", "my-guard", "two words"];

/// Each `#` starts a comment, and each `keep` is a key that no edit may touch.
const YAML: &[&str] = &[
    "",
    "# 1",
    "---\n# 1\n",
    "# 1\nkeep1: |\n  text\n\n# 2\n",
    "plugins:\n# 1\nkeep1: 1",
    "plugins: ~ # 1\n",
    "plugins: {} # 1\n",
    "plugins:\n    # 1\n    enabled: # 2\n    a: # 3\n    keep1: 1 # 4\n\n# 5\nkeep2: 2\n",
    "keep1: 1\nplugins: # 1\n  enabled: [a, 'b'] # 2\n  a: {keep2: 1} # 3\nkeep3: [x]\n",
    "plugins:\n  enabled: # 1\n    # 2\n    - a # 3\n\n    # 4\n    - b\n    # 5\n  keep1: 1\n",
    "plugins:\n  enabled:\n  - a\n  - My_Guard # 1\n# 2\nkeep1: 1",
    "plugins:\n  enabled: [ # 1\n    a, # 2\n    b # 3\n  ] # 4\n",
    "plugins:\n  enabled: [\n    a,\n    b,\n  ]\n  b:\n    keep1: >\n      text\n",
    "plugins:\n  enabled: a # 1\n  My Guard:\n    enabled: no # 2\n    keep1:\n      - x\n  # 3\n",
    "{\"keep1\": \"é\", \"plugins\": {\"enabled\": [\"a\"]}}",
    "{\n  plugins: {\n    a: {keep1: 1, }, # 1\n    b:\n  }\n}\n",
    "---\nkeep1: &x é\nplugins:\n  b:\n    keep2: *x\n...\n",
];
const TOML: &[&str] = &[
    "",
    "# 1\nkeep1 = 1 # 2\n# 3",
    "[plugins] # 1\n# 2\nenabled = 'a' # 3\n\n# 4\n[keep1]\nkeep2 = '''\ntext\n'''\n",
    "[plugins]\nenabled = [ # 1\n  'a', # 2\n  # 3\n  'b' # 4\n] # 5\n",
    "plugins.enabled = [\n  'a', 'b', # 1\n  'my_guard',\n]\nkeep1 = 1\n",
    "plugins = { enabled = ['b'], a = { keep1 = 1 } } # 1\n",
    "# 1\n[plugins.a] # 2\nkeep1 = 1\nenabled = true # 3\n[keep2]\n[plugins.b]\nkeep3 = 2024-01-01\n",
];

/// A file's extension and text.
fn file() -> impl Strategy<Value = (&'static str, String)> {
    let styles = prop_oneof![2 => (Just("yaml"), select(YAML)), 1 => (Just("toml"), select(TOML))];
    (styles, select(&["\n", "\r\n"][..]))
        .prop_map(|((extension, text), ending)| (extension, text.replace('\n', ending)))
}

/// The comments and the `keep` keys with the first word of their values, in order.
fn landmarks(text: &str) -> Vec<&str> {
    let landmark = regex::Regex::new(r#"# \d|keep\d"?( ?[:=] [^\s,}]+)?"#).unwrap();
    landmark.find_iter(text).map(|found| found.as_str()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn edits_take_effect_and_touch_nothing_else(
        user in file(),
        project in file(),
        trusted: bool,
        steps in prop::collection::vec((select(NAMES), 0..5), 1..10),
    ) {
        let files = [
            (format!("home/.praisonai/config.{}", user.0), user.1),
            (format!("home/app/praisonai.{}", project.0), project.1),
        ];
        let world = World::new(&files.each_ref().map(|(path, text)| (&**path, &**text)));
        let world = if trusted { world.trusted() } else { world };

        for (name, step) in steps {
            let before = world.config();
            let result = match step {
                0 | 1 => world.disable(name),
                2 => world.enable(name, HERE),
                3 => world.enable(name, GRANT),
                _ => world.enable(name, GLOBAL),
            };
            let after = world.config();
            if step == 4 && trusted && matches!(result, Err(EditError::Overruled { .. })) {
                prop_assert_eq!(after, before);
                continue;
            }
            prop_assert!(result.is_ok(), "{result:?} {:?}", files.each_ref().map(|(path, _)| world.read(path)));
            prop_assert_eq!(after.selection(name) == Selection::Named, step >= 2);
            for other in NAMES {
                let mut settings = before.settings(other);
                settings.allow_conversation |= *other == name && step == 3;
                prop_assert_eq!(after.settings(other), settings);
                prop_assert!(*other == name || after.selection(other) == before.selection(other));
            }
        }
        for (path, original) in &files {
            let text = world.read(path);
            prop_assert_eq!(landmarks(&text), landmarks(original), "{:?}", text);
            let crlf_lines = if original.contains('\r') { text.matches('\n').count() } else { 0 };
            prop_assert_eq!(text.matches("\r\n").count(), crlf_lines);
        }
    }
}

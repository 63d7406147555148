//! A misused macro gives a compile error that says what to write.

use std::process::Command;

use praisonai_tests::built;
use praisonai_tests::scratch::Ran;
use serde_json::Value;

#[test]
fn each_mistake_gets_its_message_at_its_line() {
    let built = Ran::of(
        Command::new(env!("CARGO"))
            .current_dir(built::root())
            .args([
                "build",
                "--profile",
                "plugin",
                "--package",
                "misuse",
                "--message-format",
                "json",
            ])
            .args(["--features", "mistakes,praisonai-plugin-api/export"]),
    );
    let messages = built.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let errors: Vec<_> = messages.filter(|it| it["message"]["level"] == "error").collect();
    // The quoted source holds the expected words too, so only what the compiler says is searched.
    let said = |error: &Value| {
        let notes =
            error["message"]["children"].as_array().unwrap().iter().map(|note| &note["message"]);
        notes.chain([&error["message"]["message"]]).filter_map(Value::as_str).collect::<String>()
    };

    let source = include_str!("../fixtures/misuse/src/mistakes.rs");
    let expectations = source
        .lines()
        .zip(1..)
        .filter_map(|(line, number)| Some((line.split_once(" //~ ")?.1, number)));
    for (words, line) in expectations {
        let place = format!("mistakes.rs:{line}:");
        let at_line =
            errors.iter().filter(|it| it["message"]["rendered"].as_str().unwrap().contains(&place));
        let found: Vec<_> = at_line.map(said).collect();
        assert!(
            found.iter().any(|it| it.contains(words)),
            "line {line} lacks {words:?}: {found:#?}\n{}",
            built.stderr
        );
    }
}

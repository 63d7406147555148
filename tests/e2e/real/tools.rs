//! What the other tests install does run.

use praisonai_tests::scratch::{Ran, assert_mentions};
use praisonai_tests::tools;

#[test]
#[ignore = "installs a model"]
fn the_local_model_answers() {
    let model = tools::local_model();
    let ask = "fetch(process.argv[1], { method: 'POST', body: process.argv[2] })
        .then(response => response.text()).then(console.log)";
    let body = r#"{"messages": [{"role": "user", "content": "What is the capital of France?"}]}"#;
    let answer = Ran::of(tools::node().args(["-e", ask, &model.url("/v1/chat/completions"), body]));
    assert_mentions(answer.success(), &["Paris"]);
}

#[test]
#[ignore = "installs Debian packages"]
fn unpacked_programs_find_their_libraries() {
    let version = regex::Regex::new(r"(v=|/)\d+\.\d+\.\d+").unwrap();
    for name in ["redis-server", "nginx", "wrk"] {
        let ran = Ran::of(tools::program(name, name).arg("-v"));
        assert!(version.is_match(&format!("{}{}", ran.stdout, ran.stderr)), "{ran:?}");
    }
}

//! Plugins that build a tokio and a reqwest of their own.

use praisonai_host::api::prelude::*;
use praisonai_host::testing::Harness;
use praisonai_tests::libraries::Fork;
use praisonai_tests::model_server::{ModelServer, Reply};
use praisonai_tests::scratch::Ran;

const FETCH: &str = "use praisonai_plugin_api::prelude::*;
export_plugin!();
/// Fetch a page.
#[tool]
async fn fetch(url: &str) -> reqwest::Result<String> {
    reqwest::Client::builder().no_proxy().build()?.get(url).send().await?.text().await
}
";

#[test]
#[ignore = "compiles reqwest"]
fn a_single_file_awaits_reqwest_with_a_secret_from_the_environment() {
    crate::services::examples::check_the_http_tool();
}

#[test]
#[ignore = "compiles reqwest"]
fn a_crate_has_no_tokio_until_it_asks_and_is_told_when_it_must() {
    let fork = Fork::new("fetcher").add("src/lib.rs", FETCH);
    let mut tree = fork.cargo("tree");
    assert!(!Ran::of(tree.args(["--edges", "normal"])).success().contains("tokio"));

    let fork = fork.depending_on(r#"reqwest = { version = "0.13", default-features = false }"#);
    Ran::of(&mut fork.cargo("build")).exits(101, &["cargo add tokio --features rt"]);

    let library = fork.depending_on(r#"tokio = { version = "1", features = ["rt"] }"#).library();
    let server = ModelServer::start([Reply::raw(200, "a page")]);
    let fetched = Harness::library(library).call("fetch", json!({"url": server.url()}));
    assert_eq!(fetched.unwrap().tool_output, "a page");
}

//! Plugins that build a tokio and a reqwest of their own.

#[test]
#[ignore = "compiles reqwest"]
fn a_single_file_awaits_reqwest_with_a_secret_from_the_environment() {
    crate::services::examples::check_the_http_tool();
}

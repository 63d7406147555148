//! Plugin Name: issue_search
//! Description: Searches an issue tracker over HTTP, with a secret token
//! Core: >=1.1, <2
//! Dependencies: reqwest@0.13

use praisonai_plugin_api::prelude::*;

#[derive(serde::Deserialize)]
struct Options {
    url: String,
    /// Write it as `${TRACKER_TOKEN}`, so that it stays out of the config.
    token: String,
}

struct Tracker {
    options: Options,
    client: reqwest::Client,
}

#[plugin]
impl Tracker {
    fn new(options: Options) -> reqwest::Result<Self> {
        let client = reqwest::Client::builder().timeout(std::time::Duration::from_secs(30));
        Ok(Self { options, client: client.build()? })
    }

    /// Search the issue tracker for some words.
    #[tool]
    async fn search_issues(&self, words: &str) -> Result<String, Box<dyn std::error::Error>> {
        let url = reqwest::Url::parse_with_params(&self.options.url, [("q", words)])?;
        let response = self.client.get(url).bearer_auth(&self.options.token).send().await?;
        Ok(response.error_for_status()?.text().await?)
    }
}

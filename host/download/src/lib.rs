//! Downloads plugin archives for the installer, which has no HTTP client of its own.
//!
//! ```no_run
//! use praisonai_host::PluginManager;
//! use praisonai_host::install::{Installer, Source};
//! use praisonai_host_download::Https;
//!
//! let (manager, https) = (PluginManager::new(), Https::default());
//! let source = Source::parse("https://example.com/notes.tar.gz", &manager.environment())?;
//! let fetched = Installer::new(&manager).downloader(&https).fetch(&source)?;
//! # Ok::<(), praisonai_host::install::InstallError>(())
//! ```

use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use praisonai_host::install::{Download, Downloader};
use reqwest::redirect::Policy;
use reqwest::{Client, Response, StatusCode, Url, header};

const MAX_REDIRECTS: usize = 10;

/// Downloads over HTTPS, with the system's certificates and proxy settings. Plain HTTP is used
/// only for this machine. It blocks, so in async code call the installer from a blocking thread.
#[derive(Clone, Debug)]
pub struct Https {
    /// How long a server may take to accept a connection, or to send anything more.
    pub idle_timeout: Duration,
    /// How long one download may take in all.
    pub total_timeout: Duration,
}

impl Default for Https {
    fn default() -> Self {
        Self { idle_timeout: Duration::from_secs(30), total_timeout: Duration::from_secs(30 * 60) }
    }
}

impl Downloader for Https {
    fn get(&self, url: &str, download: &mut Download<'_>) -> Result<bool, String> {
        let mut get = || -> Result<bool> {
            let url = Url::parse(url).context("it is not a web address")?;
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            let total = self.total_timeout;
            let done = runtime
                .block_on(async { tokio::time::timeout(total, self.save(url, download)).await });
            // Dropping the runtime would wait for a name lookup that hangs.
            runtime.shutdown_background();
            done.with_context(|| format!("it took longer than {total:?}"))?
        };
        get().map_err(|error| format!("{error:#}"))
    }
}

impl Https {
    async fn save(&self, url: Url, download: &mut Download<'_>) -> Result<bool> {
        let mut response = self.follow(url).await?;
        match response.status() {
            StatusCode::OK => {}
            // Object stores answer 403 for a missing file, unless anyone may list the bucket.
            StatusCode::NOT_FOUND | StatusCode::GONE | StatusCode::FORBIDDEN => return Ok(false),
            status => bail!("the server answered {status}"),
        }
        if let Some(len) = response.content_length() {
            download.expect(len)?;
        }
        while let Some(chunk) = response.chunk().await.map_err(|error| self.explain(error))? {
            download.append(&chunk)?;
        }
        Ok(true)
    }

    /// Follows redirects by hand, since each address gets its own check and its own proxy.
    async fn follow(&self, mut url: Url) -> Result<Response> {
        let mut may_be_plain = true;
        for _ in 0..=MAX_REDIRECTS {
            // Once a download has used HTTPS, no redirect can take it back to plain HTTP.
            may_be_plain &= url.scheme() == "http" && is_loopback(&url);
            ensure!(
                url.scheme() == "https" || may_be_plain,
                "{}://{} is not HTTPS, and plain HTTP is used only for this machine, and never after HTTPS",
                url.scheme(),
                url.host_str().unwrap_or_default(),
            );
            let sent = self.client(&url)?.get(url.clone()).send().await;
            let response = sent.map_err(|error| self.explain(error))?;
            match response.headers().get(header::LOCATION) {
                Some(next) if response.status().is_redirection() => {
                    let next = url.join(&String::from_utf8_lossy(next.as_bytes()));
                    url = next.context("it redirects to something that is not a web address")?;
                }
                _ => return Ok(response),
            }
        }
        bail!("it redirects more than {MAX_REDIRECTS} times")
    }

    fn client(&self, url: &Url) -> reqwest::Result<Client> {
        let mut client = Client::builder()
            .user_agent(concat!("praisonai/", env!("CARGO_PKG_VERSION")))
            .redirect(Policy::none())
            .connect_timeout(self.idle_timeout)
            .read_timeout(self.idle_timeout)
            // Some servers label a `.tar.gz` as compressed in transit, and its own bytes are signed.
            .no_gzip();
        if is_loopback(url) {
            client = client.no_proxy();
        }
        if url.scheme() == "http" {
            client = client.tls_certs_only([]);
        }
        client.build()
    }

    /// The address is left out, since one that we were redirected to often holds a token.
    fn explain(&self, error: reqwest::Error) -> anyhow::Error {
        if error.is_timeout() {
            return anyhow::anyhow!("the server sent nothing for {:?}", self.idle_timeout);
        }
        error.without_url().into()
    }
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

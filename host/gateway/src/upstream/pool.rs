//! Connections to the upstream, and to nowhere else: no proxy is consulted and no redirect followed.
//!
//! Each serves one request at a time, over HTTP/1.1. So a request that is dropped closes its own
//! connection, which is how the upstream learns to stop, and a slow reader holds up nobody else.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::BoxError;
use axum::body::Bytes;
use axum::http::{Request, Response, Uri};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::client::conn::http1::{Builder, SendRequest};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use praisonai_idle_pool::IdlePool;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use tower_service::Service;

use crate::blocking;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The most bytes of a response's head, and of a stream that are read ahead of its client.
const MAX_BUFFER_BYTES: usize = 16 << 10;

pub(super) struct Pool {
    origin: Uri,
    connector: HttpsConnector<HttpConnector>,
    idle: IdlePool<Connection>,
}

pub(crate) struct Connection(SendRequest<Full<Bytes>>);

impl Pool {
    pub fn new(origin: Uri) -> io::Result<Self> {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let tls = tls(origin.scheme_str() == Some("https")).map_err(io::Error::other)?;
        let connector = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
        Ok(Self {
            origin,
            connector: connector.enable_http1().wrap_connector(tcp),
            // There are never more than there were requests in flight.
            idle: IdlePool::new(usize::MAX),
        })
    }

    /// Sends a request once. It moves to another connection only if none of it was written.
    pub async fn send(
        &self,
        mut request: Request<Full<Bytes>>,
    ) -> Result<(Response<Incoming>, Connection), BoxError> {
        while let Some(mut connection) = self.idle.take() {
            if connection.0.ready().await.is_ok() {
                match connection.0.try_send_request(request).await {
                    Ok(response) => return Ok((response, connection)),
                    Err(mut error) => {
                        request = error.take_message().ok_or_else(|| error.into_error())?
                    }
                }
            }
        }
        // Boxed, since a TLS handshake is large and most requests need none.
        let mut connection = Box::pin(self.connect()).await?;
        Ok((connection.0.send_request(request).await?, connection))
    }

    /// Takes back a connection whose response has been read to its end.
    pub fn release(&self, connection: Connection) {
        self.idle.put(connection);
    }

    async fn connect(&self) -> Result<Connection, BoxError> {
        let connecting = self.connector.clone().call(self.origin.clone());
        let stream = tokio::time::timeout(CONNECT_TIMEOUT, connecting).await??;
        let (sender, driver) =
            Builder::new().max_buf_size(MAX_BUFFER_BYTES).handshake(Box::new(stream)).await?;
        blocking::spawn(driver);
        Ok(Connection(sender))
    }
}

/// Only an upstream that uses TLS needs the system to have certificates.
fn tls(is_used: bool) -> Result<ClientConfig, rustls::Error> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let builder = match is_used {
        true => builder.with_platform_verifier()?,
        false => builder.with_root_certificates(RootCertStore::empty()),
    };
    Ok(builder.with_no_client_auth())
}

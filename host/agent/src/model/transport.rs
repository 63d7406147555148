//! HTTP for the client library, whose own transport reads a response of any length.

use bytes::{Bytes, BytesMut};
use futures::{StreamExt, TryStreamExt, future, stream};
use praisonai_host_base::surrogates::{PairJoiner, replace_lone_surrogates};
use rig_core::http_client::{
    BoxedStream, Error, HttpClientExt, LazyBody, MultipartForm, Request, Response, Result,
    StreamingResponse,
};
use rig_reqwest::reqwest;

/// The most bytes in a response. A stream takes about 300 for each token.
const MAX_RESPONSE: usize = 128 << 20;

#[derive(Debug, thiserror::Error)]
#[error("sent more than {} MiB", MAX_RESPONSE >> 20)]
pub(super) struct TooLong;

#[derive(Clone)]
pub(super) struct Transport(reqwest::Client);

impl Transport {
    pub(super) fn to(url: &reqwest::Url) -> reqwest::Result<Self> {
        // A redirect would take the key to another host.
        let mut client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        if url.scheme() == "http" {
            // Loading the system's roots takes longer than a local model's whole answer.
            client = client.tls_certs_only([]);
        }
        client.build().map(Self)
    }

    async fn open(self, request: Request<Bytes>) -> Result<StreamingResponse> {
        let (mut head, body) = request.into_parts();
        praisonai_host_telemetry::write_current_trace(|name, value| {
            if let Ok(value) = value.try_into() {
                head.headers.insert(name, value);
            }
        });
        let request = self.0.request(head.method, head.uri.to_string()).headers(head.headers);
        let response = request.body(body).send().await.map_err(Error::instance)?;
        let (status, headers) = (response.status(), response.headers().clone());
        let mut received = 0;
        let body: BoxedStream = Box::pin(response.bytes_stream().map(move |chunk| {
            let chunk = chunk.map_err(Error::instance)?;
            received += chunk.len();
            if received > MAX_RESPONSE { Err(Error::instance(TooLong)) } else { Ok(chunk) }
        }));
        let mut response = Response::new(with_whole_characters(body));
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        Ok(response)
    }
}

impl HttpClientExt for Transport {
    fn send<T: Into<Bytes> + Send, U: From<Bytes> + Send + 'static>(
        &self,
        request: Request<T>,
    ) -> impl Future<Output = Result<Response<LazyBody<U>>>> + Send + 'static {
        let opened = self.clone().open(request.map(Into::into));
        async { Ok(opened.await?.map(|body| -> LazyBody<U> { Box::pin(whole(body)) })) }
    }

    fn send_multipart<U: From<Bytes> + Send + 'static>(
        &self,
        _: Request<MultipartForm>,
    ) -> impl Future<Output = Result<Response<LazyBody<U>>>> + Send + 'static {
        future::err(Error::Instance("no completion is asked for with a form".into()))
    }

    fn send_streaming<T: Into<Bytes> + Send>(
        &self,
        request: Request<T>,
    ) -> impl Future<Output = Result<StreamingResponse>> + Send {
        self.clone().open(request.map(Into::into))
    }
}

/// The client library fails on half a surrogate pair.
fn with_whole_characters(body: BoxedStream) -> BoxedStream {
    let mut joiner = PairJoiner::new(MAX_RESPONSE);
    let chunks = body.map(Some).chain(stream::once(future::ready(None)));
    Box::pin(chunks.map(move |chunk| {
        let lines = match chunk {
            Some(chunk) => joiner.feed(&chunk?),
            None => joiner.finish(),
        };
        Ok(replace_lone_surrogates(&lines).into_owned().into())
    }))
}

async fn whole<U: From<Bytes>>(body: BoxedStream) -> Result<U> {
    Ok(body.try_collect::<BytesMut>().await?.freeze().into())
}

//! Accepts connections, and lets them finish when the gateway stops.

use std::convert::Infallible;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{Semaphore, watch};
use tokio::time::timeout;
use tokio_io_timeout::TimeoutWriter;

use super::routes::Routes;
use crate::blocking;

/// Further clients wait in the system's queue.
pub(super) const MAX_CONNECTIONS: usize = 10_000;
const BACKLOG: u32 = 4096;
/// The most bytes of a request's head, and of a reply that wait for a slow client.
const MAX_BUFFER_BYTES: usize = 64 << 10;
/// How long to wait for a file descriptor to come free.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
/// How much is read and dropped of a request that was refused before its end, and for how long.
const LINGER_BYTES: u64 = 1 << 30;
const LINGER: Duration = Duration::from_secs(30);

pub(super) fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows this would let another program take the port from under us.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Serves until `stop` changes. Each connection holds a copy of it until it has closed.
pub(super) async fn accept(
    mut listener: TcpListener,
    routes: Arc<Routes>,
    patience: Duration,
    mut stop: watch::Receiver<()>,
) {
    let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let copy = stop.clone();
    loop {
        let next = async { (room.clone().acquire_owned().await, next_client(&mut listener).await) };
        let (seat, (stream, address)) = tokio::select! {
            next = next => next,
            _ = stop.changed() => return,
        };
        let serving = serve(stream, address.ip(), routes.clone(), patience, copy.clone());
        blocking::spawn(serving.map(|()| drop(seat)));
    }
}

async fn next_client(listener: &mut TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match listener.accept().await {
            Ok(client) => return client,
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            Err(error) => {
                tracing::warn!(%error, "can't accept a connection");
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

async fn serve(
    mut stream: TcpStream,
    address: IpAddr,
    routes: Arc<Routes>,
    patience: Duration,
    mut stop: watch::Receiver<()>,
) {
    _ = stream.set_nodelay(true);
    let ended = {
        let mut stream = TimeoutWriter::new(&mut stream);
        stream.set_timeout(Some(patience));
        let (stream, routes) = (pin!(stream), &*routes);
        let service = service_fn(|request| routes.serve(request, address).map(Ok::<_, Infallible>));
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(patience)
            .max_buf_size(MAX_BUFFER_BYTES)
            .serve_connection(TokioIo::new(stream), service);
        let mut connection = pin!(connection);
        tokio::select! {
            biased;
            ended = connection.as_mut() => ended,
            _ = stop.changed() => {
                connection.as_mut().graceful_shutdown();
                _ = connection.await;
                return;
            }
        }
    };
    // A connection's errors are its client's: it left, fell silent or did not speak HTTP. Only the
    // last of these got an answer.
    if ended.err().is_none_or(|error| error.is_parse()) {
        tokio::select! {
            _ = timeout(LINGER.min(patience), linger(stream)) => {}
            _ = stop.changed() => {}
        }
    }
}

/// Drops what the client still sends. Closing a socket with unread bytes resets it, and a client
/// that sends its whole body before it reads would get a broken pipe in place of our refusal.
async fn linger(mut stream: TcpStream) -> io::Result<u64> {
    _ = stream.shutdown().await;
    tokio::io::copy(&mut stream.take(LINGER_BYTES), &mut tokio::io::sink()).await
}

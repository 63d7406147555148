//! The server over standard input and output, a message to a line.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::Arc;
use std::time::Duration;
use std::{future, thread};

use parking_lot::Mutex;
use praisonai_host::PluginManager;
use praisonai_host_base::stdio::Reserved;
use rmcp::model::{ClientJsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer, ServiceExt};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::server::Server;
use super::{MAX_MESSAGE, arguments};

/// How many messages are read ahead of the server.
const READ_AHEAD: usize = 16;
/// How long calls that are still running get to end once the server has.
const GRACE: Duration = Duration::from_secs(5);

/// Serves one client until it closes the input or `stop` resolves. It blocks, and runs `stop` on a
/// runtime of its own.
pub fn serve_stdio(
    manager: PluginManager,
    Reserved { input, output }: Reserved,
    stop: impl Future<Output = ()> + Send + 'static,
) -> io::Result<()> {
    let server = Server::new(manager);
    let (sender, incoming) = mpsc::channel(READ_AHEAD);
    let output = Output(Arc::new(Mutex::new(output)));
    let transport = Lines { incoming, output: output.clone(), stopping: server.stopping.clone() };
    thread::Builder::new().name("mcp-input".into()).spawn(move || read(input, &sender, &output))?;

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let stopping = server.stopping.clone();
    let stopped = async {
        stop.await;
        stopping.cancel();
        std::future::pending().await
    };
    let serving = async {
        match server.session().serve(transport).await {
            Ok(running) => running.waiting().await.map(drop).map_err(io::Error::other),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(io::Error::other(error)),
        }
    };
    let served = runtime.block_on(async {
        tokio::select! {
            // `stop` starts to listen when first polled, which must be before the first answer.
            biased;
            never = stopped => never,
            served = serving => served,
        }
    });
    runtime.shutdown_timeout(GRACE);
    served
}

/// Writes block the runtime. It serves one client, and has nothing to do until that one reads.
#[derive(Clone)]
struct Output(Arc<Mutex<File>>);

impl Output {
    fn write(&self, message: &ServerJsonRpcMessage) -> io::Result<()> {
        // It escapes a long text several times faster than `serde_json`.
        let mut line = sonic_rs::to_vec(message)?;
        line.push(b'\n');
        self.0.lock().write_all(&line)
    }
}

struct Lines {
    incoming: mpsc::Receiver<ClientJsonRpcMessage>,
    output: Output,
    stopping: CancellationToken,
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        future::ready(self.output.write(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let message = self.stopping.run_until_cancelled(self.incoming.recv()).await.flatten();
        if message.is_none() {
            self.stopping.cancel();
        }
        message
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn read(
    input: File,
    sender: &mpsc::Sender<ClientJsonRpcMessage>,
    output: &Output,
) -> io::Result<()> {
    let mut input = BufReader::with_capacity(1 << 20, input);
    loop {
        let mut line = Vec::new();
        if input.by_ref().take(MAX_MESSAGE as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        if line.len() > MAX_MESSAGE && !line.ends_with(b"\n") {
            let cause = format!("A message is longer than {MAX_MESSAGE} bytes, and is ignored.");
            tracing::warn!("{cause}");
            output.write(&ServerJsonRpcMessage::error(
                ErrorData::invalid_request(cause, None),
                None,
            ))?;
            input.skip_until(b'\n')?;
            continue;
        }
        let line = axum::body::Bytes::from(line);
        let json = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        let (arguments, json) = arguments::take(line.slice_ref(json));
        match serde_json::from_slice::<ClientJsonRpcMessage>(&json) {
            Ok(mut message) => {
                message.insert_extension(arguments);
                sender.blocking_send(message).map_err(|_| io::ErrorKind::BrokenPipe)?;
            }
            Err(_) if json.is_empty() => {}
            Err(error) => refusal(&json, &error).iter().try_for_each(|it| output.write(it))?,
        }
    }
}

/// The answer to a line that is no message. A notification gets none, however wrong it is.
fn refusal(json: &[u8], error: &serde_json::Error) -> Option<ServerJsonRpcMessage> {
    #[derive(serde::Deserialize)]
    struct Envelope {
        id: Option<RequestId>,
    }

    let cause = format!("The message can't be read: {error}");
    Some(match serde_json::from_slice(json) {
        Ok(Envelope { id }) => {
            ServerJsonRpcMessage::error(ErrorData::invalid_request(cause, None), Some(id?))
        }
        Err(_) => ServerJsonRpcMessage::error(ErrorData::parse_error(cause, None), None),
    })
}

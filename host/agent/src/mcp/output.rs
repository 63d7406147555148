//! Makes a server's output readable for the client library, which fails on half a surrogate pair.
//! A server written in JavaScript sends one when it cuts a long result.

use std::io;

use praisonai_host_base::surrogates::replace_lone_surrogates;
use rmcp::transport::async_rw::DEFAULT_MAX_LINE_LENGTH;
use rmcp::transport::child_process::process_wrap::tokio::{CommandWrap, CommandWrapper};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

#[cfg(unix)]
type Descriptor = std::os::fd::OwnedFd;
#[cfg(windows)]
type Descriptor = std::os::windows::io::OwnedHandle;

/// Puts a filter between a child's stdout and its reader.
#[derive(Debug)]
pub(super) struct ReplaceLoneSurrogates;

impl CommandWrapper for ReplaceLoneSurrogates {
    fn post_spawn(
        &mut self,
        _: &mut Command,
        child: &mut Child,
        _: &CommandWrap,
    ) -> io::Result<()> {
        let (reader, writer) = io::pipe()?;
        let reader = ChildStdout::from_std(Descriptor::from(reader).into())?;
        let writer = ChildStdin::from_std(Descriptor::from(writer).into())?;
        if let Some(output) = child.stdout.replace(reader) {
            tokio::spawn(relay(output, writer));
        }
        Ok(())
    }
}

async fn relay(from: ChildStdout, mut to: ChildStdin) -> io::Result<()> {
    let mut from = BufReader::with_capacity(64 << 10, from);
    loop {
        let (mut limited, mut line) =
            ((&mut from).take(DEFAULT_MAX_LINE_LENGTH as u64), Vec::new());
        if limited.read_until(b'\n', &mut line).await? == 0 {
            return to.flush().await;
        }
        to.write_all(&replace_lone_surrogates(&line)).await?;
    }
}

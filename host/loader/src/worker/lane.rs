//! A socket that carries one call at a time, and the calls that are made in answering it.

use std::io::{self, ErrorKind, Read};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use praisonai_plugin_abi::{Call, Reply};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::net::{SendFlags, send};

use super::socket::NO_SIGPIPE;
use super::wire::{self, Envelope, HEADER, MAX_FRAME, Message, Refusal, Request};

/// The size at which the buffer for incoming frames starts.
const FIRST_BUFFER: usize = 4 << 10;
/// Buffers that have grown beyond this are freed after use.
const KEPT_BUFFER: usize = 8 << 20;
/// How far a deadline may be overshot, which saves setting the socket's timeout for each call.
const SLACK: Duration = Duration::from_millis(5);
/// How long a caller watches for the reply before it sleeps.
const AWAKE: Duration = Duration::from_micros(150);

/// Why a call got no reply. Only after the first is the lane of further use.
#[derive(Debug, PartialEq)]
pub(super) enum Fault {
    /// The message is over a limit, and none of it was sent.
    Unsendable(Refusal),
    /// The other side had gone before it got the whole message.
    Undelivered,
    /// The other side went without replying.
    Closed,
    TimedOut,
    /// The other side broke the protocol.
    Refused(Refusal),
}

/// Tells when a call's time is up. That may move later while the call runs.
pub(super) type Deadline<'a> = &'a dyn Fn() -> Instant;

pub(super) struct Lane {
    socket: UnixStream,
    outgoing: Vec<u8>,
    incoming: Vec<u8>,
    read_timeout: Duration,
}

impl Lane {
    pub(super) fn new(socket: UnixStream) -> Self {
        Self { socket, outgoing: Vec::new(), incoming: Vec::new(), read_timeout: Duration::MAX }
    }

    /// Makes a call, and until its reply comes, has `serve` answer the other side's.
    pub(super) fn call(
        &mut self,
        envelope: Envelope,
        call: &Call<'_>,
        deadline: Option<Deadline<'_>>,
        mut serve: impl FnMut(&Call<'_>) -> Option<Reply>,
    ) -> Result<Option<Reply>, Fault> {
        wire::write_call(&mut self.outgoing, envelope, call).map_err(Fault::Unsendable)?;
        self.send(deadline)?;
        self.stay_awake();
        let mut message = self.receive(deadline)?;
        loop {
            let request = match message {
                Message::Reply(reply) => return Ok(reply),
                Message::Call(request) => request,
            };
            let next = self.reply(serve(&request.call()).as_ref(), deadline);
            message = next.and_then(|()| self.receive(deadline)).map_err(|fault| match fault {
                // It was our reply that got lost. The call itself has arrived.
                Fault::Undelivered => Fault::Closed,
                other => other,
            })?;
        }
    }

    /// Waits for the other side's next call, unless it has gone or broken the protocol.
    pub(super) fn next_request(&mut self) -> Option<Request> {
        if let Ok(Message::Call(request)) = self.receive(None) { Some(request) } else { None }
    }

    /// Sends a reply or, if that is over a limit, a failure that says so.
    pub(super) fn reply(
        &mut self,
        reply: Option<&Reply>,
        deadline: Option<Deadline<'_>>,
    ) -> Result<(), Fault> {
        match wire::write_reply(&mut self.outgoing, reply) {
            Ok(()) => self.send(deadline),
            Err(refusal) => {
                self.reply(Some(&Reply::failed(format!("the reply {refusal}"))), deadline)
            }
        }
    }

    /// Replies to the call that is coming, and throws it away, until the other side closes.
    pub(super) fn turn_away(mut self, reply: &Reply) {
        let _ = self.reply(Some(reply), None);
        let _ = io::copy(&mut self.socket, &mut io::sink());
    }

    fn send(&mut self, deadline: Option<Deadline<'_>>) -> Result<(), Fault> {
        // A socket's own timeout starts anew whenever the reader takes a little.
        let flags = if deadline.is_some() { NO_SIGPIPE | SendFlags::DONTWAIT } else { NO_SIGPIPE };
        let mut rest = self.outgoing.as_slice();
        while !rest.is_empty() {
            match send(&self.socket, rest, flags) {
                Ok(sent) => rest = &rest[sent..],
                Err(Errno::AGAIN | Errno::INTR) => {
                    let left = deadline.map(time_left).transpose()?;
                    let left = left.and_then(|left| left.try_into().ok());
                    let _ = poll(&mut [PollFd::new(&self.socket, PollFlags::OUT)], left.as_ref());
                }
                Err(_) => return Err(Fault::Undelivered),
            }
        }
        release_if_large(&mut self.outgoing);
        Ok(())
    }

    /// Waking a sleeping core can take longer than a hook does. Other threads get to run meanwhile.
    fn stay_awake(&self) {
        let (started, at_once) = (Instant::now(), Timespec::default());
        while poll(&mut [PollFd::new(&self.socket, PollFlags::IN)], Some(&at_once)) == Ok(0)
            && started.elapsed() < AWAKE
        {
            std::thread::yield_now();
        }
    }

    fn receive(&mut self, deadline: Option<Deadline<'_>>) -> Result<Message, Fault> {
        let (mut filled, mut end) = (0, HEADER);
        while filled < end {
            // The buffer grows with what has come, not with what was announced.
            if filled == self.incoming.len() {
                self.incoming.resize((filled * 2).min(end).max(FIRST_BUFFER), 0);
            }
            filled += self.read(filled, deadline)?;
            if let Some(header) = self.incoming[..filled].first_chunk() {
                let len = u32::from_le_bytes(*header) as usize;
                if len > MAX_FRAME {
                    return Err(Fault::Refused(Refusal::TooLarge));
                }
                end = HEADER + len;
            }
        }
        // The sides take turns, so bytes beyond the frame's end are garbage too.
        let message = if filled == end {
            wire::read(&self.incoming[HEADER..end])
        } else {
            Err(Refusal::Garbage)
        };
        release_if_large(&mut self.incoming);
        message.map_err(Fault::Refused)
    }

    /// Reads what has come, which may be nothing, into the buffer from `start` on.
    fn read(&mut self, start: usize, deadline: Option<Deadline<'_>>) -> Result<usize, Fault> {
        if let Some(left) = deadline.map(time_left).transpose()?
            && self.read_timeout.abs_diff(left) > SLACK
        {
            // Some systems refuse this once the other side has gone, which the read will tell.
            let _ = self.socket.set_read_timeout(Some(left));
            self.read_timeout = left;
        }
        match self.socket.read(&mut self.incoming[start..]) {
            Ok(read @ 1..) => Ok(read),
            Err(error) if is_pause(&error) => Ok(0),
            // This is how Linux says that the other side went with our message unread.
            Err(error) if error.kind() == ErrorKind::ConnectionReset => Err(Fault::Undelivered),
            Ok(0) | Err(_) => Err(Fault::Closed),
        }
    }
}

fn is_pause(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted)
}

fn time_left(deadline: Deadline<'_>) -> Result<Duration, Fault> {
    let left = deadline().saturating_duration_since(Instant::now());
    if left.is_zero() { Err(Fault::TimedOut) } else { Ok(left) }
}

fn release_if_large(buffer: &mut Vec<u8>) {
    if buffer.capacity() > KEPT_BUFFER {
        *buffer = Vec::new();
    }
}

//! The socket over which a host hands descriptors to its worker. Descriptors never travel the
//! other way: all that a worker can say here is that it wants a lane. When either side goes, the
//! other sees this socket end.

use std::io::{self, IoSlice, IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::io::{FdFlags, fcntl_setfd, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, recvmsg, send, sendmsg,
};

use super::lane::Lane;
use super::socket::{NO_SIGPIPE, socket_pair};

/// How many of a plugin's own threads may be calling the host at once.
pub(super) const MAX_CALLBACK_LANES: usize = 16;

/// What a descriptor is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Purpose(u8);

impl Purpose {
    /// The private copy of the library.
    pub(super) const LIBRARY: Self = Self(0);
    /// A lane on which the host calls.
    pub(super) const CALLS: Self = Self(1);
    /// A lane on which the plugin's own threads call.
    pub(super) const CALLBACKS: Self = Self(2);
}

pub(super) struct Control(pub(super) UnixStream);

impl Control {
    /// Makes a lane, and hands its far end over.
    pub(super) fn open_lane(&self, purpose: Purpose) -> io::Result<Lane> {
        let (near, far) = socket_pair()?;
        self.hand_over(purpose, far.as_fd())?;
        Ok(Lane::new(near))
    }

    pub(super) fn hand_over(&self, purpose: Purpose, descriptor: BorrowedFd<'_>) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let (mut rights, descriptors) = (SendAncillaryBuffer::new(&mut space), [descriptor]);
        rights.push(SendAncillaryMessage::ScmRights(&descriptors));
        retry_on_intr(|| sendmsg(&self.0, &[IoSlice::new(&[purpose.0])], &mut rights, NO_SIGPIPE))?;
        Ok(())
    }

    /// Waits for the next descriptor, unless the host has gone.
    pub(super) fn take(&self) -> Option<(Purpose, OwnedFd)> {
        let flags = cfg_select! {
            target_os = "linux" => RecvFlags::CMSG_CLOEXEC,
            _ => RecvFlags::empty(),
        };
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let (mut rights, mut purpose) = (RecvAncillaryBuffer::new(&mut space), [0]);
        retry_on_intr(|| {
            recvmsg(&self.0, &mut [IoSliceMut::new(&mut purpose)], &mut rights, flags)
        })
        .ok()?;
        let RecvAncillaryMessage::ScmRights(mut descriptors) = rights.drain().next()? else {
            return None;
        };
        let descriptor = descriptors.next()?;
        fcntl_setfd(&descriptor, FdFlags::CLOEXEC).ok()?;
        Some((Purpose(purpose[0]), descriptor))
    }

    pub(super) fn ask_for_lane(&self) -> io::Result<()> {
        retry_on_intr(|| send(&self.0, &[0], NO_SIGPIPE))?;
        Ok(())
    }

    /// Waits until the worker asks for a lane. False if it has gone.
    pub(super) fn is_asked_for_lane(&self) -> bool {
        (&self.0).read_exact(&mut [0]).is_ok()
    }
}

//! The sockets between a host and its worker.

use std::io;
use std::os::unix::net::UnixStream;

use rustix::net::{SendFlags, sockopt};

/// Sends without SIGPIPE, which an application may not be ignoring.
pub(super) const NO_SIGPIPE: SendFlags = cfg_select! {
    target_vendor = "apple" => SendFlags::empty(),
    _ => SendFlags::NOSIGNAL,
};

pub(super) fn socket_pair() -> io::Result<(UnixStream, UnixStream)> {
    let (near, far) = UnixStream::pair()?;
    for socket in [&near, &far] {
        // A large event then goes in one piece. The system may give less.
        let _ = sockopt::set_socket_send_buffer_size(socket, 1 << 20);
        #[cfg(target_vendor = "apple")]
        sockopt::set_socket_nosigpipe(socket, true)?;
    }
    Ok((near, far))
}

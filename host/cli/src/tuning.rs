//! Settings of the process that suit a server of large messages. Each only affects speed or memory,
//! so a failure is ignored.
#![allow(unsafe_code)]

use std::fs::File;

/// Makes glibc reuse freed buffers of up to 8 MiB, and release larger ones at once. By default it
/// releases the buffers of each 400 KB message, and keeps those of a huge one.
pub fn reuse_buffers() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: this only sets parameters of the allocator. It is called before any thread starts.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 8 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 16 << 20);
    }
}

/// If `file` is a pipe, lets it hold 1 MiB, so that a large message passes in one piece.
pub fn widen_pipe(_file: &File) {
    #[cfg(target_os = "linux")]
    // SAFETY: the descriptor is open, and this command takes an integer.
    unsafe {
        libc::fcntl(std::os::fd::AsRawFd::as_raw_fd(_file), libc::F_SETPIPE_SZ, 1 << 20);
    }
}

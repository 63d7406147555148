//! Caps a worker's memory, and takes away what it has inherited.
#![allow(unsafe_code)]

use std::{fs, io};

use rustix::process::{
    Resource, Rlimit, Signal, getrlimit, set_parent_process_death_signal, setrlimit,
};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};

use crate::isolation::SandboxGrants;

/// Sockets and pipes hold memory of the kernel's, which the cap does not count.
const MAX_DESCRIPTORS: u64 = 1024;

pub(super) fn has_one_thread() -> io::Result<bool> {
    Ok(fs::read_dir("/proc/self/task")?.count() == 1)
}

pub(super) fn apply(grants: &SandboxGrants) -> io::Result<()> {
    close_inherited()?;
    // A plugin could keep the worker from acting on the host's end, but not the kernel. With
    // programs of its own to kill, though, the worker must live to do it.
    if !grants.processes {
        set_parent_process_death_signal(Some(Signal::KILL))?;
    }
    // Address space is the one measure that no kind of mapping escapes. Left alone, glibc would
    // reserve 64 MiB of it for each thread.
    #[cfg(target_env = "gnu")]
    // SAFETY: this only sets a parameter of the allocator, and no other thread is using that.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
    lower(Resource::As, address_space()? + (grants.memory_mb << 20))?;
    lower(Resource::Nofile, MAX_DESCRIPTORS)?;
    lower(Resource::Core, 0)?;
    // Root could raise those again.
    let none = CapabilitySet::empty();
    Ok(set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?)
}

fn lower(resource: Resource, limit: u64) -> io::Result<()> {
    let limit = Some(getrlimit(resource).maximum.map_or(limit, |maximum| maximum.min(limit)));
    Ok(setrlimit(resource, Rlimit { current: limit, maximum: limit })?)
}

/// The bytes that this program has mapped, which are not the plugin's doing.
fn address_space() -> io::Result<u64> {
    let sizes = fs::read_to_string("/proc/self/statm")?;
    let pages: u64 = sizes.split(' ').next().unwrap_or_default().parse().map_err(io::Error::other)?;
    Ok(pages * rustix::param::page_size() as u64)
}

/// A file that is open needs no grant, so those that the host left open across `exec` must go.
fn close_inherited() -> io::Result<()> {
    let entries = fs::read_dir("/proc/self/fd")?.collect::<io::Result<Vec<_>>>()?;
    let descriptors = entries.iter().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    for descriptor in descriptors.filter(|&descriptor| descriptor > libc::STDERR_FILENO) {
        // SAFETY: all that this process opened is marked close-on-exec, so a descriptor without
        // the mark was inherited, and nothing here owns it.
        unsafe {
            if libc::fcntl(descriptor, libc::F_GETFD) == 0 {
                libc::close(descriptor);
            }
        }
    }
    Ok(())
}

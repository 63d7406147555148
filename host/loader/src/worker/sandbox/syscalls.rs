//! Limits a worker's system calls, with seccomp. A call that is not listed here fails with `EPERM`,
//! so what a later kernel adds is refused too.

use std::collections::BTreeMap;

use libc::*;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

use super::files::Judged;
use crate::isolation::SandboxGrants;

/// These act on the process itself, on what it has open, or on paths that Landlock judges. Those
/// that change a file's mode, owner, times or attributes are left out, since Landlock ignores them.
#[rustfmt::skip]
const ALWAYS: &[c_long] = &[
    // Memory.
    SYS_brk, SYS_madvise, SYS_membarrier, SYS_mincore, SYS_mlock, SYS_mmap, SYS_mprotect,
    SYS_mremap, SYS_msync, SYS_munlock, SYS_munmap,
    // Threads, signal handlers and time.
    SYS_clock_getres, SYS_clock_gettime, SYS_clock_nanosleep, SYS_exit, SYS_exit_group, SYS_futex,
    SYS_gettimeofday, SYS_nanosleep, SYS_restart_syscall, SYS_rseq, SYS_rt_sigaction,
    SYS_rt_sigpending, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigsuspend,
    SYS_rt_sigtimedwait, SYS_sched_yield, SYS_set_robust_list, SYS_set_tid_address, SYS_setitimer,
    SYS_sigaltstack, SYS_timerfd_create, SYS_timerfd_gettime, SYS_timerfd_settime,
    // Facts.
    SYS_getcpu, SYS_getcwd, SYS_getegid, SYS_geteuid, SYS_getgid, SYS_getgroups, SYS_getpgid,
    SYS_getpid, SYS_getppid, SYS_getrandom, SYS_getresgid, SYS_getresuid, SYS_getrusage,
    SYS_gettid, SYS_getuid, SYS_sched_getaffinity, SYS_sysinfo, SYS_times, SYS_uname,
    // Descriptors.
    SYS_close, SYS_close_range, SYS_copy_file_range, SYS_dup, SYS_dup3, SYS_epoll_create1,
    SYS_epoll_ctl, SYS_epoll_pwait, SYS_epoll_pwait2, SYS_eventfd2, SYS_fallocate, SYS_fdatasync,
    SYS_flock, SYS_fstat, SYS_fstatfs, SYS_fsync, SYS_ftruncate, SYS_getdents64, SYS_getpeername,
    SYS_getsockname, SYS_getsockopt, SYS_lseek, SYS_pipe2, SYS_ppoll, SYS_pread64, SYS_preadv,
    SYS_pselect6, SYS_pwrite64, SYS_pwritev, SYS_read, SYS_readv, SYS_recvfrom, SYS_recvmsg,
    SYS_sendmsg, SYS_sendto, SYS_setsockopt, SYS_shutdown, SYS_splice, SYS_write, SYS_writev,
    // Paths.
    SYS_chdir, SYS_faccessat, SYS_faccessat2, SYS_fchdir, SYS_linkat, SYS_mkdirat, SYS_newfstatat,
    SYS_readlinkat, SYS_renameat2, SYS_statfs, SYS_statx, SYS_symlinkat, SYS_umask, SYS_unlinkat,
    // The second filter answers this one.
    SYS_clone3,
];

/// Older forms of the same.
#[rustfmt::skip]
const OLDER: &[c_long] = cfg_select! {
    target_arch = "x86_64" => &[
        SYS_access, SYS_alarm, SYS_arch_prctl, SYS_creat, SYS_dup2, SYS_epoll_wait, SYS_fadvise64,
        SYS_getpgrp, SYS_getrlimit, SYS_link, SYS_lstat, SYS_mkdir, SYS_pause, SYS_pipe,
        SYS_poll, SYS_readlink, SYS_rename, SYS_rmdir, SYS_select, SYS_sendfile, SYS_stat,
        SYS_renameat, SYS_symlink, SYS_time, SYS_unlink,
    ],
    // `renameat`, which the `libc` crate does not name on ARM64.
    _ => &[38],
};

/// The calls that open a file, each with the position of its flags.
const OPENS: &[(c_long, u8)] = &[
    (SYS_openat, 2),
    #[cfg(target_arch = "x86_64")]
    (SYS_open, 1),
];

const NETWORK: &[c_long] =
    &[SYS_accept, SYS_accept4, SYS_bind, SYS_connect, SYS_listen, SYS_recvmmsg, SYS_sendmmsg];

/// `setsid` and `setpgid` are left out, so that no program leaves the group that the host kills.
#[rustfmt::skip]
const PROCESSES: &[c_long] = &[
    SYS_execve, SYS_execveat, SYS_wait4, SYS_waitid,
    #[cfg(target_arch = "x86_64")] SYS_fork,
    #[cfg(target_arch = "x86_64")] SYS_vfork,
];

/// Without `F_SETOWN`, which aims signals at another process.
#[rustfmt::skip]
const FCNTLS: &[c_int] = &[
    F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_GETFL, F_GETLK, F_OFD_GETLK, F_OFD_SETLK, F_OFD_SETLKW,
    F_SETFD, F_SETFL, F_SETLK, F_SETLKW,
];

const NAMESPACES: c_int = CLONE_NEWCGROUP
    | CLONE_NEWIPC
    | CLONE_NEWNET
    | CLONE_NEWNS
    | CLONE_NEWPID
    | CLONE_NEWUSER
    | CLONE_NEWUTS;

/// Each call that is allowed, with the arguments that it may have if not any.
#[derive(Default)]
struct Rules(BTreeMap<c_long, Vec<SeccompRule>>);

pub(super) fn restrict(grants: &SandboxGrants, judged: Judged) -> Result<(), seccompiler::Error> {
    // A filter can't read the flags of `clone3`. Told that there is none, libc uses `clone`.
    let mut missing = Rules::default();
    missing.add(&[SYS_clone3]);
    missing.apply(SeccompAction::Errno(ENOSYS as u32), SeccompAction::Allow)?;
    allowed(grants, judged)?.apply(SeccompAction::Allow, SeccompAction::Errno(EPERM as u32))
}

fn allowed(grants: &SandboxGrants, judged: Judged) -> Result<Rules, BackendError> {
    const WHOLE: c_int = !0;
    const SOCKET_TYPE: c_int = 0xf;
    let ioctls = [FIOCLEX, FIONBIO, FIONREAD, TCGETS, TIOCGWINSZ].map(|request| request as c_int);
    let this_process = std::process::id().cast_signed();

    let mut rules = Rules::default();
    rules.add(ALWAYS);
    rules.add(OLDER);
    rules.add_if(SYS_fcntl, 1, WHOLE, FCNTLS)?;
    rules.add_if(SYS_ioctl, 1, WHOLE, &ioctls)?;
    rules.add_if(SYS_prctl, 0, WHOLE, &[PR_GET_NAME, PR_SET_NAME])?;
    rules.add_if(SYS_prlimit64, 0, WHOLE, &[0])?;
    // One of a pair of datagram sockets could still send to any Unix socket.
    rules.add_if(SYS_socketpair, 1, SOCKET_TYPE, &[SOCK_STREAM, SOCK_SEQPACKET])?;
    if judged.truncation {
        rules.add(&[SYS_truncate]);
    }
    for &(call, flags) in OPENS {
        if judged.truncation {
            rules.add(&[call]);
        } else {
            // `O_TRUNC` empties even a file that is opened for reading.
            rules.add_if(call, flags, O_TRUNC, &[0])?;
            rules.add_if(call, flags, O_WRONLY | O_RDWR, &[O_WRONLY, O_RDWR])?;
        }
    }
    if grants.network {
        rules.add(NETWORK);
        rules.add_if(SYS_socket, 0, WHOLE, &[AF_INET, AF_INET6])?;
    }
    if grants.processes {
        rules.add(PROCESSES);
        rules.add_if(SYS_clone, 0, NAMESPACES | CLONE_PARENT, &[0])?;
    } else {
        rules.add_if(SYS_clone, 0, NAMESPACES | CLONE_THREAD, &[CLONE_THREAD])?;
    }
    if judged.signals {
        rules.add(&[SYS_kill, SYS_tgkill, SYS_tkill]);
    } else {
        // A filter can't tell a child from a stranger. It knows only the worker and its group.
        rules.add_if(SYS_kill, 0, WHOLE, &[this_process, -this_process])?;
        rules.add_if(SYS_tgkill, 0, WHOLE, &[this_process])?;
    }
    Ok(rules)
}

impl Rules {
    fn add(&mut self, calls: &[c_long]) {
        self.0.extend(calls.iter().map(|&call| (call, Vec::new())));
    }

    /// Allows `call` also where the bits `mask` of one argument are among `values`.
    fn add_if(
        &mut self,
        call: c_long,
        argument: u8,
        mask: c_int,
        values: &[c_int],
    ) -> Result<(), BackendError> {
        let bits = |value: c_int| u64::from(value.cast_unsigned());
        let rules = values.iter().map(|&value| {
            let (len, test) = (SeccompCmpArgLen::Dword, SeccompCmpOp::MaskedEq(bits(mask)));
            SeccompRule::new(vec![SeccompCondition::new(argument, len, test, bits(value))?])
        });
        self.0.entry(call).or_default().extend(rules.collect::<Result<Vec<_>, _>>()?);
        Ok(())
    }

    fn apply(self, listed: SeccompAction, other: SeccompAction) -> Result<(), seccompiler::Error> {
        let filter = SeccompFilter::new(self.0, other, listed, std::env::consts::ARCH.try_into()?)?;
        seccompiler::apply_filter(&BpfProgram::try_from(filter)?)
    }
}

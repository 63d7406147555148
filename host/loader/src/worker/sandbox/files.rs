//! Limits the files that a worker can open, with Landlock. That also keeps it from tracing any
//! process outside the sandbox, or reading its memory or environment through `/proc`.

use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};

use crate::isolation::SandboxGrants;

const LIBRARIES: &[&str] = &["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib"];
const BASICS: &[&str] =
    &["/etc/ld.so.cache", "/etc/localtime", "/usr/share/zoneinfo", "/dev/random", "/dev/urandom"];
const PROGRAMS: &[&str] = &["/bin", "/usr/bin", "/usr/libexec", "/usr/local/bin"];
/// What it takes to look up a name and to check a certificate.
#[rustfmt::skip]
const NETWORKING: &[&str] = &[
    "/etc/gai.conf", "/etc/host.conf", "/etc/hosts", "/etc/nsswitch.conf", "/etc/resolv.conf",
    "/etc/ca-certificates", "/etc/pki/ca-trust", "/etc/pki/tls/certs", "/etc/ssl/cert.pem",
    "/etc/ssl/certs", "/etc/ssl/openssl.cnf", "/usr/share/ca-certificates",
];

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error("the sandbox grants {}, which can't be reached: {}", .0.display(), .1)]
    Grant(PathBuf, std::io::Error),
    #[error(
        "this system can't enforce the sandbox, which needs Linux 5.13 with Landlock switched on: {0}"
    )]
    Landlock(#[from] RulesetError),
}

/// What this kernel's Landlock can judge beyond its first version. The filter of system calls
/// refuses what it can't.
#[derive(Clone, Copy)]
pub(super) struct Judged {
    /// Whether a file may be truncated, since Linux 6.2.
    pub truncation: bool,
    /// Whether a signal stays inside the sandbox, since Linux 6.12.
    pub signals: bool,
}

pub(super) fn restrict(grants: &SandboxGrants, own_files: &Path) -> Result<Judged, Error> {
    for path in grants.read.iter().chain(&grants.write) {
        path.metadata().map_err(|cause| Error::Grant(path.clone(), cause))?;
    }
    let strict = || Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let is_there = |version: &ABI| strict().handle_access(AccessFs::from_all(*version)).is_ok();
    let version = [ABI::V3, ABI::V2].into_iter().find(is_there).unwrap_or(ABI::V1);
    let judged =
        Judged { truncation: version == ABI::V3, signals: strict().scope(Scope::Signal).is_ok() };

    let (read, all) = (AccessFs::from_read(version), AccessFs::from_all(version));
    let write = all & !(AccessFs::MakeBlock | AccessFs::MakeChar | AccessFs::MakeSock);
    let networking = NETWORKING.iter().filter(|_| grants.network);
    let programs = PROGRAMS.iter().filter(|_| grants.processes);
    let system = LIBRARIES.iter().chain(BASICS).chain(networking).chain(programs);

    let mut ruleset = strict().handle_access(all)?;
    if judged.signals {
        ruleset = ruleset.scope(Scope::Signal)?;
    }
    let mut ruleset = ruleset
        .create()?
        .add_rules(path_beneath_rules(system, read))?
        .add_rules(path_beneath_rules(["/dev/null"], write))?
        .add_rules(path_beneath_rules(&grants.read, read))?
        .add_rules(path_beneath_rules(&grants.write, write))?;
    // A library in memory takes no rule, and needs none.
    let _ = (&mut ruleset).add_rules(path_beneath_rules([own_files], read));
    ruleset.restrict_self()?;
    Ok(judged)
}

//! Limits the files that a worker can open, with Landlock. That also keeps it from tracing any
//! process outside the sandbox, or reading its memory or environment through `/proc`.

use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};

use crate::isolation::SandboxGrants;

/// The first version that can stop a file from being truncated, in Linux 6.2.
const NEEDED: ABI = ABI::V3;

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
        "this system can't enforce the sandbox, which needs Landlock and Linux 6.2, or 6.12 with \
         `processes`: {0}"
    )]
    Landlock(#[from] RulesetError),
}

pub(super) fn restrict(grants: &SandboxGrants, own_files: &Path) -> Result<(), Error> {
    for path in grants.read.iter().chain(&grants.write) {
        path.metadata().map_err(|cause| Error::Grant(path.clone(), cause))?;
    }
    let (read, all) = (AccessFs::from_read(NEEDED), AccessFs::from_all(NEEDED));
    let write = all & !(AccessFs::MakeBlock | AccessFs::MakeChar | AccessFs::MakeSock);
    let networking = NETWORKING.iter().filter(|_| grants.network);
    let programs = PROGRAMS.iter().filter(|_| grants.processes);
    let system = LIBRARIES.iter().chain(BASICS).chain(networking).chain(programs);

    let mut ruleset =
        Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(all)?;
    if grants.processes {
        // It may signal its children, whom a filter of system calls can't tell from strangers.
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
    Ok(())
}

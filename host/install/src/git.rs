//! Gets one commit of a repository with the user's git, and runs nothing that the repository names.

use std::fs;
use std::io::{self, BufRead, BufReader, IsTerminal};
use std::path::Path;
use std::process::{Command, Stdio};

use praisonai_host_core::installed::address;
use praisonai_host_core::installed::digest::{MAX_BYTES, MAX_ENTRIES};
use praisonai_host_core::installed::error::{At, InstallError, Result, refuse};

const SETTINGS: [&str; 7] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.sparseCheckout=false",
    "maintenance.auto=false",
    "gc.auto=0",
    // A server that sends nothing for a minute is given up.
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=60",
];

/// Beats the repository's `.gitattributes`: no filter runs, and files get their stored bytes.
const ATTRIBUTES: &str = "* -filter -text -ident !eol !working-tree-encoding\n";

/// What would point git at the repository of a hook or script that has called us.
const CALLERS_VARIABLES: [&str; 6] = [
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_NAMESPACE",
    "GIT_SHALLOW_FILE",
];

/// The lengths of a commit's name, from its shortest form to its full one in SHA-256.
const COMMIT_LEN: std::ops::RangeInclusive<usize> = 4..=64;

/// What git says, in each version of its protocol, of a repository that uses another hash.
const OTHER_HASH: [&str; 2] = ["mismatched algorithms", "object format"];

/// Writes the files of `revision` into the new folder `files`, and returns its commit. `store` is
/// another new folder, for git's own data. Submodules are left empty.
pub(super) fn check_out(
    url: &str,
    revision: Option<&str>,
    store: &Path,
    files: &Path,
) -> Result<String> {
    address::check_url(url)?;
    let revision = address::revision(revision.unwrap_or("HEAD"))?;
    fs::create_dir_all(files).at(files)?;

    // Asking the server for its hash first would cost every fetch a connection, and a password.
    let mut git = Git { url, store, files, hash: "sha1" };
    let commit = match git.fetch(&revision) {
        Err(InstallError::Git(said)) if OTHER_HASH.iter().any(|it| said.contains(it)) => {
            fs::remove_dir_all(store).at(store)?;
            git.hash = "sha256";
            git.fetch(&revision)?
        }
        fetched => fetched?,
    };
    git.check_size(&commit)?;
    git.run(&["read-tree", "--reset", "-u", "--no-recurse-submodules", &commit])?;
    Ok(commit)
}

struct Git<'a> {
    url: &'a str,
    store: &'a Path,
    files: &'a Path,
    /// The store's hash, which must be the repository's, whatever the user's default is.
    hash: &'a str,
}

impl Git<'_> {
    /// Makes the store, and fetches into it.
    fn fetch(&self, revision: &str) -> Result<String> {
        let info = self.store.join("info");
        fs::create_dir_all(&info).at(&info)?;
        fs::write(info.join("attributes"), ATTRIBUTES).at(&info)?;
        self.run(&["init", "--quiet", "--template="])?;
        let fetch = |rest: &[&str]| {
            self.run(
                &[&["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"], rest].concat(),
            )
        };
        let commit_of =
            |name: &str| self.run(&["rev-parse", "--verify", &format!("{name}^{{commit}}")]);
        let may_be_commit =
            COMMIT_LEN.contains(&revision.len()) && revision.bytes().all(|c| c.is_ascii_hexdigit());
        match fetch(&["--depth=1", "--", self.url, revision]) {
            Ok(_) => commit_of("FETCH_HEAD"),
            // No server knows a commit by a short name, and some give only the tips of branches.
            Err(_) if may_be_commit => {
                fetch(&["--", self.url, "refs/heads/*:refs/all/h/*", "refs/tags/*:refs/all/t/*"])?;
                commit_of(revision)
                    .map_err(|_| self.failure(&format!("it has no commit {revision}")))
            }
            Err(error) => Err(error),
        }
    }

    /// A small repository can unfold into any size, so it is measured before a file is written.
    fn check_size(&self, commit: &str) -> Result<()> {
        let mut command = self.command(&["ls-tree", "-r", "-t", "-l", "-z", commit]);
        let mut child =
            command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().map_err(missing)?;
        let listing = BufReader::new(child.stdout.take().expect("it is piped"));
        let (mut entries, mut bytes) = (0, 0);
        let fits = listing.split(0).map_while(io::Result::ok).all(|line| {
            let line = String::from_utf8_lossy(&line);
            entries += 1;
            bytes += line.split_whitespace().nth(3).and_then(|size| size.parse().ok()).unwrap_or(0);
            entries <= MAX_ENTRIES && bytes <= MAX_BYTES
        });
        // The pipe is closed, which ends a listing that has more to say.
        let status = child.wait().map_err(missing)?;
        if !fits {
            let url = address::without_credentials(self.url);
            return refuse(format!(
                "{url} holds more than {MAX_ENTRIES} files or {MAX_BYTES} bytes"
            ));
        }
        status.success().then_some(()).ok_or_else(|| self.failure("its files can't be listed"))
    }

    fn run(&self, arguments: &[&str]) -> Result<String> {
        let output = self.command(arguments).output().map_err(missing)?;
        match (output.status.success(), String::from_utf8_lossy(&output.stderr).trim()) {
            (true, _) => Ok(String::from_utf8_lossy(&output.stdout).trim().into()),
            (false, "") => Err(self.failure(&format!("git ended with {}", output.status))),
            (false, said) => Err(self.failure(said.strip_prefix("fatal: ").unwrap_or(said))),
        }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut git = Command::new("git");
        git.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(arguments);
        git.current_dir(self.store).stdin(Stdio::null());
        git.env("GIT_DIR", self.store).env("GIT_WORK_TREE", self.files);
        // Some of its messages are read, so they must not be translated.
        git.env("GIT_DEFAULT_HASH", self.hash).env("LANGUAGE", "en");
        if !io::stdin().is_terminal() {
            git.env("GIT_TERMINAL_PROMPT", "0");
        }
        for name in CALLERS_VARIABLES {
            git.env_remove(name);
        }
        git
    }

    fn failure(&self, cause: &str) -> InstallError {
        let message = format!("can't fetch {}: {cause}", self.url);
        InstallError::Git(match address::credentials(self.url) {
            Some(credentials) => message.replace(credentials, ""),
            None => message,
        })
    }
}

fn missing(error: io::Error) -> InstallError {
    InstallError::Git(format!("git can't be started: {error}; install it and put it on PATH"))
}

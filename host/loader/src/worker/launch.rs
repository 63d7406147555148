//! All that a worker is started from. It is fixed when the plugin loads, so that a restart runs the
//! bytes that were checked, with the same options and grants.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, OnceLock};

use praisonai_plugin_abi::{Handler, Map, Status};
use serde::{Deserialize, Serialize};

use super::Guest;
use crate::isolation::{Isolation, SandboxGrants, WorkerSettings};
use praisonai_host_base::Environment;

/// A worker's first argument. Its number is the version of the protocol.
pub(super) const FLAG: &str = "--praisonai-worker-1";
/// How that starts in every version, so that no worker takes it for an argument of its program's.
pub(super) const ANY_FLAG: &[u8] = b"--praisonai-worker-";

/// In place of an export's position, for the first call, whose fields are [`Setup`] and the
/// options. It is answered with the plugin's `records` and `about`.
pub(super) const START: u32 = u32::MAX;
/// Likewise for the last call, which drops the plugin's state.
pub(super) const STOP: u32 = u32::MAX - 1;
/// Likewise for a call that runs nothing. Any reply shows that the worker lives.
pub(super) const PING: u32 = u32::MAX - 2;

/// The status with which a worker turns away the first call on a lane that it has no thread for.
pub(super) const NO_THREAD: Status = Status(u8::MAX);

/// What a worker outside the sandbox sees without a grant. It is a list of what is harmless,
/// because a key can go by any name.
#[rustfmt::skip]
const ORDINARY_VARIABLES: &[&str] = &[
    "HOME", "LANG", "LOGNAME", "NO_COLOR", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER",
    "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "RUST_BACKTRACE", "SSL_CERT_DIR", "SSL_CERT_FILE",
    "ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY",
    "all_proxy", "http_proxy", "https_proxy", "no_proxy",
    "LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_MESSAGES", "LC_NUMERIC", "LC_TIME", "PRAISONAI_HOME",
    "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR", "XDG_STATE_HOME",
];

/// What Python, or a launcher such as pyenv's, needs to find itself. A sandbox has these too.
const PYTHON_VARIABLES: &[&str] = &["HOME", "PATH", "PYENV_VERSION", "PYTHONUSERBASE"];

/// The exit status of a Python that lacks the worker's other half.
pub(super) const NO_WHEEL: i32 = 78;
const PYTHON_MAIN: &str = "\
try:
    from praisonai_native._worker import main
except ImportError as error:
    import os
    if getattr(error, 'name', '') != 'praisonai_native':
        sys.stderr.write('%s\\n' % error)
    os._exit(78)
main()";

/// Set once this program has shown that it turns into a worker when it is told to.
static THIS_PROGRAM: OnceLock<PathBuf> = OnceLock::new();

pub(super) fn offer_this_program() {
    // This path leads to the running program even after an update has replaced its file.
    let running = Some(PathBuf::from("/proc/self/exe"));
    let running = running.filter(|path| cfg!(target_os = "linux") && path.exists());
    if let Some(program) = running.or_else(|| std::env::current_exe().ok()) {
        let _ = THIS_PROGRAM.set(program);
    }
}

/// What a worker is told before it opens the library.
#[derive(Serialize, Deserialize)]
pub(super) struct Setup {
    /// The library's folder and its path, unless it is reached by its descriptor alone.
    pub(super) place: Option<(PathBuf, PathBuf)>,
    pub(super) sandbox: Option<SandboxGrants>,
    /// What a Python worker imports, and the folder that it then works in.
    #[serde(default)]
    pub(super) python: Map,
}

pub(super) struct Launch {
    pub(super) name: String,
    pub(super) settings: WorkerSettings,
    pub(super) guest: Guest,
    /// Serves the plugin's calls to the host.
    pub(super) host: Arc<Handler>,
    pub(super) program: PathBuf,
    variables: Vec<(OsString, OsString)>,
    working_dir: PathBuf,
}

impl Launch {
    pub(super) fn new(
        name: &str,
        settings: &WorkerSettings,
        guest: Guest,
        host: Handler,
        environment: &Environment,
    ) -> Result<Self, &'static str> {
        let (program, needed) = match &guest {
            Guest::Library(_) => {
                (environment.worker_program().or(THIS_PROGRAM.get().map(PathBuf::as_path)), &[][..])
            }
            Guest::Python(_, interpreter) => (Some(interpreter.program()), PYTHON_VARIABLES),
        };
        let program = program.ok_or(
            "this program is not set up for `isolation`; make \
             `praisonai_host::serve_if_worker();` the first line of its `main`",
        )?;
        let ordinary =
            ORDINARY_VARIABLES.iter().filter(|_| settings.isolation == Isolation::Process);
        let names =
            ordinary.chain(needed).copied().chain(settings.sandbox.env.iter().map(String::as_str));
        let variables = names.filter_map(|name| {
            let value = std::env::var_os(name).or_else(|| Some(environment.var(name)?.into()));
            Some((name.into(), value?))
        });
        // A Python plugin that is not isolated sees what a library in the host would.
        let all = std::env::vars_os().filter(|_| settings.isolation == Isolation::None);
        Ok(Self {
            name: name.into(),
            variables: all.chain(variables).collect(),
            working_dir: environment.working_dir().into(),
            program: program.into(),
            host: host.into(),
            settings: settings.clone(),
            guest,
        })
    }

    pub(super) fn is_sandboxed(&self) -> bool {
        self.settings.isolation == Isolation::Sandbox
    }

    pub(super) fn setup(&self) -> Setup {
        let sandbox = self.is_sandboxed().then(|| self.settings.sandbox.clone());
        match &self.guest {
            Guest::Library(image) => {
                let place = image.folder().map(|folder| (folder.into(), image.path()));
                Setup { place, sandbox, python: Map::new() }
            }
            Guest::Python(code, _) => {
                let python = code.to_map().with("name", self.name.as_str());
                let python = python.with("working_dir", &*self.working_dir.to_string_lossy());
                Setup { place: None, sandbox, python }
            }
        }
    }

    /// The plugin's name is there for whoever reads a list of processes.
    pub(super) fn command(&self) -> Command {
        let variables = self.variables.iter().cloned();
        let mut command = match &self.guest {
            Guest::Library(_) => {
                let mut command = Command::new(&self.program);
                command.arg0("praisonai-worker").env_clear().envs(variables);
                command
            }
            Guest::Python(_, interpreter) => interpreter.command(PYTHON_MAIN, variables),
        };
        command.args([FLAG, &self.name]);
        command
    }
}

//! Finds the Python that runs a plugin, and the folders of its packages.
//!
//! The working directory may be a repository that nobody trusts. So no relative entry of `PATH` or
//! `PYTHONPATH` counts, and Python starts in the root folder, where no launcher such as pyenv's
//! finds a project's `.python-version`.

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, fs, thread};

use praisonai_host_base::{Environment, file, resolve_path};
use praisonai_host_process::Group;
use sha2::{Digest, Sha256};

const VARIABLE: &str = "PRAISONAI_PYTHON";
const DEFAULT: &str = "python3";
/// Where an administrator's plugin finds its Python. `PATH` is the user's to change.
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
/// How long Python has to tell where its packages are.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_ANSWER_BYTES: u64 = 1 << 20;

/// A Python, and what it may take from the user's environment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interpreter {
    program: PathBuf,
    /// Whether it runs an administrator's plugin, and so imports nothing of the user's.
    is_managed: bool,
    python_path: Vec<PathBuf>,
}

impl Interpreter {
    /// The one that the config has `stated`, or `PRAISONAI_PYTHON`, or else `python3` on `PATH`.
    pub fn find(
        stated: Option<&Path>,
        is_managed: bool,
        environment: &Environment,
    ) -> Result<Self, String> {
        let (wanted, source) = match (stated, environment.var(VARIABLE).filter(|_| !is_managed)) {
            (Some(stated), _) => (stated.to_owned(), ", which `python_interpreter` names,"),
            (None, Some(written)) => (
                resolve_path(written, Path::new(""), environment.home_dir())
                    .filter(|path| {
                        path.is_absolute() || path.as_os_str() == written && is_bare(path)
                    })
                    .ok_or(format!("{VARIABLE} is `{written}`; give it an absolute path"))?,
                ", which PRAISONAI_PYTHON names,",
            ),
            (None, None) => (DEFAULT.into(), ""),
        };
        let folders = |name| {
            let own = environment.var(name).map(OsString::from).or_else(|| env::var_os(name));
            let system = (name == "PATH").then(|| SYSTEM_PATH.into());
            let list = if is_managed { system } else { own }.unwrap_or_default();
            env::split_paths(&list).filter(|folder| folder.is_absolute()).collect::<Vec<_>>()
        };
        let program = match is_bare(&wanted) {
            true => folders("PATH").iter().map(|it| it.join(&wanted)).find(|it| is_program(it)),
            false => Some(environment.working_dir().join(&wanted)).filter(|it| is_program(it)),
        };
        let program = program.ok_or_else(|| {
            format!(
                "`{}`{source} was not found. Install Python 3.10 or later with `praisonai-native` \
                 and `praisonaiagents`, and name it in the plugin's `python_interpreter`",
                wanted.display()
            )
        })?;
        Ok(Self { program, is_managed, python_path: folders("PYTHONPATH") })
    }

    /// Its program.
    pub fn program(&self) -> &Path {
        &self.program
    }

    /// The command that runs `script` with `variables` alone, and nothing of the working directory.
    pub(crate) fn command(
        &self,
        script: &str,
        variables: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Command {
        let mut command = Command::new(&self.program);
        command.args(self.is_managed.then_some("-I")).args(["-u", "-c"]);
        command.arg(format!("import sys; sys.path[:] = filter(None, sys.path)\n{script}"));
        command.current_dir("/").env_clear().envs(variables).env_remove("PYTHONPATH");
        let python_path = env::join_paths(&self.python_path).ok().filter(|it| !it.is_empty());
        command.envs(python_path.map(|folders| ("PYTHONPATH", folders)));
        command
    }

    /// The folders of its packages, without starting it. Those of a launcher, such as pyenv's, are
    /// known only once it has been [asked](Self::ask_for_folders).
    pub fn folders(&self, environment: &Environment) -> Vec<PathBuf> {
        let remembered = || {
            let answer = file::read(&self.answer_file(environment)?, MAX_ANSWER_BYTES).ok()?;
            serde_json::from_slice(&answer).ok()
        };
        let own: Vec<_> = self.usual_folders(environment).or_else(remembered).unwrap_or_default();
        [self.python_path.clone(), own].concat()
    }

    /// Starts it to learn the same, unless the layout of its files has told already.
    pub fn ask_for_folders(&self, environment: &Environment) -> Option<Vec<PathBuf>> {
        if self.usual_folders(environment).is_some() {
            return None;
        }
        let mut folders = self.ask().ok()?;
        folders.retain(|folder| !self.python_path.contains(folder));
        if let Some(path) = self.answer_file(environment) {
            // Without it, only listing knows less.
            let _ = fs::create_dir_all(path.parent()?)
                .and_then(|()| fs::write(&path, serde_json::to_vec(&folders)?));
        }
        Some(folders)
    }

    fn ask(&self) -> io::Result<Vec<PathBuf>> {
        let (reader, writer) = io::pipe()?;
        let mut command = self.command("import json; print(json.dumps(sys.path))", env::vars_os());
        command.stdin(Stdio::null()).stdout(writer).stderr(Stdio::null());
        let (group, (report, answered)) = (Group::spawn(command)?, mpsc::channel());
        thread::Builder::new()
            .spawn(move || report.send(io::read_to_string(reader.take(MAX_ANSWER_BYTES))).ok())?;
        let answer = answered.recv_timeout(ANSWER_TIMEOUT);
        group.kill()?;
        let answer = answer.map_err(io::Error::other)??;
        Ok(serde_json::from_str(answer.lines().last().unwrap_or_default())?)
    }

    /// The cache is the user's to write, so it says nothing about an administrator's Python.
    fn answer_file(&self, environment: &Environment) -> Option<PathBuf> {
        let digest = Sha256::digest(self.program.as_os_str().as_encoded_bytes());
        let cache = environment.cache_dir().filter(|_| !self.is_managed)?;
        Some(cache.join("python-folders-1").join(format!("{digest:.16x}")))
    }

    /// `None` unless it is a virtual environment that stands alone, or an ordinary installation.
    fn usual_folders(&self, environment: &Environment) -> Option<Vec<PathBuf>> {
        let root = self.program.parent()?.parent()?;
        if let Ok(settings) = file::read_text(&root.join("pyvenv.cfg"), MAX_ANSWER_BYTES) {
            let versions = fs::read_dir(root.join("lib")).ok()?.flatten();
            let stands_alone = !settings.contains("include-system-site-packages = true");
            return stands_alone
                .then(|| versions.map(|it| it.path().join("site-packages")).collect());
        }
        let real = dunce::canonicalize(&self.program).ok()?;
        let (root, version) = (real.parent()?.parent()?, real.file_name()?.to_str()?);
        let user = environment.home_dir().filter(|_| !self.is_managed);
        let user = user.map(|home| home.join(format!(".local/lib/{version}/site-packages")));
        let system = [
            format!("local/lib/{version}/site-packages"),
            format!("local/lib/{version}/dist-packages"),
            format!("lib/{version}/site-packages"),
            "lib/python3/dist-packages".into(),
        ];
        let is_ordinary =
            cfg!(target_os = "linux") && root.join("lib").join(version).join("os.py").exists();
        is_ordinary.then(|| user.into_iter().chain(system.map(|it| root.join(it))).collect())
    }
}

/// Whether it is a name to look for on `PATH`.
fn is_bare(path: &Path) -> bool {
    path.parent() == Some(Path::new(""))
}

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| {
        let may_run = cfg_select! {
            unix => std::os::unix::fs::MetadataExt::mode(&metadata) & 0o111 != 0,
            _ => true,
        };
        metadata.is_file() && may_run
    })
}

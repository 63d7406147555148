//! Programs that tests need, installed on first use into a cache in the user's cache folder.
//!
//! Nothing is installed on the system, so no test needs root and no service is started.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, iter};

use crate::built;
use crate::scratch::Ran;
use crate::server::{Server, free_port};

const MODEL: &str = "HuggingFaceTB/SmolLM2-360M-Instruct";

/// A program such as `redis-server`, from `PATH` or else from the Debian package `package`.
pub fn program(name: &str, package: &str) -> Command {
    let on_path = env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .map(|folder| folder.join(name))
        .find(|path| path.is_file());
    on_path.map_or_else(|| Debian::unpack(&[package]).command(name), Command::new)
}

/// Debian packages and those of their dependencies that the system lacks, unpacked in the cache.
pub struct Debian {
    /// The folder that stands for `/`.
    pub root: PathBuf,
}

impl Debian {
    /// Downloads and unpacks `packages`, each a name or `name=version`.
    pub fn unpack(packages: &[&str]) -> Self {
        let root = cached("debian", packages, |root| {
            let work = tempfile::tempdir().unwrap();
            fs::create_dir_all(work.path().join("lists/partial")).unwrap();
            fs::create_dir_all(work.path().join("archives/partial")).unwrap();
            let apt = || {
                let mut apt = Command::new("apt-get");
                apt.args(["-qq", "-oDebug::NoLocking=1"]);
                apt.arg(format!("-oDir::State::lists={}/lists", work.path().display()));
                apt.arg(format!("-oDir::Cache={}", work.path().display()));
                apt
            };
            run(apt().arg("update"));
            let only_download = ["--download-only", "--reinstall", "--no-install-recommends"];
            run(apt().arg("install").args(only_download).args(packages));
            for entry in fs::read_dir(work.path().join("archives")).unwrap() {
                let file = entry.unwrap().path();
                if file.extension().is_some_and(|it| it == "deb") {
                    run(Command::new("dpkg-deb").arg("-x").arg(file).arg(root));
                }
            }
        });
        Self { root }
    }

    /// A program in `usr/bin` or `usr/sbin`, or at a path below the root, with its libraries.
    pub fn command(&self, name: &str) -> Command {
        let mut places = ["usr/bin", "usr/sbin", ""].iter().map(|it| self.root.join(it).join(name));
        let found = places.find(|path| path.is_file());
        let mut command = Command::new(found.unwrap_or_else(|| panic!("no package holds {name}")));
        command.env("LD_LIBRARY_PATH", self.library_path());
        command
    }

    /// Where the unpacked libraries are, for `LD_LIBRARY_PATH`.
    pub fn library_path(&self) -> OsString {
        let native = format!("lib/{}-linux-gnu", env::consts::ARCH);
        let folders = [format!("usr/{native}"), native, "usr/lib".into()];
        env::join_paths(folders.map(|it| self.root.join(it))).unwrap()
    }
}

/// The `bin` folder of a Python environment that holds `packages`, each as `name==version`.
pub fn python(packages: &[&str]) -> PathBuf {
    let environment = cached("python", packages, |folder| {
        run(Command::new("python3").args(["-m", "venv"]).arg(folder));
        run(Command::new(folder.join("bin/pip")).args(["install", "--quiet"]).args(packages));
    });
    environment.join("bin")
}

/// The program of a package of crates.io that has the same name, built as its lock file says.
pub fn cargo(name: &str, version: &str) -> PathBuf {
    let package = format!("{name}@{version}");
    let root = cached("cargo", &[&package], |root| {
        run(Command::new(env!("CARGO"))
            .args(["install", "--quiet", "--locked", &package, "--root"])
            .arg(root));
    });
    root.join("bin").join(name)
}

/// A prefix that holds these packages of conda-forge.
pub fn conda(packages: &[&str]) -> PathBuf {
    let folder = cached("conda", packages, |folder| {
        let downloads = tempfile::tempdir_in(folder).unwrap();
        run(Command::new("micromamba")
            .args(["create", "-q", "-y", "--override-channels", "-c", "conda-forge", "-p"])
            .arg(folder.join("prefix"))
            .args(packages)
            .env("MAMBA_ROOT_PREFIX", downloads.path()));
    });
    folder.join("prefix")
}

/// The folder of an npm package, installed with its dependencies. Run its scripts with [`node`].
pub fn npm(name: &str, version: &str) -> PathBuf {
    let package = format!("{name}@{version}");
    let folder = cached("npm", &[&package], |folder| {
        let path = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(iter::once(node_bin()).chain(env::split_paths(&path))).unwrap();
        run(Command::new(node_bin().join("npm"))
            .args(["install", "--ignore-scripts", "--no-audit", "--no-fund", &package, "--prefix"])
            .arg(folder)
            .env("PATH", path));
    });
    folder.join("node_modules").join(name)
}

/// Node.js 22, whose servers listen on loopback unless they name an address.
pub fn node() -> Command {
    let mut node = Command::new(node_bin().join("node"));
    node.arg("--require").arg(script("loopback.cjs"));
    node
}

fn node_bin() -> PathBuf {
    conda(&["nodejs=22"]).join("bin")
}

/// A file in `tests/tools`.
pub fn script(name: &str) -> PathBuf {
    built::root().join("tests/tools").join(name)
}

/// Installs what [`local_model`] needs. Returns the folders of the server and of the weights.
pub fn install_local_model() -> (PathBuf, PathBuf) {
    let llama = conda(&["llama.cpp=9222=cpu*"]);
    let weights = cached("model", &[MODEL], |folder| {
        let downloads = tempfile::tempdir_in(folder).unwrap();
        run(Command::new(python(&["gguf==0.19.0", "huggingface_hub==0.36.0"]).join("python"))
            .arg(script("to_gguf.py"))
            .arg(MODEL)
            .arg(folder.join("model.gguf"))
            .env("HF_HOME", downloads.path()));
    });
    (llama, weights)
}

/// A small, real model named `local`, behind OpenAI's and Anthropic's APIs at `url("/v1")`.
///
/// It is weak, and writes about ten tokens a second: give it one tool and a plain question.
pub fn local_model() -> Server {
    let (llama, weights) = install_local_model();
    let port = free_port();
    let mut command = Command::new(llama.join("bin/llama-server"));
    command.arg("--model").arg(weights.join("model.gguf"));
    // The model's own template ignores tools.
    command.args(["--jinja", "--chat-template-file"]).arg(script("chat_template.jinja"));
    command.args(["--alias", "local", "--host", "127.0.0.1", "--port", &port.to_string()]);
    command.args("--offline --no-webui --temp 0 --seed 1 -c 4096 -n 256 -np 1 -t 1".split(' '));
    let mut server = Server::start(&mut command, port);
    // It answers 503 until the weights are loaded.
    server.await_output("server is listening");
    server
}

/// A folder of the cache, which `fill` fills unless a run before this one did.
pub fn cached(kind: &str, contents: &[&str], fill: impl FnOnce(&Path)) -> PathBuf {
    let name = contents.join("+").replace(|it: char| !it.is_alphanumeric() && it != '.', "-");
    let shelf = dirs::cache_dir().expect("a cache folder").join("praisonai-tests-1").join(kind);
    fs::create_dir_all(&shelf).unwrap();
    let lock = File::create(shelf.join(format!("{name}.lock"))).unwrap();
    lock.lock().unwrap();
    let (folder, complete) = (shelf.join(&name), shelf.join(&name).join(".complete"));
    if !complete.exists() {
        eprintln!("Installing {} into {}...", contents.join(", "), folder.display());
        if folder.exists() {
            fs::remove_dir_all(&folder).unwrap();
        }
        fs::create_dir(&folder).unwrap();
        fill(&folder);
        File::create(complete).unwrap();
    }
    folder
}

#[track_caller]
fn run(command: &mut Command) {
    Ran::of(command.stdin(Stdio::null())).success();
}

//! A cargo project around a single file, in which rust-analyzer resolves its names.
//!
//! rust-analyzer looks for a `Cargo.toml` in the folder that is opened, and then in each folder
//! directly inside it. So the project lies in a hidden folder beside the file, with a crate for
//! each file there that has been developed.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use praisonai_host_base::Environment;
use sha2::{Digest, Sha256};
use toml_edit::{Array, value};

use super::{BuildError, Cache, SourceFile, generate};
use crate::sdk;

const FOLDER: &str = ".praisonai-dev";
const CRATES: &str = "crates";

const WORKSPACE: &str = "# `praisonai plugins dev` writes this folder for your editor. You may delete it.\n\
    [workspace]\nresolver = \"3\"\nmembers = [\"crates/*\"]\n\n\
    [profile.dev.package.\"*\"]\ndebug = false\n";

/// Writes the project, or brings it up to date, and returns its `Cargo.toml`. Tests that the editor
/// runs get `host` as the program of their harness.
pub fn write(
    source: &SourceFile,
    host: &Path,
    environment: &Environment,
    progress: &dyn Fn(&str),
) -> Result<PathBuf, BuildError> {
    let cache = Cache::lock(environment, progress)?;
    let sdk = cache.dir.join(cache.sdk()?);
    sdk::note_program(&sdk, host).map_err(|error| cache.error(error))?;
    let dir = source.path().with_file_name(FOLDER);
    match write_files(source, &dir, &sdk, &cache.dir.join("editor-target")) {
        Ok(()) => Ok(dir.join("Cargo.toml")),
        Err(error) => Err(BuildError::Editor { dir, error }),
    }
}

fn write_files(source: &SourceFile, dir: &Path, sdk: &Path, target: &Path) -> io::Result<()> {
    let write = |relative: &Path, text: &str| write_if_changed(dir, relative, text);
    let member = Path::new(CRATES).join(source.path().file_name().unwrap_or_default());
    write(&member.join("Cargo.toml"), &manifest(source, sdk))?;
    write(&member.join("header.json"), &serde_json::to_string(source.manifest())?)?;
    write(".gitignore".as_ref(), "*\n")?;
    // Hosts watch the plugin folder, and the compiler's output is large.
    let config = format!("[build]\ntarget-dir = {}\n", value(&*target.to_string_lossy()));
    write(".cargo/config.toml".as_ref(), &config)?;
    if !dir.join("Cargo.lock").exists() {
        write("Cargo.lock".as_ref(), sdk::LOCK)?;
    }
    for member in fs::read_dir(dir.join(CRATES))? {
        let name = member?.file_name();
        // Cargo refuses a workspace with two copies of the SDK, or with a file that has gone.
        let member = Path::new(CRATES).join(&name);
        match SourceFile::read(&dir.with_file_name(&name)) {
            Ok(other) => write(&member.join("Cargo.toml"), &manifest(&other, sdk))?,
            Err(_) => fs::remove_dir_all(dir.join(member))?,
        }
    }
    write("Cargo.toml".as_ref(), WORKSPACE)
}

fn manifest(source: &SourceFile, sdk: &Path) -> String {
    let mut manifest = generate::dependencies(source, &sdk.to_string_lossy());
    manifest.remove("workspace");
    let file = source.path().file_name().unwrap_or_default();
    let digest = Sha256::digest(file.as_encoded_bytes());
    manifest["package"]["name"] = value(format!("plugin-{digest:.8x}"));
    manifest["lib"]["path"] = value(format!("../../../{}", file.display()));
    let sdk = &mut manifest["dependencies"]["praisonai-plugin-api"];
    sdk["features"] = value(Array::from_iter(["editor"]));
    manifest.to_string()
}

/// An editor reloads its project whenever one of these is written.
fn write_if_changed(dir: &Path, relative: &Path, text: &str) -> io::Result<()> {
    let path = dir.join(relative);
    // A cloned repository may hold this folder, with links to the user's own files.
    if let Some(link) =
        path.ancestors().take_while(|it| it.starts_with(dir)).find(|it| it.is_symlink())
    {
        return Err(io::Error::other(format!("{} is a symlink; delete it", link.display())));
    }
    if fs::read(&path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    praisonai_host_base::saved::replace(&path, text.as_bytes())
}

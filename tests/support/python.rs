//! The Python package, laid out from the workspace's own build as `pip install --target` would.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::built;
use crate::scratch::Scratch;

/// A folder for `PYTHONPATH`. It holds links, so it is always as new as the sources and the build.
pub fn package() -> &'static Path {
    static PACKAGE: LazyLock<PathBuf> = LazyLock::new(|| {
        let site = built::binary().with_file_name("site-packages");
        let (source, module) = (built::root().join("host/python"), site.join("praisonai_native"));
        let info = site.join("praisonai_native-0.dist-info");
        [&module, &info, &site.join("bin")].iter().for_each(|it| fs::create_dir_all(it).unwrap());
        for entry in fs::read_dir(source.join("python/praisonai_native")).unwrap().flatten() {
            if entry.file_name() != "__pycache__" {
                link(&entry.path(), &module.join(entry.file_name()));
            }
        }
        let library = built::binary().with_file_name(built::library_file("praisonai_native"));
        link(&library, &module.join("_native.abi3.so"));
        link(&built::binary(), &site.join("bin/praisonai-native"));
        let project = fs::read_to_string(source.join("pyproject.toml")).unwrap();
        let metadata = "Metadata-Version: 2.1\nName: praisonai-native\nVersion: 0\n";
        for (name, text) in [("METADATA", metadata), ("entry_points.txt", &entry_points(&project))]
        {
            if fs::read_to_string(info.join(name)).ok().as_deref() != Some(text) {
                fs::write(info.join(name), text).unwrap();
            }
        }
        site
    });
    &PACKAGE
}

fn link(target: &Path, link: &Path) {
    // An earlier run, or one beside this, may have made it.
    let made = symlink(target, link);
    assert!(fs::read_link(link).is_ok_and(|it| it == target), "{}: {made:?}", link.display());
}

fn entry_points(project: &str) -> String {
    let tables = project.split("\n[project.entry-points.").skip(1);
    let tables = tables.map(|table| format!("[{}\n", table.split("\n\n").next().unwrap_or(table)));
    String::from_iter(tables).replace('"', "")
}

/// An interpreter that can import the package, set to run in the project as the binary would.
pub fn command(scratch: &Scratch, interpreter: impl AsRef<OsStr>) -> Command {
    let mut python = scratch.program(interpreter);
    python.env("PYTHONPATH", package());
    python
}

/// The program behind `python3`, since a shim for it may need the real home.
pub fn interpreter() -> &'static Path {
    static INTERPRETER: LazyLock<PathBuf> = LazyLock::new(|| {
        let mut python = Command::new("python3");
        crate::scratch::Ran::of(python.args(["-c", "import sys; print(sys.executable)"]))
            .success()
            .trim()
            .into()
    });
    &INTERPRETER
}

//! Starts a shell with what bundles add to its environment.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The key in a `terminal` call's context that lists [`ShellSetup::bin_dirs`].
pub const BIN_DIRS: &str = "bin_dirs";
/// The key that lists [`ShellSetup::env_files`].
pub const ENV_FILES: &str = "env_files";

/// What a shell gets besides this process's environment.
#[derive(Debug, Default)]
pub struct ShellSetup {
    /// Folders for the end of `PATH`, where they can't hide a program of the user's.
    pub bin_dirs: Vec<PathBuf>,
    /// Scripts that it reads first.
    pub env_files: Vec<PathBuf>,
}

impl ShellSetup {
    /// A command that runs `script` in bash, or in `sh` where there is none.
    pub fn bash(&self, script: &str) -> Command {
        let mut shell =
            self.command(if Path::new("/bin/bash").exists() { "/bin/bash" } else { "sh" });
        let quoted = |file: &PathBuf| file.to_string_lossy().replace('\'', r"'\''");
        let setup: String =
            self.env_files.iter().map(|it| format!(". '{}'; ", quoted(it))).collect();
        shell.args(["-c", "--", &(setup + script)]);
        shell
    }

    /// A command for any program, which gets only the folders.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        // A folder with the separator in its name can't be on a `PATH`.
        let fits = |dir: &&PathBuf| env::join_paths([dir]).is_ok();
        if !self.bin_dirs.is_empty()
            && let Some(usual) = env::var_os("PATH")
        {
            let dirs = env::split_paths(&usual).chain(self.bin_dirs.iter().filter(fits).cloned());
            command.env("PATH", env::join_paths(dirs).unwrap_or_else(|_| usual.clone()));
        }
        command
    }
}

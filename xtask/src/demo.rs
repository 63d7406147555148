//! `cargo xtask demo`.

use std::process::Command;
use std::{env, fs};

use anyhow::{Result, ensure};

use crate::cargo::Profile;
use crate::{plugins, test};

const CONFIG: &str = "plugins:\n  enabled: [calculator, path_guard, tool_logger]\n";

pub fn run() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let (home, built) = (scratch.path().join("home"), scratch.path().join("built"));
    test::build_binary(Profile::Debug)?;
    plugins::build(Profile::Debug, &built)?;
    fs::create_dir_all(home.join("plugins"))?;
    // Without a folder of its own, the search for a project would go on upwards.
    fs::create_dir(scratch.path().join(".praisonai"))?;
    fs::rename(built.join("examples"), home.join("plugins/examples"))?;
    fs::write(home.join("config.yaml"), CONFIG)?;

    let show = |title: &str, arguments: &[&str], expected: i32| {
        let quoted = arguments
            .iter()
            .map(|it| if it.contains(' ') { format!("'{it}'") } else { it.to_string() });
        println!("\n# {title}\n$ praisonai plugins {}", quoted.collect::<Vec<_>>().join(" "));
        let status = Command::new(Profile::Debug.binary())
            .arg("plugins")
            .args(arguments)
            .current_dir(scratch.path())
            .env_clear()
            .envs(
                env::vars_os()
                    .filter(|(name, _)| !name.to_string_lossy().starts_with("PRAISONAI_")),
            )
            .env("PRAISONAI_HOME", &home)
            .env("XDG_CACHE_HOME", scratch.path().join("cache"))
            .status()?;
        ensure!(status.code() == Some(expected), "expected exit code {expected}, got {status}");
        Ok(())
    };
    show("The libraries are listed without being run.", &["list", "--enabled"], 0)?;
    let sum = ["call", "calculate", r#"{"expr": "2 * (3 + 4)"}"#, "--trace"];
    show("A tool in one library is called through the hooks of two others.", &sum, 0)?;
    let stopped = ["call", "calculate", r#"{"expr": "/etc/passwd"}"#, "--trace"];
    show("A guard stops this call, and the exit code is 3.", &stopped, 3)
}

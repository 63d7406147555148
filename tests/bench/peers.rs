//! The systems that we are compared with, timed in the same run.

use std::ffi::OsStr;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use praisonai_tests::built;
use serde_json::Value;

pub struct Peers {
    wanted: bool,
    hooks: OnceLock<Option<Value>>,
}

impl Peers {
    pub fn new(wanted: bool) -> Self {
        Self { wanted, hooks: OnceLock::new() }
    }

    pub fn are_wanted(&self) -> bool {
        self.wanted
    }

    /// A figure of `peers/run hooks`, by its JSON pointer.
    pub fn hooks(&self, pointer: &str) -> Option<f64> {
        let figures = self.hooks.get_or_init(|| self.run(["hooks"])).as_ref()?;
        Some(
            figures
                .pointer(pointer)
                .and_then(Value::as_f64)
                .unwrap_or_else(|| panic!("no figure at {pointer}")),
        )
    }

    /// What `peers/run` prints, or nothing without `--peers`.
    pub fn run(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Option<Value> {
        self.wanted.then(|| {
            let script = built::root().join("tests/peers/run");
            let ran = Command::new("bash")
                .arg(script)
                .args(arguments)
                .stderr(Stdio::inherit())
                .output()
                .unwrap();
            assert!(ran.status.success(), "the peers could not be timed");
            serde_json::from_slice(&ran.stdout).unwrap()
        })
    }
}

//! The name by which the user runs our command.

use std::fmt;
use std::sync::OnceLock;

const USUAL: &str = "praisonai";
/// In a Python environment, the Python product has the usual name.
const IN_WHEEL: &str = "praisonai-native";

static NAME: OnceLock<&str> = OnceLock::new();

/// The command's name, for advice such as ``Run `{PROGRAM} plugins trust` ``.
pub const PROGRAM: Program = Program;

/// The type of [`PROGRAM`].
#[derive(Clone, Copy, Debug)]
pub struct Program;

impl Program {
    /// The name.
    pub fn name(self) -> &'static str {
        NAME.get_or_init(|| {
            let started_as = std::env::args_os().next().map(std::path::PathBuf::from);
            let is_in_wheel =
                started_as.is_some_and(|it| it.file_stem() == Some(IN_WHEEL.as_ref()));
            if is_in_wheel { IN_WHEEL } else { USUAL }
        })
    }

    /// Uses the wheel's command name from now on. Call it when the process is a Python application.
    pub fn note_wheel(self) {
        NAME.get_or_init(|| IN_WHEEL);
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

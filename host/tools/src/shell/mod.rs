//! Reads what a shell script would do, without running it.
//!
//! `parse` makes a tree of the script. A `Reader` walks every branch of it with the states that
//! the shell may be in, and `programs` knows what common programs do with their arguments. What
//! can't be worked out, or lies past a limit, makes the effects opaque.

mod builtins;
mod defaults;
mod expand;
mod flow;
mod options;
mod outline;
mod parse;
mod paths;
mod programs;
mod reader;
mod simple;
mod state;
mod syntax;
#[cfg(test)]
mod tests;
mod walks;

use praisonai_plugin_api::Effects;

pub use self::outline::Outline;
pub use self::parse::Quoting;
pub(crate) use self::programs::GIT_OPTIONS;
use self::reader::{Input, Reader};
use self::state::{Arg, State};
use crate::path::Folders;
use crate::repeats::drop_repeats;

/// Adds to `effects` what bash would do with `script`.
pub fn read_script(script: &str, folders: &Folders, effects: &mut Effects) {
    let mut reader = Reader::new(folders, effects);
    let state = State::new(reader.start.clone());
    if let Some(state) = reader.script(&Arg::known(script), state, &Input::Unknown).first() {
        reader.uncalled_functions(state);
    }
    drop_repeats(effects);
}

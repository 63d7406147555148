//! The commands that change the config: enable, disable, trust and untrust.
//!
//! Each drafts its changes in memory under a lock, loads the config through the drafts, and writes
//! only if that shows the effect that was asked for.

mod change;
mod error;
mod rewrite;
mod switch;
mod toml;
mod transaction;
mod yaml;

pub use error::EditError;
pub use switch::{Grant, Switch, disable, enable, enable_with, forget};
pub use transaction::Edit;
use transaction::Transaction;

use super::Environment;
use super::load::TRUST_VAR;

/// Records in the user's folder that the project's plugins may run and its config counts.
/// This covers no project inside it.
pub fn trust(environment: &Environment) -> Result<Edit, EditError> {
    set_trust(environment, true)
}

/// Takes back [`trust`]. The names that the user enabled in the project stay enabled.
pub fn untrust(environment: &Environment) -> Result<Edit, EditError> {
    set_trust(environment, false)
}

fn set_trust(environment: &Environment, trusted: bool) -> Result<Edit, EditError> {
    let mut transaction = Transaction::begin(environment)?;
    let project = transaction.places.project.path.clone();
    let file = transaction.update_records(|records| {
        if trusted { records.trusted.insert(project) } else { records.trusted.remove(&project) }
    })?;
    let config = transaction.config(environment)?;
    if config.project_trusted() != trusted {
        let reason = match (config.policy.project_trust(), environment.var(TRUST_VAR)) {
            (Some((all, file)), _) if all != trusted => {
                format!(
                    "the administrator has `allow_project_plugins: {all}` in {}",
                    file.display()
                )
            }
            (_, Some(value)) => format!("{TRUST_VAR} is {value:?}; unset it"),
            (_, None) => {
                let file = transaction.user_file();
                format!("`allow_project_plugins` is true in {}; remove it", file.display())
            }
        };
        return Err(EditError::Overruled { reason });
    }
    transaction.commit(file, None)
}

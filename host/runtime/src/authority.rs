//! Whose word counts for more.

/// Who enabled a plugin. A plugin can't answer the question of one with a greater authority.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Authority {
    /// The user, a project or the application.
    #[default]
    User,
    /// The managed file that `PRAISONAI_MANAGED_CONFIG` names.
    Variable,
    /// The managed file in the system's folder.
    System,
}

//! The `praisonai` command.

fn main() {}

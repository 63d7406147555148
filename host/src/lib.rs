//! Finds, checks and loads agent plugins, and dispatches their hooks and tools.

//! A small agent that fires every plugin hook.

//! An author's loop: `plugins build`, `dev` and `test`, the SDK's harness, and the API reference.

mod api_reference;
mod commands;
mod harness;

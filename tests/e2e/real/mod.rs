//! Tests against real models, peers, servers and toolchains, which they install and start.
//! Each is `#[ignore]`d, and `cargo xtask test --real` runs them.

mod stress;
mod redis;
mod tools;

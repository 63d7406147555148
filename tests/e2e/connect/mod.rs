//! `connect`, `disconnect` and `status`, on settings files alone. `real::agents` runs the agents.

mod settings;
mod status;
mod user;

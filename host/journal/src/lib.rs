//! The journal: one line of JSON for each decision, in a folder that many processes append to.
//!
//! A [`Journal`] is a recorder of the runtime. It turns each entry into a [`Record`], without
//! secrets or content, and appends it. A [`Search`] reads the records back.

mod append;
mod command;
mod credentials;
mod describe;
mod files;
mod flood;
pub mod heard;
mod journal;
mod lost;
mod period;
mod quotes;
mod read;
mod record;
mod search;
mod settings;
mod summary;

pub use describe::CallSummary;
pub use files::files;
pub use journal::Journal;
pub use period::{BadTime, Period};
pub use praisonai_host_runtime::record::Decision;
pub use record::{Damaged, Event, Record};
pub use search::{Filter, Found, Search};
pub use settings::{Level, Settings};
pub use summary::{Count, Summary};

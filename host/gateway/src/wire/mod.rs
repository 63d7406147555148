//! The APIs on the wire, and their translation to and from the one shape that plugins see.
//!
//! Each API is a folder with one implementation of [`Api`]. It knows formats, and decides nothing.

mod anthropic;
mod api;
mod chat;
mod check;
pub(crate) mod embeddings;
mod events;
mod gemini;
mod openai;
mod request;
mod responses;
mod route;
mod segment;

pub(crate) use api::{Api, Operation, Workaround};
pub(crate) use events::{Decoder, Events, Progress, decode};
pub(crate) use request::Request;
pub(crate) use route::{APIS, Route, api_of};
pub(crate) use segment::{Listed, Segment};

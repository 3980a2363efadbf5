//! OpenLineage events, in and out.

mod parse;
mod stream;
mod write;

pub(crate) use parse::EventParser;
pub use parse::{MAX_EVENT_BYTES, parse_event};
pub(crate) use stream::read_events;

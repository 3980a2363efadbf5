//! OpenLineage events, in and out.

mod non_finite;
mod parse;
mod stream;
mod write;

#[cfg(feature = "http")]
pub(crate) use non_finite::without_non_finite;
pub(crate) use parse::EventParser;
pub use parse::parse_event;
pub(crate) use stream::read_events;

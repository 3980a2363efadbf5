//! Instants, intervals and sets of them, and their text.

mod instant;
mod set;
mod text;

pub use instant::{Interval, Time};
pub(crate) use set::TimeSet;

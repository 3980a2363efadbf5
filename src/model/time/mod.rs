//! Instants, intervals and sets of them, and their text.

mod age;
mod instant;
mod set;
mod text;

pub use age::Age;
pub(crate) use instant::Sides;
pub use instant::{Interval, Time};
pub(crate) use set::TimeSet;

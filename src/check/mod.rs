//! Rules for CI, and what a proposed change would do.

mod judge;
mod proposal;
mod rules;

pub(crate) use judge::Judge;
pub use judge::Violation;
pub use proposal::Impact;
pub use rules::Rules;
pub(crate) use rules::STALE_AFTER;

//! Rules for CI, and what a proposed change would do.

mod breaking;
mod failures;
mod impact;
mod judge;
mod proposal;
mod rules;
mod users;

pub use impact::Impact;
pub(crate) use judge::Judge;
pub use judge::Violation;
pub use proposal::ModelChange;
pub(crate) use proposal::Proposal;
pub use rules::Rules;
pub(crate) use rules::STALE_AFTER;

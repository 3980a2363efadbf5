//! Questions about what the store holds: one node, all of them, and what looks wrong.

mod doctor;
mod overview;
pub(super) mod show;
#[cfg(feature = "_operations")]
pub(super) mod text;

pub use doctor::{DoctorAnswer, DoctorRequest};
pub use overview::{
    LogAnswer, LogRequest, NamingAnswer, NamingRequest, OverridesAnswer, OverridesRequest, RetentionAnswer,
    RetentionRequest, SearchAnswer, SearchRequest, StatsAnswer, StatsRequest, TopAnswer, TopRequest,
};
pub use show::{ShowAnswer, ShowRequest};

//! The requests that correct or compact a store, and the one that waits for a change.

mod annotate;
mod compact;
mod erase;
mod fold;
mod naming;
mod overrides;
#[cfg(feature = "_operations")]
pub(super) mod text;
mod unload;
mod wait;

pub use annotate::{AnnotateAnswer, AnnotateRequest};
pub use compact::{ClearRetentionRequest, CompactAnswer, CompactRequest};
pub use erase::{EraseAnswer, EraseRequest};
pub use fold::{FoldAnswer, FoldRequest};
pub use naming::{NameGroup, SetNamingAnswer, SetNamingRequest};
pub use overrides::{
    AliasRequest, CleanRequest, EdgeOverride, LinkRequest, OverrideOptions, RetireRequest, RevokeRequest,
    SplitRequest, UnlinkRequest,
};
pub use unload::{UnloadAnswer, UnloadRequest};
pub use wait::{WaitAnswer, WaitRequest};

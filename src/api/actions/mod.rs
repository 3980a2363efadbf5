//! The requests that change a store, try a change, wait for one, or write files.

mod compact;
mod files;
mod naming;
mod overrides;
mod proposal;
mod unload;
mod wait;

pub use compact::{ClearRetentionRequest, CompactAnswer, CompactRequest};
pub use files::{BackupRequest, ExportAnswer, ExportRequest, VerifyAnswer, VerifyRequest};
pub use naming::{NameGroup, SetNamingAnswer, SetNamingRequest};
pub use overrides::{
    AliasRequest, CleanRequest, EdgeOverride, LinkRequest, OverrideOptions, RetireRequest, RevokeRequest,
    SplitRequest, UnlinkRequest,
};
pub use proposal::ProposalRequest;
pub use unload::{UnloadAnswer, UnloadRequest};
pub use wait::{WaitAnswer, WaitRequest};

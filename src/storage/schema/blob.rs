//! What a blob is, and the records that find blobs and count their uses.

use std::any::Any;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::storage::tables::{field, record};

/// The number of a blob. Numbers start at 1 and are never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct BlobId(pub u64);

impl BlobId {
    pub const NONE: Self = Self(0);
}

field!(BlobId as u64, Self::NONE, |it| it.0, |bits| Some(Self(bits)));

/// A type that is stored as a blob, in postcard. Its *digest* is the XXH3-128 of those bytes, seeded with its kind. Only
/// a [facet's](super::StoredFacet) is not.
pub(crate) trait Blob: Serialize + DeserializeOwned + Any + Send + Sync {
    /// Keeps apart values of different types that encode alike.
    const KIND: u8;

    /// The blobs that this one refers to.
    fn children(&self) -> Vec<BlobId> {
        Vec::new()
    }
}

record! {
    /// Finds a blob by its content.
    BlobKey {
        digest: u128,
        id: BlobId,
    }
}

record! {
    /// How many records and blobs refer to a blob.
    BlobUses {
        id: BlobId,
        count: u64,
    }
}

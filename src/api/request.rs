//! The two kinds of request, and how one is declared.

use super::context::Context;
use super::reply::Reply;
use crate::{Result, Snapshot, Store};

/// A request that only reads.
pub trait Question {
    /// What it finds.
    type Answer;

    /// Finds the answer in `snapshot`.
    ///
    /// # Errors
    ///
    /// [`BadRequest`](crate::ErrorKind::BadRequest) if a setting is malformed or does not fit the others,
    /// and otherwise as the [`Snapshot`]'s own questions fail.
    fn ask(&self, snapshot: &Snapshot, context: &Context) -> Result<Reply<Self::Answer>>;
}

/// A request that needs the store itself: to change it, or to try a change.
pub trait Action {
    /// What came of it.
    type Answer;

    /// Does it, in one commit at most.
    ///
    /// # Errors
    ///
    /// As for [`Question::ask`], and if the store cannot be written.
    fn perform(&self, store: &Store, context: &Context) -> Result<Reply<Self::Answer>>;
}

/// Declares a request, or a part that several share. Its `new` takes the required fields, and the comments on
/// it are also its description in OpenAPI.
macro_rules! request {
    ($(#[$doc:meta])* $name:ident {
        $(required { $($(#[$required_doc:meta])* $required:ident: $required_type:ty,)+ })?
        $($(#[$field_doc:meta])* pub $field:ident: $type:ty,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[non_exhaustive]
        pub struct $name {
            $($($(#[$required_doc])* pub $required: $required_type,)+)?
            $($(#[$field_doc])* #[serde(default)] pub $field: $type,)*
        }

        request!(@make $name [$($($required: $required_type),+)?] $($field)*);
    };
    (@make $name:ident [] $($field:ident)*) => {
        impl Default for $name {
            fn default() -> Self {
                Self { $($field: Default::default(),)* }
            }
        }
    };
    (@make $name:ident [$($required:ident: $type:ty),+] $($field:ident)*) => {
        impl $name {
            /// The request, with nothing else set.
            pub fn new($($required: impl Into<$type>),+) -> Self {
                Self { $($required: $required.into(),)+ $($field: Default::default(),)* }
            }
        }
    };
}

/// Declares an answer, or a part of one.
macro_rules! answer {
    ($($(#[$doc:meta])* pub $kind:ident $name:ident $body:tt)+) => {$(
        #[derive(Clone, Debug, PartialEq, serde::Serialize, schemars::JsonSchema)]
        $(#[$doc])*
        #[non_exhaustive]
        pub $kind $name $body
    )+};
}

pub(crate) use answer;
pub(crate) use request;

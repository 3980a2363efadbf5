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

/// Declares a request, or a part that several share. Every door follows from this, comments included.
///
/// ```text
/// request! {
///     /// Finds why a dataset is late.
///     LateRequest {
///         required {                                 the arguments of `new`, and of the command
///             /// The dataset.
///             name: String,
///         }
///         optional { … }                             further arguments of the command
///         /// Look only at this window.              a flag, a parameter and a keyword
///         pub during: Option<TimeText> as Window,    `as` gives what it holds, where the type does not say
///         /// Go this far.
///         pub depth: Option<u32> => "HOPS",          `=>` names its value in the command's help
///     }
/// }
/// ```
macro_rules! request {
    ($(#[doc = $doc:literal])* $name:ident {
        $(required { $($(#[doc = $required_doc:literal])* $required:ident: $required_type:ty,)+ })?
        $(optional { $($(#[doc = $optional_doc:literal])* $optional:ident: $optional_type:ty,)+ })?
        $($(#[doc = $field_doc:literal])* $(#[serde($serde:ident)])? pub $field:ident: $type:ty $(as $holds:ident)? $(=> $label:literal)?,)*
    }) => {
        $(#[doc = $doc])*
        #[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
        #[non_exhaustive]
        pub struct $name {
            $($($(#[doc = $required_doc])* pub $required: $required_type,)+)?
            $($($(#[doc = $optional_doc])* #[serde(default)] pub $optional: $optional_type,)+)?
            $($(#[doc = $field_doc])* #[serde(default $(, $serde)?)] pub $field: $type,)*
        }

        request!(@make $name [$($($required: $required_type),+)?] $($($optional)+)? $($field)*);

        #[allow(unused, reason = "a request may have no fields of some kind")]
        const _: () = {
            use $crate::api::parameters::{self, Field, Holds, Keywords, Parameters, Place, Request, Setting};

            impl Request for $name {
                fn parameters() -> Parameters {
                    let mut all = Parameters::new(concat!($($doc),*));
                    $($(
                        let field = Field::new(stringify!($required), concat!($($required_doc),*), Place::Required);
                        <$required_type>::declare(field, &mut all);
                    )+)?
                    $($(
                        let field = Field::new(stringify!($optional), concat!($($optional_doc),*), Place::Optional);
                        <$optional_type>::declare(field, &mut all);
                    )+)?
                    $(
                        let field = Field::new(stringify!($field), concat!($($field_doc),*), Place::Keyword);
                        <$type>::declare(field$(.holding(Holds::$holds))?$(.labelled($label))?, &mut all);
                    )*
                    all
                }

                fn read(keywords: &Keywords) -> $crate::Result<Self> {
                    Ok(Self {
                        $($($required: parameters::required(stringify!($required), keywords)?,)+)?
                        $($($optional: parameters::optional(stringify!($optional), keywords)?,)+)?
                        $($field: parameters::optional(stringify!($field), keywords)?,)*
                    })
                }
            }

            impl Setting for $name {
                fn declare(_: Field, all: &mut Parameters) {
                    all.list.extend(Self::parameters().list);
                }

                fn find(_: &str, keywords: &Keywords) -> $crate::Result<Option<Self>> {
                    Self::read(keywords).map(Some)
                }
            }

            impl schemars::JsonSchema for $name {
                fn schema_name() -> std::borrow::Cow<'static, str> {
                    stringify!($name).into()
                }

                fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                    Self::parameters().schema()
                }
            }
        };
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
            #[allow(dead_code, reason = "a request that is not public may be made only from keywords")]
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

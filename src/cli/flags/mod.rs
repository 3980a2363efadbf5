//! The flags of each command, and the request that they stand for.

pub mod actions;
pub mod questions;

use crate::api::TimeText;
use crate::{Interval, Time};

/// A malformed time is a wrong command line, which is told before any store is opened.
fn time(text: &str) -> crate::Result<TimeText> {
    Time::parse_relative(text, Time::now()).map(|_| text.into())
}

fn window(text: &str) -> crate::Result<TimeText> {
    Interval::parse_relative(text, Time::now()).map(|_| text.into())
}

/// Declares some flags, and their conversion to a request. Those in `new` go to its constructor, in order, and
/// those in `set` to its fields of the same name.
macro_rules! flags {
    (
        $(#[$attribute:meta])*
        $name:ident => $request:ty,
        $(new { $($(#[$new_attribute:meta])* $new:ident: $new_type:ty,)+ })?
        set { $($(#[$set_attribute:meta])* $set:ident: $set_type:ty,)+ }
    ) => {
        #[derive(Clone, clap::Args)]
        #[group(skip)]
        $(#[$attribute])*
        pub struct $name {
            $($($(#[$new_attribute])* pub $new: $new_type,)+)?
            $($(#[$set_attribute])* pub $set: $set_type,)+
        }

        impl From<$name> for $request {
            fn from(flags: $name) -> Self {
                let mut request = flags!(@new $request $(, $(flags.$new),+)?);
                $(request.$set = flags.$set.into();)+
                request
            }
        }
    };
    (@new $request:ty) => { <$request>::default() };
    (@new $request:ty, $($value:expr),+) => { <$request>::new($($value),+) };
}

use flags;

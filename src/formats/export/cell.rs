//! The columns of an exported table, and their values.

use std::borrow::Cow;

use crate::model::Time;

#[derive(Clone)]
pub(super) enum Cell<'a> {
    Null,
    Number(i64),
    Text(Cow<'a, str>),
    Time(Time),
}

impl<T: Into<Self>> From<Option<T>> for Cell<'_> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

pub(super) type Column = (&'static str, Type);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Type {
    Number,
    Text,
    Time,
}

//! The kinds of value between which a column cannot change unnoticed.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A family, or a sort within one where that is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Family {
    Number,
    Text,
    Time,
    Boolean,
    Nested,
    Integer,
    Decimal,
    Float,
    Date,
    Timestamp,
}

/// The first words of each one's types, without their digits.
const TYPES: [(Family, &str); 10] = [
    (Family::Number, "money number"),
    (
        Family::Integer,
        "bigint bigserial byteint hugeint int integer long mediumint serial smallint tinyint ubigint uint uinteger usmallint utinyint",
    ),
    (Family::Decimal, "bigdecimal bignumeric dec decimal numeric"),
    (Family::Float, "double float real"),
    (Family::Text, "bpchar char character citext fixedstring nchar nvarchar string text varchar"),
    (Family::Time, "time timetz"),
    (Family::Date, "date"),
    (Family::Timestamp, "datetime datetimeoffset smalldatetime timestamp timestamptz"),
    (Family::Boolean, "bool boolean"),
    (Family::Nested, "array json jsonb list map object record row struct super tuple"),
];

impl Family {
    /// That of a type, as any warehouse writes it. An interval has none, as it goes with both numbers and times.
    pub fn of_type(name: &str) -> Option<Self> {
        let name = name.trim().to_lowercase();
        let first = name.split(|it: char| !it.is_alphabetic()).next()?;
        let listed = TYPES.iter().find(|it| it.1.split(' ').any(|it| it == first)).map(|it| it.0);
        if name.ends_with(']') { Some(Self::Nested) } else { listed }
    }

    /// The family without its sort.
    pub fn broad(self) -> Self {
        match self {
            Self::Integer | Self::Decimal | Self::Float => Self::Number,
            Self::Date | Self::Timestamp => Self::Time,
            _ => self,
        }
    }

    #[cfg(feature = "sql")]
    pub fn is_like(self, other: Self) -> bool {
        self.broad() == other.broad()
    }

    /// Whether the two are surely other types.
    pub fn differs_from(self, other: Self) -> bool {
        self != other && self != other.broad() && other != self.broad()
    }

    /// The sort that an engine makes of two that are alike, when they meet.
    #[cfg(feature = "sql")]
    pub fn with(self, other: Self) -> Self {
        match (self, other) {
            (Self::Float, _) | (_, Self::Float) => Self::Float,
            (Self::Integer | Self::Decimal, Self::Decimal) | (Self::Decimal, Self::Integer) => Self::Decimal,
            _ if self == other => self,
            _ => self.broad(),
        }
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Number => "a number",
            Self::Text => "text",
            Self::Time => "a time",
            Self::Boolean => "a boolean",
            Self::Nested => "a nested value",
            Self::Integer => "an integer",
            Self::Decimal => "a decimal",
            Self::Float => "a float",
            Self::Date => "a date",
            Self::Timestamp => "a timestamp",
        })
    }
}

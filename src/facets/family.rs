//! The kinds of value between which a column cannot change unnoticed.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Family {
    Number,
    Text,
    Time,
    Boolean,
    Nested,
}

/// The first words of each family's types, without their digits.
const TYPES: [(Family, &str); 5] = [
    (
        Family::Number,
        "bigdecimal bigint bignumeric bigserial byteint dec decimal double float hugeint int integer long mediumint money number numeric real serial smallint tinyint ubigint uint uinteger usmallint utinyint",
    ),
    (Family::Text, "bpchar char character citext fixedstring nchar nvarchar string text varchar"),
    (Family::Time, "date datetime datetimeoffset smalldatetime time timestamp timestamptz timetz"),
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
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["a number", "text", "a time", "a boolean", "a nested value"][*self as usize])
    }
}

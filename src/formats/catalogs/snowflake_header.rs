//! The headings of Snowflake's `OBJECT_DEPENDENCIES`.

use crate::formats::record::Record;
use crate::{Error, Result};

pub(super) fn is_dependency(record: &Record) -> bool {
    record.has("referenced_object_name")
}

/// Without one of these columns every object would get another name, and all the edges of the last export would end.
pub(super) fn check_header(headings: &Record) -> Result<()> {
    let needed = ["referenced_database", "referenced_schema", "referencing_database", "referencing_schema"];
    match needed.into_iter().find(|it| !headings.has(it)) {
        Some(heading) => Err(Error::invalid(format!("{heading} is missing; export that column too"))),
        None => Ok(()),
    }
}

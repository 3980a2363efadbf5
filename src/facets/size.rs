//! How large a facet may be.
//!
//! Parsed, a small object takes a hundred times the room of its text, and a nested column repeats the names of all
//! that it lies in. A facet past these limits is refused. One that a store has already is kept, and never parsed.

use serde_json::Value;

use super::json::{items, text};
use crate::model::Field;
use crate::{Error, Result, words};

const MAX_CONTAINERS: usize = 2_000_000;
const MAX_VALUES: usize = 8_000_000;
const MAX_COLUMNS: usize = 250_000;
/// Of all the names of a schema's columns, each with its whole path.
const MAX_NAME_BYTES: usize = 32 << 20;

#[derive(Default)]
struct Counts {
    objects: usize,
    lists: usize,
    commas: usize,
}

impl Counts {
    fn of(json: &str) -> Self {
        let mut counts = Self::default();
        let mut is_in_string = false;
        let mut bytes = json.bytes();
        while let Some(byte) = bytes.next() {
            match byte {
                b'\\' => _ = bytes.next(),
                b'"' => is_in_string = !is_in_string,
                _ if is_in_string => {}
                b'{' => counts.objects += 1,
                b'[' => counts.lists += 1,
                b',' => counts.commas += 1,
                _ => {}
            }
        }
        counts
    }
}

fn over(limit: usize, what: &str) -> Error {
    Error::invalid(format!("it has over the limit of {} {what}; send less in it", words::number(limit)))
}

/// Refuses a facet that would take too much memory to parse.
pub(super) fn check_parts(name: &str, json: &str) -> Result<()> {
    // Each part takes a byte at least.
    if json.len() <= MAX_COLUMNS {
        return Ok(());
    }
    let counts = Counts::of(json);
    // One object is the facet itself.
    if name == "schema" && counts.objects > MAX_COLUMNS + 1 {
        Err(over(MAX_COLUMNS, "columns"))
    } else if counts.objects + counts.lists > MAX_CONTAINERS {
        Err(over(MAX_CONTAINERS, "objects and lists"))
    } else if counts.commas >= MAX_VALUES {
        Err(over(MAX_VALUES, "values"))
    } else {
        Ok(())
    }
}

/// Refuses a facet that is past any limit.
pub(crate) fn check_size(name: &str, json: &str) -> Result<()> {
    check_parts(name, json)?;
    // No path is longer than the whole text, so most schemas need not be parsed to tell.
    if name == "schema"
        && Counts::of(json).objects.saturating_mul(json.len()) > MAX_NAME_BYTES
        && let Ok(schema) = serde_json::from_str::<Value>(json)
    {
        flat_fields(&schema["fields"])?;
    }
    Ok(())
}

/// The body of a facet, unless it is too large.
pub(super) fn parsed(name: &str, json: &str) -> Option<Value> {
    check_parts(name, json).ok()?;
    serde_json::from_str(json).ok()
}

/// The columns in a list, each before those nested in it.
pub(super) fn flat_fields(list: &Value) -> Result<Vec<Field>> {
    let mut fields = Vec::new();
    let mut pending = vec![(String::new(), items(list))];
    let mut name_bytes = 0;
    while let Some((prefix, rest)) = pending.last_mut() {
        let Some(field) = rest.next() else {
            pending.pop();
            continue;
        };
        let Some(name) = text(&field["name"]).map(|name| format!("{prefix}{name}")) else { continue };
        name_bytes += name.len();
        if name_bytes > MAX_NAME_BYTES {
            return Err(over(MAX_NAME_BYTES >> 20, "MiB in the full names of its columns"));
        }
        pending.push((format!("{name}."), items(&field["fields"])));
        fields.push(Field {
            name,
            data_type: text(&field["type"]),
            description: text(&field["description"]),
        });
    }
    Ok(fields)
}

//! Dataplex's answers to `searchLinks`, and its lists of lineage events.

use super::import::Found;
use crate::formats::record::Record;
use crate::model::{Node, Time};
use crate::{Error, Result};

const MORE_PAGES: &str = "a page has a nextPageToken; unless that page is loaded too, edges are missing";

pub(in crate::formats) fn read(record: &Record, found: &mut Found<'_>) -> Result<()> {
    if record.text(&["nextPageToken"]).is_some() {
        found.doubt(MORE_PAGES);
    }
    links(record, found)?;
    record.list("lineageEvents")?.into_iter().try_for_each(|event| links(&event.into(), found))
}

/// The times of a link are when it was first and last seen. The last says nothing of when it ends.
fn links(holder: &Record, found: &mut Found<'_>) -> Result<()> {
    for link in holder.list("links")?.into_iter().map(Record::from) {
        let since: Option<Time> = link.time(&["startTime"])?.or(holder.time(&["startTime"])?);
        let [source, target] = ["source", "target"].map(|end| {
            let name = link.inner(end)?.text(&["fullyQualifiedName"]);
            name.map(|it| node(&it, found))
                .ok_or_else(|| Error::invalid(format!("a link's {end} has no fullyQualifiedName")))
        });
        found.edge(&source?, &target?, since)?;
    }
    Ok(())
}

/// Backticks stand around a segment that has dots or other marks in it.
fn node(name: &str, found: &Found<'_>) -> Node {
    let (system, path) = name.split_once(':').unwrap_or(("bigquery", name));
    let plain = |text: &str| Vec::from_iter(text.split("``").map(|it| it.replace('`', ""))).join("`");
    let scheme = match system {
        "bigquery" => return found.table(&plain(path)),
        "gcs" => "gs",
        "s3" => "s3",
        _ => return Node::dataset(system, plain(path)),
    };
    let mut is_quoted = false;
    let halves = path.split_once(|character| {
        is_quoted ^= character == '`';
        character == '.' && !is_quoted
    });
    let (bucket, key) = halves.unwrap_or((path, "/"));
    Node::dataset(format!("{scheme}://{}", plain(bucket)), plain(key))
}

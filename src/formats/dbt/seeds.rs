//! The columns of seeds, which are in their CSV files and in no manifest.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use sha2::{Digest, Sha256};

/// dbt takes no checksum of a larger seed.
const MAX_CHECKED: u64 = 1 << 20;

#[derive(Deserialize)]
struct Nodes {
    nodes: BTreeMap<String, Seed>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Seed {
    root_path: Option<PathBuf>,
    original_file_path: PathBuf,
    checksum: BTreeMap<String, String>,
    config: Config,
}

#[derive(Default, Deserialize)]
struct Config {
    delimiter: Option<String>,
}

/// The JSON of a [companion](super::Companion::Seeds), from the files that are still as the manifest has them. It has
/// none of their values. `project` is the folder above the manifest's.
pub(crate) fn seed_headers(manifest: impl Read, project: &Path) -> Option<Vec<u8>> {
    let manifest = super::artifact::read_artifact(manifest, "", "manifest").ok()?;
    let Nodes { nodes } = serde_json::from_slice(&manifest).ok()?;
    let seeds = nodes.iter().filter(|it| it.0.starts_with("seed.")).filter_map(|(id, seed)| {
        let mut folders = [project].into_iter().chain(seed.root_path.as_deref());
        Some((id, folders.find_map(|it| seed.columns(&it.join(&seed.original_file_path)))?))
    });
    serde_json::to_vec(&Some(BTreeMap::from_iter(seeds)).filter(|it| !it.is_empty())?).ok()
}

impl Seed {
    fn columns(&self, path: &Path) -> Option<Vec<(String, Option<&'static str>)>> {
        path.metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_CHECKED)?;
        let text = std::fs::read_to_string(path).ok()?;
        let digest = String::from_iter(Sha256::digest(text.trim()).iter().map(|it| format!("{it:02x}")));
        self.checksum.get("checksum").filter(|it| **it == digest)?;
        let delimiter = self.config.delimiter.as_ref().and_then(|it| it.bytes().next()).unwrap_or(b',');
        let mut table = csv::ReaderBuilder::new().delimiter(delimiter).from_reader(text.as_bytes());
        let rows = Vec::from_iter(table.records().flatten());
        let column = |(at, name): (usize, &str)| {
            let values = rows.iter().filter_map(|it| it.get(at)).map(str::trim);
            (name.into(), type_of(&Vec::from_iter(values.filter(|it| !it.is_empty() && *it != "null"))))
        };
        Some(table.headers().ok()?.iter().enumerate().map(column).collect())
    }
}

/// The type that dbt gives a column, where that is plain.
fn type_of(values: &[&str]) -> Option<&'static str> {
    let all = |fits: fn(&str) -> bool| values.iter().all(|it| fits(it));
    if values.is_empty() {
        None
    } else if all(|it| it.parse::<f64>().is_ok_and(f64::is_finite)) {
        Some("number")
    } else if all(|it| it.eq_ignore_ascii_case("true") || it.eq_ignore_ascii_case("false")) {
        Some("boolean")
    } else if all(|it| it.parse::<jiff::civil::Date>().is_ok()) {
        Some(if all(|it| it.len() == 10) { "date" } else { "timestamp" })
    } else {
        values.iter().any(|it| it.contains(char::is_alphabetic) && !it.contains(':')).then_some("text")
    }
}

#[test]
fn one_value_that_is_no_number_makes_a_column_text() {
    assert_eq!([type_of(&["100", "200"]), type_of(&["100", "20A"])], [Some("number"), Some("text")]);
}

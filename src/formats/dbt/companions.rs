//! The files that are read with a manifest.

use std::collections::BTreeMap;
use std::io::Read;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::artifact::read_artifact;
use super::catalog::Catalog;
use super::node::RawNode;
use super::results::Results;
use crate::facets::Family;
use crate::{Error, Result};

/// Each is named as its file is, and as its part of a form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Companion {
    Catalog,
    RunResults,
    Sources,
    /// No file of dbt's: what [`seed_headers`](super::seed_headers) gives.
    Seeds,
}

impl Companion {
    pub const FILES: [Self; 3] = [Self::Catalog, Self::RunResults, Self::Sources];

    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().into()
    }
}

#[derive(Default)]
pub(crate) struct Companions {
    pub(super) catalog: Catalog,
    pub(super) runs: Results,
    pub(super) freshness: Results,
    /// By `unique_id`, each column with its type.
    pub(super) seeds: BTreeMap<String, Vec<(String, Option<String>)>>,
}

impl Companions {
    pub fn read(&mut self, kind: Companion, reader: impl Read, name: &str) -> Result<()> {
        let json = read_artifact(reader, name, &kind.name())?;
        match kind {
            Companion::Catalog => self.catalog = parse(&json, name, "catalog", "docs generate")?,
            Companion::RunResults => self.runs = parse(&json, name, "file of results", "build")?,
            Companion::Sources => self.freshness = parse(&json, name, "file of results", "source freshness")?,
            Companion::Seeds => self.seeds = parse(&json, name, "list of seeds", "compile")?,
        }
        Ok(())
    }

    /// A seed's file is newer than any catalog, which still has the better types.
    pub(super) fn columns(&self, id: &str, node: &RawNode) -> Vec<(String, Option<String>)> {
        let listed = self.catalog.columns(id);
        let Some(header) = self.seeds.get(id) else { return listed };
        let family = |it: &Option<String>| it.as_deref().and_then(Family::of_type);
        let column = |(name, guessed): &(String, Option<String>)| {
            let set = node.config["column_types"][name].as_str().map(String::from);
            let found = listed.iter().find(|it| it.0.eq_ignore_ascii_case(name)).map(|it| &it.1);
            let found = found.filter(|it| guessed.is_none() || family(it) == family(guessed));
            (name.clone(), set.or(found.unwrap_or(guessed).clone()))
        };
        header.iter().map(column).collect()
    }
}

fn parse<T: DeserializeOwned>(json: &[u8], name: &str, kind: &str, command: &str) -> Result<T> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(json)).map_err(|error| {
        Error::invalid(format!(
            "{name} is not a whole dbt {kind} ({error}); make it again with `dbt {command}`, or remove it"
        ))
    })
}

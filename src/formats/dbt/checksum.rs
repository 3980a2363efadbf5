//! What says that a node has changed, whatever environment its manifest was made for.

use std::collections::HashMap;

use serde_json::json;
use twox_hash::XxHash3_64;

use super::macros::{Macros, called};
use super::node::RawNode;
use crate::model::set_of;

pub(super) struct Checksums<'a> {
    macros: &'a Macros,
    /// Of each macro, with all that it calls.
    of_macros: HashMap<&'a str, u64>,
}

/// Settings that change no row of the table.
const DESCRIPTIVE: [&str; 7] = ["tags", "meta", "docs", "persist_docs", "group", "access", "grants"];

impl<'a> Checksums<'a> {
    pub fn new(macros: &'a Macros) -> Self {
        Self { macros, of_macros: HashMap::new() }
    }

    /// Of a node's file, its settings as they are written, and the macros that it calls: what dbt's
    /// `state:modified` compares. dbt's own macros are left out, since `dbt compile` notes calls to them which
    /// `dbt parse` does not.
    pub fn of(&mut self, node: &'a RawNode) -> String {
        let settings = node.unrendered_config.as_object().into_iter().flatten();
        let settings = Vec::from_iter(settings.filter(|(key, _)| !DESCRIPTIVE.contains(&key.as_str())));
        let macros = set_of(called(&node.depends_on).map(|it| self.of_macro(it)));
        let all = json!([node.checksum["checksum"], settings, macros]);
        format!("{:016x}", XxHash3_64::oneshot(all.to_string().as_bytes()))
    }

    fn of_macro(&mut self, id: &'a str) -> u64 {
        let macros = self.macros;
        let digests =
            || macros.texts([id].into_iter()).into_iter().map(|it| XxHash3_64::oneshot(it.as_bytes()));
        *self.of_macros.entry(id).or_insert_with(|| digests().fold(0, u64::wrapping_add))
    }
}

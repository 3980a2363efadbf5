//! What says that a node has changed, whatever environment its manifest was made for.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};
use twox_hash::XxHash3_64;

use super::node::{RawNode, one_or_many};
use crate::model::set_of;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Macro {
    macro_sql: Option<String>,
    depends_on: Value,
}

pub(super) struct Checksums<'a> {
    macros: Option<&'a HashMap<String, Macro>>,
    /// Of each macro, with all that it calls.
    of_macros: HashMap<&'a str, u64>,
}

/// Settings that change no row of the table.
const DESCRIPTIVE: [&str; 7] = ["tags", "meta", "docs", "persist_docs", "group", "access", "grants"];

impl<'a> Checksums<'a> {
    pub fn new(macros: Option<&'a HashMap<String, Macro>>) -> Self {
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
        *self.of_macros.entry(id).or_insert_with(|| {
            let (mut seen, mut pending, mut sum) = (set_of([id]), vec![id], 0_u64);
            while let Some(it) = pending.pop() {
                let Some(found) = macros.and_then(|all| all.get(it)) else { continue };
                sum = sum.wrapping_add(XxHash3_64::oneshot(
                    found.macro_sql.as_deref().unwrap_or_default().as_bytes(),
                ));
                pending.extend(called(&found.depends_on).filter(|it| seen.insert(it)));
            }
            sum
        })
    }
}

fn called(depends_on: &Value) -> impl Iterator<Item = &str> {
    one_or_many(&depends_on["macros"]).filter_map(Value::as_str).filter(|it| !it.starts_with("macro.dbt."))
}

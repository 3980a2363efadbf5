//! A project's macros, and those that each calls.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use super::node::one_or_many;
use crate::model::set_of;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Macro {
    macro_sql: Option<String>,
    depends_on: Value,
}

#[derive(Default, Deserialize)]
pub(super) struct Macros(Option<HashMap<String, Macro>>);

impl Macros {
    /// The texts of some macros, and of all that they call but for dbt's own.
    pub fn texts<'a>(&'a self, ids: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
        let mut seen = set_of(ids);
        let mut pending = Vec::from_iter(seen.iter().copied());
        let mut texts = Vec::new();
        while let Some(id) = pending.pop() {
            let Some(found) = self.0.as_ref().and_then(|all| all.get(id)) else { continue };
            texts.push(found.macro_sql.as_deref().unwrap_or_default());
            pending.extend(called(&found.depends_on).filter(|it| seen.insert(it)));
        }
        texts
    }
}

/// The macros among what something `depends_on`, but for dbt's own.
pub(super) fn called(depends_on: &Value) -> impl Iterator<Item = &str> {
    one_or_many(&depends_on["macros"]).filter_map(Value::as_str).filter(|it| !it.starts_with("macro.dbt."))
}

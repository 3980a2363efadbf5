//! SQL text to lineage. This module knows nothing of the store.
//!
//! [`parse`] cuts a script into statements and goes on after one that fails. [`resolve`] follows each name to
//! the columns of real tables, in one pass. What neither can work out becomes a [`Doubt`] with its place, and
//! never an absence of lineage.

#![cfg_attr(not(feature = "sql"), allow(dead_code, unused_imports))]

mod blind_spots;
mod budget;
mod ctes;
mod dialect;
mod edges;
mod event;
mod known;
mod lasting;
mod lineage;
mod omissions;
mod one_line;
mod outcome;
#[cfg(feature = "sql")]
mod parse;
mod renames;
#[cfg(feature = "sql")]
mod resolve;
mod script;
mod supplied_columns;
mod supply;
mod tables;
mod transaction;

pub(crate) use dialect::Dialect;
pub(crate) use edges::{Nodes, column_lineage, describe, usual_spelling};
pub(crate) use lineage::{
    Attachment, Change, Column, Doubt, DoubtKind, Effect, Fill, Flow, Input, Lineage, Misfit, Output, Role,
    Temporary, Turn, Unseen,
};
pub(crate) use one_line::with_line_breaks;
pub(crate) use outcome::{Fate, Outcome, Surroundings, Written};
#[cfg(feature = "sql")]
pub(crate) use parse::{outline, separate, without_literals};
pub(crate) use renames::Binding;
pub(crate) use script::{Script, Scripted};
pub(crate) use supplied_columns::Supplied;
pub(crate) use supply::{Reading, Supplier};
pub(crate) use tables::Tables;
pub(crate) use transaction::{Savepoints, Transaction};

use crate::facets::Routine;
pub(crate) use crate::facets::SqlTable as Table;

#[cfg(not(feature = "sql"))]
pub(crate) use {whole_digest as outline, whole_digest as without_literals};

/// The longest script, in bytes. Its tokens take about fifty times as much memory.
pub(crate) const MAX_BYTES: usize = 4 << 20;

/// What the name of a table has in it if a variable gives it.
const CHOSEN_LATER: &str = "identifier(";

/// How a text is to be read.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub dialect: Dialect,
    /// What a name without its database or its schema stands for, until a `USE`.
    pub database: Option<String>,
    pub schema: Option<String>,
    /// A CTE whose name starts so, and which is found as a table, is taken for that table.
    pub inlined_prefix: Option<&'static str>,
    /// Those that were defined elsewhere.
    pub routines: Vec<Routine>,
    /// Whether no temporary table is a result, as the text is all that is known of its tables.
    pub hides_temporary: bool,
    /// Whether a table that it fills and later drops or renames away passes on the sources of its columns, as a temporary
    /// one does.
    pub sees_through_leavers: bool,
    /// Whether to work out the families of columns, and the [misfits](Lineage::misfits).
    pub checks_fit: bool,
    /// Statements that ran before, of which only the temporary tables count.
    pub earlier: Vec<crate::facets::SqlText>,
    /// With none, a new session has `schema`.
    pub search_path: Option<crate::facets::SearchPath>,
}

/// Finds what is known of a table, from its dotted name.
pub(crate) type Lookup<'a> = &'a dyn Fn(&str) -> Option<Table>;

/// The lineage of a script.
#[cfg(feature = "sql")]
pub(crate) fn read(text: &str, settings: &Settings, lookup: Lookup<'_>) -> Lineage {
    let mut resolver = resolve::Resolver::new(settings, lookup);
    resolver.read(text);
    // `a.x` late in a script says whose `x` an earlier statement meant.
    if resolver.restart_with_evidence() {
        resolver.read(text);
    }
    resolver.finish()
}

#[cfg(not(feature = "sql"))]
pub(crate) fn read(_: &str, _: &Settings, _: Lookup<'_>) -> Lineage {
    let text = "this build of lineagedb lacks the feature that reads SQL".into();
    let doubt = Doubt { line: 1, column: 1, kind: DoubtKind::Tables, text };
    Lineage { doubts: vec![doubt.clone()], unseen: Some(doubt), ..Lineage::default() }
}

#[cfg(not(feature = "sql"))]
pub(crate) fn whole_digest(text: &str, _: Dialect) -> u64 {
    twox_hash::XxHash3_64::oneshot(text.as_bytes())
}

#[cfg(not(feature = "sql"))]
pub(crate) fn separate(_: &str, _: Dialect) -> Vec<&str> {
    Vec::new()
}

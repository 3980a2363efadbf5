//! A row that is more than one run.
//!
//! A name means another table after a rename, and in a failed row a commit gives the statements before it another fate
//! than those after it. So a row is cut at such a statement, where that matters and each piece still reads as it did.

use super::query::Row;
use crate::facets::SqlText;
use crate::model::EventType;
use crate::sql::{self, Dialect, Effect, Flow, Lineage, Settings, Transaction};

/// The rows to play in its place, unless it is to stay whole. They are not yet numbered.
pub(super) fn cut(row: &Row, lineage: &Lineage, settings: &Settings) -> Option<Vec<Row>> {
    let has_rename = lineage.flows.iter().any(|it| it.effect == Effect::Rename) || renames(lineage);
    let has_failed_late =
        row.outcome == EventType::Fail && lineage.transactions.contains(&Transaction::Commit);
    if !(has_rename || has_failed_late) || !may_be_cut(lineage, settings.dialect) {
        return None;
    }
    let statements = statements(&row.text.query, settings.dialect);
    let pieces = match row.outcome {
        EventType::Complete if !begins_late(&statements) => at_turns(row, &statements),
        EventType::Fail => at_last_commit(row, &statements),
        _ => Vec::new(),
    };
    Some(pieces).filter(|it| it.len() > 1).or_else(|| single_renames(row, lineage, settings.dialect))
}

/// Whether it surely gives a table or a schema another name.
pub(super) fn renames(lineage: &Lineage) -> bool {
    lineage.flows.iter().any(|it| it.effect == Effect::Rename && it.has_run)
        || lineage.moves.iter().any(|it| it.from.is_some())
}

/// Not if rows pass between its statements by a way that only one run sees through, or a rollback reaches back.
fn may_be_cut(lineage: &Lineage, dialect: Dialect) -> bool {
    // Their procedures and variables lie within strings.
    let has_no_blocks = matches!(dialect, Dialect::Postgres | Dialect::Redshift);
    let is_plain = !lineage.fills_variables && lineage.unseen.is_none() && lineage.routines.is_empty();
    let rolls_back = lineage.transactions.iter().any(|it| matches!(it, Transaction::Rollback(_)));
    (has_no_blocks || is_plain) && !rolls_back && !lineage.stages_across_a_rename()
}

/// Each with what it does on its own.
fn statements(text: &str, dialect: Dialect) -> Vec<(&str, Lineage)> {
    let alone = Settings { dialect, hides_temporary: true, ..Settings::default() };
    sql::separate(text, dialect).into_iter().map(|it| (it, sql::read(it, &alone, &|_| None))).collect()
}

/// Whether it leaves a transaction open that has taken in the statements before its BEGIN, as PostgreSQL's does.
fn begins_late(statements: &[(&str, Lineage)]) -> bool {
    let open =
        statements.rsplit(|it| it.1.transactions.contains(&Transaction::Commit)).next().unwrap_or_default();
    open.iter().position(|it| it.1.transactions.contains(&Transaction::Begin)).is_some_and(|at| at > 0)
}

fn piece(row: &Row, statements: &[(&str, Lineage)]) -> Row {
    let query = Vec::from_iter(statements.iter().map(|it| it.0)).join(";").trim().into();
    Row { text: SqlText { query, ..row.text.clone() }, ..row.clone() }
}

/// A piece for each rename and each step of a transaction, and one for all that lies between two.
fn at_turns(row: &Row, statements: &[(&str, Lineage)]) -> Vec<Row> {
    let is_turn = |it: &Lineage| renames(it) || !it.transactions.is_empty();
    let mut next = piece(row, &[]);
    let mut is_schema_given = row.is_given[1];
    let mut pieces = Vec::new();
    for run in statements.chunk_by(|a, b| !is_turn(&a.1) && !is_turn(&b.1)) {
        pieces.push(Row { began: row.began.filter(|_| !renames(&run[0].1)), ..piece(&next, run) });
        // What it chooses holds for the rest of the row: by the session, or as its own if it is `SET LOCAL`.
        for (_, Lineage { scope, schemas_afterwards, transactions, .. }) in run {
            let is_local = schemas_afterwards.as_ref().is_some_and(|it| it.commit.is_none());
            let local = scope[1].as_ref().filter(|it| is_local && *it != Lineage::USUAL_SCHEMA);
            let ends = transactions.contains(&Transaction::Commit);
            next.is_given[0] &= scope[0].is_none();
            is_schema_given &= scope[1].is_none() || local.is_some();
            if scope[1].is_some() || ends {
                next.text.schema = local.or(row.text.schema.as_ref()).cloned();
                next.is_given[1] = is_schema_given || local.is_some();
            }
        }
    }
    pieces
}

/// It is not known at which statement a row has failed. So all that comes before its last commit may have been done.
fn at_last_commit(row: &Row, statements: &[(&str, Lineage)]) -> Vec<Row> {
    let commits = |it: &(&str, Lineage)| it.1.transactions.contains(&Transaction::Commit);
    let Some(last) = statements[..statements.len().saturating_sub(1)].iter().rposition(commits) else {
        return Vec::new();
    };
    let (before, after) = statements.split_at(last + 1);
    vec![Row { outcome: EventType::Other, ..piece(row, before) }, piece(row, after)]
}

/// Of several renames with nothing else, as one statement may have.
fn single_renames(row: &Row, lineage: &Lineage, dialect: Dialect) -> Option<Vec<Row>> {
    if lineage.flows.len() < 2 || !lineage.transactions.is_empty() || lineage.unseen.is_some() {
        return None;
    }
    let bare = piece(row, &[]);
    let single = |flow: &Flow| {
        let (from, to) = flow.sources.first().zip(flow.target.as_ref())?;
        let condition = if flow.fill == sql::Fill::IfAbsent { "IF EXISTS " } else { "" };
        let query = format!("RENAME TABLE {condition}{from} TO {to}");
        let again = sql::read(&query, &Settings { dialect, ..Settings::default() }, &|_| None);
        let is_same =
            |it: &Flow| (it.effect, &it.sources, &it.target) == (flow.effect, &flow.sources, &flow.target);
        // The names are whole.
        let text = SqlText { query, database: None, schema: None, ..bare.text.clone() };
        (flow.has_run && matches!(&again.flows[..], [only] if is_same(only))).then(|| Row {
            text,
            is_given: [true; 2],
            began: None,
            ..bare.clone()
        })
    };
    lineage.flows.iter().map(single).collect()
}

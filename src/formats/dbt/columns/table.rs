//! From the columns that a model selects to those that its table has.

use crate::facets::{Family, SqlColumn, SqlColumns};
use crate::model::{Code, Compiled, Label, Node, OnSchemaChange};
use crate::sql::{Dialect, Misfit};
use crate::words;

/// A macro that lists a parent's columns does so anew in each build, so one that the parent lacks by then just goes.
/// Gives the misfits that are left.
pub(super) fn expand_again(
    code: &Code,
    misfits: Vec<Misfit>,
    compiled: &mut Compiled,
    columns: &mut SqlColumns,
) -> Vec<String> {
    let is_expanded =
        |name: &String| code.words_beside_star.as_ref().is_some_and(|it| it.binary_search(name).is_err());
    let (gone, left): (Vec<_>, Vec<_>) =
        misfits.into_iter().partition(|it| it.missing.as_ref().is_some_and(is_expanded));
    for name in gone.into_iter().filter_map(|it| it.missing) {
        columns.columns.retain(|it| it.name.to_lowercase() != name);
        columns
            .doubts
            .retain(|it| !it.to_lowercase().replace(['"', '`'], "").ends_with(&format!(" column {name}")));
        compiled.lineage.fields.retain(|it| it.0.to_lowercase() != name);
        compiled.uses.retain(|it| it.column().is_none_or(|it| it.to_lowercase() != name));
    }
    left.into_iter().map(|it| it.text).collect()
}

/// What the engine or a contract refuses of the columns that a model selects.
pub(super) fn refusals(
    code: &Code,
    repeated: &[&str],
    columns: &SqlColumns,
    dialect: Dialect,
) -> Vec<String> {
    // DuckDB numbers the later ones.
    let repeated = repeated.iter().filter(|it| !it.is_empty() && dialect != Dialect::DuckDb);
    let mut found = Vec::from_iter(repeated.map(|name| format!("it selects two columns called {name}")));
    let keys = code.unique_key.iter().filter(|it| columns.is_complete && columns.column(it).is_none());
    found.extend(keys.map(|key| format!("its unique_key has {key}, and its code does not")));
    let is_strict = matches!(
        dialect,
        Dialect::MySql | Dialect::Postgres | Dialect::Redshift | Dialect::Trino | Dialect::TSql
    );
    found.extend(
        (is_strict && code.compiled.as_deref().is_some_and(has_stray_comma))
            .then(|| "it has a comma before FROM".into()),
    );
    if !columns.is_complete {
        return found;
    }
    let Some(contract) = &code.contract else { return found };
    for (name, data_type) in contract.iter().filter(|it| !it.0.contains('.')) {
        match (columns.column(name).map(|it| it.family), data_type.as_deref().and_then(Family::of_type)) {
            (None, _) => found.push(format!("its contract has the column {name}, and its code does not")),
            (Some(Some(given)), Some(wanted)) if is_other_type(given, wanted, dialect) => {
                found.push(format!("its contract has {name} as {wanted}, and its code as {given}"));
            }
            _ => {}
        }
    }
    let more =
        columns.columns.iter().filter(|it| contract.iter().all(|own| !own.0.eq_ignore_ascii_case(&it.name)));
    let more = words::join(more.map(|it| &it.name));
    found.extend((!more.is_empty()).then(|| format!("its contract lacks {more}")));
    found
}

/// Snowflake has one type for integers and decimals.
fn is_other_type(given: Family, wanted: Family, dialect: Dialect) -> bool {
    let are_exact = [given, wanted].iter().all(|it| matches!(it, Family::Integer | Family::Decimal));
    given.differs_from(wanted) && !(are_exact && dialect == Dialect::Snowflake)
}

/// The parser takes one in any dialect.
fn has_stray_comma(text: &str) -> bool {
    let code = Vec::from_iter(text.lines().filter_map(|it| it.split("--").next())).join(" ").to_lowercase();
    let outside_strings = code.split('\'').step_by(2).flat_map(|it| it.split(',').skip(1));
    outside_strings.map(str::trim_start).any(|it| it.starts_with("from "))
}

/// A column keeps the type that the store has for it, for as long as its code shows no change.
pub(super) fn add_stored_types(code: &Code, columns: &mut SqlColumns) {
    let stored = foldhash::HashMap::from_iter(code.stored.iter().map(|it| (it.name.to_lowercase(), it)));
    for column in columns.columns.iter_mut().filter(|it| it.digest.is_some()) {
        let Some(old) = stored.get(&column.name.to_lowercase()) else { continue };
        let is_vague = matches!(column.family, None | Some(Family::Number | Family::Time));
        let is_same = old.family == column.family && (!is_vague || old.digest == column.digest);
        column.data_type = if is_same { old.data_type.clone().or(column.data_type.take()) } else { None };
    }
}

/// Adds the columns that a table keeps though its model no longer selects them. Each is taken to come from a parent's
/// column of its name. Where there is none, any may have fed it.
pub(super) fn add_left_over(
    code: &Code,
    parents: &[(&Node, &[String])],
    compiled: &mut Compiled,
    columns: &mut SqlColumns,
) {
    if code.on_schema_change.is_none_or(|it| it == OnSchemaChange::SyncAllColumns) || !columns.is_complete {
        return;
    }
    let stored =
        code.stored.iter().filter(|it| it.is_left_over).map(|it| (it.name.clone(), it.data_type.clone()));
    for (name, data_type) in code.listed.iter().cloned().chain(stored) {
        if columns.column(&name).is_some() {
            continue;
        }
        let namesakes = parents.iter().filter_map(|(table, all)| {
            Some((*table).clone().with_column(all.iter().find(|it| it.eq_ignore_ascii_case(&name))?))
        });
        let field = match Vec::from_iter(namesakes) {
            none if none.is_empty() => {
                ("*".into(), parents.iter().map(|it| it.0.clone().with_column("*")).collect())
            }
            some => (name.clone(), some),
        };
        compiled.lineage.fields.push((field.0, field.1.into_iter().map(|it| (it, Label::DIRECT)).collect()));
        columns.columns.push(SqlColumn { name, data_type, is_left_over: true, ..SqlColumn::default() });
    }
}

/// Makes the stamps of a snapshot depend on all that it selects.
pub(super) fn add_stamps(code: &Code, compiled: &mut Compiled) {
    if !code.watches_all {
        return;
    }
    let fields = &mut compiled.lineage.fields;
    let all = fields.iter().flat_map(|it| &it.1);
    let all = Vec::from_iter(all.map(|it| (it.0.clone(), Label::INDIRECT)));
    for (_, inputs) in
        fields.iter_mut().filter(|it| code.stamps.iter().any(|name| name.eq_ignore_ascii_case(&it.0)))
    {
        inputs.extend_from_slice(&all);
    }
}

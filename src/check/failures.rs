//! The nodes of a proposal whose own builds will fail.
//!
//! Only what is new counts. A misfit that the stored manifest has too comes of a stale catalog, or of a reading of
//! ours, since production builds with it.

use foldhash::{HashMap, HashSet};

use super::proposal::Standing;
use crate::facets::{Family, Profile, SqlColumn, SqlColumns};
use crate::model::{Code, Manifest, Node, OnSchemaChange, Resource, set_of};
use crate::{Result, Snapshot, words};

/// Why a node's build fails.
pub(super) struct Failure {
    /// Its place among the resources.
    pub at: usize,
    pub reason: String,
    pub is_sure: bool,
}

/// A column whose family changes, with the old one and the new.
pub(super) type Retyped = (String, [Family; 2]);

/// The columns whose code shows them to be of another family than before.
pub(super) fn retyped(old: &SqlColumns, new: &SqlColumns) -> Vec<Retyped> {
    let change = |new: &SqlColumn| {
        let old = old.column(&new.name).filter(|old| new.digest.is_none() || old.family != new.family)?;
        let families = [old.known_family()?, new.known_family()?].map(Family::broad);
        (families[0] != families[1]).then(|| (new.name.clone(), families))
    };
    new.columns.iter().filter_map(change).collect()
}

/// Those of one node's code against its parents. It `is_touched` if it is new or altered, or if any of those is.
pub(super) fn misfits(
    manifest: &Manifest,
    at: usize,
    old: Option<&Standing>,
    is_touched: bool,
) -> Vec<Failure> {
    let resource = &manifest.resources[at];
    let Some(compiled) = &resource.compiled else { return Vec::new() };
    let stored = old.and_then(|it| it.columns.as_ref());
    let known = stored.and_then(|it| it.misfits.as_ref());
    // A source may have gained a column since its catalog was made.
    let is_sure = resource.parents.iter().all(|&it| !manifest.resources[it].unique_id.starts_with("source."));
    let new = compiled.misfits.iter().filter(|it| known.map_or(is_touched, |known| !known.contains(it)));
    let mut failures = Vec::from_iter(new.map(|it| Failure { at, reason: it.clone(), is_sure }));
    let mut of_hooks = if is_touched { compiled.hooks_misfits.clone() } else { Vec::new() };
    let columns = resource.columns.as_ref().and_then(SqlColumns::of).unwrap_or_default();
    let width =
        |it: &SqlColumns| it.is_complete.then(|| it.columns.iter().filter(|it| !it.is_left_over).count());
    let widths = stored.and_then(width).zip(width(&columns));
    let copies_all = |hook: &String| ["insert", "select *"].iter().all(|it| hook.to_lowercase().contains(it));
    if widths.is_some_and(|(old, new)| old != new) && resource.code.hooks.iter().any(copies_all) {
        of_hooks.push("a hook inserts all of its columns into a table, and their number changes".into());
    }
    failures.extend(of_hooks.into_iter().map(|reason| Failure { at, reason, is_sure: false }));
    let was_read = old.is_none() || stored.is_some_and(|it| it.doubts.is_empty());
    if !compiled.is_certain
        && was_read
        && is_touched
        && let Some(doubt) = columns.doubts.first()
    {
        failures.push(Failure { at, reason: format!("its code cannot be read, at {doubt}"), is_sure: false });
    }
    failures
}

/// Those of the `changed` models that name a table which nobody knows, in a schema that the project builds.
pub(super) fn of_unknown_tables(
    manifest: &Manifest,
    changed: &HashSet<usize>,
    snapshot: &Snapshot,
) -> Result<Vec<Failure>> {
    let schema = |table: &Node| table.name().rsplit_once('.').map(|it| it.0.to_lowercase());
    let tables = set_of(manifest.resources.iter().chain(&manifest.hooks).flat_map(|it| &it.dataset));
    let built = manifest.resources.iter().filter(|it| it.code.is_sql).flat_map(|it| &it.dataset);
    let schemas = set_of(built.filter_map(schema));
    let mut failures = Vec::new();
    for (at, resource) in manifest.resources.iter().enumerate().filter(|it| changed.contains(&it.0)) {
        for table in resource.compiled.iter().flat_map(|it| &it.uses).filter(|it| it.column().is_none()) {
            let is_beside = schema(table).is_some_and(|it| schemas.contains(&it));
            if is_beside && !tables.contains(table) && snapshot.id(table)?.is_none() {
                let reason = format!("it reads {}, which nothing is known to build", table.name());
                failures.push(Failure { at, reason, is_sure: false });
            }
        }
    }
    Ok(failures)
}

/// Those of a node that adds to a table which dbt will not reshape for it.
pub(super) fn against_table(
    manifest: &Manifest,
    at: usize,
    old: &Standing,
    new: &SqlColumns,
) -> Vec<Failure> {
    let resource = &manifest.resources[at];
    // A view is dropped, and the table made anew.
    let stored = old
        .columns
        .as_ref()
        .filter(|it| it.is_complete && new.is_complete && !Profile::new([&old.facet]).is_view());
    let Some((setting, stored)) = resource.code.on_schema_change.zip(stored) else { return Vec::new() };
    let mut removed = new.lacking(stored.names());
    let mut added = stored.lacking(new.names());
    let mut retyped = retyped(stored, new);
    match setting {
        OnSchemaChange::Fail => {}
        // The table does not gain them, which only its readers notice.
        OnSchemaChange::Ignore => added.retain(|it| is_read(manifest, resource, it)),
        OnSchemaChange::AppendNewColumns => {
            removed.clear();
            added.retain(|name| resource.code.stamps.iter().any(|it| it.eq_ignore_ascii_case(name)));
        }
        OnSchemaChange::SyncAllColumns => {
            removed.clear();
            added.clear();
            retyped.retain(|it| it.1[1] != Family::Text);
        }
    }
    let mut changes = Vec::from_iter(removed.first().map(|_| format!("loses {}", words::join(&removed))));
    changes.extend(added.first().map(|_| format!("gains {}", words::join(&added))));
    changes.extend(retyped.iter().map(|(name, [old, new])| format!("turns {name} from {old} into {new}")));
    // DuckDB loads a seed by position.
    let names = |it: &SqlColumns| Vec::from_iter(it.names().map(|it| it.to_lowercase()));
    if changes.is_empty()
        && resource.unique_id.starts_with("seed.")
        && manifest.adapter.as_deref() == Some("duckdb")
        && names(stored) != names(new)
    {
        changes.push("puts its columns in another order".into());
    }
    let remedy = match resource.unique_id.split('.').next() {
        Some("snapshot") => "change the table by hand",
        Some("seed") => "it needs a full refresh",
        _ => "it needs a full refresh, or another on_schema_change",
    };
    let failure = |change| Failure {
        at,
        reason: format!("it {change}, which its table cannot follow; {remedy}"),
        is_sure: true,
    };
    changes.into_iter().map(failure).collect()
}

/// The columns that are worked out in another way, and not cast to the type that they have.
pub(super) fn rewritten<'a>(old: &'a SqlColumns, new: &'a SqlColumns) -> impl Iterator<Item = &'a String> {
    let differs = |new: &&SqlColumn| {
        let Some(old) = old.column(&new.name) else { return false };
        old.digest != new.digest && !is_cast_to(new, old.data_type.as_deref())
    };
    new.columns.iter().filter(differs).map(|it| &it.name)
}

fn is_cast_to(column: &SqlColumn, wanted: Option<&str>) -> bool {
    let cast = column.expression.as_deref().filter(|it| it.starts_with("CAST("));
    let given = cast.and_then(|it| it.strip_suffix(')')?.rsplit_once(" AS "));
    given.zip(wanted).is_some_and(|((_, given), wanted)| given.eq_ignore_ascii_case(wanted))
}

/// The columns to which a contract gives another type than it did.
pub(super) fn redeclared<'a>(resource: &'a Resource, old: &Standing) -> Vec<&'a String> {
    let profile = Profile::new([&old.facet]);
    let declared = profile.facet(Profile::DBT)["columns"].as_array().map_or(&[][..], Vec::as_slice);
    let had = |name: &str| declared.iter().find(|it| it["name"] == name)?["type"].as_str();
    let columns = resource.code.contract.iter().flatten();
    columns
        .filter(|(name, new)| had(name).is_some_and(|old| Some(old) != new.as_deref()))
        .map(|it| &it.0)
        .collect()
}

/// Under a contract, or with `on_schema_change` set to `fail`, even another type of one family fails. Any column that is
/// `rewritten`, or that comes of such a one, may have that, unless a cast that has stayed gives it its type.
pub(super) fn of_exact_types(
    manifest: &Manifest,
    rewritten: HashSet<(&str, String)>,
    known: &[Failure],
) -> Vec<Failure> {
    let key = |table: &str, column: &str| (table.to_owned(), column.to_lowercase());
    let mut fed = HashMap::<_, Vec<_>>::default();
    for resource in &manifest.resources {
        let Some((table, compiled)) = resource.dataset.as_ref().zip(resource.compiled.as_ref()) else {
            continue;
        };
        let columns = resource.columns.as_ref().and_then(SqlColumns::of).unwrap_or_default();
        let is_cast = |name: &str| {
            columns
                .column(name)
                .and_then(|it| it.expression.as_ref())
                .is_some_and(|it| it.starts_with("CAST("))
        };
        for (name, inputs) in compiled.lineage.fields.iter().filter(|it| !is_cast(&it.0)) {
            for (input, _) in inputs.iter().filter(|it| !it.1.is_indirect()) {
                fed.entry(key(input.name(), input.column().unwrap_or_default()))
                    .or_default()
                    .push(key(table.name(), name));
            }
        }
    }
    let mut reached = set_of(rewritten.iter().map(|it| key(it.0, &it.1)));
    let mut pending = Vec::from_iter(reached.iter().cloned());
    while let Some(column) = pending.pop() {
        pending.extend(fed.remove(&column).into_iter().flatten().filter(|it| reached.insert(it.clone())));
    }
    let failure = |(at, resource): (usize, &Resource)| {
        if !resource.code.is_sql {
            return None;
        }
        let table = resource.dataset.as_ref()?.name();
        let mut own =
            Vec::from_iter(reached.range(key(table, "")..).take_while(|it| it.0 == table).map(|it| &it.1));
        let demand = if resource.code.on_schema_change == Some(OnSchemaChange::Fail)
            && !resource.code.stored.is_empty()
        {
            "its on_schema_change is fail; cast it to the type that it has"
        } else {
            let contract = resource.code.contract.as_ref()?;
            let columns = resource.columns.as_ref().and_then(SqlColumns::of)?;
            own.retain(|name| {
                let declared =
                    contract.iter().find(|it| it.0.eq_ignore_ascii_case(name)).and_then(|it| it.1.as_deref());
                // Text has no width that a contract minds.
                let is_exact = declared.is_some_and(|it| Family::of_type(it) != Some(Family::Text));
                is_exact && columns.column(name).is_some_and(|it| !is_cast_to(it, declared))
            });
            "its contract is enforced; cast it to the type that is declared"
        };
        let reason = format!("{} may get another type, and {demand}", words::join(&own));
        (!own.is_empty() && known.iter().all(|it| it.at != at)).then_some(Failure {
            at,
            reason,
            is_sure: false,
        })
    };
    manifest.resources.iter().enumerate().filter_map(failure).collect()
}

/// Whether anything looks for a column in a model's table: the model's own key or watermark, or another node.
fn is_read(manifest: &Manifest, model: &Resource, column: &str) -> bool {
    let is_it = |it: &Node| {
        model.dataset.as_ref().is_some_and(|own| own.name() == it.name())
            && it.column().is_some_and(|it| it.eq_ignore_ascii_case(column))
    };
    let has = |words: &[String], word: &str| words.iter().any(|it| it.eq_ignore_ascii_case(word));
    let Code { words_in_keys, words_in_branches, .. } = &model.code;
    let mut all = manifest.resources.iter().chain(&manifest.hooks).flat_map(|it| &it.compiled);
    has(words_in_keys, column)
        || has(words_in_branches, column) && has(words_in_branches, "this")
        || all.any(|it| {
            it.uses.iter().chain(it.lineage.fields.iter().flat_map(|it| &it.1).map(|it| &it.0)).any(is_it)
        })
}

/// Whether a node is among the `changed`, or one of its parents is.
pub(super) fn is_touched(manifest: &Manifest, at: usize, changed: &HashSet<usize>) -> bool {
    manifest.resources[at].parents.iter().chain([&at]).any(|it| changed.contains(it))
}

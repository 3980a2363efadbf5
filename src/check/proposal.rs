//! A proposed manifest, beside what the store has of its project.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::failures::{self, Failure, Retyped};
use crate::facets::{Profile, SqlColumn, SqlColumns};
use crate::model::{Facet, Kind, Manifest, NodeRef, Note, NoteCode, Order, Resource, order_as_set};
use crate::query::FacetReader;
use crate::storage::schema::dbt_key;
use crate::{Node, NodeId, Result, Snapshot, Time, words};

/// How a proposal changes one model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct ModelChange {
    /// Its table.
    #[serde(flatten)]
    pub node: Node,
    /// The columns that come, go or are worked out in another way. None if any of them may change, as when a
    /// filter does, or when there is no compiled code to compare.
    pub columns: Option<Vec<String>>,
    /// The columns that go.
    pub removed: Vec<String>,
}

pub(crate) struct Proposal {
    /// With its tables under the names that the store has for them.
    pub manifest: Manifest,
    pub changes: Vec<ModelChange>,
    /// The tables that the project builds, and would no longer.
    pub(super) removed: Vec<Node>,
    /// Changed models, with the columns of which it cannot be told whether they stay.
    pub(super) in_doubt: Vec<(Node, Doubt)>,
    /// The columns of each table that change their family.
    pub(super) retyped: Vec<(Node, Retyped)>,
    /// The tables of the models whose own code is altered.
    pub(super) altered: HashSet<NodeId>,
    pub(super) failures: Vec<Failure>,
    /// What to say if there is no earlier manifest to compare with.
    pub no_base: Option<String>,
    pub notes: Vec<Note>,
}

/// Which columns a changed model may lose.
pub(super) enum Doubt {
    /// It has no compiled code that can be read.
    AnyColumn,
    Columns(Vec<String>),
    /// It lists its columns, in place of a star over some that were not all known.
    Unlisted,
}

/// What the project's present manifest says of one of its tables.
pub(super) struct Standing {
    id: NodeId,
    node: Node,
    pub facet: Facet,
    builds: bool,
    /// Those that its code gives.
    pub columns: Option<SqlColumns>,
    /// Those that its table has.
    all_columns: Vec<SqlColumn>,
}

impl Proposal {
    pub fn new(mut manifest: Manifest, snapshot: &Snapshot, time: Time) -> Result<Self> {
        let (tables, projects) = standing(&manifest.project, snapshot, time)?;
        let no_base = tables.is_empty().then(|| {
            let others = projects.first().map(|_| format!(", or give as `source` the name that it was loaded under. The store has [{}]", words::join(&projects)));
            format!(
                "the store has no manifest of the project {:?}, so no removal can be seen; ingest its present manifest{}",
                manifest.project,
                others.unwrap_or_default()
            )
        });
        let ids = tables
            .iter()
            .flat_map(|it| Profile::new([&it.facet]).dbt_ids().into_iter().map(move |id| (id, it)));
        let by_id: HashMap<_, _> = ids.collect();
        manifest.events.retain(|it| it.run_id().is_none());
        add_stored_columns(&mut manifest, &by_id);
        let names = names_in_store(&manifest, &by_id, snapshot)?;
        manifest.rename(&names);

        let built: HashMap<_, _> = tables.iter().filter(|it| it.builds).map(|it| (it.id, it)).collect();
        let mut changes = Vec::new();
        let mut in_doubt = Vec::new();
        let mut retyped = Vec::new();
        let mut failures = Vec::new();
        let mut altered = HashSet::default();
        // The tables that the project still builds.
        let mut kept = HashSet::default();
        // By place among the resources: those that are new or differ, and what stands of each.
        let mut changed = HashSet::default();
        let mut olds = HashMap::default();
        // The models with unchanged code whose star now has only known columns.
        let mut stars = Vec::new();
        let mut rewritten = HashSet::default();
        let mut unchecked = 0;
        let plan = FacetReader::new(snapshot).plan(&manifest.project, time)?.unwrap_or_default();
        for (at, resource) in manifest.resources.iter().enumerate() {
            changed.extend((!plan.0.contains_key(&dbt_key(&resource.unique_id))).then_some(at));
            if resource.unique_id.starts_with("source.") {
                continue;
            }
            let id = table_id(resource, snapshot)?;
            kept.extend(id);
            let Some(&old) = id.and_then(|id| built.get(&id)) else { continue };
            // A model that is renamed and keeps its table can drop a column as well as any.
            let takes_over = by_id.get(&resource.unique_id).is_none_or(|it| it.id != old.id);
            let checksum = Profile::new([&old.facet]).dbt_checksum();
            unchecked += usize::from(checksum.is_none() && resource.code.is_sql);
            let is_modified = checksum.is_some_and(|it| it != resource.checksum)
                && (takes_over || Profile::new([&old.facet]).dbt_node().0 == resource.unique_id);
            let new = resource.columns.as_ref().and_then(SqlColumns::of).map(without_left_over);
            let differs = |new: &SqlColumns| {
                old.columns.as_ref().is_some_and(|old| {
                    old.rows.is_some() && (old.rows != new.rows || differing(Some(old), Some(new)).is_some())
                })
            };
            let is_modified = is_modified || resource.code.has_variables && new.as_ref().is_some_and(differs);
            let removed = match &new {
                Some(new) => removed_columns(old, new, snapshot, time)?,
                None => Vec::new(),
            };
            let others = old
                .columns
                .as_ref()
                .zip(new.as_ref())
                .map(|(old, new)| failures::retyped(old, new))
                .unwrap_or_default();
            changed.extend((is_modified || !removed.is_empty() || !others.is_empty()).then_some(at));
            altered.extend(is_modified.then_some(old.id));
            retyped.extend(others.into_iter().map(|it| (old.node.clone(), it)));
            failures.extend(new.iter().flat_map(|new| failures::against_table(&manifest, at, old, new)));
            olds.insert(at, old);
            match doubt(resource, old, new.as_ref()) {
                Some(doubt) if is_modified => in_doubt.push((old.node.clone(), doubt)),
                Some(Doubt::Unlisted) => stars.push((old.node.clone(), Doubt::Unlisted)),
                _ => {}
            }
            let rewritten_here =
                old.columns.iter().zip(&new).flat_map(|(old, new)| failures::rewritten(old, new));
            let rewritten_here = rewritten_here.chain(failures::redeclared(resource, old));
            rewritten.extend(rewritten_here.map(|it| (old.node.name(), it.to_lowercase())));
            if is_modified || !removed.is_empty() {
                let columns = if is_modified {
                    differing(old.columns.as_ref(), new.as_ref())
                } else {
                    Some(removed.clone())
                };
                changes.push(ModelChange { node: old.node.clone(), columns, removed });
            }
        }
        changes.order_by(|a, b| a.node.cmp(&b.node));
        let removed = tables
            .iter()
            .filter(|it| it.builds && !kept.contains(&it.id))
            .map(|it| it.node.clone())
            .collect();
        // A star passes on what a model above it no longer lists.
        if in_doubt.iter().any(|it| matches!(it.1, Doubt::Unlisted)) {
            in_doubt.append(&mut stars);
        }
        let more = failures::of_exact_types(&manifest, rewritten, &failures);
        failures.extend(more);
        failures.extend(failures::of_unknown_tables(&manifest, &changed, snapshot)?);
        for at in 0..manifest.resources.len() {
            let is_touched = failures::is_touched(&manifest, at, &changed);
            failures.extend(failures::misfits(&manifest, at, olds.get(&at).copied(), is_touched));
        }
        let notes = notes(&in_doubt, unchecked);
        Ok(Self { manifest, changes, removed, in_doubt, retyped, altered, failures, no_base, notes })
    }
}

/// The id of a dbt node's table, if it has one and the store knows it.
pub(super) fn table_id(resource: &Resource, snapshot: &Snapshot) -> Result<Option<NodeId>> {
    resource.dataset.as_ref().map_or(Ok(None), |table| snapshot.id(table))
}

/// Also gives the names of all projects.
fn standing(project: &str, snapshot: &Snapshot, time: Time) -> Result<(Vec<Standing>, Vec<String>)> {
    let project = snapshot.id(NodeRef::new(Kind::Source, "", project))?;
    let mut reader = FacetReader::new(snapshot);
    let mut tables = Vec::new();
    let mut projects = BTreeSet::new();
    for id in snapshot.at(time).all()?.iter().filter(|it| it.kind() == Kind::Dataset) {
        let current = reader.in_projects(id, time)?.into_iter().filter(|it| it.is_current);
        let own =
            current.inspect(|it| _ = projects.insert(it.project)).find(|it| Some(it.project) == project);
        let Some(own) = own else { continue };
        let columns = reader.sql_columns(id, time)?.into_iter().find(|it| it.0 == own.project).map(|it| it.2);
        let all_columns = columns.iter().flat_map(|it| it.columns.clone()).collect();
        let columns = columns.map(without_left_over);
        tables.push(Standing {
            id,
            node: snapshot.node(id)?,
            facet: own.facet,
            builds: own.builds,
            columns,
            all_columns,
        });
    }
    let names = projects.into_iter().map(|id| Ok(snapshot.node(id)?.name().to_owned()));
    Ok((tables, names.collect::<Result<_>>()?))
}

fn without_left_over(mut columns: SqlColumns) -> SqlColumns {
    columns.columns.retain(|it| !it.is_left_over);
    columns
}

/// A manifest from CI seldom has a catalog, and may have compiled only some models. The store knows the columns of
/// what is unchanged.
fn add_stored_columns(manifest: &mut Manifest, by_id: &HashMap<String, &Standing>) {
    for resource in manifest.resources.iter_mut().filter(|it| it.code.is_sql) {
        resource.code.stored =
            by_id.get(&resource.unique_id).map(|it| it.all_columns.clone()).unwrap_or_default();
    }
    // A seed that is unchanged has the types that the warehouse gave it.
    for seed in manifest.resources.iter_mut().filter(|it| it.unique_id.starts_with("seed.")) {
        let stored = by_id.get(&seed.unique_id).and_then(|it| it.columns.as_ref());
        if stored.is_some_and(|it| it.checksum.as_ref() == Some(&seed.checksum)) {
            seed.code.listed.clear();
        }
    }
    for resource in
        manifest.resources.iter_mut().filter(|it| it.code.listed.is_empty() && it.code.compiled.is_none())
    {
        let stored = by_id.get(&resource.unique_id).and_then(|it| it.columns.as_ref());
        let is_same = |it: &&SqlColumns| {
            it.checksum.as_ref() == Some(&resource.checksum) || resource.unique_id.starts_with("source.")
        };
        if let Some(stored) = stored.filter(|it| it.is_complete).filter(is_same) {
            resource.code.listed =
                stored.columns.iter().map(|it| (it.name.clone(), it.data_type.clone())).collect();
        }
    }
    manifest.read_code(true);
}

/// For each table that is only in another place because the manifest was made for another target, the store's name.
fn names_in_store(
    manifest: &Manifest,
    by_id: &HashMap<String, &Standing>,
    snapshot: &Snapshot,
) -> Result<HashMap<Node, Node>> {
    fn split(node: &Node) -> (&str, &str) {
        node.name().rsplit_once('.').unwrap_or_default()
    }
    let facets: HashMap<_, _> = manifest.facets.iter().map(|(node, facet)| (node, facet)).collect();
    let mut names = HashMap::default();
    let mut schemas = HashMap::<_, Vec<_>>::default();
    for resource in &manifest.resources {
        let Some((new, old)) = resource.dataset.as_ref().zip(by_id.get(&resource.unique_id)) else {
            continue;
        };
        let place = |facet: &Facet| Profile::new([facet]).dbt_place();
        // A model moves if its own settings say so, and a source if it now means another table that the store has.
        let has_moved = match old.builds {
            true => facets
                .get(new)
                .and_then(|it| place(it))
                .zip(place(&old.facet))
                .is_some_and(|(new, old)| new != old),
            false => snapshot.id(new)?.is_some(),
        };
        if !has_moved
            && snapshot.id(new)? != Some(old.id)
            && (old.builds || split(new).1 == split(&old.node).1)
        {
            names.insert(new.clone(), old.node.clone());
            schemas.entry(split(new).0).or_default().push(split(&old.node).0);
        }
    }
    // A new model goes where the others of its schema do.
    for new in manifest.resources.iter().filter_map(|it| it.dataset.as_ref()) {
        let (schema, table) = split(new);
        if let Some([first, rest @ ..]) = schemas.get(schema).map(Vec::as_slice)
            && rest.iter().all(|it| it == first)
        {
            names
                .entry(new.clone())
                .or_insert_with(|| Node::dataset(new.namespace(), format!("{first}.{table}")));
        }
    }
    Ok(names)
}

/// The columns that a table has had, and is sure to lack with the `new` code.
fn removed_columns(old: &Standing, new: &SqlColumns, snapshot: &Snapshot, time: Time) -> Result<Vec<String>> {
    let mut had = known_columns(old, snapshot, time)?;
    // What a star newly leaves out was there, though nothing had named it.
    if let Some(old) = old.columns.as_ref().filter(|it| !it.is_complete) {
        let is_news =
            |name: &&String| !old.left_out.contains(name) && had.iter().all(|it| it.to_lowercase() != **name);
        had.extend(Vec::from_iter(new.left_out.iter().filter(is_news).cloned()));
    }
    let mut removed = new.lacking(&had);
    removed.retain(|name| new.is_complete || new.left_out.contains(&name.to_lowercase()));
    Ok(removed)
}

/// Where the stored code does not give all columns, any that the table is known to have had.
fn known_columns(old: &Standing, snapshot: &Snapshot, time: Time) -> Result<Vec<String>> {
    if let Some(columns) = old.columns.as_ref().filter(|it| it.is_complete) {
        return Ok(columns.columns.iter().map(|it| it.name.clone()).collect());
    }
    let mut names =
        Vec::from_iter(FacetReader::new(snapshot).schema(old.id, time)?.into_iter().map(|it| it.name));
    for column in snapshot.columns(old.id)? {
        let readers =
            snapshot.id(&column)?.map(|id| snapshot.at(time).downstream(id).depth(1).set()).transpose()?;
        if readers.is_some_and(|it| !it.is_empty()) {
            names.extend(column.column().map(String::from));
        }
    }
    names.retain(|it| it != "*" && !it.contains('.'));
    names.order_by_key(|it| it.to_lowercase());
    names.dedup_by(|a, b| a.eq_ignore_ascii_case(b));
    Ok(names)
}

/// Of a changed model, the columns that may or may not stay.
fn doubt(resource: &Resource, old: &Standing, new: Option<&SqlColumns>) -> Option<Doubt> {
    match (new, &resource.compiled) {
        (Some(_), _) if resource.unique_id.starts_with("seed.") => None,
        (Some(new), Some(compiled)) if compiled.is_certain => {
            let unseen = new.lacking(old.columns.iter().flat_map(SqlColumns::names));
            let is_narrowed = new.is_complete && old.columns.as_ref().is_some_and(|it| !it.is_complete);
            (!new.is_complete && !unseen.is_empty())
                .then_some(Doubt::Columns(unseen))
                .or(is_narrowed.then_some(Doubt::Unlisted))
        }
        _ => Some(Doubt::AnyColumn),
    }
}

/// The columns that differ, if it is certain that no other does.
fn differing(old: Option<&SqlColumns>, new: Option<&SqlColumns>) -> Option<Vec<String>> {
    let (old, new) = old.zip(new).filter(|(old, new)| old.rows.is_some() && old.rows == new.rows)?;
    let digests = |it: &SqlColumns| -> HashSet<_> {
        it.columns.iter().map(|it| (it.name.clone(), it.digest.clone())).collect()
    };
    let mut names = Vec::from_iter(digests(old).symmetric_difference(&digests(new)).map(|it| it.0.clone()));
    order_as_set(&mut names);
    // What changed may lie in code that this target leaves out, or in a setting.
    (!names.is_empty() && old.doubts.is_empty() && new.doubts.is_empty()).then_some(names)
}

fn notes(in_doubt: &[(Node, Doubt)], unchecked: usize) -> Vec<Note> {
    let blind = Vec::from_iter(
        in_doubt.iter().filter(|it| matches!(it.1, Doubt::AnyColumn)).map(|it| words::name(&it.0)),
    );
    let count = words::count(blind.len(), "changed model");
    let some = words::some(blind.iter());
    let uncompiled = format!(
        "There is no compiled code that can be read for {count} ({some}), so all of their columns are taken to change. Run `dbt compile` first, and check in the project's folder, where its seeds are."
    );
    let old = format!(
        "The stored manifest has no checksums, so changes to the SQL of {} cannot be seen. Ingest the project's present manifest again, with a later `at`.",
        words::count(unchecked, "model")
    );
    let notes = [(!blind.is_empty(), uncompiled), (unchecked > 0, old)];
    notes.into_iter().filter(|it| it.0).map(|(_, text)| Note::new(NoteCode::NotCompiled, text)).collect()
}

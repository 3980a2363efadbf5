//! Strategies for facets, manifests and overrides, over the universe of [`super::generate`].

use proptest::bool::weighted;
use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

use super::aliases::{NameType, Symlink};
use super::dbt::{Id, Manifest, Resource, Unload};
use super::facets::{DatasetFacets, Entry, Facets, Feeds};
use super::facts::{Fact, Link, NO_END, NO_START, Name, Spelling};
use super::generate::{DATASETS, column, dataset, field, job, label, link, node, respelled, tick};
use super::overrides::Action;

fn feeds(source: impl Strategy<Value = Name>) -> impl Strategy<Value = Feeds> {
    vec((source, label()), 0..3)
}

fn name_type() -> impl Strategy<Value = NameType> {
    select(&[NameType::Table, NameType::Other, NameType::Location])
}

/// Symlinks are rare, or every history would end as one dataset.
fn dataset_facets() -> impl Strategy<Value = DatasetFacets> {
    let other = prop_oneof![2 => dataset(), 1 => dataset().prop_map(|it| it.spelled(Spelling::FlinkSession))];
    let columns = || feeds(respelled(column(), 0.2));
    let entry = (feeds(node()), btree_map(field(), columns(), 0..2));
    (
        option::weighted(0.025, vec((other, name_type()), 1..3)),
        option::weighted(0.1, dataset()),
        option::weighted(0.5, btree_map(field(), columns(), 1..3)),
        option::weighted(0.15, columns()),
        option::weighted(0.08, entry.prop_map(|(inputs, fields)| Entry { inputs, fields })),
    )
        .prop_map(|(symlinks, renamed_from, fields, whole, lineage)| DatasetFacets {
            symlinks: symlinks.unwrap_or_default(),
            renamed_from,
            fields: fields.unwrap_or_default(),
            whole: whole.unwrap_or_default(),
            lineage,
        })
}

/// The facets of a job, without those of its datasets.
fn job_facets() -> impl Strategy<Value = Facets> {
    (option::weighted(0.08, vec((node(), feeds(node())), 0..3)), option::weighted(0.15, dbt_id()))
        .prop_map(|(lineage, dbt_node)| Facets { lineage, dbt_node, ..Facets::default() })
}

/// A job's facets, and facets to deal out to as many datasets as an event names.
pub fn facets() -> impl Strategy<Value = (Facets, Vec<DatasetFacets>)> {
    (job_facets(), vec(dataset_facets(), 0..4))
}

fn dbt_id() -> impl Strategy<Value = Id> {
    use Id::{Model, Seed, Source, Test};
    select(&[Model(0), Model(0), Model(0), Model(1), Seed, Source(0), Source(1), Source(2), Test])
}

/// A manifest. It always has a table, since a store knows its namespace only by those.
pub fn manifest() -> impl Strategy<Value = Manifest> {
    let resource = (0..=DATASETS / 2, weighted(0.15), vec(dbt_id(), 0..3))
        .prop_map(|(table, fileless, parents)| Resource { table, fileless, parents });
    (weighted(0.2), weighted(0.25), tick(), btree_map(dbt_id(), resource, 0..4)).prop_map(
        |(project, namespace, at, mut nodes)| {
            nodes.entry(Id::Seed).or_insert(Resource {
                table: DATASETS,
                fileless: false,
                parents: Vec::new(),
            });
            Manifest { project: project.into(), namespace: namespace.into(), at, nodes }
        },
    )
}

/// Manifests of one project, often at one instant. Some may be taken back.
pub fn manifests() -> impl Strategy<Value = Vec<Fact>> {
    let unload = option::weighted(0.4, (weighted(0.7), any::<bool>()));
    (vec((manifest(), 0..2_i64), 1..3), unload).prop_map(|(versions, unload)| {
        let Manifest { project, namespace, at, .. } = versions[0].0;
        let unload = unload.map(|(by_time, by_namespace)| Unload {
            project,
            at: by_time.then_some(at),
            namespace: by_namespace.then_some(namespace),
        });
        let version =
            |(manifest, delay): (_, i64)| Fact::Manifest(Manifest { project, at: at + delay, ..manifest });
        versions.into_iter().map(version).chain(unload.map(Fact::Unload)).collect()
    })
}

fn made(action: Action, revoked: bool) -> Vec<Fact> {
    [Fact::Override(action)].into_iter().chain(revoked.then_some(Fact::Revocation(action))).collect()
}

/// A symlink, which may be split, and joined again.
pub fn symlink() -> impl Strategy<Value = Vec<Fact>> {
    (dataset(), dataset(), name_type(), tick(), option::weighted(0.5, weighted(0.3))).prop_map(
        |(dataset, other, other_type, at, split)| {
            let symlink = Symlink { dataset, other, other_type };
            let split = split.filter(|_| dataset != other).map(|revoked| made(symlink.split(), revoked));
            [vec![Fact::Symlink { symlink, at }], split.unwrap_or_default()].concat()
        },
    )
}

/// A link, an unlink or a retirement, which may be taken back.
pub fn correction() -> impl Strategy<Value = Vec<Fact>> {
    let interval = || {
        (weighted(0.2), tick(), option::weighted(0.7, 1..5_i64)).prop_map(|(no_start, start, length)| {
            (if no_start { NO_START } else { start }, length.map_or(NO_END, |length| start + length))
        })
    };
    // Runs claim most edges, so an unlink mostly aims at one of theirs.
    let claimed = prop_oneof![
        link(),
        (dataset(), job()).prop_map(|(input, job)| Link::direct(input, job)),
        (job(), dataset()).prop_map(|(job, output)| Link::direct(job, output)),
    ];
    let action = prop_oneof![
        1 => (link(), interval())
            .prop_map(|(Link { source, target, .. }, (from, to))| Action::Link { source, target, from, to }),
        2 => (claimed, interval())
            .prop_map(|(Link { source, target, .. }, (from, to))| Action::Unlink { source, target, from, to }),
        1 => (job(), tick()).prop_map(|(job, at)| Action::Retire { job, at }),
    ];
    (action, weighted(0.3)).prop_map(|(action, revoked)| made(action, revoked))
}

//! Strategies for facts that chance alone would seldom bring together.

use lineagedb::EventType::{self, Abort, Complete, Fail, Start};
use proptest::bool::weighted;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::enrich::manifest;
use super::facets::Parent;
use super::facts::{Fact, Name, Report, Tick};
use super::generate::{dataset, job, report, run, tick};

fn event(run: u32, event_type: EventType, report: Report) -> Fact {
    Fact::RunEvent { run, event_type, report }
}

/// Ids that other runs sometimes have too.
fn id() -> impl Strategy<Value = u32> {
    0..40_u32
}

/// A run that fails and completes, and may have started again between.
pub fn retry() -> impl Strategy<Value = Vec<Fact>> {
    (id(), report(), select(&[Fail, Abort]), 0..3_i64, 0..4_i64).prop_map(
        |(id, report, failure, start, end)| {
            let event = |(event_type, delay)| {
                event(id, event_type, Report { at: report.at + delay, ..report.clone() })
            };
            [(failure, 0), (Start, start), (Complete, end)].map(event).to_vec()
        },
    )
}

/// Runs of one job under a parent, which may end, and may sum them up.
pub fn family() -> impl Strategy<Value = Vec<Fact>> {
    let parent = (Parent::FIRST..Parent::FIRST + 3, select(&["parent", "parentRun"]));
    let completed = (id(), report()).prop_map(|(id, report)| vec![event(id, Complete, report)]);
    let children = vec(prop_oneof![2 => completed, 1 => run()], 2..5);
    let summary = (vec(dataset(), 0..4), vec(dataset(), 0..4));
    let end = option::weighted(0.7, (job(), select(&[Complete, Complete, Fail, Start]), tick(), summary));
    (job(), parent, children, end).prop_map(|(job, (run, facet), children, end)| {
        let mut facts = children.concat();
        for fact in &mut facts {
            if let Fact::RunEvent { report, .. } = fact {
                (report.job, report.facets.parent) = (job, Some(Parent { run, facet }));
            }
        }
        facts.extend(end.map(|(job, how, at, (inputs, outputs))| {
            event(run, how, Report::plain(job, at, &inputs, &outputs))
        }));
        facts
    })
}

/// A job that goes round some outputs.
pub fn circuit() -> impl Strategy<Value = Vec<Fact>> {
    (job(), -4..0_i64, vec((dataset(), dataset()), 2..4), 4..9_usize).prop_map(
        |(job, start, pairs, count)| {
            let turns = pairs.into_iter().cycle().take(count).zip(start..);
            turns
                .map(|((input, output), at)| {
                    event((100 + at) as u32, Complete, Report::plain(job, at, &[input], &[output]))
                })
                .collect()
        },
    )
}

/// A stream that names its datasets one by one.
pub fn connector() -> impl Strategy<Value = Vec<Fact>> {
    (id(), job(), vec((tick(), dataset(), any::<bool>()), 2..6)).prop_map(|(id, job, names)| {
        let names = names.into_iter().map(|(at, name, writes)| match writes {
            true => Report::plain(job, at, &[], &[name]),
            false => Report::plain(job, at, &[name], &[]),
        });
        names.map(|report| event(id, EventType::Running, Report { streaming: true, ..report })).collect()
    })
}

/// A table is filled and renamed, perhaps several times, and then its name is used again.
pub fn reuse() -> impl Strategy<Value = Vec<Fact>> {
    let step = || (id(), job(), dataset(), 0..3_i64);
    let round = (step(), step(), weighted(0.4), option::weighted(0.2, 1..5_i64));
    (dataset(), dataset(), -5..2_i64, vec(round, 2..4)).prop_map(|(old, usual, mut at, rounds)| {
        let mut facts = Vec::new();
        for ((fill, filler, feed, wait), (rename, renamer, other, delay), is_usual, echo) in rounds {
            facts.push(event(fill, Complete, Report::plain(filler, at + wait, &[feed], &[old])));
            at += wait + delay;
            let new = if is_usual { usual } else { other };
            let mut report = Report::plain(renamer, at, &[], &[new]);
            report.facets.datasets.entry(new).or_default().renamed_from = Some(old);
            let late = echo.map(|delay: Tick| Report { at: at + delay, ..report.clone() });
            facts.push(event(rename, Complete, report));
            facts.extend(late.map(|report| event(rename, EventType::Other, report)));
        }
        facts
    })
}

/// A manifest, and a run of one of its nodes, perhaps in another environment.
pub fn dbt_run() -> impl Strategy<Value = Vec<Fact>> {
    (manifest(), any::<Index>(), id(), report(), weighted(0.25)).prop_map(
        |(manifest, node, id, mut report, elsewhere)| {
            let (&node, resource) = manifest.nodes.iter().nth(node.index(manifest.nodes.len())).unwrap();
            let table = Name::dataset(2 * resource.table + (manifest.namespace ^ u16::from(elsewhere)));
            report.facets.dbt_node = Some(node);
            report.inputs.extend(manifest.parents_of(node));
            report.outputs.push((table, None));
            vec![event(id, Complete, report), Fact::Manifest(manifest)]
        },
    )
}

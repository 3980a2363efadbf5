//! The sources of a run's tables, with those left out that the run drops or renames away afterwards. Such a name is gone
//! or stands for another table by the end, so it is no node on the way.

use std::collections::{BTreeMap, BTreeSet};

use super::outcome::MAX_SOURCES;
use super::{Effect, Fill, Flow, Lineage, Outcome};
use crate::model::{map_of, set_of};

type Sources<'a> = BTreeMap<&'a str, BTreeSet<&'a str>>;

impl Lineage {
    /// By the table that they feed.
    pub(super) fn lasting_sources<'a>(&'a self, outcome: &'a Outcome) -> Sources<'a> {
        let leavings = leavings(&self.flows);
        let leaves_later =
            |table: &str, flow: &Flow| leavings.get(table).is_some_and(|&at| at >= flow.statement);
        // What stands in for each table that will leave, once it has been written.
        let mut held = Sources::new();
        // Of each view that it defines, the tables behind it to which no edge will lead. They are read when the view is.
        let mut views = Sources::new();
        let mut all = Sources::new();
        for flows in self.flows.chunk_by(|a, b| a.statement == b.statement) {
            let taken = Vec::from_iter(flows.iter().map(|flow| {
                let mut taken = BTreeSet::new();
                for source in read_by(flow, &views) {
                    match held.get(source).filter(|_| leaves_later(source, flow)) {
                        Some(sources) => taken.extend(sources),
                        None => taken.extend([source]),
                    }
                }
                taken
            }));
            for (flow, taken) in flows.iter().zip(taken) {
                let Some(target) = flow.target.as_deref() else { continue };
                if flow.effect == Effect::CreateView {
                    let leaving = read_by(flow, &views)
                        .filter(|it| leaves_later(it, flow) || leaves_later(target, flow));
                    views.insert(target, leaving.take(MAX_SOURCES).collect());
                } else if flow.effect != Effect::Change {
                    views.remove(target);
                }
                if leaves_later(target, flow) {
                    let own = held.entry(target).or_insert_with(|| [target].into());
                    if flow.fill == Fill::Whole && flow.has_run {
                        own.clear();
                    }
                    own.extend(&taken);
                    if own.len() > MAX_SOURCES {
                        *own = outcome[target].sources.iter().map(AsRef::as_ref).collect();
                    }
                }
                all.entry(target).or_default().extend(taken);
            }
        }
        all
    }

    /// Whether it fills a table, and drops that only after some rename, while a query takes rows from it.
    pub fn stages_across_a_rename(&self) -> bool {
        let read =
            set_of(self.flows.iter().filter(|it| it.effect != Effect::Rename).flat_map(|it| &it.sources));
        // How many renames had come when each table was first filled.
        let (mut filled, mut renames) = (BTreeMap::new(), 0);
        for flow in &self.flows {
            let Some(table) = &flow.target else { continue };
            match flow.effect {
                Effect::Rename => renames += 1,
                Effect::Drop if filled.remove(table).is_some_and(|it| it < renames) => return true,
                _ if read.contains(table) && !flow.sources.is_empty() => {
                    _ = filled.entry(table).or_insert(renames)
                }
                _ => {}
            }
        }
        false
    }

    /// Gives each flow that reads such a table the lasting sources of its target, for the columns that are in doubt.
    pub(super) fn skip_leavers(&mut self, outcome: &Outcome) {
        let leavings = leavings(&self.flows);
        let reads_one = |flow: &Flow| {
            flow.sources.iter().any(|it| leavings.get(&**it).is_some_and(|&at| at >= flow.statement))
        };
        let places = Vec::from_iter(
            (0..self.flows.len()).filter(|&at| !self.flows[at].is_certain && reads_one(&self.flows[at])),
        );
        if places.is_empty() {
            return;
        }
        let lasting = self.lasting_sources(outcome);
        let of_target = |at: usize| {
            lasting
                .get(self.flows[at].target.as_deref()?)
                .map(|it| (at, it.iter().map(|&it| it.into()).collect()))
        };
        for (at, sources) in Vec::from_iter(places.into_iter().filter_map(of_target)) {
            self.flows[at].sources = sources;
        }
    }
}

/// A flow's sources, and what lies behind those that are among `views`.
fn read_by<'a>(flow: &'a Flow, views: &Sources<'a>) -> impl Iterator<Item = &'a str> {
    let behind = flow.sources.iter().filter_map(|it| views.get(&**it)).flatten().copied();
    flow.sources.iter().map(AsRef::as_ref).chain(behind)
}

/// The last statement that drops each table or renames it away.
pub(super) fn leavings<'a>(flows: impl IntoIterator<Item = &'a Flow>) -> BTreeMap<&'a str, usize> {
    map_of(flows.into_iter().filter_map(|it| Some((it.leaves()?, it.statement))))
}

impl Flow {
    /// The table that it drops or renames away.
    fn leaves(&self) -> Option<&str> {
        match self.effect {
            Effect::Drop if self.has_run => self.target.as_deref(),
            Effect::Rename if self.has_run => self.sources.first().map(AsRef::as_ref),
            _ => None,
        }
    }
}

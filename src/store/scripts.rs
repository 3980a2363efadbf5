//! Reading scripts of SQL against the schemas in the store.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use crate::facets::SqlText;
use crate::model::{Event, Facet, Job, Meaning, Node, NodeId, Time, set_of};
use crate::query::{FacetReader, Snapshot};
use crate::sql::{self, Doubt, Settings};
use crate::{Batch, Error, Result, words};

/// Scripts that make each other's tables in a ring may never agree on their columns.
const MAX_ROUNDS: usize = 500;

impl Batch {
    /// Fails if the store has a script of this name that `text` does not seem to be a version of: it writes other
    /// tables, from other sources.
    pub(crate) fn check_same_script(&mut self, job: &Node, time: Time, text: &SqlText) -> Result<()> {
        let Some(known) = self.with_writer(|writer| writer.script_beside(job, time))? else { return Ok(()) };
        let [old_reads, old_writes] = tables_of(&known);
        let [reads, writes] = tables_of(text);
        if reads == old_reads
            || writes.is_empty()
            || old_writes.is_empty()
            || !writes.is_disjoint(&old_writes)
        {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "the store has a script {} that writes {}, and this one writes {}; give this folder a source of its \
             own, or the source {:?} if this is that script's next version",
            job.name(),
            words::some(old_writes.iter()),
            words::some(writes.iter()),
            job.namespace()
        )))
    }

    /// Reads each script that is new, or has a table with a new schema, until none is left. A script gives its
    /// tables schemas too. Returns the doubts of those that it read.
    pub(crate) fn read_scripts(&mut self) -> Result<BTreeMap<(Node, Time), Vec<Doubt>>> {
        let mut doubts = BTreeMap::new();
        for _ in 0..MAX_ROUNDS {
            let stale = self.with_writer(|writer| writer.stale_scripts())?;
            if stale.is_empty() {
                break;
            }
            let (snapshot, mut read) = (self.snapshot()?, Vec::new());
            for ((job, time), texts) in stale {
                let each = texts.iter().map(|text| read_script(snapshot, job, time, text));
                let (events, found): (Vec<_>, Vec<_>) = each.collect::<Result<_>>()?;
                doubts.insert((snapshot.node(job)?, time), found.concat());
                read.push(((job, time), events));
            }
            self.with_writer(|writer| {
                read.iter().try_for_each(|(version, events)| writer.replace_script(*version, events))
            })?;
        }
        Ok(doubts)
    }
}

/// The tables that a script reads, and those that it writes.
fn tables_of(text: &SqlText) -> [BTreeSet<Node>; 2] {
    let namespace = text.namespace.as_deref().unwrap_or_default();
    let lineage = sql::read(&text.query, &Settings::of(text, namespace), &|_| None);
    [lineage.reads(), lineage.writes()]
        .map(|names| set_of(names.iter().map(|&it| Node::dataset(namespace, it))))
}

fn read_script(snapshot: &Snapshot, job: NodeId, time: Time, text: &SqlText) -> Result<(Event, Vec<Doubt>)> {
    let namespace = text.namespace.as_deref().unwrap_or_default();
    let settings = Settings::of(text, namespace);
    let (reader, failure) = (RefCell::new(FacetReader::new(snapshot)), RefCell::new(Ok(())));
    let find = |name: &str| -> Result<_> {
        let Some(table) = snapshot.id(&Node::dataset(namespace, name))? else { return Ok(None) };
        let (columns, is_complete) = reader.borrow_mut().columns_for_sql(table, time, Some(job))?;
        Ok(Some(sql::Table { name: name.into(), columns, is_complete }))
    };
    let lookup = |name: &str| find(name).map_err(|error| failure.replace(Err(error))).ok().flatten();
    let lineage = sql::read(&text.query, &settings, &lookup);
    failure.into_inner()?;

    // With no meaning, the facet is not read a second time.
    let facet = Facet::with_meaning(SqlText::NAME, text.to_facet()?.json().into(), Meaning::None);
    let node = snapshot.graph.pin().name(job)?.to_node();
    let mut event = Event::job(Job::new(node.namespace(), node.name()).facet(facet), time);
    lineage.fill(&mut event, namespace, settings.dialect)?;
    Ok((event, lineage.doubts))
}

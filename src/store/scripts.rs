//! Reading SQL against the schemas and the routines in the store.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use crate::facets::{Routine, SqlColumns, SqlContext, SqlText};
use crate::model::{Event, Facet, Job, Meaning, Node, NodeId, Order, Time};
use crate::query::{Snapshot, SqlTables};
use crate::sql::{self, Binding, Doubt, Settings};
use crate::write::{ReadScript, Stale, StaleScript, Writer};
use crate::{Batch, Result};

/// Scripts that make each other's tables in a ring may never agree on their columns.
const MAX_ROUNDS: usize = 500;

impl Batch {
    /// Reads the SQL that is new, or has a table with a new schema or a routine with a new body, until none is left.
    /// It may give schemas and routines too. Returns the doubts of the scripts that it read.
    pub(crate) fn read_scripts(&mut self) -> Result<BTreeMap<(Node, Time), Vec<Doubt>>> {
        let mut doubts = BTreeMap::new();
        let mut rounds = BTreeSet::new();
        for _ in 0..MAX_ROUNDS {
            let Stale { scripts, events } = self.with_writer(Writer::take_stale)?;
            if scripts.is_empty() && events.is_empty() {
                break;
            }
            let round = self.renew_contexts(events)?;
            // Queries of one instant that give each other their columns in a ring would go on for ever.
            if scripts.is_empty() && !rounds.insert(round) {
                break;
            }
            let snapshot = self.snapshot()?;
            let mut read = Vec::new();
            for StaleScript { version: (job, time), texts } in scripts {
                let each = texts
                    .into_iter()
                    .map(|(text, routines)| read_script(snapshot, job, time, &text, routines));
                let (said, found): (Vec<_>, Vec<_>) = each.collect::<Result<_>>()?;
                doubts.insert((snapshot.node(job)?, time), found.concat());
                read.push(((job, time), said));
            }
            self.with_writer(|writer| {
                read.iter().try_for_each(|(version, said)| writer.replace_script(*version, said))
            })?;
        }
        Ok(doubts)
    }

    /// Gives events, each with its job, the contexts that they would have if they came now. Returns a digest of those.
    fn renew_contexts(&mut self, mut events: Vec<(NodeId, Event)>) -> Result<u64> {
        events.order_by_key(|it| it.1.time);
        let mut renewed = Vec::new();
        let mut wanted = Vec::new();
        let supplier = self.with_writer(|writer| {
            for (job, event) in events {
                let context = SqlContext { routines: writer.routines_of(&event)?, tables: Vec::new() };
                wanted.push(writer.tables_to_describe(&context.put_in(&event)));
                renewed.push((job, event, context));
            }
            Ok(writer.supplier.clone())
        })?;
        let mut known = SqlTables::new(self.snapshot()?);
        let mut digest = 0;
        for ((job, event, context), tables) in renewed.iter_mut().zip(wanted) {
            for table in tables {
                context
                    .tables
                    .extend(known.describe(&table, *job, event.time)?.filter(|it| !it.columns.is_empty()));
            }
            let event = context.put_in(event);
            let facets = event.facets().iter().map(Facet::digest);
            digest = FixedState::default().hash_one((digest, *job, event.time, Vec::from_iter(facets)));
            let reading = supplier.supply(&event).unwrap_or_default();
            let event = reading.completed(&event);
            for (output, columns) in
                reading.columns.iter().filter_map(|it| Some((it.output, SqlColumns::of(&it.facet)?)))
            {
                known.foresee(&event.outputs[output].node, *job, event.time, columns)?;
            }
        }
        drop(known);
        self.with_writer(|writer| writer.set_contexts(renewed)).map(|()| digest)
    }
}

fn read_script(
    snapshot: &Snapshot,
    job: NodeId,
    time: Time,
    text: &SqlText,
    routines: Vec<Routine>,
) -> Result<(ReadScript, Vec<Doubt>)> {
    let namespace = text.namespace.as_deref().unwrap_or_default();
    let settings = Settings { routines, ..Settings::of(text, namespace) };
    let reader = RefCell::new(SqlTables::new(snapshot));
    let failure = RefCell::new(Ok(()));
    let find = |name: &str| reader.borrow_mut().describe(&Node::dataset(namespace, name), job, time);
    let lookup = |name: &str| find(name).map_err(|error| failure.replace(Err(error))).ok().flatten();
    let lineage = sql::read(&text.query, &settings, &lookup);
    failure.into_inner()?;

    // With no meaning, the facet is not read a second time.
    let facet = Facet::with_meaning(SqlText::NAME, text.to_facet()?.json().into(), Meaning::None);
    let node = snapshot.graph.pin().name(job)?.to_node();
    let mut event = Event::job(Job::new(node.namespace(), node.name()).facet(facet), time);
    lineage.fill(&mut event, namespace, settings.dialect)?;
    let context = SqlContext { routines: settings.routines, tables: Vec::new() };
    let mut defined = lineage.routines_in(namespace);
    // Nothing says that it ran, so it parts no table from its relatives.
    defined.retain(|it| !(it.kind.is_of_relatives() && it.sql.query.is_empty()));
    let renames = lineage.renames().into_iter().filter(|_| Binding::of(settings.dialect) == Binding::ByTable);
    let renames = renames.map(|(to, from)| [from, to].map(|it| Node::dataset(namespace, it))).collect();
    Ok((
        ReadScript { event: context.put_in(&event).into_owned(), routines: defined, renames },
        lineage.doubts,
    ))
}

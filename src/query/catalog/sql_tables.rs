//! The columns of tables, as SQL that reads them is to take them.

use foldhash::HashMap;

use super::facets::FacetReader;
use crate::Result;
use crate::facets::{SqlColumns, SqlTable};
use crate::model::{Interval, Node, NodeId, Order, Time};
use crate::query::view::Snapshot;
use crate::storage::schema::Observation;

pub(crate) struct SqlTables<'a> {
    reader: FacetReader<'a>,
    /// For each table, all that SQL has made of its columns, in order of time.
    histories: HashMap<NodeId, Vec<Made>>,
}

struct Made {
    time: Time,
    by: NodeId,
    columns: SqlColumns,
}

impl<'a> SqlTables<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self { reader: FacetReader::new(snapshot), histories: HashMap::default() }
    }

    fn history(&mut self, table: NodeId) -> Result<&mut Vec<Made>> {
        if !self.histories.contains_key(&table) {
            let mut rows = Vec::new();
            for row in self.reader.observed(table, Observation::SQL_COLUMNS, Interval::ALWAYS)? {
                rows.push((row, self.reader.facet(row.facet)?));
            }
            rows.order_by_key(|(row, facet)| (row.time, facet.digest()));
            let made = rows.iter().filter_map(|(row, facet)| {
                Some(Made { time: row.time, by: row.author(), columns: SqlColumns::of(facet)? })
            });
            let mut made = Vec::from_iter(made.filter(|it| it.columns.is_complete || it.columns.is_altered));
            // Of two scripts with one time, the one that alters the table is taken to run later.
            made.order_by_key(|it| (it.time, it.columns.is_altered));
            self.histories.insert(table, made);
        }
        Ok(self.histories.entry(table).or_default())
    }

    /// Takes what a job will say of a table once its SQL is read again, so that a chain of queries needs one pass.
    pub fn foresee(&mut self, table: &Node, by: NodeId, time: Time, columns: SqlColumns) -> Result<()> {
        let Some(table) = self.reader.snapshot.id(table)? else { return Ok(()) };
        let history = self.history(table)?;
        let first = history.partition_point(|it| it.time < time);
        if let Some(made) =
            history[first..].iter_mut().take_while(|it| it.time == time).find(|it| it.by == by)
        {
            made.columns = columns;
        }
        Ok(())
    }

    /// A table at `time`, by the word of others than `job`.
    pub fn describe(&mut self, name: &Node, job: NodeId, time: Time) -> Result<Option<SqlTable>> {
        let Some(table) = self.reader.snapshot.id(name)? else { return Ok(None) };
        let end = self.history(table)?.partition_point(|it| it.time <= time);
        let mut altered = None;
        let mut made = None::<&Made>;
        let mut is_disputed = false;
        for earlier in self.histories[&table][..end].iter().rev().filter(|it| it.by != job) {
            if !self.reader.is_current(table, earlier.by, &earlier.columns, time)? {
                continue;
            } else if let Some(later) = made {
                is_disputed = !names(&earlier.columns).eq(names(&later.columns));
                break;
            } else if earlier.columns.is_complete {
                made = Some(earlier);
                if !earlier.columns.is_unsure {
                    break;
                }
            } else {
                altered = altered.max(Some(earlier.time));
            }
        }
        let sent = self.reader.schema_sent(table, time)?;
        let is_whole = self.reader.knows_all_columns(table, time)?;
        let (columns, is_complete) =
            match made.filter(|it| !is_whole || Some(it.time) > sent && !it.columns.is_unsure) {
                Some(made) => {
                    (names(&made.columns).map(String::from).collect(), altered.is_none() && !is_disputed)
                }
                None => {
                    let fields = if is_whole {
                        self.reader.stated_schema(table, time)?
                    } else {
                        self.reader.reported_schema(table, time)?
                    };
                    (
                        fields.into_iter().map(|it| it.name).filter(|it| !it.contains('.')).collect(),
                        is_whole && altered < sent,
                    )
                }
            };
        Ok(Some(SqlTable { name: name.name().into(), columns, is_complete, families: Vec::new() }))
    }
}

fn names(columns: &SqlColumns) -> impl Iterator<Item = &str> {
    columns.columns.iter().map(|it| it.name.as_str())
}

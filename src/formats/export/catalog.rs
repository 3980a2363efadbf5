//! The tables of what is said of nodes: their columns, tags, owners, tests and properties.

use super::cell::Column;
use super::cell::Type::{Number, Text, Time};
use super::exporter::{Exporter, stable_id};
use super::sheet::{Layout, row};
use crate::Result;
use crate::model::{Field, Interval, Kind, NodeId, Property};
use crate::query::{DroppedAlong, FacetReader};

const NODE: Column = ("node_id", Number);
const COLUMN: Column = ("column", Text);
const FROM: Column = ("valid_from", Time);
const TO: Column = ("valid_to", Time);

impl Exporter<'_> {
    /// Shows `visit` each dataset and each job, with its id in the export.
    fn each_described(
        &self,
        mut visit: impl FnMut(&mut FacetReader<'_>, NodeId, i64) -> Result<()>,
    ) -> Result<()> {
        let mut reader = FacetReader::new(self.snapshot);
        self.each_node(|pinned, id| match id.kind() {
            Kind::Column => Ok(()),
            _ => visit(&mut reader, id, stable_id(pinned.name(id)?)),
        })
    }

    pub(super) fn descriptions(&mut self, layout: Layout) -> Result<()> {
        let columns = [NODE, ("type", Text), ("description", Text), ("status", Text), FROM, TO];
        let mut sheet = self.sheet("descriptions", layout, columns)?;
        let mut along = DroppedAlong::new(self.snapshot);
        self.each_described(|reader, node, id| {
            for (it, held) in reader.outlines_over_time(node, &mut along)? {
                row!(sheet, id, it.node_type, it.description, it.status, held.start(), held.end())?;
            }
            Ok(())
        })?;
        self.finish(sheet)
    }

    pub(super) fn columns(&mut self, layout: Layout) -> Result<()> {
        let columns = [NODE, COLUMN, ("position", Number), ("type", Text), ("description", Text), FROM, TO];
        let mut sheet = self.sheet("columns", layout, columns)?;
        self.each_described(|reader, node, id| {
            for ((position, Field { name, data_type, description }), held) in
                reader.columns_over_time(node)?
            {
                row!(sheet, id, name, position, data_type, description, held.start(), held.end())?;
            }
            Ok(())
        })?;
        self.finish(sheet)
    }

    pub(super) fn tags(&mut self, layout: Layout) -> Result<()> {
        let mut sheet =
            self.sheet("tags", layout, [NODE, COLUMN, ("key", Text), ("value", Text), FROM, TO])?;
        self.each_described(|reader, node, id| {
            for (tag, held) in reader.tags_over_time(node)? {
                row!(sheet, id, tag.column, tag.key, tag.value, held.start(), held.end())?;
            }
            Ok(())
        })?;
        self.finish(sheet)
    }

    pub(super) fn owners(&mut self, layout: Layout) -> Result<()> {
        let mut sheet = self.sheet("owners", layout, [NODE, ("owner", Text), FROM, TO])?;
        self.each_described(|reader, node, id| {
            for (owner, held) in reader.owners_over_time(node)? {
                row!(sheet, id, owner, held.start(), held.end())?;
            }
            Ok(())
        })?;
        self.finish(sheet)
    }

    pub(super) fn tests(&mut self, layout: Layout) -> Result<()> {
        let columns = [NODE, COLUMN, ("test", Text), ("status", Text), ("job_id", Number), FROM, TO];
        let mut sheet = self.sheet("tests", layout, columns)?;
        self.each_described(|reader, node, id| {
            for ((author, test), held) in reader.tests_over_time(node)? {
                let status = match (test.has_passed, test.only_warns) {
                    (true, _) => "passed",
                    (false, true) => "warned",
                    (false, false) => "failed",
                };
                let job = Some(reader.pinned.name(author)?).filter(|it| it.kind == Kind::Job).map(stable_id);
                row!(sheet, id, test.column, test.name, status, job, held.start(), held.end())?;
            }
            Ok(())
        })?;
        self.finish(sheet)
    }

    pub(super) fn properties(&mut self, layout: Layout) -> Result<()> {
        let columns =
            [NODE, ("target_id", Number), COLUMN, ("key", Text), ("value", Text), ("source", Text), FROM, TO];
        let mut sheet = self.sheet("properties", layout, columns)?;
        let mut add = |id: i64, target: Option<i64>, properties: Vec<Property>| {
            properties.into_iter().try_for_each(|Property { column, key, source, interval, value }| {
                row!(sheet, id, target, column, key, value, source, interval.start(), interval.end())
            })
        };
        self.each_described(|reader, node, id| {
            add(id, None, reader.node_properties(node, Interval::ALWAYS)?)
        })?;
        let mut reader = FacetReader::new(self.snapshot);
        for ends in reader.edges_with_properties()? {
            let [source, target] = ends.map(|id| reader.pinned.name(id).map(stable_id));
            add(source?, Some(target?), reader.edge_properties(ends, Interval::ALWAYS)?)?;
        }
        self.finish(sheet)
    }
}

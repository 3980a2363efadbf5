//! The runs that put rows into a view, which keeps none of them.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::provenance::Provenance;
use super::span::RunSpan;
use crate::Result;
use crate::model::{Interval, NodeId, TimeSet};
use crate::query::doubts::WrittenView;
use crate::sql::{Fate, Scripted};

impl Provenance<'_> {
    /// The views that a run of several outputs has put rows into. Its later statements may find those in any table.
    pub(super) fn written_views(&mut self, span: &RunSpan) -> Result<Rc<[NodeId]>> {
        let run = self.run(span)?;
        if let Some(known) = run.written_views.get() {
            return Ok(known.clone());
        }
        let mut views = Vec::new();
        for output in run.outputs.iter().filter(|_| run.outputs.len() > 1) {
            if self.script(span)?.of(output.id).is_some_and(Scripted::is_only_filled)
                && self.reader.facets.is_view(output.id, span.end)?
            {
                views.push(output.id);
            }
        }
        Ok(run.written_views.get_or_init(|| views.into()).clone())
    }

    /// The tables behind the views that a run has put rows into and then taken away or defined again. No edge is left of that way.
    pub(super) fn behind_lost_views(&mut self, span: &RunSpan) -> Result<BTreeSet<NodeId>> {
        let mut tables = BTreeSet::new();
        if !self.reader.facets.knows(Fate::View)? {
            return Ok(tables);
        }
        for output in self.reader.outputs(&span.row)? {
            if self.reader.facets.is_view(output.id, span.row.first.previous())?
                && self.script(span)?.of(output.id).is_some_and(|it| it.was_filled && it.fate.is_some())
            {
                tables.extend(self.behind(output.id, span)?);
            }
        }
        Ok(tables)
    }

    /// Whether a run has put rows into a view and read that for `output`. The view kept none, so it may not have got them.
    pub(super) fn reads_back(&mut self, span: &RunSpan, output: NodeId) -> Result<bool> {
        let views = self.written_views(span)?;
        Ok(!views.is_empty()
            && self.inputs_of(span, output, Some(&views))?.iter().any(|it| views.contains(&it.dataset)))
    }

    /// When rows may have come into a table through a view.
    pub(super) fn written_through(
        &mut self,
        view: NodeId,
        table: NodeId,
        window: Interval,
    ) -> Result<TimeSet> {
        let written = WrittenView::of(self.during(window), &mut self.reader.facets, view)?;
        let Some(open) = written.and_then(|mut it| it.reached.remove(&table)) else {
            return Ok(TimeSet::default());
        };
        Ok(self.times_of_writes(view, window)?.meet(&open))
    }

    /// When rows may have been put into a view.
    pub(super) fn times_of_writes(&mut self, view: NodeId, window: Interval) -> Result<TimeSet> {
        let log = self.log(view, true)?;
        let mut times = TimeSet::from_iter(log.removed.iter().map(|it| it.span));
        for span in log.all_during(window) {
            if self.script(&span)?.of(view).is_none_or(|it| it.fate.is_none()) {
                times.add(span.reading());
            }
        }
        times.extend(self.unreported(view, window)?.values().flat_map(TimeSet::intervals).copied());
        Ok(times)
    }
}

//! Rows that pass from one statement of a run to another by a way that its SQL does not show.
//!
//! ```text
//! INSERT INTO a SELECT * FROM src
//! INSERT INTO b SELECT * FROM v       v is a view of a, so b has rows of src
//! REFRESH MATERIALIZED VIEW m         and so has m, if it is one of a
//! TRUNCATE a
//! ```

use std::collections::BTreeSet;
use std::rc::Rc;

use super::provenance::{Provenance, Read};
use super::span::RunSpan;
use super::status_timeline::Status;
use crate::Result;
use crate::facets::Profile;
use crate::model::{Direction, Interval, Kind, NodeId, set_of};
use crate::sql::{Definitions, Fill, Script, Scripted};

/// A run's SQL, read with the definitions that lead to its own outputs.
pub(super) struct Steps {
    script: Rc<Script>,
    /// The sources of each view that it refreshes, and the outputs behind each that it reads.
    definitions: Definitions,
}

impl Provenance<'_> {
    /// Nothing unless it has several outputs, and refreshes one or reads a view of one.
    fn steps(&mut self, span: &RunSpan) -> Result<Option<Rc<Steps>>> {
        let run = self.run(span)?;
        if let Some(known) = run.steps.get() {
            return Ok(known.clone());
        } else if run.outputs.len() < 2 {
            return Ok(None);
        }
        let plain = self.script(span)?;
        let outputs = set_of(run.outputs.iter().map(|it| it.id).filter(|&it| plain.of(it).is_some()));
        let mut definitions = Definitions::new();
        for &view in &plain.refreshed {
            let sources = self.sources_of(view, span)?;
            definitions.extend((!sources.is_empty()).then_some((view, sources)));
        }
        let refreshed_from = set_of(definitions.values().flatten().copied());
        let read = run.inputs.iter().map(|it| it.id).chain(refreshed_from);
        for view in read.filter(|it| outputs.len() > 1 && !plain.refreshed.contains(it)) {
            let behind = &self.behind(view, span)? & &outputs;
            definitions.extend((!behind.is_empty()).then_some((view, behind)));
        }
        let steps = match !definitions.is_empty() {
            true => {
                Some(Rc::new(Steps { script: self.script_with(span, definitions.clone())?, definitions }))
            }
            false => None,
        };
        Ok(run.steps.get_or_init(|| steps).clone())
    }

    /// The datasets that feed one by the graph, while a run is at work.
    pub(super) fn sources_of(&self, dataset: NodeId, span: &RunSpan) -> Result<BTreeSet<NodeId>> {
        let near = self.view.near(dataset, Direction::Upstream, span.reading())?;
        Ok(near.into_keys().filter(|&it| it.kind() == Kind::Dataset && it != dataset).collect())
    }

    /// All that is read when a view is.
    fn behind(&mut self, view: NodeId, span: &RunSpan) -> Result<BTreeSet<NodeId>> {
        let mut found = BTreeSet::new();
        let mut pending = vec![view];
        while let Some(next) = pending.pop() {
            if self.reader.facets.is_view(next, span.end)? {
                pending.extend(self.sources_of(next, span)?.into_iter().filter(|&it| found.insert(it)));
            }
        }
        Ok(found)
    }

    /// What went into `output`, if the run has such steps. `inputs` are those that it names.
    pub(super) fn inputs_by_steps(
        &mut self,
        span: &RunSpan,
        output: NodeId,
        inputs: &[Read],
    ) -> Result<Option<Vec<Read>>> {
        let Some(steps) = self.steps(span)? else { return Ok(None) };
        let Some(sql) = steps.script.of(output) else { return Ok(None) };
        let defined = set_of(steps.definitions.values().flatten().copied()).into_iter().map(Read::whole);
        Ok(Some(
            inputs.iter().cloned().chain(defined).filter(|it| !sql.unread.contains(&it.dataset)).collect(),
        ))
    }

    /// If `view` shows some outputs of a run that reads it: the worst that the run has surely found of what it held before.
    pub(super) fn most_found_in(&mut self, view: NodeId, span: &RunSpan) -> Result<Option<Status>> {
        let Some(steps) = self.steps(span)?.filter(|it| !it.script.refreshed.contains(&view)) else {
            return Ok(None);
        };
        let only_grows = |&table: &NodeId| steps.script.of(table).is_some_and(|it| it.fill == Fill::Adds);
        let worst =
            |tables: &BTreeSet<_>| if tables.iter().all(only_grows) { Status::Bad } else { Status::Maybe };
        Ok(steps.definitions.get(&view).map(worst))
    }

    /// Whether another run has written a view, or a table behind it, in the instant in which this one ended.
    pub(super) fn has_other_writer(&mut self, view: NodeId, span: &RunSpan) -> Result<bool> {
        for table in self.behind(view, span)?.into_iter().chain([view]) {
            if self
                .log(table, true)?
                .during(Interval::instant(span.end))
                .any(|it| it.row.number != span.row.number)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The outputs of a run whose rows may pass from one of them to another. The one between may end up clean, so the
    /// graph would not lead on from it.
    pub(super) fn outputs_in_steps(&mut self, span: &RunSpan) -> Result<Vec<NodeId>> {
        let named = self.reader.named(&span.row)?;
        let has_steps = named.explicit
            && (named.written.len() > 1 && !named.read.is_disjoint(&named.written)
                || self.is_on_parent(span)?
                || self.steps(span)?.is_some()
                || !self.written_views(span)?.is_empty());
        Ok(named.written.iter().copied().filter(|_| has_steps).collect())
    }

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

    /// Whether a run has filled a table and emptied it again, while something that follows it by itself was there to take
    /// the rows.
    pub(super) fn may_pass_to_follower(&mut self, span: &RunSpan, table: NodeId) -> Result<bool> {
        if !self.script(span)?.of(table).is_some_and(|it| it.discards_rows) {
            return Ok(false);
        }
        for follower in self.view.near(table, Direction::Downstream, span.reading())?.into_keys() {
            let types = self.reader.facets.named(follower, &Profile::TYPE, span.end)?;
            if Profile::new(&types).refreshes_itself(self.name(follower)?.namespace()) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

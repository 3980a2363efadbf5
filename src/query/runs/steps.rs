//! Rows that pass from one statement of a run to another by a way that its SQL does not show.
//!
//! ```text
//! INSERT INTO a SELECT * FROM src
//! INSERT INTO b SELECT * FROM v       v is a view of a, so b has rows of src
//! REFRESH MATERIALIZED VIEW m         and so has m, if it is one of a
//! TRUNCATE a
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::provenance::{Provenance, Read};
use super::span::RunSpan;
use super::status_timeline::Status;
use crate::Result;
use crate::facets::Profile;
use crate::model::{Direction, Interval, NodeId, set_of};
use crate::query::doubts::WrittenView;
use crate::sql::{Fill, Script, Surroundings};

/// A run's SQL, read with what lies around it.
pub(super) struct Steps {
    script: Rc<Script>,
    /// The sources of each view that it refreshes, and the tables behind each view of its own outputs that it reads.
    views: BTreeMap<NodeId, BTreeSet<NodeId>>,
}

impl Provenance<'_> {
    /// Nothing if that changes nothing, as with a run of one output.
    fn steps(&mut self, span: &RunSpan) -> Result<Option<Rc<Steps>>> {
        let run = self.run(span)?;
        if let Some(known) = run.steps.get() {
            return Ok(known.clone());
        } else if run.outputs.len() < 2 {
            return Ok(None);
        }
        let plain = self.script(span)?;
        let outputs = set_of(run.outputs.iter().map(|it| it.id).filter(|&it| plain.of(it).is_some()));
        let mut views = BTreeMap::new();
        for &view in &plain.refreshed {
            let sources = self.sources_of(view, span)?;
            views.extend((!sources.is_empty()).then_some((view, sources)));
        }
        let read = set_of(run.inputs.iter().map(|it| it.id).chain(views.values().flatten().copied()));
        for &view in read.iter().filter(|it| outputs.len() > 1 && !plain.refreshed.contains(it)) {
            let behind = self.behind(view, span)?;
            views.extend((!behind.is_disjoint(&outputs)).then_some((view, behind)));
        }
        let is_assumed =
            |it: &NodeId| self.assumed.get(it).is_some_and(|it| it.covers(Interval::instant(span.end)));
        let kept = set_of(outputs.intersection(&read).copied().filter(is_assumed));
        let mut steps = None;
        if !views.is_empty() || !kept.is_empty() {
            let script = self.script_with(span, Surroundings { views: views.clone(), kept })?;
            steps = Some(Rc::new(Steps { script, views }));
        }
        Ok(run.steps.get_or_init(|| steps).clone())
    }

    /// The tables that a run made anew and then read for `output`, unless it left them dropped.
    pub(super) fn steps_before(&mut self, span: &RunSpan, output: NodeId) -> Result<Vec<NodeId>> {
        let script = match self.steps(span)? {
            Some(steps) => steps.script.clone(),
            None => self.script(span)?,
        };
        let written = &self.reader.named(&span.row)?.written;
        Ok(script
            .of(output)
            .into_iter()
            .flat_map(|it| &it.steps)
            .copied()
            .filter(|it| written.contains(it))
            .collect())
    }

    /// What the runs in `window` that refreshed a view wrote beside it. They do not name what the view reads.
    pub(super) fn written_with_refreshes(
        &mut self,
        view: NodeId,
        window: Interval,
    ) -> Result<BTreeSet<NodeId>> {
        let mut written = BTreeSet::new();
        for span in self.log(view, true)?.during(window) {
            let named = self.reader.named(&span.row)?;
            if named.written.len() > 1 && self.script(&span)?.refreshed.contains(&view) {
                written.extend(named.written.iter());
            }
        }
        Ok(written)
    }

    /// The datasets that feed a view, while a run is at work.
    pub(super) fn sources_of(&mut self, view: NodeId, span: &RunSpan) -> Result<BTreeSet<NodeId>> {
        let bound = self.bound(view, Direction::Upstream)?;
        let renamed = bound.iter().filter(|it| it.1.within(span.reading()).next().is_some()).map(|it| *it.0);
        Ok(self
            .view
            .datasets_near(view, Direction::Upstream, span.reading())?
            .into_iter()
            .chain(renamed)
            .collect())
    }

    /// The tables that are read when a view is. A table has none.
    pub(super) fn behind(&mut self, view: NodeId, span: &RunSpan) -> Result<BTreeSet<NodeId>> {
        let at_work = self.during(span.reading());
        let (mut seen, mut tables) = (set_of([view]), BTreeSet::new());
        let mut pending = vec![view];
        while let Some(next) = pending.pop() {
            if self.reader.facets.is_view(next, span.end)? {
                let sources = match WrittenView::of(at_work, &mut self.reader.facets, next)? {
                    Some(written) => written.defined_by,
                    None => self.sources_of(next, span)?,
                };
                pending.extend(sources.into_iter().filter(|&it| seen.insert(it)));
            } else if next != view {
                tables.insert(next);
            }
        }
        Ok(tables)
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
        let defined = set_of(steps.views.values().flatten().copied()).into_iter().map(Read::whole);
        Ok(Some(
            inputs.iter().cloned().chain(defined).filter(|it| !sql.unread.contains(&it.dataset)).collect(),
        ))
    }

    /// If `view` shows some outputs of a run that reads it: the worst that the run has surely found of what it held before.
    pub(super) fn most_found_in(&mut self, view: NodeId, span: &RunSpan) -> Result<Option<Status>> {
        let Some(steps) = self.steps(span)?.filter(|it| !it.script.refreshed.contains(&view)) else {
            return Ok(None);
        };
        let only_grows = |&table: &NodeId| steps.script.of(table).is_none_or(|it| it.fill == Fill::Adds);
        let worst =
            |tables: &BTreeSet<_>| if tables.iter().all(only_grows) { Status::Bad } else { Status::Maybe };
        Ok(steps.views.get(&view).map(worst))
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

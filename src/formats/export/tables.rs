//! The tables of nodes, edges and runs.

use super::cell::Type::{Number, Text, Time};
use super::exporter::{Exporter, stable_id};
use super::sheet::{Layout, row};
use crate::model::{CommitId, Kind};
use crate::query::{ClaimHistory, ClaimVersion, RunReader};
use crate::storage::Record;
use crate::storage::schema::{COMMITS, CommitRow, RUNS};
use crate::{Error, Result, words};

type Maker<E> = fn(&mut E, Layout) -> Result<()>;

impl Exporter<'_> {
    /// Makes at least the tables with these names, or all if there are none.
    pub(super) fn tables(&mut self, layout: Layout, names: &[String]) -> Result<()> {
        let makers: [(&[&str], Maker<Self>); 11] = [
            (&["nodes", "aliases"], Self::nodes),
            (&["edges"], Self::edges),
            (&["runs", "run_inputs", "run_outputs"], Self::runs),
            (&["run_summaries"], Self::summaries),
            (&["descriptions"], Self::descriptions),
            (&["columns"], Self::columns),
            (&["tags"], Self::tags),
            (&["owners"], Self::owners),
            (&["tests"], Self::tests),
            (&["properties"], Self::properties),
            (&["uses", "activity"], Self::activity),
        ];
        let known = makers.map(|it| it.0).concat();
        if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
            return Err(Error::bad_request(format!(
                "there is no table {name:?}; there are {}",
                words::join(known)
            )));
        }
        for (made, make) in makers {
            if names.is_empty() || names.iter().any(|name| made.contains(&name.as_str())) {
                make(self, layout)?;
            }
        }
        Ok(())
    }

    fn nodes(&mut self, layout: Layout) -> Result<()> {
        let columns = [("id", Number), ("kind", Text), ("namespace", Text), ("name", Text), ("column", Text)];
        let mut nodes = self.sheet("nodes", layout, columns)?;
        let mut aliases = self.sheet(
            "aliases",
            layout,
            [("id", Number), ("namespace", Text), ("name", Text), ("column", Text), ("node_id", Number)],
        )?;
        self.each_node(|pinned, id| {
            let node = pinned.name(id)?;
            row!(nodes, stable_id(node), node.kind.as_str(), node.namespace, node.name, node.column())?;
            pinned.aliases(id)?.into_iter().try_for_each(|alias| {
                let alias = pinned.name(alias)?;
                row!(aliases, stable_id(alias), alias.namespace, alias.name, alias.column(), stable_id(node))
            })
        })?;
        self.finish(nodes)?;
        self.finish(aliases)
    }

    fn edges(&mut self, layout: Layout) -> Result<()> {
        let columns = [
            ("source_id", Number),
            ("target_id", Number),
            ("label", Text),
            ("claimed_by", Text),
            ("valid_from", Time),
            ("valid_to", Time),
            ("known_from", Time),
            ("known_to", Time),
        ];
        let mut edges = self.sheet("edges", layout, columns)?;
        let graph = &self.snapshot.graph;
        let head = &self.snapshot.head;
        let mut history = ClaimHistory::new(graph.pin());
        let mut commits = COMMITS.open(&graph.txn);
        let mut time_of = |id: CommitId| {
            let id = id.max(head.first_commit);
            let row = commits.first(CommitRow { id, ..CommitRow::MIN }, |row| row.id == id);
            // The commit of a batch that is still open is not in the table.
            row.map(|row| row.map(|row| row.time).or((id == head.commit.id).then_some(head.commit.time)))
        };
        self.each_node(|pinned, id| {
            let source = stable_id(pinned.name(id)?);
            for ClaimVersion { target, label, interval, claimant, added, removed } in history.of(id)? {
                let target = stable_id(pinned.name(target)?);
                let claimant = pinned.name(claimant)?.to_string();
                row!(
                    edges,
                    source,
                    target,
                    label.to_string(),
                    claimant,
                    interval.start(),
                    interval.end(),
                    time_of(added)?,
                    time_of(removed)?
                )?;
            }
            Ok(())
        })?;
        self.finish(edges)
    }

    fn runs(&mut self, layout: Layout) -> Result<()> {
        let [job_id, run_id, started] = [("job_id", Number), ("run_id", Text), ("started", Time)];
        let mut runs = self.sheet(
            "runs",
            layout,
            [
                job_id,
                run_id,
                started,
                ("ended", Time),
                ("last_seen", Time),
                ("state", Text),
                ("parent_run_id", Text),
            ],
        )?;
        let columns = [
            job_id,
            run_id,
            started,
            ("dataset_id", Number),
            ("version", Text),
            ("rows", Number),
            ("lifecycle", Text),
        ];
        let mut sides =
            [self.sheet("run_inputs", layout, columns)?, self.sheet("run_outputs", layout, columns)?];
        let mut reader = RunReader::new(self.snapshot)?;
        for stored in RUNS.open(&self.snapshot.graph.txn).all() {
            self.cancel.check()?;
            let run = reader.run(&stored?)?;
            let job = stable_id(run.job.as_ref());
            row!(
                runs,
                job,
                run.id.as_str(),
                run.started,
                run.ended,
                run.last_seen,
                run.state.to_string(),
                run.parent
            )?;
            for (sheet, accesses) in sides.iter_mut().zip([run.inputs, run.outputs]) {
                for it in accesses {
                    let lifecycle = it.lifecycle.map(|it| it.as_str().to_lowercase());
                    row!(
                        sheet,
                        job,
                        run.id.as_str(),
                        run.started,
                        stable_id(it.dataset.as_ref()),
                        it.version,
                        it.rows,
                        lifecycle
                    )?;
                }
            }
        }
        [runs].into_iter().chain(sides).try_for_each(|sheet| self.finish(sheet))
    }

    fn summaries(&mut self, layout: Layout) -> Result<()> {
        let columns = [
            ("job_id", Number),
            ("month", Time),
            ("completed", Number),
            ("failed", Number),
            ("aborted", Number),
            ("unfinished", Number),
            ("total_seconds", Number),
            ("rows", Number),
        ];
        let mut sheet = self.sheet("run_summaries", layout, columns)?;
        let mut reader = RunReader::new(self.snapshot)?;
        for job in self.snapshot.graph.ids(Kind::Job) {
            for it in reader.summaries(job)? {
                row!(
                    sheet,
                    stable_id(it.job.as_ref()),
                    it.month,
                    it.completed,
                    it.failed,
                    it.aborted,
                    it.unfinished,
                    it.total_duration.as_secs(),
                    it.rows
                )?;
            }
        }
        self.finish(sheet)
    }
}

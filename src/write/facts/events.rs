//! Takes an event apart into ids and blobs.

use super::contexts::step_of;
use crate::facets::{
    BlindSpots, Profile, Routine, SqlColumns, SqlText, is_deleted, read_as_folder, wildcard_type,
};
use crate::model::{Dataset, Event, EventType, Facet, Job, Meaning, Node, NodeId, Subject, Time};
use crate::sql::{Fate, Reading, Supplied, Turn};
use crate::storage::schema::{
    BlobId, DbtJob, DbtTable, Detail, EventEdges, Mention, MoreDetail, Observation, Tested, dbt_key,
};
use crate::write::Writer;
use crate::write::derive::{EdgeCollector, edge_set};
use crate::{Naming, Result};

/// An event as ids and blobs.
pub(in crate::write) struct Parts {
    /// Its job, or its dataset.
    pub claimant: NodeId,
    /// What it was sent with.
    pub detail: Detail,
    /// What that means for the graph.
    pub edges: EventEdges,
}

/// What an event does with a dataset. Only the schema of a plain write is known to list all of its columns.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Read,
    Write,
    WriteOfSomeColumns,
}

impl Writer {
    /// Takes an event apart by the naming rules in hand, and queues its traces.
    pub(in crate::write) fn take_apart(&mut self, event: &Event) -> Result<Parts> {
        let job = match &event.subject {
            Subject::Run { job, .. } | Subject::Job(job) => job,
            Subject::Dataset(dataset) => return self.describe(dataset, event),
        };
        let is_test = job.is_test();
        let reading = if is_test { None } else { self.supplier.supply(event) }.unwrap_or_default();
        let sent = [event.inputs.len(), event.outputs.len()];
        let event = &*reading.completed(event);
        let time = event.time;
        // Only a run keeps its partitions. Any other name of one is tied to its table.
        let rules = &if event.run_id().is_some() { &self.naming } else { Naming::none() }.clone();
        let claimant = self.names.intern(job.node.as_ref())?;
        let job_facets = self.observe(claimant, time, &job.facets)?;
        let (written, tested) = event.outputs.split_at(if is_test { 0 } else { event.outputs.len() });
        let mut mentions = |datasets: &[Dataset], side| -> Result<Vec<_>> {
            datasets.iter().map(|it| self.mention(it, claimant, time, side, rules)).collect()
        };
        let mut inputs = mentions(&event.inputs, Use::Read)?;
        let write = if reading.has_partial_schemas(event) { Use::WriteOfSomeColumns } else { Use::Write };
        let mut outputs = mentions(written, write)?;
        let mut edges = self.edges_of(event, job, claimant, [&inputs, &outputs], &reading, rules)?;
        if event.run_id().is_some() && self.may_be_one_off(job) {
            edges.more.queries = self.queries(event, job, &edges, &reading.script)?;
            edges = edges.in_order();
        }
        if event.run_id().is_some() {
            edges.more.ties = self.ties_of(event, &reading)?;
        }
        for (dataset, (mention, _)) in written.iter().zip(&outputs) {
            self.note_drop(mention.node, dataset, claimant, time, rules)?;
        }
        // Airflow lists a table that its SQL drops as an input, and as an output too if the SQL makes it again.
        for (dataset, (mention, suffix)) in event.inputs.iter().zip(&inputs) {
            if dataset.is_dropped() && suffix.is_empty() {
                self.observe_drop(mention.node, claimant, time, edges.outputs.contains(&mention.node));
            }
        }
        self.note_dbt(event, claimant, &edges)?;
        self.note_sql(event, claimant, &reading, [&inputs, &outputs])?;

        if event.run_id().is_none() {
            self.declare_edges(claimant, time, &edges)?;
        }

        inputs.truncate(sent[0]);
        outputs.truncate(sent[1]);
        let suffixes = inputs.iter().chain(&outputs).map(|(_, suffix)| suffix);
        let suffixes =
            if suffixes.clone().all(String::is_empty) { Vec::new() } else { suffixes.cloned().collect() };
        let [inputs, outputs] =
            [inputs, outputs].map(|side| side.into_iter().map(|(mention, _)| mention).collect());
        let tested = tested.iter().map(|dataset| self.tested(dataset)).collect::<Result<_>>()?;
        let more = MoreDetail { suffixes, tested };
        Ok(Parts {
            claimant,
            detail: Detail { producer: event.producer.clone(), job_facets, inputs, outputs, more },
            edges,
        })
    }

    fn tested(&mut self, Dataset { node, facets, run_facets }: &Dataset) -> Result<Tested> {
        Ok(Tested {
            namespace: node.namespace().into(),
            name: node.name().into(),
            facets: self.facets(facets)?,
            run_facets: self.facets(run_facets)?,
        })
    }

    fn edges_of(
        &mut self,
        event: &Event,
        job: &Job,
        claimant: NodeId,
        [inputs, outputs]: [&[(Mention, String)]; 2],
        reading: &Reading,
        rules: &Naming,
    ) -> Result<EventEdges> {
        let mut exposures = Vec::new();
        // A job that writes nothing never settles its outputs, so its claim to an exposure would not end.
        if !outputs.is_empty() {
            for (dataset, (mention, _)) in
                event.inputs.iter().zip(inputs).chain(event.outputs.iter().zip(outputs))
            {
                exposures
                    .extend(self.exposures(dataset, event.time)?.into_iter().map(|it| (mention.node, it)));
            }
        }
        for Supplied { output, facet, .. } in &reading.columns {
            let series = Observation::series(Observation::SQL_COLUMNS, claimant);
            self.observe_by(outputs[*output].0.node, event.time, std::slice::from_ref(facet), |_| series)?;
        }
        let mut collector =
            EdgeCollector::new(claimant, [&event.inputs, &event.outputs], &mut self.names, rules);
        collector.implies_inputs = !job.facets.iter().any(SqlText::inlines_a_model);
        collector.edges.streaming = job.is_stream();
        collector.edges.inputs = inputs.iter().map(|(it, _)| it.node).collect();
        if !job.is_test() {
            for facet in job.facets.iter().chain(&reading.pairs) {
                collector.job_facet(facet.meaning())?;
            }
        }
        for (dataset, (mention, _)) in event.outputs.iter().zip(outputs) {
            collector.output(mention.node, dataset)?;
        }
        for supplied in &reading.columns {
            collector.add_columns(&supplied.lineage, &event.outputs[supplied.output])?;
        }
        exposures.into_iter().for_each(|(dataset, exposure)| collector.exposure(dataset, exposure));
        Ok(collector.finish())
    }

    /// Notes what a job's SQL has defined, and what could not be seen of the job.
    fn note_sql(
        &mut self,
        event: &Event,
        job: NodeId,
        reading: &Reading,
        [inputs, outputs]: [&[(Mention, String)]; 2],
    ) -> Result<()> {
        let has_happened = event.event_type().is_none_or(|it| it == EventType::Complete);
        if event.event_type() <= Some(EventType::Complete) {
            let step = |it: &Routine| it.kind.is_of_relatives().then(|| step_of(event)).flatten();
            let routines = reading.routines.iter().map(|it| Routine {
                is_unsure: !has_happened,
                step: step(it),
                ..it.clone()
            });
            self.define(job, event.time, &Vec::from_iter(routines))?;
        }
        if self.wants_schemas(event) {
            let series = Observation::series(Observation::SCRIPTS, job);
            inputs
                .iter()
                .chain(outputs)
                .for_each(|(table, _)| self.observe_as(table.node, series, event.time, BlobId::NONE));
        }
        if has_happened {
            for (at, fate, facet) in &reading.types {
                let is_typed = event.outputs[*at]
                    .facets
                    .iter()
                    .any(|it| it.name() == facet.name() && it.json() != facet.json());
                // Questions must find parents and partitions, whatever else the event calls them.
                if is_typed && matches!(fate, Fate::Parent | Fate::Partition) {
                    self.observe(outputs[*at].0.node, event.time.previous(), std::slice::from_ref(facet))?;
                } else if event.outputs[*at].facets.iter().all(|it| it.name() != facet.name()) {
                    self.observe(outputs[*at].0.node, event.time, std::slice::from_ref(facet))?;
                }
            }
            for (tie, _) in reading.ties.iter().filter(|it| it.0.turn == Turn::Passes) {
                if let Some(child) =
                    tie.child.as_ref().map(|it| self.names.id(it.as_ref())).transpose()?.flatten()
                {
                    self.observe(child, event.time.previous(), Fate::Partition.to_facet().as_slice())?;
                }
            }
            for names in &reading.renames {
                self.observe_rename(
                    names,
                    event.time,
                    reading.binding,
                    [Observation::RENAMED_FROM, Observation::RENAMED_TO],
                )?;
            }
            if let Some(moves) = &reading.schema_moves {
                self.observe(job, event.time, std::slice::from_ref(moves))?;
            }
        }
        let own = event.facets().iter().find(|it| it.name() == BlindSpots::NAME);
        if let Some(spots) = own.or(reading.blind_spots.as_ref()) {
            let register = self.names.intern(Observation::BLIND_SPOTS_HOLDER)?;
            let series = Observation::series(Observation::BLIND_SPOTS, job);
            self.observe_by(register, event.time, std::slice::from_ref(spots), |_| series)?;
        }
        Ok(())
    }

    /// Describes the exposures that a dataset feeds, and gives their ids.
    fn exposures(&mut self, dataset: &Dataset, time: Time) -> Result<Vec<NodeId>> {
        let mut ids = Vec::new();
        for meaning in dataset.meanings() {
            let Meaning::Exposures(exposures) = meaning else { continue };
            for (unique_id, json) in exposures {
                let id = self.names.intern(Node::dataset(dataset.node.namespace(), unique_id).as_ref())?;
                self.observe(
                    id,
                    time,
                    &[Facet::with_meaning(Profile::DBT_EXPOSURE, json.clone(), Meaning::None)],
                )?;
                ids.push(id);
            }
        }
        Ok(ids)
    }

    /// Ties a job to its dbt node, and gives its outputs the model's tags, which dbt puts on the run.
    fn note_dbt(&mut self, event: &Event, job: NodeId, edges: &EventEdges) -> Result<()> {
        for facet in event.facets() {
            if let Meaning::DbtNode(unique_id) = facet.meaning() {
                let traces = &mut self.queued.traces;
                traces.dbt_jobs.push(DbtJob { key: dbt_key(unique_id), job });
                traces.dbt_tables.extend(edges.datasets().map(|(dataset, writes)| DbtTable {
                    job,
                    writes,
                    dataset,
                }));
            }
        }
        let named = |name| event.run_facets.iter().find(|facet| facet.name() == name);
        let json = match named("tags").map(Facet::meaning) {
            Some(Meaning::DbtTags(json)) => json,
            // The model has none now.
            Some(_) if named("dbt_run").is_some() => r#"{"_deleted":true}"#,
            _ => return Ok(()),
        };
        let tags = [Facet::with_meaning(Profile::DBT_TAGS, json.into(), Meaning::None)];
        edges.outputs.iter().try_for_each(|&output| self.observe(output, event.time, &tags).map(drop))
    }

    /// A dataset event. Any lineage in it belongs to the dataset itself.
    fn describe(&mut self, dataset: &Dataset, event: &Event) -> Result<Parts> {
        let time = event.time;
        let id = self.names.intern(dataset.node.as_ref())?;
        let (mention, _) = self.mention(dataset, id, time, Use::Write, Naming::none())?;
        self.note_drop(id, dataset, id, time, Naming::none())?;
        let mut collector = EdgeCollector::new(id, [&[], &[]], &mut self.names, Naming::none());
        collector.dataset_facets(dataset)?;
        let edges = collector.finish();
        self.declare_edges(id, time, &edges)?;
        let detail = Detail {
            producer: event.producer.clone(),
            job_facets: Vec::new(),
            inputs: Vec::new(),
            outputs: vec![mention],
            more: MoreDetail::default(),
        };
        Ok(Parts { claimant: id, detail, edges })
    }

    fn declare_edges(&mut self, claimant: NodeId, time: Time, edges: &EventEdges) -> Result<()> {
        let edge_set = edge_set(claimant, edges, edges);
        if edge_set.settles.is_empty() { Ok(()) } else { self.assert_at(claimant, time, &edge_set) }
    }

    /// A dataset as ids, and the partition that `rules` cut off its name. Its facets hold from `time` on, and its
    /// symlinks for all time.
    fn mention(
        &mut self,
        dataset: &Dataset,
        claimant: NodeId,
        time: Time,
        side: Use,
        rules: &Naming,
    ) -> Result<(Mention, String)> {
        let table = rules.table(dataset.node.as_ref());
        let node = self.names.intern(table)?;
        let suffix = &dataset.node.name()[table.name.len()..];
        if !suffix.is_empty()
            || dataset
                .run_facets
                .iter()
                .chain(&dataset.facets)
                .any(|it| matches!(it.meaning(), Meaning::Partitions(_)))
        {
            self.observe_as(node, Observation::PARTITIONED, Time::MIN, BlobId::NONE);
        }
        if side == Use::Read && table.name.len() > 1 && table.name.ends_with('*') {
            // A pattern of files may be written too.
            let kind = (!crate::naming::has_no_tables(table.namespace) && !table.name.contains('/'))
                .then(wildcard_type);
            self.observe(node, time, &Vec::from_iter(kind.into_iter().chain([read_as_folder()])))?;
        }
        for meaning in dataset.meanings() {
            let Meaning::Symlinks(names) = meaning else { continue };
            for (name, name_type) in names {
                self.queued.traces.symlinks.push((
                    node,
                    self.names.intern(rules.table(name.as_ref()))?,
                    *name_type,
                ));
            }
        }
        let series = |facet: &Facet| match facet.name() {
            _ if side != Use::Write && is_schema(facet) => Observation::of_read_schema(facet.digest()),
            SqlColumns::NAME => Observation::series(Observation::SQL_COLUMNS, claimant),
            name => Facet::name_hash(name),
        };
        let facets = self.observe_by(node, time, &dataset.facets, series)?;
        let run_facets = self.facets(&dataset.run_facets)?;
        for (facet, &id) in
            dataset.facets.iter().zip(&facets).chain(dataset.run_facets.iter().zip(&run_facets))
        {
            if facet.name() == Profile::ASSERTIONS {
                self.observe_as(node, Observation::series(Observation::TESTS, claimant), time, id);
            }
        }
        Ok((Mention { node, facets, run_facets }, suffix.into()))
    }

    /// A partition that is dropped, or renamed away, leaves its table.
    fn note_drop(
        &mut self,
        id: NodeId,
        dataset: &Dataset,
        claimant: NodeId,
        time: Time,
        rules: &Naming,
    ) -> Result<()> {
        let dropped = dataset.renamed_from().or(dataset.is_dropped().then_some(&dataset.node));
        if let Some(name) = dropped.filter(|it| rules.partition(it.as_ref()).is_none()) {
            let node = self.names.intern(name.as_ref())?;
            if node != id || dataset.renamed_from().is_none() {
                self.observe_drop(node, claimant, time, false);
            }
        }
        Ok(())
    }

    fn observe_drop(&mut self, node: NodeId, claimant: NodeId, time: Time, is_made_again: bool) {
        self.observe_as(node, Observation::series(Observation::DROPS, claimant), time, BlobId::NONE);
        if !is_made_again {
            self.observe_as(node, Observation::DROPPED, time, BlobId::NONE);
        }
    }
}

fn is_schema(facet: &Facet) -> bool {
    facet.name() == "schema" && !is_deleted(facet.json())
}

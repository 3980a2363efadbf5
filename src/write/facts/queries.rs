//! What the event of a job that may be one query does to each of its outputs.

use foldhash::HashMap;

use crate::Result;
use crate::facets::{Effect, Profile, Write};
use crate::model::{Dataset, Event, Extent, Job, Meaning, Node};
use crate::naming::QUERIES_INTO;
use crate::storage::schema::{EventEdges, Fill, Query};
use crate::write::Writer;

impl Writer {
    /// The claimant goes by the name that the rules give the output, so that all spellings share it.
    pub(super) fn queries(&mut self, event: &Event, job: &Job, edges: &EventEdges) -> Result<Vec<Query>> {
        let rules = self.naming.clone();
        let spelled = |name: &Node| rules.canonical(name.as_ref()).unwrap_or_else(|| name.clone());
        let mut fills =
            HashMap::from_iter(event.inputs.iter().map(|input| (spelled(&input.node), Fill::Part)));
        for output in &event.outputs {
            let known = fills.entry(spelled(&output.node)).or_insert(Fill::Unknown);
            *known = self.fill(event, job, output).max(*known);
        }
        let mut queries = Vec::new();
        for output in edges.written() {
            let table = spelled(&self.names.name(output)?);
            let claimant = self.origin(&format!("{QUERIES_INTO}{table}"))?;
            queries.push(Query {
                output,
                claimant,
                fill: fills.get(&table).copied().unwrap_or(Fill::Unknown),
            });
        }
        Ok(queries)
    }

    fn fill(&self, event: &Event, job: &Job, output: &Dataset) -> Fill {
        let facets = [&output.facets[..], &output.run_facets].concat();
        if self.naming.partition(output.node.as_ref()).is_some()
            || facets.iter().any(|it| it.name() == "subset")
        {
            return Fill::Part;
        }
        let write = Write {
            job: job.node.name(),
            producer: &event.producer,
            run: [&event.run_facets, &job.facets],
            has_inputs: !event.inputs.is_empty(),
            output: &facets,
            lifecycle: facets.iter().map(|it| it.meaning()).find_map(Meaning::lifecycle),
            extent: Extent::Table,
            table: Profile::new([]),
            is_partitioned: false,
            rule: self.naming.overwrites(output.node.as_ref()),
        };
        if matches!(write.effect(), Effect::Replaces(_)) { Fill::Whole } else { Fill::Unknown }
    }
}

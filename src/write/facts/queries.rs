//! What the event of a job that may be one query does to each of its outputs.

use foldhash::HashMap;

use crate::Result;
use crate::facets::Profile;
use crate::model::{Dataset, Event, EventType, Extent, Job, NodeId};
use crate::sql::{Binding, Script, Scripted};
use crate::statements::Report;
use crate::storage::schema::{EventEdges, Fill, Query};
use crate::write::Writer;

impl Writer {
    pub(super) fn queries(
        &mut self,
        event: &Event,
        job: &Job,
        edges: &EventEdges,
        script: &Script,
    ) -> Result<Vec<Query>> {
        let mut fills = HashMap::default();
        for (at, output) in event.outputs.iter().enumerate() {
            let sql = script.of(NodeId(at as u32));
            // A feed goes on after a query has replaced the rows. So its edges stay with its job.
            if sql.is_some_and(|it| it.is_fed()) {
                return Ok(Vec::new());
            }
            let known = fills.entry(self.naming.table(output.node.as_ref())).or_insert(Fill::Unknown);
            *known = self.fill(event, job, output, sql).max(*known);
        }
        let mut queries = Vec::new();
        for output in edges.written() {
            let fill = fills.get(&self.names.name(output)?.as_ref()).copied().unwrap_or(Fill::Unknown);
            queries.push(Query { output, claimant: self.queries_into(output)?, fill });
        }
        Ok(queries)
    }

    fn fill(&self, event: &Event, job: &Job, output: &Dataset, sql: Option<&Scripted>) -> Fill {
        let facets = [&output.facets[..], &output.run_facets].concat();
        if self.naming.partition(output.node.as_ref()).is_some()
            || facets.iter().any(|it| it.name() == "subset")
        {
            return Fill::Part;
        }
        let report = Report {
            job: job.node.name(),
            producer: &event.producer,
            run: [&event.run_facets, &job.facets],
            has_inputs: !event.inputs.is_empty(),
            output: &facets,
            sql,
            extent: Extent::Table,
            table: Profile::new([]),
            is_partitioned: false,
            rule: self.naming.overwrites(output.node.as_ref()),
        };
        // A refresh keeps to the sources of the definition.
        let is_anew = report.effect().replaces() && sql.is_none_or(|it| it.fill != crate::sql::Fill::Refresh);
        match sql.and_then(|it| it.binding) {
            _ if !is_anew => Fill::Unknown,
            Some(Binding::ByTable) if event.event_type() == Some(EventType::Complete) => Fill::Bound,
            _ => Fill::Whole,
        }
    }
}

//! The lanes of an event whose job, by a naming rule, loops over tables or is one query.

use foldhash::HashMap;

use crate::Result;
use crate::facets::{Effect, Profile, Write};
use crate::model::{Dataset, Event, Extent, Job, Meaning, Node};
use crate::naming::{Jobs, identity};
use crate::storage::schema::{EventEdges, Fill, Lane};
use crate::write::Writer;

impl Writer {
    /// A lane goes by the name that the rules give its output, so that all spellings share it.
    pub(super) fn lanes(
        &mut self,
        jobs: Jobs,
        event: &Event,
        job: &Job,
        edges: &EventEdges,
    ) -> Result<Vec<Lane>> {
        let (rules, mut lanes, mut fills) = (self.naming.clone(), Vec::new(), HashMap::default());
        let spelled = |name: &Node| rules.canonical(name.as_ref()).unwrap_or_else(|| name.clone());
        if jobs == Jobs::OneOff {
            fills.extend(event.inputs.iter().map(|input| (spelled(&input.node), Fill::Part)));
            for output in &event.outputs {
                let known = fills.entry(spelled(&output.node)).or_insert(Fill::Unknown);
                *known = self.fill(event, job, output).max(*known);
            }
        }
        for output in edges.written().filter(|_| jobs != Jobs::Ordinary) {
            let table = spelled(&self.names.name(output)?);
            let node = if jobs == Jobs::OneOff {
                self.origin(&format!("queries into {table}"))?
            } else {
                let identity = identity(&job.node, &table);
                if identity.as_ref().validate().is_err() {
                    return Ok(Vec::new());
                }
                let id = self.names.intern(identity.as_ref())?;
                self.observe(id, event.time, &job.facets).map(|_| id)?
            };
            lanes.push(Lane { output, node, fill: fills.get(&table).copied().unwrap_or(Fill::Unknown) });
        }
        Ok(lanes)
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

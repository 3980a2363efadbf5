//! A snapshot of only some nodes.

use crate::model::{Dataset, Event, Facet, Kind, Lineage, Meaning, Node, NodeId, Subject};
use crate::query::catalog::identities;
use crate::query::view::{NodeSet, Snapshot};
use crate::storage::schema::{COLUMNS, ColumnRow};
use crate::storage::{Record, Relations};
use crate::{Error, ErrorKind, Result};

pub(crate) fn within(snapshot: &Snapshot, nodes: &NodeSet) -> Result<Snapshot> {
    let graph = &snapshot.graph;
    let mut pinned = graph.pin();
    let mut columns = COLUMNS.open(&graph.txn);
    let mut shown = Vec::with_capacity(nodes.len());
    let mut flows = Vec::new();
    for id in nodes.iter().filter(|&id| graph.has(id)) {
        pinned.renew();
        match id.kind() {
            Kind::Dataset => {
                for dataset in (&pinned).names(id)? {
                    shown.push(dataset);
                    if graph.counts.of(Kind::Column) == 0 {
                        continue;
                    }
                    for row in
                        columns.scan(ColumnRow { dataset, ..ColumnRow::MIN }, |it| it.dataset == dataset)
                    {
                        shown.push(row?.column);
                    }
                }
            }
            Kind::Job if identities::job_of(snapshot, id)?.is_none() => {
                for job in (&pinned).names(id)? {
                    shown.push(job);
                    flows.extend(&identities::with_identities(snapshot, job)?[1..]);
                }
            }
            _ => {}
        }
    }
    let mut part = Snapshot {
        graph: graph.within(shown.iter().copied()),
        learnt: Default::default(),
        ..snapshot.clone()
    };
    if !flows.is_empty() {
        for identity in flows {
            // It is named after its output.
            let output = identities::flow_of(snapshot, identity)?.map(|(_, output)| output);
            shown.extend(output.is_some_and(|it| part.graph.has(it)).then_some(identity));
        }
        part.graph = graph.within(shown.into_iter());
    }
    Ok(part)
}

/// The facets that speak only of the node or the run that has them. Any other may name any node.
const OWN_FACETS: [&str; 24] = [
    "catalog",
    "dataQualityAssertions",
    "dataQualityMetrics",
    "dataSource",
    "datasetType",
    "dbt_model",
    "dbt_node",
    "dbt_run",
    "documentation",
    "errorMessage",
    "inputStatistics",
    "jobType",
    "lifecycleStateChange",
    "nominalTime",
    "outputStatistics",
    "ownership",
    "processing_engine",
    "schema",
    "sourceCodeLocation",
    "sql",
    "storage",
    "subset",
    "tags",
    "version",
];

fn nodes_in(lineage: &Lineage) -> impl Iterator<Item = &Node> {
    let of_fields = lineage.fields.iter().flat_map(|it| &it.1).chain(&lineage.whole).map(|it| &it.0);
    lineage.target.iter().chain(lineage.inputs.iter().flat_map(|it| &it.0)).chain(of_fields)
}

impl Snapshot {
    /// For what cannot be told of a part.
    pub(crate) fn require_whole(&self, what: &str) -> Result<()> {
        if self.graph.is_whole() {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::Denied,
            format!("{what} needs the whole store, and this snapshot is within a set"),
        ))
    }

    fn shows_name(&self, node: &Node) -> Result<bool> {
        let holder = if node.kind() == Kind::Column { node.as_ref().dataset() } else { node.as_ref() };
        // Here the naming rules might take a hidden name for a spelling of one that is shown.
        let exact = self.graph.pin().whole().id(holder)?;
        exact.map_or_else(|| Ok(self.id(holder)?.is_some()), |id| Ok(self.graph.shows(id)))
    }

    /// Whether a facet is known to tie its node to none that is hidden.
    fn shows_facet(&self, facet: &Facet) -> Result<bool> {
        let named = match facet.meaning() {
            Meaning::RenamedFrom(node) | Meaning::Parent(_, Some(node)) => vec![node],
            Meaning::Symlinks(names) => names.iter().map(|it| &it.0).collect(),
            Meaning::Columns(lineage) => nodes_in(lineage).collect(),
            Meaning::Explicit(entries) => entries.iter().flat_map(nodes_in).collect(),
            _ => return Ok(OWN_FACETS.contains(&facet.name())),
        };
        for node in named {
            if !self.shows_name(node)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(crate) fn shown_facets(&self, facets: Vec<Facet>) -> Result<Vec<Facet>> {
        if self.graph.is_whole() {
            return Ok(facets);
        }
        facets
            .into_iter()
            .filter_map(|it| self.shows_facet(&it).map(|is| is.then_some(it)).transpose())
            .collect()
    }

    /// An event of a node that is shown, without what is hidden.
    pub(crate) fn shown_event(&self, mut event: Event) -> Result<Event> {
        if self.graph.is_whole() {
            return Ok(event);
        }
        for side in [&mut event.inputs, &mut event.outputs] {
            for Dataset { node, facets, run_facets } in std::mem::take(side) {
                if self.shows_name(&node)? {
                    side.push(Dataset {
                        node,
                        facets: self.shown_facets(facets)?,
                        run_facets: self.shown_facets(run_facets)?,
                    });
                }
            }
        }
        let of_subject = match &mut event.subject {
            Subject::Run { job, .. } | Subject::Job(job) => &mut job.facets,
            Subject::Dataset(dataset) => &mut dataset.facets,
        };
        for facets in [of_subject, &mut event.run_facets] {
            *facets = self.shown_facets(std::mem::take(facets))?;
        }
        Ok(event)
    }

    /// The nodes among `ids` that are shown, as they are listed.
    pub(crate) fn shown_ids(&self, ids: impl IntoIterator<Item = NodeId>) -> Result<NodeSet> {
        let pinned = self.graph.pin();
        ids.into_iter().filter(|&id| self.graph.has(id)).map(|id| pinned.resolve(id)).collect()
    }
}

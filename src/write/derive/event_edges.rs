//! What an event says about edges, and the edge set that some such events make.

use crate::Result;
use crate::facets::Profile;
use crate::model::{Dataset, Kind, Label, Lifecycle, Lineage, Meaning, Node, NodeId, NodeRef, make_set};
use crate::storage::NameWriter;
use crate::storage::schema::{EdgeSet, EventEdges, Link, Scope};

/// The edges that some events of `claimant` name, settling each scope in which they name anything.
/// `explicit` says whether any event of their run has a `lineage` facet.
pub(crate) fn edge_set<'a>(
    claimant: NodeId,
    event_edges: impl IntoIterator<Item = &'a EventEdges>,
    explicit: bool,
) -> EdgeSet {
    let link = |source, target, scope| Link { source, target, label: Label::DIRECT, scope };
    let (mut links, mut settles, mut written) = (Vec::new(), Vec::new(), Vec::new());
    for edges in event_edges {
        links.extend(edges.inputs.iter().map(|&input| link(input, claimant, Scope::Inputs)));
        links.extend(
            edges.outputs.iter().filter(|_| !explicit).map(|&output| link(claimant, output, Scope::Outputs)),
        );
        links.extend(&edges.links);
        settles.extend((edges.explicit || !edges.outputs.is_empty()).then_some(Scope::Outputs));
        settles.extend(edges.reported.iter().map(|&dataset| Scope::Columns(dataset)));
        written.extend(edges.outputs.iter().chain(&edges.reported));
        written
            .extend(edges.links.iter().filter(|link| link.scope == Scope::Outputs).map(|link| link.target));
    }
    settles.extend(links.iter().any(|link| link.scope == Scope::Inputs).then_some(Scope::Inputs));
    EdgeSet::new(links, settles, written)
}

/// Builds the edges of one event.
pub(crate) struct EdgeCollector<'a> {
    pub edges: EventEdges,
    names: &'a mut NameWriter,
    /// The event's job, or the dataset of a dataset event.
    claimant: NodeId,
}

impl<'a> EdgeCollector<'a> {
    pub fn new(claimant: NodeId, names: &'a mut NameWriter) -> Self {
        Self { edges: EventEdges::default(), names, claimant }
    }

    pub fn job_facet(&mut self, meaning: &Meaning) -> Result<()> {
        let Meaning::Explicit(entries) = meaning else { return Ok(()) };
        self.edges.explicit = true;
        entries.iter().try_for_each(|entry| self.entry(entry, None))
    }

    pub fn output(&mut self, id: NodeId, dataset: &Dataset) -> Result<()> {
        if dataset.meanings().any(|it| *it == Meaning::Lifecycle(Lifecycle::Drop)) {
            return Ok(());
        }
        self.edges.outputs.push(id);
        if let Some(previous) = dataset.renamed_from() {
            self.edges.inputs.push(self.names.intern(previous.as_ref())?);
        }
        self.dataset_facets(id, dataset)
    }

    pub fn dataset_facets(&mut self, id: NodeId, dataset: &Dataset) -> Result<()> {
        for meaning in dataset.meanings() {
            if let Meaning::Explicit(entries) = meaning {
                self.edges.explicit = true;
                entries.iter().try_for_each(|entry| self.entry(entry, Some(dataset)))?;
            }
        }
        // What a `lineage` facet says of a dataset's columns comes before its `columnLineage`.
        match dataset.meanings().find(|it| matches!(it, Meaning::Columns(_))) {
            Some(Meaning::Columns(lineage)) if !self.edges.reported.contains(&id) => {
                self.columns(lineage, &dataset.node, Some(dataset))
            }
            _ => Ok(()),
        }
    }

    fn end(&mut self, node: Option<&Node>) -> Result<NodeId> {
        node.map_or(Ok(self.claimant), |node| self.names.intern(node.as_ref()))
    }

    /// An entry of a `lineage` facet: of the job's, or of one on `holder`.
    fn entry(&mut self, entry: &Lineage, holder: Option<&Dataset>) -> Result<()> {
        let node = entry.target.as_ref().or(holder.map(|dataset| &dataset.node));
        let target = self.end(node)?;
        let scope = if target == self.claimant && target.kind() == Kind::Job {
            Scope::Inputs
        } else {
            Scope::Outputs
        };
        for (input, label) in &entry.inputs {
            let source = self.end(input.as_ref())?;
            self.edges.links.push(Link { scope, source, target, label: *label });
        }
        match node {
            Some(node) if node.kind() == Kind::Dataset && entry.has_columns() => {
                self.columns(entry, node, holder.filter(|it| it.node == *node))
            }
            _ => Ok(()),
        }
    }

    fn columns(&mut self, lineage: &Lineage, output: &Node, described: Option<&Dataset>) -> Result<()> {
        let dataset = self.names.intern(output.as_ref())?;
        self.edges.reported.push(dataset);
        // What bears on the whole output reaches the columns that have no inputs of their own too.
        let schema = described.iter().filter(|_| !lineage.whole.is_empty()).flat_map(|it| &it.facets);
        let mut others: Vec<_> = Profile::new(schema.filter(|it| it.name() == "schema"))
            .schema()
            .into_iter()
            .map(|it| it.name)
            .collect();
        others.retain(|name| name.len() <= NodeRef::MAX_PART);
        others.truncate(Lineage::MAX_EDGES / lineage.whole.len().max(1));
        if others.is_empty() && lineage.fields.is_empty() {
            others.push("*".into());
        }
        let fields = lineage.fields.iter().map(|(name, inputs)| (name, &inputs[..]));
        for (column, inputs) in fields.chain(others.iter().map(|name| (name, &[][..]))) {
            let target = self.names.intern(NodeRef { kind: Kind::Column, column, ..output.as_ref() })?;
            for (input, label) in inputs.iter().chain(&lineage.whole) {
                let source = self.names.intern(input.as_ref())?;
                self.edges.links.push(Link { scope: Scope::Columns(dataset), source, target, label: *label });
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> EventEdges {
        let EventEdges { inputs, outputs, links, reported, .. } = &mut self.edges;
        [inputs, outputs, reported].into_iter().for_each(make_set);
        make_set(links);
        self.edges
    }
}

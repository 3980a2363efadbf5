//! What one event says about edges.

use foldhash::{HashMap, HashSet};

use crate::facets::Profile;
use crate::model::{Dataset, Kind, Label, Lineage, Meaning, Node, NodeId, NodeRef, make_set};
use crate::naming::may_be_same_table;
use crate::storage::NameWriter;
use crate::storage::schema::{EventEdges, Link, Scope};
use crate::{Naming, Result};

/// Builds the edges of one event.
pub(crate) struct EdgeCollector<'a> {
    pub edges: EventEdges,
    names: &'a mut NameWriter,
    /// The rules that cut partitions off names.
    rules: &'a Naming,
    /// The event's job, or the dataset of a dataset event.
    claimant: NodeId,
    /// False if its column lineage is known to look through some of its inputs.
    pub implies_inputs: bool,
    /// The event's inputs and outputs.
    datasets: [&'a [Dataset]; 2],
    /// All their names, once column lineage has asked.
    named: HashSet<(&'a str, &'a str)>,
    /// For each other dataset that column lineage names, the input that it spells another way, if any.
    spellings: HashMap<(&'a str, &'a str), Option<&'a Node>>,
    /// The datasets whose columns a `lineage` facet gives. Two partitions of a table each speak for themselves.
    explicit_columns: HashSet<&'a Node>,
}

impl<'a> EdgeCollector<'a> {
    pub fn new(
        claimant: NodeId,
        datasets: [&'a [Dataset]; 2],
        names: &'a mut NameWriter,
        rules: &'a Naming,
    ) -> Self {
        Self {
            edges: EventEdges::default(),
            names,
            rules,
            claimant,
            implies_inputs: true,
            datasets,
            named: HashSet::default(),
            spellings: HashMap::default(),
            explicit_columns: HashSet::default(),
        }
    }

    fn id(&mut self, node: NodeRef<'_>) -> Result<NodeId> {
        self.names.intern(self.rules.table(node))
    }

    pub fn job_facet(&mut self, meaning: &'a Meaning) -> Result<()> {
        let Meaning::Explicit(entries) = meaning else { return Ok(()) };
        self.edges.explicit = true;
        entries.iter().try_for_each(|entry| self.entry(entry, None))
    }

    pub fn output(&mut self, id: NodeId, dataset: &'a Dataset) -> Result<()> {
        if dataset.is_dropped() {
            return Ok(());
        }
        self.edges.outputs.push(id);
        if let Some(previous) = dataset.renamed_from() {
            let is_of_tables =
                [previous, &dataset.node].iter().all(|it| self.rules.cut(it.as_ref()).is_none());
            let previous = self.id(previous.as_ref())?;
            self.edges.inputs.push(previous);
            self.edges.more.renames.extend(is_of_tables.then_some((previous, id)));
        }
        self.dataset_facets(dataset)
    }

    pub fn dataset_facets(&mut self, dataset: &'a Dataset) -> Result<()> {
        for meaning in dataset.meanings() {
            if let Meaning::Explicit(entries) = meaning {
                self.edges.explicit = true;
                entries.iter().try_for_each(|entry| self.entry(entry, Some(dataset)))?;
            }
        }
        // What a `lineage` facet says of a dataset's columns comes before its `columnLineage`.
        match dataset.meanings().find(|it| matches!(it, Meaning::Columns(_))) {
            Some(Meaning::Columns(lineage)) if !self.explicit_columns.contains(&dataset.node) => {
                if self.implies_inputs {
                    self.imply_inputs(lineage, &dataset.node)?;
                }
                self.columns(lineage, &dataset.node, Some(dataset))
            }
            _ => Ok(()),
        }
    }

    /// A table that only column lineage names was read too.
    fn imply_inputs(&mut self, lineage: &'a Lineage, output: &Node) -> Result<()> {
        let mut last = output.as_ref();
        for (column, _) in lineage.fields.iter().flat_map(|(_, inputs)| inputs).chain(&lineage.whole) {
            let table = self.as_input(column).dataset();
            if table != last
                && table != output.as_ref()
                && !self.named.contains(&(table.namespace, table.name))
            {
                let id = self.id(table)?;
                self.edges.inputs.push(id);
            }
            last = table;
        }
        Ok(())
    }

    /// Adds to the column lineage of an output, unless a `lineage` facet gives that.
    pub fn add_columns(&mut self, lineage: &'a Lineage, output: &Dataset) -> Result<()> {
        if self.explicit_columns.contains(&output.node) || output.is_dropped() {
            return Ok(());
        }
        let reported = self.edges.links.len();
        self.columns(lineage, &output.node, Some(output))?;
        // A producer that does not say that a column is hashed has not said that it is not.
        let added = self.edges.links.split_off(reported);
        let masked = added
            .iter()
            .filter(|it| it.label == Label::MASKED)
            .map(|&it| Link { label: Label::DIRECT, ..it });
        let masked = HashSet::from_iter(masked);
        if !masked.is_empty() {
            self.edges.links.retain(|link| !masked.contains(link));
        }
        self.edges.links.extend(added);
        Ok(())
    }

    fn end(&mut self, node: Option<&Node>) -> Result<NodeId> {
        node.map_or(Ok(self.claimant), |node| self.id(node.as_ref()))
    }

    /// An entry of a `lineage` facet: of the job's, or of one on `holder`.
    fn entry(&mut self, entry: &'a Lineage, holder: Option<&'a Dataset>) -> Result<()> {
        let node = entry.target.as_ref().or(holder.map(|dataset| &dataset.node));
        let target = self.end(node)?;
        let scope = if target == self.claimant && target.kind() == Kind::Job {
            Scope::Inputs
        } else {
            Scope::Outputs
        };
        self.edges.more.targets.push(target);
        for (input, label) in &entry.inputs {
            let source = self.end(input.as_ref())?;
            self.edges.more.from_job |=
                source == self.claimant && source.kind() == Kind::Job && target.kind() == Kind::Dataset;
            self.edges.links.push(Link { scope, source, target, label: *label });
        }
        // Column lineage implies the table's.
        let listed = &self.edges.links[self.edges.links.len() - entry.inputs.len()..];
        let mut sources = HashSet::from_iter(listed.iter().map(|link| link.source));
        for (column, _) in entry.fields.iter().flat_map(|(_, inputs)| inputs) {
            let column = self.as_input(column);
            let source = self.id(column.dataset())?;
            if sources.insert(source) {
                self.edges.links.push(Link::direct(scope, source, target));
            }
        }
        match node {
            Some(node) if node.kind() == Kind::Dataset && entry.has_columns() => {
                self.explicit_columns.insert(node);
                self.columns(entry, node, holder.filter(|it| it.node == *node))
            }
            _ => Ok(()),
        }
    }

    pub fn columns(
        &mut self,
        lineage: &'a Lineage,
        output: &Node,
        described: Option<&Dataset>,
    ) -> Result<()> {
        let dataset = self.id(output.as_ref())?;
        self.edges.reported.push(dataset);
        // What bears on the whole output reaches the columns that have no inputs of their own too.
        let mut others = Vec::new();
        if let Some(described) = described
            && !lineage.whole.is_empty()
        {
            let schema = Profile::new(described.facets.iter().filter(|it| it.name() == "schema")).schema();
            others.extend(schema.into_iter().map(|it| it.name));
        }
        others.retain(|name| name.len() <= NodeRef::MAX_PART);
        others.truncate(Lineage::MAX_EDGES / lineage.whole.len().max(1));
        if others.is_empty() && lineage.fields.is_empty() && !lineage.whole.is_empty() {
            others.push("*".into());
        }
        let whole = self.sources(&lineage.whole)?;
        let fields = lineage.fields.iter().map(|(name, inputs)| (name, &inputs[..]));
        let link = |target| {
            move |&(source, label): &_| Link { scope: Scope::Columns(dataset), source, target, label }
        };
        let mut targets = Vec::new();
        for (column, inputs) in fields.chain(others.iter().map(|name| (name, &[][..]))) {
            let target = self.id(NodeRef { kind: Kind::Column, column, ..output.as_ref() })?;
            let own = self.sources(inputs)?;
            self.edges.links.extend(own.iter().map(link(target)));
            targets.extend((!whole.is_empty()).then_some(target));
        }
        make_set(&mut targets);
        if Lineage::fans_out(whole.len(), targets.len(), self.edges.streaming) {
            targets = vec![self.names.fan(&targets)?];
        }
        self.edges.links.extend(targets.into_iter().flat_map(|target| whole.iter().map(link(target))));
        Ok(())
    }

    fn sources(&mut self, columns: &'a [(Node, Label)]) -> Result<Vec<(NodeId, Label)>> {
        let source = |(column, label): &'a (Node, Label)| {
            let column = self.as_input(column);
            Ok((self.id(column)?, *label))
        };
        columns.iter().map(source).collect()
    }

    /// A column, under the name of the one input that its dataset can mean, if the event has none of that name.
    fn as_input(&mut self, column: &'a Node) -> NodeRef<'a> {
        let [inputs, outputs] = self.datasets;
        if self.named.is_empty() {
            let names = inputs.iter().chain(outputs).flat_map(Dataset::names);
            self.named.extend(names.map(|name| (name.namespace(), name.name())));
        }
        if self.named.contains(&(column.namespace(), column.name())) {
            return column.as_ref();
        }
        let input = self.spellings.entry((column.namespace(), column.name())).or_insert_with(|| {
            let alike =
                inputs.iter().filter(|input| input.names().any(|name| may_be_same_table(name, column)));
            let mut alike = alike.map(|input| &input.node);
            alike.next().filter(|first| alike.all(|other| other == *first))
        });
        input.map_or(column.as_ref(), |input| NodeRef {
            namespace: input.namespace(),
            name: input.name(),
            ..column.as_ref()
        })
    }

    pub fn exposure(&mut self, source: NodeId, target: NodeId) {
        self.edges.more.exposures.push(Link::direct(Scope::Outputs, source, target));
    }

    pub fn finish(self) -> EventEdges {
        self.edges.in_order()
    }
}

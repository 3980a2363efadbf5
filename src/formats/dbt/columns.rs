//! The column lineage of a project, from its compiled code.
//!
//! Each model is read after its parents, so their columns are known even with no catalog. The code is newer than any
//! catalog, so the catalog counts only for a table whose columns do not all follow from code.
//!
//! A model that selects `*` from a source with no catalog has columns that nobody lists. Those that its children
//! name must be among them, so a pass from the children back gives them their edges.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::catalog::Catalog;
use super::node::RawNode;
use crate::facets::{SqlColumn, SqlColumns, SqlOrigin};
use crate::model::{Compiled, Label, Node, Note, NoteCode, Resource, make_set};
use crate::sql::{self, Dialect, DoubtKind, Nodes, Settings, Table};
use crate::words;

/// dbt puts an ephemeral model into each of its children as a CTE with a name that starts so.
const INLINED: &str = "__dbt__cte__";

struct Project<'a> {
    settings: Settings,
    namespace: &'a str,
    /// Positions, by the name in lower case that SQL has for a node. A seed comes before a source of the same table.
    by_name: HashMap<String, usize>,
    /// For each node that has been read, its columns.
    tables: Vec<Option<Table>>,
    /// For each table, its documented columns, by their names in lower case.
    documented: HashMap<&'a str, HashMap<String, &'a str>>,
}

/// Fills in what follows from the code of each resource and from the catalog, and gives the doubts.
pub(super) fn add_columns(
    resources: &mut [Resource],
    nodes: &[&RawNode],
    catalog: &Catalog,
    adapter: Option<&str>,
    namespace: &str,
) -> Vec<Note> {
    let dialect =
        adapter.and_then(Dialect::named).or_else(|| Dialect::of_namespace(namespace)).unwrap_or_default();
    let settings = Settings { dialect, inlined_prefix: Some(INLINED), ..Settings::default() };
    let datasets = Vec::from_iter(resources.iter().map(|it| it.dataset.clone()));
    let mut project = Project::new(settings, namespace, nodes, &datasets);
    let (mut uncompiled, mut doubted) = (Vec::new(), Vec::new());
    let mut stars = Vec::new();
    for at in parents_first(resources) {
        let (resource, Some(dataset)) = (&mut resources[at], &datasets[at]) else { continue };
        let mut columns = SqlColumns { origin: SqlOrigin::Dbt, ..SqlColumns::default() };
        match nodes[at].compiled() {
            Some(code) => {
                let passes_on;
                (resource.compiled, columns, passes_on) =
                    project.read_model(code, dataset, &resource.parents);
                stars.extend((!passes_on.is_empty()).then_some((at, passes_on)));
            }
            None => uncompiled.extend(resource.is_sql.then(|| words::name(dataset))),
        }
        // A snapshot has columns of dbt's own too.
        columns.is_complete &= nodes[at].resource_type == "model";
        project.add_catalog(&mut columns, catalog, &resource.unique_id, dataset);
        doubted.extend(columns.doubts.first().map(|_| words::name(dataset)));

        let mut names = Vec::from_iter(columns.columns.iter().map(|it| it.name.clone()));
        names.extend(
            nodes[at].documented().filter(|it| !columns.is_complete && !it.contains('.')).map(String::from),
        );
        project.tables[at] =
            Some(Table { name: dataset.name().into(), columns: names, is_complete: columns.is_complete });
        // What was compiled before says more than a catalog, for as long as the code is unchanged.
        if resource.compiled.is_some() || columns.is_complete && !resource.is_sql {
            columns.checksum = Some(resource.checksum.clone());
            resource.columns = Some(columns.to_facet(None));
        }
    }
    project.follow_stars(&stars, resources);
    let note = |code, models: &[String], text: &str| {
        let (count, some) = (words::count(models.len(), "model"), words::some(models.iter()));
        (!models.is_empty())
            .then(|| Note::new(code, text.replace("{count}", &count).replace("{some}", &some)))
    };
    let not_compiled = "The manifest has no compiled code for {count}: {some}. Those keep the column lineage that they had, if they are unchanged, and otherwise have none. Run `dbt compile` first.";
    let unknown = "The column lineage of {count} is partly unknown: {some}. `show` lists a model's doubts, and a catalog.json beside the manifest settles most.";
    [note(NoteCode::NotCompiled, &uncompiled, not_compiled), note(NoteCode::SqlUnknown, &doubted, unknown)]
        .into_iter()
        .flatten()
        .collect()
}

impl<'a> Project<'a> {
    fn new(
        settings: Settings,
        namespace: &'a str,
        nodes: &'a [&'a RawNode],
        datasets: &'a [Option<Node>],
    ) -> Self {
        let (mut by_name, mut documented) = (HashMap::default(), HashMap::<_, HashMap<_, _>>::default());
        for (at, (node, dataset)) in nodes.iter().zip(datasets).enumerate() {
            let Some(dataset) = dataset else { continue };
            by_name.entry(dataset.name().to_lowercase()).or_insert(at);
            if node.config["materialized"] == "ephemeral" && node.compiled().is_some() {
                for name in node.alias.iter().chain([&node.name]) {
                    by_name.entry(format!("{INLINED}{name}").to_lowercase()).or_insert(at);
                }
            }
            documented
                .entry(dataset.name())
                .or_default()
                .extend(node.documented().map(|it| (it.to_lowercase(), it)));
        }
        Self { settings, namespace, by_name, tables: vec![None; nodes.len()], documented }
    }

    /// With `--defer`, and in adapters that leave the database out, a parent goes by another name than the manifest's.
    fn find(&self, name: &str, parents: &[usize]) -> Option<&Table> {
        let lower = name.to_lowercase();
        let by_last_part = || {
            let last = |name: &str| name.rsplit('.').next().map(str::to_lowercase);
            let mut alike = parents
                .iter()
                .filter_map(|&it| self.tables[it].as_ref())
                .filter(|it| last(&it.name) == last(name));
            alike.next().filter(|first| alike.all(|it| it.name == first.name))
        };
        self.by_name.get(&lower).map_or_else(by_last_part, |&at| self.tables[at].as_ref())
    }

    /// Also gives the tables whose unknown columns it passes on.
    fn read_model(
        &self,
        code: &str,
        dataset: &Node,
        parents: &[usize],
    ) -> (Option<Compiled>, SqlColumns, Vec<Node>) {
        let lookup = |name: &str| {
            // An incremental model reads itself.
            let itself = || {
                name.eq_ignore_ascii_case(dataset.name())
                    .then(|| Table { name: dataset.name().into(), ..Table::default() })
            };
            self.find(name, parents).cloned().or_else(itself)
        };
        let lineage = sql::read(code, &self.settings, &lookup);
        let flows = Vec::from_iter(lineage.flows.iter().rfind(|it| it.target.is_none()));
        let mut columns = sql::describe(&flows, &lineage.doubts, SqlOrigin::Dbt, dataset, self);
        let outline = sql::outline(code, self.settings.dialect);
        columns.rows = flows.first().map(|it| format!("{:016x}", outline ^ it.rows_digest));

        let of_column = |it: &sql::Column| {
            self.dataset(&it.table).map(|table| table.clone().with_column(self.column(&table, &it.name)))
        };
        let mut uses = Vec::from_iter(lineage.reads().into_iter().filter_map(|it| self.dataset(it)));
        uses.extend(lineage.uses.iter().filter_map(of_column));
        make_set(&mut uses);
        let is_certain = lineage.doubts.iter().all(|it| it.kind != DoubtKind::Tables) && !flows.is_empty();
        (
            Some(Compiled { lineage: sql::column_lineage(&flows, dataset, self), uses, is_certain }),
            columns,
            flows.iter().flat_map(|it| &it.passes_on).filter_map(|it| self.dataset(it)).collect(),
        )
    }

    /// `stars` has each model after its parents.
    fn follow_stars(&self, stars: &[(usize, Vec<Node>)], resources: &mut [Resource]) {
        let mut named = HashMap::<_, BTreeSet<_>>::default();
        for used in resources.iter().flat_map(|it| &it.compiled).flat_map(|it| &it.uses) {
            named.entry(used.name().to_owned()).or_default().extend(used.column().map(String::from));
        }
        for (at, sources) in stars.iter().rev() {
            let Resource { dataset: Some(dataset), compiled: Some(compiled), .. } = &mut resources[*at]
            else {
                continue;
            };
            let mut names = named.remove(dataset.name()).unwrap_or_default();
            names.extend(self.tables[*at].iter().flat_map(|it| it.columns.iter().cloned()));
            let mut has: HashSet<_> = compiled.lineage.fields.iter().map(|it| it.0.to_lowercase()).collect();
            for name in names.into_iter().filter(|it| has.insert(it.to_lowercase())) {
                let inputs =
                    sources.iter().map(|it| (it.clone().with_column(self.column(it, &name)), Label::DIRECT));
                compiled.lineage.fields.push((self.column(dataset, &name), inputs.collect()));
                sources
                    .iter()
                    .for_each(|it| _ = named.entry(it.name().to_owned()).or_default().insert(name.clone()));
            }
        }
    }

    /// Adds the types, and the columns that the code does not show.
    fn add_catalog(&self, columns: &mut SqlColumns, catalog: &Catalog, unique_id: &str, dataset: &Node) {
        let listed = catalog.columns(unique_id);
        let mut places: HashMap<_, _> =
            columns.columns.iter().enumerate().map(|(at, it)| (it.name.to_lowercase(), at)).collect();
        let mut in_order = Vec::new();
        for it in &listed {
            let known = places.remove(&it.name.to_lowercase()).map(|at| &mut columns.columns[at]);
            let new = || SqlColumn {
                name: self.column(dataset, &it.name),
                data_type: it.data_type.clone(),
                ..SqlColumn::default()
            };
            in_order.push(known.map_or_else(new, |column| {
                column.data_type.clone_from(&it.data_type);
                column.clone()
            }));
        }
        if !columns.is_complete && !listed.is_empty() {
            in_order
                .extend(columns.columns.drain(..).filter(|it| places.contains_key(&it.name.to_lowercase())));
            (columns.columns, columns.is_complete) = (in_order, true);
        }
    }
}

impl Nodes for Project<'_> {
    fn dataset(&self, table: &str) -> Option<Node> {
        Some(Node::dataset(self.namespace, table)).filter(|it| it.as_ref().validate().is_ok())
    }

    fn column(&self, dataset: &Node, name: &str) -> String {
        let documented = self.documented.get(dataset.name()).and_then(|it| it.get(&name.to_lowercase()));
        documented
            .map_or_else(|| sql::usual_spelling(self.settings.dialect, dataset, name), |it| (*it).into())
    }
}

/// The positions of all resources, each after its parents unless they are in a ring.
fn parents_first(resources: &[Resource]) -> Vec<usize> {
    let (mut order, mut is_seen) = (Vec::new(), vec![false; resources.len()]);
    // Sources and seeds come first of all, as SQL may name one that is no parent.
    let (models, others): (Vec<_>, Vec<_>) = (0..resources.len()).partition(|&at| resources[at].is_sql);
    let roots = others.iter().filter(|&&at| resources[at].parents.is_empty());
    for &root in roots.chain(&models).chain(&others) {
        let mut path = Vec::from_iter(
            (!std::mem::replace(&mut is_seen[root], true)).then(|| (root, resources[root].parents.iter())),
        );
        while let Some((at, parents)) = path.last_mut() {
            match parents.find(|&&it| !std::mem::replace(&mut is_seen[it], true)) {
                Some(&parent) => path.push((parent, resources[parent].parents.iter())),
                None => {
                    order.push(*at);
                    path.pop();
                }
            }
        }
    }
    order
}

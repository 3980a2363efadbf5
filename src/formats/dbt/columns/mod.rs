//! The column lineage of a project, from its compiled code.
//!
//! Each model is read after its parents, so their columns are known even with no catalog. The code is newer than any
//! catalog, so the catalog counts only for a table whose columns do not all follow from code.

mod hooks;
mod stars;
mod table;

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use self::stars::Star;
use crate::facets::{SqlColumn, SqlColumns, SqlOrigin};
use crate::model::{Compiled, Manifest, Node, Note, NoteCode, Resource, order_as_set};
use crate::naming::at_location;
use crate::sql::{self, Dialect, DoubtKind, Flow, Nodes, Settings, Table};
use crate::words;

struct Project {
    settings: Settings,
    namespace: String,
    /// Positions, by the name in lower case that SQL has for a node. A seed comes before a source of the same table.
    by_name: HashMap<String, usize>,
    /// For each node that has been read, its columns.
    tables: Vec<Option<Table>>,
    /// For each table, its documented columns, by their names in lower case.
    documented: HashMap<String, HashMap<String, String>>,
    /// For each model that has been read, the columns that it is known to lack.
    left_out: HashMap<String, Vec<String>>,
}

impl Manifest {
    /// Works out all that follows from the [`Code`](crate::model::Code) of its resources.
    /// That of tests is read only for a proposal.
    pub(crate) fn read_code(&mut self, is_proposal: bool) {
        let mut project = Project::new(self);
        let mut uncompiled = Vec::new();
        let mut doubted = Vec::new();
        let mut stars = Vec::new();
        let mut grown = HashSet::default();
        for at in parents_first(&self.resources) {
            let parents = Vec::from_iter(
                self.resources[at]
                    .parents
                    .iter()
                    .filter_map(|&it| Some((self.resources[it].dataset.clone()?, it))),
            );
            let resource = &mut self.resources[at];
            if is_proposal && let Some(text) = &resource.code.test {
                let nowhere = Node::dataset(&self.namespace, &resource.unique_id);
                resource.compiled = Some(project.read_model(text, &nowhere, resource).0);
            }
            let (Some(dataset), code) = (&resource.dataset, &resource.code) else { continue };
            let mut columns = SqlColumns { origin: SqlOrigin::Dbt, ..SqlColumns::default() };
            match &code.compiled {
                Some(text) => {
                    let (mut compiled, sources);
                    (compiled, columns, sources) = project.read_model(text, dataset, resource);
                    let known = parents
                        .iter()
                        .filter_map(|(node, at)| Some((node, &project.tables[*at].as_ref()?.columns[..])));
                    let is_listed =
                        |table: &Node| table == dataset || parents.iter().any(|it| it.0 == *table);
                    columns.reads_without_ref =
                        compiled.uses.iter().any(|it| it.column().is_none() && !is_listed(it));
                    table::add_stamps(code, &mut compiled);
                    table::add_left_over(code, &Vec::from_iter(known), &mut compiled, &mut columns);
                    resource.compiled = Some(compiled);
                    columns.left_out.extend(project.left_out_by(&sources, &columns));
                    order_as_set(&mut columns.left_out);
                    project.left_out.insert(dataset.name().into(), columns.left_out.clone());
                    stars.extend((!sources.is_empty()).then(|| Star {
                        model: at,
                        sources,
                        left_out: columns.left_out.clone(),
                    }));
                }
                None => uncompiled.extend(code.is_sql.then(|| words::name(dataset))),
            }
            project.add_catalog(&mut columns, &code.listed, dataset);
            table::add_stored_types(code, &mut columns);
            doubted.extend(columns.doubts.first().map(|_| words::name(dataset)));

            let mut names = Vec::from_iter(columns.columns.iter().map(|it| it.name.clone()));
            names.extend(
                code.documented.iter().filter(|it| !columns.is_complete && !it.contains('.')).cloned(),
            );
            // A star that was expanded against the old parents lacks what they have gained.
            let gains = !code.stored.is_empty()
                && columns.columns.iter().any(|it| code.stored.iter().all(|old| old.name != it.name));
            let may_gain =
                code.words_beside_star.is_some() && resource.parents.iter().any(|it| grown.contains(it));
            grown.extend((gains || may_gain).then_some(at));
            let families = columns.columns.iter().map(SqlColumn::known_family).collect();
            project.tables[at] = Some(Table {
                name: dataset.name().into(),
                columns: names,
                is_complete: columns.is_complete && !may_gain,
                families,
            });
            // What was compiled before says more than a catalog, for as long as the code is unchanged.
            columns.checksum = Some(resource.checksum.clone());
            resource.columns = (code.compiled.is_some() || columns.is_complete && !code.is_sql)
                .then(|| columns.to_facet(None));
        }
        self.hooks =
            self.resources.iter_mut().enumerate().flat_map(|(at, it)| project.read_hooks(at, it)).collect();
        project.follow_stars(&stars, &mut self.resources);

        let list = |models: &[String]| {
            (!models.is_empty()).then(|| (words::count(models.len(), "model"), words::some(models.iter())))
        };
        let uncompiled = list(&uncompiled).map(|(count, some)| {
            let text = format!("The manifest has no compiled code for {count}: {some}. Those keep the column lineage that they had if they are unchanged, and otherwise have none. If any is new or has changed, run `dbt compile` first.");
            Note::new(NoteCode::NotCompiled, text)
        });
        let doubted = list(&doubted).map(|(count, some)| {
            let text = format!("The column lineage of {count} is partly unknown: {some}. `show` lists a model's doubts, and a catalog.json beside the manifest settles most.");
            Note::new(NoteCode::SqlUnknown, text)
        });
        self.notes = uncompiled.into_iter().chain(doubted).collect();
    }
}

impl Project {
    fn new(Manifest { adapter, namespace, resources, .. }: &Manifest) -> Self {
        let dialect =
            adapter.as_deref().and_then(Dialect::named).or_else(|| Dialect::of_namespace(namespace));
        let settings = Settings {
            dialect: dialect.unwrap_or_default(),
            inlined_prefix: Some(crate::facets::SqlText::INLINED),
            checks_fit: true,
            ..Settings::default()
        };
        let mut by_name = HashMap::default();
        let mut documented = HashMap::<_, HashMap<_, _>>::default();
        for (at, Resource { dataset, code, .. }) in resources.iter().enumerate() {
            let Some(dataset) = dataset else { continue };
            for name in code.inlined_as.iter().map(String::as_str).chain([dataset.name()]) {
                by_name.entry(name.to_lowercase()).or_insert(at);
            }
            documented
                .entry(dataset.name().to_owned())
                .or_default()
                .extend(code.documented.iter().map(|it| (it.to_lowercase(), it.clone())));
        }
        Self {
            settings,
            namespace: namespace.clone(),
            by_name,
            tables: vec![None; resources.len()],
            documented,
            left_out: HashMap::default(),
        }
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

    /// Some SQL of the node with this `dataset`.
    fn read(&self, code: &str, dataset: &Node, parents: &[usize]) -> sql::Lineage {
        let lookup = |name: &str| {
            // A name that is written out may leave the model's own database to be understood.
            let full = match Vec::from_iter(dataset.name().split('.'))[..] {
                [database, _, _] if name.matches('.').count() == 1 => Some(format!("{database}.{name}")),
                _ => None,
            };
            // An incremental model reads itself.
            let itself = full
                .as_deref()
                .unwrap_or(name)
                .eq_ignore_ascii_case(dataset.name())
                .then(|| dataset.name().to_owned());
            let found = self.find(full.as_deref().unwrap_or(name), parents).cloned();
            found.or_else(|| itself.or(full).map(|name| Table { name, ..Table::default() }))
        };
        sql::read(code, &self.settings, &lookup)
    }

    /// Also gives the tables whose unknown columns it passes on.
    fn read_model(
        &self,
        code: &str,
        dataset: &Node,
        resource: &Resource,
    ) -> (Compiled, SqlColumns, Vec<Node>) {
        let lineage = self.read(code, dataset, &resource.parents);
        let flows = Vec::from_iter(lineage.flows.iter().rfind(|it| it.target.is_none()));
        let mut columns = sql::describe(&flows, &lineage.doubts, SqlOrigin::Dbt, dataset, self);
        let outline = sql::outline(code, self.settings.dialect);
        columns.rows = flows.first().map(|it| format!("{:016x}", outline ^ it.rows_digest));

        let mut compiled = self.compiled(&lineage, &flows, dataset, lineage.reads());
        let misfits = lineage.misfits.iter().cloned().collect();
        compiled.misfits = table::expand_again(&resource.code, misfits, &mut compiled, &mut columns);
        let repeated = flows.iter().flat_map(|it| &it.repeated_names).map(AsRef::as_ref);
        compiled.misfits.extend(table::refusals(
            &resource.code,
            &Vec::from_iter(repeated),
            &columns,
            self.settings.dialect,
        ));
        columns.misfits = Some(compiled.misfits.clone());
        (
            compiled,
            columns,
            flows.iter().flat_map(|it| &it.passes_on).filter_map(|it| self.dataset(it)).collect(),
        )
    }

    /// What some `flows` of a script make of a dataset, from the tables that they `read`.
    fn compiled(
        &self,
        lineage: &sql::Lineage,
        flows: &[&Flow],
        dataset: &Node,
        read: BTreeSet<&str>,
    ) -> Compiled {
        let of_column = |it: &sql::Column| {
            self.dataset(&it.table).map(|table| table.clone().with_column(self.column(&table, &it.name)))
        };
        let mut uses = Vec::from_iter(read.into_iter().filter_map(|it| self.dataset(it)));
        uses.extend(lineage.uses.iter().filter_map(of_column));
        order_as_set(&mut uses);
        Compiled {
            lineage: sql::column_lineage(flows, dataset, self),
            uses,
            typed_uses: lineage.typed_uses.iter().filter_map(of_column).collect(),
            is_certain: lineage.doubts.iter().all(|it| it.kind != DoubtKind::Tables) && !flows.is_empty(),
            ..Compiled::default()
        }
    }

    /// Adds the types, and the columns that the code does not show.
    fn add_catalog(&self, columns: &mut SqlColumns, listed: &[(String, Option<String>)], dataset: &Node) {
        let mut places: HashMap<_, _> =
            columns.columns.iter().enumerate().map(|(at, it)| (it.name.to_lowercase(), at)).collect();
        let mut in_order = Vec::new();
        for (name, data_type) in listed.iter().filter(|it| !columns.left_out.contains(&it.0.to_lowercase())) {
            let known = places.remove(&name.to_lowercase()).map(|at| &mut columns.columns[at]);
            let new = || SqlColumn {
                name: self.column(dataset, name),
                data_type: data_type.clone(),
                ..SqlColumn::default()
            };
            in_order.push(known.map_or_else(new, |column| {
                column.data_type.clone_from(data_type);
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

impl Nodes for Project {
    fn dataset(&self, table: &str) -> Option<Node> {
        Some(at_location(table).unwrap_or_else(|| Node::dataset(&self.namespace, table)))
            .filter(|it| it.as_ref().validate().is_ok())
    }

    fn column(&self, dataset: &Node, name: &str) -> String {
        let documented = self.documented.get(dataset.name()).and_then(|it| it.get(&name.to_lowercase()));
        documented.map_or_else(|| sql::usual_spelling(self.settings.dialect, dataset, name), Clone::clone)
    }
}

/// The positions of all resources, each after its parents unless they are in a ring.
fn parents_first(resources: &[Resource]) -> Vec<usize> {
    let mut order = Vec::new();
    let mut is_seen = vec![false; resources.len()];
    // Sources and seeds come first of all, as SQL may name one that is no parent.
    let (models, others): (Vec<_>, Vec<_>) = (0..resources.len()).partition(|&at| resources[at].code.is_sql);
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

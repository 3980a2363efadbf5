//! Who uses a table or a column, in a view that has a proposal.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::failures::Failure;
use super::judge::Violation;
use super::proposal::{Proposal, table_id};
use crate::facets::SqlText;
use crate::model::{Code, Compiled, Resource, order_as_set};
use crate::query::FacetReader;
use crate::sql::{self, DoubtKind, Settings, Table, Tables};
use crate::{Kind, Node, NodeId, Result, Time, View, words};

/// Why something is held to use what is removed, the strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Evidence {
    Sql,
    ColumnLineage,
    Edge,
    /// From here on it is no more than likely.
    Template,
    NoColumnLineage,
}

pub(super) struct Search<'a> {
    /// With the proposal in it.
    pub view: View<'a>,
    time: Time,
    reader: FacetReader<'a>,
    /// The tables of the proposal, each with its compiled code if that could be read.
    pub models: HashMap<NodeId, Option<&'a Compiled>>,
    /// For each table and column, in lower case, the models whose compiled code uses it.
    used_by: HashMap<(NodeId, String), Vec<NodeId>>,
    resources: &'a [Resource],
}

impl<'a> Search<'a> {
    pub fn new(proposal: &'a Proposal, view: View<'a>, time: Time) -> Result<Self> {
        let mut models = HashMap::default();
        let mut used_by = HashMap::<_, Vec<_>>::default();
        for resource in
            proposal.manifest.resources.iter().filter(|it| it.code.is_sql).chain(&proposal.manifest.hooks)
        {
            let Some(model) = table_id(resource, view.snapshot)? else {
                continue;
            };
            models.entry(model).or_insert(resource.compiled.as_ref().filter(|it| it.is_certain));
            for used in resource.compiled.iter().flat_map(|it| &it.uses) {
                if let Some(table) = view.snapshot.id(used.as_ref().dataset())?
                    && table != model
                {
                    let column = used.column().unwrap_or_default().to_lowercase();
                    used_by.entry((table, column)).or_default().push(model);
                }
            }
        }
        Ok(Self {
            view,
            time,
            reader: FacetReader::new(view.snapshot),
            models,
            used_by,
            resources: &proposal.manifest.resources,
        })
    }

    fn named_by_sql(&self, table: NodeId, column: &str) -> BTreeMap<NodeId, Evidence> {
        self.used_by
            .get(&(table, column.to_lowercase()))
            .into_iter()
            .flatten()
            .map(|&it| (it, Evidence::Sql))
            .collect()
    }

    /// The nodes that have a column's name in code which their compiled SELECT may lack. A test counts for its table.
    fn named_by_templates(&self, table: NodeId, column: &str) -> Result<Vec<NodeId>> {
        let node = self.view.snapshot.node(table)?;
        let word = column.to_lowercase();
        let last_part = node.name().rsplit('.').next().unwrap_or_default().to_lowercase();
        let has = |words: &[String], word: &str| words.binary_search_by(|it| it.as_str().cmp(word)).is_ok();
        let id = |it: &Resource| table_id(it, self.view.snapshot);
        let mut users = Vec::new();
        for resource in self.resources {
            let Code { words_in_branches, words_in_hooks, words_in_keys, .. } = &resource.code;
            let in_settings = |word| has(words_in_hooks, word) || has(words_in_keys, word);
            let in_branch = has(words_in_branches, &word);
            let in_setting = in_settings(&word);
            if !in_branch && !in_setting {
                continue;
            }
            let parents =
                resource.parents.iter().map(|&it| id(&self.resources[it])).collect::<Result<Vec<_>>>()?;
            let own = id(resource)?;
            // A model's keys are its own columns, and a hook may name any table.
            let is_in_reach = own == Some(table) || in_settings(&last_part);
            // A key that its code does not give came through a star. A test has no code.
            let mut fields = resource.compiled.iter().flat_map(|it| &it.lineage.fields);
            let is_its_own = fields.any(|it| {
                it.0.to_lowercase() == word && it.1.iter().all(|it| it.0.as_ref().dataset() != node.as_ref())
            });
            let is_child =
                parents.contains(&Some(table)) && (in_branch || has(words_in_keys, &word) && !is_its_own);
            let reads_itself = own == Some(table) && in_branch && has(words_in_branches, "this");
            users.extend(
                (is_child || reads_itself || in_setting && is_in_reach).then_some(own.unwrap_or(table)),
            );
        }
        Ok(users)
    }

    /// What reads a table directly, but for the project's own jobs, whose models speak for them.
    pub fn readers(&mut self, table: NodeId) -> Result<Vec<NodeId>> {
        let mut readers = Vec::new();
        for reader in self.view.fed_by(table)?.into_iter().filter(|it| *it != table) {
            let is_own = reader.kind() == Kind::Job
                && (self.reader.is_of_a_project(reader, self.time)? || self.is_logged_of_dbt(reader)?)
                && self.outputs(reader)?.iter().all(|it| self.models.contains_key(it) || *it == table);
            readers.extend((!is_own).then_some(reader));
        }
        Ok(readers)
    }

    /// Whether a job is a query that dbt sent, as the warehouse's log has it. One that writes no table, as a test does
    /// not, must name a node of this project.
    fn is_logged_of_dbt(&mut self, job: NodeId) -> Result<bool> {
        let Some(SqlText { query, .. }) =
            SqlText::among(&self.reader.named(job, &[SqlText::NAME], self.time)?)
        else {
            return Ok(false);
        };
        if !self.outputs(job)?.is_empty() {
            return Ok(query.contains(r#""app": "dbt""#) || query.to_lowercase().contains("__dbt_tmp"));
        }
        let package = query.split_once(r#""node_id": ""#).and_then(|(_, id)| id.split('.').nth(1));
        Ok(package.is_some() && self.resources.iter().any(|it| it.unique_id.split('.').nth(1) == package))
    }

    /// What a job writes. A dataset stands for itself.
    fn outputs(&self, user: NodeId) -> Result<Vec<NodeId>> {
        match user.kind() {
            Kind::Job => self.view.fed_by(user),
            _ => Ok(vec![user]),
        }
    }

    pub fn users_of_table(&mut self, table: NodeId, is_removed: bool) -> Result<BTreeMap<NodeId, Evidence>> {
        // Another project has taken it over.
        if is_removed
            && self.reader.in_projects(table, self.time)?.iter().any(|it| it.builds && it.is_current)
        {
            return Ok(BTreeMap::new());
        }
        let mut users: BTreeMap<_, _> =
            self.readers(table)?.into_iter().map(|it| (it, Evidence::Edge)).collect();
        users.extend(self.named_by_sql(table, ""));
        Ok(users)
    }

    pub fn users_of_column(&mut self, table: NodeId, column: &str) -> Result<BTreeMap<NodeId, Evidence>> {
        let answer = self.view.downstream_of_columns(table, &[column.into()])?.depth(1).run()?;
        let unknown = answer.unknown()?.set();
        let pinned = &self.reader.pinned;
        let mut fed = answer.ids().map(|it| pinned.table_of(it)).collect::<Result<Vec<_>>>()?;
        // A compiled model speaks for itself. Its edges from events are those of the code that it had.
        let is_compiled =
            |models: &HashMap<_, Option<_>>, it: &NodeId| models.get(it).is_some_and(Option::is_some);
        fed.retain(|it| *it != table && !is_compiled(&self.models, it));
        order_as_set(&mut fed);

        let mut users = self.named_by_sql(table, column);
        for user in self.named_by_templates(table, column)? {
            users.entry(user).or_insert(Evidence::Template);
        }
        let mut explained = Vec::new();
        for reader in
            self.readers(table)?.into_iter().filter(|it| !is_compiled(&self.models, it)).collect::<Vec<_>>()
        {
            let outputs = self.outputs(reader)?;
            let evidence = match self.sql_uses(reader, table, column)? {
                Some(true) => Some(Evidence::Sql),
                _ if outputs.iter().any(|it| fed.binary_search(it).is_ok()) => Some(Evidence::ColumnLineage),
                None if outputs.iter().chain([&reader]).any(|it| unknown.contains(*it)) => {
                    Some(Evidence::NoColumnLineage)
                }
                _ => None,
            };
            explained.extend(outputs);
            if let Some(evidence) = evidence {
                users.entry(reader).or_insert(evidence);
            }
        }
        for user in fed.into_iter().filter(|it| !explained.contains(it)) {
            users.entry(user).or_insert(Evidence::ColumnLineage);
        }
        Ok(users)
    }

    /// Whether a job's SQL uses a column, if that can be told.
    fn sql_uses(&mut self, job: NodeId, table: NodeId, column: &str) -> Result<Option<bool>> {
        let facets = self.reader.named(job, &[SqlText::NAME], self.time)?;
        let Some(text) = facets.first().and_then(SqlText::of) else { return Ok(None) };
        let node = self.view.snapshot.node(table)?;
        let known = Tables::from_iter([Table {
            name: node.name().into(),
            columns: vec![column.into()],
            is_complete: false,
            families: Vec::new(),
        }]);
        let lineage = sql::read(&text.query, &Settings::of(&text, node.namespace()), &|name| {
            known.nearest(name).cloned()
        });
        let uses =
            lineage.uses.iter().any(|it| *it.table == *node.name() && it.name.eq_ignore_ascii_case(column));
        let is_whole = lineage.reads().contains(node.name())
            && !lineage.counts_columns
            && lineage.doubts.iter().all(|it| it.kind != DoubtKind::Tables);
        Ok((uses || is_whole).then_some(uses))
    }

    /// A test has the owners of what it tests.
    pub fn failure(&mut self, Failure { at, reason, is_sure }: &Failure) -> Result<Violation> {
        let resource = &self.resources[*at];
        let table =
            resource.dataset.as_ref().or_else(|| self.resources[*resource.parents.last()?].dataset.as_ref());
        let id = table.map(|it| self.view.snapshot.id(it)).transpose()?.flatten();
        let owners = id.map(|it| self.reader.owners(it, self.time)).transpose()?.unwrap_or_default();
        let name = resource.dataset.as_ref().map_or(resource.unique_id.clone(), words::name);
        let message = format!(
            "{name} {} fail: {reason}{}",
            if *is_sure { "will" } else { "may" },
            whom_to_tell(owners)
        );
        Ok(Violation::new(
            format!("{name} {reason}"),
            message,
            Vec::from_iter(table.map(|it| vec![it.clone()])),
        ))
    }

    pub fn violation(
        &mut self,
        gone: &Node,
        fate: &str,
        user: NodeId,
        evidence: Evidence,
    ) -> Result<Violation> {
        let snapshot = self.view.snapshot;
        let outputs = self.outputs(user)?;
        let mut owners = Vec::new();
        for &node in outputs.iter().chain([&user]) {
            owners.extend(self.reader.owners(node, self.time)?);
        }
        order_as_set(&mut owners);
        let node = snapshot.node(user)?;
        let verb = match evidence {
            Evidence::Sql => "uses it in its SQL",
            Evidence::ColumnLineage => "has column lineage from it",
            Evidence::Edge => "reads it",
            Evidence::Template => {
                "may use it: it has the name in a test, a hook, a key or a branch of its template"
            }
            Evidence::NoColumnLineage => "may use it: it reads the table, and gives no column lineage",
        };
        let mut message = format!("{} {fate}, and {} {verb}", words::name(gone), words::name(&node));
        if user.kind() == Kind::Job
            && let Some(seen) = self.reader.seen(user, self.time)?
        {
            message += &format!("; last seen at {}", seen.time);
        }
        message += &whom_to_tell(owners);
        let mut path = vec![gone.clone(), node.clone()];
        path.extend(outputs.first().filter(|it| **it != user).map(|it| snapshot.node(*it)).transpose()?);
        Ok(Violation::new(format!("{gone} {node}"), message, vec![path]))
    }
}

fn whom_to_tell(owners: Vec<String>) -> String {
    if owners.is_empty() { "; it has no owner".into() } else { format!("; tell {}", words::join(owners)) }
}

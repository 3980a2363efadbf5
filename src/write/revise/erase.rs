//! Removes a node or a text from all of history, for good.

use std::collections::{BTreeMap, BTreeSet};

use super::again::{AsTheyAre, Fact, Revision};
use crate::model::{CommitId, Direction, Event, EventType, Kind, Node, NodeId, NodeRef, set_of};
use crate::naming::{PARTITIONS_OF, QUERIES_INTO, identity};
use crate::storage::schema::{
    self, Arrival, Basis, BlobId, Checkpoint, EdgeSet, FactKind, Link, Plan, Relation, Role, RunDetail,
    RunRow, Scope,
};
use crate::storage::{Blank, Blobs, Record, Relations, Table, Txn, rename_nodes, scrub, scrub_blobs};
use crate::write::Writer;
use crate::{Naming, Result};

/// How much an erasure changed.
#[derive(Clone, Copy, Default)]
pub(crate) struct Erased {
    pub names: u64,
    /// Facets, notes and other stored values.
    pub values: u64,
    /// Edge intervals.
    pub claims: u64,
}

/// Takes some nodes out of events.
struct Without<'a> {
    ids: &'a BTreeSet<NodeId>,
    names: &'a BTreeSet<Node>,
    rules: Naming,
}

impl Revision for Without<'_> {
    fn arrivals(&mut self, fact: &Fact<'_>, arrivals: &mut Vec<Arrival>) {
        if self.ids.contains(&fact.claimant) {
            arrivals.clear();
        }
    }

    fn event(&mut self, event: &Event) -> Option<Event> {
        let stays = |name: &Node| {
            !self.names.contains(name) && !self.names.contains(&self.rules.table(name.as_ref()).to_node())
        };
        if event.inputs.iter().chain(&event.outputs).all(|it| stays(&it.node)) {
            return None;
        }
        let mut event = event.clone();
        event.inputs.retain(|it| stays(&it.node));
        event.outputs.retain(|it| stays(&it.node));
        Some(event)
    }
}

impl Writer {
    /// What stands in place of the text that this commit erases. No two erasures share it, so they make no two names one.
    pub fn stand_in(&self) -> String {
        format!("erased_{}", self.head.commit.id)
    }

    pub fn erase_text(&mut self, blank: &Blank) -> Result<Erased> {
        self.naming = blank.in_rules(&self.naming)?;
        let renamed = self.behind_its_back(|txn, head| scrub(txn, head, blank))?;
        let erased = Erased { names: renamed.nodes.len() as u64, values: renamed.blobs, claims: 0 };
        self.head.has_residue = true;
        self.take_renamed(renamed)?;
        if erased.names + erased.values > 0 {
            // Identities, and the order of spellings, go by names. Runs are found by their ids.
            self.derive_again(None, self.naming.clone(), &mut AsTheyAre)?;
        }
        Ok(erased)
    }

    /// Gives what was done, and what was taken out of texts.
    pub fn erase_node(&mut self, node: NodeId) -> Result<(Erased, Blank)> {
        self.flush()?;
        let own = set_of(self.identities.names(node)?);
        let names = own.iter().map(|&id| self.names.name(id)).collect::<Result<BTreeSet<_>>>()?;
        let (mut ids, words) = self.all_of(&own, &names)?;
        let jobs = self.jobs_naming(&own)?;
        ids.extend(self.holders_of(&words, &jobs)?);
        let claims =
            self.claims.table.all().filter(|it| it.as_ref().map_or(true, |it| is_among(it, &ids))).count();
        self.keep_settlements(&own)?;
        self.erase_properties(&ids, &names)?;
        names
            .iter()
            .filter(|it| it.kind() == Kind::Job)
            .try_for_each(|job| self.forget_sessions_with(job))?;
        let stand_in = format!("{}{}", Node::ERASED, self.head.commit.id);
        // Far from the node, a word such as `date` means something else.
        let near = self.facets_near(&ids, &jobs)?;
        let queries = self.queries_named_for(&jobs, &names, &stand_in)?;
        let blank = Blank::of_nodes(names.clone(), &words, stand_in.clone())?;
        let qualified = Vec::from_iter(words.into_iter().filter(|word| word.contains(['.', '/', '_'])));
        let far = Blank::of_nodes(names.clone(), &qualified, stand_in.clone())?;
        let values = self.behind_its_back(|txn, head| {
            Ok(scrub_blobs(txn, head, &blank, &|id| near.contains(&id))?
                + scrub_blobs(txn, head, &far, &|id| !near.contains(&id))?)
        })?;
        let rules = self.naming.clone();
        self.derive_again(None, rules.clone(), &mut Without { ids: &ids, names: &names, rules })?;

        for claim in matching(&mut self.claims.table, |it| is_among(it, &ids))? {
            self.claims.remove(claim)?;
            if matches!(claim.basis, Basis::Stated | Basis::Beaten) {
                self.blobs.drop_ref(claim.arrivals.blob());
            }
        }
        ids.iter().try_for_each(|&id| self.timelines.clear(id, &mut self.blobs))?;
        self.behind_its_back(|txn, head| {
            purge(txn, &ids, &mut Blobs::new(txn, head.last_blob))?;
            rename_nodes(txn, head, &|id, old| {
                if let Some(name) = queries.get(&id) {
                    return Some(NodeRef { name, ..old }.to_node());
                }
                // A column must still find its dataset by name.
                let table =
                    names.iter().position(|it| (it.namespace(), it.name()) == (old.namespace, old.name));
                let name = format!("{stand_in}_{}", table.unwrap_or(names.len() + id.0 as usize));
                let column = if old.kind == Kind::Column { id.0.to_string() } else { String::new() };
                ids.contains(&id)
                    .then(|| NodeRef { namespace: "", name: &name, column: &column, ..old }.to_node())
            })
        })?;
        self.note_relations_since(CommitId(0))?;
        self.head.commit.relations_version += 1;
        self.head.has_residue = true;
        Ok((Erased { names: ids.len() as u64, values, claims: claims as u64 }, blank))
    }

    /// The ids that go with a node: its `own`, and those that are named after it. Also the ends of its `names` that
    /// can mean nothing else in a text.
    fn all_of(
        &mut self,
        own: &BTreeSet<NodeId>,
        names: &BTreeSet<Node>,
    ) -> Result<(BTreeSet<NodeId>, Vec<String>)> {
        let mut ids = own.clone();
        for &id in own {
            ids.extend(self.identities.columns_of(id)?);
        }
        let spelled = set_of(names.iter().map(|name| self.naming.spelled(name.as_ref())));
        let naming = self.naming.clone();
        let derives = |other: &Node, name: &Node| match (name.kind(), other.kind()) {
            (Kind::Job, Kind::Job) => {
                other.namespace() == name.namespace()
                    && other.name().starts_with(&format!("{}[", name.name()))
            }
            (Kind::Dataset, Kind::Job) => other.name().ends_with(identity(&Node::job("", ""), name).name()),
            (Kind::Dataset, Kind::Source) => {
                let mut tables =
                    [QUERIES_INTO, PARTITIONS_OF].into_iter().filter_map(|it| other.name().strip_prefix(it));
                let names = [
                    name.to_string(),
                    Node::dataset(naming.namespace(name.namespace()), name.name()).to_string(),
                ];
                // The name of a family may end in its era.
                tables.any(|table| {
                    names.iter().any(|name| table == name || table.starts_with(&format!("{name} #")))
                })
            }
            _ => false,
        };
        let ends = |name: &str| {
            Vec::from_iter(
                [0].into_iter()
                    .chain(name.match_indices('.').map(|it| it.0 + 1))
                    .map(|at| name[at..].to_lowercase()),
            )
        };
        let mut words = set_of(names.iter().flat_map(|name| ends(name.name())));
        for id in Kind::ALL.into_iter().flat_map(|kind| self.names.counts().ids(kind)).collect::<Vec<_>>() {
            let other = self.names.name(id)?;
            if spelled.iter().chain(names).any(|name| derives(&other, name)) && !self.is_reported(id)? {
                ids.insert(id);
            } else if !ids.contains(&id) && id.kind() != Kind::Source {
                ends(other.column().unwrap_or(other.name())).iter().for_each(|end| _ = words.remove(end));
            }
        }
        Ok((ids, words.into_iter().filter(|word| !word.is_empty()).collect()))
    }

    /// The jobs whose runs have read, written or dropped some tables, with or without an edge.
    fn jobs_naming(&mut self, ids: &BTreeSet<NodeId>) -> Result<BTreeSet<NodeId>> {
        let mut jobs = BTreeSet::new();
        for &table in ids.iter().filter(|it| it.kind() == Kind::Dataset) {
            jobs.extend([self.runs.users(table, false)?, self.runs.users(table, true)?].concat());
            let first = schema::Observation { node: table, ..schema::Observation::MIN };
            for seen in schema::OBSERVATIONS.open(self.txn()).scan(first, |it| it.node == table) {
                let seen = seen?;
                jobs.extend(schema::Observation::DROPS.contains(&seen.name).then(|| seen.author()));
            }
        }
        Ok(jobs)
    }

    /// The sources that are named for some `words`, and hold only routines that these `jobs` have defined.
    fn holders_of(&mut self, words: &[String], jobs: &BTreeSet<NodeId>) -> Result<Vec<NodeId>> {
        let mut holders = Vec::new();
        for word in words {
            let Some(node) = self.names.id(schema::Observation::routines_holder(word))? else { continue };
            let mut table = schema::OBSERVATIONS.open(self.txn());
            let held =
                table.scan(schema::Observation { node, ..schema::Observation::MIN }, |it| it.node == node);
            let is_theirs = held.collect::<Result<Vec<_>>>()?.iter().all(|it| jobs.contains(&it.author()));
            holders.extend(is_theirs.then_some(node));
        }
        Ok(holders)
    }

    /// New names for the jobs that the readers of logs have named after a table, such as `write_orders_3fa9c01b22de`.
    fn queries_named_for(
        &mut self,
        jobs: &BTreeSet<NodeId>,
        names: &BTreeSet<Node>,
        stand_in: &str,
    ) -> Result<BTreeMap<NodeId, String>> {
        let is_last_word = |word: &str| {
            names
                .iter()
                .any(|it| it.name().rsplit(['.', '/']).next().is_some_and(|it| it.eq_ignore_ascii_case(word)))
        };
        let mut renamed = BTreeMap::new();
        for &job in jobs {
            let node = self.names.name(job)?;
            if let Some((verb @ ("read" | "write"), rest)) = node.name().split_once('_')
                && let Some((word, digest)) = rest.rsplit_once('_')
                && digest.len() == 12
                && is_last_word(word)
            {
                renamed.insert(job, format!("{verb}_{stand_in}_{digest}"));
            } else if node
                .name()
                .strip_prefix("replace ")
                .is_some_and(|it| it.rsplit(['.', '/']).next().is_some_and(is_last_word))
            {
                renamed.insert(job, format!("replace {stand_in}/{}", job.0));
            }
        }
        Ok(renamed)
    }

    /// Whether any event is of this job, which is then no identity.
    fn is_reported(&mut self, job: NodeId) -> Result<bool> {
        let first = schema::Observation { node: job, ..schema::Observation::MIN };
        let observed = schema::OBSERVATIONS.open(self.txn()).first(first, |it| it.node == job)?;
        Ok(job.kind() == Kind::Job && observed.is_some())
    }

    /// The facets of some `jobs` and of those that have had an edge with some nodes: their own, and those of their runs,
    /// their other datasets, their routines and their logs.
    fn facets_near(&mut self, ids: &BTreeSet<NodeId>, jobs: &BTreeSet<NodeId>) -> Result<BTreeSet<BlobId>> {
        let claims = matching(&mut self.claims.table, |it| is_among(it, ids))?;
        let mut near = set_of(claims.iter().flat_map(|it| [it.claimant, it.source, it.target]));
        near.extend(jobs);
        let mut facets = BTreeSet::new();
        let mut namespaces = BTreeSet::new();
        for job in Vec::from_iter(near.iter().copied().filter(|it| it.kind() == Kind::Job)) {
            namespaces.insert(self.names.name(job)?.namespace().to_owned());
            near.extend(self.claims.of(job)?.iter().flat_map(|it| [it.source, it.target]));
            let mut next = RunRow { job, ..RunRow::MIN };
            while let Some(run) = self.runs.next_of_job(&mut next)? {
                for event in
                    self.runs.events.of_run(run.number)?.iter().filter(|it| it.run_detail != BlobId::NONE)
                {
                    facets.extend(&self.blobs.get::<RunDetail>(event.run_detail)?.facets);
                }
            }
        }
        facets.extend(self.facts_of_logs(&namespaces)?.iter().map(|it| it.body));
        let mut now = schema::OBSERVATIONS.open(self.txn());
        let mut past = schema::PAST_OBSERVATIONS.open(self.txn());
        let is_near = |node, series| {
            near.contains(&node)
                || schema::Observation::ROUTINES.contains(&series) && near.contains(&NodeId(series as u32))
        };
        facets.extend(matching(&mut now, |it| is_near(it.node, it.name))?.iter().map(|it| it.facet));
        facets.extend(matching(&mut past, |it| is_near(it.node, it.name))?.iter().map(|it| it.facet));
        Ok(facets)
    }

    /// A run that is left with no input would end none. So where one did, its job declares that it has none.
    fn keep_settlements(&mut self, own: &BTreeSet<NodeId>) -> Result<()> {
        for (writes, scope) in [(false, Scope::Inputs), (true, Scope::Outputs)] {
            let jobs =
                own.iter().map(|&id| self.runs.users(id, writes)).collect::<Result<Vec<_>>>()?.concat();
            for job in set_of(jobs.into_iter().filter(|job| job.kind() == Kind::Job)) {
                let mut next = RunRow { job, ..RunRow::MIN };
                let mut has_others = self.runs.has_summaries(job)?;
                while self.runs.habit(job)?.is_none()
                    && let Some(run) = self.runs.next_of_job(&mut next)?
                {
                    let whole = self.runs.whole(run.number, &mut self.blobs)?;
                    let side = if writes { &whole.outputs } else { &whole.inputs };
                    if side.iter().any(|id| !own.contains(id)) {
                        has_others = true;
                    } else if has_others
                        && !side.is_empty()
                        && !run.sealed
                        && run.outcome == EventType::Complete
                    {
                        let nothing = EdgeSet::new(Vec::new(), vec![scope], Vec::new());
                        self.declare_set(job, run.ended, FactKind::Declaration, &nothing)?;
                        has_others = false;
                    }
                }
            }
        }
        Ok(())
    }
}

fn is_among(claim: &schema::Claim, ids: &BTreeSet<NodeId>) -> bool {
    [claim.claimant, claim.source, claim.target].iter().any(|id| ids.contains(id))
}

fn matching<R: Record>(table: &mut Table<R>, fits: impl Fn(&R) -> bool) -> Result<Vec<R>> {
    table.all().filter(|row| row.as_ref().map_or(true, &fits)).collect()
}

/// Removes the records that fit, and gives them.
fn remove<R: Record>(mut table: Table<R>, fits: &dyn Fn(&R) -> bool) -> Result<Vec<R>> {
    let gone = matching(&mut table, fits)?;
    table.remove_all(gone.clone())?;
    table.flush().map(|()| gone)
}

/// Removes all that still refers to some nodes once their facts and claims are gone, and leaves them over for all commits.
fn purge(txn: &Txn, ids: &BTreeSet<NodeId>, blobs: &mut Blobs) -> Result<()> {
    let any = |nodes: &[NodeId]| nodes.iter().any(|id| ids.contains(id));
    for direction in Direction::BOTH {
        remove(schema::adjacency(direction).1.open(txn), &|it| any(&[it.node, it.peer, it.claimant]))?;
    }
    let is_own_spot =
        |series| schema::Observation::BLIND_SPOTS.contains(&series) && any(&[NodeId(series as u32)]);
    let mut released = Vec::new();
    released.extend(remove(schema::OBSERVATIONS.open(txn), &|it| any(&[it.node]))?.iter().map(|it| it.facet));
    released.extend(
        remove(schema::PAST_OBSERVATIONS.open(txn), &|it| any(&[it.node]) || is_own_spot(it.name))?
            .iter()
            .map(|it| it.facet),
    );
    released.extend(
        remove(schema::OVERRIDES.open(txn), &|it| any(&[it.source, it.target]))?.iter().map(|it| it.note),
    );
    released.extend(
        remove(schema::RENAMES.open(txn), &|it| any(&[it.from, it.to, it.job]))?
            .iter()
            .map(|it| it.inherited),
    );
    released.into_iter().for_each(|blob| blobs.drop_ref(blob));
    remove(schema::SYMLINKS.open(txn), &|it| any(&[it.node, it.other]))?;
    remove(schema::RELATIONS.open(txn), &|it| any(&[it.node, it.other]))?;
    remove(schema::COLUMNS.open(txn), &|it| any(&[it.dataset]))?;
    remove(schema::USES.open(txn), &|it| any(&[it.dataset, it.job]))?;
    remove(schema::SUMMARIES.open(txn), &|it| any(&[it.job]))?;
    remove(schema::HOLDS.open(txn), &|it| any(&[it.node]))?;
    remove(schema::DBT_NODES.open(txn), &|it| any(&[it.node]))?;
    remove(schema::DBT_JOBS.open(txn), &|it| any(&[it.job]))?;
    remove(schema::JOB_NODES.open(txn), &|it| any(&[it.job]))?;

    let mut relations = schema::RELATIONS.open(txn);
    let doubt = |&node| Relation {
        node,
        role: Role::Doubted,
        other: node,
        added: CommitId(0),
        removed: Relation::STANDS,
    };
    relations.extend(ids.iter().map(doubt).collect(), |_| ())?;
    relations.flush()?;

    let stays = |link: &Link| !any(&[link.source, link.target]);
    for key in blobs.keys()? {
        blobs.edit::<EdgeSet>(key, |set| set.links.retain(stays))?;
        blobs.edit::<Checkpoint>(key, |checkpoint| checkpoint.0.retain(|(link, _)| stays(link)))?;
        blobs.edit::<Plan>(key, |plan| {
            plan.0.retain(|_, node| !any(&node.own));
            plan.0.values_mut().for_each(|node| node.parents.retain(|&id| !any(&[id])));
        })?;
    }
    blobs.flush()
}

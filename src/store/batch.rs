//! Facts that are committed together.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::fold::Appends;
use super::handle::Store;
use crate::model::{
    Annotation, Commit, Edge, Element, Event, Interval, Kind, Manifest, NodeRef, Override, RetentionPolicy,
    Time,
};
use crate::query::Snapshot;
use crate::storage::schema::Head;
use crate::storage::{Engine, Graph, Txn};
use crate::write::{EdgeList, Intervals, Writer};
use crate::{Result, secrets};

/// Facts that are committed together or not at all. Dropping a batch discards it.
///
/// The order of facts, their division into batches and repeats of them make no difference to any
/// answer, except that a [property](Self::set_property) can be set anew. A fact or an override that is refused leaves
/// the batch as it was. After a fault of the store or the disk, every call on the batch fails.
#[must_use = "a batch is discarded unless it is committed"]
pub struct Batch {
    /// The error that broke the batch, in place of the writer.
    writer: Result<Writer>,
    /// Intervals that wait to be written in bulk, by source.
    stated: BTreeMap<String, Intervals>,
    /// With what lets it and its clones read.
    preview: Option<(Snapshot, Arc<()>)>,
    engine: Arc<Engine>,
    /// Nothing unless it can be committed.
    store: Option<Store>,
}

impl Batch {
    pub(super) fn new(writer: Writer, engine: Arc<Engine>) -> Self {
        Self { writer: Ok(writer), stated: BTreeMap::new(), preview: None, engine, store: None }
    }

    /// One that can be committed, whatever waits in the journal.
    pub(super) fn begin(store: &Store) -> Result<Self> {
        let writing = store.engine.write()?;
        let head = Head::read(writing.txn())?;
        let writer = Writer::holding(writing, head, &store.engine, store.shared.supplier.clone())?;
        let mut batch = Self { store: Some(store.clone()), ..Self::new(writer, store.engine.clone()) };
        batch.apply_todays_rules().map(|()| batch)
    }

    /// In a store of an earlier format, today's rules apply first, in a commit of their own.
    pub(super) fn apply_todays_rules(&mut self) -> Result<()> {
        if self.writer.as_ref().is_ok_and(Writer::has_old_rules) {
            self.with_writer(Writer::apply_todays_rules)?;
            self.read_scripts()?;
            self.with_writer(Writer::next_commit)?;
        }
        Ok(())
    }

    pub(crate) fn with_writer<T>(&mut self, action: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        self.preview = None;
        let writer = self.writer.as_mut().map_err(|error| error.clone())?;
        let result = action(writer)
            .and_then(|value| if writer.is_full() { writer.flush().map(|_| value) } else { Ok(value) });
        result.inspect_err(|error| self.writer = Err(error.clone()))
    }

    /// Records an event about a run, a job or a dataset.
    ///
    /// # Errors
    ///
    /// If a name or the run id is empty or too long.
    pub fn record(&mut self, event: &Event) -> Result<()> {
        event.validate()?;
        self.with_writer(|writer| writer.record(event))
    }

    /// Declares all of `source`'s edges, from `time` until its next declaration. Declarations at
    /// one instant unite. Edges that others claim are not affected.
    ///
    /// ```
    /// use lineagedb::{Edge, Node, Store};
    ///
    /// let store = Store::in_memory()?;
    /// let edge = |from, to| Edge::new(Node::dataset("db", from), Node::dataset("db", to));
    /// let mut batch = store.write()?;
    /// batch.declare("views", "2026-01-01".parse()?, [edge("orders", "revenue")])?;
    /// batch.declare("views", "2026-02-01".parse()?, [edge("payments", "revenue")])?;
    /// batch.commit()?;
    ///
    /// let snapshot = store.snapshot()?;
    /// let orders = snapshot.find("orders")?;
    /// assert_eq!(snapshot.at("2026-01-15".parse()?).downstream(orders).run()?.len(), 1);
    /// assert!(snapshot.at("2026-02-15".parse()?).downstream(orders).run()?.is_empty());
    /// # Ok::<(), lineagedb::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a name is empty or too long.
    pub fn declare(
        &mut self,
        source: &str,
        time: Time,
        edges: impl IntoIterator<Item: Borrow<Edge>>,
    ) -> Result<()> {
        validate_source(source)?;
        let mut list = EdgeList::default();
        for edge in edges {
            let Edge { source, target, label, .. } = edge.borrow();
            list.push(source.as_ref(), target.as_ref(), *label, Interval::ALWAYS)?;
        }
        self.with_writer(|writer| writer.declare(source, time, &list, true))
    }

    /// States that `edge` holds for `interval`, on the word of `source`.
    ///
    /// Of a source's intervals for one edge with the same start, the one that ends first wins. So
    /// to close an open interval, state it again with its end.
    ///
    /// # Errors
    ///
    /// If a name is empty or too long.
    pub fn claim(&mut self, source: &str, edge: &Edge, interval: Interval) -> Result<()> {
        validate_source(source)?;
        self.state(source, |list| list.push(edge.source.as_ref(), edge.target.as_ref(), edge.label, interval))
    }

    /// Gives a key of a node or an edge a value for `interval`, on the word of `source`. That is no mention of the node, so
    /// one that was dropped stays so.
    ///
    /// Each source has values of its own. Of one source's values for a key, the one that starts last counts while it lasts,
    /// and of those with the same start the one that was set last. So to end a value, set it again with its end, or set an
    /// empty one. A node's `tags` and `owners` are lists with commas between, which add to those that others give it.
    ///
    /// ```
    /// use lineagedb::{Interval, Node, Store};
    ///
    /// let store = Store::in_memory()?;
    /// let mut batch = store.write()?;
    /// let users = Node::dataset("db", "users");
    /// batch.set_property("scanner", users.clone().with_column("email"), "tags", "pii", Interval::ALWAYS)?;
    /// batch.set_property("catalog", users, "tags", "gold, tier=1", Interval::ALWAYS)?;
    /// let snapshot = batch.snapshot()?;
    /// assert_eq!(snapshot.now().tags(snapshot.find("users")?)?.len(), 3);
    /// # Ok::<(), lineagedb::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a name or the key is empty or too long, or the value takes over 1 MiB.
    pub fn set_property(
        &mut self,
        source: &str,
        of: impl Into<Element>,
        key: &str,
        value: &str,
        interval: Interval,
    ) -> Result<()> {
        validate_source(source)?;
        let annotation = Annotation::new(of.into(), key, value, interval)?;
        self.with_writer(|writer| writer.annotate(source, &[annotation]))
    }

    /// Lets `add` put intervals among those of `source` that wait.
    pub(crate) fn state(
        &mut self,
        source: &str,
        add: impl FnOnce(&mut Intervals) -> Result<()>,
    ) -> Result<()> {
        // Fails if the batch is broken, and drops its preview.
        self.with_writer(|_| Ok(()))?;
        let list = self.stated.entry(source.into()).or_insert_with(|| Intervals::new(&self.engine));
        if let Err(error) = add(list) {
            // An empty list would still make a node of its source.
            self.stated.retain(|_, list| list.len() > 0);
            return Err(error);
        }
        if list.is_full() { self.write_stated() } else { Ok(()) }
    }

    /// Records a dbt manifest: its edges, what it says of its datasets, and its corrections to the
    /// events of its project.
    ///
    /// # Errors
    ///
    /// If it has no time, or its project's name is empty.
    pub fn record_manifest(&mut self, manifest: &Manifest) -> Result<()> {
        let time = manifest.validate()?;
        self.with_writer(|writer| writer.record_manifest(manifest, time))
    }

    /// Takes back the manifests of a dbt project, as if they had never been loaded: all of them or those of one
    /// instant, and under one namespace or any. Gives their times. Earlier commits still have them.
    ///
    /// # Errors
    ///
    /// [`Compacted`](crate::ErrorKind::Compacted) if one is from a time that is forgotten.
    pub fn unload(&mut self, project: &str, at: Option<Time>, namespace: Option<&str>) -> Result<Vec<Time>> {
        let project = self.snapshot()?.id(NodeRef::new(Kind::Source, "", &secrets::name(project)))?;
        let namespace = namespace.map(secrets::name);
        let Some(project) = project else { return Ok(Vec::new()) };
        self.with_writer(|writer| {
            writer.make_scripts_stale()?;
            writer.unload_manifests(project, at, namespace.as_deref(), true)
        })?
    }

    /// Makes a correction by hand, with a note that says why, and gives its id. If the same one
    /// stands already, nothing changes and that one's id is given.
    ///
    /// ```
    /// # use lineagedb::{Store, formats::{Ingest, Input}};
    /// # let store = Store::in_memory()?;
    /// # Ingest::new(&store).run(Input::find("examples/retail")?)?;
    /// use lineagedb::admin::Override;
    /// use lineagedb::{Node, Time};
    ///
    /// let mut batch = store.write()?;
    /// let job = Node::job("airflow", "score_churn");
    /// batch.apply(&Override::retire(job, "2026-04-01".parse()?), "switched off")?;
    /// let snapshot = batch.snapshot()?;
    /// assert!(snapshot.at(Time::now()).upstream(snapshot.find("churn_scores")?).run()?.is_empty());
    /// # Ok::<(), lineagedb::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a node is of the wrong kind, a name is empty or too long, or the interval is empty.
    /// [`Compacted`](crate::ErrorKind::Compacted) if it retires a job before the horizon.
    pub fn apply(&mut self, action: &Override, note: &str) -> Result<u64> {
        action.validate()?;
        if matches!(action, Override::Alias { .. } | Override::Split { .. }) {
            self.with_writer(Writer::make_scripts_stale)?;
        }
        self.with_writer(|writer| writer.apply(action, note))?
    }

    /// Takes an override back, for all of its time. It stays in [`Snapshot::overrides`].
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound) if there is no such override, and
    /// [`Compacted`](crate::ErrorKind::Compacted) if it is a retirement from before the horizon.
    pub fn revoke(&mut self, id: u64) -> Result<()> {
        self.with_writer(|writer| writer.make_scripts_stale().and_then(|()| writer.revoke(id)))?
    }

    /// Removes one namespace's rule from the [stored policy](Snapshot::retention_policy), or with `None` all of
    /// the policy, and says whether there was anything to remove. Holds and the archive stay, and no horizon moves back.
    ///
    /// From the next compaction on, the namespace keeps only as much as the others.
    pub fn clear_retention(&mut self, namespace: Option<&str>) -> Result<bool> {
        self.with_writer(|writer| {
            writer.change_policy(|policy| match namespace {
                Some(namespace) => _ = policy.namespaces.remove(&*secrets::name(namespace)),
                None => {
                    *policy = RetentionPolicy { archive: policy.archive.take(), ..RetentionPolicy::default() }
                }
            })
        })
    }

    /// How many of its events and declarations are not kept, because they are dated before a
    /// [horizon](crate::Retention). Such an event still adds the edges that are new.
    pub fn expired(&self) -> u64 {
        self.writer.as_ref().map_or(0, |writer| writer.expired)
    }

    /// Says what the facts from now on are loaded as, so that they can be taken back together.
    pub(crate) fn set_source(&mut self, source: Option<&str>) -> Result<()> {
        self.with_writer(|writer| {
            writer.set_source(source);
            Ok(())
        })
    }

    /// Whether another writer waits for this batch to end.
    pub(crate) fn is_awaited(&self) -> bool {
        self.engine.is_awaited()
    }

    pub(crate) fn waiting_edges(&self) -> u64 {
        self.stated.values().map(|list| list.len() as u64).sum()
    }

    fn write_stated(&mut self) -> Result<()> {
        let mut stated = std::mem::take(&mut self.stated).into_iter();
        self.with_writer(|writer| stated.try_for_each(|(source, list)| writer.state(&source, list)))
    }

    /// The store as it would stand if this batch were committed now. Nobody else sees that yet,
    /// and the ids of new nodes mean nothing if the batch is dropped. A clone of it, or a snapshot that is
    /// made from it, fails from the batch's next call on if it has to read the store.
    pub fn snapshot(&mut self) -> Result<&Snapshot> {
        self.write_stated()?;
        let (head, txn) = self.with_writer(|writer| Ok((writer.flush()?, writer.txn().clone())))?;
        let lease = Arc::new(());
        let snapshot = self.shown(head, txn.lent(&lease));
        Ok(&self.preview.insert((snapshot, lease)).0)
    }

    pub(super) fn shown(&self, head: Head, txn: Txn) -> Snapshot {
        let graph = Graph::apart(txn, &head.commit, self.engine.options.block_budget());
        Snapshot::new(head, graph, self.engine.clone())
    }

    /// Does what its facts leave to the end.
    pub(super) fn work_off(&mut self) -> Result<()> {
        self.write_stated()?;
        self.with_writer(Writer::merge_results)?;
        self.read_scripts().map(drop)
    }

    /// Makes the batch durable and visible.
    ///
    /// # Errors
    ///
    /// If the store cannot be written. The batch is then there whole or not at all; as repeats are
    /// harmless, open the store again and write it again. A [draft](Snapshot::draft) cannot be committed.
    pub fn commit(mut self) -> Result<Commit> {
        self.work_off()?;
        let writer = self.writer?;
        let has_residue = writer.has_residue();
        let commit = writer.commit()?;
        if let Some(store) = &self.store {
            if has_residue {
                store.leave_residue();
            }
            store.fold_what_waits();
        }
        Ok(commit)
    }
}

pub(crate) fn validate_source(name: &str) -> Result<()> {
    NodeRef::new(Kind::Source, "", name).validate()
}

impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch").finish_non_exhaustive()
    }
}

impl Store {
    /// Starts a batch. One is open at a time, across all threads and processes, so this waits. It has all that was
    /// [recorded](Self::record) before.
    ///
    /// # Errors
    ///
    /// [`Busy`](crate::ErrorKind::Busy) after [`Options::busy_timeout`](crate::Options::busy_timeout), or
    /// [`ReadOnly`](crate::ErrorKind::ReadOnly).
    pub fn write(&self) -> Result<Batch> {
        self.fold_journal(Appends::Wait)?;
        Batch::begin(self)
    }
}

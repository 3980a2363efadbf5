//! The methods of [`Snapshot`], by topic. Each hands its work to the module of that topic.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{
    Commit, CommitId, Interval, Kind, Label, Manifest, Node, NodeId, NodeRef, Note, OverrideRecord,
    Partition, RetentionPolicy, Run, Time,
};
use crate::query::catalog::{
    column_names, columns, describe, every_name, glob, holds, identities, lookup, overrides, projects,
    spellings, sql, stats,
};
use crate::query::history::{commits, edges};
use crate::query::runs::{list, partition_logs};
use crate::query::view::{Mode, View, record_time, snapshot, within};
use crate::query::{
    ColumnLineage, Description, EdgeChange, EdgeRevision, EventQuery, NodeQuery, RunQuery, Snapshot, Stats,
    doubts,
};
use crate::storage::schema::Counts;
use crate::storage::{Pinned, read_policy};
use crate::{Cancel, Error, Naming, NodeSet, Result};

impl Snapshot {
    // The graph at a time

    #[inline]
    fn view(&self, mode: Mode, window: Interval) -> View<'_> {
        View { snapshot: self, mode, window, avoid: Label::DIRECT, cancel: None }
    }

    /// The graph as it was at `time`: a path counts if all its edges held then.
    #[inline]
    pub fn at(&self, time: Time) -> View<'_> {
        self.view(Mode::At, Interval::instant(time))
    }

    /// The graph as it is now, by the system clock.
    pub fn now(&self) -> View<'_> {
        self.at(Time::now())
    }

    /// The graph over a window: a path counts if all its edges held together at some instant of it.
    /// Answers give those instants as [`Reached::intervals`](crate::query::Reached::intervals).
    #[inline]
    pub fn during(&self, window: Interval) -> View<'_> {
        self.view(Mode::During, window)
    }

    /// Where data could have gone in a window: a path counts if it can be walked in time order,
    /// waiting in datasets but never in jobs. Answers give [`Reached::time`](crate::query::Reached::time).
    ///
    /// ```
    /// use lineagedb::{Edge, Interval, Node, Store, Time};
    ///
    /// let span = |from, to| Interval::new(Time::from_seconds(from), Time::from_seconds(to));
    /// let edge = |from, to| Edge::new(Node::dataset("db", from), Node::dataset("db", to));
    /// let store = Store::in_memory()?;
    /// let mut batch = store.write()?;
    /// batch.claim("edges", &edge("a", "b"), span(0, 2)?)?;
    /// batch.claim("edges", &edge("b", "c"), span(5, 7)?)?;
    ///
    /// let snapshot = batch.snapshot()?;
    /// let a = snapshot.find("a")?;
    /// assert_eq!(snapshot.during(span(0, 10)?).downstream(a).run()?.len(), 1);
    /// assert_eq!(snapshot.flow(span(0, 10)?).downstream(a).run()?.len(), 2);
    /// # Ok::<(), lineagedb::Error>(())
    /// ```
    #[inline]
    pub fn flow(&self, window: Interval) -> View<'_> {
        self.view(Mode::Flow, window)
    }

    // A part of the graph

    /// The same snapshot as if it had only these datasets and jobs, with their columns, aliases and identities. Use it
    /// to serve one tenant.
    ///
    /// No question to it names another node, or passes through one: not a traversal, a lookup, a suggestion, a note, a run
    /// or an event. An edge is there if both of its ends are, and so is a job or a source that claims it. A facet that
    /// ties a node to a hidden one is left out, and so are vendors' own facets, which may. A node's own free text, such as
    /// its SQL, is shown as it was sent, and so are the names of sources, the naming rules and the log of commits. It cannot be
    /// exported or [drafted](Self::draft) on.
    ///
    /// This takes time in proportion to the set. Make the set from the same snapshot, so that it has the latest nodes.
    ///
    /// ```
    /// # use lineagedb::{Store, formats::{Ingest, Input}};
    /// # let store = Store::in_memory()?;
    /// # Ingest::new(&store).run(Input::find("examples/retail")?)?;
    /// let snapshot = store.snapshot()?;
    /// let tenant = snapshot.within(&snapshot.nodes().namespace("snowflake://retail").namespace("airflow").set()?)?;
    /// assert!(tenant.find("staging.orders").is_ok());
    /// assert!(tenant.find("shop.public.orders").is_err());
    /// # Ok::<(), lineagedb::Error>(())
    /// ```
    pub fn within(&self, nodes: &NodeSet) -> Result<Self> {
        within::within(self, nodes)
    }

    // Names and ids

    /// Starts a question about which nodes there are.
    pub fn nodes(&self) -> NodeQuery<'_> {
        NodeQuery::new(self)
    }

    /// A node and, if it is a job whose flows are apart, the *identity* that it has in the graph for each output. Those
    /// have the job's edges.
    pub fn identities(&self, node: NodeId) -> Result<Vec<NodeId>> {
        identities::with_identities(self, self.graph.pin().resolve(node)?)
    }

    /// The node that `text` means.
    ///
    /// The text is tried as a whole name, then as DataHub's URN, then as `namespace/name`, then as a dbt `unique_id`,
    /// then as the end of a dotted name, and then as the naming rules spell it. Aliases count. `dataset:` or `job:` in
    /// front tells two apart that differ in nothing else, and `#column` behind gives a column.
    ///
    /// ```
    /// # use lineagedb::{Dataset, Event, Store, Time};
    /// # let store = Store::in_memory()?;
    /// # let mut batch = store.write()?;
    /// # batch.record(&Event::dataset(Dataset::new("db", "shop.analytics.orders"), Time::now()))?;
    /// # batch.commit()?;
    /// let snapshot = store.snapshot()?;
    /// assert_eq!(snapshot.find("orders")?, snapshot.find("db/shop.analytics.orders")?);
    /// # Ok::<(), lineagedb::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Ambiguous`](crate::ErrorKind::Ambiguous) with the matches as [`Error::candidates`], or
    /// [`NotFound`](crate::ErrorKind::NotFound) with near names.
    pub fn find(&self, text: &str) -> Result<NodeId> {
        lookup::find(self, text)
    }

    /// Up to `limit` datasets and jobs whose `namespace/name` holds every word of `text`, in any
    /// case. The closest come first, and of those alike, the ones that have not been dropped or left dbt.
    pub fn search(&self, text: &str, limit: usize) -> Result<Vec<Node>> {
        lookup::search(self, text, limit)
    }

    /// The id of the node with exactly this name or alias, if the store has it. A column is found under
    /// any name of its dataset, and either under any name that the naming rules make its own.
    pub fn id<'a>(&self, node: impl Into<NodeRef<'a>>) -> Result<Option<NodeId>> {
        spellings::id(self, node)
    }

    /// The node with this id, by the name under which it is listed.
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound) if this snapshot has no such id.
    pub fn node(&self, id: NodeId) -> Result<Node> {
        snapshot::node(self, id)
    }

    /// The columns of a dataset that lineage has ever named, in order. [`describe`](Self::describe) has its schema.
    pub fn columns(&self, dataset: NodeId) -> Result<Vec<Node>> {
        columns::columns(self, dataset)
    }

    /// The pairs of names that symlinks or naming rules join into a dataset, in order.
    /// [`Override::Split`](crate::model::Override::Split) takes one of them.
    pub fn symlinks(&self, dataset: NodeId) -> Result<Vec<[Node; 2]>> {
        overrides::symlinks(self, dataset)
    }

    /// The namespaces of the datasets, of the jobs, or with `None` of both, in order. This reads every name.
    pub fn namespaces(&self, kind: impl Into<Option<Kind>>) -> Result<Vec<String>> {
        stats::namespaces(self, kind)
    }

    /// The naming rules. See [`Batch::set_naming`](crate::Batch::set_naming).
    pub fn naming(&self) -> Result<&Naming> {
        snapshot::naming(self)
    }

    // What is known of a node

    /// What the store knows of a node as of `time`. A column gets its dataset's description, with
    /// the schema and the tags narrowed to it.
    pub fn describe(&self, node: NodeId, time: Time) -> Result<Description> {
        describe::describe(self, node, time)
    }

    /// Each time that an edge into or out of `node` began or ended, in order, after any
    /// [forgotten time](Self::forgotten_before).
    pub fn history(&self, node: NodeId) -> Result<Vec<EdgeChange>> {
        edges::history(self, node)
    }

    // Runs

    /// Starts a question about runs. With no option set, it lists all.
    pub fn runs(&self) -> RunQuery<'_> {
        list::runs(self)
    }

    /// The runs with this id, by start. There is usually one, but each job has ids of its own.
    pub fn runs_with_id(&self, id: &str) -> Result<Vec<Run>> {
        list::runs_with_id(self, id)
    }

    /// The runs that name the run with this id as their parent, by start.
    pub fn child_runs(&self, id: &str) -> Result<Vec<Run>> {
        list::child_runs(self, id)
    }

    /// Starts a question about the events that the store holds.
    pub fn events(&self) -> EventQuery<'_> {
        EventQuery::new(self)
    }

    // Commits

    /// The last commit that this snapshot includes.
    pub fn commit(&self) -> Commit {
        self.last_commit
    }

    /// How many events it has beyond that commit. They were [recorded](crate::Store::record), and wait for their fold.
    pub fn uncommitted(&self) -> u64 {
        self.uncommitted
    }

    /// The graph as it stood after `commit`. Later facts never change its answers.
    ///
    /// It decodes blocks of its own, so keep it for as long as you have questions for it.
    ///
    /// ```
    /// use lineagedb::{Edge, Interval, Node, Store};
    ///
    /// let store = Store::in_memory()?;
    /// for target in ["revenue", "export"] {
    ///     let mut batch = store.write()?;
    ///     let edge = Edge::new(Node::dataset("db", "orders"), Node::dataset("db", target));
    ///     batch.claim("edges", &edge, Interval::ALWAYS)?;
    ///     batch.commit()?;
    /// }
    /// let then = store.snapshot()?.known_at(1.into())?;
    /// assert_eq!(then.now().downstream(then.find("orders")?).run()?.len(), 1);
    /// # Ok::<(), lineagedb::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`NotFound`](crate::ErrorKind::NotFound) if the commit is later than this snapshot, and
    /// [`Compacted`](crate::ErrorKind::Compacted) if it is forgotten.
    pub fn known_at(&self, commit: CommitId) -> Result<Self> {
        record_time::known_at(self, commit)
    }

    /// The last commit made by `time`. Before the first, that is commit 0: the empty store.
    pub fn commit_at(&self, time: Time) -> Result<CommitId> {
        record_time::commit_at(self, time)
    }

    /// Up to `limit` commits, from this snapshot's backwards. To go on, ask the snapshot
    /// [`known_at`](Self::known_at) an earlier one.
    pub fn log(&self, limit: usize) -> Result<Vec<Commit>> {
        record_time::log(self, limit)
    }

    /// The edges that `commit` made, ended or moved in time, in order. One small event can stand for millions, so it stops
    /// soon after it has more than `limit`.
    ///
    /// # Errors
    /// As for [`known_at`](Self::known_at), with that commit and the one before.
    pub fn changes(&self, commit: CommitId, limit: usize) -> Result<Vec<EdgeRevision>> {
        commits::revisions(self, commit, limit, &Cancel::new())
    }

    // The store as a whole

    /// Counts what the store holds. This reads every name and every edge.
    pub fn stats(&self) -> Result<Stats> {
        stats::stats(self)
    }

    /// Every override, with those that were taken back, in the order in which they were made.
    pub fn overrides(&self) -> Result<Vec<OverrideRecord>> {
        overrides::overrides(self)
    }

    // Retention

    /// The rules that [compactions](crate::Retention) have stored. [`Batch::clear_retention`](crate::Batch::clear_retention)
    /// removes them.
    pub fn retention_policy(&self) -> Result<RetentionPolicy> {
        self.require_whole("the retention policy")?;
        read_policy(&self.graph.txn, &self.head)
    }

    /// The jobs and datasets that are [held](crate::Retention::hold), in order.
    pub fn holds(&self) -> Result<Vec<Node>> {
        holds::holds(self)
    }

    /// The latest horizon that compaction has had, in any namespace.
    pub fn compacted_before(&self) -> Option<Time> {
        Interval::since(self.head.compacted).start()
    }

    /// The time before which history is [forgotten](crate::Retention::forget_before), if any is.
    pub fn forgotten_before(&self) -> Option<Time> {
        Interval::since(self.head.forgotten).start()
    }
}

// For the rest of the crate.
impl Snapshot {
    pub(crate) fn column(&self, dataset: NodeId, name: &str, time: Time) -> Result<Option<NodeId>> {
        columns::column(self, dataset, name, time)
    }

    pub(crate) fn glob(&self, pattern: &str) -> Result<NodeSet> {
        glob::glob(self, pattern)
    }

    pub(crate) fn hold_ids(&self) -> Result<BTreeSet<NodeId>> {
        holds::hold_ids(self)
    }

    pub(crate) fn flow_of(&self, node: NodeId) -> Result<Option<(NodeId, NodeId)>> {
        identities::flow_of(self, node)
    }

    pub(crate) fn dataset_named(&self, text: &str) -> Result<Option<NodeId>> {
        identities::dataset_named(self, text)
    }

    pub(crate) fn jobs_with_habits(&self) -> Result<&BTreeSet<NodeId>> {
        snapshot::jobs_with_habits(self)
    }

    pub(crate) fn search_until(
        &self,
        text: &str,
        limit: usize,
        cancel: &Cancel,
    ) -> Result<Vec<(bool, Node)>> {
        lookup::search_until(self, text, limit, cancel)
    }

    pub(crate) fn search_columns(&self, text: &str, time: Time, cancel: &Cancel) -> Result<Vec<Node>> {
        column_names::search_columns(self, text, time, cancel)
    }

    pub(crate) fn ambiguous(&self, text: &str, ids: &[NodeId]) -> Result<Error> {
        lookup::ambiguous(self, text, ids)
    }

    pub(crate) fn each_name(&self, visit: impl FnMut(NodeId, NodeRef<'_>)) -> Result<()> {
        every_name::each_name(self, visit)
    }

    pub(crate) fn projects(&self) -> Result<BTreeMap<String, Vec<Time>>> {
        projects::projects(self)
    }

    pub(crate) fn note_overlap(&self, manifest: &Manifest) -> Result<Vec<Note>> {
        projects::note_overlap(self, manifest)
    }

    #[inline]
    pub(crate) fn is_left_over(&self, pinned: &Pinned<'_>, id: NodeId) -> Result<bool> {
        spellings::is_left_over(self, pinned, id)
    }

    pub(crate) fn unlisted(&self) -> Result<NodeSet> {
        spellings::unlisted(self)
    }

    pub(crate) fn partition_named(&self, text: &str, dataset: NodeId) -> Result<Partition> {
        lookup::partition_named(self, text, dataset)
    }

    pub(crate) fn column_lineage(&self, column: NodeId, time: Time) -> Result<Vec<ColumnLineage>> {
        sql::column_lineage(self, column, time)
    }

    pub(crate) fn sql_doubts(&self, table: NodeId, time: Time) -> Result<Vec<(Node, String)>> {
        sql::sql_doubts(self, table, time)
    }

    pub(crate) fn stats_until(&self, cancel: &Cancel) -> Result<Stats> {
        stats::stats_until(self, cancel)
    }

    pub(crate) fn note_load(&self, before: Counts, jobs: impl Iterator<Item = NodeId>) -> Result<Vec<Note>> {
        doubts::note_load(self, before, jobs)
    }

    pub(crate) fn revisions(
        &self,
        commit: CommitId,
        limit: usize,
        cancel: &Cancel,
    ) -> Result<Vec<EdgeRevision>> {
        commits::revisions(self, commit, limit, cancel)
    }

    pub(crate) fn first_run(&self) -> Result<Option<Time>> {
        list::first_run(self)
    }

    pub(crate) fn latest_runs(&self, node: NodeId, time: Time) -> Result<Vec<Run>> {
        list::latest_runs(self, node, time)
    }

    pub(crate) fn note_unnamed(&self, dataset: NodeId, partition: &Partition) -> Result<Option<Note>> {
        partition_logs::note_unnamed(self, dataset, partition)
    }

    pub(crate) fn note_set_aside(&self) -> Option<Note> {
        snapshot::note_set_aside(self)
    }
}

//! The methods of [`View`], by topic. Each hands its work to the module of that topic.

use std::ops::RangeInclusive;

use crate::Result;
use crate::model::{Direction, Facet, Interval, Label, Node, NodeId, Partition, Property, Run, Tag, Time};
use crate::query::catalog::{coverage, dbt_nodes, describe, failed_tests, glob, nodes, properties, unseen};
use crate::query::runs::{taint, trace, versions};
use crate::query::traverse::{builder, path, reach_cache, select, top};
use crate::query::view::{NodeSet, edges};
use crate::query::{
    Cancel, Coverage, EdgeRef, FailedTest, Finding, LastRun, Page, Paging, Path, Query, Ranked, Taint, Trace,
    Unknowns, UnseenJob, Version, View, WhyQuery, Writes, doctor, doubts,
};

impl<'a> View<'a> {
    // Narrowing a view

    /// Leaves out edges with this label: [`Label::INDIRECT`] to follow values only, or
    /// [`Label::MASKED`] to follow personal data until it is masked. [`Label::DIRECT`] is the lack of a
    /// label, and leaves out nothing.
    pub fn avoid(self, label: Label) -> Self {
        Self { avoid: self.avoid | label, ..self }
    }

    /// Lets `cancel` stop this view's questions. An [`Answer`](crate::Answer) then has what was
    /// found so far and says that it is cut. Other results would mislead, so those questions fail
    /// with [`Cancelled`](crate::ErrorKind::Cancelled).
    pub fn cancel_on(self, cancel: &'a Cancel) -> Self {
        Self { cancel: Some(cancel), ..self }
    }

    // Following edges

    /// The edges into a node or out of it, in any order. Over a window, an edge that ended and returned comes once for
    /// each interval.
    ///
    /// ```
    /// # use lineagedb::{Direction, Store, formats::{Ingest, Input}};
    /// # let store = Store::in_memory()?;
    /// # Ingest::new(&store).run(Input::find("examples/retail")?)?;
    /// let snapshot = store.snapshot()?;
    /// let writers = snapshot.now().edges(snapshot.find("staging.orders")?, Direction::Upstream)?;
    /// assert_eq!(snapshot.node(writers[0].peer)?.name(), "load_orders");
    /// assert_eq!(writers[0].claimants()?[0].name(), "load_orders");
    /// # Ok::<(), lineagedb::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the node is not in this snapshot, or the view reaches into forgotten time.
    #[inline]
    pub fn edges(self, node: NodeId, direction: Direction) -> Result<Vec<EdgeRef<'a>>> {
        edges::edges(self, node, direction)
    }

    /// The datasets that a job reads, upstream, or writes, downstream. Unlike its [`edges`](Self::edges), this has those of
    /// its identities, and those between which it claims an edge that passes it by.
    pub fn datasets_of(self, job: NodeId, direction: Direction) -> Result<NodeSet> {
        edges::datasets_of(self, job, direction)
    }

    /// Starts a question about what `starts` feed. Give one id or many.
    #[inline]
    pub fn downstream(self, starts: impl IntoIterator<Item = NodeId>) -> Query<'a> {
        self.traverse(Direction::Downstream, starts)
    }

    /// Starts a question about what feeds `starts`.
    #[inline]
    pub fn upstream(self, starts: impl IntoIterator<Item = NodeId>) -> Query<'a> {
        self.traverse(Direction::Upstream, starts)
    }

    /// Starts a question in either direction.
    #[inline]
    pub fn traverse(self, direction: Direction, starts: impl IntoIterator<Item = NodeId>) -> Query<'a> {
        builder::traverse(self, direction, starts)
    }

    /// Starts a question about everything on any path from `from` to `to`, without those two.
    /// Depths count from `from`. The cost does not depend on how many paths there are.
    pub fn between(self, from: NodeId, to: NodeId) -> Query<'a> {
        builder::between(self, from, to)
    }

    /// Whether `to` is downstream of `from`. At an instant, further tests from the same node are
    /// [served from a kept set](Query::set).
    pub fn reaches(self, from: NodeId, to: NodeId) -> Result<bool> {
        reach_cache::reaches(self, from, to)
    }

    /// One shortest path from `from` to `to`, if there is any. Over a window, it is the earliest of
    /// the shortest. Other ties go by name.
    ///
    /// ```
    /// # use lineagedb::{Store, formats::{Ingest, Input}};
    /// # let store = Store::in_memory()?;
    /// # Ingest::new(&store).run(Input::find("examples/retail")?)?;
    /// let snapshot = store.snapshot()?;
    /// let (orders, report) = (snapshot.find("staging.orders")?, snapshot.find("revenue_overview")?);
    /// let path = snapshot.at("2026-03-04".parse()?).path(orders, report)?;
    /// assert_eq!(path.map(|path| path.hops), Some(2));
    /// # Ok::<(), lineagedb::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If an end is not in this snapshot, or the question is cancelled.
    pub fn path(self, from: NodeId, to: NodeId) -> Result<Option<Path>> {
        path::path(self, from, to)
    }

    /// The `count` datasets with the most datasets downstream, of those that have any. Ties go by
    /// name. Takes about 100 bytes of memory for each node, beyond the budget.
    ///
    /// # Errors
    ///
    /// If the view is of a window, or the question is cancelled.
    pub fn top(self, count: usize) -> Result<Vec<Ranked>> {
        top::top(self, count)
    }

    // Choosing nodes

    /// Every dataset and job that the snapshot knows, whether or not it has an edge in this view.
    pub fn all(self) -> Result<NodeSet> {
        glob::all(self)
    }

    /// The nodes that `expression` selects, in dbt's syntax. As in dbt, the named nodes are included.
    ///
    /// | Write | For |
    /// |---|---|
    /// | `+a`, `a+` | `a` and all that is upstream, or downstream |
    /// | `2+a+1` | The same, to that many hops |
    /// | `@a` | `a+`, and all that is upstream of any of it |
    /// | `a b`, `a,b` | Union, and intersection, which binds tighter |
    /// | `staging.*` | Every name that fits; `*` is any text |
    /// | `tag:pii`, `owner:finance` | Every node with that tag or owner; a tag may have `*` |
    /// | `source:shop`, `exposure:`, `path:`, `package:`, `config.materialized:`, `resource_type:`, `version:` | As in dbt, from the manifests |
    /// | `"a b"+` | A name that holds one of these characters |
    ///
    /// Names are found as by [`Snapshot::find`](crate::Snapshot::find). Over a window, a node is
    /// selected if it is at some instant; for a flow, the operators combine each term's whole answer.
    ///
    /// ```
    /// # use lineagedb::{Store, formats::{Ingest, Input}};
    /// # let store = Store::in_memory()?;
    /// # Ingest::new(&store).run(Input::find("examples/retail")?)?;
    /// let snapshot = store.snapshot()?;
    /// let on_the_way = snapshot.now().select("tag:pii+,+customer_health")?;
    /// assert!(on_the_way.contains(snapshot.find("marts.customer_orders")?));
    /// # Ok::<(), lineagedb::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the expression is malformed, a name does not stand for one node, or the question is
    /// cancelled.
    pub fn select(self, expression: &str) -> Result<NodeSet> {
        select::select(self, expression)
    }

    /// As [`select`](Self::select), less what `exclude` selects, which may be nothing.
    pub fn select_except(self, expression: &str, exclude: &str) -> Result<NodeSet> {
        select::select_except(self, expression, exclude)
    }

    /// What `expression` may select too, by [possible edges](crate::Answer::unknowns), less what `exclude` selects.
    pub fn select_unknowns(self, expression: &str, exclude: Option<&str>) -> Result<Unknowns> {
        select::select_unknowns(self, expression, exclude)
    }

    /// Starts a question whose answer is just these nodes, at depth 0: for their names, to filter
    /// them, or for the subgraph that they span.
    pub fn list(self, nodes: &NodeSet) -> Query<'a> {
        builder::list(self, nodes)
    }

    /// The nodes that have a property with this key at any time of the view. A dataset counts for its columns.
    pub fn with_property(self, key: &str) -> Result<NodeSet> {
        properties::holders(self, key)
    }

    // What is known of a node

    /// The [properties](crate::Batch::set_property) that a node has at any time of the view, by column, key and source. A
    /// dataset has its columns' too.
    pub fn properties(self, node: NodeId) -> Result<Vec<Property>> {
        properties::of_node(self, node)
    }

    /// For each of some nodes, the first and the last time up to the end of the view at which a fact mentioned it or an
    /// edge of it began. An edge that has always held gives no time.
    pub fn seen(self, nodes: impl IntoIterator<Item = NodeId>) -> Result<Vec<Option<RangeInclusive<Time>>>> {
        nodes::seen(self, &mut nodes.into_iter())
    }

    /// Some nodes, by the facet of this name that each has at the end of the view, or by their lack of one. That is far
    /// quicker than to describe each.
    pub fn by_facet(
        self,
        nodes: impl IntoIterator<Item = NodeId>,
        name: &str,
    ) -> Result<Vec<(Option<Facet>, Vec<NodeId>)>> {
        nodes::by_facet(self, &mut nodes.into_iter(), name)
    }

    /// What the jobs that test a dataset said last, up to the end of the view: each one's `dataQualityAssertions` facet.
    pub fn assertions(self, dataset: NodeId) -> Result<Vec<Facet>> {
        failed_tests::assertions(self, dataset)
    }

    /// The tags that a node has at any time of the view, in order. A dataset has its columns' tags too.
    pub fn tags(self, node: NodeId) -> Result<Vec<Tag>> {
        describe::tags(self, node)
    }

    // Following runs

    /// The versions that a dataset has had by the end of the view, the latest first: one for each run that wrote it and
    /// completed. Compaction removes them with their runs.
    ///
    /// # Errors
    /// If the node is not a dataset, and as for [`RunQuery::run`](crate::query::RunQuery::run).
    pub fn versions(self, dataset: NodeId, paging: &Paging) -> Result<Page<Version>> {
        versions::versions(self, dataset, paging)
    }

    /// How each of some jobs stood at the end of the view, for those that had had a run. That is far quicker than reading
    /// the runs.
    pub fn last_runs(self, jobs: impl IntoIterator<Item = NodeId>) -> Result<Vec<LastRun>> {
        versions::last_runs(self, &mut jobs.into_iter())
    }

    /// Those of some jobs whose [last run](Self::last_runs) names the job that started it, each with that job.
    pub fn parent_jobs(self, jobs: impl IntoIterator<Item = NodeId>) -> Result<Vec<(NodeId, Node)>> {
        versions::parent_jobs(self, &mut jobs.into_iter())
    }

    /// The runs that made `dataset` as it stood at this view's instant: its latest write, then the same for
    /// what that run read, and so on. Views, and edges that have no runs, are passed through.
    ///
    /// ```
    /// use lineagedb::runs::Writes;
    /// use lineagedb::{Dataset, Event, EventType, Job, Store, Time};
    ///
    /// let store = Store::in_memory()?;
    /// let mut batch = store.write()?;
    /// for (second, input) in [(10, "orders"), (20, "payments")] {
    ///     let event = Event::run(Job::new("airflow", "build"), input, EventType::Complete, Time::from_seconds(second));
    ///     batch.record(&event.input(Dataset::new("db", input)).output(Dataset::new("db", "revenue")))?;
    /// }
    ///
    /// let snapshot = batch.snapshot()?;
    /// let trace = snapshot.at(Time::from_seconds(15)).trace(snapshot.find("revenue")?, Writes::Latest)?;
    /// assert_eq!(trace.writes[0].run.inputs[0].dataset.name(), "orders");
    /// # Ok::<(), lineagedb::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the node is not a dataset, the view is of a window or of an earlier commit, or the question is cancelled.
    pub fn trace(self, dataset: NodeId, which: Writes) -> Result<Trace> {
        trace::trace(self, dataset, which)
    }

    /// What was unusual upstream of a dataset or a job at this view's instant, and may have made it wrong or late.
    ///
    /// ```
    /// # use lineagedb::{Store, formats::{Ingest, Input}};
    /// # let store = Store::in_memory()?;
    /// # Ingest::new(&store).run(Input::find("examples/morning")?)?;
    /// let snapshot = store.snapshot()?;
    /// let why = snapshot.at("2026-05-26T09:00".parse()?).why(snapshot.find("marts.revenue")?).run()?;
    /// assert_eq!(why.suspects[0].node.name(), "raw.orders");
    /// # Ok::<(), lineagedb::Error>(())
    /// ```
    pub fn why(self, node: NodeId) -> WhyQuery<'a> {
        WhyQuery::new(self, node)
    }

    /// Given that `dataset` was bad within `window` only: what read it, what is not clean at this view's
    /// instant, and which jobs to run again.
    ///
    /// ```
    /// use lineagedb::runs::Status;
    /// use lineagedb::{Dataset, Event, EventType, Interval, Job, Store, Time};
    ///
    /// let store = Store::in_memory()?;
    /// let mut batch = store.write()?;
    /// let event = Event::run(Job::new("airflow", "build"), "run-1", EventType::Complete, Time::from_seconds(15));
    /// batch.record(&event.input(Dataset::new("db", "orders")).output(Dataset::new("db", "revenue")))?;
    ///
    /// let snapshot = batch.snapshot()?;
    /// let bad = Interval::new(Time::from_seconds(10), Time::from_seconds(20))?;
    /// let taint = snapshot.now().taint(snapshot.find("orders")?, bad)?;
    /// assert_eq!((taint.nodes[0].node.name(), taint.nodes[0].status), ("revenue", Status::Bad));
    /// assert_eq!(taint.rerun[0][0].name(), "build");
    /// # Ok::<(), lineagedb::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`trace`](Self::trace), and if `window` has no start.
    pub fn taint(self, dataset: NodeId, window: Interval) -> Result<Taint> {
        taint::taint(self, dataset, window)
    }

    // What the lineage lacks

    /// Measures the gaps in this view's lineage. What has not been reported from `since` on is stale.
    /// This reads every edge and every schema.
    pub fn coverage(self, since: Time) -> Result<Coverage> {
        coverage::coverage(self, since)
    }

    /// The jobs whose runs still claim an edge at the end of the view, although their latest event is
    /// from before `since`. The longest unseen come first. See [`Override::retire`](crate::model::Override::retire).
    pub fn unseen_jobs(self, since: Time) -> Result<Vec<UnseenJob>> {
        unseen::unseen_jobs(self, since)
    }
}

// For the rest of the crate.
impl<'a> View<'a> {
    pub(crate) fn dbt_selectors(self, nodes: impl Iterator<Item = NodeId>) -> Result<Vec<Option<String>>> {
        dbt_nodes::dbt_selectors(self, nodes)
    }

    pub(crate) fn failed_tests(self) -> Result<Vec<FailedTest>> {
        failed_tests::failed_tests(self)
    }

    pub(crate) fn doctor(self) -> Result<(Vec<Finding>, String)> {
        doctor::doctor(self)
    }

    pub(crate) fn taint_of_datasets(
        self,
        datasets: &[(NodeId, Partition)],
        window: Interval,
    ) -> Result<Taint> {
        taint::taint_of_datasets(self, datasets, window)
    }

    pub(crate) fn taint_of_runs(
        self,
        ids: &[String],
        only: &[NodeId],
    ) -> Result<(Taint, Vec<Run>, Vec<Node>)> {
        taint::taint_of_runs(self, ids, only)
    }

    pub(crate) fn trace_of(self, dataset: NodeId, partition: Partition, which: Writes) -> Result<Trace> {
        trace::trace_of(self, dataset, partition, which)
    }

    pub(crate) fn downstream_of_columns(self, table: NodeId, names: &[String]) -> Result<Query<'a>> {
        builder::downstream_of_columns(self, table, names)
    }

    pub(crate) fn fed_by(&self, node: NodeId) -> Result<Vec<NodeId>> {
        doubts::columns::fed_by(*self, node)
    }
}

//! The three kinds of OpenLineage event, as typed values.

use super::facet::Facet;
use super::meaning::{Lifecycle, Lineage, Meaning};
use super::node::{Node, NodeRef};
use super::time::Time;
use crate::{Error, Result, secrets};

/// What an event says about its run.
//
// The order breaks ties between terminal events at one instant: the greater wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum EventType {
    /// Only adds datasets or facets.
    Other,
    /// The run began.
    Start,
    /// The run goes on.
    Running,
    /// The run succeeded.
    Complete,
    /// The run was stopped.
    Abort,
    /// The run failed.
    Fail,
}

impl EventType {
    pub(crate) const ALL: [Self; 6] =
        [Self::Other, Self::Start, Self::Running, Self::Complete, Self::Abort, Self::Fail];

    /// The name that OpenLineage uses.
    pub fn as_str(self) -> &'static str {
        ["OTHER", "START", "RUNNING", "COMPLETE", "ABORT", "FAIL"][self as usize]
    }

    pub(crate) fn is_terminal(self) -> bool {
        self >= Self::Complete
    }
}

/// A facet replaces an earlier one of the same name.
fn set(facets: &mut Vec<Facet>, facet: Facet) {
    match facets.binary_search_by(|old| old.name().cmp(facet.name())) {
        Ok(at) => facets[at] = facet,
        Err(at) => facets.insert(at, facet),
    }
}

/// A job as an event describes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    pub(crate) node: Node,
    pub(crate) facets: Vec<Facet>,
}

impl Job {
    /// A batch job with no facets.
    pub fn new(namespace: impl Into<String>, name: impl Into<String>) -> Self {
        Self { node: Node::job(namespace, name), facets: Vec::new() }
    }

    /// Adds a job facet.
    #[must_use]
    pub fn facet(mut self, facet: Facet) -> Self {
        set(&mut self.facets, facet);
        self
    }

    /// Its identity.
    pub fn node(&self) -> &Node {
        &self.node
    }

    /// Its facets, by name.
    pub fn facets(&self) -> &[Facet] {
        &self.facets
    }

    /// Whether the job streams, and whether it is a test.
    pub(crate) fn job_type(&self) -> (bool, bool) {
        let declared = self.facets.iter().find_map(|facet| match *facet.meaning() {
            Meaning::JobType { streaming, test } => Some((streaming, test)),
            _ => None,
        });
        declared.unwrap_or_default()
    }

    pub(crate) fn is_stream(&self) -> bool {
        self.job_type().0
    }

    pub(crate) fn is_test(&self) -> bool {
        self.job_type().1
    }
}

/// A dataset as an event describes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dataset {
    pub(crate) node: Node,
    pub(crate) facets: Vec<Facet>,
    pub(crate) run_facets: Vec<Facet>,
}

impl Dataset {
    /// A node's dataset, with no facets.
    pub(crate) fn of(node: &Node) -> Self {
        Self::new(node.namespace(), node.name())
    }

    /// A dataset with no facets.
    pub fn new(namespace: impl Into<String>, name: impl Into<String>) -> Self {
        Self { node: Node::dataset(namespace, name), facets: Vec::new(), run_facets: Vec::new() }
    }

    /// Adds a dataset facet, which holds from the event on.
    #[must_use]
    pub fn facet(mut self, facet: Facet) -> Self {
        set(&mut self.facets, facet);
        self
    }

    /// Adds an input or output facet, which describes only this run's use of the dataset.
    #[must_use]
    pub fn run_facet(mut self, facet: Facet) -> Self {
        set(&mut self.run_facets, facet);
        self
    }

    /// Its identity.
    pub fn node(&self) -> &Node {
        &self.node
    }

    /// Its dataset facets, by name.
    pub fn facets(&self) -> &[Facet] {
        &self.facets
    }

    /// Its input or output facets, by name.
    pub fn run_facets(&self) -> &[Facet] {
        &self.run_facets
    }

    /// Its own name, and those of its symlinks.
    pub(crate) fn names(&self) -> impl Iterator<Item = &Node> {
        let symlinks = self
            .meanings()
            .filter_map(|it| if let Meaning::Symlinks(names) = it { Some(names) } else { None });
        [&self.node].into_iter().chain(symlinks.flatten().map(|(name, _)| name))
    }

    pub(crate) fn is_dropped(&self) -> bool {
        self.meanings().any(|it| *it == Meaning::Lifecycle(Lifecycle::Drop))
    }

    pub(crate) fn renamed_from(&self) -> Option<&Node> {
        self.meanings()
            .find_map(|it| if let Meaning::RenamedFrom(previous) = it { Some(previous) } else { None })
    }

    pub(crate) fn meanings(&self) -> impl Iterator<Item = &Meaning> {
        self.facets.iter().map(Facet::meaning)
    }
}

/// What an event is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Subject {
    Run { job: Job, id: String, event_type: EventType },
    Job(Job),
    Dataset(Dataset),
}

/// A fact about a run, a job or a dataset.
///
/// ```
/// use lineagedb::{Dataset, Event, EventType, Job};
///
/// let job = Job::new("airflow", "load_orders");
/// let event = Event::run(job, "run-1", EventType::Complete, "2026-03-01".parse()?)
///     .input(Dataset::new("db", "raw.orders"))
///     .output(Dataset::new("db", "analytics.orders"));
/// # Ok::<(), lineagedb::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub(crate) time: Time,
    pub(crate) subject: Subject,
    pub(crate) inputs: Vec<Dataset>,
    pub(crate) outputs: Vec<Dataset>,
    pub(crate) run_facets: Vec<Facet>,
    pub(crate) producer: String,
    pub(crate) warnings: Vec<String>,
}

impl Event {
    pub(crate) fn new(subject: Subject, time: Time) -> Self {
        Self {
            time,
            subject,
            inputs: Vec::new(),
            outputs: Vec::new(),
            run_facets: Vec::new(),
            producer: String::new(),
            warnings: Vec::new(),
        }
    }

    /// An event of one run of `job`. The id is usually a UUID, but may be any text.
    pub fn run(job: Job, run_id: impl Into<String>, event_type: EventType, time: Time) -> Self {
        Self::new(Subject::Run { job, id: run_id.into(), event_type }, time)
    }

    /// Declares what `job` reads and writes from `time` on, without a run.
    pub fn job(job: Job, time: Time) -> Self {
        Self::new(Subject::Job(job), time)
    }

    /// Describes a dataset. Such an event has no inputs or outputs.
    pub fn dataset(dataset: Dataset, time: Time) -> Self {
        Self::new(Subject::Dataset(dataset), time)
    }

    /// Adds a dataset that the job reads.
    #[must_use]
    pub fn input(mut self, dataset: Dataset) -> Self {
        self.inputs.push(dataset);
        self
    }

    /// Adds a dataset that the job writes.
    #[must_use]
    pub fn output(mut self, dataset: Dataset) -> Self {
        self.outputs.push(dataset);
        self
    }

    /// Adds a run facet.
    #[must_use]
    pub fn run_facet(mut self, facet: Facet) -> Self {
        set(&mut self.run_facets, facet);
        self
    }

    /// Names the program that sent the event.
    #[must_use]
    pub fn with_producer(self, uri: impl Into<String>) -> Self {
        Self { producer: secrets::cleaned(uri, secrets::prose), ..self }
    }

    /// When it happened.
    pub fn time(&self) -> Time {
        self.time
    }

    /// The job that it is about, or for a dataset event the dataset.
    pub fn node(&self) -> &Node {
        match &self.subject {
            Subject::Run { job, .. } | Subject::Job(job) => &job.node,
            Subject::Dataset(dataset) => &dataset.node,
        }
    }

    pub(crate) fn about_job(&self) -> Option<&Job> {
        match &self.subject {
            Subject::Run { job, .. } | Subject::Job(job) => Some(job),
            Subject::Dataset(_) => None,
        }
    }

    /// The id of its run, if it is a run event.
    pub fn run_id(&self) -> Option<&str> {
        if let Subject::Run { id, .. } = &self.subject { Some(id) } else { None }
    }

    /// What it says about its run, if it is a run event.
    pub fn event_type(&self) -> Option<EventType> {
        if let Subject::Run { event_type, .. } = self.subject { Some(event_type) } else { None }
    }

    /// What the job reads.
    pub fn inputs(&self) -> &[Dataset] {
        &self.inputs
    }

    /// What the job writes.
    pub fn outputs(&self) -> &[Dataset] {
        &self.outputs
    }

    /// The facets of its [`node`](Self::node), by name.
    pub fn facets(&self) -> &[Facet] {
        match &self.subject {
            Subject::Run { job, .. } | Subject::Job(job) => &job.facets,
            Subject::Dataset(dataset) => &dataset.facets,
        }
    }

    /// The facets of its run, by name.
    pub fn run_facets(&self) -> &[Facet] {
        &self.run_facets
    }

    /// The program that sent it. Empty if it does not say.
    pub fn producer(&self) -> &str {
        &self.producer
    }

    /// What was wrong with the parts of its JSON that were left out.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Finds what is wrong with the event before any of it is written.
    pub(crate) fn validate(&self) -> Result<()> {
        let refuse = |message| Err(Error::invalid(message));
        match &self.subject {
            Subject::Run { id, .. } if id.is_empty() || id.len() > NodeRef::MAX_PART => {
                return refuse("run.runId: it is empty or over the limit of 64 KiB; give the run a UUID");
            }
            Subject::Job(_) | Subject::Dataset(_) if !self.run_facets.is_empty() => {
                return refuse("only a run event has run facets");
            }
            Subject::Dataset(_) if !(self.inputs.is_empty() && self.outputs.is_empty()) => {
                return refuse(
                    "a dataset event has no inputs or outputs; name the job that reads and writes them",
                );
            }
            Subject::Run { job, .. } | Subject::Job(job) => {
                job.node.as_ref().validate().map_err(|error| error.within("job"))?;
            }
            Subject::Dataset(dataset) => {
                dataset.node.as_ref().validate().map_err(|error| error.within("dataset"))?
            }
        }
        for (side, datasets) in [("inputs", &self.inputs), ("outputs", &self.outputs)] {
            for (index, dataset) in datasets.iter().enumerate() {
                dataset.node.as_ref().validate().map_err(|error| error.within(format!("{side}[{index}]")))?;
            }
        }
        if self.lineage_weight() > Lineage::MAX_WEIGHT {
            return refuse(
                "its column lineage is over the limit of 2,000,000 records; send its outputs in several events",
            );
        }
        Ok(())
    }

    fn lineage_weight(&self) -> usize {
        let is_stream = self.about_job().is_some_and(Job::is_stream);
        let weight = |node: &Node, facets: &[Facet]| -> usize {
            let schema = facets.iter().filter(|it| it.name() == "schema");
            let columns = || schema.clone().map(|it| it.json().matches("\"name\"").count()).sum();
            let lineages = facets.iter().flat_map(|facet| match facet.meaning() {
                Meaning::Columns(lineage) => std::slice::from_ref(lineage),
                Meaning::Explicit(entries) => entries,
                _ => &[],
            });
            let columns = std::cell::LazyCell::new(columns);
            lineages
                .map(|it| it.weight(node, if it.whole.is_empty() { 0 } else { *columns }, is_stream))
                .sum()
        };
        let outputs =
            self.outputs.iter().map(|it| weight(&it.node, &it.facets) + weight(&it.node, &it.run_facets));
        weight(self.node(), self.facets()) + outputs.sum::<usize>()
    }
}

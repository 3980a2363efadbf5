//! Facts as plain values, and how each is written to a batch.

use std::fmt;
use std::sync::LazyLock;

use lineagedb::graph::Label;
use lineagedb::runs::Lifecycle;
use lineagedb::{Batch, Edge, Event, EventType, Interval, Job, Kind, Naming, Node, Time};

use super::aliases::Symlink;
use super::dbt::{Manifest, Unload};
use super::facets::{DatasetFacets, Facets, Parent};
use super::overrides::Action;
use super::statement::Statement;

/// An instant in microseconds, so that neighbouring ticks have nothing between them.
pub type Tick = i64;
/// The start of an interval that has none.
pub const NO_START: Tick = Tick::MIN;
/// The end of an interval that has none.
pub const NO_END: Tick = Tick::MAX;

pub fn time(tick: Tick) -> Time {
    Time::from_micros(tick)
}

/// One of the ways in which producers write the name of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spelling {
    Usual,
    OtherScheme,
    NoPort,
    UpperCase,
    NoDatabase,
    /// Not the table's name at all, but one that a Flink session has for it.
    FlinkSession,
}

/// A node, small enough to copy and to read in a failing case.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    pub kind: Kind,
    pub number: u16,
    pub spelling: Spelling,
    pub field: Option<char>,
    /// The output that an identity of a job stands for.
    pub output: Option<(u16, Spelling)>,
}

impl Name {
    pub fn dataset(number: u16) -> Self {
        Self { kind: Kind::Dataset, number, spelling: Spelling::Usual, field: None, output: None }
    }

    pub fn job(number: u16) -> Self {
        Self { kind: Kind::Job, number, spelling: Spelling::Usual, field: None, output: None }
    }

    pub fn column(self, field: char) -> Self {
        Self { kind: Kind::Column, field: Some(field), ..self }
    }

    pub fn identity(self, output: Self) -> Self {
        Self { output: Some((output.number, output.spelling)), ..self }
    }

    /// A column's dataset. Any other node is its own.
    pub fn table(self) -> Self {
        if self.field.is_some() { Self::dataset(self.number).spelled(self.spelling) } else { self }
    }

    pub fn spelled(self, spelling: Spelling) -> Self {
        Self { spelling, ..self }
    }

    /// Whether the two have one table, however each spells it.
    pub fn is_spelling_of(self, other: Self) -> bool {
        self.number == other.number
    }

    pub fn namespace(number: u16) -> String {
        format!("postgres://space{}:5432", number % 2)
    }

    pub fn unqualified(self) -> String {
        format!("name{}", self.number / 2)
    }

    /// Names recur across namespaces and kinds, so that every part of an identity matters.
    pub fn parts(self) -> (String, String) {
        let (namespace, name) = (Self::namespace(self.number), format!("db.main.{}", self.unqualified()));
        if let Some((number, spelling)) = self.output {
            return (namespace, format!("{name}[{}]", Self::dataset(number).spelled(spelling).node()));
        }
        match self.spelling {
            Spelling::Usual => (namespace, name),
            Spelling::OtherScheme => (namespace.replace("postgres", "postgresql"), name),
            Spelling::NoPort => (namespace.replace(":5432", ""), name),
            Spelling::UpperCase => (namespace, name.to_uppercase()),
            Spelling::NoDatabase => (namespace, name.replace("db.", "")),
            Spelling::FlinkSession => {
                (namespace, name.replace("db.main", "default_catalog.default_database"))
            }
        }
    }

    pub fn node(self) -> Node {
        let (namespace, name) = self.parts();
        let node =
            if self.kind == Kind::Job { Node::job(namespace, name) } else { Node::dataset(namespace, name) };
        self.field.into_iter().fold(node, Node::with_column)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.table().kind, self.number)?;
        if self.spelling != Spelling::Usual {
            write!(f, "({:?})", self.spelling)?;
        }
        if let Some((number, spelling)) = self.output {
            write!(f, "[{:?}]", Self::dataset(number).spelled(spelling))?;
        }
        self.field.map_or(Ok(()), |field| write!(f, ".{field}"))
    }
}

/// The identity of an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    pub source: Name,
    pub target: Name,
    pub label: Label,
}

impl Link {
    pub fn direct(source: Name, target: Name) -> Self {
        Self { source, target, label: Label::DIRECT }
    }

    fn edge(&self) -> Edge {
        Edge::new(self.source.node(), self.target.node()).with_label(self.label)
    }
}

/// What a run event and a job event both say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    pub job: Name,
    pub at: Tick,
    pub streaming: bool,
    pub test: bool,
    pub inputs: Vec<Name>,
    pub outputs: Vec<(Name, Option<Lifecycle>)>,
    pub facets: Facets,
}

impl Report {
    /// Of a batch job, with no facets.
    pub fn plain(job: Name, at: Tick, inputs: &[Name], outputs: &[Name]) -> Self {
        let (inputs, outputs) = (inputs.to_vec(), outputs.iter().map(|&name| (name, None)).collect());
        Self { job, at, streaming: false, test: false, inputs, outputs, facets: Facets::default() }
    }

    fn event(&self, start: impl FnOnce(Job, Time) -> Event) -> Event {
        let (namespace, name) = self.job.parts();
        let job = self.facets.describe(self.job, Job::new(namespace, name));
        let job = if self.streaming { job.streaming() } else { job };
        let job = if self.test { job.test() } else { job };
        let outputs = self.outputs.iter().map(|&(name, change)| self.facets.of(name).describe(name, change));
        let inputs = self.inputs.iter().map(|&name| self.facets.of(name).describe(name, None));
        outputs.fold(inputs.fold(start(job, time(self.at)), Event::input), Event::output)
    }

    /// A test's outputs are ignored.
    pub fn datasets(&self) -> impl Iterator<Item = Name> {
        let outputs = self.outputs.iter().filter(|_| !self.test).map(|&(name, _)| name);
        outputs.chain(self.inputs.iter().copied())
    }
}

/// One thing that a store can be told.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fact {
    RunEvent {
        run: u32,
        event_type: EventType,
        report: Report,
    },
    JobEvent(Report),
    DatasetEvent {
        dataset: Name,
        at: Tick,
    },
    Declaration {
        source: u8,
        at: Tick,
        links: Vec<Link>,
    },
    Row {
        source: u8,
        link: Link,
        from: Tick,
        to: Tick,
    },
    /// A dataset event with a `symlinks` facet.
    Symlink {
        symlink: Symlink,
        at: Tick,
    },
    Manifest(Manifest),
    Unload(Unload),
    Override(Action),
    /// Takes an override back for good, whether it is made before or after.
    Revocation(Action),
}

impl Fact {
    /// The model knows no naming rules. `naming.rs` and `unloading.rs` hold the store to itself under those.
    pub fn write(&self, batch: &mut Batch) -> lineagedb::Result<()> {
        static NO_RULES: LazyLock<Naming> = LazyLock::new(|| "standard = false".parse().unwrap());
        batch.set_naming(&NO_RULES)?;
        self.write_as_it_is(batch)
    }

    pub fn write_as_it_is(&self, batch: &mut Batch) -> lineagedb::Result<()> {
        match self {
            Self::RunEvent { .. } | Self::JobEvent(_) => {
                self.event().iter().try_for_each(|it| batch.record(it))
            }
            Self::DatasetEvent { dataset, at } => {
                batch.record(&Event::dataset(DatasetFacets::default().describe(*dataset, None), time(*at)))
            }
            Self::Symlink { symlink, at } => {
                let facets = DatasetFacets {
                    symlinks: vec![(symlink.other, symlink.other_type)],
                    ..DatasetFacets::default()
                };
                batch.record(&Event::dataset(facets.describe(symlink.dataset, None), time(*at)))
            }
            Self::Manifest(manifest) => manifest.write(batch),
            Self::Unload(unload) => unload.write(batch),
            Self::Override(action) => action.apply(batch),
            Self::Revocation(action) => action.revoke(batch),
            Self::Declaration { source, at, links } => {
                batch.declare(&format!("source{source}"), time(*at), links.iter().map(Link::edge))
            }
            Self::Row { source, link, from, to } => {
                let interval = Interval::new(bound(*from), bound(*to))?;
                batch.claim(&format!("source{source}"), &link.edge(), interval)
            }
        }
    }

    /// The event, if the fact is one about a job.
    pub fn event(&self) -> Option<Event> {
        match self {
            Self::RunEvent { run, event_type, report } => {
                let event = report.event(|job, at| Event::run(job, run_id(*run), *event_type, at));
                Some(report.facets.parent.map(Parent::facet).into_iter().fold(event, Event::run_facet))
            }
            Self::JobEvent(report) => Some(report.event(Event::job)),
            _ => None,
        }
    }

    pub fn report(&self) -> Option<&Report> {
        if let Self::RunEvent { report, .. } | Self::JobEvent(report) = self { Some(report) } else { None }
    }

    /// Every name that the fact makes known, with or without an edge.
    pub fn names(&self) -> Vec<Name> {
        let mut names = match self {
            Self::RunEvent { report, .. } | Self::JobEvent(report) => {
                report.datasets().chain([report.job]).chain(Statement::new(report).names()).collect()
            }
            Self::DatasetEvent { dataset, .. } => vec![*dataset],
            Self::Declaration { links, .. } => links.iter().flat_map(|it| [it.source, it.target]).collect(),
            Self::Row { link, .. } => vec![link.source, link.target],
            Self::Symlink { symlink, .. } => vec![symlink.dataset],
            Self::Manifest(manifest) => manifest.nodes.keys().flat_map(|&id| manifest.names_of(id)).collect(),
            Self::Unload(_) => Vec::new(),
            Self::Override(action) | Self::Revocation(action) => action.names(),
        };
        names.extend(self.symlinks().iter().map(|symlink| symlink.other));
        names.into_iter().flat_map(|name| [name, name.table()]).collect()
    }

    pub fn symlinks(&self) -> Vec<Symlink> {
        match self {
            Self::RunEvent { report, .. } | Self::JobEvent(report) => {
                report.datasets().flat_map(|dataset| report.facets.of(dataset).symlinks(dataset)).collect()
            }
            Self::Symlink { symlink, .. } => vec![*symlink],
            _ => Vec::new(),
        }
    }
}

/// The time of a side of an interval, unless that side is open.
pub fn bound(tick: Tick) -> Option<Time> {
    (tick != NO_START && tick != NO_END).then(|| time(tick))
}

/// Run ids are usually UUIDs and may be any text, so histories have both.
pub fn run_id(run: u32) -> String {
    if run.is_multiple_of(2) { format!("01900000-0000-7000-8000-{run:012x}") } else { format!("run {run}") }
}

//! The flags of the commands that only read.

use std::path::PathBuf;

use crate::api::{self, TimeText};
use crate::{Direction, Kind};
use clap::builder::ArgPredicate::IsPresent;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::{flags, time, window};

#[derive(Clone, clap::Args)]
#[group(skip)]
pub struct KnownAt {
    /// Use only what the store knew after this commit (see `log`), or at this time
    #[arg(long, value_name = "COMMIT|TIME")]
    known_at: Option<TimeText>,
}

impl From<KnownAt> for Option<TimeText> {
    fn from(flag: KnownAt) -> Self {
        flag.known_at
    }
}

flags! {
    #[command(next_help_heading = "Time")]
    When => api::TimeOptions,
    set {
        /// At this instant: 2026-03-01T14:00:00Z, a date, yesterday, "7 days ago" [default: now]
        #[arg(long, group = "when", value_name = "TIME", value_parser = time)]
        at: Option<TimeText>,
        /// At any instant of this window: A..B (without B), a date, 2026-03, 2026-Q1, 30d, "last week"
        #[arg(long, group = "when", value_name = "WINDOW", value_parser = window)]
        during: Option<TimeText>,
        /// Where data could have gone in this window, taking edges in time order
        #[arg(long, group = "when", value_name = "WINDOW", value_parser = window)]
        flow: Option<TimeText>,
        #[command(flatten)]
        known_at: KnownAt,
    }
}

flags! {
    Follow => api::FollowOptions,
    set {
        /// Along column edges, follow values only, not filters and join keys
        #[arg(long)]
        direct: bool,
        /// Along column edges, do not follow data past where it is hashed or otherwise masked
        #[arg(long)]
        stop_at_masking: bool,
    }
}

fn kinds() -> impl TypedValueParser<Value = Kind> {
    const KINDS: [Kind; 3] = [Kind::Dataset, Kind::Job, Kind::Column];
    let named = |name: String| KINDS.into_iter().find(|kind| kind.as_str() == name).ok_or("it is no kind");
    PossibleValuesParser::new(KINDS.map(Kind::as_str)).try_map(named)
}

flags! {
    List => api::ListOptions,
    set {
        /// List only nodes of this kind
        #[arg(long, value_parser = kinds())]
        kind: Option<Kind>,
        /// List only nodes in this namespace. It also settles which start an ambiguous name means
        #[arg(long)]
        namespace: Vec<String>,
        /// List only nodes with this tag: key, or key=value
        #[arg(long)]
        tag: Vec<String>,
        /// List only nodes with this owner
        #[arg(long)]
        owner: Vec<String>,
        /// Add whom to notify: each owner with its nodes
        #[arg(long)]
        owners: bool,
        /// List at most this many nodes, the nearest first
        #[arg(long, value_name = "COUNT")]
        limit: Option<usize>,
        /// List each node after all that feed it, with the nodes of a cycle in one step
        #[arg(long)]
        order: bool,
        /// Add the edges to JSON output
        #[arg(long)]
        edges: bool,
    }
}

/// The flags of a command whose answer is a set of nodes.
#[derive(clap::Args)]
pub struct Listing<Flags: clap::Args> {
    /// Print a tree instead of a list
    #[arg(long, conflicts_with = "order")]
    pub tree: bool,
    #[command(flatten)]
    pub flags: Flags,
}

flags! {
    Reach => api::ReachRequest,
    new {
        #[arg(skip = Direction::Downstream)]
        direction: Direction,
        /// Where to start: a name, namespace/name, the end of a dotted name, or a pattern with *
        #[arg(required = true)]
        name: Vec<String>,
    }
    set {
        /// Go at most this many hops. A hop is dataset to dataset
        #[arg(long, value_name = "HOPS")]
        depth: Option<u32>,
        /// Follow this column of each start. NAME#COLUMN does the same
        #[arg(long, value_name = "NAME")]
        column: Vec<String>,
        #[command(flatten)]
        follow: Follow,
        #[command(flatten)]
        list: List,
        #[command(flatten)]
        time: When,
    }
}

flags! {
    Between => api::BetweenRequest,
    new {
        /// Where data comes from
        from: String,
        /// Where it goes
        to: String,
    }
    set {
        #[command(flatten)]
        follow: Follow,
        #[command(flatten)]
        list: List,
        #[command(flatten)]
        time: When,
    }
}

flags! {
    Path => api::PathRequest,
    new {
        /// Where data comes from
        from: String,
        /// Where it goes
        to: String,
    }
    set {
        #[command(flatten)]
        follow: Follow,
        #[command(flatten)]
        time: When,
    }
}

flags! {
    Select => api::SelectRequest,
    new {
        /// +a is a and its upstream, a+2 is a and two hops down, @a is a+ and all that feeds it, and *
        /// is any text. A space is union, and a comma intersection. tag:X and owner:X select by those,
        /// and dbt's source:, exposure:, path:, package:, resource_type:, version: and config.KEY: as they do there
        #[arg(required = true, value_name = "EXPR")]
        expression: Vec<String>,
    }
    set {
        /// Leave out what this selects
        #[arg(long, value_name = "EXPR", num_args = 1..)]
        exclude: Vec<String>,
        #[command(flatten)]
        list: List,
        #[command(flatten)]
        time: When,
    }
}

flags! {
    Diff => api::DiffRequest,
    new {
        /// The node whose lineage to compare, or the id of a run
        name: String,
        /// The earlier time
        #[arg(long, value_name = "TIME", value_parser = time)]
        #[arg(required = false, required_unless_present = "run", default_value_if("run", IsPresent, "now"))]
        from: TimeText,
    }
    set {
        /// The later time [default: now]
        #[arg(long, value_name = "TIME", value_parser = time)]
        to: Option<TimeText>,
        /// Compare what is upstream
        #[arg(long)]
        upstream: bool,
        /// Compare what is downstream, which is the default
        #[arg(long)]
        downstream: bool,
        #[command(flatten)]
        known_at: KnownAt,
    }
}

flags! {
    History => api::HistoryRequest,
    new {
        /// The node whose edges to follow through time
        name: String,
    }
    set {
        /// Only edges into the node
        #[arg(long)]
        upstream: bool,
        /// Only edges out of the node
        #[arg(long)]
        downstream: bool,
        /// Only changes in this window
        #[arg(long, value_name = "WINDOW", value_parser = window)]
        during: Option<TimeText>,
        #[command(flatten)]
        known_at: KnownAt,
    }
}

flags! {
    Top => api::TopRequest,
    set {
        /// Rank as of this time [default: now]
        #[arg(long, value_name = "TIME", value_parser = time)]
        at: Option<TimeText>,
        /// List this many [default: 20]
        #[arg(long, value_name = "COUNT")]
        limit: Option<usize>,
        #[command(flatten)]
        known_at: KnownAt,
    }
}

flags! {
    Log => api::LogRequest,
    set {
        /// List this many, the latest first [default: 20]
        #[arg(long, value_name = "COUNT")]
        limit: Option<usize>,
        #[command(flatten)]
        known_at: KnownAt,
    }
}

flags! {
    Show => api::ShowRequest,
    new {
        /// A dataset, a job, or dataset#column
        name: String,
    }
    set {
        /// As of this time [default: now]
        #[arg(long, value_name = "TIME", value_parser = time)]
        at: Option<TimeText>,
        /// Settles which node an ambiguous name means
        #[arg(long)]
        namespace: Option<String>,
        #[command(flatten)]
        known_at: KnownAt,
    }
}

flags! {
    Search => api::SearchRequest,
    new {
        /// Words that the namespace or the name must hold, in any case
        #[arg(required = true)]
        text: Vec<String>,
    }
    set {
        /// List at most this many [default: 50]
        #[arg(long, value_name = "COUNT")]
        limit: Option<usize>,
    }
}

flags! {
    Runs => api::RunsRequest,
    set {
        /// A job, a dataset (the runs that wrote it), a pattern with *, or the id of a run [default: all runs]
        name: Option<String>,
        /// For a dataset, list the runs that read it instead
        #[arg(long)]
        readers: bool,
        /// Only runs that overlap this window: A..B, 30d, "last week"
        #[arg(long, value_name = "WINDOW", value_parser = window)]
        during: Option<TimeText>,
        /// Only runs in these states: completed, failed, aborted, unfinished
        #[arg(long)]
        state: Vec<String>,
        /// Only runs with this value in a facet, such as processing_engine.version=3.5.1
        #[arg(long, value_name = "PATH=VALUE")]
        facet: Vec<String>,
        /// List the datasets that all those runs wrote, instead of the runs
        #[arg(long)]
        outputs: bool,
        /// List at most this many, the latest first [default: 50]
        #[arg(long, value_name = "COUNT")]
        limit: Option<usize>,
        /// Go on from where a page ended
        #[arg(long, value_name = "NEXT")]
        after: Option<String>,
        /// Settles which node an ambiguous name means
        #[arg(long)]
        namespace: Option<String>,
    }
}

flags! {
    Trace => api::TraceRequest,
    new {
        /// The dataset
        name: String,
    }
    set {
        /// Only this partition, such as day=2026-03-01. Its path as the name does the same
        #[arg(long)]
        partition: Option<String>,
        /// As things stood at this time [default: now]
        #[arg(long, value_name = "TIME", value_parser = time)]
        at: Option<TimeText>,
        /// Settles which dataset an ambiguous name means
        #[arg(long)]
        namespace: Option<String>,
        /// Follow every write back to the last that replaced the contents, not only the latest
        #[arg(long)]
        all: bool,
    }
}

flags! {
    Taint => api::TaintRequest,
    set {
        /// The datasets that were bad, or patterns with *. Or the ids of the runs that wrote bad data
        #[arg(required_unless_present = "run")]
        name: Vec<String>,
        /// When they held bad data, which is usually until the next write: A..B, a date, 6h. Leave B out if they still do
        #[arg(long, alias = "during", value_name = "WINDOW", value_parser = window)]
        between: Option<TimeText>,
        /// Only this partition was bad, such as day=2026-03-01. Its path as a name does the same
        #[arg(long)]
        partition: Vec<String>,
        /// In place of --between, the run that wrote bad data to those datasets
        #[arg(long, value_name = "ID")]
        run: Vec<String>,
        /// As things stood at this time [default: now]
        #[arg(long, value_name = "TIME", value_parser = time)]
        at: Option<TimeText>,
        /// Settles which dataset an ambiguous name means
        #[arg(long)]
        namespace: Option<String>,
        /// Add whom to notify: each owner with its datasets that are not clean, and its jobs to run again
        #[arg(long)]
        owners: bool,
    }
}

#[derive(clap::Args)]
pub struct Check {
    /// A TOML file of [[breaking]], [[forbid]], [[owners]] and [[coverage]] rules
    #[arg(required_unless_present = "dbt")]
    pub rules: Option<PathBuf>,
    /// Try this manifest as of now, and commit nothing. Only the violations that it adds fail the check
    #[arg(long, value_name = "MANIFEST", conflicts_with_all = ["when", "known_at"])]
    pub dbt: Option<PathBuf>,
    /// The namespace of the project's tables, as for `ingest --dbt`
    #[arg(long, requires = "dbt")]
    pub namespace: Option<String>,
    /// The name of the project, if it was loaded under another than the manifest's
    #[arg(long, requires = "dbt", value_name = "NAME")]
    pub source: Option<String>,
    #[command(flatten)]
    pub time: When,
}

flags! {
    Wait => api::WaitRequest,
    set {
        /// Wait for the commit after this one. Give each answer's commit, to miss none [default: the latest]
        #[arg(long, value_name = "COMMIT")]
        after: Option<u64>,
        /// Give up after this long [default: 30]
        #[arg(long, value_name = "SECONDS")]
        timeout: Option<f64>,
        /// List at most this many edges
        #[arg(long, value_name = "COUNT")]
        limit: Option<usize>,
    }
}

//! `trace` and `taint`.

use crate::api::context::Context;
use crate::api::names::Names;
use crate::api::reply::Reply;
use crate::api::request::{Question, answer, request};
use crate::api::time::TimeText;
use crate::model::{Partition, Run, TimeSet, order_as_set, set_of, sorted};
use crate::query::{OwnerGroup, Rebuild, Taint, Trace, Writes};
use crate::{Error, Interval, Node, NodeId, Result, Snapshot, Time};

request! {
    /// Finds which runs made a dataset what it was.
    TraceRequest {
        required {
            /// The dataset.
            name: String,
        }
        /// Only this partition of it, such as day=2026-03-01. A partition's path as the name does the same.
        pub partition: Option<String>,
        /// As things stood at this time; now by default.
        pub at: Option<TimeText>,
        /// Settles which dataset an ambiguous name means.
        pub namespace: Option<String>,
        /// Follow every write back to the last that replaced the contents, not only the latest.
        pub all: bool,
    }
}

request! {
    /// Finds where bad data went, and which jobs to run again.
    TaintRequest {
        optional {
            /// The datasets that were bad, or patterns with *. If a run is given, only these of its outputs. Alone, the ids of runs.
            name: Vec<String>,
        }
        /// When they held bad data, which is usually until the next write: A..B, a date, 6h. Leave B out if
        /// they still do.
        pub between: Option<TimeText> as Window,
        /// Only these partitions were bad, such as day=2026-03-01. A partition's path as a name does the same.
        pub partition: Vec<String>,
        /// In place of a window, the ids of the runs that wrote bad data. The runs that they started count too. A dbt
        /// command's invocation id stands for all of its runs.
        pub run: Vec<String> => "ID",
        /// As things stood at this time; now by default.
        pub at: Option<TimeText>,
        /// Settles which dataset an ambiguous name means.
        pub namespace: Option<String>,
        /// Add whom to notify: each owner with its datasets that are not clean, and its jobs to run again.
        pub owners: bool,
        /// Add the dbt commands that clean what is not clean.
        pub dbt: bool,
    }
}

answer! {
    /// The runs that made a dataset what it was.
    pub struct TraceAnswer {
        /// The dataset.
        pub start: Node,
        /// The partition, if one was named.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub partition: Option<String>,
        /// As of when.
        pub at: Time,
        /// The runs, and what they read.
        #[serde(flatten)]
        pub trace: Trace,
    }

    /// What bad data has done.
    pub struct TaintAnswer {
        /// The datasets that were bad, by name.
        pub starts: Vec<Node>,
        /// The partitions of them that were, if any were named.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub partitions: Vec<String>,
        /// When they were, or when the bad runs were at work.
        pub between: Interval,
        /// The bad runs that wrote something, if the request named runs.
        pub runs: Vec<Run>,
        /// As of when.
        pub at: Time,
        /// Where the data went.
        #[serde(flatten)]
        pub taint: Taint,
        /// Whom to notify, if that was asked for.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub owners: Option<Vec<OwnerGroup>>,
        /// How to clean it with dbt, if that was asked for.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub dbt: Option<Rebuild>,
    }
}

impl Question for TraceRequest {
    type Answer = TraceAnswer;

    fn ask(&self, snapshot: &Snapshot, context: &Context) -> Result<Reply<TraceAnswer>> {
        let at = context.time("at", &self.at)?;
        let which = if self.all { Writes::All } else { Writes::Latest };
        let names = Names::new(snapshot, self.namespace.as_slice());
        let (id, start) = names.dataset(&self.name)?;
        let part = names.partitions(&self.name, id, self.partition.as_slice())?.pop().unwrap_or_default();
        let partition = Partition::texts([&part]).pop();
        let unnamed = snapshot.note_unnamed(id, &part)?;
        let trace = snapshot.at(at).cancel_on(&context.cancel).trace_of(id, part, which)?;
        let notes = trace.notes.clone();
        Ok(Reply::new(TraceAnswer { start, partition, at, trace }, snapshot).noting(unnamed).noting(notes))
    }
}

impl Question for TaintRequest {
    type Answer = TaintAnswer;

    fn ask(&self, snapshot: &Snapshot, context: &Context) -> Result<Reply<TaintAnswer>> {
        let at = context.time("at", &self.at)?;
        let view = snapshot.at(at).cancel_on(&context.cancel);
        let (parts, runs) = self.suspects(snapshot)?;
        let mut ids = Vec::from_iter(parts.iter().map(|it| it.0));
        ids.dedup();
        let mut notes = Vec::new();
        for (id, part) in &parts {
            notes.extend(snapshot.note_unnamed(*id, part)?);
        }
        let (taint, runs, starts, between) = if runs.is_empty() {
            let between = context.window("between", &self.between)?;
            let taint = view.taint_of_datasets(&parts, between)?;
            let starts = sorted(ids.iter().map(|&id| snapshot.node(id)))?;
            (taint, Vec::new(), starts, between)
        } else {
            let (taint, runs, starts) = view.taint_of_runs(runs, &ids)?;
            let at_work =
                TimeSet::from_iter(runs.iter().map(|run| Interval::closed(run.started, run.last_seen)));
            (taint, runs, starts, at_work.span())
        };
        let owners = self.owners.then(|| {
            let nodes = taint.nodes.iter().map(|it| &it.node).chain(taint.rerun.iter().flatten());
            let ids = nodes.filter_map(|node| snapshot.id(node).transpose());
            OwnerGroup::all([&view.list(&ids.collect::<Result<_>>()?).run()?])
        });
        let doubts = taint.notes.clone();
        if starts.is_empty() {
            return Err(Error::bad_request("give a `name` or a `run`"));
        }
        let partitions = Partition::texts(set_of(parts.iter().map(|it| &it.1)));
        let dbt = self.dbt.then(|| Rebuild::of(view, &taint)).transpose()?;
        let answer =
            TaintAnswer { dbt, starts, partitions, between, runs, at, owners: owners.transpose()?, taint };
        Ok(Reply::new(answer, snapshot).noting(doubts).noting(notes))
    }
}

/// A dataset, and the part of it that was bad.
type Suspect = (NodeId, Partition);

impl TaintRequest {
    /// The datasets that it names, and the runs.
    fn suspects(&self, snapshot: &Snapshot) -> Result<(Vec<Suspect>, &[String])> {
        let names = Names::new(snapshot, self.namespace.as_slice());
        if self.name.is_empty() && self.run.is_empty() {
            return Err(Error::bad_request("give a dataset's `name` and `between`, or the id of a `run`"));
        } else if self.between.is_some() && !self.run.is_empty() {
            return Err(Error::bad_request("give only one of `between` and `run`"));
        } else if self.between.is_none() && self.run.is_empty() {
            return match self.name.iter().find(|name| names.datasets(name).is_ok()) {
                Some(name) => {
                    Err(Error::bad_request(format!("say when {name} was bad, with `between` or `run`")))
                }
                None => Ok((Vec::new(), &self.name)),
            };
        }
        let mut parts = Vec::new();
        for name in &self.name {
            for id in names.datasets(name)? {
                parts.extend(names.partitions(name, id, &self.partition)?.into_iter().map(|part| (id, part)));
            }
        }
        if !self.run.is_empty() && (!self.partition.is_empty() || parts.iter().any(|it| !it.1.is_whole())) {
            return Err(Error::bad_request(
                "a `run` is bad for all the partitions that it wrote; name only the table",
            ));
        }
        order_as_set(&mut parts);
        Ok((parts, &self.run))
    }
}

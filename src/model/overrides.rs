//! Corrections that people make by hand.

use serde::Serialize;

use super::Partition;
use super::commit::CommitId;
use super::node::{Kind, Node};
use super::time::{Interval, Time};
use crate::{Error, Result};

/// A correction by hand. It is a fact like any other, and can be taken back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[serde(tag = "action", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Override {
    /// See [`Override::link`].
    #[non_exhaustive]
    Link {
        /// Where data comes from.
        source: Node,
        /// Where it goes.
        target: Node,
        /// When.
        interval: Interval,
    },
    /// See [`Override::unlink`].
    #[non_exhaustive]
    Unlink {
        /// Where data comes from.
        source: Node,
        /// Where it goes.
        target: Node,
        /// When.
        interval: Interval,
    },
    /// See [`Override::retire`].
    #[non_exhaustive]
    Retire {
        /// The job.
        job: Node,
        /// When.
        time: Time,
    },
    /// See [`Override::split`].
    #[non_exhaustive]
    Split {
        /// The two names, in either order.
        names: [Node; 2],
    },
    /// See [`Override::clean`].
    #[non_exhaustive]
    Clean {
        /// The dataset.
        dataset: Node,
        /// When.
        time: Time,
        /// The one partition that was mended, if not all were.
        #[serde(skip_serializing_if = "Option::is_none")]
        partition: Option<String>,
    },
    /// See [`Override::alias`].
    #[non_exhaustive]
    Alias {
        /// The name that becomes an alias.
        name: Node,
        /// The name under which both are listed.
        of: Node,
    },
}

/// An [`Override`] as a store keeps it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct OverrideRecord {
    /// Its number, for [`Batch::revoke`](crate::Batch::revoke).
    pub id: u64,
    /// What it does.
    #[serde(flatten)]
    pub action: Override,
    /// Why it was made.
    pub note: String,
    /// The commit that made it.
    pub made: CommitId,
    /// The commit that took it back.
    pub revoked: Option<CommitId>,
}

impl Override {
    /// Claims an edge that no producer reports.
    pub fn link(source: Node, target: Node, interval: Interval) -> Self {
        Self::Link { source, target, interval }
    }

    /// Hides an edge, whoever claims it and whatever its label. An edge of tables or jobs takes with it the
    /// column edges that it carries.
    pub fn unlink(source: Node, target: Node, interval: Interval) -> Self {
        Self::Unlink { source, target, interval }
    }

    /// Ends a job's edges as an empty run would, so a later run revives it.
    pub fn retire(job: Node, time: Time) -> Self {
        Self::Retire { job, time }
    }

    /// Sets aside any symlink between two names of datasets, for all time.
    pub fn split(first: Node, second: Node) -> Self {
        Self::Split { names: [first, second] }
    }

    /// Says that a dataset held no bad data at `time`, as someone mended it in a way that no run reports.
    pub fn clean(dataset: Node, time: Time) -> Self {
        Self::Clean { dataset, time, partition: None }
    }

    /// The same for one partition, such as `day=2026-03-01`.
    pub fn clean_partition(dataset: Node, partition: impl Into<String>, time: Time) -> Self {
        Self::Clean { dataset, time, partition: Some(partition.into()) }
    }

    /// Makes two names of datasets one node for all time, listed under the second.
    pub fn alias(name: Node, of: Node) -> Self {
        Self::Alias { name, of }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let (nodes, fault) = match self {
            Self::Link { source, target, interval } | Self::Unlink { source, target, interval } => {
                source.as_ref().validate_edge(target.as_ref())?;
                (
                    [source, target],
                    interval.is_empty().then_some("the interval is empty; end it after it starts"),
                )
            }
            Self::Retire { job, .. } => {
                ([job, job], (job.kind() != Kind::Job).then_some("only a job can be retired"))
            }
            Self::Clean { dataset, partition, .. } => {
                partition.as_deref().map(Partition::typed).transpose()?;
                (
                    [dataset, dataset],
                    (dataset.kind() != Kind::Dataset).then_some("only a dataset can be called clean"),
                )
            }
            Self::Split { names: [first, second] } | Self::Alias { name: first, of: second } => {
                let fine = first != second && [first, second].iter().all(|it| it.kind() == Kind::Dataset);
                (
                    [first, second],
                    (!fine).then_some("a split or an alias takes two different names of datasets"),
                )
            }
        };
        nodes.iter().try_for_each(|node| node.as_ref().validate())?;
        fault.map_or(Ok(()), |fault| Err(Error::invalid(fault)))
    }
}

//! What looks wrong in a store, and the naming rules that would mend some of it.

mod jobs;
mod names;
mod namespaces;
mod proposal;
mod tables;

use foldhash::HashSet;
use proposal::Proposal;
use serde::Serialize;

use crate::Result;
use crate::model::{Kind, Node, NodeId, Order};
use crate::query::catalog::spellings;
use crate::query::runs::RunReader;
use crate::query::view::View;
use crate::storage::Relations;

/// Something that looks wrong.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Finding {
    /// What kind of thing it is. Programs should go by this, as the texts may change.
    pub code: FindingCode,
    /// The nodes that it is about, in order: at most twenty.
    pub nodes: Vec<Node>,
    /// How many there are.
    pub count: usize,
    /// What was seen.
    pub text: String,
    /// What to do.
    pub remedy: String,
    /// Whether the proposed naming rules mend it.
    pub mended_by_rules: bool,
}

/// The kinds of [`Finding`], with those first that make answers wrong. Later releases may add some.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FindingCode {
    /// Names that differ only in how they are written.
    LookAlike,
    /// Tables that two tools report under different namespaces.
    SameTables,
    /// Names that look like the partitions of one table.
    Partitions,
    /// A job whose inputs keep ending and coming back.
    FlippingJob,
    /// Tables of one tool that fit those of several namespaces.
    AmbiguousTables,
    /// A job with events whose time cannot be true.
    ImpossibleTime,
    /// Symlinks that join two tables of one catalog.
    SuspectSymlink,
    /// dbt projects that build the same tables.
    ProjectsOverlap,
    /// A job that has edges, and has not run for unusually long.
    SilentJob,
    /// A job with runs that never ended.
    UnfinishedRuns,
    /// A table that runs write, and for which no reader is reported.
    NeverRead,
}

/// A look at the whole store, under way.
struct Doctor<'a> {
    view: View<'a>,
    reader: RunReader<'a>,
    /// The listed ones.
    datasets: Vec<NodeId>,
    /// The datasets whose lineage may be under another name.
    doubted: HashSet<NodeId>,
    findings: Vec<Finding>,
    proposal: Proposal,
}

/// The findings in order, and the text of the store's naming rules with those added that would mend some.
pub(crate) fn doctor(view: View<'_>) -> Result<(Vec<Finding>, String)> {
    let pinned = view.graph().pin();
    let unlisted = spellings::unlisted(view.snapshot)?;
    let mut datasets = Vec::new();
    for id in view.graph().ids(Kind::Dataset).filter(|&id| !unlisted.contains(id)) {
        datasets.extend(((&pinned).listed_as(id)? == id).then_some(id));
    }
    let mut doctor = Doctor {
        view,
        reader: RunReader::new(view.snapshot)?,
        datasets,
        doubted: HashSet::default(),
        findings: Vec::new(),
        proposal: Proposal::default(),
    };
    for check in [
        Doctor::families,
        Doctor::namespaces,
        Doctor::dated_names,
        Doctor::symlinks,
        Doctor::jobs,
        Doctor::projects,
        Doctor::unread,
    ] {
        view.check_cancelled()?;
        check(&mut doctor)?;
    }
    doctor.findings.order();
    Ok((doctor.findings, doctor.proposal.text(view.snapshot.naming()?)?))
}

impl Doctor<'_> {
    fn find(&mut self, code: FindingCode, mut nodes: Vec<Node>, text: String, remedy: impl Into<String>) {
        nodes.order();
        let count = nodes.len();
        let mended_by_rules = code <= FindingCode::FlippingJob;
        nodes.truncate(20);
        self.findings.push(Finding { code, nodes, count, text, remedy: remedy.into(), mended_by_rules });
    }

    fn name(&self, id: NodeId) -> Result<Node> {
        Ok(self.view.graph().pin().name(id)?.to_node())
    }
}

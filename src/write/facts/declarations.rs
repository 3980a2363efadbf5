//! What a job or a dataset says of its own edges.

use crate::Result;
use crate::model::{Declaration, Edge, Kind, NodeId, Side};
use crate::storage::schema::{Action, EdgeSet, Link, Mark, Scope};
use crate::write::writer::Writer;

impl Writer {
    /// Takes a declaration whose names have been validated. Its edges have the scopes that an event would give them, so
    /// the runs of a job and its declarations settle each other.
    pub fn take_declaration(&mut self, declaration: &Declaration) -> Result<()> {
        let Declaration { claimant, time, added, removed, replaces } = declaration;
        let (claimant, time) = (self.names.intern(claimant.as_ref())?, *time);
        let mut links =
            |edges: &[Edge]| edges.iter().map(|it| self.link(claimant, it)).collect::<Result<Vec<_>>>();
        let (added, removed) = (links(added)?, links(removed)?);
        let written = added.iter().filter_map(|link| match link.scope {
            Scope::Columns(table) => Some(table),
            _ => Some(link.target).filter(|it| it.kind() == Kind::Dataset),
        });
        let written = Vec::from_iter(written.chain((claimant.kind() == Kind::Dataset).then_some(claimant)));
        let settles = replaces.iter().flat_map(|side| match side {
            Side::Inputs => vec![Scope::Inputs],
            Side::Jobs => vec![Scope::Declared],
            Side::Outputs => vec![Scope::Outputs],
            Side::Columns => written.iter().map(|&table| Scope::Columns(table)).collect(),
        });
        self.assert_at(claimant, time, &EdgeSet::new(added, settles.collect(), written))?;
        if removed.is_empty() {
            return Ok(());
        }
        let blob = self.blobs.intern(&EdgeSet::new(removed, Vec::new(), Vec::new()))?;
        let mark = Mark { claimant, time, action: Action::Withdraw, bound: time.previous(), blob, run: 0 };
        self.timelines.add(mark, &mut self.blobs)
    }

    fn link(&mut self, claimant: NodeId, edge: &Edge) -> Result<Link> {
        let (source, target) =
            (self.names.intern(edge.source.as_ref())?, self.names.intern(edge.target.as_ref())?);
        let scope = match target.kind() {
            Kind::Column => Scope::Columns(self.names.intern(edge.target.as_ref().dataset())?),
            Kind::Job if source.kind() == Kind::Job => Scope::Declared,
            _ if target == claimant => Scope::Inputs,
            _ => Scope::Outputs,
        };
        Ok(Link { scope, source, target, label: edge.label })
    }
}

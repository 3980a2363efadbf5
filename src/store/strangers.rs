//! A load with no source of its own takes the place of the last one under the usual source. These checks refuse it
//! where the two seem to have nothing to do with each other, as that would end edges which still hold.

use std::collections::BTreeSet;

use crate::facets::SqlText;
use crate::model::{Manifest, Node, Time, set_of};
use crate::sql::{self, Settings};
use crate::storage::schema::FactKind;
use crate::write::EdgeList;
use crate::{Batch, Error, Result, words};

/// Lists of fewer edges than this may well change wholly.
const FEW: usize = 3;

/// What the files of one load have shown of the snapshot whose place they take.
#[derive(Default)]
pub(crate) struct Kinship {
    /// The time of that, once the first has come, and until one has shared a node with it.
    stranger: Option<Option<Time>>,
    edges: usize,
}

impl Batch {
    /// Fails if the store has a script of this name that `text` does not seem to be a version of: it writes other
    /// tables, from other sources.
    pub(crate) fn check_same_script(&mut self, job: &Node, time: Time, text: &SqlText) -> Result<()> {
        let Some(known) = self.with_writer(|writer| writer.script_beside(job, time))? else { return Ok(()) };
        let [old_reads, old_writes] = tables_of(&known);
        let [reads, writes] = tables_of(text);
        if reads == old_reads
            || writes.is_empty()
            || old_writes.is_empty()
            || !writes.is_disjoint(&old_writes)
        {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "the store has a script {} that writes {}, and this one writes {}; give this folder a source of its \
             own, or the source {:?} if this is that script's next version",
            job.name(),
            words::some(old_writes.iter()),
            words::some(writes.iter()),
            job.namespace()
        )))
    }

    /// Takes one file of a snapshot. At the last, fails if none has shared a node with the snapshot beside it.
    pub(crate) fn check_same_list(
        &mut self,
        (source, time): (&str, Time),
        edges: &EdgeList,
        is_last: bool,
        kinship: &mut Kinship,
    ) -> Result<()> {
        if kinship.stranger.is_none() {
            kinship.stranger =
                Some(self.with_writer(|writer| writer.time_beside(source, FactKind::Declaration, time))?);
        }
        let Some(Some(other)) = kinship.stranger else { return Ok(()) };
        let (count, is_shared) = self.with_writer(|writer| writer.compare_snapshot(source, other, edges))?;
        *kinship =
            Kinship { stranger: Some((!is_shared).then_some(other)), edges: kinship.edges + edges.len() };
        if is_shared || !is_last || count.min(kinship.edges) < FEW {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "this snapshot has no node of the one of {other}, and the later would end all edges of the earlier; give \
             this list a source of its own, or the source {source:?} if it is that list's other version"
        )))
    }

    /// Fails if most of a manifest's models have other tables than in its project's manifest beside it.
    pub(crate) fn check_same_environment(&mut self, manifest: &Manifest) -> Result<()> {
        let time = manifest.validate()?;
        let models = self.with_writer(|writer| writer.models_beside(manifest, time))?;
        let moved = Vec::from_iter(models.iter().filter(|(old, new)| old != new));
        match moved[..] {
            [(old, new), ..] if 2 * moved.len() > models.len() => Err(Error::invalid(format!(
                "this manifest builds {new} where the store's builds {old}, and so for most models; if it is of \
                 another environment, give it a source of its own, or the source {:?} if the tables have moved",
                manifest.project
            ))),
            _ => Ok(()),
        }
    }
}

/// The tables that a script reads, and those that it writes.
fn tables_of(text: &SqlText) -> [BTreeSet<Node>; 2] {
    let namespace = text.namespace.as_deref().unwrap_or_default();
    let lineage = sql::read(&text.query, &Settings::of(text, namespace), &|_| None);
    [lineage.reads(), lineage.writes()]
        .map(|names| set_of(names.iter().map(|&it| Node::dataset(namespace, it))))
}

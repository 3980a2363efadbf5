//! Names that look like one table, or like parts of one, and are several nodes.

use std::collections::{BTreeMap, BTreeSet};

use super::{Doubt, Reason};
use crate::Result;
use crate::model::{
    Direction, Interval, Kind, Node, NodeId, Note, NoteCode, Order, Override, Partition, PartitionIndex,
    map_of,
};
use crate::naming::Likeness;
use crate::query::catalog::FacetReader;
use crate::query::view::{NodeSet, Snapshot, View};
use crate::storage::schema::{LOOK_ALIKES, NameKey};
use crate::storage::{LONG, Record, Relations, SCOPE, likeness_hash};

/// How many names of one family a note looks at. Those of the table itself come first.
const SAMPLE: usize = 2_000;

/// The names that are alike, in order. They are of at least two nodes.
pub(crate) struct Family {
    /// The plainest form of the names.
    pub table: Node,
    pub members: Vec<Member>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Member {
    pub partition: Partition,
    pub name: Node,
    /// The node that it is a name of.
    pub id: NodeId,
}

/// The families of some datasets, each with at most `limit` members beside those.
pub(crate) fn families(
    snapshot: &Snapshot,
    datasets: impl Iterator<Item = NodeId>,
    limit: usize,
) -> Result<Vec<Family>> {
    let mut index = LOOK_ALIKES.open(&snapshot.graph.txn);
    let mut reader = FacetReader::new(snapshot);
    if index.first(NameKey::MIN, |key| key.hash < LONG)?.is_none() {
        return Ok(Vec::new());
    }
    let mut pinned = snapshot.graph.pin();
    let mut tables = BTreeMap::<_, BTreeSet<_>>::new();
    for dataset in datasets.filter(|id| id.kind() == Kind::Dataset) {
        pinned.renew();
        for name in (&pinned).names(dataset)? {
            tables.entry(Likeness::of(pinned.name(name)?).table().to_node()).or_default().insert(name);
        }
    }
    let mut families = Vec::new();
    let mut splits = None;
    for (table, mut names) in tables {
        let first = NameKey { hash: likeness_hash(table.as_ref(), &Partition::default()), ..NameKey::MIN };
        let fits = |key: &NameKey| key.hash & !SCOPE == first.hash;
        for key in index.scan(first, fits).take(limit) {
            names.extend(Some(key?.node).filter(|&id| snapshot.graph.has(id)));
        }
        names.extend(pinned.id(table.as_ref())?);
        let ids = names.iter().map(|&name| pinned.resolve(name)).collect::<Result<Vec<_>>>()?;
        if ids.iter().all(|&id| id == ids[0]) {
            continue;
        }
        let splits = match &splits {
            Some(splits) => splits,
            None => splits.insert(split_names(snapshot)?),
        };
        let mut members = Vec::new();
        for (name, id) in names.into_iter().zip(ids) {
            let name = pinned.name(name)?;
            let rules = snapshot.naming()?;
            let likeness = Likeness::of(name);
            let is_told_apart = splits.contains(&name.to_node()) && name != table.as_ref()
                || rules.minds_case(name)
                    && name.name.contains(char::is_uppercase)
                    && likeness.partition.is_whole()
                || !likeness.partition.is_whole() && rules.keeps_whole(name);
            if likeness.table() == table.as_ref() && !is_told_apart && reader.is_known(id)? {
                members.push(Member { partition: likeness.partition, name: name.to_node(), id });
            }
        }
        members.order();
        if members.iter().any(|it| it.id != members[0].id) {
            families.push(Family { table, members });
        }
    }
    Ok(families)
}

/// The names that someone has parted from others.
pub(super) fn split_names(snapshot: &Snapshot) -> Result<BTreeSet<Node>> {
    let splits = snapshot.overrides()?.into_iter().filter_map(|record| match record.action {
        Override::Split { names } if record.revoked.is_none() => Some(names),
        _ => None,
    });
    Ok(splits.flatten().collect())
}

/// A note for each family of some datasets that are new.
pub(crate) fn note_families(
    snapshot: &Snapshot,
    datasets: impl Iterator<Item = NodeId>,
) -> Result<Vec<Note>> {
    let note = |Family { members, .. }: Family| {
        let other = members.iter().rfind(|it| it.id != members[0].id).unwrap_or(&members[0]);
        Note::new(
            NoteCode::LookAlike,
            format!("{}, so their lineage is apart. {REMEDY}", likeness(&members[0], other)),
        )
    };
    Ok(families(snapshot, datasets, SAMPLE)?.into_iter().map(note).collect())
}

const REMEDY: &str = "`doctor` proposes naming rules that join them.";

fn likeness(first: &Member, second: &Member) -> String {
    let a = &first.name;
    let b = &second.name;
    match (first.partition.is_whole(), second.partition.is_whole()) {
        (true, true) => format!("{a} and {b} look like one table"),
        (true, false) => format!("{b} looks like a partition of {a}"),
        (false, true) => format!("{a} looks like a partition of {b}"),
        (false, false) if first.partition == second.partition => {
            format!("{a} and {b} look like one partition")
        }
        (false, false) => format!("{a} and {b} look like partitions of one table"),
    }
}

/// The names of its family under which the rows of one of `nodes` may go on.
pub(super) fn doubts(view: View<'_>, nodes: &NodeSet, direction: Direction) -> Result<Vec<Doubt>> {
    let pinned = view.graph().pin();
    let mut doubts = Vec::new();
    for Family { members, .. } in families(view.snapshot, nodes.iter(), SAMPLE)? {
        let (found, others): (Vec<_>, Vec<_>) = members.iter().partition(|it| nodes.contains(it.id));
        let by_partition = map_of(found.iter().map(|it| (&it.partition, *it)));
        let index = PartitionIndex::new(by_partition.keys().copied());
        let mut first_note = None;
        for other in others {
            let Some(own) = index
                .overlapping(&other.partition)
                .into_iter()
                .find_map(|at| by_partition.get(&index.all()[at]))
            else {
                continue;
            };
            // A job's edges go from one day's partition to the next, and the rows stay in the table.
            let is_whole = own.partition.is_whole() && other.partition.is_whole();
            let window = if is_whole { view.window } else { Interval::ALWAYS };
            if pinned
                .hops(direction, other.id, window.start)?
                .iter()
                .any(|hop| !hop.interval().meet(window).is_empty())
            {
                let text = format!(
                    "{}, so what is {direction} of {} is unknown. {REMEDY}",
                    likeness(own, other),
                    other.name
                );
                let note = first_note.get_or_insert_with(|| Note::new(NoteCode::LookAlike, text));
                doubts.push(Doubt::new(own.id, other.id, Reason::SameTable, note.clone()));
            } else if is_whole {
                doubts.push(Doubt {
                    from: own.id,
                    to: other.id,
                    reason: Reason::SameTable,
                    by: None,
                    note: None,
                });
            }
        }
    }
    Ok(doubts)
}

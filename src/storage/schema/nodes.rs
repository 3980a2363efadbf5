//! Records about nodes: their names, their facets, and the ties between them.

use std::ops::Range;

use super::blob::BlobId;
use crate::model::{CommitId, Kind, NodeId, NodeRef, Time};
use crate::storage::tables::{byte_enum, record};

record! {
    /// Finds a node by the hash of its name.
    NameKey {
        hash: u64,
        node: NodeId,
    }
}

record! {
    /// An event's mention of a job or a dataset with one facet, or with none.
    Observation {
        node: NodeId,
        /// Its series: the XXH3-64 of the facet's name, or one of those that `Observation` defines.
        name: u64,
        time: Time,
        facet: BlobId,
        added: CommitId,
    }
}

impl Observation {
    /// A mention with no facet.
    pub const BARE: u64 = 0;
    /// A mention that dropped the dataset, or renamed it away.
    pub const DROPPED: u64 = 1;
    /// Of a dbt project: a manifest. In place of a facet it has the plan.
    pub const MANIFEST: u64 = 2;
    /// No mention: the dataset had edges, which are forgotten.
    pub const HAD_EDGES: u64 = 3;
    /// No mention: some run has named one of the dataset's partitions.
    pub const PARTITIONED: u64 = 4;
    /// A series for each schema that readers have sent, so that a short one never hides a longer.
    pub const READ_SCHEMAS: Range<u64> = 1 << 40..2 << 40;
    /// A series for the `dbt` facets of each project. From here on, a series is the range's start plus a node's id.
    pub const PROJECTS: Range<u64> = 2 << 40..3 << 40;
    /// A series for the assertions of each job that tests the dataset.
    pub const TESTS: Range<u64> = 3 << 40..4 << 40;
    /// A series for each job that has set out to drop the dataset. Its run says whether it did.
    pub const DROPS: Range<u64> = 4 << 40..5 << 40;
    /// A series for the `sql_columns` facets of each job or project.
    pub const SQL_COLUMNS: Range<u64> = 5 << 40..6 << 40;
    /// A series for each script. The script's job has its text there, and each table that it names has no facet.
    /// The tables of a logged query have one too.
    pub const SCRIPTS: Range<u64> = 6 << 40..7 << 40;
    /// A series for the `blind_spots` facets of each job. One source holds them all.
    pub const BLIND_SPOTS: Range<u64> = 7 << 40..8 << 40;
    pub const BLIND_SPOTS_HOLDER: NodeRef<'static> =
        NodeRef { kind: Kind::Source, namespace: "unseen", name: "all", column: "" };
    /// A series for each job that defines routines whose names end in one word. A source of that name holds them.
    pub const ROUTINES: Range<u64> = 8 << 40..9 << 40;
    /// A series for each node that may stand for others. The source that claims their edges holds them all.
    pub const WHOLES: Range<u64> = 9 << 40..10 << 40;
    /// A series for each name from which SQL has renamed a table to this one, and for each to which it has renamed this.
    pub const RENAMED_FROM: Range<u64> = 10 << 40..11 << 40;
    pub const RENAMED_TO: Range<u64> = 11 << 40..12 << 40;
    /// The same for a script, which may not have run, if the table would have taken its views along.
    pub const MAY_BE_FROM: Range<u64> = 12 << 40..13 << 40;
    pub const MAY_BE_TO: Range<u64> = 13 << 40..14 << 40;
    /// Every series.
    pub const ALL: Range<u64> = 0..u64::MAX;

    pub fn routines_holder(word: &str) -> NodeRef<'_> {
        NodeRef::new(Kind::Source, "routines", word)
    }

    /// Whether a series has the facets of one name, whoever sent them.
    pub fn is_named(name: u64) -> bool {
        name >= Self::MAY_BE_TO.end
    }

    /// Whether a series says that a fact named the node then.
    pub fn is_mention(name: u64) -> bool {
        ![Self::MANIFEST, Self::HAD_EDGES, Self::PARTITIONED].contains(&name)
    }

    pub fn of_read_schema(digest: u128) -> u64 {
        Self::READ_SCHEMAS.start + digest as u64 % (1 << 40)
    }

    /// The one of these series that belongs to a project or a job.
    pub fn series(range: Range<u64>, author: NodeId) -> u64 {
        range.start + u64::from(author.0)
    }

    /// The project or the job whose series this is in.
    pub fn author(&self) -> NodeId {
        NodeId(self.name as u32)
    }

    /// The same of a series, if it is one that belongs to a node.
    pub fn author_of(name: u64) -> Option<NodeId> {
        (Self::PROJECTS.start..Self::MAY_BE_TO.end).contains(&name).then_some(NodeId(name as u32))
    }

    pub fn removed_in(&self, removed: CommitId) -> PastObservation {
        let Self { node, name, time, facet, added } = *self;
        PastObservation { node, name, time, facet, added, removed }
    }

    /// Whether the two differ at most in when they were learnt.
    pub fn repeats(&self, other: &Self) -> bool {
        *self == Self { added: self.added, ..*other }
    }
}

record! {
    /// An [`Observation`] that a later commit took back.
    PastObservation {
        node: NodeId,
        name: u64,
        time: Time,
        facet: BlobId,
        added: CommitId,
        removed: CommitId,
    }
}

impl PastObservation {
    /// The observation, if it stood after `commit`.
    pub fn known_at(&self, commit: CommitId) -> Option<Observation> {
        let Self { node, name, time, facet, added, removed } = *self;
        (added..removed).contains(&commit).then_some(Observation { node, name, time, facet, added })
    }
}

byte_enum! {
    /// What the `other` of a [`Relation`] is to its node.
    Role {
        ListedAs,
        Alias,
        /// A column that it is inside, or one inside it.
        Nested,
        /// The other name of a dbt source, whether or not that still joins the two.
        Guessed,
        /// Itself. A fact or a rule that gave this name is gone, so it may be one that no fact has any more.
        Doubted,
        /// Of a *fan*, a column that it stands for, and of a column, a fan that stands for it. A fan is a source that
        /// is named for a set of columns. An edge to it is one to each of them.
        Fan,
        /// A name that it may stand for, or that may stand for it, while that does not join the two.
        MayBe,
    }
}

record! {
    /// A tie between two ids, from the commit that `added` it until the one that `removed` it.
    Relation {
        node: NodeId,
        role: Role,
        other: NodeId,
        added: CommitId,
        removed: CommitId,
    }
}

impl Relation {
    /// The `removed` of one that no commit has removed.
    pub const STANDS: CommitId = CommitId(u64::MAX);

    pub fn stands(&self) -> bool {
        self.removed == Self::STANDS
    }
}

byte_enum! {
    /// What a [`Symlink`] says.
    Tie {
        Alias,
        /// An alias, in which `node` is the name of a table.
        Table,
        /// The symlinks between the two are set aside.
        Split,
        /// An alias, in which `node` is the place where a table is kept.
        Location,
        /// dbt calls the table `other` by the name `node`, which may be the table's own, or `node` lacks only its
        /// database. It counts only if `node` stands for no other table.
        Guess,
        /// The same, from the table's end.
        Guessed,
        /// Naming rules spell `node` as `other`.
        Spelling,
        /// The same, from the other end.
        Spelled,
        /// Someone has made `node` an alias of `other`.
        ByHand,
        /// The same, from the other end.
        Chosen,
    }
}

record! {
    /// A fact about two names of datasets. It is stored from both ends.
    Symlink {
        node: NodeId,
        other: NodeId,
        tie: Tie,
    }
}

record! {
    /// Finds a dataset's columns.
    ColumnRow {
        dataset: NodeId,
        column: NodeId,
    }
}

record! {
    /// A dataset that a manifest named which was taken back.
    Unloaded {
        node: NodeId,
        added: CommitId,
    }
}

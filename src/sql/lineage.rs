//! What a script reads and writes, and what could not be worked out.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use super::{Binding, Fate, Transaction};
use crate::facets::{Family, Routine};

/// The lineage of one script. Temporary tables that it reads back are seen through.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lineage {
    /// In the order of the statements.
    pub flows: Vec<Flow>,
    /// The columns without which the script would fail or give other columns, whether or not they reach a
    /// result. One that may be of several tables is listed for each.
    pub uses: BTreeSet<Column>,
    /// Those of them that an operator or a function takes, and which it might not take with another type.
    pub typed_uses: BTreeSet<Column>,
    pub misfits: BTreeSet<Misfit>,
    pub doubts: Vec<Doubt>,
    /// The first statement that may read and write anything.
    pub unseen: Option<Doubt>,
    /// Whether it writes rows to files.
    pub exports: bool,
    /// Whether it takes a column by its position.
    pub counts_columns: bool,
    /// Whether it inserts with no list of columns, and so into all of its target's.
    pub inserts_whole_rows: bool,
    /// Whether it reads a table as it was at an earlier time.
    pub reads_the_past: bool,
    /// The database and the schema that it leaves in use, each if it chooses that. An empty name stands for none.
    pub scope: [Option<String>; 2],
    /// Whether it goes back to the schema of a new session.
    pub resets_schema: bool,
    /// If it leaves a search path that the end of its transaction may undo.
    pub schemas_afterwards: Option<crate::facets::Afterwards>,
    /// In order: the partitions that it attaches, and those that it surely parts from their parents or moves with them.
    pub ties: Vec<Attachment<Arc<str>>>,
    /// Where it begins and ends transactions, in order.
    pub transactions: Vec<Transaction>,
    /// The routines that it defines, without their namespace.
    pub routines: Vec<Routine>,
    /// The last part of the name of each function and procedure that it calls, in lower case.
    pub calls: BTreeSet<String>,
    /// Whether it has a CALL, which may have done a part of its work even if it failed.
    pub has_call: bool,
    /// Whether it reads through a function or a pattern, and so may read tables that its text does not name.
    pub reads_unnamed: bool,
    /// The files, and the paths in stages, that it reads. Each may be a folder.
    pub folders: BTreeSet<Arc<str>>,
    /// Those of them that stand for every name that starts so.
    pub prefixes: BTreeSet<Arc<str>>,
    /// What it does to whole schemas and databases.
    pub moves: Vec<crate::facets::Move>,
    /// Whether those are all of one statement, which runs whenever the script does.
    pub has_one_sure_move: bool,
    /// Whether it reads tables into variables, by which rows pass from one statement to another.
    pub fills_variables: bool,
    /// Whether it drops all that its session holds.
    pub discards_session: bool,
    /// Every table that it names, temporary or not.
    pub named: BTreeSet<Arc<str>>,
    /// The names of its CTEs, in lower case.
    pub ctes: BTreeSet<String>,
    /// The temporary tables that it leaves behind.
    pub temporary: BTreeMap<Arc<str>, Temporary>,
}

/// What a statement does to the edges from partitions to their parent.
#[derive(Clone, Debug)]
pub(crate) struct Attachment<T> {
    /// Stands for the parent under all the names that it gets.
    pub family: String,
    pub parent: T,
    /// With none, it is about all of them.
    pub child: Option<T>,
    pub turn: Turn,
}

/// It is stored by its place in this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub(crate) enum Turn {
    Begins,
    Ends,
    /// It begins, and a later statement of the same run ends it.
    Passes,
    /// The parent has a new name, and `child` is its old one.
    Renames,
}

/// A reason for which a script fails, if its tables are as they are known.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Misfit {
    pub text: String,
    /// The column that no table has, if that is the reason.
    pub missing: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Temporary {
    /// Of a view, the temporary tables that are read when it is.
    pub behind: Vec<Arc<str>>,
    /// The lasting tables that its rows come from.
    pub sources: Vec<Arc<str>>,
    /// The most that the script has done to it, and not just the statements before that.
    pub change: Option<Change>,
    pub is_read: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Change {
    Filled,
    Emptied,
    /// It has other columns.
    Altered,
    Made,
}

/// What a statement does to the rows that its target had.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Fill {
    /// None is left.
    Whole,
    /// None is left, unless the table has partitions and the statement wrote only some.
    Overwrite,
    /// None is left in the partitions that it wrote.
    Partitions,
    /// All stay.
    Adds,
    /// All stay, and if there was a table nothing is added.
    IfAbsent,
    /// None is left, and the new ones follow from the table's definition.
    Refresh,
    #[default]
    Changes,
}

/// What a statement reads beside its sources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Unseen {
    #[default]
    Nothing,
    Files,
    Anything,
}

/// What one statement does to one table.
#[derive(Clone, Debug)]
pub(crate) struct Flow {
    /// `None` for a bare SELECT or an export.
    pub target: Option<Arc<str>>,
    pub effect: Effect,
    pub fill: Fill,
    /// Only if it defines a view, materialized or not.
    pub binding: Option<Binding>,
    /// The number of its statement. The flows of one all read before any writes.
    pub statement: usize,
    pub unseen: Unseen,
    /// False if it is in a branch, or was rolled back.
    pub has_run: bool,
    /// Whether it takes only the columns of its sources, and none of their rows.
    pub is_of_shape: bool,
    pub sources: Vec<Arc<str>>,
    pub columns: Vec<Output>,
    /// The names that it gives to more than one column.
    pub repeated_names: Vec<Arc<str>>,
    /// The columns that decide which rows there are, and so bear on every column of the target.
    pub rows: Vec<Input>,
    /// Stands for the expressions behind those columns. With the statement's [`outline`](super::outline), it
    /// changes if the rows may.
    pub rows_digest: u64,
    /// The tables from each of which it takes all of its further columns, by name, if those are not known.
    pub passes_on: Vec<Arc<str>>,
    /// The names, in lower case, that it leaves out of those.
    pub leaves_out: Vec<Arc<str>>,
    /// Whether `columns` lacks none that the statement writes.
    pub has_all_columns: bool,
    /// Whether the statement was read without a doubt.
    pub is_certain: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// There is no target.
    Read,
    /// The target is made anew, so the flow's columns are its schema.
    CreateTable,
    CreateView,
    /// A table that follows its sources, at times that nobody reports.
    CreateLive,
    /// The same for one whose rows are in files.
    CreateExternal,
    /// From now on rows are added to the target, at times that nobody reports. The fate says in which way.
    Feed(Fate),
    /// A temporary table that the script does not read back.
    CreateTemporary,
    /// Rows of the target change.
    Change,
    /// The target gains, loses or renames a column.
    AlterColumns,
    /// The one source takes the name of the target.
    Rename,
    Drop,
}

impl Effect {
    pub fn creates(self) -> bool {
        matches!(
            self,
            Self::CreateTable | Self::CreateView | Self::CreateLive | Self::CreateExternal | Self::Rename
        )
    }

    pub fn defines_columns(self) -> bool {
        self.creates() || self == Self::AlterColumns
    }
}

/// A column of a result.
#[derive(Clone, Debug)]
pub(crate) struct Output {
    pub name: Arc<str>,
    /// The last expression on the way here that is more than a name. A long one is cut short.
    pub expression: Option<Arc<str>>,
    /// Stands for every expression on the way here.
    pub digest: u64,
    pub family: Option<Family>,
    pub inputs: Vec<Input>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Column {
    pub table: Arc<str>,
    pub name: Arc<str>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Input {
    pub column: Column,
    pub role: Role,
    /// Whether its values are hashed or counted on every way to the result.
    pub is_masked: bool,
}

/// How a column bears on a result: OpenLineage's subtypes.
///
/// They are ordered so that the role of a path is the greatest of its steps: a sum of a copy is an
/// aggregation, and a filter on a sum is a filter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Identity,
    Transformation,
    Aggregation,
    Conditional,
    Window,
    Sort,
    GroupBy,
    Join,
    Filter,
}

impl Role {
    /// Whether the column's values flow into the result.
    pub fn is_direct(self) -> bool {
        self <= Self::Aggregation
    }

    pub fn subtype(self) -> &'static str {
        match self {
            Self::Identity => "IDENTITY",
            Self::Transformation => "TRANSFORMATION",
            Self::Aggregation => "AGGREGATION",
            Self::Conditional => "CONDITIONAL",
            Self::Window => "WINDOW",
            Self::Sort => "SORT",
            Self::GroupBy => "GROUP_BY",
            Self::Join => "JOIN",
            Self::Filter => "FILTER",
        }
    }
}

/// Something that may leave the lineage short.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Doubt {
    pub line: u64,
    pub column: u64,
    pub kind: DoubtKind,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum DoubtKind {
    /// Tables may be missing, as well as columns.
    Tables,
    /// The tables are all there.
    Columns,
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}: {}", self.line, self.column, self.text)
    }
}

impl Lineage {
    /// In its `scope`, this stands for the schema that a new session has.
    pub const USUAL_SCHEMA: &str = "$user";

    /// Whether it makes what calls its functions later too, whatever their bodies are by then.
    pub fn defines_view(&self) -> bool {
        self.flows.iter().any(|it| matches!(it.effect, Effect::CreateView | Effect::CreateLive))
    }

    pub fn reads(&self) -> BTreeSet<&str> {
        self.flows.iter().flat_map(|flow| &flow.sources).map(AsRef::as_ref).collect()
    }

    pub fn writes(&self) -> BTreeSet<&str> {
        self.flows.iter().filter_map(|flow| flow.target.as_deref()).collect()
    }
}

//! Doubts and advice that come with an answer.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::event::Event;
use super::time::Time;

/// Something that may make an answer incomplete or misleading, with its cause and its remedy.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Note {
    /// What kind of note it is. Programs should go by this, as the text may change.
    pub code: NoteCode,
    /// For people. A word in backticks is a setting of the request, or a question to ask next.
    pub text: String,
}

/// The kinds of [`Note`]. Later releases may add some.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NoteCode {
    /// The search was cancelled, or passed a server's deadline, so there may be more.
    Cancelled,
    /// The answer was cut at a limit that the request did not set, such as the most results that a server gives. Or a
    /// facet was over a limit, and is kept but not read.
    Capped,
    /// Nodes were found, and the filters hide them all.
    AllFiltered,
    /// Only reported column lineage was followed, so a column could not be followed through consumers that report none.
    ColumnLineageMissing,
    /// Nothing changed downstream, and something did upstream.
    UpstreamChanged,
    /// Only a node's own edges were looked at, and edges further away may have changed.
    OwnEdgesOnly,
    /// Part of the time asked about is forgotten.
    HistoryForgotten,
    /// Compaction has removed runs that bear on the answer.
    RunsCompacted,
    /// In `taint`, a dataset was read after the window in which it was said to be bad, and before its next write. It
    /// was probably still bad then.
    WindowMayBeShort,
    /// A stream reports its source in one job and its sink in another, so data may go further.
    SplitStream,
    /// Another name looks like that of the same table, and has lineage that was not followed.
    LookAlike,
    /// A job's inputs keep ending and coming back, as it may stand for many queries. The lineage through it may be
    /// incomplete, and it may need a naming rule.
    FlippingJob,
    /// No run names the partition that was asked about.
    UnknownPartition,
    /// A job does different work under one name, so its edges are on its identities, one for each output.
    PerOutputJob,
    /// A naming rule fits no name.
    IdleRule,
    /// No run was found, or `taint` met a reader of which nothing is known from the bad time. The store knows only the
    /// runs that were reported to it.
    NoRuns,
    /// Too few earlier runs of a job are known for `why` to tell what is usual.
    ShortHistory,
    /// A table's columns feed a table that it has no edge to, as an edge list may say. Questions about tables do not
    /// follow that.
    NoTableEdge,
    /// A bad part of an event was left out, and the rest was stored.
    PartDropped,
    /// Another dbt project builds tables that this one does.
    ProjectsOverlap,
    /// A manifest has none of the tables that its project built before, and so ends all their edges. It may be of
    /// another environment, which needs a `source` of its own.
    OtherEnvironment,
    /// Some SQL could not be followed, or a name in it could not be placed, so its lineage may be incomplete.
    SqlUnknown,
    /// The dialect that was named is not supported, so SQL was read in the nearest one.
    UnknownDialect,
    /// Some dbt models have no compiled code, or a stored manifest has no checksums, so their columns or the changes to
    /// those are not known.
    NotCompiled,
    /// A folder lacks scripts that were loaded from it before, so their edges end.
    ScriptsMissing,
    /// A rule applies only to a proposed manifest, and was not checked.
    RuleSkipped,
    /// This was a dry run, and nothing was changed.
    DryRun,
    /// A retired job still has edges.
    StillHasEdges,
    /// Two names that were split are still joined through others.
    StillJoined,
    /// A manifest's namespace is new to the store, so its tables join up with no others.
    NewNamespace,
    /// A load skipped a file, a column of one, or runs that it could not place.
    NotRead,
    /// Facts dated before the horizon of compaction were not kept. Such an event adds its new edges, but no run.
    Expired,
    /// An event has a time that cannot be true.
    ImpossibleTime,
    /// What was erased is still in any backups, exports and archives.
    CopiesRemain,
    /// A compaction applied a namespace's stored rule that the request did not give, or kept less than the stored
    /// policy would.
    StoredPolicy,
    /// Some rows of an export will not load back exactly as they were.
    InexactRows,
    /// Acknowledged events from the journal could not be stored, and are kept in a file beside the store.
    SetAside,
    /// In `bench`, a query found another number of nodes than was expected.
    WrongCount,
}

impl Note {
    pub(crate) fn new(code: NoteCode, text: impl Into<String>) -> Self {
        Self { code, text: crate::secrets::cleaned(text, crate::secrets::prose) }
    }

    /// How many bad parts one load or request lists. The rest are only counted.
    pub(crate) const LISTED_WARNINGS: usize = 20;

    /// One for each of the warnings of some events.
    pub(crate) fn parts_dropped(events: &[Event]) -> impl Iterator<Item = Self> {
        events.iter().flat_map(|event| {
            event.warnings.iter().map(|warning| {
                let node = event.node();
                let text =
                    format!("The event of {node} at {} was stored without a bad part: {warning}", event.time);
                Self::new(NoteCode::PartDropped, text)
            })
        })
    }

    /// One for each of some events whose time cannot be true.
    pub(crate) fn impossible_times(events: &[Event]) -> impl Iterator<Item = Self> {
        let now = Time::now();
        events.iter().filter(move |it| !it.time.can_be_true(now)).map(|event| {
            let run = event.run_id().map(|id| format!(" in the run {id}")).unwrap_or_default();
            let text = format!("The event of {}{run} is {}", event.node(), Self::impossible(event.time));
            Self::new(NoteCode::ImpossibleTime, text)
        })
    }

    /// The end of a sentence about such an event.
    pub(crate) fn impossible(time: Time) -> String {
        let fault = if time.is_unset() {
            "as an unset clock would have it"
        } else {
            "which was in the future when it came"
        };
        format!("dated {time}, {fault}. If its run has a time that can be true, the nearest counts instead.")
    }

    /// For a load of which `count` facts were dated before the horizon.
    pub(crate) fn expired(count: u64) -> Option<Self> {
        let text = format!(
            "Did not keep {} dated before the horizon of compaction. Such an event adds its new edges, but no run.",
            crate::words::count(count, "record")
        );
        (count > 0).then(|| Self::new(NoteCode::Expired, text))
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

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
    /// The search was cancelled, or passed its deadline, so there may be more.
    Cancelled,
    /// The answer was cut at a limit that the request did not set.
    Capped,
    /// Nodes were found, and the filters hide them all.
    AllFiltered,
    /// Only reported column lineage was followed, and some consumers report none.
    ColumnLineageMissing,
    /// Nothing changed downstream, and something did upstream.
    UpstreamChanged,
    /// A node's own edges did not change, which says nothing of those further away.
    OwnEdgesOnly,
    /// Part of the time asked about is forgotten.
    HistoryForgotten,
    /// Compaction has removed runs that bear on the answer.
    RunsCompacted,
    /// A dataset was read after the time for which it was said to be bad, and before its next write.
    WindowMayBeShort,
    /// A stream reports its source in one job and its sink in another, so data may go further.
    SplitStream,
    /// Another name looks like that of the same table, and has lineage that was not followed.
    LookAlike,
    /// A job's inputs keep ending and coming back, as it may stand for many queries.
    FlippingJob,
    /// No run names a partition that the request does.
    UnknownPartition,
    /// A job stands for its identities, which have its edges.
    PerOutputJob,
    /// A naming rule fits no name.
    IdleRule,
    /// The store knows runs only from some time on, and there may have been others that bear on the answer.
    NoRuns,
    /// Too few earlier runs are known to tell what is usual.
    ShortHistory,
    /// SQL reads a table from which there is no edge, so questions about tables do not follow that.
    NoTableEdge,
    /// A bad part of an event was left out, and the rest was stored.
    PartDropped,
    /// Another dbt project builds tables that this one does.
    ProjectsOverlap,
    /// A manifest has none of the tables that its project built before.
    OtherEnvironment,
    /// Some SQL could not be read, or a name in it could not be placed, so its lineage may be short.
    SqlUnknown,
    /// SQL was read in the dialect nearest to the one that was named.
    UnknownDialect,
    /// dbt models have no compiled code, so nothing is known of their columns.
    NotCompiled,
    /// Scripts that were loaded before are not among those of a load, and their edges stay.
    ScriptsMissing,
    /// A rule applies only to a proposed change, and was not checked.
    RuleSkipped,
    /// Nothing was changed.
    DryRun,
    /// A retired job still has edges.
    StillHasEdges,
    /// Two names that were split are still joined through others.
    StillJoined,
    /// A manifest's namespace is new, so its tables join up with no others.
    NewNamespace,
    /// A file, or a column of one, was not read.
    NotRead,
    /// Facts dated before the horizon of compaction were not kept.
    Expired,
    /// An event has a time that cannot be true.
    ImpossibleTime,
    /// What was erased may still be in copies of the store.
    CopiesRemain,
    /// A compaction followed the stored policy in something that the request did not say, or kept less than it.
    StoredPolicy,
    /// Rows of an export will not load as they were.
    InexactRows,
    /// Events that were acknowledged could not be stored, and are kept in a file beside the store.
    SetAside,
    /// A benchmark's query had another count than the one expected.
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
                let (node, time) = (event.node(), event.time);
                Self::new(
                    NoteCode::PartDropped,
                    format!("The event of {node} at {time} was stored without a bad part: {warning}"),
                )
            })
        })
    }

    /// One for each of some events whose time cannot be true.
    pub(crate) fn impossible_times(events: &[Event]) -> impl Iterator<Item = Self> {
        let now = Time::now();
        events.iter().filter(move |it| it.time.is_unset() || it.time.is_ahead_of(now)).map(|event| {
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

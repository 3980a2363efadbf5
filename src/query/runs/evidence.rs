//! Why `taint` gives a dataset its status.

use serde::Serialize;

use super::provenance::Provenance;
use super::span::RunSpan;
use crate::model::{Node, NodeId, RunState, Time};
use crate::query::doubts::Reason;
use crate::statements::Effect;
use crate::{Result, words};

/// What last settled a dataset's [`Status`](crate::query::Status).
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Evidence {
    /// What kind of thing it was. Programs should go by this, as the text may change.
    pub code: EvidenceCode,
    /// When.
    pub time: Time,
    /// The id of the run, if it was one.
    pub run: Option<String>,
    /// The job, if there was one.
    pub job: Option<Node>,
    /// The dataset that was not clean, if one was read.
    pub source: Option<Node>,
    /// For people.
    pub text: String,
}

/// The kinds of [`Evidence`]. Later releases may add some.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EvidenceCode {
    /// The run that was said to be bad wrote it.
    BadRun,
    /// A completed run or a stream wrote it from something that was not clean.
    Read,
    /// Its last write read nothing bad, and may have left older rows.
    OldRows,
    /// A run that did not complete read something that was not clean.
    PossibleWrite,
    /// A run named no input, and its job reads something that was not clean.
    SilentRun,
    /// It holds what its sources hold.
    View,
    /// Something that was not clean feeds it, and no runs are reported.
    NoRuns,
    /// The same, where compaction has removed the runs.
    RunsCompacted,
    /// A run replaced its contents from clean inputs.
    Replaced,
    /// A possible edge leads to it from something that was not clean.
    PossibleEdge,
    /// It is written on a schedule, and no run is reported for a turn in which its source was not clean.
    MissedTurn,
    /// A manifest shows that dbt built it while its source was not clean, and that run is not reported.
    UnreportedBuild,
    /// It was dropped, or renamed away.
    Dropped,
    /// Someone called it clean.
    ByHand,
}

/// [`Evidence`] before it is put in words.
#[derive(Clone, Copy)]
pub(super) struct Why {
    pub code: EvidenceCode,
    pub run: Option<RunSpan>,
    pub job: Option<NodeId>,
    pub source: Option<NodeId>,
    pub effect: Option<Effect>,
    pub doubt: Option<Reason>,
}

impl Why {
    pub fn new(code: EvidenceCode) -> Self {
        Self { code, run: None, job: None, source: None, effect: None, doubt: None }
    }

    pub fn in_words(self, time: Time, provenance: &mut Provenance<'_>) -> Result<Evidence> {
        use EvidenceCode::*;
        let run = self.run.map(|span| provenance.run(&span)).transpose()?;
        let [job, source] = [self.job, self.source].map(|id| id.map(|id| provenance.name(id)).transpose());
        let job = job?;
        let source = source?;
        let [by, from] = [&job, &source].map(|node| node.as_ref().map(words::name).unwrap_or_default());
        let reason = self.effect.map_or("", Effect::reason);
        let text = match self.code {
            BadRun => format!("the bad run of {by} wrote it"),
            Read => format!("{by} wrote it from {from}"),
            OldRows if matches!(self.effect, Some(Effect::Keeps(_))) => {
                format!("{by} kept the old rows, as {reason}")
            }
            OldRows => format!("{by} may have kept old rows, as {reason}"),
            PossibleWrite => {
                let how = match run.as_ref().map(|run| run.state) {
                    Some(RunState::Failed) => "failed",
                    Some(RunState::Aborted) => "was stopped or skipped",
                    _ => "did not end",
                };
                let error = run.as_ref().and_then(|run| run.error.as_deref()).map(words::first_line);
                format!("{by} read {from} and {how}{}", error.map(|it| format!(": {it}")).unwrap_or_default())
            }
            SilentRun => format!("a run of {by} names no input, and that job reads {from}"),
            View if source.is_none() => "it holds what its sources hold, and they are clean".into(),
            View => format!("it holds what {from} holds"),
            NoRuns => format!("{from} feeds it, and no runs are reported"),
            RunsCompacted => format!("{from} feeds it, and compaction has removed runs of {by}"),
            Replaced => format!("{by} left no old rows, as {reason}"),
            PossibleEdge => format!("{from} may feed it, {}", self.doubt.unwrap_or(Reason::UnseenReads)),
            MissedTurn => format!("{from} feeds it, and no run is reported for one of its usual turns"),
            UnreportedBuild => {
                format!("{from} feeds it, and dbt built it with no run reported; load run_results.json")
            }
            Dropped => "it was dropped".into(),
            ByHand => "someone called it clean".into(),
        };
        Ok(Evidence { code: self.code, time, run: run.map(|run| run.id.clone()), job, source, text })
    }
}

//! `check`, against the store as it is.

use crate::api::context::Context;
use crate::api::reply::Reply;
use crate::api::request::{Question, answer, request};
use crate::api::time::{TimeOptions, When};
use crate::check::{Impact, Judge, Rules, Violation};
use crate::model::{Note, NoteCode};
use crate::{Error, Result, Snapshot};

request! {
    /// Holds the lineage against rules.
    CheckRequest {
        required {
            /// The rules.
            rules: Rules,
        }
        /// About which time.
        #[serde(flatten)]
        pub time: TimeOptions,
    }
}

answer! {
    /// What a check found.
    pub struct CheckAnswer {
        /// About which time.
        #[serde(flatten)]
        pub when: When,
        /// Whether the rules hold.
        pub verdict: Verdict,
        /// The names of the rules.
        pub rules: Vec<String>,
        /// What breaks them. For a proposal, only what it adds.
        pub violations: Vec<Violation>,
        /// For a proposal, the violations that stand without it too.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub already_broken: Vec<Violation>,
        /// For a proposal, what it would change.
        #[serde(flatten)]
        pub impact: Option<Impact>,
    }
}

/// Whether rules hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// They do, over sure and possible edges.
    Passed,
    /// One is broken.
    Failed,
    /// One is broken if a possible edge is real. That does not pass.
    Undecided,
}

impl Verdict {
    pub(super) fn of(violations: &[Violation]) -> Self {
        match violations.iter().map(|it| it.is_sure).max() {
            None => Self::Passed,
            Some(true) => Self::Failed,
            Some(false) => Self::Undecided,
        }
    }
}

impl CheckAnswer {
    /// Whether the verdict is [`Verdict::Passed`].
    pub fn passed(&self) -> bool {
        self.violations.is_empty()
    }
}

impl Question for CheckRequest {
    type Answer = CheckAnswer;

    fn ask(&self, snapshot: &Snapshot, context: &Context) -> Result<Reply<CheckAnswer>> {
        let mut reply = self.judge(snapshot, context)?;
        let skipped = self.rules.of_changes();
        reply.answer.rules.retain(|it| !skipped.contains(&it));
        if reply.rules.is_empty() && !skipped.is_empty() {
            return Err(Error::bad_request(
                "a [[breaking]] rule judges a proposed change; give its manifest with `dbt`",
            ));
        }
        let note = |rule| {
            Note::new(
                NoteCode::RuleSkipped,
                format!("{rule:?} was not checked, as it judges a proposed change."),
            )
        };
        Ok(reply.noting(skipped.into_iter().map(note)))
    }
}

impl CheckRequest {
    /// The verdict of the rules that need no proposal.
    pub(in crate::api) fn judge(&self, snapshot: &Snapshot, context: &Context) -> Result<Reply<CheckAnswer>> {
        self.time.with(snapshot, context, |view, when| {
            let judge = Judge { view, time: when.last_instant(context.now), is_strict: true };
            let violations = judge.violations(&self.rules)?;
            let answer = CheckAnswer {
                when,
                verdict: Verdict::of(&violations),
                rules: self.rules.names().cloned().collect(),
                violations,
                already_broken: Vec::new(),
                impact: None,
            };
            Ok(Reply::new(answer, view.snapshot).noting(judge.notes(&self.rules)?))
        })
    }
}

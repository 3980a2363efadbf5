//! `why`.

use crate::api::context::Context;
use crate::api::names::Names;
use crate::api::reply::Reply;
use crate::api::request::{Question, answer, request};
use crate::api::time::TimeText;
use crate::query::{Suspect, SuspectCode, Why};
use crate::{Node, Result, Snapshot, Time};

const DEFAULT_LIMIT: usize = 20;

request! {
    /// Finds why a dataset is wrong or late: what was unusual upstream, the likeliest cause first.
    WhyRequest {
        required {
            /// The dataset or the job.
            name: String,
        }
        /// As things stood at this time; now by default.
        pub at: Option<TimeText>,
        /// When it was last known to be right. By default, only what is new in its last run is looked at.
        pub since: Option<TimeText>,
        /// Settles which node an ambiguous name means.
        pub namespace: Option<String>,
        /// List at most this many suspects; 20 by default.
        pub limit: Option<usize> => "N",
        /// In JSON, add the latest runs of each suspect's job, with their usual rows and durations.
        pub turns: bool,
    }
}

answer! {
    /// What was unusual upstream of a node.
    pub struct WhyAnswer {
        /// The node.
        pub start: Node,
        /// As of when.
        pub at: Time,
        /// The suspects, and how fresh the node is.
        #[serde(flatten)]
        pub why: Why,
        /// The arguments of `taint` that show what else the first suspect has reached.
        pub next: Option<NextTaint>,
    }

    /// The arguments of a `taint` question.
    pub struct NextTaint {
        /// The dataset that may be bad.
        pub name: String,
        /// The run that wrote it so.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub run: Option<String>,
        /// In place of a run, from when on.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub between: Option<String>,
        /// The time that was asked about, unless that is the present.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub at: Option<Time>,
    }
}

impl Question for WhyRequest {
    type Answer = WhyAnswer;

    fn ask(&self, snapshot: &Snapshot, context: &Context) -> Result<Reply<WhyAnswer>> {
        let at = context.time("at", &self.at)?;
        let since = self.since.is_some().then(|| context.time("since", &self.since)).transpose()?;
        let (id, start) = Names::new(snapshot, self.namespace.as_slice()).one(&self.name)?;
        let query = snapshot.at(at).cancel_on(&context.cancel).why(id).since(since).turns(self.turns);
        let limit = self.limit.unwrap_or(DEFAULT_LIMIT);
        let why = query.limit(context.cap(limit)).run()?;
        let next = match why.suspects.first() {
            Some(suspect) => NextTaint::of(suspect, snapshot, self.at.is_some().then_some(at))?,
            None => None,
        };
        let mut notes = why.notes.clone();
        notes.extend(context.note_cap(limit, why.total > why.suspects.len()));
        Ok(Reply::new(WhyAnswer { start, at, why, next }, snapshot).noting(notes))
    }
}

impl NextTaint {
    fn of(suspect: &Suspect, snapshot: &Snapshot, at: Option<Time>) -> Result<Option<Self>> {
        let Some(dataset) = &suspect.dataset else { return Ok(None) };
        let is_plain = snapshot.find(dataset.name()).ok() == snapshot.id(dataset)?
            && !dataset.name().contains('*')
            && !dataset.name().starts_with('-');
        let name = if is_plain { dataset.name().into() } else { dataset.to_string() };
        // An odd count or a failed test is of one run's data. A change, or a run that is missing, goes on.
        let mut run = None;
        if let Some(id) = &suspect.run
            && matches!(suspect.code, SuspectCode::Rows | SuspectCode::Test)
            && snapshot.runs_with_id(id)?.iter().all(|it| it.started == suspect.time)
        {
            run = Some(id.clone());
        }
        let between = run.is_none().then(|| format!("{}..", suspect.time));
        Ok(Some(Self { name, run, between, at }))
    }
}

//! How a request chooses a time, on each of the two clocks.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::context::Context;
use super::parameters::{Holds, Single};
use super::request::request;
use crate::{Error, ErrorKind, Interval, Result, Snapshot, Time, View};

/// A [time](Time::parse_relative) or a [window](Interval::parse_relative) as a person writes it, such as
/// `7 days ago` or `2026-Q1`. It is read when its request is run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(inline, description = "")]
pub struct TimeText(String);

/// From text, a [`Time`], an [`Interval`] or a [`CommitId`](crate::model::CommitId).
impl<T: fmt::Display> From<T> for TimeText {
    fn from(time: T) -> Self {
        Self(time.to_string())
    }
}

impl Single for TimeText {
    const HOLDS: Holds = Holds::Time;
}

impl TimeText {
    /// Reads the text of the setting `name` with `parse`.
    pub(super) fn read<T>(&self, name: &str, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        parse(&self.0).map_err(|error| Error::bad_request(format!("`{name}`: {error}")))
    }
}

impl Context {
    /// The time of the setting `name`, or now if it is not set.
    pub(crate) fn time<'a>(&self, name: &str, text: impl Into<Option<&'a TimeText>>) -> Result<Time> {
        text.into().map_or(Ok(self.now), |text| text.read(name, |text| Time::parse_relative(text, self.now)))
    }

    /// The window of the setting `name`, or all of time if it is not set.
    pub(super) fn window<'a>(&self, name: &str, text: impl Into<Option<&'a TimeText>>) -> Result<Interval> {
        let parse = |text: &str| match Interval::parse_relative(text, self.now)? {
            window if window.is_empty() => Err(Error::invalid(
                "the window is empty, as its end is not part of it; use `at` for an instant",
            )),
            window => Ok(window),
        };
        text.into().map_or(Ok(Interval::ALWAYS), |text| text.read(name, parse))
    }

    /// The interval that the settings `from`, `to` and `always` give to what is said by hand.
    pub(super) fn validity(
        &self,
        from: &Option<TimeText>,
        to: &Option<TimeText>,
        always: bool,
    ) -> Result<Interval> {
        let to = to.as_ref().map(|to| self.time("to", to)).transpose()?;
        let from = if always { None } else { Some(self.time("from", from)?) };
        Interval::new(from, to)
    }

    /// Gives `ask` the snapshot that `known_at` chooses.
    pub(super) fn known_at<T>(
        &self,
        known_at: &Option<TimeText>,
        latest: &Snapshot,
        ask: impl FnOnce(&Snapshot) -> Result<T>,
    ) -> Result<T> {
        let Some(text) = known_at else { return ask(latest) };
        if let Ok(commit) = text.0.parse::<u64>() {
            return ask(&latest.known_at(commit.into())?);
        }
        let time = self.time("known_at", text)?;
        match latest.commit_at(time)? {
            commit if commit == 0.into() => Err(Error::new(
                ErrorKind::InvalidInput,
                format!(
                    "the store knew nothing at {time}, which is before its first commit; for lineage as it held then, use `at`"
                ),
            )),
            commit => ask(&latest.known_at(commit)?),
        }
    }
}

request! {
    /// The choice of an instant or a window. With none, it is now.
    TimeOptions {
        /// At this instant: 2026-03-01T14:00:00Z, a date, yesterday, "7 days ago"; now by default.
        pub at: Option<TimeText>,
        /// At any instant of this window: A..B (without B), a date, 2026-03, 2026-Q1, 30d, "last week".
        pub during: Option<TimeText> as Window,
        /// Where data could have gone in this window, taking edges in time order.
        pub flow: Option<TimeText> as Window,
        /// Use only what the store knew after this commit, or at this time.
        pub known_at: Option<TimeText> as Commit,
    }
}

impl TimeOptions {
    /// Gives `ask` the view that was chosen.
    pub(super) fn with<T>(
        &self,
        latest: &Snapshot,
        context: &Context,
        ask: impl FnOnce(View<'_>, When) -> Result<T>,
    ) -> Result<T> {
        let when = match (&self.at, &self.during, &self.flow) {
            (at, None, None) => When::At(context.time("at", at)?),
            (None, during, None) => When::During(context.window("during", during)?),
            (None, None, flow) => When::Flow(context.window("flow", flow)?),
            _ => return Err(Error::bad_request("give only one of `at`, `during` and `flow`")),
        };
        context.known_at(&self.known_at, latest, |snapshot| {
            let view = match when {
                When::At(time) => snapshot.at(time),
                When::During(window) => snapshot.during(window),
                When::Flow(window) => snapshot.flow(window),
            };
            ask(view.cancel_on(&context.cancel), when)
        })
    }
}

/// What a [`TimeOptions`] came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum When {
    /// An instant.
    At(Time),
    /// Any instant of a window.
    During(Interval),
    /// A window, with edges taken in time order.
    Flow(Interval),
}

impl When {
    /// The end of the view, or `now` if it has none.
    pub(super) fn last_instant(self, now: Time) -> Time {
        match self {
            Self::At(time) => time,
            Self::During(window) | Self::Flow(window) => window.end().map_or(now, Time::previous),
        }
    }
}

impl fmt::Display for When {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::At(time) => write!(f, "at {time}"),
            Self::During(window) => write!(f, "during {window}"),
            Self::Flow(window) => write!(f, "by flow in {window}"),
        }
    }
}

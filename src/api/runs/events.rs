//! `events`.

use crate::api::context::Context;
use crate::api::names::Names;
use crate::api::reply::Reply;
use crate::api::request::{Question, answer, request};
use crate::api::time::TimeText;
use crate::model::{CommitId, Note, NoteCode, set_of};
use crate::query::{Page, Paging};
use crate::{Error, Event, Result, Snapshot};

request! {
    /// Lists the events that the store holds, as they were sent but for their secrets.
    EventsRequest {
        optional {
            /// A job, a dataset (the runs and other events that name it), or a pattern with *; all events by default.
            name: Option<String>,
        }
        /// Only those of the run with this id.
        pub run: Option<String> => "ID",
        /// Only those that this commit loaded.
        pub commit: Option<u64>,
        /// Only those dated in this window: A..B, 30d, "last week".
        pub during: Option<TimeText> as Window,
        /// List at most this many, the earliest first; 1,000 by default.
        pub limit: Option<usize>,
        /// Go on from the page whose `next` this is.
        pub after: Option<String> => "NEXT",
        /// Settles which node an ambiguous name means.
        pub namespace: Option<String>,
    }
}

answer! {
    /// A page of events.
    pub struct EventsAnswer {
        /// The events.
        pub events: Vec<HeldEvent>,
        /// If there are more, what to give as `after`.
        pub next: Option<String>,
    }

    /// An event, and how it came.
    pub struct HeldEvent {
        /// In OpenLineage's form.
        #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
        pub event: Event,
        /// The commits that brought it. One from before an upgrade is not known.
        pub commits: Vec<CommitId>,
        /// What their loads were called, where they had a `source`.
        pub sources: Vec<String>,
    }
}

impl Question for EventsRequest {
    type Answer = EventsAnswer;

    fn ask(&self, snapshot: &Snapshot, context: &Context) -> Result<Reply<EventsAnswer>> {
        let limit = self.limit.unwrap_or(1_000);
        if limit == 0 {
            return Err(Error::bad_request("`limit` is at least 1"));
        }
        let names = Names::new(snapshot, self.namespace.as_slice());
        let window = context.window("during", &self.during)?;
        let nodes = self.name.as_ref().map(|name| names.all(name)).transpose()?.unwrap_or_default();
        let query =
            snapshot.events().of(nodes).of_run(self.run.as_deref()).brought_by(self.commit).during(window);
        let paging = Paging::of(context.cap(limit)).after(self.after.clone());
        let Page { items, next, .. } = query.cancel_on(&context.cancel).page_with_arrivals(&paging)?;
        let events = items.into_iter().map(|(event, arrivals)| {
            let mut commits =
                Vec::from_iter(arrivals.iter().map(|it| CommitId(it.commit)).filter(|it| it.0 > 0));
            commits.dedup();
            let sources = set_of(arrivals.into_iter().filter_map(|it| it.source));
            HeldEvent { event, commits, sources: Vec::from_iter(sources) }
        });
        let compacted =
            snapshot.compacted_before().filter(|&horizon| window.start < horizon).map(|horizon| {
                Note::new(
                    NoteCode::RunsCompacted,
                    format!("Compaction has removed most events from before {horizon}."),
                )
            });
        let notes = [context.note_cap(limit, next.is_some()), compacted];
        Ok(Reply::new(EventsAnswer { events: events.collect(), next }, snapshot)
            .noting(notes.into_iter().flatten()))
    }
}

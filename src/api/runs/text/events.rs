//! `events`.

use std::io::{self, Write};

use crate::api::print::{Csv, Format, Report, text};
use crate::api::{EventsAnswer, HeldEvent, Reply};

impl Report for Reply<EventsAnswer> {
    /// One event to a line, which `ingest` reads.
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        self.events.iter().try_for_each(|held| writeln!(out, "{}", serde_json::to_string(&held.event)?))
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        out.row(["time", "type", "namespace", "name", "run", "commits", "event"])?;
        self.events.iter().try_for_each(|HeldEvent { event, commits, .. }| {
            out.row([
                event.time().to_string(),
                text::or_blank(event.event_type().map(|it| it.as_str())),
                event.node().namespace().into(),
                event.node().name().into(),
                text::or_blank(event.run_id()),
                text::join(commits),
                serde_json::to_string(event)?,
            ])
        })
    }

    fn asides(&self, _: Format) -> Vec<String> {
        let next = self.next.as_ref();
        Vec::from_iter(
            next.map(|next| format!("There are more; raise --limit, or go on with --after {next}")),
        )
    }
}

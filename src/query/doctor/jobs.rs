//! Jobs that are not what they seem, or that have stopped reporting.

use std::time::Duration;

use super::proposal::Choice;
use super::{Doctor, FindingCode};
use crate::model::{Kind, NodeId, Note, Time};
use crate::query::UnseenJob;
use crate::query::doubts::flipping;
use crate::storage::schema::RunRow;
use crate::{Result, words};

const DAY: Duration = Duration::from_secs(86_400);

impl Doctor<'_> {
    /// Silence is measured up to the store's latest event, so that a store which is no longer fed does not seem ill.
    pub(super) fn jobs(&mut self) -> Result<()> {
        let now = self.view.last_instant();
        let mut latest = Time::MIN;
        for job in self.view.graph().ids(Kind::Job) {
            latest = latest.max(self.reader.facets.seen(job, now)?.map_or(Time::MIN, |seen| seen.time));
        }
        for job in self.view.graph().ids(Kind::Job) {
            if self.view.snapshot.flow_of(job)?.is_some() {
                continue;
            }
            self.view.check_cancelled()?;
            self.flipping(job)?;
            let runs = self.reader.of_job(job)?;
            self.unended(job, &runs, latest)?;
            self.impossible_times(job, &runs)?;
        }
        for unseen in self.view.unseen_jobs(latest - DAY)? {
            self.silent(unseen, latest)?;
        }
        Ok(())
    }

    fn flipping(&mut self, job: NodeId) -> Result<()> {
        let Some(flips) = flipping::flips(self.view.snapshot, job, self.view.last_instant())? else {
            return Ok(());
        };
        self.proposal.one_off(flips.job.namespace(), Choice::Name(flips.job.name()));
        let remedy = r#"If each run adds to its output from another source, call its runs one-off queries with a naming rule. If not, a rule with are = "ordinary" ends the notes about it."#;
        self.find(FindingCode::FlippingJob, vec![flips.job.clone()], flips.evidence(), remedy);
        Ok(())
    }

    fn impossible_times(&mut self, job: NodeId, runs: &[RunRow]) -> Result<()> {
        let mut found = Vec::new();
        for run in runs {
            let events = self.reader.events.of_run(run.number)?;
            found.extend(events.into_iter().filter(|it| !it.is_possible()).map(|event| (run, event.time)));
        }
        let Some(&(run, time)) = found.last() else { return Ok(()) };
        let run = self.reader.run(run)?;
        let text = format!(
            "{} has {} with a time that cannot be true. One, in the run {}, is {}",
            words::name(&run.job),
            words::count(found.len(), "event"),
            run.id,
            Note::impossible(time)
        );
        let remedy = "Mend the producer's clock. To date a run rightly, `unload` it and load it again.";
        self.find(FindingCode::ImpossibleTime, vec![self.name(job)?], text, remedy);
        Ok(())
    }

    fn unended(&mut self, job: NodeId, runs: &[RunRow], latest: Time) -> Result<()> {
        let mut unended = Vec::new();
        for run in runs.iter().filter(|run| !run.has_ended() && run.last < latest - DAY) {
            unended.extend((!self.reader.is_streaming(run)?).then_some(run));
        }
        let Some(last) = unended.last().map(|row| self.reader.run(row)).transpose()? else { return Ok(()) };
        let text = format!(
            "{} of {} of {} never ended. The latest is {}, last heard of at {}.",
            words::number(unended.len()),
            words::count(runs.len(), "run"),
            words::name(&last.job),
            last.id,
            last.last_seen
        );
        let remedy = "Find out whether they were killed, or their last events were lost. Such a run ends no edge, and `taint` says `maybe` for what it may have written.";
        self.find(FindingCode::UnfinishedRuns, vec![self.name(job)?], text, remedy);
        Ok(())
    }

    fn silent(&mut self, UnseenJob { job, last_seen }: UnseenJob, latest: Time) -> Result<()> {
        let runs =
            self.view.snapshot.id(&job)?.map(|id| self.reader.of_job(id)).transpose()?.unwrap_or_default();
        let Some(last) = runs.last() else { return Ok(()) };
        let waits = runs.windows(2).rev().take(20).map(|pair| pair[1].first.since(pair[0].first));
        let longest = waits.max().filter(|wait| runs.len() > 3 && *wait >= DAY / 24);
        // Its edges end when its table is replaced.
        let is_one_off = self.reader.event_edges(last)?.iter().any(|it| !it.more.queries.is_empty());
        let is_at_work = !last.has_ended() && self.reader.is_streaming(last)?;
        // With too few runs to go by, it may be a quarterly job.
        if is_at_work
            || is_one_off && runs.len() == 1
            || latest.since(last_seen) <= longest.map_or(DAY * 100, |wait| wait * 3)
        {
            return Ok(());
        }
        let usual = longest.map(|wait| {
            format!(
                " Its latest runs were at most {} apart.",
                words::count(wait.as_secs().div_ceil(3600), "hour")
            )
        });
        let text = format!(
            "{} still has edges, and was last heard of at {last_seen}, while others were until {latest}.{}",
            words::name(&job),
            usual.unwrap_or_default()
        );
        self.find(
            FindingCode::SilentJob,
            vec![job],
            text,
            "If it is switched off, `retire` it. If it runs, its events do not arrive.",
        );
        Ok(())
    }
}

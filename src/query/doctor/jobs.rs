//! Jobs that are not what they seem, or that have stopped reporting.

use std::collections::BTreeMap;
use std::time::Duration;

use regex_lite::Regex;

use super::proposal::Choice;
use super::{Doctor, FindingCode};
use crate::model::{Kind, Node, NodeId, Order, Time};
use crate::naming::{Jobs, is_query_id};
use crate::query::UnseenJob;
use crate::query::gaps::flipping;
use crate::storage::schema::RunRow;
use crate::{Error, Result, words};

/// What differs between the names of one-off jobs: a query id of Trino's, a UUID, or a long number.
const ID: &str =
    r"\d{8}_\d{6}_\d{5}_\w{5}|[0-9a-fA-F]{8}(?:[-_]?[0-9a-fA-F]{4}){3}[-_]?[0-9a-fA-F]{12}|\d{8,}";
const DAY: Duration = Duration::from_secs(86_400);

impl Doctor<'_> {
    /// Silence is measured up to the store's latest event, so that a store which is no longer fed does not seem ill.
    pub(super) fn jobs(&mut self) -> Result<()> {
        let jobs = self.view.graph().counts.ids(Kind::Job);
        let now = self.view.last_instant();
        let mut latest = Time::MIN;
        let mut single = Vec::new();
        for job in self.view.graph().counts.ids(Kind::Job) {
            latest = latest.max(self.reader.facets.seen(job, now)?.map_or(Time::MIN, |seen| seen.time));
        }
        for job in jobs {
            self.view.check_cancelled()?;
            self.flipping(job)?;
            let runs = self.reader.of_job(job)?;
            single.extend(runs.first().filter(|_| runs.len() == 1));
            self.unended(job, &runs, latest)?;
        }
        let one_offs = self.one_offs(&single)?;
        for unseen in self
            .view
            .unseen_jobs(latest - DAY)?
            .into_iter()
            .filter(|it| one_offs.binary_search(&it.job).is_err())
        {
            self.silent(unseen, latest)?;
        }
        Ok(())
    }

    fn flipping(&mut self, job: NodeId) -> Result<()> {
        let Some(flips) = flipping::flips(self.view.snapshot, job, self.view.last_instant())? else {
            return Ok(());
        };
        self.proposal.jobs(flips.job.namespace(), Choice::Name(flips.job.name()), flips.rule);
        let rule = match flips.rule {
            Jobs::PerOutput => {
                "If it loops over tables, give it one identity for each output with a naming rule"
            }
            _ => {
                "If each run adds to its output from another source, call its runs one-off queries with a naming rule"
            }
        };
        let remedy = format!(r#"{rule}. If not, a rule with are = "ordinary" ends the notes about it."#);
        self.find(FindingCode::FlippingJob, vec![flips.job.clone()], flips.evidence(), remedy);
        Ok(())
    }

    /// Takes the runs that are their jobs' only ones, and gives the jobs that it has reported, in order.
    fn one_offs(&mut self, runs: &[RunRow]) -> Result<Vec<Node>> {
        let id = Regex::new(ID).map_err(|cause| Error::invalid(cause.to_string()))?;
        let mut shapes = BTreeMap::<_, (Vec<_>, BTreeMap<_, usize>)>::new();
        let mut all = Vec::new();
        for run in runs {
            let job = self.name(run.job)?;
            if id.is_match(job.name()) && self.reader.naming.jobs(job.as_ref()).is_none() {
                let pattern =
                    Vec::from_iter(id.split(job.name()).map(regex_lite::escape)).join(&format!("(?:{ID})"));
                let (jobs, writes) = shapes.entry((job.namespace().to_owned(), pattern)).or_default();
                self.reader
                    .datasets(run, true)?
                    .into_iter()
                    .for_each(|table| *writes.entry(table).or_default() += 1);
                jobs.push(job);
            }
        }
        for ((namespace, pattern), (mut jobs, writes)) in shapes {
            let writes = writes
                .into_iter()
                .map(|(table, count)| Ok((count, self.name(table)?)))
                .collect::<Result<Vec<_>>>()?;
            let Some((count @ 2.., table)) = writes.into_iter().max() else { continue };
            jobs.order();
            if jobs.iter().all(|job| is_query_id(job.name())) {
                self.proposal.standard = true;
            } else {
                self.proposal.jobs(&namespace, Choice::Pattern(&pattern), Jobs::OneOff);
            }
            let text = format!(
                "{} ran once each, and differ only in an id. {count} of them wrote {}, and none ends the edges of another.",
                words::some(jobs.iter()),
                words::name(&table)
            );
            all.extend(jobs.iter().cloned());
            self.find(FindingCode::OneOffJobs, jobs, text, "Call them one-off queries with a naming rule.");
        }
        all.order();
        Ok(all)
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
        let is_at_work = !last.has_ended() && self.reader.is_streaming(last)?;
        // With too few runs to go by, it may be a quarterly job.
        if is_at_work || latest.since(last_seen) <= longest.map_or(DAY * 100, |wait| wait * 3) {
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

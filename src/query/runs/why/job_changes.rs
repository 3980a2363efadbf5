//! Jobs whose code or inputs changed.

use std::collections::{BTreeMap, BTreeSet};

use super::answer::SuspectCode;
use super::code;
use super::inquiry::{Finding, Inquiry, Subject};
use super::scope::Stage;
use super::series::{Attempt, Series};
use super::usual::LEAST_PAST;
use crate::Result;
use crate::facets::Profile;
use crate::model::{Direction, Interval, Kind, NodeId};
use crate::query::catalog::identities;
use crate::words::{self, first_line};

/// How many earlier runs show what a job's code is like.
const PAST_TEXTS: usize = 8;

impl<'s> Inquiry<'s, '_> {
    /// Holds the last run that mattered against those from before `window`.
    pub fn check_job(&mut self, subject: Subject<'s>, series: &Series, window: Interval) -> Result<()> {
        let past = &series.done[..series.count_done_by(window.start).max(1).min(series.done.len())];
        let Some(before) = past.last() else { return Ok(()) };
        let later = series.all.iter().filter(|it| it.start > before.start && it.end >= window.start);
        let mut later = Vec::from_iter(later.copied());
        later.retain(|run| run.end < window.end);
        let code = self.code(subject, past, &later)?;
        let inputs = self.inputs(subject, past, &later)?;
        if let Some(last) = later.last() {
            self.check_schemas_read(past, last, code.is_some())?;
        }
        self.findings.extend(code.into_iter().chain(inputs));
        Ok(())
    }

    /// A job that has begun to write a dataset beside its usual writers, unless such jobs keep coming.
    pub fn check_writers(&mut self, place: usize, stage: &'s Stage) -> Result<()> {
        let (new, usual): (Vec<_>, Vec<_>) = stage.series.iter().partition(|it| it.all.len() <= LEAST_PAST);
        let ([series], [first, ..]) = (&new[..], &usual[..]) else { return Ok(()) };
        let Some(run) = self.scope.examined(stage, series).first() else { return Ok(()) };
        if run.start == series.starts[0]
            && run.start > first.starts[LEAST_PAST]
            && stage.demand.since.is_none_or(|it| run.end > it)
        {
            let [job, dataset, usual] = [run.job(), stage.node, first.last().job()].map(|it| self.name(it));
            let text =
                format!("{} wrote {} for the first time, which {} usually writes", job?, dataset?, usual?);
            let subject = Subject { place, stage, series: Some(series) };
            self.findings.push(subject.finding_in(SuspectCode::Edges, 7.0, run, text));
        }
        Ok(())
    }

    /// A run's SQL or source, and the version of its repository.
    fn code_of(&mut self, run: &Attempt) -> Result<[Option<String>; 2]> {
        let [sql, version, source] = Profile::new(&self.provenance.run(&run.span)?.job_facets).code();
        Ok([sql.1.or(source.1), version.1])
    }

    fn code(
        &mut self,
        subject: Subject<'s>,
        past: &[Attempt],
        later: &[Attempt],
    ) -> Result<Option<Finding<'s>>> {
        let Some((before, last)) = past.last().zip(later.last()) else { return Ok(None) };
        let now = self.code_of(last)?;
        // A repository's version moves with any job's code, so it counts only where there is no text.
        let part = usize::from(now[0].is_none());
        let Some((old, new)) = self.code_of(before)?[part].take().zip(now[part].clone()) else {
            return Ok(None);
        };
        // A query that only creates or empties a table is no other version of the one that fills it.
        let selects = |text: &str| text.to_lowercase().contains("select");
        if old == new || before.job() != last.job() && selects(&old) != selects(&new) {
            return Ok(None);
        }
        let mut texts = Vec::new();
        for run in past.iter().rev().take(PAST_TEXTS) {
            texts.extend(self.code_of(run)?[part].take());
        }
        let has_changed = |text: &str, run: &Attempt| match part {
            0 => code::has_changed(&texts, text, [before.start, run.start]),
            _ => text != old && texts.windows(2).filter(|pair| pair[0] != pair[1]).count() < 2,
        };
        if !has_changed(&new, last) {
            return Ok(None);
        }
        let mut first = last;
        for run in later.iter().rev() {
            match self.code_of(run)?[part].take() {
                Some(text) if !has_changed(&text, run) => break,
                _ => first = run,
            }
        }
        let text = code_text(&self.name(last.job())?, &old, &new);
        let finding = subject.finding_in(SuspectCode::Code, if part == 0 { 6.0 } else { 4.0 }, first, text);
        Ok(Some(finding))
    }

    fn inputs(
        &mut self,
        subject: Subject<'s>,
        past: &[Attempt],
        later: &[Attempt],
    ) -> Result<Option<Finding<'s>>> {
        let Some((before, last)) = past.last().zip(later.last()) else { return Ok(None) };
        let now = self.read_by(last, subject)?;
        let old = self.read_by(before, subject)?;
        if now == old || now.is_empty() || old.is_empty() {
            return Ok(None);
        }
        let InputHabits { seen, come_and_go, firsts } = self.habits(subject, past)?;
        let mut changes = [Vec::new(), Vec::new()];
        for &input in old.symmetric_difference(&now) {
            let name = self.name(input)?;
            let is_gained = now.contains(&input);
            // A run that has not completed may not have named all yet.
            let is_unusual = if is_gained { !seen.contains(&input) } else { last.is_completed() };
            let is_dated = firsts.get(&without_digits(&name)).is_some_and(|&runs| runs > 1);
            if is_unusual && !come_and_go.contains(&input) && !is_dated {
                changes[usize::from(is_gained)].push(name);
            }
        }
        let mut first = last;
        for run in later.iter().rev() {
            if self.read_by(run, subject)? != now {
                break;
            }
            first = run;
        }
        let text = inputs_text(&self.name(last.job())?, changes);
        Ok(text.map(|text| subject.finding_in(SuspectCode::Edges, 8.5, first, text)))
    }

    /// An incremental job reads its own output in some runs only, so that is left out.
    fn read_by(&mut self, run: &Attempt, subject: Subject<'_>) -> Result<BTreeSet<NodeId>> {
        let mut inputs = self.provenance.reader.datasets(&run.span.row, false)?;
        inputs.remove(&subject.stage.node);
        Ok(inputs)
    }

    fn habits(&mut self, subject: Subject<'_>, past: &[Attempt]) -> Result<InputHabits> {
        let mut habits = InputHabits::default();
        let mut previous = BTreeSet::new();
        let mut left = BTreeSet::new();
        for run in past {
            let inputs = self.read_by(run, subject)?;
            if inputs.is_empty() {
                continue;
            }
            if !previous.is_empty() {
                for &input in inputs.difference(&habits.seen) {
                    *habits.firsts.entry(without_digits(&self.name(input)?)).or_default() += 1;
                }
            }
            habits.come_and_go.extend(inputs.intersection(&left));
            habits.seen.extend(&inputs);
            left.extend(previous.difference(&inputs));
            previous = inputs;
        }
        Ok(habits)
    }

    /// Where there are no runs, the graph and the facets say what changed.
    pub fn check_definition(&mut self, subject: Subject<'s>, window: Interval) -> Result<()> {
        let node = subject.stage.node;
        let view = self.provenance.view;
        if node.kind() == Kind::Job {
            let job = identities::job_of(view.snapshot, node)?.unwrap_or(node);
            if self.provenance.reader.latest(job, self.scope.at)?.is_some() {
                return Ok(());
            }
        }
        let name = self.name(node)?;
        let facets = &mut self.provenance.reader.facets;
        if let Some(change) = facets.job_changes(node, window)?.into_iter().next() {
            let text = code_text(&name, &change.before, &change.after);
            self.findings.push(subject.finding(SuspectCode::Code, 6.0, change.time, text));
        } else if let Some(&time) = facets.turns(node, &[Profile::DBT], window)?.last() {
            let mut checksum =
                |time| facets.named(node, &[Profile::DBT], time).map(|it| Profile::new(&it).dbt_checksum());
            let checksums = checksum(window.start)?.zip(checksum(time)?);
            if checksums.is_some_and(|(old, new)| old != new) {
                let text = format!("the code or the settings of {name} changed");
                self.findings.push(subject.finding(SuspectCode::Code, 6.0, time, text));
            }
        }
        let hops = self.provenance.reader.facets.pinned.hops(Direction::Upstream, node, window.start)?;
        let peers_at =
            |time| BTreeSet::from_iter(view.open_within(hops, Interval::instant(time)).map(|it| it.0));
        let old = peers_at(window.start);
        let now = peers_at(window.end.previous());
        let moments = hops.iter().flat_map(|hop| [hop.start, hop.end]);
        let Some(time) = moments.filter(|&it| it > window.start && it < window.end).min() else {
            return Ok(());
        };
        if old.is_empty() {
            return Ok(());
        }
        let names =
            |ids: BTreeSet<NodeId>| ids.into_iter().map(|id| self.name(id)).collect::<Result<Vec<_>>>();
        let text = inputs_text(&name, [names(&old - &now)?, names(&now - &old)?]);
        self.findings.extend(text.map(|text| subject.finding(SuspectCode::Edges, 8.5, time, text)));
        Ok(())
    }
}

/// What is usual in a job's inputs.
#[derive(Default)]
struct InputHabits {
    seen: BTreeSet<NodeId>,
    /// Those that it has left and come back to.
    come_and_go: BTreeSet<NodeId>,
    /// How often a name of each pattern was read for the first time, as it is where tables are named for the day.
    firsts: BTreeMap<String, usize>,
}

fn without_digits(name: &str) -> String {
    let parts = name.split(|it: char| !it.is_alphanumeric());
    // A part that begins with a letter, such as `v2`, keeps its letters, unless it is an id.
    let stem = |part: &str| match part.trim_end_matches(|it: char| it.is_ascii_digit()) {
        stem if stem.contains(|it: char| it.is_ascii_digit()) => String::new(),
        stem => stem.to_owned(),
    };
    Vec::from_iter(parts.map(stem)).join(" ")
}

fn code_text(name: &str, before: &str, after: &str) -> String {
    let detail = match code::first_difference(before, after).map(|line| line.map(first_line)) {
        [Some(old), Some(new)] => format!(" from \"{old}\" to \"{new}\""),
        [Some(old), None] => format!(", and lost \"{old}\""),
        [None, Some(new)] => format!(", and gained \"{new}\""),
        [None, None] => String::new(),
    };
    format!("the code of {name} changed{detail}")
}

fn inputs_text(name: &str, [lost, gained]: [Vec<String>; 2]) -> Option<String> {
    let changes =
        [("no longer reads", lost), ("now reads", gained)].into_iter().filter(|it| !it.1.is_empty());
    let parts = changes.map(|(verb, mut names)| {
        names.sort_unstable();
        format!("{verb} {}", words::some(names.iter()))
    });
    parts.reduce(|lost, gained| format!("{lost}, and {gained}")).map(|text| format!("{name} {text}"))
}

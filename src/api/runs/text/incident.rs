//! `trace` and `taint`.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Write};

use super::list as runs;
use crate::api::graph::text::unknown;
use crate::api::print::text::{self, count, duration};
use crate::api::print::{Csv, Format, Report, failures, owners};
use crate::api::{Reply, TaintAnswer, TraceAnswer};
use crate::formats::Drawing;
use crate::model::map_of;
use crate::query::{Silence, Taint, Tainted, Trace, Unknown};
use crate::{Kind, Node, Time};

fn overdue(Silence { job, since, until, usual, .. }: &Silence) -> String {
    let job = text::name(job);
    let silence = duration(until.since(*since));
    let usual = duration(*usual);
    format!("{job} had not completed for {silence} at {until}; it usually does every {usual}.")
}

impl Report for Reply<TraceAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let Trace { nodes, writes, possible, .. } = &self.trace;
        let datasets = nodes.iter().map(|it| &it.node).filter(|node| node.kind() == Kind::Dataset);
        let name = text::parts(&self.start, self.partition.as_slice());
        let from = text::census(datasets.clone());
        writeln!(out, "Trace of {name} at {}: {}, from {from}", self.at, count(writes.len(), "write"))?;
        let apart = "\nFailed, stopped or still at work, so these may have written too:\n";
        for (heading, writes) in [("", writes), (apart, possible)].into_iter().filter(|it| !it.1.is_empty()) {
            let header = ["depth", "dataset"].into_iter().chain(runs::HEADER).map(String::from).collect();
            let rows = writes.iter().map(|it| {
                let output = it.run.outputs.iter().find(|output| output.dataset == it.dataset);
                let dataset = text::parts(&it.dataset, output.map_or(&[], |output| &output.partitions));
                Vec::from_iter(
                    [it.depth.to_string(), dataset]
                        .into_iter()
                        .chain(runs::cells(&it.run, Some(&it.dataset))),
                )
            });
            writeln!(out, "{heading}")?;
            text::table(out, [header].into_iter().chain(rows))?;
        }
        failures::runs(out, possible.iter().map(|it| &it.run).filter(|run| run.error.is_some()))?;
        failures::tests(out, &self.trace.failed_tests)?;
        let written: HashSet<_> = writes.iter().map(|it| &it.dataset).chain(&self.trace.compacted).collect();
        let others: Vec<_> = datasets.filter(|node| !written.contains(node)).cloned().collect();
        let others =
            (!others.is_empty()).then(|| format!("Also read, as sources or views: {}", text::names(&others)));
        text::paragraph(out, others.into_iter().chain(self.trace.silences.iter().map(overdue)))
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        out.row(["write", "depth", "namespace", "dataset"].into_iter().chain(runs::CSV_HEADER))?;
        let writes = self.trace.writes.iter().map(|it| ("certain", it));
        writes.chain(self.trace.possible.iter().map(|it| ("possible", it))).try_for_each(|(how, it)| {
            let cells =
                [how, &it.depth.to_string(), it.dataset.namespace(), it.dataset.name()].map(String::from);
            out.row(cells.into_iter().chain(runs::csv_cells(&it.run, Some(&it.dataset))))
        })
    }

    fn drawing(&self) -> Option<Drawing<'_>> {
        Some(Drawing::new(&self.trace.subgraph).highlight(std::slice::from_ref(&self.start)))
    }

    fn asides(&self, format: Format) -> Vec<String> {
        if format == Format::Text { Vec::new() } else { self.trace.silences.iter().map(overdue).collect() }
    }
}

impl Report for Reply<TaintAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let Taint { nodes, cleaned, cleaned_by, failed_tests, readers, rerun, backfill, .. } = &self.taint;
        let not_clean = count(nodes.len(), "dataset");
        let when = match &self.runs[..] {
            [] => format!("in {}", self.between),
            [run] => format!("from run {}", text::printable(&run.id)),
            runs => format!("from {}", count(runs.len(), "run")),
        };
        let mut names = text::names(&self.starts);
        if !self.partitions.is_empty() {
            names += &format!(" [{}]", text::ends(&self.partitions));
        }
        writeln!(out, "With {names} bad {when}, at {}: {not_clean} not clean", self.at)?;
        let rows = nodes.iter().map(|Tainted { node, status, since, partitions, evidence, .. }| {
            [
                status.to_string(),
                text::parts(node, partitions),
                node.namespace().into(),
                since.to_string(),
                evidence.text.clone(),
            ]
        });
        text::headed(out, ["status", "name", "namespace", "since", "evidence"], rows)?;

        unknown(out, &self.taint.unknown)?;
        let mut by_job = BTreeMap::<_, Vec<_>>::new();
        readers.iter().for_each(|run| by_job.entry(&run.job).or_default().push(run));
        let rows = by_job.iter().map(|(job, runs)| {
            [
                text::name(job),
                count(runs.len(), "run"),
                format!("from {}", runs[0].started),
                runs[0].id.clone(),
            ]
        });
        text::section(out, "Read while it was bad by:", rows)?;
        let step = |jobs: &Vec<Node>| text::names(jobs) + if jobs.len() > 1 { " (a cycle)" } else { "" };
        let steps = rerun.iter().zip(1..).map(|(jobs, at)| [format!("{at}."), step(jobs)]);
        text::section(out, "Run again, in this order:", steps)?;
        let rows = backfill.iter().map(|it| {
            let times = (!it.nominal_times.is_empty())
                .then(|| format!("scheduled for {}", text::join(&it.nominal_times)));
            [text::name(&it.job), text::join(&it.partitions), text::or_blank(times)]
        });
        text::section(out, "Backfill:", rows)?;
        owners::write(out, self.owners.as_deref().unwrap_or_default())?;
        failures::tests(out, failed_tests)?;
        let rows = cleaned
            .iter()
            .zip(cleaned_by)
            .map(|(node, why)| [text::name(node), why.time.to_string(), why.text.clone()]);
        text::section(out, &format!("Clean again: {}", text::names(cleaned)), rows)?;
        let Taint { gone, not_reached, .. } = &self.taint;
        let gone = gone.first().map(|_| format!("Gone: {}", text::names(gone)));
        let not_reached = (*not_reached > 0).then(|| {
            format!(
                "Not reached, as no reported run read bad data for them: {}.",
                count(*not_reached, "dataset")
            )
        });
        text::paragraph(out, gone.into_iter().chain(not_reached))
    }

    /// A row for each dataset that is not clean, and for each job to run again.
    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        let owners = self.owners.as_deref().map(owners::cells);
        let owners_of = |node| owners.as_ref().map(|cell| cell(node));
        let backfill = map_of(self.taint.backfill.iter().map(|it| (&it.job, it)));
        let has_parts = !backfill.is_empty() || self.taint.nodes.iter().any(|it| !it.partitions.is_empty());
        let parts = |partitions: &[String], times: &[Time]| {
            has_parts.then(|| [text::join(partitions), text::join(times)]).into_iter().flatten()
        };
        let mut header = Vec::from_iter(["status"].into_iter().chain(Csv::NODE).chain(["since", "step"]));
        if owners.is_some() {
            header.push("owners");
        }
        if has_parts {
            header.extend(["partitions", "nominal_times"]);
        }
        out.row(header)?;
        let row = |status: String, node: &Node, since: String, step: String| {
            let name = [node.kind().as_str(), node.namespace(), node.name(), ""].map(String::from);
            [status].into_iter().chain(name).chain([since, step])
        };
        for it in &self.taint.nodes {
            let cells = row(it.status.to_string(), &it.node, it.since.to_string(), String::new());
            out.row(cells.chain(owners_of(&it.node)).chain(parts(&it.partitions, &[])))?;
        }
        for Unknown { node, .. } in &self.taint.unknown {
            let cells = row("unknown".into(), node, String::new(), String::new());
            out.row(cells.chain(owners_of(node)).chain(parts(&[], &[])))?;
        }
        let mut jobs = self
            .taint
            .rerun
            .iter()
            .zip(1u32..)
            .flat_map(|(jobs, step)| jobs.iter().map(move |job| (job, step)));
        jobs.try_for_each(|(job, step)| {
            let cells = row(String::new(), job, String::new(), step.to_string());
            let parts = backfill
                .get(job)
                .map_or_else(|| parts(&[], &[]), |it| parts(&it.partitions, &it.nominal_times));
            out.row(cells.chain(owners_of(job)).chain(parts))
        })
    }

    /// A script for a shell. It leaves tests out, as one that spans two steps would fail and stop the first.
    fn dbt(&self) -> Option<Vec<String>> {
        let rebuild = self.dbt.as_ref()?;
        let by_hand =
            rebuild.by_hand.iter().map(|it| format!("# dbt cannot clean {}; mend it first", text::name(it)));
        let commands = rebuild.steps.iter().map(|step| {
            let refresh = if step.full_refresh { " --full-refresh" } else { "" };
            format!(
                "dbt build --indirect-selection empty{refresh} --select {}",
                Vec::from_iter(step.select.iter().map(|it| text::shell_word(it))).join(" ")
            )
        });
        Some(by_hand.chain(commands).collect())
    }

    fn drawing(&self) -> Option<Drawing<'_>> {
        Some(Drawing::of_taint(&self.taint).highlight(&self.starts))
    }
}

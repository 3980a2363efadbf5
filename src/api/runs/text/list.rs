//! `runs`.

use std::io::{self, Write};

use crate::Node;
use crate::api::print::text::{self, count, number, or_blank};
use crate::api::print::{Csv, Format, Report};
use crate::api::{Reply, RunsAnswer, WholeRun};
use crate::model::{Facet, Run, RunSummary};
use crate::query::RunPage;

pub const HEADER: [&str; 6] = ["started", "took", "state", "job", "rows", "run"];

/// Those that a run wrote into one table, or else into all.
fn rows(run: &Run, table: Option<&Node>) -> Option<u64> {
    let output = run.outputs.iter().find(|it| Some(&it.dataset) == table);
    output.map_or_else(|| run.rows(), |output| output.rows)
}

pub fn cells(run: &Run, table: Option<&Node>) -> [String; 6] {
    let took = or_blank(run.ended.map(|ended| text::duration(ended.since(run.started))));
    [
        run.started.to_string(),
        took,
        run.state.to_string(),
        text::name(&run.job),
        or_blank(rows(run, table).map(number)),
        run.id.clone(),
    ]
}

pub fn table(out: &mut dyn Write, runs: &[Run], of: Option<&Node>) -> io::Result<()> {
    text::table(out, [HEADER.map(String::from)].into_iter().chain(runs.iter().map(|run| cells(run, of))))
}

fn summaries(out: &mut dyn Write, summaries: &[RunSummary]) -> io::Result<()> {
    const SHOWN: usize = 50;
    let header = [
        "month",
        "job",
        "completed",
        "failed",
        "aborted",
        "unfinished",
        "mean",
        "longest",
        "rows",
        "last seen",
    ];
    let rows = summaries.iter().take(SHOWN).map(|it| {
        let [completed, failed, aborted, unfinished, rows] =
            [it.completed, it.failed, it.aborted, it.unfinished, it.rows].map(number);
        let [mean, longest] =
            [it.total_duration.div_f64(it.completed.max(1) as f64), it.longest_duration].map(text::duration);
        let month = format!("{:.7}", it.month.to_string());
        [
            month,
            text::name(&it.job),
            completed,
            failed,
            aborted,
            unfinished,
            mean,
            longest,
            rows,
            it.last_seen.to_string(),
        ]
    });
    text::headed(out, header, rows)?;
    text::and_more(out, summaries.len(), SHOWN)
}

fn whole(WholeRun { run, children, .. }: &WholeRun, out: &mut dyn Write) -> io::Result<()> {
    let names = |facets: &[Facet]| text::join(facets.iter().map(Facet::name));
    let of_job = or_blank(run.parent_job.as_ref().map(|job| format!(" of {job}")));
    let rows = [
        ("run", run.id.clone()),
        ("job", run.job.to_string()),
        ("state", run.state.to_string() + if run.streaming { ", streaming" } else { "" }),
        ("error", or_blank(run.error.as_deref().map(crate::words::first_line))),
        ("started", run.started.to_string()),
        (
            if run.ended.is_some() { "ended" } else { "last seen" },
            run.ended.unwrap_or(run.last_seen).to_string(),
        ),
        ("parent", or_blank(run.parent.as_ref()) + &of_job),
        ("facets", names(&run.facets)),
        ("job facets", names(&run.job_facets)),
    ];
    text::properties(out, rows)?;
    let sides = run.inputs.iter().map(|it| ("input", it)).chain(run.outputs.iter().map(|it| ("output", it)));
    let rows = sides.map(|(side, it)| {
        let how = it.lifecycle.map_or_else(|| side.into(), |change| format!("{change:?}").to_lowercase());
        [
            how,
            text::parts(&it.dataset, &it.partitions),
            or_blank(it.version.as_ref()),
            or_blank(it.rows.map(number)),
            names(&it.facets),
        ]
    });
    text::headed(out, ["", "dataset", "version", "rows", "facets"], rows)?;
    if !children.is_empty() {
        writeln!(out, "\nIt started {}:\n", count(children.len(), "run"))?;
        table(out, children, None)?;
    }
    Ok(())
}

impl Report for Reply<RunsAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        match &self.answer {
            RunsAnswer::Page(page) => {
                if page.runs.is_empty() {
                    writeln!(out, "No runs.")
                } else {
                    table(out, &page.runs, page.dataset.as_ref())
                }?;
                text::paragraph(out, more(&self.answer).into_iter())?;
                summaries(out, &page.summaries)
            }
            RunsAnswer::Outputs { nodes, summaries: removed, .. } => {
                if nodes.is_empty() {
                    writeln!(out, "No outputs.")
                } else {
                    text::table(out, nodes.iter().map(text::cells))
                }?;
                summaries(out, removed)
            }
            RunsAnswer::WithId { runs, .. } => runs.iter().enumerate().try_for_each(|(at, run)| {
                out.write_all(if at > 0 { b"\n" } else { b"" }).and_then(|()| whole(run, out))
            }),
        }
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        let runs: Vec<_> = match &self.answer {
            RunsAnswer::Page(page) => page.runs.iter().collect(),
            RunsAnswer::WithId { runs, .. } => runs.iter().map(|it| &it.run).collect(),
            RunsAnswer::Outputs { nodes, .. } => {
                out.row(Csv::NODE)?;
                return nodes.iter().try_for_each(|node| out.node_row(node.as_ref(), []));
            }
        };
        out.row(CSV_HEADER)?;
        let table = if let RunsAnswer::Page(page) = &self.answer { page.dataset.as_ref() } else { None };
        runs.into_iter().try_for_each(|run| out.row(csv_cells(run, table)))
    }

    fn asides(&self, format: Format) -> Vec<String> {
        if format == Format::Text { Vec::new() } else { Vec::from_iter(more(&self.answer)) }
    }
}

fn more(answer: &RunsAnswer) -> Option<String> {
    let RunsAnswer::Page(RunPage { next: Some(next), .. }) = answer else { return None };
    Some(format!("There are more: add --after {next}"))
}

pub const CSV_HEADER: [&str; 7] = ["run", "job_namespace", "job", "state", "started", "ended", "rows"];

pub fn csv_cells(run: &Run, table: Option<&Node>) -> [String; 7] {
    [
        run.id.clone(),
        run.job.namespace().into(),
        run.job.name().into(),
        run.state.to_string(),
        run.started.to_string(),
        or_blank(run.ended),
        or_blank(rows(run, table)),
    ]
}

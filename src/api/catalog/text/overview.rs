//! `search`, `top`, `stats` and `log`.

use std::io::{self, Write};

use crate::api::print::text::{self, number};
use crate::api::print::{Csv, Format, Report};
use crate::api::{LogAnswer, Reply, SearchAnswer, StatsAnswer, TopAnswer};
use crate::model::{Commit, set_of};
use crate::query::Stats;

impl Report for Reply<SearchAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let gone = set_of(&self.gone);
        let mark = |node| if gone.contains(node) { "gone".into() } else { String::new() };
        text::table(
            out,
            self.nodes.iter().map(|node| {
                let [kind, name, namespace] = text::cells(node);
                [kind, name, namespace, mark(node)]
            }),
        )
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        out.row(Csv::NODE)?;
        self.nodes.iter().try_for_each(|node| out.node_row(node.as_ref(), []))
    }

    fn asides(&self, _: Format) -> Vec<String> {
        let more = self.cut.map(|_| {
            format!("There are more than these {}; raise --limit, or add a word.", self.nodes.len())
        });
        Vec::from_iter(
            more.or(self.nodes.is_empty().then(|| format!("No name holds {:?}.", self.answer.text))),
        )
    }
}

impl Report for Reply<TopAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "Datasets with the most datasets downstream at {}{}\n", self.at, text::known(self))?;
        let rows = self
            .nodes
            .iter()
            .map(|it| [number(it.downstream), text::name(&it.node), it.node.namespace().into()]);
        text::table(out, [["downstream", "name", "namespace"].map(String::from)].into_iter().chain(rows))
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        out.row(Csv::NODE.into_iter().chain(["downstream"]))?;
        self.nodes.iter().try_for_each(|it| out.node_row(it.node.as_ref(), [it.downstream.to_string()]))
    }
}

fn counts(totals: &StatsAnswer) -> Vec<(&'static str, u64)> {
    let Stats { datasets, jobs, columns, edge_versions, runs, .. } = totals.stats;
    vec![
        ("datasets", datasets),
        ("jobs", jobs),
        ("columns", columns),
        ("edge_versions", edge_versions),
        ("runs", runs),
        ("file_bytes", totals.file_bytes),
    ]
}

impl Report for Reply<StatsAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        const SHOWN: usize = 10;
        let mut rows: Vec<_> =
            counts(self).into_iter().map(|(name, count)| [name.replace('_', " "), number(count)]).collect();
        if let (Some(first), Some(last)) = (self.stats.first_change, self.stats.last_change) {
            rows.push(["changes".into(), format!("from {first} to {last}")]);
        }
        let shares = [
            ("no lineage", &self.coverage.datasets_without_lineage, "datasets in use"),
            ("", &self.coverage.columns_without_lineage, "columns"),
            ("by hand", &self.coverage.edges_by_hand, "edges"),
            ("stale", &self.coverage.stale_edges, "edges"),
        ];
        rows.extend(shares.map(|(heading, share, noun)| [heading.into(), format!("{share} {noun}")]));
        rows.extend(self.compacted_before.map(|time| ["compacted".into(), format!("before {time}")]));
        rows.extend((!self.holds.is_empty()).then(|| ["held".into(), text::names(&self.holds)]));
        rows.extend(self.forgotten_before.map(|time| ["forgotten".into(), format!("before {time}")]));
        rows.push(["commit".into(), format!("{} at {}", self.commit, self.commit_time)]);
        let namespaces = &self.stats.namespaces;
        let more =
            (namespaces.len() > SHOWN).then(|| format!("and {} more", number(namespaces.len() - SHOWN)));
        let headings = ["namespaces".to_owned()].into_iter().chain(std::iter::repeat(String::new()));
        rows.extend(headings.zip(namespaces.iter().take(SHOWN).cloned().chain(more)).map(<[_; 2]>::from));
        text::table(out, rows)
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        let (names, counts): (Vec<_>, Vec<_>) = counts(self).into_iter().unzip();
        out.row(names)?;
        out.row(counts)
    }
}

fn commits(log: &LogAnswer) -> impl Iterator<Item = [String; 4]> {
    let row =
        |it: &Commit| [it.id.to_string(), it.time.to_string(), it.added.to_string(), it.removed.to_string()];
    [["commit", "time", "intervals_added", "intervals_removed"].map(String::from)]
        .into_iter()
        .chain(log.commits.iter().map(row))
}

impl Report for Reply<LogAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        text::table(out, commits(self))
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        commits(self).try_for_each(|row| out.row(row))
    }
}

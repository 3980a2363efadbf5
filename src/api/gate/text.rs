//! A verdict, for a terminal or a pull request.

use std::io::{self, Write};

use super::Verdict;
use crate::Node;
use crate::api::print::text::{self, count, printable};
use crate::api::print::{Csv, Report};
use crate::api::{CheckAnswer, EdgeEnds, Impact, ModelChange, Reply, Violation};
use crate::model::NoteCode;

const OF_OWNER: &str = "Affected, of ";

/// A heading and its items, each with the lines under it.
type Section = (String, Vec<(String, Vec<String>)>);

fn arrows(path: &[Node]) -> String {
    path.iter().map(text::name).collect::<Vec<_>>().join(" → ")
}

fn title(verdict: &Reply<CheckAnswer>) -> String {
    let rules = count(verdict.rules.len(), "rule");
    let found = verdict.violations.len();
    match &verdict.impact {
        None => {
            format!("Checked {rules} {}{}: {}", verdict.when, text::known(verdict), count(found, "violation"))
        }
        Some(it) => format!(
            "This change gains {} and loses {}, {}and affects {}. Checked {rules}: {}",
            count(it.gained.len(), "edge"),
            it.lost.len(),
            text::or_blank(
                it.changed.first().map(|_| format!("alters {}, ", count(it.changed.len(), "model")))
            ),
            count(it.affected.len(), "dataset"),
            count(found, "new violation")
        ),
    }
}

fn sections(verdict: &Reply<CheckAnswer>) -> Vec<Section> {
    let broken = |heading: &str, violations: &[Violation]| {
        let item = |it: &Violation| {
            let when = (!it.intervals.is_empty()).then(|| format!("in {}", text::join(&it.intervals)));
            (it.message.clone(), it.paths.iter().map(|path| arrows(path)).chain(when).collect::<Vec<_>>())
        };
        let rules = violations.chunk_by(|a, b| a.rule == b.rule);
        Vec::from_iter(rules.map(|of_rule| {
            let heading = if heading == "Broken" && Verdict::of(of_rule) == Verdict::Undecided {
                "Undecided"
            } else {
                heading
            };
            (format!("{heading}: {}", of_rule[0].rule), of_rule.iter().map(item).collect::<Vec<_>>())
        }))
    };
    let mut sections = broken("Broken", &verdict.violations);
    if let Some(Impact { gained, lost, changed, owners, .. }) = &verdict.impact {
        let model = |it: &ModelChange| {
            let columns = it
                .columns
                .as_ref()
                .map_or("any column may change".into(), |it| format!("changes {}", text::join(it)));
            let removed = it.removed.first().map(|_| format!("removes {}", text::join(&it.removed)));
            (
                text::name(&it.node),
                [columns].into_iter().chain(removed).map(|it| printable(&it).into()).collect(),
            )
        };
        sections.push(("Altered".into(), changed.iter().map(model).collect()));
        let edge = |it: &EdgeEnds| (text::arrow(&it.source, &it.target), Vec::new());
        sections.extend(
            [("Gained", gained), ("Lost", lost)]
                .map(|(heading, links)| (heading.into(), links.iter().map(edge).collect())),
        );
        sections.extend(owners.iter().map(|it| {
            let heading = it
                .owner
                .as_ref()
                .map_or("Affected, with no owner".into(), |owner| format!("{OF_OWNER}{owner}"));
            (heading, it.nodes.iter().map(|node| (text::name(node), Vec::new())).collect())
        }));
    }
    sections.extend(broken("Already broken", &verdict.already_broken));
    sections.retain(|(_, items)| !items.is_empty());
    sections
}

/// In a code span, no name can be taken for a link, a mention or HTML.
fn code(text: &str) -> String {
    format!("`{}`", printable(text).replace('`', "'"))
}

impl Report for Reply<CheckAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}", title(self))?;
        for (heading, items) in sections(self) {
            writeln!(out, "\n{}", printable(&heading))?;
            for (item, lines) in items {
                writeln!(out, "  {}", printable(&item))?;
                lines.iter().try_for_each(|line| writeln!(out, "    {line}"))?;
            }
        }
        Ok(())
    }

    fn has_failed_check(&self) -> bool {
        !self.passed()
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        out.row(["rule", "message", "paths"])?;
        self.violations.iter().try_for_each(|it| {
            out.row([it.rule.clone(), it.message.clone(), text::join(it.paths.iter().map(|it| arrows(it)))])
        })
    }

    fn markdown(&self, notes: &[(NoteCode, String)]) -> Option<String> {
        /// GitHub takes a comment of up to 65,536 characters.
        const ROOM: usize = 60_000;
        const ITEMS: usize = 20;
        let heading = match self.verdict {
            _ if self.rules.is_empty() => "Lineage changes",
            Verdict::Passed => "Lineage check passed",
            Verdict::Failed => "Lineage check failed",
            Verdict::Undecided => "Lineage check is undecided, and so failed",
        };
        let mut lines = vec![format!("### {heading}\n\n{}.", title(self))];
        lines.extend(notes.iter().map(|(_, text)| format!("\n> {}", code(text))));
        for (heading, items) in sections(self) {
            // What follows our own words is an owner's name or a rule's.
            let name = heading.strip_prefix(OF_OWNER).or(heading.split_once(": ").map(|(_, rule)| rule));
            let heading = match name {
                Some(name) => format!("{}{}", &heading[..heading.len() - name.len()], code(name)),
                None => heading.clone(),
            };
            lines.push(format!("\n**{heading}**\n"));
            for (item, below) in items.iter().take(ITEMS) {
                lines.push(format!("- {}", code(item)));
                lines.extend(below.iter().map(|line| format!("  - {}", code(line))));
            }
            lines.extend(
                (items.len() > ITEMS).then(|| format!("- and {} more", text::number(items.len() - ITEMS))),
            );
        }
        let mut length = 0;
        let fitting = lines
            .iter()
            .take_while(|line| {
                length += line.len() + 1;
                length < ROOM
            })
            .count();
        lines.splice(fitting.., (length >= ROOM).then(|| "\nThere is more; `--format json` has all.".into()));
        Some(lines.join("\n") + "\n")
    }
}

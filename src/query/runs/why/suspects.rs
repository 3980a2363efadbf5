//! From a finding to a suspect, with names, owners and figures.

use super::answer::{Figures, Suspect, Turn};
use super::inquiry::{Finding, Inquiry};
use super::scope::Stage;
use super::series::{Attempt, Series};
use super::usual::Measure;
use crate::Result;

/// Four weeks of a daily job.
const TURNS_SHOWN: usize = 28;

impl Inquiry<'_, '_> {
    pub fn suspect(
        &mut self,
        finding: Finding<'_>,
        caused_by: Option<usize>,
        has_turns: bool,
    ) -> Result<Suspect> {
        let stage = finding.subject.stage;
        let mut owners = Vec::new();
        for node in [Some(finding.node()), finding.job(), stage.dataset()].into_iter().flatten() {
            if owners.is_empty() {
                owners = self.provenance.reader.facets.owners(node, self.scope.at)?;
            }
        }
        let turns = match finding.subject.series {
            Some(series) if has_turns => {
                self.turns(stage, series, finding.run.as_ref().unwrap_or(series.last()))?
            }
            _ => Vec::new(),
        };
        let run = finding.run.map(|run| self.provenance.run(&run.span)).transpose()?;
        let name = |id| self.provenance.name(id);
        Ok(Suspect {
            code: finding.code,
            node: name(finding.node())?,
            time: finding.onset,
            dataset: stage.dataset().map(name).transpose()?,
            job: finding.job().map(name).transpose()?,
            run: run.map(|it| it.id.clone()),
            owners,
            caused_by,
            turns,
            text: finding.text,
        })
    }

    /// The runs up to a little after the suspected one, with the ranges that it was held against.
    fn turns(&mut self, stage: &Stage, series: &Series, suspected: &Attempt) -> Result<Vec<Turn>> {
        let after = series.starts.partition_point(|&start| start <= suspected.start);
        let end = series.all.len().min(after + TURNS_SHOWN / 4);
        let mut turns = Vec::new();
        for run in &series.all[end.saturating_sub(TURNS_SHOWN)..end] {
            let mut figures = |measure| -> Result<Figures> {
                let usual =
                    self.with_past(measure, (stage, series), suspected, |past| past.usual(run.start))?;
                let to_a_thousandth = |it: f64| (it * 1000.0).round() / 1000.0;
                Ok(Figures {
                    value: self.measure(measure, stage, run)?,
                    usual: usual.map(|it| it.map(to_a_thousandth)),
                })
            };
            let seconds = figures(Measure::Seconds)?;
            turns.push(Turn { started: run.start, state: run.state, seconds, rows: figures(Measure::Rows)? });
        }
        Ok(turns)
    }
}

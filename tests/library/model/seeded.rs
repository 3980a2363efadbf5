//! Histories too long to shrink, each made from a seed. All are roughly in time order.

use fastrand::Rng;
use lineagedb::EventType;
use lineagedb::graph::Label;

use super::facets::{Facets, Parent};
use super::facts::{Fact, Link, NO_END, Name, Report, Tick};

/// Runs of jobs 0 and 1 over datasets 0 to 7: overlapping, failed, unfinished and streaming, with
/// some events long after the rest of their run.
pub fn busy_jobs(rng: &mut Rng, runs: u32) -> Vec<Fact> {
    use EventType::{Abort, Complete, Fail, Other, Running, Start};
    let (mut facts, mut now) = (Vec::new(), -200);
    let mut usual = [[0, 4], [1, 5]];
    for run in 0..runs {
        now += rng.i64(0..4);
        let job = u16::from(rng.u8(..4) == 0);
        let usual = &mut usual[usize::from(job)];
        if rng.u8(..12) == 0 {
            usual[rng.usize(..2)] = rng.u16(..8);
        }
        // Stretches in which nothing settles make claims outlive several checkpoints.
        let outage = run % 400 >= 280;
        let mut events = vec![(Start, 0)];
        let length = if rng.u8(..40) == 0 { rng.i64(0..400) } else { rng.i64(0..6) };
        match rng.u8(..20) {
            0 => {}
            1 => events.push((Abort, length)),
            2 => events.extend([(Complete, length), (Fail, length + rng.i64(0..2))]),
            3 => events.extend([(Fail, length), (Complete, length + rng.i64(0..200))]),
            4 if !outage => events.extend([(Fail, 0), (Start, length), (Complete, length + 1)]),
            _ => events.push((if outage { Fail } else { Complete }, length)),
        }
        if rng.u8(..5) == 0 {
            events.push((Running, rng.i64(0..=length)));
        }
        if rng.u8(..40) == 0 {
            events.push((rng.choice([Other, Fail]).unwrap(), length + rng.i64(0..500)));
        }
        let (streaming, without_run) = (!outage && rng.u8(..15) == 0, !outage && rng.u8(..30) == 0);
        for (event_type, delay) in events {
            let [inputs, outputs] = usual.map(|usual| {
                let extra = (rng.u8(..16) == 0).then(|| rng.u16(..8));
                (rng.u8(..4) > 0).then_some(usual).into_iter().chain(extra).map(Name::dataset)
            });
            let report = Report {
                job: Name::job(job),
                at: now + delay,
                streaming: streaming && rng.bool(),
                test: false,
                facets: Facets::default(),
                inputs: inputs.collect(),
                outputs: outputs.map(|name| (name, None)).collect(),
            };
            let at = report.at;
            let fact =
                if without_run { Fact::JobEvent(report) } else { Fact::RunEvent { run, event_type, report } };
            facts.push((at, fact));
        }
    }
    facts.sort_by_key(|&(at, _)| at);
    facts.into_iter().map(|(_, fact)| fact).collect()
}

/// Gives most runs a parent that a few of their neighbours share, and makes some outputs renames.
pub fn entangle(rng: &mut Rng, facts: Vec<Fact>) -> Vec<Fact> {
    let mut entangled = Vec::new();
    for mut fact in facts {
        if let Fact::RunEvent { run, event_type, report } = &mut fact {
            let parent = Parent::FIRST + *run / 6;
            report.facets.parent = (*run % 5 > 0).then_some(Parent { run: parent, facet: "parent" });
            for &(output, _) in report.outputs.iter().filter(|_| rng.u8(..40) == 0).collect::<Vec<_>>() {
                let previous = Name::dataset(rng.u16(..8));
                report.facets.datasets.entry(output).or_default().renamed_from = Some(previous);
            }
            if *run % 12 == 5 {
                let report = Report::plain(Name::job(2), report.at, &[], &[]);
                entangled.push(Fact::RunEvent { run: parent, event_type: *event_type, report });
            }
        }
        entangled.push(fact);
    }
    entangled
}

/// One source declaring again and again a drifting set of edges among datasets 0 to 7.
pub fn busy_source(rng: &mut Rng, declarations: u32) -> Vec<Fact> {
    let link = |rng: &mut Rng| Link::direct(Name::dataset(rng.u16(..8)), Name::dataset(rng.u16(..8)));
    let (mut links, mut at) = (Vec::from_iter((0..5).map(|_| link(rng))), -200);
    let declaration = |_| {
        at += rng.i64(0..3);
        if rng.u8(..4) == 0 {
            // The first edge stays, so its interval spans many checkpoints.
            links[rng.usize(1..5)] = link(rng);
        }
        Fact::Declaration {
            source: 0,
            at,
            links: if rng.u8(..100) == 0 { Vec::new() } else { links.clone() },
        }
    };
    (0..declarations).map(declaration).collect()
}

/// Dataset 0 with 900 edges out and dataset 1 with 900 in, mostly closed, among 200 datasets; and
/// job 0, which reads 40 other datasets in each run.
pub fn hubs(rng: &mut Rng) -> Vec<Fact> {
    const TICKS: Tick = 30;
    let spoke = |rng: &mut Rng| Name::dataset(rng.u16(2..200));
    let mut facts = Vec::new();
    for from in 0..TICKS {
        for _ in 0..30 {
            let peer = if rng.u8(..4) == 0 { Name::job(rng.u16(1..100)) } else { spoke(rng) };
            for link in [Link::direct(Name::dataset(0), peer), Link::direct(spoke(rng), Name::dataset(1))] {
                let link = Link { label: if rng.u8(..8) == 0 { Label::MASKED } else { link.label }, ..link };
                let source = rng.u8(..3);
                if rng.u8(..4) == 0 {
                    facts.push(Fact::Row { source, link, from, to: NO_END });
                }
                if rng.u8(..10) > 0 {
                    facts.push(Fact::Row { source, link, from, to: from + rng.i64(1..4) });
                }
            }
        }
        facts.push(Fact::JobEvent(Report {
            job: Name::job(0),
            at: from,
            streaming: false,
            test: false,
            facets: Facets::default(),
            inputs: (0..40).map(|_| spoke(rng)).collect(),
            outputs: vec![(spoke(rng), None)],
        }));
    }
    facts
}

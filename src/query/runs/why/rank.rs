//! Puts causes before their symptoms, and the likeliest cause first.

use std::collections::BTreeMap;

use super::answer::SuspectCode;
use super::inquiry::Finding;
use super::scope::Scope;

/// What had gone into the start before its last run has been lived with, and counts for this much.
const OLD: f64 = 0.4;
/// What a cause gains by having symptoms.
const CONFIRMED: f64 = 2.0;

/// Whether one thing can bring about another, in its own dataset or downstream.
fn can_explain(cause: SuspectCode, symptom: SuspectCode) -> bool {
    use SuspectCode::{Code, Edges, Failed, Late, Rows, Schema, Slow, Test};
    match symptom {
        Edges | Code => false,
        Schema => matches!(cause, Edges | Schema | Code),
        Slow => matches!(cause, Edges | Code | Rows),
        Late => matches!(cause, Failed | Late | Slow | Test | Rows),
        Failed | Test => true,
        Rows => cause != Test,
    }
}

fn is_new(finding: &Finding<'_>) -> bool {
    finding.subject.stage.demand.is_new(finding.seen)
}

/// The findings in order, each with the place of its first cause.
pub(super) fn rank<'s>(scope: &Scope, mut findings: Vec<Finding<'s>>) -> Vec<(Finding<'s>, Option<usize>)> {
    findings.sort_by_key(|it| (std::cmp::Reverse(it.subject.place), it.code, it.onset));
    let mut scores = Vec::from_iter(findings.iter().map(|it| it.weight * if is_new(it) { 1.0 } else { OLD }));
    let roots = roots(scope, &findings, &scores);
    let mut has_symptoms = vec![false; findings.len()];
    for (at, &root) in roots.iter().enumerate() {
        has_symptoms[root] |= root != at;
    }
    for (score, _) in scores.iter_mut().zip(has_symptoms).filter(|it| it.1) {
        *score += CONFIRMED;
    }
    let mut order = Vec::from_iter(0..findings.len());
    let is_symptom = |at: usize| roots[at] != at;
    order.sort_by(|&a, &b| {
        is_symptom(a).cmp(&is_symptom(b)).then(scores[roots[b]].total_cmp(&scores[roots[a]]))
    });

    // A job with several outputs is found once for each.
    let mut listed = BTreeMap::new();
    let mut places = vec![0; findings.len()];
    let mut findings = Vec::from_iter(findings.into_iter().map(Some));
    let mut ranked = Vec::new();
    for at in order {
        let Some(finding) = findings[at].take() else { continue };
        places[at] =
            *listed.entry((finding.node(), finding.code, finding.text.clone())).or_insert(ranked.len());
        if places[at] == ranked.len() {
            ranked.push((finding, is_symptom(at).then(|| places[roots[at]])));
        }
    }
    ranked
}

/// For each finding, the one upstream that explains it and that nothing explains, or itself. Those furthest upstream
/// are first.
fn roots(scope: &Scope, findings: &[Finding<'_>], scores: &[f64]) -> Vec<usize> {
    let mut roots = Vec::<usize>::new();
    // For each stage, the likeliest finding of each kind in it or upstream of it.
    let mut likeliest = vec![BTreeMap::<SuspectCode, usize>::new(); scope.stages.len()];
    for (place, stage) in scope.stages.iter().enumerate().rev() {
        let mut above = BTreeMap::new();
        let offer = |above: &mut BTreeMap<_, usize>, roots: &[usize], at: usize| {
            let best = above.entry(findings[at].code).or_insert(at);
            if scores[roots[at]] > scores[roots[*best]] {
                *best = at;
            }
        };
        for &at in stage.inputs.iter().flat_map(|&input| likeliest[input].values()) {
            offer(&mut above, &roots, at);
        }
        while let Some(symptom) = findings.get(roots.len()).filter(|it| it.subject.place == place) {
            let at = roots.len();
            let causes = above.values().copied().filter(|&cause| {
                let cause = &findings[cause];
                // A weak cause explains only its like.
                let is_weighty = cause.weight > 3.5 || cause.code == symptom.code;
                can_explain(cause.code, symptom.code)
                    && is_weighty
                    && cause.onset <= symptom.seen
                    && (is_new(cause) || !is_new(symptom))
            });
            let root = causes.map(|cause| roots[cause]).max_by(|&a, &b| scores[a].total_cmp(&scores[b]));
            roots.push(root.unwrap_or(at));
            offer(&mut above, &roots, at);
        }
        likeliest[place] = above;
    }
    roots
}

//! The claims of jobs, and what ends them: later runs, rounds, manifests, retirements and renames.

use super::accounts::Account;
use super::facts::{Fact, NO_END};
use super::habits::{Round, habits};
use super::overrides::{self, Action};
use super::projects;
use super::renames::{Move, Rename};
use super::rules::{Claim, Owner};
use super::runs::runs;

pub fn claims(facts: &[Fact]) -> Vec<Claim> {
    let runs = runs(facts);
    let (habits, renames) = (habits(&runs), Rename::among(&runs));
    let moves = Move::after(&renames);
    let claimants = Vec::from_iter(runs.iter().map(|run| Account::of_run(run, habits[&run.job], &runs)));
    let mut settlers = [claimants.clone(), projects::accounts(facts)].concat();
    for (&job, &habit) in habits.iter().filter(|(_, habit)| habit.siblings) {
        settlers
            .extend(Round::of(job, &runs).iter().filter_map(|round| Account::of_round(round, habit, &runs)));
    }
    for action in overrides::standing(facts) {
        if let Action::Retire { job, at } = action {
            settlers.push(Account::instant(job, at, &[], &[]));
        }
    }
    let mut claims = Vec::from_iter(claimants.iter().flat_map(|run| claims_of(run, &settlers, &moves)));
    for moved in &moves {
        claims.extend(claims_of(&moved.account(&renames, &claims), &settlers, &moves));
    }
    claims
}

fn claims_of(run: &Account, settlers: &[Account], moves: &[Move<'_>]) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (&(side, link), &from) in &run.named {
        let mut to =
            moves.iter().filter(|it| it.at >= from).find_map(|it| it.ends(run, link)).unwrap_or(NO_END);
        for other in settlers {
            if other.first < to {
                to = to.min(other.ends(run, side, link).filter(|&at| at >= from).unwrap_or(NO_END));
            }
        }
        claims.push(Claim { link, from, to, owner: Owner::Job(run.job) });
    }
    claims
}

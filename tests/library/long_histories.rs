//! Histories long enough to cross the engine's checkpoints and to outgrow its blocks agree with the model.
//!
//! Each test tries one seed, and one more for every 256 of `PROPTEST_CASES`.

use fastrand::Rng;
use lineagedb::Options;
use lineagedb::graph::Label;

use crate::model::facts::{Fact, NO_END, Name};
use crate::model::replay::{Step, Then, replay};
use crate::model::search::{Model, Question};
use crate::model::seeded::{busy_jobs, busy_source, entangle, hubs};

#[derive(Clone, Copy, Debug)]
enum Order {
    AsMade,
    /// A few facts come long after their time.
    Late,
    Reversed,
    Shuffled,
}

impl Order {
    const ALL: [Self; 4] = [Self::AsMade, Self::Late, Self::Reversed, Self::Shuffled];

    fn arrange(self, facts: &mut Vec<Fact>, rng: &mut Rng) {
        match self {
            Self::AsMade => {}
            Self::Late => {
                for _ in 0..facts.len() / 20 {
                    let from = rng.usize(..facts.len());
                    let to = rng.usize(from..facts.len());
                    facts[from..=to].rotate_left(1);
                }
            }
            Self::Reversed => facts.reverse(),
            Self::Shuffled => rng.shuffle(facts),
        }
        for _ in 0..facts.len() / 50 {
            let original = rng.usize(..facts.len());
            facts.insert(rng.usize(original..=facts.len()), facts[original].clone());
        }
    }
}

/// Large batches between very small ones, which touch little of a long history.
fn cut(mut facts: &[Fact], rng: &mut Rng) -> Vec<Step> {
    let (mut steps, large) = (Vec::new(), facts.len() / 8);
    while !facts.is_empty() {
        let size = if rng.u8(..4) == 0 { rng.usize(1..large) } else { rng.usize(1..4) };
        let (now, rest) = facts.split_at(size.min(facts.len()));
        let (reopen, other_handle) = (rng.u8(..20) == 0, rng.u8(..4) == 0);
        steps.push(Step { facts: now.to_vec(), reopen, other_handle, ..Step::default() });
        facts = rest;
    }
    // The model is quadratic, so it is consulted at only a few steps.
    let [previewed, queried, kept] = [(); 3].map(|()| rng.usize(1..steps.len()));
    steps[previewed].preview = true;
    steps[kept].then = Then::Keep;
    steps[queried - 1].then = Then::Query;
    steps[queried].then = Then::Query;
    steps
}

fn check(orders: &[Order], questions: &[Question], make: impl Fn(&mut Rng) -> Vec<Fact>) {
    let cases = std::env::var("PROPTEST_CASES").map_or(0, |cases| cases.parse::<u64>().unwrap());
    for seed in 0..=cases / 256 {
        for &order in orders {
            println!("seed {seed}, {order:?}");
            let mut rng = Rng::with_seed(seed);
            let mut facts = make(&mut rng);
            order.arrange(&mut facts, &mut rng);
            let budget = if (seed + order as u64) % 4 == 3 { 32 << 10 } else { 64 << 20 };
            replay(&cut(&facts, &mut rng), &Options::new().memory_budget(budget), questions);
        }
    }
}

fn check_busy_jobs(order: Order) {
    let questions = [Name::job(0), Name::job(1)].map(Question::around).concat();
    let neighbours = questions.into_iter().map(|question| Question { depth: Some(1), ..question });
    let questions: Vec<_> = neighbours.chain(Question::around(Name::dataset(0))).collect();
    check(&[order], &questions, |rng| busy_jobs(rng, 1000));
}

#[test]
fn thousands_of_events_in_order() {
    check_busy_jobs(Order::AsMade);
}

#[test]
fn thousands_of_events_with_some_late() {
    check_busy_jobs(Order::Late);
}

#[test]
fn thousands_of_events_reversed() {
    check_busy_jobs(Order::Reversed);
}

#[test]
fn thousands_of_events_shuffled() {
    check_busy_jobs(Order::Shuffled);
}

#[test]
fn hundreds_of_siblings_and_renames_in_any_order() {
    let questions = [Name::job(0), Name::dataset(0), Name::dataset(4)].map(Question::around).concat();
    check(&Order::ALL, &questions, |rng| {
        let facts = busy_jobs(rng, 150);
        entangle(rng, facts)
    });
}

#[test]
fn hundreds_of_declarations_in_any_order() {
    let questions = [0, 1, 2].map(|number| Question::around(Name::dataset(number))).concat();
    check(&Order::ALL, &questions, |rng| busy_source(rng, 400));
}

#[test]
fn nodes_with_hundreds_of_claims_in_any_order() {
    let (source, sink) = (Name::dataset(0), Name::dataset(1));
    let ([downstream, _], [_, upstream]) = (Question::around(source), Question::around(sink));
    let unmasked = Question { depth: Some(1), avoid: Label::MASKED, ..upstream };
    let questions = [[downstream, unmasked], Question::around(Name::job(0))].concat();
    check(&[Order::AsMade, Order::Reversed, Order::Shuffled], &questions, |rng| {
        let facts = hubs(rng);
        let model = Model::new(&facts);
        let closed = || model.versions.iter().filter(|(_, held)| held.end != NO_END).map(|(link, _)| link);
        // Below these sizes the engine would keep everything in one block.
        assert!(closed().filter(|link| link.source == source).count() > 512);
        assert!(closed().filter(|link| link.target == sink).count() > 512);
        assert!(model.names.len() > 128);
        facts
    });
}

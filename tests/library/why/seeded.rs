use std::ops::Range;

use lineagedb::Store;
use lineagedb::runs::{SuspectCode, Why};

use super::pipeline::Pipeline;

fn seeds() -> Range<u64> {
    let chosen = std::env::var("WHY_SEEDS").unwrap_or("0..40".into());
    let (first, end) = chosen.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

fn ask(pipeline: &Pipeline) -> Why {
    let store = Store::in_memory().unwrap();
    let mut batch = store.write().unwrap();
    pipeline.events.iter().for_each(|event| batch.record(event).unwrap());
    let snapshot = batch.snapshot().unwrap();
    snapshot.at(pipeline.asked_at()).why(snapshot.find(&pipeline.report()).unwrap()).run().unwrap()
}

fn hold_to_95_percent(what: &str, wrong: &[String]) {
    let tried = seeds().count();
    println!("{}\n{what}: {} of {tried}", wrong.join("\n"), tried - wrong.len());
    assert!(wrong.len() * 20 <= tried);
}

#[test]
fn the_planted_cause_is_first() {
    use SuspectCode::{Code, Edges, Failed, Late, Rows, Schema, Slow, Test};
    let mut wrong = Vec::new();
    for seed in seeds() {
        let code = [Failed, Late, Slow, Rows, Schema, Code, Edges, Test][seed as usize % 8];
        let pipeline = Pipeline::new(seed, Some(code));
        let job = format!("job_{}", pipeline.fault.unwrap().1);
        let first = ask(&pipeline).suspects.into_iter().next();
        if first.as_ref().is_none_or(|it| it.code != code || it.job.as_ref().unwrap().name() != job) {
            wrong.push(format!("seed {seed}, {code} in {job}: {:?}", first.map(|it| it.text)));
        }
    }
    hold_to_95_percent("the cause is first", &wrong);
}

#[test]
fn a_quiet_history_has_no_suspect() {
    let mut wrong = Vec::new();
    for seed in seeds() {
        let why = ask(&Pipeline::new(seed, None));
        assert!(why.compared > 5);
        wrong.extend(why.suspects.first().map(|it| format!("seed {seed}: {}", it.text)));
    }
    hold_to_95_percent("no suspect", &wrong);
}

use lineagedb::catalog::Facet;
use lineagedb::runs::{Outlook, Why};
use lineagedb::{Dataset, Event, EventType, Job, Store, Time};
use serde_json::{Value, json};

/// Day 0 is a Monday.
fn at(day: i64, minute: i64) -> Time {
    Time::from_seconds(1_767_571_200 + day * 86_400 + minute * 60)
}

fn facet(name: &str, body: &Value) -> Facet {
    Facet::new(name, &body.to_string()).unwrap()
}

/// One run of the job that writes `output`.
#[derive(Clone)]
struct Step {
    output: &'static str,
    inputs: Vec<&'static str>,
    start: i64,
    minutes: i64,
    rows: u64,
    end: Option<EventType>,
}

/// `a` and `b` are loaded at one, and `report` is built from them at three.
fn usual_day() -> Vec<Step> {
    let step = |output, inputs, start, minutes| Step {
        output,
        inputs,
        start,
        minutes,
        rows: 1000,
        end: Some(EventType::Complete),
    };
    vec![
        step("a", vec!["in_a"], 60, 5),
        step("b", vec!["in_b"], 60, 50),
        step("report", vec!["a", "b"], 180, 5),
    ]
}

fn history(days: i64, change: impl Fn(i64, &mut Vec<Step>)) -> Store {
    let store = Store::in_memory().unwrap();
    let mut batch = store.write().unwrap();
    for day in 0..=days {
        let mut steps = usual_day();
        change(day, &mut steps);
        for Step { output, inputs, start, minutes, rows, end } in steps {
            let written =
                Dataset::new("db", output).run_facet(facet("outputStatistics", &json!({ "rowCount": rows })));
            for (event_type, minute) in
                [(EventType::Start, start)].into_iter().chain(end.map(|it| (it, start + minutes)))
            {
                let job = Job::new("etl", format!("make_{output}"));
                let event = Event::run(job, format!("{output} {day} {start}"), event_type, at(day, minute));
                let event = inputs.iter().map(|&it| Dataset::new("db", it)).fold(event, Event::input);
                batch.record(&event.output(written.clone())).unwrap();
            }
        }
    }
    batch.commit().unwrap();
    store
}

/// Thirty usual days, and one that differs.
fn after_a_month(change: impl Fn(&mut Vec<Step>)) -> Store {
    history(30, |day, steps| {
        if day == 30 {
            change(steps)
        }
    })
}

fn why(store: &Store, name: &str, time: Time) -> Why {
    let snapshot = store.snapshot().unwrap();
    snapshot.at(time).why(snapshot.find(name).unwrap()).run().unwrap()
}

fn listed(why: &Why) -> Vec<String> {
    let cause = |place: Option<usize>| place.map(|it| format!(" from {it}")).unwrap_or_default();
    why.suspects.iter().map(|it| format!("{} {}{}", it.code, it.node.name(), cause(it.caused_by))).collect()
}

fn at_noon(change: impl Fn(&mut Vec<Step>)) -> Vec<String> {
    listed(&why(&after_a_month(change), "report", at(30, 720)))
}

#[test]
fn a_cause_is_above_its_symptoms() {
    assert_eq!(at_noon(|steps| (steps[0].rows, steps[2].rows) = (200, 1)), ["rows a", "rows report from 0"]);
    let stops_all = |steps: &mut Vec<Step>| {
        steps[0].end = Some(EventType::Fail);
        steps.pop();
    };
    assert_eq!(at_noon(stops_all), ["failed make_a", "late make_report from 0"]);
}

#[test]
fn a_failure_counts_unless_it_was_made_up_for_in_time() {
    let retried_at = |start| {
        at_noon(|steps| {
            steps.push(Step { start, ..steps[0].clone() });
            steps[0].end = Some(EventType::Fail);
        })
    };
    assert_eq!(retried_at(70), [""; 0]);
    assert_eq!(retried_at(200), ["failed make_a"]);
}

#[test]
fn a_slow_run_counts_only_if_it_was_waited_for() {
    assert_eq!(at_noon(|steps| steps[0].minutes = 40), [""; 0]);
    assert_eq!(at_noon(|steps| steps[0].minutes = 80), [""; 0]);
    assert_eq!(at_noon(|steps| (steps[0].minutes, steps[2].start) = (150, 211)), ["slow make_a"]);
    assert_eq!(at_noon(|steps| steps[0].minutes = 150), ["slow make_a"]);
    assert_eq!(at_noon(|steps| steps[0].end = None), ["slow make_a"]);
}

#[test]
fn a_load_that_came_after_the_read_is_late_and_leaves_the_start_stale() {
    let why = why(&after_a_month(|steps| steps[0].start = 300), "report", at(30, 720));
    assert_eq!(listed(&why), ["late make_a"]);
    assert_eq!((why.written, why.stale, why.newer[0].node.name()), (Some(at(30, 185)), true, "a"));
}

#[test]
fn what_the_start_has_not_read_is_no_suspect() {
    assert_eq!(at_noon(|steps| steps.push(Step { start: 600, rows: 1, ..steps[0].clone() })), [""; 0]);
}

#[test]
fn a_past_time_knows_nothing_of_later_runs() {
    let store = history(30, |day, steps| steps[0].rows = if day == 20 { 5 } else { 1000 });
    assert_eq!(why(&store, "report", at(19, 720)).verdict, Outlook::Quiet);
    assert_eq!(listed(&why(&store, "report", at(20, 720))), ["rows a"]);
    assert_eq!(why(&store, "report", at(21, 720)).verdict, Outlook::Quiet);
    let snapshot = store.snapshot().unwrap();
    let since =
        snapshot.at(at(30, 720)).why(snapshot.find("report").unwrap()).since(at(15, 0)).run().unwrap();
    assert_eq!(listed(&since), ["rows a"]);
}

#[test]
fn a_weekend_is_usual_on_a_weekend_only() {
    let store = history(30, |day, steps| steps[0].rows = if day % 7 > 4 || day == 30 { 200 } else { 1000 });
    for day in 4..30 {
        assert_eq!(why(&store, "report", at(day, 720)).verdict, Outlook::Quiet, "day {day}");
    }
    assert_eq!(listed(&why(&store, "report", at(30, 720))), ["rows a"]);
}

#[test]
fn a_fault_of_some_days_is_dated_from_its_first() {
    let store = history(30, |day, steps| steps[0].rows = if day >= 28 { 5 } else { 1000 });
    assert_eq!(why(&store, "report", at(30, 720)).suspects[0].time, at(28, 60));
}

#[test]
fn a_short_history_cannot_tell() {
    let why = why(&history(2, |day, steps| steps[0].rows = 1000 >> (4 * day)), "report", at(2, 720));
    assert_eq!((why.verdict, why.too_short.len(), why.total), (Outlook::Undecided, 3, 0));
    assert!(why.notes[0].text.contains("cannot tell"));
}

#[test]
fn an_input_of_every_monday_is_no_change() {
    let store = history(30, |day, steps| match day {
        30 => steps[2].inputs = vec!["a"],
        _ if day % 7 == 0 => steps[2].inputs.push("weekly"),
        _ => {}
    });
    assert_eq!(listed(&why(&store, "report", at(28, 720))), [""; 0]);
    assert_eq!(listed(&why(&store, "report", at(29, 720))), [""; 0]);
    assert_eq!(why(&store, "report", at(30, 720)).suspects[0].text, "make_report no longer reads b");
}

#[test]
fn a_job_and_a_cycle_can_be_asked_about() {
    let store = history(30, |day, steps| {
        steps[0].inputs.push("report");
        steps[1].rows = if day == 30 { 0 } else { 1000 };
    });
    assert_eq!(listed(&why(&store, "make_report", at(30, 720))), ["rows b"]);
}

/// `a` is loaded every hour, and the last day's loads from five to three are changed.
fn with_hourly_loads(change: impl Fn(Step) -> Vec<Step>) -> Vec<String> {
    let store = history(30, |day, steps| {
        let load = steps.remove(0);
        for hour in 0..24 {
            let step = Step { start: hour * 60, ..load.clone() };
            steps.extend(if day == 29 && (5..15).contains(&hour) { change(step) } else { vec![step] });
        }
    });
    listed(&why(&store, "report", at(30, 200)))
}

#[test]
fn turns_that_were_lost_count_unless_they_were_made_up() {
    assert_eq!(with_hourly_loads(|step| vec![step]), [""; 0]);
    assert_eq!(with_hourly_loads(|_| Vec::new()), ["late make_a"]);
    assert_eq!(
        with_hourly_loads(|step| vec![Step { end: Some(EventType::Fail), ..step }]),
        ["failed make_a"]
    );
    assert_eq!(with_hourly_loads(|step| vec![Step { start: 901 + step.start / 60, ..step }]), [""; 0]);
}

#[test]
fn a_long_load_that_was_read_too_soon_is_slow() {
    assert_eq!(at_noon(|steps| (steps[1].minutes, steps[2].start) = (110, 165)), ["slow make_b"]);
}

#[test]
fn earlier_empty_loads_excuse_no_other() {
    for earlier in [&[1][..], &[5, 17]] {
        let store = history(30, |day, steps| steps[0].rows *= u64::from(day < 30 && !earlier.contains(&day)));
        assert_eq!(listed(&why(&store, "report", at(30, 720))), ["rows a"]);
    }
}

#[test]
fn a_table_of_the_day_excuses_no_other_input() {
    let store = history(30, |day, steps| {
        steps[2]
            .inputs
            .extend([&*format!("events_{day}").leak(), if day < 30 { "dim_v1" } else { "dim_v2" }]);
    });
    let text = &why(&store, "report", at(30, 720)).suspects[0].text;
    assert_eq!(text, "make_report no longer reads dim_v1, and now reads dim_v2");
}

#[test]
fn a_new_writer_is_a_suspect_of_its_own() {
    let store = after_a_month(|_| ());
    let fix = Event::run(Job::new("etl", "by_hand"), "once", EventType::Complete, at(30, 120));
    store.record([fix.input(Dataset::new("db", "other")).output(Dataset::new("db", "a"))]).unwrap();
    let why = why(&store, "report", at(30, 720));
    assert_eq!(why.suspects[0].text, "by_hand wrote a for the first time, which make_a usually writes");
}

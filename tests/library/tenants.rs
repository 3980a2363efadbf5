//! A snapshot within a set answers every question, and names nothing outside it.

use std::collections::BTreeSet;

use lineagedb::admin::Override;
use lineagedb::api::Context;
use lineagedb::api::operations::{self, Call, Printing};
use lineagedb::catalog::Facet;
use lineagedb::formats::{Format, Ingest, Input};
use lineagedb::{
    Dataset, ErrorKind, Event, EventType, Interval, Job, Kind, Node, NodeSet, Result, Snapshot, Store,
};
use serde_json::{Value, json};

use crate::fixture::day;

fn examples() -> Result<Store> {
    let store = Store::in_memory()?;
    for name in ["retail", "incident", "shop/events.jsonl", "lake.jsonl"] {
        Ingest::new(&store).run(Input::find(format!("examples/{name}"))?).unwrap();
    }
    let scripts = Input::find_as("examples/sql", Format::Sql)?;
    Ingest::new(&store).namespace("scripts").at(day("03-01")).run(scripts).unwrap();

    let mut batch = store.write()?;
    let copies = ["alpha", "beta", "gamma"].into_iter().cycle().zip(1..20);
    for (table, number) in copies {
        let listed =
            Facet::new("vendor", r#"{"outlets": [{"name": "copy_of_alpha"}, {"name": "copy_of_beta"}]}"#)?;
        let link = format!(
            r#"{{"identifiers": [{{"namespace": "hive", "name": "{table}_table", "type": "TABLE"}}]}}"#
        );
        let input = Dataset::new("loop", table).facet(Facet::new("symlinks", &link)?);
        let run = Event::run(
            Job::new("loop", "copier"),
            number.to_string(),
            EventType::Complete,
            day(&format!("03-{number:02}")),
        );
        batch.record(
            &run.run_facet(listed).input(input).output(Dataset::new("loop", format!("copy_of_{table}"))),
        )?;
    }
    let rates = Node::dataset("warehouse", "fx.rates");
    batch.apply(&Override::clean(rates.clone(), day("04-05")), "")?;
    batch.apply(
        &Override::unlink(rates, Node::job("nightly", "price_invoices"), Interval::since(day("05-01"))),
        "",
    )?;
    batch.commit()?;
    Ok(store)
}

fn questions(name: &str, other: &str) -> Vec<(&'static str, Value)> {
    let mut all = vec![
        ("path", json!({"from": name, "to": other})),
        ("between", json!({"from": name, "to": other})),
        ("select", json!({"expression": [format!("@\"{name}\"")], "edges": true})),
        ("diff", json!({"name": name, "from": "2026-03-02", "to": "2026-05-09"})),
        ("runs", json!({"name": name, "readers": true})),
        ("taint", json!({"name": [name], "between": "2026-03-02..2026-05-02"})),
        ("trace", json!({"name": name, "all": true})),
    ];
    for question in ["downstream", "upstream"] {
        all.push((question, json!({"name": [name], "owners": true, "parents": true, "during": "2026-Q1"})));
    }
    all.extend(
        ["show", "history", "edges", "runs", "events", "trace"]
            .map(|question| (question, json!({"name": name}))),
    );
    all
}

fn ask(store: &Store, snapshot: &Snapshot, question: &str, keywords: Value) -> Result<String> {
    let operation = operations::named(question)?;
    let keywords = operation.parameters.check(serde_json::from_value(keywords).unwrap()).unwrap();
    let (printing, context) = (&Printing::default(), &Context::new(day("06-01")));
    Ok(operation
        .run(Call { keywords, inputs: Vec::new(), printing, context, store, snapshot: Some(snapshot) })?
        .output)
}

/// What a node's own producer has written of it in free text.
const OWN_TEXT: [&str; 6] = ["sql", "expression", "error", "errorMessage", "description", "documentation"];

/// An answer, less some keys at any depth.
fn without(left_out: &[&str], answer: &str) -> String {
    fn strip(left_out: &[&str], value: &mut Value) {
        match value {
            Value::Object(keys) => {
                keys.retain(|key, _| !left_out.contains(&&**key));
                keys.values_mut().for_each(|it| strip(left_out, it));
            }
            Value::Array(items) => items.iter_mut().for_each(|it| strip(left_out, it)),
            _ => {}
        }
    }
    let mut answer = serde_json::from_str(answer).unwrap();
    strip(left_out, &mut answer);
    answer.to_string()
}

#[test]
fn no_question_fails_on_a_hidden_node_or_names_one() -> Result<()> {
    let store = examples()?;
    let whole = store.snapshot()?;
    let all = whole.nodes().set()?;
    let mut faults = BTreeSet::new();
    for seed in 0..6 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let shown = NodeSet::from_iter(all.iter().filter(|_| rng.u8(..4) > 0));
        let tenant = whole.within(&shown)?;
        let nodes_of = |ids: &NodeSet| Vec::from_iter(ids.iter().map(|id| whole.node(id).unwrap()));
        let shown = nodes_of(&shown);
        let mut hidden = nodes_of(&(&all - &tenant.nodes().set()?));
        hidden.iter().for_each(|it| assert_eq!(tenant.id(it).unwrap(), None));
        hidden.retain(|it| shown.iter().all(|other| !other.name().contains(it.name())));

        let mut asked = vec![
            ("search", json!({"text": ["e"], "limit": 500})),
            ("select", json!({"expression": ["*"]})),
            ("show", json!({"name": "order"})),
        ];
        asked.extend(
            ["stats", "top", "runs", "events", "doctor", "overrides"].map(|question| (question, json!({}))),
        );
        for node in &shown {
            let name = |node: &Node| format!("{}:{node}", node.kind());
            asked.extend(questions(&name(node), &name(&shown[rng.usize(..shown.len())])));
            for column in tenant
                .columns(tenant.id(node)?.unwrap())?
                .iter()
                .take(2)
                .filter(|_| node.kind() == Kind::Dataset)
            {
                asked.extend(questions(&column.to_string(), &column.to_string()).split_off(7));
            }
        }
        for (question, keywords) in asked {
            let told = match ask(&store, &tenant, question, keywords.clone()) {
                Ok(text) => without(&OWN_TEXT, &text),
                Err(error) if ask(&store, &whole, question, keywords.clone()).is_err() => error.to_string(),
                Err(error) => format!("failed: {error}"),
            };
            if told.starts_with("failed") {
                faults.insert(format!("{question} {told}"));
            }
            for node in hidden.iter().filter(|it| {
                [format!("\"name\":\"{}\"", it.name()), it.to_string()].iter().any(|name| told.contains(name))
            }) {
                faults.insert(format!("{question} {keywords} names {node}"));
            }
        }
    }
    assert!(faults.is_empty(), "{}", Vec::from_iter(faults).join("\n"));
    Ok(())
}

#[test]
fn a_set_of_all_changes_no_answer() -> Result<()> {
    let store = examples()?;
    let whole = store.snapshot()?;
    let all = whole.nodes().set()?;
    let tenant = whole.within(&all)?;
    let mut answered = BTreeSet::new();
    for node in all.iter().map(|id| whole.node(id).unwrap()) {
        for (question, keywords) in questions(&node.to_string(), "revenue_overview") {
            let [expected, found] = [&whole, &tenant]
                .map(|it| ask(&store, it, question, keywords.clone()).map_err(|error| error.to_string()));
            answered.extend(found.is_ok().then_some(question));
            let [expected, found] =
                [expected, found].map(|told| told.map(|text| without(&["facets", "notes"], &text)));
            assert_eq!(found, expected, "{question} {keywords}");
        }
    }
    assert_eq!(answered, questions("", "").into_iter().map(|it| it.0).collect());
    Ok(())
}

#[test]
fn a_part_cannot_be_widened() -> Result<()> {
    let whole = examples()?.snapshot()?;
    let tenant = whole.within(&whole.nodes().namespace("warehouse").set()?)?;
    let hidden = whole.find("staging.orders")?;
    for snapshot in [tenant.clone(), tenant.within(&whole.nodes().set()?)?, tenant.known_at(2.into())?] {
        assert!(snapshot.find("fx.rates").is_ok());
        assert_eq!(snapshot.node(hidden).unwrap_err().kind(), ErrorKind::NotFound);
    }
    assert_eq!(tenant.draft().unwrap_err().kind(), ErrorKind::Denied);
    Ok(())
}

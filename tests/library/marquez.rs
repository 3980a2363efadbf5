//! Marquez's answers, compiled as a service would: with only the public API.

#[path = "../../src/server/marquez/answers/mod.rs"]
#[expect(dead_code, reason = "the server has the other uses")]
mod answers;

use answers::{Failure, ROUTES, Request};
use lineagedb::formats::{Ingest, Input};
use lineagedb::{Cancel, Store, Time};
use serde_json::{Value, json};

const ORDERS: &str = "/namespaces/snowflake:~~retail/datasets/staging.orders";

fn retail() -> Store {
    let store = Store::in_memory().unwrap();
    Ingest::new(&store).run(Input::find("examples/retail").unwrap()).unwrap();
    store
}

/// In a part of the path, `~` stands for a slash. A failure gives its status.
fn call(store: &Store, method: &str, url: &str) -> Value {
    let (path, query) = url.split_once('?').unwrap_or((url, ""));
    let pairs = |pattern: &'static str| pattern.split('/').zip(path.split('/'));
    let fits = |pattern: &'static str| {
        pattern.matches('/').count() == path.matches('/').count()
            && pairs(pattern).all(|(own, part)| own == part || own.starts_with('{'))
    };
    let route = ROUTES.iter().find(|it| it.method == method && fits(it.path)).unwrap();
    let request = Request {
        path: pairs(route.path)
            .map(|(name, part)| (name.trim_matches(['{', '}']).into(), part.replace('~', "/")))
            .collect(),
        query: query
            .split('&')
            .filter_map(|it| it.split_once('='))
            .map(|(key, value)| (key.into(), value.into()))
            .collect(),
        body: br#"{"description": "Personal"}"#.into(),
        now: Time::now(),
        cancel: Cancel::new(),
        most: 1000,
    };
    match route.handler.answer(store, &request) {
        Ok(answer) => answer,
        Err(Failure::Refused(status, _)) => status.into(),
        Err(Failure::Store(error)) => panic!("{url}: {error}"),
    }
}

fn each<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|it| it[key].as_str().unwrap()).collect()
}

#[test]
fn depth_adds_the_jobs_that_share_a_dataset() {
    let store = retail();
    let jobs = |depth| {
        let graph = call(
            &store,
            "get",
            &format!("/lineage?nodeId=job:airflow:build_daily_revenue&at=2026-03-04&depth={depth}"),
        );
        Vec::from_iter(
            each(&graph["graph"], "id")
                .iter()
                .filter_map(|id| Some(id.strip_prefix("job:airflow:")?.to_owned())),
        )
    };
    assert_eq!(jobs(0), ["build_daily_revenue"]);
    assert!(
        ["load_orders", "build_customer_orders"].iter().all(|it| jobs(1).iter().any(|job| job == it)),
        "{:?}",
        jobs(1)
    );
}

#[test]
fn each_route_answers_for_a_time() {
    let store = retail();
    assert_eq!(call(&store, "get", "/namespaces?at=2020-01-01")["namespaces"], json!([]));
    assert_eq!(call(&store, "get", &format!("{ORDERS}?at=2020-01-01")), 404);
    assert_eq!(call(&store, "get", "/events/lineage?at=2020-01-01")["totalCount"], 0);
    let [then, now] =
        ["2026-03-04", "now"].map(|at| call(&store, "get", &format!("{ORDERS}/versions?limit=1&at={at}")));
    assert!(then["totalCount"].as_u64() < now["totalCount"].as_u64());
    let version = then["versions"][0]["version"].as_str().unwrap();
    assert_eq!(call(&store, "get", &format!("{ORDERS}?at=2026-03-04"))["currentVersion"], version);
    assert_eq!(call(&store, "get", &format!("{ORDERS}/versions/{version}")), then["versions"][0]);

    let days =
        call(&store, "get", "/stats/lineage-events?period=WEEK&timezone=Asia/Kolkata&at=2026-03-04T12:00Z");
    assert_eq!(days[6]["startInterval"], "2026-03-03T18:30:00Z");
    let ended: u64 = days.as_array().unwrap().iter().map(|it| it["complete"].as_u64().unwrap()).sum();
    let events =
        call(&store, "get", "/events/lineage?limit=1000&after=2026-02-25T18:30Z&at=2026-03-04T12:00Z");
    let completed =
        events["events"].as_array().unwrap().iter().filter(|it| it["eventType"] == "COMPLETE").count();
    assert!(ended > 0 && ended == completed as u64);
}

#[test]
fn pages_of_jobs_add_up_to_all() {
    let store = retail();
    store
        .record([lineagedb::Event::job(lineagedb::Job::new("airflow", "idle"), Time::from_seconds(1 << 30))])
        .unwrap();
    let all = call(&store, "get", "/jobs");
    let names = each(&all["jobs"], "name");
    assert_eq!((json!(names.len()), names.last()), (all["totalCount"].clone(), Some(&"idle")));
    for (offset, name) in names.iter().enumerate() {
        assert_eq!(
            each(&call(&store, "get", &format!("/jobs?limit=1&offset={offset}"))["jobs"], "name"),
            [*name]
        );
    }
    assert_eq!(each(&call(&store, "get", "/jobs?lastRunStates=NEW")["jobs"], "name"), ["idle"]);
    assert_eq!(
        [call(&store, "get", "/jobs?limit=1001"), call(&store, "get", "/namespaces/none/jobs")],
        [400, 404]
    );
}

#[test]
fn a_tag_adds_to_a_producers_and_cannot_remove_it() {
    let store = retail();
    let customers = "/namespaces/snowflake:~~retail/datasets/staging.customers";
    let tags = |answer: Value| {
        answer["fields"].as_array().unwrap().iter().find(|it| it["name"] == "email").unwrap()["tags"].clone()
    };
    assert_eq!(
        tags(call(&store, "post", &format!("{customers}/fields/email/tags/GDPR"))),
        json!(["GDPR", "pii"])
    );
    assert_eq!(call(&store, "delete", &format!("{customers}/fields/email/tags/pii")), 409);
    assert_eq!(call(&store, "post", &format!("{customers}/fields/none/tags/GDPR")), 404);
    assert_eq!(tags(call(&store, "delete", &format!("{customers}/fields/email/tags/GDPR"))), json!(["pii"]));
    assert_eq!(call(&store, "put", "/tags/password")["name"], "password");
    call(&store, "put", "/tags/GDPR");
    assert_eq!(
        call(&store, "get", "/tags")["tags"],
        json!(["GDPR", "password"].map(|name| json!({"name": name, "description": "Personal"})))
    );
}

#[test]
fn a_deleted_node_is_hidden_until_it_is_mentioned_again() {
    let store = retail();
    let job = "/namespaces/airflow/jobs/load_orders";
    for path in [job, ORDERS] {
        let name = call(&store, "delete", path)["name"].take();
        assert_eq!(call(&store, "get", path), 404);
        assert_eq!(call(&store, "get", &format!("{path}?at=2026-03-04"))["name"], name);
        assert!(
            !each(&call(&store, "get", "/search?q=orders&limit=50")["results"], "name")
                .contains(&name.as_str().unwrap())
        );
    }
    assert_eq!(store.snapshot().unwrap().overrides().unwrap().len(), 1);
    store
        .record([lineagedb::Event::job(lineagedb::Job::new("airflow", "load_orders"), Time::now())])
        .unwrap();
    assert_eq!(call(&store, "get", job)["name"], "load_orders");
    assert_eq!(call(&store, "put", job), 405);
}

#[test]
fn sources_and_search_miss_nothing_among_many_datasets() {
    use lineagedb::catalog::Facet;
    use lineagedb::{Dataset, Event, EventType, Job};

    let store = Store::in_memory().unwrap();
    let time = |step: i64| Time::from_seconds((1 << 30) + step);
    let source = |name| {
        Facet::new("dataSource", &json!({ "name": name, "uri": "postgres://db" }).to_string()).unwrap()
    };
    let tables = (0..1200).map(|at| {
        let table =
            Dataset::new("db", format!("t{at:04}")).facet(source(if at == 700 { "rare" } else { "main" }));
        Event::dataset(table, time(if at == 1100 { 5000 } else { at }))
    });
    store.record(tables.chain([Event::dataset(Dataset::new("zoo", "t"), time(0))])).unwrap();
    assert_eq!(each(&call(&store, "get", "/sources")["sources"], "name"), ["default", "main", "rare"]);
    assert_eq!(call(&store, "get", "/sources/rare")["createdAt"], json!(time(700)));
    let found = |query: &str| call(&store, "get", &format!("/search?limit=2&{query}"));
    assert_eq!(each(&found("q=t&sort=UPDATE_AT")["results"], "name"), ["t1100", "t1199"]);
    assert_eq!(each(&found("q=t")["results"], "name"), ["t", "t0000"]);
    assert_eq!(found(&format!("q=t&after={}", time(1198)))["totalCount"], 3);

    let parent = json!({ "run": { "runId": "p" }, "job": { "namespace": "etl", "name": "nightly" } });
    let steps = (0..1200).map(|at| {
        Event::run(Job::new("etl", format!("step{at:04}")), "r", EventType::Complete, time(at))
            .run_facet(Facet::new("parent", &parent.to_string()).unwrap())
    });
    store.record(steps).unwrap();
    for text in ["ghtl", "nightly.step"] {
        let jobs = found(&format!("q={text}&sort=UPDATE_AT"));
        assert_eq!(
            (&jobs["totalCount"], &jobs["results"][0]["name"]),
            (&json!(1200), &json!("nightly.step1199"))
        );
    }
}

#[test]
fn facets_and_times_in_bulk_are_those_of_each_description() {
    use lineagedb::catalog::Facet;
    use lineagedb::{Dataset, Event, Kind};

    let store = Store::in_memory().unwrap();
    let mut rng = fastrand::Rng::with_seed(7);
    // Some series span several stored chunks, and many have several facets at one instant.
    let events = (0..6000).map(|_| {
        let facet = Facet::new("dataSource", &json!({ "name": rng.u8(..4) }).to_string()).unwrap();
        let table = Dataset::new("db", format!("t{}", rng.u32(1..4096).ilog2()));
        Event::dataset(
            if rng.bool() { table.facet(facet) } else { table },
            Time::from_seconds(rng.i64(1..900)),
        )
    });
    store.record(events).unwrap();
    let snapshot = store.snapshot().unwrap();
    let all = snapshot.nodes().kind(Kind::Dataset).set().unwrap();
    for time in [0, 300, 897, 899, 2000].map(Time::from_seconds) {
        for (facet, datasets) in snapshot.at(time).by_facet(&all, "dataSource").unwrap() {
            for (&id, seen) in datasets.iter().zip(snapshot.at(time).seen(datasets.clone()).unwrap()) {
                let about = snapshot.describe(id, time).unwrap();
                assert_eq!(
                    (about.facets.first(), about.last_seen),
                    (facet.as_ref(), seen.map(|it| *it.end()))
                );
            }
        }
    }
}

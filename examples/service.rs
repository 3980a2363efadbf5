//! A service that embeds the store: many threads report events, and each tenant asks about its own part.
//!
//! `cargo run --example service -- service.db examples/retail/events.jsonl staging.orders "2026-03-04" [NAMESPACE…]`

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use lineagedb::{
    Cancel, Cut, Direction, Edge, Interval, Kind, Node, NodeSet, Snapshot, Store, Time, formats,
};

/// What a web framework would hand to each request. Clones share one store.
#[derive(Clone)]
struct Service {
    store: Store,
}

/// A caller, with the namespaces that it may see.
struct Tenant(Vec<String>);

struct Impact {
    datasets: Vec<Node>,
    /// Why the list is not whole, if it is not.
    cut: Option<Cut>,
}

impl Service {
    /// Returns once the event is durable. Calls that overlap share a sync.
    fn report(&self, body: &str) -> lineagedb::Result<()> {
        self.store.record([formats::parse_event(body)?]).map(drop)
    }

    /// Each request takes its own snapshot, in which no name, suggestion or path has another tenant's nodes.
    fn snapshot(&self, tenant: &Tenant) -> lineagedb::Result<Snapshot> {
        let snapshot = self.store.snapshot()?;
        let mut own = NodeSet::default();
        for namespace in &tenant.0 {
            own = own | snapshot.nodes().namespace(namespace).set()?;
        }
        snapshot.within(&own)
    }

    /// The traversal is bounded in size and in time.
    fn impact(&self, tenant: &Tenant, name: &str, time: Time) -> lineagedb::Result<Impact> {
        let snapshot = self.snapshot(tenant)?;
        let deadline = Cancel::after(Duration::from_secs(30));
        let view = snapshot.at(time).cancel_on(&deadline);
        let answer = view.downstream(snapshot.find(name)?).kind(Kind::Dataset).limit(1000).run()?;
        let datasets = answer.sorted()?.iter().map(|reached| reached.node.to_node()).collect();
        Ok(Impact { datasets, cut: answer.cut() })
    }

    /// Notes by when the readers of a dataset were promised it. No event says that.
    fn promise(&self, tenant: &Tenant, name: &str, time: Time, due: &str) -> lineagedb::Result<()> {
        let snapshot = self.snapshot(tenant)?;
        let mut batch = self.store.write()?;
        for edge in snapshot.at(time).edges(snapshot.find(name)?, Direction::Downstream)? {
            let edge = Edge::new(snapshot.node(edge.source)?, snapshot.node(edge.target)?);
            batch.set_property("promises", edge, "due", due, Interval::since(time))?;
        }
        batch.commit().map(drop)
    }

    /// A line for each reader of a dataset: since when it reads, and what it was promised.
    fn readers(&self, tenant: &Tenant, name: &str, time: Time) -> lineagedb::Result<Vec<String>> {
        let snapshot = self.snapshot(tenant)?;
        let mut lines = Vec::new();
        for edge in snapshot.at(time).edges(snapshot.find(name)?, Direction::Downstream)? {
            let mut line = snapshot.node(edge.peer)?.name().to_owned();
            line.extend(edge.interval.start().map(|start| format!(" since {start}")));
            line.extend(edge.properties()?.iter().map(|property| format!(", {property}")));
            lines.push(line);
        }
        lines.sort();
        Ok(lines)
    }
}

/// Stands in for the jobs that report: four at once, so events arrive out of order.
fn replay(service: &Service, events: &Path) -> Result<(), Box<dyn Error>> {
    let text = std::fs::read_to_string(events)?;
    std::thread::scope(|scope| {
        let sender = |first| {
            let mut share = text.lines().skip(first).step_by(4);
            scope.spawn(move || share.try_for_each(|line| service.report(line)))
        };
        for sender in [0, 1, 2, 3].map(sender) {
            sender.join().map_err(|_| "a sender panicked")??;
        }
        Ok(())
    })
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, path, events, name, when, namespaces @ ..] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: service STORE EVENTS.jsonl NAME TIME [NAMESPACE…]".into());
    };
    let time = Time::parse_relative(when, Time::now())?;
    let service = Service { store: Store::open(path)? };
    replay(&service, events.as_ref())?;
    let tenant = match namespaces {
        [] => Tenant(service.store.snapshot()?.namespaces(None)?),
        _ => Tenant(namespaces.into()),
    };
    service.promise(&tenant, name, time, "03:00")?;

    let impact = service.impact(&tenant, name, time)?;
    impact.datasets.iter().for_each(|dataset| println!("{dataset}"));
    if let Some(cut) = impact.cut {
        eprintln!("The list is cut short: {cut:?}");
    }
    service.readers(&tenant, name, time)?.iter().for_each(|line| println!("read by {line}"));
    Ok(())
}

#[test]
fn it_answers_for_the_time_and_the_tenant() -> Result<(), Box<dyn Error>> {
    let service = Service { store: Store::in_memory()? };
    replay(&service, "examples/retail/events.jsonl".as_ref())?;
    let tenant = Tenant(vec!["snowflake://retail".into(), "airflow".into()]);
    for (when, feeds_revenue) in [("2026-03-04", true), ("2026-03-10", false)] {
        let Impact { datasets, cut } = service.impact(&tenant, "staging.orders", when.parse()?)?;
        assert_eq!(datasets.iter().any(|it| it.name() == "marts.daily_revenue"), feeds_revenue);
        assert_eq!(cut, None);
    }
    assert!(service.impact(&tenant, "shop.public.orders", Time::now()).is_err());
    assert!(service.impact(&Tenant(Vec::new()), "staging.orders", Time::now()).is_err());
    service.promise(&tenant, "staging.orders", "2026-03-04".parse()?, "03:00")?;
    assert!(service.readers(&tenant, "staging.orders", Time::now())?[0].ends_with(", due=03:00"));
    assert_eq!(service.report("{}").unwrap_err().kind(), lineagedb::ErrorKind::InvalidInput);
    Ok(())
}

//! From what a person types to nodes.

use lineagedb::{Edge, ErrorKind, Node, Result, Snapshot, Store};

use crate::fixture::second;

fn snapshot_of(nodes: &[Node]) -> Result<Snapshot> {
    let store = Store::in_memory()?;
    let mut batch = store.write()?;
    batch.declare("loops", second(0), nodes.iter().map(|node| Edge::new(node.clone(), node.clone())))?;
    batch.commit()?;
    store.snapshot()
}

fn found(snapshot: &Snapshot, text: &str) -> Result<Node> {
    snapshot.node(snapshot.find(text)?)
}

#[test]
fn a_whole_name_beats_a_qualified_name_which_beats_an_ending() -> Result<()> {
    let nodes =
        [Node::dataset("s3", "db/orders"), Node::dataset("db", "orders"), Node::dataset("db", "shop.orders")];
    for best in 0..nodes.len() {
        assert_eq!(found(&snapshot_of(&nodes[best..])?, "db/orders")?, nodes[best]);
    }
    Ok(())
}

#[test]
fn an_ending_starts_after_a_dot() -> Result<()> {
    let orders = Node::dataset("db", "shop.public.orders");
    let snapshot = snapshot_of(&[orders.clone(), Node::dataset("db", "shop.public.backorders")])?;
    assert_eq!(found(&snapshot, "orders")?, orders);
    assert_eq!(found(&snapshot, "public.orders")?, orders);
    assert_eq!(snapshot.find("lic.orders").unwrap_err().kind(), ErrorKind::NotFound);
    Ok(())
}

#[test]
fn names_keep_their_case_and_any_character() -> Result<()> {
    let nodes = [
        Node::dataset("s3://bucket/raw", "2026/orders"),
        Node::dataset("db", "Orders"),
        Node::dataset("db", "orders"),
        Node::job("", "naïve\0 #job\n"),
    ];
    let snapshot = snapshot_of(&nodes)?;
    for node in &nodes {
        assert_eq!(&found(&snapshot, node.name())?, node);
        assert_eq!(&found(&snapshot, &node.to_string())?, node);
    }
    Ok(())
}

#[test]
fn nodes_that_print_alike_are_distinct() -> Result<()> {
    let nodes = [Node::dataset("a", "b/c"), Node::dataset("a/b", "c")];
    let snapshot = snapshot_of(&nodes)?;
    assert_eq!(snapshot.stats()?.datasets, 2);
    assert_eq!(snapshot.find("a/b/c").unwrap_err().candidates(), nodes);
    Ok(())
}

#[test]
fn an_ambiguous_name_lists_forms_that_are_not() -> Result<()> {
    let nodes =
        [Node::dataset("dev", "orders"), Node::dataset("prod", "orders"), Node::job("prod", "orders")];
    let snapshot = snapshot_of(&nodes)?;
    let error = snapshot.find("orders").unwrap_err();
    assert_eq!((error.kind(), error.candidates()), (ErrorKind::Ambiguous, &nodes[..]));
    let message = error.to_string();
    let forms: Vec<_> = message.lines().skip(1).map(str::trim).collect();
    assert_eq!(forms, ["dev/orders", "dataset:prod/orders", "job:prod/orders"]);
    for (form, node) in forms.into_iter().zip(&nodes) {
        assert_eq!(&found(&snapshot, form)?, node);
    }
    Ok(())
}

#[test]
fn a_misspelt_name_gets_suggestions() -> Result<()> {
    let nodes = [Node::dataset("db", "shop.customers"), Node::dataset("db", "shop.payments")];
    let snapshot = snapshot_of(&nodes)?;
    for text in ["custoemrs", "CUSTOMERS"] {
        let error = snapshot.find(text).unwrap_err();
        assert_eq!((error.kind(), error.candidates()), (ErrorKind::NotFound, &nodes[..1]));
        assert!(error.to_string().ends_with("did you mean\n  db/shop.customers"), "{error}");
    }
    assert_eq!(snapshot.find("zebra").unwrap_err().to_string(), r#"no dataset or job is named "zebra""#);
    Ok(())
}

#[test]
fn a_source_is_not_found_by_name() -> Result<()> {
    let snapshot = snapshot_of(&[Node::dataset("db", "orders")])?;
    assert_eq!(snapshot.find("loops").unwrap_err().kind(), ErrorKind::NotFound);
    Ok(())
}

#[test]
fn search_needs_every_word_and_puts_the_closest_first() -> Result<()> {
    let closest_first = [
        Node::dataset("db", "orders"),
        Node::dataset("db", "shop.Orders"),
        Node::dataset("db", "mart.orders_daily"),
        Node::job("etl", "load_orders"),
        Node::dataset("orders-db", "customers"),
    ];
    let snapshot = snapshot_of(&[&closest_first[..], &[Node::dataset("db", "payments")]].concat())?;
    assert_eq!(snapshot.search("ORDERS", 10)?, closest_first);
    assert_eq!(snapshot.search("orders", 2)?, closest_first[..2]);
    assert_eq!(snapshot.search("orders etl", 10)?, closest_first[3..4]);
    assert_eq!(snapshot.search("orders zebra", 10)?, []);
    Ok(())
}

#[test]
fn a_kind_in_front_is_taken_off_once() -> Result<()> {
    let snapshot = crate::fixture::store_with(&[("a", "job:b")])?.snapshot()?;
    assert_eq!(snapshot.find("job:job:b")?, snapshot.find("job:b")?);
    assert_eq!(snapshot.find(&"job:".repeat(30_000)).unwrap_err().kind(), ErrorKind::NotFound);
    Ok(())
}

#[test]
fn all_has_a_dataset_once_whatever_its_names() -> Result<()> {
    let store = crate::fixture::store_with(&[("a", "b")])?;
    let symlink = r#"{"identifiers": [{"namespace": "db", "name": "b", "type": "TABLE"}]}"#;
    let file =
        lineagedb::Dataset::new("file", "/b").facet(lineagedb::catalog::Facet::new("symlinks", symlink)?);
    let event = lineagedb::Event::dataset(file, lineagedb::Time::now());
    assert_eq!((event.node().name(), event.run_id()), ("/b", None));
    store.record([event])?;
    let snapshot = store.snapshot()?;
    let rest = snapshot.now().all()? - snapshot.now().downstream(snapshot.find("a")?).set()?;
    assert_eq!(Vec::from_iter(rest), [snapshot.find("a")?]);
    Ok(())
}

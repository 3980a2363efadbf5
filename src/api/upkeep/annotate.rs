//! `annotate`.

use crate::api::context::Context;
use crate::api::names::Names;
use crate::api::reply::Reply;
use crate::api::request::{Action, answer, request};
use crate::api::time::TimeText;
use crate::model::{Annotation, Element, Property};
use crate::store::validate_source;
use crate::{Direction, Edge, Error, ErrorKind, Interval, Node, Result, Snapshot, Store, Time, secrets};

request! {
    /// Sets properties of a node or an edge. Its tags and owners add to those that others give.
    AnnotateRequest {
        required {
            /// The node, which may be NAME#COLUMN, or the source of the edge.
            name: String,
            /// Each as KEY=VALUE. The keys tags and owners take lists with commas. An empty value ends the one before.
            property: Vec<String>,
        }
        /// Set those of the edge to this node.
        pub target: Option<String> => "NAME",
        /// On whose word; manual by default. `unload` takes it back by this name.
        pub source: Option<String> => "NAME",
        /// From this time on; now by default.
        pub from: Option<TimeText>,
        /// Until this time.
        pub to: Option<TimeText>,
        /// For all of the past too.
        pub always: bool,
        /// Settles an ambiguous name.
        pub namespace: Option<String>,
    }
}

answer! {
    /// What was set.
    pub struct AnnotateAnswer {
        /// The node, or the source of the edge.
        pub node: Node,
        /// The target of the edge.
        pub target: Option<Node>,
        /// The properties.
        pub properties: Vec<Property>,
    }
}

impl AnnotateRequest {
    /// A column need not be in any lineage, but must not be a misspelling.
    fn node(&self, snapshot: &Snapshot) -> Result<Node> {
        let names = Names::new(snapshot, self.namespace.as_slice());
        let Some((table, column)) = names.column_without_id(&self.name) else {
            return Ok(names.one(&self.name)?.1);
        };
        let (id, table) = names.dataset(table)?;
        snapshot.column(id, column, Time::MAX.previous())?;
        Ok(table.with_column(column))
    }

    fn target(&self, snapshot: &Snapshot, source: &Node) -> Result<Option<Node>> {
        let Some(text) = &self.target else { return Ok(None) };
        let (id, target) = Names::new(snapshot, self.namespace.as_slice()).one(text)?;
        let ever = snapshot.during(Interval::since(snapshot.head.forgotten));
        let source_id = snapshot.id(source)?;
        if ever.edges(id, Direction::Upstream)?.iter().all(|it| Some(it.peer) != source_id) {
            let message =
                format!("there has been no edge from {source} to {target}; `edges` lists those of a node");
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        Ok(Some(target))
    }
}

impl Action for AnnotateRequest {
    type Answer = AnnotateAnswer;

    fn perform(&self, store: &Store, context: &Context) -> Result<Reply<AnnotateAnswer>> {
        if self.always && self.from.is_some() {
            return Err(Error::bad_request("give only one of `always` and `from`"));
        } else if self.property.is_empty() {
            return Err(Error::bad_request("give a `property` to set"));
        }
        let source = secrets::name(self.source.as_deref().unwrap_or("manual"));
        validate_source(&source)?;
        let interval = context.validity(&self.from, &self.to, self.always)?;
        let mut batch = store.write()?;
        let snapshot = batch.snapshot()?;
        let node = self.node(snapshot)?;
        let target = self.target(snapshot, &node)?;
        let element = match &target {
            Some(target) => Element::Edge(Edge::new(node.clone(), target.clone())),
            None => Element::Node(node.clone()),
        };
        let annotation = |text: &String| {
            let (key, value) = text
                .split_once('=')
                .ok_or_else(|| Error::bad_request("write each `property` as KEY=VALUE"))?;
            Annotation::new(element.clone(), key, value, interval)
        };
        let all = self.property.iter().map(annotation).collect::<Result<Vec<_>>>()?;
        batch.with_writer(|writer| writer.annotate(&source, &all))?;
        let column = if target.is_none() { node.column().map(String::from) } else { None };
        let property = |Annotation { key, value, .. }| Property {
            column: column.clone(),
            key,
            source: source.to_string(),
            interval,
            value,
        };
        let properties = all.into_iter().map(property).collect();
        Ok(Reply::at(AnnotateAnswer { node, target, properties }, batch.commit()?.id))
    }
}

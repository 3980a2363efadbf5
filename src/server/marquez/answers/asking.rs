//! A store at the time of a request, with nodes named as Marquez names them.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use lineagedb::catalog::{Facet, Property};
use lineagedb::graph::NodeQuery;
use lineagedb::runs::{Run, RunQuery, RunState};
use lineagedb::{Interval, Kind, Node, NodeId, NodeSet, Snapshot, Time, View};
use serde_json::{Map, Value, json};
use twox_hash::XxHash3_128;

use super::{Failure, Outcome, Request};

/// The source of the properties that Marquez's clients set.
pub const SOURCE: &str = "marquez";
/// The key of the property that hides a node from them.
pub const DELETED: &str = "deleted";
/// How many parents a job's name may have in front.
const MAX_PARENTS: usize = 16;

pub struct Asking<'a> {
    pub snapshot: &'a Snapshot,
    pub request: &'a Request,
    pub at: Time,
    pub view: View<'a>,
    /// The time that was asked for, if any was.
    chosen: Option<Time>,
    /// The nodes that a client has deleted, and that no fact has mentioned since.
    pub deleted: NodeSet,
}

impl<'a> Asking<'a> {
    pub fn new(snapshot: &'a Snapshot, request: &'a Request) -> Outcome<Self> {
        Self::at(snapshot, request, request.time("at")?)
    }

    pub fn at(snapshot: &'a Snapshot, request: &'a Request, chosen: Option<Time>) -> Outcome<Self> {
        let at = chosen.unwrap_or(request.now);
        let view = snapshot.at(at).cancel_on(&request.cancel);
        let marked = view.with_property(DELETED)?;
        let mut deleted = Vec::new();
        for (id, seen) in marked.iter().zip(view.seen(&marked)?) {
            let last_seen = seen.map(|it| *it.end());
            let stands =
                |it: &Property| it.source == SOURCE && it.key == DELETED && it.interval.start() > last_seen;
            deleted.extend(view.properties(id)?.iter().any(stands).then_some(id));
        }
        Ok(Self { snapshot, request, at, view, chosen, deleted: deleted.into_iter().collect() })
    }

    /// All time up to that of the request, and with it.
    pub fn so_far(&self) -> Outcome<Interval> {
        Ok(Interval::new(None, self.at + Duration::from_micros(1))?)
    }

    /// Those that there were then.
    pub fn nodes(&self, kind: impl Into<Option<Kind>>) -> NodeQuery<'a> {
        self.snapshot.nodes().kind(kind).known_by(self.chosen).except(&self.deleted)
    }

    /// The same in the request's namespace, if it has one.
    pub fn nodes_in_namespace(&self, kind: impl Into<Option<Kind>>) -> NodeQuery<'a> {
        self.request.part("namespace").into_iter().fold(self.nodes(kind), |query, it| query.namespace(it))
    }

    /// For a list that is empty: fails if that is for lack of the request's namespace.
    pub fn check_namespace(&self) -> Outcome<()> {
        match self.request.part("namespace") {
            Some(name) if self.snapshot.nodes().namespace(name).set()?.is_empty() => {
                Err(Failure::missing(format_args!("namespace {name}")))
            }
            _ => Ok(()),
        }
    }

    /// The runs that had begun by then.
    pub fn runs(&self) -> Outcome<RunQuery<'a>> {
        Ok(self.snapshot.runs().during(self.so_far()?).cancel_on(&self.request.cancel))
    }

    pub fn has_completed(&self, run: &Run) -> bool {
        run.state == RunState::Completed && run.ended <= Some(self.at)
    }

    pub fn latest_run(&self, job: NodeId) -> Outcome<Option<Run>> {
        Ok(self.runs()?.of(job).limit(1).run()?.runs.pop())
    }

    /// When a node was made and last changed.
    pub fn lifetime(&self, id: NodeId) -> Outcome<RangeInclusive<Time>> {
        Ok(self.view.seen(id)?.pop().flatten().unwrap_or(self.undated()..=self.undated()))
    }

    /// The time of a node that has always had its edges. Clients need one.
    pub fn undated(&self) -> Time {
        self.snapshot.commit().time.min(self.at)
    }

    /// The dataset or the job that the path names.
    pub fn named(&self) -> Outcome<NodeId> {
        let namespace = self.request.part("namespace").unwrap_or_default();
        let (kind, name) = match self.request.part("job") {
            Some(name) => (Kind::Job, name),
            None => (Kind::Dataset, self.request.part("dataset").unwrap_or_default()),
        };
        self.find(kind, namespace, name)?
            .ok_or_else(|| Failure::missing(format_args!("{kind} {namespace}/{name}")))
    }

    pub fn find(&self, kind: Kind, namespace: &str, name: &str) -> Outcome<Option<NodeId>> {
        let found = match kind {
            Kind::Job => self.find_job(namespace, name)?,
            _ => self.snapshot.id(&Node::dataset(namespace, name))?,
        };
        let Some(id) = found.filter(|&id| !self.deleted.contains(id)) else { return Ok(None) };
        // A node with no time by then is of a later one, or has always been there.
        let is_later = self.chosen.is_some()
            && self.view.seen(id)? == [None]
            && !self.nodes(kind).containing(self.snapshot.node(id)?.name()).set()?.contains(id);
        Ok((!is_later).then_some(id))
    }

    fn find_job(&self, namespace: &str, name: &str) -> Outcome<Option<NodeId>> {
        if let Some(id) = self.snapshot.id(&Node::job(namespace, name))? {
            return Ok(Some(id));
        }
        for (dot, _) in name.rmatch_indices('.').take(MAX_PARENTS) {
            if let Some(id) = self.snapshot.id(&Node::job(namespace, &name[dot + 1..]))?
                && format!(".{}", self.name(id)?).ends_with(&format!(".{name}"))
            {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    /// The node of an id such as `dataset:NAMESPACE:NAME`, less its kind. Each part may hold colons, so each is tried.
    pub fn find_by_id(&self, kind: Kind, text: &str) -> Outcome<Option<NodeId>> {
        const MAX_COLONS: usize = 32;
        let mut found = Vec::new();
        for (colon, _) in text.match_indices(':').take(MAX_COLONS) {
            found.extend(self.find(kind, &text[..colon], &text[colon + 1..])?);
        }
        found.dedup();
        match found[..] {
            [] | [_] => Ok(found.pop()),
            _ => Err(Failure::bad(format!(
                "{text} names several nodes; use /api/v1/downstream or /api/v1/upstream"
            ))),
        }
    }

    /// A job whose latest run has a parent is called `PARENT.CHILD`, unless its name already starts so.
    pub fn name(&self, id: NodeId) -> Outcome<String> {
        self.name_under(id, |job| Ok(self.view.parent_jobs(job)?.pop().map(|it| it.1)))
    }

    /// The same for those of many jobs that have a parent.
    pub fn names_with_parents(&self, jobs: NodeSet) -> Outcome<HashMap<NodeId, String>> {
        let parents = HashMap::<_, _>::from_iter(self.view.parent_jobs(&jobs)?);
        let parent_of = |job| match jobs.contains(job) {
            true => Ok(parents.get(&job).cloned()),
            false => Ok(self.view.parent_jobs(job)?.pop().map(|it| it.1)),
        };
        parents.keys().map(|&job| Ok((job, self.name_under(job, parent_of)?))).collect()
    }

    fn name_under(&self, id: NodeId, parent_of: impl Fn(NodeId) -> Outcome<Option<Node>>) -> Outcome<String> {
        let mut names = vec![self.snapshot.node(id)?];
        let mut job = Some(id).filter(|it| it.kind() == Kind::Job);
        while names.len() <= MAX_PARENTS
            && let Some(child) = job
        {
            let parent = parent_of(child)?.filter(|it| !names.contains(it));
            job = parent.as_ref().map(|it| self.snapshot.id(it)).transpose()?.flatten();
            names.extend(parent);
        }
        let mut whole = String::new();
        let mut parent = None;
        for name in names.iter().rev().map(Node::name) {
            let own = parent.and_then(|parent| simple_name(name, parent)).unwrap_or(name);
            whole.extend([if parent.is_some() { "." } else { "" }, own]);
            parent = Some(name);
        }
        Ok(whole)
    }

    /// `KIND:NAMESPACE:NAME`.
    pub fn node_id(&self, id: NodeId) -> Outcome<String> {
        Ok(format!("{}:{}:{}", id.kind(), self.snapshot.node(id)?.namespace(), self.name(id)?))
    }
}

/// A child's name, less its parent's in front.
pub fn simple_name<'a>(name: &'a str, parent: &str) -> Option<&'a str> {
    name.strip_prefix(parent)?.strip_prefix('.')
}

/// The same for the same parts, where Marquez has an id that the store has no use for.
pub fn uuid_of(parts: &[&str]) -> String {
    uuid::Uuid::from_u128(XxHash3_128::oneshot(parts.join("\0").as_bytes())).to_string()
}

/// By name. Those that the store makes of manifests and catalogs get the two keys that each must have.
pub fn facets_by_name<'a>(facets: impl IntoIterator<Item = &'a Facet>) -> Value {
    let mut all = Map::new();
    for facet in facets {
        if let Ok(mut body) = serde_json::from_str::<Map<_, _>>(facet.json()) {
            body.entry("_producer").or_insert(json!("urn:lineagedb"));
            body.entry("_schemaURL")
                .or_insert(json!("https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/BaseFacet"));
            all.insert(facet.name().into(), body.into());
        }
    }
    all.into()
}

/// Adds the keys of one object to another.
pub fn merged(mut object: Value, more: Value) -> Value {
    if let (Value::Object(keys), Value::Object(more)) = (&mut object, more) {
        keys.extend(more);
    }
    object
}

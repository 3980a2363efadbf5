//! The lineage that holds now, as DataHub's proposals.
//!
//! DataHub may know more of any entity than this store does, so nothing here replaces what it has.

mod change;
mod labels;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufWriter, Write};
use std::time::Duration;

use serde_json::{Value, json};

use self::change::{Change, Patch, entity_type, stamp};
use super::exporter::Exporter;
use crate::facets::Profile;
use crate::model::urn::{self, escape};
use crate::model::{Direction, Interval, Kind, NodeId, NodeRef, Time};
use crate::query::{FacetReader, View, columns_of};
use crate::{Error, Result};

const FILE: &str = "datahub.json";

/// The URNs at the other end of some edges, each with whether its edge holds now.
type Peers = BTreeMap<String, bool>;

/// Gives nodes their URNs, and their aspects.
struct Catalog<'a> {
    /// All time up to and with `now`.
    view: View<'a>,
    now: Time,
    reader: FacetReader<'a>,
    /// The platforms that have several namespaces. A URN has no host, so there an instance keeps like names apart.
    shared: BTreeSet<String>,
}

/// DataHub's name for the platform of a namespace, and the rest of the namespace.
fn platform(namespace: &str) -> (&str, &str) {
    let (scheme, host) = namespace.split_once(':').unwrap_or((namespace, ""));
    let platform = match scheme {
        "postgresql" => "postgres",
        "gs" => "gcs",
        "s3a" | "s3n" => "s3",
        "abfss" | "wasbs" => "abs",
        "sqlserver" => "mssql",
        "unitycatalog" => "databricks",
        "arn" => "glue",
        "" => "default",
        other => other,
    };
    (platform, host.trim_start_matches('/'))
}

impl Exporter<'_> {
    pub(super) fn datahub(&mut self) -> Result<()> {
        let fail = |cause| Error::io(format!("write {FILE}"), cause);
        let now = Time::now();
        let mut hosts = BTreeMap::<_, BTreeSet<_>>::new();
        self.each_node(|pinned, id| {
            let namespace = pinned.name(id)?.namespace;
            hosts
                .entry(platform(namespace).0.to_owned())
                .or_default()
                .extend((id.kind() == Kind::Dataset).then(|| namespace.to_owned()));
            Ok(())
        })?;
        let shared = hosts.into_iter().filter(|it| it.1.len() > 1).map(|it| it.0).collect();
        let view = self.snapshot.during(Interval::new(None, now + Duration::from_micros(1))?);
        let mut catalog = Catalog { view, now, reader: FacetReader::new(self.snapshot), shared };
        let mut file = BufWriter::new(File::create(self.path(FILE)).map_err(fail)?);
        let mut count = 0;
        let unlisted = self.snapshot.unlisted()?;
        file.write_all(b"[").map_err(fail)?;
        self.each_node(|_, id| {
            if id.kind() == Kind::Column || unlisted.contains(id) {
                return Ok(());
            }
            let urn = catalog.urn(id)?;
            for (aspect, change) in catalog.aspects(id, &urn)? {
                let Some(proposal) = change.proposal(&urn, aspect, now) else { continue };
                write!(file, "{}\n{proposal}", if count == 0 { "" } else { "," }).map_err(fail)?;
                count += 1;
            }
            Ok(())
        })?;
        file.write_all(b"\n]\n").and_then(|()| file.flush()).map_err(fail)?;
        self.done.rows.insert(FILE.into(), count);
        Ok(())
    }
}

impl Catalog<'_> {
    fn urn(&mut self, id: NodeId) -> Result<String> {
        let node = self.view.snapshot.node(id)?;
        if let Some(column) = node.column() {
            return Ok(format!(
                "urn:li:schemaField:({},{})",
                self.urn(self.reader.pinned.table_of(id)?)?,
                escape(column)
            ));
        }
        // Only the URN that it came by tells a job's flow from its task. Siblings have one each, and their names tell.
        let facets = self.reader.named(id, &["datahub"], self.now)?;
        let sent = facets
            .iter()
            .find_map(|it| serde_json::from_str::<Value>(it.json()).ok()?["urn"].as_str().map(String::from));
        Ok(sent
            .filter(|it| urn::node(it).as_ref() == Some(&node))
            .unwrap_or_else(|| self.made_urn(node.as_ref())))
    }

    fn made_urn(&self, node: NodeRef<'_>) -> String {
        let name = escape(node.name);
        let origin = urn::origin(node);
        if node.kind == Kind::Job {
            let (tool, env) = origin.unwrap_or((node.namespace, "PROD"));
            let (flow, task) = name
                .split_once('.')
                .filter(|it| !it.0.is_empty() && !it.1.is_empty())
                .unwrap_or((&name, &name));
            let tool = if tool.is_empty() { "default".into() } else { escape(tool) };
            return format!("urn:li:dataJob:(urn:li:dataFlow:({tool},{flow},{env}),{task})");
        }
        let (platform, name, env) = match (origin, platform(node.namespace)) {
            (Some((tool, entity @ ("chart" | "dashboard"))), _) => {
                return format!("urn:li:{entity}:({tool},{name})");
            }
            (Some((platform, env)), _) => (platform, name, env),
            (None, (platform @ ("s3" | "gcs" | "abs"), bucket)) => {
                (platform, format!("{}/{}", escape(bucket), name.trim_start_matches('/')), "PROD")
            }
            (None, (platform, host)) if self.shared.contains(platform) => {
                (platform, format!("{}.{name}", escape(host)), "PROD")
            }
            (None, (platform, _)) => (platform, name, "PROD"),
        };
        format!("urn:li:dataset:(urn:li:dataPlatform:{},{name},{env})", escape(platform))
    }

    /// The nodes with which `id` has had an edge, each with whether that holds now.
    fn peers(&self, id: NodeId, direction: Direction) -> Result<BTreeMap<NodeId, bool>> {
        let mut peers = BTreeMap::new();
        for (peer, held) in self.view.open(self.reader.pinned.hops(direction, id, Interval::ALWAYS.start)?) {
            *peers.entry(peer).or_default() |= held.contains(self.now);
        }
        Ok(peers)
    }

    /// As [`peers`](Self::peers), for those of one kind. Several nodes may have one URN.
    fn urns(&mut self, id: NodeId, direction: Direction, kind: Kind) -> Result<Peers> {
        let mut urns = Peers::new();
        for (peer, holds) in self.peers(id, direction)?.into_iter().filter(|it| it.0.kind() == kind) {
            *urns.entry(self.urn(peer)?).or_default() |= holds;
        }
        Ok(urns)
    }

    /// The changes to the entity `urn`, each with the name of its aspect.
    fn aspects(&mut self, id: NodeId, urn: &str) -> Result<Vec<(&'static str, Change)>> {
        let name = self.view.snapshot.node(id)?.name().to_owned();
        let facets = self.reader.all(id, self.now)?;
        let profile = Profile::new(&facets);
        let description = profile.description().unwrap_or_default();
        let inputs = self.urns(id, Direction::Upstream, Kind::Dataset)?;
        let mut lineage = Patch::default();
        let mut aspects = Vec::new();
        match entity_type(urn) {
            "dataJob" => {
                lineage.edges("inputDatasetEdges", inputs);
                lineage.edges("inputDatajobEdges", self.urns(id, Direction::Upstream, Kind::Job)?);
                lineage.edges("outputDatasetEdges", self.urns(id, Direction::Downstream, Kind::Dataset)?);
                let info =
                    json!({ "name": name, "description": description, "type": { "string": "COMMAND" } });
                aspects.push(("dataJobInfo", Change::IfAbsent(info)));
                aspects.push(("dataJobInputOutput", Change::Patch(lineage)));
            }
            entity @ ("chart" | "dashboard") => {
                let (aspect, lists) = match entity {
                    "chart" => ("chartInfo", &[("dataset", "inputEdges")][..]),
                    _ => (
                        "dashboardInfo",
                        &[("chart", "chartEdges"), ("dataset", "datasetEdges"), ("dashboard", "dashboards")]
                            [..],
                    ),
                };
                for &(of, list) in lists {
                    lineage.edges(list, inputs.clone().into_iter().filter(|it| entity_type(&it.0) == of));
                }
                let changed = json!({ "created": stamp(), "lastModified": stamp() });
                let info = json!({ "title": name, "description": description, "lastModified": changed });
                aspects.push((aspect, Change::IfAbsent(info)));
                aspects.push((aspect, Change::Patch(lineage)));
                aspects.extend(self.input_fields(id)?.map(|it| ("inputFields", Change::IfAbsent(it))));
            }
            _ => {
                for (input, holds) in inputs {
                    let upstream = json!({ "dataset": input, "type": "TRANSFORMED", "auditStamp": stamp() });
                    lineage.set(&["upstreams", &input], upstream, holds);
                }
                self.add_columns(id, &mut lineage)?;
                aspects.push(("upstreamLineage", Change::Patch(lineage)));
                aspects
                    .extend(schema(&profile, &name, urn).map(|it| ("schemaMetadata", Change::IfAbsent(it))));
            }
        }
        aspects.extend(labels::patches(&facets, entity_type(urn) == "dataset"));
        aspects.push(("status", self.status(id)?));
        Ok(aspects)
    }

    fn add_columns(&mut self, table: NodeId, lineage: &mut Patch) -> Result<()> {
        for column in columns_of(&self.reader.pinned, table)? {
            let target = self.urn(column)?;
            for (source, holds) in self.urns(column, Direction::Upstream, Kind::Column)? {
                // The key of an entry is its operation, its target, its query and its source.
                let path = ["fineGrainedLineages", "NONE", &target, "NONE", &source];
                lineage.set(&path, json!({ "confidenceScore": 1.0 }), holds);
            }
        }
        Ok(())
    }

    /// The columns that a chart or a dashboard shows.
    fn input_fields(&mut self, id: NodeId) -> Result<Option<Value>> {
        let mut fields = Vec::new();
        for column in columns_of(&self.reader.pinned, id)? {
            let shown = field(self.view.snapshot.node(column)?.column().unwrap_or_default(), "");
            let sources = self.urns(column, Direction::Upstream, Kind::Column)?.into_iter().filter(|it| it.1);
            fields
                .extend(sources.map(|(source, _)| json!({ "schemaFieldUrn": source, "schemaField": shown })));
        }
        Ok((!fields.is_empty()).then(|| json!({ "fields": fields })))
    }

    /// Only of a table that it has seen dropped does the store know better than DataHub whether it is there.
    fn status(&mut self, id: NodeId) -> Result<Change> {
        if !self.reader.was_ever_dropped(id)? {
            return Ok(Change::IfAbsent(json!({ "removed": false })));
        }
        let is_gone = self.reader.seen(id, self.now)?.is_some_and(|seen| !seen.exists);
        // A dropped table may be a link in a chain, and DataHub hides one that is removed.
        let is_read = self.peers(id, Direction::Downstream)?.into_values().any(|holds| holds);
        Ok(Change::Replace(json!({ "removed": is_gone && !is_read })))
    }
}

fn field(name: &str, data_type: &str) -> Value {
    json!({ "fieldPath": name, "nativeDataType": data_type, "type": { "type": { "com.linkedin.schema.NullType": {} } } })
}

fn schema(profile: &Profile<'_>, name: &str, urn: &str) -> Option<Value> {
    let fields = Vec::from_iter(profile.schema().into_iter().map(|column| {
        let mut field = field(&column.name, &column.data_type.unwrap_or_default());
        field["description"] = column.description.into();
        field
    }));
    if fields.is_empty() {
        return None;
    }
    let platform = urn.split(['(', ',']).nth(1)?;
    Some(json!({
        "schemaName": name, "platform": platform, "version": 0, "hash": "", "fields": fields,
        "platformSchema": { "com.linkedin.schema.OtherSchema": { "rawSchema": "" } },
    }))
}

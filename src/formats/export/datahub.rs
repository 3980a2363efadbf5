//! The lineage that holds now, as DataHub's proposals.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufWriter, Write};

use serde_json::{Value, json};

use super::exporter::Exporter;
use crate::facets::Profile;
use crate::model::urn::{self, escape};
use crate::model::{Direction, Kind, NodeId, NodeRef, Time};
use crate::query::{FacetReader, View, columns_of};
use crate::{Error, Result};

const FILE: &str = "datahub.json";

/// Gives nodes their URNs, and their aspects.
struct Catalog<'a> {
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
        let (now, mut hosts) = (Time::now(), BTreeMap::<_, BTreeSet<_>>::new());
        self.each_node(|pinned, id| {
            let namespace = pinned.name(id)?.namespace;
            hosts
                .entry(platform(namespace).0.to_owned())
                .or_default()
                .extend((id.kind() == Kind::Dataset).then(|| namespace.to_owned()));
            Ok(())
        })?;
        let shared = hosts.into_iter().filter(|it| it.1.len() > 1).map(|it| it.0).collect();
        let mut catalog =
            Catalog { view: self.snapshot.at(now), now, reader: FacetReader::new(self.snapshot), shared };
        let (mut file, mut count) = (BufWriter::new(File::create(self.folder.join(FILE)).map_err(fail)?), 0);
        let unlisted = self.snapshot.unlisted()?;
        file.write_all(b"[").map_err(fail)?;
        self.each_node(|_, id| {
            let aspects = if id.kind() == Kind::Column || unlisted.contains(id) { Vec::new() } else { catalog.aspects(id)? };
            for (urn, aspect, body) in aspects {
                let proposal = json!({
                    "entityType": urn.split(':').nth(2), "entityUrn": urn, "changeType": "UPSERT", "aspectName": aspect,
                    "aspect": { "json": body }, "systemMetadata": { "lastObserved": now.as_micros() / 1000 },
                });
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
        let (name, origin) = (escape(node.name), urn::origin(node));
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

    fn peers(&self, id: NodeId, direction: Direction) -> Result<BTreeSet<NodeId>> {
        Ok(self.view.open(self.reader.pinned.hops(direction, id, self.now)?).map(|(peer, _)| peer).collect())
    }

    fn urns(&mut self, id: NodeId, direction: Direction, kind: Kind) -> Result<Vec<String>> {
        self.peers(id, direction)?.into_iter().filter(|it| it.kind() == kind).map(|it| self.urn(it)).collect()
    }

    /// Each with the URN that it is of, and its name.
    fn aspects(&mut self, id: NodeId) -> Result<Vec<(String, &'static str, Value)>> {
        let (urn, name) = (self.urn(id)?, self.view.snapshot.node(id)?.name().to_owned());
        let facets = self.reader.all(id, self.now)?;
        let (profile, stamp) =
            (Profile::new(&facets), json!({ "time": 0, "actor": "urn:li:corpuser:unknown" }));
        let (inputs, mut columns) = (self.urns(id, Direction::Upstream, Kind::Dataset)?, Vec::new());
        for column in
            if id.kind() == Kind::Dataset { columns_of(&self.reader.pinned, id)? } else { BTreeSet::new() }
        {
            let sources = self.urns(column, Direction::Upstream, Kind::Column)?;
            let field = self.view.snapshot.node(column)?.column().unwrap_or_default().to_owned();
            columns.extend((!sources.is_empty()).then_some((self.urn(column)?, field, sources)));
        }
        let (description, changed) =
            (profile.description().unwrap_or_default(), json!({ "created": stamp, "lastModified": stamp }));
        let of = |entity: &str| {
            Vec::from_iter(inputs.iter().filter(|it| it.starts_with(&format!("urn:li:{entity}:"))))
        };
        let mut aspects = match urn.split(':').nth(2).unwrap_or_default() {
            "dataJob" => {
                let (jobs, outputs) = (
                    self.urns(id, Direction::Upstream, Kind::Job)?,
                    self.urns(id, Direction::Downstream, Kind::Dataset)?,
                );
                vec![
                    (
                        "dataJobInfo",
                        json!({ "name": name, "description": description, "type": { "string": "COMMAND" } }),
                    ),
                    (
                        "dataJobInputOutput",
                        json!({ "inputDatasets": inputs, "outputDatasets": outputs, "inputDatajobs": jobs }),
                    ),
                ]
            }
            "chart" => {
                let inputs = Vec::from_iter(of("dataset").into_iter().map(|it| json!({ "string": it })));
                vec![(
                    "chartInfo",
                    json!({ "title": name, "description": description, "lastModified": changed, "inputs": inputs }),
                )]
            }
            "dashboard" => vec![(
                "dashboardInfo",
                json!({ "title": name, "description": description, "lastModified": changed, "charts": of("chart"), "datasets": of("dataset"),
                    "dashboards": Vec::from_iter(of("dashboard").into_iter().map(|it| json!({ "destinationUrn": it }))) }),
            )],
            _ => {
                let upstreams = inputs
                    .iter()
                    .map(|it| json!({ "dataset": it, "type": "TRANSFORMED", "auditStamp": stamp }));
                let columns = columns.drain(..).map(|(target, _, sources)| {
                    json!({ "upstreamType": "FIELD_SET", "upstreams": sources, "downstreamType": "FIELD", "downstreams": [target] })
                });
                let lineage = json!({ "upstreams": Vec::from_iter(upstreams), "fineGrainedLineages": Vec::from_iter(columns) });
                [("upstreamLineage", lineage)]
                    .into_iter()
                    .chain(schema(&profile, &name, &urn).map(|it| ("schemaMetadata", it)))
                    .collect()
            }
        };
        // What is left are the columns of a chart or a dashboard.
        let fields = Vec::from_iter(columns.iter().flat_map(|(_, name, sources)| {
            sources.iter().map(|it| json!({ "schemaFieldUrn": it, "schemaField": field(name, "") }))
        }));
        aspects.extend((!fields.is_empty()).then(|| ("inputFields", json!({ "fields": fields }))));
        let owners = Vec::from_iter(profile.owners().iter().map(
            |it| json!({ "owner": format!("urn:li:corpuser:{}", escape(it)), "type": "TECHNICAL_OWNER" }),
        ));
        aspects.extend(
            (!owners.is_empty()).then(|| ("ownership", json!({ "owners": owners, "lastModified": stamp }))),
        );
        aspects.extend(tags(&profile, None).map(|it| ("globalTags", it)));
        let is_removed = self.reader.seen(id, self.now)?.is_some_and(|seen| !seen.exists);
        // A dropped table may be a link in a chain, and DataHub hides one that is removed.
        aspects.push((
            "status",
            json!({ "removed": is_removed && self.peers(id, Direction::Downstream)?.is_empty() }),
        ));
        Ok(aspects.into_iter().map(|(aspect, body)| (urn.clone(), aspect, body)).collect())
    }
}

fn tags(profile: &Profile<'_>, column: Option<&str>) -> Option<Value> {
    let tags = profile.tags().into_iter().filter(|tag| tag.column.as_deref() == column).map(|tag| {
        let name = if tag.value == "true" { tag.key } else { format!("{}:{}", tag.key, tag.value) };
        json!({ "tag": format!("urn:li:tag:{}", escape(&name)) })
    });
    Some(Vec::from_iter(tags)).filter(|tags| !tags.is_empty()).map(|tags| json!({ "tags": tags }))
}

fn field(name: &str, data_type: &str) -> Value {
    json!({ "fieldPath": name, "nativeDataType": data_type, "type": { "type": { "com.linkedin.schema.NullType": {} } } })
}

fn schema(profile: &Profile<'_>, name: &str, urn: &str) -> Option<Value> {
    let fields = Vec::from_iter(profile.schema().into_iter().map(|column| {
        let mut field = field(&column.name, &column.data_type.unwrap_or_default());
        field["description"] = column.description.into();
        field["globalTags"] = tags(profile, Some(&column.name)).into();
        field
    }));
    let platform = urn.split(['(', ',']).nth(1).filter(|_| !fields.is_empty())?;
    Some(json!({
        "schemaName": name, "platform": platform, "version": 0, "hash": "", "fields": fields,
        "platformSchema": { "com.linkedin.schema.OtherSchema": { "rawSchema": "" } },
    }))
}

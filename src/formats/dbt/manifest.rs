//! dbt manifests, schemas v1 to v12.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::de::SliceRead;
use serde_json::{Deserializer, Value, json};

use super::artifact::read_artifact;
use super::checksum::Checksums;
use super::code::code_of;
use super::companions::Companions;
use super::hooks::Hooks;
use super::implied::{of_constraints, of_fixtures, pointer};
use super::macros::Macros;
use super::node::{RawNode, describe, one_or_many};
use super::results::Runs;
use crate::facets::{Profile, SqlText};
use crate::model::{Facet, Manifest, Node, Resource, set_of};
use crate::{Error, Result};

/// What a manifest shows of where its tables live.
pub(crate) struct Whereabouts {
    pub project: String,
    pub adapter: Option<String>,
    pub tables: Vec<String>,
}

/// Gives the namespace of a manifest.
type Locate<'a> = &'a dyn Fn(Whereabouts) -> Result<String>;

/// Enough of any dbt artifact, or of an event, to say what it is.
#[derive(Deserialize)]
#[serde(expecting = "a dbt manifest, which is an object")]
struct Artifact {
    metadata: Option<Metadata>,
    #[serde(rename = "eventTime")]
    event_time: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
struct Metadata {
    dbt_schema_version: Option<String>,
    generated_at: Option<String>,
    project_name: Option<String>,
    project_id: Option<String>,
    adapter_type: Option<String>,
    invocation_id: Option<String>,
}

#[derive(Deserialize)]
struct Body {
    nodes: BTreeMap<String, RawNode>,
    sources: Option<BTreeMap<String, RawNode>>,
    exposures: Option<BTreeMap<String, RawNode>>,
    metrics: Option<BTreeMap<String, RawNode>>,
    semantic_models: Option<BTreeMap<String, RawNode>>,
    saved_queries: Option<BTreeMap<String, RawNode>>,
    functions: Option<BTreeMap<String, RawNode>>,
    unit_tests: Option<BTreeMap<String, Value>>,
    groups: Option<BTreeMap<String, Value>>,
    #[serde(default)]
    macros: Macros,
    parent_map: Option<HashMap<String, Vec<String>>>,
}

/// Reads a dbt `manifest.json`. A manifest does not say where its tables live, so `namespace` must
/// be the one that the project's OpenLineage events use, such as `postgres://host:5432`.
///
/// Column lineage comes from its compiled code. [`Input::find_as`](crate::formats::Input::find_as) also reads
/// the files beside a manifest, which give its runs and the columns of sources.
///
/// # Errors
///
/// If it is not a manifest. The message says what it is instead, where that is known.
pub fn parse_manifest(json: impl AsRef<[u8]>, namespace: &str) -> Result<Manifest> {
    parse_with(json.as_ref(), &Companions::default(), &|_| Ok(namespace.into()))
}

fn parse_with(json: &[u8], companions: &Companions, locate: Locate<'_>) -> Result<Manifest> {
    let metadata = identify(json)?;
    let mut values = Deserializer::from_slice(json);
    let body: Body = parse(&mut values)?;
    values.end().map_err(|error| {
        Error::invalid(format!(
            "there is more after the manifest ({error}); give each manifest a file of its own"
        ))
    })?;
    let others = [
        &body.sources,
        &body.exposures,
        &body.metrics,
        &body.semantic_models,
        &body.saved_queries,
        &body.functions,
    ];
    let nodes = body.nodes.iter().chain(others.into_iter().flatten().flatten());
    let mut nodes: Vec<_> = nodes.filter(|(_, node)| node.config["enabled"] != false).collect();
    let project = project_name(&metadata, nodes.iter().filter_map(|(_, node)| node.package_name.as_deref()));
    let by_id = BTreeMap::from_iter(nodes.iter().map(|(id, node)| (id.as_str(), *node)));
    let mut hooks =
        Vec::from_iter(nodes.iter().map(|(_, node)| Hooks::of(node, &by_id, &body.macros, &project)));
    let pointers =
        nodes.iter().zip(&hooks).filter_map(|((id, node), hooks)| pointer(id, node, hooks.points_to_latest));
    let fixtures = body.unit_tests.iter().flatten().filter_map(|(id, unit)| of_fixtures(id, unit, &by_id));
    let constraints = nodes.iter().filter_map(|(id, node)| of_constraints(id, node));
    let implied = BTreeMap::from_iter(pointers.chain(fixtures).chain(constraints));
    nodes.extend(&implied);
    hooks.resize_with(nodes.len(), Hooks::default);
    let positions: HashMap<_, _> = nodes.iter().enumerate().map(|(at, (id, _))| (id.as_str(), at)).collect();
    let names: Vec<_> = nodes.iter().map(|(id, node)| node.dataset_name(id)).collect();

    let adapter = metadata.adapter_type.clone();
    let tables = names.iter().flatten().cloned().collect();
    let namespace = &locate(Whereabouts { project: project.clone(), adapter, tables })?;
    if namespace.is_empty() {
        return Err(Error::invalid("the namespace is empty; give the one that the project's events use"));
    }
    let mut checksums = Checksums::new(&body.macros);
    let mut shared_facets = Vec::new();
    let mut resources = Vec::new();
    let mut described = BTreeMap::<_, Vec<_>>::new();
    for (((id, node), name), hooks) in nodes.iter().zip(&names).zip(hooks) {
        let dataset = |name: &String| {
            let dataset = Node::dataset(namespace, name);
            dataset.as_ref().validate().map(|()| dataset).map_err(|error| error.within(id))
        };
        let alias = (node.resource_type == "source").then(|| node.qualified(&node.name));
        let alias = alias.filter(|alias| !node.name.is_empty() && Some(alias) != name.as_ref());
        // dbt's own graph is the parent map; `depends_on` is for manifests that were written without it.
        let parents: Vec<_> = match body.parent_map.as_ref().and_then(|map| map.get(*id)) {
            Some(parents) => parents.iter().map(String::as_str).collect(),
            None => one_or_many(&node.depends_on["nodes"]).filter_map(Value::as_str).collect(),
        };
        let checksum = name.as_ref().map(|_| checksums.of(node)).unwrap_or_default();
        let table = name.as_ref().map(dataset).transpose()?;
        resources.push(Resource {
            unique_id: (*id).clone(),
            dataset: table.clone(),
            alias: alias.as_ref().map(dataset).transpose()?,
            is_stub: node.is_stub(),
            parents: parents.into_iter().filter_map(|parent| positions.get(parent).copied()).collect(),
            checksum,
            compiled: None,
            columns: None,
            code: code_of(node, companions.columns(id, node), hooks, &body.macros),
        });
        if let Some(table) = table {
            shared_facets.extend(facets_beside(node, &metadata)?.into_iter().map(|it| (table.clone(), it)));
        }
        if !node.is_stub()
            && let Some(name) = name
        {
            described.entry(name).or_default().push((id.as_str(), *node));
        }
    }
    let facet = |(name, nodes): (&String, Vec<(&str, _)>)| {
        let checksum = &resources[positions[nodes[0].0]].checksum;
        let json = describe(&nodes, checksum, body.groups.as_ref()).to_string();
        Ok((Node::dataset(namespace, name), Facet::from_valid_json(Profile::DBT, &json)?))
    };
    let time = metadata.generated_at.as_deref().map(str::parse).transpose();
    let facets = described.into_iter().map(facet).collect::<Result<_>>()?;
    let mut manifest = Manifest {
        project,
        hooks: Vec::new(),
        events: Vec::new(),
        has_earlier_runs: companions.runs.invocation() != metadata.invocation_id.as_deref(),
        shared_facets,
        namespace: crate::secrets::name(namespace).into(),
        time: time.map_err(|error: Error| error.within("metadata.generated_at"))?,
        adapter: metadata.adapter_type,
        notes: Vec::new(),
        facets,
        resources,
    };
    manifest.read_code(false);
    let (events, notes) = Runs::new(&manifest, nodes.iter().map(|it| it.1).collect()).events(companions)?;
    manifest.events = events;
    manifest.notes.extend(notes);
    Ok(manifest)
}

/// A node's template, and the command that has built it.
fn facets_beside(node: &RawNode, metadata: &Metadata) -> Result<Vec<Facet>> {
    let mut facets = Vec::new();
    if !node.template().is_empty() && node.language.as_deref().is_none_or(|it| it == "sql") {
        facets.push(SqlText { query: node.template_without_hooks(), ..SqlText::default() }.to_facet()?);
    }
    if node.build_path.is_some() {
        let build = json!({ "invocation_id": metadata.invocation_id, "time": metadata.generated_at });
        facets.push(Facet::of(Profile::DBT_BUILD, &build)?);
    }
    Ok(facets)
}

pub(crate) fn read_manifest(
    reader: impl Read,
    companions: &Companions,
    locate: Locate<'_>,
    name: &str,
) -> Result<Manifest> {
    parse_with(&read_artifact(reader, name, "manifest")?, companions, locate)
}

/// Parses the next JSON value.
fn parse<'a, T: Deserialize<'a>>(values: &mut Deserializer<SliceRead<'a>>) -> Result<T> {
    serde_path_to_error::deserialize(values).map_err(|error| {
        Error::invalid(format!("this is not a whole dbt manifest ({error}); give dbt's target/manifest.json"))
    })
}

fn identify(json: &[u8]) -> Result<Metadata> {
    let events = || Error::invalid("this holds OpenLineage events, not a dbt manifest; leave out `dbt`");
    if json.trim_ascii_start().starts_with(b"[") {
        return Err(events());
    }
    let Artifact { metadata, event_time } = parse(&mut Deserializer::from_slice(json))?;
    let metadata = metadata.unwrap_or_default();
    match metadata.dbt_schema_version.as_deref().and_then(artifact_kind) {
        _ if event_time.is_some() => Err(events()),
        Some("manifest") | None => Ok(metadata),
        Some(other) => Err(Error::invalid(not_a_manifest(other))),
    }
}

/// `catalog`, from `https://schemas.getdbt.com/dbt/catalog/v1.json`.
fn artifact_kind(schema_url: &str) -> Option<&str> {
    schema_url.rsplit('/').nth(1)
}

fn not_a_manifest(kind: &str) -> String {
    format!(
        "this is dbt's {kind} file, which holds no lineage; load manifest.json from the same folder, with `dbt`"
    )
}

/// What to say of JSON that was given as events, if it is a dbt artifact.
pub(crate) fn misplaced(json: &[u8]) -> Option<Error> {
    const KEY: &[u8] = b"\"dbt_schema_version\"";
    let after = &json[memchr::memmem::find(json, KEY)? + KEY.len()..];
    let url = std::str::from_utf8(after.split(|&byte| byte == b'"').nth(1)?).ok()?;
    Some(Error::invalid(match artifact_kind(url)? {
        "manifest" => "this is a dbt manifest, not an event; load it with `dbt` and `namespace`".into(),
        other => not_a_manifest(other),
    }))
}

/// Before v10 there is only an id, which is the MD5 of the name. Finding the name among the
/// packages keeps a project one claimant when it upgrades dbt.
fn project_name<'a>(metadata: &Metadata, packages: impl Iterator<Item = &'a str>) -> String {
    let packages = set_of(packages);
    let has_id = |name: &&&str| metadata.project_id.as_ref() == Some(&format!("{:x}", md5::compute(name)));
    let only = if packages.len() == 1 && metadata.project_id.is_none() { packages.first() } else { None };
    let found = packages.iter().find(has_id).or(only).map(|name| (*name).to_owned());
    let named = metadata.project_name.clone().filter(|name| !name.is_empty()).or(found);
    named.unwrap_or_else(|| {
        metadata.project_id.as_ref().map_or_else(|| "dbt".into(), |id| format!("dbt-{id}"))
    })
}

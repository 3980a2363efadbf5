//! `run_results.json` and `sources.json`, as the events that `dbt-ol` sends for the same command.
//!
//! The jobs have the names that it gives them. So a project that has both has one job for each model.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Value, json};

use super::companions::Companions;
use super::node::RawNode;
use crate::facets::{BlindSpots, Profile, SqlText, result_id};
use crate::model::{
    Dataset, Event, EventType, Facet, Job, Kind, Lifecycle, Manifest, Node, Note, NoteCode, Resource, Time,
    set_of,
};
use crate::{Result, words};

/// The namespace of the jobs.
const JOBS: &str = "dbt";
/// The commands whose results are runs. `compile` and `docs generate` write the same file.
const COMMANDS: [&str; 5] = ["build", "run", "seed", "snapshot", "test"];

#[derive(Default, Deserialize)]
#[serde(expecting = "dbt's results, which are an object")]
pub(super) struct Results {
    metadata: Value,
    #[serde(default)]
    args: Value,
    results: Vec<Value>,
}

impl Results {
    pub fn invocation(&self) -> Option<&str> {
        self.metadata["invocation_id"].as_str()
    }

    /// When one result began and ended. An error may have no times.
    fn times(&self, result: &Value) -> Option<[Time; 2]> {
        let steps = || result["timing"].as_array().into_iter().flatten();
        let step = steps().find(|it| it["name"] == "execute").or(steps().next_back()).unwrap_or(&Value::Null);
        let time = |it: &Value| it.as_str().or(self.metadata["generated_at"].as_str())?.parse().ok();
        Some([time(&step["started_at"])?, time(&step["completed_at"])?])
    }
}

/// Makes the events of one manifest.
pub(super) struct Runs<'a> {
    manifest: &'a Manifest,
    /// In the order of its resources.
    nodes: Vec<&'a RawNode>,
    places: BTreeMap<&'a str, usize>,
    /// The tables, by what SQL calls them.
    relations: BTreeMap<String, &'a Node>,
    events: Vec<Event>,
}

/// One node's result.
struct Outcome<'a> {
    at: usize,
    result: &'a Value,
    status: &'a str,
    times: [Time; 2],
}

impl<'a> Runs<'a> {
    pub fn new(manifest: &'a Manifest, nodes: Vec<&'a RawNode>) -> Self {
        let places =
            manifest.resources.iter().enumerate().map(|(at, it)| (it.unique_id.as_str(), at)).collect();
        let relations = nodes
            .iter()
            .zip(&manifest.resources)
            .filter_map(|(node, it)| Some((node.relation(), it.dataset.as_ref()?)))
            .collect();
        Self { manifest, nodes, places, relations, events: Vec::new() }
    }

    pub fn events(
        mut self,
        Companions { runs, freshness, .. }: &'a Companions,
    ) -> Result<(Vec<Event>, Option<Note>)> {
        self.unread_hooks()?;
        let command = runs.args["which"].as_str().or(runs.args["rpc_method"].as_str()).unwrap_or_default();
        let (outcomes, strangers) =
            if COMMANDS.contains(&command) { self.outcomes(runs) } else { Default::default() };
        let suffix = |alone: &str, kind: &str| {
            if command == "build" { format!(".build.{kind}") } else { alone.into() }
        };
        let mut tests = BTreeMap::<_, Vec<_>>::new();
        for outcome in &outcomes {
            match self.nodes[outcome.at].resource_type.as_str() {
                "model" => self.build(runs, outcome, &suffix("", "run"), "MODEL")?,
                "seed" => self.build(runs, outcome, &suffix(".seed", "seed"), "SEED")?,
                "snapshot" => self.build(runs, outcome, &suffix(".snapshot", "snapshot"), "SNAPSHOT")?,
                "test" => {
                    self.build(runs, outcome, &suffix("", "run"), "MODEL")?;
                    self.tested(outcome.at)
                        .into_iter()
                        .for_each(|it| tests.entry(it).or_default().push(outcome));
                }
                _ => {}
            }
        }
        tests.iter().try_for_each(|(&at, all)| self.test(runs, at, all, &suffix(".test", "test")))?;
        for outcome in &self.outcomes(freshness).0 {
            self.test(freshness, outcome.at, &[outcome], ".freshness")?;
        }
        let count = words::count(strangers.len(), "result");
        let some = words::some(strangers.iter());
        let text = format!(
            "run_results.json has {count} for tables that this manifest lacks, which were left out: {some}."
        );
        Ok((self.events, strangers.first().map(|_| Note::new(NoteCode::NotRead, text))))
    }

    /// Those of the nodes that ran. It also gives the ids that are of another manifest, or of another target.
    fn outcomes(&self, all: &'a Results) -> (Vec<Outcome<'a>>, Vec<String>) {
        let mut outcomes = Vec::new();
        let mut strangers = Vec::new();
        for result in &all.results {
            let [id, status] = ["unique_id", "status"].map(|key| result[key].as_str().unwrap_or_default());
            let is_here = |&&at: &&usize| {
                result["relation_name"].as_str().is_none_or(|it| it == self.nodes[at].relation())
            };
            match (self.places.get(id).filter(is_here), all.times(result)) {
                _ if ["skipped", "no-op", "reused", ""].contains(&status) || id.starts_with("unit_test.") => {
                }
                (Some(&at), Some(times)) => outcomes.push(Outcome { at, result, status, times }),
                _ => strangers.push(id.into()),
            }
        }
        (outcomes, strangers)
    }

    /// The node that a test is about.
    fn tested(&self, test: usize) -> Option<usize> {
        let attached = self.nodes[test].attached_node.as_deref().and_then(|it| self.places.get(it));
        attached.or(self.manifest.resources[test].parents.last()).copied()
    }

    fn job(&self, at: usize, suffix: &str, kind: &str) -> Result<Job> {
        let id = &self.manifest.resources[at].unique_id;
        let own = ["model.", "snapshot.", "seed."].iter().find_map(|it| id.strip_prefix(it)).unwrap_or(id);
        let job = Job::new(JOBS, self.nodes[at].qualified(own) + suffix);
        of_node(job, id, "DBT", kind)
    }

    /// Adds the start and the end of the run that `end` is the last event of.
    fn add(&mut self, all: &Results, mut end: Event, start: Time) -> Result<()> {
        let command = json!({ "invocation_id": all.metadata["invocation_id"], "full_refresh": all.args["full_refresh"] });
        let engine = json!({ "name": "dbt", "version": all.metadata["dbt_version"] });
        end = end
            .run_facet(Facet::of("dbt_run", &command)?)
            .run_facet(Facet::of("processing_engine", &engine)?);
        end.validate()?;
        let id = result_id(&end).unwrap_or_else(|| format!("{} {start}", end.node().name()));
        let Some((job, event_type)) = end.about_job().zip(end.event_type()) else { return Ok(()) };
        let mut first = Event::run(job.clone(), &id, EventType::Start, start);
        first.inputs = end.inputs.iter().map(|it| Dataset::of(&it.node)).collect();
        first.outputs = end.outputs.iter().map(|it| Dataset::of(&it.node)).collect();
        let subject = Event::run(job.clone(), id, event_type, end.time).subject;
        self.events.extend([first, Event { subject, ..end }]);
        Ok(())
    }

    fn build(&mut self, all: &Results, outcome: &Outcome<'_>, suffix: &str, kind: &str) -> Result<()> {
        let Outcome { at, result, status, times: [start, end] } = *outcome;
        let resource = &self.manifest.resources[at];
        let node = self.nodes[at];
        let Some(table) = &resource.dataset else { return Ok(()) };
        // A test that finds rows has stored them. A model of which some batches failed has failed.
        let has_completed = ["success", "pass", "warn", "fail"].contains(&status);
        let mut job = self.job(at, suffix, kind)?;
        // A later command may have written the manifest, of a project that has changed since.
        let earlier = if self.manifest.has_earlier_runs { result["compiled_code"].as_str() } else { None };
        if resource.code.is_sql
            && let Some(query) = earlier.or(node.compiled())
        {
            job = job.facet(
                SqlText { query: query.into(), dialect: self.manifest.adapter.clone(), ..SqlText::default() }
                    .to_facet()?,
            );
        }
        let mut event =
            Event::run(job, "-", if has_completed { EventType::Complete } else { EventType::Fail }, end);
        if !has_completed && let Some(message) = result["message"].as_str() {
            event = event.run_facet(Facet::of(
                "errorMessage",
                &json!({ "message": message, "programmingLanguage": "sql" }),
            )?);
        }
        // They are in the order of their nodes.
        let hooks = &self.manifest.hooks[self.manifest.hooks.partition_point(|it| it.parents[0] < at)..];
        let hooks = hooks.iter().take_while(|it| it.parents == [at]).filter(|it| it.dataset.is_some());
        let (own, others): (Vec<_>, Vec<_>) = hooks.partition(|it| it.dataset == resource.dataset);
        let parents = resource.parents.iter().filter_map(|&it| self.manifest.resources[it].dataset.as_ref());
        let read = own.into_iter().chain([resource]).flat_map(tables_read).chain(parents);
        let read = earlier.map_or_else(|| set_of(read), |code| self.named_in(code));
        event.inputs.extend(read.into_iter().filter(|it| *it != table).map(Dataset::of));
        let mut output = Dataset::of(table);
        if !self.manifest.has_earlier_runs {
            output = output.facet(Facet::of("dbt_model", &json!({ "config": settings(node) }))?);
        }
        if has_completed && let Some(rows) = result["adapter_response"]["rows_affected"].as_u64() {
            output = output.run_facet(Facet::of("outputStatistics", &json!({ "rowCount": rows }))?);
        }
        self.add(all, event.output(output), start)?;
        others.into_iter().try_for_each(|hook| self.hook(all, hook, has_completed, [start, end]))
    }

    /// The tables that some compiled code names as `ref` and `source` do.
    fn named_in(&self, code: &str) -> BTreeSet<&'a Node> {
        let words = code.split(|it: char| it.is_whitespace() || "(),;".contains(it));
        words.filter_map(|it| self.relations.get(it)).copied().collect()
    }

    /// A hook reads its model as that run has left it. If the run failed, the hook may have run or not.
    fn hook(
        &mut self,
        all: &Results,
        hook: &Resource,
        has_completed: bool,
        [start, end]: [Time; 2],
    ) -> Result<()> {
        let Some((table, compiled)) = hook.dataset.as_ref().zip(hook.compiled.as_ref()) else {
            return Ok(());
        };
        let outcome = if has_completed { EventType::Complete } else { EventType::Fail };
        let mut output = Dataset::of(table);
        if compiled.replaces {
            output = output.lifecycle(Lifecycle::Overwrite);
        }
        let id = format!(
            "{} {}",
            hook.unique_id,
            all.metadata["invocation_id"].as_str().unwrap_or(&end.to_string())
        );
        let start = if compiled.is_before { start } else { end };
        for (event_type, time) in [(EventType::Start, start), (outcome, end.next())] {
            let mut event = Event::run(hook_job(hook)?, &id, event_type, time).output(output.clone());
            event.inputs.extend(tables_read(hook).map(Dataset::of));
            self.events.push(event);
        }
        Ok(())
    }

    /// One run for all the tests of the node `at` some place.
    fn test(&mut self, all: &Results, at: usize, outcomes: &[&Outcome<'_>], suffix: &str) -> Result<()> {
        let Some(table) = &self.manifest.resources[at].dataset else { return Ok(()) };
        let assertion = |Outcome { at, result, status, .. }: &&Outcome<'_>| {
            let node = self.nodes[*at];
            let own = if node.resource_type == "source" { "freshness" } else { &node.name };
            json!({
                "assertion": node.test_metadata["name"].as_str().unwrap_or(own),
                "column": node.test_metadata["kwargs"]["column_name"].as_str().or(node.column_name.as_deref()),
                "success": *status == "pass",
                "severity": if *status == "warn" { "warn" } else { "error" },
                "actual": result["failures"].as_u64().map(|it| it.to_string()).as_deref().or(result["max_loaded_at"].as_str()),
            })
        };
        let assertions = Facet::of(
            Profile::ASSERTIONS,
            &json!({ "assertions": Vec::from_iter(outcomes.iter().map(assertion)) }),
        )?;
        let has_passed = outcomes.iter().all(|it| ["pass", "warn"].contains(&it.status));
        let times = set_of(outcomes.iter().flat_map(|it| it.times));
        let Some((&start, &end)) = times.first().zip(times.last()) else { return Ok(()) };
        let event = Event::run(
            self.job(at, suffix, "TEST")?,
            "-",
            if has_passed { EventType::Complete } else { EventType::Fail },
            end,
        );
        self.add(all, event.input(Dataset::of(table).run_facet(assertions)), start)
    }

    /// Each is a job that reads its node's table, and whose writes cannot be seen.
    fn unread_hooks(&mut self) -> Result<()> {
        for hook in self.manifest.hooks.iter().filter(|it| it.dataset.is_none()) {
            let own = self.manifest.resources[hook.parents[0]].dataset.as_ref();
            let last_word = own.and_then(|it| BlindSpots::words_of(it.name()).next_back());
            let spots = BlindSpots {
                namespace: self.manifest.namespace.clone(),
                words: hook
                    .code
                    .words_in_unread_hooks
                    .as_ref()
                    .map(|it| Vec::from_iter(set_of(it.iter().cloned().chain(last_word)))),
                cause: "the SQL of a hook is not known".into(),
                writes: true,
                ..BlindSpots::default()
            };
            let job = spots.to_facet().into_iter().fold(hook_job(hook)?, Job::facet);
            // The manifest gives it its time.
            self.events.push(own.map(Dataset::of).into_iter().fold(Event::job(job, Time::MIN), Event::input));
        }
        Ok(())
    }
}

/// It is no build of the table that it writes, and so has an integration of its own.
fn hook_job(hook: &Resource) -> Result<Job> {
    of_node(Job::new(JOBS, &hook.unique_id), &hook.unique_id, "DBT_HOOK", "HOOK")
}

fn of_node(job: Job, id: &str, integration: &str, kind: &str) -> Result<Job> {
    let kind = json!({ "integration": integration, "jobType": kind, "processingType": "BATCH" });
    Ok(job.facet(Facet::of("jobType", &kind)?).facet(Facet::of("dbt_node", &json!({ "unique_id": id }))?))
}

fn tables_read(resource: &Resource) -> impl Iterator<Item = &Node> {
    resource.compiled.iter().flat_map(|it| &it.uses).filter(|it| it.kind() == Kind::Dataset)
}

/// How a table is built, in the form of a `dbt_model` facet.
fn settings(node: &RawNode) -> Value {
    let mut settings = json!({ "materialized": node.materialization() });
    if node.materialization() == Some("incremental") {
        let [strategy, key, refresh] =
            ["incremental_strategy", "unique_key", "full_refresh"].map(|it| &node.config[it]);
        settings["incremental"] = json!({ "strategy": strategy, "unique_key": key, "full_refresh": refresh });
    }
    settings
}

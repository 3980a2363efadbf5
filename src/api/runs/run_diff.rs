//! `diff` of two runs.

use std::collections::{BTreeMap, BTreeSet};

use crate::api::context::Context;
use crate::api::reply::Reply;
use crate::api::request::{Question, answer, request};
use crate::facets::Profile;
use crate::model::{Facet, Run, set_of};
use crate::{Error, ErrorKind, Node, Result, Snapshot, words};

request! {
    /// Finds how two runs differ.
    RunDiffRequest {
        required {
            /// The id of one run, such as the last good one.
            first: String,
            /// The id of the other.
            second: String,
        }
    }
}

answer! {
    /// How two runs differ.
    pub struct RunDiffAnswer {
        /// The two runs.
        pub runs: [Run; 2],
        /// The differences: those of the runs themselves, then by dataset.
        pub changes: Vec<RunChange>,
        /// The names of the facets that differ in any way, whether or not `changes` covers them.
        pub facets: Vec<String>,
    }

    /// One thing in which two runs differ.
    pub struct RunChange {
        /// The dataset or the column, unless it is about the whole run.
        pub node: Option<Node>,
        /// `job`, `state`, `error`, `engine`, `sql`, `source_version` or `source_code`. Of a dataset: `input` or `output`,
        /// alone or with `_rows`, `_partitions`, `_version` or `_lifecycle`. Of a column: `input_type` or `output_type`.
        pub what: String,
        /// What the first run says, if anything.
        pub before: Option<String>,
        /// What the second says.
        pub after: Option<String>,
    }
}

impl Question for RunDiffRequest {
    type Answer = RunDiffAnswer;

    fn ask(&self, snapshot: &Snapshot, _: &Context) -> Result<Reply<RunDiffAnswer>> {
        let runs = [find(snapshot, &self.first)?, find(snapshot, &self.second)?];
        let [before, after] = runs.each_ref().map(statements);
        let is_in_both = |node: &Node, side: &str| {
            let key = (Some(node.as_ref().dataset().to_node()), side.to_owned());
            before.contains_key(&key) && after.contains_key(&key)
        };
        let mut changes = Vec::new();
        for key @ (node, what) in set_of(before.keys().chain(after.keys())) {
            // Of a dataset that only one run names, that is all there is to say.
            let is_moot = node
                .as_ref()
                .zip(what.split_once('_'))
                .is_some_and(|(node, (side, _))| !is_in_both(node, side));
            let (before, after) = (before.get(key).cloned(), after.get(key).cloned());
            // A reader may list only the columns that it touched.
            let is_moot = is_moot || what == "input_type" && (before.is_none() || after.is_none());
            if before != after && !is_moot {
                changes.push(RunChange { node: node.clone(), what: what.clone(), before, after });
            }
        }
        let [first, second] = runs.each_ref().map(facets);
        let facets = set_of(first.symmetric_difference(&second).map(|(_, name, _)| (*name).to_owned()));
        Ok(Reply::new(
            RunDiffAnswer { changes, facets: Vec::from_iter(facets), runs: runs.clone() },
            snapshot,
        ))
    }
}

fn find(snapshot: &Snapshot, id: &str) -> Result<Run> {
    match <[Run; 1]>::try_from(snapshot.runs_with_id(id)?) {
        Ok([run]) => Ok(run),
        Err(runs) if runs.is_empty() => {
            let message =
                format!("there is no run {id}; it was never reported, or compaction has removed it");
            Err(Error::new(ErrorKind::NotFound, message))
        }
        Err(runs) => {
            let jobs = words::join(runs.iter().map(|run| words::name(&run.job)));
            Err(Error::new(
                ErrorKind::Ambiguous,
                format!("several runs have the id {id}, of {jobs}; see each with `runs`"),
            ))
        }
    }
}

/// All that a run says of itself and of its datasets, as text.
fn statements(run: &Run) -> BTreeMap<(Option<Node>, String), String> {
    let profile = Profile::new(run.facets.iter().chain(&run.job_facets));
    let own = [
        ("job", Some(run.job.to_string())),
        ("state", Some(run.state.to_string())),
        ("error", run.error.clone()),
        ("engine", profile.engine()),
    ];
    let mut all = Vec::from_iter(
        own.into_iter().chain(profile.code()).map(|(what, value)| (None, what.to_owned(), value)),
    );
    for (side, accesses) in [("input", &run.inputs), ("output", &run.outputs)] {
        for access in accesses {
            let dataset = Some(&access.dataset);
            all.extend([
                (dataset.cloned(), side.to_owned(), Some("yes".to_owned())),
                (dataset.cloned(), format!("{side}_rows"), access.rows.map(|rows| rows.to_string())),
                (
                    dataset.cloned(),
                    format!("{side}_partitions"),
                    Some(words::join(&access.partitions)).filter(|it| !it.is_empty()),
                ),
                (dataset.cloned(), format!("{side}_version"), access.version.clone()),
                (
                    dataset.cloned(),
                    format!("{side}_lifecycle"),
                    access.lifecycle.map(|it| it.as_str().to_lowercase()),
                ),
            ]);
            all.extend(Profile::new(&access.facets).schema().into_iter().map(|field| {
                let column = access.dataset.clone().with_column(&field.name);
                (
                    Some(column),
                    format!("{side}_type"),
                    Some(field.data_type.unwrap_or_else(|| "no type".into())),
                )
            }));
        }
    }
    all.into_iter().filter_map(|(node, what, value)| Some(((node, what), value?))).collect()
}

/// Each facet's dataset if it has one, its name and its body.
fn facets(run: &Run) -> BTreeSet<(Option<&Node>, &str, &str)> {
    let accesses = run.inputs.iter().chain(&run.outputs).map(|it| (Some(&it.dataset), &it.facets));
    let holders = accesses.chain([(None, &run.facets), (None, &run.job_facets)]);
    holders
        .flat_map(|(node, facets)| facets.iter().map(move |it: &Facet| (node, it.name(), it.json())))
        .collect()
}

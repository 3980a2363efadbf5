//! `runs`.

use std::collections::{BTreeMap, BTreeSet};

use crate::api::context::Context;
use crate::api::names::Names;
use crate::api::reply::Reply;
use crate::api::request::{Question, answer, request};
use crate::api::time::TimeText;
use crate::model::{Access, Facet, Note, NoteCode, Run, RunState, RunSummary};
use crate::query::{RunPage, RunQuery};
use crate::{Error, ErrorKind, Kind, Node, Result, Snapshot, words};

request! {
    /// Lists runs, or finds one.
    RunsRequest {
        optional {
            /// A job, a dataset (the runs that wrote it), a pattern with *, or the id of a run; all runs by default.
            name: Option<String>,
        }
        /// For a dataset, list the runs that read it or a view of it instead. Tests do not count.
        pub readers: bool,
        /// Only runs that overlap this window: A..B, 30d, "last week".
        pub during: Option<TimeText> as Window,
        /// Only runs in one of these states: completed, failed, aborted or unfinished.
        pub state: Vec<String>,
        /// Only runs with these values in their facets, such as processing_engine.version=3.5.1.
        pub facet: Vec<String> => "PATH=VALUE",
        /// List the datasets that all those runs wrote, instead of the runs.
        pub outputs: bool,
        /// List at most this many, the latest first; 50 by default, and in Python all.
        pub limit: Option<usize>,
        /// Go on from the page whose `next` this is.
        pub after: Option<String> => "NEXT",
        /// Settles which node an ambiguous name means.
        pub namespace: Option<String>,
    }
}

type FacetsByName = BTreeMap<String, Facet>;

answer! {
    /// Some runs, or what they wrote.
    #[serde(untagged)]
    pub enum RunsAnswer {
        /// A page of runs.
        Page(RunPage),
        /// What the runs wrote.
        #[non_exhaustive]
        Outputs {
            /// The datasets, by name.
            nodes: Vec<Node>,
            /// What is left of the runs that compaction removed.
            summaries: Vec<RunSummary>,
        },
        /// The runs with one id. There is usually one, but each job has ids of its own.
        #[non_exhaustive]
        WithId {
            /// The runs.
            runs: Vec<WholeRun>,
        },
    }

    /// A run with its facets and its children.
    pub struct WholeRun {
        /// The run.
        #[serde(flatten)]
        pub run: Run,
        /// The runs that it started.
        pub children: Vec<Run>,
        /// Its own facets.
        pub facets: FacetsByName,
        /// Those that it gave its job.
        pub job_facets: FacetsByName,
        /// Those of each of its inputs.
        pub input_facets: Vec<FacetsByName>,
        /// Those of each of its outputs.
        pub output_facets: Vec<FacetsByName>,
    }
}

impl Question for RunsRequest {
    type Answer = RunsAnswer;

    fn ask(&self, snapshot: &Snapshot, context: &Context) -> Result<Reply<RunsAnswer>> {
        let mut query = self.narrowed(snapshot.runs().cancel_on(&context.cancel), context)?;
        let limit = self.limit.unwrap_or(50);
        let mut dataset = None;
        if let Some(name) = &self.name {
            if snapshot.find(name).is_err_and(|error| error.kind() == ErrorKind::NotFound)
                && let Some(runs) = with_id(snapshot, name)?
            {
                let is_narrowed = !(self.state.is_empty() && self.facet.is_empty() && self.during.is_none());
                if is_narrowed || self.outputs || self.readers {
                    return Err(Error::bad_request("a run's id takes no other option"));
                }
                return Ok(Reply::new(RunsAnswer::WithId { runs }, snapshot));
            }
            let mut ids = Names::new(snapshot, self.namespace.as_slice()).all(name)?;
            ids.retain(|id| !self.readers || id.kind() != Kind::Job);
            if ids.is_empty() {
                return Err(Error::bad_request(format!("{name} is a job, and only a dataset has readers")));
            }
            if let [id] = ids[..]
                && id.kind() == Kind::Dataset
            {
                dataset = Some(snapshot.node(id)?);
                query = query.using(id, snapshot.partition_named(name, id)?);
            }
            query = ids.into_iter().fold(query, if self.readers { RunQuery::reading } else { RunQuery::of });
        }
        if self.outputs {
            let (nodes, summaries) = outputs(query)?;
            let note = note_removed(&summaries);
            let none = (nodes.is_empty() && note.is_none()).then(|| note_none(snapshot)).transpose()?;
            return Ok(Reply::new(RunsAnswer::Outputs { nodes, summaries }, snapshot)
                .noting(note)
                .noting(none));
        }
        let page = self.after.iter().fold(query, RunQuery::after).limit(context.cap(limit)).run()?;
        let none = page.runs.is_empty().then(|| note_none(snapshot)).transpose()?;
        let notes = [context.note_cap(limit, page.next.is_some()), note_removed(&page.summaries), none];
        Ok(Reply::new(RunsAnswer::Page(RunPage { dataset, ..page }), snapshot)
            .noting(notes.into_iter().flatten()))
    }
}

impl RunsRequest {
    fn narrowed<'a>(&self, mut query: RunQuery<'a>, context: &Context) -> Result<RunQuery<'a>> {
        let faults = [
            (self.limit == Some(0), "`limit` is at least 1"),
            (
                self.outputs && (self.limit.is_some_and(|it| it < usize::MAX) || self.after.is_some()),
                "`outputs` takes no `limit` or `after`",
            ),
            (
                self.name.is_none() && (self.readers || self.namespace.is_some()),
                "`readers` and `namespace` need a name",
            ),
        ];
        if let Some((_, fault)) = faults.into_iter().find(|(is_so, _)| *is_so) {
            return Err(Error::bad_request(fault));
        }
        for word in self.state.iter().flat_map(|words| words.split(',')) {
            query = query.state(match word.to_lowercase().as_str() {
                "completed" | "complete" => RunState::Completed,
                "failed" | "fail" => RunState::Failed,
                "aborted" | "abort" => RunState::Aborted,
                "unfinished" | "running" => RunState::Unfinished,
                _ => {
                    let message =
                        format!("`state`: {word:?} is not one of completed, failed, aborted and unfinished");
                    return Err(Error::bad_request(message));
                }
            });
        }
        for text in &self.facet {
            let parts = text.split_once('=').filter(|(path, _)| path.contains('.'));
            let (path, value) =
                parts.ok_or_else(|| Error::bad_request("`facet`: write FACET.FIELD=VALUE"))?;
            query = query.facet(path, value);
        }
        Ok(query.during(context.window("during", &self.during)?))
    }
}

fn note_removed(summaries: &[RunSummary]) -> Option<Note> {
    let text =
        "Compaction has removed some runs, which could not be searched. Only their summaries are left.";
    (!summaries.is_empty()).then(|| Note::new(NoteCode::RunsCompacted, text))
}

/// That no run was found is evidence only for the time, and the jobs, whose runs are reported.
fn note_none(snapshot: &Snapshot) -> Result<Note> {
    let text = match snapshot.first_run()? {
        Some(first) => {
            format!("The store knows runs from {first} on, and only those that were reported to it.")
        }
        None => "The store holds no runs at all. Only OpenLineage events report them.".into(),
    };
    Ok(Note::new(NoteCode::NoRuns, text))
}

/// All that the runs wrote, a page at a time.
fn outputs(query: RunQuery<'_>) -> Result<(Vec<Node>, Vec<RunSummary>)> {
    let query = query.limit(100_000);
    let mut nodes = BTreeSet::new();
    let mut page = query.clone().run()?;
    loop {
        nodes.extend(page.runs.into_iter().flat_map(|run| run.outputs).map(|output| output.dataset));
        let Some(next) = page.next else { return Ok((Vec::from_iter(nodes), page.summaries)) };
        page = query.clone().after(next).run()?;
    }
}

/// `None` if the text is neither the id of a run nor like one.
fn with_id(snapshot: &Snapshot, id: &str) -> Result<Option<Vec<WholeRun>>> {
    let by_name =
        |facets: &[Facet]| facets.iter().map(|facet| (facet.name().to_owned(), facet.clone())).collect();
    let of_each = |accesses: &[Access]| accesses.iter().map(|it| by_name(&it.facets)).collect();
    let runs = snapshot.runs_with_id(id)?;
    let children = snapshot.child_runs(id)?;
    let missing = |why: String| Err(Error::new(ErrorKind::NotFound, format!("there is no run {id}{why}")));
    if runs.is_empty() && !children.is_empty() {
        let ids = words::join(children.iter().take(5).map(|run| &run.id));
        return missing(format!(", but it is the parent of {}: {ids}", words::count(children.len(), "run")));
    } else if runs.is_empty() && id.split('-').map(str::len).eq([8, 4, 4, 4, 12]) {
        return missing("; it was never reported, or compaction has removed it".into());
    }
    let whole = |run: Run| WholeRun {
        children: children.clone(),
        facets: by_name(&run.facets),
        job_facets: by_name(&run.job_facets),
        input_facets: of_each(&run.inputs),
        output_facets: of_each(&run.outputs),
        run,
    };
    Ok((!runs.is_empty()).then(|| runs.into_iter().map(whole).collect()))
}

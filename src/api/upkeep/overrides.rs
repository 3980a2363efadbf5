//! `link`, `unlink`, `retire`, `alias`, `split`, `clean` and `revoke`.

use crate::api::catalog::OverridesAnswer;
use crate::api::context::Context;
use crate::api::names::Names;
use crate::api::reply::Reply;
use crate::api::request::{Action, request};
use crate::api::time::TimeText;
use crate::model::{Age, Note, NoteCode, Override, OverrideRecord};
use crate::query::{FacetReader, UnseenJob};
use crate::{Batch, Error, ErrorKind, Interval, Kind, Node, Result, Snapshot, Store, words};

request! {
    /// What comes with any correction by hand.
    OverrideOptions {
        /// Why, for whoever lists the overrides.
        pub note: String => "TEXT",
        /// Say what would be done, and change nothing.
        pub dry_run: bool,
    }
}

request! {
    /// An edge to correct, and for when.
    EdgeOverride {
        required {
            /// Where data comes from.
            source: String,
            /// Where it goes.
            target: String,
        }
        /// From this time on; now by default.
        pub from: Option<TimeText>,
        /// Until this time.
        pub to: Option<TimeText>,
        /// For all of the past too.
        pub always: bool,
        /// Settles an ambiguous name. In a link, a name that is new becomes a dataset here.
        pub namespace: Option<String>,
        /// Why, and whether only to try it.
        #[serde(flatten)]
        pub options: OverrideOptions,
    }
}

/// Adds an edge by hand.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct LinkRequest(pub EdgeOverride);

impl LinkRequest {
    /// The request for this edge.
    pub fn new(edge: EdgeOverride) -> Self {
        Self(edge)
    }
}

/// Hides an edge, whoever claims it.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct UnlinkRequest(pub EdgeOverride);

impl UnlinkRequest {
    /// The request for this edge.
    pub fn new(edge: EdgeOverride) -> Self {
        Self(edge)
    }
}

request! {
    /// Ends the edges of jobs that no longer run.
    RetireRequest {
        optional {
            /// The jobs.
            jobs: Vec<String>,
        }
        /// Every job with edges that no event has mentioned for this long, such as 90d.
        pub unseen_for: Option<TimeText> as Age,
        /// When their edges end; now by default.
        pub at: Option<TimeText>,
        /// Why, and whether only to try it.
        #[serde(flatten)]
        pub options: OverrideOptions,
    }
}

request! {
    /// Makes two names one dataset, for all of history.
    AliasRequest {
        required {
            /// One name.
            name: String,
            /// The other, under which the dataset is then listed.
            of: String,
        }
        /// Settles an ambiguous name. A name that is new is taken to be here.
        pub namespace: Option<String>,
        /// Why, and whether only to try it.
        #[serde(flatten)]
        pub options: OverrideOptions,
    }
}

request! {
    /// Parts two names that a wrong symlink joined.
    SplitRequest {
        required {
            /// One name of a dataset.
            first: String,
            /// The name that the symlink joined to it.
            second: String,
        }
        /// Why, and whether only to try it.
        #[serde(flatten)]
        pub options: OverrideOptions,
    }
}

request! {
    /// Says that datasets hold no bad data, as someone has mended them in a way that no run reports.
    CleanRequest {
        required {
            /// The datasets.
            name: Vec<String>,
        }
        /// Only these partitions, such as day=2026-03-01. A partition's path as a name does the same.
        pub partition: Vec<String>,
        /// When they were mended; now by default.
        pub at: Option<TimeText>,
        /// Settles which dataset an ambiguous name means.
        pub namespace: Option<String>,
        /// Why, and whether only to try it.
        #[serde(flatten)]
        pub options: OverrideOptions,
    }
}

request! {
    /// Takes overrides back.
    RevokeRequest {
        required {
            /// Their ids.
            ids: Vec<u64>,
        }
    }
}

type Outcome = Result<Reply<OverridesAnswer>>;

pub(super) fn dry_run_note() -> Note {
    Note::new(NoteCode::DryRun, "This is a dry run: nothing was changed.")
}

/// Commits, unless this is a dry run, and gives the overrides with these ids.
fn finish(store: &Store, mut batch: Batch, ids: &[u64], dry_run: bool) -> Outcome {
    let mut overrides = batch.snapshot()?.overrides()?;
    overrides.retain(|record| ids.contains(&record.id));
    let commit = if dry_run || ids.is_empty() { store.snapshot()?.commit() } else { batch.commit()? };
    Ok(Reply::at(OverridesAnswer { overrides }, commit.id).noting(dry_run.then(dry_run_note)))
}

impl EdgeOverride {
    /// Makes the override that `make` gives for the edge's interval.
    fn apply(
        &self,
        store: &Store,
        context: &Context,
        make: impl FnOnce(&Snapshot, Names<'_>, Interval) -> Result<Override>,
    ) -> Outcome {
        if self.always && self.from.is_some() {
            return Err(Error::bad_request("give only one of `always` and `from`"));
        }
        let interval = context.validity(&self.from, &self.to, self.always)?;
        let mut batch = store.write_unless(self.options.dry_run)?;
        let snapshot = batch.snapshot()?;
        let action = make(snapshot, Names::new(snapshot, self.namespace.as_slice()), interval)?;
        let id = batch.apply(&action, &self.options.note)?;
        finish(store, batch, &[id], self.options.dry_run)
    }

    /// An end of a link, which may be new. `NAME#COLUMN` is a column if its table is known, or the other end
    /// looks like a column too: the name of a sheet or a dashboard may well have a `#`.
    fn end(&self, text: &str, snapshot: &Snapshot, names: Names<'_>) -> Result<Node> {
        let unknown = match names.exact(text) {
            Err(error) if error.kind() == ErrorKind::NotFound => error,
            found => return Ok(found?.1),
        };
        let Some((table, column)) = text.rsplit_once('#') else {
            return new_dataset(self.namespace.as_ref(), text, &unknown);
        };
        match names.exact(table) {
            Ok((id, table)) => {
                snapshot.column(id, column, crate::Time::MAX.previous())?;
                Ok(table.with_column(column))
            }
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            Err(error) if self.source.contains('#') && self.target.contains('#') => {
                Ok(new_dataset(self.namespace.as_ref(), table, &error)?.with_column(column))
            }
            Err(_) => new_dataset(self.namespace.as_ref(), text, &unknown),
        }
    }
}

fn new_dataset(namespace: Option<&String>, name: &str, unknown: &Error) -> Result<Node> {
    let advice =
        || Error::new(unknown.kind(), format!("{unknown}\nTo make it a new dataset, pass `namespace`."));
    namespace.map(|namespace| Node::dataset(namespace, name)).ok_or_else(advice)
}

impl Action for LinkRequest {
    type Answer = OverridesAnswer;

    fn perform(&self, store: &Store, context: &Context) -> Outcome {
        self.0.apply(store, context, |snapshot, names, interval| {
            let [source, target] =
                [&self.0.source, &self.0.target].map(|text| self.0.end(text, snapshot, names));
            Ok(Override::link(source?, target?, interval))
        })
    }
}

impl Action for UnlinkRequest {
    type Answer = OverridesAnswer;

    fn perform(&self, store: &Store, context: &Context) -> Outcome {
        self.0.apply(store, context, |snapshot, names, interval| {
            let end = |text| names.exact(text).and_then(|_| names.with_edges(text));
            let (from, source) = end(&self.0.source)?;
            let (to, target) = end(&self.0.target)?;
            let hides = |record: &OverrideRecord| {
                matches!(&record.action, Override::Unlink { source: a, target: b, .. } if (a, b) == (&source, &target))
            };
            let path = snapshot.during(Interval::new(snapshot.forgotten_before(), None)?).path(from[0], to[0])?;
            let targets = to.iter().map(|&id| snapshot.node(id)).collect::<Result<Vec<_>>>()?;
            let mut has_edge = false;
            for &id in &from {
                let own = snapshot.node(id)?;
                has_edge |= snapshot.history(id)?.iter().any(|it| it.source == own && targets.contains(&it.target));
            }
            if has_edge
                || path.as_ref().is_some_and(|path| path.edges.len() == 1)
                || snapshot.overrides()?.iter().any(hides)
            {
                return Ok(Override::unlink(source, target, interval));
            }
            let hint = path.map(|path| format!("; unlink two neighbours on the path {}", words::names(&path.nodes)));
            let hint = hint.unwrap_or_default();
            Err(Error::invalid(format!("there has never been an edge from {source} to {target}{hint}")))
        })
    }
}

impl Action for RetireRequest {
    type Answer = OverridesAnswer;

    fn perform(&self, store: &Store, context: &Context) -> Outcome {
        if self.jobs.is_empty() == self.unseen_for.is_none() {
            return Err(Error::bad_request("give either some jobs or `unseen_for`"));
        }
        let age =
            self.unseen_for.as_ref().map(|age| age.read("unseen_for", str::parse::<Age>)).transpose()?;
        let at = context.time("at", &self.at)?;
        let note = &self.options.note;
        let mut batch = store.write_unless(self.options.dry_run)?;
        let snapshot = batch.snapshot()?;
        let mut jobs = self
            .jobs
            .iter()
            .map(|name| Ok((job(snapshot, name)?, note.clone())))
            .collect::<Result<Vec<_>>>()?;
        let unseen = age.map(|age| snapshot.at(at).unseen_jobs(age.before(context.now))).transpose()?;
        for UnseenJob { job, last_seen } in unseen.into_iter().flatten() {
            jobs.push((job, if note.is_empty() { format!("last seen {last_seen}") } else { note.clone() }));
        }
        let retire = |(job, note): &(Node, String)| batch.apply(&Override::retire(job.clone(), at), note);
        let ids = jobs.iter().map(retire).collect::<Result<Vec<_>>>()?;
        let snapshot = batch.snapshot()?;
        let view = snapshot.at(at.max(context.now));
        let mut notes = Vec::new();
        for (job, _) in &jobs {
            let id = snapshot.id(job)?;
            if !view.downstream(id).depth(1).run()?.is_empty()
                || !view.upstream(id).depth(1).run()?.is_empty()
            {
                let text = format!(
                    "{job} still has edges, from a run at or after that time, or that something else claims; see `history`, and `unlink`"
                );
                notes.push(Note::new(NoteCode::StillHasEdges, text));
            }
        }
        Ok(finish(store, batch, &ids, self.options.dry_run)?.noting(notes))
    }
}

fn job(snapshot: &Snapshot, name: &str) -> Result<Node> {
    let id = snapshot.find(&format!("job:{name}")).or_else(|_| snapshot.find(name))?;
    if id.kind() != Kind::Job {
        let kind = id.kind();
        return Err(Error::invalid(format!(
            "{name} is a {kind}; retire the job that writes it, or unlink its edges"
        )));
    }
    if let Some((job, _)) = snapshot.flow_of(id)? {
        let job = snapshot.node(job)?;
        return Err(Error::invalid(format!(
            "{name} stands for some runs of {job}; retire that job, or unlink these edges"
        )));
    }
    snapshot.node(id)
}

impl Action for AliasRequest {
    type Answer = OverridesAnswer;

    fn perform(&self, store: &Store, _: &Context) -> Outcome {
        let mut batch = store.write_unless(self.options.dry_run)?;
        let snapshot = batch.snapshot()?;
        let names = Names::new(snapshot, self.namespace.as_slice());
        let [name, of] = [&self.name, &self.of].map(|text| match names.dataset(text) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                new_dataset(self.namespace.as_ref(), text, &error)
            }
            Ok((id, _)) if !snapshot.partition_named(text, id)?.is_whole() => {
                Err(Error::invalid(format!("{text} is a partition; name its table")))
            }
            found => Ok(found?.1),
        });
        let (name, of) = (name?, of?);
        if name == of {
            return Err(Error::invalid(format!(
                "{} and {} are one dataset already: {of}",
                self.name, self.of
            )));
        }
        let id = batch.apply(&Override::alias(name, of), &self.options.note)?;
        finish(store, batch, &[id], self.options.dry_run)
    }
}

impl Action for SplitRequest {
    type Answer = OverridesAnswer;

    fn perform(&self, store: &Store, _: &Context) -> Outcome {
        let Self { first, second, options } = self;
        let mut batch = store.write_unless(options.dry_run)?;
        let snapshot = batch.snapshot()?;
        let pairs = snapshot.symlinks(snapshot.find(first)?)?;
        let means = |text: &str, node: &Node| {
            node.name() == text || node.to_string() == text || node.name().ends_with(&format!(".{text}"))
        };
        let named =
            |[a, b]: &&[Node; 2]| [(a, b), (b, a)].iter().any(|(a, b)| means(first, a) && means(second, b));
        let [names] = pairs.iter().filter(named).collect::<Vec<_>>()[..] else {
            let listed: String =
                pairs.iter().map(|[first, second]| format!("\n  {first} {second}")).collect();
            let hint = if pairs.is_empty() {
                "it has no alias".into()
            } else {
                format!("name one of these pairs:{listed}")
            };
            return Err(Error::invalid(format!("no single symlink joins {first} and {second}; {hint}")));
        };
        let id = batch.apply(&Override::split(names[0].clone(), names[1].clone()), &options.note)?;
        let snapshot = batch.snapshot()?;
        let joined = (snapshot.id(&names[0])? == snapshot.id(&names[1])?).then(|| {
            Note::new(
                NoteCode::StillJoined,
                "The two are still joined through other names; `show` lists them.",
            )
        });
        Ok(finish(store, batch, &[id], options.dry_run)?.noting(joined))
    }
}

impl Action for CleanRequest {
    type Answer = OverridesAnswer;

    fn perform(&self, store: &Store, context: &Context) -> Outcome {
        let at = context.time("at", &self.at)?;
        let mut batch = store.write_unless(self.options.dry_run)?;
        let mut ids = Vec::new();
        let mut notes = Vec::new();
        for name in &self.name {
            let snapshot = batch.snapshot()?;
            let names = Names::new(snapshot, self.namespace.as_slice());
            let (id, dataset) = names.dataset(name)?;
            if FacetReader::new(snapshot).is_view(id, at)? {
                return Err(Error::invalid(format!("{name} holds what its sources hold; call those clean")));
            }
            for part in names.partitions(name, id, &self.partition)? {
                notes.extend(batch.snapshot()?.note_unnamed(id, &part)?);
                let action = Override::Clean {
                    dataset: dataset.clone(),
                    time: at,
                    partition: (!part.is_whole()).then(|| part.to_string()),
                };
                ids.push(batch.apply(&action, &self.options.note)?);
            }
        }
        Ok(finish(store, batch, &ids, self.options.dry_run)?.noting(notes))
    }
}

impl Action for RevokeRequest {
    type Answer = OverridesAnswer;

    fn perform(&self, store: &Store, _: &Context) -> Outcome {
        let mut batch = store.write()?;
        self.ids.iter().try_for_each(|&id| batch.revoke(id))?;
        finish(store, batch, &self.ids, false)
    }
}

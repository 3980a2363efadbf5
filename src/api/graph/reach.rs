//! `downstream`, `upstream`, `between` and `select`: the questions whose answer is a set of nodes.

use super::brief::Brief;
use super::listing::{Asked, ListAnswer, ListOptions};
use super::path::{FollowOptions, ends, note_unreported, paths};
use crate::api::context::Context;
use crate::api::names::Names;
use crate::api::reply::Reply;
use crate::api::request::{Question, request};
use crate::api::time::TimeOptions;
use crate::model::set_of;
use crate::model::sorted;
use crate::{Cut, Direction, Error, Kind, NodeId, Query, Result, Snapshot, View};

request! {
    /// Lists what some nodes feed, or what feeds them.
    ReachRequest {
        required {
            /// Which way to go.
            direction: Direction,
            /// Where to start: a name, namespace/name, the end of a dotted name, or a pattern with *.
            name: Vec<String>,
        }
        /// Go at most this many hops. A hop is dataset to dataset.
        pub depth: Option<u32> => "HOPS",
        /// Follow these columns of each start. NAME#COLUMN does the same.
        pub column: Vec<String>,
        /// Which column edges to follow.
        #[serde(flatten)]
        pub follow: FollowOptions,
        /// What to list.
        #[serde(flatten)]
        pub list: ListOptions,
        /// About which time.
        #[serde(flatten)]
        pub time: TimeOptions,
    }
}

impl Question for ReachRequest {
    type Answer = ListAnswer;

    fn ask(&self, snapshot: &Snapshot, context: &Context) -> Result<Reply<ListAnswer>> {
        self.time.with(snapshot, context, |view, when| {
            let (query, ids, columns) = self.query(view)?;
            let mut starts = sorted(ids.iter().map(|&id| view.snapshot.node(id)))?;
            if !columns.is_empty() {
                starts = starts
                    .iter()
                    .flat_map(|it| columns.iter().map(|&name| it.clone().with_column(name)))
                    .collect();
            }
            self.list.list(query, Asked::Reach { direction: self.direction, starts }, when, context)
        })
    }
}

impl ReachRequest {
    /// The nodes of the answer alone: in any order, or with `parents` in the usual one. Nothing if there is more to say,
    /// as the answer has unknowns or was cancelled.
    #[doc(hidden)]
    pub fn briefly(&self, snapshot: &Snapshot, context: &Context) -> Result<Option<Brief>> {
        self.time.with(snapshot, context, |view, _| {
            let limit = context.cap(self.list.limit.unwrap_or(usize::MAX));
            let answer = self.list.narrow(self.query(view)?.0)?.limit(limit).run()?;
            if answer.cut() == Some(Cut::Cancelled)
                || snapshot.may_have_doubts()? && !answer.unknowns()?.nodes.is_empty()
            {
                return Ok(None);
            }
            let mut brief = Brief::default();
            if !self.list.parents {
                return brief.names.extend(snapshot, answer.ids_by_block()).map(|()| Some(brief));
            }
            let nodes = answer.sorted()?;
            let parents = nodes.iter().map(|it| Ok(answer.parent_of(it.id)?.unwrap_or(it.id)));
            brief.parents.extend(snapshot, parents.collect::<Result<Vec<_>>>()?)?;
            brief.names.extend(snapshot, nodes.iter().map(|it| it.id).collect())?;
            brief.depths.extend(nodes.iter().map(|it| it.depth));
            Ok(Some(brief))
        })
    }

    /// The traversal, with the nodes that were named and the columns of those that it follows.
    fn query<'v>(&self, view: View<'v>) -> Result<(Query<'v>, Vec<NodeId>, Vec<&str>)> {
        let names = Names::new(view.snapshot, &self.list.namespace);
        let through_table = match &self.name[..] {
            [] => return Err(Error::bad_request("give a `name` to start from")),
            [name] if self.column.is_empty() => names.column_without_id(name),
            _ => None,
        };
        let (texts, columns): (Vec<&str>, Vec<&str>) = match through_table {
            Some((table, column)) => (vec![table], vec![column]),
            None => {
                (self.name.iter().map(|it| &**it).collect(), self.column.iter().map(|it| &**it).collect())
            }
        };
        let mut ids = Vec::new();
        for text in texts {
            let mut found = names.all(text)?;
            // Of all that fit a pattern, those that have the columns.
            let has_columns = |&id: &NodeId| view.downstream(id).columns(&columns).is_ok();
            if !columns.is_empty() && found.iter().any(has_columns) {
                found.retain(has_columns);
            }
            ids.append(&mut found);
        }
        let mut actors = ids.clone();
        for &job in ids.iter().filter(|it| it.kind() == Kind::Job) {
            actors.extend(&view.snapshot.with_identities(job)?[1..]);
        }
        let query = self.follow.narrow(view).traverse(self.direction, actors).depth(self.depth);
        Ok((if columns.is_empty() { query } else { query.columns(&columns)? }, ids, columns))
    }
}

request! {
    /// Lists all that is downstream of one node and upstream of another.
    BetweenRequest {
        required {
            /// Where data comes from.
            from: String,
            /// Where it goes.
            to: String,
        }
        /// Which column edges to follow.
        #[serde(flatten)]
        pub follow: FollowOptions,
        /// What to list.
        #[serde(flatten)]
        pub list: ListOptions,
        /// About which time.
        #[serde(flatten)]
        pub time: TimeOptions,
    }
}

impl Question for BetweenRequest {
    type Answer = ListAnswer;

    fn ask(&self, snapshot: &Snapshot, context: &Context) -> Result<Reply<ListAnswer>> {
        self.time.with(snapshot, context, |view, when| {
            let [from, to] = ends(Names::new(view.snapshot, &self.list.namespace), [&self.from, &self.to])?;
            let view = self.follow.narrow(view);
            let joined = Vec::from_iter(paths(view, &from.0, &to.0)?.into_iter().map(|(ends, _)| ends));
            for (side, text) in [&self.from, &self.to].into_iter().enumerate() {
                let identities = Vec::from_iter(set_of(joined.iter().map(|ends| ends[side])));
                if identities.len() > 1 {
                    return Err(view.snapshot.ambiguous(text, &identities)?);
                }
            }
            let [start, end] = joined.first().copied().unwrap_or([from.0[0], to.0[0]]);
            let asked = Asked::Between { ends: [from.1, to.1], found: !joined.is_empty() };
            let reply = self.list.list(view.between(start, end), asked, when, context)?;
            Ok(reply.noting(note_unreported(view, from.0, &[Direction::Downstream])?))
        })
    }
}

request! {
    /// Lists nodes by dbt's selection syntax.
    SelectRequest {
        required {
            /// +a is a and its upstream, a+2 is a and two hops down, @a is a+ and all that feeds it, and * is
            /// any text. A space is union, and a comma intersection. tag:X and owner:X select by those,
            /// and dbt's source:, exposure:, path:, package:, resource_type:, version: and config.KEY: as they do there.
            expression: Vec<String>,
        }
        /// Leave out what this selects.
        pub exclude: Vec<String> => "EXPR",
        /// What to list.
        #[serde(flatten)]
        pub list: ListOptions,
        /// About which time.
        #[serde(flatten)]
        pub time: TimeOptions,
    }
}

impl Question for SelectRequest {
    type Answer = ListAnswer;

    fn ask(&self, snapshot: &Snapshot, context: &Context) -> Result<Reply<ListAnswer>> {
        self.time.with(snapshot, context, |view, when| {
            let expression = self.expression.join(" ");
            let exclude = (!self.exclude.is_empty()).then(|| self.exclude.join(" "));
            let set = match &exclude {
                Some(exclude) => view.select_except(&expression, exclude)?,
                None => view.select(&expression)?,
            };
            self.list.list(view.list(&set), Asked::Select { expression, exclude }, when, context)
        })
    }
}

//! `downstream`, `upstream`, `between` and `select`: the questions whose answer is a set of nodes.

use super::brief::{Brief, Packed};
use super::listing::{Asked, ListAnswer, ListOptions};
use super::path::{FollowOptions, ends, note_unreported, paths};
use crate::api::context::Context;
use crate::api::names::Names;
use crate::api::reply::Reply;
use crate::api::request::{Question, request};
use crate::api::time::{TimeOptions, When};
use crate::model::{set_of, sorted};
use crate::{Direction, Error, Kind, NodeId, Query, Result, Snapshot, View};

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
            let (query, asked) = self.query(view)?;
            self.list.list(query, asked, when, context)
        })
    }
}

impl ReachRequest {
    /// As [`ask`](Question::ask), with the nodes packed where they can be.
    #[doc(hidden)]
    pub fn briefly(&self, snapshot: &Snapshot, context: &Context) -> Result<Brief> {
        self.time.with(snapshot, context, |view, when| {
            let (query, asked) = self.query(view)?;
            let ListOptions { parents, order, dbt, .. } = self.list;
            if parents || order || dbt || query.is_of_columns() || !matches!(when, When::At(_)) {
                return self.list.list(query, asked, when, context).map(Brief::List);
            }
            let (reply, answer) = self.list.without_nodes(query, asked, when, context)?;
            Ok(Brief::Packed(reply, Packed::new(&answer)?))
        })
    }

    fn query<'v>(&self, view: View<'v>) -> Result<(Query<'v>, Asked)> {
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
            actors.extend(&view.snapshot.identities(job)?[1..]);
        }
        let query = self.follow.narrow(view).traverse(self.direction, actors).depth(self.depth);
        let mut starts = sorted(ids.iter().map(|&id| view.snapshot.node(id)))?;
        if columns.is_empty() {
            return Ok((query, Asked::Reach { direction: self.direction, starts }));
        }
        starts =
            starts.iter().flat_map(|it| columns.iter().map(|&name| it.clone().with_column(name))).collect();
        Ok((query.columns(&columns)?, Asked::Reach { direction: self.direction, starts }))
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
            Ok(reply.noting(note_unreported(view, &from.0)?))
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

//! Holds a view against the rules.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::rules::{Coverage, Forbid, Owners, Rules, STALE_AFTER};
use crate::model::{Age, Label, Note, order_as_set, overlap};
use crate::query::Reason;
use crate::{Direction, Error, ErrorKind, Interval, Kind, Node, NodeId, NodeSet, Result, Time, View, words};

/// One way in which a rule is broken.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Violation {
    /// The rule's name.
    pub rule: String,
    /// What it is about, by which it is known again in another view.
    #[serde(skip)]
    pub(crate) subject: String,
    /// For coverage, the share at fault.
    #[serde(skip)]
    pub(crate) percent: f64,
    /// False if it rests on a possible edge, so that the rule may hold after all.
    pub is_sure: bool,
    /// What is wrong.
    pub message: String,
    /// One path from cause to effect or, for coverage, some of the nodes or edges at fault.
    pub paths: Vec<Vec<Node>>,
    /// Over a window, when there was such a path.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub intervals: Vec<Interval>,
}

impl Violation {
    /// A sure one, which has yet to be given its rule.
    pub(super) fn new(subject: String, message: String, paths: Vec<Vec<Node>>) -> Self {
        Self {
            rule: String::new(),
            subject,
            percent: 0.0,
            is_sure: true,
            message,
            paths,
            intervals: Vec::new(),
        }
    }
}

/// The nodes that only possible edges reach.
type Doubted = BTreeMap<NodeId, Reason>;

/// How sure it is that one node reaches another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Perhaps,
    Surely,
}

pub(crate) struct Judge<'a> {
    pub view: View<'a>,
    /// The end of the view, as of which schemas and staleness are judged.
    pub time: Time,
    /// Whether a rule that applies to nothing is taken for a slip.
    pub is_strict: bool,
}

impl Judge<'_> {
    pub fn violations(&self, Rules(rules, _): &Rules) -> Result<Vec<Violation>> {
        let mut found = Vec::new();
        rules.forbid.iter().try_for_each(|rule| self.forbid(rule, &mut found))?;
        rules.owners.iter().try_for_each(|rule| self.owners(rule, &mut found))?;
        rules.coverage.iter().try_for_each(|rule| self.coverage(rule, &mut found))?;
        // A search that was cut short may have missed a violation.
        self.view.check_cancelled().map(|()| found)
    }

    /// Where the searches of some rules stop although the data may go on.
    pub fn notes(&self, Rules(rules, _): &Rules) -> Result<Vec<Note>> {
        let forbidden = rules.forbid.iter().map(|rule| (&rule.tag, Direction::Downstream));
        let mut notes = Vec::new();
        for (tag, direction) in
            forbidden.chain(rules.owners.iter().map(|rule| (&rule.upstream_of, Direction::Upstream)))
        {
            let starts = self.view.list(&self.view.all()?).tag(tag).set()?;
            notes.extend(self.view.traverse(direction, &starts).run()?.unknowns()?.notes);
        }
        order_as_set(&mut notes);
        Ok(notes)
    }

    /// The nodes that have a tag, by name, each with the columns that have it. With none, it is the whole node's.
    fn tagged(
        &self,
        tag: &str,
        rule: &str,
        may_be_unused: bool,
    ) -> Result<BTreeMap<Node, (NodeId, Vec<String>)>> {
        let mut tagged = BTreeMap::new();
        for id in self.view.list(&self.view.all()?).tag(tag).run()?.ids() {
            let columns: Option<_> =
                self.view.tags(id)?.into_iter().filter(|it| it.matches(tag)).map(|it| it.column).collect();
            tagged.insert(self.view.snapshot.node(id)?, (id, columns.unwrap_or_default()));
        }
        if tagged.is_empty() && self.is_strict && !may_be_unused {
            return Err(Error::invalid(format!(
                "{rule:?}: nothing has the tag {tag:?} in the time asked about; mend it, or set allow_unused_tags = true"
            )));
        }
        Ok(tagged)
    }

    fn forbid(&self, rule: &Forbid, found: &mut Vec<Violation>) -> Result<()> {
        let tagged = |tag| self.tagged(tag, &rule.name, rule.allow_unused_tags);
        let barred = rule.reaches.as_deref().map(tagged).transpose()?.unwrap_or_default();
        let barring = |node: &Node| {
            let is_outside = rule
                .leaves
                .as_ref()
                .is_some_and(|it| node.kind() != Kind::Job && !it.iter().any(|it| it == node.namespace()));
            match (barred.get(&table_of(node)), node.column()) {
                _ if is_outside => Some(Reach::Surely),
                (None, _) => None,
                // `*` stands for whichever columns could not be told.
                (Some((_, columns)), Some("*")) if !columns.is_empty() => Some(Reach::Perhaps),
                (Some((_, columns)), name) => {
                    let has_tag = columns.is_empty()
                        || name.is_none_or(|name| columns.iter().any(|it| overlap(it, name)));
                    has_tag.then_some(Reach::Surely)
                }
            }
        };
        let avoided = [(rule.unless_masked, Label::MASKED), (rule.direct, Label::INDIRECT)];
        let view =
            avoided.into_iter().filter(|it| it.0).fold(self.view, |view, (_, label)| view.avoid(label));
        for (start, (id, columns)) in tagged(&rule.tag)? {
            if barred.get(&start).is_some_and(|(_, theirs)| {
                theirs.is_empty()
                    || columns.is_empty()
                    || theirs.iter().any(|it| columns.iter().any(|ours| overlap(it, ours)))
            }) {
                found.push(self.violation(&rule.name, view, [id, id], "has both tags")?);
            }
            let columns = self.to_follow(id, columns, rule)?;
            let mut ways = Vec::new();
            let (ends, mut doubts) = self.follow(view, id, &columns)?;
            if columns.is_empty() {
                let answer = view.downstream(id).run()?;
                ways.extend(answer.sorted()?.iter().map(|it| (Reach::Surely, [id, it.id])));
                doubts = answer.unknowns()?.reasons;
            }
            ways.extend(ends.into_iter().map(|ends| (Reach::Surely, ends)));
            ways.extend(doubts.keys().map(|&end| (Reach::Perhaps, [id, end])));
            // What cannot be seen to write may write anything in its namespace.
            let blind = doubts.iter().find(|it| *it.1 == Reason::UnseenWrites && it.0.kind() == Kind::Job);
            if let Some((&job, _)) = blind {
                let mut namespaces = BTreeSet::from([start.namespace().to_owned()]);
                for (_, ends) in &ways {
                    namespaces.insert(self.view.snapshot.node(ends[1])?.namespace().into());
                }
                if rule.leaves.is_some() || barred.keys().any(|it| namespaces.contains(it.namespace())) {
                    let verb = "may reach anything in its namespace through";
                    let violation = self.violation(&rule.name, view, [id, job], verb)?;
                    found.push(Violation { is_sure: false, ..violation });
                }
            }
            let mut reached = BTreeMap::new();
            for (reach, ends) in ways {
                let node = self.view.snapshot.node(ends[1])?;
                if let Some(reach) = barring(&node).map(|it| it.min(reach))
                    && reached.get(&table_of(&node)).is_none_or(|&(known, _)| known < reach)
                {
                    reached.insert(table_of(&node), (reach, ends));
                }
            }
            for (reach, ends) in reached.into_values() {
                let reason = doubts.get(&ends[1]).unwrap_or(&Reason::NoColumnLineage);
                let is_sure = reach == Reach::Surely;
                let verb = if is_sure { "reaches".into() } else { format!("may, {reason}, reach") };
                found.push(Violation { is_sure, ..self.violation(&rule.name, view, ends, &verb)? });
            }
        }
        Ok(())
    }

    /// The columns to follow from a node, given those that are `tagged`. With none, the whole node is followed.
    fn to_follow(&self, node: NodeId, mut tagged: Vec<String>, rule: &Forbid) -> Result<Vec<String>> {
        let in_lineage = self.view.snapshot.columns(node)?;
        let in_lineage = in_lineage.iter().filter_map(Node::column).map(String::from);
        // Masking is reported column by column.
        if tagged.is_empty() && (rule.unless_masked || rule.direct) {
            let schema = self.view.snapshot.describe(node, self.time)?.schema;
            tagged.extend(schema.into_iter().map(|field| field.name).chain(in_lineage.clone()));
        }
        // A tag and the lineage may come from producers that disagree about case.
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        in_lineage.for_each(|it| alike.entry(it.to_ascii_lowercase()).or_default().push(it));
        let spellings =
            |column: String| alike.get(&column.to_ascii_lowercase()).cloned().unwrap_or(vec![column]);
        let mut columns = Vec::from_iter(tagged.into_iter().flat_map(spellings));
        order_as_set(&mut columns);
        Ok(columns)
    }

    /// The ends of each path from some columns, and the nodes about which column lineage cannot tell.
    fn follow(
        &self,
        view: View<'_>,
        dataset: NodeId,
        columns: &[String],
    ) -> Result<(Vec<[NodeId; 2]>, Doubted)> {
        let mut ends = Vec::new();
        let mut found = Vec::new();
        for column in columns {
            match self.view.snapshot.column(dataset, column, view.last_instant()) {
                // A tag may name a column that the schema has lost, or be a job's.
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::InvalidInput) => {
                    continue;
                }
                Err(error) => return Err(error),
                Ok(Some(start)) => {
                    ends.extend(view.downstream(start).run()?.sorted()?.iter().map(|it| [start, it.id]));
                }
                Ok(None) => {}
            }
            found.push(column);
        }
        let lost =
            if found.len() < columns.len() { view.downstream(dataset).set()? } else { NodeSet::default() };
        let unreported =
            |nodes: NodeSet| BTreeMap::from_iter(nodes.iter().map(|id| (id, Reason::NoColumnLineage)));
        if found.is_empty() {
            return Ok((ends, unreported(lost)));
        }
        let answer = view.downstream(dataset).columns(found)?.run()?;
        // Column lineage names no jobs, so any that reads one of these tables may read the column.
        let tables =
            answer.sorted()?.into_iter().map(|it| self.view.snapshot.id(&table_of(&it.node.to_node())));
        let tables: NodeSet =
            tables.filter_map(Result::transpose).chain([Ok(dataset)]).collect::<Result<_>>()?;
        let readers = view.downstream(&tables).depth(1).kind(Kind::Job).set()?;
        let mut doubts = unreported(readers | lost);
        doubts.extend(answer.unknowns()?.reasons);
        Ok((ends, doubts))
    }

    fn violation(
        &self,
        rule: &str,
        view: View<'_>,
        [from, to]: [NodeId; 2],
        verb: &str,
    ) -> Result<Violation> {
        let first = self.view.snapshot.node(from)?;
        let last = self.view.snapshot.node(to)?;
        let path = view.path(from, to)?;
        let subject = format!("{} {}", table_of(&first), table_of(&last));
        let message = if from == to {
            format!("{} {verb}", words::name(&first))
        } else {
            format!("{} {verb} {}", words::name(&first), words::name(&last))
        };
        let (path, intervals) = path.map_or((vec![first, last], Vec::new()), |it| (it.nodes, it.intervals));
        Ok(Violation { rule: rule.into(), intervals, ..Violation::new(subject, message, vec![path]) })
    }

    fn owners(&self, rule: &Owners, found: &mut Vec<Violation>) -> Result<()> {
        let mut judged = NodeSet::default();
        let tagged = self.tagged(&rule.upstream_of, &rule.name, rule.allow_unused_tags)?;
        for (is_sure, &(critical, _)) in
            [true, false].into_iter().flat_map(|it| tagged.values().map(move |node| (it, node)))
        {
            let upstream = self.view.upstream(critical);
            let feeding = if is_sure { upstream.set()? } else { upstream.run()?.unknowns()?.set() };
            let new = &(feeding | critical.into_iter().collect()) - &judged;
            for node in
                self.view.list(&new).kind(Kind::Dataset).run()?.owners()?.remove(&None).unwrap_or_default()
            {
                let Some(id) = self.view.snapshot.id(&node)? else { continue };
                let verb = match is_sure {
                    _ if id == critical => "has no owner",
                    true => "has no owner, and feeds",
                    false => "has no owner, and may feed",
                };
                found.push(Violation {
                    is_sure,
                    subject: node.to_string(),
                    ..self.violation(&rule.name, self.view, [id, critical], verb)?
                });
            }
            judged = judged | new;
        }
        Ok(())
    }

    fn coverage(&self, rule: &Coverage, found: &mut Vec<Violation>) -> Result<()> {
        let age = rule.stale_after.as_deref().map(str::parse::<Age>).transpose();
        let age = age.map_err(|error| error.within(format!("{:?}: stale_after", rule.name)))?;
        let it = self.view.coverage(age.map_or(self.time - STALE_AFTER, |age| age.before(self.time)))?;
        let rest = |least: Option<f64>| least.map(|least| 100.0 - least);
        let limits = [
            (it.datasets_without_lineage, rest(rule.min_percent_datasets), "datasets have no lineage", true),
            (it.columns_without_lineage, rest(rule.min_percent_columns), "columns have no lineage", true),
            (it.edges_by_hand, rule.max_percent_by_hand, "edges are linked or unlinked by hand", false),
            (it.stale_edges, rule.max_percent_stale, "edges are stale", false),
        ];
        for (share, most, subject, needs_some) in limits {
            if share.of == 0 && most.is_some() && self.is_strict && needs_some {
                return Err(Error::invalid(format!(
                    "{:?}: there is nothing to measure at {}: 0 of 0 {subject}",
                    rule.name, self.time
                )));
            }
            // The subtraction above may be off in its last bit.
            if let Some(most) = most.filter(|most| share.percent() > most + 1e-9) {
                let message = format!("{share} {subject}, and the limit is {most:.1}%");
                found.push(Violation {
                    rule: rule.name.clone(),
                    percent: share.percent(),
                    ..Violation::new(subject.into(), message, share.examples().map(Vec::from).collect())
                });
            }
        }
        Ok(())
    }
}

fn table_of(node: &Node) -> Node {
    if node.kind() == Kind::Column { Node::dataset(node.namespace(), node.name()) } else { node.clone() }
}

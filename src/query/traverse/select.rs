//! dbt's selection syntax.

use super::selection::Selection;
use crate::model::{Direction, Tag};
use crate::naming::glob::fits;
use crate::query::catalog::{FacetReader, dbt_nodes, glob, identities, is_dbt_method};
use crate::query::doubts::Unknowns;
use crate::query::view::{NodeSet, View};
use crate::{Error, ErrorKind, Result};

/// One name with its operators.
#[derive(Debug, Default, PartialEq)]
struct Term {
    name: String,
    quoted: bool,
    /// How far to go each way, if at all: `Some(None)` is all the way.
    upstream: Option<Option<u32>>,
    downstream: Option<Option<u32>>,
    /// `@`: also all that feeds what is downstream.
    with_feeders: bool,
}

pub(crate) fn select(view: View<'_>, expression: &str) -> Result<NodeSet> {
    selection(view, expression, false, None).map(NodeSet::from)
}

pub(crate) fn select_except(view: View<'_>, expression: &str, exclude: &str) -> Result<NodeSet> {
    Ok(selection(view, expression, false, None)?
        .difference(&selection(view, exclude, true, None)?, view.window)
        .into())
}

/// What would be selected too if the possible edges were sure.
pub(crate) fn select_unknowns(view: View<'_>, expression: &str, exclude: Option<&str>) -> Result<Unknowns> {
    let mut unknowns = Unknowns::default();
    let most = NodeSet::from(selection(view, expression, false, Some(&mut unknowns))?);
    if unknowns.reasons.is_empty() {
        return Ok(unknowns);
    }
    let mut open = &most - &select(view, expression)?;
    if let Some(exclude) = exclude {
        open = &open - &NodeSet::from(selection(view, exclude, true, None)?);
    }
    // One that a term is sure of may be open by another's doubt.
    if let Some(usual) = unknowns.reasons.values().copied().min() {
        for id in open.iter() {
            unknowns.reasons.entry(id).or_insert(usual);
        }
    }
    unknowns.among(&open, view)
}

/// With `unknowns`, it follows possible edges too, and notes there what they reach.
fn selection(
    view: View<'_>,
    expression: &str,
    may_be_empty: bool,
    mut unknowns: Option<&mut Unknowns>,
) -> Result<Selection> {
    view.check_horizon()?;
    let mut union = Selection::default();
    for terms in parse(expression).map_err(|cause| Error::invalid(format!("in {expression:?}, {cause}")))? {
        let sets = terms
            .iter()
            .map(|term| evaluate(view, term, may_be_empty, unknowns.as_deref_mut()))
            .collect::<Result<Vec<_>>>()?;
        let common = sets.into_iter().reduce(|a, b| a.intersection(&b, view.window));
        union = union.union(&common.unwrap_or_default(), view.window);
    }
    view.check_cancelled().map(|()| union)
}

fn evaluate(
    view: View<'_>,
    term: &Term,
    may_be_empty: bool,
    mut unknowns: Option<&mut Unknowns>,
) -> Result<Selection> {
    let named = named(view, term)?;
    if named.is_empty() && !may_be_empty {
        return Err(Error::new(ErrorKind::NotFound, format!("nothing fits {:?}", term.name)));
    }
    let mut add_reach = |mut set: Selection, direction, starts: &Selection, depth: Option<Option<u32>>| {
        let Some(depth) = depth else { return Ok::<_, Error>(set) };
        for (window, starts) in starts.by_interval(view.window) {
            let reach = View { window, ..view }.traverse(direction, starts).depth(depth).run()?;
            set = set.union(&Selection::of(&reach, view.window), view.window);
            if let Some(unknowns) = &mut unknowns {
                let found = reach.unknowns()?;
                set = set.union(&found.set().into(), view.window);
                unknowns.add(found);
            }
        }
        Ok(set)
    };
    let named = Selection::from(named);
    let below = add_reach(named.clone(), Direction::Downstream, &named, term.downstream)?;
    add_reach(
        below.clone(),
        Direction::Upstream,
        if term.with_feeders { &below } else { &named },
        term.upstream,
    )
}

fn named(view: View<'_>, Term { name, quoted, .. }: &Term) -> Result<NodeSet> {
    let find =
        || Ok(identities::with_identities(view.snapshot, view.snapshot.find(name)?)?.into_iter().collect());
    match name.split_once(':') {
        _ if *quoted => return find(),
        Some(("tag", pattern)) if pattern.contains('*') => return tagged_like(view, pattern),
        Some(("tag", tag)) => return Ok(view.list(&view.all()?).tag(tag).run()?.set()),
        Some(("owner", owner)) => return Ok(view.list(&view.all()?).owner(owner).run()?.set()),
        _ => {}
    }
    // The name of a node comes first, as a namespace may be called `file` or `source`.
    let by_name: Result<NodeSet> = if name.contains('*') { glob::glob(view.snapshot, name) } else { find() };
    if !by_name.as_ref().map_or_else(|error| error.kind() == ErrorKind::NotFound, NodeSet::is_empty) {
        return by_name;
    }
    match name.split_once(':') {
        Some((method, value)) if is_dbt_method(method) && !value.starts_with("//") => {
            dbt_nodes::dbt_select(view, method, value)
        }
        Some(("state" | "result" | "source_status" | "test_type" | "test_name" | "unit_test", _)) => {
            Err(Error::invalid(format!(
                "dbt's {name} is not supported; `check` with a manifest lists the models that changed"
            )))
        }
        _ => {
            let is_file = [".sql", ".py", ".csv"].iter().any(|it| name.ends_with(it));
            let method = if name.contains('/') {
                "path"
            } else if is_file {
                "file"
            } else {
                "fqn"
            };
            Some(dbt_nodes::dbt_select(view, method, name)?).filter(|it| !it.is_empty()).map_or(by_name, Ok)
        }
    }
}

fn tagged_like(view: View<'_>, pattern: &str) -> Result<NodeSet> {
    let mut reader = FacetReader::new(view.snapshot);
    let mut found = Vec::new();
    for id in view.all()?.iter() {
        let is_like = |tag: &Tag| {
            fits(pattern, &tag.key) && tag.matches(&tag.key)
                || pattern.contains('=') && fits(pattern, &format!("{}={}", tag.key, tag.value))
        };
        found.extend(reader.tags_in(id, view.window)?.iter().any(is_like).then_some(id));
    }
    Ok(found.into_iter().collect())
}

/// A union of intersections.
fn parse(expression: &str) -> Result<Vec<Vec<Term>>, String> {
    if !expression.matches('"').count().is_multiple_of(2) {
        return Err("a quote is never closed".into());
    }
    let groups = split(expression, char::is_whitespace).filter(|group| !group.is_empty());
    let groups: Vec<_> =
        groups.map(|group| split(group, |it| it == ',').map(term).collect()).collect::<Result<_, _>>()?;
    if groups.is_empty() { Err("nothing is named".into()) } else { Ok(groups) }
}

/// Splits outside quotes.
fn split(text: &str, separates: impl Fn(char) -> bool) -> impl Iterator<Item = &str> {
    let mut quoted = false;
    let parts: Vec<_> = text
        .split(|character| {
            quoted ^= character == '"';
            !quoted && separates(character)
        })
        .collect();
    parts.into_iter()
}

fn term(text: &str) -> Result<Term, String> {
    let is_count = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let depth = |count: &str| Some(count.parse().ok());
    let mut term = Term::default();
    let mut name = text;
    if let Some((count, rest)) =
        name.split_once('+').filter(|(count, rest)| is_count(count) && !rest.is_empty())
    {
        (term.upstream, name) = (depth(count), rest);
    }
    if let Some((rest, count)) = name.rsplit_once('+').filter(|(_, count)| is_count(count)) {
        (term.downstream, name) = (depth(count), rest);
    }
    if let Some(rest) = name.strip_prefix('@') {
        if name != text {
            return Err("@ cannot be combined with +".into());
        }
        (term.upstream, term.downstream, term.with_feeders, name) = (Some(None), Some(None), true, rest);
    }
    if name.is_empty() {
        return Err("a name is missing; a comma or an operator takes no space beside it".into());
    }
    let inner = name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    Ok(Term { name: inner.unwrap_or(name).into(), quoted: inner.is_some(), ..term })
}

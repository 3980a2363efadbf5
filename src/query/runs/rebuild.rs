//! The dbt commands that leave no bad data in a project's tables.

use super::taint::Taint;
use crate::Result;
use crate::facets::Profile;
use crate::model::{Kind, Lifecycle, Node, order_as_set, set_of};
use crate::query::catalog::FacetReader;
use crate::query::view::View;

/// How to clean with dbt what is not clean.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Rebuild {
    /// The tables that dbt cannot clean: snapshots, models that forbid a full refresh, and those that it does not
    /// build. What they feed stays bad until they are mended.
    pub by_hand: Vec<Node>,
    /// The commands, in order.
    pub steps: Vec<RebuildStep>,
}

/// One `dbt build`.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct RebuildStep {
    /// Whether its models keep their old rows without `--full-refresh`.
    pub full_refresh: bool,
    /// What selects them.
    pub select: Vec<String>,
}

impl Rebuild {
    /// Views are built too, since some warehouses drop them with the tables beneath.
    pub(crate) fn of(view: View<'_>, taint: &Taint) -> Result<Self> {
        let mut reader = FacetReader::new(view.snapshot);
        let mut rebuild = Self::default();
        let graph = &taint.subgraph;
        let unclean = set_of(taint.nodes.iter().map(|it| &it.node));
        let mut sources = vec![Vec::new(); graph.nodes().len()];
        graph.edges().iter().for_each(|&(source, target)| sources[target].push(source));
        // The steps take turns, and those with odd numbers are full refreshes.
        let mut steps = vec![0; sources.len()];
        for group in graph.order() {
            let before = group.iter().flat_map(|&it| &sources[it]).map(|&it| steps[it]).max().unwrap_or(0);
            for at in group {
                let node = &graph.nodes()[at];
                let mut first = before;
                steps[at] = first;
                if !unclean.contains(node) {
                    continue;
                }
                let Some(id) = view.snapshot.id(node)? else { continue };
                // Within a step dbt orders only what it knows to be connected.
                let by_hook = sources[at].iter().any(|&it| {
                    graph.nodes()[it].kind() == Kind::Job && graph.nodes()[it].name().starts_with("hook.")
                });
                if by_hook
                    || reader.sql_columns(id, view.last_instant())?.iter().any(|it| it.2.reads_without_ref)
                {
                    first += 1;
                    steps[at] = first;
                }
                let lifecycle = reader.named(id, &["lifecycleStateChange"], view.last_instant())?;
                if by_hook
                    && lifecycle.iter().any(|it| it.meaning().lifecycle() == Some(Lifecycle::Overwrite))
                {
                    continue;
                }
                let facets = reader.named(id, &Profile::TYPE, view.last_instant())?;
                let table = Profile::new(&facets);
                let dbt = table.facet(Profile::DBT);
                let (_, builds) = table.dbt_node();
                let selector =
                    if builds { view.dbt_selectors([id].into_iter())?.pop().flatten() } else { None };
                let full_refresh = match dbt["materialized"].as_str() {
                    _ if table.is_view() && (selector.is_none() || dbt["materialized"] != "view") => continue,
                    Some("view") => Some(first % 2 == 1),
                    Some("table") => (dbt["reads_itself"] != true).then_some(false),
                    Some("snapshot") => None,
                    _ => (dbt["full_refresh"] != false).then_some(true),
                };
                let Some((selector, full_refresh)) = selector.zip(full_refresh) else {
                    rebuild.by_hand.push(node.clone());
                    continue;
                };
                steps[at] += usize::from(full_refresh != (first % 2 == 1));
                rebuild.steps.resize_with(rebuild.steps.len().max(steps[at] + 1), RebuildStep::default);
                rebuild.steps[steps[at]].full_refresh = full_refresh;
                rebuild.steps[steps[at]].select.push(selector);
            }
        }
        rebuild.steps.retain(|it| !it.select.is_empty());
        rebuild.steps.iter_mut().for_each(|it| order_as_set(&mut it.select));
        Ok(rebuild)
    }
}

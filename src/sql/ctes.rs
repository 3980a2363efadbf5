//! The CTEs that a producer's column lineage takes for tables.
//!
//! OpenLineage's parser stops at a CTE or a subquery that selects `*`, and gives its name as that of a dataset. Such inputs are left
//! out, and the SQL is followed in their place.

use foldhash::{HashMap, HashSet};

use super::Lineage;
use super::known::Known;
use crate::facets::SqlText;
use crate::model::{Event, Facet, Meaning, Node};
use crate::naming::ends_with_parts;

/// The column lineage of one output, less its CTEs.
pub(crate) struct Trimmed {
    /// Its place among the event's outputs.
    pub output: usize,
    /// The facet as it was sent, but for its meaning.
    pub facet: Facet,
    /// The columns that have lost an input.
    pub columns: HashSet<String>,
}

/// One for each output whose lineage names a CTE.
pub(super) fn without_ctes(event: &Event, lineage: &Lineage, known: &Known<'_>) -> Vec<Trimmed> {
    let last_word = |name: &str| name.rsplit('.').next().unwrap_or_default().to_lowercase();
    let mut tables = HashMap::<_, Vec<_>>::default();
    for table in &lineage.named {
        tables.entry(last_word(table)).or_default().push(table.to_lowercase());
    }
    let is_cte = |column: &Node| {
        let word = last_word(column.name());
        // A producer may put the default schema before a CTE's name, and a CTE may have the name of its table.
        let name = column.name().to_lowercase();
        let fits =
            |table: &String| *table == name || ends_with_parts(table, &name) || ends_with_parts(&name, table);
        let may_be_table = name.contains('.') && tables.get(&word).is_some_and(|it| it.iter().any(fits));
        (lineage.ctes.contains(&word) || word.starts_with(SqlText::INLINED))
            && !may_be_table
            && known.described(column.name()).is_none()
    };
    let mut trimmed = Vec::new();
    for (output, dataset) in event.outputs.iter().enumerate() {
        for facet in &dataset.facets {
            let Meaning::Columns(reported) = facet.meaning() else { continue };
            let cut_short =
                reported.fields.iter().filter(|(_, inputs)| inputs.iter().any(|it| is_cte(&it.0)));
            let columns = HashSet::from_iter(cut_short.map(|(name, _)| name.clone()));
            if columns.is_empty() && !reported.whole.iter().any(|it| is_cte(&it.0)) {
                continue;
            }
            let mut kept = reported.clone();
            kept.whole.retain(|it| !is_cte(&it.0));
            kept.fields.iter_mut().for_each(|(_, inputs)| inputs.retain(|it| !is_cte(&it.0)));
            let facet =
                Facet::with_faults(facet.name(), facet.json().into(), (Meaning::Columns(kept), Vec::new()));
            trimmed.push(Trimmed { output, facet, columns });
        }
    }
    trimmed
}

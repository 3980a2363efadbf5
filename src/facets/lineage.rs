//! The two facets that list edges: `columnLineage` and `lineage`.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::json::{is, parse_json};
use crate::model::{Label, Lineage, Node};
use crate::{Error, Result};

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Entry {
    #[serde(flatten)]
    end: End,
    inputs: Option<Vec<End>>,
    /// `columnLineage` only.
    dataset: Option<Vec<End>>,
    fields: Option<BTreeMap<String, Option<Field>>>,
    entries: Option<Vec<Entry>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object")]
struct Field {
    #[serde(alias = "inputs")]
    input_fields: Option<Vec<End>>,
    /// The older way to say `masking`.
    transformation_type: Option<String>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with a namespace and a name")]
struct End {
    r#type: Option<String>,
    namespace: Option<String>,
    name: Option<String>,
    field: Option<String>,
    transformations: Option<Vec<Transformation>>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Transformation {
    r#type: Option<String>,
    masking: Option<bool>,
}

/// Nothing if the facet lists no column: that is more often a parser that gave up than a fact.
pub(super) fn columns(json: &str) -> Result<Option<Lineage>> {
    let lineage = parse_json::<Entry>(json)?.lineage(None)?;
    Ok(lineage.has_columns().then_some(lineage))
}

/// A job's facet has entries, and a dataset's is one itself.
pub(super) fn explicit(json: &str) -> Result<Option<Vec<Lineage>>> {
    let facet: Entry = parse_json(json)?;
    let of_job = |(at, entry): (_, &Entry)| {
        entry
            .end
            .node()
            .and_then(|target| entry.lineage(target))
            .map_err(|error| error.within(format!("entries[{at}]")))
    };
    match &facet.entries {
        Some(entries) => entries.iter().enumerate().map(of_job).collect::<Result<_>>().map(Some),
        None if facet.inputs.is_some() || facet.fields.is_some() => Ok(Some(vec![facet.lineage(None)?])),
        None => Ok(None),
    }
}

impl Entry {
    fn lineage(&self, target: Option<Node>) -> Result<Lineage> {
        let mut lineage = Lineage { target, ..Lineage::default() };
        for input in self.inputs.iter().flatten() {
            let label = input.label(Label::DIRECT);
            lineage.inputs.push((input.node().map_err(|error| error.within("inputs"))?, label));
            lineage.whole.extend(input.column()?.map(|column| (column, label)));
        }
        for input in self.dataset.iter().flatten() {
            let column = input.column().map_err(|error| error.within("dataset"))?;
            lineage.whole.extend(column.map(|column| (column, input.label(Label::INDIRECT))));
        }
        for (name, field) in self.fields.iter().flatten().filter(|(name, _)| !name.is_empty()) {
            let within = |error: Error| error.within(format!("fields.{name}"));
            Node::dataset("", "output").with_column(name).as_ref().validate()?;
            let mut inputs = Vec::new();
            for (field, input) in
                field.iter().flat_map(|field| field.input_fields.iter().flatten().map(move |it| (field, it)))
            {
                let usual =
                    if is(&field.transformation_type, "MASKED") { Label::MASKED } else { Label::DIRECT };
                inputs.extend(input.column().map_err(within)?.map(|column| (column, input.label(usual))));
            }
            lineage.fields.push((name.clone(), inputs));
        }
        if lineage.whole.len().saturating_mul(lineage.fields.len()) > Lineage::MAX_EDGES {
            let limit = Lineage::MAX_EDGES;
            return Err(Error::invalid(format!("it stands for more than {limit} column edges; send fewer")));
        }
        Ok(lineage)
    }
}

impl End {
    fn node(&self) -> Result<Option<Node>> {
        let node = match (&self.namespace, &self.name, is(&self.r#type, "JOB")) {
            (Some(namespace), Some(name), true) => Node::job(namespace, name),
            (Some(namespace), Some(name), false) => Node::dataset(namespace, name),
            (_, None, true) => return Ok(None),
            _ => return Err(Error::invalid("a dataset or a job lacks its namespace or its name; give both")),
        };
        node.as_ref().validate().map(|()| Some(node))
    }

    fn column(&self) -> Result<Option<Node>> {
        let field = self.field.as_ref().filter(|field| !field.is_empty() && !is(&self.r#type, "JOB"));
        let column = self.node()?.zip(field).map(|(dataset, field)| dataset.with_column(field));
        column.iter().try_for_each(|column| column.as_ref().validate()).map(|()| column)
    }

    /// Direct if any transformation is, and masked if all that carry values mask them.
    fn label(&self, usual: Label) -> Label {
        let all = self.transformations.iter().flatten();
        let (indirect, direct): (Vec<_>, Vec<_>) = all.partition(|it| is(&it.r#type, "INDIRECT"));
        let (label, deciding) =
            if direct.is_empty() { (Label::INDIRECT, indirect) } else { (Label::DIRECT, direct) };
        match deciding.iter().all(|it| it.masking.unwrap_or(usual.is_masked())) {
            _ if deciding.is_empty() => usual,
            true => label | Label::MASKED,
            false => label,
        }
    }
}

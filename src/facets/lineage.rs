//! The two facets that list edges: `columnLineage` and `lineage`.

use serde_json::Value;

use super::json::{Faults, is};
use crate::model::{Label, Lineage, Node};
use crate::{Error, Result};

/// Nothing if the facet lists no column: that is more often a parser that gave up than a fact.
pub(super) fn columns(facet: &Value, faults: &mut Faults) -> Result<Option<Lineage>> {
    Ok(Some(entry(facet, None, faults)?).filter(Lineage::has_columns))
}

/// A job's facet has entries, and a dataset's is one itself.
pub(super) fn explicit(facet: &Value, faults: &mut Faults) -> Result<Option<Vec<Lineage>>> {
    if !facet["entries"].is_null() {
        return Ok(Some(faults.each(facet, "entries", |it, faults| entry(it, node(it)?, faults))));
    }
    let lists_something = !(facet["inputs"].is_null() && facet["fields"].is_null());
    lists_something.then(|| Ok(vec![entry(facet, None, faults)?])).transpose()
}

fn entry(entry: &Value, target: Option<Node>, faults: &mut Faults) -> Result<Lineage> {
    let mut lineage = Lineage { target, ..Lineage::default() };
    let input = |it: &Value, _: &mut Faults| Ok((node(it)?, column(it)?, label(it, Label::DIRECT)));
    for (node, column, label) in faults.each(entry, "inputs", input) {
        lineage.inputs.push((node, label));
        lineage.whole.extend(column.map(|column| (column, label)));
    }
    // Without them the entry would say that nothing feeds its target.
    if lineage.inputs.is_empty()
        && !(entry["inputs"].is_null() || entry["inputs"] == Value::Array(Vec::new()))
    {
        return Err(Error::invalid("none of its inputs can be read"));
    }
    lineage.whole.extend(feeds(entry, "dataset", Label::INDIRECT, faults));
    let fields = &entry["fields"];
    if !(fields.is_null() || fields.is_object()) {
        faults.add("fields", &Error::invalid("expected an object, with a key for each column"));
    }
    for (name, field) in fields.as_object().into_iter().flatten().filter(|(name, _)| !name.is_empty()) {
        let inputs = faults.within(format_args!("fields.{name}"), |faults| {
            Node::dataset("", "output").with_column(name).as_ref().validate()?;
            if !(field.is_null() || field.is_object()) {
                return Err(Error::invalid("expected an object with inputFields"));
            }
            // The older way to say `masking`.
            let usual =
                if is(&field["transformationType"], "MASKED") { Label::MASKED } else { Label::DIRECT };
            Ok(["inputFields", "inputs"].map(|key| feeds(field, key, usual, faults)).concat())
        });
        lineage.fields.extend(inputs.map(|inputs| (name.clone(), inputs)));
    }
    if lineage.whole.len().saturating_mul(lineage.fields.len()) > Lineage::MAX_EDGES {
        let limit = Lineage::MAX_EDGES;
        return Err(Error::invalid(format!("it stands for more than {limit} column edges; send fewer")));
    }
    Ok(lineage)
}

/// The columns in one of the lists of `holder`.
fn feeds(holder: &Value, key: &str, usual: Label, faults: &mut Faults) -> Vec<(Node, Label)> {
    let found = faults.each(holder, key, |it, _| Ok(column(it)?.map(|column| (column, label(it, usual)))));
    found.into_iter().flatten().collect()
}

/// `None` for the event's own job.
fn node(end: &Value) -> Result<Option<Node>> {
    let node = match (end["namespace"].as_str(), end["name"].as_str(), is(&end["type"], "JOB")) {
        (Some(namespace), Some(name), true) => Node::job(namespace, name),
        (Some(namespace), Some(name), false) => Node::dataset(namespace, name),
        (_, None, true) => return Ok(None),
        _ => return Err(Error::invalid("a dataset or a job lacks its namespace or its name; give both")),
    };
    node.as_ref().validate().map(|()| Some(node))
}

fn column(end: &Value) -> Result<Option<Node>> {
    let field = end["field"].as_str().filter(|field| !field.is_empty() && !is(&end["type"], "JOB"));
    let column = node(end)?.zip(field).map(|(dataset, field)| dataset.with_column(field));
    column.iter().try_for_each(|column| column.as_ref().validate()).map(|()| column)
}

/// Direct if any transformation is, and masked if all that carry values mask them.
fn label(end: &Value, usual: Label) -> Label {
    let all = end["transformations"].as_array().into_iter().flatten();
    let (indirect, direct): (Vec<_>, Vec<_>) = all.partition(|it| is(&it["type"], "INDIRECT"));
    let (label, deciding) =
        if direct.is_empty() { (Label::INDIRECT, indirect) } else { (Label::DIRECT, direct) };
    match deciding.iter().all(|it| it["masking"].as_bool().unwrap_or(usual.is_masked())) {
        _ if deciding.is_empty() => usual,
        true => label | Label::MASKED,
        false => label,
    }
}

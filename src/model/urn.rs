//! DataHub's URNs, and the nodes that they name.
//!
//! ```text
//! urn:li:dataset:(urn:li:dataPlatform:hive,db.orders,PROD)     datahub://hive/PROD        db.orders
//! urn:li:dataJob:(urn:li:dataFlow:(airflow,daily,prod),load)   datahub://airflow/prod     daily.load, a job
//! urn:li:chart:(looker,12)                                     datahub://looker/chart     12
//! urn:li:schemaField:(URN,id)                                  the column id of that dataset
//! ```

use super::{Kind, Node, NodeRef};

const SCHEME: &str = "datahub://";
/// All that a URN escapes. It leaves `%` as it is, so general decoding would change names.
const ESCAPES: [(&str, &str); 4] = [(",", "%2C"), ("(", "%28"), (")", "%29"), ("␟", "%E2%90%9F")];

pub(crate) fn escape(text: &str) -> String {
    ESCAPES.iter().fold(text.into(), |text, (plain, escaped)| text.replace(plain, escaped))
}

fn unescape(text: &str) -> String {
    ESCAPES.iter().fold(text.into(), |text, (plain, escaped)| text.replace(escaped, plain))
}

/// The type of a URN whose key is a tuple, and the parts of that.
fn split(urn: &str) -> Option<(&str, Vec<&str>)> {
    let (entity, key) = urn.strip_prefix("urn:li:")?.split_once(':')?;
    let mut depth = 0;
    let parts = key.strip_prefix('(')?.strip_suffix(')')?.split(|character| {
        depth += i64::from(character == '(') - i64::from(character == ')');
        character == ',' && depth == 0
    });
    Some((entity, parts.collect()))
}

/// `[version=2.0].[type=struct].a.[type=string].b` is `a.b`.
pub(crate) fn field_name(path: &str) -> String {
    let Some(mut rest) = path.strip_prefix("[version=2.0].") else { return path.into() };
    let mut names = Vec::new();
    while !rest.is_empty() {
        let is_marker = rest.starts_with('[');
        let (part, after) = rest.split_once(if is_marker { "]." } else { "." }).unwrap_or((rest, ""));
        names.extend((!is_marker).then_some(part));
        rest = after;
    }
    names.join(".")
}

/// The node that a URN names, if it is one of those that lineage passes through.
pub(crate) fn node(urn: &str) -> Option<Node> {
    match split(urn)? {
        ("schemaField", parts) => match parts[..] {
            [parent, path] => {
                let table = holder(parent).filter(|it| it.kind() == Kind::Dataset)?;
                Some(table.with_column(field_name(&unescape(path))))
            }
            _ => None,
        },
        _ => holder(urn),
    }
}

fn holder(urn: &str) -> Option<Node> {
    let namespace = |platform: &str, place: &str| {
        format!("{SCHEME}{}/{place}", platform.trim_start_matches("urn:li:dataPlatform:"))
    };
    let (entity, parts) = split(urn)?;
    match (entity, &parts[..]) {
        ("dataset", &[platform, name, env]) => Some(Node::dataset(namespace(platform, env), unescape(name))),
        ("chart" | "dashboard", &[tool, id]) => Some(Node::dataset(namespace(tool, entity), unescape(id))),
        ("dataFlow", &[tool, flow, env]) => Some(Node::job(namespace(tool, env), unescape(flow))),
        ("dataJob", &[flow, task]) => match split(flow)? {
            ("dataFlow", parts) if parts.len() == 3 => {
                Some(Node::job(namespace(parts[0], parts[2]), unescape(&format!("{}.{task}", parts[1]))))
            }
            _ => None,
        },
        _ => None,
    }
}

/// Of a node that came from a URN: its platform, and its environment or the word `chart` or `dashboard`.
pub(crate) fn origin(node: NodeRef<'_>) -> Option<(&str, &str)> {
    node.namespace.strip_prefix(SCHEME)?.split_once('/')
}

#[test]
fn a_urn_keeps_percent_signs_and_loses_the_types_in_a_path() {
    let table = "urn:li:dataset:(urn:li:dataPlatform:s3,b/100%25%2C%28x%29,PROD)";
    let expected = Node::dataset("datahub://s3/PROD", "b/100%25,(x)");
    assert_eq!(node(table), Some(expected.clone()));
    let field =
        format!("urn:li:schemaField:({table},[version=2.0].[type=a.B].a.[type=union].[type=string].b)");
    assert_eq!(node(&field), Some(expected.with_column("a.b")));
    assert_eq!(
        node("urn:li:dataJob:(urn:li:dataFlow:(nifi,f,PROD),t)"),
        Some(Node::job("datahub://nifi/PROD", "f.t"))
    );
    assert_eq!([node("urn:li:corpuser:a"), node("urn:li:dataset:(a,b)")], [None, None]);
}

//! The ways in which producers spell one name.

use crate::model::Node;

/// Schemes that mean another.
const SYNONYMS: [(&str, &str); 9] = [
    ("s3a", "s3"),
    ("s3n", "s3"),
    ("gcs", "gs"),
    ("abfs", "abfss"),
    ("wasb", "wasbs"),
    ("postgresql", "postgres"),
    ("sqlserver", "mssql"),
    ("presto", "trino"),
    ("mongodb+srv", "mongodb"),
];

const DEFAULT_PORTS: [(&str, &str); 13] = [
    ("postgres", "5432"),
    ("redshift", "5439"),
    ("mysql", "3306"),
    ("mariadb", "3306"),
    ("mssql", "1433"),
    ("oracle", "1521"),
    ("db2", "50000"),
    ("teradata", "1025"),
    ("cassandra", "9042"),
    ("mongodb", "27017"),
    ("kafka", "9092"),
    ("hive", "9083"),
    ("hdfs", "8020"),
];

/// A namespace as OpenLineage's conventions write it: no `jdbc:`, one scheme of its synonyms, the host in lower
/// case with its port, and no slash at the end.
pub(crate) fn standard_namespace(namespace: &str) -> String {
    let namespace = namespace.strip_prefix("jdbc:").unwrap_or(namespace);
    let Some((scheme, rest)) = namespace.split_once("://") else {
        return namespace.trim_end_matches('/').into();
    };
    let (scheme, rest) = (scheme.to_ascii_lowercase(), rest.trim_end_matches('/'));
    let scheme = SYNONYMS.iter().find(|it| it.0 == scheme).map_or(&*scheme, |it| it.1);
    let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let has_port =
        host.rsplit_once(':').is_some_and(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()));
    let port = DEFAULT_PORTS.iter().find(|it| it.0 == scheme && !has_port && !host.is_empty());
    let port = port.map(|it| format!(":{}", it.1)).unwrap_or_default();
    format!("{scheme}://{}{port}{path}", host.to_ascii_lowercase())
}

/// Whether two names in one event may be one table: they differ only in how the namespace is written, in case,
/// in slashes at the ends, or in that one leaves out the database or the schema.
pub(crate) fn may_be_same_table(first: &Node, second: &Node) -> bool {
    let [a, b] = [first, second].map(|node| node.name().trim_matches('/').to_lowercase());
    let qualifies =
        |long: &str, short: &str| long.strip_suffix(short).is_some_and(|start| start.ends_with('.'));
    (a == b || qualifies(&a, &b) || qualifies(&b, &a))
        && standard_namespace(first.namespace()) == standard_namespace(second.namespace())
}

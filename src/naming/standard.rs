//! The standard rules: the ways in which producers are known to spell one name.

use std::borrow::Cow;

use crate::model::NodeRef;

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

/// Platforms that store an unquoted name in upper case.
const UPPER_CASE: [&str; 5] = ["snowflake", "oracle", "db2", "hana", "exasol"];

/// The others on which the case of an unquoted name does not matter.
const ANY_CASE: [&str; 16] = [
    "postgres",
    "redshift",
    "mssql",
    "fabric",
    "teradata",
    "vertica",
    "trino",
    "awsathena",
    "hive",
    "spark",
    "databricks",
    "unitycatalog",
    "duckdb",
    "sqlite",
    "cassandra",
    "glue",
];

/// Platforms on which names that differ in case can be different things.
const EXACT_CASE: [&str; 16] = [
    "bigquery",
    "mysql",
    "mariadb",
    "clickhouse",
    "mongodb",
    "kafka",
    "pubsub",
    "s3",
    "gs",
    "abfss",
    "wasbs",
    "hdfs",
    "dbfs",
    "file",
    "http",
    "https",
];

/// Platforms on which quotes keep the case of a name, and so can make it another name.
const QUOTES_MATTER: [&str; 7] = ["snowflake", "oracle", "db2", "hana", "exasol", "postgres", "cassandra"];

/// Platforms whose names are not those of SQL.
const NO_TABLES: [&str; 13] = [
    "mongodb", "kafka", "pubsub", "kinesis", "s3", "gs", "abfss", "wasbs", "hdfs", "dbfs", "file", "http",
    "https",
];

/// Platforms on which a database holds tables, with no schema between, and none is the default.
const NO_SCHEMAS: [&str; 3] = ["mysql", "mariadb", "teradata"];

/// What the ids start with that stand for dbt's nodes which are no tables.
const DBT_TYPES: [&str; 6] = ["model", "exposure", "metric", "semantic_model", "saved_query", "analysis"];

/// In `lake/table=orders`, the last segment says which table, and not which part of one.
const KEYS_OF_TABLES: [&str; 12] = [
    "table",
    "table_name",
    "tbl",
    "entity",
    "dataset",
    "topic",
    "stream",
    "schema",
    "database",
    "db",
    "env",
    "environment",
];

/// A namespace as OpenLineage's conventions write it: no `jdbc:`, one scheme of its synonyms, the host in lower
/// case with its port, and no slash at the end.
pub(super) fn standard_namespace(namespace: &str) -> String {
    let namespace = namespace.strip_prefix("jdbc:").unwrap_or(namespace);
    let namespace = if matches!(namespace, "file:" | "file://" | "file:///") { "file" } else { namespace };
    let Some((scheme, rest)) = namespace.split_once("://") else {
        return namespace.trim_end_matches('/').into();
    };
    let scheme = scheme.to_ascii_lowercase();
    let rest = rest.trim_end_matches('/');
    let scheme = SYNONYMS.iter().find(|it| it.0 == scheme).map_or(&*scheme, |it| it.1);
    let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let has_port =
        host.rsplit_once(':').is_some_and(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()));
    let port = DEFAULT_PORTS.iter().find(|it| it.0 == scheme && !has_port && !host.is_empty());
    let port = port.map(|it| format!(":{}", it.1)).unwrap_or_default();
    format!("{scheme}://{}{port}{path}", host.to_ascii_lowercase())
}

/// The platform of a standard namespace.
fn platform(namespace: &str) -> &str {
    if namespace.starts_with("arn:aws:glue:") {
        "glue"
    } else {
        namespace.split(':').next().unwrap_or(namespace)
    }
}

/// Whether the platform of a standard namespace ignores the case of unquoted names, if that is known.
pub(super) fn ignores_case(namespace: &str) -> Option<bool> {
    let platform = platform(namespace);
    let ignores = UPPER_CASE.contains(&platform) || ANY_CASE.contains(&platform);
    (ignores || EXACT_CASE.contains(&platform)).then_some(ignores)
}

/// The platform of a standard namespace that is the address of a database, and not a name that a tool or a person chose.
pub(crate) fn platform_of_tables(namespace: &str) -> Option<&str> {
    Some(platform(namespace)).filter(|it| ignores_case(namespace).is_some() && !NO_TABLES.contains(it))
}

/// Whether the names in a namespace are those of files or topics.
pub(crate) fn has_no_tables(namespace: &str) -> bool {
    NO_TABLES.contains(&platform(&standard_namespace(namespace)))
}

/// A name without needless slashes or quotes.
pub(super) fn plain<'a>(namespace: &str, name: &'a str) -> Cow<'a, str> {
    unquoted(platform(namespace), name).map_or_else(|| trimmed(namespace, name), Cow::Owned)
}

/// A dotted name without the quotes, backticks or brackets around its parts, where they change nothing.
fn unquoted(platform: &str, name: &str) -> Option<String> {
    if !name.contains(['"', '`', '[']) || QUOTES_MATTER.contains(&platform) || NO_TABLES.contains(&platform) {
        return None;
    }
    let mut parts = Vec::new();
    let mut rest = name;
    loop {
        let (part, after) = match rest.chars().next()? {
            open @ ('"' | '`' | '[') => {
                let (inner, after) = rest[1..].split_once(if open == '[' { ']' } else { open })?;
                let needs_quotes = inner.is_empty() || inner.contains('.') && platform != "bigquery";
                (if needs_quotes { &rest[..inner.len() + 2] } else { inner }, after)
            }
            _ => rest.split_at(rest.find('.').unwrap_or(rest.len())),
        };
        parts.push(part);
        if after.is_empty() {
            return Some(parts.join("."));
        }
        rest = after.strip_prefix('.')?;
    }
}

/// How many dots the name of a table has when it says which database it is in. `None` if it is no such name.
fn dots_with_database(table: NodeRef<'_>) -> Option<usize> {
    let platform = platform(table.namespace);
    let is_table = !NO_TABLES.contains(&platform) && !table.name.contains(['/', ':']);
    is_table.then(|| if NO_SCHEMAS.contains(&platform) { 1 } else { 2 })
}

/// The rest of a name that starts with its database. The namespace is a standard one.
pub(crate) fn without_database(table: NodeRef<'_>) -> Option<NodeRef<'_>> {
    let (database, name) = table.name.split_once('.')?;
    let is_whole = dots_with_database(table) == Some(table.name.matches('.').count());
    (is_whole && !DBT_TYPES.contains(&database)).then_some(NodeRef { name, ..table })
}

/// Whether a name is whole but for its database.
pub(crate) fn lacks_database(table: NodeRef<'_>) -> bool {
    dots_with_database(table) == Some(table.name.matches('.').count() + 1)
}

/// A name without slashes at its ends, but for the one that makes a file's path absolute.
fn trimmed<'a>(namespace: &str, name: &'a str) -> Cow<'a, str> {
    match (name.trim_matches('/'), platform(namespace)) {
        ("", _) => name.into(),
        (_, "file") => name.trim_end_matches('/').into(),
        (path, "hdfs" | "dbfs") => format!("/{path}").into(),
        (path, _) => path.into(),
    }
}

/// A name in lower case. A quoted part stays as it is, unless it means the same without the quotes.
pub(super) fn folded<'a>(namespace: &str, name: &'a str) -> Cow<'a, str> {
    if !name.contains(|it: char| it == '"' || it.is_uppercase()) {
        return name.into();
    } else if name.matches('"').count() % 2 == 1 {
        return name.to_lowercase().into();
    }
    let is_upper = UPPER_CASE.contains(&platform(namespace));
    let is_plain = |it: char| {
        matches!(it, '0'..='9' | '_' | '$') || if is_upper { it.is_uppercase() } else { it.is_lowercase() }
    };
    let part = |(position, part): (usize, &str)| {
        let needs_quotes = position % 2 == 1 && (part.is_empty() || !part.chars().all(is_plain));
        if needs_quotes { format!("\"{part}\"") } else { part.to_lowercase() }
    };
    name.split('"').enumerate().map(part).collect()
}

/// Where the `key=value` segments at the end of a path begin, with the slash before them. A last segment such as
/// `*.parquet` or `part-0001.parquet` goes with them.
pub(super) fn partition_start(namespace: &str, name: &str) -> Option<usize> {
    if !name.contains('=') || namespace.starts_with("http") {
        return None;
    }
    let is_key = |key: &str| {
        key.starts_with(|it: char| it.is_alphabetic() || it == '_')
            && key.chars().all(|it| it.is_alphanumeric() || matches!(it, '_' | '-' | '.'))
            && !KEYS_OF_TABLES.iter().any(|it| it.eq_ignore_ascii_case(key))
    };
    let mut table = name.trim_end_matches('/');
    if let Some((folder, last)) = table.rsplit_once('/')
        && (last.starts_with('*') || last.starts_with("part-"))
    {
        table = folder;
    }
    let mut start = None;
    while let Some((rest, segment)) = table.rsplit_once('/')
        && segment.split_once('=').is_some_and(|(key, _)| is_key(key))
    {
        table = rest.trim_end_matches('/');
        start = Some(table.len());
    }
    start.filter(|&start| start > 0)
}

/// Whether a job is named as a query is: by Trino, or by our readers of logs.
pub(super) fn names_a_query(name: &str) -> bool {
    let is_digest = |end: &str| end.len() == 12 && end.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_query_id(name)
        || (name.starts_with("write_") || name.starts_with("call_"))
            && name.rsplit('_').next().is_some_and(is_digest)
        || name.starts_with("replace ") && name.contains('/')
}

/// Whether a job's name has what may be the id of one query: a UUID, or a long number.
pub(crate) fn has_id(name: &str) -> bool {
    let longest = |fits: fn(&u8) -> bool| name.as_bytes().split(|byte| !fits(byte)).map(<[u8]>::len).max();
    longest(u8::is_ascii_digit) >= Some(8)
        || longest(|it| it.is_ascii_hexdigit() || b"-_".contains(it)) >= Some(32)
}

/// Whether a job's name has a query id of Trino's, such as `20261201_093000_00042_ab3de`.
fn is_query_id(name: &str) -> bool {
    const FORM: &[u8] = b"99999999_999999_99999_aaaaa";
    let fits = |(&byte, &form): (&u8, &u8)| match form {
        b'9' => byte.is_ascii_digit(),
        b'a' => byte.is_ascii_alphanumeric(),
        _ => byte == form,
    };
    name.as_bytes().windows(FORM.len()).any(|part| part.iter().zip(FORM).all(fits))
}

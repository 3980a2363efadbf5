//! What the rules make of a name. Of each kind the first rule that fits decides, and the standard ones come last.

use toml::Spanned;

use super::file::{Jobs, Naming, Overwrites, Rule};
use super::pattern::{fits, rewrite};
use super::standard;
use crate::model::{Kind, Node, NodeRef, Order, Partition};

/// A name that rules still change after this many rounds is taken never to settle.
const MAX_ROUNDS: usize = 16;

fn first<'r, R: Rule>(rules: &'r [Spanned<R>], names: &[NodeRef<'_>]) -> Option<&'r R> {
    rules.iter().map(Spanned::get_ref).find(|rule| {
        let [namespace, name] = rule.patterns();
        names.iter().any(|node| fits(name, node.name) && fits(namespace, node.namespace))
    })
}

impl Naming {
    /// The first of some rules that fits a dataset, as it is written or as the rules spell it.
    fn rule<'r, R: Rule>(&self, rules: &'r [Spanned<R>], dataset: NodeRef<'_>) -> Option<&'r R> {
        if rules.is_empty() {
            return None;
        }
        let spelled = self.spell(dataset);
        first(rules, &[dataset, spelled.as_ref().map_or(dataset, Node::as_ref)])
    }

    /// The table and the text of the partition, if the name is that of a partition.
    pub(crate) fn cut<'a>(&self, dataset: NodeRef<'a>) -> Option<(NodeRef<'a>, String)> {
        let name = dataset.name;
        let (start, text) = match self.rule(&self.tables.partition, dataset.dataset()) {
            Some(rule) => {
                let regex = &rule.suffix.0;
                let name = name.trim_end_matches('/');
                let found = regex.captures(name)?;
                let start = found.get(0)?.start();
                let keys = regex.capture_names().flatten();
                let named = Partition::text_of(keys.filter_map(|key| Some((key, found.name(key)?.as_str()))));
                let unnamed = || name[start..].trim_start_matches(['/', '_', '-', '.', '$']).into();
                (start, if named.is_empty() { unnamed() } else { named })
            }
            None if self.has_standard() => {
                let start = standard::partition_start(dataset.namespace, name)?;
                (start, name[start..].trim_matches('/').into())
            }
            None => return None,
        };
        (start > 0 && !text.is_empty()).then(|| (NodeRef { name: &name[..start], ..dataset }, text))
    }

    /// The text of the partition that a name stands for, as it is written or once it is renamed.
    pub(crate) fn partition(&self, dataset: NodeRef<'_>) -> Option<String> {
        match self.cut(dataset) {
            Some((_, text)) => Some(text),
            None if self.tables.rename.is_empty() => None,
            None => Some(self.cut(self.spell(dataset)?.as_ref())?.1),
        }
    }

    /// Whether a rule says in so many words that a name has no partition in it.
    pub(crate) fn keeps_whole(&self, dataset: NodeRef<'_>) -> bool {
        self.rule(&self.tables.partition, dataset).is_some() && self.cut(dataset).is_none()
    }

    /// A namespace as the rules spell it for a table that none of them singles out.
    pub(crate) fn namespace(&self, namespace: &str) -> String {
        self.canonical(NodeRef::new(Kind::Dataset, namespace, "_"))
            .as_ref()
            .map_or(namespace, Node::namespace)
            .into()
    }

    /// A dataset or a column, without the partition in its name.
    pub(crate) fn table<'a>(&self, node: NodeRef<'a>) -> NodeRef<'a> {
        if node.kind == Kind::Job { node } else { self.cut(node).map_or(node, |(table, _)| table) }
    }

    /// The one name for all that mean the same table as this, or a partition of it. `None` if it is that itself.
    pub(crate) fn canonical(&self, dataset: NodeRef<'_>) -> Option<Node> {
        let table = self.settle(dataset, |node| self.round(self.table(node)))?;
        (table.as_ref() != dataset).then_some(table)
    }

    /// The [canonical](Self::canonical) name, which may be the dataset's own.
    pub(crate) fn spelled(&self, dataset: NodeRef<'_>) -> Node {
        self.canonical(dataset).unwrap_or_else(|| dataset.to_node())
    }

    /// Whether a dataset is listed by its [canonical](Self::canonical) name even if no other spelling of it is known.
    /// Otherwise it keeps the name that it was sent with until one is.
    pub(crate) fn insists(&self, dataset: NodeRef<'_>) -> bool {
        self.asks_for_standard()
            || self.cut(dataset).is_some()
            || self.rewrites() && self.canonical(dataset) != Self::standard().canonical(dataset)
    }

    /// The same for the case of its columns.
    pub(crate) fn insists_on_case(&self, dataset: NodeRef<'_>) -> bool {
        self.asks_for_standard() || self.rule(&self.tables.case, dataset).is_some()
    }

    /// Whether the rules change a name without end, or into one that is not valid. They then leave it as it is.
    pub(crate) fn is_endless(&self, dataset: NodeRef<'_>) -> bool {
        !self.tables.rename.is_empty() && self.spell(dataset).is_none()
    }

    fn spell(&self, dataset: NodeRef<'_>) -> Option<Node> {
        self.settle(dataset, |node| self.round(node))
    }

    fn settle(&self, dataset: NodeRef<'_>, round: impl Fn(NodeRef<'_>) -> Node) -> Option<Node> {
        let mut node = dataset.to_node();
        for _ in 0..MAX_ROUNDS {
            let next = round(node.as_ref());
            if next == node {
                return Some(node);
            }
            next.as_ref().validate().ok()?;
            node = next;
        }
        None
    }

    /// A rename that fits the name as it is written, or else the standard spelling and the case.
    fn round(&self, dataset: NodeRef<'_>) -> Node {
        let NodeRef { namespace, name, .. } = dataset;
        let renamed = first(&self.tables.rename, &[dataset]).map(|rule| {
            let [of_namespace, of_name] = rule.patterns();
            Node::dataset(
                rule.to_namespace
                    .as_ref()
                    .map_or_else(|| namespace.into(), |it| rewrite(of_namespace, namespace, it)),
                rule.to_name.as_ref().map_or_else(|| name.into(), |it| rewrite(of_name, name, it)),
            )
        });
        renamed.filter(|it| it.as_ref() != dataset).unwrap_or_else(|| {
            let namespace =
                if self.has_standard() { standard::standard_namespace(namespace) } else { namespace.into() };
            let name = if self.has_standard() { standard::plain(&namespace, name) } else { name.into() };
            let ignores_case =
                self.ignores_case_of(&[NodeRef { namespace: &namespace, name: &name, ..dataset }, dataset]);
            Node::dataset(
                &namespace,
                if ignores_case { standard::folded(&namespace, &name) } else { name.as_ref().into() },
            )
        })
    }

    /// The first of the `spellings` has a standard namespace.
    fn ignores_case_of(&self, spellings: &[NodeRef<'_>; 2]) -> bool {
        let by_platform =
            || self.has_standard() && standard::ignores_case(spellings[0].namespace) == Some(true);
        first(&self.tables.case, spellings).map_or_else(by_platform, |rule| rule.ignore)
    }

    /// Whether the case of a dataset's columns does not matter.
    pub(crate) fn ignores_case(&self, dataset: NodeRef<'_>) -> bool {
        (self.has_standard() || !self.tables.case.is_empty())
            && self.spell(dataset).is_some_and(|spelled| self.ignores_case_of(&[spelled.as_ref(), dataset]))
    }

    /// Whether a rule says in so many words that case matters.
    pub(crate) fn minds_case(&self, dataset: NodeRef<'_>) -> bool {
        self.rule(&self.tables.case, dataset).is_some_and(|rule| !rule.ignore)
    }

    pub(crate) fn overwrites(&self, dataset: NodeRef<'_>) -> Option<Overwrites> {
        self.rule(&self.tables.overwrites, dataset).map(|rule| rule.are)
    }

    /// The lines of the rules that fit none of these names.
    pub(crate) fn idle_lines(&self, names: &[NodeRef<'_>]) -> Vec<usize> {
        fn idle<R: Rule>(rules: &[Spanned<R>], names: &[NodeRef<'_>]) -> Vec<usize> {
            rules
                .chunks(1)
                .filter(|rule| first(rule, names).is_none())
                .map(|rule| rule[0].span().start)
                .collect()
        }
        let (jobs, datasets): (Vec<NodeRef<'_>>, Vec<_>) = names.iter().partition(|it| it.kind == Kind::Job);
        let tables = &self.tables;
        let mut places = [
            idle(&tables.rename, &datasets),
            idle(&tables.case, &datasets),
            idle(&tables.partition, &datasets),
            idle(&tables.overwrites, &datasets),
            idle(&tables.jobs, &jobs),
        ]
        .concat();
        places.order();
        let breaks = Vec::from_iter(self.as_str().match_indices('\n').map(|it| it.0));
        places.into_iter().map(|place| breaks.partition_point(|&it| it < place) + 1).collect()
    }

    /// A name that all datasets share which the rules may take for one table, whatever else a store holds.
    ///
    /// With [`may_be_one_off`](Self::may_be_one_off), it tells what must stay together when events are spread over
    /// several stores.
    ///
    /// ```
    /// use lineagedb::{Naming, Node};
    ///
    /// let family = |name| Naming::default().family(&Node::dataset("snowflake://acme", name));
    /// assert_eq!(family("SHOP.RAW.ORDERS"), family("raw.orders"));
    /// assert_ne!(family("raw.orders"), family("marts.orders"));
    /// ```
    pub fn family(&self, dataset: &Node) -> Node {
        let table = self.spelled(dataset.as_ref());
        let short = if self.has_standard() { standard::without_database(table.as_ref()) } else { None };
        short.unwrap_or(table.as_ref()).to_node()
    }

    /// Whether a job may be one query, which then ends the edges of earlier ones into its table.
    pub fn may_be_one_off(&self, job: &Node) -> bool {
        self.jobs(job.as_ref()).map_or_else(|| standard::has_id(job.name()), |are| are == Jobs::OneOff)
    }

    /// What a rule says of a job, if one does.
    pub(crate) fn jobs(&self, job: NodeRef<'_>) -> Option<Jobs> {
        let by_name = || (self.has_standard() && standard::names_a_query(job.name)).then_some(Jobs::OneOff);
        first(&self.tables.jobs, &[job]).map(|rule| rule.are).or_else(by_name)
    }
}

/// What the name of the source starts with that claims the flows of one-off jobs into a table.
pub(crate) const QUERIES_INTO: &str = "queries into ";

/// The same for the edges from a table's partitions.
pub(crate) const PARTITIONS_OF: &str = "partitions of ";

/// The job that stands in the graph for the flows of `job` into `table`.
pub(crate) fn identity(job: &Node, table: &Node) -> Node {
    Node::job(job.namespace(), format!("{}[{table}]", job.name()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(rules: &str, namespace: &str, name: &str) -> String {
        let (rules, node): (Naming, _) = (rules.parse().unwrap(), Node::dataset(namespace, name));
        let table = rules.spelled(node.as_ref());
        assert_eq!(rules.canonical(table.as_ref()), None);
        let partition = rules.cut(node.as_ref()).map(|it| format!(" [{}]", it.1));
        format!("{} {}{}", table.namespace(), table.name(), partition.unwrap_or_default())
    }

    #[test]
    fn the_standard_rules_join_spellings_and_nothing_else() {
        for (namespace, name, expected) in [
            ("jdbc:postgresql://DB", "Shop.Orders", "postgres://db:5432 shop.orders"),
            ("postgres://db:5433", r#""shop"."Orders""#, r#"postgres://db:5433 shop."Orders""#),
            ("snowflake://acme", r#""DB".RAW."orders""#, r#"snowflake://acme db.raw."orders""#),
            ("mysql://db", "shop.Orders", "mysql://db:3306 shop.Orders"),
            ("s3a://lake/", "/Events/dt=1/hour=2/*.parquet", "s3://lake Events [dt=1/hour=2/*.parquet]"),
            ("s3://lake", "raw/table=orders/dt=1/", "s3://lake raw/table=orders [dt=1]"),
            ("s3://lake", "dt=1", "s3://lake dt=1"),
            ("file://", "/data/orders/", "file /data/orders"),
            ("https://api", "orders/id=1", "https://api orders/id=1"),
            ("sqlserver://db", "[Shop].dbo.[Order Lines]", "mssql://db:1433 shop.dbo.order lines"),
            ("trino://db", r#"hive."Raw"."a.b""#, r#"trino://db hive.raw."a.b""#),
            ("bigquery", "`acme.raw.Orders`", "bigquery acme.raw.Orders"),
            ("mysql://db", "`shop`.`Orders`", "mysql://db:3306 shop.Orders"),
            ("sqlmesh", r#""wh"."ml"."Scores""#, "sqlmesh wh.ml.Scores"),
            ("s3://lake", "[old].csv", "s3://lake [old].csv"),
        ] {
            assert_eq!(listed("standard = true", namespace, name), expected);
        }
    }

    #[test]
    fn written_rules_come_before_the_standard_ones() {
        let rules = r#"
            standard = true
            rename = [
                { namespace = "pg-*", to_namespace = "postgres://$1" },
                { namespace = "postgres://*", pattern = '[^.]+\.[^.]+', to_name = "shop.$0" },
                { namespace = "loop", name = "*", to_name = "x$1" },
            ]
            case = [{ namespace = "snowflake://exact", ignore = false }]
            partition = [{ namespace = "bigquery", suffix = '_(?<day>\d{8})' }, { name = "kept/*", suffix = "" }]
        "#;
        assert_eq!(listed(rules, "pg-main", "Raw.Orders"), "postgres://main:5432 shop.raw.orders");
        assert_eq!(listed(rules, "snowflake://exact", "Orders"), "snowflake://exact Orders");
        assert_eq!(listed(rules, "bigquery", "ga.events_20261201"), "bigquery ga.events [day=20261201]");
        assert_eq!(listed(rules, "s3://lake", "kept/dt=1"), "s3://lake kept/dt=1");
        assert_eq!(listed(rules, "loop", "orders"), "loop orders");
    }

    #[test]
    fn a_fault_is_named_with_its_line() {
        for (rule, fault) in [
            ("[[rename]]\nname = 'a'", "line 3: a rename has neither"),
            ("[[rename]]\nname = 'a*'\nto_name = '$1_old'", "line 3: the pattern has no group \"1_old\""),
            ("[[rename]]\nto_name = 'a'", "line 3: to_name would make all tables one"),
            ("[[case]]\nname = 'a'\npattern = 'a'\nignore = true", "line 3: a rule has both"),
            ("[[case]]\nnamspace = 'a'\nignore = true", "line 4"),
            ("[[partition]]\nsuffix = 'a)(b'", "line 4"),
            ("[[jobs]]\nare = 'odd'", "line 4"),
        ] {
            let error = format!("standard = true\n\n{rule}").parse::<Naming>().unwrap_err().to_string();
            assert!(error.contains(fault), "{error}");
        }
    }
}

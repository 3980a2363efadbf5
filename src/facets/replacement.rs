//! Whether a completed write left anything of what its table held before.
//!
//! Producers say CREATE for appends and OVERWRITE for one partition, so the lifecycle alone does not tell.

use std::cell::LazyCell;

use super::json::{is, text};
use super::profile::Profile;
use crate::model::{Extent, Facet, Lifecycle, Meaning};
use crate::naming::Overwrites;

/// What a completed write did to the old rows, with the reason to think so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effect {
    Replaces(&'static str),
    /// It seems to replace them. The reason is that for doubt.
    Presumed(&'static str),
    Keeps(&'static str),
}

const OVERWROTE_PARTITION: Effect = Effect::Replaces("it overwrote the partition");

/// Spark's commands that write some rows or partitions, as they stand in a job's name but without underscores.
const PARTIAL_COMMANDS: [&str; 11] = [
    "overwritepartitions",
    "overwritebyexpression",
    "replacedata",
    "replaceicebergdata",
    "writedelta",
    "writeicebergdelta",
    "mergeinto",
    "updatetable",
    "updatecommand",
    "deletefrom",
    "deletecommand",
];

/// One run's write of one table, or of one partition.
pub(crate) struct Write<'a> {
    pub job: &'a str,
    pub producer: &'a str,
    /// The facets of the run, and those of its job.
    pub run: [&'a [Facet]; 2],
    pub has_inputs: bool,
    pub output: &'a [Facet],
    pub lifecycle: Option<Lifecycle>,
    pub extent: Extent,
    /// What dbt had said of the table by then.
    pub table: Profile<'a>,
    /// Whether any run has named one of its partitions.
    pub is_partitioned: bool,
    /// What a naming rule says of the table's overwrites.
    pub rule: Option<Overwrites>,
}

impl Write<'_> {
    pub fn effect(&self) -> Effect {
        let (output, run) = (self.output, Profile::new(self.run.into_iter().flatten()));
        if self.extent != Extent::Listed && output.iter().any(|facet| facet.name() == "subset") {
            return Effect::Keeps("it names only a part of the table");
        } else if output.iter().any(|facet| matches!(facet.meaning(), Meaning::RenamedFrom(_))) {
            return Effect::Replaces("it gave this name to another table");
        }
        let (is_spark, sql, is_whole) =
            (self.is_of_spark(&run), LazyCell::new(|| Sql::of(&run)), self.extent == Extent::Table);
        match (self.lifecycle, self.of_dbt(&run).filter(|_| !is_spark)) {
            (Some(Lifecycle::Overwrite), _) if is_whole && self.rule == Some(Overwrites::Whole) => {
                Effect::Replaces("a naming rule says that its overwrites are whole")
            }
            (Some(Lifecycle::Overwrite), _) if is_whole && self.rule == Some(Overwrites::Partial) => {
                Effect::Keeps("a naming rule says that its overwrites are partial")
            }
            (_, Some(effect @ Effect::Replaces(_))) => effect,
            (Some(Lifecycle::Create), _) if is_spark => Effect::Keeps("Spark says CREATE for appends too"),
            (Some(Lifecycle::Create), None | Some(Effect::Keeps(_))) if !self.has_inputs => {
                Effect::Keeps("a CREATE that reads nothing may have found the table there")
            }
            (Some(Lifecycle::Create), _) if sql.has(&["table", "if", "not", "exists"]) => {
                Effect::Keeps("CREATE TABLE IF NOT EXISTS may have found the table there")
            }
            (Some(Lifecycle::Create), _) => Effect::Replaces("it created the table"),
            (Some(Lifecycle::Overwrite | Lifecycle::Truncate), _) if is_spark => self.of_spark(&run, &sql),
            (Some(Lifecycle::Overwrite | Lifecycle::Truncate), _)
                if sql.changes_some_rows() || is_whole && sql.names_a_part() =>
            {
                Effect::Keeps("its SQL writes only a part")
            }
            (Some(Lifecycle::Overwrite | Lifecycle::Truncate), _) if !is_whole => OVERWROTE_PARTITION,
            (Some(Lifecycle::Overwrite), _) => Effect::Replaces("it overwrote the table"),
            (Some(Lifecycle::Truncate), _) => Effect::Replaces("it emptied the table"),
            (_, effect) => effect.unwrap_or(Effect::Keeps("it does not say that it overwrites")),
        }
    }

    /// `processing_engine` does not count, as dbt and Airflow name Spark there too.
    fn is_of_spark(&self, run: &Profile<'_>) -> bool {
        is(&run.facet("jobType")["integration"], "SPARK")
            || self.producer.contains("integration/spark")
            || self.run[0].iter().any(|facet| facet.name().starts_with("spark"))
    }

    /// `None` unless it is known how dbt builds the table.
    fn of_dbt(&self, run: &Profile<'_>) -> Option<Effect> {
        let own = Profile::new(self.output.iter().filter(|facet| facet.name() == "dbt_model"));
        let (sent, node) = (&own.facet("dbt_model")["config"], self.table.facet(Profile::DBT));
        let configs = [sent, node, &self.table.facet("dbt_model")["config"]];
        let is_protected = configs
            .iter()
            .any(|it| it["full_refresh"] == false || it["incremental"]["full_refresh"] == false);
        let is_refresh = run.facet("dbt_run")["full_refresh"] == true && !is_protected;
        let is_snapshot = is(&run.facet("jobType")["jobType"], "SNAPSHOT");
        let reason = match configs.into_iter().find_map(|it| text(&it["materialized"])).as_deref() {
            Some("table") if node["reads_itself"] == true => {
                return Some(Effect::Keeps("its model reads its own table"));
            }
            Some("table" | "seed") => "dbt builds the table anew in each run",
            Some("incremental") | None if is_refresh && !is_snapshot => "it was a full refresh",
            Some("incremental") if !is_protected => {
                return Some(Effect::Keeps("it is incremental, and this was no full refresh"));
            }
            Some("incremental" | "snapshot") => {
                return Some(Effect::Keeps("dbt never builds it anew; mend it by hand, and call it clean"));
            }
            _ => return None,
        };
        let is_disputed =
            sent.is_null() && self.table.builds().any(|it| it["materialized"] != node["materialized"]);
        Some(match self.may_be_of_dbt(run) {
            true if is_disputed && !is_refresh => {
                Effect::Presumed("another dbt project builds the table in another way")
            }
            true => Effect::Replaces(reason),
            false => Effect::Presumed("only dbt's own runs are known to build the table anew"),
        })
    }

    /// Early versions of each producer send no `jobType`.
    fn may_be_of_dbt(&self, run: &Profile<'_>) -> bool {
        let integration = &run.facet("jobType")["integration"];
        let is_other = ["airflow", "flink", "hive", "trino"].iter().any(|it| self.producer.contains(it));
        integration.is_null() && !is_other || is(integration, "DBT") || !run.facet("dbt_run").is_null()
    }

    fn of_spark(&self, run: &Profile<'_>, sql: &Sql) -> Effect {
        // The name is the application's, the command's and the table's, with dots between.
        let command = self.job.split_once('.').map_or(self.job, |(_, rest)| rest);
        let command = command.to_lowercase().replace(['_', '-', ' '], "");
        let properties = run.facet("spark_properties")["properties"].as_object();
        let mut modes =
            properties.into_iter().flatten().filter(|(key, _)| key.ends_with("partitionOverwriteMode"));
        let is_listed = self.extent == Extent::Listed;
        if is_listed && command.contains("overwritepartitions") {
            OVERWROTE_PARTITION
        } else if PARTIAL_COMMANDS.iter().any(|it| command.contains(it)) {
            Effect::Keeps("that command of Spark's overwrites only some rows")
        } else if command.split('.').any(|it| it.trim_end_matches("asselect").ends_with("replacetable")) {
            Effect::Replaces("it replaced the table")
        } else if !is_listed && modes.any(|(_, mode)| is(mode, "dynamic")) {
            Effect::Keeps("Spark was set to overwrite only the partitions that it wrote")
        } else if self.extent != Extent::Table && !sql.changes_some_rows() {
            OVERWROTE_PARTITION
        } else if self.is_partitioned && self.extent == Extent::Table {
            Effect::Keeps("the table has partitions, and Spark says OVERWRITE for one too")
        } else if sql.changes_some_rows() || sql.names_a_part() {
            Effect::Keeps("its SQL writes only a part")
        } else {
            Effect::Presumed("Spark says OVERWRITE for one partition too")
        }
    }
}

/// The words and signs of a run's SQL, in lower case, each between spaces.
///
/// Only lines that are all comment are left out. Dialects differ in their quotes, and a mistake there could hide a
/// statement.
struct Sql(String);

impl Sql {
    fn of(run: &Profile<'_>) -> Self {
        let sql = text(&run.facet("sql")["query"]).unwrap_or_default().to_lowercase();
        let is_sign = |it: char| !it.is_alphanumeric() && !"_.$".contains(it);
        let lines = sql.lines().filter(|line| !line.trim_start().starts_with("--"));
        let words = lines.flat_map(|line| line.split_inclusive(is_sign)).flat_map(|piece| {
            let (word, sign) = piece.split_at(piece.trim_end_matches(is_sign).len());
            [word, sign.trim()]
        });
        let spaced = words.filter(|it| !it.is_empty()).flat_map(|it| [it, " "]);
        Self([" "].into_iter().chain(spaced).collect())
    }

    fn has(&self, words: &[&str]) -> bool {
        self.0.contains(&format!(" {} ", words.join(" ")))
    }

    /// A window's `PARTITION BY` is no such thing.
    fn names_a_part(&self) -> bool {
        self.has(&["partition", "("])
    }

    /// Wherever the verb stands, as a script may have many statements and an INSERT may update.
    fn changes_some_rows(&self) -> bool {
        const CLAUSES: [(&str, &str); 5] = [
            ("merge", "into"),
            ("merge", "using"),
            ("update", "set"),
            ("delete", "from"),
            ("delete", "where"),
        ];
        let has_clause = |(verb, clause): &(&str, &str)| {
            let verb = format!(" {verb} ");
            let mut rests = self.0.match_indices(&verb).map(|(at, _)| &self.0[at + verb.len() - 1..]);
            rests
                .find(|rest| !rest.starts_with(" ' "))
                .is_some_and(|rest| rest.contains(&format!(" {clause} ")))
        };
        self.has(&["replace", "where"]) || CLAUSES.iter().any(has_clause)
    }
}

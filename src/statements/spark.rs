//! Spark says CREATE for appends too, and OVERWRITE for one partition or a few rows.

use super::{Effect, OVERWROTE_PARTITION, Report, replaces};
use crate::facets::{Profile, is};
use crate::model::{Extent, Lifecycle};
use crate::sql::Fill;

/// The commands that write some rows or partitions, as they stand in a job's name but without underscores.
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

impl Report<'_> {
    /// `processing_engine` does not count, as dbt and Airflow name Spark there too.
    pub(super) fn is_of_spark(&self, run: &Profile<'_>) -> bool {
        is(&run.facet("jobType")["integration"], "SPARK")
            || self.producer.contains("integration/spark")
            || self.run[0].iter().any(|facet| facet.name().starts_with("spark"))
    }

    /// A job's name is the application's, the command's and the table's, with dots between.
    fn command(&self) -> String {
        let command = self.job.split_once('.').map_or(self.job, |(_, rest)| rest);
        command.to_lowercase().replace(['_', '-', ' '], "")
    }

    /// What makes an overwrite partial, whatever its SQL says.
    pub(super) fn spark_denies(&self, run: &Profile<'_>) -> Option<Effect> {
        let command = self.command();
        let is_listed = self.extent == Extent::Listed;
        let properties = run.facet("spark_properties")["properties"].as_object();
        let mut modes =
            properties.into_iter().flatten().filter(|(key, _)| key.ends_with("partitionOverwriteMode"));
        let overwrites = self
            .sql
            .map_or(self.says_overwrite(), |it| matches!(it.fill, Fill::Overwrite | Fill::Partitions));
        if !overwrites {
            None
        } else if is_listed && command.contains("overwritepartitions") {
            Some(OVERWROTE_PARTITION)
        } else if PARTIAL_COMMANDS.iter().any(|it| command.contains(it)) {
            Some(Effect::Unknown("that command of Spark's overwrites only some rows"))
        } else {
            let is_dynamic =
                !is_listed && !self.replaces_table() && modes.any(|(_, mode)| is(mode, "dynamic"));
            is_dynamic
                .then_some(Effect::Unknown("Spark was set to overwrite only the partitions that it wrote"))
        }
    }

    fn replaces_table(&self) -> bool {
        self.command().split('.').any(|it| it.trim_end_matches("asselect").ends_with("replacetable"))
    }

    pub(super) fn by_spark(&self) -> Option<Effect> {
        match self.lifecycle()? {
            Lifecycle::Create => Some(Effect::Unknown("Spark says CREATE for appends too")),
            _ if !self.says_overwrite() => None,
            _ if self.replaces_table() => Some(replaces("it replaced the table")),
            _ if self.extent != Extent::Table => Some(OVERWROTE_PARTITION),
            _ => Some(Effect::Unknown("Spark says OVERWRITE for one partition too")),
        }
    }
}

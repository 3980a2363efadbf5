//! dbt's materializations.

use serde_json::Value;

use super::{Effect, Report, replaces};
use crate::facets::{Profile, is, text};

impl Report<'_> {
    /// `None` unless it is known how dbt builds the table, and the run is one of dbt's or says nothing itself.
    pub(super) fn by_dbt(&self, run: &Profile<'_>) -> Option<Effect> {
        let own = Profile::new(self.output.iter().filter(|facet| facet.name() == "dbt_model"));
        let sent = &own.facet("dbt_model")["config"];
        let node = self.table.facet(Profile::DBT);
        let configs = [sent, node, &self.table.facet("dbt_model")["config"]];
        let is_protected = configs
            .iter()
            .any(|it| it["full_refresh"] == false || it["incremental"]["full_refresh"] == false);
        let is_refresh = run.facet("dbt_run")["full_refresh"] == true && !is_protected;
        let is_snapshot = is(&run.facet("jobType")["jobType"], "SNAPSHOT");
        let effect = match configs.into_iter().find_map(|it| text(&it["materialized"])).as_deref() {
            Some("table") if node["reads_itself"] == true => Effect::Unknown("its model reads its own table"),
            Some("table" | "seed") => replaces("dbt builds the table anew in each run"),
            Some("materialized_view") => replaces("dbt refreshes it in each run"),
            Some("incremental" | "dynamic_table" | "streaming_table") | None
                if is_refresh && !is_snapshot =>
            {
                replaces("it was a full refresh")
            }
            Some("incremental") if only_appends(sent, node) => Effect::Keeps("its model only adds rows"),
            Some("incremental") if !is_protected => {
                Effect::Unknown("it is incremental, and this was no full refresh")
            }
            Some("incremental") => {
                Effect::Unknown("dbt never builds it anew; mend it by hand, and call it clean")
            }
            Some("snapshot") => Effect::Keeps("dbt never builds it anew; mend it by hand, and call it clean"),
            _ => return None,
        };
        let is_disputed =
            sent.is_null() && self.table.builds().any(|it| it["materialized"] != node["materialized"]);
        if self.sql.is_some_and(|it| it.is_sure) || !effect.replaces() && self.lifecycle().is_some() {
            None
        } else if !self.may_be_of_dbt(run) {
            self.lifecycle()
                .is_none()
                .then_some(Effect::Unknown("only dbt's own runs are known to build it so"))
        } else if is_disputed && !is_refresh {
            Some(Effect::Unknown("another dbt project builds the table in another way"))
        } else {
            Some(effect)
        }
    }

    /// Early versions of each producer send no `jobType`.
    fn may_be_of_dbt(&self, run: &Profile<'_>) -> bool {
        let integration = &run.facet("jobType")["integration"];
        let is_other = ["airflow", "flink", "hive", "trino"].iter().any(|it| self.producer.contains(it));
        integration.is_null() && !is_other || is(integration, "DBT") || !run.facet("dbt_run").is_null()
    }
}

/// With no key, every strategy that does not go by partitions adds its rows. An event's word comes before a manifest's.
fn only_appends(sent: &Value, node: &Value) -> bool {
    let (settings, strategy) = match &sent["incremental"] {
        settings @ Value::Object(_) => (settings, "strategy"),
        _ => (&node["config"], "incremental_strategy"),
    };
    match text(&settings[strategy]).as_deref() {
        Some("append") => true,
        None | Some("merge" | "delete+insert" | "default") => {
            settings.is_object() && settings["unique_key"].is_null()
        }
        Some(_) => false,
    }
}

//! One write, by the word of a rule, of its SQL, or of its event.

use super::{Effect, OVERWROTE_PARTITION, replaces};
use crate::facets::Profile;
use crate::model::{Extent, Facet, Lifecycle, Meaning};
use crate::naming::Overwrites;
use crate::sql::{Fill, Scripted};

/// One run's write of one table, or of one partition.
pub(crate) struct Report<'a> {
    pub job: &'a str,
    pub producer: &'a str,
    /// The facets of the run, and those of its job.
    pub run: [&'a [Facet]; 2],
    pub has_inputs: bool,
    pub output: &'a [Facet],
    pub extent: Extent,
    /// What the run's SQL does to the table, if it says.
    pub sql: Option<&'a Scripted>,
    /// What dbt had said of the table by then.
    pub table: Profile<'a>,
    /// Whether any run has named one of its partitions.
    pub is_partitioned: bool,
    /// What a naming rule says of the table's overwrites.
    pub rule: Option<Overwrites>,
}

impl Report<'_> {
    pub fn effect(&self) -> Effect {
        let run = Profile::new(self.run.into_iter().flatten());
        let is_spark = self.is_of_spark(&run);
        self.by_form()
            .or_else(|| self.by_rule())
            .or_else(|| if is_spark { self.spark_denies(&run) } else { self.by_dbt(&run) })
            .or_else(|| self.by_sql())
            .or_else(|| if is_spark { self.by_spark() } else { None })
            .unwrap_or_else(|| self.by_lifecycle())
    }

    pub(super) fn lifecycle(&self) -> Option<Lifecycle> {
        self.output.iter().find_map(|facet| facet.meaning().lifecycle())
    }

    pub(super) fn says_overwrite(&self) -> bool {
        matches!(self.lifecycle(), Some(Lifecycle::Overwrite | Lifecycle::Truncate))
    }

    fn by_form(&self) -> Option<Effect> {
        if self.extent != Extent::Listed && self.output.iter().any(|facet| facet.name() == "subset") {
            return Some(Effect::Unknown("it names only a part of the table"));
        }
        let is_rename = self.output.iter().any(|facet| matches!(facet.meaning(), Meaning::RenamedFrom(_)));
        let may_do_nothing = self.sql.is_some_and(|it| it.fill == Fill::IfAbsent);
        (is_rename && !may_do_nothing).then_some(replaces("it gave this name to another table"))
    }

    fn by_rule(&self) -> Option<Effect> {
        let overwrites = self.lifecycle() == Some(Lifecycle::Overwrite)
            || self.sql.is_some_and(|it| it.fill == Fill::Overwrite);
        if !overwrites || self.extent != Extent::Table {
            return None;
        }
        Some(match self.rule? {
            Overwrites::Whole => replaces("a naming rule says that its overwrites are whole"),
            Overwrites::Partial => Effect::Unknown("a naming rule says that its overwrites are partial"),
        })
    }

    fn by_sql(&self) -> Option<Effect> {
        let sql = self.sql?;
        Some(match sql.fill {
            _ if !sql.is_sure || sql.is_blind => Effect::Unknown("not all that its SQL did is known"),
            Fill::Whole => replaces("its SQL empties or replaces the table"),
            Fill::Refresh => replaces("it refreshed the table"),
            Fill::Overwrite | Fill::Partitions if self.extent != Extent::Table => OVERWROTE_PARTITION,
            Fill::Overwrite if self.is_partitioned => {
                Effect::Unknown("the table has partitions, and it may have overwritten one")
            }
            Fill::Overwrite => replaces("its SQL overwrites the table"),
            Fill::Partitions => Effect::Unknown("its SQL writes only a part"),
            Fill::IfAbsent => Effect::Keeps("its SQL does nothing to a table that is there"),
            Fill::Adds if !self.says_overwrite() => Effect::Keeps("its SQL only adds rows"),
            Fill::Adds | Fill::Changes => Effect::Unknown("its SQL changes only some rows"),
        })
    }

    fn by_lifecycle(&self) -> Effect {
        match self.lifecycle() {
            Some(Lifecycle::Create) if !self.has_inputs => {
                Effect::Unknown("a CREATE that reads nothing may have found the table there")
            }
            Some(Lifecycle::Create) => replaces("it created the table"),
            _ if self.says_overwrite() && self.extent != Extent::Table => OVERWROTE_PARTITION,
            Some(Lifecycle::Overwrite) => replaces("it overwrote the table"),
            Some(Lifecycle::Truncate) => replaces("it emptied the table"),
            _ => Effect::Unknown("it does not say that it overwrites"),
        }
    }
}

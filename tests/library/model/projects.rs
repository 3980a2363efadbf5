//! Which manifests stand, which jobs they settle, and which of their aliases count.

use std::collections::{BTreeMap, BTreeSet};

use super::accounts::Account;
use super::aliases::{NameType, Symlink};
use super::dbt::{Id, Manifest};
use super::facts::{Fact, Name};
use super::statement::Statement;

/// Those that were not taken back after they were loaded. This is the one rule in which order counts.
pub fn standing(facts: &[Fact]) -> Vec<&Manifest> {
    let mut manifests = Vec::new();
    for fact in facts {
        match fact {
            Fact::Manifest(manifest) => manifests.push(manifest),
            Fact::Unload(unload) => manifests.retain(|manifest| !unload.takes(manifest)),
            _ => {}
        }
    }
    manifests
}

/// The names in the manifests that were taken back.
pub fn unloaded(facts: &[Fact]) -> Vec<Name> {
    let is_taken = |at: usize| standing(&facts[at..]).len() == standing(&facts[at + 1..]).len();
    let taken =
        facts.iter().enumerate().filter(|&(at, fact)| matches!(fact, Fact::Manifest(_)) && is_taken(at));
    taken.flat_map(|(_, fact)| fact.names()).collect()
}

/// Each name that manifests give to one table only, unless it is that table's own.
pub fn aliases(facts: &[Fact]) -> Vec<Symlink> {
    let given = BTreeSet::from_iter(standing(facts).into_iter().flat_map(Manifest::given_names));
    let is_clear = |name| given.iter().filter(|it| it.0 == name).count() == 1;
    let aliases = given.iter().filter(|&&(name, table)| name != table && is_clear(name));
    aliases.map(|&(dataset, other)| Symlink { dataset, other, other_type: NameType::Table }).collect()
}

/// What a job's events with a `dbt_node` facet say.
#[derive(Default)]
struct DbtJob {
    ids: Vec<Id>,
    said: Statement,
}

impl DbtJob {
    fn is_of(&self, manifest: &Manifest) -> bool {
        let (read, written) = (self.said.read(), self.said.written());
        if written.is_empty() {
            self.inputs(manifest).iter().any(|name| read.contains(name))
        } else {
            self.ids.iter().any(|&id| manifest.own_names(id).first().is_some_and(|it| written.contains(it)))
        }
    }

    fn inputs(&self, manifest: &Manifest) -> Vec<Name> {
        self.ids.iter().flat_map(|&id| [manifest.own_names(id), manifest.parents_of(id)].concat()).collect()
    }

    fn outputs(&self, manifest: &Manifest) -> Vec<Name> {
        self.ids.iter().flat_map(|&id| manifest.own_names(id)).collect()
    }
}

/// Each manifest, as a run of each job that is its project's by then.
pub fn accounts(facts: &[Fact]) -> Vec<Account> {
    let (manifests, mut jobs) = (standing(facts), BTreeMap::<_, DbtJob>::new());
    for report in facts.iter().filter_map(Fact::report) {
        let Some(id) = report.facets.dbt_node else { continue };
        let job = jobs.entry(report.job).or_default();
        job.ids.push(id);
        job.said.add(report);
    }
    let mut accounts = Vec::new();
    for (&name, job) in &jobs {
        for &Manifest { project, at, .. } in &manifests {
            let so_far = || manifests.iter().filter(|it| it.project == *project && it.at <= *at);
            if so_far().any(|it| job.is_of(it)) {
                let tied = || so_far().filter(|it| it.at == *at);
                let inputs = Vec::from_iter(tied().flat_map(|it| job.inputs(it)));
                let outputs = Vec::from_iter(tied().flat_map(|it| job.outputs(it)));
                accounts.push(Account::instant(name, *at, &inputs, &outputs));
            }
        }
    }
    accounts
}

//! What a compaction comes to, once its request meets what the store has been told before.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::policy::{Archive, Retention};
use crate::model::{Keep, Kind, NodeId, Note, NoteCode, RetentionPolicy, Time};
use crate::query::Snapshot;
use crate::storage::Horizons;
use crate::{Error, ErrorKind, Result};

pub(super) struct Resolved {
    pub horizons: Horizons,
    pub held: BTreeSet<NodeId>,
    /// The stored policy, with the rules that the request gives.
    pub rules: RetentionPolicy,
}

impl Resolved {
    /// Fails unless the request makes sense. Ages count back from `now`.
    pub fn new(request: &Retention, snapshot: &Snapshot, now: Time) -> Result<Self> {
        let mut rules = snapshot.retention_policy()?;
        rules.namespaces.extend(request.namespaces.clone());
        if let Some(Keep::For(age)) = &request.general {
            rules.keep = Some(age.clone());
        }
        rules.archive = archive(request, rules.archive)?;
        let horizons = horizons(request, &rules, now)?;
        Ok(Self { horizons, held: held(request, snapshot)?, rules })
    }
}

impl Retention {
    /// Where this would follow the stored policy unasked, or keep less than it.
    pub(crate) fn notes(&self, snapshot: &Snapshot, now: Time) -> Result<Vec<Note>> {
        let stored = snapshot.retention_policy()?;
        let mut texts = Vec::new();
        let mut undercut =
            |whose: &str, old: Keep, new: Option<&Keep>| {
                let less = new.filter(|new| new.horizon(now) > old.horizon(now));
                texts.extend(less.map(|new| {
                    format!("The stored policy was to keep {old} of {whose}, and this keeps {new}.")
                }));
            };
        stored.keep.into_iter().for_each(|age| undercut("runs", Keep::For(age), self.general.as_ref()));
        let mut followed = Vec::new();
        for (name, keep) in stored.namespaces {
            followed.extend((!self.namespaces.contains_key(&name)).then(|| format!("{name}={keep}")));
            undercut(&format!("the runs in {name}"), keep, self.namespaces.get(&name));
        }
        if !followed.is_empty()
            && (self.general.is_some() || !self.namespaces.is_empty() || self.forget.is_some())
        {
            texts.push(format!(
                "These have horizons of their own: {}. `retention` shows and clears them.",
                followed.join(", ")
            ));
        }
        Ok(texts.into_iter().map(|text| Note::new(NoteCode::StoredPolicy, text)).collect())
    }
}

fn archive(request: &Retention, stored: Option<PathBuf>) -> Result<Option<PathBuf>> {
    match (&request.archive, stored) {
        (Archive::Nowhere, _) => Ok(None),
        // The next compaction may start in another folder.
        (Archive::In(folder), _) => match std::path::absolute(folder) {
            Ok(folder) if folder.to_str().is_some() => Ok(Some(folder)),
            _ => Err(Error::invalid(format!("the archive {folder:?} needs a name in UTF-8"))),
        },
        // It may be on a volume that is not mounted, and one made in its place could be lost with the container.
        (Archive::AsStored, Some(folder)) if !folder.is_dir() => Err(Error::invalid(format!(
            "the stored policy archives runs in {}, which is missing; make that folder, or give `archive` or `no_archive`",
            folder.display()
        ))),
        (Archive::AsStored, stored) => Ok(stored),
    }
}

fn horizons(request: &Retention, rules: &RetentionPolicy, now: Time) -> Result<Horizons> {
    let given = request.general.as_ref().map(|keep| keep.horizon(now));
    let stored = if request.stored { rules.keep.as_ref().map(|age| age.before(now)) } else { None };
    let general = given.or(stored).or(request.forget);
    if general.is_none() && request.namespaces.is_empty() && !request.stored {
        return Ok(Horizons::default());
    }
    let namespaces = || rules.namespaces.iter().map(|(name, keep)| (name.as_str(), keep.horizon(now)));
    let mut times = general.into_iter().chain(namespaces().map(|(_, time)| time)).chain(request.forget);
    if let Some(time) = times.find(|&time| time > Time::now()) {
        return Err(Error::invalid(format!(
            "the horizon {time} is in the future; new events would be ignored until then"
        )));
    }
    if let Some(forget) = request.forget {
        check_forgetting(request, rules, now, forget)?;
    }
    Ok(Horizons::new(general, namespaces()))
}

/// Refuses to forget a time from which runs are to be kept.
fn check_forgetting(request: &Retention, rules: &RetentionPolicy, now: Time, forget: Time) -> Result<()> {
    let refuse = |kept: String, remedy: &str| {
        Err(Error::invalid(format!(
            "{kept}, but history is forgotten before {forget}; forget less, {remedy}"
        )))
    };
    let given = request.general.iter().chain(request.namespaces.values()).map(|keep| keep.horizon(now));
    if let Some(time) = given.min().filter(|&time| time < forget) {
        return refuse(format!("runs are kept from {time}"), "or keep less");
    }
    if let Some((name, keep)) = rules.namespaces.iter().find(|(_, keep)| keep.horizon(now) < forget) {
        return refuse(
            format!("the stored policy keeps the runs of the namespace {name:?} from {}", keep.horizon(now)),
            "give that `namespace` a later horizon, or clear its rule",
        );
    }
    match &rules.keep {
        Some(age) if request.general.is_none() && age.before(now) < forget => refuse(
            format!("the stored policy keeps runs for {age}, from {}", age.before(now)),
            "give a shorter `keep`, or clear the policy",
        ),
        _ => Ok(()),
    }
}

fn held(request: &Retention, snapshot: &Snapshot) -> Result<BTreeSet<NodeId>> {
    let mut held = snapshot.hold_ids()?;
    for (node, hold) in &request.holds {
        let id = snapshot.id(node)?.filter(|id| matches!(id.kind(), Kind::Job | Kind::Dataset));
        let id =
            id.ok_or_else(|| Error::new(ErrorKind::NotFound, format!("there is no job or dataset {node}")))?;
        _ = if *hold { held.insert(id) } else { held.remove(&id) };
    }
    Ok(held)
}

//! What an operation wants of a registry.

use std::collections::HashSet;
use std::path::Path;

use envpull_fetch::Fetcher;
use envpull_package::draft::Draft;
use envpull_package::id::EnvId;
use envpull_package::lock::{Lock, Package};
use envpull_package::request::Request;
use envpull_package::source::Source;
use envpull_package::wanted::Wanted;

use super::decide::Recheck;
use super::scope::Probe;
use super::sources::provider;
use super::transaction::Snapshot;
use crate::Result;
use crate::pull::resolve::Chosen;

/// Packages are named by their keys.
pub(crate) struct Plan<'a> {
    pub(crate) wanted: Wanted,
    /// The versions that stay wherever they can, and the retained builds.
    pub(crate) pinned: Lock,
    /// The packages whose pinned versions no longer count.
    pub(crate) unlocked: HashSet<String>,
    /// The packages that the two sides of a merge pinned differently.
    pub(super) merged: HashSet<String>,
    /// The packages whose builds must be sound, with those of their dependencies. Any other
    /// package is looked at only if its version changes.
    pub(crate) needed: HashSet<String>,
    /// Whether folders must hold what is pinned, and retained builds are needed too.
    pub(crate) verifies: bool,
    /// Whether a retained build that cannot be made again is a failure.
    pub(crate) needs_every_id: bool,
    pub(crate) probe: Probe,
    pub(crate) derived_to_probe: Option<EnvId>,
    pub(crate) accept_changes: bool,
    /// The operation's own check of the new lock.
    pub(crate) veto: Box<Veto<'a>>,
}

type Veto<'a> = dyn Fn(&Lock) -> Result<()> + 'a;

impl Plan<'_> {
    /// The plan that changes nothing of its own accord.
    pub(crate) fn keeping(state: &Snapshot) -> Self {
        Self {
            wanted: state.wanted.clone(),
            pinned: state.lock.clone(),
            unlocked: HashSet::new(),
            merged: state.differing.clone(),
            needed: state.overruled.iter().map(|package| package.source.key()).collect(),
            verifies: false,
            needs_every_id: false,
            probe: Probe::NewBuilds,
            derived_to_probe: None,
            accept_changes: false,
            veto: Box::new(|_| Ok(())),
        }
    }

    /// Unlocks the package `key` and, if it is a folder, the folders that it depends on.
    pub(crate) fn unlock(&mut self, key: &str) {
        let folder = |key: &str| self.pinned.package(key).filter(|it| it.source.is_folder());
        let mut waiting = vec![key.to_owned()];
        while let Some(key) = waiting.pop() {
            let dependencies = folder(&key).map(Package::dependency_keys).unwrap_or_default();
            if self.unlocked.insert(key) {
                waiting.extend(dependencies.into_iter().filter(|key| folder(key).is_some()));
            }
        }
    }

    /// Takes out the user's request for the package `key`, however its address is written.
    pub(crate) fn take_request(&mut self, key: &str) -> Option<(Source, Request)> {
        let is_it = |name: &&String| name.parse().is_ok_and(|source: Source| source.key() == key);
        let name = self.wanted.requested.keys().find(is_it)?.clone();
        name.parse().ok().zip(self.wanted.requested.remove(&name))
    }

    /// The keys of those among `chosen`, each after its dependencies, whose builds are looked at.
    pub(super) fn needed_among(&self, chosen: &[Chosen]) -> HashSet<String> {
        let mut needed = self.needed.clone();
        for chosen in chosen.iter().rev() {
            let entry = chosen.draft().to_entry();
            if matches!(chosen, Chosen::New(_)) || needed.contains(&entry.source.key()) {
                needed.insert(entry.source.key());
                needed.extend(entry.dependency_keys());
            }
        }
        needed
    }

    pub(super) fn recheck(&self, draft: &Draft, project: Option<&Path>) -> Recheck {
        match self.verifies {
            // Outside a project, a folder may move on from what was pulled.
            true if project.is_some() || draft.options.editable => Recheck::Verify,
            _ if self.unlocked.contains(&draft.source.key()) => Recheck::Renew,
            _ => Recheck::FollowEdits,
        }
    }

    pub(super) fn refuse_moved_tag(
        &self,
        previous: Option<&Package>,
        new: &Draft,
        fetcher: &Fetcher,
    ) -> Result<()> {
        match previous.filter(|old| old.tag == new.tag && old.commit != new.commit) {
            Some(old) if !self.accept_changes => {
                provider(fetcher, &old.source).check_tag(&old.into())
            }
            _ => Ok(()),
        }
    }
}

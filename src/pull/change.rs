//! What an operation did, package by package.

use std::collections::HashSet;

use envpull_base::text::printable;
use envpull_package::lock::{Lock, Package};
use envpull_package::python::Unplayed;
use envpull_package::request::shell_word;
use envpull_sandbox::Confinement;
use envpull_store::Record;

use crate::{Kind, Registry, Result};

/// What became of a package.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It was not in the registry, or its build was not in the store.
    Installed,
    /// Another version or build took its place.
    Updated,
    /// It was there already.
    Unchanged,
    /// It is no longer in the registry.
    Removed,
}

impl Outcome {
    /// The name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Installed => "installed",
            Self::Updated => "updated",
            Self::Unchanged => "unchanged",
            Self::Removed => "removed",
        }
    }
}

/// One package that an operation was about. Its text is safe to print.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// What became of it.
    pub outcome: Outcome,
    /// Its source, in the short form. For a derived environment, its id.
    pub source: String,
    /// Its version.
    pub version: Option<String>,
    /// Its commit.
    pub commit: Option<String>,
    /// Its ids, in order.
    pub ids: Vec<String>,
    /// Each dependency that was overridden or substituted, and the ids that were not seen to play.
    pub notes: Vec<String>,
    /// Those of its ids that were seen not to play.
    pub(crate) broken: HashSet<String>,
}

impl Change {
    pub(crate) fn new(outcome: Outcome, package: &Package) -> Self {
        let mut ids = package.ids.clone();
        ids.sort();
        Self {
            outcome,
            source: package.source.name(),
            version: package.version.as_deref().map(|version| printable(version).into()),
            commit: package.commit.as_ref().map(ToString::to_string),
            ids: ids.iter().map(ToString::to_string).collect(),
            notes: Vec::new(),
            broken: HashSet::new(),
        }
    }

    pub(super) fn with_notes(mut self, record: &Record) -> Self {
        let changes = record.pins.python.iter().flat_map(|pins| &pins.changes);
        self.notes.extend(changes.map(ToString::to_string));
        let broken = record.unplayed.iter().filter(|it| it.failed && it.needs.is_none());
        self.broken = broken.map(|it| it.id.clone()).collect();
        // Hundreds of ids can share one cause.
        let mut unplayed: Vec<_> = record.unplayed.iter().collect();
        unplayed.sort_by_key(|it| (!it.failed, &it.cause, &it.id));
        for same in unplayed.chunk_by(|a, b| a.cause == b.cause) {
            let Unplayed { failed, needs, cause, remedy, .. } = same[0];
            let mut ids = same.iter().take(3).map(|it| &*it.id).collect::<Vec<_>>().join(", ");
            if same.len() > 3 {
                ids += &format!(" and {} more", same.len() - 3);
            }
            let what = match (needs, failed) {
                (Some(_), _) => "",
                (None, true) => " failed to play",
                (None, false) => " went unplayed",
            };
            self.notes.push(format!("{ids}{what}: {cause}; {remedy}"));
        }
        self.notes.iter_mut().for_each(|note| *note = printable(note).into());
        self
    }
}

/// Tells what trusting buys, for each newly installed library that will run in a worker.
pub(super) fn advise_on_trust(
    changes: &mut [Change],
    lock: &Lock,
    registry: &Registry,
) -> Result<()> {
    for package in lock.packages.iter().filter(|it| matches!(it.kind, Kind::Crate | Kind::Dylib)) {
        let (name, key) = (package.source.name(), package.source.grant_key(registry.project()));
        let is_new = |it: &&mut Change| it.outcome == Outcome::Installed && it.source == name;
        if let Some(change) = changes.iter_mut().find(is_new)
            && Confinement::for_package(registry.home(), &key).keeps_library_out()?
        {
            let advice = format!(
                "it runs in a confined worker; `envpull sandbox trust {}` loads it into your \
                 program, where cheap steps are faster and nothing confines it",
                shell_word(&key)
            );
            change.notes.push(printable(&advice).into());
        }
    }
    Ok(())
}

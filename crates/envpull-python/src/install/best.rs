//! Keeps the build in which most ids play, while others are tried in its place.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use envpull_base::Result;
use envpull_base::error::{IoContext, optional};
use envpull_package::python::{BYTECODE, Probed, VENV};

use super::commission::Built;

pub(super) struct Best<'a> {
    built: Option<Built>,
    out: &'a Path,
    aside: PathBuf,
    /// Whether its files are in `out`, and not `aside`.
    is_in_place: bool,
    is_whole: bool,
}

impl<'a> Best<'a> {
    pub(super) fn new(out: &'a Path, aside: PathBuf) -> Self {
        Self { built: None, out, aside, is_in_place: false, is_whole: false }
    }

    pub(super) fn is_some(&self) -> bool {
        self.built.is_some()
    }

    /// Whether there is one in which no id has failed.
    pub(super) fn is_whole(&self) -> bool {
        self.is_whole
    }

    /// Takes the build that is in `out`, if it mends an id or an import and breaks no id.
    pub(super) fn offer(&mut self, built: Built, is_whole: bool) {
        let is_better = self.built.as_ref().is_none_or(|best| {
            let (old, new) = (&best.probed, &built.probed);
            let (was, is) = (failed(old), failed(new));
            // An id that the probe did not reach proves nothing.
            let plays = |probed: &Probed, id: &str| {
                probed.envs.iter().any(|env| env.id == id)
                    && !probed.unplayed.iter().any(|it| it.id == id && it.needs.is_none())
            };
            let is_extension =
                best.pins.dependencies.iter().all(|it| built.pins.dependencies.contains(it));
            let has_module =
                is_extension && old.missing.iter().any(|module| !new.missing.contains(module));
            new.envs.len() >= old.envs.len()
                && (has_module || was.iter().any(|id| plays(new, id)))
                && !is.iter().any(|id| plays(old, id))
        });
        if is_better {
            (self.built, self.is_in_place, self.is_whole) = (Some(built), true, is_whole);
        }
    }

    /// Frees `out` for another build.
    pub(super) fn make_room(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_in_place) { replace(self.out, &self.aside) } else { Ok(()) }
    }

    /// The build, with its files in `out`.
    pub(super) fn take(self) -> Result<Option<Built>> {
        if self.is_some() && !self.is_in_place {
            replace(&self.aside, self.out)?;
        }
        Ok(self.built)
    }
}

/// The ids that failed, and not for want of what a caller supplies.
fn failed(probed: &Probed) -> BTreeSet<&str> {
    let failed = probed.unplayed.iter().filter(|it| it.failed && it.needs.is_none());
    failed.map(|it| &*it.id).collect()
}

fn replace(from: &Path, to: &Path) -> Result<()> {
    for (from, to) in [VENV, BYTECODE].map(|name| (from.join(name), to.join(name))) {
        optional(fs::remove_dir_all(&to)).doing("remove", &to)?;
        fs::rename(&from, &to).doing("create", &to)?;
    }
    Ok(())
}

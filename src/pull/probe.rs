//! Plays what is new before it is registered.

use std::rc::Rc;

use super::scope::{Probe, Scope};
use crate::env::Recipe;
use crate::package::id::EnvId;
use crate::package::lock::Package;
use crate::store::{Build, Depth};
use crate::{Result, check};

/// Checks a staged build against its manifest, and plays each id that its builder has not. A Python
/// package has played by now, since that is how its dependencies are chosen.
pub(super) fn build(package: &Package, build: &Build, scope: &Scope) -> Result<()> {
    let (view, shared) = (scope.view(), Rc::new(build.clone()));
    let (mut exported, mut unplayed) = (Vec::new(), Vec::new());
    for (id, definition) in package.ids.iter().zip(&build.record.envs) {
        if build.record.library.is_some() || definition.base.is_some() {
            unplayed.push(view.find_in(package, &shared, id)?.recipe);
            exported.extend(unplayed.last().filter(|_| definition.base.is_none()).cloned());
        }
    }
    if scope.probe == Probe::Never {
        return Ok(());
    }
    check::match_entries(&exported)?;
    unplayed.iter().try_for_each(|recipe| play(recipe, scope))
}

pub(super) fn derived(id: &EnvId, scope: &Scope) -> Result<()> {
    let found = scope.view().find(id)?.expect("the plan derives it");
    // A staged build is not sealed yet.
    if !scope.catalog.staged.values().any(|it| found.build_folder() == Some(&it.folder)) {
        found.verify(Depth::Quick)?;
    }
    play(&found.recipe, scope)
}

fn play(recipe: &Recipe, scope: &Scope) -> Result<()> {
    check::probe(recipe, check::PROBE_LIMIT, &scope.job.progress)
}

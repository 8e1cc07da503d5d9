//! What a lookup gives: a recipe, the build behind it, and what its pull found out.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use envpull_base::progress::Terminal;
use envpull_package::python::{Needs, Unplayed};
use envpull_runtime::env::{Env, Options, Recipe, VecEnv, arguments_of, progress_of};
use envpull_store::{Build, Depth};

use super::working_copy;
use crate::{Error, Result, Spec};

/// An id that [`find`](crate::Registry::find) has looked up. It holds on to that build, so what it
/// makes is what its spec says, whatever is pulled meanwhile.
pub struct Located {
    pub(crate) recipe: Recipe,
    /// `None` for code that is built in.
    pub(super) origin: Option<Provenance>,
}

/// The build that holds an environment's code.
pub(super) struct Provenance {
    pub(super) build: Arc<Build>,
    /// The key of its package.
    pub(super) package: String,
    /// The folder that it follows, if it is editable.
    pub(super) working_copy: Option<PathBuf>,
    /// The id under which that build knows it.
    pub(super) id: String,
    pub(super) remedy: String,
}

impl Located {
    /// The spec of the id.
    pub fn spec(&self) -> &Spec {
        &self.recipe.spec
    }

    /// Makes one environment, as [`make_with`](crate::Registry::make_with) does.
    pub fn make(&self, options: &Options) -> Result<Env> {
        self.open(1, options, Recipe::make)
    }

    /// Makes `count` environments, as [`make_vec_with`](crate::Registry::make_vec_with) does.
    pub fn make_vec(&self, count: usize, options: &Options) -> Result<VecEnv> {
        self.open(count, options, |recipe, options| recipe.make_vec(count, options))
    }

    /// The names of the kwargs that a Python environment takes.
    pub fn parameters(&self) -> Result<Vec<String>> {
        self.sound_recipe()?.parameters()
    }

    fn open<T>(
        &self,
        count: usize,
        options: &Options,
        open: impl FnOnce(&Recipe, &Options) -> Result<T>,
    ) -> Result<T> {
        let (mut recipe, progress) = (self.sound_recipe()?, progress_of(options));
        self.warnings().for_each(|warning| progress.warn(warning));
        // The files of an editable package are read as it plays.
        let folder = self.origin.as_ref().and_then(|origin| origin.working_copy.as_deref());
        recipe.spec.working_copy = folder.and_then(working_copy::hash);
        recipe.program.confinement = recipe.program.confinement.for_caller(arguments_of(options));
        let options = options.clone().progress(progress.for_caller(count));
        open(&recipe, &options).map_err(|error| self.explain(error, &options))
    }

    /// Makes sure of the files first: loading a truncated library kills the process.
    pub(super) fn sound_recipe(&self) -> Result<Recipe> {
        self.verify(Depth::Quick).map(|()| self.recipe.clone())
    }

    pub(crate) fn verify(&self, depth: Depth) -> Result<()> {
        let Some(Provenance { build, remedy, .. }) = &self.origin else { return Ok(()) };
        build.verify(depth).map_err(|error| error.with_hint(remedy))
    }

    /// Whether its code is a package's, and not built into this program.
    pub(crate) fn is_pulled(&self) -> bool {
        self.origin.is_some()
    }

    /// The folder of the build that holds its code, which derived ids share with their bases.
    pub(crate) fn build_folder(&self) -> Option<&Path> {
        self.origin.as_ref().map(|origin| origin.build.folder.as_path())
    }

    /// The key of the package that holds its code, if that follows a working copy.
    pub(super) fn editable_package(&self) -> Option<&str> {
        self.origin
            .as_ref()
            .filter(|origin| origin.working_copy.is_some())
            .map(|origin| &*origin.package)
    }

    /// The key of the editable package behind it, if that must be built again after an edit.
    pub(crate) fn stale_package(&self) -> Option<&str> {
        let origin = self.origin.as_ref()?;
        origin.build.record.edited_file().map(|_| &*origin.package)
    }

    /// The dependencies that were overridden or substituted.
    pub(super) fn changes(&self) -> impl Iterator<Item = String> {
        let pins = self.origin.iter().flat_map(|origin| &origin.build.record.pins.python);
        pins.flat_map(|pins| &pins.changes).map(ToString::to_string)
    }

    pub(super) fn warnings(&self) -> impl Iterator<Item = String> {
        let stale = self.origin.as_ref().and_then(|origin| {
            let file = origin.build.record.edited_file()?.display();
            Some(format!("{file} has changed since {} was built; run `envpull sync`", origin.id))
        });
        // Of an id that the probe had no time for, this is the trial.
        let unplayed = self.unplayed().filter(|it| it.failed && it.needs.is_none());
        let unplayed = unplayed.map(|Unplayed { id, cause, remedy, .. }| {
            format!("{id} was not seen to play when it was pulled: {cause}; {remedy}")
        });
        stale.into_iter().chain(unplayed)
    }

    /// What the caller must supply, and how.
    pub(super) fn needs(&self) -> Option<String> {
        let Unplayed { cause, remedy, .. } = self.unplayed().filter(|it| it.needs.is_some())?;
        Some(format!("{cause}; {remedy}"))
    }

    /// Adds what the probe found to the error of an id that failed there too, unless the caller's
    /// kwargs were all that it lacked.
    fn explain(&self, error: Error, options: &Options) -> Error {
        match self.unplayed().filter(|unplayed| unplayed.failed && error.hint().is_none()) {
            Some(Unplayed { needs: None, cause, remedy, .. }) => {
                error.with_hint(format!("it also failed when it was pulled ({cause}); {remedy}"))
            }
            Some(Unplayed { needs: Some(needs @ Needs::Kwargs(_)), cause, remedy, .. })
                if !needs
                    .are_met_by(&arguments_of(options).map(|(name, _)| (name, true)).collect()) =>
            {
                error.with_hint(format!("{cause}; {remedy}"))
            }
            _ => error,
        }
    }

    pub(super) fn with_obstacle(mut self) -> Self {
        let failed = self.unplayed().filter(|unplayed| unplayed.failed);
        self.recipe.spec.obstacle = failed.map(|unplayed| unplayed.cause.clone());
        self
    }

    /// What the probe noted of the id, unless it is derived and has the kwargs that were lacking.
    fn unplayed(&self) -> Option<&Unplayed> {
        let (origin, kwargs) = (self.origin.as_ref()?, &self.recipe.spec.kwargs);
        let noted = origin.build.record.unplayed.iter().find(|it| it.id == origin.id)?;
        let is_met = noted.id != self.recipe.spec.id
            && noted.needs.as_ref().is_some_and(|needs| needs.are_met_by(kwargs));
        (!is_met).then_some(noted)
    }
}

//! From an id to a spec and a backend.

mod built_in;
mod catalog;
mod edited;
mod holdings;
mod located;
mod project;
mod unknown;
mod view;
mod working_copy;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use self::built_in::Registration;
pub(crate) use self::catalog::{Catalog, MAX_BASES};
use self::holdings::{Common, Holdings};
pub use self::located::Located;
pub(crate) use self::view::View;
use envpull_package::id::{CORE_OWNER, EnvId, PartialId};
use envpull_package::lock;
use envpull_runtime::env::{Env, Options, Recipe, VecEnv, progress_of};
use envpull_store::Store;

use crate::{Error, ErrorKind, Progress, Result, Spec};

/// The ids that can be made: the built-in ones, and those of a store or of a project's lock.
///
/// It holds no copy of them, so it sees what another process has just pulled. Looking up and making
/// never fetch or build, and need no write access.
#[derive(Clone)]
pub struct Registry(Holdings);

/// What every [`Registry::from_env`] has in common.
static PROCESS_WIDE: OnceLock<Arc<Common>> = OnceLock::new();
/// The project of the program's own source file, if it has named one.
static SCRIPTS_PROJECT: OnceLock<Option<PathBuf>> = OnceLock::new();

impl Registry {
    /// The registry that the command uses.
    ///
    /// Its store is in `ENVPULL_HOME`, or else the platform's data folder. Its project, if any, is
    /// `ENVPULL_PROJECT`, or else the nearest one at or above the working folder, which is looked
    /// for once per process, or above the [script](Self::set_script). Two that differ are an error.
    pub fn from_env() -> Result<Self> {
        static NEAREST: OnceLock<Option<PathBuf>> = OnceLock::new();
        let shared = PROCESS_WIDE.get_or_init(Arc::default).clone();
        let registry = Self(Holdings { store: Store::locate()?, project: None, shared });
        if let Some(chosen) = std::env::var_os("ENVPULL_PROJECT").filter(|path| !path.is_empty()) {
            return Ok(registry.in_project(chosen));
        }
        let nearest = NEAREST.get_or_init(|| project::nearest(Path::new(".")));
        match (nearest.as_ref(), SCRIPTS_PROJECT.get().and_then(Option::as_ref)) {
            (Some(here), Some(there)) if here != there => {
                let (here, there) = (here.display(), there.display());
                let message = format!(
                    "the working folder is in the project {here}, but the script is in {there}"
                );
                let hint = "set ENVPULL_PROJECT to the one that you mean, or run the script there";
                Err(Error::new(ErrorKind::Lock, message).with_hint(hint))
            }
            (here, there) => Ok(Self(Holdings { project: here.or(there).cloned(), ..registry.0 })),
        }
    }

    /// Names the file that this process runs, so that [`from_env`](Self::from_env) finds its project
    /// from any working folder. Gives that project. Only the first call counts.
    pub fn set_script(path: impl AsRef<Path>) -> Option<&'static Path> {
        SCRIPTS_PROJECT.get_or_init(|| project::nearest(path.as_ref())).as_deref()
    }

    /// The user-wide registry of the store in `home`, which need not exist yet.
    pub fn open(home: impl AsRef<Path>) -> Result<Self> {
        Ok(Self(Holdings { store: Store::at(home)?, project: None, shared: Arc::default() }))
    }

    /// The registry of the `envpull.lock` in `folder`, over the same store.
    pub fn in_project(self, folder: impl AsRef<Path>) -> Self {
        let named = folder.as_ref();
        let folder = named.parent().filter(|_| named.ends_with(lock::FILE_NAME)).unwrap_or(named);
        let folder = Path::new(".").join(folder);
        let absolute = folder.canonicalize().or_else(|_| std::path::absolute(&folder));
        Self(Holdings { project: Some(absolute.unwrap_or(folder)), ..self.0 })
    }

    /// The folder that holds the store.
    pub fn home(&self) -> &Path {
        self.0.home()
    }

    /// The folder of the project whose lock this is, or `None` for the user-wide registry.
    pub fn project(&self) -> Option<&Path> {
        self.0.project()
    }

    /// The user-wide registry of the same store, without what the program has registered.
    pub(crate) fn user_wide(&self) -> Self {
        Self(Holdings { store: self.0.store.clone(), project: None, shared: Arc::default() })
    }

    pub(crate) fn store(&self) -> &Store {
        &self.0.store
    }

    pub(crate) fn catalog(&self) -> Result<Arc<Catalog>> {
        self.0.catalog()
    }

    /// This registry as it is now, or as it would be with the lock of `catalog`.
    pub(crate) fn view<'a>(&'a self, catalog: Option<&'a Catalog>) -> View<'a> {
        View::new(&self.0, catalog)
    }

    /// Makes one environment, with the kwargs and the time limit of its spec.
    pub fn make(&self, id: &str) -> Result<Env> {
        self.make_with(id, &Options::default())
    }

    /// Like [`make`](Self::make), with other kwargs, a render mode or other options.
    pub fn make_with(&self, id: &str, options: &Options) -> Result<Env> {
        self.find(id, progress_of(options))?.make(options)
    }

    /// Makes `count` environments that step together.
    pub fn make_vec(&self, id: &str, count: usize) -> Result<VecEnv> {
        self.make_vec_with(id, count, &Options::default())
    }

    /// Like [`make_vec`](Self::make_vec), with other kwargs, threads or other options.
    pub fn make_vec_with(&self, id: &str, count: usize, options: &Options) -> Result<VecEnv> {
        self.find(id, progress_of(options))?.make_vec(count, options)
    }

    /// The spec of `id`. `owner/Name` means the highest version. Nothing is run, unless an editable
    /// Python package has been edited.
    pub fn spec(&self, id: &str) -> Result<Spec> {
        Ok(self.find(id, &Progress::default())?.recipe.spec)
    }

    /// What is worth knowing about the build of `id`: each dependency that was overridden or
    /// substituted, whether it failed to play when it was pulled, and what it needs.
    pub fn notes(&self, id: &str) -> Result<Vec<String>> {
        let found = self.find(id, &Progress::default())?;
        Ok(found.changes().chain(found.warnings()).chain(found.needs()).collect())
    }

    /// The spec of every id, in order. One whose build is not in the store has only what its lock
    /// says.
    pub fn list(&self) -> Result<Vec<Spec>> {
        let catalog = self.0.edited_catalog()?;
        let view = self.view(Some(&catalog));
        let built_in = self.0.shared.built_in.ids().into_iter();
        let mut specs: Vec<_> =
            built_in.filter_map(|id| Some((self.0.built_in(&id)?.spec, id))).collect();
        for (id, holder) in catalog.lock.ids().filter(|(id, _)| self.0.built_in(id).is_none()) {
            let spec = view.find(&id).ok().flatten().map(|found| found.recipe.spec);
            specs.push((spec.unwrap_or_else(|| view.outline(&id, holder)), id));
        }
        specs.sort_by(|a, b| a.1.cmp(&b.1));
        Ok(specs.into_iter().map(|entry| entry.0).collect())
    }

    /// The names of the kwargs that the Python environment behind `id` takes.
    pub fn parameters(&self, id: &str) -> Result<Vec<String>> {
        self.find(id, &Progress::default())?.parameters()
    }

    pub(crate) fn recipe(&self, id: &str) -> Result<Recipe> {
        self.find(id, &Progress::default())?.sound_recipe()
    }

    /// Looks `id` up, for a caller who needs its spec before making it. `progress` hears which
    /// version an id without one means.
    pub fn find(&self, id: &str, progress: &Progress) -> Result<Located> {
        let typed: PartialId = id.parse()?;
        let id = match typed.version {
            Some(version) => {
                EnvId::new(typed.owner.as_deref().unwrap_or(CORE_OWNER), &typed.name, version)?
            }
            None => {
                let highest = self.ids()?.into_iter().filter(|id| typed.matches(id)).max();
                let id = highest.ok_or_else(|| self.unknown(&typed))?;
                progress.warn(format_args!("`{typed}` has no version, so {id} is used"));
                id
            }
        };
        self.0.refuse_edited(&id)?;
        // An update and a gc may both pass between reading the registry and opening the build.
        let find = || self.view(None).find(&id);
        let mut found = find().or_else(|_| find())?;
        let editable = found.as_ref().map(Located::editable_package);
        if editable != Some(None)
            && let Some(edited) = self.0.as_edited(editable.flatten(), Some(&id))?
        {
            found = self.view(Some(&edited)).find(&id)?;
        }
        found.ok_or_else(|| self.unknown(&typed))
    }

    fn ids(&self) -> Result<Vec<EnvId>> {
        let mut ids = self.0.shared.built_in.ids();
        ids.extend(self.0.edited_catalog()?.lock.ids().map(|entry| entry.0));
        // One that is only in envpull.toml must not lose to an earlier version.
        if let Some(wanted) = &*self.0.wanted()? {
            ids.extend(wanted.derived.iter().filter_map(|env| env.id.parse().ok()));
        }
        Ok(ids)
    }

    fn unknown(&self, typed: &PartialId) -> Error {
        self.ids().map_or_else(|error| error, |ids| unknown::error(typed, &ids, &self.0))
    }

    /// Adds an environment of this program's own, for this registry and its clones.
    pub fn register(&self, registration: Registration) -> Result<()> {
        let (id, recipe) = registration.into_recipe()?;
        if self.view(None).find(&id)?.is_some() || !self.0.shared.built_in.add(&id, recipe) {
            return Err(Error::new(ErrorKind::IdTaken, format!("{id} is already in {self}")));
        }
        Ok(())
    }
}

/// Which registry this is, as lookup errors name it.
impl std::fmt::Display for Registry {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

impl std::fmt::Debug for Registry {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Registry({self})")
    }
}

/// Makes one environment. Short for [`Registry::make`] on [`Registry::from_env`].
///
/// ```
/// let mut env = envpull::make("CartPole-v1")?;
/// env.reset(0)?;
/// assert_eq!(env.step(1)?.reward, 1.0);
/// # Ok::<(), envpull::Error>(())
/// ```
pub fn make(id: &str) -> Result<Env> {
    Registry::from_env()?.make(id)
}

/// Makes `count` environments. Short for [`Registry::make_vec`] on [`Registry::from_env`].
pub fn make_vec(id: &str, count: usize) -> Result<VecEnv> {
    Registry::from_env()?.make_vec(id, count)
}

/// Adds an environment of this program's own. Short for [`Registry::register`] on
/// [`Registry::from_env`].
pub fn register(registration: Registration) -> Result<()> {
    Registry::from_env()?.register(registration)
}

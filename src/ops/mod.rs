//! Changes what is installed: pull, remove, derive, and a project's sync and update. Also checks
//! packages, and publishes them to an index.
//!
//! ```no_run
//! use envpull::ops::{Installer, PullOptions};
//!
//! let installer = Installer::new(envpull::Registry::open("/data/envs")?);
//! installer.pull_with(&["github.com/lusob/gym-ple"], &PullOptions::default().adopt(true))?;
//! let env = installer.registry().make("lusob/Catcher-v0")?;
//! # Ok::<(), envpull::Error>(())
//! ```

pub(crate) mod authoring;
mod derive;
pub(crate) mod indexes;
mod project;
mod pull;
mod remove;

pub use self::derive::Derivation;
pub use self::indexes::{Publication, PublishOptions, Refreshed};
pub use self::project::{SyncOptions, UpdateOptions};
pub use self::pull::PullOptions;
pub use crate::pull::{Change, Outcome};
use crate::pull::{Pull, transaction};
use crate::{Progress, Registry, Result};
use envpull_fetch::Job;
pub use envpull_runtime::check::{Finding, Report, Rule, Scrutiny};
pub use envpull_store::Collected;

/// Changes a [`Registry`]. Each change happens whole or not at all, however many run at once.
///
/// Calls block until they are done, and may be made inside an async runtime.
#[derive(Clone, Debug)]
pub struct Installer {
    registry: Registry,
    job: Job,
}

impl Installer {
    /// An installer that may use the network, and reports nothing.
    pub fn new(registry: Registry) -> Self {
        let job =
            Job { store: registry.store().clone(), offline: false, progress: Progress::default() };
        Self { registry, job }
    }

    /// Rules the network out: only what was fetched before can be built.
    pub fn offline(mut self, offline: bool) -> Self {
        self.job.offline = offline;
        self
    }

    /// Sends stages and warnings to `progress`.
    pub fn progress(mut self, progress: Progress) -> Self {
        self.job.progress = progress;
        self
    }

    /// The registry that this changes.
    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    fn in_project(&self, folder: impl AsRef<std::path::Path>) -> Self {
        Self { registry: self.registry.clone().in_project(folder), job: self.job.clone() }
    }

    fn start(&self) -> Pull<'_> {
        Pull::new(&self.registry, &self.job)
    }

    /// Keeps gc away until the result is dropped.
    fn begin(&self) -> Result<Option<envpull_store::FileLock>> {
        transaction::begin(&self.job)
    }

    /// Deletes the builds that no registry, lock or running program uses.
    pub fn gc(&self, options: GcOptions) -> Result<Collected> {
        if let Some(project) = self.registry.project() {
            self.job.store.check_format()?;
            self.job.store.remember_project(project, None)?;
        }
        self.job.store.collect_garbage(options.caches, options.forget, &self.job.progress)
    }
}

/// Fetches, builds and registers a package, which runs its code. Short for [`Installer::pull`] on
/// [`Registry::from_env`].
pub fn pull(source: &str) -> Result<Vec<Change>> {
    Installer::new(Registry::from_env()?).pull(source)
}

/// The flags of `envpull gc`.
#[derive(Clone, Copy, Debug, Default)]
pub struct GcOptions {
    caches: bool,
    forget: bool,
}

impl GcOptions {
    /// Also deletes fetched repositories and the build tools' caches.
    pub fn caches(self, caches: bool) -> Self {
        Self { caches, ..self }
    }

    /// Also deletes the builds that are kept for projects which are no longer where they were.
    pub fn forget(self, forget: bool) -> Self {
        Self { forget, ..self }
    }
}

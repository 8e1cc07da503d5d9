//! Changes what is installed: pull, remove, derive, and a project's sync and update.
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
mod behaviour;
mod change;
mod derive;
pub(crate) mod indexes;
mod plan;
mod project;
mod project_file;
mod pull;
mod remove;
mod transaction;

pub use self::change::{Change, Outcome};
pub use self::derive::Derivation;
pub use self::indexes::Refreshed;
pub use self::project::{SyncOptions, UpdateOptions};
pub use self::pull::PullOptions;
use crate::install::Job;
pub use crate::store::Collected;
use crate::{Progress, Registry, Result};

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

    /// Deletes the builds that no registry, lock or running program uses.
    pub fn gc(&self, options: GcOptions) -> Result<Collected> {
        if let Some(project) = self.registry.project() {
            self.job.store.check_format()?;
            self.job.store.remember_project(project)?;
        }
        self.job.store.collect_garbage(options.caches, &self.job.progress)
    }
}

/// The flags of `envpull gc`.
#[derive(Clone, Copy, Debug, Default)]
pub struct GcOptions {
    caches: bool,
}

impl GcOptions {
    /// Also deletes fetched repositories and the build tools' caches.
    pub fn caches(self, caches: bool) -> Self {
        Self { caches }
    }
}

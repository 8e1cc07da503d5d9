//! What each step of a pull is given, and what it hands on.

use envpull_fetch::Job;
use envpull_package::draft::Draft;
use envpull_package::lock::Package;
use envpull_package::request::Requests;
use envpull_store::Build;
use tempfile::TempDir;

use crate::registry::{Catalog, View};
use crate::{Registry, Result};

/// When a new build is played before it is committed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Probe {
    Never,
    NewBuilds,
    /// A build that was never played is made again.
    Always,
}

#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub(crate) registry: &'a Registry,
    pub(crate) job: &'a Job,
    /// Who holds which id so far, and where bases are found.
    pub(crate) catalog: &'a Catalog,
    pub(crate) probe: Probe,
    pub(crate) requested: &'a Requests,
}

/// A package with its build.
pub(crate) struct Installed {
    pub(crate) package: Package,
    pub(crate) build: Build,
    /// Whether the store did not have it already.
    pub(crate) is_new: bool,
    /// Holds a build that must not take its place in the store before the lock does.
    pub(super) staged: Option<TempDir>,
}

/// Gives the build that a lock pins, made again if the store lacks it.
pub(crate) type Restore<'a> = dyn Fn(&Package, &Scope) -> Result<Installed> + 'a;

impl Scope<'_> {
    pub(crate) fn view(&self) -> View<'_> {
        self.registry.view(Some(self.catalog))
    }

    pub(crate) fn build_name(&self, package: &Package) -> String {
        package.build_name(self.registry.project())
    }

    /// A hash of all that goes into a build but its pins, which only building finds.
    pub(super) fn draft_name(&self, draft: &Draft) -> String {
        self.build_name(&draft.to_entry())
    }
}

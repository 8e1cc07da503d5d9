//! Code that a worker of its own kind runs, such as a Python package's.

use std::any::Any;
use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use envpull_base::{Progress, Result};
use envpull_package::spec::Spec;
use envpull_sandbox::Confinement;
use envpull_sdk::Map;

/// Starts workers for one build. They speak the worker protocol, and take every request of it.
pub trait Launcher: Any + Send + Sync {
    /// The command that starts a worker.
    fn command(&self) -> Result<Command>;

    /// The `settings` of a `create` request.
    fn settings(&self, entry: &str) -> Map;

    /// Whether two environments of `entry` are known to disturb each other in one process.
    fn needs_own_process(&self, entry: &str) -> bool;

    /// Whether it may draw through OpenGL, whose pixels depend on the machine's driver.
    fn has_opengl(&self) -> bool;

    /// The build's folder.
    fn folder(&self) -> &Path;

    /// What differs from the build `old`, among all that the environments of `specs` can run.
    fn changed_since(&self, old: &dyn Launcher, specs: &[&Spec]) -> Changed;

    /// A hash of each whole registration, by the id after an entry's `#`, of which `id` is one.
    fn registrations(
        &self,
        id: &str,
        confinement: &Confinement,
        progress: &Progress,
    ) -> Result<HashMap<String, String>>;
}

/// How near to an environment's own code a change has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Changed {
    Nothing,
    Dependencies,
    Package,
}

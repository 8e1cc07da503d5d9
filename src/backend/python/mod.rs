//! Starts the Python half of a worker in a package's virtual environment.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use envpull_sdk::Map;

use crate::package::python::{Era, Record};
use crate::{Error, ErrorKind, Result};

/// The virtual environment's folder within a build.
pub(crate) const VENV: &str = "venv";

/// How to run Python code in one build.
#[derive(Clone, Debug)]
pub(crate) struct Launch {
    build: PathBuf,
    record: Arc<Record>,
}

impl Launch {
    /// `build` is the folder that `install::python::build` filled, wherever it is now.
    pub(crate) fn new(build: &Path, record: Record) -> Self {
        Self { build: build.to_owned(), record: Arc::new(record) }
    }

    /// The folders that a worker's confinement must let it read.
    pub(crate) fn reads(&self) -> impl Iterator<Item = &Path> {
        [&self.build].into_iter().chain(&self.record.reads).map(PathBuf::as_path)
    }

    /// Fails if the Python that the build was made with has gone, so that it must be built again.
    pub(crate) fn interpreter(&self) -> Result<PathBuf> {
        let python = self.build.join(VENV).join("bin/python");
        if python.exists() {
            return Ok(python);
        }
        let target = python.read_link().unwrap_or(python);
        let message = format!("the Python of this build is missing: {}", target.display());
        Err(Error::new(ErrorKind::MissingTool, message)
            .with_hint("pull the package again, to build it with a Python of this machine"))
    }

    /// The command that starts a worker.
    pub(crate) fn command(&self) -> Result<Command> {
        Ok(Command::new(self.interpreter()?))
    }

    /// The `settings` of a `create` request.
    pub(crate) fn settings(&self, entry: &str) -> Map {
        let traits = self.record.entries.get(entry);
        let dtypes = traits.into_iter().flat_map(|traits| &traits.dtypes);
        Map::new()
            .with("gym", self.record.era == Era::Gym)
            .with("modules", self.record.modules.clone())
            .with("substituted", self.record.substituted.clone())
            .with("dtypes", dtypes.map(|(at, name)| (at.as_str(), name.as_str())).collect::<Map>())
    }

    /// Whether two of this entry point's environments would disturb each other in one process.
    /// One that the probe never played is assumed to.
    pub(crate) fn needs_own_process(&self, entry: &str) -> bool {
        self.record.entries.get(entry).is_none_or(|traits| traits.global_randomness)
    }
}

//! The operations that change what is installed, and those that check and publish.

use std::path::PathBuf;

use envpull::Registry;
use envpull::index::{self, Found};
use envpull::ops::{
    self, Change, Derivation, Publication, PublishOptions, PullOptions, Scrutiny, SyncOptions,
    UpdateOptions,
};
use pyo3::prelude::*;

use crate::error::{detached, raise};
use crate::options::{whole, wrapper};
use crate::progress::progress;
use crate::{spec, value};

type Any<'py> = Bound<'py, PyAny>;

/// The installer of the registry that the command would use.
#[pyclass(frozen, module = "envpull._native")]
pub(crate) struct Installer(ops::Installer);

/// The keywords of `envpull.pull`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct PullFlags {
    adopt: bool,
    editable: bool,
    probe: bool,
    accept_changes: bool,
    requirements: Vec<String>,
    env: Vec<(String, String)>,
    python: Option<String>,
    as_of: Option<String>,
    constraints: Option<PathBuf>,
}

impl PullFlags {
    fn options(self) -> PullOptions {
        let options = PullOptions::default()
            .adopt(self.adopt)
            .editable(self.editable)
            .probe(self.probe)
            .accept_changes(self.accept_changes);
        let options = self.requirements.into_iter().fold(options, PullOptions::with);
        let options = self.env.into_iter().fold(options, |all, (id, entry)| all.env(id, entry));
        let options = self.python.into_iter().fold(options, PullOptions::python);
        let options = self.as_of.into_iter().fold(options, PullOptions::as_of);
        self.constraints.into_iter().fold(options, PullOptions::constraints)
    }
}

/// The keywords of `envpull.publish`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct PublishFlags {
    adopt: bool,
    accept_changes: bool,
    requirements: Vec<String>,
    env: Vec<(String, String)>,
    python: Option<String>,
    as_of: Option<String>,
}

impl PublishFlags {
    fn options(self) -> PublishOptions {
        let options =
            PublishOptions::default().adopt(self.adopt).accept_changes(self.accept_changes);
        let options = self.requirements.into_iter().fold(options, PublishOptions::with);
        let options = self.env.into_iter().fold(options, |all, (id, entry)| all.env(id, entry));
        let options = self.python.into_iter().fold(options, PublishOptions::python);
        self.as_of.into_iter().fold(options, PublishOptions::as_of)
    }
}

fn publication(py: Python<'_>, done: Publication) -> PyResult<Any<'_>> {
    let class = py.import("envpull._publishing")?.getattr("Publication")?;
    class.call1((done.source, done.version, done.index, done.is_new))
}

/// Runs `operation`, and gives an `envpull.Change` for each package that it was about.
fn changes<'py>(
    py: Python<'py>,
    operation: impl FnOnce() -> envpull::Result<Vec<Change>> + Send,
) -> PyResult<Vec<Any<'py>>> {
    let changes = detached(py, operation)?;
    let class = py.import("envpull._packages")?.getattr("Change")?;
    let convert = |Change { outcome, source, version, commit, ids, notes, .. }| {
        class.call1((outcome.name(), source, version, commit, ids, notes))
    };
    changes.into_iter().map(convert).collect()
}

#[pymethods]
impl Installer {
    #[new]
    fn new(offline: bool, display: Option<Py<PyAny>>) -> PyResult<Self> {
        let installer = ops::Installer::new(Registry::from_env().map_err(raise)?);
        Ok(Self(installer.offline(offline).progress(progress(display))))
    }

    fn pull<'py>(
        &self,
        py: Python<'py>,
        sources: Vec<String>,
        flags: PullFlags,
    ) -> PyResult<Vec<Any<'py>>> {
        changes(py, || self.0.pull_with(&sources, &flags.options()))
    }

    fn remove<'py>(&self, py: Python<'py>, source: String) -> PyResult<Vec<Any<'py>>> {
        changes(py, || self.0.remove(&source))
    }

    fn sync<'py>(
        &self,
        py: Python<'py>,
        locked: bool,
        probe: bool,
        accept_changes: bool,
    ) -> PyResult<Vec<Any<'py>>> {
        let options = SyncOptions::default().locked(locked).probe(probe);
        changes(py, || self.0.sync(options.accept_changes(accept_changes)))
    }

    fn update<'py>(
        &self,
        py: Python<'py>,
        source: Option<String>,
        accept_changes: bool,
    ) -> PyResult<Vec<Any<'py>>> {
        let options = UpdateOptions::default().accept_changes(accept_changes);
        changes(py, || self.0.update(source.as_deref(), options))
    }

    fn derive<'py>(
        &self,
        base: String,
        id: String,
        kwargs: &Any<'py>,
        max_episode_steps: Option<&Any<'py>>,
        wrappers: Vec<Any<'py>>,
        probe: bool,
    ) -> PyResult<Any<'py>> {
        let (py, mut derivation) = (kwargs.py(), Derivation::default().probe(probe));
        for (key, item) in value::map_from_python(kwargs)? {
            derivation = derivation.kwarg(key, item);
        }
        if let Some(steps) = max_episode_steps {
            derivation = derivation.max_episode_steps(whole(steps, "max_episode_steps")?);
        }
        for given in &wrappers {
            derivation = derivation.wrapper(wrapper(given)?);
        }
        spec::to_python(py, &detached(py, || self.0.derive(&base, &id, &derivation))?)
    }

    fn publish<'py>(
        &self,
        py: Python<'py>,
        source: String,
        index: Option<String>,
        flags: PublishFlags,
    ) -> PyResult<Any<'py>> {
        publication(
            py,
            detached(py, || self.0.publish(&source, index.as_deref(), &flags.options()))?,
        )
    }

    fn yank<'py>(
        &self,
        py: Python<'py>,
        source: String,
        index: Option<String>,
        yanked: bool,
    ) -> PyResult<Any<'py>> {
        publication(py, detached(py, || self.0.yank(&source, index.as_deref(), yanked))?)
    }

    /// `against` is the other id, the steps, and whether frames count and rounding is allowed.
    fn check<'py>(
        &self,
        py: Python<'py>,
        target: String,
        against: Option<(String, u64, bool, bool)>,
    ) -> PyResult<Vec<Any<'py>>> {
        let report = detached(py, || match against {
            Some((other, steps, frames, rounding)) => {
                let scrutiny = Scrutiny::default().steps(steps).frames(frames).rounding(rounding);
                self.0.check_against(&target, &other, scrutiny)
            }
            None => self.0.check(&target),
        })?;
        let class = py.import("envpull._publishing")?.getattr("Finding")?;
        let convert =
            |it: ops::Finding| class.call1((it.id, it.rule.name(), it.is_broken, it.message));
        report.findings.into_iter().map(convert).collect()
    }

    fn refresh(&self, py: Python<'_>) -> PyResult<Vec<(String, usize)>> {
        let indexes = detached(py, || self.0.refresh_indexes())?;
        Ok(indexes.into_iter().map(|index| (index.name, index.packages)).collect())
    }

    fn search<'py>(&self, py: Python<'py>, text: String) -> PyResult<Vec<Any<'py>>> {
        let found = detached(py, || index::search(self.0.registry(), &text))?;
        let class = py.import("envpull._packages")?.getattr("Found")?;
        let convert = |Found { id, source, version, group, summary, index, .. }| {
            class.call1((id, source, version, group, summary, index))
        };
        found.into_iter().map(convert).collect()
    }

    fn init(&self, py: Python<'_>, folder: PathBuf) -> PyResult<()> {
        detached(py, || self.0.init(folder).map(drop))
    }

    fn gc(&self, py: Python<'_>, caches: bool, forget: bool) -> PyResult<u64> {
        let options = ops::GcOptions::default().caches(caches).forget(forget);
        Ok(detached(py, || self.0.gc(options))?.bytes)
    }
}

//! What the registry knows about ids.

use std::path::{Path, PathBuf};

use envpull::{Map, Progress, Registry, Spec, Value, Wrapper};
use pyo3::prelude::*;

use crate::error::{detached, raise};
use crate::options::text;
use crate::progress::progress;
use crate::value;

/// `spec` as an `envpull.Spec`.
pub(crate) fn to_python<'py>(py: Python<'py>, spec: &Spec) -> PyResult<Bound<'py, PyAny>> {
    let wrapper = |wrapper: &Wrapper| {
        let fields = Map::new().with("entry", wrapper.entry.clone());
        fields.with("args", wrapper.args.clone()).with("kwargs", wrapper.kwargs.clone()).into()
    };
    let fields = Map::new()
        .with("id", spec.id.clone())
        .with("kind", spec.kind.name())
        .with("source", spec.source.clone())
        .with("version", spec.version.clone())
        .with("commit", spec.commit.clone())
        .with("build", spec.build.clone())
        .with("working_copy", spec.working_copy.clone())
        .with("pull_command", spec.pull_command.clone())
        .with("entry", spec.entry.clone())
        .with("kwargs", spec.kwargs.clone())
        .with("wrappers", Value::List(spec.wrappers.iter().map(wrapper).collect()))
        .with("max_episode_steps", spec.max_episode_steps)
        .with("reward_threshold", spec.reward_threshold)
        .with("nondeterministic", spec.nondeterministic)
        .with("group", spec.group.clone())
        .with("summary", spec.summary.clone())
        .with("description", spec.description.clone())
        .with("obstacle", spec.obstacle.clone());
    let class = py.import("envpull._spec")?.getattr("Spec")?;
    class.call((), Some(&value::map_to_python(py, &fields)?))
}

#[pyfunction]
fn spec<'py>(id: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let (py, id) = (id.py(), text(id, "id")?);
    to_python(py, &detached(py, || Registry::from_env()?.spec(&id))?)
}

/// An id that has been looked up.
#[pyclass(frozen, module = "envpull._native")]
pub(crate) struct Located(pub(crate) envpull::Located);

#[pymethods]
impl Located {
    /// With `warns`, the caller hears which version an id without one means.
    #[new]
    #[pyo3(signature = (id, warns = false))]
    fn new(id: &Bound<'_, PyAny>, warns: bool) -> PyResult<Self> {
        let progress = if warns { progress(None) } else { Progress::default() };
        let (py, id) = (id.py(), text(id, "id")?);
        detached(py, || Registry::from_env()?.find(&id, &progress)).map(Self)
    }

    #[getter]
    fn entry(&self) -> &str {
        &self.0.spec().entry
    }

    #[getter]
    fn is_python(&self) -> bool {
        self.0.spec().is_python()
    }

    fn kwargs<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        value::to_python(py, &self.0.spec().kwargs.clone().into())
    }

    /// The names of the kwargs that a Python environment takes.
    fn parameters(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        detached(py, || self.0.parameters())
    }
}

#[pyfunction]
fn specs(py: Python<'_>) -> PyResult<Vec<Bound<'_, PyAny>>> {
    let specs = detached(py, || Registry::from_env()?.list())?;
    specs.iter().map(|spec| to_python(py, spec)).collect()
}

/// The project that `path` is in, which this process then uses from any working folder.
#[pyfunction]
fn set_script(path: PathBuf) -> Option<&'static Path> {
    Registry::set_script(path)
}

#[pyfunction]
fn project() -> PyResult<Option<PathBuf>> {
    Ok(Registry::from_env().map_err(raise)?.project().map(Into::into))
}

/// An id, its time limit, its threshold and whether it is nondeterministic.
type Brief = (String, Option<u32>, Option<f64>, bool);

/// No more than Gymnasium is told, because every import asks for this.
#[pyfunction]
fn registrations(py: Python<'_>) -> PyResult<Vec<Brief>> {
    let specs = detached(py, || Registry::from_env()?.list())?.into_iter();
    let brief = |s: Spec| (s.id, s.max_episode_steps, s.reward_threshold, s.nondeterministic);
    Ok(specs.map(brief).collect())
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Located>()?;
    module.add_function(wrap_pyfunction!(spec, module)?)?;
    module.add_function(wrap_pyfunction!(specs, module)?)?;
    module.add_function(wrap_pyfunction!(set_script, module)?)?;
    module.add_function(wrap_pyfunction!(project, module)?)?;
    module.add_function(wrap_pyfunction!(registrations, module)?)
}

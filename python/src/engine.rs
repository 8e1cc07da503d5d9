//! The handle on a `VecEnv` that every environment object in Python drives.

use std::sync::{Mutex, MutexGuard, OnceLock, TryLockError};

use envpull::{Batch, Description, ErrorKind, Kind, Registry, Rng, Spec, VecEnv};
use numpy::PyUntypedArray;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};

use crate::actions::Actions;
use crate::batch::{self, Copier};
use crate::error::{detached, detached_unless, exception, raise, refuse};
use crate::options::{self, Settings, text, whole};
use crate::{results, spec, value};

type Any<'py> = Bound<'py, PyAny>;

/// Up to this many core environments step in microseconds, and so keep the GIL.
const QUICK_COUNT: usize = 256;

/// An open vector environment. A call that overlaps another is refused: to wait instead could
/// deadlock with the GIL, in a signal handler, or after a fork.
#[pyclass(frozen, module = "envpull._native")]
pub(crate) struct Engine {
    open: Mutex<Option<Open>>,
    spec: Spec,
    description: Description,
    is_quick: bool,
}

struct Open {
    envs: VecEnv,
    /// Holds actions between Python's objects, which need the GIL, and a step, which does not.
    staging: Batch,
    /// The arrays to overwrite, where the caller asked for that.
    kept: Option<Vec<Py<PyUntypedArray>>>,
}

impl Open {
    fn results<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        results::many(py, self.envs.last(), None, Copier::new(None, self.kept.as_mut()))
    }
}

impl Engine {
    #[inline]
    fn lock(&self, py: Python<'_>) -> PyResult<MutexGuard<'_, Option<Open>>> {
        match self.open.try_lock() {
            Ok(open) => Ok(open),
            Err(TryLockError::Poisoned(after_panic)) => {
                let mut open = after_panic.into_inner();
                close(py, open.take());
                Ok(open)
            }
            Err(TryLockError::WouldBlock) => {
                let message = format!("{} is in the middle of another call", self.spec.id);
                let hint = "give each thread its own environment, or take turns with a lock";
                Err(exception(py, "busy", &message, Some(hint), None))
            }
        }
    }

    #[cold]
    fn closed(&self) -> PyErr {
        refuse(ErrorKind::Closed, format!("{} was used after it was closed", self.spec.id))
    }

    #[inline]
    fn with<T>(&self, py: Python<'_>, call: impl FnOnce(&mut Open) -> PyResult<T>) -> PyResult<T> {
        call(self.lock(py)?.as_mut().ok_or_else(|| self.closed())?)
    }

    /// Calls the environments without the GIL.
    fn wait<T: Send>(
        &self,
        py: Python<'_>,
        call: impl FnOnce(&mut VecEnv) -> envpull::Result<T> + Send,
    ) -> PyResult<T> {
        self.with(py, |Open { envs, .. }| detached(py, || call(envs)))
    }

    /// Lets `taker` take the environments out, which leaves this closed.
    pub(crate) fn offer<T>(
        &self,
        py: Python<'_>,
        taker: impl FnOnce(&mut Option<VecEnv>) -> PyResult<T>,
    ) -> PyResult<T> {
        let mut open = self.lock(py)?;
        let Open { envs, staging, kept } = open.take().ok_or_else(|| self.closed())?;
        let mut envs = Some(envs);
        let outcome = taker(&mut envs);
        *open = envs.map(|envs| Open { envs, staging, kept });
        outcome
    }
}

/// Workers get a moment to end, and the library's threads may need the GIL to warn.
fn close(py: Python<'_>, open: Option<Open>) {
    if let Some(Open { envs, .. }) = open {
        py.detach(|| drop(envs));
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        let open = self.open.get_mut().map_or(None, Option::take);
        Python::try_attach(|py| close(py, open));
    }
}

fn check_build(py: Python<'_>, spec: &Spec, wanted: Option<&str>) -> PyResult<()> {
    let Some(wanted) = wanted.filter(|&wanted| wanted != spec.build) else { return Ok(()) };
    let (id, installed) = (&spec.id, &spec.build);
    let message = format!("{id} was pickled from build {wanted:?}, but {installed:?} is installed");
    let hint = "install the same build in both places, as `envpull sync --locked` does";
    Err(exception(py, "other-build", &message, Some(hint), None))
}

#[pymethods]
impl Engine {
    #[new]
    fn new(
        id: &Any<'_>,
        num_envs: &Any<'_>,
        render_mode: Option<String>,
        settings: Settings<'_>,
    ) -> PyResult<Self> {
        let (py, id, count) = (id.py(), text(id, "id")?, whole(num_envs, "num_envs")?);
        let options = settings.options(render_mode.as_deref())?;
        let registry = Registry::from_env().map_err(raise)?;
        let build = settings.build.as_deref();
        if build.is_some() {
            // Once before any of its code runs, and once after, in case an update came between.
            check_build(py, &registry.spec(&id).map_err(raise)?, build)?;
        }
        let envs = detached(py, || registry.make_vec_with(&id, count, &options))?;
        let (spec, description) = (envs.spec().clone(), envs.description().clone());
        check_build(py, &spec, build)?;
        let staging = Batch::new(&description.action_space, count).map_err(raise)?;
        let open = Open { envs, staging, kept: (!settings.copy).then(Vec::new) };
        let is_quick = spec.kind == Kind::Core && count <= QUICK_COUNT;
        Ok(Self { open: Mutex::new(Some(open)), spec, description, is_quick })
    }

    fn spec<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        spec::to_python(py, &self.spec)
    }

    fn description<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        value::to_python(py, &self.description.to_value())
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        let open = self.lock(py)?.take();
        close(py, open);
        Ok(())
    }

    fn reset_one<'py>(
        &self,
        seed: &Any<'py>,
        options: &Any<'py>,
    ) -> PyResult<(Any<'py>, Bound<'py, PyDict>)> {
        let (py, reset) = (seed.py(), options::reset_one(seed, options)?);
        self.with(py, |Open { envs, .. }| {
            detached_unless(py, self.is_quick, || envs.reset(reset).map(drop))?;
            let observation = batch::row_to_python(py, envs.last().observations(), 0)?;
            Ok((observation, results::info(py, envs.last().infos(), 0)?))
        })
    }

    #[inline]
    fn step_one<'py>(&self, action: &Any<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let py = action.py();
        self.with(py, |Open { envs, staging, .. }| {
            let action = Actions::one(action, staging)?;
            detached_unless(py, self.is_quick, || action.step(envs))?;
            results::one(py, envs.last())
        })
    }

    fn agents<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        self.with(py, |open| results::agents(py, &open.envs))
    }

    fn reset<'py>(
        &self,
        seed: &Any<'py>,
        options: &Any<'py>,
        mask: Option<&Any<'py>>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let (py, reset) = (seed.py(), options::reset(seed, options, mask)?);
        self.with(py, |open| {
            detached(py, || open.envs.reset(reset).map(drop))?;
            open.results(py)
        })
    }

    fn step<'py>(&self, actions: &Any<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let py = actions.py();
        self.with(py, |open| {
            let actions = Actions::many(actions, &mut open.staging)?;
            detached_unless(py, self.is_quick, || actions.step(&mut open.envs))?;
            open.results(py)
        })
    }

    fn send_reset(
        &self,
        seed: &Any<'_>,
        options: &Any<'_>,
        mask: Option<&Any<'_>>,
    ) -> PyResult<()> {
        let reset = options::reset(seed, options, mask)?;
        self.wait(seed.py(), |envs| envs.send_reset(reset))
    }

    fn send(&self, actions: &Any<'_>, members: Option<&Any<'_>>) -> PyResult<()> {
        let (py, members) = (actions.py(), members.map(options::members).transpose()?);
        self.with(py, |Open { envs, staging, .. }| {
            let members = members.unwrap_or_else(|| (0..envs.len()).collect());
            let mut fewer;
            let staging = if members.len() == staging.rows() {
                staging
            } else {
                fewer = Batch::new(staging.space(), members.len()).map_err(raise)?;
                &mut fewer
            };
            let actions = Actions::many(actions, staging)?;
            detached(py, || actions.send(envs, &members))
        })
    }

    fn recv<'py>(&self, count: &Any<'py>) -> PyResult<(Vec<usize>, Bound<'py, PyTuple>)> {
        let (py, count) = (count.py(), whole(count, "count")?);
        self.with(py, |Open { envs, .. }| {
            let rows = detached(py, || envs.recv(count))?;
            let results =
                results::many(py, envs.last(), Some(&rows), Copier::new(Some(&rows), None))?;
            Ok((rows, results))
        })
    }

    /// The info of each of `rows`: the present one, or in same-step mode that of the episode's end.
    fn infos<'py>(
        &self,
        py: Python<'py>,
        rows: Vec<usize>,
        at_end: bool,
    ) -> PyResult<Vec<Bound<'py, PyDict>>> {
        self.with(py, |Open { envs, .. }| {
            let infos = if at_end { envs.last().final_infos() } else { envs.last().infos() };
            rows.iter().map(|&row| results::info(py, infos, row)).collect()
        })
    }

    fn final_observations<'py>(
        &self,
        py: Python<'py>,
        rows: Vec<usize>,
    ) -> PyResult<Vec<Any<'py>>> {
        self.with(py, |Open { envs, .. }| {
            let observations = envs.last().final_observations();
            rows.iter().map(|&row| batch::row_to_python(py, observations, row)).collect()
        })
    }

    fn final_info_columns<'py>(
        &self,
        py: Python<'py>,
        rows: Option<Vec<usize>>,
    ) -> PyResult<(Any<'py>, Bound<'py, PyList>)> {
        self.with(py, |open| {
            results::info_columns(py, open.envs.last().final_infos(), rows.as_deref())
        })
    }

    fn render<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Any<'py>> {
        value::frame_to_python(py, self.wait(py, |envs| envs.render(index))?)
    }

    fn keep_final_frames(&self, py: Python<'_>, members: Vec<usize>) -> PyResult<()> {
        self.with(py, |open| {
            open.envs.keep_final_frames(&members);
            Ok(())
        })
    }

    fn final_frame<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Option<Any<'py>>> {
        let frame = self.with(py, |open| Ok(open.envs.last().final_frame(index).cloned()))?;
        frame.map(|frame| value::frame_to_python(py, frame)).transpose()
    }

    fn sample_action<'py>(&self, py: Python<'py>, seed: u64) -> PyResult<Any<'py>> {
        let mut action = Batch::new(&self.description.action_space, 1).map_err(raise)?;
        self.wait(py, |envs| envs.sample_actions(&mut action, &mut Rng::new(seed)))?;
        batch::row_to_python(py, &action, 0)
    }

    fn get_attr<'py>(&self, index: &Any<'py>, name: &Any<'py>) -> PyResult<Any<'py>> {
        let (py, index, name) = (index.py(), whole(index, "index")?, text(name, "name")?);
        value::to_python(py, &self.wait(py, |envs| envs.get_attr(index, &name))?)
    }

    fn set_attr(&self, index: &Any<'_>, name: &Any<'_>, value: &Any<'_>) -> PyResult<()> {
        let (py, index, name) = (index.py(), whole(index, "index")?, text(name, "name")?);
        let value = value::from_python(value)?;
        self.wait(py, |envs| envs.set_attr(index, &name, value))
    }

    fn call<'py>(
        &self,
        index: &Any<'py>,
        name: &Any<'py>,
        args: Vec<Any<'py>>,
        kwargs: &Any<'py>,
    ) -> PyResult<Any<'py>> {
        let (py, index, name) = (index.py(), whole(index, "index")?, text(name, "name")?);
        let args = args.iter().map(value::from_python).collect::<PyResult<_>>()?;
        let kwargs = value::map_from_python(kwargs)?;
        value::to_python(py, &self.wait(py, |envs| envs.call(index, &name, args, kwargs))?)
    }
}

/// The base of `envpull.Env`. A Python method in front of a cheap step would cost half as much again.
#[pyclass(frozen, subclass, module = "envpull._native")]
pub(crate) struct Stepper {
    /// The engine, and in `human` mode what shows each frame.
    attached: OnceLock<(Py<Engine>, Option<Py<PyAny>>)>,
}

#[pymethods]
impl Stepper {
    #[new]
    #[pyo3(signature = (*_args, **_kwargs))]
    fn new(_args: &Any<'_>, _kwargs: Option<&Any<'_>>) -> Self {
        Self { attached: OnceLock::new() }
    }

    fn _attach(&self, engine: Py<Engine>, show: Option<Py<PyAny>>) -> PyResult<()> {
        let attached = self.attached.set((engine, show));
        attached.map_err(|_| refuse(ErrorKind::Usage, "an environment cannot be made twice"))
    }

    /// Takes one action, and gives the observation, reward, terminated, truncated and info.
    fn step<'py>(&self, action: &Any<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let unmade = || refuse(ErrorKind::Closed, "this environment was never made");
        let (engine, show) = self.attached.get().ok_or_else(unmade)?;
        let step = engine.get().step_one(action)?;
        if let Some(show) = show {
            show.call1(action.py(), (engine.get().render(action.py(), 0)?,))?;
        }
        Ok(step)
    }
}

//! The handle on a `VecEnv` that every environment object in Python drives.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, TryLockError};

use envpull::{Batch, Description, ErrorKind, Kind, Map, Registry, Spec, VecEnv};
use numpy::PyUntypedArray;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

use crate::actions::Actions;
use crate::batch::Copier;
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
    #[pyo3(get)]
    is_python: bool,
    /// A weak reference to the `envpull._inside.Inside` whose values the environments share.
    inside: OnceLock<Py<PyAny>>,
    /// Whether that has anything to carry over before and after a call.
    shares_values: AtomicBool,
    has_new_spaces: AtomicBool,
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

    /// Like `with`, for a call that runs the environments' code, which must see the caller's writes.
    #[inline]
    fn run<T>(&self, py: Python<'_>, call: impl FnOnce(&mut Open) -> PyResult<T>) -> PyResult<T> {
        let shares_values = self.shares_values.load(Ordering::Relaxed);
        if shares_values {
            self.tell_inside(py, "push")?;
        }
        let outcome = self.with(py, call);
        if shares_values { self.pull(py, outcome) } else { outcome }
    }

    #[cold]
    fn pull<T>(&self, py: Python<'_>, outcome: PyResult<T>) -> PyResult<T> {
        // After a signal handler's exception the worker is still busy.
        let ours = py.import("envpull.errors")?.getattr("Error")?;
        if outcome.as_ref().is_err_and(|error| !error.is_instance(py, &ours)) {
            return outcome;
        }
        let pulled = self.tell_inside(py, "pull");
        outcome.and_then(|done| pulled.map(|()| done))
    }

    fn push(&self, py: Python<'_>) -> PyResult<()> {
        match self.shares_values.load(Ordering::Relaxed) {
            true => self.tell_inside(py, "push"),
            false => Ok(()),
        }
    }

    #[cold]
    fn tell_inside(&self, py: Python<'_>, method: &str) -> PyResult<()> {
        match self.inside.get().map(|weak| weak.bind(py).call0()).transpose()? {
            Some(inside) if !inside.is_none() => inside.call_method0(method).map(drop),
            _ => Ok(()),
        }
    }

    #[inline(never)]
    fn step_package<'py>(
        &self,
        action: &Any<'py>,
        envs: &mut VecEnv,
        staging: &mut Batch,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let (py, action) = (action.py(), Actions::one_as_given(action, staging)?);
        detached(py, || action.step(envs))?;
        let original = envs.last().original(0);
        if original.as_ref().is_some_and(|original| original.get("new_spaces").is_some()) {
            self.note_new_spaces();
        }
        results::one_as_returned(py, envs.last(), original.as_ref())
    }

    fn settings(&self, given: &Any<'_>) -> PyResult<Map> {
        value::settings(given, self.is_python)
    }

    fn plain(&self, given: &Any<'_>) -> PyResult<envpull::Value> {
        if self.is_python { value::exactly(given) } else { value::for_native(given) }
    }

    fn actions<'a>(&self, actions: &Any<'_>, staging: &'a mut Batch) -> PyResult<Actions<'a>> {
        if self.is_python {
            Actions::many_as_given(actions, staging)
        } else {
            Actions::many(actions, staging)
        }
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
        self.push(py)?;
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
        let is_python = envs.is_python();
        let open = Open { envs, staging, kept: (!settings.copy).then(Vec::new) };
        let is_quick = spec.kind == Kind::Core && count <= QUICK_COUNT;
        Ok(Self {
            open: Mutex::new(Some(open)),
            inside: OnceLock::new(),
            shares_values: AtomicBool::new(false),
            has_new_spaces: AtomicBool::new(false),
            spec,
            description,
            is_quick,
            is_python,
        })
    }

    fn share_values(&self, inside: Py<PyAny>, shares: bool) {
        self.inside.get_or_init(|| inside);
        self.shares_values.store(shares, Ordering::Relaxed);
    }

    fn note_new_spaces(&self) {
        self.has_new_spaces.store(self.is_python, Ordering::Relaxed);
    }

    /// Whether a lone environment's spaces may have changed since this was last asked.
    fn has_new_spaces(&self) -> bool {
        self.has_new_spaces.swap(false, Ordering::Relaxed)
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
    ) -> PyResult<(Any<'py>, Any<'py>)> {
        let (py, reset) = (seed.py(), options::reset_one(seed, self.settings(options)?)?);
        self.run(py, |Open { envs, .. }| {
            self.note_new_spaces();
            detached_unless(py, self.is_quick, || envs.reset(reset).map(drop))?;
            let (steps, original) = (envs.last(), envs.last().original(0));
            let observation = results::observation(py, steps.observations(), 0, original.as_ref())?;
            Ok((observation, results::info(py, steps.infos(), 0)?))
        })
    }

    #[inline]
    fn step_one<'py>(&self, action: &Any<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let py = action.py();
        self.run(py, |Open { envs, staging, .. }| {
            if self.is_python {
                return self.step_package(action, envs, staging);
            }
            let action = Actions::one(action, staging)?;
            detached_unless(py, self.is_quick, || action.step(envs))?;
            results::one(py, envs.last())
        })
    }

    /// The last results of a lone PettingZoo environment, as it returned them, and its agents.
    fn by_agent<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        self.with(py, |open| {
            let returned = open.envs.last().original(0).and_then(|mut all| all.remove("by_agent"));
            value::to_python(py, &returned.unwrap_or_default())
        })
    }

    fn reward_values<'py>(&self, py: Python<'py>) -> PyResult<Vec<(usize, Any<'py>)>> {
        self.with(py, |open| results::reward_values(py, open.envs.last(), None))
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
        let (py, reset) = (seed.py(), options::reset(seed, self.settings(options)?, mask)?);
        self.run(py, |open| {
            detached(py, || open.envs.reset(reset).map(drop))?;
            open.results(py)
        })
    }

    fn step<'py>(&self, actions: &Any<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let py = actions.py();
        self.run(py, |open| {
            let actions = self.actions(actions, &mut open.staging)?;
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
        let reset = options::reset(seed, self.settings(options)?, mask)?;
        self.push(seed.py())?;
        self.wait(seed.py(), |envs| envs.send_reset(reset))
    }

    fn send(&self, actions: &Any<'_>, members: Option<&Any<'_>>) -> PyResult<()> {
        let (py, members) = (actions.py(), members.map(options::members).transpose()?);
        self.push(py)?;
        self.with(py, |Open { envs, staging, .. }| {
            let members = members.unwrap_or_else(|| (0..envs.len()).collect());
            let mut fewer;
            let staging = if members.len() == staging.rows() {
                staging
            } else {
                fewer = Batch::new(staging.space(), members.len()).map_err(raise)?;
                &mut fewer
            };
            let actions = self.actions(actions, staging)?;
            detached(py, || actions.send(envs, &members))
        })
    }

    fn recv<'py>(&self, count: &Any<'py>) -> PyResult<(Vec<usize>, Bound<'py, PyTuple>)> {
        let (py, count) = (count.py(), whole(count, "count")?);
        self.run(py, |Open { envs, .. }| {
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
    ) -> PyResult<Vec<Any<'py>>> {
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
            let (steps, observations) = (envs.last(), envs.last().final_observations());
            let of_row = |row| {
                results::observation(py, observations, row, steps.final_original(row).as_ref())
            };
            rows.into_iter().map(of_row).collect()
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
        let frame = self.run(py, |Open { envs, .. }| detached(py, || envs.render(index)))?;
        value::frame_to_python(py, frame)
    }

    /// What a Python package's `render` returns, as it is.
    fn render_as_returned<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Any<'py>> {
        let frame =
            self.run(py, |Open { envs, .. }| detached(py, || envs.render_as_returned(index)))?;
        match frame {
            envpull::Value::Array(pixels) => Ok(crate::array::into_numpy(py, pixels)?.into_any()),
            other => value::to_python(py, &other),
        }
    }

    fn reach<'py>(&self, index: usize, request: &Any<'py>) -> PyResult<Any<'py>> {
        let (py, request) = (request.py(), self.settings(request)?);
        value::to_tagged(py, &self.wait(py, |envs| envs.reach(index, request))?)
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

    fn get_attr<'py>(&self, index: &Any<'py>, name: &Any<'py>) -> PyResult<Any<'py>> {
        let (py, index, name) = (index.py(), whole(index, "index")?, text(name, "name")?);
        value::to_python(py, &self.wait(py, |envs| envs.get_attr(index, &name))?)
    }

    fn set_attr(&self, index: &Any<'_>, name: &Any<'_>, value: &Any<'_>) -> PyResult<()> {
        let (py, index, name) = (index.py(), whole(index, "index")?, text(name, "name")?);
        let value = self.plain(value)?;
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
        let args = args.iter().map(|arg| self.plain(arg)).collect::<PyResult<_>>()?;
        let kwargs = self.settings(kwargs)?;
        value::to_python(py, &self.wait(py, |envs| envs.call(index, &name, args, kwargs))?)
    }
}

/// The names of the kwargs that the Python environment behind `id` takes.
#[pyfunction]
pub(crate) fn parameters(py: Python<'_>, id: &str) -> PyResult<Vec<String>> {
    detached(py, || Registry::from_env()?.parameters(id))
}

/// Whether a Python package plays `id`, and the kwargs that it is registered with.
#[pyfunction]
pub(crate) fn registered<'py>(id: &Any<'py>) -> PyResult<(bool, Any<'py>)> {
    let (py, id) = (id.py(), text(id, "id")?);
    let spec = detached(py, || Registry::from_env()?.spec(&id))?;
    Ok((spec.is_python(), value::to_python(py, &spec.kwargs.into())?))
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

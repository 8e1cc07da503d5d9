//! The handle on a `VecEnv` that every environment object in Python drives.

mod callbacks;
mod opening;
mod sharing;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};

use envpull::{Batch, Description, ErrorKind, Spec, VecEnv};
use envpull_runtime::env::{checkpoint, step_some};
use numpy::PyUntypedArray;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple};

use crate::actions::{self, GivenActions};
use crate::batch::Copier;
use crate::error::{detached, detached_unless, exception, raise, refuse};
use crate::options::{self, Arguments, text, whole};
use crate::shutdown::guard_thread;
use crate::{results, spec, value};

type Any<'py> = Bound<'py, PyAny>;

/// Up to this many core environments step in microseconds, and so keep the GIL.
const QUICK_COUNT: usize = 256;

/// An open vector environment. A call that overlaps another is refused: to wait instead could
/// deadlock with the GIL, in a signal handler, or after a fork.
#[pyclass(frozen, module = "envpull._native")]
pub(crate) struct Engine {
    open: Mutex<Option<Open>>,
    spec: Arc<Spec>,
    description: Arc<Description>,
    is_quick: bool,
    #[pyo3(get)]
    is_python: bool,
    #[pyo3(get)]
    threads: usize,
    /// A weak reference to the `envpull._inside.Inside` whose values the environments share.
    inside: Py<PyAny>,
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
        results::many(py, &self.envs, None, Copier::new(None, self.kept.as_mut()))
    }
}

impl Engine {
    #[inline]
    fn lock(&self, py: Python<'_>) -> PyResult<MutexGuard<'_, Option<Open>>> {
        guard_thread();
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

    #[inline(never)]
    fn step_package<'py>(
        &self,
        action: &Any<'py>,
        envs: &mut VecEnv,
        staging: &mut Batch,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let (py, action) = (action.py(), GivenActions::one_as_given(action, staging)?);
        detached(py, || action.step(envs))?;
        let original = envs.last().original(0);
        if original.as_ref().is_some_and(|original| original.get("new_spaces").is_some()) {
            self.note_new_spaces();
        }
        results::as_returned(py, envs.last(), 0, original.as_ref())
    }

    fn actions<'a>(&self, actions: &Any<'_>, staging: &'a mut Batch) -> PyResult<GivenActions<'a>> {
        if self.is_python {
            GivenActions::many_as_given(actions, staging)
        } else {
            GivenActions::many(actions, staging)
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

#[pymethods]
impl Engine {
    #[new]
    fn new(
        found: &spec::Located,
        num_envs: &Any<'_>,
        render_mode: Option<String>,
        settings: Arguments<'_>,
    ) -> PyResult<Self> {
        Self::open(found, num_envs, render_mode, settings)
    }

    /// An engine that goes on exactly as this one would. `inside` is a weak reference to its own.
    fn copy(&self, inside: Any<'_>) -> PyResult<Self> {
        self.copied(inside)
    }

    /// Its state as bytes, and why they cannot go on exactly if that is known.
    fn checkpoint<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>, Option<String>)> {
        self.push(py)?;
        let saved = self.wait(py, checkpoint::save)?;
        Ok((PyBytes::new(py, &saved.bytes), saved.doubt))
    }

    /// Goes on from a checkpoint, or says why it needs a reset.
    fn restore(&self, py: Python<'_>, saved: &[u8]) -> PyResult<Option<String>> {
        self.wait(py, |envs| checkpoint::restore(envs, saved))
    }

    fn share_values(&self, shares: bool) {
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
            results::start(py, envs.last(), 0)
        })
    }

    #[inline]
    pub(crate) fn step_one<'py>(&self, action: &Any<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let py = action.py();
        self.run(py, |Open { envs, staging, .. }| {
            if self.is_python {
                return self.step_package(action, envs, staging);
            }
            let action = GivenActions::one(action, staging)?;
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

    /// Resets the members at `rows`, each with its seed, and gives what lone environments would.
    fn reset_some<'py>(
        &self,
        rows: Vec<usize>,
        seeds: Vec<Any<'py>>,
        options: &Any<'py>,
    ) -> PyResult<Vec<(Any<'py>, Any<'py>)>> {
        let (py, options) = (options.py(), self.settings(options)?);
        self.run(py, |Open { envs, .. }| {
            let reset = options::reset_some(envs.len(), &rows, &seeds, options)?;
            detached_unless(py, self.is_quick, || envs.reset(reset).map(drop))?;
            rows.iter().map(|&row| results::start(py, envs.last(), row)).collect()
        })
    }

    /// Steps the members at `rows`, and gives what lone environments would.
    fn step_some<'py>(
        &self,
        py: Python<'py>,
        rows: Vec<usize>,
        actions: Vec<Any<'py>>,
    ) -> PyResult<Vec<Bound<'py, PyTuple>>> {
        let read = if self.is_python { actions::verbatim } else { actions::plain };
        let actions = actions.iter().map(read).collect::<PyResult<Vec<_>>>()?;
        self.run(py, |Open { envs, .. }| {
            detached_unless(py, self.is_quick, || step_some(envs, &rows, &actions))?;
            let steps = envs.last();
            let of_row = |&row| results::as_returned(py, steps, row, steps.original(row).as_ref());
            rows.iter().map(of_row).collect()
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
            let results = results::many(py, envs, Some(&rows), Copier::new(Some(&rows), None))?;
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
    ) -> PyResult<(Any<'py>, Option<crate::infos::BatchedInfos<'py>>)> {
        self.with(py, |open| {
            results::info_columns(py, open.envs.last().final_infos(), rows.as_deref(), None)
        })
    }

    pub(crate) fn render<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Any<'py>> {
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

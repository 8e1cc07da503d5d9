//! The native `step` of `envpull.Env`.

use std::sync::OnceLock;

use envpull::ErrorKind;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::engine::Engine;
use crate::error::refuse;

type Any<'py> = Bound<'py, PyAny>;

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

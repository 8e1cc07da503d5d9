//! Python's functions as the library's policies and callbacks.

use envpull::sample::{Callbacks, Episode, Policy, SampleBatch};
use envpull::{Array, Error, ErrorKind, Result, Value};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use super::columns;
use crate::shutdown::guard_thread;
use crate::value;

/// Runs Python code for the library, which names the culprit if it raises.
fn attached<T>(call: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T> {
    guard_thread();
    Python::attach(call)
        .map_err(|cause| Error::new(ErrorKind::Policy, cause.to_string()).with_source(cause))
}

pub(super) struct PythonPolicy {
    function: Py<PyAny>,
    initial_state: Vec<Array>,
    /// The names of the inputs, which are the same in every call.
    keys: Vec<Py<PyString>>,
}

impl PythonPolicy {
    pub(super) fn new(function: Py<PyAny>, initial_state: Vec<Array>) -> Self {
        Self { function, initial_state, keys: Vec::new() }
    }
}

impl Policy for PythonPolicy {
    fn act(&mut self, inputs: &SampleBatch, outputs: &mut SampleBatch) -> Result<()> {
        attached(|py| {
            if self.keys.is_empty() {
                self.keys
                    .extend(inputs.iter().map(|(name, _)| PyString::intern(py, name).unbind()));
            }
            let shown = PyDict::new(py);
            for (key, (_, column)) in self.keys.iter().zip(inputs.iter()) {
                shown.set_item(key, columns::to_python(py, column)?)?;
            }
            Ok(columns::read_outputs(&self.function.bind(py).call1((shown,))?, outputs))
        })?
    }

    fn initial_state(&self) -> Vec<Array> {
        self.initial_state.clone()
    }
}

/// A Python function of an episode.
pub(super) struct Hook {
    function: Py<PyAny>,
    view: Py<PyAny>,
}

impl Hook {
    pub(super) fn new(function: Py<PyAny>, view: &Bound<'_, PyAny>) -> Self {
        Self { function, view: view.clone().unbind() }
    }

    pub(super) fn map(&self, agent: &str, episode: &Episode) -> Result<String> {
        attached(|py| self.function.call1(py, (agent, self.view(py, episode)?))?.extract(py))
    }

    pub(super) fn observe(&self, episode: &Episode) -> Result<Value> {
        attached(|py| value::from_python(&self.call(py, episode)?))
    }

    fn call<'py>(&self, py: Python<'py>, episode: &Episode) -> PyResult<Bound<'py, PyAny>> {
        self.function.bind(py).call1((self.view(py, episode)?,))
    }

    fn view<'py>(&self, py: Python<'py>, episode: &Episode) -> PyResult<Bound<'py, PyAny>> {
        let frame = episode.frame().cloned().map(|frame| value::frame_to_python(py, frame));
        self.view.bind(py).call1((
            episode.env_id(),
            episode.id(),
            episode.length(),
            episode.total_reward(),
            episode.agent_rewards().collect::<Vec<_>>(),
            episode.reward(),
            value::to_python(py, &episode.observation())?,
            value::to_python(py, &episode.action())?,
            value::map_to_python(py, &episode.info())?,
            frame.transpose()?,
        ))
    }
}

pub(super) struct EpisodeHooks {
    pub(super) start: Option<Hook>,
    pub(super) step: Option<Hook>,
    /// Returns the episode's custom metrics and histograms.
    pub(super) end: Hook,
}

fn notify(hook: Option<&Hook>, episode: &Episode) -> Result<()> {
    hook.map_or(Ok(()), |hook| attached(|py| hook.call(py, episode).map(drop)))
}

impl Callbacks for EpisodeHooks {
    fn on_episode_start(&mut self, episode: &mut Episode) -> Result<()> {
        notify(self.start.as_ref(), episode)
    }

    fn on_episode_step(&mut self, episode: &mut Episode) -> Result<()> {
        notify(self.step.as_ref(), episode)
    }

    fn on_episode_end(&mut self, episode: &mut Episode) -> Result<()> {
        type ByName<T> = Vec<(String, T)>;
        let (metrics, histograms): (ByName<f64>, ByName<Vec<f64>>) =
            attached(|py| self.end.call(py, episode)?.extract())?;
        metrics.into_iter().for_each(|(name, value)| episode.set_metric(&name, value));
        histograms.into_iter().for_each(|(name, values)| episode.set_histogram(&name, values));
        Ok(())
    }
}

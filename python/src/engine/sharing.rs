//! Keeps the values that a caller shares with its environments equal, around each call.

use std::sync::atomic::Ordering;

use envpull::{Map, Value};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::{Any, Engine, Open};
use crate::shutdown::guard_thread;
use crate::value;

impl Engine {
    /// Like `with`, for a call that runs the environments' code, which must see the caller's writes.
    #[inline]
    pub(super) fn run<T>(
        &self,
        py: Python<'_>,
        call: impl FnOnce(&mut Open) -> PyResult<T>,
    ) -> PyResult<T> {
        self.push(py)?;
        let outcome = self.with(py, call);
        // A callback may have begun to share something meanwhile.
        if self.shares_values.load(Ordering::Relaxed) { self.pull(py, outcome) } else { outcome }
    }

    #[inline]
    pub(super) fn push(&self, py: Python<'_>) -> PyResult<()> {
        match self.shares_values.load(Ordering::Relaxed) {
            true => self.tell_inside("push", PyTuple::empty(py)),
            false => Ok(()),
        }
    }

    #[cold]
    fn pull<T>(&self, py: Python<'_>, outcome: PyResult<T>) -> PyResult<T> {
        // After a signal handler's exception the worker is still busy.
        let ours = py.import("envpull.errors")?.getattr("Error")?;
        let failure = outcome.as_ref().err();
        if failure.is_some_and(|error| !error.is_instance(py, &ours)) {
            return outcome;
        }
        self.tell_inside("pull", PyTuple::new(py, failure.map(|error| error.value(py)))?)?;
        outcome
    }

    #[cold]
    fn tell_inside(&self, method: &str, arguments: Bound<'_, PyTuple>) -> PyResult<()> {
        guard_thread();
        let inside = self.inside.bind(arguments.py()).call0()?;
        if inside.is_none() { Ok(()) } else { inside.call_method1(method, arguments).map(drop) }
    }

    /// Kwargs or reset options.
    pub(super) fn settings(&self, given: &Any<'_>) -> PyResult<Map> {
        value::settings(given, self.is_python.then(|| self.inside.bind(given.py())))
    }

    /// An attribute's value, or a method's argument.
    pub(super) fn plain(&self, given: &Any<'_>) -> PyResult<Value> {
        match self.is_python {
            true => value::with_objects(given, self.inside.bind(given.py())),
            false => value::for_native(given),
        }
    }
}

//! Hands a worker's calls of the caller's functions to `envpull._inside`.

use envpull::{Map, Value};
use envpull_runtime::backend::{self, Callbacks};
use pyo3::prelude::*;

use super::Any;
use crate::error::detached;
use crate::shutdown::guard_thread;
use crate::value;

/// The way to a worker while it waits for a callback.
#[pyclass(frozen, module = "envpull._native")]
struct Line {
    line: backend::Line,
    inside: Py<PyAny>,
}

#[pymethods]
impl Line {
    /// As `Engine.reach`.
    fn reach<'py>(&self, _index: usize, request: &Any<'py>) -> PyResult<Any<'py>> {
        let py = request.py();
        let request = value::settings(request, Some(self.inside.bind(py)))?;
        value::to_tagged(py, &detached(py, || self.line.reach(request))?)
    }
}

/// `inside` is a weak reference, since the caller's functions often lead back to the environment.
pub(super) fn of(inside: &Any<'_>) -> Callbacks {
    let inside = inside.clone().unbind();
    Callbacks::new(move |first, message, line| {
        let answer = Python::try_attach(|py| {
            answer(inside.bind(py), first, &message, line).map_err(|error| error.to_string())
        });
        let raised = |message| Map::new().with("raised", "RuntimeError").with("message", message);
        answer.unwrap_or_else(|| Err("the caller is ending".into())).unwrap_or_else(raised).into()
    })
}

fn answer(inside: &Any<'_>, first: usize, message: &Value, line: backend::Line) -> PyResult<Map> {
    guard_thread();
    let line = Line { line, inside: inside.clone().unbind() };
    let arguments = (first, value::to_tagged(inside.py(), message)?, line);
    value::settings(&inside.call0()?.call_method1("call_back", arguments)?, Some(inside))
}

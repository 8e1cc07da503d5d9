//! Hands the library's events to Python.

use envpull::{Event, Progress};
use pyo3::prelude::*;

use crate::error::{interrupted, raise_later};

/// Turns warnings into Python's, gives other events to `display`, and stops at a Ctrl-C.
pub(crate) fn progress(display: Option<Py<PyAny>>) -> Progress {
    let listener = move |event: Event<'_>| {
        if display.is_some() || matches!(event, Event::Warning(_)) {
            Python::try_attach(|py| deliver(py, event, display.as_ref()).map_err(raise_later));
        }
    };
    Progress::new(listener).with_interrupt(interrupted)
}

fn deliver(py: Python<'_>, event: Event<'_>, display: Option<&Py<PyAny>>) -> PyResult<()> {
    match (event, display.map(|display| display.bind(py))) {
        (Event::Warning(text), Some(display)) => display.call_method1("warning", (text,)),
        (Event::Warning(text), None) => {
            py.import("envpull._progress")?.call_method1("warn", (text,))
        }
        (Event::Stage { verb, subject, .. }, Some(display)) => {
            display.call_method1("stage", (verb, subject))
        }
        (Event::Detail(line), Some(display)) => display.call_method1("detail", (line,)),
        (Event::Advance { done, total, unit, .. }, Some(display)) => {
            display.call_method1("advance", (done, total, unit))
        }
        _ => return Ok(()),
    }
    .map(drop)
}

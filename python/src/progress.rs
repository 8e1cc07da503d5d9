//! Hands the library's events to Python.

use std::io::{self, Write};

use envpull::Event::{Stderr, Stdout, Warning};
use envpull::{Event, Progress};
use pyo3::prelude::*;

use crate::error::{interrupted, raise_later};
use crate::shutdown::guard_thread;

/// Turns warnings and output into Python's, gives other events to `display`, and stops at a Ctrl-C.
pub(crate) fn progress(display: Option<Py<PyAny>>) -> Progress {
    let listener = move |event: Event<'_>| {
        if display.is_none() && !matches!(event, Warning(_) | Stdout(_) | Stderr(_)) {
            return;
        }
        let delivered =
            Python::try_attach(|py| deliver(py, event, display.as_ref()).map_err(raise_later));
        // An environment that was never closed ends while Python shuts down.
        if let (None, Stdout(text) | Stderr(text)) = (delivered, event) {
            let _ = write!(io::stderr(), "{text}");
        }
    };
    Progress::new(listener).with_interrupt(interrupted).with_keyboard(read_line)
}

fn read_line() -> String {
    guard_thread();
    let read =
        |py: Python<'_>| py.import("envpull._progress")?.call_method0("read_line")?.extract();
    Python::try_attach(|py| read(py).map_err(raise_later).ok()).flatten().unwrap_or_default()
}

/// Writes to `sys.stdout` or `sys.stderr`, which notebooks and tests replace.
fn show<'py>(py: Python<'py>, stream: &str, text: &str) -> PyResult<Bound<'py, PyAny>> {
    py.import("envpull._progress")?.call_method1("show", (stream, text))
}

fn deliver(py: Python<'_>, event: Event<'_>, display: Option<&Py<PyAny>>) -> PyResult<()> {
    guard_thread();
    match (event, display.map(|display| display.bind(py))) {
        (Event::Warning(text), Some(display)) => display.call_method1("warning", (text,)),
        (Event::Warning(text), None) => {
            py.import("envpull._progress")?.call_method1("warn", (text,))
        }
        (Stdout(text), _) => show(py, "stdout", text),
        (Stderr(text), _) => show(py, "stderr", text),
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

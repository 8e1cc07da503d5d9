//! Carries errors, warnings and Ctrl-C between the library and Python.

use std::cell::Cell;
use std::error::Error as _;

use envpull::{Error, ErrorKind};
use pyo3::exceptions::{PyException, PyKeyboardInterrupt};
use pyo3::prelude::*;

thread_local! {
    /// What a signal handler raised, kept until the interrupted call has unwound.
    static RAISED_BY_SIGNAL: Cell<Option<PyErr>> = const { Cell::new(None) };
}

/// The exception for `error`. A `PyErr` given to [`Error::with_source`] becomes its cause, or is
/// raised itself if it is no `Exception`, as `KeyboardInterrupt` is not.
#[cold]
pub(crate) fn raise(error: Error) -> PyErr {
    Python::attach(|py| {
        if let Some(raised) = RAISED_BY_SIGNAL.take() {
            return raised;
        }
        let cause = error.source().and_then(|source| source.downcast_ref::<PyErr>());
        match cause.map(|cause| cause.clone_ref(py)) {
            Some(cause) if !cause.is_instance_of::<PyException>(py) => cause,
            _ if error.kind() == ErrorKind::Interrupted => PyKeyboardInterrupt::new_err(()),
            cause => {
                let (kind, index) = (error.kind().name(), error.env_index());
                let exception = exception(py, kind, error.message(), error.hint(), index);
                if cause.is_some() {
                    exception.set_cause(py, cause);
                }
                exception
            }
        }
    })
}

/// The exception of class `kind` in `envpull.errors`.
#[cold]
pub(crate) fn exception(
    py: Python<'_>,
    kind: &str,
    message: &str,
    hint: Option<&str>,
    env_index: Option<usize>,
) -> PyErr {
    let errors = py.import("envpull.errors");
    errors
        .and_then(|errors| errors.call_method1("_error", (kind, message, hint, env_index)))
        .map_or_else(|failure| failure, PyErr::from_value)
}

/// The exception for an error that the binding itself found.
#[cold]
pub(crate) fn refuse(kind: ErrorKind, message: impl AsRef<str>) -> PyErr {
    raise(Error::new(kind, message))
}

/// An exception of Python code that the library called, as an error that [`raise`] turns back.
#[cold]
pub(crate) fn caught(kind: ErrorKind, what: &str, cause: PyErr) -> Error {
    Error::new(kind, format!("{what}: {cause}")).with_source(cause)
}

/// Runs Python's signal handlers, and tells whether one raised. The library polls this as it waits.
pub(crate) fn interrupted() -> bool {
    let raised = RAISED_BY_SIGNAL.take();
    let raised = raised.or_else(|| Python::try_attach(|py| py.check_signals().err()).flatten());
    let stop = raised.is_some();
    RAISED_BY_SIGNAL.set(raised);
    stop
}

/// Runs `work` without the GIL. A Ctrl-C that [`interrupted`] saw is raised, even if `work` finished.
pub(crate) fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> envpull::Result<T> + Send,
) -> PyResult<T> {
    let done = py.detach(work).map_err(raise)?;
    RAISED_BY_SIGNAL.take().map_or(Ok(done), Err)
}

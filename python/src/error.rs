//! Carries errors and Ctrl-C between the library and Python.

use std::cell::Cell;
use std::error::Error as _;

use envpull::{Error, ErrorKind};
use pyo3::exceptions::{PyException, PyKeyboardInterrupt};
use pyo3::prelude::*;

use crate::shutdown::guard_thread;

thread_local! {
    /// What a signal handler or a listener raised, kept until the library's call has returned.
    static RAISED_MEANWHILE: Cell<Option<PyErr>> = const { Cell::new(None) };
}

/// The exception for `error`. A `PyErr` given to [`Error::with_source`] becomes its cause, or is
/// raised itself if it is no `Exception`, as `KeyboardInterrupt` is not.
#[cold]
pub(crate) fn raise(error: Error) -> PyErr {
    guard_thread();
    Python::attach(|py| {
        if let Some(raised) = RAISED_MEANWHILE.take() {
            return raised;
        }
        let cause = error.source().and_then(|source| source.downcast_ref::<PyErr>());
        match cause.map(|cause| cause.clone_ref(py)) {
            Some(cause) if !cause.is_instance_of::<PyException>(py) => cause,
            _ if error.kind() == ErrorKind::Interrupted => PyKeyboardInterrupt::new_err(()),
            cause => {
                let (kind, index) = (error.kind().name(), error.env_index());
                let exception =
                    construct(py, (kind, error.message(), error.hint(), index, error.exception()));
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
    construct(py, (kind, message, hint, env_index, None))
}

type ErrorFields<'a> = (&'a str, &'a str, Option<&'a str>, Option<usize>, Option<&'a str>);

fn construct(py: Python<'_>, details: ErrorFields) -> PyErr {
    guard_thread();
    let errors = py.import("envpull.errors");
    errors
        .and_then(|errors| errors.call_method1("_error", details))
        .map_or_else(|failure| failure, PyErr::from_value)
}

/// The exception for an error that the binding itself found.
#[cold]
pub(crate) fn refuse(kind: ErrorKind, message: impl AsRef<str>) -> PyErr {
    raise(Error::new(kind, message))
}

/// Runs Python's signal handlers, and tells whether one raised. The library polls this as it waits.
pub(crate) fn interrupted() -> bool {
    // Signals are not for the library's own threads, which must not wait for the GIL either.
    // SAFETY: this only reads a thread-local, and needs no GIL.
    if unsafe { pyo3::ffi::PyGILState_GetThisThreadState() }.is_null() {
        return false;
    }
    let raised = RAISED_MEANWHILE.take();
    let raised = raised.or_else(|| Python::try_attach(|py| py.check_signals().err()).flatten());
    let stop = raised.is_some();
    RAISED_MEANWHILE.set(raised);
    stop
}

/// Has the library's call on this thread stop, and then raise `exception`.
pub(crate) fn raise_later(exception: PyErr) {
    RAISED_MEANWHILE.set(RAISED_MEANWHILE.take().or(Some(exception)));
}

/// Runs `work` without the GIL. A Ctrl-C that [`interrupted`] saw is raised, even if `work` finished.
pub(crate) fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> envpull::Result<T> + Send,
) -> PyResult<T> {
    guard_thread();
    let done = py.detach(work).map_err(raise)?;
    RAISED_MEANWHILE.take().map_or(Ok(done), Err)
}

/// Like [`detached`], but keeps the GIL if `is_quick`: to win it back can take another thread's turn.
#[inline]
pub(crate) fn detached_unless<T: Send>(
    py: Python<'_>,
    is_quick: bool,
    work: impl FnOnce() -> envpull::Result<T> + Send,
) -> PyResult<T> {
    if is_quick { work().map_err(raise) } else { detached(py, work) }
}

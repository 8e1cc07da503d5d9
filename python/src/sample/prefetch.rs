//! The library's queue of batches, for a thread of Python's.

use std::time::{Duration, Instant};

use envpull::ErrorKind;
use envpull_sample::Prefetched;
use pyo3::prelude::*;

use crate::error::refuse;
use crate::shutdown::guard_thread;

/// How often a wait looks for Ctrl-C.
const SLICE: Duration = Duration::from_millis(50);

#[pyclass(frozen, module = "envpull._native")]
pub(super) struct Prefetcher(envpull_sample::Prefetcher<Py<PyAny>, PyErr>);

#[pymethods]
impl Prefetcher {
    #[new]
    fn new(size: usize, discards: bool) -> Self {
        Self(envpull_sample::Prefetcher::new(size, discards))
    }

    fn run(&self, py: Python<'_>, make: Py<PyAny>) {
        guard_thread();
        py.detach(|| self.0.run(|| Python::attach(|py| make.call0(py))));
    }

    /// The next batch, or `None` after `seconds`. Its end is an error if it `must_be_open`.
    fn take(
        &self,
        py: Python<'_>,
        seconds: f64,
        must_be_open: bool,
    ) -> PyResult<Option<Py<PyAny>>> {
        guard_thread();
        let timeout = Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX);
        let start = Instant::now();
        loop {
            let left = timeout.saturating_sub(start.elapsed());
            match py.detach(|| self.0.take(left.min(SLICE))) {
                Prefetched::Ready(next) => return next.map(Some),
                Prefetched::Pending if left > SLICE => py.check_signals()?,
                Prefetched::Closed if must_be_open => {
                    return Err(refuse(ErrorKind::Closed, "the sampler is closed"));
                }
                _ => return Ok(None),
            }
        }
    }

    fn close(&self) {
        self.0.close();
    }
}

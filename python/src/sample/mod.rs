//! The sampler, for Python. `envpull.sample` gives it its public form.

mod columns;
mod filter;
mod hooks;
mod loan;
mod options;
mod prefetch;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};
use std::time::{Duration, Instant};

use envpull::record::{Entry, Results};
use envpull::sample::{self, Metrics};
use envpull::{Error, ErrorKind, Result};
use envpull_sample::binding;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::engine::Engine;
use crate::error::{exception, interrupted, raise, refuse};
use crate::shutdown::guard_thread;
use crate::value;

/// Environments that took less than this keep the GIL: while another thread runs Python code,
/// getting it back takes milliseconds.
const SHORT_WAIT: Duration = Duration::from_micros(50);
/// A policy in Python sees Ctrl-C by itself. This is for steps in which no agent acts.
const WAITS_PER_SIGNAL_CHECK: u32 = 4096;

/// A policy's name, its columns, and the row after each trajectory.
type PolicyBatch<'py> = (String, Bound<'py, PyDict>, Vec<usize>);

#[pyclass(frozen, module = "envpull._native")]
struct Sampler {
    sampler: Mutex<Option<sample::Sampler>>,
    metrics: Metrics,
    recycler: loan::Recycler,
    is_closed: Arc<AtomicBool>,
    abandon: Arc<dyn Fn() + Send + Sync>,
}

#[pymethods]
impl Sampler {
    #[new]
    fn new(
        py: Python<'_>,
        engine: &Engine,
        options: options::SamplerKeywords<'_>,
    ) -> PyResult<Self> {
        let is_closed = Arc::default();
        let waits = around_waits(options.may_block, Arc::clone(&is_closed));
        let builder = options.apply(binding::builder(waits))?;
        let sampler = engine.offer(py, |envs| binding::build(builder, envs).map_err(raise))?;
        let (metrics, recycler) = (sampler.metrics(), Arc::new(binding::recycler(&sampler)));
        let abandon = binding::abandoner(&sampler);
        Ok(Self { metrics, recycler, abandon, sampler: Mutex::new(Some(sampler)), is_closed })
    }

    /// The next sample. Trajectories are told apart only `with_ends`.
    fn sample<'py>(&self, py: Python<'py>, with_ends: bool) -> PyResult<Vec<PolicyBatch<'py>>> {
        let busy = || exception(py, "busy", "the sampler is already sampling", None, None);
        let mut sampler = self.try_lock().ok_or_else(busy)?;
        let sample = sampler.as_mut().map(sample::Sampler::sample);
        drop(sampler);
        if self.is_closed.load(Ordering::Relaxed) {
            self.close(py);
        }
        let sample = sample.ok_or_else(|| refuse(ErrorKind::Closed, "the sampler is closed"))?;
        let sample = sample.map_err(raise)?;
        // A warning that the caller has made an error waits here, as a Ctrl-C does.
        if interrupted() {
            return Err(refuse(ErrorKind::Interrupted, "the sampler was interrupted"));
        }
        let convert = |(policy, batch): (String, sample::SampleBatch)| {
            let ends =
                batch.trajectories().take_while(|_| with_ends).map(|rows| rows.end).collect();
            Ok((policy, columns::into_python(py, batch, &self.recycler)?, ends))
        };
        sample.into_iter().map(convert).collect()
    }

    fn metrics<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        results_to_python(py, &self.metrics.take())
    }

    /// Closes the environments now or, during a sample, after its current step.
    fn close(&self, py: Python<'_>) {
        self.is_closed.store(true, Ordering::Relaxed);
        (self.abandon)();
        let sampler = self.try_lock().and_then(|mut sampler| sampler.take());
        py.detach(|| drop(sampler));
    }
}

impl Sampler {
    fn try_lock(&self) -> Option<MutexGuard<'_, Option<sample::Sampler>>> {
        guard_thread();
        match self.sampler.try_lock() {
            Ok(sampler) => Some(sampler),
            Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }
}

fn around_waits(
    may_block: bool,
    is_closed: Arc<AtomicBool>,
) -> impl FnMut(&mut (dyn FnMut() + Send)) -> Result<()> + Send {
    // Steps and resets take turns, so one short wait says little about the next.
    let (mut recent, mut waits) = ([Duration::MAX; 2], 0u32);
    move |work| {
        if is_closed.load(Ordering::Relaxed) {
            return Err(Error::new(ErrorKind::Closed, "the sampler was closed"));
        }
        let keeps_lock = !may_block && recent.iter().all(|&wait| wait < SHORT_WAIT);
        let mut timed = || {
            let start = Instant::now();
            work();
            start.elapsed()
        };
        let wait = if keeps_lock { timed() } else { Python::attach(|py| py.detach(timed)) };
        (recent, waits) = ([recent[1], wait], waits.wrapping_add(1));
        if waits.is_multiple_of(WAITS_PER_SIGNAL_CHECK) && interrupted() {
            return Err(Error::new(ErrorKind::Interrupted, "the sampler was interrupted"));
        }
        Ok(())
    }
}

/// Media is left out: what Python's callbacks give stays in Python.
fn results_to_python<'py>(py: Python<'py>, results: &Results) -> PyResult<Bound<'py, PyAny>> {
    let dict = PyDict::new(py);
    for (key, entry) in results.iter() {
        let entry = match entry {
            Entry::Value(plain) => value::to_python(py, plain)?,
            Entry::Histogram(numbers) => numbers.into_bound_py_any(py)?,
            Entry::Group(group) => results_to_python(py, group)?,
            _ => continue,
        };
        dict.set_item(key, entry)?;
    }
    Ok(dict.into_any())
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Sampler>()?;
    module.add_class::<prefetch::Prefetcher>()?;
    module.add_class::<filter::Filter>()
}

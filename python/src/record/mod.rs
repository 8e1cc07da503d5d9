//! The recorders, for Python. `envpull.record` gives them Gymnasium's shape.

mod log;
mod statistics;
mod transcripts;
mod video;

use std::path::PathBuf;

use envpull::record::weighted_scoreboard;
use pyo3::prelude::*;

use crate::error::detached;
use crate::options::autoreset;
use crate::progress::progress;

pub(crate) fn register(parent: &Bound<'_, PyModule>) -> PyResult<()> {
    let module = PyModule::new(parent.py(), "record")?;
    module.add_class::<log::Image>()?;
    module.add_class::<log::Video>()?;
    module.add_class::<log::Histogram>()?;
    module.add_class::<log::Logger>()?;
    module.add_class::<statistics::Statistics>()?;
    module.add_class::<transcripts::Transcripts>()?;
    module.add_class::<video::VideoScheduler>()?;
    module.add_function(wrap_pyfunction!(video::capped_cubic_video_schedule, &module)?)?;
    module.add_function(wrap_pyfunction!(scoreboard, &module)?)?;
    parent.add_submodule(&module)
}

/// Gives the site's first page.
#[pyfunction]
fn scoreboard(
    py: Python<'_>,
    folders: Vec<PathBuf>,
    out: PathBuf,
    weights: Vec<f64>,
) -> PyResult<PathBuf> {
    Ok(detached(py, || weighted_scoreboard(&folders, out, &weights, &progress(None)))?.index)
}

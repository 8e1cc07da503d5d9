//! The recorders, for Python. `envpull.record` gives them Gymnasium's shape.

mod log;
mod statistics;
mod video;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use envpull::{Autoreset, ErrorKind, Event, Progress};
use pyo3::prelude::*;

use crate::error::{detached, refuse};

pub(crate) fn register(parent: &Bound<'_, PyModule>) -> PyResult<()> {
    let module = PyModule::new(parent.py(), "record")?;
    module.add_class::<log::Image>()?;
    module.add_class::<log::Video>()?;
    module.add_class::<log::Histogram>()?;
    module.add_class::<log::Logger>()?;
    module.add_class::<statistics::Statistics>()?;
    module.add_class::<video::Director>()?;
    module.add_function(wrap_pyfunction!(video::capped_cubic_video_schedule, &module)?)?;
    module.add_function(wrap_pyfunction!(scoreboard, &module)?)?;
    parent.add_submodule(&module)
}

/// Gives the site's first page, and the warnings.
#[pyfunction]
fn scoreboard(
    py: Python<'_>,
    folders: Vec<PathBuf>,
    out: PathBuf,
) -> PyResult<(PathBuf, Vec<String>)> {
    let warnings = Arc::new(Mutex::new(Vec::new()));
    let heard = Arc::clone(&warnings);
    let progress = Progress::new(move |event| {
        if let (Event::Warning(text), Ok(mut heard)) = (event, heard.lock()) {
            heard.push(text.to_owned());
        }
    });
    let site = detached(py, || envpull::record::scoreboard(&folders, out, &progress))?;
    Ok((site.index, warnings.lock().map(|heard| heard.clone()).unwrap_or_default()))
}

/// The mode that has this name in `gymnasium.vector.AutoresetMode`.
fn autoreset(name: &str) -> PyResult<Autoreset> {
    match name {
        "NEXT_STEP" => Ok(Autoreset::NextStep),
        "SAME_STEP" => Ok(Autoreset::SameStep),
        "DISABLED" => Ok(Autoreset::Disabled),
        _ => Err(refuse(ErrorKind::Usage, format!("`{name}` is not an autoreset mode"))),
    }
}

//! `envpull._native`: carries calls and data between Python and the library, and adds no logic.

#![warn(clippy::undocumented_unsafe_blocks)]

mod actions;
mod array;
mod batch;
mod engine;
mod error;
mod infos;
mod options;
mod packages;
mod progress;
mod record;
mod results;
mod sample;
mod shutdown;
mod spec;
mod stepper;
mod value;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;

/// Runs the `envpull` command, and gives its exit code.
#[pyfunction]
fn main(py: Python<'_>, args: Vec<OsString>) -> i32 {
    py.detach(|| envpull::cli::main(args)).into()
}

/// The uv that this wheel depends on, which is on no PATH under pipx or outside an active venv.
fn installed_uv() -> Option<PathBuf> {
    Python::attach(|py| py.import("uv")?.call_method0("find_uv_bin")?.extract()).ok()
}

// Arrays are copied in and out on the promise that no other Python code runs meanwhile.
#[pymodule(gil_used = true)]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    envpull_python::install::offer_uv(installed_uv);
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(main, module)?)?;
    module.add_class::<engine::Engine>()?;
    module.add_class::<stepper::Stepper>()?;
    module.add_class::<packages::Installer>()?;
    spec::register(module)?;
    record::register(module)?;
    sample::register(module)
}

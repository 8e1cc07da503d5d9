//! The running mean and deviation.

use envpull::sample::MeanStdFilter;
use envpull::{Array, ErrorKind};
use pyo3::prelude::*;

use crate::array::{self, NumpyArray};
use crate::error::{raise, refuse};
use crate::value;

#[pyclass(frozen, module = "envpull._native")]
pub(super) struct Filter(pub(super) MeanStdFilter);

#[pymethods]
impl Filter {
    #[new]
    fn new(clip: f64) -> PyResult<Self> {
        MeanStdFilter::new(clip).map(Self).map_err(raise)
    }

    #[staticmethod]
    fn load(saved: &Bound<'_, PyAny>) -> PyResult<Self> {
        MeanStdFilter::from_value(&value::from_python(saved)?).map(Self).map_err(raise)
    }

    fn save<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        value::to_python(py, &self.0.to_value())
    }

    fn count(&self) -> u64 {
        self.0.count()
    }

    fn mean<'py>(&self, py: Python<'py>) -> PyResult<NumpyArray<'py>> {
        array::into_numpy(py, Array::vector(&self.0.mean()))
    }

    fn std<'py>(&self, py: Python<'py>) -> PyResult<NumpyArray<'py>> {
        array::into_numpy(py, Array::vector(&self.0.std()))
    }

    fn freeze(&self, frozen: bool) {
        self.0.freeze(frozen);
    }

    fn normalize<'py>(&self, observations: &Bound<'py, PyAny>) -> PyResult<NumpyArray<'py>> {
        let mut copy = array::from_python(observations)?;
        let floats = copy.as_mut_slice();
        let floats = floats.ok_or_else(|| refuse(ErrorKind::Usage, "expected float32"))?;
        self.0.normalize(floats).map_err(raise)?;
        array::into_numpy(observations.py(), copy)
    }

    fn take_changes(&self) -> Self {
        Self(self.0.take_changes())
    }

    fn merge(&self, other: &Self) -> PyResult<()> {
        self.0.merge(&other.0).map_err(raise)
    }

    fn sync(&self, other: &Self) -> PyResult<()> {
        self.0.sync(&other.0).map_err(raise)
    }
}

//! Lends arrays to NumPy without a copy, and takes them back when it has finished with them.

use std::sync::Arc;

use envpull::Array;
use numpy::PyArrayDescr;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

pub(super) type Recycler = Arc<dyn Fn(Array) + Send + Sync>;

/// The base of a NumPy array, which lives for as long as that array or any view of it.
#[pyclass(frozen, module = "envpull._native")]
struct Loan {
    array: Option<Array>,
    recycler: Recycler,
    #[pyo3(get, name = "__array_interface__")]
    interface: Py<PyDict>,
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.array.take().into_iter().for_each(&*self.recycler);
    }
}

pub(super) fn lend<'py>(
    py: Python<'py>,
    mut array: Array,
    recycler: &Recycler,
) -> PyResult<Bound<'py, PyAny>> {
    let (interface, is_read_only) = (PyDict::new(py), false);
    interface.set_item("version", 3)?;
    interface.set_item("shape", PyTuple::new(py, array.shape())?)?;
    interface.set_item("typestr", PyArrayDescr::new(py, array.dtype().name())?.getattr("str")?)?;
    // The elements are on the heap, so they stay put when the array moves into the loan.
    interface
        .set_item("data", (array.bytes_mut().as_mut_ptr().expose_provenance(), is_read_only))?;
    let loan =
        Loan { array: Some(array), recycler: recycler.clone(), interface: interface.unbind() };
    py.import("numpy")?.call_method1("asarray", (loan,))
}

//! Gives columns to Python, and reads what a policy returns.

use envpull::sample::SampleBatch;
use envpull::{Batch, Column, Error, ErrorKind, Result, Space};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::loan::{self, Recycler};
use crate::{actions, array, batch};

type Any<'py> = Bound<'py, PyAny>;

/// A copy of a column.
pub(super) fn to_python<'py>(py: Python<'py>, column: &Batch) -> PyResult<Any<'py>> {
    let nested = batch::to_python(py, column)?;
    if has_values(column) { as_arrays(nested, column.space()) } else { Ok(nested) }
}

/// Every column, without a copy. `recycler` gets plain arrays back when NumPy lets go of them.
pub(super) fn into_python<'py>(
    py: Python<'py>,
    columns: SampleBatch,
    recycler: &Recycler,
) -> PyResult<Bound<'py, PyDict>> {
    let dict = PyDict::new(py);
    for (name, mut column) in columns {
        let object = if column.space().layout().is_some()
            && let Column::Array(array) =
                std::mem::replace(&mut column.columns_mut()[0], Column::Values(Vec::new()))
        {
            loan::lend(py, array, recycler)?
        } else {
            let space = column.space().clone();
            as_arrays(batch::into_python(py, column)?, &space)?
        };
        dict.set_item(name, object)?;
    }
    Ok(dict)
}

fn has_values(column: &Batch) -> bool {
    column.columns().iter().any(|leaf| matches!(leaf, Column::Values(_)))
}

/// Turns each tuple of values into an array of objects, so that every leaf is indexed alike.
fn as_arrays<'py>(nested: Any<'py>, space: &Space) -> PyResult<Any<'py>> {
    let py = nested.py();
    match space {
        Space::Tuple(parts) => {
            let items =
                parts.iter().enumerate().map(|(at, part)| as_arrays(nested.get_item(at)?, part));
            Ok(PyTuple::new(py, items.collect::<PyResult<Vec<_>>>()?)?.into_any())
        }
        Space::Dict(parts) => {
            for (key, part) in parts {
                nested.set_item(key, as_arrays(nested.get_item(key)?, part)?)?;
            }
            Ok(nested)
        }
        _ if space.layout().is_some() => Ok(nested),
        _ => {
            let objects = py.import("numpy")?.call_method1("empty", (nested.len()?, "object"))?;
            for (row, value) in nested.try_iter()?.enumerate() {
                objects.set_item(row, value?)?;
            }
            Ok(objects)
        }
    }
}

/// Reads a policy's actions, or its dict of `actions` and other columns.
pub(super) fn read_outputs(returned: &Any<'_>, outputs: &mut SampleBatch) -> Result<()> {
    let key = intern!(returned.py(), "actions");
    let named = returned.cast::<PyDict>().ok().filter(|dict| dict.contains(key).unwrap_or(false));
    let (laid_out, mut filled) = (outputs.iter().len(), 0);
    let mut read = |name: &str, column: &Any<'_>| {
        let unfit = |cause: PyErr| {
            let message = format!("its {name:?} are unfit: {}", cause.value(column.py()));
            Error::new(ErrorKind::Policy, message).with_source(cause)
        };
        let Some(own) = outputs.get_mut(name) else {
            return outputs.insert(name, array::from_python(column).map_err(unfit)?);
        };
        filled += 1;
        actions::fill(own, column).map_err(unfit)
    };
    match named {
        None => read("actions", returned)?,
        Some(dict) => {
            // Reading a column may run Python code, which must not change what is iterated.
            for (name, column) in dict.iter().collect::<Vec<_>>() {
                read(&name.to_string(), &column)?;
            }
        }
    }
    if filled < laid_out {
        let names: Vec<_> = outputs.iter().take(laid_out).map(|(name, _)| name).collect();
        return Err(Error::new(ErrorKind::Policy, format!("it must return a dict with {names:?}")));
    }
    Ok(())
}

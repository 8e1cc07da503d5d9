//! Gives batches to Python, nested as their space is.

use envpull::{Batch, Column, DType, Space, Value};
use numpy::PyUntypedArray;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::{array, value};

type Converted<'py> = PyResult<Bound<'py, PyAny>>;

/// Tuples and dicts in the shape of `space`, around what `leaf` gives for each leaf in turn.
pub(crate) fn nest<'py>(
    py: Python<'py>,
    space: &Space,
    leaf: &mut impl FnMut(&Space) -> Converted<'py>,
) -> Converted<'py> {
    match space {
        Space::Tuple(parts) => {
            let items = parts.iter().map(|part| nest(py, part, leaf));
            Ok(PyTuple::new(py, items.collect::<PyResult<Vec<_>>>()?)?.into_any())
        }
        Space::Dict(parts) => {
            let dict = PyDict::new(py);
            for (key, part) in parts {
                dict.set_item(key, nest(py, part, leaf)?)?;
            }
            Ok(dict.into_any())
        }
        _ => leaf(space),
    }
}

const IN_STEP: &str = "a batch has a column for each leaf";

/// Every row, without a copy: NumPy takes the arrays over.
pub(crate) fn into_python(py: Python<'_>, mut batch: Batch) -> Converted<'_> {
    let space = batch.space().clone();
    let mut columns = batch.columns_mut().iter_mut();
    nest(py, &space, &mut |space| match std::mem::replace(
        columns.next().expect(IN_STEP),
        Column::Values(Vec::new()),
    ) {
        Column::Array(column) => Ok(array::into_numpy(py, column)?.into_any()),
        Column::Values(values) => tuple_of(py, space, values.iter()),
    })
}

/// A copy of every row. Values of no fixed size make a tuple, as in Gymnasium.
pub(crate) fn to_python<'py>(py: Python<'py>, batch: &Batch) -> Converted<'py> {
    Copier::new(None, None).batch(py, batch)
}

/// A copy of one row, as a single environment gives it.
#[inline]
pub(crate) fn row_to_python<'py>(py: Python<'py>, batch: &Batch, row: usize) -> Converted<'py> {
    one_row(py, batch, row, false)
}

/// Like [`row_to_python`], but a single number is a Python number, as it is in Gymnasium's infos.
pub(crate) fn info_to_python<'py>(py: Python<'py>, batch: &Batch, row: usize) -> Converted<'py> {
    one_row(py, batch, row, true)
}

#[inline]
fn one_row<'py>(py: Python<'py>, batch: &Batch, row: usize, unwraps: bool) -> Converted<'py> {
    let mut columns = batch.columns().iter();
    nest(py, batch.space(), &mut |space| match columns.next().expect(IN_STEP) {
        Column::Values(values) => in_space(py, space, &values[row]),
        Column::Array(column) => {
            let (dtype, shape) = (column.dtype(), &column.shape()[1..]);
            if matches!(space, Space::Discrete { .. }) {
                return (column.integer_at(row) as i64).into_bound_py_any(py);
            }
            match dtype {
                _ if !(unwraps && shape.is_empty()) => {}
                DType::Bool => return (column.integer_at(row) != 0).into_bound_py_any(py),
                DType::F64 => return column.float_at(row).into_bound_py_any(py),
                _ => {
                    let size = dtype.size();
                    return array::scalar(py, dtype, &column.bytes()[row * size..][..size]);
                }
            }
            let size = shape.iter().product::<usize>() * dtype.size();
            let bytes = &column.bytes()[row * size..][..size];
            Ok(array::from_bytes(py, dtype, shape, bytes)?.into_any())
        }
    })
}

fn tuple_of<'py, 'a>(
    py: Python<'py>,
    space: &Space,
    values: impl Iterator<Item = &'a Value>,
) -> Converted<'py> {
    let (mut items, mut last) = (Vec::<Bound<PyAny>>::with_capacity(values.size_hint().0), None);
    for value in values {
        // Members often have the same mission, and may share a text, since nobody can change it.
        let is_repeated = value.as_str().is_some_and(|text| last == Some(text));
        let same = items.last().filter(|_| is_repeated).cloned();
        items.push(same.map_or_else(|| in_space(py, space, value), Ok)?);
        last = value.as_str();
    }
    Ok(PyTuple::new(py, items)?.into_any())
}

/// Plain data as a member of `space`, which for a graph means Gymnasium's own class of tuple.
fn in_space<'py>(py: Python<'py>, space: &Space, value: &Value) -> Converted<'py> {
    match (space, value) {
        (Space::Graph { .. }, Value::Tuple(parts)) if parts.len() == 3 => {
            let parts = value::to_python(py, value)?.cast_into::<PyTuple>()?;
            py.import("gymnasium.spaces")?.call_method1("GraphInstance", parts)
        }
        (Space::Sequence { item, stack: false, .. }, Value::Tuple(items)) => {
            tuple_of(py, item, items.iter())
        }
        _ => value::to_python(py, value),
    }
}

/// Copies columns to NumPy: all their rows or some, into new arrays or over the last ones.
pub(crate) struct Copier<'a> {
    rows: Option<&'a [usize]>,
    kept: Option<&'a mut Vec<Py<PyUntypedArray>>>,
    copied: usize,
}

impl<'a> Copier<'a> {
    /// Arrays in `kept` are overwritten in order, and replaced where they no longer fit.
    pub(crate) fn new(
        rows: Option<&'a [usize]>,
        kept: Option<&'a mut Vec<Py<PyUntypedArray>>>,
    ) -> Self {
        Self { rows, kept, copied: 0 }
    }

    pub(crate) fn batch<'py>(&mut self, py: Python<'py>, batch: &Batch) -> Converted<'py> {
        let mut columns = batch.columns().iter();
        nest(py, batch.space(), &mut |space| match (columns.next().expect(IN_STEP), self.rows) {
            (Column::Array(all), _) => self.column(py, all.dtype(), all.shape(), all.bytes()),
            (Column::Values(all), None) => tuple_of(py, space, all.iter()),
            (Column::Values(all), Some(rows)) => {
                tuple_of(py, space, rows.iter().map(|&row| &all[row]))
            }
        })
    }

    pub(crate) fn floats<'py>(&mut self, py: Python<'py>, floats: &[f64]) -> Converted<'py> {
        self.column(py, DType::F64, &[floats.len()], array::bytes_of_floats(floats))
    }

    pub(crate) fn flags<'py>(&mut self, py: Python<'py>, flags: &[bool]) -> Converted<'py> {
        self.column(py, DType::Bool, &[flags.len()], array::bytes_of_flags(flags))
    }

    fn column<'py>(
        &mut self,
        py: Python<'py>,
        dtype: DType,
        shape: &[usize],
        bytes: &[u8],
    ) -> Converted<'py> {
        if let Some(rows) = self.rows {
            return Ok(array::from_rows(py, dtype, shape, bytes, rows)?.into_any());
        }
        let Some(kept) = &mut self.kept else {
            return Ok(array::from_bytes(py, dtype, shape, bytes)?.into_any());
        };
        let place = self.copied;
        self.copied += 1;
        match kept.get(place).map(|old| old.bind(py)) {
            Some(old) if array::overwrite(old, dtype, shape, bytes) => Ok(old.clone().into_any()),
            _ => {
                let new = array::from_bytes(py, dtype, shape, bytes)?;
                kept.truncate(place);
                kept.push(new.clone().unbind());
                Ok(new.into_any())
            }
        }
    }
}

//! Reads actions from Python. Arrays that already fit are copied. The rest go to a Python package as
//! they are, and the library converts them for native code.

use envpull::{Array, Batch, Column, DType, Error, ErrorKind, Space, Value, VecEnv};
use numpy::PyUntypedArray;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyMapping, PyTuple};

use crate::error::{raise, refuse};
use crate::{array, value};

/// Actions in a form that the library takes.
pub(crate) enum GivenActions<'a> {
    Discrete(i64),
    Batch(&'a Batch),
    /// Float64, for a space that is one float32 array.
    Doubles(Array),
    Rows(Vec<Value>),
    Verbatim(Vec<Value>),
}

impl<'a> GivenActions<'a> {
    /// The action of one environment. `staging` has one row.
    #[inline]
    pub(crate) fn one(action: &Bound<'_, PyAny>, staging: &'a mut Batch) -> PyResult<Self> {
        let space = staging.space();
        if matches!(space, Space::Discrete { .. })
            && let Ok(number) = action.extract()
        {
            return Ok(Self::Discrete(number));
        }
        if let Some(doubles) = doubles(action, staging, 1)? {
            return Ok(Self::Doubles(doubles));
        }
        if space.layout().is_some() && copy(action, &mut staging.columns_mut()[0], 1)? {
            return Ok(Self::Batch(staging));
        }
        Ok(Self::Rows(vec![plain(action)?]))
    }

    /// An action for each row of `staging`: a column for each leaf, or a list of whole actions.
    pub(crate) fn many(actions: &Bound<'_, PyAny>, staging: &'a mut Batch) -> PyResult<Self> {
        if is_list(actions) && !matches!(staging.space(), Space::Tuple(_)) {
            let rows = actions.try_iter()?.map(|action| plain(&action?));
            return rows.collect::<PyResult<_>>().map(Self::Rows);
        }
        if let Some(doubles) = doubles(actions, staging, 0)? {
            return Ok(Self::Doubles(doubles));
        }
        fill(staging, actions)?;
        Ok(Self::Batch(staging))
    }

    /// Like [`one`](Self::one), for a Python package.
    #[inline]
    pub(crate) fn one_as_given(
        action: &Bound<'_, PyAny>,
        staging: &'a mut Batch,
    ) -> PyResult<Self> {
        let is_discrete = matches!(staging.space(), Space::Discrete { .. });
        if !is_discrete
            && staging.space().layout().is_some()
            && copy_same(action, &mut staging.columns_mut()[0], 1)?
        {
            return Ok(Self::Batch(staging));
        }
        let action = verbatim(action)?;
        let sampled = action.as_array().filter(|one| is_discrete && one.shape().is_empty());
        Ok(match sampled.and_then(|one| one.as_slice()) {
            Some(&[number]) => Self::Discrete(number),
            _ => Self::Verbatim(vec![action]),
        })
    }

    /// Like [`many`](Self::many), for a Python package, whose members get what they would get from
    /// Gymnasium's vectors: their own item of each column.
    pub(crate) fn many_as_given(
        actions: &Bound<'_, PyAny>,
        staging: &'a mut Batch,
    ) -> PyResult<Self> {
        if is_list(actions) && !matches!(staging.space(), Space::Tuple(_)) {
            let rows = actions.try_iter()?.map(|action| verbatim(&action?));
            return rows.collect::<PyResult<_>>().map(Self::Verbatim);
        }
        let mut leaves = Vec::new();
        split(staging.space(), actions.clone(), &mut leaves)?;
        let mut are_same = true;
        for (leaf, column) in leaves.iter().zip(staging.columns_mut()) {
            are_same = are_same && copy_same(leaf, column, 0)?;
        }
        if are_same {
            return Ok(Self::Batch(staging));
        }
        let count = staging.rows();
        let columns = leaves.iter().map(|leaf| match leaf.len().ok() {
            Some(length) if length == count => leaf.try_iter()?.collect::<PyResult<Vec<_>>>(),
            _ => Err(refuse(
                ErrorKind::Action,
                format!("{count} environments need an action each, but got {leaf:?}"),
            )),
        });
        let columns = columns.collect::<PyResult<Vec<_>>>()?;
        let row = |row: usize| {
            let mut items = columns.iter().map(|column| column[row].clone());
            verbatim(&join(actions.py(), staging.space(), &mut items)?)
        };
        (0..count).map(row).collect::<PyResult<_>>().map(Self::Verbatim)
    }

    #[inline]
    pub(crate) fn step(&self, envs: &mut VecEnv) -> envpull::Result<()> {
        match self {
            Self::Discrete(number) => envs.step([*number]),
            Self::Batch(batch) => envs.step(batch),
            Self::Doubles(array) => envs.step(array.as_slice::<f64>().unwrap_or_default()),
            Self::Rows(rows) => envs.step(rows),
            Self::Verbatim(rows) => envs.step_verbatim(rows),
        }
        .map(drop)
    }

    pub(crate) fn send(&self, envs: &mut VecEnv, members: &[usize]) -> envpull::Result<()> {
        match self {
            Self::Discrete(number) => envs.send(members, [*number]),
            Self::Batch(batch) => envs.send(members, batch),
            Self::Doubles(array) => envs.send(members, array.as_slice::<f64>().unwrap_or_default()),
            Self::Rows(rows) => envs.send(members, rows),
            Self::Verbatim(rows) => envs.send_verbatim(members, rows),
        }
    }
}

/// Sets every row of `batch` from columns that are nested as its space is, or raises `ActionError`.
pub(crate) fn fill(batch: &mut Batch, columns: &Bound<'_, PyAny>) -> PyResult<()> {
    let mut leaves = Vec::new();
    split(batch.space(), columns.clone(), &mut leaves)?;
    for (index, leaf) in leaves.iter().enumerate() {
        if !copy(leaf, &mut batch.columns_mut()[index], 0)? {
            batch.set_column(index, &plain(leaf)?).map_err(raise)?;
        }
    }
    Ok(())
}

fn split<'py>(
    space: &Space,
    object: Bound<'py, PyAny>,
    leaves: &mut Vec<Bound<'py, PyAny>>,
) -> PyResult<()> {
    let unfit = |wanted: &str| {
        let message = format!("actions of {space} must be {wanted} with a column for each part");
        refuse(ErrorKind::Action, message)
    };
    match space {
        Space::Tuple(parts) => {
            if object.len().ok() != Some(parts.len()) {
                return Err(unfit("a tuple"));
            }
            parts.iter().enumerate().try_for_each(|(at, part)| {
                split(part, object.get_item(at).map_err(|_| unfit("a tuple"))?, leaves)
            })
        }
        Space::Dict(parts) => {
            if !object.is_instance_of::<PyMapping>() || object.len()? != parts.len() {
                return Err(unfit("a dict"));
            }
            parts.iter().try_for_each(|(key, part)| {
                split(part, object.get_item(key).map_err(|_| unfit("a dict"))?, leaves)
            })
        }
        _ => {
            leaves.push(object);
            Ok(())
        }
    }
}

/// The opposite of [`split`], for one row.
fn join<'py>(
    py: Python<'py>,
    space: &Space,
    leaves: &mut impl Iterator<Item = Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    crate::batch::nest(py, space, &mut |_| {
        Ok(leaves.next().expect("there is an item for each leaf"))
    })
}

/// Copies an array that is just what the worker would make of the column, and tells whether it is.
#[inline]
fn copy_same(object: &Bound<'_, PyAny>, column: &mut Column, skipped: usize) -> PyResult<bool> {
    let Column::Array(target) = column else { return Ok(false) };
    let source = object.cast_exact::<PyUntypedArray>();
    let is_same = source.is_ok_and(|source| array::dtype_of(source) == Some(target.dtype()));
    Ok(is_same && copy(object, column, skipped)?)
}

/// An array that NumPy would compute with in float64, if `staging` is one of float32 of its shape.
#[inline]
fn doubles(object: &Bound<'_, PyAny>, staging: &Batch, skipped: usize) -> PyResult<Option<Array>> {
    let (Ok(source), [Column::Array(column)], Some((DType::F32, _))) =
        (object.cast_exact::<PyUntypedArray>(), staging.columns(), staging.space().layout())
    else {
        return Ok(None);
    };
    if matches!(array::dtype_of(source), Some(DType::F32 | DType::F16) | None) {
        return Ok(None);
    }
    let too_large = |flaw: envpull::sdk::Error| refuse(ErrorKind::Limit, flaw.to_string());
    let mut doubles = Array::zeros(DType::F64, column.shape()).map_err(too_large)?;
    Ok(array::copy_cast(source, &mut doubles, skipped)?.then_some(doubles))
}

fn is_list(object: &Bound<'_, PyAny>) -> bool {
    object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>()
}

#[inline]
fn copy(object: &Bound<'_, PyAny>, column: &mut Column, skipped: usize) -> PyResult<bool> {
    match (object.cast_exact::<PyUntypedArray>(), column) {
        (Ok(source), Column::Array(target)) => array::copy_cast(source, target, skipped),
        _ => Ok(false),
    }
}

pub(crate) fn plain(object: &Bound<'_, PyAny>) -> PyResult<Value> {
    value::from_array_like(object).map_err(|cause| unreadable(object.py(), cause))
}

pub(crate) fn verbatim(object: &Bound<'_, PyAny>) -> PyResult<Value> {
    value::exactly(object).map_err(|cause| unreadable(object.py(), cause))
}

/// Whatever stands in the way of reading an action becomes an `ActionError`.
fn unreadable(py: Python<'_>, cause: PyErr) -> PyErr {
    if !cause.is_instance_of::<PyException>(py) {
        return cause;
    }
    let message = format!("the action cannot be read: {}", cause.value(py));
    raise(Error::new(ErrorKind::Action, message))
}

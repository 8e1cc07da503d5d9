//! Reads actions from Python. Arrays that already fit are copied; the library converts the rest.

use envpull::{Batch, Column, Error, ErrorKind, Space, Value, VecEnv};
use numpy::PyUntypedArray;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyMapping, PyTuple};

use crate::error::{raise, refuse};
use crate::{array, value};

/// Actions in a form that the library takes.
pub(crate) enum Actions<'a> {
    Discrete(i64),
    Batch(&'a Batch),
    Rows(Vec<Value>),
}

impl<'a> Actions<'a> {
    /// The action of one environment. `staging` has one row.
    #[inline]
    pub(crate) fn one(action: &Bound<'_, PyAny>, staging: &'a mut Batch) -> PyResult<Self> {
        let space = staging.space();
        if matches!(space, Space::Discrete { .. })
            && let Ok(number) = action.extract()
        {
            return Ok(Self::Discrete(number));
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
        fill(staging, actions)?;
        Ok(Self::Batch(staging))
    }

    #[inline]
    pub(crate) fn step(&self, envs: &mut VecEnv) -> envpull::Result<()> {
        match self {
            Self::Discrete(number) => envs.step([*number]),
            Self::Batch(batch) => envs.step(batch),
            Self::Rows(rows) => envs.step(rows),
        }
        .map(drop)
    }

    pub(crate) fn send(&self, envs: &mut VecEnv, members: &[usize]) -> envpull::Result<()> {
        match self {
            Self::Discrete(number) => envs.send(members, [*number]),
            Self::Batch(batch) => envs.send(members, batch),
            Self::Rows(rows) => envs.send(members, rows),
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

/// `object` as plain data. Whatever stands in the way of that becomes an `ActionError`.
fn plain(object: &Bound<'_, PyAny>) -> PyResult<Value> {
    value::from_array_like(object).map_err(|cause| {
        if !cause.is_instance_of::<PyException>(object.py()) {
            return cause;
        }
        let message = format!("the action cannot be read: {}", cause.value(object.py()));
        raise(Error::new(ErrorKind::Action, message))
    })
}

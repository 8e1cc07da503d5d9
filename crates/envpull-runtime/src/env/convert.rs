//! Stores plain data in a batch's columns, or says why it does not fit.

use std::collections::{HashMap, HashSet};
use std::slice::IterMut;

use envpull_base::text::brief;
use envpull_sdk::{Array, DType, Map, Space, Value};

use super::Column;

type Stored = Result<(), String>;

/// Stores `value` in one row of the next columns, which are those of `space`.
pub(super) fn store(
    space: &Space,
    value: &Value,
    columns: &mut IterMut<Column>,
    row: usize,
    optional: &dyn Fn(usize) -> bool,
) -> Stored {
    let mut inside = |key: &dyn std::fmt::Display, space: &Space, value: Option<&Value>| match value
    {
        Some(value) => store(space, value, columns, row, &|_| false)
            .map_err(|flaw| format!("in `{key}`, {flaw}")),
        None => {
            columns.take(space.leaves().len()).for_each(drop);
            Ok(())
        }
    };
    match space {
        Space::Tuple(spaces) => {
            let items = value.to::<Vec<Value>>().filter(|items| items.len() == spaces.len());
            let items = items.ok_or_else(|| {
                format!("{} is not a tuple of {} values", brief(value), spaces.len())
            })?;
            spaces
                .iter()
                .zip(&items)
                .enumerate()
                .try_for_each(|(at, (space, item))| inside(&at, space, Some(item)))
        }
        Space::Dict(spaces) => {
            let keys =
                || spaces.iter().map(|entry| entry.0.as_str()).collect::<Vec<_>>().join(", ");
            let map = value
                .as_map()
                .ok_or_else(|| format!("{} is not a dict of {}", brief(value), keys()))?;
            let known: HashSet<&str> = spaces.iter().map(|entry| entry.0.as_str()).collect();
            if let Some((key, _)) = map.iter().find(|(key, _)| !known.contains(key)) {
                return Err(format!("`{key}` is not one of {}", keys()));
            }
            // There may be thousands of agents, and a `Map` finds a key by walking.
            let given: HashMap<&str, &Value> = map.iter().collect();
            spaces.iter().enumerate().try_for_each(|(at, (key, space))| {
                let item = given.get(key.as_str()).copied();
                match item.filter(|item| **item != Value::Null || !optional(at)) {
                    None if !optional(at) => Err(format!("`{key}` is missing")),
                    item => inside(key, space, item),
                }
            })
        }
        leaf => match columns.next() {
            Some(Column::Array(array)) => {
                let shape = leaf.layout().map_or(&[][..], |layout| layout.1);
                store_numbers(value, shape, array, row * shape.iter().product::<usize>())
            }
            Some(Column::Values(_))
                if matches!(leaf, Space::Text { .. }) && value.as_str().is_none() =>
            {
                Err(format!("{} is not text", brief(value)))
            }
            Some(Column::Values(values)) => {
                values[row].clone_from(value);
                Ok(())
            }
            None => Err("the batch lacks a column".into()),
        },
    }
}

/// `stored`, which is `given` as the columns of `space` hold it, with the floats that are finer than
/// their column as they were given. `None` if there are none.
pub(super) fn finer(space: &Space, given: &Value, stored: &Value) -> Option<Value> {
    fn has_doubles(value: &Value) -> bool {
        matches!(value, Value::Float(_))
            || value.as_array().is_some_and(|array| array.dtype() == DType::F64)
            || value.as_items().is_some_and(|items| items.iter().any(has_doubles))
    }
    let mut is_finer = false;
    let mut part = |space, given: Option<&Value>, stored: &Value| {
        let found = given.and_then(|given| finer(space, given, stored));
        is_finer |= found.is_some();
        found.unwrap_or_else(|| stored.clone())
    };
    let whole = match space {
        Space::Tuple(spaces) => {
            let given = given.to::<Vec<Value>>()?;
            let parts = spaces.iter().zip(&given).zip(stored.as_items()?);
            Value::Tuple(
                parts.map(|((space, given), stored)| part(space, Some(given), stored)).collect(),
            )
        }
        Space::Dict(spaces) => {
            let given: HashMap<&str, &Value> = given.as_map()?.iter().collect();
            let parts = spaces.iter().zip(stored.as_map()?.iter());
            let parts = parts.map(|((_, space), (key, stored))| {
                (key, part(space, given.get(key).copied(), stored))
            });
            parts.collect::<Map>().into()
        }
        leaf if is_coarse(leaf) && has_doubles(given) => {
            let shape = leaf.layout()?.1;
            let mut doubles = Array::zeros(DType::F64, shape).ok()?;
            return store_numbers(given, shape, &mut doubles, 0).ok().map(|()| doubles.into());
        }
        _ => return None,
    };
    is_finer.then_some(whole)
}

/// Whether this is a leaf whose column would round a float64.
pub(super) fn is_coarse(space: &Space) -> bool {
    matches!(space.layout(), Some((DType::F16 | DType::F32, _)))
}

/// Stores a value for each row of `column`.
pub(super) fn store_column(value: &Value, column: &mut Column) -> Stored {
    match column {
        Column::Values(values) => {
            let items = value.to::<Vec<Value>>().filter(|items| items.len() == values.len());
            *values = items.ok_or_else(|| {
                format!("{} is not a list of {} values", brief(value), values.len())
            })?;
            Ok(())
        }
        Column::Array(array) => {
            let shape = array.shape().to_vec();
            store_numbers(value, &shape, array, 0)
        }
    }
}

/// Stores `value`, which must have `shape`, from element `start` of `target` on.
fn store_numbers(value: &Value, shape: &[usize], target: &mut Array, start: usize) -> Stored {
    let given = shape_of(value);
    // A bare number serves for an array of one, and the other way round, as it does in NumPy.
    let significant =
        |shape: &[usize]| shape.iter().rposition(|&length| length != 1).map_or(0, |at| at + 1);
    if given[..significant(&given)] != shape[..significant(shape)] {
        let is_numeric = !matches!(value, Value::Null | Value::Text(_) | Value::Map(_));
        return Err(match is_numeric {
            true => format!("{} has the shape {given:?}, not {shape:?}", brief(value)),
            false => not_a_number(value),
        });
    }
    store_flat(value, &given, target, &mut { start })
}

fn not_a_number(value: &Value) -> String {
    format!("{} is not a number or an array of numbers", brief(value))
}

/// The shape of nested lists, going by the first item of each.
fn shape_of(value: &Value) -> Vec<usize> {
    match (value, value.as_items()) {
        (Value::Array(array), _) => array.shape().to_vec(),
        (_, Some(items)) => {
            [vec![items.len()], items.first().map(shape_of).unwrap_or_default()].concat()
        }
        _ => Vec::new(),
    }
}

fn store_flat(value: &Value, shape: &[usize], target: &mut Array, at: &mut usize) -> Stored {
    match (value, shape) {
        (Value::Array(array), _) if array.shape() == shape => {
            *at += array.len();
            return store_array(array, target, *at - array.len());
        }
        (Value::List(items) | Value::Tuple(items), [count, inner @ ..])
            if items.len() == *count =>
        {
            return items.iter().try_for_each(|item| store_flat(item, inner, target, at));
        }
        (Value::Bool(flag), []) => store_integer((*flag).into(), target, *at)?,
        (Value::Int(number), []) => store_integer((*number).into(), target, *at)?,
        (Value::Float(number), []) => store_float(*number, target, *at)?,
        (Value::Null | Value::Text(_) | Value::Map(_), _) => return Err(not_a_number(value)),
        _ => return Err(format!("{} differs in shape from the items beside it", brief(value))),
    }
    *at += 1;
    Ok(())
}

/// Stores all elements of `source` from element `start` of `target` on.
pub(super) fn store_array(source: &Array, target: &mut Array, start: usize) -> Stored {
    if source.dtype() == target.dtype() {
        let start = start * source.dtype().size();
        target.bytes_mut()[start..][..source.bytes().len()].copy_from_slice(source.bytes());
        return Ok(());
    }
    (0..source.len()).try_for_each(|index| match source.dtype().is_float() {
        true => store_float(source.float_at(index), target, start + index),
        false => store_integer(source.integer_at(index), target, start + index),
    })
}

fn store_integer(number: i128, target: &mut Array, at: usize) -> Stored {
    if target.set_integer(at, number) {
        Ok(())
    } else {
        Err(format!("{number} does not fit {}", target.dtype()))
    }
}

fn store_float(number: f64, target: &mut Array, at: usize) -> Stored {
    if target.dtype().is_float() {
        target.set_float(at, number);
        Ok(())
    } else if number.fract() == 0.0 {
        store_integer(number as i128, target, at)
    } else {
        Err(format!("{number} is not a whole number"))
    }
}

//! Makes Gymnasium's columns of the infos that are plain numbers or arrays.
//!
//! Gymnasium's own `_add_info` takes microseconds for each key of each row, during which every
//! worker waits. It still gets whatever is irregular, so that it decides what becomes of that.

use std::collections::HashMap;

use envpull::{DType, Map, Value};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyList};

use crate::{array, value};

pub(crate) type BatchedInfos<'py> = (Bound<'py, PyDict>, Bound<'py, PyList>);

/// One key's values, as long as they have all had one type and shape.
struct InfoColumn<'a> {
    key: &'a str,
    layout: Option<TypeAndShape<'a>>,
    bytes: Vec<u8>,
    mask: Vec<bool>,
}

/// The columns and masks of `count` rows in Gymnasium's order, and the rest of each row's info with
/// its place. A key of the rest holds its place among the columns with `None`.
pub(crate) fn batch<'py>(
    py: Python<'py>,
    infos: &[(usize, &Map)],
    count: usize,
    may_batch: bool,
) -> PyResult<BatchedInfos<'py>> {
    let (batched, rest) = (PyDict::new(py), PyList::empty(py));
    let columns = if may_batch { columns(infos, count, stacks_arrays(py)?) } else { None };
    let Some(columns) = columns else {
        for (place, info) in infos {
            rest.append((place, extra_to_python(py, info)?))?;
        }
        return Ok((batched, rest));
    };
    let mut irregular = Vec::new();
    for InfoColumn { key, layout, bytes, mask } in &columns {
        let column = layout
            .map(|(dtype, shape)| array::from_bytes(py, dtype, &[&[count], shape].concat(), bytes));
        batched.set_item(key, column.transpose()?)?;
        let mask = array::from_bytes(py, DType::Bool, &[count], array::bytes_of_flags(mask))?;
        batched.set_item(format!("_{key}"), mask)?;
        irregular.extend(layout.is_none().then_some(*key));
    }
    irregular.sort_unstable();
    for (place, info) in infos.iter().filter(|_| !irregular.is_empty()) {
        let own = PyDict::new(py);
        for (key, item) in info.iter().filter(|entry| irregular.binary_search(&entry.0).is_ok()) {
            own.set_item(key, value::to_python(py, item)?)?;
        }
        rest.append((place, own))?;
    }
    Ok((batched, rest))
}

/// `None` where a key has a meaning of its own, or could be taken for another's mask.
fn columns<'a>(
    infos: &[(usize, &'a Map)],
    count: usize,
    stacks: bool,
) -> Option<Vec<InfoColumn<'a>>> {
    let (mut columns, mut known) = (Vec::<InfoColumn>::new(), HashMap::new());
    for &(place, info) in infos {
        for (usual, (key, item)) in info.iter().enumerate() {
            let mut number = [0; 8];
            let plain =
                plain(item, &mut number).filter(|(layout, _)| stacks || layout.1.is_empty());
            let at = match columns.get(usual) {
                Some(column) if column.key == key => usual,
                _ => *known.entry(key).or_insert(columns.len()),
            };
            if at == columns.len() {
                if key.is_empty() || key.starts_with('_') || key == "final_obs" {
                    return None;
                }
                let bytes = vec![0; count * plain.map_or(0, |plain| plain.1.len())];
                let layout = plain.map(|plain| plain.0);
                columns.push(InfoColumn { key, layout, bytes, mask: vec![false; count] });
            }
            let column = &mut columns[at];
            column.mask[place] = true;
            match plain {
                Some((layout, bytes)) if column.layout == Some(layout) => {
                    column.bytes[place * bytes.len()..][..bytes.len()].copy_from_slice(bytes);
                }
                _ => column.layout = None,
            }
        }
    }
    Some(columns)
}

type TypeAndShape<'a> = (DType, &'a [usize]);

/// The type, shape and bytes of a number or an array.
fn plain<'a: 'b, 'b>(
    item: &'a Value,
    number: &'b mut [u8; 8],
) -> Option<(TypeAndShape<'a>, &'b [u8])> {
    let dtype;
    (dtype, *number) = match item {
        Value::Bool(flag) => (DType::Bool, [u8::from(*flag); 8]),
        Value::Int(int) => (DType::I64, int.to_ne_bytes()),
        Value::Float(float) => (DType::F64, float.to_ne_bytes()),
        // Versions of Gymnasium differ on whether NumPy's bool is a number.
        Value::Array(one) if one.dtype() == DType::Bool && one.shape().is_empty() => return None,
        Value::Array(array) => return Some(((array.dtype(), array.shape()), array.bytes())),
        _ => return None,
    };
    Some(((dtype, &[]), &number[..dtype.size()]))
}

/// Before Gymnasium 1, a column of arrays was one of objects.
fn stacks_arrays(py: Python<'_>) -> PyResult<bool> {
    static STACKS: PyOnceLock<bool> = PyOnceLock::new();
    let version = || py.import("gymnasium")?.getattr("__version__")?.extract::<String>();
    STACKS.get_or_try_init(py, || Ok(!version()?.starts_with("0."))).copied()
}

/// An info that is no dict of text keys comes whole, under the empty key.
pub(crate) fn extra_to_python<'py>(py: Python<'py>, extra: &Map) -> PyResult<Bound<'py, PyAny>> {
    match extra.get("").and_then(|entry| entry.untag("whole")) {
        Some(whole) => value::to_python(py, whole),
        None => Ok(value::map_to_python(py, extra)?.into_any()),
    }
}

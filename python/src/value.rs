//! Moves plain data between the library and Python.

use envpull::{Array, ErrorKind, Frame, Map, Value};
use numpy::PyUntypedArray;
use numpy::prelude::*;
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{
    PyBool, PyDict, PyFloat, PyInt, PyList, PyMapping, PyRange, PySequence, PyString, PyTuple,
};
use pyo3::{IntoPyObjectExt, intern};

use crate::array;
use crate::error::refuse;
use crate::shutdown::guard_thread;

/// The most items in one value. A few nested lists that share their items can stand for billions.
const MAX_ITEMS: usize = 1 << 22;

/// `value` as Python has it. An array with no dimensions is a NumPy scalar.
pub(crate) fn to_python<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    build(py, value, "revive")
}

/// Like [`to_python`], but leaves each tag to the caller, as an `envpull._crossing.values.Tagged`.
pub(crate) fn to_tagged<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    build(py, value, "Tagged")
}

/// `on_tag` is the function of `envpull._tags` that takes a tag and its data.
fn build<'py>(py: Python<'py>, value: &Value, on_tag: &str) -> PyResult<Bound<'py, PyAny>> {
    guard_thread();
    let all = |items: &[Value]| -> PyResult<Vec<_>> {
        items.iter().map(|item| build(py, item, on_tag)).collect()
    };
    match value {
        Value::Null => Ok(py.None().into_bound(py)),
        Value::Bool(flag) => flag.into_bound_py_any(py),
        Value::Int(number) => number.into_bound_py_any(py),
        Value::Float(number) => number.into_bound_py_any(py),
        Value::Text(text) => text.into_bound_py_any(py),
        Value::List(items) => Ok(PyList::new(py, all(items)?)?.into_any()),
        Value::Tuple(items) => Ok(PyTuple::new(py, all(items)?)?.into_any()),
        Value::Map(map) => Ok(build_map(py, map, on_tag)?.into_any()),
        Value::Array(one) if one.shape().is_empty() => array::scalar(py, one.dtype(), one.bytes()),
        Value::Array(many) => Ok(array::to_numpy(py, many)?.into_any()),
        Value::Tagged(tagged) => {
            tags(py)?.call_method1(on_tag, (&tagged.0, build(py, &tagged.1, on_tag)?))
        }
        other => Err(refuse(ErrorKind::Protocol, format!("Python has no form of {other}"))),
    }
}

fn build_map<'py>(py: Python<'py>, map: &Map, on_tag: &str) -> PyResult<Bound<'py, PyDict>> {
    let dict = PyDict::new(py);
    for (key, value) in map.iter() {
        dict.set_item(key, build(py, value, on_tag)?)?;
    }
    Ok(dict)
}

fn tags(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static TAGS: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    Ok(TAGS.get_or_try_init(py, || py.import("envpull._tags").map(Bound::unbind))?.bind(py))
}

/// `map` as a dict.
pub(crate) fn map_to_python<'py>(py: Python<'py>, map: &Map) -> PyResult<Bound<'py, PyDict>> {
    build_map(py, map, "revive")
}

/// Pixels as an array, without a copy, or text as a string.
pub(crate) fn frame_to_python(py: Python<'_>, frame: Frame) -> PyResult<Bound<'_, PyAny>> {
    match frame {
        Frame::Pixels(pixels) => Ok(array::into_numpy(py, pixels)?.into_any()),
        other => to_python(py, &other.into()),
    }
}

/// `object` as plain data, or an `ArgumentError` that names the part which is none.
pub(crate) fn from_python(object: &Bound<'_, PyAny>) -> PyResult<Value> {
    Converter::default().value(object, 0)
}

/// `object` with its types, for a Python package to get as it is.
pub(crate) fn exactly(object: &Bound<'_, PyAny>) -> PyResult<Value> {
    Converter { is_exact: true, ..Converter::default() }.value(object, 0)
}

/// An attribute's value or a method's argument for native code: plain, as a kwarg is, wherever it
/// can be. Otherwise it has its tags, as a generator and a dict of numbered states do.
pub(crate) fn for_native(object: &Bound<'_, PyAny>) -> PyResult<Value> {
    (Converter { unwraps_scalars: true, ..Converter::default() }).value(object, 0).or_else(
        |error| match error.is_instance_of::<PyTypeError>(object.py()) {
            true => exactly(object),
            false => Err(error),
        },
    )
}

/// Like [`exactly`], with the caller's own objects. `inside` is the weak reference of an engine.
pub(crate) fn with_objects(
    object: &Bound<'_, PyAny>,
    inside: &Bound<'_, PyAny>,
) -> PyResult<Value> {
    Converter { is_exact: true, inside: Some(inside), ..Converter::default() }.value(object, 0)
}

/// Kwargs or reset options: [`with_objects`] for a Python package, which has an `inside`, and
/// otherwise [`for_native`].
pub(crate) fn settings(
    object: &Bound<'_, PyAny>,
    inside: Option<&Bound<'_, PyAny>>,
) -> PyResult<Map> {
    guard_thread();
    if object.is_none() {
        return Ok(Map::new());
    }
    let Ok(mapping) = object.cast::<PyMapping>() else { return map_from_python(object) };
    let mut reader = Converter { is_exact: true, inside, ..Converter::default() };
    reader.entries(mapping, |reader, value| match inside {
        Some(_) => reader.value(value, 1),
        None => for_native(value),
    })
}

/// Like [`from_python`], but whatever NumPy can read as an array, such as a tensor, is one.
pub(crate) fn from_array_like(object: &Bound<'_, PyAny>) -> PyResult<Value> {
    Converter { takes_array_likes: true, ..Converter::default() }.value(object, 0)
}

/// A mapping with text keys as plain data. `None` is an empty one.
///
/// These are settings, so a NumPy scalar is the plain number that a C library or a lock expects.
pub(crate) fn map_from_python(object: &Bound<'_, PyAny>) -> PyResult<Map> {
    match (Converter { unwraps_scalars: true, ..Converter::default() }).value(object, 0)? {
        Value::Null => Ok(Map::new()),
        Value::Map(map) => Ok(map),
        _ => Err(refuse(ErrorKind::Argument, format!("expected a dict, not {}", kind_of(object)))),
    }
}

/// The type of `object` for a message, such as "a value of type `set`".
pub(crate) fn kind_of(object: &Bound<'_, PyAny>) -> String {
    let name = object.get_type().name();
    name.map_or_else(|_| "an object".into(), |name| format!("a value of type `{name}`"))
}

/// Comes before `extract::<Vec<_>>`, which aborts the process if it cannot reserve `len(object)`.
pub(crate) fn check_length(object: &Bound<'_, PyAny>) -> PyResult<()> {
    guard_thread();
    let is_too_long = match object.len() {
        Ok(count) => count > MAX_ITEMS,
        Err(cause) => cause.is_instance_of::<PyOverflowError>(object.py()),
    };
    if is_too_long { Err(too_large()) } else { Ok(()) }
}

#[derive(Default)]
struct Converter<'a, 'py> {
    items: usize,
    takes_array_likes: bool,
    unwraps_scalars: bool,
    is_exact: bool,
    inside: Option<&'a Bound<'py, PyAny>>,
}

impl Converter<'_, '_> {
    fn value(&mut self, object: &Bound<'_, PyAny>, depth: usize) -> PyResult<Value> {
        guard_thread();
        self.items += 1;
        if depth >= Value::MAX_DEPTH || self.items > MAX_ITEMS {
            return Err(too_large());
        }
        if object.is_none() {
            Ok(Value::Null)
        } else if let Ok(flag) = object.cast::<PyBool>() {
            Ok(flag.is_true().into())
        } else if self.is_exact {
            self.exact(object, depth)
        } else if object.is_instance_of::<PyInt>() {
            integer(object)
        } else if let Ok(number) = object.cast::<PyFloat>() {
            Ok(number.value().into())
        } else if let Ok(string) = object.cast::<PyString>() {
            text(string).map(Value::Text)
        } else if object.is_instance_of::<PyList>() || object.is_instance_of::<PyRange>() {
            self.items(object, depth).map(Value::List)
        } else if object.is_instance_of::<PyTuple>() {
            self.items(object, depth).map(Value::Tuple)
        } else if object.is_instance_of::<PyUntypedArray>() || array::is_scalar(object) {
            self.numpy(object, depth)
        } else if let Ok(mapping) = object.cast::<PyMapping>() {
            self.map(mapping, depth).map(Value::Map)
        } else if self.takes_array_likes && is_array_like(object)? {
            self.numpy(object, depth)
        } else if object.hasattr(intern!(object.py(), "__fspath__"))? {
            self.value(&object.call_method0("__fspath__")?, depth + 1)
        } else {
            Err(not_plain(object))
        }
    }

    fn exact(&mut self, object: &Bound<'_, PyAny>, depth: usize) -> PyResult<Value> {
        let is_text =
            |key: Bound<'_, PyAny>| key.cast_exact::<PyString>().is_ok_and(|key| text(key).is_ok());
        let is_array = object.cast_exact::<PyUntypedArray>().is_ok_and(|array| array.ndim() > 0);
        if object.is_exact_instance_of::<PyInt>()
            && let Ok(number) = object.extract()
        {
            return Ok(Value::Int(number));
        } else if let Ok(number) = object.cast_exact::<PyFloat>() {
            return Ok(number.value().into());
        } else if is_text(object.clone()) {
            return text(object.cast()?).map(Value::Text);
        } else if object.is_exact_instance_of::<PyList>() {
            return self.items(object, depth).map(Value::List);
        } else if object.is_exact_instance_of::<PyTuple>() {
            return self.items(object, depth).map(Value::Tuple);
        } else if object.cast_exact::<PyDict>().is_ok_and(|dict| dict.keys().iter().all(is_text)) {
            return self.map(object.cast()?, depth).map(Value::Map);
        } else if (is_array || array::is_scalar(object)) && array::has_plain_dtype(object)? {
            return array::from_python(object).map(Value::Array);
        }
        let (tag, data): (Option<String>, Bound<'_, PyAny>) =
            tags(object.py())?.call_method1("spell", (object, self.inside))?.extract()?;
        let data = self.value(&data, depth + 1)?;
        Ok(match tag {
            Some(tag) => Value::tagged(tag, data),
            None => data,
        })
    }

    fn items(&mut self, items: &Bound<'_, PyAny>, depth: usize) -> PyResult<Vec<Value>> {
        check_length(items)?;
        items.try_iter()?.map(|item| self.value(&item?, depth + 1)).collect()
    }

    fn map(&mut self, mapping: &Bound<'_, PyMapping>, depth: usize) -> PyResult<Map> {
        self.entries(mapping, |reader, value| reader.value(value, depth + 1))
    }

    fn entries(
        &mut self,
        mapping: &Bound<'_, PyMapping>,
        read: impl Fn(&mut Self, &Bound<'_, PyAny>) -> PyResult<Value>,
    ) -> PyResult<Map> {
        let entry = |entry: Bound<'_, PyAny>| {
            let (key, value): (Bound<'_, PyAny>, Bound<'_, PyAny>) = entry.extract()?;
            let Ok(key) = key.cast::<PyString>() else {
                let message = format!("a dict's keys must be text, not {}", kind_of(&key));
                return Err(refuse(ErrorKind::Argument, message));
            };
            Ok((text(key)?, read(self, &value)?))
        };
        mapping.items()?.into_iter().map(entry).collect()
    }

    fn numpy(&mut self, object: &Bound<'_, PyAny>, depth: usize) -> PyResult<Value> {
        let source = array::as_numpy(object)?;
        match source.dtype().kind() {
            b'U' | b'O' => self.value(&source.call_method0("tolist")?, depth + 1),
            b'b' | b'i' | b'u' | b'f' if self.unwraps_scalars && array::is_scalar(object) => {
                self.value(&source.call_method0("item")?, depth + 1)
            }
            // Gymnasium keeps a FrozenLake map as single bytes.
            b'S' => match source.call_method1("astype", ("U",)) {
                Ok(text) => self.numpy(&text, depth),
                Err(_) => Err(not_plain(object)),
            },
            _ => array::from_python(&source).map(Value::Array),
        }
    }
}

fn is_array_like(object: &Bound<'_, PyAny>) -> PyResult<bool> {
    Ok(object.is_instance_of::<PySequence>()
        || object.hasattr(intern!(object.py(), "__array__"))?)
}

fn integer(object: &Bound<'_, PyAny>) -> PyResult<Value> {
    let unsigned = |_| object.extract::<u64>().map(|number| Array::scalar(number).into());
    let number = object.extract().map(Value::Int).or_else(unsigned);
    number.map_err(|_| refuse(ErrorKind::Argument, "a whole number must fit 64 bits"))
}

fn text(string: &Bound<'_, PyString>) -> PyResult<String> {
    let text = string.to_cow().map(Into::into);
    text.map_err(|_| refuse(ErrorKind::Argument, "text must be valid Unicode"))
}

fn too_large() -> PyErr {
    let limits = format!("{} deep and hold {MAX_ITEMS} items", Value::MAX_DEPTH);
    refuse(ErrorKind::Limit, format!("plain data may nest at most {limits}"))
}

fn not_plain(object: &Bound<'_, PyAny>) -> PyErr {
    let error =
        envpull::Error::new(ErrorKind::Argument, format!("{} is not plain data", kind_of(object)));
    crate::error::raise(error.with_hint(
        "use None, booleans, numbers, text, NumPy arrays, and lists, tuples and dicts of these",
    ))
}

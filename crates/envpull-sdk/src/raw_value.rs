//! Passes values across the C interface: the sender lends, and the receiver copies.

use std::ffi::{CStr, CString};
use std::marker::PhantomData;
use std::ptr::null;

use crate::{Array, DType, Error, Map, Result, Value, abi};

const NULL: abi::Value = abi::Value {
    kind: abi::NULL,
    dtype: 0,
    key: null(),
    integer: 0,
    number: 0.0,
    length: 0,
    data: null(),
    shape: null(),
};

/// Keeps alive the C form of values that live for `'a`. It allocates nothing until it must.
#[derive(Default)]
pub struct Lent<'a> {
    nodes: Vec<Vec<abi::Value>>,
    texts: Vec<Vec<u8>>,
    source: PhantomData<&'a Value>,
}

impl<'a> Lent<'a> {
    /// The C form of `value`, valid while `self` lives.
    pub fn value(&mut self, value: &'a Value) -> abi::Value {
        let of = |kind| abi::Value { kind, ..NULL };
        match value {
            Value::Null => NULL,
            Value::Bool(flag) => abi::Value { integer: (*flag).into(), ..of(abi::BOOL) },
            Value::Int(number) => abi::Value { integer: *number, ..of(abi::INT) },
            Value::Float(number) => abi::Value { number: *number, ..of(abi::FLOAT) },
            Value::Text(text) => {
                abi::Value { length: text.len(), data: self.text(text).cast(), ..of(abi::TEXT) }
            }
            Value::List(items) => self.list(items),
            Value::Tuple(items) => abi::Value { kind: abi::TUPLE, ..self.list(items) },
            Value::Map(map) => self.map(map),
            Value::Array(array) => abi::Value {
                dtype: array.dtype() as u32,
                length: array.shape().len(),
                data: array.bytes().as_ptr().cast(),
                shape: array.shape().as_ptr(),
                ..of(abi::ARRAY)
            },
            Value::Tagged(tagged) => {
                let data = abi::Value { key: self.text(&tagged.0).cast(), ..self.value(&tagged.1) };
                self.parent(abi::TAGGED, vec![data])
            }
        }
    }

    /// The C form of a list of `items`.
    pub fn list(&mut self, items: &'a [Value]) -> abi::Value {
        let nodes = items.iter().map(|item| self.value(item)).collect();
        self.parent(abi::LIST, nodes)
    }

    /// The C form of `map`.
    #[inline]
    pub fn map(&mut self, map: &'a Map) -> abi::Value {
        if map.is_empty() {
            return abi::Value { kind: abi::MAP, ..NULL };
        }
        let entry = |(key, value)| abi::Value { key: self.text(key).cast(), ..self.value(value) };
        let nodes = map.iter().map(entry).collect();
        self.parent(abi::MAP, nodes)
    }

    fn parent(&mut self, kind: u32, nodes: Vec<abi::Value>) -> abi::Value {
        let parent = abi::Value { kind, length: nodes.len(), data: nodes.as_ptr().cast(), ..NULL };
        self.nodes.push(nodes);
        parent
    }

    fn text(&mut self, text: &str) -> *const u8 {
        let bytes = [text.as_bytes(), &[0]].concat();
        let start = bytes.as_ptr();
        self.texts.push(bytes);
        start
    }
}

/// The C form of `text` for the host, which needs no NUL after it. It is valid while `text` is.
#[inline]
pub(crate) fn lend_text(text: &str) -> abi::Value {
    abi::Value { kind: abi::TEXT, length: text.len(), data: text.as_ptr().cast(), ..NULL }
}

/// `text` for C, with any NUL spelt out.
pub(crate) fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Copies a value that the other side of the interface lent.
///
/// # Safety
///
/// `raw` is null, or it and all that it points to are valid as `envpull.h` describes.
pub unsafe fn copy_value(raw: *const abi::Value) -> Result<Value> {
    // SAFETY: the caller's promise.
    unsafe { raw.as_ref().map_or(Ok(Value::Null), |raw| copy(raw, 0)) }
}

/// Like [`copy_value`], for a value that must be a map.
#[inline]
pub(crate) unsafe fn copy_map(raw: *const abi::Value) -> Result<Map> {
    // SAFETY: the caller's promise.
    match unsafe { raw.as_ref() } {
        // SAFETY: as above.
        Some(raw) if raw.length > 0 => match unsafe { copy(raw, 0) }? {
            Value::Map(map) => Ok(map),
            other => Err(Error::new(format!("{other} is not a map"))),
        },
        _ => Ok(Map::new()),
    }
}

unsafe fn copy(raw: &abi::Value, depth: usize) -> Result<Value> {
    if depth > Value::MAX_DEPTH {
        return Err(Error::new(format!("a value is nested more than {} deep", Value::MAX_DEPTH)));
    }
    // SAFETY: for each kind, the header says what `data` and `shape` point to, and how many there are.
    unsafe {
        let children = || pointed_to(raw.data.cast::<abi::Value>(), raw.length);
        let items = || children()?.iter().map(|item| copy(item, depth + 1)).collect::<Result<_>>();
        let entry = |item: &abi::Value| {
            pointed_to(item.key, 1)?;
            Ok((CStr::from_ptr(item.key).to_string_lossy(), copy(item, depth + 1)?))
        };
        Ok(match raw.kind {
            abi::NULL => Value::Null,
            abi::BOOL => Value::Bool(raw.integer != 0),
            abi::INT => Value::Int(raw.integer),
            abi::FLOAT => Value::Float(raw.number),
            abi::TEXT => {
                String::from_utf8_lossy(pointed_to(raw.data.cast(), raw.length)?).as_ref().into()
            }
            abi::LIST => Value::List(items()?),
            abi::TUPLE => Value::Tuple(items()?),
            abi::MAP => Value::Map(children()?.iter().map(entry).collect::<Result<_>>()?),
            abi::TAGGED => match children()? {
                [item] => entry(item).map(|(tag, data)| Value::tagged(tag, data))?,
                _ => return Err(Error::new("a tagged value must have one item")),
            },
            abi::ARRAY => {
                let unknown = || Error::new(format!("{} is not a dtype", raw.dtype));
                let dtype = DType::from_code(raw.dtype).ok_or_else(unknown)?;
                let shape = pointed_to(raw.shape, raw.length)?;
                let size = Array::size_of(dtype, shape)
                    .ok_or_else(|| Error::new("an array is too large"))?;
                Array::from_bytes(dtype, shape, pointed_to(raw.data.cast(), size)?)?.into()
            }
            other => return Err(Error::new(format!("{other} is not a kind of value"))),
        })
    }
}

unsafe fn pointed_to<'a, T>(data: *const T, len: usize) -> Result<&'a [T]> {
    if data.is_null() && len > 0 {
        return Err(Error::new("a value has a null pointer where its key, data or shape belongs"));
    }
    // SAFETY: the caller's promise, and it is not null.
    Ok(unsafe { abi::slice(data, len) })
}

pub(crate) fn reply(host: &abi::Host, value: &Value) {
    let mut lent = Lent::default();
    // SAFETY: the host is valid for the length of the call, and copies the value before it returns.
    unsafe { (host.reply)(host, &lent.value(value)) }
}

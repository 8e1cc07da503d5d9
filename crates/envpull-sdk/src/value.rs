//! Plain data: kwargs, reset options, infos, and whatever else has no fixed size.

use std::fmt;

use crate::{Array, DType, Error, Result};

/// A piece of plain data, as Python would see it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    List(Vec<Value>),
    Tuple(Vec<Value>),
    Map(Map),
    Array(Array),
    /// One of Python's other types, such as `bytes` or `set`: its tag, and the data that spells it.
    Tagged(Box<(String, Value)>),
}

impl Value {
    /// The deepest nesting that may pass between an environment and its host.
    pub const MAX_DEPTH: usize = 64;

    /// Converts to `T`, if this value is one.
    pub fn to<T: FromValue>(&self) -> Option<T> {
        T::from_value(self)
    }

    /// The text, if this is text.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The items of a list or a tuple.
    pub fn as_items(&self) -> Option<&[Value]> {
        if let Self::List(items) | Self::Tuple(items) = self { Some(items) } else { None }
    }

    /// The map, if this is one.
    pub fn as_map(&self) -> Option<&Map> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    /// The array, if this is one.
    pub fn as_array(&self) -> Option<&Array> {
        if let Self::Array(array) = self { Some(array) } else { None }
    }

    /// A value of the type that `tag` names. `envpull.h` lists the tags.
    pub fn tagged(tag: impl Into<String>, data: impl Into<Value>) -> Self {
        Self::Tagged(Box::new((tag.into(), data.into())))
    }

    /// The data, if this value has that tag.
    pub fn untag(&self, tag: &str) -> Option<&Value> {
        match self {
            Self::Tagged(tagged) if tagged.0 == tag => Some(&tagged.1),
            _ => None,
        }
    }

    fn as_scalar(&self) -> Option<&Array> {
        self.as_array().filter(|array| array.shape().is_empty())
    }
}

/// Values by name, in the order in which they were added.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Map(Vec<(String, Value)>);

impl Map {
    /// An empty map, which allocates nothing.
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// The value under `key`.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.iter().rfind(|entry| entry.0 == key).map(|entry| &entry.1)
    }

    /// The value under `key` as a `T`, or `default` if there is none.
    pub fn get_or<T: FromValue>(&self, key: &str, default: T) -> Result<T> {
        if self.get(key).is_some() { self.require(key) } else { Ok(default) }
    }

    /// The value under `key` as a `T`, which must be there.
    pub fn require<T: FromValue>(&self, key: &str) -> Result<T> {
        let value = self.get(key).ok_or_else(|| Error::argument(format!("`{key}` is missing")))?;
        let wrong = || Error::argument(format!("`{key}` must be {}, not {value}", T::expected()));
        value.to().ok_or_else(wrong)
    }

    /// Sets the value under `key`, keeping the key's place if it had one.
    pub fn insert(&mut self, key: impl Into<String>, value: impl Into<Value>) {
        let key = key.into();
        match self.0.iter_mut().rfind(|entry| entry.0 == key) {
            Some(entry) => entry.1 = value.into(),
            None => self.0.push((key, value.into())),
        }
    }

    /// Like [`insert`](Self::insert), for building a map in one expression.
    pub fn with(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.insert(key, value);
        self
    }

    /// Takes out the value under `key`.
    pub fn remove(&mut self, key: &str) -> Option<Value> {
        let index = self.0.iter().rposition(|entry| entry.0 == key)?;
        Some(self.0.remove(index).1)
    }

    /// The entries in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value))
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Collects entries whose keys differ. Of two with the same key, [`Map::get`] finds the later.
impl<K: Into<String>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        Self(entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }
}

impl<K: Into<String>, V: Into<Value>> Extend<(K, V)> for Map {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        entries.into_iter().for_each(|(key, value)| self.insert(key, value));
    }
}

impl IntoIterator for Map {
    type Item = (String, Value);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

macro_rules! conversions {
    ($($rust:ty => $variant:ident),*) => {$(
        impl From<$rust> for Value {
            fn from(value: $rust) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
conversions!(bool => Bool, i32 => Int, u32 => Int, i64 => Int, f32 => Float, f64 => Float,
    &str => Text, String => Text, Map => Map, Array => Array);

impl From<u64> for Value {
    fn from(value: u64) -> Self {
        i64::try_from(value).map_or_else(|_| Array::scalar(value).into(), Self::Int)
    }
}

impl From<usize> for Value {
    fn from(value: usize) -> Self {
        (value as u64).into()
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// A type that a kwarg, a reset option or a written attribute can have.
pub trait FromValue: Sized {
    /// What an error message says was wanted, such as "a whole number".
    fn expected() -> String;

    /// Converts, or gives `None` for a value of another kind.
    fn from_value(value: &Value) -> Option<Self>;
}

macro_rules! from_value {
    ($($rust:ty),* : $expected:literal, $convert:expr) => {$(
        impl FromValue for $rust {
            fn expected() -> String {
                $expected.into()
            }

            fn from_value(value: &Value) -> Option<Self> {
                let convert: fn(&Value) -> Option<Self> = $convert;
                convert(value)
            }
        }
    )*};
}

fn integer<T: TryFrom<i128>>(value: &Value) -> Option<T> {
    let wide = match value {
        Value::Int(number) => i128::from(*number),
        other => other.as_scalar().filter(|array| !array.dtype().is_float())?.integer_at(0),
    };
    T::try_from(wide).ok()
}

from_value!(i32, i64: "a whole number", integer);
from_value!(u8: "a whole number from 0 to 255", integer);
from_value!(u32, u64, usize: "a whole number, zero or more", integer);
from_value!(f64: "a number", |value| match value {
    Value::Float(number) => Some(*number),
    Value::Int(number) => Some(*number as f64),
    other => Some(other.as_scalar()?.float_at(0)),
});
from_value!(f32: "a number", |value| Some(value.to::<f64>()? as f32));
from_value!(bool: "true or false", |value| match value {
    Value::Bool(flag) => Some(*flag),
    other => Some(other.as_scalar().filter(|array| array.dtype() == DType::Bool)?.bytes() != [0]),
});
from_value!(String: "text", |value| value.as_str().map(str::to_owned));
from_value!(Map: "a map", |value| value.as_map().cloned());
from_value!(Value: "any value", |value| Some(value.clone()));

impl<T: FromValue> FromValue for Option<T> {
    fn expected() -> String {
        T::expected()
    }

    fn from_value(value: &Value) -> Option<Self> {
        if *value == Value::Null { Some(None) } else { value.to().map(Some) }
    }
}

impl<T: FromValue> FromValue for Vec<T> {
    fn expected() -> String {
        format!("a list whose items are each {}", T::expected())
    }

    fn from_value(value: &Value) -> Option<Self> {
        let Value::Array(array) = value else {
            return value.as_items()?.iter().map(Value::to).collect();
        };
        let (&count, inner) = array.shape().split_first()?;
        let width = Array::size_of(array.dtype(), inner)?;
        // An empty array can claim any number of rows, at no cost to whoever sent it.
        if width == 0 && count > 0 {
            return None;
        }
        let row = |bytes| Value::Array(Array::from_bytes(array.dtype(), inner, bytes).ok()?).to();
        array.bytes().chunks(width.max(1)).map(row).collect()
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let joined =
            |items: &[Value]| items.iter().map(Self::to_string).collect::<Vec<_>>().join(", ");
        match self {
            Self::Null => formatter.write_str("null"),
            Self::Bool(flag) => write!(formatter, "{flag}"),
            Self::Int(number) => write!(formatter, "{number}"),
            Self::Float(number) => write!(formatter, "{number:?}"),
            Self::Text(text) => write!(formatter, "{text:?}"),
            Self::List(items) => write!(formatter, "[{}]", joined(items)),
            Self::Tuple(items) => write!(formatter, "({})", joined(items)),
            Self::Map(map) => write!(formatter, "{map}"),
            Self::Array(array) => write!(formatter, "{array}"),
            Self::Tagged(tagged) => write!(formatter, "{}({})", tagged.0, tagged.1),
        }
    }
}

impl fmt::Display for Map {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries: Vec<_> = self.iter().map(|(key, value)| format!("{key:?}: {value}")).collect();
        write!(formatter, "{{{}}}", entries.join(", "))
    }
}

//! The forms in which Gymnasium's environments hold their attributes.

use envpull_sdk::{Array, FromValue, Value};

/// A number that Gymnasium writes as an `int` where it is whole.
pub(crate) fn number(number: f64) -> Value {
    let whole = number as i64;
    if whole as f64 == number { whole.into() } else { number.into() }
}

pub(crate) fn tuple<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Value {
    Value::Tuple(items.into_iter().map(Into::into).collect())
}

/// A dict whose keys count from 0.
pub(crate) fn numbered<T: Into<Value>>(items: impl Iterator<Item = T>) -> Value {
    let pair = |(key, item): (usize, T)| vec![key.into(), item.into()];
    Value::tagged("dict", items.enumerate().map(pair).collect::<Vec<Vec<Value>>>())
}

/// The items of a list, or of a dict whose keys count from 0 in any order.
pub(crate) fn unnumbered(value: &Value) -> Option<Vec<&Value>> {
    let Some(pairs) = value.untag("dict") else { return Some(value.as_items()?.iter().collect()) };
    let mut items = vec![None; pairs.as_items()?.len()];
    for pair in pairs.as_items()? {
        let [key, item] = pair.as_items()? else { return None };
        *items.get_mut(key.to::<usize>()?)? = Some(item);
    }
    items.into_iter().collect()
}

/// A NumPy array of single letters, with `columns` in a row.
pub(crate) fn letters(letters: &[u8], columns: usize) -> Value {
    let bytes = Value::tagged("bytes", Array::vector(letters));
    let shape = tuple([letters.len() / columns, columns]);
    Value::tagged("ndarray", tuple(["|S1".into(), shape, bytes]))
}

/// The rows of what [`letters`] gives.
pub(crate) fn rows_of_letters(value: &Value) -> Option<Vec<String>> {
    let [dtype, shape, bytes] = value.untag("ndarray")?.as_items()? else { return None };
    let [_, columns] = shape.to::<Vec<usize>>()?[..] else { return None };
    let bytes = bytes.untag("bytes")?.as_array()?.bytes();
    let rows = bytes.chunks(columns.max(1)).map(|row| String::from_utf8_lossy(row).into_owned());
    (dtype.as_str()? == "|S1").then(|| rows.collect())
}

/// Exactly `N` numbers, from a list, a tuple or an array.
pub(crate) struct Numbers<const N: usize> {
    pub(crate) numbers: [f64; N],
    pub(crate) are_float32: bool,
}

impl<const N: usize> FromValue for Numbers<N> {
    fn expected() -> String {
        format!("{N} numbers")
    }

    fn from_value(value: &Value) -> Option<Self> {
        let are_float32 = value.as_array().and_then(Array::as_slice::<f32>).is_some();
        Some(Self { numbers: value.to::<Vec<f64>>()?.try_into().ok()?, are_float32 })
    }
}

//! The messages between a host and its worker.
//!
//! The native worker compiles this file too, so it uses only std and the SDK.
//!
#![doc = include_str!("protocol.md")]

use envpull_sdk::{Array, DType, Map, Value, abi};

pub const MAX_MESSAGE: usize = 256 << 20;
/// A value takes one byte in a message, but far more in memory.
const MAX_VALUES: usize = 4 << 20;

pub const CREATE: u8 = 1;
pub const ATTACH: u8 = 2;
pub const STEP: u8 = 3;
pub const RENDER: u8 = 4;
pub const GET: u8 = 5;
pub const SET: u8 = 6;
pub const CALL: u8 = 7;
pub const SAMPLE: u8 = 8;
pub const LEGAL: u8 = 20;
pub const ENTRIES: u8 = 9;
pub const REACH: u8 = 10;
pub const PARAMETERS: u8 = 11;
pub const DIRECT: u8 = 12;
pub const COPY: u8 = 13;
pub const FORK: u8 = 14;
pub const SAVE: u8 = 15;
pub const RESTORE: u8 = 16;
pub const RETURN: u8 = 17;
pub const KEEP: u8 = 18;

pub const DONE: u8 = 0;
pub const FAILED: u8 = 1;
pub const WARNING: u8 = 2;
pub const CALLBACK: u8 = 3;

/// Replaces `message` with one of this kind and value, its length first.
pub fn encode(message: &mut Vec<u8>, kind: u8, value: &Value) -> Result<(), String> {
    message.clear();
    message.extend([0, 0, 0, 0, kind]);
    if *value != Value::Null {
        put(message, value, 0)?;
    }
    let length = checked_length(message.len() - 4)? as u32;
    message[..4].copy_from_slice(&length.to_le_bytes());
    Ok(())
}

/// Refuses the length of a message that is empty or too long.
pub fn checked_length(length: usize) -> Result<usize, String> {
    match length {
        1..=MAX_MESSAGE => Ok(length),
        _ => {
            Err(format!("a message has {length} bytes, and the limit is {} MiB", MAX_MESSAGE >> 20))
        }
    }
}

fn too_deep() -> String {
    format!("a value is nested more than {} deep", Value::MAX_DEPTH)
}

fn put(out: &mut Vec<u8>, value: &Value, depth: usize) -> Result<(), String> {
    fn put_text(out: &mut Vec<u8>, text: &str) {
        out.extend((text.len() as u32).to_le_bytes());
        out.extend(text.as_bytes());
    }
    if depth > Value::MAX_DEPTH {
        return Err(too_deep());
    }
    match value {
        Value::Null => out.push(abi::NULL as u8),
        Value::Bool(flag) => out.extend([abi::BOOL as u8, u8::from(*flag)]),
        Value::Int(number) => {
            out.push(abi::INT as u8);
            out.extend(number.to_le_bytes());
        }
        Value::Float(number) => {
            out.push(abi::FLOAT as u8);
            out.extend(number.to_le_bytes());
        }
        Value::Text(text) => {
            out.push(abi::TEXT as u8);
            put_text(out, text);
        }
        Value::List(items) | Value::Tuple(items) => {
            out.push(if matches!(value, Value::List(_)) { abi::LIST } else { abi::TUPLE } as u8);
            out.extend((items.len() as u32).to_le_bytes());
            items.iter().try_for_each(|item| put(out, item, depth + 1))?;
        }
        Value::Map(map) => {
            out.push(abi::MAP as u8);
            out.extend((map.len() as u32).to_le_bytes());
            for (key, item) in map.iter() {
                put_text(out, key);
                put(out, item, depth + 1)?;
            }
        }
        Value::Array(array) => {
            out.extend([abi::ARRAY as u8, array.dtype() as u8, array.shape().len() as u8]);
            out.extend(array.shape().iter().flat_map(|&length| (length as u64).to_le_bytes()));
            out.extend(array.bytes());
        }
        Value::Tagged(tagged) => {
            out.push(abi::TAGGED as u8);
            put_text(out, &tagged.0);
            put(out, &tagged.1, depth + 1)?;
        }
        other => return Err(format!("{other} cannot be sent to a worker")),
    }
    Ok(())
}

/// Reads the kind and value of a message, without its length.
pub fn decode(message: &[u8]) -> Result<(u8, Value), String> {
    let mut reader = Decoder { rest: message, values: 0 };
    let [kind] = reader.fixed()?;
    let value = if reader.rest.is_empty() { Value::Null } else { reader.value(0)? };
    match reader.rest.len() {
        0 => Ok((kind, value)),
        extra => Err(format!("a message has {extra} bytes after its value")),
    }
}

struct Decoder<'a> {
    rest: &'a [u8],
    values: usize,
}

impl<'a> Decoder<'a> {
    fn take(&mut self, count: usize) -> Result<&'a [u8], String> {
        self.rest.split_off(..count).ok_or_else(|| "a message ends too soon".into())
    }

    fn fixed<const N: usize>(&mut self) -> Result<[u8; N], String> {
        let mut bytes = [0; N];
        bytes.copy_from_slice(self.take(N)?);
        Ok(bytes)
    }

    fn count(&mut self) -> Result<usize, String> {
        Ok(u32::from_le_bytes(self.fixed()?) as usize)
    }

    fn text(&mut self) -> Result<String, String> {
        let length = self.count()?;
        Ok(String::from_utf8_lossy(self.take(length)?).into_owned())
    }

    /// A count, and then so many of what `read` reads.
    fn counted<T>(
        &mut self,
        read: impl Fn(&mut Self) -> Result<T, String>,
    ) -> Result<Vec<T>, String> {
        let count = self.count()?;
        // Growing would take most of the time that an info costs, but the count is only a claim.
        let mut items = Vec::with_capacity(count.min(256));
        for _ in 0..count {
            items.push(read(self)?);
        }
        Ok(items)
    }

    fn array(&mut self) -> Result<Array, String> {
        let [code, rank] = self.fixed()?;
        let dtype =
            DType::from_code(code.into()).ok_or_else(|| format!("{code} is not a dtype"))?;
        let length = |_| Ok(u64::from_le_bytes(self.fixed()?).try_into().unwrap_or(usize::MAX));
        let shape = (0..rank).map(length).collect::<Result<Vec<usize>, String>>()?;
        let size = Array::size_of(dtype, &shape).ok_or("an array is too large")?;
        Array::from_bytes(dtype, &shape, self.take(size)?).map_err(|error| error.to_string())
    }

    fn value(&mut self, depth: usize) -> Result<Value, String> {
        self.values += 1;
        if depth > Value::MAX_DEPTH {
            return Err(too_deep());
        }
        if self.values > MAX_VALUES {
            return Err(format!("a message has more than {MAX_VALUES} values"));
        }
        let [tag] = self.fixed()?;
        Ok(match tag.into() {
            abi::NULL => Value::Null,
            abi::BOOL => Value::Bool(self.fixed()? != [0]),
            abi::INT => Value::Int(i64::from_le_bytes(self.fixed()?)),
            abi::FLOAT => Value::Float(f64::from_le_bytes(self.fixed()?)),
            abi::TEXT => Value::Text(self.text()?),
            abi::LIST => Value::List(self.counted(|it| it.value(depth + 1))?),
            abi::TUPLE => Value::Tuple(self.counted(|it| it.value(depth + 1))?),
            abi::MAP => {
                let entries = self.counted(|it| Ok((it.text()?, it.value(depth + 1)?)))?;
                Value::Map(entries.into_iter().collect())
            }
            abi::ARRAY => Value::Array(self.array()?),
            abi::TAGGED => Value::tagged(self.text()?, self.value(depth + 1)?),
            _ => return Err(format!("{tag} is not a kind of value")),
        })
    }
}

/// One value of no fixed size, with its row and column.
pub type Cell = (usize, usize, Value);

/// Cells as a step's messages carry them.
pub fn cells_to_value(cells: impl IntoIterator<Item = Cell>) -> Value {
    let cell = |(row, column, value): Cell| Value::List(vec![row.into(), column.into(), value]);
    Value::List(cells.into_iter().map(cell).collect())
}

/// Takes the lists of `N` items that `map` has under `key`, or gives `None` for anything else.
pub fn take_records<const N: usize>(map: &mut Map, key: &str) -> Option<Vec<[Value; N]>> {
    let items = |value| match value {
        Value::List(items) | Value::Tuple(items) => Some(items),
        Value::Null => Some(Vec::new()),
        _ => None,
    };
    let records = items(map.remove(key).unwrap_or_default())?;
    records.into_iter().map(|record| items(record)?.try_into().ok()).collect()
}

/// Takes the rows, each with a `T`, that `map` has under `key`.
pub fn take_by_row<T>(
    map: &mut Map,
    key: &str,
    read: impl Fn(Value) -> Option<T>,
) -> Option<Vec<(usize, T)>> {
    let record = |[row, value]: [Value; 2]| Some((row.to()?, read(value)?));
    take_records(map, key)?.into_iter().map(record).collect()
}

/// Takes the cells that `map` has under `key`.
pub fn take_cells(map: &mut Map, key: &str) -> Option<Vec<Cell>> {
    let cell = |[row, column, value]: [Value; 3]| Some((row.to()?, column.to()?, value));
    take_records(map, key)?.into_iter().map(cell).collect()
}

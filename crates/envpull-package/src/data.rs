//! Kwargs and wrappers in TOML and JSON, with nothing lost on the way.
//!
//! What one of the two formats lacks is written as a table with one key that starts with `$`, such
//! as `{ "$none" = true }`. A real key that starts with `$` gets a second one.

use envpull_sdk::{Array, DType, Map, Value};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value as Json;

use super::spec::Wrapper;

pub fn to_toml(value: &Value) -> toml::Value {
    let list = |items: &[Value]| toml::Value::Array(items.iter().map(to_toml).collect());
    let tagged = |tag: &str, inner| toml::Table::from_iter([(tag.to_owned(), inner)]).into();
    match value {
        Value::Bool(flag) => (*flag).into(),
        Value::Int(number) => (*number).into(),
        Value::Float(number) if number.is_finite() => (*number).into(),
        Value::Float(number) => tagged("$float", number.to_string().into()),
        Value::Text(text) => text.as_str().into(),
        Value::List(items) => list(items),
        Value::Tuple(items) => tagged("$tuple", list(items)),
        Value::Map(map) => to_table(map).into(),
        Value::Array(array) => {
            let parts = Map::new()
                .with("dtype", array.dtype().name())
                .with("shape", array.shape().to_vec())
                .with("hex", hex::encode(array.bytes()));
            tagged("$array", to_table(&parts).into())
        }
        _ => tagged("$none", true.into()),
    }
}

pub fn to_table(map: &Map) -> toml::Table {
    let escaped = |key: &str| if key.starts_with('$') { format!("${key}") } else { key.into() };
    map.iter().map(|(key, value)| (escaped(key), to_toml(value))).collect()
}

/// Plain JSON, for output that is not read back. Numbers that JSON lacks become text.
pub fn to_json(value: &Value) -> Json {
    match value {
        Value::Bool(flag) => (*flag).into(),
        Value::Int(number) => (*number).into(),
        Value::Float(number) if number.is_finite() => (*number).into(),
        Value::Float(number) => number.to_string().into(),
        Value::Text(text) => text.as_str().into(),
        Value::List(items) | Value::Tuple(items) => items.iter().map(to_json).collect(),
        Value::Map(map) => map.iter().map(|(key, value)| (key, to_json(value))).collect(),
        Value::Array(array) if !array.shape().is_empty() => {
            to_json(&Value::List(value.to().unwrap_or_default()))
        }
        Value::Array(array) if array.dtype() == DType::Bool => value.to::<bool>().into(),
        Value::Array(array) if array.dtype().is_float() => to_json(&array.float_at(0).into()),
        Value::Array(array) => serde_json::Number::from_i128(array.integer_at(0)).into(),
        _ => Json::Null,
    }
}

fn from_toml(value: toml::Value) -> Result<Value, String> {
    Ok(match value {
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::String(text) => text.into(),
        toml::Value::Datetime(date) => date.to_string().into(),
        toml::Value::Array(items) => Value::List(from_items(items)?),
        toml::Value::Table(table) => match table.iter().next() {
            Some((tag, inner)) if tag.starts_with('$') && !tag.starts_with("$$") => {
                let value = from_tagged(tag, from_toml(inner.clone())?);
                value.filter(|_| table.len() == 1).ok_or_else(|| {
                    format!("`{tag}` is not a valid $none, $tuple, $float or $array")
                })?
            }
            _ => from_table(table)?.into(),
        },
    })
}

fn from_tagged(tag: &str, inner: Value) -> Option<Value> {
    match (tag, inner) {
        ("$none", Value::Bool(true)) => Some(Value::Null),
        ("$tuple", Value::List(items)) => Some(Value::Tuple(items)),
        ("$float", Value::Text(text)) => text.parse().ok().map(Value::Float),
        ("$array", Value::Map(parts)) => {
            let dtype = DType::from_name(parts.get("dtype")?.as_str()?)?;
            let shape: Vec<usize> = parts.get("shape")?.to()?;
            let bytes = hex::decode(parts.get("hex")?.as_str()?).ok()?;
            Array::from_bytes(dtype, &shape, &bytes).ok().map(Value::Array)
        }
        _ => None,
    }
}

fn from_items(items: Vec<toml::Value>) -> Result<Vec<Value>, String> {
    items.into_iter().map(from_toml).collect()
}

fn from_table(table: toml::Table) -> Result<Map, String> {
    let plain = |key: String| if key.starts_with("$$") { key[1..].to_owned() } else { key };
    table.into_iter().map(|(key, value)| Ok((plain(key), from_toml(value)?))).collect()
}

/// For `#[serde(with = "…")]` on a [`Map`].
pub(crate) mod map {
    use super::*;

    pub(crate) fn serialize<S: Serializer>(map: &Map, out: S) -> Result<S::Ok, S::Error> {
        to_table(map).serialize(out)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Map, D::Error> {
        from_table(toml::Table::deserialize(input)?).map_err(D::Error::custom)
    }
}

/// For `#[serde(with = "…")]` on a list of [`Wrapper`]s.
pub(crate) mod wrappers {
    use super::*;

    #[derive(Serialize, Deserialize)]
    #[serde(deny_unknown_fields, expecting = "a table such as { entry = \"module:Name\" }")]
    struct WrittenWrapper {
        entry: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        args: Vec<toml::Value>,
        #[serde(default, skip_serializing_if = "Map::is_empty", with = "map")]
        kwargs: Map,
    }

    pub(crate) fn serialize<S: Serializer>(all: &[Wrapper], out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(all.iter().map(|wrapper| WrittenWrapper {
            entry: wrapper.entry.clone(),
            args: wrapper.args.iter().map(to_toml).collect(),
            kwargs: wrapper.kwargs.clone(),
        }))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
        input: D,
    ) -> Result<Vec<Wrapper>, D::Error> {
        let read = |WrittenWrapper { entry, args, kwargs }| {
            Ok(Wrapper { entry, args: from_items(args).map_err(D::Error::custom)?, kwargs })
        };
        Vec::<WrittenWrapper>::deserialize(input)?.into_iter().map(read).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_comes_back_from_toml_and_json() {
        let map = Map::new()
            .with("none", Value::Null)
            .with("pair", Value::Tuple(vec![1.into(), 2.0.into()]))
            .with("far", f64::NEG_INFINITY)
            .with("inner", Map::new().with("$none", true))
            .with("grid", Array::new(&[2], &[1.5f32, 2.5]).unwrap());
        let table = to_table(&map);
        let through_toml = toml::from_str(&toml::to_string(&table).unwrap()).unwrap();
        let through_json = serde_json::from_str(&serde_json::to_string(&table).unwrap()).unwrap();
        assert_eq!(from_table(through_json).unwrap(), map);
        let read = from_table(through_toml).unwrap();
        assert!(map.iter().all(|(key, value)| read.get(key) == Some(value)));
    }
}

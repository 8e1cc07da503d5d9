//! Adds up rewards that are not one number, part by part.

use std::fmt;

use envpull_base::text::brief;
use envpull_base::{Error, ErrorKind, Result};
use envpull_sdk::{Array, Value};
use serde_json::{Value as Json, json};

/// The sum of some rewards, in their own form.
#[derive(Clone, Debug)]
pub enum Return {
    /// A shape, which is empty for one number, and the numbers in row-major order.
    Numbers(Vec<usize>, Vec<f64>),
    Dict(Vec<(Value, Return)>),
}

impl Return {
    pub fn number(number: f64) -> Self {
        Self::Numbers(Vec::new(), vec![number])
    }

    pub fn as_number(&self) -> Option<f64> {
        if let Self::Numbers(shape, numbers) = self
            && shape.is_empty()
        {
            Some(numbers[0])
        } else {
            None
        }
    }

    pub(crate) fn of(reward: &Value) -> Result<Self> {
        let unfit = || unfit(format!("the reward {} is not made of numbers", brief(reward)));
        let entry = |pair: &Value| match pair.as_items() {
            Some([key, part]) => Ok((key.clone(), Self::of(part)?)),
            _ => Err(unfit()),
        };
        Ok(match reward {
            Value::Bool(flag) => Self::number(f64::from(*flag)),
            Value::Array(array) => {
                let numbers = (0..array.len()).map(|at| array.float_at(at));
                Self::Numbers(array.shape().into(), numbers.collect())
            }
            Value::List(items) | Value::Tuple(items) => {
                let (mut inner, mut all) = (None, Vec::new());
                for item in items {
                    match Self::of(item)? {
                        Self::Numbers(shape, numbers)
                            if *inner.get_or_insert_with(|| shape.clone()) == shape =>
                        {
                            all.extend(numbers);
                        }
                        _ => return Err(unfit()),
                    }
                }
                Self::Numbers([vec![items.len()], inner.unwrap_or_default()].concat(), all)
            }
            Value::Map(map) => {
                let parts = map.iter().map(|(key, part)| Ok((key.into(), Self::of(part)?)));
                Self::Dict(parts.collect::<Result<_>>()?)
            }
            _ => match reward.untag("dict").and_then(Value::as_items) {
                Some(pairs) => Self::Dict(pairs.iter().map(entry).collect::<Result<_>>()?),
                None => Self::number(reward.to().ok_or_else(unfit)?),
            },
        })
    }

    /// A dict gains the keys that it lacks. A plain zero goes with any form, and any other number
    /// with an array, to each of whose parts NumPy would add it too.
    pub fn add(&mut self, other: Self) -> Result<()> {
        match (&mut *self, other) {
            (_, term) if term.as_number() == Some(0.0) => {}
            (Self::Numbers(own, sums), Self::Numbers(shape, terms))
                if shape.is_empty() || *own == shape =>
            {
                sums.iter_mut().zip(terms.iter().cycle()).for_each(|(sum, term)| *sum += term);
            }
            (Self::Numbers(own, _), other) if own.is_empty() => {
                let number = std::mem::replace(self, other);
                self.add(number)?;
            }
            (Self::Dict(sums), Self::Dict(terms)) => {
                for (key, term) in terms {
                    match sums.iter_mut().find(|sum| sum.0 == key) {
                        Some((_, sum)) => sum.add(term)?,
                        None => sums.push((key, term)),
                    }
                }
            }
            (_, other) => {
                let (sum, term) = (brief(&*self), brief(&other));
                return Err(unfit(format!("the rewards {sum} and {term} cannot be added up")));
            }
        }
        Ok(())
    }

    pub fn map(&self, change: &impl Fn(f64) -> f64) -> Self {
        match self {
            Self::Numbers(shape, numbers) => {
                Self::Numbers(shape.clone(), numbers.iter().copied().map(change).collect())
            }
            Self::Dict(parts) => Self::Dict(
                parts.iter().map(|(key, part)| (key.clone(), part.map(change))).collect(),
            ),
        }
    }

    pub(super) fn to_value(&self) -> Value {
        match self {
            Self::Numbers(shape, numbers) if shape.is_empty() => numbers[0].into(),
            Self::Numbers(shape, numbers) => {
                Array::new(shape, numbers).expect("an array had this shape").into()
            }
            Self::Dict(parts) => {
                let named = parts.iter().map(|(key, part)| Some((key.as_str()?, part.to_value())));
                let pairs =
                    parts.iter().map(|(key, it)| Value::Tuple(vec![key.clone(), it.to_value()]));
                let tagged = || Value::tagged("dict", Value::List(pairs.collect()));
                named.collect::<Option<_>>().map_or_else(tagged, Value::Map)
            }
        }
    }

    /// Lists and objects, in which a number that is not finite is null.
    pub fn to_json(&self) -> Json {
        fn nested(shape: &[usize], numbers: &[f64]) -> Json {
            let Some((&count, inner)) = shape.split_first() else { return json!(numbers[0]) };
            (0..count)
                .map(|at| {
                    nested(inner, &numbers[at * numbers.len() / count..][..numbers.len() / count])
                })
                .collect()
        }
        match self {
            Self::Numbers(shape, numbers) => nested(shape, numbers),
            Self::Dict(parts) => {
                let name = |key: &Value| key.as_str().map_or_else(|| key.to_string(), Into::into);
                parts.iter().map(|(key, part)| (name(key), part.to_json())).collect()
            }
        }
    }
}

impl fmt::Display for Return {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_number() {
            Some(number) => number.fmt(formatter),
            None => self.to_json().fmt(formatter),
        }
    }
}

/// Each number of a return that was written as JSON, with the way to it, such as `/speed/0`.
pub fn parts(json: &Json) -> Vec<(String, f64)> {
    let under = |key: String, part| {
        parts(part).into_iter().map(move |it| (format!("/{key}{}", it.0), it.1))
    };
    match json {
        Json::Array(items) => {
            items.iter().enumerate().flat_map(|(at, item)| under(at.to_string(), item)).collect()
        }
        Json::Object(map) => map.iter().flat_map(|(key, part)| under(key.clone(), part)).collect(),
        number => vec![(String::new(), number.as_f64().unwrap_or(f64::NAN))],
    }
}

fn unfit(message: String) -> Error {
    Error::new(ErrorKind::Environment, message)
}

#[cfg(test)]
mod tests {
    use envpull_sdk::Map;

    use super::*;

    fn sum(rewards: &[Value]) -> Result<String> {
        let mut total = Return::number(0.0);
        rewards.iter().try_for_each(|reward| total.add(Return::of(reward)?))?;
        Ok(total.to_string())
    }

    #[test]
    fn parts_are_added_by_place_and_by_key_and_other_forms_are_refused() {
        let (array, list) = (Value::from(Array::vector(&[1f32, 2.0])), Value::from(vec![1, 1]));
        assert_eq!(sum(&[1.into(), array.clone(), list.clone()]).unwrap(), "[3.0,4.0]");
        assert_eq!(
            sum(&[vec![list.clone(), array.clone()].into()]).unwrap(),
            "[[1.0,1.0],[1.0,2.0]]"
        );
        let (early, late) = (Map::new().with("a", 1), Map::new().with("b", list).with("a", true));
        let rewards = [early.clone().into(), 0.into(), late.into()];
        assert_eq!(sum(&rewards).unwrap(), r#"{"a":2.0,"b":[1.0,1.0]}"#);
        for unfit in [
            [array.clone(), vec![1, 2, 3].into()],
            [array, early.clone().into()],
            [1.into(), early.into()],
            [1.into(), Value::Null],
        ] {
            assert_eq!(sum(&unfit).unwrap_err().kind(), ErrorKind::Environment);
        }
    }
}

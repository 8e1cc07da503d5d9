//! The kinds of kwarg that the tasks take.

use std::ops::RangeInclusive;

use envpull_sdk::{Config, Error, FromValue, Result, Value};

use super::grid::{Area, Spot};

/// The most cells along a side of the grid.
pub(super) const LONGEST: i32 = 256;

pub(super) fn within(key: &str, number: i32, range: RangeInclusive<i32>) -> Result<i32> {
    let (least, most) = range.into_inner();
    if (least..=most).contains(&number) {
        return Ok(number);
    }
    Err(Error::argument(format!("`{key}` must be from {least} to {most}, not {number}")))
}

pub(super) fn number(
    config: &Config,
    key: &str,
    default: i32,
    range: RangeInclusive<i32>,
) -> Result<i32> {
    within(key, config.get(key, default)?, range)
}

pub(super) fn odd(
    config: &Config,
    key: &str,
    default: i32,
    range: RangeInclusive<i32>,
) -> Result<i32> {
    match number(config, key, default, range)? {
        even if even % 2 == 0 => Err(Error::argument(format!("`{key}` must be odd, not {even}"))),
        odd => Ok(odd),
    }
}

/// What the name under `key` stands for, in any letter case. The first is the default.
pub(super) fn named<T: Copy>(config: &Config, key: &str, choices: &[(&str, T)]) -> Result<T> {
    let given = config.get(key, choices[0].0.to_owned())?;
    let found = choices.iter().find(|choice| choice.0.eq_ignore_ascii_case(&given));
    found.map(|choice| choice.1).ok_or_else(|| {
        let names = Vec::from_iter(choices.iter().map(|choice| choice.0)).join(", ");
        Error::argument(format!("`{key}` must be one of {names}, not {given:?}"))
    })
}

pub(super) struct Position(pub(super) Spot);

impl Position {
    pub(super) fn within(self, key: &str, area: Area) -> Result<Spot> {
        let ([x, y], [left, top]) = (self.0, area.corner);
        let [right, bottom] = [area.end(0) - 1, area.end(1) - 1];
        area.has(self.0).then_some(self.0).ok_or_else(|| {
            let bounds = format!("({left}, {top}) to ({right}, {bottom})");
            Error::argument(format!("`{key}` must be from {bounds}, not ({x}, {y})"))
        })
    }
}

impl FromValue for Position {
    fn expected() -> String {
        "a column and a row".into()
    }

    fn from_value(value: &Value) -> Option<Self> {
        value.to::<Vec<i32>>()?.try_into().ok().map(Self)
    }
}

/// A point inside the outer walls of a grid of `size`, or none.
pub(super) fn point(
    config: &Config,
    key: &str,
    default: Option<Spot>,
    size: Spot,
) -> Result<Option<Spot>> {
    let given = config.get(key, default.map(Position))?;
    given.map(|given| given.within(key, Area::new([0, 0], size).inside())).transpose()
}

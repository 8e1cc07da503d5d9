//! Random values of a space, for random policies and checks.

use envpull_base::{Error, ErrorKind, Result};
use envpull_sdk::{Array, Rng, Space, Value};

use super::{Batch, Column};

/// The most characters beyond its minimum that a random text has.
const TEXT_SPREAD: usize = 256;

/// A seed from the system. It is below 2³¹, because old packages pass seeds to 32-bit generators.
pub(crate) fn system_seed() -> u64 {
    use std::hash::BuildHasher;
    // A forked child has its parent's keys, so the process and the time are mixed in.
    let moment = (std::process::id(), std::time::SystemTime::now());
    std::hash::RandomState::new().hash_one(moment) >> 33
}

impl Batch {
    /// Fills every row with a random value of the space. A custom space has none: for that, see
    /// [`VecEnv::sample_actions`](super::VecEnv::sample_actions).
    pub fn sample(&mut self, rng: &mut Rng) -> Result<()> {
        (0..self.columns().len()).try_for_each(|column| self.sample_column(column, rng))
    }

    pub(super) fn sample_column(&mut self, column: usize, rng: &mut Rng) -> Result<()> {
        let (space, cells) = self.column_mut(column);
        match cells {
            Column::Array(array) => fill(space, array, rng),
            Column::Values(values) => {
                for cell in values {
                    *cell = value(space, rng)?;
                }
            }
        }
        Ok(())
    }
}

/// Fills `array`, which holds any number of values of a `space` of fixed size.
pub(super) fn fill(space: &Space, array: &mut Array, rng: &mut Rng) {
    for index in 0..array.len() {
        let whole = |bound: &Array| bound.integer_at(index % bound.len());
        let (first, count) = match space {
            Space::Box { low, high, .. } if array.dtype().is_float() => {
                let [low, high] = [low, high].map(|bound| bound.float_at(index % bound.len()));
                array.set_float(index, between(low, high, rng));
                continue;
            }
            Space::Box { low, high, .. } => (whole(low), whole(high) - whole(low) + 1),
            Space::Discrete { n, start, .. } => ((*start).into(), (*n).into()),
            Space::MultiDiscrete { nvec, start, .. } => (whole(start), whole(nvec)),
            _ => (0, 2),
        };
        let offset = (u128::from(rng.next_u64()) * count.max(1) as u128) >> 64;
        array.set_integer(index, first + offset as i128);
    }
}

/// Uniform between two bounds, exponential from one, and normal with none, as in Gymnasium.
fn between(low: f64, high: f64, rng: &mut Rng) -> f64 {
    let share = rng.random();
    let exponential = || -(1.0 - share).ln();
    match (low.is_finite(), high.is_finite()) {
        (true, true) => (low * (1.0 - share) + high * share).max(low).min(high),
        (true, false) => low + exponential(),
        (false, true) => high - exponential(),
        (false, false) => {
            (2.0 * exponential()).sqrt() * rng.uniform(0.0, std::f64::consts::TAU).cos()
        }
    }
}

/// One value of a space whose values have no fixed size.
pub(super) fn value(space: &Space, rng: &mut Rng) -> Result<Value> {
    let few = |rng: &mut Rng| rng.integers(1, 5) as usize;
    Ok(match space {
        Space::Text { min_length, max_length, charset, .. } => {
            let letters: Vec<char> = charset.chars().collect();
            let spread = max_length.saturating_sub(*min_length).min(TEXT_SPREAD);
            let length = min_length.saturating_add(rng.integers(0, spread as i64 + 1) as usize);
            if letters.is_empty() || length > 1 << 24 {
                return Err(cannot_sample(space));
            }
            (0..length).map(|_| rng.choice(&letters)).collect::<String>().into()
        }
        Space::Sequence { item, stack, .. } => several(item, few(rng), *stack, rng)?,
        Space::Graph { node, edge, .. } => {
            let (nodes, edges) = (few(rng), few(rng));
            let mut parts = vec![several(node, nodes, true, rng)?, Value::Null, Value::Null];
            if let Some(edge) = edge {
                parts[1] = several(edge, edges, true, rng)?;
                parts[2] = several(&Space::boxed(0, nodes as i32 - 1, &[2]), edges, true, rng)?;
            }
            Value::Tuple(parts)
        }
        Space::OneOf(spaces) if !spaces.is_empty() => {
            let index = rng.integers(0, spaces.len() as i64);
            Value::Tuple(vec![index.into(), sampled(&spaces[index as usize], 1, rng)?.get(0)])
        }
        _ => return Err(cannot_sample(space)),
    })
}

fn cannot_sample(space: &Space) -> Error {
    Error::new(ErrorKind::Action, format!("envpull cannot draw a random value of {space}"))
}

fn sampled(space: &Space, rows: usize, rng: &mut Rng) -> Result<Batch> {
    let mut batch = Batch::new(space, rows)?;
    batch.sample(rng).map(|()| batch)
}

/// `count` values, as one array if they are to be stacked and can be.
fn several(space: &Space, count: usize, stack: bool, rng: &mut Rng) -> Result<Value> {
    let batch = sampled(space, count, rng)?;
    Ok(match batch.columns() {
        [Column::Array(array)] if stack && space.layout().is_some() => array.clone().into(),
        _ => Value::Tuple((0..count).map(|row| batch.get(row)).collect()),
    })
}

//! Turns observations into what a policy sees: flattened, one-hot, normalised, or as they are.

use envpull_base::{Error, ErrorKind, Result};
use envpull_runtime::env::{Batch, Column};
use envpull_sdk::{Array, DType, Leaf, Space};

use super::failure::usage;
use super::{MeanStdFilter, rows};

/// The most numbers in a flattened observation.
const MAX_WIDTH: usize = 1 << 28;

/// How one leaf becomes floats.
enum Encoding {
    Numbers,
    /// For each element, its least value and how many values it has.
    OneHot(Vec<(i128, usize)>),
}

pub struct Preprocessor {
    /// An encoding and a width for each leaf; `None` leaves observations as they are.
    encodings: Option<Vec<(Encoding, usize)>>,
    filter: Option<MeanStdFilter>,
    /// No rows, in the form that the policy sees.
    pub layout: Batch,
}

impl Preprocessor {
    pub fn new(space: &Space, flatten: bool, filter: Option<MeanStdFilter>) -> Result<Self> {
        if !flatten && filter.is_none() {
            return Ok(Self { encodings: None, filter, layout: Batch::new(space, 0)? });
        }
        let encodings = space.leaves().iter().map(encoding).collect::<Result<Vec<_>>>()?;
        let width = encodings.iter().fold(0usize, |width, leaf| width.saturating_add(leaf.1));
        if width > MAX_WIDTH {
            let message = format!("{space} flattens to more than {MAX_WIDTH} numbers");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        let layout = match space {
            _ if flatten => rows::numbers(DType::F32, &[width], 0)?,
            Space::Box { shape, .. } => rows::numbers(DType::F32, shape, 0)?,
            _ => {
                let error = usage(format!("a filter needs observations in a Box, not {space}"));
                return Err(error.with_hint("turn `flatten` on"));
            }
        };
        Ok(Self { encodings: Some(encodings), filter, layout })
    }

    /// Writes the observations of `envs` to the rows of `to` that start at `at`.
    pub fn write(&self, to: &mut Batch, at: usize, from: &[Column], envs: &[u32]) -> Result<()> {
        let Some(encodings) = &self.encodings else {
            rows::gather(to.columns_mut(), at, from, envs);
            return Ok(());
        };
        let (floats, width) = floats(to);
        let mut offset = at * width;
        for ((encoding, size), column) in encodings.iter().zip(from) {
            let Column::Array(array) = column else { unreachable!("encodings are of arrays") };
            for (nth, &env) in envs.iter().enumerate() {
                encode(
                    encoding,
                    array,
                    env as usize,
                    &mut floats[offset + nth * width..][..*size],
                )?;
            }
            offset += size;
        }
        Ok(())
    }

    /// Shows the filter `count` rows that were written, and normalises them.
    pub fn filter(&self, written: &mut Batch, at: usize, count: usize) -> Result<()> {
        let Some(filter) = &self.filter else { return Ok(()) };
        let (floats, width) = floats(written);
        filter.observe(&mut floats[at * width..][..count * width], width)
    }
}

fn floats(batch: &mut Batch) -> (&mut [f32], usize) {
    let width = rows::size(batch.columns()) / size_of::<f32>();
    (batch.as_mut_slice().expect("encoded observations are one array of floats"), width)
}

fn encoding(leaf: &Leaf) -> Result<(Encoding, usize)> {
    let ranges = match &leaf.space {
        Space::Discrete { n, start, .. } => vec![(i128::from(*start), *n as usize)],
        Space::MultiDiscrete { nvec, start, .. } => {
            (0..nvec.len()).map(|at| (start.integer_at(at), nvec.integer_at(at) as usize)).collect()
        }
        other => {
            let fixed =
                other.layout().map(|(_, shape)| (Encoding::Numbers, shape.iter().product()));
            let message = || format!("observations in {other} have no fixed size to flatten to");
            return fixed.ok_or_else(|| usage(message()));
        }
    };
    let width = ranges.iter().fold(0usize, |width, range| width.saturating_add(range.1));
    Ok((Encoding::OneHot(ranges), width))
}

fn encode(encoding: &Encoding, array: &Array, env: usize, mut to: &mut [f32]) -> Result<()> {
    let Encoding::OneHot(ranges) = encoding else {
        let first = env * to.len();
        match (array.as_slice::<f32>(), array.as_slice::<u8>()) {
            (Some(floats), _) => to.copy_from_slice(&floats[first..][..to.len()]),
            (_, Some(bytes)) => {
                to.iter_mut().zip(&bytes[first..]).for_each(|(to, &byte)| *to = byte.into())
            }
            _ => to.iter_mut().zip(first..).for_each(|(to, at)| *to = array.float_at(at) as f32),
        }
        return Ok(());
    };
    to.fill(0.0);
    for (&(start, count), at) in ranges.iter().zip(env * ranges.len()..) {
        let (value, end) = (array.integer_at(at), start + count as i128);
        if !(start..end).contains(&value) {
            let message = format!(
                "the observation {value} is outside {start}..{end}, so it has no one-hot form"
            );
            return Err(Error::new(ErrorKind::Environment, message).with_env_index(env));
        }
        to[(value - start) as usize] = 1.0;
        to = &mut to[count..];
    }
    Ok(())
}

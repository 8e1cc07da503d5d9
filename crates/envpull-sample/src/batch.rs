//! Named columns: what a policy reads and writes, and what the sampler gives.

use std::ops::{Index, Range};

use envpull_base::{Error, Result};
use envpull_runtime::env::{Batch, Column};
use envpull_sdk::{Array, Element};

use super::failure::usage;
use super::rows;

/// Named columns with the same number of rows.
///
/// In a training batch, rows are in order of environment, agent and time.
#[derive(Clone, Debug, Default)]
pub struct SampleBatch {
    rows: usize,
    pub(super) columns: Vec<(String, Batch)>,
    /// The row after each trajectory.
    pub(super) ends: Vec<usize>,
}

impl SampleBatch {
    /// A batch with no columns yet.
    pub fn new(rows: usize) -> Self {
        Self { rows, ..Self::default() }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The column called `name`.
    pub fn get(&self, name: &str) -> Option<&Batch> {
        self.columns.iter().find(|column| column.0 == name).map(|column| &column.1)
    }

    /// The column called `name`, for writing.
    pub fn get_mut(&mut self, name: &str) -> Option<&mut Batch> {
        self.columns.iter_mut().find(|column| column.0 == name).map(|column| &mut column.1)
    }

    /// The elements of a column that is one array of `T`, row after row.
    pub fn slice<T: Element>(&self, name: &str) -> Result<&[T]> {
        self.get(name).and_then(Batch::as_slice).ok_or_else(|| no_slice::<T>(name))
    }

    /// Like [`slice`](Self::slice), for writing.
    pub fn slice_mut<T: Element>(&mut self, name: &str) -> Result<&mut [T]> {
        self.get_mut(name).and_then(Batch::as_mut_slice).ok_or_else(|| no_slice::<T>(name))
    }

    /// Adds or replaces a column. The array's first dimension is the rows.
    pub fn insert(&mut self, name: &str, array: Array) -> Result<()> {
        let Some(shape) = array.shape().strip_prefix(&[self.rows]) else {
            return Err(self.misfit(name, format!("the shape {:?}", array.shape())));
        };
        let mut column = rows::numbers(array.dtype(), shape, self.rows)?;
        column.columns_mut()[0] = Column::Array(array);
        self.insert_batch(name, column)
    }

    /// Adds or replaces a column whose values may be nested.
    pub fn insert_batch(&mut self, name: &str, column: Batch) -> Result<()> {
        if column.rows() != self.rows {
            return Err(self.misfit(name, format!("{} rows", column.rows())));
        }
        match self.get_mut(name) {
            Some(held) => *held = column,
            None => self.columns.push((name.to_owned(), column)),
        }
        Ok(())
    }

    /// The columns with their names.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Batch)> {
        self.columns.iter().map(|(name, column)| (name.as_str(), column))
    }

    /// The rows of each trajectory: the consecutive turns of one agent in one episode.
    pub fn trajectories(&self) -> impl Iterator<Item = Range<usize>> {
        let starts = std::iter::once(0).chain(self.ends.iter().copied());
        starts.zip(&self.ends).map(|(start, &end)| start..end)
    }

    /// The same columns with another number of rows, all zero.
    pub(super) fn with_rows(&self, rows: usize) -> Result<Self> {
        let blank = |(name, column): &(String, Batch)| Ok((name.clone(), column.with_rows(rows)?));
        let columns = self.columns.iter().map(blank).collect::<Result<_>>()?;
        Ok(Self { rows, columns, ends: Vec::new() })
    }

    fn misfit(&self, name: &str, found: String) -> Error {
        usage(format!("the column {name:?} must have {} rows, but has {found}", self.rows))
    }
}

fn no_slice<T: Element>(name: &str) -> Error {
    usage(format!("there is no column {name:?} that is one {} array", T::DTYPE))
}

impl IntoIterator for SampleBatch {
    type Item = (String, Batch);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.columns.into_iter()
    }
}

/// What one call of [`Sampler::sample`](super::Sampler::sample) gives: a batch for each policy
/// that has rows.
#[derive(Clone, Debug, Default)]
pub struct Sample {
    pub(super) batches: Vec<(String, SampleBatch)>,
    pub(super) env_steps: usize,
}

impl Sample {
    /// The batch of one policy.
    pub fn get(&self, policy: &str) -> Option<&SampleBatch> {
        self.iter().find(|entry| entry.0 == policy).map(|entry| entry.1)
    }

    /// The batch of one policy, for writing.
    pub fn get_mut(&mut self, policy: &str) -> Option<&mut SampleBatch> {
        self.batches.iter_mut().find(|entry| entry.0 == policy).map(|entry| &mut entry.1)
    }

    /// Each policy's name and batch.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &SampleBatch)> {
        self.batches.iter().map(|(policy, batch)| (policy.as_str(), batch))
    }

    /// The environment steps that went into the sample; none for one that a callback added.
    pub fn env_steps(&self) -> usize {
        self.env_steps
    }
}

/// Panics if the policy has no rows in this sample.
impl Index<&str> for Sample {
    type Output = SampleBatch;

    fn index(&self, policy: &str) -> &SampleBatch {
        self.get(policy).unwrap_or_else(|| panic!("the sample has no rows of policy {policy:?}"))
    }
}

impl<K: Into<String>> FromIterator<(K, SampleBatch)> for Sample {
    fn from_iter<I: IntoIterator<Item = (K, SampleBatch)>>(batches: I) -> Self {
        let batches = batches.into_iter().map(|(policy, batch)| (policy.into(), batch)).collect();
        Self { batches, env_steps: 0 }
    }
}

impl IntoIterator for Sample {
    type Item = (String, SampleBatch);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.batches.into_iter()
    }
}

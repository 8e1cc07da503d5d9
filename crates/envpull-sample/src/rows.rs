//! Moves rows between columns of the same layout, and keeps columns that grow.

use std::ops::Range;

use envpull_base::{Error, ErrorKind, Result};
use envpull_runtime::env::{Batch, Column};
use envpull_sdk::{Array, DType, Space};

use super::SampleBatch;

/// A guess at the memory that a value of no fixed size takes.
const VALUE_BYTES: usize = 256;

/// A column of zeros that may hold any numbers of `dtype`.
pub fn numbers(dtype: DType, shape: &[usize], rows: usize) -> Result<Batch> {
    let mut low = Array::zeros(dtype, &[]).map_err(too_large)?;
    let mut high = low.clone();
    high.set_float(0, f64::INFINITY);
    if dtype != DType::Bool {
        low.set_float(0, f64::NEG_INFINITY);
    }
    Batch::new(&Space::from_bounds(low, high, shape), rows)
}

fn too_large(cause: impl ToString) -> Error {
    Error::new(ErrorKind::Limit, cause.to_string())
}

/// The elements in one row.
pub fn width(array: &Array) -> usize {
    array.shape()[1..].iter().product()
}

pub fn row_bytes(array: &Array) -> usize {
    width(array) * array.dtype().size()
}

/// The memory that a row of these columns takes.
pub fn size(columns: &[Column]) -> usize {
    let size = |column: &Column| match column {
        Column::Array(array) => row_bytes(array),
        Column::Values(_) => VALUE_BYTES,
    };
    columns.iter().map(size).sum()
}

/// Whether rows can move between these columns.
pub fn alike(these: &[Column], those: &[Column]) -> bool {
    let alike = |pair: (&Column, &Column)| match pair {
        (Column::Array(this), Column::Array(that)) => {
            this.dtype() == that.dtype() && this.shape().get(1..) == that.shape().get(1..)
        }
        (Column::Values(_), Column::Values(_)) => true,
        _ => false,
    };
    these.len() == those.len() && these.iter().zip(those).all(alike)
}

/// Copies the rows `range` of `from` to the rows of `to` that start at `at`.
pub fn copy(to: &mut [Column], at: usize, from: &[Column], range: Range<usize>) {
    for pair in to.iter_mut().zip(from) {
        match pair {
            (Column::Array(to), Column::Array(from)) => {
                let size = row_bytes(from);
                let bytes = &from.bytes()[range.start * size..range.end * size];
                to.bytes_mut()[at * size..][..bytes.len()].copy_from_slice(bytes);
            }
            (Column::Values(to), Column::Values(from)) => {
                to[at..][..range.len()].clone_from_slice(&from[range.clone()]);
            }
            _ => unreachable!("rows move only between columns that are alike"),
        }
    }
}

/// Copies the ascending `rows` of `from` to the rows of `to` that start at `at`.
pub fn gather(to: &mut [Column], at: usize, from: &[Column], rows: &[u32]) {
    match as_range(rows) {
        Some(range) => copy(to, at, from, range),
        None => transfer(to, from, (at..).zip(rows.iter().map(|&row| row as usize))),
    }
}

/// Copies the rows of `from` that start at `at` to the ascending `rows` of `to`.
pub fn scatter(to: &mut [Column], rows: &[u32], from: &[Column], at: usize) {
    match as_range(rows) {
        Some(range) => copy(to, range.start, from, at..at + rows.len()),
        None => transfer(to, from, rows.iter().map(|&row| row as usize).zip(at..)),
    }
}

/// Ascending rows as a range, if they have no gap.
fn as_range(rows: &[u32]) -> Option<Range<usize>> {
    let range = *rows.first()? as usize..*rows.last()? as usize + 1;
    (range.len() == rows.len()).then_some(range)
}

/// Copies a row for each pair of a row in `to` and a row in `from`.
pub fn transfer(
    to: &mut [Column],
    from: &[Column],
    pairs: impl Iterator<Item = (usize, usize)> + Clone,
) {
    // A copy of known size is a move or two, where one of unknown size is a call.
    fn fixed<const N: usize>(
        to: &mut [u8],
        from: &[u8],
        pairs: impl Iterator<Item = (usize, usize)>,
    ) {
        let (to, from) = (to.as_chunks_mut::<N>().0, from.as_chunks::<N>().0);
        pairs.for_each(|(target, source)| to[target] = from[source]);
    }
    for columns in to.iter_mut().zip(from) {
        let pairs = pairs.clone();
        match columns {
            (Column::Array(to), Column::Array(from)) => {
                let (size, to, from) = (row_bytes(from), to.bytes_mut(), from.bytes());
                match size {
                    4 => fixed::<4>(to, from, pairs),
                    8 => fixed::<8>(to, from, pairs),
                    12 => fixed::<12>(to, from, pairs),
                    16 => fixed::<16>(to, from, pairs),
                    _ => pairs.for_each(|(target, source)| {
                        to[target * size..][..size].copy_from_slice(&from[source * size..][..size]);
                    }),
                }
            }
            (Column::Values(to), Column::Values(from)) => {
                pairs.for_each(|(target, source)| to[target] = from[source].clone());
            }
            _ => unreachable!("rows move only between columns that are alike"),
        }
    }
}

/// Named columns that grow at the end, and keep their memory when rows leave.
pub struct GrowingBatch {
    /// Has more rows than are in use.
    pub store: SampleBatch,
    len: usize,
    pub row_bytes: usize,
    /// The most rows that the table is likely to need.
    expected: usize,
}

impl GrowingBatch {
    pub fn new(layout: &SampleBatch, expected: usize) -> Result<Self> {
        let row_bytes = layout.iter().map(|(_, column)| size(column.columns())).sum();
        Ok(Self { store: layout.with_rows(0)?, len: 0, row_bytes, expected })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn column(&self, name: &str) -> &[Column] {
        self.store.get(name).expect("the table was made with this column").columns()
    }

    pub fn column_mut(&mut self, name: &str) -> &mut [Column] {
        self.store.get_mut(name).expect("the table was made with this column").columns_mut()
    }

    /// Adds the rows of `batch`. The first batch may bring more columns than the table had.
    pub fn append(&mut self, batch: &SampleBatch) -> Result<()> {
        if batch.columns.len() > self.store.columns.len() {
            *self = Self::new(batch, self.expected)?;
        }
        let first = self.grow(batch.rows())?;
        for (name, column) in batch.iter() {
            copy(self.column_mut(name), first, column.columns(), 0..batch.rows());
        }
        Ok(())
    }

    /// Adds `count` rows whose content is left to the caller, and gives the first.
    pub fn grow(&mut self, count: usize) -> Result<usize> {
        let (first, len) = (self.len, self.len + count);
        if len > self.store.rows() {
            if len >= u32::MAX as usize {
                return Err(too_large(format!("a sampler holds fewer than {} rows", u32::MAX)));
            }
            let most = if len <= self.expected { self.expected } else { usize::MAX };
            let mut larger = self.store.with_rows((2 * len).min(most))?;
            for ((_, to), (_, from)) in larger.columns.iter_mut().zip(&self.store.columns) {
                copy(to.columns_mut(), 0, from.columns(), 0..first);
            }
            self.store = larger;
        }
        self.len = len;
        Ok(first)
    }

    /// Keeps only `rows`, which must ascend.
    pub fn retain(&mut self, rows: &[u32]) {
        let moves = rows.iter().map(|&row| row as usize).enumerate();
        for column in self.store.columns.iter_mut().flat_map(|(_, column)| column.columns_mut()) {
            match column {
                Column::Array(array) => {
                    let (size, bytes) = (row_bytes(array), array.bytes_mut());
                    for (to, from) in moves.clone() {
                        bytes.copy_within(from * size..(from + 1) * size, to * size);
                    }
                }
                Column::Values(values) => {
                    moves.clone().for_each(|(to, from)| values.swap(to, from))
                }
            }
        }
        self.len = rows.len();
    }
}

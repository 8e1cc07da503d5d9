//! Moves rows between columns of the same layout.

use std::ops::Range;

use envpull_base::{Error, ErrorKind, Result};
use envpull_runtime::env::{Batch, Column};
use envpull_sdk::{Array, DType, Space};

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

pub fn too_large(cause: impl ToString) -> Error {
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

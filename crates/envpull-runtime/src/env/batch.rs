//! The values of one space for many rows, kept as columns.

use std::sync::Arc;

use envpull_base::{Error, ErrorKind, Result};
use envpull_sdk::{Array, Element, Leaf, Map, Space, Value};

use super::{Column, convert};

/// Observations or actions for many environments: one [`Column`] for each leaf of their space.
#[derive(Clone, Debug, PartialEq)]
pub struct Batch {
    layout: Arc<(Space, Vec<Leaf>)>,
    rows: usize,
    columns: Vec<Column>,
}

impl Batch {
    /// A batch of zeros, with nulls where values have no fixed size.
    pub fn new(space: &Space, rows: usize) -> Result<Self> {
        Self { layout: Arc::new((space.clone(), space.leaves())), rows: 0, columns: Vec::new() }
            .with_rows(rows)
    }

    /// A batch of zeros in the same space.
    pub fn with_rows(&self, rows: usize) -> Result<Self> {
        let column = |leaf: &Leaf| match leaf.space.layout() {
            Some((dtype, shape)) => Array::zeros(dtype, &[&[rows], shape].concat())
                .map(Column::Array)
                .map_err(|flaw| Error::new(ErrorKind::Limit, flaw.to_string())),
            None => Ok(Column::Values(vec![Value::Null; rows])),
        };
        let columns = self.leaves().iter().map(column).collect::<Result<_>>()?;
        Ok(self.with_columns(rows, columns))
    }

    /// A batch in the same space, from columns that fit it.
    pub fn with_columns(&self, rows: usize, columns: Vec<Column>) -> Self {
        Self { layout: self.layout.clone(), rows, columns }
    }

    /// The space of one row.
    pub fn space(&self) -> &Space {
        &self.layout.0
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The leaf of the space that each column holds.
    pub fn leaves(&self) -> &[Leaf] {
        &self.layout.1
    }

    /// The columns, in the order of [`leaves`](Self::leaves).
    #[inline]
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The columns, for writing. Each must keep its dtype and shape.
    #[inline]
    pub fn columns_mut(&mut self) -> &mut [Column] {
        &mut self.columns
    }

    /// All elements of all rows, if the space is a single array of `T`.
    #[inline]
    pub fn as_slice<T: Element>(&self) -> Option<&[T]> {
        if let [Column::Array(array)] = self.columns() { array.as_slice() } else { None }
    }

    /// Like [`as_slice`](Self::as_slice), for writing.
    #[inline]
    pub fn as_mut_slice<T: Element>(&mut self) -> Option<&mut [T]> {
        if let [Column::Array(array)] = self.columns_mut() { array.as_mut_slice() } else { None }
    }

    /// One row as plain data, nested as its space is. Panics if there is no such row.
    pub fn get(&self, row: usize) -> Value {
        fn nest(space: &Space, leaves: &mut impl Iterator<Item = Value>) -> Value {
            match space {
                Space::Tuple(spaces) => {
                    Value::Tuple(spaces.iter().map(|space| nest(space, leaves)).collect())
                }
                Space::Dict(spaces) => {
                    let entries =
                        spaces.iter().map(|(key, space)| (key.as_str(), nest(space, leaves)));
                    entries.collect::<Map>().into()
                }
                _ => leaves.next().unwrap_or_default(),
            }
        }
        assert!(row < self.rows, "row {row} of a batch of {}", self.rows);
        nest(self.space(), &mut (0..self.columns.len()).map(|column| self.cell(column, row)))
    }

    /// One row of one column, or null if there is no such column.
    pub(super) fn cell(&self, column: usize, row: usize) -> Value {
        let Some(leaf) = self.leaves().get(column) else { return Value::Null };
        match (&self.columns[column], &leaf.space) {
            (Column::Values(values), _) => values[row].clone(),
            (Column::Array(array), Space::Discrete { .. }) => {
                Value::Int(array.integer_at(row) as i64)
            }
            (Column::Array(array), _) => {
                let bytes = &array.bytes()[row_bytes(array, row)];
                Array::from_bytes(array.dtype(), &array.shape()[1..], bytes)
                    .map_or(Value::Null, Value::Array)
            }
        }
    }

    /// Sets one row from plain data, converting numbers to the space's dtypes. Panics if there is no
    /// such row.
    pub fn set(&mut self, row: usize, value: &Value) -> Result<()> {
        self.set_present(row, value, |_| false)
    }

    /// Like [`set`](Self::set). Entry `i` of an outermost dict may be left out if `optional(i)`.
    pub(crate) fn set_present(
        &mut self,
        row: usize,
        value: &Value,
        optional: impl Fn(usize) -> bool,
    ) -> Result<()> {
        assert!(row < self.rows, "row {row} of a batch of {}", self.rows);
        convert::store(&self.layout.0, value, &mut self.columns.iter_mut(), row, &optional)
            .map_err(|flaw| Error::new(ErrorKind::Action, flaw))
    }

    /// Sets all rows of one column from an array or nested lists, converting numbers to its dtype.
    /// Panics if there is no such column.
    pub fn set_column(&mut self, column: usize, value: &Value) -> Result<()> {
        let stored = convert::store_column(value, &mut self.columns[column]);
        stored.map_err(|flaw| match self.leaves()[column].path.as_str() {
            "" => Error::new(ErrorKind::Action, flaw),
            path => Error::new(ErrorKind::Action, format!("in `{path}`, {flaw}")),
        })
    }

    /// One column, and the space of its leaf.
    pub(super) fn column_mut(&mut self, column: usize) -> (&Space, &mut Column) {
        (&self.layout.1[column].space, &mut self.columns[column])
    }

    /// Copies row `from` of `source` to row `to`. Panics if the spaces differ or a row is missing.
    pub fn copy_row(&mut self, to: usize, source: &Batch, from: usize) {
        assert_eq!(self.columns.len(), source.columns.len(), "the batches have different spaces");
        for pair in self.columns.iter_mut().zip(&source.columns) {
            match pair {
                (Column::Array(ours), Column::Array(theirs)) => {
                    let to = row_bytes(ours, to);
                    ours.bytes_mut()[to].copy_from_slice(&theirs.bytes()[row_bytes(theirs, from)]);
                }
                (Column::Values(ours), Column::Values(theirs)) => {
                    ours[to].clone_from(&theirs[from])
                }
                _ => panic!("the batches have different spaces"),
            }
        }
    }

    /// Whether the columns are those of `leaves`, with all their rows. A caller may have replaced one.
    #[inline]
    pub(super) fn fits(&self, leaves: &[Leaf]) -> bool {
        let rows = self.rows;
        let fits = |(column, leaf): (&Column, &Leaf)| match (column, leaf.space.layout()) {
            (Column::Array(array), Some((dtype, shape))) => {
                // Comparing such short slices by hand spares a call to `memcmp` in every step.
                array.dtype() == dtype && array.shape().iter().eq([&rows].into_iter().chain(shape))
            }
            (Column::Values(values), None) => values.len() == rows,
            _ => false,
        };
        self.columns.len() == leaves.len() && self.columns.iter().zip(leaves).all(fits)
    }
}

#[inline]
fn row_bytes(array: &Array, row: usize) -> std::ops::Range<usize> {
    let stride = array.shape()[1..].iter().product::<usize>() * array.dtype().size();
    row * stride..(row + 1) * stride
}

//! Columns that grow.

use envpull_base::Result;
use envpull_runtime::env::Column;

use super::SampleBatch;
use super::rows::{copy, row_bytes, size, too_large};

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

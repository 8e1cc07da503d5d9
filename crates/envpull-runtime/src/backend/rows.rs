//! A window on the caller's buffers: the rows that one backend steps.

use std::marker::PhantomData;

use envpull_sdk::{AgentStatus, Array, Command, Map, Value, abi};

/// The values of one leaf of a space, for every row. This set will not grow.
#[derive(Clone, Debug, PartialEq)]
pub enum Column {
    /// Values of fixed size, as one array whose first dimension is the row.
    Array(Array),
    /// Values of no fixed size, such as text.
    Values(Vec<Value>),
}

/// Where each of some columns starts. It is kept between steps so that a step allocates nothing.
#[derive(Default)]
pub(crate) struct ColumnTable(Vec<ColumnStart>);

#[derive(Clone, Copy)]
struct ColumnStart {
    column: abi::Column,
    /// Bytes in a row.
    stride: usize,
}

// SAFETY: the pointers are followed only through `Columns`, which borrows what they point to.
unsafe impl Send for ColumnStart {}
// SAFETY: as above, and no two `Columns` share a row.
unsafe impl Sync for ColumnStart {}

impl ColumnTable {
    /// A window on the first `rows` rows of `columns`. Panics if one has fewer.
    #[inline]
    pub(crate) fn open<'a>(
        &'a mut self,
        columns: impl IntoIterator<Item = &'a mut Column>,
        rows: usize,
    ) -> Columns<'a> {
        self.0.clear();
        for column in columns {
            self.0.push(match column {
                Column::Array(array) => {
                    assert!(array.shape()[0] >= rows);
                    let (dtype, width) = (array.dtype(), array.shape()[1..].iter().product());
                    let data = array.bytes_mut().as_mut_ptr().cast();
                    let column = abi::Column { data, width, dtype: dtype as u32 };
                    ColumnStart { column, stride: width * dtype.size() }
                }
                Column::Values(values) => {
                    let data = values[..rows].as_mut_ptr().cast();
                    let column = abi::Column { data, width: 1, dtype: abi::VALUES };
                    ColumnStart { column, stride: size_of::<Value>() }
                }
            });
        }
        Columns { starts: &self.0, first: 0, rows, borrowed: PhantomData }
    }
}

/// Some rows of several columns, borrowed for writing.
pub(crate) struct Columns<'a> {
    starts: &'a [ColumnStart],
    first: usize,
    rows: usize,
    borrowed: PhantomData<&'a mut [Column]>,
}

/// A window's part of one column.
pub(crate) enum Cells<'a> {
    Bytes(&'a mut [u8]),
    Values(&'a mut [Value]),
}

impl Columns<'_> {
    #[inline]
    fn take(&mut self, rows: usize) -> Self {
        assert!(rows <= self.rows);
        let taken = Self { rows, ..*self };
        self.first += rows;
        self.rows -= rows;
        taken
    }

    /// The columns as the C interface has them, except that values of no fixed size are Rust's.
    #[inline]
    pub(crate) fn raw(&mut self) -> impl Iterator<Item = abi::Column> {
        self.starts.iter().map(|start| abi::Column {
            data: start.column.data.wrapping_byte_add(self.first * start.stride),
            ..start.column
        })
    }

    #[inline]
    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = Cells<'_>> {
        let (rows, starts) = (self.rows, self.starts);
        self.raw().zip(starts).map(move |(column, start)| {
            // SAFETY: these rows lie within the column that `open` borrowed, and only this window has them.
            unsafe {
                match column.dtype {
                    abi::VALUES => Cells::Values(abi::slice_mut(column.data.cast(), rows)),
                    _ => Cells::Bytes(abi::slice_mut(column.data.cast(), rows * start.stride)),
                }
            }
        })
    }
}

/// An action for a Python package that the columns do not hold as it is.
#[derive(Clone, Debug)]
pub(crate) enum Given {
    /// A Python caller's own object.
    Object(Value),
    /// Plain data, which the worker gives the types that the space samples.
    Point(Value),
}

/// The buffers of `envpull_rows`, for the rows of one backend.
pub(crate) struct Rows<'a> {
    pub(crate) commands: &'a mut [Command],
    pub(crate) seeds: &'a mut [u64],
    pub(crate) options: &'a Map,
    pub(crate) actions: Columns<'a>,
    /// Empty for native code.
    pub(crate) given: &'a [Option<Given>],
    pub(crate) observations: Columns<'a>,
    pub(crate) infos: Columns<'a>,
    pub(crate) rewards: &'a mut [f64],
    pub(crate) terminated: &'a mut [bool],
    pub(crate) truncated: &'a mut [bool],
    pub(crate) agents: usize,
    pub(crate) agent_rewards: &'a mut [f64],
    pub(crate) agent_status: &'a mut [AgentStatus],
}

impl Rows<'_> {
    /// Splits off the first `rows` rows.
    #[inline]
    pub(crate) fn take(&mut self, rows: usize) -> Self {
        Self {
            commands: take(&mut self.commands, rows),
            seeds: take(&mut self.seeds, rows),
            options: self.options,
            actions: self.actions.take(rows),
            given: self.given.split_off(..rows).unwrap_or_default(),
            observations: self.observations.take(rows),
            infos: self.infos.take(rows),
            rewards: take(&mut self.rewards, rows),
            terminated: take(&mut self.terminated, rows),
            truncated: take(&mut self.truncated, rows),
            agents: self.agents,
            agent_rewards: take(&mut self.agent_rewards, rows * self.agents),
            agent_status: take(&mut self.agent_status, rows * self.agents),
        }
    }

    /// Stores an observation of no fixed size, or tells that there is no such place.
    pub(crate) fn place(&mut self, row: usize, column: usize, value: Value) -> bool {
        let is_due = self.commands.get(row).is_some_and(|&command| command != Command::Skip);
        match self.observations.iter_mut().nth(column) {
            Some(Cells::Values(values)) if is_due => values[row] = value,
            _ => return false,
        }
        true
    }
}

/// Splits off the first `count` items.
#[inline]
pub fn take<'a, T>(items: &mut &'a mut [T], count: usize) -> &'a mut [T] {
    let (taken, rest) = std::mem::take(items).split_at_mut(count);
    *items = rest;
    taken
}

//! The one shape that every kind of environment takes behind the C functions.

use crate::{Attributes, BatchEnv, Config, Description, Frame, Result, Rows};

/// A batch as the C functions see it.
pub trait Exported: Sized {
    /// Whether calls on different rows may overlap.
    const IS_DIVISIBLE: bool;

    fn new(config: &mut Config, count: usize) -> Result<(Self, Description)>;

    /// # Safety
    ///
    /// `batch` is alive. No other call has it or, if it is divisible, has the rows from `first` on.
    unsafe fn step(batch: *mut Self, first: usize, rows: Rows<'_>) -> Result<()>;

    /// # Safety
    ///
    /// As for `step`.
    unsafe fn render(batch: *mut Self, row: usize) -> Result<Frame>;

    /// # Safety
    ///
    /// As for `step`.
    unsafe fn attributes(batch: *mut Self, row: usize, attributes: &mut Attributes) -> Result<()>;
}

impl<B: BatchEnv> Exported for B {
    const IS_DIVISIBLE: bool = false;

    fn new(config: &mut Config, count: usize) -> Result<(Self, Description)> {
        let batch = <B as BatchEnv>::new(config, count)?;
        let description = batch.describe();
        Ok((batch, description))
    }

    #[inline]
    unsafe fn step(batch: *mut Self, _: usize, rows: Rows<'_>) -> Result<()> {
        // SAFETY: the caller's promise.
        BatchEnv::step(unsafe { &mut *batch }, rows)
    }

    unsafe fn render(batch: *mut Self, row: usize) -> Result<Frame> {
        // SAFETY: the caller's promise.
        BatchEnv::render(unsafe { &mut *batch }, row)
    }

    unsafe fn attributes(batch: *mut Self, row: usize, attributes: &mut Attributes) -> Result<()> {
        // SAFETY: the caller's promise.
        BatchEnv::attributes(unsafe { &mut *batch }, row, attributes)
    }
}

//! Arrays that the caller has finished with, for the next sample to fill.
//!
//! The system hands out large blocks as untouched pages, and touching those takes longer than
//! stepping a cheap environment.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use envpull_base::Result;
use envpull_runtime::env::{Batch, Column};
use envpull_sdk::Array;

use super::Sample;

/// Enough for the columns of a sample or two.
const MOST: usize = 24;

#[derive(Default)]
pub struct ArrayPool(Arc<Mutex<Vec<Array>>>);

impl ArrayPool {
    /// A function that takes arrays back, for as long as `self` lives.
    pub fn recycler(&self) -> impl Fn(Array) + Send + Sync + 'static {
        let shared = Arc::downgrade(&self.0);
        move |array| {
            if let Some(pool) = shared.upgrade().map(Self) {
                let mut arrays = pool.arrays();
                let has_room = arrays.len() < MOST;
                arrays.extend(has_room.then_some(array));
            }
        }
    }

    /// A column in the space of `like`, whose content may be anything.
    pub fn column(&self, like: &Batch, rows: usize) -> Result<Batch> {
        let mut arrays = self.arrays();
        let pooled = like.space().layout().and_then(|(dtype, shape)| {
            let fits = |array: &Array| {
                array.dtype() == dtype && array.shape().split_first() == Some((&rows, shape))
            };
            arrays.iter().position(fits)
        });
        match pooled {
            Some(at) => Ok(like.with_columns(rows, vec![Column::Array(arrays.swap_remove(at))])),
            None => like.with_rows(rows),
        }
    }

    /// Frees the arrays that would not have fitted `sample`, and so are unlikely to fit the next.
    pub fn keep_those_like(&self, sample: &Sample) {
        let fits = |rows: &usize| sample.batches.iter().any(|(_, batch)| batch.rows() == *rows);
        self.arrays().retain(|array| array.shape().first().is_some_and(fits));
    }

    fn arrays(&self) -> MutexGuard<'_, Vec<Array>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

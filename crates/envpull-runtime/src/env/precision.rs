//! Carries an action of another type than float32 to the core environments that Gymnasium's would
//! take it in: see [`Precision`].

use envpull_envs::Precision;
use envpull_sdk::{Array, DType, Value};

use super::Column;

/// The two columns that follow the actions, each with one number for a row.
#[derive(Clone)]
pub(super) struct WideActions {
    columns: [Column; 2],
    /// Whether any row's action may be here. Otherwise the environment is not shown the columns.
    is_used: bool,
}

impl WideActions {
    pub(super) fn new(rows: usize) -> Self {
        let columns = [Array::vector(&vec![0u8; rows]), Array::vector(&vec![0f64; rows])];
        Self { columns: columns.map(Column::Array), is_used: false }
    }

    #[inline]
    pub(super) fn used_columns(&mut self) -> Option<&mut [Column; 2]> {
        self.is_used.then_some(&mut self.columns)
    }

    fn cells(&mut self) -> (&mut [u8], &mut [f64]) {
        let [Column::Array(precisions), Column::Array(numbers)] = &mut self.columns else {
            unreachable!("both were made as arrays")
        };
        precisions.as_mut_slice().zip(numbers.as_mut_slice()).expect("they keep their types")
    }

    /// Comes before new actions for `rows`, or for all.
    #[inline]
    pub(super) fn forget(&mut self, rows: Option<&[usize]>) {
        match rows {
            _ if !self.is_used => {}
            Some(rows) => rows.iter().for_each(|&row| self.set(row, Precision::Float32 as u8, 0.0)),
            None => {
                self.cells().0.fill(Precision::Float32 as u8);
                self.is_used = false;
            }
        }
    }

    /// Gives the numbers, for the caller to put a float64 action in every row.
    pub(super) fn for_all(&mut self) -> &mut [f64] {
        self.is_used = true;
        let (precisions, numbers) = self.cells();
        precisions.fill(Precision::Float64 as u8);
        numbers
    }

    /// Takes an action that has been found to hold one number.
    pub(super) fn keep(&mut self, row: usize, action: &Value) {
        match (action, action.as_items()) {
            (Value::Array(array), _) if matches!(array.dtype(), DType::F16 | DType::F32) => {}
            (Value::Array(array), _) => self.set(row, Precision::Float64 as u8, array.float_at(0)),
            (_, Some([inner])) => self.keep(row, inner),
            _ => action.to().into_iter().for_each(|it| self.set(row, Precision::Python as u8, it)),
        }
    }

    pub(super) fn copy_row(&mut self, row: usize, other: &Self, from: usize) {
        if let (true, [Column::Array(precisions), Column::Array(numbers)]) =
            (self.is_used || other.is_used, &other.columns)
        {
            self.set(row, precisions.bytes()[from], numbers.float_at(from));
        }
    }

    fn set(&mut self, row: usize, precision: u8, number: f64) {
        self.is_used = true;
        let (precisions, numbers) = self.cells();
        (precisions[row], numbers[row]) = (precision, number);
    }
}

//! The forms in which a caller can give actions.

use envpull_base::{Error, ErrorKind, Result};
use envpull_sdk::{AgentStatus, Array, Command, DType, Element, Value};

use super::scheduler::ThreadPool;
use super::state::State;
use super::{Batch, Column, convert};
use crate::backend::rows::Given;

/// Where actions go. It cannot be named outside, which keeps the traits below closed.
pub struct Target<'a> {
    state: &'a mut State,
    pool: &'a mut ThreadPool,
    /// The row of each given action; `None` for all rows in order.
    rows: Option<&'a [usize]>,
}

impl<'a> Target<'a> {
    #[inline]
    pub(super) fn new(
        state: &'a mut State,
        pool: &'a mut ThreadPool,
        rows: Option<&'a [usize]>,
    ) -> Self {
        state.forget_given(rows);
        Self { state, pool, rows }
    }

    #[inline]
    fn count(&self) -> usize {
        self.rows.map_or(self.state.next.len(), <[usize]>::len)
    }

    fn row(&self, given: usize) -> usize {
        self.rows.map_or(given, |rows| rows[given])
    }

    fn check_count(&self, given: usize) -> Result<()> {
        if given == self.count() {
            return Ok(());
        }
        Err(unfit(format!("{} environments need an action each, but got {given}", self.count())))
    }

    #[inline]
    fn store<T: Element>(self, numbers: &[T]) -> Result<()> {
        match self.state.actions.as_mut_slice() {
            Some(cells) if self.rows.is_none() && cells.len() == numbers.len() => {
                self.pool.copy(cells, numbers)
            }
            _ => self.convert(numbers)?,
        }
        Ok(())
    }

    /// As NumPy makes them by default, so a float32 space often gets them.
    fn store_doubles(self, numbers: &[f64]) -> Result<()> {
        let State { actions, wide, rules, .. } = &mut *self.state;
        let is_whole = |cells: &&mut [f32]| self.rows.is_none() && cells.len() == numbers.len();
        match (actions.as_mut_slice().filter(is_whole), wide) {
            (Some(_), Some(wide)) => self.pool.copy(wide.for_all(), numbers),
            (Some(cells), None) if !rules.is_python => {
                cells.iter_mut().zip(numbers).for_each(|(cell, &number)| *cell = number as f32)
            }
            _ => self.store(numbers)?,
        }
        Ok(())
    }

    /// Numbers of another dtype, for chosen rows, or of the wrong count.
    #[cold]
    fn convert<T: Element>(self, numbers: &[T]) -> Result<()> {
        let (count, space) = (self.count(), self.state.actions.space());
        let width: usize = match self.state.actions.columns() {
            [Column::Array(array)] => array.shape()[1..].iter().product(),
            _ => {
                return Err(unfit(format!("numbers alone do not make an action of {space}"))
                    .with_hint("give a Value or a Batch"));
            }
        };
        if numbers.len() != count * width {
            let (needed, given) = (count * width, numbers.len());
            return Err(unfit(format!(
                "{count} x {space} takes {needed} numbers, but got {given}"
            )));
        }
        let is_finer =
            self.state.rules.is_python && T::DTYPE == DType::F64 && convert::is_coarse(space);
        let shape = space.layout().map(|layout| layout.1.to_vec()).unwrap_or_default();
        for (given, numbers) in numbers.chunks(width.max(1)).enumerate() {
            let row = self.row(given);
            if let [Column::Array(target)] = self.state.actions.columns_mut() {
                let stored = convert::store_array(&Array::vector(numbers), target, row * width);
                stored.map_err(|flaw| unfit(flaw).with_env_index(row))?;
            }
            if let Some(wide) = &mut self.state.wide {
                wide.keep(row, &Array::vector(numbers).into());
            }
            if is_finer {
                let doubles = Array::new(&shape, numbers).map_err(unfit)?;
                self.state.given[row] = Some(Given::Point(doubles.into()));
            }
        }
        Ok(())
    }
}

pub(super) fn unfit(flaw: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Action, flaw.to_string())
}

/// An action for each of several environments.
///
/// | Form | For |
/// |---|---|
/// | a slice, array or `Vec` of numbers | a space that is one array: all rows, one after another |
/// | a slice or `Vec` of [`Value`] | any space; agents whose turn it is not may be left out |
/// | a [`Batch`] | any space |
pub trait Actions {
    #[doc(hidden)]
    fn write(&self, target: Target) -> Result<()>;
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl Actions for [$number] {
            #[inline]
            fn write(&self, target: Target) -> Result<()> {
                target.store(self)
            }
        }
    )*};
}
numbers!(i8 i16 i32 i64 u8 u16 u32 u64 f32);

impl Actions for [f64] {
    fn write(&self, target: Target) -> Result<()> {
        target.store_doubles(self)
    }
}

impl Actions for [Value] {
    fn write(&self, target: Target) -> Result<()> {
        target.check_count(self.len())?;
        self.iter().enumerate().try_for_each(|(given, value)| {
            let row = target.row(given);
            let State { actions, steps, agents, next, given, wide, rules, .. } = &mut *target.state;
            // A row that is about to be reset takes no action.
            if next[row] != Command::Step {
                return Ok(());
            }
            let status = &steps.agent_status()[row * *agents..][..*agents];
            let waits = |agent: usize| {
                status.get(agent).is_some_and(|status| !status.has(AgentStatus::ACTS))
            };
            actions.set_present(row, value, waits).map_err(|error| error.with_env_index(row))?;
            wide.iter_mut().for_each(|wide| wide.keep(row, value));
            if rules.is_python {
                given[row] =
                    convert::finer(actions.space(), value, &actions.get(row)).map(Given::Point);
            }
            Ok(())
        })
    }
}

/// Actions that reach a Python package as they are, with no check or conversion.
pub(super) struct Verbatim<'a>(pub(super) &'a [Value]);

impl Actions for Verbatim<'_> {
    fn write(&self, target: Target) -> Result<()> {
        target.check_count(self.0.len())?;
        if !target.state.rules.is_python {
            return Err(unfit("only a Python package takes an action verbatim"));
        }
        for (given, action) in self.0.iter().enumerate() {
            let row = target.row(given);
            target.state.given[row] = Some(Given::Object(action.clone()));
        }
        Ok(())
    }
}

impl Actions for Batch {
    fn write(&self, target: Target) -> Result<()> {
        target.check_count(self.rows())?;
        let own = &mut target.state.actions;
        if !self.fits(own.leaves()) {
            return Err(unfit(format!("the batch holds {}, not {}", self.space(), own.space())));
        }
        match target.rows {
            Some(rows) => {
                rows.iter().enumerate().for_each(|(given, &row)| own.copy_row(row, self, given))
            }
            None => {
                for pair in own.columns_mut().iter_mut().zip(self.columns()) {
                    match pair {
                        (Column::Array(ours), Column::Array(given)) => {
                            target.pool.copy(ours.bytes_mut(), given.bytes())
                        }
                        (ours, given) => ours.clone_from(given),
                    }
                }
            }
        }
        Ok(())
    }
}

impl<T, const N: usize> Actions for [T; N]
where
    [T]: Actions,
{
    #[inline]
    fn write(&self, target: Target) -> Result<()> {
        Actions::write(self.as_slice(), target)
    }
}

impl<T> Actions for Vec<T>
where
    [T]: Actions,
{
    #[inline]
    fn write(&self, target: Target) -> Result<()> {
        Actions::write(self.as_slice(), target)
    }
}

impl<A: Actions + ?Sized> Actions for &A {
    #[inline]
    fn write(&self, target: Target) -> Result<()> {
        (**self).write(target)
    }
}

/// The action of one environment: a number, a slice, array or `Vec` of numbers, a [`Value`], or a
/// [`Batch`] of one row.
pub trait Action {
    #[doc(hidden)]
    fn write_one(&self, target: Target) -> Result<()>;
}

macro_rules! single {
    ($([$($generics:tt)*] $form:ty, $given:ident, $target:ident => $write:expr;)*) => {$(
        impl<$($generics)*> Action for $form {
            #[inline]
            fn write_one(&self, $target: Target) -> Result<()> {
                let $given = self;
                $write
            }
        }
    )*};
}

single! {
    [] i64, number, target => target.store(&[*number]);
    [] i32, number, target => target.store(&[i64::from(*number)]);
    [] usize, number, target => target.store(&[i64::try_from(*number).unwrap_or(i64::MAX)]);
    [] f32, number, target => target.store(&[*number]);
    [] f64, number, target => target.store_doubles(&[*number]);
    [] Value, value, target => std::slice::from_ref(value).write(target);
    [] Batch, batch, target => batch.write(target);
    [T: Element] [T], numbers, target => target.store(numbers);
    [T: Element] Vec<T>, numbers, target => target.store(numbers);
    [T: Element, const N: usize] [T; N], numbers, target => target.store(numbers);
}

impl<A: Action + ?Sized> Action for &A {
    #[inline]
    fn write_one(&self, target: Target) -> Result<()> {
        (**self).write_one(target)
    }
}

//! The forms in which a caller can give actions, and the check that they are within their space.

use envpull_sdk::{AgentStatus, Array, Command, Description, Element, Leaf, Space, Value};

use super::crew::Crew;
use super::state::State;
use super::{Batch, Column, convert};
use crate::simd::widest;
use crate::{Error, ErrorKind, Result};

/// Where actions go. It cannot be named outside, which keeps the traits below closed.
pub struct Target<'a> {
    state: &'a mut State,
    crew: &'a mut Crew,
    /// The row of each given action; `None` for all rows in order.
    rows: Option<&'a [usize]>,
}

impl<'a> Target<'a> {
    #[inline]
    pub(super) fn new(state: &'a mut State, crew: &'a mut Crew, rows: Option<&'a [usize]>) -> Self {
        Self { state, crew, rows }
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
                self.crew.copy(cells, numbers)
            }
            _ => self.convert(numbers)?,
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
        for (given, numbers) in numbers.chunks(width.max(1)).enumerate() {
            let row = self.row(given);
            if let [Column::Array(target)] = self.state.actions.columns_mut() {
                let stored = convert::store_array(&Array::vector(numbers), target, row * width);
                stored.map_err(|flaw| unfit(flaw).with_env_index(row))?;
            }
        }
        Ok(())
    }
}

fn unfit(flaw: impl std::fmt::Display) -> Error {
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
numbers!(i8 i16 i32 i64 u8 u16 u32 u64 f32 f64);

impl Actions for [Value] {
    fn write(&self, target: Target) -> Result<()> {
        target.check_count(self.len())?;
        self.iter().enumerate().try_for_each(|(given, value)| {
            let row = target.row(given);
            let State { actions, steps, agents, next, .. } = &mut *target.state;
            // A row that is about to be reset takes no action.
            if next[row] != Command::Step {
                return Ok(());
            }
            let status = &steps.agent_status()[row * *agents..][..*agents];
            let waits = |agent: usize| {
                status.get(agent).is_some_and(|status| !status.has(AgentStatus::ACTS))
            };
            actions.set_present(row, value, waits).map_err(|error| error.with_env_index(row))
        })
    }
}

impl Actions for Batch {
    fn write(&self, target: Target) -> Result<()> {
        target.check_count(self.rows())?;
        let own = &mut target.state.actions;
        if !self.fits(own.leaves(), self.rows()) {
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
                            target.crew.copy(ours.bytes_mut(), given.bytes())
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
    [] f64, number, target => target.store(&[*number]);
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

/// Keeps discrete actions that are out of range from native code, which may index with them.
#[derive(Default)]
pub(super) struct RangeCheck {
    /// Each discrete column, with its leaf and its agent.
    columns: Vec<(usize, Leaf, Option<usize>)>,
}

impl RangeCheck {
    pub(super) fn new(description: &Description) -> Self {
        let mut owners = Vec::new();
        if let (Space::Dict(agents), false) =
            (&description.action_space, description.agents.is_empty())
        {
            for (agent, (_, space)) in agents.iter().enumerate() {
                owners.resize(owners.len() + space.leaves().len(), agent);
            }
        }
        let leaves = description.action_space.leaves().into_iter().enumerate();
        let discrete = leaves.filter(|(_, leaf)| range(&leaf.space, 0).is_some());
        Self {
            columns: discrete
                .map(|(column, leaf)| (column, leaf, owners.get(column).copied()))
                .collect(),
        }
    }

    /// Checks the actions that will be taken in `rows`, or in all rows.
    #[inline]
    pub(super) fn check(
        &self,
        state: &State,
        crew: &mut Crew,
        rows: Option<&[usize]>,
    ) -> Result<()> {
        for (column, leaf, agent) in &self.columns {
            let Column::Array(array) = &state.actions.columns()[*column] else { continue };
            if let (Space::Discrete { n, start, .. }, Some(actions), None) =
                (&leaf.space, array.as_slice::<i64>(), rows)
                && crew.all(actions, |part| all_within(part, *start, *n))
            {
                continue;
            }
            let check = |row: usize| check_row(state, array, leaf, *agent, row);
            match rows {
                Some(rows) => rows.iter().copied().try_for_each(check)?,
                None => (0..state.next.len()).try_for_each(check)?,
            }
        }
        Ok(())
    }
}

widest! {
    /// Looks only at sign bits, which needs no 64-bit comparison and so is SIMD on any x86.
    fn all_within(actions: &[i64], start: i64, n: i64) -> bool [actions.len()] {
        let last = start + (n - 1);
        let signs = |&action: &i64| action.wrapping_sub(start) | last.wrapping_sub(action);
        actions.iter().map(signs).fold(0, |all, signs| all | signs) >= 0
    }
}

/// The values that one element of a discrete space can have.
fn range(space: &Space, element: usize) -> Option<std::ops::Range<i128>> {
    let (start, n): (i128, i128) = match space {
        Space::Discrete { n, start, .. } => ((*start).into(), (*n).into()),
        Space::MultiDiscrete { nvec, start, .. } if element < nvec.len() => {
            (start.integer_at(element), nvec.integer_at(element))
        }
        Space::MultiBinary { .. } => (0, 2),
        _ => return None,
    };
    Some(start..start + n)
}

fn check_row(
    state: &State,
    array: &Array,
    leaf: &Leaf,
    agent: Option<usize>,
    row: usize,
) -> Result<()> {
    let acts = |agent: usize| {
        state.steps.agent_status()[row * state.agents + agent].has(AgentStatus::ACTS)
    };
    if state.next[row] != Command::Step || !agent.is_none_or(acts) {
        return Ok(());
    }
    let width = array.len() / state.next.len();
    for element in 0..width {
        let action = array.integer_at(row * width + element);
        if range(&leaf.space, element).is_some_and(|range| !range.contains(&action)) {
            let part =
                if leaf.path.is_empty() { String::new() } else { format!(" for `{}`", leaf.path) };
            return Err(unfit(format!("the action {action}{part} is outside {}", leaf.space))
                .with_env_index(row));
        }
    }
    Ok(())
}

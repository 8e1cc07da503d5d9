//! Random play: legal actions where a Python package tells them, and others where it refuses one.

use envpull_base::{Error, ErrorKind, Result};
use envpull_sdk::{Command, Map, Rng, Space, Value};

use super::VecEnv;
use crate::backend::Question;
use crate::env::{Batch, Column, Steps};

/// How many actions are offered in one step to an environment that refuses them.
const MAX_OFFERS: usize = 1000;

impl VecEnv {
    /// Fills a batch of the action space with random actions for the coming step.
    ///
    /// A Python package has a say: its masks or lists of legal actions hold, and so does a space's
    /// own `sample()`.
    pub fn sample_actions(&mut self, actions: &mut Batch, rng: &mut Rng) -> Result<()> {
        self.sample_legal(actions, rng, 0).map(drop)
    }

    /// Like `sample_actions`, for the members from `first` on. Tells whether the package had a say.
    pub(crate) fn sample_legal(
        &mut self,
        actions: &mut Batch,
        rng: &mut Rng,
        first: usize,
    ) -> Result<bool> {
        for column in 0..actions.leaves().len() {
            if !(self.is_python() && is_custom(actions, column)) {
                actions.sample_column(column, rng)?;
            }
        }
        if !self.is_python() {
            return Ok(false);
        }
        // Where the package has no say, the stream stays the one that a native environment gets.
        let mut ahead = rng.clone();
        let (mut row, mut has_say) = (0, false);
        while row < actions.rows() {
            let index = (first + row) % self.len();
            let next = self.state.next[index..].iter().take(actions.rows() - row);
            let is_due: Vec<_> = next.map(|&command| command != Command::Reset).collect();
            let (drawn, start, count) = self.with_member(index, |shard, start| {
                let is_due = is_due.iter().take(shard.rows.end - index);
                let (count, due) = (is_due.len(), (start..).zip(is_due).filter(|it| *it.1));
                let seeds = due.map(|(at, _)| vec![at as u64, ahead.next_u64() >> 33].into());
                let request = Map::new().with("seeds", Value::List(seeds.collect()));
                Ok((shard.backend.ask(Question::Legal, request)?, start, count))
            })?;
            for (at, action) in by_row(&drawn, start..start + count)? {
                let stored = actions.set_present(row + at - start, &action, |_| true);
                stored.map_err(|error| self.name(error.context("the action that it draws")))?;
                has_say = true;
            }
            row += count;
        }
        if has_say {
            *rng = ahead;
        }
        Ok(has_say)
    }

    /// Draws as the samples of format 1 were drawn: with no regard to what is legal.
    pub(crate) fn sample_blindly(&mut self, actions: &mut Batch, rng: &mut Rng) -> Result<()> {
        for column in 0..actions.leaves().len() {
            if !is_custom(actions, column) {
                actions.sample_column(column, rng)?;
            } else if let Column::Values(values) = &mut actions.columns_mut()[column] {
                let request = Map::new().with("column", column).with("seed", rng.next_u64() >> 33);
                values[0] = self.ask(0, Question::Sample, request)?;
            }
        }
        Ok(())
    }

    /// Steps with random `actions`. A lone, unbatched Python environment that refuses its action
    /// is offered others. `on_refusal` is told of each.
    pub fn step_randomly(
        &mut self,
        actions: &mut Batch,
        rng: &mut Rng,
        on_refusal: impl FnMut(&Error),
    ) -> Result<&Steps> {
        self.offer_until_taken(actions, rng, on_refusal)?;
        Ok(self.last())
    }

    /// Like `step_randomly`, and tells whether the package had a say.
    pub(crate) fn offer_until_taken(
        &mut self,
        actions: &mut Batch,
        rng: &mut Rng,
        mut on_refusal: impl FnMut(&Error),
    ) -> Result<bool> {
        let (mut offers, mut has_say) = (0, false);
        loop {
            has_say |= self.sample_legal(actions, rng, 0)?;
            offers += 1;
            match self.step(&*actions).map(drop) {
                Ok(()) => return Ok(has_say || offers > 1),
                Err(error) if !error.is_refusal() => return Err(error),
                Err(error) if self.state.rules.steps_on && offers < MAX_OFFERS => {
                    on_refusal(&error);
                }
                Err(error) => {
                    let alone =
                        if self.len() > 1 { "play one environment at a time, or " } else { "" };
                    return Err(error.with_hint(format!(
                        "it refuses random actions, and has no mask or list of the legal ones; \
                         {alone}step it from a program, with actions of your own"
                    )));
                }
            }
        }
    }
}

fn is_custom(actions: &Batch, column: usize) -> bool {
    matches!(actions.leaves()[column].space, Space::Custom { .. })
}

/// A worker's list of `[row, action]`.
fn by_row(drawn: &Value, asked: std::ops::Range<usize>) -> Result<Vec<(usize, Value)>> {
    let read = |pair: Vec<Value>| {
        let [row, action] = <[Value; 2]>::try_from(pair).ok()?;
        Some((row.to().filter(|row| asked.contains(row))?, action))
    };
    let pairs = drawn.to::<Vec<Vec<Value>>>().and_then(|it| it.into_iter().map(read).collect());
    pairs.ok_or_else(|| Error::new(ErrorKind::Protocol, "the worker's actions are unreadable"))
}

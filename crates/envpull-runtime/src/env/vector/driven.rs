//! What the sampler, the recorders and the binding ask of a vector, beyond what its users do.

use std::sync::atomic::Ordering;

use envpull_base::{Error, ErrorKind, Progress, Result};

use super::VecEnv;
use crate::env::shard::Rules;
use crate::env::state::State;
use crate::env::{Autoreset, Batch};

pub trait Driven {
    /// The rows that the last reset or receive gave; `None` after a step, which gives all.
    fn updated(&self) -> Option<&[usize]>;

    /// Where its warnings go.
    fn progress(&self) -> &Progress;

    /// A function that makes any call on another thread give up on a worker that is silent.
    fn abandoner(&self) -> Box<dyn Fn() + Send + Sync>;

    /// Changes the mode, for a caller who reads only the columns. Every member then needs a reset.
    fn set_autoreset(&mut self, autoreset: Autoreset) -> Result<()>;

    /// Like [`send`](VecEnv::send). `fill` writes each action in place, in its member's own row.
    fn send_with(&mut self, indices: &[usize], fill: impl FnOnce(&mut Batch)) -> Result<()>;

    /// Waits for `least` members to be ready, and gives up to `most`.
    fn receive(&mut self, least: usize, most: usize) -> Result<Vec<usize>>;
}

impl Driven for VecEnv {
    fn updated(&self) -> Option<&[usize]> {
        (!self.was_stepped).then_some(&self.updated)
    }

    fn progress(&self) -> &Progress {
        &self.scheduler.progress
    }

    fn abandoner(&self) -> Box<dyn Fn() + Send + Sync> {
        let flags = self.scheduler.abandon_flags();
        Box::new(move || flags.iter().for_each(|flag| flag.store(true, Ordering::Relaxed)))
    }

    fn set_autoreset(&mut self, autoreset: Autoreset) -> Result<()> {
        self.recall()?;
        self.read_by_columns();
        let rules = Rules { autoreset, any_reward: false, ..self.state.rules };
        let state = State::new(&self.description, self.len(), rules)?;
        self.state.seeds = std::mem::replace(&mut self.state, state).seeds;
        self.may_need_reset = true;
        Ok(())
    }

    fn send_with(&mut self, indices: &[usize], fill: impl FnOnce(&mut Batch)) -> Result<()> {
        self.check_steps(indices)?;
        self.state.forget_given(Some(indices));
        fill(&mut self.state.actions);
        self.send_steps(indices)
    }

    fn receive(&mut self, least: usize, most: usize) -> Result<Vec<usize>> {
        let outstanding = self.outstanding();
        if !(1..=outstanding).contains(&least) {
            let message =
                format!("cannot receive {least} environments while {outstanding} are under way");
            return Err(
                self.name(Error::new(ErrorKind::Usage, message).with_hint("send them first"))
            );
        }
        let rows = self.scheduler.receive(least, most, &mut self.state);
        let rows = rows.map_err(|error| {
            self.mark_failed();
            self.name(error)
        })?;
        self.updated.clone_from(&rows);
        self.was_stepped = false;
        Ok(rows)
    }
}

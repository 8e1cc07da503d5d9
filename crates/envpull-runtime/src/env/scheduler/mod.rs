//! Owns a vector's shards, and decides where and when each plays.
//!
//! In lockstep they play into the caller's buffers, on the [`pool`]'s threads where that pays. Once
//! members are sent one by one, the caller reads those buffers while others play, so each shard moves
//! to a [queue](queues) with buffers of its own, until the next lockstep call takes it back.
//! There, a Python worker whose slow members [delay](delays) the others is divided for good.

mod delays;
mod granularity;
mod pool;
mod queues;
mod task;
#[cfg(test)]
mod tests;
mod thread;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use envpull_sdk::Description;

pub(super) use self::pool::ThreadPool;
pub(super) use self::queues::Queued;
use envpull_base::{Error, ErrorKind, Progress, Result};

use self::queues::Queues;
use super::shard::Shard;
use super::state::State;
use crate::backend::{Callbacks, Copying};

pub(super) struct Scheduler {
    pub(super) pool: ThreadPool,
    /// Empty while `queues` has them.
    shards: Vec<Shard>,
    queues: Option<Queues>,
    /// How many shards it was made with.
    shard_count: usize,
    pub(super) progress: Progress,
}

impl Scheduler {
    pub(super) fn new(shards: Vec<Shard>, pool: ThreadPool, progress: Progress) -> Self {
        Self { pool, shard_count: shards.len(), shards, queues: None, progress }
    }

    /// Copies every shard. `begun` says which rows have been reset. It must not be queueing.
    pub(super) fn try_clone(&self, begun: &[bool], callbacks: Option<&Callbacks>) -> Result<Self> {
        let (mut copying, mut shards) =
            (Copying::new(callbacks), Vec::with_capacity(self.shards.len()));
        for Shard { backend, rows, is_fresh, .. } in &self.shards {
            let mut shard =
                Shard::new(backend.try_clone(&begun[rows.clone()], &mut copying)?, rows.clone());
            shard.is_fresh = *is_fresh;
            shards.push(shard);
        }
        let mut copy = Self::new(shards, self.pool.alike(), self.progress.clone());
        copy.shard_count = self.shard_count;
        Ok(copy)
    }

    pub(super) fn shard_count(&self) -> usize {
        self.shard_count
    }

    /// Whether members have been sent since the last [`recall`](Self::recall).
    #[inline]
    pub(super) fn is_queueing(&self) -> bool {
        self.queues.is_some()
    }

    /// The number of members that were sent and not received.
    pub(super) fn outstanding(&self) -> usize {
        self.queues.as_ref().map_or(0, |queues| queues.outstanding)
    }

    /// Carries out the commands of every row, and waits. It must not be queueing.
    #[inline]
    pub(super) fn play(&mut self, state: &mut State, skips: bool) -> Result<()> {
        state.advance(&mut self.shards, &mut self.pool, skips)
    }

    /// Comes before [`send`](Self::send), and refuses a row that is on its way already.
    pub(super) fn admit(
        &mut self,
        rows: &[usize],
        description: &Description,
        state: &State,
    ) -> Result<()> {
        let queues = match &mut self.queues {
            Some(queues) => queues,
            none => {
                none.insert(Queues::new(&mut self.shards, self.shard_count, description, state)?)
            }
        };
        queues.check_process()?;
        let in_flight = &mut queues.in_flight;
        let fresh =
            rows.iter().take_while(|&&row| !std::mem::replace(&mut in_flight[row], true)).count();
        rows[..fresh].iter().for_each(|&row| in_flight[row] = false);
        let again = || Error::new(ErrorKind::Usage, "it was sent again before it was received");
        rows.get(fresh).map_or(Ok(()), |&row| Err(again().with_env_index(row)))
    }

    /// Sets admitted rows going, and returns at once.
    pub(super) fn send(&mut self, rows: impl IntoIterator<Item = Queued>, state: &State) {
        self.queues.as_mut().expect("the rows were admitted").send(rows, state);
    }

    /// Waits until `least` of the outstanding rows are ready, and gives up to `most`.
    pub(super) fn receive(
        &mut self,
        least: usize,
        most: usize,
        state: &mut State,
    ) -> Result<Vec<usize>> {
        let queues = self.queues.as_mut().expect("rows are outstanding");
        queues.check_process()?;
        queues.receive(least, most, state, &self.progress)
    }

    /// Returns to lockstep. What was queued is dropped, and what is under way is waited for.
    pub(super) fn recall(&mut self, state: &mut State) -> Result<()> {
        if let Some(queues) = &mut self.queues {
            queues.check_process()?;
            self.shards = queues.recall(state, &self.progress)?;
            self.queues = None;
        }
        Ok(())
    }

    /// The shard of `row`, once it is idle.
    pub(super) fn shard_of(&mut self, row: usize, state: &mut State) -> Result<&mut Shard> {
        match &mut self.queues {
            Some(queues) => {
                queues.check_process().and_then(|()| queues.shard(row, state, &self.progress))
            }
            None => {
                let at = self.shards.partition_point(|shard| shard.rows.end <= row);
                Ok(&mut self.shards[at])
            }
        }
    }

    /// Makes `row` the first of a shard, and tells whether it could. It must not be queueing.
    pub(super) fn divide_at(&mut self, row: usize) -> Result<bool> {
        let at = self.shards.partition_point(|shard| shard.rows.end <= row);
        let Some(shard) = self.shards.get_mut(at) else { return Ok(false) };
        if shard.rows.start < row {
            let Some(rest) = shard.split_off(row - shard.rows.start)? else { return Ok(false) };
            self.shards.insert(at + 1, rest);
        }
        Ok(true)
    }

    /// Replaces the workers that have ended. It must not be queueing.
    pub(super) fn restart_ended(&mut self) -> Result<()> {
        self.shards.iter_mut().try_for_each(|shard| shard.backend.restart(None).map(drop))
    }

    pub(super) fn abandon_flags(&self) -> Vec<Arc<AtomicBool>> {
        self.shards.iter().filter_map(|shard| shard.backend.abandon_flag()).collect()
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        self.shards.iter_mut().for_each(|shard| shard.backend.hang_up());
    }
}

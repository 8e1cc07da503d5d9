//! A shard on its own thread, which hands back each slow member's results as they come.

use std::sync::Arc;
use std::time::{Duration, Instant};

use envpull_base::Result;
use envpull_sdk::{Command, Description};

use super::delays::Delays;
use super::pool::ThreadPool;
use crate::env::Autoreset;
use crate::env::shard::Shard;
use crate::env::state::State;

/// Members are played in one call until it is expected to take this long, some thirty times what a
/// call to a worker costs.
const LONG_CALL: Duration = Duration::from_millis(1);

/// A shard with buffers of its own.
pub(super) struct ShardTask {
    pub(super) shard: Shard,
    pub(super) state: State,
    description: Arc<Description>,
    /// How long each member's last step and last reset took, where that has been measured.
    times: Vec<[Option<Duration>; 2]>,
    /// The members of the last call.
    played: Vec<usize>,
    delays: Delays,
    /// Where to divide the shard, to take a slow member away from others.
    pub(super) cut: Option<usize>,
}

/// The results of members that were ready before the rest of their shard.
pub(super) struct Early {
    state: State,
    /// Their rows in the whole vector.
    rows: Vec<usize>,
}

impl ShardTask {
    pub(super) fn new(shard: Shard, state: State, description: Arc<Description>) -> Self {
        let (times, delays) = (vec![[None; 2]; shard.rows.len()], Delays::default());
        Self { shard, state, description, times, played: Vec::new(), delays, cut: None }
    }

    /// Gives the rows from `at` on a worker and a task of their own, if the shard can be divided.
    pub(super) fn split_off(&mut self, at: usize) -> Result<Option<Self>> {
        let buffers = |rows| State::new(&self.description, rows, self.state.rules);
        let (own, other) = (buffers(at)?, buffers(self.times.len() - at)?);
        let Some(shard) = self.shard.split_off(at)? else {
            self.delays = Delays::default();
            return Ok(None);
        };
        (self.state, self.delays) = (own, Delays::SUSPECT);
        let rest = Self::new(shard, other, self.description.clone());
        Ok(Some(Self { times: self.times.split_off(at), delays: self.delays, ..rest }))
    }

    /// Carries out the state's commands, the quickest first. The results of the last call stay in
    /// the task, and those of earlier ones go to `hand_over`.
    pub(super) fn play(&mut self, hand_over: impl Fn(Early)) -> Result<()> {
        let (commands, options) = (self.state.commands().to_vec(), self.state.options.clone());
        let sort = |row: usize| usize::from(commands[row] != Command::Step);
        let mut due: Vec<_> =
            (0..commands.len()).filter(|&row| commands[row] != Command::Skip).collect();
        // Only an interpreter is known to play its members one after another.
        let unknown = if self.state.rules.is_python { LONG_CALL } else { Duration::ZERO };
        due.sort_by_key(|&row| self.times[row][sort(row)].unwrap_or(unknown));
        loop {
            let mut expected = Duration::ZERO;
            let fitting = due.iter().take_while(|&&row| {
                expected += self.times[row][sort(row)].unwrap_or(unknown);
                expected <= LONG_CALL
            });
            self.played = due.drain(..fitting.count().max(1)).collect();
            self.played.sort_unstable();
            self.state.commands().fill(Command::Skip);
            self.played.iter().for_each(|&row| self.state.commands()[row] = commands[row]);
            self.state.options.clone_from(&options);

            let (started, skips) = (Instant::now(), self.played.len() < commands.len());
            let shards = std::slice::from_mut(&mut self.shard);
            self.state.advance(shards, &mut ThreadPool::default(), skips)?;
            if self.state.rules.is_python {
                let (took, count) = (started.elapsed(), self.played.len());
                let each = Some(took / count as u32);
                self.played.iter().for_each(|&row| self.times[row][sort(row)] = each);
                let quickest = || self.times.iter().filter_map(|[step, _]| *step).min();
                let usual = || Some(quickest()? * count as u32);
                if self.times.len() > 1 && self.delays.holds_up(took, usual) {
                    self.cut = Some(self.played[count / 2].max(1));
                }
            }
            if due.is_empty() {
                return Ok(());
            }
            let mut state = State::new(&self.description, self.played.len(), self.state.rules)?;
            copy_results(
                &mut state,
                &Vec::from_iter(0..self.played.len()),
                &self.state,
                &self.played,
            );
            hand_over(Early { state, rows: self.rows_played() });
        }
    }

    fn rows_played(&self) -> Vec<usize> {
        self.played.iter().map(|row| self.shard.rows.start + row).collect()
    }

    /// Copies the results of the last call into the whole vector's buffers, and gives their rows.
    pub(super) fn deliver(&self, whole: &mut State) -> Vec<usize> {
        let rows = self.rows_played();
        copy_results(whole, &rows, &self.state, &self.played);
        rows
    }
}

impl Early {
    /// Like [`ShardTask::deliver`].
    pub(super) fn deliver(self, whole: &mut State) -> Vec<usize> {
        copy_results(whole, &self.rows, &self.state, &Vec::from_iter(0..self.rows.len()));
        self.rows
    }
}

/// Copies the rows `from_rows` of `source` to `to_rows` of `target`. Both lists are in order.
fn copy_results(target: &mut State, to_rows: &[usize], source: &State, from_rows: &[usize]) {
    let (to, from, agents) = (&mut target.steps, &source.steps, target.agents);
    let is_replaced = |row: usize| to_rows.binary_search(&row).is_ok();
    let moved = |row: &usize| Some(to_rows[from_rows.binary_search(row).ok()?]);
    to.now.forget(is_replaced);
    to.last.forget(is_replaced);
    let rewards = &mut to.outcomes.reward_values;
    rewards.retain(|entry| !is_replaced(entry.0));
    let paid = from.outcomes.reward_values.iter();
    rewards.extend(paid.filter_map(|(row, reward)| Some((moved(row)?, reward.clone()))));
    rewards.sort_by_key(|entry| entry.0);
    to.last_frames.retain(|entry| !is_replaced(entry.0));
    let frames = from.last_frames.iter();
    to.last_frames.extend(frames.filter_map(|(row, frame)| Some((moved(row)?, frame.clone()))));
    for (&row, &own) in to_rows.iter().zip(from_rows) {
        to.now.copy_row(row, &from.now, own, agents);
        if target.rules.autoreset == Autoreset::SameStep && from.ended(own) {
            to.last.copy_row(row, &from.last, own, agents);
        }
        let (to, from) = (&mut to.outcomes, &from.outcomes);
        to.was_reset[row] = from.was_reset[own];
        to.rewards[row] = from.rewards[own];
        to.terminated[row] = from.terminated[own];
        to.truncated[row] = from.truncated[own];
        to.agent_rewards[row * agents..][..agents]
            .copy_from_slice(&from.agent_rewards[own * agents..][..agents]);
        (target.next[row], target.elapsed[row]) = (source.next[own], source.elapsed[own]);
    }
    to.now.sort();
    to.last.sort();
}

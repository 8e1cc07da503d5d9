//! The buffers of a vector environment, and one call on them, with its autoreset.

use envpull_base::text::brief;
use envpull_base::{Error, ErrorKind, Result};
use envpull_sdk::{Command, Description, Map, Value};

use super::precision::WideActions;
use super::scheduler::ThreadPool;
use super::shard::{Rules, Shard, Window};
use super::steps::{Observed, Outcomes};
use super::{Autoreset, Batch, Steps};
use crate::backend::rows::{ColumnTable, Given, Rows};

pub(super) struct State {
    pub(super) steps: Steps,
    pub(super) actions: Batch,
    /// What stands in for a row of `actions`. Empty for native code.
    pub(super) given: Vec<Option<Given>>,
    pub(super) wide: Option<WideActions>,
    pub(super) seeds: Vec<u64>,
    /// The options of the rows that reset in the coming call.
    pub(super) options: Map,
    /// What each row does in its next step. `Skip` stands for "needs a reset".
    pub(super) next: Vec<Command>,
    pub(super) elapsed: Vec<u32>,
    pub(super) rules: Rules,
    /// The rows whose last frame is drawn before a same-step reset.
    pub(super) framed: Vec<usize>,
    pub(super) agents: usize,
    spare: Outcomes,
    tables: [ColumnTable; 3],
}

impl State {
    pub(super) fn new(description: &Description, rows: usize, rules: Rules) -> Result<Self> {
        let agents = description.agents.len();
        let spare_rows = if rules.autoreset == Autoreset::SameStep { rows } else { 0 };
        let steps = Steps {
            now: Observed::new(description, rows)?,
            outcomes: Outcomes::new(rows, agents),
            last: Observed::new(description, spare_rows)?,
            last_frames: Vec::new(),
        };
        Ok(Self {
            steps,
            actions: Batch::new(&description.action_space, rows)?,
            given: vec![None; if rules.is_python { rows } else { 0 }],
            wide: rules.keeps_precision.then(|| WideActions::new(rows)),
            seeds: vec![0; rows],
            options: Map::new(),
            next: vec![Command::Skip; rows],
            elapsed: vec![0; rows],
            rules,
            framed: Vec::new(),
            agents,
            spare: Outcomes::new(spare_rows, agents),
            tables: Default::default(),
        })
    }

    /// The same state, between two calls.
    #[inline]
    pub(super) fn copy(&self) -> Self {
        Self {
            steps: self.steps.clone(),
            actions: self.actions.clone(),
            given: vec![None; self.given.len()],
            wide: self.wide.clone(),
            seeds: self.seeds.clone(),
            options: Map::new(),
            next: self.next.clone(),
            elapsed: self.elapsed.clone(),
            framed: self.framed.clone(),
            spare: self.spare.clone(),
            tables: Default::default(),
            ..*self
        }
    }

    /// The commands of the coming call, and then of the last one.
    #[inline]
    pub(super) fn commands(&mut self) -> &mut [Command] {
        &mut self.steps.outcomes.commands
    }

    /// Comes before new actions for `rows`, or for all.
    #[inline]
    pub(super) fn forget_given(&mut self, rows: Option<&[usize]>) {
        if let Some(wide) = &mut self.wide {
            wide.forget(rows);
        }
        match rows {
            _ if self.given.is_empty() => {}
            Some(rows) => rows.iter().for_each(|&row| self.given[row] = None),
            None => self.given.fill(None),
        }
    }

    /// Carries out the commands on `shards`, which cover these rows. `skips` tells whether any is `Skip`.
    #[inline]
    pub(super) fn advance(
        &mut self,
        shards: &mut [Shard],
        pool: &mut ThreadPool,
        skips: bool,
    ) -> Result<()> {
        let played = self.play(shards, pool, skips);
        if !self.options.is_empty() {
            self.options = Map::new();
        }
        if self.rules.autoreset == Autoreset::SameStep {
            played.and_then(|()| self.reset_ended(shards, pool))
        } else {
            played
        }
    }

    fn play(&mut self, shards: &mut [Shard], pool: &mut ThreadPool, skips: bool) -> Result<()> {
        let (now, outcomes, count) =
            (&mut self.steps.now, &mut self.steps.outcomes, self.next.len());
        let [actions, observations, infos] = &mut self.tables;
        let rows = Rows {
            commands: &mut outcomes.commands,
            seeds: &mut self.seeds,
            options: &self.options,
            actions: match self.wide.as_mut().and_then(WideActions::used_columns) {
                None => actions.open(self.actions.columns_mut(), count),
                Some(wide) => {
                    actions.open(self.actions.columns_mut().iter_mut().chain(wide), count)
                }
            },
            given: &self.given,
            observations: observations.open(now.observations.columns_mut(), count),
            infos: infos.open(now.infos.declared.columns_mut(), count),
            rewards: &mut outcomes.rewards,
            terminated: &mut outcomes.terminated,
            truncated: &mut outcomes.truncated,
            agents: self.agents,
            agent_rewards: &mut outcomes.agent_rewards,
            agent_status: &mut now.agent_status,
        };
        let (was_reset, elapsed, next) =
            (&mut outcomes.was_reset, &mut self.elapsed, &mut self.next);
        let window = Window { rows, rules: self.rules, skips, was_reset, elapsed, next };
        let stride = pool.play(shards, window);

        if now.has_extras() {
            now.forget(|row| outcomes.commands[row] != Command::Skip);
        }
        let (origin, mut outcome) = (shards[0].rows.start, Ok(()));
        for shard in shards.iter_mut().step_by(stride) {
            move_rows(&mut shard.extras.infos, &mut now.infos.extra, shard.rows.start - origin);
            if let Some(error) = shard.failure.take() {
                outcome = outcome.and(Err(error));
            }
        }
        if self.rules.is_python {
            outcome = outcome.and(self.collect_originals(shards));
        }
        if skips {
            self.steps.now.sort();
        }
        outcome
    }

    /// Takes what Python workers gave beside the columns, and refuses what the caller would not see.
    #[inline(never)]
    fn collect_originals(&mut self, shards: &mut [Shard]) -> Result<()> {
        let (now, outcomes, origin) =
            (&mut self.steps.now, &mut self.steps.outcomes, shards[0].rows.start);
        let (Rules { limit, unbatched, any_reward, .. }, old) = (self.rules, now.originals.len());
        outcomes.reward_values.retain(|entry| outcomes.commands[entry.0] == Command::Skip);
        for Shard { extras, rows, .. } in shards {
            move_rows(&mut extras.originals, &mut now.originals, rows.start - origin);
            move_rows(&mut extras.rewards, &mut outcomes.reward_values, rows.start - origin);
        }
        for (row, original) in &mut now.originals[old..] {
            if limit.is_some_and(|limit| self.elapsed[*row] >= limit) {
                original.remove("truncated");
            }
            if let Some(flaw) =
                original.get("misfit").and_then(Value::as_str).filter(|_| !unbatched)
            {
                let message = format!("an observation does not fit a batch of its space: {flaw}");
                let hint = "a single environment gives it as it is; for a vector, add a wrapper that declares the right space";
                return Err(Error::new(ErrorKind::Environment, message)
                    .with_hint(hint)
                    .with_env_index(origin + *row));
            }
        }
        outcomes.reward_values.sort_by_key(|entry| entry.0);
        let Some((row, reward)) = outcomes.reward_values.first().filter(|_| !any_reward) else {
            return Ok(());
        };
        let message = format!("its reward is {}, and one number is needed here", brief(reward));
        let hint = "give a weight for each part, with `reward_weights` (`--reward-weights`)";
        Err(Error::new(ErrorKind::Argument, message).with_hint(hint).with_env_index(origin + row))
    }

    /// Keeps the last observation and info of each episode that has just ended, and begins the next.
    fn reset_ended(&mut self, shards: &mut [Shard], pool: &mut ThreadPool) -> Result<()> {
        let steps = &mut self.steps;
        steps.last.forget(|_| true);
        steps.last_frames.clear();
        let mut any_ended = false;
        for (row, (&next, command)) in self.next.iter().zip(&mut self.spare.commands).enumerate() {
            *command = if next == Command::Reset { Command::Reset } else { Command::Skip };
            if next == Command::Reset {
                steps.last.copy_row(row, &steps.now, row, self.agents);
                any_ended = true;
            }
        }
        if !any_ended {
            return Ok(());
        }
        let first = shards[0].rows.start;
        for &row in self.framed.iter().filter(|&&row| self.next[row] == Command::Reset) {
            let shard = &mut shards[shards.partition_point(|shard| shard.rows.end <= first + row)];
            if !shard.is_fresh {
                let frame = shard.backend.render(first + row - shard.rows.start)?;
                steps.last_frames.push((row, frame));
            }
        }
        // The resets must not overwrite the rewards and endings that the caller is about to read.
        std::mem::swap(&mut self.steps.outcomes, &mut self.spare);
        let reset = self.play(shards, pool, true);
        std::mem::swap(&mut self.steps.outcomes, &mut self.spare);
        reset
    }
}

/// Moves a shard's entries to a list in which its rows start at `first`.
#[inline]
fn move_rows<T>(from: &mut Vec<(usize, T)>, to: &mut Vec<(usize, T)>, first: usize) {
    if !from.is_empty() {
        to.extend(from.drain(..).map(|(row, entry)| (first + row, entry)));
    }
}

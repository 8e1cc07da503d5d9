//! The buffers of a vector environment, and one call on them, with its autoreset.

use envpull_sdk::{Command, Description, Map};

use super::crew::Crew;
use super::shard::{Rules, Shard, Window};
use super::steps::{Outcomes, Sight};
use super::{Autoreset, Batch, Steps};
use crate::Result;
use crate::backend::rows::{ColumnTable, Rows};

pub(super) struct State {
    pub(super) steps: Steps,
    pub(super) actions: Batch,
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
            now: Sight::new(description, rows)?,
            outcomes: Outcomes::new(rows, agents),
            last: Sight::new(description, spare_rows)?,
            last_frames: Vec::new(),
        };
        Ok(Self {
            steps,
            actions: Batch::new(&description.action_space, rows)?,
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

    /// The commands of the coming call, and then of the last one.
    #[inline]
    pub(super) fn commands(&mut self) -> &mut [Command] {
        &mut self.steps.outcomes.commands
    }

    /// Carries out the commands on `shards`, which cover these rows. `skips` tells whether any is `Skip`.
    #[inline]
    pub(super) fn advance(
        &mut self,
        shards: &mut [Shard],
        crew: &mut Crew,
        skips: bool,
    ) -> Result<()> {
        let played = self.play(shards, crew, skips);
        if !self.options.is_empty() {
            self.options = Map::new();
        }
        if self.rules.autoreset == Autoreset::SameStep {
            played.and_then(|()| self.reset_ended(shards, crew))
        } else {
            played
        }
    }

    fn play(&mut self, shards: &mut [Shard], crew: &mut Crew, skips: bool) -> Result<()> {
        let (now, outcomes, count) =
            (&mut self.steps.now, &mut self.steps.outcomes, self.next.len());
        let [actions, observations, infos] = &mut self.tables;
        let rows = Rows {
            commands: &mut outcomes.commands,
            seeds: &mut self.seeds,
            options: &self.options,
            actions: actions.open(self.actions.columns_mut(), count),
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
        let stride = crew.play(shards, window);

        let extra = &mut now.infos.extra;
        if !extra.is_empty() {
            extra.retain(|entry| outcomes.commands[entry.0] == Command::Skip);
        }
        let (origin, mut outcome) = (shards[0].rows.start, Ok(()));
        for shard in shards.iter_mut().step_by(stride) {
            if !shard.infos.is_empty() {
                let first = shard.rows.start - origin;
                extra.extend(shard.infos.drain(..).map(|(row, info)| (first + row, info)));
            }
            if let Some(error) = shard.failure.take() {
                outcome = outcome.and(Err(error));
            }
        }
        if skips {
            extra.sort_by_key(|entry| entry.0);
        }
        outcome
    }

    /// Keeps the last sight of each episode that has just ended, and begins the next.
    fn reset_ended(&mut self, shards: &mut [Shard], crew: &mut Crew) -> Result<()> {
        let steps = &mut self.steps;
        steps.last.infos.extra.clear();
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
        let reset = self.play(shards, crew, true);
        std::mem::swap(&mut self.steps.outcomes, &mut self.spare);
        reset
    }
}

//! The results of the last reset or step, a row for each environment.

use envpull_sdk::{AgentStatus, Command, Description, Frame, Map, Value};

use super::Batch;
use crate::Result;

/// The infos of a vector environment.
#[derive(Clone, Debug)]
pub struct Infos {
    pub(super) declared: Batch,
    pub(super) extra: Vec<(usize, Map)>,
}

impl Infos {
    fn new(description: &Description, rows: usize) -> Result<Self> {
        Ok(Self { declared: Batch::new(&description.info_space, rows)?, extra: Vec::new() })
    }

    /// The keys of [`Description::info_space`], which every row has.
    #[inline]
    pub fn declared(&self) -> &Batch {
        &self.declared
    }

    /// The other keys, for the rows that have any, in order of row.
    #[inline]
    pub fn extra(&self) -> &[(usize, Map)] {
        &self.extra
    }

    /// All keys of one row. Panics if there is no such row.
    pub fn get(&self, row: usize) -> Map {
        let Value::Map(mut info) = self.declared.get(row) else { return Map::new() };
        match self.extra_of(row) {
            Some(extra) if info.is_empty() => info.clone_from(extra),
            Some(extra) => info.extend(extra.clone()),
            None => {}
        }
        info
    }

    fn extra_of(&self, row: usize) -> Option<&Map> {
        let found = self.extra.binary_search_by_key(&row, |entry| entry.0).ok()?;
        Some(&self.extra[found].1)
    }

    /// Copies one row. Its extra keys go to the end, so the caller sorts them if it must.
    pub(super) fn copy_row(&mut self, to: usize, source: &Self, from: usize) {
        self.declared.copy_row(to, &source.declared, from);
        self.extra.extend(source.extra_of(from).map(|extra| (to, extra.clone())));
    }
}

/// What a step gives besides observations. A same-step reset works on a spare one.
#[derive(Clone, Debug)]
pub(super) struct Outcomes {
    pub(super) commands: Vec<Command>,
    pub(super) was_reset: Vec<bool>,
    pub(super) rewards: Vec<f64>,
    pub(super) terminated: Vec<bool>,
    pub(super) truncated: Vec<bool>,
    pub(super) agent_rewards: Vec<f64>,
}

impl Outcomes {
    pub(super) fn new(rows: usize, agents: usize) -> Self {
        Self {
            commands: vec![Command::Skip; rows],
            was_reset: vec![false; rows],
            rewards: vec![0.0; rows],
            terminated: vec![false; rows],
            truncated: vec![false; rows],
            agent_rewards: vec![0.0; rows * agents],
        }
    }
}

/// What the environments show.
#[derive(Clone, Debug)]
pub(super) struct Sight {
    pub(super) observations: Batch,
    pub(super) infos: Infos,
    pub(super) agent_status: Vec<AgentStatus>,
}

impl Sight {
    pub(super) fn new(description: &Description, rows: usize) -> Result<Self> {
        Ok(Self {
            observations: Batch::new(&description.observation_space, rows)?,
            infos: Infos::new(description, rows)?,
            agent_status: vec![AgentStatus::ABSENT; rows * description.agents.len()],
        })
    }

    pub(super) fn copy_row(&mut self, to: usize, source: &Self, from: usize, agents: usize) {
        self.observations.copy_row(to, &source.observations, from);
        self.infos.copy_row(to, &source.infos, from);
        self.agent_status[to * agents..][..agents]
            .copy_from_slice(&source.agent_status[from * agents..][..agents]);
    }
}

/// The results of the last reset or step, a row for each environment.
///
/// With several agents, a reward is the sum of theirs, and an ending means that none is left.
#[derive(Clone, Debug)]
pub struct Steps {
    pub(super) now: Sight,
    pub(super) outcomes: Outcomes,
    /// Has rows only in same-step mode.
    pub(super) last: Sight,
    pub(super) last_frames: Vec<(usize, Frame)>,
}

impl Steps {
    /// What each environment observes now.
    #[inline]
    pub fn observations(&self) -> &Batch {
        &self.now.observations
    }

    /// The rewards; zero in a row that was reset instead.
    #[inline]
    pub fn rewards(&self) -> &[f64] {
        &self.outcomes.rewards
    }

    /// Whether each episode reached an end of its own.
    #[inline]
    pub fn terminated(&self) -> &[bool] {
        &self.outcomes.terminated
    }

    /// Whether each episode was cut short, as by its time limit.
    #[inline]
    pub fn truncated(&self) -> &[bool] {
        &self.outcomes.truncated
    }

    /// The infos that go with [`observations`](Self::observations).
    #[inline]
    pub fn infos(&self) -> &Infos {
        &self.now.infos
    }

    /// Whether each row was reset instead of stepped, by `reset` or by a next-step autoreset.
    #[inline]
    pub fn was_reset(&self) -> &[bool] {
        &self.outcomes.was_reset
    }

    /// Rows × agents; empty for a single agent.
    #[inline]
    pub fn agent_rewards(&self) -> &[f64] {
        &self.outcomes.agent_rewards
    }

    /// Rows × agents; empty for a single agent.
    #[inline]
    pub fn agent_status(&self) -> &[AgentStatus] {
        &self.now.agent_status
    }

    /// In same-step mode, the last observation of each row that ended. Other modes have no rows here.
    pub fn final_observations(&self) -> &Batch {
        &self.last.observations
    }

    /// The infos that go with [`final_observations`](Self::final_observations).
    pub fn final_infos(&self) -> &Infos {
        &self.last.infos
    }

    /// The agents' status that goes with [`final_observations`](Self::final_observations).
    pub fn final_agent_status(&self) -> &[AgentStatus] {
        &self.last.agent_status
    }

    /// In same-step mode, the last frame of a row that ended, if
    /// [`VecEnv::keep_final_frames`](super::VecEnv::keep_final_frames) asked for it.
    pub fn final_frame(&self, row: usize) -> Option<&Frame> {
        self.last_frames.iter().find(|entry| entry.0 == row).map(|entry| &entry.1)
    }

    /// Whether this row's episode ended in its last step.
    #[inline]
    pub(crate) fn ended(&self, row: usize) -> bool {
        self.outcomes.terminated[row] | self.outcomes.truncated[row]
    }
}

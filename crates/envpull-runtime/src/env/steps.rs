//! The results of the last reset or step, a row for each environment.

use envpull_base::Result;
use envpull_sdk::{AgentStatus, Command, Description, Frame, Map, Value};

use super::Batch;

/// The entry of `row` in a list that is in order of row.
#[inline]
pub(super) fn of_row<T>(entries: &[(usize, T)], row: usize) -> Option<&T> {
    let found = entries.binary_search_by_key(&row, |entry| entry.0).ok()?;
    Some(&entries[found].1)
}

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
        of_row(&self.extra, row)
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
    pub(super) reward_values: Vec<(usize, Value)>,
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
            reward_values: Vec::new(),
            terminated: vec![false; rows],
            truncated: vec![false; rows],
            agent_rewards: vec![0.0; rows * agents],
        }
    }
}

/// What the environments show.
#[derive(Clone, Debug)]
pub(super) struct Observed {
    pub(super) observations: Batch,
    pub(super) infos: Infos,
    /// The `originals` of the worker protocol.
    pub(super) originals: Vec<(usize, Map)>,
    pub(super) agent_status: Vec<AgentStatus>,
}

impl Observed {
    pub(super) fn new(description: &Description, rows: usize) -> Result<Self> {
        Ok(Self {
            observations: Batch::new(&description.observation_space, rows)?,
            infos: Infos::new(description, rows)?,
            originals: Vec::new(),
            agent_status: vec![AgentStatus::ABSENT; rows * description.agents.len()],
        })
    }

    #[inline]
    pub(super) fn has_extras(&self) -> bool {
        !(self.infos.extra.is_empty() && self.originals.is_empty())
    }

    /// Forgets what has no column, of the rows that `is_old` picks.
    #[inline(never)]
    pub(super) fn forget(&mut self, is_old: impl Fn(usize) -> bool) {
        self.infos.extra.retain(|entry| !is_old(entry.0));
        self.originals.retain(|entry| !is_old(entry.0));
    }

    pub(super) fn sort(&mut self) {
        self.infos.extra.sort_by_key(|entry| entry.0);
        self.originals.sort_by_key(|entry| entry.0);
    }

    /// The observation that the package returned, if the columns cannot give all of it.
    #[inline]
    pub(super) fn beyond_columns(&self, row: usize) -> Option<&Value> {
        let original = of_row(&self.originals, row)?;
        original.get("richer").or(original.get("misfit")).and(original.get("observation"))
    }

    #[inline]
    pub(super) fn is_misfit(&self, row: usize) -> bool {
        of_row(&self.originals, row).is_some_and(|original| original.get("misfit").is_some())
    }

    /// `outline` with each array that it leaves to a column.
    fn filled(&self, outline: &Value, row: usize) -> Value {
        let all = |items: &[Value]| items.iter().map(|item| self.filled(item, row)).collect();
        match outline {
            Value::List(items) => Value::List(all(items)),
            Value::Tuple(items) => Value::Tuple(all(items)),
            Value::Map(map) => {
                map.iter().map(|(key, item)| (key, self.filled(item, row))).collect::<Map>().into()
            }
            Value::Tagged(tagged) => match outline.untag("column").and_then(Value::to) {
                Some(column) => self.observations.cell(column, row),
                None => Value::tagged(&tagged.0, self.filled(&tagged.1, row)),
            },
            other => other.clone(),
        }
    }

    pub(super) fn observation(&self, row: usize) -> Value {
        match self.beyond_columns(row) {
            Some(outline) => self.filled(outline, row),
            None => self.observations.get(row),
        }
    }

    #[inline]
    fn original(&self, row: usize) -> Option<Map> {
        let parts = of_row(&self.originals, row)?.iter();
        Some(parts.map(|(key, part)| (key, self.filled(part, row))).collect())
    }

    /// Copies one row. What has no column goes to the end, so the caller sorts if it must.
    pub(super) fn copy_row(&mut self, to: usize, source: &Self, from: usize, agents: usize) {
        self.originals
            .extend(of_row(&source.originals, from).map(|original| (to, original.clone())));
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
    pub(super) now: Observed,
    pub(super) outcomes: Outcomes,
    /// Has rows only in same-step mode.
    pub(super) last: Observed,
    pub(super) last_frames: Vec<(usize, Frame)>,
}

impl Steps {
    /// What each environment observes now.
    #[inline]
    pub fn observations(&self) -> &Batch {
        &self.now.observations
    }

    /// One environment's observation as plain data. With [`Options::unbatched`](crate::env::Options::unbatched)
    /// it is all that the package returned, even what the columns cannot hold. Panics if there is no
    /// such row.
    pub fn observation(&self, row: usize) -> Value {
        self.now.observation(row)
    }

    /// For a binding to Python: a row's entry among the `originals` of the worker protocol, which has
    /// each result whose Python type the columns do not tell.
    #[inline]
    pub fn original(&self, row: usize) -> Option<Map> {
        self.now.original(row)
    }

    /// The [`original`](Self::original) that goes with [`final_observations`](Self::final_observations).
    pub fn final_original(&self, row: usize) -> Option<Map> {
        self.last.original(row)
    }

    /// With [`Options::any_reward`](crate::env::Options::any_reward), each reward that is not one number,
    /// in order of row. Such a row has NaN in [`rewards`](Self::rewards).
    #[inline]
    pub fn reward_values(&self) -> &[(usize, Value)] {
        &self.outcomes.reward_values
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

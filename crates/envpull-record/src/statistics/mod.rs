//! The return, length and duration of each episode.

mod accumulator;
mod episode;
pub(super) mod file;
pub(crate) mod returns;

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;

use envpull_base::{Error, ErrorKind, Result};
use envpull_package::spec::Spec;
use envpull_runtime::env::Driven;
use envpull_runtime::env::{Autoreset, VecEnv};
use envpull_sdk::Value;

use self::accumulator::Accumulator;
pub use self::episode::Episode;
use self::file::EpisodeFile;
use self::returns::Return;

/// Counts the episodes of an [`Env`](envpull_runtime::env::Env) or a [`VecEnv`].
///
/// Call [`observe`](Self::observe) after every `reset`, `step` and `recv`. An episode that a reset
/// interrupts is not counted, and a step that only resets belongs to no episode.
///
/// ```
/// use envpull::record::RecordEpisodeStatistics;
///
/// let mut envs = envpull::make_vec("CartPole-v1", 4)?;
/// let mut statistics = RecordEpisodeStatistics::new(&envs);
/// envs.reset(0)?;
/// statistics.observe(&envs)?;
/// while statistics.episode_count() < 10 {
///     envs.step([0; 4])?;
///     for episode in statistics.observe(&envs)? {
///         println!("{} in {} steps", episode.total_reward, episode.length);
///     }
/// }
/// # Ok::<(), envpull::Error>(())
/// ```
#[derive(Debug)]
pub struct RecordEpisodeStatistics {
    spec: Spec,
    accumulator: Accumulator,
    /// By row, the sum so far of the rewards that are not one number.
    running_values: BTreeMap<usize, Return>,
    return_values: Vec<(usize, Value)>,
    count: u64,
    recent: VecDeque<Episode>,
    buffer_length: usize,
    /// How many more episodes of each row count, or nothing if all do.
    shares: Vec<u64>,
    file: Option<EpisodeFile>,
}

impl RecordEpisodeStatistics {
    /// Statistics of `envs` from their next reset on.
    pub fn new(envs: &impl AsRef<VecEnv>) -> Self {
        let envs = envs.as_ref();
        Self::for_rows(envs.spec().clone(), envs.len(), envs.autoreset())
    }

    /// Sets how many episodes [`recent`](Self::recent) keeps. The default is 100.
    pub fn with_buffer_length(self, buffer_length: usize) -> Self {
        Self { buffer_length, ..self }
    }

    /// Also appends each episode to a JSON Lines file, as soon as it ends.
    pub fn with_file(self, path: impl AsRef<Path>) -> Result<Self> {
        let file = EpisodeFile::open(path.as_ref(), &self.spec, self.accumulator.returns().len())?;
        Ok(Self { file: Some(file), ..self })
    }

    /// Takes in the last call on `envs`, and gives the episodes that it ended.
    pub fn observe(&mut self, envs: &impl AsRef<VecEnv>) -> Result<&[Episode]> {
        let envs = envs.as_ref();
        let steps = envs.last();
        let (mut rewards, terminated, truncated) =
            (steps.rewards(), steps.terminated(), steps.truncated());
        let mut numbers = Vec::new();
        if let values @ [_, ..] = steps.reward_values() {
            let is_new = |row: &usize| envs.updated().is_none_or(|rows| rows.contains(row));
            numbers.extend_from_slice(rewards);
            for (row, reward) in values.iter().filter(|entry| is_new(&entry.0)) {
                self.observe_reward_value(*row, reward)?;
                numbers[*row] = 0.0;
            }
            rewards = &numbers;
        }
        let Some(rows) = envs.updated() else {
            return self.observe_step(rewards, terminated, truncated);
        };
        self.check_rows(envs.len())?;
        self.accumulator.ended.clear();
        let now = self.accumulator.now();
        for &row in rows {
            if steps.was_reset()[row] {
                self.begin(row, envs.seed_of(row), now);
            } else {
                self.accumulator.step_row(
                    row,
                    rewards[row],
                    (terminated[row], truncated[row]),
                    now,
                );
            }
        }
        self.keep_ended()
    }

    /// Of the episodes that the last call gave, each whose rewards were vectors or dicts: its
    /// environment, and their sum part by part. See [`Options::any_reward`](envpull_runtime::env::Options::any_reward).
    pub fn return_values(&self) -> &[(usize, Value)] {
        &self.return_values
    }

    /// The number of episodes that have ended.
    pub fn episode_count(&self) -> u64 {
        self.count
    }

    /// The latest episodes, oldest first.
    pub fn recent(&self) -> impl DoubleEndedIterator<Item = &Episode> + ExactSizeIterator {
        self.recent.iter()
    }

    /// The mean return of the [`recent`](Self::recent) episodes, if there are any.
    pub fn mean_return(&self) -> Option<f64> {
        let sum = self.recent().map(|episode| episode.total_reward).reduce(|sum, next| sum + next);
        Some(sum? / self.recent.len() as f64)
    }

    /// Counts only `episodes`, an equal share from each row. The first to end, from whichever row,
    /// would be the shortest.
    pub fn share_out(&mut self, episodes: u64) {
        let rows = self.accumulator.returns().len() as u64;
        self.shares =
            (0..rows).map(|row| episodes / rows + u64::from(row < episodes % rows)).collect();
    }

    pub fn has_counted_all_of(&self, row: usize) -> bool {
        self.shares.get(row) == Some(&0)
    }

    fn begin(&mut self, row: usize, seed: Option<u64>, now: f64) {
        self.accumulator.begin(row, now);
        self.running_values.remove(&row);
        if let (Some(file), Some(seed)) = (&mut self.file, seed) {
            file.set_seed(row, seed);
        }
    }

    fn keep_ended(&mut self) -> Result<&[Episode]> {
        self.return_values.clear();
        if !self.running_values.is_empty() {
            for episode in &mut self.accumulator.ended {
                if let Some(mut sum) = self.running_values.remove(&episode.env) {
                    sum.add(Return::number(std::mem::replace(
                        &mut episode.total_reward,
                        f64::NAN,
                    )))?;
                    self.return_values.push((episode.env, sum.to_value()));
                }
            }
        }
        if !self.shares.is_empty() {
            self.accumulator.ended.retain(|episode| {
                let left = &mut self.shares[episode.env];
                std::mem::replace(left, left.saturating_sub(1)) > 0
            });
            let ended = &self.accumulator.ended;
            self.return_values.retain(|(row, _)| ended.iter().any(|episode| episode.env == *row));
        }
        let ended = &self.accumulator.ended;
        if ended.is_empty() {
            return Ok(&[]);
        }
        let kept = &ended[ended.len().saturating_sub(self.buffer_length)..];
        self.recent.drain(..(self.recent.len() + kept.len()).saturating_sub(self.buffer_length));
        self.recent.extend(kept);
        let first = self.count;
        self.count += ended.len() as u64;
        if let Some(file) = &mut self.file {
            file.append(first, ended, &self.return_values)?;
        }
        Ok(ended)
    }

    fn check_rows(&self, found: usize) -> Result<()> {
        let rows = self.accumulator.returns().len();
        if found == rows {
            return Ok(());
        }
        let message = format!("these statistics are of {rows} environments, not {found}");
        Err(Error::new(ErrorKind::Usage, message))
    }
}

/// For results that do not come straight from a [`VecEnv`], as under a wrapper that changes rewards.
impl RecordEpisodeStatistics {
    /// Statistics of `rows` environments that play `spec`.
    pub fn for_rows(spec: Spec, rows: usize, autoreset: Autoreset) -> Self {
        let accumulator = Accumulator::new(rows, autoreset == Autoreset::NextStep);
        Self {
            spec,
            accumulator,
            running_values: BTreeMap::new(),
            return_values: Vec::new(),
            count: 0,
            recent: VecDeque::new(),
            buffer_length: 100,
            shares: Vec::new(),
            file: None,
        }
    }

    /// Takes in a reset of the rows in `mask`, with a seed or none for each of all the rows. If it
    /// `is_sent`, its results are still to be received.
    pub fn observe_reset(
        &mut self,
        mask: &[bool],
        seeds: &[Option<u64>],
        is_sent: bool,
    ) -> Result<()> {
        self.check_rows(mask.len())?;
        self.check_rows(seeds.len())?;
        let now = self.accumulator.now();
        for row in (0..mask.len()).filter(|&row| mask[row]) {
            self.begin(row, seeds[row], now);
            if is_sent {
                self.accumulator.await_start(row);
            }
        }
        Ok(())
    }

    /// Takes in what was received: each row with its reward, and whether it terminated or was truncated.
    pub fn observe_received(
        &mut self,
        received: impl IntoIterator<Item = (usize, f64, (bool, bool))>,
    ) -> Result<&[Episode]> {
        self.accumulator.ended.clear();
        let (now, rows) = (self.accumulator.now(), self.accumulator.returns().len());
        for (row, reward, ending) in received {
            self.check_rows(rows.max(row.saturating_add(1)))?;
            self.accumulator.step_row(row, reward, ending, now);
        }
        self.keep_ended()
    }

    /// Takes in a reward that is not one number, ahead of the step in which it counts as zero.
    pub fn observe_reward_value(&mut self, row: usize, reward: &Value) -> Result<()> {
        self.check_rows(self.accumulator.returns().len().max(row.saturating_add(1)))?;
        if self.accumulator.awaits_start(row) {
            return Ok(());
        }
        let sum = self.running_values.entry(row).or_insert_with(|| Return::number(0.0));
        Return::of(reward).and_then(|reward| sum.add(reward)).map_err(|it| it.with_env_index(row))
    }

    /// Takes in a step of every row.
    pub fn observe_step(
        &mut self,
        rewards: &[f64],
        terminated: &[bool],
        truncated: &[bool],
    ) -> Result<&[Episode]> {
        for found in [rewards.len(), terminated.len(), truncated.len()] {
            self.check_rows(found)?;
        }
        self.accumulator.ended.clear();
        self.accumulator.step(rewards, terminated, truncated);
        self.keep_ended()
    }

    /// Each row's return, length and age so far. A row that awaits its reset has no age.
    pub fn running(&self) -> Vec<(f64, u64, Option<f64>)> {
        let now = self.accumulator.now();
        (0..self.accumulator.returns().len()).map(|row| self.accumulator.save(row, now)).collect()
    }

    /// For each row that has had rewards which are not one number, their sum so far.
    pub fn running_values(&self) -> Vec<(usize, Value)> {
        self.running_values.iter().map(|(row, sum)| (*row, sum.to_value())).collect()
    }

    /// Goes on from where other statistics stood.
    pub fn resume(&mut self, count: u64, running: &[(f64, u64, Option<f64>)]) -> Result<()> {
        self.check_rows(running.len())?;
        let now = self.accumulator.now();
        running.iter().enumerate().for_each(|(row, &saved)| self.accumulator.load(row, saved, now));
        self.count = count;
        Ok(())
    }
}

impl Episode {
    /// Its return in whatever form, given the `return_values` that came with it.
    pub fn whole_return(&self, values: &[(usize, Value)]) -> Return {
        let value = values.iter().find(|entry| entry.0 == self.env);
        value
            .and_then(|entry| Return::of(&entry.1).ok())
            .unwrap_or(Return::number(self.total_reward))
    }
}
